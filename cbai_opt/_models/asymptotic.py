"""The large-sample model: each mean is estimated with a Gaussian error, whatever the distribution of one sample.

Its evidence is that of correlated Gaussian metrics, and a learner estimates their covariance. Its tests are of one
row at a time, and wait until the estimates look Gaussian: see _stopping/data/moments/large_sample.py.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Floats, Integers
from .._errors import InputError
from .._guarantee import Assumes, Assumption, Obstacle, assume
from .._layout import Layout
from .._measures import Measures
from .._terms.interface import PARTIAL
from .._terms.rows import Row
from .base import Component, Model
from .joint.kernel import UNINFORMATIVE_VARIANCE, JointKernel
from .joint.model import JointGaussian, JointModel
from .marginals import NORMAL, Marginals

ASYMPTOTIC = "asymptotic"
FEWEST_UNITS = 300.0  # Of each arm, before a test of its mean counts.
LARGE_SAMPLE_ASSUMPTIONS = (assume(Assumes.LARGE_SAMPLES), assume(Assumes.NO_TAIL))


def can_test(entries: Sequence[tuple[int, int, float]]) -> bool:
    """Whether a row is on one mean, or on two of different arms."""
    return len({arm for arm, _, _ in entries}) == len(entries) <= 2


class Replay(NamedTuple):
    """Samples [sample, metric] to draw from, sorted by flat (task, arm), with the running sum of their weights."""

    samples: Floats
    running: Floats
    starts: Floats  # By flat arm: the running sum before its first sample,
    totals: Floats  # and its samples' weight.


class LargeSample(JointGaussian):
    """Metrics with these means, covariances and skews [task, arm, metric]. A quantile's metric is its chance."""

    def __init__(
        self,
        mean: ArrayLike | None,
        covariance: ArrayLike | None,
        skew: Any,
        names: Sequence[str | None],
        replay: Replay | None = None,
    ) -> None:
        super().__init__(mean, covariance, known_covariance=covariance is not None, names=names)
        self.known, self.replay = True, replay
        self.skew = checks.array(skew, "skew", (1, 2, 3), "[task][arm][metric]")

    def _shapes(self) -> dict[str, tuple[int | None, ...]]:
        return super()._shapes() | {"skew": self.skew.shape[:-1]}


class AsymptoticModel(JointModel):
    """Means whose estimates are taken as Gaussian once the samples are many, with a covariance that is learnt."""

    reuses_metrics = True

    def __init__(self, measures: Measures, layout: Layout) -> None:
        super().__init__(measures, layout)
        self.name, self.learns_covariance = ASYMPTOTIC, True
        source: LargeSample = self._shared_source()
        self._order, self._replay = [cast(Component, metric).index for metric in measures.metrics], source.replay
        self._given_skew = source.skew[..., self._order]
        self.skews: Floats = np.broadcast_to(self._given_skew * measures.signs, self.shape).copy()  # Oriented.

    @property
    def has_exponential_cones(self) -> bool:
        return False

    def _refuse_quantiles(self) -> None:
        """The chance of being below a limit is a mean like any other."""

    def without_means(self) -> Model:
        twin = cast(AsymptoticModel, super().without_means())
        twin._replay = None
        return twin

    def at(self, means: Floats, variances: Floats, skews: Floats) -> Model:
        """The model of uncorrelated metrics with these oriented moments, [task, arm, metric]."""
        twin = copy.copy(self)
        twin.means, twin.given_means, twin.skews = means, means * self.measures.signs, skews
        twin._covariances = variances[..., None] * np.eye(self.shape[2])
        return twin

    @property
    def _sds(self) -> Floats:
        return np.sqrt(np.diagonal(self._covariances, axis1=2, axis2=3), order="C")

    def blank(self, seen: tuple[Integers, Floats] | None = None) -> JointKernel:
        """The stated sds only aim the bets: an arm's first sample replaces them."""
        return super().blank(seen)._replace(sds=self._sds, skews=np.zeros(self.shape), cubes=np.zeros(self.shape))

    def clairvoyant(self) -> JointKernel:
        """As for a learner, a metric that has not varied gives no evidence."""
        unvaried = (self._sds == 0)[..., None] * np.eye(self.shape[2])
        covariances = self._covariances + UNINFORMATIVE_VARIANCE * unvaried
        return self.kernel()._replace(covariances=covariances, sds=self._sds, skews=self.skews)

    def marginals(self, kernel: JointKernel) -> Marginals:
        return Marginals(np.full(self.shape[2], NORMAL), kernel.sds, skews=kernel.skews)

    def draw(self, rng: np.random.Generator, arms: Integers, size: int) -> Floats:
        """The units of a log again or, without them, two values with the right moments, which is exact for a rate."""
        if self._replay is not None:
            samples, running, starts, totals = self._replay
            places = starts[arms, None] + np.floor(totals[arms, None] * rng.random((len(arms), size)))
            return samples[np.searchsorted(running, places, side="right")][..., self._order] * self.measures.signs
        from scipy.special import ndtri

        def of_arms(values: Floats) -> Floats:
            return values.reshape(-1, 1, self.shape[2])[arms]

        means, sds, skews = of_arms(self.means), of_arms(self._sds), of_arms(self.skews)
        chance = (1 - skews / np.hypot(skews, 2)) / 2  # Of the higher value.
        is_high = super().draw(rng, arms, size) - means > -ndtri(chance) * sds
        return means + sds * (is_high - chance) / np.sqrt(chance * (1 - chance))

    def check_rows(self, rows: Iterable[Row]) -> None:
        if not all(can_test(row.entries) for row in rows if row.source <= PARTIAL):
            raise InputError(
                f"The {ASYMPTOTIC} model tests one mean against a limit, or against a mean of one other arm, "
                "and this question has a claim on more. Use the nonparametric model."
            )

    def assumptions(self) -> list[Assumption]:
        return list(LARGE_SAMPLE_ASSUMPTIONS)

    def obstacles(self, kernel: JointKernel, counts: Floats) -> list[Obstacle]:
        return []

    def waits(self, delta: float) -> Floats:
        return np.full(self.shape[2], FEWEST_UNITS)

    def gaussian_metrics(self) -> list[int]:
        return []

    def content(self, with_means: bool) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        shared, each = super().content(with_means)
        return shared, [keys | {"skew": self._given_skew[..., metric].tolist()} for metric, keys in enumerate(each)]
