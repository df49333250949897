"""Means that are linear in features (Theorems 4 and 6 of the risk paper).

A *group* shares coefficients, and has a row of features for each of its cells: a task's arms under
Theorem 4, and an arm's tasks under Theorem 6. With Lambda the sum of n x x' / sd^2 over a group's rows,
moving x'theta by a gap costs gap^2 / (2 x' Lambda^+ x). A promote term is the sum of that over the metrics.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ..._checks import Floats, Integers
from ..._compiled import compiled, implement, record
from ..._layout import Index, Layout, cell_of, spot_of
from ..._terms.star import StarTerms, gap, unseated_metric
from .. import interface
from ..alternatives import Alternatives
from ..formulas import PRIOR_SAMPLES, observe_means
from ..interface import Alternative
from ..pairwise import mover

DESIGN, POSTERIOR, PRIOR = range(3)  # The kinds of factor: of the counts, of the counts and the prior, of the prior.
_NO_GROUP = -1


@record
class LinearKernel(NamedTuple):
    """The features, the fitted means, and a factor of Lambda for each group and metric."""

    layout: Layout
    means: Floats
    by_task: bool  # Theorem 6: the rows are tasks.
    features: Floats  # [group, row, dimension], whitened, and zero past the group's rank.
    ranks: Integers
    sds: Floats  # [task, arm, metric]
    sums: Floats
    # Upper triangular R with R'R = Lambda, [group, metric, kind, dimension, dimension], and its counts.
    factors: Floats
    factored_at: Floats
    learns: bool  # Only a learner needs the posterior and prior kinds.
    solved: Floats  # Work: Lambda^-1 x, for the leader's group and the challenger's.
    alternative_size: int


@compiled
def place(kernel: LinearKernel, first: Index, second: Index) -> tuple[Index, Index]:
    """(group, row) from (task, arm), and back."""
    return (second, first) if kernel.by_task else (first, second)


@compiled
def _vanishing_count(kernel: LinearKernel, counts: Floats, group: int, metric: int) -> float:
    """A count too small to matter. It takes the place of zeros, so that the inverse acts as the pseudo-inverse."""
    least, most = np.inf, 0.0
    for row in range(kernel.features.shape[1]):
        task, arm = place(kernel, group, row)
        count = counts[cell_of(kernel.layout, task, arm, metric)]
        least = min(least, count or np.inf)
        most = max(most, count)
    return max(1e-14 * least, 1e-24 * most) if most > 0 else 1e-100


@compiled
def _factorise(kernel: LinearKernel, counts: Floats, group: int, metric: int, kind: int) -> None:
    """Rebuild one factor by Givens rotations, which stay accurate when the counts span many orders of magnitude."""
    factor, entering = kernel.factors[group, metric, kind], kernel.solved[0]
    rows, rank = kernel.features.shape[1], kernel.ranks[group]
    vanishing = _vanishing_count(kernel, counts, group, metric)
    factor[:, :] = 0.0
    for row in range(rows):
        task, arm = place(kernel, group, row)
        count = 0.0
        if kind != PRIOR:
            count += counts[cell_of(kernel.layout, task, arm, metric)]
        if kind != DESIGN:
            count += PRIOR_SAMPLES * rank / rows
        weight = math.sqrt(count or vanishing) / kernel.sds[task, arm, metric]
        for i in range(rank):
            entering[i] = weight * kernel.features[group, row, i]
        for i in range(rank):
            if entering[i] != 0:
                length = math.hypot(factor[i, i], entering[i])
                cosine, sine = factor[i, i] / length, entering[i] / length
                for j in range(i, rank):
                    upper = factor[i, j]
                    factor[i, j] = cosine * upper + sine * entering[j]
                    entering[j] = cosine * entering[j] - sine * upper


@compiled
def whiten(kernel: LinearKernel, group: int, metric: int, vector: Floats) -> float:
    """Replace x by R'^-1 x, and return its squared length, x' Lambda^-1 x."""
    factor, variance = kernel.factors[group, metric, DESIGN], 0.0
    for i in range(kernel.ranks[group]):
        for j in range(i):
            vector[i] -= factor[j, i] * vector[j]
        vector[i] /= factor[i, i]
        variance += vector[i] * vector[i]
    return variance


@compiled
def solve_design(kernel: LinearKernel, group: int, metric: int, vector: Floats) -> float:
    """Replace x by Lambda^-1 x, and return x' Lambda^-1 x."""
    factor, rank = kernel.factors[group, metric, DESIGN], kernel.ranks[group]
    variance = whiten(kernel, group, metric, vector)
    for i in range(rank - 1, -1, -1):
        for j in range(i + 1, rank):
            vector[i] -= factor[i, j] * vector[j]
        vector[i] /= factor[i, i]
    return variance


@compiled
def along(kernel: LinearKernel, group: int, row: int, vector: Floats) -> float:
    """The inner product of a row's features with the vector."""
    total = 0.0
    for i in range(kernel.ranks[group]):
        total += kernel.features[group, row, i] * vector[i]
    return total


@compiled
def _fit(kernel: LinearKernel, group: int, metric: int) -> None:
    """Set the group's means by weighted least squares."""
    coefficients = kernel.solved[0]
    coefficients[:] = 0.0
    for row in range(kernel.features.shape[1]):
        task, arm = place(kernel, group, row)
        sd = kernel.sds[task, arm, metric]
        weighted = kernel.sums[task, arm, metric] / (sd * sd)
        for i in range(kernel.ranks[group]):
            coefficients[i] += weighted * kernel.features[group, row, i]
    solve_design(kernel, group, metric, coefficients)
    for row in range(kernel.features.shape[1]):
        task, arm = place(kernel, group, row)
        kernel.means[task, arm, metric] = along(kernel, group, row, coefficients)


@compiled
def _update(kernel: LinearKernel, counts: Floats, task: int, fit: bool) -> None:
    """Factorise those of the task's groups whose counts have changed."""
    first, last = (0, kernel.features.shape[0]) if kernel.by_task else (task, task + 1)
    for group in range(first, last):
        for metric in range(kernel.layout.metrics):
            changed = False
            for row in range(kernel.features.shape[1]):
                own_task, arm = place(kernel, group, row)
                count = counts[cell_of(kernel.layout, own_task, arm, metric)]
                changed |= kernel.factored_at[own_task, arm, metric] != count
                kernel.factored_at[own_task, arm, metric] = count
            if changed:
                _factorise(kernel, counts, group, metric, DESIGN)
            if changed and kernel.learns:
                _factorise(kernel, counts, group, metric, POSTERIOR)
                if kernel.factors[group, metric, PRIOR, 0, 0] == 0:  # It never changes, so it is made once.
                    _factorise(kernel, counts, group, metric, PRIOR)
            if fit:
                _fit(kernel, group, metric)


@compiled
def prepare(kernel: LinearKernel, counts: Floats, task: int) -> None:
    _update(kernel, counts, task, False)


@compiled
def estimate(kernel: LinearKernel, counts: Floats, task: int) -> None:
    _update(kernel, counts, task, True)


@compiled
def star_contrast(
    kernel: LinearKernel, star: StarTerms, task: int, slot: int, metric: int
) -> tuple[float, tuple[int, int]]:
    """The variance of what must move, and the one or two groups in it. Fills `solved`."""
    arm, _, direction = mover(star, task, slot)
    group, row = place(kernel, task, arm)
    other, other_row = place(kernel, task, star.leaders[task]) if metric == 0 else (_NO_GROUP, -1)
    for i in range(kernel.features.shape[2]):
        kernel.solved[0, i] = direction * kernel.features[group, row, i]
        if other >= 0:
            kernel.solved[1, i] = -kernel.features[other, other_row, i]
        if other == group:
            kernel.solved[0, i] += kernel.solved[1, i]
    variance = solve_design(kernel, group, metric, kernel.solved[0])
    if other < 0 or other == group:
        return variance, (group, _NO_GROUP)
    return variance + solve_design(kernel, other, metric, kernel.solved[1]), (group, other)


@compiled
def _record(kernel: LinearKernel, out: Alternative, size: int, group: int, side: int, metric: int, step: float) -> int:
    """Append how a group's means shift when its coefficients move by `step` times `solved`. Returns the new size."""
    for row in range(kernel.features.shape[1]):
        task, arm = place(kernel, group, row)
        if kernel.layout.available[task, arm]:
            shift = step * along(kernel, group, row, kernel.solved[side])
            in_sds = shift / kernel.sds[task, arm, metric]
            out.spots[size] = spot_of(kernel.layout, task, arm, metric)
            out.shifts[size] = shift
            out.divergences[size] = 0.5 * in_sds * in_sds
            size += 1
    return size


@compiled
def closest(
    kernel: LinearKernel, star: StarTerms, counts: Floats, task: int, slot: int, out: Alternative, fill: bool
) -> tuple[float, int]:
    """`closest_in_star`: the term's evidence, and how many entries of `out` were filled."""
    layout = kernel.layout
    first, last = 0, layout.metrics
    unseated = unseated_metric(star, slot)
    if unseated > 0:
        first, last = unseated, unseated + 1
    value, size = 0.0, 0
    for metric in range(first, last):
        distance = gap(star, kernel.means, task, slot, metric)
        if distance <= 0:
            continue
        variance, groups = star_contrast(kernel, star, task, slot, metric)
        if variance == 0:
            return np.inf, 0
        value += distance * distance / (2 * variance)
        for side in range(2):
            if fill and groups[side] >= 0:
                size = _record(kernel, out, size, groups[side], side, metric, distance / variance)
    return value, size


@compiled
def group_regret(kernel: LinearKernel, group: int, metric: int) -> float:
    """ln det(I + P^-1 Lambda) / 2, with P the prior's precision."""
    factors, total = kernel.factors[group, metric], 0.0
    for i in range(kernel.ranks[group]):
        total += math.log(factors[POSTERIOR, i, i] / factors[PRIOR, i, i])
    return total


@compiled
def widen(kernel: LinearKernel, group: int, metric: int, vector: Floats) -> None:
    """Replace Lambda^-1 x by a vector whose squared length is the variance that a test allows x'theta."""
    factor, rank = kernel.factors[group, metric, POSTERIOR], kernel.ranks[group]
    for i in range(rank):
        vector[i] *= factor[i, i]
        for j in range(i + 1, rank):
            vector[i] += factor[i, j] * vector[j]


@compiled
def discounted(
    kernel: LinearKernel, star: StarTerms, counts: Floats, task: int, slot: int, metric: int, level: float
) -> float:
    """`discounted_in_star`: gap^2 / (2 variance) at the widened variance, less the regret of the groups that move."""
    _, groups = star_contrast(kernel, star, task, slot, metric)
    variance = regret = 0.0
    for side in range(2):
        if groups[side] >= 0:
            regret += group_regret(kernel, groups[side], metric)
            widen(kernel, groups[side], metric, kernel.solved[side])
            for i in range(kernel.ranks[groups[side]]):
                variance += kernel.solved[side, i] * kernel.solved[side, i]
    distance = gap(star, kernel.means, task, slot, metric)
    return (distance * distance / (2 * variance) if distance > 0 else 0.0) - regret


def parts_of(kernel: LinearKernel, terms: Alternatives) -> tuple[Integers, Integers]:
    """The term of each part, and the part of each entry."""
    metrics = kernel.means.shape[2]
    keys, part_of = np.unique(terms.owners * metrics + terms.spots % metrics, return_inverse=True)
    return keys // metrics, part_of


def whitened_rows(kernel: LinearKernel, group: int, metric: int, rows: Integers, sds: Floats) -> Floats:
    """Columns whose inner products are x_k' Lambda^-1 x_l / (sd_k sd_l), at the counts last prepared."""
    rank = kernel.ranks[group]
    factor = kernel.factors[group, metric, DESIGN, :rank, :rank]
    return solve_triangular(factor, kernel.features[group, rows, :rank].T / sds, trans="T", check_finite=False)


implement(
    LinearKernel,
    {
        interface.closest_in_star: closest,
        interface.discounted_in_star: discounted,
        interface.observe: observe_means,
        interface.prepare: prepare,
        interface.estimate: estimate,
    },
)
