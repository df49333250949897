"""The structured solvers, behind one call. The shape of the terms chooses among them."""

import numpy as np

from .._checks import Flags, Floats
from .._models.base import Model
from .._models.guess import first_guess
from .._models.interface import Kernel
from .._terms.interface import Terms
from .._terms.star import StarTerms
from .certificate import PROMISED_WIDTH, TARGET_WIDTH, SamplingPlan, certify
from .cuts import simplex, solve_by_cuts
from .shares import ShareLimits
from .star import solve_stars
from .subsets import solve_on_subsets


def _is_open(bounds: Floats) -> Flags:
    return bounds[0] < bounds[1] * (1 - PROMISED_WIDTH / 10)


def _mended_by_cuts(
    model: Model, kernel: Kernel, costs: Floats, terms: Terms, plan: SamplingPlan, limits: ShareLimits | None
) -> tuple[SamplingPlan, int]:
    """Solve again, by a method that needs no smoothness, the tasks that the plan leaves open."""
    tasks, rounds = np.arange(len(kernel.means)), 0
    is_coupled = model.couples_tasks or limits is not None
    bounds = certify(kernel, costs, terms, plan, is_coupled, limits)
    for first in np.flatnonzero(_is_open(bounds)):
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


def solve_directly(
    model: Model, kernel: Kernel, costs: Floats, terms: Terms, start: Floats, limits: ShareLimits | None = None
) -> tuple[SamplingPlan, str, int]:
    """The plan, the algorithm's name and its steps. `start`, which may be zeros, is overwritten."""
    if not (model.pairwise and isinstance(terms, StarTerms)):
        plan, steps = solve_on_subsets(kernel, costs, terms, start, limits)
        plan, rounds = _mended_by_cuts(model, kernel, costs, terms, plan, limits)
        return plan, "interior point, then cutting planes" if rounds else "interior point", steps + rounds
    if limits is None:
        plan, steps = solve_stars(kernel, costs, terms, start)
        return plan, "nested Newton", steps
    guess = start + first_guess(kernel, terms)
    plan, steps = solve_by_cuts(kernel, costs, terms, guess, limits, simplex, TARGET_WIDTH)
    return plan, "cutting planes", steps
