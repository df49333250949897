"""`Data` of arms that share their items."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from ...._checks import Floats, Integers
from ...._guarantee import Assumes, Assumption, Guarantee, assume
from ...._problem import Problem
from ...._questions.inquiry import Answers
from ...._questions.terms import ListedTerm
from ...._report import holdups, notes, ranges
from ...._report.structure import structure_assumed
from ...._terms.rows import Row
from ...levels import Levels
from ..interface import Caveats, Finding, TermResults
from ..row_by_row import refute_rows
from .columns import GridColumns
from .estimates import Estimates
from .grid import Grid
from .row_tests import RowTests


class ItemGrid:
    """Each task's results, item by item.

    Args:
        problem: Its `items` say whether the answer is for a benchmark, and its `ranges` what bets may rest on.
        delta: For the guards of the tests that are not bets.
        grids: One for each task. By default they are empty.
        trusted_from: The items that a row's arms must have done before anything but certainty counts. It is 0 unless
            their order may not be random.
    """

    progress = None

    def __init__(self, problem: Problem, delta: float, grids: Sequence[Grid] = (), trusted_from: float = 0) -> None:
        assert problem.items is not None
        self.problem, self.items, self.trusted_from = problem, problem.items, trusted_from
        self.columns = GridColumns(problem)
        self.grids = grids or [Grid.empty(len(problem.arms), len(self.columns.names)) for _ in problem.tasks]
        self._estimates = [Estimates(grid, self.columns, problem.measures) for grid in self.grids]
        self.tests = [
            RowTests(problem, self.columns, grid, delta, partial(self._means_in, task))
            for task, grid in enumerate(self.grids)
        ]

    def append(self, task: int, arm: int, results: Floats) -> None:
        """Add an arm's oriented results [position, column] at its next positions."""
        self.grids[task].append(arm, results)
        vars(self).pop("means", None)

    @property
    def counts(self) -> Integers:
        """The items or, where they come in units, those."""
        return np.array([grid.counts for grid in self.grids])

    def has_done(self, items: int) -> bool:
        """Whether every arm has done a whole benchmark of so many."""
        pairs = zip(self.grids, self.problem.available, strict=True)
        return all((grid.counts[own] == grid.positions_of(items)).all() for grid, own in pairs)

    @cached_property
    def means(self) -> Floats:
        return np.array([own.comparable() for own in self._estimates])

    def _means_in(self, task: int) -> Floats:
        return self.means[task]

    @property
    def leading_means(self) -> Floats:
        return np.array([own.cautious() for own in self._estimates])

    @property
    def shown_means(self) -> Floats:
        """Each is over the arm's own items."""
        return np.array([own.own() for own in self._estimates])

    @property
    def extremes(self) -> None:
        """They are not worked out, since arms are compared only on the items that they share."""

    def test(self, answers: Answers, levels: Levels, floors: Floats) -> TermResults:
        return refute_rows(self.problem, self.log_wealth, answers, levels, floors)

    def log_wealth(self, task: int, rows: Sequence[Row]) -> list[Finding]:
        trusted_from = self.trusted_from
        if 0 < trusted_from < math.inf:
            trusted_from = self.grids[task].positions_of(int(trusted_from))
        findings = []
        for tally in map(self.tests[task].tally, rows):
            counts = tally.reach >= trusted_from or not tally.finding.log_wealth < math.inf
            findings.append(tally.finding if counts else Finding(0.0, tally.finding.wait))
        return findings

    def _is_exact(self, column: int) -> bool:
        """Whether it is tested for the benchmark, and not for items like these."""
        metric = self.problem.metrics[self.columns.metrics[column]]
        return self.items.total is not None and metric not in self.items.noisy

    def _assumed_of_the_items(self) -> list[Assumption]:
        has_units = self.items.has_units
        independent = assume(Assumes.INDEPENDENT_UNITS if has_units else Assumes.INDEPENDENT_ITEMS)
        if self.items.total is None:
            return [independent]
        if self.items.noisy:
            return [assume(Assumes.OTHER_OUTCOMES_ARE_FIXED, " and ".join(self.items.noisy)), independent]
        return [assume(Assumes.FIXED_OUTCOMES)]

    def guarantee(self) -> Guarantee:
        """On a benchmark, a row without a range waits for all its items, and so costs no proof."""
        listed = [*self._assumed_of_the_items(), assume(Assumes.QUESTION_CAME_FIRST)]
        listed += [*self.problem.inquiry.assumptions(), *structure_assumed(self.problem)]
        for name, column in self.columns.averaged.items():
            listed += _on_range(name, *self.columns.known_ends[column])
        unranged = [name for name, column in self.columns.open_ended.items() if not self._is_exact(column)]
        if self.items.is_gaussian and unranged:
            listed.append(assume(Assumes.GAUSSIAN_ON_AN_ITEM, " and ".join(unranged)))
        rough = [self.problem.metrics[metric] for metric in self.columns.compared_ratios]
        rough += [] if self.items.is_gaussian else unranged
        listed += [assume(Assumes.GAUSSIAN_CONTRASTS, name) for name in rough]
        return Guarantee("asymptotic" if rough else "proven").assuming(*listed)

    def caveats(self, answers: Answers, passed: bool) -> Caveats:
        return Caveats(doubts=[*self._on_numerals(), *self._on_shapes(answers), *self._on_units()])

    def _on_numerals(self) -> Iterator[str]:
        own = {name: self.columns.ranges[column] for name, column in self.columns.open_ended.items()}
        unsure = {name: each for name, each in own.items() if each.looks_binary}
        if unsure and self.items.total is None and self.items.bets_on_ranges and not self.items.is_gaussian:
            yield ranges.is_binary_so_far(unsure)

    def _on_shapes(self, answers: Answers) -> Iterator[str]:
        if not self.items.is_gaussian or not self.problem.design.has_observed_all(self.counts):
            return
        names = {
            self.problem.metrics[row.entries[0][1]]: None
            for task, answer in enumerate(answers.tolist())
            for row in self.problem.inquiry.every_row(answer, task)
            if self.tests[task].tally(row).is_not_gaussian
        }
        if names:
            yield holdups.not_gaussian(list(names))

    def _on_units(self) -> Iterator[str]:
        """Bets need the size of the largest unit, and on a benchmark the number of units."""
        sizes = [grid.sizes for grid in self.grids if grid.sizes is not None and grid.sizes.size]
        if (self.items.total is None or self.items.noisy) and any(own.min() < own.max() for own in sizes):
            yield holdups.units_differ_in_size(max(int(own.max()) for own in sizes))
        elif self.items.total and not self.trusted_from and any(own.sum() < self.items.total for own in sizes):
            yield holdups.UNITS_ARE_UNSEEN

    @property
    def notes(self) -> list[str]:
        """What noise costs, and each end that is missing."""
        found = [notes.on_noise(self.items.noisy, self.items.total is None)] if self.items.noisy else []
        found += map(notes.on_a_ratio, dict.fromkeys(self.problem.metrics[own] for own in self.columns.denominators))
        return found + [
            ranges.note_on_open_end(name, self.columns.ranges[own], self.columns.known_ends[own], self._is_exact(own))
            for name, own in self.columns.open_ended.items()
            if not self.items.is_gaussian
        ]

    def steering(self, answers: Answers, weakest: tuple[int, ListedTerm] | None) -> None:
        """Shared items are raced, and not sampled by the loop."""


def _on_range(name: str, low: float, high: float) -> list[Assumption]:
    if math.isfinite(high - low):
        return [assume(Assumes.IN_RANGE, name, low, high)]
    ends = ((Assumes.AT_LEAST, low), (Assumes.AT_MOST, high))
    return [assume(kind, name, end) for kind, end in ends if math.isfinite(end)]
