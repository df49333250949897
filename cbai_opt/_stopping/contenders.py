"""The arms that are not yet ruled out: not shown to break a limit, nor to be shut out by arms shown to be feasible."""

from collections.abc import Mapping

import numpy as np

from .._claims import Claim, Inequality
from .._problem import Problem
from .._questions.arms import ArmsQuestion
from .._questions.inquiry import Selected
from .._questions.scope import Means, Scope
from .._terms.rows import Row
from .data.interface import Data
from .levels import row_level


def opposite_rows(claim: Claim, scope: Scope) -> dict[Inequality, Row]:
    """For each inequality of a claim: the row whose refutation shows it."""
    return {part: scope.row_of(next((~part)._inequalities())) for part in claim._inequalities()}


def shown(claims: Mapping[str, Claim], scope: Scope, data: Data, task: int, level: float) -> set[str]:
    """The arms whose claim follows from the inequalities that are shown."""
    means = data.means[task]
    opposites = {part: row for claim in claims.values() for part, row in opposite_rows(claim, scope).items()}
    rows = [row for row in dict.fromkeys(opposites.values()) if row.gap(means) > 0]
    findings = data.log_wealth(task, rows)
    refuted = {row for row, finding in zip(rows, findings, strict=True) if finding.evidence > level}
    return {arm for arm, claim in claims.items() if claim._is_true(lambda part: opposites[part] in refuted)}


def _not_ruled_out(question: ArmsQuestion, data: Data, task: int, level: float) -> set[str]:
    scope, candidates = question._scope, question._candidates()
    infeasible = shown({arm: ~question.feasible(arm) for arm in candidates}, scope, data, task, level)
    feasible = shown({arm: question.feasible(arm) for arm in candidates}, scope, data, task, level)
    means = data.means[task]
    measured = [arm for arm in candidates if arm in feasible and not np.isnan(means[scope.positions[arm]]).any()]
    rivals = question._choose(Means(scope, means), measured, 0.0)
    remaining = [arm for arm in candidates if arm not in infeasible]
    claims = {arm: question._is_shut_out(arm, rivals) for arm in remaining if arm not in rivals}
    return set(remaining) - shown(claims, scope, data, task, level)


def contenders_of(problem: Problem, data: Data, selected: Selected, delta: float) -> Selected:
    """For each task. With chance 1 - delta, no arm of the exact answer is ever missing from them.

    A question whose answer is not some of the arms rules none out.
    """
    by_task = []
    for task in range(len(problem.tasks)):
        question = problem.inquiry.question_in(task)
        kept = set(question.arms)
        if isinstance(question, ArmsQuestion):
            kept = _not_ruled_out(question, data, task, row_level(problem, delta)) | set(selected[task])
        by_task.append(tuple(arm for arm in question.arms if arm in kept))
    return tuple(by_task)
