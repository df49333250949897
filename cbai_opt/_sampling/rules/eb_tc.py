"""EB-TC (after Jourdan et al., 2022): the leader with chance beta, or else the rival of least evidence."""

from typing import NamedTuple

import numpy as np

from ..._compiled import implement, record
from ..._layout import cell_of
from ..._models.interface import Kernel
from ..._terms.interface import NO_ARM, hub
from ..state import Settings, State, argmin, least_sampled
from .chance import Draws, runs_short, uniform
from .common import NEEDS_PYTHON, choose


@record
class EmpiricalTopTwo(NamedTuple):
    """The leader's chance, and the draws that decide it."""

    beta: float
    draws: Draws


def _choose(rule: EmpiricalTopTwo, kernel: Kernel, state: State, settings: Settings) -> int:
    layout, task = kernel.layout, argmin(state.least_scores)
    if state.least_scores[task] == np.inf:
        return least_sampled(state)
    if runs_short(rule.draws):
        return NEEDS_PYTHON
    leader, slot = hub(state.terms, task), argmin(state.glr[task])
    doubts_the_leader = slot >= layout.available.shape[1]  # The term is that it breaks a limit.
    if leader != NO_ARM and (doubts_the_leader or uniform(rule.draws) < rule.beta):
        return cell_of(layout, task, leader, 0)
    return cell_of(layout, task, slot, 0)


implement(EmpiricalTopTwo, {choose: _choose})
