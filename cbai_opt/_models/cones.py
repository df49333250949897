"""Pieces for stating evidence terms in CVXPY, vectorised and scaled.

The variable is x = counts / scale, and each term is divided by its value at x = 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from .._checks import Flags, Floats, Integers
from .._terms.star import StarTerms, gap
from .alternatives import Alternatives
from .interface import Kernel

Built = tuple[cp.Expression, list[cp.Constraint]]  # An expression, and the constraints that give it its meaning.


@dataclass(frozen=True)
class Piece:
    """A summand of the vector of terms. `build(x, **numbers)` also takes Parameters for the numbers.

    Pieces with equal `structure` differ only in their numbers, so that one compiled problem serves both.
    """

    structure: tuple[Any, ...]
    numbers: dict[str, Floats]
    build: Callable[..., Built]


Form = list[Piece]


def picking(chosen: Integers, count: int) -> sparse.csr_array:
    """The matrix that picks these of `count` entries. CVXPY reduces a product with it sooner than an index."""
    size = len(chosen)
    return sparse.csr_array((np.ones(size), chosen, np.arange(size + 1)), shape=(size, count))


def sum_by(owners: Integers, count: int, values: cp.Expression) -> cp.Expression:
    """Entry i is the sum of the values whose owner is i."""
    return picking(owners, count).T @ values


def squares_over(rows: list[cp.Expression], x: cp.Expression) -> Built:
    """Elementwise, a bound on the rows' sum of squares over x: rotated second-order cones."""
    bound = cp.Variable(x.size)
    return bound, [cp.SOC(bound + x, cp.vstack([*(2 * row for row in rows), bound - x]), axis=0)]


def scaled_log(x: cp.Expression, t: cp.Expression) -> Built:
    """Elementwise, a bound under x ln(1 + t / x), which is -rel_entr(x, x + t): exponential cones.

    As a variable, it may be weighted by a Parameter even where t holds others.
    """
    bound = cp.Variable(x.size)
    return bound, [cp.ExpCone(bound, x, x + t)]


def shares(terms: Alternatives, scale: Floats) -> Floats:
    """Each entry's share of its term's value at x = 1."""
    return scale[terms.cells] * terms.divergences / terms.glr[terms.owners]


def linear_piece(terms: Alternatives, scale: Floats, chosen: Flags) -> Form:
    """The chosen entries, whose divergence does not depend on the counts: n d(mean, limit)."""
    owners, cells = terms.owners[chosen], terms.cells[chosen]

    def build(x: cp.Expression, share: Floats) -> Built:
        return sum_by(owners, len(terms.glr), cp.multiply(share, x[cells])), []

    if not chosen.any():
        return []
    return [Piece((owners, cells), {"share": shares(terms, scale)[chosen]}, build)]


def harmonic_piece(count: int, owners: Integers, cells: Integers, share: Floats) -> Form:
    """The Gaussian overtake, max over y of y gap - y^2 (sd_i^2 / n_i + sd_j^2 / n_j) / 2.

    Scaled, it is max over y of 2 y (w_i + w_j) - w_i y^2 / x_i - w_j y^2 / x_j, with w the cells' shares
    of the term. `cells` and `share` are [leader or challenger, owner].
    """

    def build(x: cp.Expression, share: Floats) -> Built:
        y = cp.Variable(len(owners))
        both = cp.hstack([y, y])
        penalty, cones = squares_over([both], x[cells.ravel()])
        return sum_by(np.tile(owners, 2), count, cp.multiply(share, 2 * both - penalty)), cones

    if not len(owners):
        return []
    return [Piece((owners, cells), {"share": share.ravel()}, build)]


def pair_entries(star: StarTerms, terms: Alternatives) -> tuple[Integers, Integers]:
    """For a pairwise model: the terms that have a leader and a challenger, and their objective entries."""
    owners = np.flatnonzero((terms.slots < star.arms) & (star.leaders[terms.tasks] >= 0))
    first = np.searchsorted(terms.owners, owners)
    return owners, np.stack([first + star.limits.size, first])


def all_but(terms: Alternatives, entries: Integers) -> Flags:
    """The entries with some divergence, other than these."""
    chosen = terms.divergences > 0
    chosen[entries] = False
    return chosen


def harmonic_form(star: StarTerms, terms: Alternatives, scale: Floats) -> Form:
    """Pairwise terms as if they were Gaussian, with the same value and gradient at x = 1."""
    owners, entries = pair_entries(star, terms)
    share = shares(terms, scale)[entries]
    crosses = linear_piece(terms, scale, all_but(terms, entries))
    return crosses + harmonic_piece(len(terms.glr), owners, terms.cells[entries], share)


def promotion_gaps(kernel: Kernel, star: StarTerms, terms: Alternatives, owners: Integers) -> Floats:
    """[owner, metric], for promote terms that have a leader."""
    places = zip(terms.tasks[owners], terms.slots[owners], strict=True)
    return np.array([[gap(star, kernel.means, *place, m) for m in range(kernel.means.shape[2])] for place in places])
