"""The direct solver for pairwise models, whose terms form a star around the leader.

Given the leader's count x, each challenger j takes the least that brings its term to 1 (see `challengers`). One more
sample of the leader then *saves* the challengers the sum of cost_j K_leader / K_j, where the K are the two arms'
divergences in j's closest alternative. The total cost is convex in x, and least where that saving equals the leader's
own cost (equations 5 and 6 of Lardy, Katsimerou and Koolen's slides).

Both searches are safeguarded Newton methods, in coordinates that make them exact or nearly so for Gaussians. At a
kink, the multipliers on its two sides are mixed.
"""

import math
from typing import TypeGuard

import numpy as np

from .._checks import Floats
from .._compiled import compiled, entry_point
from .._layout import cell_of
from .._models.base import Model
from .._models.interface import Kernel
from .._models.pairwise import cross
from .._terms.interface import NO_ARM, Terms, has_task, has_term
from .._terms.star import StarTerms, unseated_metric
from .certificate import TARGET_WIDTH, SamplingPlan, new_plan
from .challengers import MOST_STEPS, NEGLIGIBLE, Search, best_response, safeguarded, start_challenger

_SHORT, _AMPLE = 0, 1  # The plan's two probes: with too few samples of the leader, and with enough.
_FINEST_TOLERANCE = 1e-13
_MOST_GROWTH = 1e3  # Of x, in one step.
_UNNEEDED = 1e-12  # A cell that costs less than this share of the ceiling is only there as a floor.


def is_pairwise_star(terms: Terms, model: Model) -> TypeGuard[StarTerms]:
    """Whether each term is about the leader and at most one other arm, and no other arm's samples bear on it."""
    return model.pairwise and isinstance(terms, StarTerms)


def new_search(star: StarTerms, counts: Floats) -> Search:
    """Work arrays for a search that starts from `counts`, and leaves its answer there."""
    return Search(
        plan=new_plan(counts, len(star.leaders), star.slots, probes=2),
        prices=np.zeros(star.slots),
        floors=np.zeros(star.slots),
        cross_metrics=np.zeros(star.slots, np.int64),
        cross_rates=np.zeros(star.slots),
        split_ratios=np.zeros(star.slots),
        split_values=np.zeros(star.slots),
        split_leader_kls=np.zeros(star.slots),
    )


@compiled
def _set_up(
    kernel: Kernel, costs: Floats, star: StarTerms, task: int, search: Search, tolerance: float
) -> tuple[float, float, float, int]:
    """Settle the terms that do not depend on x.

    Returns a first x, the least x that the unseat terms allow, the *ceiling* (a cost that some plan achieves), and a
    slot: the unseat term that sets that least x or, if the cost is infinite, the term that has no evidence.
    """
    layout, counts, leader = kernel.layout, search.plan.counts, star.leaders[task]
    start = counts[cell_of(layout, task, max(leader, 0), 0)] or 1.0
    needed = optional = 0.0  # The x that is wanted by challengers without, and with, a broken limit to fall back on.
    least = ceiling = 0.0
    binding = -1
    for slot in range(search.prices.size):
        search.prices[slot] = search.floors[slot] = 0.0
        if not has_term(star, layout, task, slot):
            continue
        metric = unseated_metric(star, slot)
        if metric > 0:
            cell = cell_of(layout, task, leader, metric)
            count = 1 / cross(kernel, star, task, slot, metric)
            ceiling += costs[cell] * count
            if layout.width > 1:  # The limit has a cell of its own.
                counts[cell] = count
                search.prices[slot] = costs[cell] * count
            elif count > least:
                least, binding = count, slot
        else:
            sure_cost, wanted = start_challenger(kernel, costs, star, task, slot, start, search, tolerance)
            ceiling += sure_cost
            if search.cross_rates[slot] > 0:
                optional = max(optional, wanted)
            else:
                needed = max(needed, wanted)
        if not ceiling < np.inf:
            return 0.0, 0.0, np.inf, slot
    return max(needed or optional, least), least, ceiling, binding


@compiled
def _keep(search: Search, task: int, probe: int) -> None:
    """Store the task's present counts and multipliers as one of the plan's probes."""
    plan = search.plan
    cells = plan.counts.size // plan.multipliers.shape[1]
    for cell in range(task * cells, (task + 1) * cells):
        plan.probes[probe, cell] = plan.counts[cell]
    for slot in range(search.prices.size):
        plan.multipliers[probe, task, slot] = search.prices[slot]


@compiled
def _mix(search: Search, task: int, short_share: float) -> None:
    """Weigh the two probes' multipliers, so that together they prove the lower bound."""
    for slot in range(search.prices.size):
        search.plan.multipliers[_SHORT, task, slot] *= short_share
        search.plan.multipliers[_AMPLE, task, slot] *= 1 - short_share


@compiled
def _inner_tolerance(tolerance: float) -> float:
    """The challengers' tolerance. It is finer than the leader's, whose search takes differences of their results."""
    return max(tolerance * tolerance, _FINEST_TOLERANCE)


@compiled
def _balance(
    kernel: Kernel,
    costs: Floats,
    star: StarTerms,
    task: int,
    search: Search,
    set_up: tuple[float, float, float, int],
    tolerance: float,
) -> tuple[bool, int]:
    """Search for the x at which the saving equals the leader's cost, and leave the counts there in the ample probe.

    Returns whether x fell to its floor, and the steps taken.
    """
    x, least, ceiling, binding = set_up
    leader_cost = costs[cell_of(kernel.layout, task, star.leaders[task], 0)]
    floor = least or NEGLIGIBLE * x
    low, high = 0.0, np.inf
    short_saving = ample_saving = short_share = 0.0
    last_x = last_miss = 0.0
    shrink = 0.25  # How far x may fall in one step, until it has been too low. It is squared each time that it binds.
    step = 0
    for step in range(MOST_STEPS):
        saving, fall = best_response(kernel, costs, star, task, search, x, ceiling, _inner_tolerance(tolerance))
        if saving <= leader_cost and x == least:  # An unseat term holds x up, and pays the rest of its cost.
            search.prices[binding] = (leader_cost - saving) * least
        if not abs(saving / leader_cost - 1) > tolerance or (saving < leader_cost and x == floor):
            _keep(search, task, _AMPLE)
            break
        if saving > leader_cost:
            low, short_saving = x, saving
            _keep(search, task, _SHORT)
        else:
            high, ample_saving = x, saving
            _keep(search, task, _AMPLE)
        if high <= low * (1 + 0.01 * tolerance):  # A kink: the saving jumps past the cost.
            short_share = (leader_cost - ample_saving) / (short_saving - ample_saving)
            break

        miss = math.sqrt(leader_cost / saving) - 1  # For Gaussians, nearly linear in x.
        slope = (miss + 1) * fall / (2 * saving * x)  # The tangent's, until there are two points for a secant.
        if step > 0:
            slope = (miss - last_miss) / (x - last_x)
        guess = x - miss / slope
        last_x, last_miss = x, miss
        lowest = max(shrink * x, floor)
        if low == 0 and not lowest < guess < x:
            x = lowest
            shrink *= shrink
        else:
            x = safeguarded(min(guess, _MOST_GROWTH * x), low, high, step)
    _mix(search, task, short_share)
    return x == floor, step + 1


@compiled
def solve_task(kernel: Kernel, costs: Floats, star: StarTerms, task: int, search: Search, tolerance: float) -> int:
    """Replace the task's counts, which serve as the start, by optimal ones. Returns the outer steps."""
    layout, counts, leader = kernel.layout, search.plan.counts, star.leaders[task]
    cells = counts.size // kernel.means.shape[0]
    set_up = _set_up(kernel, costs, star, task, search, 10 * _inner_tolerance(tolerance))
    first_x, _, ceiling, binding = set_up
    if ceiling == np.inf:  # An alternative at no distance proves that the time is infinite.
        counts[task * cells : (task + 1) * cells] = 0.0
        search.prices[:] = 0.0
        search.prices[binding] = 1.0
    if first_x == 0:  # No term depends on the leader's count.
        if leader != NO_ARM:
            counts[cell_of(layout, task, leader, 0)] = 0.0
        _keep(search, task, _AMPLE)
        _mix(search, task, 0.0)
        return 0

    is_at_floor, steps = _balance(kernel, costs, star, task, search, set_up, tolerance)
    limits_do_it_all = layout.width > 1 and is_at_floor
    for cell in range(task * cells, (task + 1) * cells):
        counts[cell] = search.plan.probes[_AMPLE, cell]
        if limits_do_it_all and cell % layout.width == 0 and counts[cell] < _UNNEEDED * ceiling / costs[cell]:
            counts[cell] = 0.0
    return steps


@entry_point
def _solve_tasks(kernel: Kernel, costs: Floats, star: StarTerms, search: Search, tolerance: float) -> int:
    steps = 0
    for task in range(star.leaders.size):
        if has_task(star, task):
            steps = max(steps, solve_task(kernel, costs, star, task, search, tolerance))
    return steps


def solve_stars(kernel: Kernel, costs: Floats, star: StarTerms, start: Floats) -> tuple[SamplingPlan, int]:
    """The optimal plan for every task, and the most outer steps that a task took."""
    search = new_search(star, start)
    return search.plan, _solve_tasks(kernel, costs, star, search, TARGET_WIDTH / 10)
