"""Tables that are already in the program: data frames, dicts of columns and lists of rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set, Sized
from contextlib import contextmanager
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from ..._errors import CbaiError, InputError
from .reader import Reader

FIRST_ROWS = 100_000  # What is read of a lazy frame, for a first look at its columns.


@contextmanager
def engine_errors() -> Iterator[None]:
    """What a lazy frame's engine raises becomes bad input. Each engine has classes of its own."""
    try:
        yield
    except (CbaiError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(
            f"The engine of this lazy frame failed ({cause:.300}). Mend its query or its connection, or give the "
            "collected rows."
        ) from error


class Frame(Reader):
    """Any frame that narwhals knows. Of a lazy one, only the columns asked for are ever computed.

    `names` are those of the columns in `frame`.
    """

    def __init__(self, data: Any) -> None:
        if isinstance(data, pa.RecordBatch | pa.RecordBatchReader):
            data = pa.table(data)
        try:
            self.frame = nw.from_native(data)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The data, {data!r:.60}, cannot be read as a table ({error!s:.100}). Give a file's path, "
                "a data frame, a dict of columns or a list of dicts."
            ) from None
        if not isinstance(self.frame, nw.LazyFrame):
            self.header = self.names = list(self.frame.columns)
            return
        self.is_in_order = False
        with engine_errors():
            self.header = self.frame.collect_schema().names()
            # An engine may read more into a name than its letters, as Polars takes ^a.*$ for a pattern.
            self.names = [f"column_{position}" for position in range(len(self.header))]
            self.frame = self.frame.rename(dict(zip(self.header, self.names, strict=True)))
        if "*" in self.header and self.frame.implementation.is_duckdb():
            raise InputError("DuckDB takes the name of the column '*' for all columns. Rename that column.")

    def collect(self, positions: Sequence[int]) -> list[Any]:
        names = [self.names[position] for position in positions]
        frame = self.frame
        if isinstance(frame, nw.LazyFrame):
            with engine_errors():
                frame = frame.select(names).collect()
        return [frame.get_column(name) for name in names]

    def sample(self, positions: Sequence[int], share: float) -> list[Any]:
        """Engines have no one way to draw rows, so a lazy frame gives its first."""
        if not isinstance(self.frame, nw.LazyFrame):
            return super().sample(positions, share)
        with engine_errors():
            return list(
                self.frame.select([self.names[each] for each in positions]).head(FIRST_ROWS).collect().iter_columns()
            )


def _is_one_value(values: Any) -> bool:
    return isinstance(values, str | bytes) or not isinstance(values, Iterable)


def _as_series(column: Any) -> Any:
    return nw.from_native(column, series_only=True, pass_through=True)


class Columns(Reader):
    """A dict whose values are all columns, all dicts from a row's key to its value, or all single values."""

    def __init__(self, data: Mapping[Any, Any]) -> None:
        self.header = list(data)
        self.columns = list(data.values())
        if all(_is_one_value(value) for value in self.columns):
            self.columns = [[value] for value in self.columns]
        elif all(isinstance(column, Mapping) for column in self.columns):
            keys = dict.fromkeys(key for column in self.columns for key in column)
            self.columns = [[column.get(key) for key in keys] for column in self.columns]

        self._check_indexes()
        lengths = {}
        for name, column in zip(self.header, self.columns, strict=True):
            if _is_one_value(column) or isinstance(column, Mapping | Set) or not isinstance(column, Sized):
                raise InputError(f"The column {name!r} is {column!r:.60}. Give a list with one value a row.")
            lengths[str(name)] = len(column)
        if len(set(lengths.values())) > 1:
            raise InputError(f"The columns have different lengths: {lengths}. Give each one value a row.")

    def _check_indexes(self) -> None:
        """Rows are joined by position, and pandas joins them by index. The two agree only if the indexes do."""
        named = zip(self.header, self.columns, strict=True)
        indexes = [(name, column.index) for name, column in named if nw.dependencies.is_pandas_like_series(column)]
        for name, index in indexes[1:]:
            first_name, first = indexes[0]
            if not index.equals(first):
                raise InputError(
                    f"The columns {first_name!r} and {name!r} are pandas Series with different indexes, so it is not "
                    "clear which values share a row. To join them by index, give pandas.DataFrame(columns); to join "
                    "them by position, give each as series.to_numpy()."
                )

    def collect(self, positions: Sequence[int]) -> list[Any]:
        columns = (self.columns[position] for position in positions)
        return [own if isinstance(own, np.ndarray | list) else _as_series(own) for own in columns]


def open_frame(data: Any) -> Reader:
    """The table that a Python object holds."""
    if isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
        keys = dict.fromkeys(key for row in data for key in row)
        return Columns({key: [row.get(key) for row in data] for key in keys})
    if isinstance(data, Mapping):
        return Columns(data)
    return Frame(data)
