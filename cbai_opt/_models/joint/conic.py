"""Known covariance in CVXPY. With g the gaps, C the challenger's covariance and v the leader's variance,

promote = max over y >= 0 of  g'y - y'Cy / (2 n_j) - v y_0^2 / (2 n_leader).
"""

import cvxpy as cp
import numpy as np

from ..._checks import Floats
from ..._terms.rows import RowTerms
from ..._terms.star import StarTerms
from ..alternatives import Alternatives
from ..cones import Built, Form, Piece, all_but, linear_piece, pair_entries, promotion_gaps, squares_over, sum_by
from ..row_cones import Entries, gaussian_cost, rows_form
from .covariance import square_root
from .kernel import JointKernel


def star_form(kernel: JointKernel, star: StarTerms, terms: Alternatives, scale: Floats) -> Form:
    """A star's terms: the promote terms as above, and the rest linear in their counts."""
    metrics = kernel.layout.metrics
    owners, entries = pair_entries(star, terms)
    pieces = linear_piece(terms, scale, all_but(terms, entries))
    if not len(owners):
        return pieces
    cells, size = terms.cells[entries], len(owners)

    def build(x: cp.Expression, gain: Floats, leader_root: Floats, arm_root: Floats) -> Built:
        y = cp.Variable((size, metrics), nonneg=True)
        rows = [
            cp.sum(cp.multiply(arm_root[:, column * metrics : (column + 1) * metrics], y), axis=1)
            for column in range(metrics)
        ]
        arm_cost, arm_cones = squares_over(rows, x[cells[1]])
        leader_cost, leader_cones = squares_over([cp.multiply(leader_root, y[:, 0])], x[cells[0]])
        promote = cp.sum(cp.multiply(gain, y), axis=1) - arm_cost - leader_cost
        return sum_by(owners, len(terms.glr), promote), arm_cones + leader_cones

    values, gaps = terms.glr[owners, None], promotion_gaps(kernel, star, terms, owners)
    leader, arm = kernel.covariances.reshape(-1, metrics, metrics)[cells] / (2 * scale[cells, None, None])
    spread = np.diagonal(arm, axis1=1, axis2=2).copy()
    spread[:, 0] += leader[:, 0, 0]
    # In these units neither a penalty's nor a gain's coefficient is much above 1.
    unit = values / np.maximum(np.sqrt(values * spread) + np.abs(gaps), 1e-300)
    numbers = {
        "gain": gaps * unit / values,
        "leader_root": np.sqrt(leader[:, 0, 0] / values[:, 0]) * unit[:, 0],
        "arm_root": (square_root(arm) * (unit / np.sqrt(values))[..., None]).mT.reshape(size, -1),
    }
    return [*pieces, Piece((owners, cells), numbers, build)]


def form_of_rows(kernel: JointKernel, terms: RowTerms, table: Alternatives, scale: Floats) -> Form:
    """Terms of any shape, in which an arm's adjoint s costs s'Cs / (2 n)."""
    metrics = kernel.layout.metrics
    roots = square_root(kernel.covariances).reshape(-1, metrics, metrics)

    def conjugate(entries: Entries) -> Built:
        return gaussian_cost(entries, roots[entries.spots[::metrics] // metrics])

    return rows_form(kernel, terms, table, scale, np.diagonal(kernel.covariances, axis1=2, axis2=3), conjugate)
