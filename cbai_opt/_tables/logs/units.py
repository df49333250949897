"""Which arm and period each unit belongs to.

A unit belongs to its first period, and to the arm that it had there. If it had several, its arm is not known.
"""

from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from ..._checks import Integers
from ..periods import Periods
from ..rows import Rows
from .summary import Blocks

UNKNOWN = -1  # In place of a group.


class Units(NamedTuple):
    """A log's units, numbered from 0."""

    of_rows: Integers
    groups: Integers  # By unit. It is UNKNOWN for a stray, whose arm is not known.
    strays: Integers  # Each such unit, once for each of its arms,
    stray_groups: Integers  # and its group in that arm.
    notes: list[str]
    holdups: list[str]


def _first_periods(periods: Periods, of_rows: Integers, first_rows: Integers) -> Integers:
    firsts = periods.codes[first_rows]
    if periods.are_in_order:
        np.minimum.at(firsts, of_rows, periods.codes)
    return firsts


def _are_in_some_order(firsts: Integers, laters: Integers) -> bool:
    """Whether the periods have an order in which each of the firsts is before its later one."""
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for first, later in np.unique(np.column_stack([firsts, laters]), axis=0).tolist():
        sorter.add(later, first)
    try:
        sorter.prepare()
    except CycleError:
        return False
    return True


def _doubts_on_time(periods: Periods, firsts: Integers, column: str) -> tuple[list[str], list[str]]:
    """Notes and holdups, where only the order of the rows tells a unit's first period. `firsts` is by row."""
    if periods.are_in_order:
        return [], []
    note = f"The values of {column} show no order in time, so a unit's first period is that of its first row."
    is_later = periods.codes != firsts
    if periods.are_ambiguous and is_later.any():
        cause = f"the dates in {column} may have the day or the month first"
    elif not _are_in_some_order(firsts[is_later], periods.codes[is_later]):
        cause = f"neither the values of {column} nor the order of the rows show an order in time"
    else:
        return [note], []
    return [note], [f"{cause}, so a unit's first period is not known: write numbers, or dates with the year first"]


def units_of(rows: Rows, blocks: Blocks, period_column: str) -> Units:
    assert rows.units is not None
    tasks = rows.flat_arms // len(rows.arms)
    keys = tasks * (rows.units.max() + 1) + rows.units
    _, first_rows, of_rows = np.unique(keys, return_index=True, return_inverse=True)
    units, flat_arms, periods = of_rows, rows.flat_arms, None
    notes, holdups = list[str](), list[str]()
    if rows.periods is not None:
        periods = _first_periods(rows.periods, of_rows, first_rows)
        notes, holdups = _doubts_on_time(rows.periods, periods[of_rows], period_column)
        is_first = rows.periods.codes == periods[of_rows]
        units, flat_arms = units[is_first], flat_arms[is_first]

    arms = np.empty(len(first_rows), np.int64)
    arms[units] = flat_arms
    is_stray = np.bincount(units, flat_arms != arms[units]) > 0
    strays, stray_arms = np.unique(np.stack([units[is_stray[units]], flat_arms[is_stray[units]]]), axis=1)
    stray_groups = blocks.groups_of(stray_arms, None if periods is None else periods[strays])
    groups = np.where(is_stray, UNKNOWN, blocks.groups_of(arms, periods))
    return Units(of_rows, groups, strays, stray_groups, notes, holdups)
