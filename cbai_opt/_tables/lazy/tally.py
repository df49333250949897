"""For data that need the rows themselves: a large lazy frame of few kinds of row, as their counts."""

from dataclasses import replace

import narwhals as nw

from ..._checks import LIMITS
from ..._errors import InputError
from ..names import own_column
from ..readers.frames import FIRST_ROWS, engine_errors
from ..readers.source import Source
from ..schema import Schema
from .collation import ignores_case
from .frame import as_labels, lazy_frame, own_name

_MOST_UNTALLIED = 1_000_000
_MOST_KINDS = 1_000  # Of rows, among the first ones, for a tally to be worth it.
_TALLY = "rows like this"


@engine_errors()
def tallied(source: Source, schema: Schema) -> tuple[Source, Schema]:
    """The tally, and its schema. Any other table stays as it is, unless it is a lazy frame too large to collect."""
    table = lazy_frame(source)
    if table is None or schema.size is not None or schema.kind == "items":
        return source, schema
    length = int(table.frame.select(nw.len()).collect().item())
    is_too_long = length * len(schema.columns) > LIMITS["array entries"]
    if length <= _MOST_UNTALLIED and not is_too_long:
        return source, schema
    names = {own_name(name, table): own_column(name) for name in (*schema.key_columns, *schema.columns)}
    frame, types = table.frame, table.frame.collect_schema()
    for name in (own_name(each, table) for each in schema.day_columns):
        frame = frame.with_columns(as_labels(frame, name, types[name], is_period=True).alias(name))
    kinds = frame.select(list(names)).head(FIRST_ROWS).unique().select(nw.len()).collect().item()
    if kinds <= _MOST_KINDS and not ignores_case(frame, list(names)):
        tally = frame.group_by(list(names)).agg(nw.len().alias("tally")).head(_MOST_UNTALLIED + 1).collect()
        if len(tally) <= _MOST_UNTALLIED:
            counted = Source(tally.rename(names | {"tally": _TALLY}), (), source.decimal)
            counted.tables[0].is_in_order = False
            return counted, replace(schema, size_option="repeats", size=_TALLY)
    if is_too_long:
        remedy = "Give --model asymptotic (model= in Python), which needs only sums."
        if schema.kind == "moments":
            remedy = "Give decide the whole log, with typed numbers and one spelling of each label."
        raise InputError(
            f"The table has {length:,} rows, and they are needed in memory, where the limit is "
            f"{LIMITS['array entries']:,} values. {remedy}"
        )
    return source, schema
