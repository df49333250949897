"""`solve`: choose the answers to aim for, run a solver, and certify what it returns."""

import itertools
import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._checks import Floats
from .._errors import CertificateWarning, InputError, one_of
from .._instance import Instance, problem_of
from .._models.alternatives import equal_counts, values_at
from .._models.base import Model
from .._models.interface import Kernel
from .._questions.inquiry import Answers
from .._terms.interface import Terms
from .certificate import PROMISED_WIDTH, Plan, certify, new_plan
from .direct import solve_directly
from .shares import ShareLimits, share_limits
from .solution import Diagnostics, Solution

METHODS = ("auto", "conic", "direct")
_CONES_IN_A_SECOND = 6_000
_CONES_OF_FEW_ROWS = 400  # Past this, listed terms take the conic method several times as long as the direct one.
_MOST_COMBINATIONS = 256
_ROUNDING = 1e-12  # The interval is widened by this, for the rounding in its own formulas.


class _Attempt(NamedTuple):
    """A certified plan for one answer in each task."""

    answers: Answers
    terms: Terms
    plan: Plan
    low: float
    high: float
    diagnostics: Diagnostics


def _easiest_answers(instance: Instance, kernel: Kernel) -> tuple[Answers, float]:
    """Each task's correct answer of least time, and a lower bound that holds for all the correct ones."""
    easiest, costs, inquiry = instance._problem.answers, instance._problem.design.costs, instance._problem.inquiry
    least = np.full((2, len(easiest)), np.inf)
    for answers, is_new in inquiry.rounds(inquiry.choices(kernel.means)):
        terms = instance._problem.terms_of(answers).only(is_new)
        plan, _, _ = solve_directly(instance._problem.model, kernel, costs, terms, np.zeros(costs.size))
        bounds = np.where(is_new, certify(kernel, costs, terms, plan, False), np.inf)
        easiest = np.where(bounds[1] < least[1] * (1 - _ROUNDING), answers, easiest)
        least = np.minimum(least, bounds)
    return easiest, float(least[0].sum())


def _blocked_plan(kernel: Kernel, terms: Terms, limits: ShareLimits) -> Plan | None:
    """Under weight constraints, the plan if it is plain that no samples are needed, or that none suffice."""
    everywhere = equal_counts(kernel) * limits.inside.max()
    unhindered, values = values_at(kernel, everywhere, terms), values_at(kernel, limits.inside, terms)
    starved = values <= 1e-12 * unhindered * limits.inside[limits.inside > 0].min() / limits.inside.max()
    starved &= unhindered < np.inf
    if not starved.any() and unhindered.min() < np.inf:
        return None
    plan = new_plan(np.zeros(limits.inside.size), *values.shape)
    plan.multipliers[0][starved] = 1.0
    return plan


def run_method(
    model: Model,
    kernel: Kernel,
    costs: Floats,
    terms: Terms,
    method: str,
    limits: ShareLimits | None = None,
    problems: dict[Any, Any] | None = None,
) -> tuple[Plan, Diagnostics]:
    """The direct solver, started under the conic method from Clarabel's answer."""
    start = np.zeros(costs.size)
    program = status = value = None
    if method == "conic" and 0 < values_at(kernel, equal_counts(kernel), terms).min() < np.inf:
        from .conic import solve_conic

        outcome = solve_conic(model, kernel, costs, terms, limits, problems)
        program, status = outcome.program, outcome.status
        if outcome.counts is not None:
            start, value = outcome.counts.copy(), float(np.where(costs < np.inf, costs, 0.0) @ outcome.counts)
    plan, algorithm, steps = solve_directly(model, kernel, costs, terms, start, limits)
    return plan, Diagnostics(
        program=program, status=status, solver_value=value, refinement=algorithm, refinement_steps=steps
    )


def _solve_for(
    instance: Instance, kernel: Kernel, answers: Answers, method: str, limits: ShareLimits | None
) -> _Attempt:
    model, costs, terms = instance._problem.model, instance._problem.design.costs, instance._problem.terms_of(answers)
    if limits is not None:
        costs = np.where(limits.inside > 0, costs, np.inf)
        if (blocked := _blocked_plan(kernel, terms, limits)) is not None:
            time = math.inf if blocked.multipliers.any() else 0.0
            nothing = Diagnostics(program=None, status=None, solver_value=None, refinement=None, refinement_steps=0)
            return _Attempt(answers, terms, blocked, time, time, nothing)
    plan, diagnostics = run_method(model, kernel, costs, terms, method, limits)
    low, high = certify(kernel, costs, terms, plan, model.couples_tasks, limits).sum(axis=1).tolist()
    if method == "conic" and low < high * (1 - PROMISED_WIDTH):
        # Clarabel's counts can be a worse start than none, where the optimum leaves a cell empty.
        afresh = _solve_for(instance, kernel, answers, "direct", limits)
        if afresh.low >= afresh.high * (1 - PROMISED_WIDTH):
            refinement = {key: afresh.diagnostics[key] for key in ("refinement", "refinement_steps")}
            return afresh._replace(diagnostics=Diagnostics(diagnostics | refinement))
    return _Attempt(answers, terms, plan, low, high, diagnostics)


def _solve_each_combination(instance: Instance, kernel: Kernel, method: str, limits: ShareLimits | None) -> _Attempt:
    """Where the tasks are coupled, every combination of correct answers has to be tried."""
    choices = instance._problem.inquiry.choices(kernel.means)
    if (combinations := math.prod(map(len, choices))) > _MOST_COMBINATIONS:
        raise InputError(
            f"There are {combinations:,} combinations of correct answers. Under weight_constraints or the "
            f"linear-tasks model the limit is {_MOST_COMBINATIONS}. Use smaller tolerances, or fewer tasks."
        )
    every = map(instance._problem.inquiry.gather, itertools.product(*choices))
    attempts = [_solve_for(instance, kernel, answers, method, limits) for answers in every]
    return min(attempts, key=lambda attempt: attempt.high)._replace(low=min(attempt.low for attempt in attempts))


def _solve_easiest(instance: Instance, kernel: Kernel, method: str, limits: ShareLimits | None) -> _Attempt:
    if not instance._problem.times_easiest_answer:
        return _solve_for(instance, kernel, instance._problem.answers, method, limits)
    if limits is not None or instance._problem.model.couples_tasks:
        return _solve_each_combination(instance, kernel, method, limits)
    answers, lowest = _easiest_answers(instance, kernel)
    attempt = _solve_for(instance, kernel, answers, method, None)
    return attempt._replace(low=min(attempt.low, lowest))


def _interval(low: float, high: float) -> tuple[float, float]:
    if not low <= high * (1 + PROMISED_WIDTH / 10):  # A contradiction: neither end can be trusted.
        low, high = 0.0, math.inf
    low, high = min(low, high) * (1 - _ROUNDING), max(low, high) * (1 + _ROUNDING)
    if low < high * (1 - PROMISED_WIDTH):
        warnings.warn(
            f"The certificate did not close: H* is only known to lie between {low:.10g} and {high:.10g}.",
            CertificateWarning,
            stacklevel=3,
        )
    return low, high


def solve(
    instance: Instance, *, method: str = "auto", weight_constraints: Callable[[Any], Any] | None = None
) -> Solution:
    """The characteristic time H* and the optimal split, with a certified interval.

    Args:
        instance: The question, put to arms whose means are given.
        method: "conic" (the CVXPY program, then refined), "direct" (the structured solver), or "auto", which is
            conic unless the program is large.
        weight_constraints: A function from the weights to a list of affine CVXPY constraints, as in
            `lambda w: [cp.sum(w[0, 0]) >= 0.1]`.

    Examples:
        >>> import cbai_opt as cb
        >>> solution = cb.solve(cb.Instance(cb.Maximize(cb.Gaussian([1.0, 0.0]))))
        >>> round(solution.characteristic_time, 6), solution.weights.round(6).ravel().tolist()
        (8.0, [0.5, 0.5])
    """
    answers, model = problem_of(instance, may_share_items=True).answers, instance._problem.model
    if method not in METHODS:
        method = one_of(method, METHODS, "method")
    if (items := instance._problem.items) is not None:
        from .paired import solve_paired

        return solve_paired(instance, items, "direct" if method == "auto" else method, weight_constraints)
    if method == "auto":
        most_cones = _CONES_IN_A_SECOND if instance._problem.is_star else _CONES_OF_FEW_ROWS
        method = "conic" if model.cone_count(instance._problem.terms_of(answers)) <= most_cones else "direct"
    limits = None
    if weight_constraints is not None:
        limits = share_limits(weight_constraints, instance.weights_shape, instance._problem.design.open_cells)
    found = _solve_easiest(instance, model.kernel(), method, limits)
    interval = _interval(found.low, found.high)
    return Solution(instance, method, found.high, interval, found.diagnostics, found.answers, found.terms, found.plan)
