"""The default rule: work on the term with the least score."""

from typing import Any

import numpy as np

from ..._compiled import compiled
from ..._layout import cell_at, cell_of
from ..._models.interface import Kernel
from ..._models.measuring import closest
from ..._terms.interface import NO_ARM, NO_HUB, hub
from ..state import NO_CELL, Settings, State, argmin, least_sampled, stride_of
from .common import TIE, share_out

_STUCK_EVIDENCE = 0.1  # Over the weakest term's evidence, this is the floor's share of an equal split,
_MOST_FLOOR = 0.15  # up to this.


@compiled
def floor_of(equal_split: Any, evidence: Any) -> Any:
    """`auto_floor` at this mean count and this evidence of the weakest term, which may be arrays."""
    share = _STUCK_EVIDENCE / np.maximum(evidence, _STUCK_EVIDENCE / _MOST_FLOOR)
    return np.maximum(np.sqrt(equal_split), share * equal_split)


@compiled
def auto_floor(state: State, settings: Settings) -> float:
    """The samples that every cell must have.

    A term that is a tie in truth never gains evidence. If a cell that was unlucky hides the right answer, working
    on that term would go on for ever. So while the weakest term has little evidence, every cell keeps a share. Once
    its evidence grows in proportion to the samples, this floor stands still, and H* ln(1 / delta) is still reached.
    """
    task = argmin(state.least_scores)
    return floor_of(state.clock.total[0] / settings.cells, state.glr[task, state.weakest[task]])


@compiled
def _by_share_of_evidence(kernel: Kernel, state: State, settings: Settings, size: int) -> int:
    """Give each cell the share of the term's spending that it has of the term's evidence."""
    layout, out = kernel.layout, state.work
    total = 0.0
    for entry in range(size):
        cell = cell_at(layout, out.spots[entry])
        total += out.divergences[entry] * state.counts[cell] / state.costs[cell]
    if not 0 < total < np.inf:
        return least_sampled(state)
    best, lag = NO_CELL, -np.inf
    for entry in range(size):
        cell = cell_at(layout, out.spots[entry])
        state.gains[cell] += out.divergences[entry] * state.counts[cell] / state.costs[cell] / total
        if state.gains[cell] > 0 and state.credit[cell] + state.gains[cell] > lag:
            best, lag = cell, float(state.credit[cell] + state.gains[cell])
    samples = stride_of(state, settings, best)
    state.credit[best] -= samples
    for entry in range(size):
        cell = cell_at(layout, out.spots[entry])
        state.credit[cell] += samples * state.gains[cell]
        state.gains[cell] = 0.0
    return best


@compiled
def auto(kernel: Kernel, state: State, settings: Settings) -> int:
    """The weakest term's cell with most divergence for its cost.

    A cell that serves other terms too is not picked that way. It gets the share of the term's spending that it
    has of the term's evidence, which is what the optimality conditions ask. In a star that is only the leader's.
    """
    layout, out = kernel.layout, state.work
    task = argmin(state.least_scores)
    leader, slot = hub(state.terms, task), state.weakest[task]
    value, size = closest(state.terms, kernel, state.counts, task, slot, out, True)
    if settings.pairwise and leader == NO_HUB:
        return _by_share_of_evidence(kernel, state, settings, size)
    for entry in range(size):
        state.gains[cell_at(layout, out.spots[entry])] += out.divergences[entry]

    shared, shared_part = NO_CELL, 0.0  # The leader's cell, and its share of the term's evidence.
    if settings.pairwise and leader != NO_ARM:
        shared = cell_of(layout, task, leader, 0)
        shared_part = min(state.gains[shared] * state.counts[shared] / value, 1.0)
    best, to_beat = NO_CELL, 0.0
    for entry in range(size):
        cell = cell_at(layout, out.spots[entry])
        if cell != shared and state.gains[cell] > to_beat * state.costs[cell]:
            best, to_beat = cell, float(state.gains[cell] / state.costs[cell]) * (1 + TIE)
        state.gains[cell] = 0.0

    if best == NO_CELL:
        return shared if shared_part > 0 else least_sampled(state)
    if not shared_part > 0:
        return best
    odds = shared_part * state.costs[best]
    share_of_samples = odds / (odds + (1 - shared_part) * state.costs[shared])
    return share_out(state, settings, task, slot, (shared, best), share_of_samples)
