"""Whether an engine can find each unit's arm, task and first period, since it reads their labels as memory does."""

from typing import Any

import numpy as np

from ..._checks import Integers
from ..periods import NO_PERIOD
from ..schema import Schema
from .by_group import Groups
from .collation import in_engine_order
from .frame import LazyColumns


def are_plain(columns: LazyColumns, schema: Schema, groups: Groups) -> bool:
    """Whether only null and "" are blank, each arm and task has one spelling, and the periods sort as time does."""
    found, (rows, kept, _) = groups
    named = columns.labels(schema, "task", "arm")
    is_named = np.ones(len(found), np.bool_)
    for alias in named:
        is_named &= ~np.asarray(found[alias].is_null().to_numpy(), np.bool_)
        is_named &= [not isinstance(label, str) or label != "" for label in found[alias].to_list()]
    if (is_named != kept).any():
        return False

    found, rows = found.filter(kept.tolist()), rows.only(kept)
    tasks, arms = np.divmod(rows.flat_arms, len(rows.arms))
    for option, codes in (("task", tasks), ("arm", arms)):
        if option in schema.keys and not _have_one_spelling(found.select(columns.labels(schema, option)).rows(), codes):
            return False
    if rows.periods is None:
        return True
    is_ordered = rows.periods.are_in_order and NO_PERIOD not in rows.periods.names
    return is_ordered and _sort_as_time(columns, schema.keys["period"][0], found, rows.periods.codes)


def _have_one_spelling(spellings: list[Any], codes: Integers) -> bool:
    return len(set(spellings)) == len(set(codes.tolist()))


def _sort_as_time(columns: LazyColumns, name: str, found: Any, codes: Integers) -> bool:
    alias = columns.aliases[name]
    code_of = dict(zip(found[alias].to_list(), codes.tolist(), strict=True))
    spellings = in_engine_order(columns.frame, alias) if columns.is_text(name) else sorted(code_of)
    in_order = [code_of[spelling] for spelling in spellings if spelling in code_of]
    return in_order == sorted(in_order)
