"""The Gaussian tests for Python, on arrays of summaries. A row is refuted when its log wealth reaches the level."""

import numpy as np
from numpy.typing import ArrayLike

from ..._checks import Floats
from ..._compiled import entry_point
from .wealth import FIRST, SECOND, Wealth, against_one_mean, against_two_means, load_gaussian, new_wealth
from .weights import Weights, gaussian_weights


@entry_point
def _fill(wealth: Wealth, weights: Weights, rows: Floats, results: Floats) -> None:
    """Each of `rows` is an excess, and then a count and an sd for each of one or two arms."""
    for index in range(results.size):
        row = rows[index]
        load_gaussian(wealth, FIRST, row[1], row[2])
        if row.size == 3:
            results[index] = against_one_mean(wealth, weights, row[0])
        else:
            load_gaussian(wealth, SECOND, row[3], row[4])
            results[index] = against_two_means(wealth, weights, row[0])


def gaussian_log_wealth(
    excess: ArrayLike, *arms: tuple[ArrayLike, ArrayLike], weights: Weights | None = None
) -> Floats:
    """The log wealth against rows on one mean, or on the means of two arms. All arrays are broadcast together.

    Args:
        excess: By how much the estimates break the row: b - a . means, for the row a . means >= b.
        arms: For each of one or two arms, its count and the sd of one sample times the size of its coefficient.
        weights: Of the bets; by default `gaussian_weights()`.

    Returns:
        A number that a true row ever brings to x with chance at most exp(-x). It is -inf where an input is NaN
        or an sd is zero.
    """
    columns = np.broadcast_arrays(excess, *(column for arm in arms for column in arm))
    rows = np.stack(columns, axis=-1, dtype=float).reshape(-1, len(columns))
    results = np.empty(len(rows))
    _fill(new_wealth(), weights or gaussian_weights(), np.ascontiguousarray(rows), results)
    return results.reshape(columns[0].shape)
