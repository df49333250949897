"""A small dense quadratic program, by a primal active-set method.

    maximise  gradient'd - d'Hd / 2   subject to   slack + rows d >= 0,

where the slacks are 0 or more. The *binding* rows hold with equality, and *locked* ones always do.
"""

from typing import NamedTuple

import numpy as np

from ..._checks import Flags, Floats, Integers
from ..._compiled import compiled, record

_RIDGE = 1e-13  # Keeps the step finite along directions in which the points do not vary.


@record
class Quadratic(NamedTuple):
    """The program's numbers, which the caller fills in, and the `step` that solves it."""

    hessian: Floats
    gradient: Floats
    units: Floats  # Of the variables: the Hessian in these units has a diagonal of about 1, or 0.
    rows: Floats
    slacks: Floats
    binding: Flags
    locked: Flags
    step: Floats
    # Work: the optimality conditions, which unknown each of their columns holds, and the unknowns' values.
    system: Floats
    unknowns: Integers
    solution: Floats


def new_quadratic(variables: int, rows: int) -> Quadratic:
    size = variables + rows
    return Quadratic(
        hessian=np.zeros((variables, variables)),
        gradient=np.zeros(variables),
        units=np.zeros(variables),
        rows=np.zeros((rows, variables)),
        slacks=np.zeros(rows),
        binding=np.zeros(rows, np.bool_),
        locked=np.zeros(rows, np.bool_),
        step=np.zeros(variables),
        system=np.zeros((size, size + 1)),
        unknowns=np.zeros(size, np.int64),
        solution=np.zeros(size),
    )


@compiled
def _swap_columns(qp: Quadratic, size: int, first: int, second: int) -> None:
    if first != second:
        qp.unknowns[first], qp.unknowns[second] = qp.unknowns[second], qp.unknowns[first]
        for row in range(size):
            qp.system[row, first], qp.system[row, second] = qp.system[row, second], qp.system[row, first]


@compiled
def _choose_pivot(qp: Quadratic, tight: int, pivot: int) -> None:
    """Bring the next pivot onto the diagonal, in the order of the null-space method.

    Each of the `tight` rows first removes the variable that it weighs most. The multipliers go next, and the free
    variables last. Pivoting on the Hessian first would square the condition number of nearly parallel rows.
    """
    system, variables = qp.system, qp.step.size
    size, best = variables + tight, pivot
    if pivot < tight:
        for column in range(pivot + 1, variables):
            if abs(system[pivot, column]) > abs(system[pivot, best]):
                best = column
        _swap_columns(qp, size, pivot, best)
        return
    if pivot < 2 * tight:
        _swap_columns(qp, size, pivot, variables + pivot - tight)
    for row in range(pivot + 1, size):
        if abs(system[row, pivot]) > abs(system[best, pivot]):
            best = row
    if best != pivot:
        for column in range(pivot, size + 1):
            system[pivot, column], system[best, column] = system[best, column], system[pivot, column]


@compiled
def _eliminate(qp: Quadratic, tight: int) -> None:
    """Gaussian elimination of `system`, whose last column is the right-hand side, into `solution`."""
    system, size = qp.system, qp.step.size + tight
    for unknown in range(size):
        qp.unknowns[unknown] = unknown
    for pivot in range(size):
        _choose_pivot(qp, tight, pivot)
        for row in range(pivot + 1, size):
            if system[row, pivot] != 0 and system[pivot, pivot] != 0:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(pivot + 1, size + 1):
                    system[row, column] -= factor * system[pivot, column]
    for pivot in range(size - 1, -1, -1):
        rest = system[pivot, size]
        for column in range(pivot + 1, size):
            rest -= system[pivot, column] * system[column, size]
        system[pivot, size] = rest / system[pivot, pivot] if system[pivot, pivot] != 0 else 0.0
        qp.solution[qp.unknowns[pivot]] = system[pivot, size]


@compiled
def _solve_on_face(qp: Quadratic) -> None:
    """Put in `solution` the optimum with the binding rows tight, in `units`, and then those rows' multipliers."""
    variables, tight = qp.step.size, 0
    for row in range(qp.slacks.size):
        tight += qp.binding[row]
    size = variables + tight
    qp.system[:tight, variables:size] = 0.0
    line = 0
    for row in range(qp.slacks.size):
        if qp.binding[row]:
            for j in range(variables):
                qp.system[line, j] = qp.system[tight + j, variables + line] = -qp.rows[row, j] * qp.units[j]
            qp.system[line, size] = qp.slacks[row]
            line += 1
    for i in range(variables):
        for j in range(variables):
            qp.system[tight + i, j] = qp.hessian[i, j] * qp.units[i] * qp.units[j]
        qp.system[tight + i, i] += _RIDGE
        qp.system[tight + i, size] = qp.gradient[i] * qp.units[i]
    _eliminate(qp, tight)


@compiled
def _decrement(qp: Quadratic) -> float:
    """gradient'd at the optimum, which is d'Hd plus each binding row's multiplier times its slack.

    If those rows had no slack we take d'Hd, which has no cancellation. But a step that a row cuts short may gain much
    where the objective has no curvature at all, as when an arm's points are all alike.
    """
    slope, curvature = 0.0, 0.0
    for i in range(qp.step.size):
        slope += qp.gradient[i] * qp.step[i]
        in_units = qp.step[i] / qp.units[i]
        curvature += _RIDGE * in_units * in_units
        for j in range(qp.step.size):
            curvature += qp.step[i] * qp.hessian[i, j] * qp.step[j]
    for row in range(qp.slacks.size):
        if qp.binding[row] and not qp.locked[row] and qp.slacks[row] > 0:
            return max(slope, curvature)
    return curvature


@compiled
def maximise(qp: Quadratic) -> float:
    """Leave the optimum in `step`, and return its `_decrement`. The rows marked binding must have no slack."""
    variables, rows = qp.step.size, qp.slacks.size
    qp.step[:] = 0.0
    released = -1
    for _ in range(10 * rows):
        _solve_on_face(qp)
        fraction, blocking = 1.0, -1
        for row in range(rows):
            if not qp.binding[row]:
                now = then = qp.slacks[row]
                for j in range(variables):
                    now += qp.rows[row, j] * qp.step[j]
                    then += qp.rows[row, j] * qp.solution[j] * qp.units[j]
                if then < 0 and max(now, 0.0) < fraction * (now - then):
                    fraction, blocking = max(now, 0.0) / (now - then), row
        for j in range(variables):
            qp.step[j] += fraction * (qp.solution[j] * qp.units[j] - qp.step[j])
        if blocking >= 0:
            qp.binding[blocking] = True
            if blocking == released and fraction == 0:  # Its multiplier was negative by rounding only.
                break
            continue
        line, lowest, released = variables, 0.0, -1
        for row in range(rows):
            if qp.binding[row]:
                if not qp.locked[row] and qp.solution[line] < lowest:
                    lowest, released = qp.solution[line], row
                line += 1
        if released < 0:
            break
        qp.binding[released] = False
    return _decrement(qp)
