"""Racing: only the arms that can still change the answer are sampled, in turn."""

from ..._compiled import compiled
from ..._layout import cell_at
from ..._models.interface import Kernel
from ..._terms.interface import load_term
from ..checkpoints import is_refuted
from ..state import NO_CELL, Settings, State, least_sampled


@compiled
def racing(kernel: Kernel, state: State, settings: Settings) -> int:
    """The least sampled arm among those in a term that has not passed."""
    term, best = state.term, NO_CELL
    for task in range(state.least_scores.size):
        for slot in range(state.scores.shape[1]):
            if is_refuted(kernel, state, settings, task, slot):
                continue
            load_term(state.terms, kernel.layout, kernel.means, task, slot, term)
            for entry in range(term.shape[1]):
                cell = cell_at(kernel.layout, term.spots[entry])
                if best == NO_CELL or state.counts[cell] < state.counts[best]:
                    best = cell
    return best if best != NO_CELL else least_sampled(state)
