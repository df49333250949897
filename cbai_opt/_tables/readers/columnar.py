"""Parquet, Feather and ORC files, of which only the columns asked for are read."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import pyarrow as pa

from ..._checks import LIMITS
from ..._errors import InputError
from ..names import folded
from . import kinds
from .files import File, check_size
from .reader import Reader

_FEWEST_ROW_GROUPS = 8


class ColumnarFile(Reader):
    """A file that states its columns. `partition` gives it more of them, each with one value in every row.

    Attributes:
        rows: How many it has.
        rows_in_all: Those of its whole folder, if it was given as a part of one.
    """

    def __init__(self, file: File, kind: str, partition: Mapping[str, str | None]) -> None:
        self.file, self.kind, self.place = file, kind, file.name
        with self._open() as stream:
            own, self.rows = self._shape(stream)
        self.rows_in_all = self.rows
        self.partition = {key: value for key, value in partition.items() if folded(key) not in map(folded, own)}
        self.header = [*own, *self.partition]

    def _shape(self, stream: Any) -> tuple[list[str], int]:
        """The names of the columns, and the number of rows."""
        raise NotImplementedError

    def _read(self, stream: Any, names: list[str]) -> Any:
        """An Arrow table with these columns."""
        raise NotImplementedError

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with self.file.open() as stream:
            try:
                yield stream
            except (pa.ArrowException, OSError, UnicodeError, MemoryError) as error:  # A length may be garbage.
                raise InputError(
                    f"{self.file} is {self.kind} that is damaged or cut short ({error!s:.100}). "
                    "Copy or export it again."
                ) from None

    def _check_values(self, count: int) -> None:
        """A small file can stand for any number of rows."""
        limit = LIMITS["values read from a Parquet file"]
        if count > limit:
            raise InputError(
                f"Too many values: {self.file.folder or self.file} has {count:,} or more to be read, and the limit is "
                f"{limit:,}. Use fewer rows or columns."
            )

    def collect(self, positions: Sequence[int]) -> list[Any]:
        self._check_values(self.rows_in_all * len(positions))
        return self._columns(positions, self._read)

    def _columns(self, positions: Sequence[int], read: Callable[[Any, list[str]], Any]) -> list[Any]:
        names, rows, table = [self.header[position] for position in positions], self.rows, {}
        if own := [name for name in names if name not in self.partition]:
            with self._open() as stream:
                table = read(stream, own)
            rows = len(table)
        return [
            table[name] if name in own else pa.repeat(pa.scalar(self.partition[name], pa.string()), rows)
            for name in names
        ]

    def locate(self, row: int) -> str:
        return f"{self.file}, row {row + 1}"


class ParquetFile(ColumnarFile):
    """A Parquet file."""

    def _reader(self, stream: Any) -> Any:
        from pyarrow import parquet

        return parquet.ParquetFile(stream, pre_buffer=False)

    def _shape(self, stream: Any) -> tuple[list[str], int]:
        reader = self._reader(stream)
        return reader.schema_arrow.names, reader.metadata.num_rows

    def _read(self, stream: Any, names: list[str]) -> Any:
        return self._reader(stream).read(names, use_threads=False)

    def sample(self, positions: Sequence[int], share: float) -> list[Any]:
        """The first rows of each row group, if there are enough of those to cover the file."""

        def read(stream: Any, names: list[str]) -> Any:
            reader, batches = self._reader(stream), list[Any]()
            for group in range(reader.num_row_groups):
                size = math.ceil(share * reader.metadata.row_group(group).num_rows)
                batches += islice(reader.iter_batches(size or 1, [group], names, use_threads=False), 1)
            return pa.Table.from_batches(batches)

        with self._open() as stream:
            has_many = self._reader(stream).num_row_groups >= _FEWEST_ROW_GROUPS
        return self._columns(positions, read) if has_many and self.rows else super().sample(positions, share)


class OrcFile(ColumnarFile):
    """An ORC file."""

    def _reader(self, stream: Any) -> Any:
        from pyarrow import orc

        return orc.ORCFile(stream)

    def _shape(self, stream: Any) -> tuple[list[str], int]:
        reader = self._reader(stream)
        return reader.schema.names, reader.nrows

    def _read(self, stream: Any, names: list[str]) -> Any:
        # By position, since a name with a dot would be taken for a path into a nested column.
        table = self._reader(stream).read([self.header.index(name) for name in names])
        table.validate(full=True)  # Its text may not be UTF-8.
        return table


class ArrowFile(ColumnarFile):
    """Arrow's file format, which is Feather, or its stream format. Neither states its rows, so they are counted."""

    def _reader(self, stream: Any, positions: list[int]) -> Any:
        stream.seek(0)
        opener = pa.ipc.open_file if self.kind == kinds.ARROW else pa.ipc.open_stream
        return opener(stream, options=pa.ipc.IpcReadOptions(included_fields=positions, use_threads=False))

    def _batches(self, reader: Any) -> Iterator[Any]:
        size = 0
        for batch in map(reader.get_batch, range(reader.num_record_batches)) if self.kind == kinds.ARROW else reader:
            batch.validate(full=True)  # Arrow trusts the offsets in a file, and a damaged one would crash it.
            size += batch.get_total_buffer_size()  # `nbytes` fails on the string views that Polars writes.
            check_size(size, self.file.name)
            yield batch

    def _shape(self, stream: Any) -> tuple[list[str], int]:
        names, rows = self._reader(stream, []).schema.names, 0
        for batch in self._batches(self._reader(stream, [0] if names else [])):
            rows += len(batch)
            self._check_values(rows)
        if self.kind == kinds.ARROW_STREAM and stream.read(1):
            raise InputError(
                f"{self.file} goes on after the end of its Arrow stream. Give each stream as its own file."
            )
        return names, rows

    def _read(self, stream: Any, names: list[str]) -> Any:
        reader = self._reader(stream, sorted(map(self.header.index, names)))
        return pa.Table.from_batches(self._batches(reader), reader.schema)


READERS = {kinds.PARQUET: ParquetFile, kinds.ORC: OrcFile, kinds.ARROW: ArrowFile, kinds.ARROW_STREAM: ArrowFile}
