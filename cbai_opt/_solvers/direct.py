"""The structured solvers, behind one call. Each says what it accepts, and the first that does is used."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._checks import Floats
from .._models.base import Model
from .._models.guess import first_guess
from .._models.interface import Kernel
from .._terms.interface import Terms
from .certificate import PROMISED_WIDTH, TARGET_WIDTH, SamplingPlan, certify, is_wide
from .cuts import simplex, solve_by_cuts
from .shares import ShareLimits
from .star import is_pairwise_star, solve_stars
from .subsets import solve_on_subsets

Solved = tuple[SamplingPlan, str, int]  # The plan, the algorithm's name, and its steps.


def _mended_by_cuts(
    model: Model, kernel: Kernel, costs: Floats, terms: Terms, plan: SamplingPlan, limits: ShareLimits | None
) -> tuple[SamplingPlan, int]:
    """Solve again, by a method that needs no smoothness, the tasks that the plan leaves open."""
    tasks, rounds = np.arange(len(kernel.means)), 0
    is_coupled = model.couples_tasks or limits is not None
    bounds = certify(kernel, costs, terms, plan, is_coupled, limits)
    for first in np.flatnonzero(is_wide(bounds[0], bounds[1], PROMISED_WIDTH / 10)):
        block = tasks >= 0 if is_coupled else tasks == first
        own_terms, cells = terms.only(block), np.repeat(block, costs.size // len(tasks))
        guess, own_costs = first_guess(kernel, own_terms), np.where(cells, costs, np.inf)
        other, taken = solve_by_cuts(kernel, own_costs, own_terms, guess, limits, simplex, TARGET_WIDTH)
        low, high = certify(kernel, costs, own_terms, other, is_coupled, limits)[:, first]
        if high < bounds[1, first]:
            plan.counts[cells] = other.counts[cells]
        if low > bounds[0, first]:
            plan.multipliers[:, block] = 0.0
            probes, multipliers = (
                np.vstack([plan.probes, other.probes]),
                np.vstack([plan.multipliers, other.multipliers]),
            )
            plan = SamplingPlan(plan.counts, probes, multipliers, other.limit_duals)
        rounds += taken
    return plan, rounds


def _by_nested_newton(
    model: Model, kernel: Kernel, costs: Floats, terms: Any, start: Floats, limits: ShareLimits | None
) -> Solved:
    plan, steps = solve_stars(kernel, costs, terms, start)
    return plan, "nested Newton", steps


def _by_cutting_planes(
    model: Model, kernel: Kernel, costs: Floats, terms: Terms, start: Floats, limits: ShareLimits | None
) -> Solved:
    guess = start + first_guess(kernel, terms)
    plan, steps = solve_by_cuts(kernel, costs, terms, guess, limits, simplex, TARGET_WIDTH)
    return plan, "cutting planes", steps


def _by_interior_point(
    model: Model, kernel: Kernel, costs: Floats, terms: Terms, start: Floats, limits: ShareLimits | None
) -> Solved:
    plan, steps = solve_on_subsets(kernel, costs, terms, start, limits)
    plan, rounds = _mended_by_cuts(model, kernel, costs, terms, plan, limits)
    return plan, "interior point, then cutting planes" if rounds else "interior point", steps + rounds


class _Solver(NamedTuple):
    solve: Callable[[Model, Kernel, Floats, Terms, Floats, ShareLimits | None], Solved]
    needs_pairwise_star: bool
    takes_limits: bool

    def accepts(self, model: Model, terms: Terms, limits: ShareLimits | None) -> bool:
        if self.needs_pairwise_star and not is_pairwise_star(terms, model):
            return False
        return self.takes_limits or limits is None


_SOLVERS = (
    _Solver(_by_nested_newton, needs_pairwise_star=True, takes_limits=False),
    _Solver(_by_cutting_planes, needs_pairwise_star=True, takes_limits=True),
    _Solver(_by_interior_point, needs_pairwise_star=False, takes_limits=True),
)


def solve_directly(
    model: Model, kernel: Kernel, costs: Floats, terms: Terms, start: Floats, limits: ShareLimits | None = None
) -> Solved:
    """`start`, which may be zeros, is overwritten."""
    solver = next(solver for solver in _SOLVERS if solver.accepts(model, terms, limits))
    return solver.solve(model, kernel, costs, terms, start, limits)
