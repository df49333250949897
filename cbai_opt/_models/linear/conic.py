"""Linear models in CVXPY. Each metric of a term, a *part*, is

    max over y and u of  y gap - sum_k sd_k^2 u_k^2 / (2 n_k),   with X'u = y x in each of its groups.

That equals gap^2 / (2 x' Lambda^+ x) but needs no inverse, which matters: optimal designs are singular.
"""

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..._checks import Floats, Integers
from ..._layout import cell_at
from ..._terms.rows import RowTerms
from ..._terms.star import StarTerms
from ..alternatives import Alternatives
from ..cones import Built, Form, Piece, squares_over, sum_by
from ..row_cones import Entries, rows_form
from .kernel import LinearKernel, parts_of, place


def star_form(kernel: LinearKernel, star: StarTerms, terms: Alternatives, scale: Floats) -> Form:
    """A star's terms, each as the sum of its parts. A *block* is one group of one part."""
    owners, part_of = parts_of(kernel, terms)
    used = scale[terms.cells] > 0
    part_of, spots, cells = part_of[used], terms.spots[used], terms.cells[used]
    tasks, arms, _ = np.unravel_index(spots, kernel.means.shape)
    groups, rows = place(kernel, tasks, arms)
    keys, block_of = np.unique(part_of * len(kernel.ranks) + groups, return_inverse=True)
    block_parts, dimensions = keys // len(kernel.ranks), kernel.features.shape[2]

    def build(x: cp.Expression, share: Floats, design: Floats, direction: Floats) -> Built:
        y, u = cp.Variable(len(owners)), cp.Variable(len(cells))
        penalty, cones = squares_over([u], x[cells])
        parts = cp.multiply(share, 2 * y - sum_by(part_of, len(owners), penalty))
        balances = [
            sum_by(block_of, len(keys), cp.multiply(design[:, i], u)) == cp.multiply(direction[:, i], y[block_parts])
            for i in range(dimensions)
        ]
        return sum_by(owners, len(terms.glr), parts), cones + balances

    # In these units y = 1 and u = best are optimal at x = 1, so they also give the direction x.
    weights = np.sqrt(scale[cells]) / kernel.sds.ravel()[spots]
    best = weights * terms.shifts[used]
    squares = np.bincount(part_of, best**2)
    design = weights[:, None] * kernel.features[groups, rows]
    norms, direction = np.zeros((2, len(keys), dimensions))
    np.add.at(norms, block_of, design**2)
    design /= np.sqrt(np.where(norms > 0, norms, 1.0))[block_of]
    np.add.at(direction, block_of, design * (best / np.sqrt(squares[part_of]))[:, None])
    numbers = {"share": squares / 2 / terms.glr[owners], "design": design, "direction": direction}
    return [Piece((owners, part_of, cells), numbers, build)]


def _by_dimension(features: Floats, parts: Integers, part_count: int) -> sparse.csr_array:
    """The matrix that takes a number for each row of features to X'u in each part."""
    size, dimensions = features.shape
    places = (parts[:, None] * dimensions + np.arange(dimensions)).ravel(), np.repeat(np.arange(size), dimensions)
    return sparse.csr_array((features.ravel(), places), shape=(part_count * dimensions, size))


def form_of_rows(kernel: LinearKernel, terms: RowTerms, table: Alternatives, scale: Floats) -> Form:
    """C is the least sum of sd^2 u^2 / (2 n) over u with X'u = X's, in each group and metric of a term."""
    shape = kernel.means.shape

    def conjugate(entries: Entries) -> Built:
        tasks, arms, metrics = np.unravel_index(entries.spots, shape)
        groups, rows = place(kernel, tasks, arms)
        parts, part_of = np.unique(np.column_stack([entries.owners, groups, metrics]), axis=0, return_inverse=True)
        own_parts, own_rows = np.indices((len(parts), kernel.features.shape[1])).reshape(2, -1)
        owners, own_groups, own_metrics = parts[own_parts].T
        spots = np.ravel_multi_index((*place(kernel, own_groups, own_rows), own_metrics), shape)
        cells = cell_at(kernel.layout, spots)

        units = np.sqrt(2 * scale[cells] * table.glr[owners]) / kernel.sds.ravel()[spots]
        u = cp.Variable(len(spots))
        design = _by_dimension(units[:, None] * kernel.features[own_groups, own_rows], own_parts, len(parts))
        contrasts = _by_dimension(kernel.features[groups, rows], part_of.ravel(), len(parts))
        norms = np.sqrt(design.power(2).sum(axis=1))
        balance = cp.multiply(1 / np.where(norms > 0, norms, 1.0), design @ u - contrasts @ entries.adjoint) == 0
        costs, cones = squares_over([u], entries.every_x[cells])
        return sum_by(owners, entries.terms, costs), [*cones, balance]

    return rows_form(kernel, terms, table, scale, np.zeros(shape), conjugate)
