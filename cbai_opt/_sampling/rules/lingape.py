"""LinGapE (after Xu, Honda and Sugiyama, 2018), for means that are linear in the arms' features.

A rival's *width* is the sd of the estimate of its gap. The rule takes the rival with the largest
sqrt(2 level) width - gap, at the heuristic threshold's level, and samples the arm that shrinks that width most.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._checks import Floats
from ..._compiled import compiled, implement, record
from ..._layout import cell_of
from ..._models.linear.kernel import LinearKernel, along, star_contrast, whiten
from ..._terms.interface import NO_ARM, has_term
from ..._terms.star import gap
from ..scores import heuristic_threshold
from ..state import Settings, State, argmin, least_sampled
from .common import TIE, choose


@record
class LinGapE(NamedTuple):
    """The rule remembers nothing between choices."""

    features: Floats  # Work: those of one arm.


def new_lingape(kernel: Any) -> LinGapE:
    return LinGapE(np.zeros(kernel.features.shape[2]))


@compiled
def _most_hopeful_rival(kernel: LinearKernel, star: Any, task: int, level: float) -> int:
    rival, highest = NO_ARM, -np.inf
    for arm in range(star.arms):
        if has_term(star, kernel.layout, task, arm):
            variance, _ = star_contrast(kernel, star, task, arm, 0)
            hope = math.sqrt(2 * level * variance) - gap(star, kernel.means, task, arm, 0)
            if variance > 0 and hope > highest:
                rival, highest = arm, hope
    return rival


def _choose(rule: LinGapE, kernel: LinearKernel, state: State, settings: Settings) -> int:
    """The arm whose next sample most narrows the gap between the leader and its most hopeful rival."""
    star: Any = state.terms
    task = argmin(state.least_scores)
    rival = _most_hopeful_rival(kernel, star, task, heuristic_threshold(state, settings))
    if rival == NO_ARM:
        return least_sampled(state)
    star_contrast(kernel, star, task, rival, 0)
    chosen, to_beat = rival, 0.0
    for arm in range(star.arms):
        if not kernel.layout.available[task, arm]:
            continue
        for dimension in range(rule.features.size):
            rule.features[dimension] = kernel.features[task, arm, dimension]
        # By Sherman and Morrison's formula, one more sample takes this much off the gap's variance.
        covariance, sd = along(kernel, task, arm, kernel.solved[0]), kernel.sds[task, arm, 0]
        shrinkage = covariance * covariance / (sd * sd + whiten(kernel, task, 0, rule.features))
        if shrinkage > to_beat:
            chosen, to_beat = arm, shrinkage * (1 + TIE)
    return cell_of(kernel.layout, task, chosen, 0)


implement(LinGapE, {choose: _choose})
