"""Any distribution on a box, in CVXPY: the dual in `newton`, with an exponential cone for each point.

    promote = max over y >= 0 and a + b = g'y of  n_leader E ln(1 + (a + y_0 R) / n_leader)
                                                 + n_j E ln(1 + (b - y'X) / n_j)

Of the polyhedron's faces, y >= 0 leaves one corner for each arm that can bind.
"""

import cvxpy as cp
import numpy as np

from ..._checks import Floats, Integers
from ..._terms.rows import RowTerms
from ..._terms.star import StarTerms
from ..alternatives import Alternatives
from ..cones import Built, Form, Piece, all_but, linear_piece, pair_entries, picking, promotion_gaps, scaled_log, sum_by
from ..row_cones import Entries, box_cost, rows_form
from .data import BoxKernel


def _centred_support(kernel: BoxKernel, flat_arm: int) -> tuple[Floats, Floats]:
    """An arm's points, less their mean, and their probabilities."""
    span = slice(kernel.starts[flat_arm], kernel.ends[flat_arm])
    mean = kernel.means.reshape(-1, kernel.layout.metrics)[flat_arm]
    return kernel.points[span] - mean, kernel.weights[span] / kernel.totals[flat_arm]


def form_of_rows(kernel: BoxKernel, terms: RowTerms, table: Alternatives, scale: Floats) -> Form:
    """Terms of any shape, with a cone for each point of each arm that a term moves."""
    metrics = kernel.layout.metrics
    supports = {arm: _centred_support(kernel, arm) for arm in np.flatnonzero(kernel.layout.available).tolist()}
    variances = np.zeros((kernel.layout.available.size, metrics))
    for arm, (centred, probabilities) in supports.items():
        variances[arm] = probabilities @ centred**2

    def conjugate(entries: Entries) -> Built:
        down, up = (kernel.means - kernel.bottom).ravel(), (kernel.top - kernel.means).ravel()
        blocks = [supports[arm] for arm in (entries.spots[::metrics] // metrics).tolist()]
        return box_cost(entries, blocks, down[entries.spots], up[entries.spots])

    return rows_form(kernel, terms, table, scale, variances, conjugate)


def star_form(kernel: BoxKernel, star: StarTerms, terms: Alternatives, scale: Floats) -> Form:
    """A star's terms: the promote terms as above, and the rest linear in their counts."""
    metrics = kernel.layout.metrics
    owners, entries = pair_entries(star, terms)
    pieces = linear_piece(terms, scale, all_but(terms, entries))
    if not len(owners):
        return pieces
    cells, means = terms.cells[entries], kernel.means.reshape(-1, metrics)

    supports = [[_centred_support(kernel, cell) for cell in side] for side in cells]
    reach = (means[cells[0], 0] - kernel.bottom[0], kernel.top - means[cells[1]])
    gaps = promotion_gaps(kernel, star, terms, owners)
    return pieces + box_piece(len(terms.glr), owners, cells, scale, terms.glr[owners], supports, reach, gaps)


def box_piece(
    count: int,
    owners: Integers,
    cells: Integers,
    scale: Floats,
    values: Floats,
    supports: list[list[tuple[Floats, Floats]]],
    reach: tuple[Floats, Floats] | None,
    gaps: Floats,
) -> Form:
    """`supports` is centred points and their probabilities, [leader or challenger][owner].

    `reach` is how far each leader's objective is from the bottom, and each challenger's metrics from the top.
    It is None if those corners are among the points, whose cones then bound the tilts.
    """
    size, metrics = gaps.shape
    sides = [support for side in supports for support in side]
    side_of = np.repeat(np.arange(2 * size), [len(probabilities) for _, probabilities in sides])
    owner_of, side_cells = side_of % size, cells.ravel()
    pair_of = np.tile(np.arange(size), 2)

    def build(x: cp.Expression, weight: Floats, slope: Floats, corner: Floats | None = None) -> Built:
        y, a = cp.Variable((metrics, size), nonneg=True), cp.Variable((1, size))
        duals = cp.vstack([y, a])

        def tilts(slopes: Floats, of_owners: Integers) -> cp.Expression:
            return cp.sum(cp.multiply(slopes, duals @ picking(of_owners, size).T), axis=0)

        logs, cones = scaled_log(picking(side_cells[side_of], x.size) @ x, tilts(slope, owner_of))
        if corner is not None:
            cones.append(picking(side_cells, x.size) @ x + tilts(corner, pair_of) >= 0)
        return sum_by(owners[owner_of], count, cp.multiply(weight, logs)), cones

    objective_only = np.arange(metrics) == 0
    centred = np.concatenate([points for points, _ in sides])
    probabilities = np.concatenate([probabilities for _, probabilities in sides])
    slope = np.where(side_of[:, None] < size, centred * objective_only, -centred) / scale[side_cells[side_of], None]
    spread = np.zeros((size, metrics))
    np.add.at(spread, owner_of, (probabilities * scale[side_cells[side_of]])[:, None] * slope**2)
    unit = values[:, None] / np.maximum(np.sqrt(values[:, None] * spread) + np.abs(gaps), 1e-100)

    def in_duals(slopes: Floats, of_sides: Integers) -> Floats:
        """[y or a, point]: the scaled tilts' coefficients, with b = g'y - a put in."""
        owner, is_leader, counts = of_sides % size, of_sides < size, scale[side_cells[of_sides]]
        of_b = np.where(is_leader[:, None], 0.0, gaps[owner] / counts[:, None])
        of_a = np.where(is_leader, 1.0, -1.0) * values[owner] / counts
        return np.vstack([((slopes + of_b) * unit[owner]).T, of_a])

    weight = probabilities * scale[side_cells[side_of]] / values[owner_of]
    numbers = {"weight": weight, "slope": in_duals(slope, side_of)}
    if reach is not None:
        corner = -np.vstack([reach[0][:, None] * objective_only, reach[1]]) / scale[side_cells, None]
        numbers["corner"] = in_duals(corner, np.arange(2 * size))
    return [Piece((owners, cells, side_of), numbers, build)]
