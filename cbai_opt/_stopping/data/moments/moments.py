"""`Data` of which only estimates and their moments are known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ...._checks import Floats, Integers
from ...._guarantee import Assumes, Guarantee, assume
from ...._models.asymptotic import FEWEST_UNITS, AsymptoticModel, can_test
from ...._problem import Problem
from ...._questions.inquiry import Answers
from ...._questions.terms import ListedTerm
from ...._report import ranges, waits
from ...._terms.rows import Row
from ...horizon import Progress, prospect
from ...levels import Levels
from ...stopping_test import StoppingTest
from ..interface import NO_EVIDENCE, Caveats, Finding, Steering, TermResults, rows_by_urgency
from ..row_by_row import refute_rows
from .estimates import Estimated, means_of, overlap, recorded_counts, thinned_spreads
from .large_sample import RowEntry, RowEstimate, bets_finding, row_estimate, row_finding, unseen_observations
from .overdispersion import log_wealth_of_batches


@dataclass(frozen=True, eq=False)
class Moments:
    """Estimates of each of a problem's metrics, as the user sees them, under the asymptotic model.

    Attributes:
        problem: What is asked.
        stopping_test: Where the bets aim, and how many observations of a rare tail may be unseen.
        counts: The units of each [task, arm].
        recorded: By metric: the estimates from the values that were recorded.
        in_doubt: If some values are hidden: the same, as low and as high as they can be.
        are_sums: The table held sums, so its values were never seen.
        are_testable: Sums that have neither a spread nor a range show their means, and test nothing.
        batches: Under overdispersion: the same by period, or with each row of sums as a unit. Both must refute a row.
        progress: Under a horizon.
    """

    problem: Problem
    stopping_test: StoppingTest
    counts: Integers
    recorded: Sequence[Estimated]
    in_doubt: tuple[Sequence[Estimated], Sequence[Estimated]] | None
    are_sums: bool
    are_testable: bool
    batches: "Moments | None" = None
    progress: Progress | None = None

    @cached_property
    def means(self) -> Floats:
        means = means_of(self.recorded) * self.problem.measures.signs
        return self.problem.measures.snap_ties(means, np.abs(means))

    @property
    def leading_means(self) -> Floats:
        return self.means

    @property
    def shown_means(self) -> Floats:
        return self.means

    @cached_property
    def extremes(self) -> tuple[Floats, Floats] | None:
        if self.in_doubt is None:
            return None
        least, greatest = np.sort([means_of(each) * self.problem.measures.signs for each in self.in_doubt], axis=0)
        return least, greatest

    @property
    def notes(self) -> list[str]:
        stated = np.flatnonzero(np.isfinite(self.problem.stated_ends).any(axis=0)).tolist()
        if not (stated and self.are_testable):
            return []
        return [
            ranges.note_on_unseen(ranges.ranges_of(self.problem, stated), unseen_observations(self.stopping_test.delta))
        ]

    def test(self, answers: Answers, levels: Levels, floors: Floats) -> TermResults:
        if self.progress is None:
            self.problem.check_rows(answers)
        return refute_rows(self.problem, self.log_wealth, answers, levels, floors)

    def log_wealth(self, task: int, rows: Sequence[Row]) -> list[Finding]:
        if not self.are_testable:
            return [Finding(-np.inf, waits.NO_SPREAD)] * len(rows)
        takes_any = self.progress is not None
        return [self._finding(task, row) if takes_any or can_test(row.entries) else NO_EVIDENCE for row in rows]

    def _entries(self, row: Row, favours: bool = True) -> list[RowEntry]:
        """Each mean, with all that is in doubt as it most favours the row, or else least."""
        problem, entries = self.problem, []
        for arm, metric, oriented in sorted(row.entries, key=lambda entry: entry[2]):
            coefficient = oriented * float(problem.measures.signs[metric])
            estimated = self.recorded if self.in_doubt is None else self.in_doubt[(coefficient > 0) == favours]
            entries.append(RowEntry(arm, metric, coefficient, estimated[metric], problem.ranges[metric].stated_ends))
        return entries

    def _share(self, task: int, row: Row, estimate: RowEstimate) -> float:
        assert self.progress is not None
        return self.progress.share(task, {arm for arm, _, _ in row.entries}) * (estimate.efficiency or 1.0)

    def _tested(self, task: int, row: Row, estimate: RowEstimate) -> Finding:
        if self.progress is None:
            aim = self.stopping_test.aim(self.problem)
            return bets_finding(estimate, aim if aim is not None and aim.metric == row.entries[0][1] else None)
        share = self._share(task, row, estimate)
        wait = estimate.wait or self.progress.wait(share)
        if not estimate.error > 0:
            return Finding(-np.inf, wait)
        return Finding(self.progress.evidence(estimate.excess / estimate.error, estimate.skew, share), wait)

    def prospect(self, task: int, row: Row, means: Floats, level: float) -> float:
        """Before the horizon: the chance that a row will be refuted, if these are the true means. 1 while it waits."""
        assert self.progress is not None
        estimate = row_estimate(task, row.bound, self._entries(row, favours=False), "")
        share = self._share(task, row, estimate)
        if estimate.wait or self.progress.wait(share) or not (self.are_testable and self.batches is None):
            return 1.0
        return float(prospect(estimate.excess / estimate.error, row.gap(means) / estimate.error, share, level))

    def _finding(self, task: int, row: Row) -> Finding:
        name, test = self.problem.measures.label(row.entries[0][1]), partial(self._tested, task, row)
        finding = row_finding(task, row.bound, self._entries(row), test, name, self.stopping_test.delta)
        if self.batches is None:
            return finding
        between = log_wealth_of_batches(task, row.bound, self.batches._entries(row))
        return finding._replace(log_wealth=min(finding.log_wealth, between))

    def guarantee(self) -> Guarantee:
        if not self.are_testable:
            return Guarantee("approximate")
        guarantee = self.stopping_test.guarantee(self.problem)
        if not self.are_sums:
            return guarantee
        in_sums = {assume(Assumes.NO_TAIL): assume(Assumes.NO_TAIL_IN_SUMS)}
        return replace(guarantee, assumptions=tuple(in_sums.get(each, each) for each in guarantee.assumptions))

    def caveats(self, answers: Answers, passed: bool) -> Caveats:
        """There are none: each test says why it waits."""
        return Caveats()

    def steering(self, answers: Answers, weakest: tuple[int, ListedTerm] | None) -> Steering | None:
        problem, means = self.problem, self.means.copy()
        if not isinstance(problem.model, AsymptoticModel):  # Under a horizon, which needs no steering.
            return None
        if weakest is not None and self.extremes is not None:
            for task, row in reversed(rows_by_urgency(problem, answers, weakest)):
                for arm, metric, coefficient in row.entries:
                    means[task, arm, metric] = self.extremes[coefficient > 0][task, arm, metric]
        recording, (variances, skews) = recorded_counts(self.recorded), thinned_spreads(self.recorded, self.counts)
        model = problem.model.at(np.nan_to_num(means), variances, skews * problem.measures.signs)
        is_young = bool(((recording < FEWEST_UNITS) | (variances == 0))[problem.available].any())

        counts = self.counts.astype(float)
        compared = [each.compared_by_period for each in self.recorded if each.compared_by_period is not None]
        if compared:  # Comparing within periods whose splits differ loses some precision.
            counts = np.floor(counts * overlap(compared[0])[:, None])
        # A metric that has not varied is in no tie: it may vary yet.
        has_varied = bool(variances[problem.available].all() and counts[problem.available].all())
        can_forecast = self.are_testable and self.batches is None and has_varied
        has_periods = self.recorded[0].by_period is not None
        return Steering(
            replace(problem, model=model), model.clairvoyant(), counts.ravel(), is_young, has_periods, can_forecast
        )
