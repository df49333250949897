"""The stopping rule, the forecast and the next batch for a log that is known by its sums."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .. import _checks as checks
from .._checks import Floats, Integers
from .._errors import InputError
from .._instance import Instance
from .._models.asymptotic import ASYMPTOTIC, FEWEST_UNITS, NEARLY_GAUSSIAN, NO_TAIL
from .._sampling.allocation import next_batch
from .._sampling.learner import Learner
from .._sampling.strategy import ASSUMED_OF_ARMS, QUICK_STRIDE, Strategy, Threshold, checked_strategy
from .._solvers.solve import solve
from .._stopping.aiming import aim_of
from .._stopping.judge import NoTest, RowTest, Ruling, apply_rule
from .._tables.aggregates import advice_on_sums
from .._tables.logs.estimates import overlap
from .._tables.logs.instances import instance_of, metrics_at, positions_in
from .._tables.logs.log import GREATEST, LEAST, RECORDED, Log, check_some_are_left
from .._tables.logs.wording import assumptions_on_samples
from .._tables.notes import advice_on_blanks, assumption_on_dropped
from .._tables.slips import slips
from .._tables.split import mismatch
from .forecast import samples_to_stop
from .holdups import held_up
from .large_sample import SummaryTest, notes_on_unseen
from .look import Look
from .observations import Results
from .status import Status

_EVEN_SHARE = 0.2  # Of a period's batch, so that every arm can be compared within it.


class Summarised:
    """What an `Experiment` is for rows: it gives the status of a log, and where the next samples go."""

    def __init__(self, log: Log, delta: float, threshold: Threshold, expect: float | None) -> None:
        if threshold != "proven":
            raise InputError(f"threshold is {threshold!r:.40}, but sums have only their own test. Leave it out.")
        self._log, self.counts = log, log.counts
        check_some_are_left(log.summary, log.survey.arms)
        recorded = log.estimated()
        means, (variances, skews) = log.means_of(recorded), log.spreads_of(recorded)
        # A metric with blanks is known as well as if every unit had recorded it, with this much more variance.
        recording = np.stack([each.overall.count[:, 0] for each in recorded], axis=2)
        thinning = np.maximum(self.counts[..., None], 1) / np.maximum(recording, 1)
        covariances = (variances * thinning)[..., None] * np.eye(len(recorded))
        metrics = metrics_at(log, np.nan_to_num(means), covariances, skews * np.sqrt(thinning))
        self.instance = instance = instance_of(log, metrics)
        self.strategy = checked_strategy(instance, "auto", threshold, delta, stride=QUICK_STRIDE, expect=expect)
        instance.notes = (*log.notes(log.summary, means), *notes_on_unseen(instance, self.strategy.delta))
        self._order = positions_in(instance, metrics)
        self._means = np.where(np.isnan(means[..., self._order]), np.nan, instance._model.means)
        self._is_young = bool((recording[instance.available] == 0).any())
        if log.is_asymptotic:
            self._is_young = bool(((recording < FEWEST_UNITS) | (variances == 0))[instance.available].any())

    def _test(self, least: int, greatest: int) -> RowTest:
        means = self.instance._measures.snap_ties(self._means, np.abs(self._means))
        if self._log.recipe.untestable:
            return NoTest(means, "it needs a range or a spread")
        low, high = ([self._log.estimated(end)[measure] for measure in self._order] for end in (least, greatest))
        aim = aim_of(self.instance, self.strategy.expect)
        return SummaryTest(self.instance, means, low, high, aim, self.strategy.delta)

    def status(self, holdups: Sequence[str]) -> Status:
        """`holdups` are reasons not to stop that the sums alone do not show."""
        instance, strategy, log, test = self.instance, self.strategy, self._log, self._test(LEAST, GREATEST)
        ruling = apply_rule(instance, test, strategy.delta)
        broken = mismatch(instance, self.counts)
        reasons = self._reasons(ruling, [*filter(None, [broken]), *log.survey.holdups, *slips(instance), *holdups])
        forecast = None
        if ruling.bottleneck is not None and not log.columns_with_blanks(dropped=False) and not log.recipe.untestable:
            forecast = partial(_remaining, instance, strategy, self._effective_counts())
        return Status(
            instance,
            stop=not reasons,
            _answers=ruling.answer,
            evidence=ruling.evidence,
            threshold=ruling.threshold,
            guarantee=ASYMPTOTIC if log.is_asymptotic else "approximate" if log.recipe.untestable else "proven",
            assumptions=self._assumptions(),
            delta=strategy.delta,
            threshold_name=strategy.threshold_name,
            counts=checks.frozen(self.counts),
            means=checks.frozen(ruling.means * instance._measures.signs + 0.0),
            bottleneck=ruling.bottleneck,
            doubts=(),
            _reasons=tuple(reasons),
            _forecast=forecast,
            _test=test,
            split_mismatch=None if broken is None else bool(broken),
        )

    def _reasons(self, ruling: Ruling, others: list[str]) -> list[str]:
        log = self._log
        if log.recipe.untestable:
            return [advice_on_sums(log.recipe.untestable), *others]
        if ruling.passed:
            return held_up(others, passed=True)
        if not log.doubts(change_the_answer=False):
            return [*others, ruling.reason]
        if apply_rule(self.instance, self._test(RECORDED, RECORDED), self.strategy.delta).passed:
            return [*others, *log.doubts(change_the_answer=True)]
        unstated = log.columns_with_blanks(dropped=False)
        return [*others, ruling.reason, *([advice_on_blanks(unstated, change_the_answer=False)] if unstated else [])]

    def _assumptions(self) -> tuple[str, ...]:
        log = self._log
        listed = [*assumptions_on_samples(log.recipe), *ASSUMED_OF_ARMS]
        if log.is_asymptotic and log.recipe.holds_aggregates:
            listed += [NEARLY_GAUSSIAN, f"{NO_TAIL} before it is summed"]
        elif log.is_asymptotic:
            listed += self.instance._model.assumptions()
        for name in log.recipe.without_spread:
            if name not in log.recipe.untestable:
                listed.append(
                    f"{name} lies between {log.survey.ranges[name].low:g} and {log.survey.ranges[name].high:g}"
                )
        listed += self.strategy.assumed_of_plan()
        listed += map(assumption_on_dropped, log.columns_with_blanks(dropped=True))
        if log.is_asymptotic:
            for name in log.columns_with_blanks(dropped=False):
                span = log.survey.ranges[name]
                listed.append(f"a blank {name} hides a value from {span.low:g} to {span.high:g}")
        return tuple(listed)

    def _effective_counts(self) -> Floats:
        """The counts, less what is lost by comparing within periods whose splits differ."""
        counts = self.counts.astype(float)
        for number, (_, by_period) in enumerate(self._log.estimated()):
            if by_period is not None and self._log.is_compared(number):
                return np.floor(counts * overlap(by_period)[:, None]).ravel()
        return counts.ravel()

    def ask(self, size: int) -> Integers:
        """Where the next samples should go, as whole counts [task, arm]."""
        instance, size = self.instance, checks.whole_number(size, "n", at_least=0)
        checks.within_limit("samples in a batch", size)
        if size == 0:
            return np.zeros(instance.weights_shape, np.int64)
        even = instance.available.ravel() / instance.available.sum()
        floors = even if self._is_young else np.zeros(even.size)
        counts = self.counts.ravel().astype(float)
        if "period" in self._log.recipe.labels:
            # An arm that catches up alone is compared with nothing, so the batch is split as if it were the first.
            floors, counts = even, FEWEST_UNITS * instance.available.ravel()
            solution = None if self._is_young else solve(instance, method="direct")
            if solution is not None and 0 < solution.characteristic_time < math.inf:
                floors = _EVEN_SHARE * even + (1 - _EVEN_SHARE) * solution.weights.ravel()
        learner = Learner(instance, self.strategy, instance._model.clairvoyant())
        learner.pretend(counts)
        return next_batch(learner, floors, size)


def look_at_moments(look: Look, instance: Instance, strategy: Strategy, results: Results) -> tuple[Look, SummaryTest]:
    """An experiment's look under the asymptotic model, by the test of a log, which says why it waits."""
    test = SummaryTest.of_results(instance, results, strategy.delta, strategy.expect)
    ruling = apply_rule(instance, test, strategy.delta)
    found = {key: getattr(ruling, key) for key in ("answer", "means", "passed", "evidence", "threshold", "reason")}
    return replace(look, bottleneck=look.bottleneck and ruling.bottleneck, **found), test


def _remaining(instance: Instance, strategy: Strategy, counts: Floats) -> float:
    """NaN where there is no telling, or where the loop, which knows no periods, would have stopped already."""
    if not counts[instance.available.ravel()].all():
        return math.nan
    more = samples_to_stop(instance, strategy, instance._model.clairvoyant(), counts) - float(counts.sum())
    variances = np.diagonal(instance._model.covariances(), axis1=2, axis2=3)[instance.available]
    if more == math.inf and not variances.all():  # That is no tie: the metric may vary yet.
        return math.nan
    return more if more > 0 else math.nan
