"""Track-and-Stop with the weights of the problem that has no limits (TaS-1d in Lardy, Katsimerou and Koolen)."""

from typing import NamedTuple

import numpy as np

from ..._compiled import implement, record
from ..._models.interface import Kernel
from ..._solvers.challengers import Search
from ..._solvers.star import new_search, solve_task
from ..._terms.star import StarTerms, best_arm
from ..state import Settings, State, least_sampled
from .common import choose, is_due, papers_floor, track
from .interface import RuleHost
from .track_and_stop import LOOP_TOLERANCE


@record
class Unconstrained(NamedTuple):
    """The terms of the problem without limits, and the star solver's work arrays."""

    star: StarTerms  # Every arm meets its limits, and it has no slots in which the leader breaks one.
    search: Search


def new_unconstrained(learner: RuleHost) -> Unconstrained:
    asked = learner.state.terms
    assert isinstance(asked, StarTerms)
    limits = np.full(asked.limits.size, -np.inf)
    limits[0] = 0.0  # The objective has none.
    star = asked._replace(leaders=asked.leaders.copy(), limits=limits, slots=asked.arms)
    return Unconstrained(star, new_search(star, learner.state.target))


def _choose(rule: Unconstrained, kernel: Kernel, state: State, settings: Settings) -> int:
    cell = least_sampled(state)
    if state.counts[cell] < papers_floor(state, settings):
        return cell
    if is_due(state, settings):
        for task in range(state.least_scores.size):
            if state.stale[task]:
                rule.star.leaders[task] = best_arm(rule.star, kernel.layout, kernel.means, task)
                solve_task(kernel, state.costs, rule.star, task, rule.search, LOOP_TOLERANCE)
                state.stale[task] = False
    return track(state, settings)


implement(Unconstrained, {choose: _choose})
