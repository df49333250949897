"""A lazy frame's columns as expressions. Only what every engine can do is asked of it."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np

from ..names import KEY_SEPARATOR, find_column
from ..periods import TIME_OF_DAY, is_date
from ..readers.frames import FIRST_ROWS, Frame, engine_errors
from ..readers.source import Source
from ..schema import Schema
from . import float32
from .collation import ignores_case
from .portable import as_number, boolean_as_double, nan_as_null

_FIRST_TIMES = 20


def lazy_frame(source: Source) -> Frame | None:
    table = source.tables[0]
    return table if isinstance(table, Frame) and isinstance(table.frame, nw.LazyFrame) else None


def own_name(name: str, table: Frame) -> str:
    """What a column is called in the lazy frame."""
    return str(table.names[find_column(name, table.header, table.place)])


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

    def stored(self, name: str) -> nw.Expr:
        """A column of numbers in the type that it had."""
        return nw.col(f"stored_{self.aliases[name]}")

    def labels(self, schema: Schema, *options: str) -> list[str]:
        """The names in `frame` of the columns that these options name, if they are given."""
        return [self.aliases[name] for option in options for name in schema.keys.get(option, ())]

    def place(self, schema: Schema, found: Any, group: int) -> str:
        """Where the user finds a row of one group of a query's result. A lazy frame has no row numbers."""
        arm = KEY_SEPARATOR.join(map(str, found.select(self.labels(schema, "arm")).rows()[group]))
        return f'a row of the arm "{arm}"'

    def is_text(self, name: str) -> bool:
        return self.types[name] in (nw.String, nw.Categorical, nw.Enum)

    def tested(self, schema: Schema, meanings: bool) -> dict[str, nw.Expr]:
        """The columns that tests read: capped, or as events. A blank stays null, unless it gets its stated meaning."""
        found = {}
        for name, column in schema.columns.items():
            values, is_single = self.raw(name), self.types[name] == nw.Float32
            if is_single and name in schema.averaged_columns:
                values = float32.as_printed(values, max(abs(self._first(end, name, schema)) for end in ("min", "max")))
            if meanings and column.meaning is not None:
                values = values.fill_null(column.meaning)
            if name in schema.averaged_columns:
                found[name] = values if column.cap is None else nw.when(~values.is_null()).then(column.capped(values))
            for key, (own, event) in schema.events.items():
                if own == name:
                    holds = (float32.on_widened(event) if is_single else event).holds(self.raw(name))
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


def _as_numbers(values: nw.Expr, kind: Any) -> nw.Expr:
    """Doubles, so that no engine divides them as integers, or overflows in a sum."""
    if kind == nw.Boolean:
        return boolean_as_double(values)
    return nan_as_null(values.cast(nw.Float64)) if kind.is_float() else values.cast(nw.Float64)


def _begins_with_timestamps(frame: Any, name: str) -> bool:
    first = frame.select(name).drop_nulls().head(_FIRST_TIMES).collect()[name].to_list()
    return all(map(is_date, first)) and any(re.search(TIME_OF_DAY, text) for text in first)


def as_labels(frame: Any, name: str, kind: Any, is_period: bool) -> nw.Expr:
    labels = nw.col(name)
    if kind.is_float():
        return nan_as_null(labels)
    if is_period and kind == nw.Datetime:
        return labels.dt.truncate("1d")
    if is_period and kind == nw.String and _begins_with_timestamps(frame, name):
        return labels.str.replace_all(TIME_OF_DAY, "")
    if kind in (nw.Categorical, nw.Enum):  # Else an engine may group by unused values, and have no least one.
        return labels.cast(nw.String)
    return labels


@engine_errors()
def lazy_columns(source: Source, schema: Schema) -> LazyColumns | None:
    """None unless the table is a lazy frame of single rows, whose engine reads each column as memory would."""
    table, names = lazy_frame(source), [*schema.columns, *schema.key_columns]
    if table is None or schema.size is not None or not schema.keys["arm"]:
        return None
    own, known = {name: own_name(name, table) for name in names}, table.frame.collect_schema()
    types = {name: known[own[name]] for name in names}
    if not all(types[name].is_numeric() or types[name] == nw.Boolean for name in schema.columns):
        return None
    if ignores_case(table.frame, [own[name] for name in schema.key_columns]):
        return None
    aliases = {name: f"{'number' if name in schema.columns else 'label'}{place}" for place, name in enumerate(names)}
    columns = {aliases[name]: _as_numbers(nw.col(own[name]), types[name]) for name in schema.columns}
    for name in schema.key_columns:
        columns[aliases[name]] = as_labels(table.frame, own[name], types[name], name in schema.day_columns)
    columns |= {f"stored_{aliases[name]}": nw.col(own[name]) for name in schema.columns}
    return LazyColumns(table.frame.select(**columns), aliases, types)
