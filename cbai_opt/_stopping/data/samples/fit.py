"""A model's kernel on complete observations, and the tests of terms and rows on it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...._checks import Floats, Integers
from ...._compiled import entry_point, record
from ...._errors import InputError
from ...._layout import spot_of
from ...._models.alternatives import discounted_at
from ...._models.gauge import pack_in_task
from ...._models.interface import Kernel, prepare
from ...._models.learning import absorb
from ...._models.measuring import Work, closest, new_work
from ...._problem import Problem
from ...._terms.interface import ASKED, WHOLE, Polyhedron, Terms, has_term, load_term, new_polyhedron
from ...._terms.rows import Row
from ...bets.rows import NO_SPOT, Bets, log_wealth_of_means
from ...levels import Levels
from ...stopping_test import StoppingTest
from ...term_tests import TermTests, Trial, margin_of, new_term_tests
from ...two_rivals import weakest_pair
from .points import Points, recorded_means

# Pieces are [piece, 3]: a task, the slot of one of its terms, and one row of that term or the WHOLE.
TASK, SLOT, ROW = range(3)
_STEADY = 1e-6  # Below this spread, relative to the mean, the rounding of a long sum could pass for evidence.


@record
class _Workspace(NamedTuple):
    counts: Floats
    terms: Terms
    term: Polyhedron
    work: Work
    rivals: Integers


@entry_point
def _fill_glr(kernel: Kernel, space: _Workspace, pieces: Integers, statistics: Floats) -> None:
    """The GLR statistic of each piece's term. It is inf where there is no such term. Pieces are sorted by task."""
    for index in range(len(pieces)):
        task, slot = pieces[index, TASK], pieces[index, SLOT]
        if index == 0 or task != pieces[index - 1, TASK]:
            prepare(kernel, space.counts, task)
        statistics[index] = np.inf
        if has_term(space.terms, kernel.layout, task, slot):
            statistics[index] = closest(space.terms, kernel, space.counts, task, slot, space.work, False)[0]


@entry_point
def _fill_margins(
    kernel: Kernel,
    space: _Workspace,
    tests: TermTests,
    pieces: Integers,
    statistics: Floats,
    floors: Floats,
    least: Floats,
    found: Floats,
) -> None:
    """The margin and the level of each piece. `least` is each task's least margin of a whole term so far."""
    for index in range(len(pieces)):
        task, slot, row = pieces[index, TASK], pieces[index, SLOT], pieces[index, ROW]
        if index == 0 or task != pieces[index - 1, TASK]:
            prepare(kernel, space.counts, task)
        if least[task] > floors[task]:
            load_term(space.terms, kernel.layout, kernel.means, task, slot, space.term)
            trial = Trial(row, tests.levels.pair, True, max(least[task], 0.0))
            margin, found[index, 1] = margin_of(kernel, space, tests, task, slot, trial)
            is_overflow = margin == np.inf and statistics[index] < np.inf
            found[index, 0] = -np.inf if is_overflow else margin
            if row == WHOLE:
                least[task] = min(least[task], found[index, 0])


@entry_point
def _fill_weakest_pair(kernel: Kernel, space: Any, tests: TermTests, task: int, leader: int, found: Floats) -> None:
    margin, rival, _ = weakest_pair(kernel, space, tests, task, leader, space.rivals.size)
    found[0], found[1] = margin, rival


@entry_point
def _fill_log_wealth(
    kernel: Kernel, bets: Bets, counts: Floats, spots: Integers, weights: Floats, gaps: Floats
) -> None:
    """Replace the gap of each row, on two means or on one and NO_SPOT, by its log wealth."""
    for row in range(gaps.size):
        first, second = (spots[row, 0], weights[row, 0]), (spots[row, 1], weights[row, 1])
        gaps[row] = log_wealth_of_means(bets, kernel, counts, first, second, gaps[row])


def _without_rounding(problem: Problem, points: Points, summed: Floats) -> Floats:
    """Means from plain sums, put back on their limit, or level with the best, where only rounding moved them off."""
    flat_arms, values = points.by_arm(problem)
    exact, _ = recorded_means(problem, flat_arms, values, points.repeats)
    deviations = np.abs(values - exact.reshape(-1, values.shape[1])[flat_arms])
    spreads, _ = recorded_means(problem, flat_arms, deviations, points.repeats)
    means = np.where(spreads <= _STEADY * np.abs(exact), exact, summed)
    return problem.measures.snap_ties(means, np.abs(means) + np.fmax(spreads, 0.0))


class Fit:
    """A kernel that has observed so many samples of each cell."""

    def __init__(self, problem: Problem, test: StoppingTest, kernel: Kernel, counts: Floats) -> None:
        self._problem, self._test = problem, test
        self.kernel, self.counts = kernel, counts

    @classmethod
    def of(cls, problem: Problem, test: StoppingTest, points: Points, box: Floats) -> "Fit":
        """It depends on the points alone, and not on the order in which they came. `box` holds every value seen."""
        model, counts = problem.model, np.zeros(problem.design.open_cells.size)
        kernel = model.blank((points.cells // model.layout.width, box))
        absorb(kernel, counts, points.cells, np.column_stack([points.values, np.arange(len(points))]), points.repeats)
        if model.pairwise:  # Each mean is that of its own samples.
            kernel.means[:] = _without_rounding(problem, points, kernel.means)
        return cls(problem, test, kernel, counts)

    @cached_property
    def _bets(self) -> Bets:
        return self._test.bets(self._problem, self.kernel)

    def _space(self, terms: Terms, rivals: Sequence[int] = ()) -> _Workspace:
        work = new_work(terms, self.kernel)
        return _Workspace(self.counts, terms, new_polyhedron(terms), work, np.array(rivals, np.int64))

    def _tests(self, levels: Levels) -> TermTests:
        return new_term_tests(self._problem, self._test, levels, self._bets)

    def margins(self, terms: Terms, pieces: Integers, levels: Levels, floors: Floats) -> Floats:
        """[piece, 2]: the margin and the level of each piece's best test.

        A margin that is positive, and not its task's least, may be too low. Once a whole term's is no more than its
        task's floor, the rest of that task is not tested.
        """
        space, statistics = self._space(terms), np.empty(len(pieces))
        _fill_glr(self.kernel, space, pieces, statistics)
        found = np.tile([np.inf, levels.single], (len(pieces), 1))
        found[~(statistics > 0), 0] = -np.inf  # A breakdown in the numbers is no evidence either.
        is_whole = pieces[:, ROW] == WHOLE
        is_open = (statistics > 0) & ~(is_whole & (statistics == np.inf))
        if not self._test.is_proven:
            found[is_open & is_whole, 0] = statistics[is_open & is_whole] - levels.single
            is_open &= ~is_whole
        if not is_open.any():
            return found

        # No e-value exceeds the GLR, so the terms with the least go first, and may spare the others their bets.
        order = np.flatnonzero(is_open)
        order = order[np.lexsort([statistics[order], pieces[order, TASK]])]
        tested, least = found[order], np.full(len(floors), np.inf)
        _fill_margins(self.kernel, space, self._tests(levels), pieces[order], statistics[order], floors, least, tested)
        found[order] = tested
        return found

    def weakest_pair(
        self, terms: Terms, task: int, leader: int, rivals: Sequence[int], levels: Levels
    ) -> tuple[float, int]:
        """The least margin of the two-rival tests of these arms, and one of the two."""
        found = np.zeros(2)
        _fill_weakest_pair(self.kernel, self._space(terms, rivals), self._tests(levels), task, leader, found)
        return float(found[0]), int(found[1])

    def by_bets(self, task: int, rows: Sequence[Row]) -> list[float]:
        """The log wealth against rows on one or two means."""
        spots, weights = np.full((len(rows), 2), NO_SPOT), np.zeros((len(rows), 2))
        for index, row in enumerate(rows):
            for place, (arm, metric, weight) in enumerate(row.entries):
                spots[index, place], weights[index, place] = spot_of(self.kernel.layout, task, arm, metric), weight
        found = np.array([row.gap(self.kernel.means[task]) for row in rows], float)
        _fill_log_wealth(self.kernel, self._bets, self.counts, spots, weights, found)
        return found.tolist()

    def by_regret(self, task: int, rows: Sequence[Row]) -> list[float]:
        """The GLR statistic less its regret, against any rows. The model may refuse them."""
        if not self._problem.model.has_e_values:
            raise InputError(f"The {self._problem.model.name} model has no e-value against a row.")
        terms = pack_in_task([(row,) for row in rows], task, self.kernel.layout)
        self._problem.model.check_terms(terms)
        self._problem.model.check_rows(row._replace(source=ASKED) for row in rows)
        return discounted_at(self.kernel, self.counts, terms, task).tolist()
