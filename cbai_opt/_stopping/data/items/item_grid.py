"""`Data` of arms that share their items."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...._checks import Floats, Integers
from ...._guarantee import Assumes, Assumption, Guarantee, assume
from ...._problem import Problem
from ...._questions.inquiry import Answers
from ...._questions.terms import ListedTerm
from ...._ranges import Range
from ...._report import notes, ranges
from ...._report.structure import structure_assumed
from ...._terms.rows import Row
from ...levels import Levels
from ..interface import Caveats, Finding, TermResults
from ..row_by_row import refute_rows
from .bets import ContrastBets
from .grid import Grid
from .large_sample import LargeSampleContrasts

_FALSE, _TRUE = Finding(math.inf), Finding(-math.inf)
_LEAST_ROOM = 1e-6  # Beside the row's numbers. With less, their rounding errors could pass for evidence.
_MOST_REMEMBERED = 50_000  # Rows. An interval tries many that never come back.

# The next position to read, the tally so far, and its finding.
_Progress = tuple[int, ContrastBets | LargeSampleContrasts | None, Finding]


class ItemGrid:
    """Each task's results, item by item. A row keeps its wealth from look to look, so only new results cost time.

    Args:
        problem: Its `items` say whether the answer is for a benchmark, and its `ranges` what bets may rest on.
        delta: For the large-sample test's guard against an unseen tail.
        grids: One for each task. By default they are empty.
        trusted_from: The items that a row's arms must have done before anything but certainty counts. It is 0 unless
            their order may not be random.
    """

    progress = None

    def __init__(self, problem: Problem, delta: float, grids: Sequence[Grid] = (), trusted_from: float = 0) -> None:
        assert problem.items is not None
        self.problem, self.total, self.trusted_from = problem, problem.items.total, trusted_from
        self.grids = grids or [Grid.empty(len(problem.arms), len(problem.metrics)) for _ in problem.tasks]
        self._delta, self.noisy = delta, problem.items.noisy
        # By metric, as the user sees it. A quantile's event is 0 or 1 under any model.
        self._known_ends = [
            own.known_ends
            if problem.items.bets_on_ranges or metric in problem.measures.quantiles
            else Range().known_ends
            for metric, own in enumerate(problem.ranges)
        ]
        self._ends = problem.oriented(self._known_ends).T
        self._rows: dict[tuple[int, Row], _Progress] = {}

    def append(self, task: int, arm: int, results: Floats) -> None:
        """Add an arm's oriented results [item, metric] on its next items."""
        self.grids[task].append(arm, results)
        vars(self).pop("means", None)

    @property
    def counts(self) -> Integers:
        return np.array([grid.counts for grid in self.grids])

    @cached_property
    def means(self) -> Floats:
        return np.array([grid.estimates(self.problem.measures) for grid in self.grids])

    @property
    def shown_means(self) -> Floats:
        """Each is over the arm's own items."""
        return np.array([grid.means() for grid in self.grids])

    @property
    def extremes(self) -> None:
        """They are not worked out, since arms are compared only on the items that they share."""

    def test(self, answers: Answers, levels: Levels, floors: Floats) -> TermResults:
        return refute_rows(self.problem, self.log_wealth, answers, levels, floors)

    def log_wealth(self, task: int, rows: Sequence[Row]) -> list[Finding]:
        if len(self._rows) > _MOST_REMEMBERED:
            self._rows.clear()
        return [self._finding(task, row) for row in rows]

    def _is_exact(self, metric: str) -> bool:
        """Whether it is tested for the benchmark, and not for items like these."""
        return self.total is not None and metric not in self.noisy

    def _total_for(self, row: Row) -> int | None:
        return self.total if all(self._is_exact(self.problem.metrics[metric]) for _, metric, _ in row.entries) else None

    def _finding(self, task: int, row: Row) -> Finding:
        grid = self.grids[task]
        reach = grid.reach(row)
        if reach == self._total_for(row) and grid.is_whole(row):
            return _TRUE if row.holds(self.means[task]) else _FALSE
        start, tally, finding = self._rows.get((task, row)) or self._begin(row)
        if tally is not None and reach > start:
            tally.add(row.bound - grid.sums(row, start, self._ends))
            finding = (
                tally.finding() if isinstance(tally, ContrastBets) else tally.finding(self._least_contrast(task, row))
            )
        self._rows[task, row] = reach, tally, finding
        if reach < self.trusted_from and finding.log_wealth < math.inf:
            return Finding(0.0, finding.wait)
        return finding

    def _least_contrast(self, task: int, row: Row) -> float:
        """That of an item at the stated ends, where a mean stands in for one that is open. -inf if they all are."""
        ends = self.problem.stated_ends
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
            best[arm, metric] = self._ends[metric, int(coefficient > 0)]
        if np.isinf(best).any():
            metric = int(np.argwhere(np.isinf(best))[0, 1])
            name = self.problem.metrics[metric]
            if self._total_for(row) is None:
                return 0, LargeSampleContrasts(name, self._delta), Finding(0.0)
            return 0, None, Finding(0.0, ranges.takes_all_the_items(name, self.problem.ranges[metric]))
        if not row.holds(best):
            return 0, None, _FALSE
        size = sum(abs(coefficient * best[arm, metric]) for arm, metric, coefficient in row.entries)
        # More room than a row needs only weakens its bets.
        return 0, ContrastBets(max(-row.gap(best), _LEAST_ROOM * size) or 1.0, self._total_for(row)), Finding(0.0)

    @property
    def _averaged(self) -> dict[str, int]:
        """The columns whose mean, and not only a quantile, is in the question, each with one of its metrics."""
        measures = self.problem.measures
        return {name: metric for metric, name in enumerate(measures.names) if metric not in measures.quantiles}

    @property
    def _open_ended(self) -> dict[str, int]:
        return {name: metric for name, metric in self._averaged.items() if np.isinf(self._ends[metric]).any()}

    def guarantee(self) -> Guarantee:
        """On a benchmark, a row without a range waits for all its items, and so costs no proof."""
        listed = [assume(Assumes.INDEPENDENT_ITEMS if self.total is None else Assumes.FIXED_OUTCOMES)]
        if self.total is not None and self.noisy:
            listed = [
                assume(Assumes.OTHER_OUTCOMES_ARE_FIXED, " and ".join(self.noisy)),
                assume(Assumes.INDEPENDENT_ITEMS),
            ]
        listed += [assume(Assumes.QUESTION_CAME_FIRST), *self.problem.inquiry.assumptions()]
        listed += structure_assumed(self.problem)
        for name, metric in self._averaged.items():
            listed += _on_range(name, *self._known_ends[metric])
        gaussian = [assume(Assumes.GAUSSIAN_CONTRASTS, name) for name in self._open_ended if not self._is_exact(name)]
        return Guarantee("asymptotic" if gaussian else "proven").assuming(*listed, *gaussian)

    def caveats(self, answers: Answers, passed: bool) -> Caveats:
        assert self.problem.items is not None
        unsure = [metric for metric in self._open_ended.values() if self.problem.ranges[metric].looks_binary]
        if self.total is not None or not (unsure and self.problem.items.bets_on_ranges):
            return Caveats()
        return Caveats(doubts=[ranges.is_binary_so_far(ranges.ranges_of(self.problem, unsure))])

    @property
    def notes(self) -> list[str]:
        """What noise costs, and each end that is missing."""
        found = [notes.on_noise(self.noisy, self.total is None)] if self.noisy else []
        return found + [
            ranges.note_on_open_end(name, self.problem.ranges[metric], self._known_ends[metric], self._is_exact(name))
            for name, metric in self._open_ended.items()
        ]

    def steering(self, answers: Answers, weakest: tuple[int, ListedTerm] | None) -> None:
        """Shared items are raced, and not sampled by the loop."""


def _on_range(name: str, low: float, high: float) -> list[Assumption]:
    if math.isfinite(high - low):
        return [assume(Assumes.IN_RANGE, name, low, high)]
    ends = ((Assumes.AT_LEAST, low), (Assumes.AT_MOST, high))
    return [assume(kind, name, end) for kind, end in ends if math.isfinite(end)]
