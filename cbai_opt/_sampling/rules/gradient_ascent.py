"""Gradient ascent on the weights w (after Ménard, 2019), with one step for each choice.

At step t, the divergences of the term with the least evidence at w, over the largest of them, are added to a sum
G. Then w ~ exp(G / sqrt(t)). The samples track the sum of the w, each mixed with 1 / (4 sqrt(t)) of the equal split.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._checks import Floats
from ..._compiled import compiled, implement, record
from ..._layout import cell_at
from ..._models.interface import Kernel, prepare
from ..._models.measuring import closest
from ..._terms.interface import has_term, load_term
from ..state import Settings, State
from .common import choose, track

_LEAST_WEIGHT = 1e-9  # Beside the greatest. No model has to measure a term at counts further apart.


@record
class GradientAscent(NamedTuple):
    """The present weights, and the sum of the gradients so far."""

    steps: Floats  # One number.
    sums: Floats  # G, by cell.
    weights: Floats


def new_gradient_ascent(state: State) -> GradientAscent:
    return GradientAscent(np.zeros(1), np.zeros(state.counts.size), state.is_open / state.is_open.sum())


@compiled
def _weakest_term(kernel: Kernel, state: State, weights: Floats) -> tuple[int, int, float]:
    """Its task, its slot and its evidence, at these weights."""
    weakest = (0, 0, np.inf)
    for task in range(state.least_scores.size):
        prepare(kernel, weights, task)
        for slot in range(state.glr.shape[1]):
            if has_term(state.terms, kernel.layout, task, slot):
                evidence = closest(state.terms, kernel, weights, task, slot, state.work, False)[0]
                if evidence < weakest[2]:
                    weakest = (task, slot, evidence)
    return weakest


@compiled
def _add_gradient(rule: GradientAscent, kernel: Kernel, state: State) -> None:
    """Add the weakest term's gradient at the weights, scaled so that its largest entry is 1."""
    task, slot, evidence = _weakest_term(kernel, state, rule.weights)
    gradient, work = state.gains, state.work
    if 0 < evidence < np.inf:
        _, size = closest(state.terms, kernel, rule.weights, task, slot, work, True)
        for entry in range(size):
            gradient[cell_at(kernel.layout, work.spots[entry])] += work.divergences[entry]
    elif evidence <= 0:  # A tie.
        load_term(state.terms, kernel.layout, kernel.means, task, slot, state.term)
        for entry in range(state.term.shape[1]):
            gradient[cell_at(kernel.layout, state.term.spots[entry])] = 1.0
    largest = 0.0
    for cell in range(gradient.size):
        largest = max(largest, gradient[cell])
    for cell in range(gradient.size):
        if 0 < largest < np.inf:
            rule.sums[cell] += gradient[cell] / largest
        gradient[cell] = 0.0
    for task in range(state.least_scores.size):
        prepare(kernel, state.counts, task)


@compiled
def _reweigh(rule: GradientAscent, state: State, rate: float) -> None:
    greatest, total = 0.0, 0.0
    for cell in range(rule.sums.size):
        greatest = max(greatest, rule.sums[cell])
    for cell in range(rule.sums.size):
        if state.is_open[cell]:
            rule.weights[cell] = max(math.exp(rate * (rule.sums[cell] - greatest)), _LEAST_WEIGHT)
            total += rule.weights[cell]
    for cell in range(rule.sums.size):
        rule.weights[cell] /= total


def _choose(rule: GradientAscent, kernel: Kernel, state: State, settings: Settings) -> int:
    rule.steps[0] += 1
    rate = 1 / math.sqrt(rule.steps[0])
    _add_gradient(rule, kernel, state)
    _reweigh(rule, state, rate)
    for cell in range(state.target.size):
        if state.is_open[cell]:
            state.target[cell] = (1 - rate / 4) * rule.weights[cell] + rate / 4 / settings.cells
    return track(state, settings)


implement(GradientAscent, {choose: _choose})
