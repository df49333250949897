"""The test of a row where only whole batches are independent: periods, or rows of sums. See docs/proofs-tables.md."""

import math
from collections.abc import Sequence

import numpy as np

from ...bets.student import student_log_wealth
from .estimates import Estimates
from .large_sample import RowEntry


def log_wealth_of_batches(task: int, bound: float, entries: Sequence[RowEntry]) -> float:
    """The entries' estimates have periods, or else their units are the batches."""
    by_period = [entry.estimated.by_period for entry in entries if entry.estimated.by_period is not None]
    return _of_periods(task, bound, entries, by_period) if by_period else _of_units(task, bound, entries)


def _of_periods(task: int, bound: float, entries: Sequence[RowEntry], by_period: Sequence[Estimates]) -> float:
    places = [(own, (task, slice(None), entry.arm)) for own, entry in zip(by_period, entries, strict=True)]
    counts, means = np.array([(own.count[place], own.mean[place]) for own, place in places]).swapaxes(0, 1)
    is_shared, coefficients = (counts > 0).all(axis=0), np.array([entry.coefficient for entry in entries])
    if not is_shared.any():
        return -math.inf
    # A small period, such as one that has just begun, is shrunk until its noise is that of the usual one.
    precisions = 1 / (coefficients**2 @ (1 / counts[:, is_shared]))
    contrasts = (bound - coefficients @ means[:, is_shared]) * np.sqrt(np.fmin(precisions / np.median(precisions), 1))
    return student_log_wealth(len(contrasts), contrasts.mean(), len(contrasts) * contrasts.var())


def _of_units(task: int, bound: float, entries: Sequence[RowEntry]) -> float:
    """Nothing pairs them, so they count as so many contrasts as the smaller arm has, with a mean that is as precise."""
    excess, variance, count = bound, 0.0, math.inf
    for entry in entries:
        own, place = entry.estimated.overall, (task, 0, entry.arm)
        if own.count[place] < 2:
            return -math.inf
        excess -= entry.coefficient * own.mean[place]
        variance += entry.coefficient**2 * own.variance[place] / own.count[place]
        count = min(count, own.count[place])
    return student_log_wealth(count, excess, count * (count - 1) * variance)
