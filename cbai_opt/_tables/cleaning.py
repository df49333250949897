"""The checks that every row gets, whichever door it came by: its labels, its blanks, its caps and its ranges."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import _checks as checks
from .._checks import Flags, Floats, Integers
from .._errors import InputError
from .._problem import Problem
from .._ranges import Range
from . import batches
from .aggregates import check_sizes, means_of_aggregates, rounding_of
from .days import days_of, only_in
from .names import own_column
from .observations import Observations
from .other_columns import MOST_COLUMNS
from .periods import Periods, found_periods, periods_of
from .readers.labels import Coded, as_names, joined, with_blanks_apart, without_null_words
from .readers.source import Source
from .schema import BREAKDOWNS, Schema

_PAST_THE_HORIZON = -2  # In place of a flat arm, where -1 is a blank.


class Cleaned(NamedTuple):
    """Every row of a table, which of them count, and the schema with what they have shown of its ranges."""

    rows: Observations
    kept: Flags
    schema: Schema

    @property
    def observations(self) -> Observations:
        """Those that count."""
        rows = self.rows
        is_lost = (rows.flat_arms == -1) & np.any([~np.isnan(values) for values in rows.values.values()], axis=0)
        unlabelled = int(is_lost.sum() if rows.sizes is None else np.maximum(rows.sizes[is_lost], 1).sum())
        return replace(rows.only(self.kept), unlabelled=unlabelled)


def clean(source: Source, schema: Schema, problem: Problem | None = None) -> Cleaned:
    """With a `problem` the table is a batch, whose arms and values have to be that problem's."""
    labels, others, numbers, measured = _collect(source, schema, problem)
    if "time" in labels:
        labels["time"] = days_of(labels["time"], schema.labels["time"])
    if schema.days is not None:
        counts = labels["time"][0] < schema.days
        labels = {option: only_in(coded, counts) for option, coded in labels.items()}
        flat_arms, arms, tasks = _arms_found(labels, schema)
        flat_arms[~counts] = _PAST_THE_HORIZON
    elif problem is None:
        flat_arms, arms, tasks = _arms_found(labels, schema)
    else:
        flat_arms, arms, tasks = batches.flat_arms_in(problem, source, schema, labels), problem.arms, problem.tasks
    kept = flat_arms >= 0
    _check_labels(source, schema, labels, kept)
    if "unit" in labels and "unit" in schema.found:
        labels["unit"] = with_blanks_apart(labels["unit"])

    sizes, rounding = None, {}
    if schema.size is not None:
        sizes = check_sizes(source, schema, numbers, kept)
    if schema.holds_aggregates:
        for name in schema.metric_columns:
            if schema.size_option == "means_of" and not np.isnan(numbers[name][kept]).all():
                rounding[name] = rounding_of(numbers[name][kept])
            numbers |= means_of_aggregates(source, schema, name, numbers, kept, rounding.get(name, 0.0))
    if sizes is not None:
        kept &= sizes > 0

    values, ranges = {name: numbers[name] for name in (*schema.columns, *schema.spreads.values())}, {}
    for name in schema.columns:
        values |= _prepared(source, schema, name, values[name], kept & measured.get(name, True))
        ranges[name] = _range_after(source, schema, name, values[name] if kept.all() else values[name][kept], problem)
    _check_denominators(source, schema, values, kept)
    if problem is not None and not schema.holds_aggregates:
        batches.check_admitted(problem, source, values, kept)
    rows = Observations(
        arms,
        tasks,
        flat_arms,
        values,
        sizes,
        are_sums=np.ones(len(kept), np.bool_) if schema.holds_aggregates else None,
        rounding=rounding,
        labels={option: labels[option] for option in ("unit", "item", *BREAKDOWNS) if option in labels},
        periods=_periods(labels["period"], schema) if "period" in labels else None,
        others=others,
    )
    return Cleaned(rows, kept, schema.with_ranges(ranges))


def _periods(coded: Coded, schema: Schema) -> Periods:
    return found_periods(coded) if "period" in schema.found else periods_of(coded)


def _empty_rows(source: Source, schema: Schema) -> Flags | bool:
    """In a pilot, where no blank arm marks them. Where blanks have a meaning, any row may be an observation."""
    names = source.other_columns([])[:MOST_COLUMNS]
    has_meanings = any(own.meaning is not None or own.drops_blanks for own in schema.columns.values())
    if len(names) > 1 and source.tables[0].is_in_order and not has_meanings:
        with suppress(InputError):  # A column outside the question is never an error.
            return np.asarray(np.all([codes < 0 for codes, _ in source.read(names, [], ids=names)[0]], axis=0))
    return False


def _collect(
    source: Source, schema: Schema, problem: Problem | None
) -> tuple[dict[str, Coded], dict[str, Coded], dict[str, Floats], dict[str, Flags]]:
    """The labels by option, the other labels, the numbers by column, and where a column was measured if not always."""
    is_empty = False if schema.keys["arm"] else _empty_rows(source, schema)
    named = {*schema.keys["arm"], *schema.keys.get("task", ())}
    texts, averaged = [*schema.key_columns, *schema.others], schema.averaged_columns
    if problem is not None and problem.design.sampling == "per-metric":
        codes, numbers, measured = batches.read_per_metric(source, schema, texts)
    else:
        names = [*schema.columns, *schema.spreads.values(), *([] if schema.size is None else [schema.size])]
        infinite = [name for name, column in schema.columns.items() if column.cap is not None or name not in averaged]
        by_day = () if schema.cumulative else schema.day_columns  # One day may have several totals.
        codes, table, _ = source.read(texts, names, infinite=infinite, ids=set(texts) - named, by_day=by_day)
        numbers, measured = dict(zip(names, table.T, strict=True)), {}
    by_column = dict(zip(texts, codes, strict=True))
    if problem is None:
        by_column |= {column: as_names(by_column[column]) for column in named}
    labels = {option: joined([by_column[column] for column in own]) for option, own in schema.keys.items() if own}
    if not schema.keys["arm"]:
        labels["arm"] = np.where(is_empty, -1, np.zeros(source.length, np.int64)), ["pilot"]
    if "unit" in labels:
        labels["unit"] = without_null_words(labels["unit"])
    return labels, {name: by_column[name] for name in schema.others}, numbers, measured


def _arms_found(labels: dict[str, Coded], schema: Schema) -> tuple[Integers, Sequence[str], Sequence[str]]:
    """Each row's flat (task, arm) index, which is -1 if either is blank; and the names of the arms and tasks."""
    arm_of, arms = labels["arm"]
    task_of, tasks = labels.get("task", (np.zeros(1, np.int64), ["1"]))
    checks.within_limit("arms", len(arms))
    checks.within_limit("tasks", len(tasks))
    checks.within_limit("means (tasks x arms x metrics)", len(tasks) * len(arms) * len(schema.measures))
    return np.where((arm_of >= 0) & (task_of >= 0), task_of * len(arms) + arm_of, -1), arms, tasks


def blank_label(option: str, schema: Schema, place: str) -> InputError:
    return InputError(
        f"The {option} is blank (column {schema.labels[option]!r}, {place}). Give every row its {option}, or remove "
        f"the rows that have none.{' A word such as NULL is no id.' if option == 'unit' else ''}"
    )


def _check_labels(source: Source, schema: Schema, labels: dict[str, Coded], kept: Flags) -> None:
    for option in ("unit", "period", "item", "time"):
        if option in labels and option not in schema.found and (lacking := kept & (labels[option][0] < 0)).any():
            raise blank_label(option, schema, source.locate(int(lacking.argmax())))


def _prepared(source: Source, schema: Schema, name: str, values: Floats, is_due: Flags) -> dict[str, Floats]:
    """A column, filled in, capped and checked, and the events that are read from it."""
    column = schema.columns[name]
    if column.meaning is not None:
        values = np.where(np.isnan(values) & is_due, column.meaning, values)
    elif schema.refuses_blanks and not column.drops_blanks:
        remedy = (
            f"Give a number, or say what a blank means: missing={{{own_column(name)!r}: 0}}, or 'drop' in place of 0."
        )
        source.require(~(np.isnan(values) & is_due), values, name, remedy)
    events = {key: event for key, (own, event) in schema.events.items() if own == name}
    prepared = {key: np.where(np.isnan(values), np.nan, event.holds(values)) for key, event in events.items()}

    values = column.capped(values)
    source.require(~is_due | ~column.range.excludes(values), values, name, f"{column.range_remedy}, or mend that row.")
    is_infinite = np.isinf(values)
    if name in schema.averaged_columns:
        source.require(~is_infinite, values, name, "Give a finite number.")
    elif is_infinite.any():  # Only its side of each limit matters, so any value beyond all the others will do.
        finite = np.append(values[np.isfinite(values)], [event.limit for event in events.values()])
        values = np.clip(values, np.nextafter(finite.min(), -np.inf), np.nextafter(finite.max(), np.inf))
    return prepared | {name: values}


def _range_after(source: Source, schema: Schema, name: str, values: Floats, problem: Problem | None) -> Range:
    """A column's range, once it has held these values. Its type is that of the first table."""
    column = schema.columns[name]
    own = column.range.having_seen(values)
    if problem is None and not own.has_values:
        raise InputError(f"{source.place} has no row with a value in {name!r} and an arm. Check those columns.")
    if schema.holds_aggregates:  # Single values reach further than their means.
        own = replace(own, is_binary=own.is_binary and own.is_bounded)
    elif problem is None and 0 <= (column.meaning or 0.0) <= 1:
        own = replace(own, is_boolean=source.is_boolean(name))
    if own.has_values:
        column.check_sign(name, own.ends[0])
    return own


def _check_denominators(source: Source, schema: Schema, values: dict[str, Floats], kept: Flags) -> None:
    for formula in (measure.formula for measure in schema.measures):
        if formula.denominator is not None:
            below, remedy = values[formula.denominator], f"The denominator of {formula.name} is 0 or more."
            source.require(~kept | ~(below < 0), below, formula.denominator, remedy)
