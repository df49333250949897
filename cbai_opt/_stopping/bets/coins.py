"""The bets on 0/1 outcomes for Python, on counts."""

import numpy as np

from ..._checks import Floats
from ..._compiled import entry_point
from .wealth import Wealth, add_point, against_one_mean, against_two_means, new_wealth, seat_bounded
from .weights import Weights


@entry_point
def _against_coins(wealth: Wealth, weights: Weights, excess: float, arms: Floats) -> float:
    for seat in range(len(arms)):
        count, rate, coefficient = arms[seat, 0], arms[seat, 1], arms[seat, 2]
        seat_bounded(wealth, seat, count, abs(coefficient))
        add_point(wealth, seat, 1.0, 1 - rate if coefficient > 0 else rate)
    if len(arms) == 1:
        return against_one_mean(wealth, weights, excess)
    return against_two_means(wealth, weights, excess)


def coin_log_wealth(excess: float, arms: list[tuple[float, float, float]], weights: Weights) -> float:
    """The log wealth against a row on one or two arms, each a count, a rate and its coefficient in the row."""
    return float(_against_coins(new_wealth(), weights, excess, np.array(arms, float)))
