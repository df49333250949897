"""The arms' means on one grid, and means on which arms can be compared, though they have done different items.

An arm that dropped out on easy items would look better than it is. So, on a metric that arms are compared by, it gets
the mean of the arm that is furthest on, plus its own lead over that arm on the items that both have done.
"""

import math

import numpy as np

from ...._checks import Flags, Floats, Integers
from ...._measures import Measures
from .columns import GridColumns
from .grid import Grid

_POOLED_ITEMS = 200  # A few items say little of a variance, so so many more are taken to have the pooled one.


def steadied_variances(counts: Floats, scatters: Floats) -> Floats:
    """Of several series alike, on the first axis. They only steer, and no test reads them."""
    freedom = np.maximum(counts - 1, 0)
    pooled = scatters.sum(axis=0) / np.maximum(freedom.sum(axis=0), 1)
    return np.asarray((scatters + _POOLED_ITEMS * pooled) / (freedom + _POOLED_ITEMS))


class Estimates:
    """An arm's figures are worked out again only when it has more results. All means are oriented [arm, metric]."""

    def __init__(self, grid: Grid, columns: GridColumns, measures: Measures) -> None:
        self._grid, self._columns, self._measures = grid, columns, measures
        shape = len(grid.counts), len(columns.names)
        self._means, self._magnitudes = np.full((2, *shape), np.nan)
        self._leads, self._shared, self._scatters = np.zeros((3, *shape))
        self._counts: Integers = np.zeros(shape[0], np.int64)  # As of which the figures hold.
        self._reference = 0

    def _update(self) -> None:
        counts, reference = self._grid.counts, int(self._grid.counts.argmax())
        has_grown = counts != self._counts
        for arm in np.flatnonzero(has_grown).tolist():
            self._update_own(arm)
        for arm in np.flatnonzero(has_grown | (reference != self._reference)).tolist():
            self._update_lead(arm, reference)
        self._counts, self._reference = counts.copy(), reference

    def _update_own(self, arm: int) -> None:
        """The mean is rounded once, so that a tie stays one in any order."""
        extent = int(self._grid.extents[arm])
        sizes = np.ones(extent) if self._grid.sizes is None else self._grid.sizes[:extent]
        for column, values in enumerate(self._grid.values[arm, :extent].T):
            is_recorded = ~np.isnan(values)
            totals, items = (values * sizes)[is_recorded], sizes[is_recorded].sum()
            if items:
                self._means[arm, column] = math.fsum(totals.tolist()) / items
                self._magnitudes[arm, column] = np.abs(totals).sum() / items

    def _update_lead(self, arm: int, reference: int) -> None:
        extent = int(self._grid.extents[arm])
        leads = self._grid.values[arm, :extent] - self._grid.values[reference, :extent]
        is_shared = ~np.isnan(leads)
        leads[~is_shared] = 0.0
        weights, shared = self._grid.weights(0, extent)[:, None] * is_shared, is_shared.sum(axis=0)
        totals = weights.sum(axis=0) + (shared == 0)
        self._leads[arm], self._shared[arm] = (weights * leads).sum(axis=0) / totals, shared
        self._scatters[arm] = ((weights * (leads - self._leads[arm])) ** 2).sum(axis=0) * (shared / totals) ** 2

    def own(self) -> Floats:
        """Each arm's mean over its own items. A ratio that has no denominator has none."""
        self._update()
        means = self._columns.as_metrics(self._means)
        for metric, column in self._columns.denominators.items():
            means[self._means[:, column] == 0, metric] = np.nan
        return means

    @property
    def _is_behind(self) -> Flags:
        """[arm, column]: where a lead over the arm that is furthest on is known, and is needed."""
        is_compared = self._measures.comparison_offsets()[self._columns.metrics] > -np.inf
        return (self._counts < self._counts[self._reference])[:, None] & is_compared & (self._shared > 0)

    def _adjusted(self) -> Floats:
        self._update()
        means = np.where(self._is_behind, self._means[self._reference] + self._leads, self._means)
        for column in self._columns.denominators.values():
            means[self._means[:, column] == 0, column] = 0.0
        return means

    def _as_metrics(self, by_column: Floats) -> Floats:
        means = self._columns.as_metrics(by_column)
        magnitudes = self._magnitudes[:, : means.shape[1]].copy()
        ratios = list(self._columns.denominators)
        magnitudes[:, ratios] = 2 * np.abs(means[:, ratios])
        return self._measures.snap_ties(means[None], magnitudes[None])[0]

    def comparable(self) -> Floats:
        return self._as_metrics(self._adjusted())

    def cautious(self) -> Floats:
        """As `comparable`, where an arm that is behind loses, on an objective, what luck might have given it.

        Of many arms with a few items each, some lead by chance. So the best guess is one that has gone far.
        """
        means, shared = self._adjusted(), np.maximum(self._shared, 1)
        is_doubted = self._is_behind & np.isin(self._columns.metrics, [own for own, _ in self._measures.objectives])
        variances = steadied_variances(self._shared * is_doubted, self._scatters * is_doubted)
        left = 1 - shared / max(self._counts[self._reference], 1)
        luck = np.sqrt(math.log(len(means)) * variances * left / shared) * is_doubted
        for metric, column in self._columns.denominators.items():
            luck[:, column] *= -np.sign(means[:, metric])
        return self._as_metrics(means - luck)
