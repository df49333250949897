"""The test of any row, for arms that share their items."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..._checks import Floats
from ..._measures import Measures
from ..._shared_items.grid import Grid
from ..._stopping.judge import Finding
from ..._terms.rows import Row
from ..large_sample import Sample, moment_finding
from .wealth import Wealth

_FALSE, _TRUE = Finding(math.inf), Finding(-math.inf)
_LEAST_ROOM = 1e-6  # Beside the row's numbers. With less, their rounding errors could pass for evidence.
_MOST_REMEMBERED = 50_000  # Rows. An interval tries many that never come back.


class _Moments:
    """The large-sample test, for contrasts that have no floor."""

    def __init__(self, name: str, delta: float) -> None:
        self._name, self._delta, self._count, self._centre = name, delta, 0, 0.0
        self._sums = np.zeros(3)  # Of the first three powers of the contrasts, less the centre.

    def add(self, contrasts: Floats) -> None:
        if not np.isfinite(contrasts).all():
            self._sums[:] = np.nan
        elif contrasts.size:
            if self._count == 0:
                self._centre = float(np.median(contrasts))
            self._count += contrasts.size
            self._sums += ((contrasts[:, None] - self._centre) ** np.arange(1, 4)).sum(axis=0)

    def finding(self, least: float) -> Finding:
        """`least` is the contrast of an item that is at the stated ends which most favour the row."""
        if np.isnan(self._sums[0]):
            return Finding(0.0, f"a blank {self._name} could hide any value")
        first, second, third = (self._sums / max(self._count, 1)).tolist()
        variance, cumulant = max(second - first**2, 0.0), third - 3 * first * second + 2 * first**3
        return moment_finding(
            Sample(self._count, self._centre + first, variance), cumulant, least, self._delta, self._name
        )


_Progress = tuple[int, Wealth | _Moments | None, Finding]  # The next position to read, the tally, and its finding.


class PairedTest:
    """A `RowTest` on contrasts. A row keeps its wealth from look to look, so only new results cost time.

    Args:
        grids: One for each task. Call `refresh` when they have grown.
        measures: The metrics of the grids.
        ends: [metric, low or high], oriented. An end that is not known is infinite.
        total: The size of the benchmark, or None if the question is about items like these.
        delta: For the large-sample test's guard against an unseen tail.
        trusted_from: The items that a row's arms must have done before anything but certainty counts. It is 0 unless
            their order may not be random.
    """

    def __init__(
        self,
        grids: Sequence[Grid],
        measures: Measures,
        ends: Floats,
        total: int | None,
        delta: float,
        trusted_from: float,
    ) -> None:
        self.grids = grids
        self.measures = measures
        self.ends = ends
        self.total = total
        self.delta = delta
        self.trusted_from = trusted_from
        self._rows: dict[tuple[int, Row], _Progress] = {}

    @cached_property
    def means(self) -> Floats:
        return np.array([grid.estimates(self.measures) for grid in self.grids])

    def refresh(self) -> None:
        vars(self).pop("means", None)

    def findings(self, task: int, rows: Sequence[Row]) -> list[Finding]:
        if len(self._rows) > _MOST_REMEMBERED:
            self._rows.clear()
        return [self._finding(task, row) for row in rows]

    def _finding(self, task: int, row: Row) -> Finding:
        grid = self.grids[task]
        reach = grid.reach(row)
        if reach == self.total and grid.is_whole(row):
            return _TRUE if row.holds(self.means[task]) else _FALSE
        start, tally, finding = self._rows.get((task, row)) or self._begin(row)
        if tally is not None and reach > start:
            tally.add(row.bound - grid.sums(row, start, self.ends))
            finding = tally.finding() if isinstance(tally, Wealth) else tally.finding(self._least_contrast(task, row))
        self._rows[task, row] = reach, tally, finding
        if reach < self.trusted_from and finding.log_wealth < math.inf:
            return Finding(0.0, finding.wait)
        return finding

    def _least_contrast(self, task: int, row: Row) -> float:
        """That of an item at the stated ends, where a mean stands in for one that is open. -inf if they all are."""
        ends = self.measures.stated_ends()
        stated = [(arm, metric, weight, ends[int(weight > 0), metric]) for arm, metric, weight in row.entries]
        if all(math.isinf(end) for _, _, _, end in stated):
            return -math.inf
        values = [
            (weight, self.means[task, arm, metric] if math.isinf(end) else end) for arm, metric, weight, end in stated
        ]
        return row.bound - sum(weight * value for weight, value in values)

    def _begin(self, row: Row) -> _Progress:
        """Choose a row's test: bets if its contrasts have a floor, moments if not, or none if the ranges settle it."""
        best = np.zeros(self.means.shape[1:])  # The values at which the row's left side is greatest.
        for arm, metric, coefficient in row.entries:
            best[arm, metric] = self.ends[metric, int(coefficient > 0)]
        if np.isinf(best).any():
            metric = int(np.argwhere(np.isinf(best))[0, 1])
            name, options = self.measures.names[metric], self.measures.range_options([metric])
            if self.total is None:
                return 0, _Moments(name, self.delta), Finding(0.0)
            return 0, None, Finding(0.0, f"{name} lacks a range, so it takes all the items, unless you give {options}")
        if not row.holds(best):
            return 0, None, _FALSE
        size = sum(abs(coefficient * best[arm, metric]) for arm, metric, coefficient in row.entries)
        # More room than a row needs only weakens its bets.
        return 0, Wealth(max(-row.gap(best), _LEAST_ROOM * size) or 1.0, self.total), Finding(0.0)
