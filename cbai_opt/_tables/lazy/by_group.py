"""One query that turns a lazy frame into a row for each combination of its labels and its blanks.

The engine only sums. Each group's extreme values then go through the same checks as the rows of any table.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from ..._problem import Problem
from .. import quantities
from ..cleaning import Cleaned, clean
from ..observations import Observations
from ..readers.frames import engine_errors
from ..readers.reader import Reader
from ..readers.source import Source
from ..schema import Schema
from .frame import LazyColumns
from .portable import as_number, collected, numbers
from .power_sums import PowerSums

_WITNESSES = ("min", "max", "fraction")  # Of a group's values: its ends, and one between 0 and 1 if there is any.


class _Witnesses(Reader):
    """For each group, a few rows that show all that there is to check of its values."""

    def __init__(self, found: Any, columns: LazyColumns, schema: Schema) -> None:
        self.header = [*schema.key_columns, *schema.columns]
        self._place, self._groups = partial(columns.place, schema, found), len(found)
        repeated = found[np.tile(np.arange(len(found)), len(_WITNESSES))] if len(found) else found
        self._columns: list[Any] = [repeated[columns.aliases[name]] for name in schema.key_columns]
        for name in schema.columns:
            figures = [f"{each}_{columns.aliases[name]}" for each in _WITNESSES]
            least, greatest, fraction = (
                numbers(found, each if each in found.columns else figures[0]) for each in figures
            )
            values = np.concatenate([least, greatest, np.where(np.isnan(fraction), least, fraction)])
            if columns.types[name] == nw.Boolean:
                self._columns.append([None if np.isnan(value) else bool(value) for value in values])
            else:
                self._columns.append(values.astype(np.float32) if columns.types[name] == nw.Float32 else values)

    def collect(self, positions: Sequence[int]) -> list[Any]:
        return [self._columns[position] for position in positions]

    def locate(self, row: int) -> str:
        return self._place(row % self._groups)


class Groups(NamedTuple):
    """A query's result, and each of its rows as an observation."""

    found: Any
    cleaned: Cleaned


def _query(columns: LazyColumns, schema: Schema, sums: PowerSums | None, with_blanks: Collection[str]) -> Any:
    """Only the columns `with_blanks` divide the groups, since each key makes the query slower."""
    derived, figures = dict[str, nw.Expr](), {"rows": nw.len()}
    keys = [columns.aliases[name] for name in schema.key_columns]
    for name in schema.columns:
        alias, values = columns.aliases[name], columns.raw(name)
        figures |= {f"min_{alias}": values.min(), f"max_{alias}": values.max(), f"count_{alias}": values.count()}
        if not (columns.types[name].is_integer() or columns.types[name] == nw.Boolean):
            derived[f"fraction_{alias}"] = nw.when((values > 0) & (values < 1)).then(values)
            figures[f"fraction_{alias}"] = nw.col(f"fraction_{alias}").max()
        if columns.types[name].is_integer() or columns.types[name] == nw.Decimal:
            # SQLite lets such a column hold text, which it casts to 0. Text is the greatest, and fails to come back.
            figures[f"stored_{alias}"] = columns.stored(name).max()
        if name in with_blanks:
            keys.append(f"blank_{alias}")
            derived[keys[-1]] = as_number(values.is_null())
    centres = columns.centres(schema)
    for number, (name, values) in enumerate(columns.tested(schema, meanings=False).items()):
        derived[f"sum{number}"], figures[f"sum{number}"] = values - centres[name], nw.col(f"sum{number}").sum()
    frame = columns.frame.with_columns(**derived)
    if sums is not None:
        frame, powers = sums.query(frame)
        figures |= powers
    return collected(frame.group_by(keys).agg(**figures), len(figures), "the sums for each combination of the labels")


def surveyed(columns: LazyColumns, schema: Schema, problem: Problem | None, sums: PowerSums | None) -> Groups:
    """Every group's size and means and, with `sums`, its scatters."""

    def has_mixed_groups(found: Any, name: str) -> bool:
        counts = numbers(found, f"count_{columns.aliases[name]}")
        return bool(((counts > 0) & (counts < numbers(found, "rows"))).any())

    with_blanks = list(filter(columns.begins_with_blanks, schema.columns))
    found = _query(columns, schema, sums, with_blanks)
    if later := [name for name in schema.columns if has_mixed_groups(found, name)]:
        found = _query(columns, schema, sums, with_blanks + later)

    witnessed, kept, schema = clean(Source(_Witnesses(found, columns, schema), ()), schema, problem)
    rows, sizes, centres = witnessed.at(slice(len(found))), numbers(found, "rows"), columns.centres(schema)
    values = dict(rows.values)  # A group of blanks keeps what the cleaning has made of them.
    for number, name in enumerate(columns.tested(schema, meanings=False)):
        own = schema.events[name][0] if name in schema.events else name
        means = centres[name] + numbers(found, f"sum{number}") / sizes
        values[name] = np.where(numbers(found, f"count_{columns.aliases[own]}") > 0, means, values[name])
    rows = replace(rows, values=values, sizes=sizes, scatters={} if sums is None else dict(sums.moments(found)))
    return Groups(found, Cleaned(rows, kept[: len(found)], schema))


@engine_errors()
def sums_by_group(
    columns: LazyColumns, schema: Schema, problem: Problem | None, together: bool
) -> tuple[Observations, Schema]:
    """The groups that count, and the schema with what they have shown. A row is a unit of its own."""
    if problem is None:
        schema = schema.with_offsets(columns.first_means(schema))
    centres = columns.centres(schema)
    # Blanks have groups of their own, so any filling gives the same scatter.
    values = {name: own.fill_null(centres[name]) for name, own in columns.tested(schema, meanings=False).items()}
    own = [quantities.of_rows(measure, values) for measure in schema.measures]
    cleaned = surveyed(columns, schema, problem, PowerSums(schema, own, centres, together)).cleaned
    return cleaned.observations, cleaned.schema
