"""Several rows of one arm on one item: whether they differ, and which other columns tell them apart."""

from typing import NamedTuple

import numpy as np

from ..._checks import Integers
from ..grouping import numbered
from ..observations import Observations
from ..readers.labels import Coded

MOST_OTHER_COLUMNS = 50


class Repeats(NamedTuple):
    """Of each (task, arm, item) that has rows."""

    sizes: Integers
    differ: bool  # Whether an arm's result on an item is seen to differ from one call to the next.


def _calls_of(rows: Observations) -> Integers:
    """A code for each row's task, arm and item. A grid that is mostly full needs no hashing."""
    items, names = rows.labels["item"]
    if len(rows.tasks) * len(rows.arms) * len(names) <= 4 * len(rows):
        return rows.flat_arms * len(names) + items
    return numbered(rows.flat_arms, items)


def repeats_in(rows: Observations) -> Repeats:
    calls = _calls_of(rows)
    sizes, differ = np.bincount(calls), False
    for values in rows.values.values() if sizes.max(initial=0) > 1 else ():
        recorded, any_one = ~np.isnan(values), np.empty(len(sizes))
        any_one[calls[recorded]] = values[recorded]
        differ |= bool((any_one[calls[recorded]] != values[recorded]).any())
    return Repeats(sizes[sizes > 0], differ)


def telling_apart(rows: Observations) -> dict[str, Coded]:
    """The other columns that at least halve the most repeats. An outcome, which splits them by chance, does not."""
    calls = _calls_of(rows)
    most = np.bincount(calls).max()
    return {name: own for name, own in rows.others.items() if 2 * np.bincount(numbered(calls, own[0])).max() <= most}


def item_counts(rows: Observations, part: Integers | None = None) -> set[int]:
    """How many items the tasks have, if this is `part` of their key."""
    items = rows.labels["item"][0] if part is None else numbered(rows.labels["item"][0], part)
    tasks = rows.flat_arms // len(rows.arms)
    return {len(np.unique(items[tasks == task])) for task in np.unique(tasks)}
