"""An instance as the plain data of its file."""

from typing import Any

from .._claims import AllOf, AnyOf, Claim, Explained, Inequality
from .._metrics import Constraint, Objective
from .._problem import Problem
from .._questions.scope import Scope
from .._questions.which import Which

FORMAT = 2


def _role_keys(role: Objective | Constraint) -> dict[str, Any]:
    """The keys that make a metric's table an objective or a constraint."""
    keys: dict[str, Any] = {}
    if isinstance(role, Objective):
        keys["goal"] = "maximize" if role.sign > 0 else "minimize"
    else:
        if role.level is not None:
            keys["quantile"] = role.level
        keys["at_most" if role.at_most else "at_least"] = role.limit
        if role.baseline is not None:
            keys |= {"baseline": role.baseline, "times": role.times}
    if role.tolerance:
        keys["tolerance"] = role.tolerance
    return keys


def _claim_keys(claim: Claim, scope: Scope) -> dict[str, Any]:
    if isinstance(claim, Explained):
        return _claim_keys(claim.claim, scope)
    if isinstance(claim, AllOf | AnyOf):
        return {"all" if isinstance(claim, AllOf) else "any": [_claim_keys(part, scope) for part in claim.parts]}
    assert isinstance(claim, Inequality)
    summands = [
        {"metric": scope.measures.names[scope.metric_of(metric)], "arm": arm, "times": weight}
        for (metric, arm), weight in claim.weights.items()
    ]
    return {"sum": summands, "above" if claim.strict else "at_least": claim.bound + 0.0}


def content_of(problem: Problem) -> dict[str, Any]:
    """What `Instance.to_dict` returns, and `from_dict` reads."""
    model, measures, question = problem.model, problem.measures, problem.inquiry.question
    shared, by_metric = model.content(with_means=model.given_means is not None)
    content: dict[str, Any] = {"format": FORMAT}
    content |= {"model": problem.model.name, "sampling": problem.design.sampling}
    content |= {"arms": list(problem.arms), "tasks": list(problem.tasks), **shared}
    if not problem.available.all():
        content["available"] = problem.available.tolist()
    if problem.design.sample_cost is not None:
        content["sample_cost"] = problem.design.sample_cost.tolist()
    if not problem.is_star:
        content |= {"find": question._find, **question._settings()}

    stated: set[int] = set()

    def table_of(position: int, role_keys: dict[str, Any]) -> dict[str, Any]:
        """A metric is stated at its first use, and named at the others."""
        if position in stated:
            return {"metric": measures.names[position], **role_keys}
        stated.add(position)
        table = {"name": measures.names[position], **by_metric[position], **role_keys}
        if measures.metrics[position].estimated:
            table["estimated"] = True
        return table

    objectives = [table_of(position, _role_keys(objective)) for position, objective in measures.objectives]
    if len(objectives) == 1:
        content["objective"] = objectives[0]
    elif objectives:
        content["objectives"] = objectives
    elif question.metrics:
        content["metrics"] = [table_of(position, {}) for position in range(len(question.metrics))]
    content["constraints"] = [table_of(position, _role_keys(limit)) for position, limit in measures.limits]
    if isinstance(question, Which):
        scope = problem.inquiry.question_in(0)._scope
        content["claims"] = {name: _claim_keys(claim, scope) for name, claim in question.claims.items()}
    return content
