"""Independent metrics (Theorems 1 and 5).

cross     n d(mean, limit)
overtake  min of n_i d(mu_i, a) + n_j d(mu_j, b) over b at least as good as a, by the tolerance
promote   overtake + a cross for each limit that the challenger breaks
"""

from typing import Any, NamedTuple

from ..._checks import Floats
from ..._compiled import compiled, implement, inlined, record
from ..._layout import Layout, cell_of
from ..._terms.star import StarTerms, gap, tolerance_against
from .. import interface, pairwise
from ..formulas import observe_means
from ..pairwise import CHALLENGER, LEADER, mover, times
from .families import divergence, mixture
from .overtake import Side, overtake


@record
class IndependentKernel(NamedTuple):
    """Each metric's family and sign, and each arm's means, oriented so that more is better."""

    layout: Layout
    means: Floats
    families: Any  # An array of codes or, if one is a user's own `Family`, a tuple.
    signs: Floats
    parameters: Floats  # [task, arm, metric]
    sums: Floats  # Of the observations, so that a rate lands exactly on its limit.
    moved: Floats
    alternative_size: int


@inlined
def _overtake(
    kernel: IndependentKernel, star: StarTerms, task: int, arm: int, leader_count: float, arm_count: float
) -> tuple[float, float]:
    """The leader's and the challenger's divergences where their objectives meet most cheaply."""
    distance = gap(star, kernel.means, task, arm, 0)
    if distance <= 0:
        return 0.0, 0.0
    leader, family, sign = star.leaders[task], kernel.families[0], kernel.signs[0]
    first = Side(leader_count, kernel.parameters[task, leader, 0], sign * kernel.means[task, leader, 0])
    second = Side(arm_count, kernel.parameters[task, arm, 0], sign * kernel.means[task, arm, 0])
    tolerance = tolerance_against(star, arm)
    if sign > 0:
        leader_move, arm_move, leader_kl, arm_kl = overtake(family, first, second, distance, tolerance)
    else:
        arm_move, leader_move, arm_kl, leader_kl = overtake(family, second, first, distance, tolerance)
    kernel.moved[LEADER, 0], kernel.moved[CHALLENGER, 0] = -leader_move, arm_move
    return leader_kl, arm_kl


@compiled
def cross(kernel: IndependentKernel, star: StarTerms, task: int, slot: int, metric: int) -> float:
    distance = gap(star, kernel.means, task, slot, metric)
    if distance <= 0:
        return 0.0
    arm, side, direction = mover(star, task, slot)
    kernel.moved[side, metric] = direction * distance
    sign = kernel.signs[metric]
    target = star.limits[metric] - (star.tolerances[metric] if side == LEADER else 0.0)
    family, parameter = kernel.families[metric], kernel.parameters[task, arm, metric]
    mean = sign * kernel.means[task, arm, metric]
    return divergence(family, parameter, mean, sign * direction * distance, sign * target)


@inlined
def pair(
    kernel: IndependentKernel, star: StarTerms, task: int, arm: int, leader_count: float, arm_count: float, alone: bool
) -> tuple[float, float, float]:
    leader_kl, arm_kl = _overtake(kernel, star, task, arm, leader_count, arm_count)
    if not alone:
        for metric in range(1, kernel.layout.metrics):
            arm_kl += cross(kernel, star, task, arm, metric)
    return leader_count * leader_kl + arm_count * arm_kl, leader_kl, arm_kl


@compiled
def _mixture(kernel: IndependentKernel, counts: Floats, task: int, arm: int, metric: int) -> tuple[float, float]:
    mean = kernel.signs[metric] * kernel.means[task, arm, metric]
    count = counts[cell_of(kernel.layout, task, arm, metric)]
    return mixture(kernel.families[metric], kernel.parameters[task, arm, metric], mean, count)


@compiled
def discounted(
    kernel: IndependentKernel, star: StarTerms, counts: Floats, task: int, slot: int, metric: int, level: float
) -> float:
    count, regret = _mixture(kernel, counts, task, mover(star, task, slot)[0], metric)
    if metric > 0:
        return times(count, cross(kernel, star, task, slot, metric)) - regret
    leader_count, leader_regret = _mixture(kernel, counts, task, star.leaders[task], 0)
    return pairwise.pair_at(kernel, star, task, slot, leader_count, count, True)[0] - regret - leader_regret


implement(
    IndependentKernel,
    {
        pairwise.pair: pair,
        pairwise.cross: cross,
        interface.closest_in_star: pairwise.closest_pairwise,
        interface.discounted_in_star: discounted,
        interface.observe: observe_means,
        interface.prepare: interface.nothing_to_do,
        interface.estimate: interface.nothing_to_do,
    },
)
