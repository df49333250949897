"""Linear models in a term of any shape.

Each row is a contrast x = X'a in each *part*, that is each group and metric. C is y'My / 2, where M sums
x' Lambda^-1 x over the parts. Contrasts are taken first, so that arms with nearly equal features keep their digits.
"""

import numpy as np

from ..._checks import Floats
from ..._compiled import compiled, implement
from ..._layout import place_of, spot_of
from ..._terms.interface import Polyhedron
from .. import dual as duals
from ..dual import DISCOUNTED, PLAIN, Dual
from ..interface import Alternative
from .kernel import LinearKernel, along, group_regret, place, solve_design, whiten, widen


@compiled
def _part_of(kernel: LinearKernel, term: Polyhedron, entry: int) -> tuple[int, int]:
    task, arm, metric = place_of(kernel.layout, term.spots[entry])
    return place(kernel, task, arm)[0], metric


@compiled
def _opens_part(kernel: LinearKernel, term: Polyhedron, dual: Dual, entry: int) -> bool:
    """Whether this is the first used entry of its part."""
    for earlier in range(entry):
        if dual.used[earlier] and _part_of(kernel, term, earlier) == _part_of(kernel, term, entry):
            return False
    return dual.used[entry]


@compiled
def _contrast(kernel: LinearKernel, term: Polyhedron, row: int, part: tuple[int, int], vector: Floats) -> bool:
    """Write a row's contrast in a part. Returns whether it is anything but zero."""
    vector[:] = 0.0
    for entry in range(term.shape[1]):
        if term.matrix[row, entry] != 0 and _part_of(kernel, term, entry) == part:
            task, arm, _ = place_of(kernel.layout, term.spots[entry])
            group, line = place(kernel, task, arm)
            for i in range(kernel.ranks[group]):
                vector[i] += term.matrix[row, entry] * kernel.features[group, line, i]
    for i in range(vector.size):
        if vector[i] != 0:
            return True
    return False


@compiled
def _whitened(
    kernel: LinearKernel, term: Polyhedron, row: int, part: tuple[int, int], weighing: int, vector: Floats
) -> bool:
    """As `_contrast`, in coordinates where M is a sum of inner products. The features are even already."""
    if not _contrast(kernel, term, row, part, vector):
        return False
    if weighing == PLAIN:
        whiten(kernel, part[0], part[1], vector)
    elif weighing == DISCOUNTED:
        solve_design(kernel, part[0], part[1], vector)
        widen(kernel, part[0], part[1], vector)
    return True


def _begin(kernel: LinearKernel, term: Polyhedron, dual: Dual) -> float:
    """`dual.begin`: the curvature is the covariance of the rows, whatever the multipliers, so it is made once."""
    rows, weighing = term.shape[0], dual.weighing[0]
    first, second = kernel.solved[0], kernel.solved[1]
    dual.confined[0] = True
    dual.curvature[:rows, :rows] = 0.0
    for entry in range(term.shape[1]):
        dual.down[entry] = dual.up[entry] = np.inf
        if not _opens_part(kernel, term, dual, entry):
            continue
        part = _part_of(kernel, term, entry)
        for row in range(rows):
            if not (dual.tested[row] and _whitened(kernel, term, row, part, weighing, first)):
                continue
            for other in range(row + 1):
                if dual.tested[other] and _whitened(kernel, term, other, part, weighing, second):
                    for i in range(kernel.ranks[part[0]]):
                        dual.curvature[row, other] += first[i] * second[i]
                    dual.curvature[other, row] = dual.curvature[row, other]
    for row in range(rows):
        if dual.tested[row] and dual.curvature[row, row] == 0:  # No coefficients can move it.
            if term.gaps[row] > 0:
                return np.inf
            dual.in_play[row] = False
    return 0.0


@compiled
def _solve_part(kernel: LinearKernel, term: Polyhedron, multipliers: Floats, part: tuple[int, int]) -> float:
    """Leave in `solved[0]` how a part's coefficients shift under these multipliers. Returns twice its C."""
    total, contrast = kernel.solved[0], kernel.solved[1]
    total[:] = 0.0
    for row in range(term.shape[0]):
        if multipliers[row] != 0 and _contrast(kernel, term, row, part, contrast):
            for i in range(total.size):
                total[i] += multipliers[row] * contrast[i]
    return solve_design(kernel, part[0], part[1], total)


def _evaluate_conjugate(kernel: LinearKernel, term: Polyhedron, dual: Dual) -> float:
    """At the plain counts M may be huge along what is hardly sampled, so there the contrasts are summed first."""
    rows, conjugate = term.shape[0], 0.0
    dual.moves[:rows] = 0.0
    if dual.weighing[0] != PLAIN:
        for row in range(rows):
            for other in range(rows):
                dual.moves[row] += dual.curvature[row, other] * dual.multipliers[other]
            conjugate += dual.multipliers[row] * dual.moves[row] / 2
        return conjugate
    for entry in range(term.shape[1]):
        if not _opens_part(kernel, term, dual, entry):
            continue
        part = _part_of(kernel, term, entry)
        conjugate += _solve_part(kernel, term, dual.multipliers, part) / 2
        for row in range(rows):
            if _contrast(kernel, term, row, part, kernel.solved[1]):
                for i in range(kernel.ranks[part[0]]):
                    dual.moves[row] += kernel.solved[1, i] * kernel.solved[0, i]
    return conjugate


@compiled
def _add_shifts(kernel: LinearKernel, term: Polyhedron, dual: Dual, multipliers: Floats, out: Alternative) -> int:
    """Add how every mean of the term's parts shifts under these multipliers. Returns how many means those are."""
    size = 0
    for entry in range(term.shape[1]):
        if not _opens_part(kernel, term, dual, entry):
            continue
        group, metric = _part_of(kernel, term, entry)
        _solve_part(kernel, term, multipliers, (group, metric))
        for line in range(kernel.features.shape[1]):
            task, arm = place(kernel, group, line)
            if kernel.layout.available[task, arm]:
                out.spots[size] = spot_of(kernel.layout, task, arm, metric)
                out.shifts[size] += along(kernel, group, line, kernel.solved[0])
                size += 1
    return size


def _describe(kernel: LinearKernel, term: Polyhedron, dual: Dual, out: Alternative) -> int:
    out.shifts[:] = 0.0
    _add_shifts(kernel, term, dual, dual.multipliers, out)
    size = _add_shifts(kernel, term, dual, dual.last_step, out)
    for index in range(size):
        in_sds = out.shifts[index] / kernel.sds[place_of(kernel.layout, out.spots[index])]
        out.divergences[index] = in_sds * in_sds / 2
    return size


def _mixed_partials(kernel: LinearKernel, term: Polyhedron, dual: Dual, direction: Floats, out: Alternative) -> int:
    out.shifts[:] = 0.0
    size = _add_shifts(kernel, term, dual, dual.multipliers, out)
    for index in range(size):
        spot = place_of(kernel.layout, out.spots[index])
        out.divergences[index] = kernel.factored_at[spot] * out.shifts[index] / (kernel.sds[spot] * kernel.sds[spot])
    out.shifts[:] = 0.0
    _add_shifts(kernel, term, dual, direction, out)
    for index in range(size):
        out.divergences[index] *= out.shifts[index]
    return size


def _regret_of(kernel: LinearKernel, term: Polyhedron, dual: Dual) -> float:
    total = 0.0
    for entry in range(term.shape[1]):
        if _opens_part(kernel, term, dual, entry):
            group, metric = _part_of(kernel, term, entry)
            total += group_regret(kernel, group, metric)
    return total


def _most_moved(kernel: LinearKernel, entries: int) -> int:
    parts = entries if kernel.by_task else min(entries, kernel.layout.metrics)
    return parts * kernel.features.shape[1]


implement(
    LinearKernel,
    {
        duals.begin: _begin,
        duals.evaluate_conjugate: _evaluate_conjugate,
        duals.describe: _describe,
        duals.mixed_partials: _mixed_partials,
        duals.regret_of: _regret_of,
        duals.most_moved: _most_moved,
    },
)
