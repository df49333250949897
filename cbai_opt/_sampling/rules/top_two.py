"""The top-two rule with the transportation cost and the log count (TCI), for a star."""

import math

import numpy as np

from ..._compiled import compiled
from ..._layout import cell_of
from ..._models.interface import Kernel
from ..._terms.interface import NO_ARM, hub
from ..state import Settings, State, argmin
from .common import share_out


@compiled
def top_two(kernel: Kernel, state: State, settings: Settings, beta: float) -> int:
    """The leader for a share `beta` of the time, else the challenger with the least evidence plus log count."""
    layout, task = kernel.layout, argmin(state.least_scores)
    leader, challenger, least = hub(state.terms, task), 0, np.inf
    for slot in range(state.glr.shape[1]):
        arm = slot if slot < layout.available.shape[1] else leader
        if state.glr[task, slot] < np.inf:
            index = state.glr[task, slot] + math.log(state.counts[cell_of(layout, task, arm, 0)])
            if index < least:
                challenger, least = arm, index
    if leader == NO_ARM or challenger == leader:
        return cell_of(layout, task, challenger, 0)
    cells = (cell_of(layout, task, leader, 0), cell_of(layout, task, challenger, 0))
    return share_out(state, settings, task, leader, cells, beta)
