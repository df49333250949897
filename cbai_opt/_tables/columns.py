"""The options that are about single columns: what their blanks mean, and what ranges they have."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

from .. import _checks as checks
from .._errors import InputError, choices
from .._models.nonparametric.metrics import checked_range
from .._ranges import Range
from .names import folded, own_column, without_per_row
from .options import DROP
from .schema import Column


def by_name(given: object, known: Sequence[str], place: str) -> dict[str, Any]:
    """An option's values under the known names that its keys mean: the very name, or else one in another case."""
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"{place} is {given!r:.60}. Give a dict whose keys are column names.")
    known = list(dict.fromkeys(known))
    values: dict[str, Any] = {}
    for key, value in (given or {}).items():
        matches = [name for name in known if name == str(key).strip()]
        matches = matches or [name for name in known if folded(name) == folded(key)]
        matches = matches or [name for name in known if folded(name) == folded(without_per_row(str(key)))]
        if not matches:
            raise InputError(f"{place} names {key!r}, which is not in the question. {choices(key, known)}")
        if len(matches) > 1:
            raise InputError(f"{place} names {key!r}, which could be any of {matches}. Spell it as one of them.")
        if matches[0] in values:
            raise InputError(f"{place} names {matches[0]!r} twice. Give it one value.")
        values[matches[0]] = value
    return values


def _with_meaning(name: str, column: Column, meaning: Any) -> Column:
    if isinstance(meaning, str):
        if meaning.strip().lower() != DROP:
            raise InputError(f"The meaning of a blank {name} is {meaning!r:.40}. Give a number, or {DROP!r}.")
        return replace(column, meaning=None, drops_blanks=True)
    meaning, (low, high) = checks.number(meaning, f"The meaning of a blank {name}"), column.range.known_ends
    if meaning < low or (meaning > high and high != column.cap):
        raise InputError(f"A blank {name} is said to mean {meaning:g}. {column.range_remedy}.")
    return replace(column, meaning=meaning)


def with_meanings(columns: Mapping[str, Column], missing: Mapping[str, Any] | None) -> dict[str, Column]:
    """The columns, with what the option `missing` says of their blanks."""
    stated = by_name(missing, list(map(own_column, columns)), "missing")
    return {
        name: _with_meaning(own_column(name), column, stated[own_column(name)])
        if own_column(name) in stated
        else column
        for name, column in columns.items()
    }


def stated_range(name: str, ends: Any, cap: float | None) -> Range:
    """A column's stated range, cut off at its cap. An end may be infinite, which says that it is open."""
    low, high = None, None
    is_pair = isinstance(ends, Sequence) and len(ends) == 2 and all(isinstance(end, Real) for end in ends)
    if is_pair and (ends[0] == -math.inf or ends[1] == math.inf):
        low = -math.inf if ends[0] == -math.inf else checks.number(ends[0], f"The low end of the range of {name}")
        high = math.inf if ends[1] == math.inf else checks.number(ends[1], f"The high end of the range of {name}")
    elif ends is not None:
        low, high = checked_range(ends, f"The range of {name}")
    if cap is None:
        return Range(low, high)
    if low is not None and cap <= low:
        raise InputError(f"The cap of {name} is {cap:g}, but its range begins at {low:g}. Give a greater cap.")
    return Range(low, cap if high is None else min(high, cap))
