"""Seating an arm of weighted points. That takes a logarithm for each point and bet, so its sums are remembered."""

import math
from typing import NamedTuple

import numpy as np

from ..._checks import Floats, Integers
from ..._compiled import compiled, interpreted_as, record
from ..._compiled.vectors import add_scaled, each, sum_in_order
from ..._models.marginals import POINTS, Marginals
from .wealth import Wealth, add_point
from .weights import BETS

# Enough for both sides of 20,000 means. Beyond that, a prime keeps one metric's means from crowding into a few lines.
_MOST_LINES = 40_009
_POINTS_AT_ONCE = 16_384


@record
class Memo(NamedTuple):
    """By line: the mean and side that last used it, the arm's total weight then, and the sums of its position."""

    keys: Integers
    totals: Floats
    means: Floats
    growth: Floats

    def expected_turns(self) -> int:
        """A test reads only its own lines."""
        return 0


def new_memo(marginals: Marginals) -> Memo:
    lines = 0
    if POINTS in marginals.kinds:
        lines = min(2 * marginals.starts.size * marginals.kinds.size, _MOST_LINES)
    # No line is read before its key is set, so a large memo need not be cleared.
    return Memo(np.full(lines, -1), np.empty(lines), np.empty(lines), np.empty((lines, BETS.size)))


def _add_points_by_numpy(
    wealth: Wealth, position: int, marginals: Marginals, flat: int, metric: int, end: float, width: float
) -> None:
    own = slice(marginals.starts[flat], marginals.ends[flat])
    values, shares = abs(marginals.points[own, metric] - end) / width, marginals.weights[own] / marginals.totals[flat]
    wealth.means[position] = sum_in_order(np.append(wealth.means[position], shares * values))
    for start in range(0, values.size, _POINTS_AT_ONCE):
        block = slice(start, start + _POINTS_AT_ONCE)
        stakes = np.outer(values[block], wealth.bets)
        # NumPy's logarithm is quicker, but may differ in the last bit. It is for more points than a run interprets.
        logs = np.log1p(stakes) if values.size > _POINTS_AT_ONCE else each(math.log1p, stakes)
        wealth.growth[position] = sum_in_order(np.vstack([wealth.growth[position], shares[block, None] * logs]))


@interpreted_as(_add_points_by_numpy)
def _add_points(
    wealth: Wealth, position: int, marginals: Marginals, flat: int, metric: int, end: float, width: float
) -> None:
    total = marginals.totals[flat]
    for point in range(marginals.starts[flat], marginals.ends[flat]):
        add_point(
            wealth, position, abs(marginals.points[point, metric] - end) / width, marginals.weights[point] / total
        )


@compiled
def add_arm(wealth: Wealth, position: int, marginals: Marginals, memo: Memo, spot: int, from_top: bool) -> None:
    """Give an empty position the points of a mean's arm, as distances from one end of a range that has some width."""
    flat, metric = divmod(spot, marginals.kinds.size)
    key = 2 * spot + (1 if from_top else 0)
    line, total = key % memo.keys.size, marginals.totals[flat]
    if memo.keys[line] == key and memo.totals[line] == total:  # Any new sample changes the total.
        wealth.means[position] = memo.means[line]
        add_scaled(wealth.growth[position], 1.0, memo.growth[line])
        return

    end = marginals.top[metric] if from_top else marginals.bottom[metric]
    width = marginals.top[metric] - marginals.bottom[metric]
    _add_points(wealth, position, marginals, flat, metric, end, width)
    memo.keys[line], memo.totals[line], memo.means[line] = key, total, wealth.means[position]
    memo.growth[line, :] = 0.0
    add_scaled(memo.growth[line], 1.0, wealth.growth[position])
