"""FWSR (the risk paper's Algorithm 5): the target takes a Frank-Wolfe step on the nearly least terms."""

import math
from typing import NamedTuple

import numpy as np

from ..._checks import Floats, Integers
from ..._compiled import compiled, implement, record
from ..._layout import cell_at
from ..._models.alternatives import fill_glr
from ..._models.interface import Kernel, prepare
from ..._models.measuring import closest
from ..state import Settings, State, argmin
from .common import TIE, choose, falls_back

_MOST_TERMS = 32
_ROUNDING = 1e-12  # An entry of the tableau is negative only if it is below minus this.
_NO_COLUMN = -1


@record
class FrankWolfe(NamedTuple):
    """Work arrays for the game between the cells and the nearly least terms."""

    values: Floats  # The terms at the target.
    flat_values: Floats
    tableau: Floats  # [terms and the cost row, cells and slacks and the right-hand side]
    basis: Integers  # The column that is basic in each row.


def new_frank_wolfe(state: State) -> FrankWolfe:
    if not state.target.any():  # It starts from the equal split.
        state.target[:] = state.is_open / state.is_open.sum()
    values, rows = np.zeros(state.glr.shape), min(_MOST_TERMS, state.glr.size)
    return FrankWolfe(
        values, values.ravel(), np.zeros((rows + 1, state.counts.size + rows + 1)), np.zeros(rows, np.int64)
    )


@compiled
def _start_from_slacks(tableau: Floats, basis: Integers, rows: int, cells: int) -> None:
    """Turn the payoffs into the tableau of -payoffs u + slacks = -1, with the costs of u in the row below."""
    right_side = cells + rows
    for row in range(rows):
        for column in range(cells):
            tableau[row, column] = -tableau[row, column]
        tableau[row, cells:right_side] = 0.0
        tableau[row, cells + row] = 1.0
        tableau[row, right_side] = -1.0
        basis[row] = cells + row
    tableau[rows, :cells] = 1.0
    tableau[rows, cells : right_side + 1] = 0.0


@compiled
def _next_pivot(tableau: Floats, rows: int, right_side: int) -> tuple[int, int]:
    """The most violated row, and the column that the ratio test brings in: none, if the basis is optimal."""
    leaving = 0
    for row in range(rows):
        if tableau[row, right_side] < tableau[leaving, right_side]:
            leaving = row
    entering, least = _NO_COLUMN, np.inf
    if tableau[leaving, right_side] < -_ROUNDING:
        for column in range(right_side):
            if tableau[leaving, column] < -_ROUNDING:
                ratio = tableau[rows, column] / -tableau[leaving, column]
                if ratio < least - TIE:
                    entering, least = column, ratio
    return leaving, entering


@compiled
def solve_game(tableau: Floats, basis: Integers, rows: int, cells: int, mix: Floats) -> None:
    """The mix of cells that maximises the least row, for payoffs tableau[:rows, :cells] between 1 and 3.

    It is min sum(u) subject to payoffs u >= 1, by the dual simplex method.
    """
    right_side = cells + rows
    _start_from_slacks(tableau, basis, rows, cells)
    for _ in range(20 * rows):
        leaving, entering = _next_pivot(tableau, rows, right_side)
        if entering == _NO_COLUMN:
            break
        basis[leaving] = entering
        pivot = tableau[leaving, entering]
        for column in range(right_side + 1):
            tableau[leaving, column] /= pivot
        for row in range(rows + 1):
            if row != leaving:
                factor = tableau[row, entering]
                for column in range(right_side + 1):
                    tableau[row, column] -= factor * tableau[leaving, column]
    mix[:] = 0.0
    for row in range(rows):
        if basis[row] < cells:
            mix[basis[row]] = max(tableau[row, right_side], 0.0) / -tableau[rows, right_side]


@compiled
def _direction(rule: FrankWolfe, kernel: Kernel, state: State, settings: Settings) -> bool:
    """Leave the step's direction in `gains`. Returns False if the estimates give none."""
    cells, out, tableau = state.counts.size, state.work, rule.tableau
    fill_glr(state.terms, kernel, state.target, out, rule.values)
    # A term is nearly least if it is within t^-0.9 / cells of the least. Each gives the game a row: its gradient.
    least = rule.flat_values[argmin(rule.flat_values)]
    ceiling = least + state.clock.total[0] ** -0.9 / settings.cells
    rows, largest = 0, 0.0
    while rows < rule.basis.size:
        index = argmin(rule.flat_values)
        value = rule.flat_values[index]
        if not 0 < value < ceiling:
            break
        rule.flat_values[index] = np.inf
        task, slot = divmod(index, rule.values.shape[1])
        tableau[rows, :cells] = -value
        _, size = closest(state.terms, kernel, state.target, task, slot, out, True)
        for entry in range(size):
            tableau[rows, cell_at(kernel.layout, out.spots[entry])] += out.divergences[entry]
        for cell in range(cells):
            largest = max(largest, abs(tableau[rows, cell]))
        rows += 1
    for task in range(state.least_scores.size):
        prepare(kernel, state.counts, task)  # Back from the target to the true counts.
    if not TIE * least < largest < np.inf:  # At the optimum the gradient is flat, but for rounding.
        return False
    for row in range(rows):
        for cell in range(cells):
            tableau[row, cell] = 2 + tableau[row, cell] / largest if state.is_open[cell] else 1.0
    solve_game(tableau, rule.basis, rows, cells, state.gains)
    return True


def _choose(rule: FrankWolfe, kernel: Kernel, state: State, settings: Settings) -> int:
    """Move the target a step, and sample the cell that lags furthest behind it.

    In rounds whose number is a square, the step is towards the equal split.
    """
    total = state.clock.total[0]
    explores = math.sqrt(math.ceil(total / settings.cells)) % 1 == 0 or falls_back(state, settings)
    directed = not explores and _direction(rule, kernel, state, settings)
    step = max(1.0, settings.stride * total / settings.cells)
    best, to_beat = 0, -1.0
    for cell in range(state.counts.size):
        if state.is_open[cell]:
            aim = state.gains[cell] if directed else 1 / settings.cells
            state.target[cell] += (aim - state.target[cell]) * step / (total + step)
            if state.target[cell] / state.counts[cell] > to_beat:
                best, to_beat = cell, state.target[cell] / state.counts[cell] * (1 + TIE)
    return best


implement(FrankWolfe, {choose: _choose})
