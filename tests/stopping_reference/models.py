"""Each model's tests on complete samples.

The package uses closed forms and duals. Here each test by regret is a primal minimisation over the alternatives, by
SciPy, and each regret is an integral or a determinant.
"""

import itertools
import math
from functools import cache
from typing import NamedTuple

import mpmath
import numpy as np
from scipy.optimize import brentq, minimize

from . import bets

RHO, HOTELLING_RHO = 50, 8
STEP = 1e-3


def least_cost(cost, start, means_of, rows, bounds=None, equalities=()):
    """The least of cost(x), over the x whose means_of(x)[task, arm, metric] meet the rows."""

    def slacks(x):
        means = means_of(x)
        sides = [sum(sign * means[row.task, arm, row.metric] for arm, sign in row.signs.items()) for row in rows]
        return np.array(sides) - [row.bound for row in rows]

    if (slacks(start) >= 0).all():
        return 0.0
    at_zero = slacks(0 * start)
    slopes = np.column_stack([slacks(unit) - at_zero for unit in np.eye(len(start))])  # The means are linear in x.
    constraints = [{"type": "ineq", "fun": slacks, "jac": lambda x: slopes}, *equalities]
    # SLSQP supposes a curvature near 1, and its tolerance is absolute. At a larger scale the cost's rounding exceeds
    # that tolerance, and the search wanders off the constraints. The cost is zero at the start.
    scale = STEP**2 / max(cost(start + step) + cost(start - step) for step in STEP * np.eye(len(start)))
    result = minimize(
        lambda x: scale * cost(x),
        start,
        jac="cs",
        method="SLSQP",
        bounds=bounds,
        constraints=constraints,
        options={"ftol": 1e-14, "maxiter": 1000},
    )
    assert slacks(result.x).min() > -1e-9, result
    return float(cost(result.x))


def metrics_moved(rows):
    """For each (task, arm) in the rows, its metrics in them."""
    moved = {}
    for row in rows:
        for arm in row.signs:
            moved.setdefault((row.task, arm), []).append(row.metric)
    return moved


@cache
def coin_regret(count, ones):
    """ln(greatest likelihood / average likelihood), under Beta(1/2, 1/2)."""
    rate = mpmath.mpf(ones) / count
    average = mpmath.beta(ones + 0.5, count - ones + 0.5) / mpmath.beta(0.5, 0.5)
    return float(mpmath.log(rate**ones * (1 - rate) ** (count - ones) / average))


class Gaussian(NamedTuple):
    sd: float
    bounds = (None, None)

    def divergence(self, mean, other):
        return (mean - other) ** 2 / (2 * self.sd**2)

    def count_and_regret(self, count, mean):
        return count**2 / (count + RHO), math.log(1 + count / RHO) / 2


class Bernoulli:
    bounds = (1e-9, 1 - 1e-9)

    def divergence(self, mean, other):
        return mean * np.log(mean / other) + (1 - mean) * np.log((1 - mean) / (1 - other))

    def count_and_regret(self, count, mean):
        return count, coin_regret(count, round(count * mean))


class Poisson:
    bounds = (1e-9, None)

    def divergence(self, mean, other):
        return mean * np.log(mean / other) - mean + other

    def count_and_regret(self, count, mean):
        total = round(count * mean)
        k = round(math.log(count / (total + 1)))
        rate, weight = math.exp(k), 2 / (3 * (abs(k) + 1) * (abs(k) + 2))

        def against_greatest(other):
            return rate * mpmath.exp(-rate * other + total * mpmath.log(other / mean) - count * (other - mean))

        return count, -math.log(weight * mpmath.quad(against_greatest, [0, mean / 2, mean, 2 * mean, mpmath.inf]))


class Gamma(NamedTuple):
    shape: float
    bounds = (1e-9, None)

    def divergence(self, mean, other):
        return self.shape * (mean / other - 1 - np.log(mean / other))

    def count_and_regret(self, count, mean):
        def z(a):
            return mpmath.gamma(a) * mpmath.exp(a) / mpmath.mpf(a) ** a

        k = self.shape * count + 1
        return count - 1, float(mpmath.log(z(self.shape) / z(k))) + (1 + self.shape) / (2 * k)


class Model:
    """`samples[task][arm]` is an array [sample, metric].

    A model gives `discounted(rows, level)`: the evidence at the effective counts, less regrets. Where bets cover a
    metric, it gives `sd(metric)`, which is None for a bounded one.
    """

    unaimed = 0.0  # The share of a bounded metric's weights that an aim leaves alone.

    def __init__(self, samples):
        self.samples = samples
        self.counts = np.array([[len(values) for values in task] for task in samples])
        self.means = np.array([[values.mean(axis=0) for values in task] for task in samples])

    def model_for(self, rows):
        return self

    def is_bet_on(self, metric):
        return False

    def points(self, task, arm, metrics):
        """An arm's distinct values of some metrics, and how often each was seen."""
        return np.unique(self.samples[task][arm][:, metrics], axis=0, return_counts=True)

    def _arm(self, task, arm, metric):
        if self.sd(metric) is not None:
            return bets.GaussianArm(self.counts[task, arm], self.means[task, arm, metric], self.sd(metric))
        values, repeats = self.points(task, arm, [metric])
        return bets.BoundedArm(values[:, 0], repeats)

    def _bands(self, metric, aim):
        if self.sd(metric) is not None:
            usual = bets.GAUSSIAN_PAIR
            return [bets.Band(usual if aim is None else bets.aimed_pair(aim, self.sd(metric), usual))]
        return [bets.Band(bets.BOUNDED_PAIR)] if aim is None else bets.aimed_bands(aim, self.unaimed)

    def log_wealth(self, row, aim=None):
        arms = {sign: self._arm(row.task, arm, row.metric) for arm, sign in row.signs.items()}
        if len(arms) == 2:
            return bets.against_an_overtake(arms[-1], arms[1], row.bound, self._bands(row.metric, aim))
        ((sign, arm),) = arms.items()
        weights = bets.BOUNDED_SINGLE if self.sd(row.metric) is None else bets.GAUSSIAN_SINGLE
        return bets.against_one_mean(arm, sign, row.bound, weights)

    def against_two_rivals(self, task, leader, rivals, aim):
        own, *others = (self._arm(task, arm, 0) for arm in (leader, *rivals))
        return bets.against_two_rivals(own, others, self._bands(0, aim))

    def least_over_means(self, spots, cost, rows, bounds=None):
        """`least_cost`, where x is the means at these (task, arm, metric)."""
        index = tuple(np.transpose(spots))

        def means_of(x):
            means = self.means.copy()
            means[index] = x
            return means

        return least_cost(cost, self.means[index], means_of, rows, bounds)


class Independent(Model):
    def __init__(self, samples, families):
        super().__init__(samples)
        self.families = families

    def is_bet_on(self, metric):
        return isinstance(self.families[metric], Gaussian | Bernoulli | Poisson)

    def _arm(self, task, arm, metric):
        if isinstance(self.families[metric], Poisson):
            return bets.PoissonArm(self.counts[task, arm], self.means[task, arm, metric])
        return super()._arm(task, arm, metric)

    def _bands(self, metric, aim):
        is_aimed_at_counts = aim is not None and isinstance(self.families[metric], Poisson)
        return bets.poisson_bands(aim) if is_aimed_at_counts else super()._bands(metric, aim)

    def sd(self, metric):
        return self.families[metric].sd if isinstance(self.families[metric], Gaussian) else None

    def _least(self, rows, counts):
        def cost(x):
            parts = zip(counts.items(), x, strict=True)
            return sum(n * self.families[spot[2]].divergence(self.means[spot], other) for (spot, n), other in parts)

        return self.least_over_means(list(counts), cost, rows, [self.families[spot[2]].bounds for spot in counts])

    def _spots(self, rows):
        return [(row.task, arm, row.metric) for row in rows for arm in row.signs]

    def discounted(self, rows, level):
        counts, regrets = {}, {}
        for spot in self._spots(rows):
            count = int(self.counts[spot[:2]])
            counts[spot], regrets[spot] = self.families[spot[2]].count_and_regret(count, self.means[spot])
        return self._least(rows, counts) - sum(regrets.values())


class Linear(Model):
    """The cells of a group share coefficients. A group is a task's arms or, `by_task`, an arm's tasks."""

    def __init__(self, samples, features, sds, by_task):
        super().__init__(samples)
        self.features, self.sds, self.by_task = np.array(features, float), sds, by_task
        self.group_counts = self.counts.T if by_task else self.counts
        group_means = self.means.transpose(1, 0, 2) if by_task else self.means
        roots = np.sqrt(self.group_counts)[..., None]
        self.fitted = np.linalg.pinv(roots * self.features) @ (roots * group_means)  # [group, dimension, metric]
        self.means = self._means_of(self.fitted)

    def _means_of(self, coefficients):
        means = self.features @ coefficients
        return means.transpose(1, 0, 2) if self.by_task else means

    def _precision(self, counts, metric):
        return self.features.T @ np.diag(counts) @ self.features / self.sds[metric] ** 2

    def _designs(self, rows):
        """Lambda, for each (group, metric) in the rows."""
        keys = [(arm if self.by_task else row.task, row.metric) for row in rows for arm in row.signs]
        return {(group, metric): self._precision(self.group_counts[group], metric) for group, metric in keys}

    def _least(self, rows, precisions):
        def cost(x):
            shifts = x.reshape(self.fitted.shape) - self.fitted
            return sum(shifts[g, :, m] @ matrix @ shifts[g, :, m] / 2 for (g, m), matrix in precisions.items())

        return least_cost(cost, self.fitted.ravel(), lambda x: self._means_of(x.reshape(self.fitted.shape)), rows)

    def discounted(self, rows, level):
        cells, rank = self.features.shape
        precisions, regret = {}, 0.0
        for (group, metric), design in self._designs(rows).items():
            prior = self._precision(np.full(cells, RHO * rank / cells), metric)
            precisions[group, metric] = design @ np.linalg.inv(design + prior) @ design
            regret += math.log(np.linalg.det(np.eye(rank) + np.linalg.inv(prior) @ design)) / 2
        return self._least(rows, precisions) - regret


class KnownCovariance(Model):
    def __init__(self, samples, covariance):
        super().__init__(samples)
        self.covariance = covariance

    def is_bet_on(self, metric):
        return self.covariance is not None

    def sd(self, metric):
        return math.sqrt(self.covariance[metric, metric])

    def covariance_of(self, task, arm):
        return self.covariance

    def divergence(self, squared_distance):
        return squared_distance / 2

    def _least(self, rows, counts):
        spots = [(*place, metric) for place in counts for metric in range(self.means.shape[2])]
        inverses = {place: np.linalg.inv(self.covariance_of(*place)) for place in counts}

        def cost(x):
            total = 0.0
            for place, other in zip(counts, x.reshape(len(counts), -1), strict=True):
                shift = other - self.means[place]
                total += counts[place] * self.divergence(shift @ inverses[place] @ shift)
            return total

        return self.least_over_means(spots, cost, rows)

    def _regret(self, rows, rho):
        regret = 0.0
        for place, metrics in metrics_moved(rows).items():
            j = 1 if len(metrics) == 1 else self.means.shape[2]  # In a whole test, all the challenger's metrics.
            regret += j / 2 * math.log(1 + self.counts[place] / rho)
        return regret

    def discounted(self, rows, level):
        counts = {place: self.counts[place] ** 2 / (self.counts[place] + RHO) for place in metrics_moved(rows)}
        return self._least(rows, counts) - self._regret(rows, RHO)


class UnknownCovariance(KnownCovariance):
    def __init__(self, samples):
        super().__init__(samples, None)

    def covariance_of(self, task, arm):
        return np.atleast_2d(np.cov(self.samples[task][arm].T, bias=True))

    def divergence(self, squared_distance):
        return np.log(1 + squared_distance) / 2

    def _chord_slope(self, count, height):
        s = HOTELLING_RHO / (count + HOTELLING_RHO)
        distance = brentq(lambda d: count / 2 * math.log((1 + d) / (1 + s * d)) - height, 0, 1e9, xtol=1e-15)
        return height / self.divergence(distance)

    def discounted(self, rows, level):
        places, regret = metrics_moved(rows), self._regret(rows, HOTELLING_RHO)
        if len(places) == 2:
            regret += brentq(lambda x: x - math.log(1 + x) - level, 0, 1e4) - level
        counts = {place: self._chord_slope(self.counts[place], level + regret) for place in places}
        return self._least(rows, counts) - regret


class Box(Model):
    """Any distribution on the unit box. An alternative puts its mass on the points seen, and on the corners."""

    unaimed = 0.15

    def is_bet_on(self, metric):
        return True

    def sd(self, metric):
        return None

    def evidence(self, rows):
        metrics = sorted({row.metric for row in rows})  # The others are free, so they cost nothing.
        corners = np.array(list(itertools.product((0.0, 1.0), repeat=len(metrics))))
        places, points, repeats = list(metrics_moved(rows)), [], []
        for task, arm in places:
            seen, times = self.points(task, arm, metrics)
            points.append(np.vstack([seen, corners]))
            repeats.append(np.append(times, np.zeros(len(corners))))
        owners = np.repeat(np.eye(len(places)), [len(own) for own in points], axis=1)  # [place, point]
        points, repeats = np.vstack(points), np.concatenate(repeats)
        start, seen = repeats / (owners @ repeats @ owners), repeats > 0

        def means_of(chances):
            means = self.means.copy()
            for (task, arm), own in zip(places, (owners * chances) @ points, strict=True):
                means[task, arm, metrics] = own
            return means

        def cost(chances):
            return repeats[seen] @ np.log(start[seen] / chances[seen])

        sum_to_one = {"type": "eq", "fun": lambda chances: owners @ chances - 1, "jac": lambda chances: owners}
        return least_cost(cost, start, means_of, rows, [(1e-9 * is_seen, 1) for is_seen in seen], [sum_to_one])

    def discounted(self, rows, level):
        regret = 0.0
        for place, metrics in metrics_moved(rows).items():
            count = int(self.counts[place])
            regret += coin_regret(count, 0) if len(metrics) == 1 else len(metrics) * math.log(count + 1) + 1
        return self.evidence(rows) - regret
