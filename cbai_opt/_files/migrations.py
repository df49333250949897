"""Saved experiments of formats 1 and 2, brought up to format 3. Those held oriented rows, and named their test."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from .. import _checks as checks
from .._checks import Floats
from .._errors import InputError
from .._problem import Problem
from .._questions.base import Question
from .._ranges import Range
from .._tables.batches import schema_of
from .._tables.observations import Observations
from .._tables.schema import Column, Schema
from .instances import from_dict
from .observations import DAMAGED, keys_of_observations, keys_of_schema
from .schema import Keys, Numbers, parse

# The numbers that each name stood for. A file that names no test began before there were bets.
_SHARES = {"bets_share": 0.98, "whole_share": 0.1, "overtake_share": 0.6}
_TESTS: dict[tuple[str, str | None], dict[str, Any]] = {
    ("proven", "proven-2"): {"unproven": None},
    ("proven", None): {"unproven": None, "bets_share": 0.0},
    ("proven-1", "proven-1"): {"unproven": None, "bets_share": 0.0},
    **{(name, test): {"unproven": name} for name in ("heuristic", "user") for test in (name, None)},
}


class _EarlierKeys(Keys):
    format: int
    instance: dict[str, Any]
    delta: float
    rule: str
    threshold: str
    seed: int
    min_weights: Numbers
    columns: list[str]
    rows: Numbers
    repeats: list[int]
    batch_ids: list[str]
    decision: list[Any] | None
    test: str | None = None
    expect: float | None = None
    beta: float | None = None
    partial_rows: list[list[float | None]] = Field(default_factory=list)
    caps: dict[str, float] = Field(default_factory=dict)
    looks_binary: list[int] = Field(default_factory=list)
    stated_ends: list[list[float | None]] = Field(default_factory=list)
    most_arms: int | None = None
    control: str | None = None
    split: list[list[float]] | None = None


def migrated(content: Any, question: Question | None) -> dict[str, Any]:
    keys = parse(_EarlierKeys, content)
    if (keys.threshold, keys.test) not in _TESTS:
        raise InputError(
            f"it began under the test {keys.test!r}, which this version does not have for the threshold "
            f"{keys.threshold!r}. Open it with the version of cbai_opt that saved it."
        )
    test = {"delta": keys.delta, "expect": keys.expect} | _SHARES | _TESTS[keys.threshold, keys.test]
    problem = from_dict(keys.instance, question=question)._problem
    schema = _schema(keys, problem)
    rows = _observations(keys, schema, problem)
    seen = {name: schema.columns[name].range.having_seen(rows.values[name]) for name in schema.averaged_columns}
    schema = schema.with_ranges(seen) if test["unproven"] is None else replace(schema.with_ranges(seen), kind="samples")
    same = ("instance", "control", "most_arms", "split", "rule", "beta", "seed", "min_weights", "batch_ids", "decision")
    changed = {
        "format": 3,
        "bets_on_ranges": True,
        "test": test,
        "table": keys_of_schema(schema),
        "log": keys_of_observations(rows),
    }
    return {key: getattr(keys, key) for key in same} | changed


def _schema(keys: _EarlierKeys, problem: Problem) -> Schema:
    metrics, ends = problem.metrics, keys.stated_ends or [[None, None]] * len(problem.metrics)
    if len(keys.columns) < 2 or any(metric not in range(len(metrics)) for metric in keys.looks_binary):
        raise InputError(f"columns or looks_binary does not fit the instance. {DAMAGED}")
    if list(map(len, ends)) != [2] * len(metrics):
        raise InputError(f"stated_ends does not fit the instance. {DAMAGED}")
    columns: dict[str, Column] = {}
    for metric, (name, (low, high)) in enumerate(zip(metrics, ends, strict=True)):
        own = (
            Range(low, high, least=0.0, greatest=1.0)
            if metric in keys.looks_binary
            else Range(low, high, is_binary=False)
        )
        columns.setdefault(name, Column(own, keys.caps.get(name), drops_blanks=True))
    return replace(schema_of(problem), keys={"arm": keys.columns[:-1], "task": keys.columns[-1:]}, columns=columns)


def _checked_rows(given: Any, problem: Problem, key: str) -> Floats:
    """Each is a cell and its oriented metrics."""
    width = 1 + len(problem.metrics)
    if any(not isinstance(row, list) or len(row) != width for row in given):
        raise InputError(f"{key} does not fit the instance. {DAMAGED}")
    rows = np.array(given, float).reshape(-1, width)
    is_open = np.isin(rows[:, 0], np.flatnonzero(problem.design.open_cells))
    checks.require(is_open, rows[:, 0], f"The cell of {key}", DAMAGED)
    return rows


def _observations(keys: _EarlierKeys, schema: Schema, problem: Problem) -> Observations:
    width, repeats = problem.design.layout.width, np.array(keys.repeats, float)
    complete = checks.array(keys.rows, "rows", (2,), "a table").tolist() if keys.rows else []
    if len(complete) != len(repeats):
        raise InputError(f"rows has shape {np.shape(complete)}, for {len(repeats)} repeats. {DAMAGED}")
    if width > 1 and keys.partial_rows:
        raise InputError(f"partial_rows does not fit the instance. {DAMAGED}")
    checks.require(repeats > 0, repeats, "repeats", DAMAGED)
    rows = np.vstack(
        [_checked_rows(complete, problem, "rows"), _checked_rows(keys.partial_rows, problem, "partial_rows")]
    )
    flat_arms, metrics = np.divmod(rows[:, 0].astype(np.int64), width)
    values = rows[:, 1:] * problem.measures.signs + 0.0
    if width > 1:  # A cell sees one metric.
        values = np.where(np.arange(width) == metrics[:, None], values, np.nan)
    by_key = {
        schema.measures[number].key: values[:, metric] for metric, number in enumerate(schema.numbers_in(problem))
    }
    return Observations(
        problem.arms, problem.tasks, flat_arms, by_key, np.append(repeats, np.ones(len(keys.partial_rows)))
    )
