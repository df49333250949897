"""How delta is shared among the tests of a proven stop. A test's *level* is ln(1 / its share of delta).

The counting is proved in docs/stopping.md.
"""

import math
from typing import NamedTuple

from .._instance import Instance
from .._models.asymptotic import ASYMPTOTIC
from .judge import row_level

WHOLE_SHARE = 0.1  # Of delta, for the whole tests.
_OVERTAKE_SHARE = 0.6  # Of the rest, under the better split, for the one overtake that the runner-up needs.
_FEWEST_ARMS, _MOST_ARMS, _MOST_LIMITS = 3, 30, 2  # For the better split.


class Levels(NamedTuple):
    """`pair` is for a row on two means. It is below `single` only under the better split."""

    single: float
    pair: float
    whole: float
    tests_two_rivals: bool


def _suits_better_split(instance: Instance) -> bool:
    """Each limit is paid for twice there, and each pair of rivals is tested, so neither may be many."""
    arms = instance.available.sum(axis=1)
    if not instance._is_star or instance._measures.is_tolerant or len(instance.constraints) > _MOST_LIMITS:
        return False
    if instance._inquiry.question._most_arms is not None:  # Its proof needs the best two arms to stay the same.
        return False
    return bool(arms.min() >= _FEWEST_ARMS and arms.max() <= _MOST_ARMS)


def proven_levels(instance: Instance, delta: float, bets_on_all: bool) -> Levels:
    """The levels for this question. `bets_on_all` says that bets cover every metric."""
    inquiry, tasks, log_risk = instance._inquiry, len(instance.tasks), -math.log(delta)
    if instance.model == ASYMPTOTIC:
        level = row_level(inquiry, delta)
        return Levels(level, level, math.inf, False)
    if inquiry.test_counts is None:
        level = math.log(tasks) + log_risk
        return Levels(level, level, level, False)
    rows, terms = (max(count, 1) for count in inquiry.test_counts)
    row_share = 1 - WHOLE_SHARE if inquiry.has_whole_tests else 1.0
    if not (bets_on_all and _suits_better_split(instance)):
        level = math.log(rows / row_share) + log_risk
        return Levels(level, level, math.log(terms / WHOLE_SHARE) + log_risk, False)

    others = rows + tasks * (len(instance.constraints) - 1)  # K - 2 + 2S in each task, in place of K - 1 + S.
    return Levels(
        single=math.log(others / (row_share * (1 - _OVERTAKE_SHARE))) + log_risk,
        pair=math.log(tasks / (row_share * _OVERTAKE_SHARE)) + log_risk,
        whole=math.log(2 * terms / WHOLE_SHARE) + log_risk,
        tests_two_rivals=True,
    )
