"""A column whose values repeat, and keep to one arm, may name what was randomised."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ...._checks import Floats
from ...._errors import flag
from ...._report import readings as say
from ...grouping import numbered
from ...opening import OpenTable
from ...other_columns import Tally
from ..suggestion import Suggestion
from ..survey import Survey

_FEWEST_VALUES = 30
_MOST_SHARED = 0.05


class _Repeats(NamedTuple):
    """Of the values that are in several rows."""

    values: int
    shared: float  # The share of their rows whose value is seen in more than one arm,
    by_chance: float  # and, if that is small, what it would be if rows got their arms one by one.
    size: float  # The rows that a row shares its value with, on average.


def _repeats_in(tally: Tally) -> _Repeats:
    values, arms = numbered(tally.tasks, tally.values) if tally.tasks.any() else tally.values, tally.arms
    rows = np.bincount(values, tally.rows)
    repeats = rows > 1
    if not repeats.any():
        return _Repeats(0, 0.0, 0.0, 1.0)
    some_arm = np.zeros(len(rows), np.int64)
    some_arm[values] = arms
    is_shared = np.bincount(values, arms != some_arm[values]) > 0
    total = rows[repeats].sum()
    shared, by_chance = rows[is_shared].sum() / total, 1.0
    if shared <= _MOST_SHARED:
        by_chance = tally.rows @ (1 - _chance_of_one_arm(tally) ** (rows[values] - 1)) / total
    return _Repeats(int(repeats.sum()), shared, by_chance, rows @ rows / rows.sum())


def _chance_of_one_arm(tally: Tally) -> Floats:
    """For each row: that two rows of its task have the same arm."""
    cells, in_task = numbered(tally.tasks, tally.arms), np.bincount(tally.tasks, tally.rows)[tally.tasks]
    shares = np.bincount(cells, tally.rows)[cells] / in_task
    return np.minimum(np.bincount(tally.tasks, tally.rows * shares / in_task)[tally.tasks], 1.0)


def units(survey: Survey) -> Iterator[Suggestion]:
    """The column of the largest units comes last, so that it is the one that is read beside other changes."""
    if "unit" in survey.schema.keys or survey.schema.cumulative:
        return
    found = {}
    for name in survey.others.labels:
        own = _repeats_in(survey.others.sampled(name))
        if own.shared < 0.5 and (whole := survey.others.followed(name)) is not None:
            own = _repeats_in(whole)
        # Under a split of 99 to 1, most values keep to one arm by chance.
        if own.values >= _FEWEST_VALUES and own.shared <= _MOST_SHARED and own.shared < own.by_chance / 2:
            found[name] = own.size
    for name in sorted(found, key=found.__getitem__):
        change = partial(OpenTable.with_unit, column=name)
        yield Suggestion({"unit": flag("--unit", name)}, say.values_repeat(name), name, change)
