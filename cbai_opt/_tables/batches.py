"""A batch is a table like any other, but that its arms, its tasks and its model are already fixed."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._checks import Flags, Floats, Integers
from .._errors import InputError, choices
from .._models.asymptotic import ASYMPTOTIC
from .._problem import Problem
from .._ranges import Range
from .columns import with_meanings
from .names import arm_named, folded
from .readers.labels import Coded, recoded
from .readers.source import Source
from .schema import Column, Formula, Measure, Schema

_ALIKE = 0.75  # A column's name this close to that of a metric which is absent is taken for a misspelling.


def schema_of(problem: Problem) -> Schema:
    """For a problem that came from no table: a column for the arm, the task and each metric, under its own name."""
    measures, is_compared = problem.measures, problem.measures.comparison_offsets() > -np.inf
    by_key: dict[str, Measure] = {}
    for metric, name in enumerate(measures.names):
        event = measures.quantiles[metric].event if metric in measures.quantiles else None
        measure = Measure(Formula(name), event, is_compared=bool(is_compared[metric]))
        by_key.setdefault(measure.key, measure)
    return Schema(
        kind="moments" if problem.model.name == ASYMPTOTIC else "samples",
        keys={"arm": ["arm"]},
        measures=tuple(by_key.values()),
        # The model says what such a metric can be, whatever its values look like. Any blank that is kept is dropped.
        columns=dict.fromkeys(measures.names, Column(Range(is_binary=False), drops_blanks=True)),
        refuses_blanks=True,
    )


def schema_of_batch(schema: Schema, problem: Problem, source: Source, missing: Mapping[str, Any] | None) -> Schema:
    """A batch may call its labels `arm` and `task`, and may hold single rows where the first table held sums."""
    keys = {option: own for option, own in schema.keys.items() if option != "task"}
    for option in ("arm", "task"):
        own = schema.keys.get(option, [option])
        if option == "arm" or len(problem.tasks) > 1 or (source.has(own[0]) and problem.tasks != ("1",)):
            keys[option] = [option] if source.has(option) and not all(map(source.has, own)) else own
    columns = schema.columns
    if schema.refuses_blanks:
        columns = {name: replace(column, drops_blanks=False) for name, column in columns.items()}
    others = schema.others if schema.cumulative else tuple(filter(source.has, schema.others))
    schema = replace(schema, keys=keys, columns=with_meanings(columns, missing), others=others)
    needs_sums = "unit" in keys or schema.cumulative or (schema.overdispersed and "period" not in keys)
    if schema.size is None or needs_sums or any(map(source.has, [schema.size, *schema.spreads.values()])):
        return schema
    return replace(schema, size_option=None, size=None, squares={}, variances={})


def schema_after(schema: Schema, batch: Schema) -> Schema:
    """With what a batch has shown of the ranges and, where blanks are not refused, with what it has said of them."""
    if schema.refuses_blanks:
        return schema.with_ranges({name: own.range for name, own in batch.columns.items()})
    return replace(schema, columns=batch.columns)


def _positions(source: Source, coded: Coded, known: Sequence[str], column: str, may_be_blank: bool) -> Integers:
    """For each row, where its label is among the known ones: by its very name, or else by another spelling of it."""
    codes, names = coded
    places = {name: position for position, name in enumerate(known)}
    own = [places.get(name if name in places else arm_named(name, known) or "", -1) for name in names]
    found = recoded(codes, np.array(own, np.int64))
    is_unknown = (found < 0) & ~(may_be_blank & (codes < 0))
    if is_unknown.any():
        row = int(is_unknown.argmax())
        name = [*names, ""][codes[row]]
        raise InputError(f"{name!r} (column {column!r}, {source.locate(row)}) is not known. {choices(name, known)}")
    return found


def flat_arms_in(problem: Problem, source: Source, schema: Schema, labels: Mapping[str, Coded]) -> Integers:
    """Each row's flat (task, arm) index, which is -1 if either is blank."""
    may_be_blank = not schema.refuses_blanks
    arms = _positions(source, labels["arm"], problem.arms, schema.labels["arm"], may_be_blank)
    tasks = np.zeros_like(arms)
    if "task" in labels:
        tasks = _positions(source, labels["task"], problem.tasks, schema.labels["task"], may_be_blank)
    is_blank, names = (arms < 0) | (tasks < 0), np.array(problem.arms, object)[arms]
    source.require(is_blank | problem.available[tasks, arms], names, schema.labels["arm"], "Its task lacks that arm.")
    return np.where(is_blank, -1, tasks * len(problem.arms) + arms)


def check_admitted(problem: Problem, source: Source, values: Mapping[str, Floats], kept: Flags) -> None:
    """Refuse a value that the model does not allow."""
    for metric, name in enumerate(problem.metrics):
        if name in values:
            is_possible, remedy = problem.model.admits(metric, values[name])
            source.require(is_possible | np.isnan(values[name]) | ~kept, values[name], name, remedy)


def read_per_metric(
    source: Source, schema: Schema, labels: Sequence[str]
) -> tuple[list[Coded], dict[str, Floats], dict[str, Flags]]:
    """Under per-metric sampling a row may leave metrics out, or have a `metric` and its `value`.

    Returns the labels, each metric's numbers, and the rows in which it was measured.
    """
    metrics = list(schema.columns)
    if source.has("metric") and source.has("value"):
        (*codes, named), table, _ = source.read([*labels, "metric"], ["value"], infinite=["value"])
        positions = _positions(source, named, metrics, "metric", may_be_blank=False)
        measured = {name: positions == position for position, name in enumerate(metrics)}
        return codes, {name: np.where(measured[name], table[:, 0], np.nan) for name in metrics}, measured

    present = _metrics_present(source, metrics, labels)
    codes, table, absent = source.read(labels, present, infinite=present)
    numbers = dict.fromkeys(metrics, np.full(len(table), np.nan)) | dict(zip(present, table.T, strict=True))
    measured = dict.fromkeys(metrics, np.zeros(len(table), np.bool_))
    for name, is_absent in zip(present, absent.T, strict=True):
        # A row with no value at all is a blank, as is any empty cell whose meaning was stated.
        measured[name] = ~is_absent | absent.all(axis=1) | (schema.columns[name].meaning is not None)
    return codes, numbers, measured


def _metrics_present(source: Source, metrics: Sequence[str], labels: Sequence[str]) -> list[str]:
    """The metrics that have a column. One may be left out, so a misspelt one must not be taken for that."""
    present = [name for name in metrics if source.has(name)]
    if not present:
        return list(metrics)  # So that reading them says which is missing.
    known = [folded(name) for name in (*present, *labels)]
    others = {folded(name): name for name in source.header if folded(name) not in known}
    for name in metrics:
        if name not in present and (alike := difflib.get_close_matches(folded(name), others, 1, _ALIKE)):
            raise InputError(
                f"{source.place} has a column {others[alike[0]]!r}, and none for the metric {name!r}. "
                f"Did you mean {name!r}? Rename that column, or remove it."
            )
    return present
