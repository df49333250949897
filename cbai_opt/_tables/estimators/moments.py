"""The problem of a log that is known by its moments, under the asymptotic model."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._checks import Floats, Integers
from ..._errors import InputError
from ..._metrics import Event
from ..._models.asymptotic import LargeSample, Replay
from ..._models.joint.covariance import square_root
from ..._problem import Problem
from ..._report import holdups, notes
from ..._stopping.data.moments.central import DENOMINATOR, Summary
from ..._stopping.data.moments.estimates import means_of, spreads_of
from ..logs.moment_log import MomentLog
from ..schema import key_of
from .estimator import Estimator
from .units import correlations_of, replay_of


class _Estimate(NamedTuple):
    """Of the complete rows, by [task, arm, measure]."""

    summary: Summary
    means: Floats
    covariances: Floats
    skews: Floats
    replay: Replay | None


class MomentEstimator(Estimator[MomentLog]):
    """Each measure is a metric of its own, also where it is the chance of being within a quantile's limit."""

    def _problem_at(
        self, means: Floats | None, covariances: Floats, skews: Floats, replay: Replay | None = None
    ) -> Problem:
        measures = self.schema.measures
        metrics = LargeSample(means, covariances, skews, [each.formula.name for each in measures], replay)
        statements = [
            each if each.level is None else each._replace(column=key_of(each.column, Event(each.limit, each.at_most)))
            for each in self.asked.statements
        ]
        by_key = {each.key: metric for each, metric in zip(measures, metrics, strict=True)}
        return self._problem_on(
            by_key, self.log.observations.count(), replace(self.asked, statements=tuple(statements))
        )

    def _check(self, summary: Summary) -> None:
        """Refuse an arm that has no estimate, though it has rows."""
        rows, blocks = self.log.observations, summary.blocks
        is_empty = summary.counts.sum(axis=0) == 0
        if summary.in_two_arms and is_empty.any():
            raise InputError(
                f'Every unit of the arm "{rows.arms[is_empty.argmax()]}" is also in another arm, so none is left. '
                "--unit names what was assigned to one arm; if all arms are run on the same items, give --item in "
                "its place."
            )
        for formula, moments in zip((each.formula for each in self.schema.measures), summary.metrics, strict=True):
            if formula.denominator is not None:
                merged = moments.merged(blocks.flat_arms, blocks.tasks * blocks.arms)
                is_zero = np.abs(merged.mean[:, DENOMINATOR]) <= 1e-13 * rows.mean_of(formula.denominator)
                if (is_zero & (merged.count > 0)).any():
                    arm = rows.arms[int((is_zero & (merged.count > 0)).argmax()) % blocks.arms]
                    raise InputError(
                        f'The denominator of {formula.name} sums to zero in the arm "{arm}" (column '
                        f"{formula.denominator!r}), so it has no ratio. Add rows of it with some "
                        f"{formula.denominator}, or remove the arm."
                    )

    def _count_note(self, counts: Integers) -> str:
        units, observations, are_rows = (
            int(counts.sum()),
            int(self.log.observations.count().sum()),
            self.schema.size is None,
        )
        if "unit" in self.schema.keys:
            return notes.estimated_from_units(units, self.schema.labels["unit"], observations, are_rows)
        return notes.estimated_from(units, observations - units, are_rows)

    def structure(self) -> Problem:
        self._check(self.log.summary)
        size = len(self.schema.measures)
        return self._problem_at(None, np.eye(size), np.zeros(size)).noting(self._count_note(self.log.summary.counts))

    @cached_property
    def _complete(self) -> _Estimate:
        if self.schema.untestable:
            raise InputError(f"There is no instance, since {holdups.on_sums(self.schema.untestable)}.")
        summary, units = self.log.summable.of_complete_rows(self.log.covariate_means)
        self._check(summary)
        self._check_none_drops_out(summary.counts)
        estimated = self.log.estimates_from(summary)
        means, (variances, skews) = np.nan_to_num(means_of(estimated)), spreads_of(estimated)
        used, sds = [each.compared_by_period or each.overall for each in estimated], np.sqrt(variances)
        covariances = correlations_of(summary, used) * sds[..., None] * sds[..., None, :]
        return _Estimate(
            summary, means, covariances, skews, None if units is None else replay_of(units, summary, used, means, sds)
        )

    def estimate(self) -> Problem:
        summary, means, covariances, skews, replay = self._complete
        problem = self._problem_at(means, covariances, skews, replay).noting(self._count_note(summary.counts))
        problem, measures = self.log.applied_to(problem), self.schema.measures
        if len(measures) > 1 and summary.together is None:
            problem = problem.noting(notes.UNCORRELATED)
        is_constant = (np.diagonal(covariances, axis1=2, axis2=3) == 0)[summary.counts > 0].any(axis=0)
        problem = problem.noting(*(notes.does_not_vary(measures[each].key) for each in np.flatnonzero(is_constant)))
        if self.schema.overdispersed:
            problem = problem.noting(notes.NOT_OVERDISPERSED)
        return problem.noting(notes.STEADY_SPLIT) if "period" in self.schema.keys else problem

    def resampled(self, rng: np.random.Generator) -> Problem:
        """The mean of many resampled units is Gaussian, so it is drawn as that."""
        summary, means, covariances, skews, _ = self._complete
        noise = (square_root(covariances) @ rng.standard_normal((*means.shape, 1)))[..., 0]
        return self._problem_at(means + noise / np.sqrt(np.maximum(summary.counts, 1))[..., None], covariances, skews)
