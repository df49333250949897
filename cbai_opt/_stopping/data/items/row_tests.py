"""The test of each row on one grid. A row keeps its sums from look to look, so only new results cost time.

It gets bets if its contrasts have a floor. Otherwise it gets the t martingale if they are said to be Gaussian, the
large-sample test if the answer is for items like these, and on a benchmark no test before its arms have every item.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ...._checks import Floats
from ...._problem import Problem
from ...._report import ranges, waits
from ...._terms.rows import Row
from ..interface import Finding
from ..moments.large_sample import moment_finding
from .bets import ContrastBets
from .columns import GridColumns
from .contrasts import Contrasts
from .gaussian import gaussian_finding
from .grid import Grid
from .ratios import cleared_limit, linearised

_FALSE, _TRUE = Finding(math.inf), Finding(-math.inf)
_LEAST_ROOM = 1e-6  # Beside the row's numbers. With less, their rounding errors could pass for evidence.
_MOST_REMEMBERED = 200_000  # Rows. An interval tries many that never come back.


@dataclass
class Tally:
    """How far the test of a row has come."""

    row: Row | None  # On the grid's columns. None if it cannot be put on them yet.
    total: int | None  # The positions of the benchmark, if the row is tested for one.
    test: Callable[["Tally"], Finding] | None  # None if no result but the last can change the finding.
    finding: Finding = field(default_factory=lambda: Finding(0.0))
    bets: ContrastBets | None = None
    reach: int = 0
    contrasts: Contrasts = field(default_factory=Contrasts)
    is_not_gaussian: bool = False


class RowTests:
    """Those of one task.

    Args:
        problem: It has shared items.
        columns: Of the grid.
        grid: The results, which may grow.
        delta: For the guards of the tests that are not bets.
        means: It gives the present estimates [arm, metric].
    """

    def __init__(
        self, problem: Problem, columns: GridColumns, grid: Grid, delta: float, means: Callable[[], Floats]
    ) -> None:
        assert problem.items is not None
        self._problem, self._items, self._columns, self._grid = problem, problem.items, columns, grid
        self._delta, self._means, self._ends = delta, means, columns.ends.tolist()
        self.total = self._items.total and grid.positions_of(self._items.total)
        self._tallies: dict[Row, Tally] = {}

    def tally(self, row: Row) -> Tally:
        """As of all the results."""
        tally, reach = self._tallies.get(row), self._grid.reach(row)
        if tally is not None and tally.reach == reach:
            return tally
        if len(self._tallies) > _MOST_REMEMBERED:
            self._tallies.clear()
        if tally is None or self._compares_a_ratio(row):
            tally = self._tallies[row] = self._begin(row)
        start, tally.reach = tally.reach, reach
        if tally.row is not None and reach > start:
            contrasts = self._grid.contrasts(tally.row, start, reach, self._columns.ends)
            tally.contrasts.add(contrasts)
            if tally.bets is not None:
                tally.bets.add(contrasts)
            if tally.test is not None and tally.contrasts.are_known:
                tally.finding = tally.test(tally)
            elif tally.test is not None:
                tally.finding = Finding(0.0, waits.unbounded_blank(self._name_in(tally.row)))
        if reach == tally.total and self._grid.is_whole(self._with_denominators(row)):
            tally.finding = _TRUE if row.holds(self._means()) else _FALSE
        return tally

    def _with_denominators(self, row: Row) -> Row:
        below = self._columns.denominators
        more = [(arm, below[metric], weight) for arm, metric, weight in row.entries if metric in below]
        return row._replace(entries=(*row.entries, *more))

    def _has_a_ratio(self, row: Row) -> bool:
        return any(metric in self._columns.denominators for _, metric, _ in row.entries)

    def _compares_a_ratio(self, row: Row) -> bool:
        return bool(self._columns.denominators) and len(row.entries) > 1 and self._has_a_ratio(row)

    def _begin(self, asked: Row) -> Tally:
        names = [self._problem.metrics[metric] for _, metric, _ in asked.entries]
        total = None if any(name in self._items.noisy for name in names) else self.total
        if self._compares_a_ratio(asked):
            row = linearised(asked, self._columns, self._grid)
            return Tally(row, total, self._by_large_samples, Finding(0.0, waits.no_denominator(names[0])))
        row = cleared_limit(asked, self._columns) if self._has_a_ratio(asked) else asked
        # The values at which the row's left side is greatest.
        best: Any = {(arm, column): self._ends[column][weight > 0] for arm, column, weight in row.entries}
        lacking = [column for (_, column), end in best.items() if math.isinf(end)]
        if lacking and total is not None:
            name, own = self._columns.names[lacking[0]], self._columns.ranges[lacking[0]]
            return Tally(row, total, None, Finding(0.0, ranges.takes_all_the_items(name, own)))
        if lacking:
            return Tally(row, total, self._by_student if self._items.is_gaussian else self._by_large_samples)
        if not row.holds(best) and row is asked:
            return Tally(row, total, None, _FALSE)
        size = sum(abs(weight * best[arm, column]) for arm, column, weight in row.entries)
        # More room than a row needs only weakens its bets.
        bets = ContrastBets(max(-row.gap(best), _LEAST_ROOM * size) or 1.0, total)
        return Tally(row, total, lambda _: bets.finding(), bets=bets)

    def _name_in(self, row: Row) -> str:
        """Of the metric that keeps a row from having bets."""
        columns = [column for _, column, weight in row.entries if math.isinf(self._ends[column][weight > 0])]
        return self._problem.metrics[self._columns.metrics[columns[0] if columns else row.entries[0][1]]]

    def _by_student(self, tally: Tally) -> Finding:
        assert tally.row is not None
        finding, tally.is_not_gaussian = gaussian_finding(
            tally.row, tally.contrasts, self._grid, self._columns.ends, self._delta, self._name_in(tally.row)
        )
        return finding

    def _by_large_samples(self, tally: Tally) -> Finding:
        assert tally.row is not None
        name, contrasts = self._name_in(tally.row), tally.contrasts
        least = -math.inf if self._has_a_ratio(tally.row) else self._least_contrast(tally.row)
        return moment_finding(contrasts.series, contrasts.third_cumulant, least, self._delta, name)

    def _least_contrast(self, row: Row) -> float:
        """That of an item at the stated ends, where a mean stands in for one that is open. -inf if they all are."""
        ends = self._columns.stated_ends
        stated = [(arm, metric, weight, ends[metric, int(weight > 0)]) for arm, metric, weight in row.entries]
        if all(math.isinf(end) for _, _, _, end in stated):
            return -math.inf
        means = self._means()
        values = [(weight, means[arm, metric] if math.isinf(end) else end) for arm, metric, weight, end in stated]
        return row.bound - sum(weight * value for weight, value in values)
