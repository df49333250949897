"""KL-LUCB (after Kaufmann and Kalyanakrishnan, 2013): in turn, the leader and the rival of highest upper bound.

An arm's upper bound is the largest q with n d(mean, q) <= level, at the heuristic threshold's level.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._checks import Flags
from ..._compiled import compiled, implement, record
from ..._layout import cell_of
from ..._models.independent.families import divergence, variance
from ..._models.independent.kernel import IndependentKernel
from ..._terms.interface import has_term, hub
from ..scores import heuristic_threshold
from ..state import Settings, State, argmin
from .common import choose

_MOST_DOUBLINGS, _HALVINGS = 60, 16


@record
class Lucb(NamedTuple):
    """Whose turn it is."""

    has_led: Flags  # By task: whether its last sample was of its leader.


@compiled
def _is_plausible(kernel: IndependentKernel, task: int, arm: int, rise: float, allowance: float) -> bool:
    """Whether the arm's oriented mean can rise this far, within a divergence of `allowance`."""
    sign, parameter = kernel.signs[0], kernel.parameters[task, arm, 0]
    mean = sign * kernel.means[task, arm, 0]
    return divergence(kernel.families[0], parameter, mean, sign * rise, mean + sign * rise) <= allowance


@compiled
def upper_bound(kernel: IndependentKernel, task: int, arm: int, allowance: float) -> float:
    """The highest oriented mean within a divergence of `allowance` of the arm's, by bisection."""
    mean = kernel.means[task, arm, 0]
    spread = variance(kernel.families[0], kernel.parameters[task, arm, 0], kernel.signs[0] * mean)
    low, high = 0.0, math.sqrt(2 * allowance * spread)  # That is exact for a Gaussian.
    if not high > 0:
        high = allowance
    for _ in range(_MOST_DOUBLINGS):
        if not _is_plausible(kernel, task, arm, high, allowance):
            break
        low, high = high, 2 * high
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if _is_plausible(kernel, task, arm, middle, allowance):
            low = middle
        else:
            high = middle
    return mean + low


def _choose(rule: Lucb, kernel: IndependentKernel, state: State, settings: Settings) -> int:
    """In the weakest task, the leader if it is its turn, and else the rival of highest upper bound."""
    layout, task = kernel.layout, argmin(state.least_scores)
    chosen = hub(state.terms, task)
    rule.has_led[task] = not rule.has_led[task]
    if rule.has_led[task]:
        return cell_of(layout, task, chosen, 0)
    level, highest = heuristic_threshold(state, settings), -np.inf
    for arm in range(layout.available.shape[1]):
        if not has_term(state.terms, layout, task, arm):
            continue
        allowance = level / state.counts[cell_of(layout, task, arm, 0)]
        shortfall = highest - kernel.means[task, arm, 0]
        if shortfall <= 0 or _is_plausible(kernel, task, arm, shortfall, allowance):  # Or its bound is lower.
            bound = upper_bound(kernel, task, arm, allowance)
            if bound > highest:
                chosen, highest = arm, bound
    return cell_of(layout, task, chosen, 0)


implement(Lucb, {choose: _choose})
