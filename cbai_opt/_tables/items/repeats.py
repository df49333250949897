"""Several rows of one arm on one item: whether they differ, and which other columns tell them apart."""

import numpy as np

from ..._checks import Integers
from ..readers.labels import Coded
from ..rows import Rows

MOST_OTHER_COLUMNS = 50


def _numbered(first: Integers, second: Integers) -> Integers:
    """The distinct pairs, numbered from 0. A code may be -1."""
    return np.unique(first * (second.max() + 2) + second + 1, return_inverse=True)[1]


def calls_of(rows: Rows) -> Integers:
    """Each row's (task, arm, item), numbered from 0."""
    assert rows.items is not None
    return _numbered(rows.flat_arms, rows.items)


def repeats_differ(rows: Rows) -> bool:
    calls = calls_of(rows)
    for values in rows.values.values():
        recorded = ~np.isnan(values)
        any_one = np.empty(calls.max() + 1)
        any_one[calls[recorded]] = values[recorded]
        if (any_one[calls[recorded]] != values[recorded]).any():
            return True
    return False


def telling_apart(rows: Rows) -> dict[str, Coded]:
    """The other columns that at least halve the most repeats. An outcome, which splits them by chance, does not."""
    calls = calls_of(rows)
    most = np.bincount(calls).max()
    return {
        name: coded for name, coded in rows.others.items() if 2 * np.bincount(_numbered(calls, coded[0])).max() <= most
    }


def item_counts(rows: Rows, part: Integers | None = None) -> set[int]:
    """How many items the tasks have, if this is `part` of their key."""
    assert rows.items is not None
    items = rows.items if part is None else _numbered(rows.items, part)
    tasks = rows.flat_arms // len(rows.arms)
    return {len(np.unique(items[tasks == task])) for task in np.unique(tasks)}
