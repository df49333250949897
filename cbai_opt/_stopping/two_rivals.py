"""The price of the better split: the leader must be shown not to trail both of any two rivals."""

import math

import numpy as np

from .._checks import Floats
from .._compiled import compiled, dispatched, entry_point, implement
from .._layout import spot_of
from .._models.interface import Kernel
from .._sampling.state import Settings, State
from .._terms.interface import NO_ARM, Terms, load_term
from .._terms.rows import RowTerms
from .._terms.star import StarTerms, gap
from .bets.rows import take_seat, weights_for
from .bets.wealth import FIRST, SECOND, THIRD, against_two_rivals
from .term_tests import BETS_COST, Trial, margin_of

# Of a wrong answer's share of delta, its bets leave 2%: half for the overtake of each of the two rivals.
_SET_ASIDE_COST = math.log(100)


@dispatched
def weakest_rivals(terms: Terms, kernel: Kernel, state: State, settings: Settings, task: int) -> tuple[float, int, int]:
    """The least margin of the task's two-rival tests, and the slots of those two rivals. It is inf if none is due."""
    raise NotImplementedError


def _in_a_star(star: StarTerms, kernel: Kernel, state: State, settings: Settings, task: int) -> tuple[float, int, int]:
    if star.leaders[task] == NO_ARM:
        return np.inf, 0, 0

    standing = 0  # The rivals that are not set aside are listed in `state.rivals`.
    trial = Trial(settings.single_level + _SET_ASIDE_COST, True, 0.0)
    for arm in range(star.arms):
        if state.values[task, arm] < np.inf:
            load_term(star, kernel.layout, kernel.means, task, arm, state.term)
            if not margin_of(kernel, state, settings, task, arm, trial) > 0:
                state.rivals[standing] = arm
                standing += 1
    return _weakest_pair(star, kernel, state, settings, task, standing)


@compiled
def _weakest_pair(
    star: StarTerms, kernel: Kernel, state: State, settings: Settings, task: int, standing: int
) -> tuple[float, int, int]:
    """As `weakest_rivals`, among the first so many of `state.rivals`."""
    layout, bets, leader = kernel.layout, settings.bets, star.leaders[task]
    weakest = (np.inf, 0, 0)
    if standing < 2:
        return weakest

    take_seat(bets, kernel, state.counts, FIRST, spot_of(layout, task, leader, 0), -1.0)
    for position in range(1, standing):
        second = state.rivals[position]
        take_seat(bets, kernel, state.counts, SECOND, spot_of(layout, task, second, 0), 1.0)
        for third in state.rivals[:position]:
            take_seat(bets, kernel, state.counts, THIRD, spot_of(layout, task, third, 0), 1.0)
            second_gap, third_gap = gap(star, kernel.means, task, second, 0), gap(star, kernel.means, task, third, 0)
            wealth = against_two_rivals(bets.wealth, weights_for(bets, 0), second_gap, third_gap)
            margin = wealth - settings.single_level - BETS_COST
            if margin < weakest[0]:
                weakest = (margin, second, third)
    return weakest


@entry_point
def _fill_weakest_pair(
    star: StarTerms, kernel: Kernel, state: State, settings: Settings, task: int, standing: int, found: Floats
) -> None:
    margin, second, _ = _weakest_pair(star, kernel, state, settings, task, standing)
    found[0], found[1] = margin, second


def weakest_among(
    rivals: list[int], star: StarTerms, kernel: Kernel, state: State, settings: Settings, task: int
) -> tuple[float, int]:
    """For Python: the least margin of the two-rival tests of these arms, and one of the two."""
    state.rivals[: len(rivals)], found = rivals, np.zeros(2)
    _fill_weakest_pair(star, kernel, state, settings, task, len(rivals), found)
    return float(found[0]), int(found[1])


def _none(terms: RowTerms, kernel: Kernel, state: State, settings: Settings, task: int) -> tuple[float, int, int]:
    return np.inf, 0, 0


implement(StarTerms, {weakest_rivals: _in_a_star})
implement(RowTerms, {weakest_rivals: _none})
