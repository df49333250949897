"""Seating an arm of weighted points. That takes a logarithm for each point and bet, so its sums are remembered."""

from typing import NamedTuple

import numpy as np

from ..._checks import Floats, Integers
from ..._compiled import compiled
from ..._compiled.vectors import add_scaled
from ..._models.marginals import POINTS, Marginals
from ..._records import record
from .wealth import Wealth, add_point
from .weights import BETS

_MOST_LINES = 61  # A prime, so that the means of one metric do not crowd into a few lines.


@record
class Memo(NamedTuple):
    """By line: the mean and side that last used it, the arm's total weight then, and the sums of its seat."""

    keys: Integers
    totals: Floats
    means: Floats
    growth: Floats


def new_memo(marginals: Marginals) -> Memo:
    lines = 0
    if POINTS in marginals.kinds:
        lines = min(2 * marginals.starts.size * marginals.kinds.size, _MOST_LINES)
    return Memo(np.full(lines, -1), np.zeros(lines), np.zeros(lines), np.zeros((lines, BETS.size)))


@compiled
def add_arm(wealth: Wealth, seat: int, marginals: Marginals, memo: Memo, spot: int, from_top: bool) -> None:
    """Give an empty seat the points of a mean's arm, as distances from one end of a range that has some width."""
    flat, metric = divmod(spot, marginals.kinds.size)
    key = 2 * spot + (1 if from_top else 0)
    line, total = key % memo.keys.size, marginals.totals[flat]
    if memo.keys[line] == key and memo.totals[line] == total:  # Any new sample changes the total.
        wealth.means[seat] = memo.means[line]
        add_scaled(wealth.growth[seat], 1.0, memo.growth[line])
        return

    end = marginals.top[metric] if from_top else marginals.bottom[metric]
    width = marginals.top[metric] - marginals.bottom[metric]
    for point in range(marginals.starts[flat], marginals.ends[flat]):
        add_point(wealth, seat, abs(marginals.points[point, metric] - end) / width, marginals.weights[point] / total)
    memo.keys[line], memo.totals[line], memo.means[line] = key, total, wealth.means[seat]
    memo.growth[line, :] = 0.0
    add_scaled(memo.growth[line], 1.0, wealth.growth[seat])
