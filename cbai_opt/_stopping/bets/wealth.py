"""The wealth of one-sided bets against a row, and its least value over all the trial means that the row allows.

Each arm of the row is loaded into a *position*, turned and scaled so that large values y speak against the row. A bet l
that the arm's mean exceeds a *trial mean* t has, after N samples, the log wealth

    Gaussian, in sds      N (l (mean of y - t) - l^2 / 2)
    bounded, on 0 to 1    N (mean of ln(1 + l y) - ln(1 + l t))
    Poisson counts        N (mean of y ln(1 + l) - l t), or with l / (1 + l) for the last l if they are negated

All fall with t and are convex in it, and so is the logarithm of any weighted sum of their products. Tangents
therefore bound that logarithm from below at all trial means at once.

A row's *excess* is by how much the estimates break it. The row holds if the arms give up that much between
them, and the *fall* is the part that the first arm gives up. Both are in the row's own units.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._checks import Flags, Floats
from ..._compiled import compiled, interpreted_as, record
from ..._compiled.vectors import add_scaled, add_scaled_log1p, dot, each, sum_in_order
from .weights import BETS, Weights

FIRST, SECOND, THIRD = range(3)
_PRECISION = 1e-3  # In nats: how far below the least log wealth its bound may stay.
_MOST_STEPS = 60
_NEGLIGIBLE = 1e-40  # Of the greatest wealth. Less is lost in rounding, and slow to multiply.


@record
class Wealth(NamedTuple):
    """The arms under test, and work arrays."""

    bets: Floats
    # By position:
    bounded: Flags
    counts: Floats
    means: Floats  # Of y. A Gaussian arm is centred, so that its mean is 0.
    units: Floats  # What one unit of y is worth in the row.
    # By position and bet:
    growth: Floats  # The log wealth of one sample at the trial mean 0.
    prices: Floats  # Unless the arm is bounded: by how much that falls with each unit of the trial mean.
    values: Floats  # The wealth at the trial mean last asked for, over the greatest.
    slopes: Floats  # How `values` grows with what the arm gives up.
    # Work:
    mixed: Floats
    mixed_slopes: Floats


def new_wealth() -> Wealth:
    counts, means, units = np.zeros((3, 3))
    growth, prices, values, slopes = np.zeros((4, 3, BETS.size))
    work = np.zeros((2, BETS.size))
    return Wealth(BETS, np.zeros(3, np.bool_), counts, means, units, growth, prices, values, slopes, *work)


@compiled
def load_gaussian(wealth: Wealth, position: int, count: float, sd: float) -> None:
    """Load an arm whose samples, times their coefficient in the row, have this sd."""
    wealth.bounded[position] = False
    wealth.counts[position] = count
    wealth.means[position] = 0.0
    wealth.units[position] = sd
    for bet in range(wealth.bets.size):
        wealth.growth[position, bet] = -0.5 * wealth.bets[bet] * wealth.bets[bet]
        wealth.prices[position, bet] = wealth.bets[bet]


@compiled
def load_poisson(wealth: Wealth, position: int, count: float, unit: float, rate: float, is_negated: bool) -> None:
    """Load an arm of counts with this mean, whose coefficient in the row has the size `unit`."""
    wealth.bounded[position] = False
    wealth.counts[position] = count
    wealth.means[position] = -rate if is_negated else rate
    wealth.units[position] = unit
    for bet in range(wealth.bets.size):
        size = wealth.bets[bet]
        wealth.growth[position, bet] = wealth.means[position] * math.log1p(size)
        wealth.prices[position, bet] = size / (1 + size) if is_negated else size


@compiled
def load_bounded(wealth: Wealth, position: int, count: float, width: float) -> None:
    """Load an arm whose range, times its coefficient in the row, has this width. `add_point` gives its samples."""
    wealth.bounded[position] = True
    wealth.counts[position] = count
    wealth.means[position] = 0.0
    wealth.units[position] = width
    wealth.growth[position, :] = 0.0


@compiled
def add_point(wealth: Wealth, position: int, value: float, share: float) -> None:
    """This share of a bounded arm's samples has this value of y."""
    if value == 0:
        return
    wealth.means[position] += share * value
    add_scaled_log1p(wealth.growth[position], share, value, wealth.bets)


def _evaluate_by_numpy(wealth: Wealth, position: int, given_up: float) -> float:
    count, unit = wealth.counts[position], wealth.units[position]
    trial = wealth.means[position] - given_up / unit
    if wealth.bounded[position]:
        stakes = wealth.bets * max(trial, 0.0)
        prices, rates = each(math.log1p, stakes), wealth.bets / (1 + stakes)
    else:
        prices, rates = wealth.prices[position] * trial, wealth.prices[position]
    logs = count * (wealth.growth[position] - prices)
    greatest = np.fmax.reduce(logs, initial=-np.inf)
    wealth.values[position] = each(math.exp, logs - greatest)
    wealth.slopes[position] = count * rates / unit * wealth.values[position]
    return greatest


@interpreted_as(_evaluate_by_numpy)
def _evaluate(wealth: Wealth, position: int, given_up: float) -> float:
    """Fill in a position's `values` and `slopes`, and return the log wealth by which they were divided."""
    count, unit = wealth.counts[position], wealth.units[position]
    trial = wealth.means[position] - given_up / unit
    greatest = -np.inf
    for bet in range(wealth.bets.size):
        size = wealth.bets[bet]
        if wealth.bounded[position]:
            stake = size * max(trial, 0.0)
            price, rate = math.log1p(stake), size / (1 + stake)
        else:
            price, rate = wealth.prices[position, bet] * trial, wealth.prices[position, bet]
        wealth.values[position, bet] = count * (wealth.growth[position, bet] - price)
        wealth.slopes[position, bet] = count * rate / unit
        greatest = max(greatest, wealth.values[position, bet])
    for bet in range(wealth.bets.size):
        wealth.values[position, bet] = math.exp(wealth.values[position, bet] - greatest)
        wealth.slopes[position, bet] *= wealth.values[position, bet]
    return greatest


@compiled
def _mix(wealth: Wealth, position: int, weights: Floats) -> tuple[float, float]:
    """The weighted sums of a position's `values` and `slopes`."""
    return dot(weights, wealth.values[position]), dot(weights, wealth.slopes[position])


def _mix_first_by_numpy(wealth: Wealth, pair: Floats) -> None:
    kept = ~(wealth.values[FIRST] < _NEGLIGIBLE)
    rows = pair[kept]
    wealth.mixed[:] = sum_in_order(wealth.values[FIRST][kept][:, None] * rows)
    wealth.mixed_slopes[:] = sum_in_order(wealth.slopes[FIRST][kept][:, None] * rows)


@interpreted_as(_mix_first_by_numpy)
def _mix_first(wealth: Wealth, pair: Floats) -> None:
    """Sum over the first arm's bets. That leaves, in `mixed`, the weight of each bet on the other arm."""
    mixed, mixed_slopes = wealth.mixed, wealth.mixed_slopes
    mixed[:] = 0.0
    mixed_slopes[:] = 0.0
    for bet in range(mixed.size):
        value, slope = wealth.values[FIRST, bet], wealth.slopes[FIRST, bet]
        if value < _NEGLIGIBLE:
            continue
        add_scaled(mixed, value, pair[bet])
        add_scaled(mixed_slopes, slope, pair[bet])


@compiled
def _with_first(wealth: Wealth, position: int) -> tuple[float, float]:
    """The wealth of the first arm and this one together, and its slope in the fall."""
    value, own_slope = _mix(wealth, position, wealth.mixed)
    first_slope = _mix(wealth, position, wealth.mixed_slopes)[0]
    return value, first_slope - own_slope


class _Test(NamedTuple):
    """A test of the first arm against one rival, or against two."""

    excess: float
    third_excess: float
    has_third: bool


@compiled
def _log_wealth(wealth: Wealth, weights: Weights, band: int, test: _Test, fall: float) -> tuple[float, float]:
    """The log wealth at one trial mean, and its slope in the fall."""
    scale = _evaluate(wealth, FIRST, fall) + _evaluate(wealth, SECOND, test.excess - fall)
    _mix_first(wealth, weights.pair[band])
    value, slope = _with_first(wealth, SECOND)
    if test.has_third:
        # Either rival may be the one that is paired with the first arm, so the two orders are averaged.
        scale += _evaluate(wealth, THIRD, test.third_excess - fall)
        swapped, swapped_slope = _with_first(wealth, THIRD)
        second, second_slope = _mix(wealth, SECOND, weights.rival[band])
        third, third_slope = _mix(wealth, THIRD, weights.rival[band])
        slope = (slope * third - value * third_slope + swapped_slope * second - swapped * second_slope) / 2
        value = (value * third + swapped * second) / 2
    if not value > 0:
        return np.nan, np.nan
    return scale + math.log(value), slope / value


@compiled
def _least_in_band(wealth: Wealth, weights: Weights, band: int, test: _Test, low: float, high: float) -> float:
    """A lower bound on the log wealth at every fall from `low` to `high`, or -inf if none is found."""
    # Walk downhill in growing steps, until the slope turns or the band ends.
    step = 0.5 * abs(test.excess) + wealth.units[FIRST] / (1 + wealth.counts[FIRST])
    near = min(max(0.5 * test.excess, low), high)
    near_value, near_slope = _log_wealth(wealth, weights, band, test, near)
    far, far_value, far_slope = near, near_value, near_slope
    for _ in range(_MOST_STEPS):
        if not near_slope * far_slope > 0:
            break
        near, near_value, near_slope = far, far_value, far_slope
        far = min(max(near - math.copysign(step, near_slope), low), high)
        if far == low == near or far == high == near:
            return near_value
        far_value, far_slope = _log_wealth(wealth, weights, band, test, far)
        step *= 2
    if far_slope == 0:
        return far_value
    if not near_slope * far_slope < 0:
        return -np.inf

    # The two tangents lie below the curve everywhere. Where they cross, take a new one.
    bound = -np.inf
    for _ in range(_MOST_STEPS):
        shift = (far_value - near_value - far_slope * (far - near)) / (near_slope - far_slope)
        bound = near_value + near_slope * shift
        if not min(near_value, far_value) - bound > _PRECISION:
            break
        fall = near + shift
        value, slope = _log_wealth(wealth, weights, band, test, fall)
        if slope * near_slope > 0:
            near, near_value, near_slope = fall, value, slope
        else:
            far, far_value, far_slope = fall, value, slope
    return min(bound, near_value, far_value) if math.isfinite(bound) else -np.inf


@compiled
def _room(wealth: Wealth, position: int) -> tuple[float, float]:
    """The least and the most that an arm can give up, with its mean still in its range."""
    if not wealth.bounded[position]:
        return -np.inf, np.inf
    return (wealth.means[position] - 1) * wealth.units[position], wealth.means[position] * wealth.units[position]


@compiled
def _is_testable(wealth: Wealth, position: int, excess: float) -> bool:
    """A breakdown in the numbers is no evidence, and nor is an arm without a scale."""
    is_finite = (
        math.isfinite(excess) and math.isfinite(wealth.means[position]) and math.isfinite(wealth.counts[position])
    )
    return is_finite and 0 < wealth.units[position] < np.inf


@compiled
def _least(wealth: Wealth, weights: Weights, test: _Test) -> float:
    """A lower bound on the log wealth at all trial means."""
    if not (_is_testable(wealth, FIRST, test.excess) and _is_testable(wealth, SECOND, test.excess)):
        return -np.inf
    low, high = _room(wealth, FIRST)
    low = max(low, test.excess - _room(wealth, SECOND)[1])
    if test.has_third:
        if not _is_testable(wealth, THIRD, test.third_excess):
            return -np.inf
        low = max(low, test.third_excess - _room(wealth, THIRD)[1])
    else:
        high = min(high, max(low, test.excess - _room(wealth, SECOND)[0]))
    low = min(low, high)

    least = np.inf
    mean, unit = wealth.means[FIRST], wealth.units[FIRST]
    for band in range(weights.edges.size - 1):
        start = max(low, (mean - weights.edges[band + 1]) * unit)
        end = min(high, (mean - weights.edges[band]) * unit)
        if start <= end:
            bound = _least_in_band(wealth, weights, band, test, start, end)
            if math.isnan(bound):
                return -np.inf
            least = min(least, bound)
    return least


@compiled
def against_one_mean(wealth: Wealth, weights: Weights, excess: float) -> float:
    """The log wealth against a row on the first position's mean alone."""
    if not _is_testable(wealth, FIRST, excess):
        return -np.inf
    scale = _evaluate(wealth, FIRST, excess)
    value = _mix(wealth, FIRST, weights.single)[0]
    return scale + math.log(value) if value > 0 else -np.inf


@compiled
def against_two_means(wealth: Wealth, weights: Weights, excess: float) -> float:
    """The least log wealth against a row on the means of the first two positions, which are different arms."""
    return _least(wealth, weights, _Test(excess, 0.0, False))


@compiled
def against_two_rivals(wealth: Wealth, weights: Weights, excess: float, third_excess: float) -> float:
    """The least log wealth against "the first arm trails both others", which it leads by these excesses."""
    return _least(wealth, weights, _Test(excess, third_excess, True))
