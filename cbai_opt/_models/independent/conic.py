"""Independent metrics in CVXPY. A cross is linear in its count; an overtake is stated by its dual.

With u the arm whose raw mean falls, l the one whose mean rises, and e the tolerance:

    Gaussian   max  y gap - y^2 (sd_u^2 / n_u + sd_l^2 / n_l) / 2
    Poisson    max  mu_u n_u ln(1 + y / n_u) + mu_l n_l ln(1 - y / n_l) + y e
    gamma      max  m_u ln(1 - a / (m_u mu_u)) + m_l ln(1 + b / (m_l mu_l)) - (sqrt(b) - sqrt(a))^2 / e,
               with m = shape n, and a = b if e is 0
    Bernoulli  the non-parametric dual, on two points
"""

from typing import NamedTuple

import cvxpy as cp
import numpy as np

from ..._checks import Floats, Integers
from ..._layout import cell_at
from ..._terms.rows import RowTerms
from ..._terms.star import StarTerms
from ..alternatives import Alternatives
from ..cones import Built, Form, Piece, harmonic_piece, linear_piece, pair_entries, scaled_log, squares_over, sum_by
from ..nonparametric.conic import box_piece
from ..row_cones import Entries, box_cost, gaussian_cost, rows_form
from .families import BERNOULLI, GAUSSIAN, POISSON, divergence, variance
from .kernel import IndependentKernel


def _coin(sign: float, mean: float) -> tuple[Floats, Floats]:
    """A Bernoulli metric's two points, oriented and centred, and their probabilities."""
    return sign * np.array([[-mean], [1 - mean]]), np.array([1 - mean, mean])


def star_form(kernel: IndependentKernel, star: StarTerms, terms: Alternatives, scale: Floats) -> Form:
    """A star's terms: the crosses, and the overtakes in the form of the objective's family."""
    owners, entries = pair_entries(star, terms)
    has_overtake = np.abs(terms.shifts[entries]).sum(axis=0) > 0
    owners, entries = owners[has_overtake], entries[:, has_overtake]
    spots, shifts = terms.spots[entries], terms.shifts[entries]
    cells = cell_at(kernel.layout, spots)
    family, sign = kernel.families[0], kernel.signs[0]
    means, parameters = sign * kernel.means.ravel()[spots], kernel.parameters.ravel()[spots]

    # What is left of an entry's divergence, after its overtake, is crosses.
    overtake = np.vectorize(divergence, otypes=[float])(family, parameters, means, sign * shifts, means + sign * shifts)
    crosses = terms.divergences.copy()
    crosses[entries] -= overtake
    crosses[crosses <= 1e-9 * terms.divergences] = 0
    pieces = linear_piece(terms._replace(divergences=crosses), scale, crosses > 0)
    if not len(owners):
        return pieces

    count, values = len(terms.glr), terms.glr[owners]
    if family == GAUSSIAN:
        return pieces + harmonic_piece(count, owners, cells, scale[cells] * overtake / values)
    if family == BERNOULLI:
        supports = [[_coin(sign, mean) for mean in side] for side in means]
        gaps = (shifts[1] - shifts[0])[:, None]
        return pieces + box_piece(count, owners, cells, scale, values, supports, None, gaps)

    order = slice(None, None, int(sign))  # The upper arm first.
    overtakes = _Overtakes(count, owners, values, cells[order], means[order], np.abs(shifts[order]))
    if family == POISSON:
        return [*pieces, _poisson_piece(overtakes, scale, star.tolerances[0])]
    return [*pieces, _gamma_piece(overtakes, parameters[order], scale, star.tolerances[0])]


class _Overtakes(NamedTuple):
    """The overtakes of a positive objective, in raw units."""

    terms: int  # How many there are in all.
    owners: Integers  # Those that have an overtake,
    values: Floats  # and their evidence at x = 1.
    # [upper or lower arm, owner]:
    cells: Integers
    means: Floats
    moves: Floats


def _poisson_piece(overtakes: _Overtakes, scale: Floats, tolerance: float) -> Piece:
    count, owners, values, cells, means, moves = overtakes

    def build(x: cp.Expression, weight: Floats, tilt: Floats, gain: Floats) -> Built:
        y = cp.Variable(len(owners), nonneg=True)
        logs, cones = scaled_log(x[cells.ravel()], cp.multiply(tilt, cp.hstack([y, y])))
        total = sum_by(np.tile(owners, 2), count, cp.multiply(weight, logs))
        return total + sum_by(owners, count, cp.multiply(gain, y)), cones

    unit = scale[cells[1]] * moves[1] / (means[1] + moves[1])  # The best y at x = 1.
    unit = np.where(unit > 0, unit, scale[cells[0]] * moves[0] / np.maximum(means[0] - moves[0], moves[0]))
    tilt = np.array([[1.0], [-1.0]]) * unit / scale[cells]
    numbers = {"weight": means * scale[cells] / values, "tilt": tilt, "gain": unit * tolerance / values}
    return Piece((owners, cells), {name: value.ravel() for name, value in numbers.items()}, build)


def _gamma_piece(overtakes: _Overtakes, shapes: Floats, scale: Floats, tolerance: float) -> Piece:
    count, owners, values, cells, means, moves = overtakes

    def build(x: cp.Expression, weight: Floats, tilt: Floats, price: Floats) -> Built:
        a = cp.Variable(len(owners), nonneg=True)
        b = cp.Variable(len(owners), nonneg=True) if tolerance else a
        logs, cones = scaled_log(x[cells.ravel()], cp.multiply(tilt, cp.hstack([a, b])))
        total = sum_by(np.tile(owners, 2), count, cp.multiply(weight, logs))
        if not tolerance:
            return total, cones
        root = cp.Variable(len(owners))  # At most sqrt(a b).
        bound, more = squares_over([root], a)
        return total - sum_by(owners, count, cp.multiply(price, a + b - 2 * root)), [*cones, *more, bound <= b]

    mass = shapes * scale[cells]
    unit = (mass * moves).max(axis=0)  # About the best a and b at x = 1.
    tilt = np.array([[-1.0], [1.0]]) * unit / (mass * means)
    numbers = {"weight": mass / values, "tilt": tilt, "price": unit / values / (tolerance or 1.0)}
    return Piece((owners, cells), {name: value.ravel() for name, value in numbers.items()}, build)


def _poisson_cost(entries: Entries, means: Floats, signs: Floats) -> Built:
    """mean (rel_entr(n, n - s) - s), with s in raw units."""
    tilts = cp.multiply(signs / entries.scale, entries.adjoint)
    logs, cones = scaled_log(entries.x, -tilts)
    weights = means * entries.scale / entries.glr
    return sum_by(entries.owners, entries.terms, cp.multiply(-weights, logs + tilts)), cones


def _family_cost(kernel: IndependentKernel, family: int, entries: Entries) -> Built:
    signs = kernel.signs[entries.spots % kernel.layout.metrics]
    means = signs * kernel.means.ravel()[entries.spots]
    if family == GAUSSIAN:
        return gaussian_cost(entries, kernel.parameters.ravel()[entries.spots, None, None])
    if family == POISSON:
        return _poisson_cost(entries, means, signs)
    supports = [_coin(sign, mean) for sign, mean in zip(signs, means, strict=True)]
    down = np.where(signs > 0, means, 1 - means)
    return box_cost(entries, supports, down, 1 - down)


def form_of_rows(kernel: IndependentKernel, terms: RowTerms, table: Alternatives, scale: Floats) -> Form:
    """Terms of any shape, in which each family has its own conjugate."""

    def conjugate(entries: Entries) -> Built:
        families = kernel.families[entries.spots % kernel.layout.metrics]
        built = [_family_cost(kernel, family, entries.where(families == family)) for family in np.unique(families)]
        return sum(cost for cost, _ in built), [cone for _, cones in built for cone in cones]

    variances = np.vectorize(variance, otypes=[float])(kernel.families, kernel.parameters, kernel.signs * kernel.means)
    return rows_form(kernel, terms, table, scale, variances, conjugate)
