"""Any distribution on a box, in a term of any shape. For one arm, with X centred, u = s / n and t = a - u . X,

    C = n min over a of E[t - ln(1 + t)],   subject to   1 + t >= 0 at every corner of the box.

The alternative is p / (1 + t), with any missing mass on the corner that u points to.
"""

import math

from ..._compiled import compiled, implement
from ..._layout import place_of
from ..._terms.interface import Polyhedron
from .. import dual as duals
from ..dual import Dual, chain_rule, used_in_block
from ..formulas import log_excess
from .data import BoxKernel, spread_at, support
from .kernel import portfolio_regret

_SMOOTHING = 1e-11  # Rounds off the kink where u changes sign and the corner jumps. It costs this share at most.


def _begin(kernel: BoxKernel, term: Polyhedron, dual: Dual) -> float:
    for entry in range(term.shape[1]):
        task, arm, metric = place_of(kernel.layout, term.spots[entry])
        dual.down[entry] = kernel.means[task, arm, metric] - kernel.bottom[metric]
        dual.up[entry] = kernel.top[metric] - kernel.means[task, arm, metric]
    return 0.0


@compiled
def _corner(term: Polyhedron, dual: Dual, entry: int) -> tuple[float, float, float]:
    """The greatest u x over one metric's range, the centred x that gives it, and the slope of that x in u."""
    raised = lowered = False
    for row in range(term.shape[0]):
        if dual.in_play[row]:
            raised, lowered = raised or term.matrix[row, entry] > 0, lowered or term.matrix[row, entry] < 0
    tilt, half_width = dual.adjoint[entry] / dual.counts[entry], (dual.up[entry] + dual.down[entry]) / 2
    if raised and lowered:
        centre, length = dual.up[entry] - half_width, math.hypot(tilt * half_width, _SMOOTHING)
        sharpness = half_width * _SMOOTHING / length
        return tilt * centre + length, centre + tilt * half_width * half_width / length, sharpness * sharpness / length
    position = 0.0
    if raised:
        position = dual.up[entry]
    elif lowered:
        position = -dual.down[entry]
    return tilt * position, position, 0.0


@compiled
def _tilt_at(kernel: BoxKernel, dual: Dual, first: int, task: int, arm: int, point: int) -> float:
    """u . X at a point, which is left in `centred`."""
    total = 0.0
    for metric in range(kernel.layout.metrics):
        kernel.centred[metric] = kernel.points[point, metric] - kernel.means[task, arm, metric]
        total += dual.adjoint[first + metric] * kernel.centred[metric]
    return total / dual.counts[first]


@compiled
def _offset(kernel: BoxKernel, dual: Dual, first: int, task: int, arm: int, least: float) -> float:
    """The best a from `least` up: where p / (1 + t) sums to 1. Newton's method on its inverse climbs to that."""
    start, end, normaliser = support(kernel, task, arm)
    offset = max(least, 0.0)
    for point in range(start, end):  # No point can have a mass above 1.
        offset = max(offset, _tilt_at(kernel, dual, first, task, arm, point) - 1 + kernel.weights[point] * normaliser)
    for _ in range(100):
        missing = squares = spread = 0.0
        for point in range(start, end):
            t = offset - _tilt_at(kernel, dual, first, task, arm, point)
            mass = kernel.weights[point] * normaliser / (1 + t)
            missing, squares, spread = missing + mass * t, squares + mass / (1 + t), spread + mass * abs(t)
        rise = -missing * (1 - missing) / squares
        if not missing < -1e-15 * spread or offset + rise == offset:
            break
        offset += rise
    return offset


@compiled
def _conjugate_of_arm(kernel: BoxKernel, term: Polyhedron, dual: Dual, first: int) -> float:
    """C for the arm whose entries begin here. `moved` holds the corner, and then the centre of the Hessian."""
    metrics, count = kernel.layout.metrics, dual.counts[first]
    corner, centre = kernel.moved[0], kernel.moved[1]
    task, arm, _ = place_of(kernel.layout, term.spots[first])
    start, end, normaliser = support(kernel, task, arm)
    least = -1.0
    for metric in range(metrics):
        reach, corner[metric], kernel.gaps[metric] = _corner(term, dual, first + metric)
        least += reach
        dual.shifts[first + metric] = centre[metric] = 0.0
    offset = _offset(kernel, dual, first, task, arm, least)

    excess = missing = spread = squares = 0.0
    for point in range(start, end):
        t = offset - _tilt_at(kernel, dual, first, task, arm, point)
        probability = kernel.weights[point] * normaliser
        lost = probability * t / (1 + t)  # The mass that the alternative takes from this point.
        curvature = probability / ((1 + t) * (1 + t))
        own_excess = log_excess(t)
        excess += probability * own_excess
        missing += lost
        squares += curvature
        spread += spread_at(t, probability, lost, own_excess)
        for metric in range(metrics):
            dual.shifts[first + metric] -= lost * kernel.centred[metric]
            centre[metric] += curvature * kernel.centred[metric]

    on_corner = offset == least and missing > 0
    dual.divergences[first] = spread + (missing if on_corner else 0.0)
    for metric in range(metrics):
        centre[metric] = corner[metric] if on_corner else centre[metric] / squares
        dual.hessian[first + metric, :] = 0.0
        if on_corner:
            dual.shifts[first + metric] += missing * corner[metric]
            dual.hessian[first + metric, metric] = missing * kernel.gaps[metric] / count
    for point in range(start, end):
        t = offset - _tilt_at(kernel, dual, first, task, arm, point)
        curvature = kernel.weights[point] * normaliser / ((1 + t) * (1 + t) * count)
        for metric in range(metrics):
            scaled = curvature * (kernel.centred[metric] - centre[metric])
            for other in range(metrics):
                dual.hessian[first + metric, other] += scaled * (kernel.centred[other] - centre[other])
    return count * excess


def _evaluate_conjugate(kernel: BoxKernel, term: Polyhedron, dual: Dual) -> float:
    metrics, conjugate = kernel.layout.metrics, 0.0
    for first in range(0, term.shape[1], metrics):
        if used_in_block(dual, first, metrics) > 0:
            conjugate += _conjugate_of_arm(kernel, term, dual, first)
    chain_rule(kernel.layout, term, dual)
    return conjugate


def _regret_of(kernel: BoxKernel, term: Polyhedron, dual: Dual) -> float:
    metrics, total = kernel.layout.metrics, 0.0
    for first in range(0, term.shape[1], metrics):
        dimensions = used_in_block(dual, first, metrics)
        if dimensions > 0:
            total += portfolio_regret(dual.counts[first], dimensions)
    return total


implement(
    BoxKernel,
    {
        duals.begin: _begin,
        duals.evaluate_conjugate: _evaluate_conjugate,
        duals.regret_of: _regret_of,
        **duals.ENTRYWISE,
    },
)
