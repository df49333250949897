"""The columns of a grid: each metric's own values or, for a ratio, its numerator's; and then the denominators."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from .... import _checks as checks
from ...._checks import Floats
from ...._problem import Problem
from ...._questions.arms import ArmsQuestion
from ...._ranges import Range


class GridColumns:
    """Of a problem whose arms share their items.

    Attributes:
        names: By column, as the user's results have them.
        ranges: Likewise.
        metrics: By column: the metric that it is part of.
        denominators: For each metric that is a ratio, the column of its denominator.
        compared_ratios: Those that a row of the question may have with another mean.
        known_ends: By column, as the user sees them: the ends that bets may rest on.
        ends: The same, oriented, as [column, low or high].
        stated_ends: Likewise, of the ends that were stated.
    """

    def __init__(self, problem: Problem) -> None:
        assert problem.items is not None
        self._measures, items = problem.measures, problem.items
        self.names, self.ranges = list(problem.metrics), list(problem.ranges)
        self.metrics = list(range(len(problem.metrics)))
        self.denominators: dict[int, int] = {}
        ratios = {ratio.name: ratio for ratio in items.ratios}
        for metric, name in enumerate(problem.metrics):
            if name in ratios:
                _, self.names[metric], self.ranges[metric], below, its_range = ratios[name]
                self.denominators[metric] = len(self.names)
                self.names.append(below)
                self.ranges.append(replace(its_range, low=max(its_range.known_ends[0], 0.0)))
                self.metrics.append(metric)
        has_any_rows = bool(problem.given) or not isinstance(problem.question, ArmsQuestion)
        offsets = problem.measures.comparison_offsets()
        self.compared_ratios = [metric for metric in self.denominators if has_any_rows or offsets[metric] > -np.inf]

        def is_bet_on(column: int) -> bool:
            """A quantile's event is 0 or 1 under any model, and true or false is never Gaussian."""
            is_usual = self.ranges[column].is_boolean if items.is_gaussian else items.bets_on_ranges
            return is_usual or column in problem.measures.quantiles

        self.known_ends = [
            own.known_ends if is_bet_on(column) else Range().known_ends for column, own in enumerate(self.ranges)
        ]
        signs = np.append(problem.measures.signs, np.ones(len(self.denominators)))[:, None]
        self.ends = np.sort(signs * self.known_ends)
        self.stated_ends = np.sort(signs * [own.stated_ends for own in self.ranges])

    def oriented(self, given: Floats) -> Floats:
        """[call, column], from the values as the user has them."""
        metrics = len(self._measures.names)
        return np.concatenate([self._measures.orient(given[:, :metrics]), given[:, metrics:]], axis=1)

    def as_metrics(self, means: Floats) -> Floats:
        """[arm, metric], from the means of the columns. A ratio with no denominator is huge, and 0 / 0 is the worst."""
        found = means[:, : len(self._measures.names)].copy()
        for metric, column in self.denominators.items():
            endless = np.where(found[:, metric] > 0, 1, -1) * checks.LARGEST_MAGNITUDE
            found[:, metric] = np.divide(found[:, metric], means[:, column], endless, where=~(means[:, column] <= 0))
        return found

    def _by_name(self, columns: Iterable[int]) -> dict[str, int]:
        found: dict[str, int] = {}
        for column in columns:
            if column not in self._measures.quantiles:
                found.setdefault(self.names[column], column)
        return found

    @property
    def averaged(self) -> dict[str, int]:
        """The names whose mean, and not only a quantile, is in the question, each with one of its columns."""
        return self._by_name(range(len(self.names)))

    @property
    def open_ended(self) -> dict[str, int]:
        """Those of them whose tests would be bets, but for an end that they lack."""
        lacking = np.flatnonzero(np.isinf(self.ends).any(axis=1)).tolist()
        return self._by_name(column for column in lacking if self.metrics[column] not in self.compared_ratios)
