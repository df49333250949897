"""`read`: the one way from any table to a log. It is cleaned, and reduced to what its kind of data needs."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .._errors import InputError
from .._problem import Problem
from .batches import schema_after, schema_of_batch
from .cleaning import clean
from .days import units_are_final
from .lazy.by_group import sums_by_group
from .lazy.by_unit import sums_by_unit
from .lazy.frame import lazy_columns, lazy_frame
from .lazy.order import check_order_is_not_needed
from .lazy.tally import tallied
from .logs import item_order, item_repeats
from .logs.item_log import ItemLog
from .logs.log import Log
from .logs.moment_log import MomentLog
from .logs.sample_log import SampleLog
from .names import own_column
from .observations import Observations
from .readers.source import Source
from .schema import Schema

_LOGS: dict[str, type[Log]] = {"samples": SampleLog, "moments": MomentLog, "items": ItemLog}


def log_of(schema: Schema, *parts: Observations) -> Log:
    return _LOGS[schema.kind](schema, parts)


def read(source: Source, schema: Schema, problem: Problem | None = None, *, together: bool = False) -> Log:
    """The log of a table.

    Args:
        source: The table.
        schema: How to read it. The log has it with what the table has shown of its ranges.
        problem: For a batch: the problem whose arms and tasks it must have. Otherwise they are the table's own.
        together: Whether a lazy frame's sums are to show how its metrics vary together, as an instance needs.
    """
    is_first = problem is None
    columns = lazy_columns(source, schema) if schema.kind == "moments" else None
    if columns is not None and "unit" not in schema.keys:
        observations, schema = sums_by_group(columns, schema, problem, together)
        return log_of(schema, observations)
    if columns is not None and is_first and not schema.has_breakdowns and (in_engine := sums_by_unit(columns, schema)):
        return MomentLog(in_engine.schema, (in_engine.survey,), in_engine)

    if schema.kind == "items" and is_first:
        noisy = tuple(name for name in schema.columns if source.has(item_order.NOISY + own_column(name)))
        schema = replace(schema, others=tuple(item_order.columns_of_evaluate(source, schema)), noisy=noisy)
    table, its_schema = tallied(source, schema)
    cleaned = clean(table, its_schema, problem)
    observations, schema = cleaned.observations, replace(schema, columns=cleaned.schema.columns)
    if lazy_frame(source) is not None:
        check_order_is_not_needed(observations, schema, problem)
    if schema.kind == "moments" and is_first:
        schema = schema.with_offsets({name: observations.mean_of(name) for name in schema.averaged_columns})
    if "unit" in schema.keys and "time" in schema.keys:
        schema = replace(schema, units_are_final=units_are_final(observations))
    if schema.kind == "items" and is_first:
        observations, schema = _with_columns_that_tell_repeats_apart(source, observations, schema)
    return log_of(schema, observations)


def read_batch(
    batch: Any, schema: Schema, problem: Problem, missing: Mapping[str, Any] | None, decimal: str | None
) -> Log:
    """The log of one more table of a problem. `missing` and `decimal` are the options of this table alone."""
    source = Source(batch, [*schema.keys["arm"], *schema.columns], decimal or schema.decimal)
    own = schema_of_batch(schema, problem, source, missing)
    if not source.header:
        return log_of(schema_after(schema, own))
    # Sums are kept row by row, so single rows that join them are too.
    log = read(source, replace(own, kind="samples") if schema.holds_aggregates else own, problem)
    return log_of(schema_after(schema, log.schema), *log.parts)


def _with_columns_that_tell_repeats_apart(
    source: Source, rows: Observations, schema: Schema
) -> tuple[Observations, Schema]:
    """Where an arm has repeats of an item, another column may show that they are none."""
    if item_order.is_of_evaluate(rows) or len(item_repeats.repeats_in(rows).sizes) == len(rows):
        return rows, schema
    others = source.other_columns([*schema.key_columns, *schema.columns])[: item_repeats.MOST_OTHER_COLUMNS]
    with suppress(InputError):  # A column outside the question is never an error.
        rows = clean(source, replace(schema, others=tuple(others))).observations
    rows = replace(rows, others=item_repeats.telling_apart(rows))
    return rows, replace(schema, others=tuple(rows.others))
