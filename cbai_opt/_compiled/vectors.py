"""Arithmetic on whole vectors. Machine code loops over them, and interpreted kernels leave the loop to NumPy.

Both take the same steps in the same order, so they agree to the last bit.
"""

import math
from collections.abc import Callable

import numpy as np

from .._checks import Floats
from .functions import interpreted_as


def each(function: Callable[[float], float], values: Floats) -> Floats:
    """For NumPy forms: a function from `math`, on each value. NumPy's own functions may round differently."""
    return np.fromiter(map(function, values.ravel().tolist()), float, values.size).reshape(values.shape)


def sum_in_order(terms: Floats) -> Floats:
    """For NumPy forms: the sum over the first axis, as a loop adds it. Along the last, `sum` adds in pairs."""
    return terms.cumsum()[-1] if terms.ndim == 1 else np.ascontiguousarray(terms).sum(axis=0)


def _add_scaled(target: Floats, factor: float, values: Floats) -> None:
    target += factor * values


@interpreted_as(_add_scaled)
def add_scaled(target: Floats, factor: float, values: Floats) -> None:
    """target += factor * values."""
    for index in range(target.size):
        target[index] += factor * values[index]


def _add_scaled_log1p(target: Floats, factor: float, scale: float, values: Floats) -> None:
    target += factor * each(math.log1p, scale * values)


@interpreted_as(_add_scaled_log1p)
def add_scaled_log1p(target: Floats, factor: float, scale: float, values: Floats) -> None:
    """target += factor * ln(1 + scale * values), where no product is negative."""
    for index in range(target.size):
        target[index] += factor * math.log1p(scale * values[index])


def _dot(first: Floats, second: Floats) -> Floats:
    return sum_in_order(first * second)


@interpreted_as(_dot)
def dot(first: Floats, second: Floats) -> float:
    """The sum of the products, of which there is at least one."""
    total = first[0] * second[0]
    for index in range(1, first.size):
        total += first[index] * second[index]
    return total
