"""`Data` of independent samples."""

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ...._checks import Flags, Floats, Integers
from ...._covers import Cover
from ...._errors import InputError
from ...._guarantee import Guarantee
from ...._models.base import FEWEST_ROWS_FOR_A_SPREAD
from ...._models.marginals import COIN, OTHER, POINTS
from ...._problem import Problem
from ...._questions.inquiry import Answers
from ...._questions.terms import ListedTerm
from ...._report import holdups, ranges, waits
from ...._report.ranges import ranges_of
from ...._terms.rows import Row
from ...branching import cover_to_test, listed_cover
from ...levels import Levels
from ...stopping_test import StoppingTest
from ..interface import NO_EVIDENCE, Caveats, Finding, Steering, TermResults, rows_by_urgency
from .blanks import Blanks, Incomplete
from .contradictions import contradictions
from .fillings import FilledBlanks
from .fit import Fit
from .points import Points, box_around, recorded_means
from .refuting import NoBlanks, refute_terms
from .unreached import unreached_metrics

FIRST_SAMPLES = 10  # Of each cell, before its estimate is followed, or a heuristic threshold is trusted.


class Samples:
    """What was observed of each arm, sample by sample.

    Args:
        problem: What is asked, and of which model.
        test: Where the bets aim.
        flat_arms: Each sample's flat (task, arm) index.
        values: Oriented [sample, metric]. NaN is a blank or, under per-metric sampling, a metric that was not measured.
        repeats: How many times each was seen.
        hidden: Like `values`: which may truly be any value. Any other blank says nothing about its value.
        are_joint: Whether they show how an arm's metrics vary together. Sums do not.
    """

    notes = ()
    progress = None

    def __init__(
        self,
        problem: Problem,
        test: StoppingTest,
        flat_arms: Integers,
        values: Floats,
        repeats: Floats,
        hidden: Flags,
        are_joint: bool = True,
    ) -> None:
        self._problem, self._test, self._are_joint = problem, test, are_joint
        has_blank = (hidden | np.isnan(values)).any(axis=1) & (problem.design.layout.width == 1)
        order = np.flatnonzero(has_blank)
        order = order[np.lexsort([*hidden[order].T, *values[order].T, flat_arms[order]])]
        self._incomplete = Incomplete(flat_arms[order], values[order], hidden[order], repeats[order])
        if len(order):
            flat_arms, values, repeats = flat_arms[~has_blank], values[~has_blank], repeats[~has_blank]
        self._complete = Points.of(problem, flat_arms, values, repeats)

    @cached_property
    def _recorded(self) -> tuple[Integers, Floats, Floats]:
        """Every sample's flat (task, arm) index, its metrics with NaN for no value, and its repeats."""
        flat_arms, values = self._complete.by_arm(self._problem)
        if not self._has_blanks:
            return flat_arms, values, self._complete.repeats
        others = self._incomplete
        repeats = np.append(self._complete.repeats, others.repeats)
        return np.append(flat_arms, others.flat_arms), np.vstack([values, others.values]), repeats

    @property
    def _has_blanks(self) -> bool:
        return len(self._incomplete.flat_arms) > 0

    @cached_property
    def _recorded_means(self) -> tuple[Floats, Floats]:
        """Each mean over the samples that record it, and their number."""
        return recorded_means(self._problem, *self._recorded)

    @cached_property
    def _box(self) -> Floats:
        return box_around(self._problem, self._recorded[1])

    @cached_property
    def _fillings(self) -> NoBlanks | FilledBlanks:
        if self._are_joint and not self._has_blanks:
            return NoBlanks(Fit.of(self._problem, self._test, self._complete, self._box))
        recorded, waiting = self._recorded_means, self._too_many_blanks
        blanks = Blanks(self._problem, self._incomplete, recorded, self._box, waiting, self._are_joint)
        return FilledBlanks(self._problem, self._test, self._complete, blanks, self._box)

    @cached_property
    def counts(self) -> Integers:
        design, complete, others = self._problem.design, self._complete, self._incomplete
        counts = np.bincount(complete.cells, complete.repeats, design.open_cells.size)
        counts = counts + np.bincount(others.flat_arms, others.repeats, design.open_cells.size)
        return np.rint(counts).astype(np.int64).reshape(design.cells_shape)

    @cached_property
    def means(self) -> Floats:
        if not self._has_blanks:
            is_sampled = self.counts.reshape(*self._problem.available.shape, -1) > 0
            return np.where(is_sampled, self._fillings.fit.kernel.means, np.nan)
        recorded = self._recorded_means[0]
        if self._problem.model.pairwise:
            return self._problem.measures.snap_ties(recorded, np.abs(recorded))
        return np.where(np.isnan(recorded), np.nan, self._fillings.fit.kernel.means)

    @property
    def leading_means(self) -> Floats:
        return self.means

    @property
    def shown_means(self) -> Floats:
        return self.means

    @cached_property
    def extremes(self) -> tuple[Floats, Floats] | None:
        if not self._incomplete.hidden.any():
            return None
        flat_arms, values, repeats = self._recorded
        hidden = np.vstack([np.zeros(self._complete.values.shape, np.bool_), self._incomplete.hidden])
        least, greatest = (
            recorded_means(self._problem, flat_arms, np.where(hidden, end, values), repeats) for end in self._box
        )
        return least[0], greatest[0]

    def _cover(self, answers: Answers) -> Cover:
        if not self._problem.inquiry.is_branched(answers):  # It needs no fit, which may be dear.
            return listed_cover(self._problem, answers, self._test)
        fit = self._fillings.fit
        return cover_to_test(self._problem, answers, self._test, fit.kernel, fit.counts)

    def test(self, answers: Answers, levels: Levels, floors: Floats) -> TermResults:
        return refute_terms(self._fillings, self._cover(answers), levels, floors)

    def log_wealth(self, task: int, rows: Sequence[Row]) -> list[Finding]:
        """By bets where they cover a row, whatever the stopping test, and else by regret."""
        found = {row: Finding(-np.inf, wait) for row in rows if (wait := self._wait(task, row))}
        for fit, served in self._fillings.for_rows(task, [row for row in rows if row not in found]):
            if covered := list(filter(self._is_bet_on, served)):
                found |= zip(covered, map(Finding, fit.by_bets(task, covered)), strict=True)
            if others := [row for row in served if row not in found]:
                try:
                    found |= zip(others, map(Finding, fit.by_regret(task, others)), strict=True)
                except InputError:
                    found |= dict.fromkeys(others, Finding(-np.inf, waits.no_test(self._problem.model.name)))
        return [found.get(row, NO_EVIDENCE) for row in rows]

    def _is_bet_on(self, row: Row) -> bool:
        metrics = {metric for _, metric, _ in row.entries}
        return len(metrics) == 1 and len(row.entries) <= 2 and self._test.kinds(self._problem)[metrics.pop()] != OTHER

    @cached_property
    def _needed(self) -> Floats:
        """By metric: how many values an arm needs, before a range or an sd that is taken from them is trusted."""
        needed = self._problem.model.waits(self._test.delta)
        for metric in self._problem.model.gaussian_metrics():
            if self._problem.measures.metrics[metric].estimated:
                needed[metric] = max(needed[metric], FEWEST_ROWS_FOR_A_SPREAD)
        return needed

    @cached_property
    def _too_many_blanks(self) -> Flags:
        """[task, arm, metric]. A filled blank shows nothing of a range or an sd, so it does not shorten a wait."""
        recorded = np.rint(self._recorded_means[1])
        return recorded < np.minimum(self._needed, self.counts[..., None])

    def _wait(self, task: int, row: Row) -> str:
        """Why a test of this row does not count yet, or else nothing."""
        for arm, metric, _ in row.entries:
            if self._recorded_means[1][task, arm, metric] < max(self._needed[metric], 1):
                return self._too_few(metric) if self._needed[metric] else waits.no_value(self._problem.metrics[metric])
        return ""

    def _too_few(self, metric: int) -> str:
        is_bounded = self._problem.model.kinds[metric] in (COIN, POINTS)
        return waits.too_few_values(self._problem.metrics[metric], is_bounded, self._needed[metric])

    def guarantee(self) -> Guarantee:
        """Where the model has no range, the one that stands in for it cannot prove what a blank hides."""
        guarantee = self._test.guarantee(self._problem)
        is_unbounded = np.isnan(self._problem.model.known_ends()).any(axis=0)
        is_blank = self._incomplete.hidden | np.isnan(self._incomplete.values)
        return guarantee.at_best("approximate") if is_blank[:, is_unbounded].any() else guarantee

    def caveats(self, answers: Answers, passed: bool) -> Caveats:
        problem, model = self._problem, self._problem.model
        caveats = Caveats(doubts=self._taken_from_data())
        if model.gaussian_metrics() or model.separable:
            caveats = contradictions(problem, *self._recorded, self._recorded_means[0], self._are_joint) + caveats
        fewest = self.counts.ravel()[problem.design.observed_cells].min()
        if not self._test.is_proven and fewest < FIRST_SAMPLES:
            caveats += Caveats(holdups=[holdups.heuristic_is_young(FIRST_SAMPLES)])
        if fewest == 0:
            return caveats

        fit = self._fillings.fit
        obstacles = [holdups.obstacle_in_words(problem, each) for each in model.obstacles(fit.kernel, fit.counts)]
        if passed and not obstacles:
            unreached = ranges_of(problem, unreached_metrics(problem, lambda: self._cover(answers), fit.kernel))
            obstacles = [ranges.rests_on_observed_range(*each) for each in unreached.items()]
        return caveats + Caveats(holdups=obstacles, advice=() if passed else list(self._waits()))

    def _taken_from_data(self) -> list[str]:
        """What keeps a proven test approximate, whatever the values, and the options that would mend that."""
        problem, observed = self._problem, self._problem.model.with_observed_ranges()
        sds = [metric for metric in problem.model.gaussian_metrics() if problem.measures.metrics[metric].estimated]
        if not self._test.is_proven or not (sds or observed):
            return []
        if not sds:
            return [ranges.range_is_estimated(ranges_of(problem, observed))]
        lacking = [metric for metric in (*sds, *observed) if np.isinf(problem.ranges[metric].stated_ends).any()]
        return [ranges.spread_is_estimated(ranges_of(problem, sds), ranges_of(problem, lacking))]

    def _waits(self) -> Iterator[str]:
        """For the means that cannot be tested yet, since their range or their sd came from few values."""
        problem, for_ranges = self._problem, self._problem.model.waits(self._test.delta)
        if self._test.is_proven and for_ranges.any():
            recorded = self._recorded_means[1] if self._has_blanks else self.counts
            if waiting := np.flatnonzero(for_ranges > recorded[problem.available].min(axis=0)).tolist():
                yield ranges.waits_for_its_range(ranges_of(problem, waiting), for_ranges.max())
        if self._has_blanks:
            for metric in np.flatnonzero(self._too_many_blanks.any(axis=(0, 1)) & (for_ranges == 0)).tolist():
                yield self._too_few(metric)

    def steering(self, answers: Answers, weakest: tuple[int, ListedTerm] | None) -> Steering:
        problem, fillings = self._problem, self._fillings
        if isinstance(fillings, FilledBlanks) and weakest is not None:
            fit = fillings.favouring(rows_by_urgency(problem, answers, weakest))
        else:
            fit = fillings.fit
        is_young = not problem.design.has_observed_all(fit.counts) or bool(
            problem.model.obstacles(fit.kernel, fit.counts)
        )
        return Steering(problem, copy.deepcopy(fit.kernel), np.rint(fit.counts), is_young)
