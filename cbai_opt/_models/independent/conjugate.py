"""Independent metrics in a term of any shape. With u = s / count, a mean shifts to where d'(mean, m) = u:

    Gaussian  sd^2 u          Poisson  mean u / (1 - u)          Bernoulli  the root of shift = u m (1 - m)

A row on one mean, or a plain overtake, that shares no mean with another row has a closed form in every family.
So has any such row on two Gaussian means.
"""

import math

import numpy as np

from ..._compiled import compiled, implement
from ..._terms.interface import Polyhedron
from .. import dual as duals
from ..dual import Dual, chain_rule, is_in_play
from .families import BERNOULLI, GAUSSIAN, divergence, ends, mixture, variance
from .kernel import IndependentKernel
from .overtake import Side, overtake

_ROUNDED_ZERO = 1e-12  # A Poisson mean of zero has a kink in C, which a mean this share of the gap rounds off.


@compiled
def _entry(kernel: IndependentKernel, term: Polyhedron, dual: Dual, entry: int) -> tuple[int, float, Side]:
    """An entry's family, its sign, and its numbers in raw units."""
    spot = term.spots[entry]
    metric = spot % kernel.layout.metrics
    sign = kernel.signs[metric]
    side = Side(dual.counts[entry], kernel.parameters.flat[spot], sign * kernel.means.flat[spot])
    return kernel.families[metric], sign, side


@compiled
def _two_entries(term: Polyhedron, row: int) -> tuple[int, int]:
    """A row's one or two entries, with -1 for none. Both are -1 if it has more."""
    first = second = -1
    for entry in range(term.shape[1]):
        if term.matrix[row, entry] == 0:
            continue
        if second >= 0:
            return -1, -1
        if first < 0:
            first = entry
        else:
            second = entry
    return first, second


@compiled
def _is_alone(term: Polyhedron, dual: Dual, row: int) -> bool:
    """Whether no other tested row has any of this row's means."""
    if term.apart[0]:
        return True
    for entry in range(term.shape[1]):
        if term.matrix[row, entry] == 0:
            continue
        for other in range(term.shape[0]):
            if other != row and dual.tested[other] and term.matrix[other, entry] != 0:
                return False
    return True


@compiled
def _settle_cross(kernel: IndependentKernel, term: Polyhedron, dual: Dual, row: int, entry: int) -> float:
    family, sign, side = _entry(kernel, term, dual, entry)
    dual.shifts[entry] = term.gaps[row] / term.matrix[row, entry]
    target = sign * term.bounds[row] / term.matrix[row, entry]
    dual.divergences[entry] = divergence(family, side.parameter, side.mean, sign * dual.shifts[entry], target)
    return side.samples * dual.divergences[entry]


@compiled
def _record_move(dual: Dual, entry: int, family: int, sign: float, side: Side, shift: float, kl: float) -> float:
    """Note how one mean of an overtake shifts, in raw units. Returns the size of the adjoint that this takes."""
    dual.shifts[entry], dual.divergences[entry] = sign * shift, kl
    spread = variance(family, side.parameter, side.mean + shift)
    if not spread > 0:
        return 0.0
    # shift times the variance's slope, by a difference that is exact for the built-in families.
    halfway = variance(family, side.parameter, side.mean + shift / 2)
    growth = 3 * spread - 4 * halfway + variance(family, side.parameter, side.mean)
    dual.hessian[entry, 0] = spread / (side.samples * max(1 - growth / spread, 1e-10))
    return side.samples * abs(shift) / spread


@compiled
def _settle_overtake(
    kernel: IndependentKernel, term: Polyhedron, dual: Dual, row: int, falling: int, rising: int
) -> float:
    family, sign, upper = _entry(kernel, term, dual, falling)
    lower, size = _entry(kernel, term, dual, rising)[2], abs(term.matrix[row, rising])
    fall, rise, upper_kl, lower_kl = overtake(family, upper, lower, term.gaps[row] / size, term.bounds[row] / size)
    upper_adjoint = _record_move(dual, falling, family, sign, upper, -fall, upper_kl)
    lower_adjoint = _record_move(dual, rising, family, sign, lower, rise, lower_kl)
    dual.multipliers[row] = max(upper_adjoint, lower_adjoint) / size
    return upper.samples * upper_kl + lower.samples * lower_kl


@compiled
def _settle_gaussians(
    kernel: IndependentKernel, term: Polyhedron, dual: Dual, row: int, first: int, second: int
) -> float:
    """gap^2 / (2 v), with v the variance of the row's estimate."""
    spread = 0.0
    for entry in (first, second):
        sd = kernel.parameters.flat[term.spots[entry]]
        dual.hessian[entry, 0] = sd * sd / dual.counts[entry]
        spread += term.matrix[row, entry] * dual.hessian[entry, 0] * term.matrix[row, entry]
    dual.multipliers[row] = term.gaps[row] / spread
    for entry in (first, second):
        adjoint = dual.multipliers[row] * term.matrix[row, entry]
        dual.shifts[entry] = dual.hessian[entry, 0] * adjoint
        dual.divergences[entry] = adjoint * dual.shifts[entry] / (2 * dual.counts[entry])
    return dual.multipliers[row] * term.gaps[row] / 2


@compiled
def _settle(kernel: IndependentKernel, term: Polyhedron, dual: Dual, row: int) -> float:
    """If the row, on its own, has a closed form, take it out of play, and return its evidence."""
    first, second = _two_entries(term, row)
    if first < 0:
        return 0.0
    if term.gaps[row] <= 0:
        dual.in_play[row] = False
        return 0.0
    if second < 0:
        dual.in_play[row] = False
        return _settle_cross(kernel, term, dual, row, first)
    metric, other_metric = term.spots[first] % kernel.layout.metrics, term.spots[second] % kernel.layout.metrics
    if kernel.families[metric] == GAUSSIAN and kernel.families[other_metric] == GAUSSIAN:
        dual.in_play[row] = False
        return _settle_gaussians(kernel, term, dual, row, first, second)
    if metric != other_metric or term.matrix[row, first] != -term.matrix[row, second]:
        return 0.0
    dual.in_play[row] = False
    if term.matrix[row, first] * kernel.signs[metric] > 0:
        first, second = second, first
    return _settle_overtake(kernel, term, dual, row, first, second)


@compiled
def _settle_by_widest_gap(kernel: IndependentKernel, term: Polyhedron, dual: Dual) -> float:
    """Often the alternative of the row furthest away meets all the others in play. Then it is the closest."""
    widest = -1
    for row in range(term.shape[0]):
        if dual.in_play[row] and term.gaps[row] > 0 and (widest < 0 or term.gaps[row] > term.gaps[widest]):
            widest = row
    if widest < 0:
        return 0.0
    evidence = _settle(kernel, term, dual, widest)
    suffices = not dual.in_play[widest]
    for row in range(term.shape[0]):
        if suffices and dual.in_play[row]:
            move = 0.0
            for entry in range(term.shape[1]):
                move += term.matrix[row, entry] * dual.shifts[entry]
            suffices = move > term.gaps[row]
    if suffices:
        dual.in_play[:] = False
        return evidence
    dual.in_play[widest], dual.multipliers[widest] = True, 0.0  # `evaluate_conjugate` writes the shifts anew.
    return 0.0


def _begin(kernel: IndependentKernel, term: Polyhedron, dual: Dual) -> float:
    for entry in range(term.shape[1]):
        family, sign, side = _entry(kernel, term, dual, entry)
        bottom, top = ends(family)
        below, above = side.mean - bottom, top - side.mean
        dual.down[entry], dual.up[entry] = (below, above) if sign > 0 else (above, below)
    evidence = 0.0
    for row in range(term.shape[0]):
        if dual.tested[row] and _is_alone(term, dual, row):
            evidence += _settle(kernel, term, dual, row)
    return evidence + _settle_by_widest_gap(kernel, term, dual)


@compiled
def _bernoulli_shift(mean: float, tilt: float) -> tuple[float, float]:
    """The shift at u = tilt, and its derivative in u."""
    spread, slack = mean * (1 - mean), 1 - tilt * (1 - 2 * mean)
    root = math.sqrt(slack * slack + 4 * tilt * tilt * spread)
    if root == 0:
        return 0.0, 0.0
    shift = 2 * tilt * spread / (slack + root) if slack > 0 else (root - slack) / (2 * tilt)
    return shift, (mean + shift) * (1 - mean - shift) / root


@compiled
def _least_gap(term: Polyhedron, entry: int) -> float:
    """The least distance from an entry to a row that is not met exactly, or else 1."""
    least = np.inf
    for row in range(term.shape[0]):
        if term.matrix[row, entry] != 0 and term.gaps[row] != 0:
            least = min(least, abs(term.gaps[row] / term.matrix[row, entry]))
    return least if least < np.inf else 1.0


def _evaluate_conjugate(kernel: IndependentKernel, term: Polyhedron, dual: Dual) -> float:
    """Shift each mean to answer its adjoint, and return the sum of n (u shift - divergence)."""
    conjugate = 0.0
    for entry in range(term.shape[1]):
        if not is_in_play(term, dual, entry):
            continue
        family, sign, side = _entry(kernel, term, dual, entry)
        mean, tilt = side.mean, sign * dual.adjoint[entry] / side.samples
        if family == GAUSSIAN:
            shift_rate = side.parameter * side.parameter
            shift = shift_rate * tilt
        elif family == BERNOULLI:
            shift, shift_rate = _bernoulli_shift(mean, tilt)
        else:  # Poisson. `IndependentModel.check_terms` keeps the other families out of play.
            if tilt >= 1:
                return np.inf
            mean = mean or _ROUNDED_ZERO * _least_gap(term, entry)
            shift, shift_rate = mean * tilt / (1 - tilt), mean / ((1 - tilt) * (1 - tilt))
        dual.shifts[entry], dual.hessian[entry, 0] = sign * shift, shift_rate / side.samples
        dual.divergences[entry] = divergence(family, side.parameter, mean, shift, mean + shift)
        conjugate += side.samples * (tilt * shift - dual.divergences[entry])
    chain_rule(kernel.layout, term, dual)
    return conjugate if conjugate > -np.inf else np.inf


def _regret_of(kernel: IndependentKernel, term: Polyhedron, dual: Dual) -> float:
    total = 0.0
    for entry in range(term.shape[1]):
        if dual.used[entry]:
            family, _, side = _entry(kernel, term, dual, entry)
            dual.counts[entry], regret = mixture(family, side.parameter, side.mean, side.samples)
            total += regret
    return total


implement(
    IndependentKernel,
    {
        duals.begin: _begin,
        duals.evaluate_conjugate: _evaluate_conjugate,
        duals.regret_of: _regret_of,
        **duals.ENTRYWISE,
    },
)
