"""The outcomes that a test can be planned for: rates, and metrics with an sd. Larger is better."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import rel_entr

from ..._checks import Flags, Floats
from ..._instance import Instance
from ..._metrics import Maximize
from ..._models.asymptotic import FEWEST_UNITS, LargeSample
from ..._models.independent.metrics import Bernoulli
from ..._stopping.bets.wealth import FIRST, Wealth, add_point, load_bounded, load_gaussian
from ..._stopping.bets.weights import Weights, bounded_weights, large_sample_weights
from ..._stopping.data.samples.samples import FIRST_SAMPLES
from ..._stopping.levels import Levels, proven_levels
from ..._stopping.stopping_test import StoppingTest


class Ends(NamedTuple):
    """By run: the total of its samples, and whether it ended on the arm that has the lift."""

    totals: Floats
    are_right: Flags


class Outcome(Protocol):
    """One metric of all the arms, and the test that `decide` makes of it."""

    @property
    def means(self) -> Floats:
        """The true ones, by arm."""

    @property
    def first_samples(self) -> float:
        """Of each arm, before the first look."""

    def variance(self, means: Floats) -> Floats:
        """Of one sample."""

    def divergence(self, means: Floats, others: Floats) -> Floats:
        """The KL divergence of one sample."""

    def draw_sums(self, rng: np.random.Generator, means: Floats, counts: Floats) -> Floats: ...

    def typical_means(self, lead: float, share: float) -> tuple[float, float]:
        """The estimates of a leader that has this share of the samples, and of a rival that it leads by so much."""

    def load(self, wealth: Wealth, position: int, count: float, mean: float) -> None:
        """Load the leader, who is FIRST, or a rival."""

    def weights(self, expect: float) -> Weights: ...

    def levels(self, delta: float) -> Levels:
        """What the log wealth of the bets has to exceed."""


@dataclass(frozen=True)
class RateOutcome:
    """Samples of 0 or 1, under the proven test."""

    means: Floats
    first_samples: float = FIRST_SAMPLES

    def variance(self, means: Floats) -> Floats:
        return means * (1 - means)

    def divergence(self, means: Floats, others: Floats) -> Floats:
        return rel_entr(means, others) + rel_entr(1 - means, 1 - others)

    def draw_sums(self, rng: np.random.Generator, means: Floats, counts: Floats) -> Floats:
        return rng.binomial(counts.astype(np.int64), means).astype(float)

    def typical_means(self, lead: float, share: float) -> tuple[float, float]:
        pooled = share * self.means.max() + (1 - share) * self.means.min()
        lead = min(lead, 1.0)
        rival = min(max(pooled - share * lead, 0.0), 1 - lead)
        return rival + lead, rival

    def load(self, wealth: Wealth, position: int, count: float, mean: float) -> None:
        load_bounded(wealth, position, count, 1.0)
        add_point(wealth, position, 1.0, mean if position == FIRST else 1 - mean)

    def weights(self, expect: float) -> Weights:
        return bounded_weights(expect)

    def levels(self, delta: float) -> Levels:
        levels = proven_levels(Instance(Maximize(Bernoulli(self.means)))._problem, StoppingTest(delta))
        return levels._replace(single=levels.single + levels.bets_cost, pair=levels.pair + levels.bets_cost)


@dataclass(frozen=True)
class GaussianOutcome:
    """Samples with an sd of 1 and no skew, under the asymptotic model's test."""

    means: Floats
    first_samples: float = FEWEST_UNITS

    def variance(self, means: Floats) -> Floats:
        return np.ones_like(means)

    def divergence(self, means: Floats, others: Floats) -> Floats:
        return (means - others) ** 2 / 2

    def draw_sums(self, rng: np.random.Generator, means: Floats, counts: Floats) -> Floats:
        return rng.normal(counts * means, np.sqrt(counts))

    def typical_means(self, lead: float, share: float) -> tuple[float, float]:
        return lead, 0.0

    def load(self, wealth: Wealth, position: int, count: float, mean: float) -> None:
        load_gaussian(wealth, position, count, 1.0)

    def weights(self, expect: float) -> Weights:
        return large_sample_weights(expect)

    def levels(self, delta: float) -> Levels:
        (metric,) = LargeSample(self.means[:, None], [[1.0]], [0.0], [None])
        return proven_levels(Instance(Maximize(metric))._problem, StoppingTest(delta))
