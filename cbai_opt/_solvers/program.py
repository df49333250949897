"""The exact convex program, for people to read and extend."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .. import _checks as checks
from .._errors import InputError
from .._instance import Instance, problem_of
from .._models.alternatives import open_alternatives
from .._models.guess import first_guess
from .._questions.terms import Term
from .solve import solve

if TYPE_CHECKING:
    import cvxpy as cp


@dataclass(frozen=True)
class Program:
    """Minimise the cost of `counts` subject to `evidence >= 1`.

    `counts` is samples per nat, in the weights' shape; at the optimum they sum to H*. `evidence` is a vector
    aligned with `terms`. It holds dual variables, so its value is exact only for the terms that bind.
    """

    problem: cp.Problem
    counts: cp.Expression
    evidence: cp.Expression
    terms: tuple[Term, ...]


def program(instance: Instance) -> Program:
    """The lower bound as a disciplined convex program, scaled so that CVXPY alone solves it well.

    Args:
        instance: The question, put to arms whose means are given.

    Examples:
        >>> import cvxpy as cp
        >>> import cbai_opt as cb
        >>> bound = cb.program(cb.Instance(cb.Maximize(cb.Gaussian([1.0, 0.0]))))
        >>> mine = cp.Problem(bound.problem.objective, [*bound.problem.constraints, bound.counts[0, 0, 0] >= 6])
        >>> round(float(mine.solve(cp.CLARABEL, canon_backend="SCIPY")), 3)
        9.0
    """
    import cvxpy as cp

    from .conic import numbers_of, scaled_terms

    model = problem_of(instance).model
    if obstacle := model.lacks_conic_form(instance._problem.terms_of(instance._problem.answers)):
        raise InputError(f"{obstacle} solve(instance, method='conic') uses cutting planes instead.")
    solution = solve(instance, method="direct")
    if solution.cause is not None:
        raise InputError(f"There is no program to solve: {solution.cause}")
    kernel, terms = model.kernel(), solution._terms
    checks.within_limit("cones in a conic program", model.cone_count(terms))
    scale = first_guess(kernel, terms)
    table = open_alternatives(kernel, scale, terms)
    x, form = cp.Variable(scale.size, nonneg=True, name="x"), model.conic(kernel, terms, table, scale)
    scaled, constraints = scaled_terms(form, x, numbers_of(form))
    # Sharing H* evenly between the primal and the dual variables keeps Clarabel's defaults accurate.
    size = math.sqrt(solution.characteristic_cost)
    objective = cp.Minimize((instance._problem.design.costs * scale / size) @ x)
    problem = cp.Problem(objective, [scaled >= size / table.values, *constraints])
    counts = cp.reshape(cp.multiply(scale / size, x), instance.weights_shape, order="C")
    named = tuple(map(solution._label, table.tasks, table.slots))
    return Program(problem, counts, cp.multiply(table.values / size, scaled), named)
