"""Which arm and period each unit belongs to.

A unit belongs to its first period, and to the arm that it had there. If it had several, its arm is not known.
"""

from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from ..._checks import Integers
from ..._stopping.data.moments.central import Blocks
from ..observations import Observations
from ..periods import Periods

UNKNOWN = -1  # In place of a group.


class Units(NamedTuple):
    """A log's units, numbered from 0."""

    of_rows: Integers
    groups: Integers  # By unit. It is UNKNOWN for a stray, whose arm is not known.
    strays: Integers  # Each such unit, once for each of its arms,
    stray_groups: Integers  # and its group in that arm.
    knows_first_periods: bool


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


def _are_known(periods: Periods, firsts: Integers) -> bool:
    """Whether the periods' names, or else the order of the rows, tell each unit's first period. `firsts` is by row."""
    is_later = periods.codes != firsts
    if periods.are_in_order or not is_later.any():
        return True
    return not periods.are_ambiguous and _are_in_some_order(firsts[is_later], periods.codes[is_later])


def units_of(rows: Observations, blocks: Blocks) -> Units:
    ids, tasks = rows.labels["unit"][0], rows.flat_arms // len(rows.arms)
    keys = tasks * (ids.max(initial=0) + 1) + ids
    _, first_rows, of_rows = np.unique(keys, return_index=True, return_inverse=True)
    units, flat_arms, periods = of_rows, rows.flat_arms, None
    are_known = True
    if rows.periods is not None:
        periods = _first_periods(rows.periods, of_rows, first_rows)
        are_known = _are_known(rows.periods, periods[of_rows])
        is_first = rows.periods.codes == periods[of_rows]
        units, flat_arms = units[is_first], flat_arms[is_first]

    arms = np.empty(len(first_rows), np.int64)
    arms[units] = flat_arms
    is_stray = np.bincount(units, flat_arms != arms[units]) > 0
    strays, stray_arms = np.unique(np.stack([units[is_stray[units]], flat_arms[is_stray[units]]]), axis=1)
    stray_groups = blocks.groups_of(stray_arms, None if periods is None else periods[strays])
    groups = np.where(is_stray, UNKNOWN, blocks.groups_of(arms, periods))
    return Units(of_rows, groups, strays, stray_groups, are_known)
