"""The nearest point, in Mahalanobis distance, at which some metrics reach given levels.

Metrics are pushed up one at a time, while those pushed before stay at or above their levels. The path is
piecewise linear: between events, the *held* metrics sit on their levels and the rest follow by regression.
The tableau is the correlation matrix swept on the held metrics, so a singular matrix needs no inverse.
All is in units of each metric's sd.
"""

from typing import NamedTuple

import numpy as np

from ..._checks import Flags, Floats
from ..._compiled import compiled, record

NO_VARIANCE = 1e-13  # A conditional variance this small is rounding error.


@record
class Path(NamedTuple):
    """A point on the path. All but the tableau are by metric."""

    tableau: Floats
    units: Floats  # The sds.
    levels: Floats  # How far each metric has to move.
    moves: Floats  # How far it has moved.
    multipliers: Floats
    held: Flags


def new_path(metrics: int) -> Path:
    units, levels, moves, multipliers = np.zeros((4, metrics))
    return Path(np.zeros((metrics, metrics)), units, levels, moves, multipliers, np.zeros(metrics, np.bool_))


@compiled
def start(path: Path, covariance: Floats) -> None:
    """Begin at the means, with no metric held. The caller sets the levels."""
    for row in range(path.units.size):
        path.units[row] = np.sqrt(covariance[row, row]) or 1.0
        path.moves[row] = path.multipliers[row] = 0.0
        path.held[row] = False
        for column in range(row + 1):
            correlation = covariance[row, column] / (path.units[row] * path.units[column])
            path.tableau[row, column] = path.tableau[column, row] = correlation


@compiled
def toggle(path: Path, pivot: int) -> None:
    """Hold a free metric, or free a held one."""
    tableau, size = path.tableau, path.units.size
    inverse = 1 / tableau[pivot, pivot]
    for row in range(size):
        for column in range(size):
            if row != pivot and column != pivot:
                tableau[row, column] -= tableau[row, pivot] * tableau[pivot, column] * inverse
    for row in range(size):
        tableau[row, pivot] = tableau[pivot, row] = tableau[row, pivot] * abs(inverse)
    tableau[pivot, pivot] = -inverse
    path.held[pivot] = not path.held[pivot]


@compiled
def next_event(path: Path, pushed: int, enforced: int) -> tuple[float, float, int]:
    """The pushed metric's conditional variance, how far its multiplier can grow, and who then changes.

    Metrics 1 to `enforced` - 1 must stay at or above their levels.
    """
    variance = path.tableau[pushed, pushed] if path.tableau[pushed, pushed] > NO_VARIANCE else 0.0
    step, changing = np.inf, -1
    for metric in range(1, enforced):
        slope, room = path.tableau[metric, pushed], np.inf
        if path.held[metric] and slope > NO_VARIANCE:
            room = path.multipliers[metric] / slope
        elif not path.held[metric] and slope < 0 < variance and path.tableau[metric, metric] > NO_VARIANCE:
            room = (path.levels[metric] - path.moves[metric]) / slope
        if room < step:
            step, changing = max(room, 0.0), metric
    return variance, step, changing


@compiled
def advance(path: Path, pushed: int, variance: float, step: float) -> float:
    """Raise the pushed metric's multiplier by `step`. Returns the growth of the squared distance."""
    growth = variance * step * (2 * path.multipliers[pushed] + step)
    for metric in range(path.units.size):
        if path.held[metric]:
            path.multipliers[metric] -= step * path.tableau[metric, pushed]
        elif variance > 0:
            path.moves[metric] += step * path.tableau[metric, pushed]
    path.multipliers[pushed] += step
    return growth


@compiled
def most_events(path: Path) -> int:
    """Far more than a path takes, unless rounding makes it cycle."""
    return 50 * path.units.size


@compiled
def reach_levels(path: Path) -> float:
    """Bring metrics 1, 2, ... to their levels. Returns the squared distance: inf if they are out of reach."""
    distance = 0.0
    for pushed in range(1, path.units.size):
        for _ in range(most_events(path)):
            short = path.levels[pushed] - path.moves[pushed]
            if short <= 1e-14 * abs(path.levels[pushed]) and path.multipliers[pushed] == 0:
                break
            variance, step, changing = next_event(path, pushed, pushed)
            if variance > 0 and short <= variance * step:
                distance += advance(path, pushed, variance, short / variance)
                toggle(path, pushed)
                break
            if changing < 0:
                return np.inf
            distance += advance(path, pushed, variance, step)
            toggle(path, changing)
        else:
            return np.nan
    return distance
