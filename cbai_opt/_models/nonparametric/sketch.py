"""A few of an arm's points that stand for all of them, so that a step of the loop need not pass over every value.

By Caratheodory's theorem, any weighted points can be cut to m of them, with new weights, so that m given sums stay as
they are. The sums kept here are the moments on which the evidence mostly depends: each metric's first five, and all the
covariances. A sketch is close, but it errs to either side, so it only steers: no stop rests on it.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..._checks import Floats, Integers
from ..._compiled import compiled, record
from ..._compiled.vectors import add_scaled

_HIGHEST_POWER = 5
_FEW_VALUES = 32  # An arm with no more distinct points than this is never sketched.
_ROUNDING = 1e-13


@record
class Sketcher(NamedTuple):
    """The moments to keep, and work arrays. Moment 0 is the total weight."""

    # By moment, which is an earlier one times a metric:
    earlier: Integers
    factors: Integers
    table: Floats  # [moment, point]: the point's part in the moment.
    basis: Integers  # By row of the reduced table: the point that it stands for.


def room_of_a_sketch(metrics: int) -> int:
    """The points that a sketch holds before it is cut back, which is twice the number of its moments."""
    return 2 * (1 + metrics * _HIGHEST_POWER + metrics * (metrics - 1) // 2)


def rooms(sizes: Integers, metrics: int) -> Integers:
    """The points to keep for arms that have so many distinct ones: all of them, or a sketch's."""
    room = room_of_a_sketch(metrics)
    return np.where(sizes > max(room, _FEW_VALUES), room, sizes)


def new_sketcher(metrics: int) -> Sketcher:
    products = [(0, 0), *((0, metric) for metric in range(metrics))]
    products += [(1 + first, second) for first, second in combinations(range(metrics), 2)]
    for metric in range(metrics):
        lower_power = 1 + metric
        for _ in range(_HIGHEST_POWER - 1):
            products.append((lower_power, metric))
            lower_power = len(products) - 1
    earlier, factors = np.array(products).T.copy()
    return Sketcher(earlier, factors, np.zeros((len(products), room_of_a_sketch(metrics))), np.zeros_like(earlier))


NO_SKETCHER = new_sketcher(0)


@compiled
def _tabulate(sketcher: Sketcher, points: Floats) -> None:
    """Fill in the table, with each metric scaled to run from -1 to 1."""
    table, (size, metrics) = sketcher.table, points.shape
    table[0, :] = 1.0
    for metric in range(metrics):
        low = high = points[0, metric]
        for point in range(size):
            low, high = min(low, points[point, metric]), max(high, points[point, metric])
        half_width = (high - low) / 2 or 1.0
        for point in range(size):
            table[1 + metric, point] = (points[point, metric] - low) / half_width - 1
    for moment in range(1 + metrics, table.shape[0]):
        earlier, factor = table[sketcher.earlier[moment]], table[1 + sketcher.factors[moment]]
        for point in range(size):
            table[moment, point] = earlier[point] * factor[point]


@compiled
def _pivot(sketcher: Sketcher, row: int, point: int) -> None:
    """Make this row stand for this point, by a step of Gauss-Jordan elimination."""
    table = sketcher.table
    own, scale = table[row], 1 / table[row, point]
    for column in range(own.size):
        own[column] *= scale
    for other in range(table.shape[0]):
        if other != row and table[other, point] != 0:
            add_scaled(table[other], -table[other, point], own)
    sketcher.basis[row] = point


@compiled
def _choose_basis(sketcher: Sketcher) -> None:
    """Reduce the table, so that each column says how to make its point's moments from those of the basis."""
    table = sketcher.table
    for row in range(table.shape[0]):
        greatest = 0
        for point in range(table.shape[1]):
            if abs(table[row, point]) > abs(table[row, greatest]):
                greatest = point
        if abs(table[row, greatest]) > _ROUNDING:
            _pivot(sketcher, row, greatest)
        else:  # The earlier moments fix this one, as the mean of a 0/1 metric fixes its square's.
            table[row, :] = 0.0
            sketcher.basis[row] = -1


@compiled
def _hand_over(sketcher: Sketcher, weights: Floats, point: int) -> None:
    """Move a point's weight onto the basis. If that empties a point of the basis first, this one takes its place."""
    table, basis = sketcher.table, sketcher.basis
    amount, emptied = weights[point], -1
    for row in range(basis.size):
        if basis[row] == point:
            return
        if table[row, point] < -_ROUNDING and weights[basis[row]] + amount * table[row, point] < 0:
            amount, emptied = -weights[basis[row]] / table[row, point], row
    weights[point] -= amount
    for row in range(basis.size):
        if basis[row] >= 0:
            weights[basis[row]] = max(weights[basis[row]] + amount * table[row, point], 0.0)
    if emptied >= 0:
        weights[basis[emptied]] = 0.0
        _pivot(sketcher, emptied, point)


@compiled
def cut_back(sketcher: Sketcher, points: Floats, weights: Floats) -> int:
    """Cut a full sketch to half of its points or fewer, which come first. Returns how many they are."""
    _tabulate(sketcher, points)
    _choose_basis(sketcher)
    for point in range(weights.size):
        _hand_over(sketcher, weights, point)
    kept = 0
    for point in range(weights.size):
        if weights[point] > 0:
            weights[kept] = weights[point]
            for metric in range(points.shape[1]):
                points[kept, metric] = points[point, metric]
            kept += 1
    return kept
