"""The inner half of the star solver: each challenger's cheapest counts, given x, the leader's count.

A challenger takes the least that brings its term's evidence to 1. Where metrics are sampled one at a time, it has
two sources of evidence: its objective, which gives less with every sample, and the limit that it breaks most
cheaply, which gives a constant *rate* for its cost. It takes the first up to the *split*, and the second after that.
"""

import math
from typing import NamedTuple

import numpy as np

from .._checks import Floats, Integers
from .._compiled import compiled, record
from .._layout import cell_of
from .._models.interface import Kernel
from .._models.pairwise import cross, pair, pair_at
from .._terms.interface import NO_ARM
from .._terms.star import StarTerms
from .certificate import SamplingPlan

NEGLIGIBLE = 1e-15  # A count that is this small beside its first guess stands for zero.
MOST_STEPS = 400
_CLOSED = 1 + 1e-15  # The ratio of a bracket's ends at which floats can narrow it no more.
_TRUSTED_STEPS = 8  # After this many steps of a search, every other one bisects.
_WIDENING = 30  # The factor by which a search moves while its bracket has only one end.
_MOST_SPENT, _MOST_PRICE = 1e3, 1e6  # Caps on a challenger's cost and multiplier, as multiples of the ceiling.


@record
class Search(NamedTuple):
    """The star solver's work arrays. All but the plan are by slot, and describe the task in hand."""

    plan: SamplingPlan
    prices: Floats  # The term's multiplier at the present x.
    floors: Floats  # The challenger's least count. It is zero if its counts do not depend on x.
    cross_metrics: Integers  # The broken limit that gives most evidence for its cost,
    cross_rates: Floats  # and that evidence for one unit of cost, or zero if there is no such limit.
    split_ratios: Floats  # At the split: the challenger's count over the leader's,
    split_values: Floats  # the objective's evidence for each sample of the leader,
    split_leader_kls: Floats  # and the leader's divergence.


@compiled
def safeguarded(guess: float, low: float, high: float, step: int) -> float:
    """The guess if it is in the bracket and the search has not dragged on; else bisect, or widen."""
    if low < guess < high and (step < _TRUSTED_STEPS or step % 2 == 0):
        return guess
    if high == np.inf:
        return low * _WIDENING
    if low == 0:
        return high / _WIDENING
    return math.sqrt(low) * math.sqrt(high)


@compiled
def _meet(
    kernel: Kernel,
    star: StarTerms,
    task: int,
    arm: int,
    x: float,
    count: float,
    span: tuple[float, float],
    tolerance: float,
) -> tuple[float, float, float]:
    """The challenger's count in `span` that gives evidence 1, and the two divergences there.

    It is Newton's method on 1 / evidence as a function of 1 / count, which for Gaussians is a straight line.
    """
    least, most = span
    low, high = 0.0, np.inf
    leader_kl = arm_kl = 0.0
    for step in range(MOST_STEPS):
        count = min(max(count, least), most)
        value, leader_kl, arm_kl = pair(kernel, star, task, arm, x, count, kernel.layout.width > 1)
        if value > 1 and count == least:
            return count, 0.0, np.inf  # The leader's samples suffice: the term is slack.
        if value < 1:
            low = count
        else:
            high = count
        if not abs(value - 1) > tolerance or low == most or high <= low * _CLOSED:
            break
        count = safeguarded(count / (1 + (value - 1) * value / (arm_kl * count)), low, high, step)
    return count, leader_kl, arm_kl


@compiled
def _find_split(
    kernel: Kernel, star: StarTerms, task: int, arm: int, worth: float, search: Search, tolerance: float
) -> None:
    """Record the ratio of counts past which an objective sample gives less than `worth`, by the secant method."""
    low, high = 0.0, np.inf
    ratio = last_ratio = last_miss = 0.0
    for step in range(MOST_STEPS):
        value, leader_kl, arm_kl = pair_at(kernel, star, task, arm, 1.0, ratio, True)
        search.split_ratios[arm] = ratio
        search.split_values[arm] = value
        search.split_leader_kls[arm] = leader_kl
        miss = math.sqrt(worth / arm_kl) - 1
        if miss < 0:
            low = ratio
        else:
            high = ratio
        if not abs(miss) > tolerance or high <= low * _CLOSED:
            break
        guess = 1.0
        if step > 0:
            guess = safeguarded(ratio - miss * (ratio - last_ratio) / (miss - last_miss), low, high, step)
        last_ratio, last_miss = ratio, miss
        ratio = guess


@compiled
def _best_cross(kernel: Kernel, costs: Floats, star: StarTerms, task: int, arm: int) -> tuple[int, float]:
    """Under per-metric sampling, the broken limit that gives most evidence for its cost, and that rate."""
    best, rate = 0, 0.0
    for metric in range(1, kernel.layout.width):
        candidate = cross(kernel, star, task, arm, metric) / costs[cell_of(kernel.layout, task, arm, metric)]
        if candidate > rate:
            best, rate = metric, candidate
    return best, rate


@compiled
def start_challenger(
    kernel: Kernel, costs: Floats, star: StarTerms, task: int, arm: int, x: float, search: Search, tolerance: float
) -> tuple[float, float]:
    """Give a challenger its first counts, which are final if they do not depend on the leader's.

    Returns a cost at which its term surely reaches 1, and the count that it would like the leader to have.
    """
    layout, counts, leader = kernel.layout, search.plan.counts, star.leaders[task]
    cell = cell_of(layout, task, arm, 0)
    count = counts[cell] or x
    counts[cell : cell + layout.width] = 0.0
    metric, rate = _best_cross(kernel, costs, star, task, arm)
    search.cross_metrics[arm] = metric
    search.cross_rates[arm] = rate
    value = pair(kernel, star, task, arm, x, count, layout.width > 1)[0]
    if value == np.inf:  # The term's set is out of reach.
        return 0.0, 0.0
    if value == 0 and rate > 0:  # Only the broken limit gives evidence.
        counts[cell + metric] = 1 / (rate * costs[cell + metric])
        search.prices[arm] = 1 / rate
        return 0.0, 0.0

    counts[cell] = count / value
    if leader == NO_ARM:
        search.prices[arm] = costs[cell] * counts[cell]
    else:
        search.floors[arm] = NEGLIGIBLE * counts[cell]
    leader_cost = costs[cell_of(layout, task, max(leader, 0), 0)]
    if rate > 0:
        _find_split(kernel, star, task, arm, rate * costs[cell], search, tolerance)
        return 1 / rate, min(x / value, 1 / (rate * leader_cost))
    sure_cost = (leader_cost * x + costs[cell] * count) / value
    if leader == NO_ARM:
        return sure_cost, 0.0
    return sure_cost, x / value


@compiled
def best_response(
    kernel: Kernel,
    costs: Floats,
    star: StarTerms,
    task: int,
    search: Search,
    x: float,
    ceiling: float,
    tolerance: float,
) -> tuple[float, float]:
    """Give each challenger its counts at x. `ceiling` is a cost that some plan achieves.

    Returns what one more sample of the leader would save the challengers, and about -d saving / d ln x.
    """
    counts, prices = search.plan.counts, search.prices
    counts[cell_of(kernel.layout, task, star.leaders[task], 0)] = x
    saving = fall = 0.0
    for arm in range(kernel.means.shape[1]):
        if search.floors[arm] == 0:
            continue
        cell, rate = cell_of(kernel.layout, task, arm, 0), search.cross_rates[arm]
        if rate > 0:
            limit_cell = cell + int(search.cross_metrics[arm])
            counts[limit_cell] = max(1 - x * search.split_values[arm], 0.0) / (rate * costs[limit_cell])
            if counts[limit_cell] > 0:  # The objective stops at the split, and the limit gives the rest.
                counts[cell] = x * search.split_ratios[arm]
                prices[arm] = 1 / rate
                saving += search.split_leader_kls[arm] / rate
                continue
        span = (search.floors[arm], _MOST_SPENT * ceiling / costs[cell])
        counts[cell], leader_kl, arm_kl = _meet(kernel, star, task, arm, x, counts[cell], span, tolerance)
        prices[arm] = min(costs[cell] / arm_kl, _MOST_PRICE * ceiling)
        saving += prices[arm] * leader_kl
        fall += 2 * (prices[arm] * prices[arm]) * leader_kl / (costs[cell] * counts[cell])
    return saving, fall
