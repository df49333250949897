"""The file of a saved experiment: its keys, and what they hold. docs/files.md describes it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from .. import _checks as checks
from .._design import SharedItems, Split
from .._display import plain
from .._documents import check_format
from .._errors import InputError
from .._problem import Problem
from .._questions.base import Question
from .._questions.inquiry import Answers
from .._report.content import content_of
from .._stopping.stopping_test import AS_RELEASED, HEURISTIC, StoppingTest
from .._tables.logs.log import Log
from .._tables.reading import log_of
from .._tables.schema import Schema
from .instances import instance_from
from .migrations import migrated
from .observations import DAMAGED, keys_of_observations, keys_of_schema, observations_from
from .schema import Keys, Numbers, parse

FORMAT = 3
USER = "user"  # In place of a rule or a threshold that is code.
_SCHEMA = TypeAdapter(Schema)


class _TestKeys(Keys):
    delta: float
    expect: float | None
    bets_share: float
    whole_share: float
    overtake_share: float
    unproven: str | None
    structure_share: float = StoppingTest.structure_share
    tolerance_share: float = AS_RELEASED["tolerance_share"]
    bets_on_counts: bool = AS_RELEASED["bets_on_counts"]
    ship_has_all: bool = AS_RELEASED["ship_has_all"]
    horizon: int | None = None


class _ExperimentKeys(Keys):
    format: int
    instance: dict[str, Any]
    control: str | None
    most_arms: int | None
    split: list[list[float]] | None
    bets_on_ranges: bool
    gaussian_items: bool = False
    test: _TestKeys
    rule: str
    beta: float | None
    seed: int
    min_weights: Numbers
    table: dict[str, Any]
    log: dict[str, Any]
    batch_ids: list[str]
    decision: list[Any] | None
    late: dict[str, Any] | None = None


class SavedExperiment(NamedTuple):
    """All that an experiment is, but for a rule or a threshold that is code."""

    problem: Problem
    test: StoppingTest
    rule: str
    beta: float | None
    seed: int
    min_weights: Any
    log: Log
    batch_ids: list[str]
    decision: Answers | None
    late: Log | None  # What was told after the last look of a horizon, once that has been taken.


def content_of_experiment(saved: SavedExperiment) -> dict[str, Any]:
    problem, test = saved.problem, saved.test
    problem.model.check_savable()
    return {
        "format": FORMAT,
        "instance": content_of(problem),
        "control": problem.control,
        "most_arms": problem.question._most_arms,
        "split": None if problem.split is None else problem.split.shares.tolist(),
        "bets_on_ranges": problem.items is None or problem.items.bets_on_ranges,
        "gaussian_items": problem.items is not None and problem.items.is_gaussian,
        "test": vars(replace(test, unproven=USER) if callable(test.unproven) else test),
        "rule": saved.rule,
        "beta": saved.beta,
        "seed": saved.seed,
        "min_weights": plain(saved.min_weights),
        "table": keys_of_schema(saved.log.schema),
        "log": keys_of_observations(saved.log.told),
        "batch_ids": saved.batch_ids,
        "decision": plain(saved.decision),
        "late": saved.late and keys_of_observations(saved.late.told),
    }


def experiment_from(content: Any, question: Question | None, **functions: Any) -> SavedExperiment:
    """From a file of any format. `question` and the `functions` are the user's own, if it was saved with any."""
    check_format(content, FORMAT, "A saved experiment")
    if content.get("format") != FORMAT:
        content = migrated(content, question)
    keys = parse(_ExperimentKeys, content)
    try:
        schema = _SCHEMA.validate_python(keys.table)
        problem = _problem_from(keys, schema, instance_from(keys.instance, question, **functions)._problem)
        schema.numbers_in(problem)
    except (ValidationError, KeyError):
        raise InputError(f"table does not fit the instance. {DAMAGED}") from None
    log = log_of(schema, observations_from(keys.log, schema, problem))
    decision = _decision_from(keys.decision, problem)
    late = None if keys.late is None else log_of(schema, observations_from(keys.late, schema, problem))
    strategy = _test_from(keys.test), keys.rule, keys.beta, keys.seed, keys.min_weights
    return SavedExperiment(problem, *strategy, log, keys.batch_ids, decision, late)


def _test_from(keys: _TestKeys) -> StoppingTest:
    others = keys.whole_share, keys.overtake_share, keys.structure_share
    are_shares = all(0 <= share < 1 for share in (keys.bets_share, keys.tolerance_share))
    are_shares &= all(0 < share < 1 for share in others)
    if not are_shares or keys.unproven not in (None, HEURISTIC, USER):
        raise InputError(f"test is {dict(keys)}, which is no stopping test. {DAMAGED}")
    return StoppingTest(**dict(keys))


def _problem_from(keys: _ExperimentKeys, schema: Schema, problem: Problem) -> Problem:
    """The instance, with what a table's options said and an instance's own file does not hold."""
    if keys.most_arms is not None:
        problem = problem.with_most_arms(checks.whole_number(keys.most_arms, "most_arms", at_least=len(problem.arms)))
    if keys.control is not None:
        problem = problem.with_control(keys.control)
    if schema.kind == "items":
        items = SharedItems(schema.total_items, keys.bets_on_ranges, is_gaussian=keys.gaussian_items)
        problem = replace(problem, items=items)
    if keys.split is None:
        return problem
    shares = checks.array(keys.split, "split", (2,), "[task][arm]")
    fits = shares.shape == problem.design.weights_shape and np.array_equal(shares > 0, problem.available)
    if not (fits and np.allclose(shares.sum(axis=1), 1)):
        raise InputError(f"split does not fit the instance. {DAMAGED}")
    return replace(problem, split=Split(shares))


def _decision_from(saved: list[Any] | None, problem: Problem) -> Answers | None:
    if saved is None:
        return None
    answers = list(map(problem.inquiry.restored, saved))
    if len(answers) != len(problem.tasks) or None in answers:
        raise InputError(f"decision does not fit the instance. {DAMAGED}")
    return problem.inquiry.gather(answers)
