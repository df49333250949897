"""The asymptotic model, for one task. Periods are never merged here."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import logsumexp

from . import bets

EFFECT, FEWEST_UNITS = 0.015, 300
OPEN = (-math.inf, math.inf)


class Units(NamedTuple):
    """One metric of one arm in one period: each unit's value, denominator and covariate."""

    y: np.ndarray
    x: np.ndarray
    z: np.ndarray

    @classmethod
    def of(cls, y, x=None, z=None):
        return cls(np.array(y, float), np.ones(len(y)) if x is None else x, np.zeros(len(y)) if z is None else z)

    @property
    def ratio(self):
        return self.y.mean() / self.x.mean()

    @property
    def contributions(self):
        return (self.y - self.ratio * self.x) / self.x.mean()

    @property
    def bias(self):
        return -np.cov(self.contributions, self.x)[0, 1] / self.x.mean() / len(self.x)


class Estimate(NamedTuple):
    """The variance and the third cumulant are those of one unit."""

    size: float
    mean: float
    variance: float
    third: float

    def with_unseen(self, end, unseen):
        if math.isinf(end):
            return self
        size = self.size + unseen
        mean = (self.size * self.mean + unseen * end) / size
        scatter = (self.size - 1) * self.variance + self.size * (self.mean - mean) ** 2 + unseen * (end - mean) ** 2
        return Estimate(size, mean, scatter / (size - 1), self.third)

    @property
    def arm(self):
        return bets.GaussianArm(self.size, self.mean, math.sqrt(self.variance))


def waits_of(sizes, variances, thirds):
    """The guards that hold up a test. Each argument has an entry for each arm's part in the row's estimate."""
    waits = ["units"] if min(sizes) < FEWEST_UNITS else []
    if min(variances) == 0:
        return [*waits, "variation"]
    skews = np.array(thirds) / sum(variances) ** 1.5
    return waits + ["signed skew"] * int(abs(skews.sum()) > 0.1) + ["unsigned skew"] * int(abs(skews).sum() > 0.2)


class Moments:
    """`units[metric][arm]`, without periods. `ends` is the stated range. `log_wealth` does not heed the `waits`."""

    def __init__(self, units, ends=OPEN, expect=None):
        self.units, self.ends, self.expect = units, ends, expect
        by_arm = [[self.estimate(metric, arm).mean for metric in range(len(units))] for arm in range(len(units[0]))]
        self.means = np.array([by_arm])

    def _scatters(self, metric):
        """[arm, 2]: the sums of the covariate's deviations times the contributions, and times themselves."""
        centred = [(own.contributions, own.z - own.z.mean()) for own in self.units[metric]]
        return np.array([[contributions @ z, z @ z] for contributions, z in centred])

    def theta(self, metric):
        products, squares = self._scatters(metric).sum(axis=0)
        return products / squares if squares else 0.0

    def estimate(self, metric, arm):
        own, theta = self.units[metric][arm], self.theta(metric)
        pooled = np.concatenate([each.z for each in self.units[metric]]).mean()
        adjusted = own.contributions - theta * own.z
        mean = own.ratio - theta * (own.z.mean() - pooled)
        return Estimate(len(adjusted), mean, adjusted.var(ddof=1), stats.kstat(adjusted, 3))

    def _pooled_variance(self, metric, arm):
        """What the covariate's pooled mean adds to the variance of one arm's estimate."""
        scatters, theta = self._scatters(metric), self.theta(metric)
        if not theta:
            return 0.0
        sizes = np.array([len(own.z) for own in self.units[metric]])
        variance, own_variance = scatters[:, 1].sum() / sizes.sum(), scatters[arm, 1] / sizes[arm]
        own_slope = scatters[arm, 0] / scatters[arm, 1]
        return (theta**2 * variance + 2 * theta * (own_slope - theta) * own_variance) / sizes.sum()

    def waits(self, row):
        parts = [(sign, self.estimate(row.metric, arm)) for arm, sign in row.signs.items()]
        thirds = [sign * own.third / own.size**2 for sign, own in parts]
        return waits_of([own.size for _, own in parts], [own.variance / own.size for _, own in parts], thirds)

    def _with_unseen(self, row, unseen):
        seen = {sign: self.estimate(row.metric, arm) for arm, sign in row.signs.items()}
        own = {sign: estimate.with_unseen(self.ends[sign > 0], unseen) for sign, estimate in seen.items()}
        if len(own) == 1:
            ((arm, sign),) = row.signs.items()
            variance = own[sign].variance + own[sign].size * self._pooled_variance(row.metric, arm)
            return bets.against_one_mean(own[sign]._replace(variance=variance).arm, sign, row.bound, bets.v(EFFECT))
        pair = bets.w(EFFECT)
        if self.expect is not None:  # The effect is taken to two digits.
            effect = self.expect / math.sqrt((seen[1].variance + seen[-1].variance) / 2)
            pair = bets.w(float(f"{effect:.2g}"), aimed=True)
        return bets.against_an_overtake(own[-1].arm, own[1].arm, row.bound, [bets.Band(pair)])

    def log_wealth(self, row, delta):
        return min(self._with_unseen(row, unseen) for unseen in {0.0, -math.log(delta) * (self.ends != OPEN)})


class WithinPeriods:
    """`units[arm][period]` of the objective alone, with no covariate and no stated range."""

    def __init__(self, units, expect=None):
        self.units, self.expect = units, expect
        self.sizes = self._each(lambda own: len(own.y))
        self.estimates = self._each(lambda own: own.ratio - own.bias)
        self.variances = self._each(lambda own: own.contributions.var(ddof=1)) / self.sizes
        self.means = self.estimates.mean(axis=1).reshape(1, -1, 1)

    def _each(self, figure):
        """[arm, period]"""
        return np.array([[figure(own) for own in periods] for periods in self.units])

    def _k(self, row):
        return 1 / sum(1 / self.sizes[arm] for arm in row.signs)

    def _bias_bounds(self):
        """[arm, period]: the standard error times the CV of the denominator's mean, both pooled over the periods."""
        freedom = self.sizes - 1
        variance = np.average(self.variances * self.sizes, axis=1, weights=freedom)
        scatter = (freedom * self._each(lambda own: own.x.var(ddof=1))).sum(axis=1)
        squared_cv = scatter / (freedom * self._each(lambda own: own.x.mean() ** 2)).sum(axis=1)
        return np.sqrt(variance * squared_cv)[:, None] / self.sizes

    def waits(self, row):
        k, arms = self._k(row), list(row.signs)
        thirds = self._each(lambda own: stats.kstat(own.contributions, 3)) / self.sizes**2 @ k**3
        variances = self.variances[arms] @ k**2
        waits = waits_of(self.sizes[arms].sum(axis=1), variances, [sign * thirds[a] for a, sign in row.signs.items()])
        return waits + ["bias"] * int((self._bias_bounds()[arms] @ k).sum() > math.sqrt(variances.sum()) / 2)

    def log_wealth(self, row, delta):
        k = self._k(row)
        z = k @ (row.bound - sum(sign * self.estimates[arm] for arm, sign in row.signs.items()))
        unit = math.sqrt(k**2 @ sum(self.variances[arm] for arm in row.signs) / k.sum())
        weights = bets.v(EFFECT) if self.expect is None else bets.v(self.expect / unit, aimed=True)
        return float(logsumexp(bets.BETS * z / unit - bets.BETS**2 * k.sum() / 2, b=weights))
