"""The question and the guardrails of an instance file."""

from collections.abc import Mapping
from functools import partial

from .. import _checks as checks
from .._claims import Claim
from .._errors import InputError, choices, inside, one_of
from .._expressions import Expression
from .._metrics import Constraint, Maximize, Metric, Minimize, Objective
from .._questions.base import Question
from .._questions.best_of import BestOf
from .._questions.catalogue import CATALOGUE, question_named
from .._questions.which import Which
from .claims import Named, claim_from, expression_from
from .metrics import Tables
from .schema import ConstraintKeys, InstanceKeys, MetricKeys, ObjectiveKeys

Metrics = Mapping[str, Metric]  # By their table's place in the file.


def _objective_tables(keys: InstanceKeys) -> dict[str, ObjectiveKeys]:
    tables = {f"objectives[{index}]": table for index, table in enumerate(keys.objectives or ())}
    if keys.objective is None:
        return tables
    if tables:
        raise InputError("objective and objectives are both given. Put every objective under [[objectives]].")
    return {"objective": keys.objective}


def stating_tables(keys: InstanceKeys) -> Tables:
    """The tables that state a metric, in the order of the metrics."""
    tables: Tables = {**_objective_tables(keys)}
    tables |= {f"metrics[{index}]": table for index, table in enumerate(keys.metrics or ())}
    for index, table in enumerate(keys.constraints):
        if table.metric is None:
            tables[f"constraints[{index}]"] = table
            continue
        strays = sorted(table.model_fields_set & (MetricKeys.model_fields.keys() - {"tolerance"}))
        if strays:
            raise InputError(f"constraints[{index}] names a metric that is already stated, so remove its {strays[0]}.")
    tables |= {f"other_metrics[{index}]": table for index, table in enumerate(keys.other_metrics)}
    if not tables or (keys.find is None and keys.objective is None and not keys.objectives):
        raise InputError("objective is missing. Add it.")
    return tables


def _named(name: str, metrics: Metrics, tables: Tables) -> Metric:
    """The metric of this name. One that is stated for its mean goes before one that is stated for a quantile."""
    places = [place for place, metric in metrics.items() if metric.name == name]
    if not places:
        known = [metric.name for metric in metrics.values() if metric.name is not None]
        raise InputError(f"metric is {name!r}, but no metric has that name. {choices(name, known)}")
    return metrics[min(places, key=lambda place: getattr(tables[place], "quantile", None) is not None)]


def _constraint(table: ConstraintKeys, metric: Metric) -> Constraint:
    limits = [limit for limit in (table.at_most, table.at_least) if limit is not None]
    if len(limits) != 1:
        raise InputError("give exactly one of at_most and at_least.")
    limit: float | Expression = limits[0]
    if table.baseline is not None:
        limit = metric[table.baseline] * (1.0 if table.times is None else table.times) + limits[0]
    elif table.times is not None:
        raise InputError("times multiplies a baseline's mean, and there is none. Name an arm with baseline.")
    bounded = metric if table.quantile is None else metric.quantile(table.quantile)
    return bounded._bounded(limit, at_most=table.at_most is not None).with_tolerance(table.tolerance)


def constraints_from(keys: InstanceKeys, metrics: Metrics, tables: Tables) -> list[Constraint]:
    constraints = []
    for index, table in enumerate(keys.constraints):
        place = f"constraints[{index}]"
        with inside(place):
            metric = metrics[place] if table.metric is None else _named(table.metric, metrics, tables)
            constraints.append(_constraint(table, metric))
    return constraints


def _objective(place: str, table: ObjectiveKeys, metric: Metric) -> Objective:
    goal = one_of(table.goal.lower().replace("ise", "ize"), ("maximize", "minimize"), f"{place}.goal")
    with inside(place):
        return (Maximize if goal == "maximize" else Minimize)(metric, table.tolerance)


def _best_of(keys: InstanceKeys, named: Named) -> BestOf:
    listed = keys.candidates or []
    expressions, names = [expression_from(each, named) for each in listed], [each.name for each in listed]
    if not any(names):
        return BestOf(expressions, keys.tolerance or 0.0)
    if not all(names):
        raise InputError("some have a name and some none. Name them all, or none.")
    return BestOf(dict(zip(checks.names(names, "name"), expressions, strict=True)), keys.tolerance or 0.0)


def given_from(keys: InstanceKeys, metrics: Metrics, tables: Tables) -> list[Claim]:
    with inside("given"):
        return [claim_from(claim, partial(_named, metrics=metrics, tables=tables)) for claim in keys.given]


def _users_question(question: Question | None, stated: list[Metric]) -> Question:
    """The user's own question, about the file's metrics."""
    if not isinstance(question, Question):
        raise InputError("it was saved with a Question of your own. Pass that again, as question=.")
    if len(question.metrics) != len(stated):
        raise InputError(f"it has {len(stated)} metrics, and the question {len(question.metrics)}. Pass its own.")
    return question._with(_stand_ins=dict(zip(question.metrics, stated, strict=True)))


def question_from(keys: InstanceKeys, metrics: Metrics, tables: Tables, own: Question | None) -> Question | Objective:
    """`own` is the user's question, for a file that was saved with one."""
    objectives = [_objective(place, table, metrics[place]) for place, table in _objective_tables(keys).items()]
    find = one_of(keys.find or "best", (*CATALOGUE, "best-of", "which", "user"), "find")
    applies = {"claims": find == "which", "fallback": find == "best", "metrics": find not in CATALOGUE}
    applies |= dict.fromkeys(("candidates", "tolerance"), find == "best-of")
    applies |= dict.fromkeys(("objective", "objectives", "count", "within"), find in CATALOGUE)
    for key, does_apply in applies.items():
        if getattr(keys, key) is not None and not does_apply:
            raise InputError(f"{key} does not apply to find = {find!r}. Remove it, or change find.")
    if own is not None and find != "user":
        raise InputError(f"it asks its own question, {find!r}. Pass question= only for a file saved with your own.")

    stated = [metric for place, metric in metrics.items() if place.startswith("metrics")]
    if find == "user":
        return _users_question(own, stated)
    named = partial(_named, metrics=metrics, tables=tables)
    if find == "best-of":
        with inside("candidates"):
            return _best_of(keys, named)
    if find == "which":
        with inside("claims"):
            return Which({name: claim_from(claim, named) for name, claim in (keys.claims or {}).items()})
    question = question_named(find, objectives, count=keys.count, within=keys.within)
    if keys.fallback is not None:
        return question._with(_fallback=keys.fallback)
    return objectives[0] if find == "best" else question
