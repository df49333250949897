"""Bets against the rows of a term, for any question and any model that describes its `Marginals`."""

import math
from typing import NamedTuple

import numpy as np

from ..._checks import Flags, Floats
from ..._compiled import compiled, record
from ..._layout import cell_at, place_of
from ..._models.interface import Kernel
from ..._models.marginals import COIN, COUNT, NORMAL, OTHER, Marginals
from ..._terms.interface import Polyhedron
from .points import Memo, add_arm, new_memo
from .skew import skew_of_row
from .wealth import (
    FIRST,
    SECOND,
    Wealth,
    add_point,
    against_one_mean,
    against_two_means,
    load_bounded,
    load_gaussian,
    load_poisson,
    new_wealth,
)
from .weights import Weights, bounded_weights, gaussian_weights, large_sample_weights, poisson_weights

NO_ENTRY = NO_METRIC = NO_SPOT = -1
# The share of an aim that is kept for the usual weights, since weighted points may not be those of a rate.
_DOUBT_ON_UNIT_RANGE, _DOUBT_ELSEWHERE = 0.15, 0.5


class Aim(NamedTuple):
    """The gap between two arms that a test was planned for, on one metric."""

    metric: int
    gap: float
    tie_share: float = 0.0  # Above 0, the gap is only a tolerance, and this share of the weights is aimed at it.


@record
class Bets(NamedTuple):
    """The samples that are bet on, and the weights."""

    marginals: Marginals
    gaussian: Weights
    bounded: Weights
    aimed: Weights
    aimed_metric: int
    wealth: Wealth
    memo: Memo


def _aimed_weights(marginals: Marginals, available: Flags, aim: Aim) -> Weights:
    kind = marginals.kinds[aim.metric]
    if kind == NORMAL:
        sds = marginals.sds[available, aim.metric]
        effect = aim.gap * math.sqrt(sds.size) / math.hypot(*sds) if sds.any() else None
        return (large_sample_weights if marginals.skews.size else gaussian_weights)(effect, aim.tie_share)
    if kind in (COIN, COUNT):
        return (bounded_weights if kind == COIN else poisson_weights)(aim.gap, tie_share=aim.tie_share)
    width = float(marginals.top[aim.metric] - marginals.bottom[aim.metric])
    if width == 0:
        return bounded_weights()
    return bounded_weights(aim.gap / width, _DOUBT_ON_UNIT_RANGE if width == 1 else _DOUBT_ELSEWHERE, aim.tie_share)


def new_bets(marginals: Marginals, available: Flags, aim: Aim | None) -> Bets:
    gaussian = large_sample_weights() if marginals.skews.size else gaussian_weights()
    usual = (marginals, gaussian, bounded_weights())
    work = (new_wealth(), new_memo(marginals))
    if aim is None:
        return Bets(*usual, gaussian_weights(), NO_METRIC, *work)
    return Bets(*usual, _aimed_weights(marginals, available, aim), aim.metric, *work)


@compiled
def weights_for(bets: Bets, metric: int) -> Weights:
    """The weights of a test whose first mean is of this metric."""
    if metric == bets.aimed_metric:
        return bets.aimed
    if bets.marginals.kinds[metric] == NORMAL:
        return bets.gaussian
    return bets.bounded


@compiled
def load_arm(bets: Bets, kernel: Kernel, counts: Floats, position: int, spot: int, coefficient: float) -> None:
    """Load the arm of a mean that has this coefficient in the row."""
    layout, marginals, wealth = kernel.layout, bets.marginals, bets.wealth
    task, arm, metric = place_of(layout, spot)
    count = float(counts[cell_at(layout, spot)])
    if marginals.kinds[metric] == NORMAL:
        load_gaussian(wealth, position, count, abs(coefficient) * marginals.sds[task, arm, metric])
        return
    if marginals.kinds[metric] == COUNT:
        is_negated = (coefficient > 0) == (marginals.top[metric] > 0)
        load_poisson(wealth, position, count, abs(coefficient), abs(kernel.means[task, arm, metric]), is_negated)
        return

    width = marginals.top[metric] - marginals.bottom[metric]
    load_bounded(wealth, position, count, abs(coefficient) * width)
    null_end = marginals.top[metric] if coefficient > 0 else marginals.bottom[metric]  # To the row: there y is 0.
    if marginals.kinds[metric] == COIN:
        add_point(wealth, position, 1.0, abs(kernel.means[task, arm, metric] - null_end))
    elif width > 0:
        add_arm(wealth, position, marginals, bets.memo, spot, coefficient > 0)


@compiled
def entries_to_bet_on(bets: Bets, kernel: Kernel, term: Polyhedron, row: int) -> tuple[int, int]:
    """The row's one entry and NO_ENTRY, or its two entries if they are of different arms. Else NO_ENTRY twice."""
    first, second = NO_ENTRY, NO_ENTRY
    for entry in range(term.shape[1]):
        if term.matrix[row, entry] == 0:
            continue
        _, arm, metric = place_of(kernel.layout, term.spots[entry])
        if bets.marginals.kinds[metric] == OTHER or second != NO_ENTRY:
            return NO_ENTRY, NO_ENTRY
        if first == NO_ENTRY:
            first = entry
        elif arm == place_of(kernel.layout, term.spots[first])[1]:
            return NO_ENTRY, NO_ENTRY
        else:
            second = entry
    return first, second


@compiled
def log_wealth_of_means(
    bets: Bets, kernel: Kernel, counts: Floats, first: tuple[int, float], second: tuple[int, float], gap: float
) -> float:
    """The log wealth against a row that the estimates miss by this gap. Each mean is a spot and its coefficient."""
    if not gap > 0:
        return -np.inf
    weights = weights_for(bets, place_of(kernel.layout, first[0])[2])
    load_arm(bets, kernel, counts, FIRST, first[0], first[1])
    if second[0] == NO_SPOT:
        return against_one_mean(bets.wealth, weights, gap)
    load_arm(bets, kernel, counts, SECOND, second[0], second[1])
    return against_two_means(bets.wealth, weights, gap)


@compiled
def log_wealth(bets: Bets, kernel: Kernel, counts: Floats, term: Polyhedron, row: int) -> float:
    """The log wealth against a row. It is -inf if the row holds at the estimates, or if bets do not cover it."""
    first, second = entries_to_bet_on(bets, kernel, term, row)
    if first == NO_ENTRY:
        return -np.inf
    other = (NO_SPOT, 0.0) if second == NO_ENTRY else (term.spots[second], term.matrix[row, second])
    return log_wealth_of_means(
        bets, kernel, counts, (term.spots[first], term.matrix[row, first]), other, term.gaps[row]
    )


@compiled
def skew_of(bets: Bets, kernel: Kernel, counts: Floats, term: Polyhedron, row: int) -> float:
    """Under the asymptotic model: the skew of the row's estimate, as a multiple of what is allowed."""
    variance = signed = unsigned = 0.0
    for entry in range(term.shape[1]):
        place = place_of(kernel.layout, term.spots[entry])
        root = math.sqrt(counts[cell_at(kernel.layout, term.spots[entry])])
        error = term.matrix[row, entry] * bets.marginals.sds[place] / root
        third = bets.marginals.skews[place] / root * error * error * error
        variance, signed, unsigned = variance + error * error, signed + third, unsigned + abs(third)
    return skew_of_row(variance, signed, unsigned)
