"""Reading and checking a batch of results that an experiment is told."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from .._checks import LARGEST_MAGNITUDE, Floats, Integers
from .._errors import InputError, choices
from .._instance import Instance
from .._tables.columns import meanings_of_blanks
from .._tables.names import arm_named, folded, own_column
from .._tables.readers.labels import KEY_SEPARATOR, Coded, joined, recoded
from .._tables.readers.source import Source

_ALIKE = 0.75  # A column's name this close to that of a metric which is absent is taken for a misspelling.


@dataclass(frozen=True)
class BatchFormat:
    """What an experiment keeps of the table that its instance came from, to read later batches alike."""

    arm_columns: Sequence[str] = ("arm",)
    task_column: str = "task"
    caps: Mapping[str, float] = field(default_factory=dict)
    size_column: str | None = None  # It said how many observations a row stood for.

    @classmethod
    def of(cls, instance: Instance) -> "BatchFormat":
        data = instance._dataset
        if data is None:
            return cls()
        recipe = data.recipe
        if recipe.groupings:
            grouping = recipe.groupings[0]
            raise InputError(
                f"An Experiment takes each row as one observation, but this instance was estimated with {grouping}. "
                "Call decide on the whole log, with the same options."
            )
        caps = {name: column.cap for name, column in recipe.columns.items() if column.cap is not None}
        return cls(recipe.keys["arm"], recipe.labels.get("task", "task"), caps, recipe.size)


def read_batch(
    instance: Instance, rows: Any, form: BatchFormat, missing: Mapping[str, Any] | None, decimal: str | None
) -> tuple[Integers, Floats]:
    """Each row's flat (task, arm) index, and its raw metrics, with NaN for one that was not measured or is dropped.

    The rows have a column for each metric or, under per-metric sampling, the columns `metric` and `value`.
    """
    metrics, per_metric = instance.metrics, instance._model.layout.width > 1
    meanings = meanings_of_blanks(missing, list(map(own_column, metrics)))
    source = Source(rows, [*form.arm_columns, *map(own_column, metrics)], decimal)
    if not source.header:
        return np.zeros(0, np.int64), np.zeros((0, len(metrics)))
    if form.size_column is not None and source.has(form.size_column):
        raise InputError(
            f"The batch has the column {form.size_column!r}, but tell takes each row as one observation. Give it "
            "single rows, or call decide on the whole log."
        )
    keys = {"arm": _label_columns(source, form.arm_columns, "arm")}
    if len(instance.tasks) > 1 or (source.has(form.task_column) and instance.tasks != ("1",)):
        keys["task"] = _label_columns(source, [form.task_column], "task")
    is_long = instance.sampling == "per-metric" and source.has("metric") and source.has("value")
    if is_long:
        keys["metric"] = ["metric"]
    key_columns = list(chain(*keys.values()))
    if is_long:
        columns = ["value"]
    elif per_metric:
        columns = _metrics_present(source, metrics, key_columns)
    else:
        columns = list(dict.fromkeys(metrics))
    codes, values, absent = source.read(key_columns, columns, infinite=columns)
    by_column = dict(zip(key_columns, codes, strict=True))
    coded = {key: joined([by_column[column] for column in own]) for key, own in keys.items()}
    labels = {key: KEY_SEPARATOR.join(own) for key, own in keys.items()}

    flat_arms = _flat_arms(instance, source, labels, coded)
    raw = np.full((len(values), len(metrics)), np.nan)
    if is_long:
        metric_of = _positions(source, coded["metric"], metrics, "metric")
    for metric, name in enumerate(metrics):
        if is_long:
            column, expected = 0, metric_of == metric
        elif name in columns:
            column = columns.index(name)
            not_measured = absent[:, column] & ~absent.all(axis=1)
            expected = ~not_measured if per_metric and name not in meanings else np.ones(len(values), np.bool_)
        else:
            continue
        numbers = np.where(expected, values[:, column], np.nan)
        blank = expected & np.isnan(numbers)
        if (key := own_column(name)) in meanings:
            numbers[blank] = meanings[key]
        else:
            remedy = f"Give a number, or say what a blank means: missing={{{key!r}: 0}}, or 'drop' in place of 0."
            source.require(~blank, numbers, columns[column], remedy)
        if metric not in instance._measures.quantiles:
            numbers = np.minimum(numbers, form.caps.get(name, np.inf))
        raw[:, metric] = _admitted(instance, source, metric, numbers)
    return flat_arms, raw


def _admitted(instance: Instance, source: Source, metric: int, numbers: Floats) -> Floats:
    """One metric's values, if the model allows them. Under a quantile's limit, an infinite one is just very large."""
    name = instance.metrics[metric]
    if metric not in instance._measures.quantiles:
        source.require(~np.isinf(numbers), numbers, name, "Give a finite number.")
    numbers = np.clip(numbers, -LARGEST_MAGNITUDE, LARGEST_MAGNITUDE)
    possible, remedy = instance._model.admits(metric, numbers)
    source.require(possible | np.isnan(numbers), numbers, name, remedy)
    if metric not in instance._measures.quantiles:
        low, high = instance._measures.metrics[metric].stated_ends
        remedy = f"The stated range is {low:g} to {high:g}: mend that row."
        source.require(~((numbers < low) | (numbers > high)), numbers, name, remedy)
    return numbers


def _label_columns(source: Source, own: Sequence[str], usual: str) -> Sequence[str]:
    return [usual] if source.has(usual) and not all(map(source.has, own)) else own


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


def _flat_arms(instance: Instance, source: Source, labels: Mapping[str, str], coded: Mapping[str, Coded]) -> Integers:
    arms = _positions(source, coded["arm"], instance.arms, labels["arm"])
    tasks = np.zeros_like(arms)
    if "task" in labels:
        tasks = _positions(source, coded["task"], instance.tasks, labels["task"])
    names = np.array(instance.arms, object)[arms]
    source.require(instance.available[tasks, arms], names, labels["arm"], "Its task lacks that arm.")
    return tasks * len(instance.arms) + arms


def _positions(source: Source, coded: Coded, known: Sequence[str], column: str) -> Integers:
    """For each row, where its label is among the known ones: by its very name, or else by another spelling of it."""
    codes, names = coded
    places = {name: position for position, name in enumerate(known)}
    own = [places.get(name if name in places else arm_named(name, known) or "", -1) for name in names]
    found = recoded(codes, np.array(own, np.int64))
    if (found < 0).any():
        row = int(found.argmin())
        name = [*names, ""][codes[row]]
        raise InputError(f"{name!r} (column {column!r}, {source.locate(row)}) is not known. {choices(name, known)}")
    return found
