"""The results of arms on items. All arms take the items in one order, and a *position* is a place in it.

Where items come in units, a position holds a whole unit, and its values are the means of the unit's items.
"""

import numpy as np

from ...._checks import Flags, Floats, Integers
from ...._terms.rows import Row


class Grid:
    """One task's oriented results.

    Args:
        values: [arm, position, column], NaN where there is no result. The grid takes the array over.
        blanks: The share of each result that is blank, and may hide any value. `values` has the mean of the rest.
        sizes: [position]: the items of every unit that is known, if there are units.
    """

    def __init__(self, values: Floats, blanks: Floats | None = None, sizes: Integers | None = None) -> None:
        self.values, self.blanks, self.sizes = values, blanks, sizes
        self._weights = None if sizes is None else sizes / sizes.max(initial=1)
        is_recorded = ~np.isnan(values) if blanks is None else ~np.isnan(values) | (blanks > 0)
        has_result = is_recorded.any(axis=2)
        self.counts: Integers = has_result.sum(axis=1)
        # One past the last position that each arm has done.
        self.extents: Integers = (has_result * np.arange(1, values.shape[1] + 1)).max(axis=1)
        # [arm, column]: whether a value is absent, or hidden, before the arm's last result.
        self.gaps: Flags = is_recorded.sum(axis=1) < self.extents[:, None]
        self.hidden: Flags = np.zeros(self.gaps.shape, np.bool_) if blanks is None else blanks.sum(axis=1) > 0

    @classmethod
    def empty(cls, arms: int, columns: int, sizes: Integers | None = None) -> "Grid":
        """A grid that grows with `append`."""
        return cls(np.full((arms, 1, columns), np.nan), sizes=sizes)

    def append(self, arm: int, results: Floats) -> None:
        """Add an arm's results [position, column] at its next positions."""
        start, end = self.extents[arm], self.extents[arm] + len(results)
        if end > self.values.shape[1]:
            more = 2 * end - self.values.shape[1]
            self.values = np.pad(self.values, [(0, 0), (0, more), (0, 0)], constant_values=np.nan)
        self.values[arm, start:end] = results
        self.counts[arm] += len(results)
        self.extents[arm] += len(results)

    def positions_of(self, items: int) -> int:
        """In a benchmark of so many items. Each item that no known unit has may be a unit by itself."""
        return items if self.sizes is None else len(self.sizes) + items - int(self.sizes.sum())

    def weights(self, start: int, end: int) -> Floats:
        """Each position's items, over the most that one has."""
        return np.ones(end - start) if self._weights is None else self._weights[start:end]

    def reach(self, row: Row) -> int:
        """One past the last position that all the arms of a row may have done."""
        return min([self.extents.item(arm) for arm, _, _ in row.entries])

    def is_whole(self, row: Row) -> bool:
        """Whether every value of the row is known, up to its reach."""
        return not any(self.gaps[arm, column] or self.hidden[arm, column] for arm, column, _ in row.entries)

    def contrasts(self, row: Row, start: int, end: int, ends: Floats) -> Floats:
        """By how much the row is broken at each of these positions that all its arms have done, times its weight.

        A blank takes the end of its range, in `ends` [column, low or high], that is best for the row.
        """
        total = np.zeros(end - start)
        for arm, column, coefficient in row.entries:
            parts = coefficient * self.values[arm, start:end, column]
            if self.blanks is not None:
                shares = self.blanks[arm, start:end, column]
                at = np.flatnonzero(shares)
                parts[at] = (1 - shares[at]) * np.nan_to_num(parts[at]) + shares[at] * max(coefficient * ends[column])
            total += parts
        contrasts = row.bound - total if self.sizes is None else (row.bound - total) * self.weights(start, end)
        return contrasts[~np.isnan(contrasts)]
