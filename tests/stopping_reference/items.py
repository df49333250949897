"""Arms that share their items, in one task."""

import math

import numpy as np
from scipy import stats
from scipy.special import logsumexp

from . import bets
from .moments import EFFECT, Estimate, waits_of

IS_USED = (bets.BETS >= 2**-10) & (bets.BETS <= 2**5)
BETS, WEIGHTS = bets.BETS[IS_USED], bets.v(1.5)[IS_USED] / bets.v(1.5)[IS_USED].sum()


class Items:
    """`results[arm]` is [item, metric], on the first items of one order. All metrics lie within `ends`.

    NaN is a blank, which is hidden unless blanks are `dropped`. `total` is the size of the benchmark, if there is one.
    """

    def __init__(self, results, ends=(0.0, 1.0), total=None, dropped=False):
        self.results, self.ends, self.total, self.dropped = results, ends, total, dropped
        self.means = np.array([[np.nanmean(own, axis=0) for own in results]])

    def contrasts(self, row):
        shared = min(len(self.results[arm]) for arm in row.signs)
        contrasts = np.full(shared, float(row.bound))
        for arm, sign in row.signs.items():
            values = self.results[arm][:shared, row.metric]
            contrasts -= sign * (values if self.dropped else np.nan_to_num(values, nan=self.ends[sign > 0]))
        return contrasts[~np.isnan(contrasts)]

    def log_wealth(self, row, delta):
        """Without a floor to the contrasts it is the large-sample test, and does not heed the `waits`."""
        f = sum(sign * self.ends[sign > 0] for sign in row.signs.values()) - row.bound
        if math.isinf(f):
            return self._in_large_samples(row, delta)
        y, c, g = 1 + self.contrasts(row)[:, None] / f, 1.0, 1.0
        if self.total is not None:
            if y.sum() > self.total:
                return math.inf
            left = self.total - np.arange(len(y))[:, None]
            c, g = (self.total - (y.cumsum(axis=0) - y)) / left, self.total / left
        return float(logsumexp(np.log((1 + g * BETS * y) / (1 + g * BETS * c)).sum(axis=0), b=WEIGHTS))

    def _estimate(self, row):
        """The moments of contrasts are divided by n, and not by n - 1."""
        contrasts = self.contrasts(row)
        return Estimate(len(contrasts), contrasts.mean(), contrasts.var(), stats.moment(contrasts, 3))

    def waits(self, row):
        own = self._estimate(row)
        return waits_of([own.size], [own.variance / own.size], [own.third / own.size**2])

    def _in_large_samples(self, row, delta):
        """An unseen item is at the stated ends that favour the row. An arm whose end is open stays at its mean."""
        estimates, ends = [self._estimate(row)], {arm: self.ends[sign > 0] for arm, sign in row.signs.items()}
        if not all(map(math.isinf, ends.values())):
            values = {arm: self.means[0, arm, row.metric] if math.isinf(end) else end for arm, end in ends.items()}
            least = row.bound - sum(sign * values[arm] for arm, sign in row.signs.items())
            estimates.append(estimates[0].with_unseen(least, -math.log(delta)))
        return min(bets.against_one_mean(own.arm, -1, 0.0, bets.v(EFFECT)) for own in estimates)
