"""The risk paper's SEQSR and ASR, for independent metrics sampled one at a time.

As in its experiments, an arm that is both worse and infeasible is sampled on its constraint only.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._checks import Floats, Integers
from ..._compiled import compiled, implement, record
from ..._layout import cell_of
from ..._models.independent.families import variance
from ..._models.independent.kernel import IndependentKernel
from ..._models.pairwise import cross, mover, pair
from ..._terms.interface import has_term
from ..._terms.star import StarTerms, gap, unseated_metric
from ..state import Settings, State, argmin
from .common import choose, forced, papers_floor, track


@record
class RiskRule(NamedTuple):
    """Which of the two rules runs, and what SEQSR remembers of the tasks that have not changed."""

    sequential: bool  # SEQSR, not ASR.
    ranks: Floats  # For each task, SEQSR's least s, and the cell that it would sample.
    picks: Integers


def new_risk_rule(state: State, sequential: bool) -> RiskRule:
    tasks = state.least_scores.size
    return RiskRule(sequential, np.zeros(tasks), np.zeros(tasks, np.int64))


@compiled
def deciding_metric(kernel: IndependentKernel, star: StarTerms, task: int, slot: int) -> tuple[int, float]:
    """The limit that the slot's arm is furthest from (j_h), and that divergence; or 0 for a feasible challenger."""
    metric = unseated_metric(star, slot)
    if metric > 0:
        return metric, cross(kernel, star, task, slot, metric)
    best, most = 0, 0.0
    for metric in range(1, kernel.layout.metrics):
        divergence = cross(kernel, star, task, slot, metric)
        if divergence > most:
            best, most = metric, divergence
    return best, most


@compiled
def difficulty(kernel: IndependentKernel, task: int, arm: int, metric: int, distance: float) -> float:
    """Variance over gap squared: one summand of Proposition 1's H."""
    mean = kernel.signs[metric] * kernel.means[task, arm, metric]
    return variance(kernel.families[metric], kernel.parameters[task, arm, metric], mean) / (distance * distance)


@compiled
def _approximate(kernel: IndependentKernel, state: State, task: int) -> None:
    """ASR's target (Lemma 3): variance / gap^2 for each term's deciding cell, and the least gap's for the leader."""
    star: Any = state.terms
    layout, leader = kernel.layout, star.leaders[task]
    nearest = np.inf
    state.target[cell_of(layout, task, 0, 0) : cell_of(layout, task + 1, 0, 0)] = 0.0
    for slot in range(state.glr.shape[1]):
        if state.glr[task, slot] < np.inf:
            arm = mover(star, task, slot)[0]
            metric = deciding_metric(kernel, star, task, slot)[0]
            distance = gap(star, kernel.means, task, slot, metric)
            state.target[cell_of(layout, task, arm, metric)] = difficulty(kernel, task, arm, metric, distance)
            if metric == 0:
                nearest = min(nearest, distance)
    if nearest < np.inf:
        state.target[cell_of(layout, task, leader, 0)] = difficulty(kernel, task, leader, 0, nearest)


@compiled
def _rank(rule: RiskRule, kernel: IndependentKernel, state: State, task: int) -> None:
    """Record the task's least evidence, and the cell that SEQSR would sample for it (equations 16 and 17).

    If that term compares objectives, the leader is sampled in place of the challenger once the sum of
    KL_leader / KL_challenger over the feasible challengers reaches 1 (equation 145).
    """
    star: Any = state.terms
    layout, leader, counts = kernel.layout, star.leaders[task], state.counts
    leader_cell = cell_of(layout, task, leader, 0)
    balance = 0.0
    on_objective = False
    rule.ranks[task] = np.inf
    for slot in range(state.glr.shape[1]):
        if has_term(star, layout, task, slot):
            metric, divergence = deciding_metric(kernel, star, task, slot)
            cell = cell_of(layout, task, mover(star, task, slot)[0], metric)
            rank = counts[cell] * divergence
            if metric == 0:
                rank, leader_kl, arm_kl = pair(kernel, star, task, slot, counts[leader_cell], counts[cell], True)
                if 0 < arm_kl < np.inf:
                    balance += leader_kl / arm_kl
            if rank < rule.ranks[task]:
                rule.ranks[task] = rank
                rule.picks[task] = cell
                on_objective = metric == 0
    if on_objective and balance >= 1:
        rule.picks[task] = leader_cell


def _choose(rule: RiskRule, kernel: IndependentKernel, state: State, settings: Settings) -> int:
    """A cell below the paper's floor, if there is one; else the rule's choice, with stale tasks worked out again."""
    cell = forced(kernel, state, settings, papers_floor(state, settings))
    if cell >= 0:
        return cell
    for task in range(state.least_scores.size):
        if state.stale[task]:
            if rule.sequential:
                _rank(rule, kernel, state, task)
            else:
                _approximate(kernel, state, task)
            state.stale[task] = False
    return rule.picks[argmin(rule.ranks)] if rule.sequential else track(state, settings)


implement(RiskRule, {choose: _choose})
