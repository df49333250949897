"""Each arm against the control alone: whether it is shown to beat it, and whether it still could by a horizon."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from .._checks import Floats
from .._claims import Claim
from .._problem import Problem
from .._questions.arms import ArmsQuestion
from .._questions.best import Best
from .._questions.inquiry import Selected
from .._questions.scope import Means
from .._terms.rows import Row
from .contenders import opposite_rows, shown
from .data.interface import Data
from .data.moments.moments import Moments
from .horizon import LEAST_PROSPECT
from .levels import level_against_control
from .stopping_test import StoppingTest


def shipping_claims(problem: Problem, task: int) -> dict[str, Claim]:
    """By arm: what it needs to take the control's place. That takes a control, and one objective."""
    question, control = problem.inquiry.question_in(task), problem.control
    if control is None or not isinstance(question, ArmsQuestion) or len(question.objectives) != 1:
        return {}
    return {arm: question._displaces(arm, control) for arm in question.arms if arm != control}


def beating_control(problem: Problem, data: Data, delta: float) -> Selected:
    """For each task. With chance 1 - delta, every arm that is ever among them beats the control, within the limits."""
    by_task, level = [], level_against_control(problem, delta)
    for task, means in enumerate(data.means):
        claims = shipping_claims(problem, task)
        if claims:
            scope = problem.inquiry.question_in(task)._scope
            claims = {arm: claim for arm, claim in claims.items() if Means(scope, means).satisfy(claim)}
        found = shown(claims, scope, data, task, level) if claims else set()
        by_task.append(tuple(arm for arm in claims if arm in found))
    return tuple(by_task)


def leaders_of(problem: Problem, means: Floats, arms: Selected) -> Selected:
    """In each task, the one of these arms that is best on the objective, if there are any."""
    return tuple(
        (max(own, key=lambda arm: means[task, problem.arms.index(arm), 0]),) if own else ()
        for task, own in enumerate(arms)
    )


def hopes(problem: Problem, task: int, means: Floats, expect: float | None) -> Iterator[tuple[list[Row], Floats]]:
    """For each arm: the rows on the objective that it must refute to ship, and the means if it led by `expect`.

    `means` is [arm, metric, ...]. There are none unless the best arm is asked for, with a control and `expect`.
    """
    if expect is None or not isinstance(problem.question, Best):
        return
    scope = problem.inquiry.question_in(task)._scope
    for arm, claim in shipping_claims(problem, task).items():
        hoped = means.copy()
        hoped[scope.positions[arm], 0] = means[scope.positions[str(problem.control)], 0] + expect
        yield [row for row in opposite_rows(claim, scope).values() if row.entries[0][1] == 0], hoped


def is_futile(problem: Problem, data: Data, test: StoppingTest) -> bool:
    """Whether no arm has a fair chance left of shipping. Its guardrails could only lower that chance."""
    prospects, level = [], level_against_control(problem, test.delta)
    if (
        problem.control is None
        or data.progress is None
        or data.progress.is_last
        or np.isnan(data.means[problem.available]).any()
    ):
        return False
    for task, means in enumerate(data.means):
        if not problem.inquiry.is_feasible(data.means, task, problem.arms.index(problem.control)):
            return False  # Then an arm may ship without beating it.
        for rows, hoped in hopes(problem, task, means, test.expect):
            prospects.append(min((cast(Moments, data).prospect(task, row, hoped, level) for row in rows), default=1.0))
    return max(prospects, default=1.0) < LEAST_PROSPECT
