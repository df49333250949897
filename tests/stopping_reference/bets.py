"""One-sided bets. The package bounds the least wealth by tangents, and here SciPy minimises it."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

BETS = np.array([2 ** (i / 2) for i in range(-32, 17)])


def h(x, aimed):
    broad = (1 + (np.log(x) / 1.5) ** 2) ** -2
    if not aimed:
        return broad
    return 0.15 * broad / (0.75 * math.pi) + 0.85 * stats.norm.pdf(np.log(x), scale=0.5)  # Both as densities of ln x.


def v(effect, aimed=False):
    weights = h(BETS / effect, aimed)
    return weights / weights.sum()


def w(effect, aimed=False):
    b = h(np.add.outer(BETS, BETS) / effect, aimed) / (1 + 4 * np.log(np.divide.outer(BETS, BETS)) ** 2) ** 2
    return 0.65 * b / b.sum() + 0.35 * np.outer(v(effect / 2, aimed), v(effect / 2, aimed))


class Band(NamedTuple):
    """The weights of a pair of bets, at the trial means from `low` to `high`."""

    pair: np.ndarray
    low: float = -math.inf
    high: float = math.inf


GAUSSIAN_SINGLE, GAUSSIAN_PAIR = v(0.15), w(0.15)
BOUNDED_SINGLE, BOUNDED_PAIR = 0.75 * v(0.6) + 0.25 * v(10), 0.92 * w(0.15) + 0.08 * w(10)


class Tie(NamedTuple):
    """An aim at a tolerance, where nothing is expected."""

    gap: float


def aimed_pair(aim, variance, usual):
    """`aim` is a gap or a `Tie`."""
    if not isinstance(aim, Tie):
        return w(aim / variance, aimed=True)
    narrow = stats.norm.pdf(np.log(np.add.outer(BETS, BETS) / (1.45 * aim.gap / variance)), scale=0.2)
    narrow /= (1 + 16 * np.log(np.divide.outer(BETS, BETS)) ** 2) ** 2
    return 0.65 * usual + 0.35 * narrow / narrow.sum()


def poisson_bands(aim):
    """The first ends at the gap, and each of the others at twice its start, but for the last."""
    ends = getattr(aim, "gap", aim) * 2.0 ** np.arange(15)
    for low, high, end in zip([0.0, *ends[:-1]], [*ends[:-1], math.inf], ends, strict=True):
        yield Band(aimed_pair(aim, end / math.sqrt(2), BOUNDED_PAIR), low, high)


def aimed_bands(aim, unaimed):
    """In each, t (1 - t) falls by sqrt(2), and the aim takes its geometric middle. The last goes on to 0 and 1."""
    count = math.ceil(-2 * math.log2(getattr(aim, "gap", aim)))
    variances = 0.25 * 2 ** (-np.arange(count + 1) / 2)
    edges = [*(0.5 - np.sqrt(0.25 - variances[:-1])), 0.0]
    for band, (inner, outer) in enumerate(itertools.pairwise(edges)):
        variance = math.sqrt(variances[band] * variances[band + 1])
        pair = (1 - unaimed) * aimed_pair(aim, variance, BOUNDED_PAIR) + unaimed * BOUNDED_PAIR
        yield from (Band(pair, outer, inner), Band(pair, 1 - inner, 1 - outer))


class GaussianArm(NamedTuple):
    size: float
    mean: float
    sd: float

    @property
    def trials(self):
        return self.mean - 1000 * self.sd, self.mean + 1000 * self.sd

    def log_wealth(self, sign, trial):
        """Of each bet that the mean is below the trial mean or, if its sign in the row is negative, above it."""
        return self.size * (BETS * sign * (trial - self.mean) / self.sd - BETS**2 / 2)


class BoundedArm(NamedTuple):
    """Distinct values in 0 to 1."""

    values: np.ndarray
    repeats: np.ndarray
    trials = (0.0, 1.0)

    def log_wealth(self, sign, trial):
        y, t = (1 - self.values, 1 - trial) if sign > 0 else (self.values, trial)
        return self.repeats @ np.log((1 + np.outer(y, BETS)) / (1 + BETS * t))


class PoissonArm(NamedTuple):
    size: float
    mean: float

    @property
    def trials(self):
        return 1e-9, 10 * self.mean + 1

    def log_wealth(self, sign, trial):
        """The likelihood ratio of a mean that is 1 + l times smaller, or greater, than the trial mean."""
        other = trial * (1 + BETS) ** -float(sign)
        return self.size * (self.mean * np.log(other / trial) - other + trial)


def against_one_mean(arm, sign, bound, weights):
    return float(logsumexp(arm.log_wealth(sign, sign * bound), b=weights))


def _together(pair, first, second):
    """ln sum W U U', from ln U and ln U'."""
    return first.max() + second.max() + math.log(np.exp(first - first.max()) @ pair @ np.exp(second - second.max()))


def _least(log_wealth, bands, low, high):
    """Of log_wealth(t, pair), over the trial means t from low to high."""
    least = math.inf
    for band in bands:
        bounds = max(low, band.low), min(high, band.high)
        if bounds[0] <= bounds[1]:
            least = min(
                least, minimize_scalar(log_wealth, args=(band.pair,), bounds=bounds, options={"xatol": 1e-9}).fun
            )
    return float(least)


def against_an_overtake(leader, rival, bound, bands):
    """Against "the rival's mean is at least the leader's plus the bound". The bands are of the rival's trial mean."""

    def log_wealth(t, pair):
        return _together(pair, leader.log_wealth(-1, t - bound), rival.log_wealth(1, t))

    low, high = max(rival.trials[0], leader.trials[0] + bound), min(rival.trials[1], leader.trials[1] + bound)
    return _least(log_wealth, bands, low, high)


def against_two_rivals(leader, rivals, bands):
    def log_wealth(t, pair):
        own, (first, second) = leader.log_wealth(-1, t), [rival.log_wealth(1, t) for rival in rivals]
        u = pair.sum(axis=0)
        one_way = _together(pair, own, first) + logsumexp(second, b=u)
        exchanged = _together(pair, own, second) + logsumexp(first, b=u)
        return np.logaddexp(one_way, exchanged) - math.log(2)

    return _least(log_wealth, bands, *leader.trials)
