"""Elimination (the racing of Lardy, Katsimerou and Koolen): the arms that are left are sampled in turn.

An arm is dropped for good once its term, and the leader's own feasibility, have both passed. The loop's test still
decides the stop. If it has not passed when one arm is left, the rule goes on as `racing` does.
"""

from typing import NamedTuple

from ..._checks import Flags
from ..._compiled import compiled, implement, record
from ..._layout import cell_of
from ..._models.interface import Kernel
from ..._terms.interface import has_term, hub
from ..checkpoints import is_refuted
from ..state import NO_CELL, Settings, State
from .common import choose
from .racing import racing


@record
class Elimination(NamedTuple):
    """The arms that have left the race."""

    is_dropped: Flags  # [task, arm]


@compiled
def _is_leader_feasible(kernel: Kernel, state: State, settings: Settings, task: int, arms: int) -> bool:
    """Whether all the terms in which the leader breaks a limit have passed."""
    for slot in range(arms, state.scores.shape[1]):
        if not is_refuted(kernel, state, settings, task, slot):
            return False
    return True


@compiled
def _drop(rule: Elimination, kernel: Kernel, state: State, settings: Settings, task: int) -> bool:
    """Drop what can be dropped. Returns whether more than one answer is left."""
    arms = rule.is_dropped.shape[1]
    if not _is_leader_feasible(kernel, state, settings, task, arms):
        return True
    has_rivals = False
    for arm in range(arms):
        if has_term(state.terms, kernel.layout, task, arm):
            rule.is_dropped[task, arm] |= is_refuted(kernel, state, settings, task, arm)
            has_rivals |= not rule.is_dropped[task, arm]
    return has_rivals


def _choose(rule: Elimination, kernel: Kernel, state: State, settings: Settings) -> int:
    """The least sampled of the arms that are left, or plain racing's choice if there is none."""
    layout, best = kernel.layout, NO_CELL
    for task in range(state.least_scores.size):
        if not _drop(rule, kernel, state, settings, task):
            continue
        for arm in range(layout.available.shape[1]):
            cell = cell_of(layout, task, arm, 0)
            is_left = arm == hub(state.terms, task) or not rule.is_dropped[task, arm]
            if is_left and state.is_open[cell] and (best == NO_CELL or state.counts[cell] < state.counts[best]):
                best = cell
    if best == NO_CELL:
        return racing(kernel, state, settings)
    return best


implement(Elimination, {choose: _choose})
