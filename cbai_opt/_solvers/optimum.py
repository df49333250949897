"""The optimum for independent arms: choose the answers to aim for, run a solver, and certify what it returns."""

import itertools
import math
import warnings
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .._checks import Floats
from .._errors import CertificateWarning, InputError
from .._models.alternatives import equal_counts, glr_at
from .._models.base import Model
from .._models.interface import Kernel
from .._problem import Problem
from .._questions.inquiry import Answers
from .._terms.interface import Terms
from .certificate import PROMISED_WIDTH, SamplingPlan, certify, is_wide, new_plan
from .direct import solve_directly
from .shares import ShareLimits

METHODS = ("auto", "conic", "direct")
_CONES_IN_A_SECOND = 6_000
_CONES_OF_FEW_ROWS = 400  # Past this, listed terms take the conic method several times as long as the direct one.
_MOST_COMBINATIONS = 256
_ROUNDING = 1e-12  # The interval is widened by this, for the rounding in its own formulas.


class Diagnostics(dict[str, Any]):
    """A read-only dict: the conic `program`, the solver's `status` and `solver_value`, and the refinement."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("Diagnostics are read-only.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return Diagnostics, (dict(self),)


NO_DIAGNOSTICS = Diagnostics(program=None, status=None, solver_value=None, refinement=None, refinement_steps=0)


class Optimum(NamedTuple):
    """A certified plan for one answer in each task."""

    answers: Answers
    terms: Terms
    plan: SamplingPlan
    low: float
    high: float
    diagnostics: Diagnostics


def _easiest_answers(problem: Problem, kernel: Kernel) -> tuple[Answers, float]:
    """Each task's correct answer of least time, and a lower bound that holds for all the correct ones."""
    easiest, costs, inquiry = problem.answers, problem.design.costs, problem.inquiry
    least = np.full((2, len(easiest)), np.inf)
    for answers, is_new in inquiry.rounds(inquiry.choices(kernel.means)):
        terms = problem.terms_of(answers).only(is_new)
        plan, _, _ = solve_directly(problem.model, kernel, costs, terms, np.zeros(costs.size))
        bounds = np.where(is_new, certify(kernel, costs, terms, plan, False), np.inf)
        easiest = np.where(bounds[1] < least[1] * (1 - _ROUNDING), answers, easiest)
        least = np.minimum(least, bounds)
    return easiest, float(least[0].sum())


def _blocked_plan(kernel: Kernel, terms: Terms, limits: ShareLimits) -> SamplingPlan | None:
    """Under weight constraints, the plan if it is plain that no samples are needed, or that none suffice."""
    everywhere = equal_counts(kernel) * limits.inside.max()
    unhindered, values = glr_at(kernel, everywhere, terms), glr_at(kernel, limits.inside, terms)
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
) -> tuple[SamplingPlan, Diagnostics]:
    """The direct solver, started under the conic method from Clarabel's answer."""
    start = np.zeros(costs.size)
    program = status = value = None
    if method == "conic" and 0 < glr_at(kernel, equal_counts(kernel), terms).min() < np.inf:
        from .conic import solve_conic  # It loads CVXPY.

        outcome = solve_conic(model, kernel, costs, terms, limits, problems)
        program, status = outcome.program, outcome.status
        if outcome.counts is not None:
            start, value = outcome.counts.copy(), float(np.where(costs < np.inf, costs, 0.0) @ outcome.counts)
    plan, algorithm, steps = solve_directly(model, kernel, costs, terms, start, limits)
    return plan, Diagnostics(
        program=program, status=status, solver_value=value, refinement=algorithm, refinement_steps=steps
    )


def _solve_for(problem: Problem, kernel: Kernel, answers: Answers, method: str, limits: ShareLimits | None) -> Optimum:
    model, costs, terms = problem.model, problem.design.costs, problem.terms_of(answers)
    if limits is not None:
        costs = np.where(limits.inside > 0, costs, np.inf)
        if (blocked := _blocked_plan(kernel, terms, limits)) is not None:
            time = math.inf if blocked.multipliers.any() else 0.0
            return Optimum(answers, terms, blocked, time, time, NO_DIAGNOSTICS)
    plan, diagnostics = run_method(model, kernel, costs, terms, method, limits)
    low, high = certify(kernel, costs, terms, plan, model.couples_tasks, limits).sum(axis=1).tolist()
    if method == "conic" and is_wide(low, high):
        # Clarabel's counts can be a worse start than none, where the optimum leaves a cell empty.
        afresh = _solve_for(problem, kernel, answers, "direct", limits)
        if not is_wide(afresh.low, afresh.high):
            refinement = {key: afresh.diagnostics[key] for key in ("refinement", "refinement_steps")}
            return afresh._replace(diagnostics=Diagnostics(diagnostics | refinement))
    return Optimum(answers, terms, plan, low, high, diagnostics)


def _solve_each_combination(problem: Problem, kernel: Kernel, method: str, limits: ShareLimits | None) -> Optimum:
    """Where the tasks are coupled, every combination of correct answers has to be tried."""
    choices = problem.inquiry.choices(kernel.means)
    if (combinations := math.prod(map(len, choices))) > _MOST_COMBINATIONS:
        raise InputError(
            f"There are {combinations:,} combinations of correct answers. Under weight_constraints or the "
            f"linear-tasks model the limit is {_MOST_COMBINATIONS}. Use smaller tolerances, or fewer tasks."
        )
    every = map(problem.inquiry.gather, itertools.product(*choices))
    attempts = [_solve_for(problem, kernel, answers, method, limits) for answers in every]
    return min(attempts, key=lambda attempt: attempt.high)._replace(low=min(attempt.low for attempt in attempts))


def chosen_method(problem: Problem, method: str) -> str:
    """The method "auto" is conic unless the program is large."""
    if method != "auto":
        return method
    most_cones = _CONES_IN_A_SECOND if problem.is_star else _CONES_OF_FEW_ROWS
    return "conic" if problem.model.cone_count(problem.terms_of(problem.answers)) <= most_cones else "direct"


def find_optimum(problem: Problem, method: str, limits: ShareLimits | None = None) -> Optimum:
    """Over the correct answers. `method` is "conic" or "direct"."""
    kernel = problem.model.kernel()
    if not problem.times_easiest_answer:
        return _solve_for(problem, kernel, problem.answers, method, limits)
    if limits is not None or problem.model.couples_tasks:
        return _solve_each_combination(problem, kernel, method, limits)
    answers, lowest = _easiest_answers(problem, kernel)
    attempt = _solve_for(problem, kernel, answers, method, None)
    return attempt._replace(low=min(attempt.low, lowest))


def certified_interval(optimum: Optimum) -> tuple[float, float]:
    """Its ends, allowing for rounding. Warns if they are further apart than is promised."""
    low, high = optimum.low, optimum.high
    if not low <= high * (1 + PROMISED_WIDTH / 10):  # A contradiction: neither end can be trusted.
        low, high = 0.0, math.inf
    low, high = min(low, high) * (1 - _ROUNDING), max(low, high) * (1 + _ROUNDING)
    if is_wide(low, high):
        warnings.warn(
            f"The certificate did not close: H* is only known to lie between {low:.10g} and {high:.10g}.",
            CertificateWarning,
            stacklevel=3,
        )
    return low, high
