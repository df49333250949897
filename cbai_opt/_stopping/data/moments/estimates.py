"""From a summary to estimates with their variances. docs/proofs-tables.md gives the formulas.

A unit with the value y, the denominator x and the covariate z contributes (y - R x) / mean x - theta (z - mean z)
to the error of the estimate R = mean y / mean x. The first part is the delta method, and the second is CUPED
(Deng, Xu, Kohavi and Walker, 2013).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...._checks import Floats, Integers
from .central import COVARIATE, DENOMINATOR, VALUE, Blocks, CentralMoments

FEWEST_IN_A_PERIOD = 3  # Units of an arm, since fewer have no third moment.
_CANCELLED = 1e-12  # A variance this small, beside the parts that it is made of, is rounding error.
_LAST_DIGITS = 1e-14  # So is an sd this small beside the mean,
_LAST_DIGITS_OF_A_SUM = 1e-11  # or this small, for a covariate, which is an average over a unit's rows.


@dataclass(frozen=True)
class Estimates:
    """One metric, by [task, period, arm]. Where the count is 0, all else is 0 too."""

    count: Floats
    mean: Floats
    variance: Floats  # Of one unit's contribution,
    third: Floats  # and its third cumulant.
    bias: Floats  # Of a ratio, to the first order.
    denominator_cv: Floats  # [task, 1, arm]: the sd of a unit's denominator over its mean, within periods.
    weights: Floats  # [task, period, arm, quantity]: a unit's contribution, from its quantities' deviations.
    # By [task, period]: the variance and the third cumulant of the covariate's pooled mean, times theta. All arms'
    # estimates have that part, so it cancels from a difference.
    shared_variance: Floats
    shared_third: Floats
    shared_covariance: Floats  # Of that part with the rest of each arm's estimate.

    def debiased(self) -> "Estimates":
        """Many small periods would add up the bias of a ratio, so its first order is taken off."""
        return replace(self, mean=self.mean - self.bias, bias=np.zeros_like(self.bias))

    @property
    def bias_bound(self) -> Floats:
        """A ratio's bias is at most its standard error times the CV of its denominator's mean."""
        return _ratio(self.pooled_sd * self.denominator_cv, self.count)

    @property
    def pooled_sd(self) -> Floats:
        """[task, 1, arm]: of one unit's contribution, over all periods."""
        freedom = np.maximum(self.count - 1, 0)
        return np.sqrt(_ratio((freedom * self.variance).sum(axis=1), freedom.sum(axis=1)))[:, None]


class Estimated(NamedTuple):
    """One mean of each arm: over all its units, and in each period if there are any."""

    overall: Estimates
    by_period: Estimates | None
    is_compared: bool  # Whether the question compares arms on it, and does not only put a fixed limit on it.

    @property
    def compared_by_period(self) -> Estimates | None:
        return self.by_period if self.is_compared else None

    @property
    def means(self) -> Floats:
        """[task, arm], NaN where there is no data."""
        own, by_period = np.where(self.overall.count > 0, self.overall.mean, np.nan)[:, 0], self.compared_by_period
        return own if by_period is None else within_periods(by_period, own)

    @property
    def spreads(self) -> tuple[Floats, Floats]:
        """[task, arm]: the variance and the skew of one unit's contribution."""
        variance, third, by_period = self.overall.variance[:, 0], self.overall.third[:, 0], self.compared_by_period
        if by_period is not None:
            weights = np.maximum(by_period.count - 1, 0)
            total = weights.sum(axis=1)
            variance = np.where(total > 0, _ratio((weights * by_period.variance).sum(axis=1), total), variance)
            third = _ratio((weights * by_period.third).sum(axis=1), total)
        sd = np.sqrt(np.where(variance > 0, variance, np.inf))
        return variance, third / sd / sd / sd


def means_of(estimated: Sequence[Estimated]) -> Floats:
    """[task, arm, metric]"""
    return np.stack([each.means for each in estimated], axis=2)


def spreads_of(estimated: Sequence[Estimated]) -> Floats:
    """[variance or skew, task, arm, metric]"""
    return np.stack([each.spreads for each in estimated], axis=3)


def recorded_counts(estimated: Sequence[Estimated]) -> Floats:
    """[task, arm, metric]: the units that record it."""
    return np.stack([each.overall.count[:, 0] for each in estimated], axis=2)


def thinned_spreads(estimated: Sequence[Estimated], counts: Integers) -> tuple[Floats, Floats]:
    """A metric with blanks is known as well as if all the units [task, arm] had recorded it, with these spreads."""
    thinning = np.maximum(counts[..., None], 1) / np.maximum(recorded_counts(estimated), 1)
    variances, skews = spreads_of(estimated)
    return variances * thinning, skews * np.sqrt(thinning)


def _quadratic(first: Floats, matrices: Floats, second: Floats) -> Floats:
    return np.einsum("...i,...ij,...j->...", first, matrices, second)


def _ratio(above: Floats, below: Floats) -> Floats:
    """Zero where there is nothing to divide by."""
    return np.divide(above, below, out=np.zeros(np.broadcast_shapes(above.shape, below.shape)), where=below > 0)


def least_third_cumulant(mean: Floats, variance: Floats) -> Floats:
    """A metric that is never negative has a skew of at least CV - 1 / CV. Only a positive bound is kept."""
    return np.maximum(_ratio(variance * variance, mean) - variance * mean, 0.0) * (mean > 0)


def estimates_of(
    moments: CentralMoments, blocks: Blocks, *, adjusts: bool = True, is_positive: bool = False
) -> Estimates:
    """`adjusts` says whether to use the covariate. `is_positive` matters only if there is no third moment."""
    means, second = moments.mean.reshape(*blocks, -1), moments.second.reshape(*blocks, 3, 3)
    count = np.where(means[..., DENOMINATOR] > 0, moments.count.reshape(blocks), 0.0)
    scale = _ratio(np.sign(count), means[..., DENOMINATOR])
    ratio = _ratio(means[..., VALUE] * np.sign(count), means[..., DENOMINATOR])
    weights = np.stack([scale, -ratio * scale, np.zeros(blocks)], axis=-1)
    with_each = np.einsum("...i,...ij->...j", weights, second)  # The contribution's products with each quantity.
    ratio = ratio + moments.offset * np.sign(count)
    ratio[np.abs(ratio) <= _CANCELLED * abs(moments.offset)] = 0.0

    scatter = second[..., COVARIATE, COVARIATE] * np.sign(count)
    varies = scatter > count * (_LAST_DIGITS_OF_A_SUM * means[..., COVARIATE]) ** 2
    scatter, with_covariate = scatter * varies, with_each[..., COVARIATE] * varies
    theta = _ratio(with_covariate.sum(axis=(1, 2)), scatter.sum(axis=(1, 2)))[:, None]
    if not adjusts:
        theta = np.zeros_like(theta)
    weights[..., COVARIATE] = -theta[..., None] * np.sign(count)
    total = count.sum(axis=2)
    pooled = _ratio((count * means[..., COVARIATE]).sum(axis=2), total)
    mean = ratio + weights[..., COVARIATE] * (means[..., COVARIATE] - pooled[..., None])

    squares = _quadratic(weights, second, weights)
    noise = _CANCELLED * _quadratic(np.abs(weights), np.abs(second), np.abs(weights))
    variance = _ratio(np.where(squares > noise + count * (_LAST_DIGITS * mean) ** 2, squares, 0.0), count - 1)
    if moments.third is None:
        third = least_third_cumulant(mean, variance) if is_positive else np.zeros(blocks)
        cubes_of_covariate = np.zeros(blocks)
    else:
        cubes = moments.third.reshape(*blocks, 3, 3, 3)
        own_cubes = np.einsum("...ijk,...i,...j,...k->...", cubes, weights, weights, weights)
        third = _ratio(own_cubes * count, (count - 1) * (count - 2))
        cubes_of_covariate = cubes[..., COVARIATE, COVARIATE, COVARIATE] * np.sign(count)
    freedom = np.maximum(count - 1, 0)
    spread = _ratio(
        second[..., DENOMINATOR, DENOMINATOR].sum(axis=1), (freedom * means[..., DENOMINATOR] ** 2).sum(axis=1)
    )
    own_slopes = with_covariate - theta[..., None] * scatter  # (The arm's slope - theta) times its scatter.
    return Estimates(
        count,
        mean,
        variance,
        third,
        bias=-scale * _ratio(with_each[..., DENOMINATOR], count * (count - 1)),
        denominator_cv=np.sqrt(np.maximum(spread, 0.0))[:, None],
        weights=weights,
        shared_variance=_ratio(theta**2 * scatter.sum(axis=2), total**2),
        shared_third=_ratio(theta**3 * cubes_of_covariate.sum(axis=2), total**3),
        shared_covariance=_ratio(theta[..., None] * own_slopes, count * total[..., None]),
    )


def within_periods(estimates: Estimates, overall: Floats) -> Floats:
    """[task, arm]: the means of a least-squares fit of one level for each arm and one for each period.

    Their differences come from comparisons within periods alone. What those leave open stays at `overall`.
    """
    fitted = overall.copy()
    for task, (counts, means) in enumerate(zip(estimates.count, estimates.mean, strict=True)):
        counts = np.where(counts >= FEWEST_IN_A_PERIOD, counts, 0.0)
        shares = _ratio(counts, counts.sum(axis=1, keepdims=True))
        overlaps = precisions(counts)  # A period counts as far as it is split between arms.
        if not overlaps.any():
            continue
        residuals = means - np.nan_to_num(overall[task])
        centred = residuals - (shares * residuals).sum(axis=1, keepdims=True)
        information = np.diag(counts.sum(axis=0)) - shares.T @ counts
        moves = np.linalg.lstsq(information, (counts * centred).sum(axis=0), rcond=1e-12)[0]
        level = np.average(residuals - moves, weights=overlaps)
        fitted[task] += (moves + level) * overlaps.any(axis=0)
    return fitted


def precisions(counts: Floats) -> Floats:
    """[..., arm]: what a period with these counts tells of each arm's difference from the others."""
    return counts * (1 - _ratio(counts, counts.sum(axis=-1, keepdims=True)))


def overlap(estimates: Estimates) -> Floats:
    """[task]: the share of the comparisons' precision that is left when they are made within periods."""
    counts = np.where(estimates.count >= FEWEST_IN_A_PERIOD, estimates.count, 0.0)
    return _ratio(precisions(counts).sum(axis=(1, 2)), precisions(estimates.count.sum(axis=1)).sum(axis=1))
