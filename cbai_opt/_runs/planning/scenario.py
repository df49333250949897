"""The test that is planned: its problem, the truth that it supposes, and the data that this would give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._checks import Floats, Integers
from ..._models.asymptotic import LargeSample
from ..._models.nonparametric.metrics import Nonparametric
from ..._problem import Problem
from ..._questions.terms import ListedTerm
from ..._stopping.data.interface import Data
from ..._stopping.data.moments.given import Cumulants, moments_with
from ..._stopping.data.samples.samples import Samples
from ..._stopping.stopping_test import StoppingTest
from ..._terms.rows import Row
from .pilot import Pilot


@dataclass(frozen=True)
class Scenario:
    """The control comes first. The last arm has the lift, and in all else the arms are as the pilot is.

    Attributes:
        pilot: With the question, and the split.
        arms: Their names.
        lift: In the objective's units.
        is_proven: Whether the test is the proven one for rates, and not the asymptotic model's.
    """

    pilot: Pilot
    arms: Sequence[str]
    lift: float
    is_proven: bool

    @cached_property
    def problem(self) -> Problem:
        pilot, size = self.pilot, len(self.pilot.names)
        metrics = (
            Nonparametric(ranges=[(0, 1)] * size, names=pilot.names)
            if self.is_proven
            else LargeSample(None, np.eye(size), np.zeros(size), pilot.names)
        )
        problem = pilot.asked.problem(dict(zip(pilot.names, metrics, strict=True)), self.arms)
        return replace(problem, ranges=tuple(pilot.ranges[pilot.names.index(name)] for name in problem.metrics))

    @cached_property
    def _order(self) -> list[int]:
        """For each of the problem's metrics, the pilot's."""
        return list(map(self.pilot.names.index, self.problem.metrics))

    @cached_property
    def truth(self) -> Cumulants:
        pilot, signs = self.pilot, self.problem.measures.signs
        means = np.tile(pilot.means, (1, len(self.arms), 1))
        means[0, -1, 0] += self.lift
        variances = np.where(pilot.are_rates, means * (1 - means), pilot.variances)
        thirds = np.where(pilot.are_rates, variances * (1 - 2 * means), pilot.skews * pilot.variances**1.5)
        return Cumulants(means[..., self._order] * signs, variances[..., self._order], thirds[..., self._order] * signs)

    @property
    def correlations(self) -> Floats:
        """Of the oriented metrics."""
        signs = self.problem.measures.signs
        return self.pilot.correlations[np.ix_(self._order, self._order)] * np.outer(signs, signs)

    def terms_of(self, arm: int) -> list[ListedTerm]:
        """Of the answer that this arm is the best."""
        inquiry = self.problem.inquiry
        return inquiry.listed_terms(arm % len(self.arms) if self.problem.is_star else (self.arms[arm],), 0)

    def gap(self, row: Row) -> float:
        return row.gap(self.truth.means[0])

    def noise(self, row: Row) -> float:
        """The standard error of a row's estimate, times the root of all the samples."""
        variances = self.truth.variances[0] / self.problem.fixed_shares[0][:, None]
        return math.sqrt(sum(weight**2 * variances[arm, metric] for arm, metric, weight in row.entries))

    def counts(self, total: float) -> Integers:
        return np.ceil(total * self.problem.fixed_shares - 1e-9).astype(np.int64)

    def data(self, test: StoppingTest, total: float, metric: int) -> Data:
        """So many samples, which show the truth exactly on one metric at least."""
        problem, counts = self.problem, self.counts(total)
        if not self.is_proven:
            return moments_with(problem, test, counts, self.truth)
        rates = np.abs(self.truth.means[0, :, metric])
        flat_arms, values = np.tile(np.arange(len(self.arms)), 2), np.repeat([1.0, 0.0], len(self.arms))
        values, repeats = np.outer(values, problem.measures.signs), np.append(rates, 1 - rates) * np.tile(counts[0], 2)
        return Samples(problem, test, flat_arms, values, repeats, np.zeros(values.shape, np.bool_), are_joint=False)
