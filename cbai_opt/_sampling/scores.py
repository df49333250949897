"""A term's *score*, by which the loop steers and stops.

Under a proven test it is the term's GLR statistic over what its best test would need, so it passes above 1. Under any
other it is that statistic itself.
"""

import numpy as np

from .._compiled import compiled
from .._models.interface import Kernel
from .._models.measuring import closest
from .._stopping.bets.rows import log_wealth, skew_of
from .._stopping.levels import heuristic_level, level_in_term, level_of_source
from .._stopping.term_tests import NO_CELL, Trial, awaited_cell, margin_of
from .._stopping.two_rivals import overtake_in, set_aside_level, weakest_pair
from .._terms.interface import NO_ARM, WHOLE, has_term, load_term
from .state import Settings, State

_UNTESTABLE = 0.5  # The score of a term that has evidence, though none of its rows can be tested.


@compiled
def _least_level(settings: Settings) -> float:
    levels = settings.tests.levels
    return min(levels.pair, levels.chosen, levels.alone)


@compiled
def _share_of_needed(value: float, margin: float, settings: Settings) -> float:
    """The score. It is not the margin itself: a near tie's regret keeps growing, and would starve the other terms."""
    if margin == np.inf:  # The statistic is finite, so this is an overflow.
        return 0.0
    return value / max(value - margin, _least_level(settings))


@compiled
def _large_sample_score(kernel: Kernel, state: State, settings: Settings, value: float) -> tuple[float, int]:
    """Under the asymptotic model, the loaded term's score and its awaited cell. A row waits while it is skewed."""
    tests, best, awaited = settings.tests, 0.0, NO_CELL
    usual = level_in_term(tests.levels, tests.levels.single, state.term.shape[0])
    for row in range(state.term.shape[0]):
        wealth = log_wealth(tests.bets, kernel, state.counts, state.term, row)
        level = level_of_source(tests.levels, usual, state.term.sources[row])
        if wealth > -np.inf and level < np.inf:
            skew = skew_of(tests.bets, kernel, state.counts, state.term, row)
            score = _share_of_needed(value, wealth - level, settings)
            if score * skew * skew > 1:  # The skew falls with the square root of the samples.
                score = 1 / (skew * skew)
            cell, progress = awaited_cell(kernel, state, tests, row)
            if cell != NO_CELL:
                score = min(score, progress)
            if score > best:
                best, awaited = score, cell
    return best if best > 0 else _UNTESTABLE, awaited


@compiled
def tested_score(
    kernel: Kernel, state: State, settings: Settings, task: int, slot: int, value: float, enough: float
) -> tuple[float, int]:
    """The score of a term with this statistic, and the cell whose wait holds it up, if that is all that does.

    A score above `enough`, which is at least 1, may be too low.
    """
    tests = settings.tests
    load_term(state.terms, kernel.layout, kernel.means, task, slot, state.term)
    if tests.has_bets and tests.is_asymptotic:
        return _large_sample_score(kernel, state, settings, value)
    enough_margin = value - value / enough
    margin = margin_of(kernel, state, tests, task, slot, Trial(WHOLE, tests.levels.pair, False, enough_margin))[0]
    score = _share_of_needed(value, margin, settings)
    if score <= 1 or not tests.has_waits:
        return score, NO_CELL
    awaited, progress = awaited_cell(kernel, state, tests, WHOLE)
    if awaited != NO_CELL:
        margin = margin_of(kernel, state, tests, task, slot, Trial(WHOLE, tests.levels.pair, True, enough_margin))[0]
        score = _share_of_needed(value, margin, settings)
    if score > 1:
        return score, NO_CELL
    return max(score, progress), awaited


@compiled
def score_term(kernel: Kernel, state: State, settings: Settings, task: int, slot: int) -> tuple[float, float, int]:
    """A term's statistic, its score and its awaited cell. Any bets are left to `checkpoints`."""
    if not has_term(state.terms, kernel.layout, task, slot):
        return np.inf, np.inf, NO_CELL
    value = closest(state.terms, kernel, state.counts, task, slot, state.work, False)[0]
    if not value > 0:  # A breakdown in the numbers is no evidence.
        return 0.0, 0.0, NO_CELL
    if not settings.proven or value == np.inf:
        return value, value, NO_CELL
    least_level = _least_level(settings)
    if settings.tests.has_bets or (value <= least_level and not settings.exact_scores):
        return value, value / least_level, NO_CELL
    score, awaited = tested_score(kernel, state, settings, task, slot, value, np.inf)
    return value, score, awaited


@compiled
def heuristic_threshold(state: State, settings: Settings) -> float:
    return heuristic_level(state.clock.total[0], settings.log_risk)


@compiled
def threshold(state: State, settings: Settings) -> float:
    """What every score must exceed."""
    if settings.proven:
        return 1.0
    if settings.own_threshold:
        return state.clock.threshold[0]
    return heuristic_threshold(state, settings)


@compiled
def weakest_rivals(kernel: Kernel, state: State, settings: Settings, task: int) -> tuple[float, int, int]:
    """The least margin of the task's two-rival tests, and a slot of each of those rivals. It is inf if none is due."""
    leader, standing = NO_ARM, 0  # The rivals that are not set aside are listed in `state.rivals`.
    state.rival_slots[:] = NO_ARM
    trial = Trial(WHOLE, set_aside_level(settings.tests.levels), True, 0.0)
    for slot in range(state.glr.shape[1]):
        if state.glr[task, slot] < np.inf:
            load_term(state.terms, kernel.layout, kernel.means, task, slot, state.term)
            overtaken, rival = overtake_in(kernel.layout, state.term)
            is_new = rival != NO_ARM and state.rival_slots[rival] == NO_ARM
            if is_new and not margin_of(kernel, state, settings.tests, task, slot, trial)[0] > 0:
                leader, state.rivals[standing], state.rival_slots[rival] = overtaken, rival, slot
                standing += 1
    margin, second, third = weakest_pair(kernel, state, settings.tests, task, leader, standing)
    return margin, state.rival_slots[second], state.rival_slots[third]
