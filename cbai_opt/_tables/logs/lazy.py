"""A lazy frame, such as a DuckDB relation, with the columns of a question as expressions."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import narwhals as nw

from ..._checks import LIMITS
from ..._errors import InputError
from ..names import find_column
from ..notes import notes_on_columns
from ..readers.frames import Frame, engine_errors
from ..readers.source import Source
from ..schema import Recipe

_FIRST_ROWS = 100_000  # What is read of a large frame, to see whether its ids or its rows repeat.
_MOST_UNTALLIED = 1_000_000
_MOST_KINDS = 1_000  # Of rows, among the first ones, for a tally to be worth it.
_TALLY = "rows like this"


@dataclass(frozen=True)
class LazyLog:
    """`frame` has a column for each of the recipe's labels, under the option's name, and its columns of numbers."""

    frame: Any
    aliases: dict[str, str]  # The columns' names in `frame`, which need no quoting in any engine.
    booleans: frozenset[str]
    whole_numbers: frozenset[str]
    text_labels: frozenset[str]
    notes: list[str]

    def column(self, name: str) -> nw.Expr:
        """Its numbers, with their stated meanings and caps. A blank is null."""
        return nw.col(self.aliases[name])

    @cached_property
    def _first_figures(self) -> dict[str, Any]:
        columns = nw.col(*self.aliases.values())
        rows = self.frame.head(_FIRST_ROWS)
        found = rows.select(columns.mean(), columns.min().name.prefix("min_"), columns.max().name.prefix("max_"))
        return dict(found.collect().rows(named=True)[0])

    @property
    def first_means(self) -> dict[str, float]:
        """Each column's mean in the first rows, or 0 if it has none there."""
        means = {name: self._first_figures[alias] or 0.0 for name, alias in self.aliases.items()}
        return {name: mean if math.isfinite(mean) else 0.0 for name, mean in means.items()}

    @property
    def centres(self) -> dict[str, float]:
        """For each column, a round value near that mean."""
        figures = self._first_figures
        return {
            name: _round_near(figures[alias], figures[f"min_{alias}"], figures[f"max_{alias}"])
            for name, alias in self.aliases.items()
        }


def _round_near(mean: float | None, least: float, greatest: float) -> float:
    """A mean with few binary digits, so that the sums of a column of whole numbers stay exact."""
    if mean is None or not math.isfinite(mean + greatest - least):
        return 0.0
    if least == greatest:
        return least
    step = 2.0 ** math.floor(math.log2(max(min(mean - least, greatest - mean), 0.0) or greatest - least))
    return step * round(mean / step)


def _lazy_frame(source: Source) -> Any:
    table = source.tables[0]
    return table.frame if isinstance(table, Frame) and isinstance(table.frame, nw.LazyFrame) else None


def _position(name: str, source: Source) -> int:
    return find_column(name, source.header, source.place)


def _own_name(name: str, source: Source) -> str:
    """What a column is called in the lazy frame."""
    return str(cast(Frame, source.tables[0]).names[_position(name, source)])


def _notes_on_first_rows(frame: Any, source: Source, recipe: Recipe) -> list[str]:
    used = [*recipe.key_columns, *recipe.columns]
    first_rows = frame.head(_FIRST_ROWS).rename(
        dict(zip(cast(Frame, source.tables[0]).names, source.header, strict=True))
    )
    return notes_on_columns(Source(first_rows, used), used, recipe)


def lazy_log(source: Source, recipe: Recipe) -> LazyLog | None:
    """None unless the table is a lazy frame of single rows, whose numbers need no parsing, nor labels joining."""
    frame = _lazy_frame(source)
    if frame is None or recipe.size is not None or len(recipe.keys["arm"]) > 1:
        return None
    schema = frame.collect_schema()
    columns, aliases = {}, {}
    booleans, whole, text_labels = set(), set(), set()
    for number, (name, column) in enumerate(recipe.columns.items()):
        kind, values = schema[_own_name(name, source)], nw.col(_own_name(name, source))
        if not (kind.is_numeric() or kind == nw.Boolean):
            return None
        if kind == nw.Float32:  # The number that it prints as. One that is merely widened may cross a limit.
            values = values.cast(nw.String)
        values = values.cast(nw.Float64)
        if kind == nw.Boolean:
            booleans.add(name)
        if (kind.is_integer() or kind == nw.Boolean) and name not in recipe.meanings and column.cap is None:
            whole.add(name)
        if kind.is_float():
            values = nw.when(~values.is_nan()).then(values)
        if name in recipe.meanings:
            column.check_meaning(recipe.meanings[name])
            values = values.fill_null(recipe.meanings[name])
        if column.cap is not None:
            values = nw.when(values > column.cap).then(nw.lit(column.cap, nw.Float64)).otherwise(values)
        aliases[name] = f"c{number}"
        columns[aliases[name]] = values
    for option, name in recipe.labels.items():
        kind, labels = schema[_own_name(name, source)], nw.col(_own_name(name, source))
        if kind.is_float():
            labels = nw.when(~labels.is_nan()).then(labels)
        if option == "period" and kind == nw.Datetime:
            labels = labels.dt.truncate("1d")
        if kind in (nw.String, nw.Categorical, nw.Enum):
            text_labels.add(option)
            if "unit" in recipe.labels:  # Their least and greatest are taken.
                labels = labels.cast(nw.String)
        columns[option] = labels
    notes = _notes_on_first_rows(frame, source, recipe)
    return LazyLog(
        frame.select(**columns), aliases, frozenset(booleans), frozenset(whole), frozenset(text_labels), notes
    )


@engine_errors()
def tallied(source: Source, recipe: Recipe) -> tuple[Source, Recipe, list[str]]:
    """For a model that needs the rows: a large lazy frame of few kinds of row as their counts, with notes on it.

    Any other table is returned as it is, unless it is a lazy frame too large to collect.
    """
    frame = _lazy_frame(source)
    if frame is None or recipe.size is not None:
        return source, recipe, []
    length = int(frame.select(nw.len()).collect().item())
    if length <= _MOST_UNTALLIED and length * len(recipe.columns) <= LIMITS["array entries"]:
        return source, recipe, []
    used = [*recipe.key_columns, *recipe.columns]
    names = {_own_name(name, source): source.header[_position(name, source)] for name in used}
    if len(frame.select(list(names)).head(_FIRST_ROWS).unique().collect()) <= _MOST_KINDS:
        tally = frame.group_by(list(names)).agg(nw.len().alias(_TALLY)).head(_MOST_UNTALLIED + 1).collect()
        if len(tally) <= _MOST_UNTALLIED:
            notes = _notes_on_first_rows(frame, source, recipe)
            counted = Source(tally.rename(names), used, source.decimal)
            counted.tables[0].is_in_order = False
            return counted, replace(recipe, size_option="repeats", size=_TALLY), notes
    if length * len(recipe.columns) > LIMITS["array entries"]:
        raise InputError(
            f"The table has {length:,} rows, and the {recipe.model} model needs them in memory, where the limit is "
            f"{LIMITS['array entries']:,} values. Give --model asymptotic (model= in Python), which needs only sums."
        )
    return source, recipe, []
