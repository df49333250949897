"""The tests of one term on a model's kernel, which the judge and the compiled loop share. Proofs: docs/proofs.md.

A term is refuted by a test of one of its rows, or by its whole test. A row has a test by regret and, where they cover
it, one by bets. Each test has an e-value, and its *margin* is by how much the log of that exceeds its level.
"""

from typing import NamedTuple, Protocol

import numpy as np

from .._checks import Floats, Integers
from .._compiled import compiled, record
from .._layout import cell_at
from .._models.asymptotic import ASYMPTOTIC
from .._models.interface import Kernel
from .._models.measuring import EVERYTHING, Work, discounted
from .._problem import Problem
from .._terms.interface import ASKED, ASKED_ROWS, WHOLE, Polyhedron, Terms
from .bets.rows import NO_ENTRY, Bets, entries_to_bet_on, log_wealth
from .levels import Levels, is_bet_on, level_in_term, level_of_source, subset_cost
from .stopping_test import StoppingTest

NO_CELL = -1


@record
class TermTests(NamedTuple):
    """Which tests a term gets."""

    levels: Levels
    counts_tests: bool  # If not, the only test is of a whole term, less the regret of every mean of its task.
    bets: Bets
    has_bets: bool
    is_asymptotic: bool
    waits: Floats  # By metric: the samples that a cell needs before a test of its mean counts.
    has_waits: bool


def new_term_tests(problem: Problem, test: StoppingTest, levels: Levels, bets: Bets) -> TermTests:
    waits = problem.model.waits(test.delta)
    return TermTests(
        levels,
        counts_tests=problem.inquiry.counts_tests or not test.is_proven,
        bets=bets,
        has_bets=bool(is_bet_on(problem, test).any()),
        is_asymptotic=problem.model.name == ASYMPTOTIC,
        waits=waits,
        has_waits=bool(waits.any()),
    )


class Workspace(Protocol):
    """The counts by cell, the terms under test, the one that is loaded, and work arrays."""

    @property
    def counts(self) -> Floats: ...
    @property
    def terms(self) -> Terms: ...
    @property
    def term(self) -> Polyhedron: ...
    @property
    def work(self) -> Work: ...
    @property
    def rivals(self) -> Integers: ...


class Trial(NamedTuple):
    """How a term is tested."""

    row: int  # The one row whose tests are made, or WHOLE for every test of the term.
    pair_level: float
    heeds_waits: bool
    enough: float  # Once the margin is above this, no more bets are worked out.


@compiled
def awaited_cell(kernel: Kernel, space: Workspace, tests: TermTests, row: int) -> tuple[int, float]:
    """Of the means in a row of the loaded term, or the WHOLE: the cell furthest short of its wait, and its progress."""
    term, awaited, least = space.term, NO_CELL, 1.0
    for entry in range(term.shape[1]):
        for own_row in range(term.shape[0]):
            if row in (WHOLE, own_row) and term.matrix[own_row, entry] != 0:
                cell = cell_at(kernel.layout, term.spots[entry])
                wait = tests.waits[term.spots[entry] % kernel.layout.metrics]
                if space.counts[cell] < least * wait:
                    awaited, least = cell, space.counts[cell] / wait
    return awaited, least


@compiled
def _counts(kernel: Kernel, space: Workspace, tests: TermTests, trial: Trial, row: int) -> bool:
    """Whether the test of a row, or of the WHOLE, counts yet."""
    if not (trial.heeds_waits and tests.has_waits):
        return True
    return awaited_cell(kernel, space, tests, row)[0] == NO_CELL


@compiled
def _level_of(kernel: Kernel, space: Workspace, tests: TermTests, trial: Trial, row: int) -> tuple[float, bool]:
    """The level of a row of the loaded term, and whether bets cover it."""
    level, is_bet_on = tests.levels.single, False
    if tests.has_bets:
        first, second = entries_to_bet_on(tests.bets, kernel, space.term, row)
        level, is_bet_on = level if second == NO_ENTRY else trial.pair_level, first != NO_ENTRY
    level = level_in_term(tests.levels, level, space.term.shape[0])
    return level_of_source(tests.levels, level, space.term.sources[row]), is_bet_on


@compiled
def _asked_rows(term: Polyhedron) -> int:
    count = 0
    for row in range(term.shape[0]):
        count += 1 if term.sources[row] == ASKED else 0
    return count


@compiled
def _level_of_any_rows(kernel: Kernel, term: Polyhedron, levels: Levels) -> float:
    """Of a whole test that no count of the question covers. It pays for having chosen its means."""
    used = 0
    for entry in range(term.shape[1]):
        is_used = False
        for row in range(term.shape[0]):
            is_used |= term.matrix[row, entry] != 0
        used += 1 if is_used else 0
    return levels.structure + subset_cost(kernel.means.shape[1] * kernel.means.shape[2], used)


@compiled
def _margin_by_regret(
    kernel: Kernel, space: Workspace, tests: TermTests, task: int, slot: int, trial: Trial
) -> tuple[float, float]:
    """The best margin of the tests that take a regret from the GLR statistic, and the level of that test."""
    terms, term, work, levels = space.terms, space.term, space.work, tests.levels
    asked = _asked_rows(term)
    is_all_asked = asked == term.shape[0]
    is_a_sum = kernel.layout.separable and term.apart[0] and is_all_asked
    best, best_level, whole = -np.inf, levels.single, 0.0
    if tests.counts_tests:
        for row in range(term.shape[0]):
            if trial.row in (WHOLE, row) and (is_a_sum or row == 0 or term.gaps[row] > 0):
                level, is_bet_on = _level_of(kernel, space, tests, trial, row)
                if level == np.inf:
                    continue
                if is_bet_on:
                    level += levels.regret_cost
                part = discounted(terms, kernel, space.counts, task, slot, work, row, level)
                whole += part
                if part - level > best and _counts(kernel, space, tests, trial, row):
                    best, best_level = part - level, level
        if term.shape[0] == 1:
            return best, best_level
    if trial.row != WHOLE or not _counts(kernel, space, tests, trial, WHOLE):
        return best, best_level

    if not tests.counts_tests or is_all_asked or asked > 1:
        if not is_a_sum:
            scope = (WHOLE if is_all_asked else ASKED_ROWS) if tests.counts_tests else EVERYTHING
            whole = discounted(terms, kernel, space.counts, task, slot, work, scope, levels.whole)
        if whole - levels.whole > best:
            best, best_level = whole - levels.whole, levels.whole
    if not is_all_asked and levels.structure < np.inf:
        level = _level_of_any_rows(kernel, term, levels)
        margin = discounted(terms, kernel, space.counts, task, slot, work, WHOLE, level) - level
        if margin > best:
            best, best_level = margin, level
    return best, best_level


@compiled
def margin_of(
    kernel: Kernel, space: Workspace, tests: TermTests, task: int, slot: int, trial: Trial
) -> tuple[float, float]:
    """The margin and the level of the loaded term's best test. A test that breaks down into NaN is passed over."""
    best, best_level = _margin_by_regret(kernel, space, tests, task, slot, trial)
    if not tests.has_bets:
        return best, best_level
    for row in range(space.term.shape[0]):
        if trial.row in (WHOLE, row) and best <= trial.enough and _counts(kernel, space, tests, trial, row):
            level = _level_of(kernel, space, tests, trial, row)[0] + tests.levels.bets_cost
            if level == np.inf:
                continue
            margin = log_wealth(tests.bets, kernel, space.counts, space.term, row) - level
            if margin > best:
                best, best_level = margin, level
    return best, best_level
