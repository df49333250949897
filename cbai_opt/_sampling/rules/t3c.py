"""T3C (after Shang et al., 2020): top-two, where the leader is the best of one draw from each arm's posterior.

The prior is flat: on the mean or, for a gamma or exponential metric, on the rate.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._compiled import compiled, implement, record
from ..._layout import cell_of
from ..._models.independent.families import BERNOULLI, GAUSSIAN, POISSON
from ..._models.independent.kernel import IndependentKernel
from ..._models.measuring import closest
from ..._terms.interface import has_term
from ..state import Settings, State, argmin
from .chance import Draws, normal, runs_short, standard_gamma, uniform
from .common import NEEDS_PYTHON, choose

DRAWS_AN_ARM = 8  # Two gamma draws, with room for rejections.


@record
class ThompsonTopTwo(NamedTuple):
    """The leader's chance, and the draws that decide it and that sample the posteriors."""

    beta: float
    draws: Draws


@compiled
def posterior_draw(draws: Draws, family: int, parameter: float, mean: float, count: float) -> float:
    """A mean from the posterior, after `count` samples with this mean. All is in raw units."""
    if family == GAUSSIAN:
        return mean + parameter * normal(draws) / math.sqrt(count)
    if family == BERNOULLI:
        ones = standard_gamma(draws, count * mean + 1)
        return ones / (ones + standard_gamma(draws, count * (1 - mean) + 1))
    if family == POISSON:
        return standard_gamma(draws, count * mean + 1) / count
    return parameter * count * mean / standard_gamma(draws, parameter * count + 1)


@compiled
def _drawn_leader(draws: Draws, kernel: IndependentKernel, state: State, task: int) -> int:
    layout, family, sign = kernel.layout, kernel.families[0], kernel.signs[0]
    leader, best = 0, -np.inf
    for arm in range(layout.available.shape[1]):
        if layout.available[task, arm]:
            mean, count = sign * kernel.means[task, arm, 0], state.counts[cell_of(layout, task, arm, 0)]
            drawn = sign * posterior_draw(draws, family, kernel.parameters[task, arm, 0], mean, count)
            if drawn > best:
                leader, best = arm, drawn
    return leader


@compiled
def _closest_rival(kernel: IndependentKernel, state: State, task: int, leader: int) -> int:
    """The arm with the least evidence that it trails this leader. One with a better estimate has none."""
    star: Any = state.terms
    recommended, star.leaders[task] = star.leaders[task], leader
    rival, least = leader, np.inf
    for arm in range(star.arms):
        if has_term(star, kernel.layout, task, arm):
            evidence = closest(star, kernel, state.counts, task, arm, state.work, False)[0]
            if evidence < least:
                rival, least = arm, evidence
    star.leaders[task] = recommended
    return rival


def _choose(rule: ThompsonTopTwo, kernel: IndependentKernel, state: State, settings: Settings) -> int:
    if runs_short(rule.draws):
        return NEEDS_PYTHON
    task = argmin(state.least_scores)
    arm = _drawn_leader(rule.draws, kernel, state, task)
    if uniform(rule.draws) >= rule.beta:
        arm = _closest_rival(kernel, state, task, arm)
    return cell_of(kernel.layout, task, arm, 0)


implement(ThompsonTopTwo, {choose: _choose})
