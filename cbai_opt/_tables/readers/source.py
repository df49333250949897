"""The one way in for every table: columns of labels and numbers, from files or from a frame."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from ..._checks import LARGEST_MAGNITUDE, Flags, Floats
from ..._errors import InputError
from ..names import find_column, folded
from .cells import as_arrow_or_text, chunks_of
from .formats import open_files
from .frames import open_frame
from .labels import Coded, code_ids, code_names, spellings_of
from .numbers import numbers_of
from .numerals import parse_numbers
from .reader import Reader

_SAMPLED_ROWS, _SAMPLED_BY_ROOT = 100_000, 35


def _open(data: Any, names: Sequence[str]) -> list[Reader]:
    if isinstance(data, Reader):
        return [data]
    paths = data if isinstance(data, list | tuple) else [data]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        return open_files(paths, names)
    return [open_frame(data)]


class Source:
    """A table whose columns are read when they are asked for. The rows of several files follow one another.

    Args:
        data: A path, a pattern such as "logs/*.csv", "-" for standard input, or a list of those; or a data frame, a
            dict of columns or a list of dicts.
        names: Columns that the table should have. They only help to find a header below titles.
        decimal: The decimal mark of numbers that are text, if it is known.
    """

    def __init__(self, data: Any, names: Sequence[str], decimal: str | None = None) -> None:
        if decimal not in (None, ".", ","):
            raise InputError(f"decimal is {decimal!r}. Give '.' or ','.")
        self.decimal = decimal
        self.tables = _open(data, names)
        first, *others = self.tables
        self.place = f"The table in {len(self.tables)} files" if others else first.place
        self.header: list[Any] = list(first.header)
        for table in others:
            known = set(map(folded, self.header))
            self.header += [name for name in table.header if folded(name) not in known]
        self._lengths: list[int] = []
        self._booleans: set[str] = set()

    @property
    def notes(self) -> list[str]:
        return [note for table in self.tables for note in table.notes]

    def has(self, name: str) -> bool:
        return folded(name) in map(folded, self.header)

    def other_columns(self, used: Collection[str]) -> list[str]:
        """The columns that are not among these, and that every file has once."""
        headers = [Counter(map(folded, table.header)) for table in self.tables]
        others = [str(name).strip() for name in self.header if folded(name) not in map(folded, used)]
        return [name for name in others if name and all(header[folded(name)] == 1 for header in headers)]

    def is_boolean(self, name: str) -> bool:
        """Whether a column of numbers in the last `read` held only Booleans, or words such as yes and no."""
        return name in self._booleans

    @property
    def length(self) -> int:
        """The rows in the last `read`."""
        return sum(self._lengths)

    def sample(self, names: Sequence[str]) -> dict[str, list[Any]]:
        """By column: its cells in some rows of each file. Before any `read` they are all the rows.

        Two rows of a unit are both among n rows of N with chance (n / N)^2, so n grows with the root of N.
        """
        length = max(self.length, 1)
        share = min(max(_SAMPLED_ROWS, _SAMPLED_BY_ROOT * length**0.5) / length, 1.0)
        positions = ([find_column(name, table.header, table.place) for name in names] for table in self.tables)
        by_table = [table.sample(own, share) for table, own in zip(self.tables, positions, strict=True)]
        return {name: list(map(as_arrow_or_text, parts)) for name, *parts in zip(names, *by_table, strict=True)}

    def locate(self, row: int) -> str:
        """Where the user finds a row of `read`."""
        for table, length in zip(self.tables[:-1], self._lengths, strict=False):
            if row < length:
                return table.locate(row)
            row -= length
        return self.tables[-1].locate(row)

    def require(self, holds: Flags, values: Any, column: str, remedy: str) -> None:
        """Refuse the first row at which a condition does not hold."""
        if not holds.all():
            row = int(holds.argmin())
            raise InputError(f"{values[row]} (column {column!r}, {self.locate(row)}) cannot be used. {remedy}")

    def read(
        self,
        labels: Sequence[str],
        numbers: Sequence[str],
        *,
        infinite: Collection[str] = (),
        ids: Collection[str] = (),
        by_day: Collection[str] = (),
    ) -> tuple[list[Coded], Floats, Flags]:
        """Collect columns.

        Args:
            labels: The columns that hold names.
            numbers: The columns that hold measurements.
            infinite: Those of `numbers` that may hold an infinity.
            ids: Those of `labels` that hold ids. They are not sorted, which is slow for millions.
            by_day: Those of `labels` in which a timestamp stands for its day.

        Returns:
            Each column of labels as codes (-1 if empty) and names; the numbers [row, column], with NaN for a blank; and
            which of them are absent. A NaN that was computed, and not left out on purpose, is not absent.
        """
        self._lengths, self._booleans = [], set(numbers)
        by_table = (self._read_table(table, labels, numbers, infinite, by_day) for table in self.tables)
        spelled, measured = zip(*by_table, strict=True)
        pa.default_memory_pool().release_unused()  # The text is gone, and NumPy cannot reuse Arrow's memory.

        values = np.empty((self.length, len(numbers)))
        absent = np.zeros(values.shape, np.bool_)
        for index, name in enumerate(numbers):
            start = 0
            for piece in (piece for columns in measured for piece in chunks_of(columns[name])):
                rows = slice(start, start + len(piece))
                values[rows, index] = piece.to_numpy(zero_copy_only=False)
                if piece.null_count:
                    absent[rows, index] = piece.is_null().to_numpy(zero_copy_only=False)
                start = rows.stop
        del measured
        pa.default_memory_pool().release_unused()

        for name, column in zip(numbers, values.T, strict=True):
            too_large = (column > LARGEST_MAGNITUDE) | (column < -LARGEST_MAGNITUDE)
            if name in infinite:
                too_large &= np.isfinite(column)
            self.require(~too_large, column, name, "Give a finite number.")
            if name in self._booleans and np.isnan(column).all():
                self._booleans.remove(name)
        coded = [(code_ids if name in ids else code_names)([part[name] for part in spelled]) for name in labels]
        del spelled
        pa.default_memory_pool().release_unused()
        return coded, values, absent

    def _read_table(
        self,
        table: Reader,
        labels: Sequence[str],
        numbers: Sequence[str],
        infinite: Collection[str],
        by_day: Collection[str],
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """One table's labels as `spellings_of` gives them, and its numbers as Arrow floats."""
        positions = {name: find_column(name, table.header, table.place) for name in (*labels, *numbers)}
        distinct = list(dict.fromkeys(positions.values()))
        columns = dict(zip(distinct, table.collect(distinct), strict=True))
        self._lengths.append(len(columns[distinct[0]]))
        measures = {name: numbers_of(columns[positions[name]]) for name in numbers}
        spelled = {name: spellings_of(columns[positions[name]], name in by_day) for name in labels}
        del columns
        pa.default_memory_pool().release_unused()

        texts = {name: column.text for name, column in measures.items() if column.text is not None}
        parsed, words = parse_numbers(texts, self.decimal, table.separator, infinite, table.locate)
        measured = {}
        for name, column in measures.items():
            arrays = [array for array in (column.typed, parsed.get(name)) if array is not None]
            measured[name] = arrays[0] if len(arrays) == 1 else pc.coalesce(*arrays)
            if not column.only_booleans or (name in texts and name not in words):
                self._booleans.discard(name)
        return spelled, measured
