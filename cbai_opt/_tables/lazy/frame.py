"""A lazy frame's columns as expressions. Only what every engine can do is asked of it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np

from ..._metrics import Event
from ..names import find_column
from ..readers.frames import Frame, engine_errors
from ..readers.source import Source
from ..schema import Schema

FIRST_ROWS = 100_000  # What is read of a large frame, for a first look at its columns.


def lazy_frame(source: Source) -> Frame | None:
    table = source.tables[0]
    return table if isinstance(table, Frame) and isinstance(table.frame, nw.LazyFrame) else None


def own_name(name: str, table: Frame) -> str:
    """What a column is called in the lazy frame."""
    return str(table.names[find_column(name, table.header, table.place)])


def first_rows(source: Source) -> Source:
    """Those of a lazy frame. Any other table is whole."""
    table = lazy_frame(source)
    if table is None:
        return source
    return Source(table.frame.head(FIRST_ROWS).rename(dict(zip(table.names, table.header, strict=True))), ())


def as_number(is_true: nw.Expr) -> nw.Expr:
    """Some engines cast a Boolean to this one type alone."""
    return is_true.cast(nw.Int32)


def _nan_as_null(values: nw.Expr) -> nw.Expr:
    """Some engines cannot ask for NaN. But in none is NaN, or its negative, at most 0."""
    return nw.when((values <= 0) | (values * -1 <= 0)).then(values)


def _in_single_precision(event: Event) -> Event:
    """A float32 stands for the number that it prints as. One that is merely widened may cross a limit."""
    with np.errstate(over="ignore"):
        nearest = np.float32(event.limit)
    if not event.holds(float(str(nearest))):
        nearest = np.nextafter(nearest, np.float32(-np.inf))
    return Event(float(nearest), at_most=True)


@dataclass(frozen=True)
class LazyColumns:
    """`frame` has the labels and the numbers of a question, under names that need no quoting in any engine.

    Attributes:
        frame: Its numbers are doubles, and a blank is null.
        aliases: By column of the table: its name in `frame`.
        types: By column of the table: the type that it had.
    """

    frame: Any
    aliases: dict[str, str]
    types: dict[str, Any]

    def raw(self, name: str) -> nw.Expr:
        return nw.col(self.aliases[name])

    def is_text(self, name: str) -> bool:
        return self.types[name] in (nw.String, nw.Categorical, nw.Enum)

    def tested(self, schema: Schema, meanings: bool) -> dict[str, nw.Expr]:
        """The columns that tests read: capped, or as events. A blank stays null, unless it gets its stated meaning."""
        found = {}
        for name, column in schema.columns.items():
            values, is_single = self.raw(name), self.types[name] == nw.Float32
            if meanings and column.meaning is not None:
                values = values.fill_null(column.meaning)
            if name in schema.averaged_columns:
                found[name] = values if column.cap is None else nw.when(~values.is_null()).then(column.capped(values))
            for key, (own, event) in schema.events.items():
                if own == name:
                    holds = (_in_single_precision(event) if is_single else event).holds(self.raw(name))
                    found[key] = nw.when(~self.raw(name).is_null()).then(as_number(holds).cast(nw.Float64))
                    if meanings and column.meaning is not None:
                        found[key] = found[key].fill_null(float(event.holds(column.meaning)))
        return found

    @cached_property
    def _first_figures(self) -> dict[str, Any]:
        columns = [alias for alias in self.aliases.values() if alias.startswith("number")]
        figures = {
            f"{figure}_{alias}": getattr(nw.col(alias), figure)()
            for alias in columns
            for figure in ("mean", "min", "max", "count")
        }
        found = self.frame.head(FIRST_ROWS).select(**figures, rows=nw.len()).collect()
        return dict(found.rows(named=True)[0])

    def begins_with_blanks(self, name: str) -> bool:
        return bool(self._first_figures[f"count_{self.aliases[name]}"] < self._first_figures["rows"])

    def _first(self, figure: str, name: str, schema: Schema) -> float:
        """Of a column's first rows, or 0 if that is no finite number."""
        found = self._first_figures[f"{figure}_{self.aliases[name]}"]
        found = float(schema.columns[name].capped(np.array(found, float)))
        return found if math.isfinite(found) else 0.0

    def first_means(self, schema: Schema) -> dict[str, float]:
        return {name: self._first("mean", name, schema) for name in schema.averaged_columns}

    def centres(self, schema: Schema) -> dict[str, float]:
        """For each tested column, a value near its mean with few binary digits, so that sums of integers stay exact."""
        centres = dict.fromkeys(schema.events, 0.0)
        for name, mean in self.first_means(schema).items():
            least, greatest = self._first("min", name, schema), self._first("max", name, schema)
            if greatest <= least:
                centres[name] = least
                continue
            step = 2.0 ** math.floor(math.log2(max(min(mean - least, greatest - mean), 0.0) or greatest - least))
            centres[name] = step * round(mean / step)
        return centres


@engine_errors()
def lazy_columns(source: Source, schema: Schema) -> LazyColumns | None:
    """None unless the table is a lazy frame of single rows, whose numbers need no parsing."""
    table = lazy_frame(source)
    if table is None or schema.size is not None:
        return None
    known, columns, aliases, types = table.frame.collect_schema(), {}, dict[str, str](), {}
    for name in schema.columns:
        kind, values = known[own_name(name, table)], nw.col(own_name(name, table))
        if not (kind.is_numeric() or kind == nw.Boolean):
            return None
        values = (as_number(values) if kind == nw.Boolean else values).cast(nw.Float64)
        aliases[name], types[name] = f"number{len(aliases)}", kind
        columns[aliases[name]] = _nan_as_null(values) if kind.is_float() else values
    for name in schema.key_columns:
        kind, labels = known[own_name(name, table)], nw.col(own_name(name, table))
        if kind.is_float():
            labels = _nan_as_null(labels)
        elif kind == nw.Datetime and name in schema.keys.get("period", ()):
            labels = labels.dt.truncate("1d")
        elif kind in (nw.Categorical, nw.Enum) and "unit" in schema.keys:  # Their least and greatest are taken.
            labels = labels.cast(nw.String)
        aliases[name], types[name] = f"label{len(aliases)}", kind
        columns[aliases[name]] = labels
    return LazyColumns(table.frame.select(**columns), aliases, types)
