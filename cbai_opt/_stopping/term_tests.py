"""The stopping rules: each term's score, and the threshold that all must pass. Proofs: docs/stopping.md.

Under `proven`, a term is refuted by a test of one of its rows, or by its whole test. A row has a test by
regret and, where they cover it, one by bets.
"""

import math
from typing import NamedTuple

import numpy as np

from .._compiled import compiled
from .._layout import cell_at
from .._models.interface import Kernel
from .._models.measuring import EVERYTHING, closest, discounted
from .._sampling.state import NO_CELL, Settings, State
from .._terms.interface import WHOLE, has_term, load_term
from .bets.rows import NO_ENTRY, entries_to_bet_on, log_wealth, skew_of

# A row that bets cover divides its share of delta between them and its test by regret, which raises both levels.
_BETS_SHARE = 0.98
BETS_COST, _FALLBACK_COST = -math.log(_BETS_SHARE), -math.log(1 - _BETS_SHARE)
_UNTESTABLE = 0.5  # The score of a term that has evidence, though none of its rows can be tested.


class Trial(NamedTuple):
    """How a term is tested."""

    pair_level: float
    heeds_waits: bool
    enough: float  # Once the margin is above this, no more bets are worked out.


@compiled
def awaited_cell(kernel: Kernel, state: State, settings: Settings, row: int) -> tuple[int, float]:
    """Of the means in a row of the loaded term, or the WHOLE: the cell furthest short of its wait, and its progress."""
    term, awaited, least = state.term, NO_CELL, 1.0
    for entry in range(term.shape[1]):
        for own_row in range(term.shape[0]):
            if row in (WHOLE, own_row) and term.matrix[own_row, entry] != 0:
                cell = cell_at(kernel.layout, term.spots[entry])
                wait = settings.waits[term.spots[entry] % kernel.layout.metrics]
                if state.counts[cell] < least * wait:
                    awaited, least = cell, state.counts[cell] / wait
    return awaited, least


@compiled
def _counts(kernel: Kernel, state: State, settings: Settings, trial: Trial, row: int) -> bool:
    """Whether the test of a row, or of the WHOLE, counts yet."""
    if not (trial.heeds_waits and settings.has_waits):
        return True
    return awaited_cell(kernel, state, settings, row)[0] == NO_CELL


@compiled
def _level_of(kernel: Kernel, state: State, settings: Settings, trial: Trial, row: int) -> tuple[float, bool]:
    """The level of a row of the loaded term, and whether bets cover it."""
    if not settings.has_bets:
        return settings.single_level, False
    first, second = entries_to_bet_on(settings.bets, kernel, state.term, row)
    if second != NO_ENTRY:
        return trial.pair_level, True
    return settings.single_level, first != NO_ENTRY


@compiled
def _margin_by_regret(kernel: Kernel, state: State, settings: Settings, task: int, slot: int, trial: Trial) -> float:
    """The best margin of the tests that take a regret from the evidence."""
    terms, term, work = state.terms, state.term, state.work
    is_a_sum = kernel.layout.separable and term.apart[0]
    best, whole = -np.inf, 0.0
    if settings.counts_tests:
        for row in range(term.shape[0]):
            if is_a_sum or row == 0 or term.gaps[row] > 0:
                level, is_bet_on = _level_of(kernel, state, settings, trial, row)
                if is_bet_on:
                    level += _FALLBACK_COST
                part = discounted(terms, kernel, state.counts, task, slot, work, row, level)
                whole += part
                if part - level > best and _counts(kernel, state, settings, trial, row):
                    best = part - level
        if term.shape[0] == 1:
            return best
    if not _counts(kernel, state, settings, trial, WHOLE):
        return best
    if not is_a_sum:
        scope = WHOLE if settings.counts_tests else EVERYTHING
        whole = discounted(terms, kernel, state.counts, task, slot, work, scope, settings.whole_level)
    if whole - settings.whole_level > best:
        return whole - settings.whole_level
    return best


@compiled
def margin_of(kernel: Kernel, state: State, settings: Settings, task: int, slot: int, trial: Trial) -> float:
    """By how much the best of the loaded term's tests passes. A test that breaks down into NaN is passed over."""
    best = _margin_by_regret(kernel, state, settings, task, slot, trial)
    if not settings.has_bets:
        return best
    for row in range(state.term.shape[0]):
        if best <= trial.enough and _counts(kernel, state, settings, trial, row):
            level = _level_of(kernel, state, settings, trial, row)[0] + BETS_COST
            margin = log_wealth(settings.bets, kernel, state.counts, state.term, row) - level
            if margin > best:
                best = margin
    return best


@compiled
def _share_of_needed(value: float, margin: float, settings: Settings) -> float:
    """The score. It is not the margin itself: a near tie's regret keeps growing, and would starve the other terms."""
    if margin == np.inf:  # The evidence is finite, so this is an overflow.
        return 0.0
    return value / max(value - margin, settings.pair_level)


@compiled
def _large_sample_score(kernel: Kernel, state: State, settings: Settings, value: float) -> tuple[float, int]:
    """Under the asymptotic model, the loaded term's score and its awaited cell. A row waits while it is skewed."""
    best, awaited = 0.0, NO_CELL
    for row in range(state.term.shape[0]):
        wealth = log_wealth(settings.bets, kernel, state.counts, state.term, row)
        if wealth > -np.inf:
            skew = skew_of(settings.bets, kernel, state.counts, state.term, row)
            score = _share_of_needed(value, wealth - settings.single_level, settings)
            if score * skew * skew > 1:  # The skew falls with the square root of the samples.
                score = 1 / (skew * skew)
            cell, progress = awaited_cell(kernel, state, settings, row)
            if cell != NO_CELL:
                score = min(score, progress)
            if score > best:
                best, awaited = score, cell
    return best if best > 0 else _UNTESTABLE, awaited


@compiled
def tested_score(
    kernel: Kernel, state: State, settings: Settings, task: int, slot: int, value: float, enough: float
) -> tuple[float, int]:
    """The score of a term with this evidence, and the cell whose wait holds it up, if that is all that does.

    A score above `enough`, which is at least 1, may be too low.
    """
    load_term(state.terms, kernel.layout, kernel.means, task, slot, state.term)
    if settings.has_bets and settings.bets.marginals.skews.size > 0:
        return _large_sample_score(kernel, state, settings, value)
    enough_margin = value - value / enough
    margin = margin_of(kernel, state, settings, task, slot, Trial(settings.pair_level, False, enough_margin))
    score = _share_of_needed(value, margin, settings)
    if score <= 1 or not settings.has_waits:
        return score, NO_CELL
    awaited, progress = awaited_cell(kernel, state, settings, WHOLE)
    if awaited != NO_CELL:
        margin = margin_of(kernel, state, settings, task, slot, Trial(settings.pair_level, True, enough_margin))
        score = _share_of_needed(value, margin, settings)
    if score > 1:
        return score, NO_CELL
    return max(score, progress), awaited


@compiled
def score_term(kernel: Kernel, state: State, settings: Settings, task: int, slot: int) -> tuple[float, float, int]:
    """A term's evidence, its score and its awaited cell. Where there are bets, it is not tested here: see `confirm`."""
    if not has_term(state.terms, kernel.layout, task, slot):
        return np.inf, np.inf, NO_CELL
    value = closest(state.terms, kernel, state.counts, task, slot, state.work, False)[0]
    if not value > 0:  # A breakdown in the numbers is no evidence.
        return 0.0, 0.0, NO_CELL
    if not settings.proven or value == np.inf:
        return value, value, NO_CELL
    if settings.has_bets or (value <= settings.pair_level and not settings.exact_scores):
        return value, value / settings.pair_level, NO_CELL
    score, awaited = tested_score(kernel, state, settings, task, slot, value, np.inf)
    return value, score, awaited


@compiled
def heuristic_threshold(state: State, settings: Settings) -> float:
    """ln((ln t + 1) / delta), after t samples."""
    return math.log(math.log(max(state.clock.total[0], 1.0)) + 1) + settings.log_risk


@compiled
def threshold(state: State, settings: Settings) -> float:
    """What every score must exceed."""
    if settings.proven:
        return 1.0
    if settings.own_threshold:
        return state.clock.threshold[0]
    return heuristic_threshold(state, settings)
