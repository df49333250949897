"""How delta is shared among the tests of a stop. A test's *level* is ln(1 / its share of delta).

docs/proofs.md counts the tests.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._checks import Flags, Floats
from .._compiled import compiled, record
from .._errors import InputError
from .._models.asymptotic import ASYMPTOTIC
from .._models.marginals import OTHER
from .._problem import Problem
from .._questions.best import Best
from .._terms.interface import CHOSEN, PARTIAL
from .stopping_test import StoppingTest

_FEWEST_ARMS, _MOST_ARMS, _MOST_LIMITS = 3, 30, 2  # For the better split.
_ROWS_OF_THE_STRUCTURE = 0.8  # Of its share, if it has rows to choose among.


@record
class Levels(NamedTuple):
    """What the log of each test's e-value has to exceed."""

    single: float  # For one row.
    pair: float  # For a row on two means that bets cover. It is below `single` only under the better split.
    whole: float  # For all the rows of a term together.
    bets_cost: float = 0.0  # A row that bets cover divides its share, which adds this to the level of its bets,
    regret_cost: float = 0.0  # and this to that of its test by regret.
    tests_two_rivals: bool = False
    chosen: float = math.inf  # For a row of the structure that not all of it has.
    structure: float = math.inf  # For any rows together, before the `subset_cost` of their means.
    alone: float = math.inf  # For a row that is all of its term, if that is below its usual level.


@compiled
def level_in_term(levels: Levels, level: float, rows: int) -> float:
    """That of a row in a term of so many, from its usual level."""
    return min(level, levels.alone) if rows == 1 else level


@compiled
def level_of_source(levels: Levels, level: float, source: int) -> float:
    """That of a row alone, from the level that it would have if it were the question's."""
    if source <= PARTIAL:
        return level
    return levels.chosen if source == CHOSEN else np.inf


@compiled
def subset_cost(means: int, used: int) -> float:
    """The share of one set of a task's means: the sizes share equally, and so do the sets of each size."""
    return math.log(means) + math.lgamma(means + 1) - math.lgamma(used + 1) - math.lgamma(means - used + 1)


def is_bet_on(problem: Problem, test: StoppingTest) -> Flags:
    """By metric: whether this test makes bets on it."""
    return np.asarray((test.kinds(problem) != OTHER) & (test.has_bets and problem.inquiry.counts_tests))


def row_level(problem: Problem, delta: float) -> float:
    """ln(tests / delta): the level of a row, where rows get all of delta."""
    if problem.inquiry.test_counts is None:
        raise InputError(
            "These data are tested one inequality at a time, so the question must say how many there can be. "
            "Give it `tests`."
        )
    return math.log(max(problem.inquiry.test_counts[0], 1)) - math.log(delta)


def level_against_control(problem: Problem, delta: float) -> float:
    """Of each row that an arm needs to beat the control. One false test is enough, so each arm pays only once."""
    return math.log(len(problem.tasks) * max((problem.question._most_arms or len(problem.arms)) - 1, 1) / delta)


def _suits_better_split(problem: Problem, test: StoppingTest) -> bool:
    """Each limit is paid for twice there, and each pair of rivals is tested, so neither may be many."""
    arms = problem.available.sum(axis=1)
    if not problem.asks_best_arm or problem.measures.is_tolerant or len(problem.constraints) > _MOST_LIMITS:
        return False
    if problem.question._most_arms is not None:  # Its proof needs the best two arms to stay the same.
        return False
    return bool(arms.min() >= _FEWEST_ARMS and arms.max() <= _MOST_ARMS and is_bet_on(problem, test).all())


def _ship_needs_one_test(problem: Problem) -> bool:
    """Whether the only answers are SHIP, whose terms are single rows, and KEEP CONTROL, which has one term."""
    is_a_pair = problem.available.shape == (1, 2) and problem.available.all() and problem.question._most_arms is None
    is_relative = {limit.baseline for limit in problem.constraints} == {problem.control} != {None}
    return bool(is_a_pair and is_relative and type(problem.question) is Best and not problem.given)


def _tests_rows_only(problem: Problem, test: StoppingTest) -> bool:
    """Whether a row has one test, and a term none."""
    return problem.items is not None or problem.model.name == ASYMPTOTIC or test.horizon is not None


def proven_levels(problem: Problem, test: StoppingTest) -> Levels:
    """They depend on the problem and the test alone, and never on the data or on their form."""
    chosen_rows, is_by_rows = problem.inquiry.chosen_rows, _tests_rows_only(problem, test)
    if not problem.given or not problem.inquiry.counts_tests or (is_by_rows and not chosen_rows):
        levels = _levels_of_the_question(problem, test)
        has_all = test.ship_has_all and _ship_needs_one_test(problem)
        return levels._replace(alone=-math.log(test.delta)) if has_all else levels
    share = test.structure_share * test.delta
    levels = _levels_of_the_question(problem, replace(test, delta=test.delta - share))
    for_rows = share if is_by_rows else share * _ROWS_OF_THE_STRUCTURE * (chosen_rows > 0)
    return levels._replace(
        chosen=math.log(chosen_rows / for_rows) if chosen_rows else math.inf,
        structure=math.inf if is_by_rows else math.log(len(problem.tasks) / (share - for_rows)),
    )


def _levels_of_the_question(problem: Problem, test: StoppingTest) -> Levels:
    inquiry, tasks, log_risk = problem.inquiry, len(problem.tasks), -math.log(test.delta)
    if _tests_rows_only(problem, test):
        level = row_level(problem, test.delta)
        return Levels(level, level, math.inf)
    if inquiry.test_counts is None:
        level = math.log(tasks) + log_risk
        return Levels(level, level, level)

    rows, terms = (max(count, 1) for count in inquiry.test_counts)
    row_share = 1 - test.whole_share if inquiry.has_whole_tests else 1.0
    costs = (-math.log(test.bets_share), -math.log(1 - test.bets_share)) if test.has_bets else (0.0, 0.0)
    if not _suits_better_split(problem, test):
        level = math.log(rows / row_share) + log_risk
        return Levels(level, level, math.log(terms / test.whole_share) + log_risk, *costs)
    others = rows + tasks * (len(problem.constraints) - 1)  # K - 2 + 2S in each task, in place of K - 1 + S.
    single = math.log(others / (row_share * (1 - test.overtake_share))) + log_risk
    pair = math.log(tasks / (row_share * test.overtake_share)) + log_risk
    return Levels(single, pair, math.log(2 * terms / test.whole_share) + log_risk, *costs, tests_two_rivals=True)


@compiled
def heuristic_level(samples: float, log_risk: float) -> float:
    """ln((ln t + 1) / delta), after t samples."""
    return math.log(math.log(max(samples, 1.0)) + 1) + log_risk


def unproven_level(test: StoppingTest, counts: Floats) -> float:
    """The threshold on the GLR statistic, after these counts."""
    if not callable(test.unproven):
        return float(heuristic_level(float(counts.sum()), -math.log(test.delta)))
    level = test.unproven(counts, test.delta)
    if not isinstance(level, int | float | np.number) or math.isnan(level):
        raise InputError(f"The threshold function returned {level!r:.60}. Have it return one number.")
    return float(level)


def levels_of(problem: Problem, test: StoppingTest, counts: Floats) -> Levels:
    """Those of any test, after these counts."""
    if test.is_proven:
        return proven_levels(problem, test)
    level = unproven_level(test, counts)
    return Levels(level, level, level)
