"""The results of arms on items. All arms take the items in one order, and a *position* is a place in it."""

import math

import numpy as np

from ...._checks import Flags, Floats, Integers
from ...._measures import Measures
from ...._terms.rows import Row


class Grid:
    """One task's oriented results.

    Args:
        values: [arm, position, metric], NaN where there is no result. The grid takes the array over.
        blanks: Where a result has a blank that may hide any value.
    """

    def __init__(self, values: Floats, blanks: Flags | None = None) -> None:
        self.values, self.blanks = values, blanks
        is_recorded = ~np.isnan(values) if blanks is None else ~np.isnan(values) | blanks
        has_result = is_recorded.any(axis=2)
        self.counts: Integers = has_result.sum(axis=1)
        # One past the last position that each arm has done.
        self.extents: Integers = (has_result * np.arange(1, values.shape[1] + 1)).max(axis=1)
        # [arm, metric]: whether a value is absent, or hidden, before the arm's last result.
        self.gaps: Flags = is_recorded.sum(axis=1) < self.extents[:, None]
        self.hidden: Flags = np.zeros(self.gaps.shape, np.bool_) if blanks is None else blanks.sum(axis=1) > 0
        self._means: dict[int, tuple[int, Floats, Floats]] = {}
        self._references: dict[int, tuple[tuple[int, int], Floats]] = {}

    @classmethod
    def empty(cls, arms: int, metrics: int) -> "Grid":
        """A grid that grows with `append`."""
        return cls(np.full((arms, 1, metrics), np.nan))

    def append(self, arm: int, results: Floats) -> None:
        """Add an arm's results [item, metric] on its next items."""
        start, end = self.extents[arm], self.extents[arm] + len(results)
        if end > self.values.shape[1]:
            more = 2 * end - self.values.shape[1]
            self.values = np.pad(self.values, [(0, 0), (0, more), (0, 0)], constant_values=np.nan)
        self.values[arm, start:end] = results
        self.counts[arm] += len(results)
        self.extents[arm] += len(results)

    def reach(self, row: Row) -> int:
        """One past the last position that all the arms of a row may have done."""
        return int(min(self.extents[arm] for arm, _, _ in row.entries))

    def is_whole(self, row: Row) -> bool:
        """Whether every value of the row is known, up to its reach."""
        return not any(self.gaps[arm, metric] or self.hidden[arm, metric] for arm, metric, _ in row.entries)

    def sums(self, row: Row, start: int, ends: Floats) -> Floats:
        """The row's left side on each item from `start` on that all its arms have done.

        A blank takes the end of its range, in `ends` [metric, low or high], that is best for the row.
        """
        positions = slice(start, self.reach(row))
        total = np.zeros(positions.stop - start)
        for arm, metric, coefficient in row.entries:
            parts = coefficient * self.values[arm, positions, metric]
            if self.blanks is not None:
                parts[self.blanks[arm, positions, metric]] = max(coefficient * ends[metric])
            total += parts
        return total[~np.isnan(total)]

    def _own(self, arm: int) -> tuple[Floats, Floats]:
        """By metric: the arm's mean, rounded once, and the mean size of its values."""
        count = int(self.counts[arm])
        if arm not in self._means or self._means[arm][0] != count:
            means, sizes = np.full((2, self.values.shape[2]), np.nan)
            for metric, column in enumerate(self.values[arm, : self.extents[arm]].T):
                recorded = column[~np.isnan(column)]
                if recorded.size:
                    means[metric] = math.fsum(recorded.tolist()) / recorded.size
                    sizes[metric] = np.abs(recorded).sum() / recorded.size
            self._means[arm] = count, means, sizes
        return self._means[arm][1:]

    def means(self) -> Floats:
        """[arm, metric]: each arm's mean over its own items."""
        return np.array([self._own(arm)[0] for arm in range(len(self.counts))])

    def _lead_over(self, arm: int, reference: int) -> Floats:
        """By metric: the arm's mean lead over one that is further on, on the items that both have done."""
        key = int(self.counts[arm]), reference
        if arm not in self._references or self._references[arm][0] != key:
            positions = slice(0, self.extents[arm])
            leads = self.values[arm, positions] - self.values[reference, positions]
            shared = (~np.isnan(leads)).sum(axis=0)
            self._references[arm] = key, np.nansum(leads, axis=0) / np.where(shared > 0, shared, np.nan)
        return self._references[arm][1]

    def estimates(self, measures: Measures) -> Floats:
        """[arm, metric]: means on which arms can be compared, though they have done different items.

        An arm that dropped out on easy items would look better than it is. So, on a metric that arms are compared
        by, it gets the mean of the arm that is furthest on, plus its own lead over that arm.
        """
        means, sizes = map(np.array, zip(*map(self._own, range(len(self.counts))), strict=True))
        reference = int(self.counts.argmax())
        behind = np.flatnonzero(self.counts < self.counts[reference]).tolist()
        if behind:
            adjusted = means[reference] + np.array([self._lead_over(arm, reference) for arm in behind])
            is_compared = measures.comparison_offsets() > -np.inf
            means[behind] = np.where(is_compared & ~np.isnan(adjusted), adjusted, means[behind])
        return measures.snap_ties(means[None], sizes[None])[0]
