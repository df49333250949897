"""Which reader each file gets."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from ..._documents import PathLike
from ..._errors import InputError
from ..names import folded
from . import kinds
from .columnar import READERS, ColumnarFile
from .csv_file import CsvFile
from .excel_file import ExcelFile
from .files import File
from .harnesses.finding import harness_files
from .harnesses.table import HarnessLogs
from .json_lines import JsonLinesFile
from .paths import find_files, partition_of
from .reader import Reader

_PACKED_ENDING = re.compile(r"\.(gz|bz2|xz|zst|lz4)$")


def _open_by_rows(file: File, kind: str, names: Sequence[str]) -> Reader:
    """Among kinds of text, the ending of the name has the last word."""
    name = _PACKED_ENDING.sub("", file.name.lower())
    if kind == kinds.ZIP:
        return ExcelFile(file, names)
    if name.endswith((".jsonl", ".ndjson")) and kind in (kinds.TEXT, kinds.INSPECT):
        return JsonLinesFile(file)
    if kind in kinds.REMEDIES:
        raise file.refusal(kind)
    if kind == kinds.JSON_LINES and not name.endswith((".csv", ".tsv")):
        return JsonLinesFile(file)
    return CsvFile(file, names)


def _open_file(file: File, names: Sequence[str], partition: Mapping[str, str | None]) -> Reader:
    kind = file.kind()
    if kind in READERS:
        return READERS[kind](file, kind, partition)
    table = _open_by_rows(file, kind, names)
    lacking = set(map(folded, names)) - set(map(folded, table.header))
    for key in partition:
        if folded(key) in lacking:
            raise InputError(
                f"{file} has the column {key!r} only in its folder's name, which is read only for Parquet, Feather "
                "and ORC files. Write the column into the files, or export them as Parquet."
            )
    return table


def open_files(patterns: Sequence[PathLike], names: Sequence[str]) -> list[Reader]:
    """A table for each file that the paths and patterns stand for, or one for all the logs of a harness."""
    if (logs := harness_files(patterns)) is not None:
        return [HarnessLogs(logs, names)]
    files = find_files(patterns)
    partitions = [partition_of(file.name) for file in files]
    # A folder such as seed=1 may merely hold the files, so a key counts only if it is asked for or tells them apart.
    values_of_key = Counter(key for key, _ in {pair for partition in partitions for pair in partition.items()})
    wanted = {folded(key) for key, count in values_of_key.items() if count > 1} | set(map(folded, names))
    tables = []
    for file, partition in zip(files, partitions, strict=True):
        columns = {key: value for key, value in partition.items() if file.folder or folded(key) in wanted}
        tables.append(_open_file(file, names, columns))

    parts = [table for table in tables if isinstance(table, ColumnarFile) and table.file.folder]
    rows = sum(part.rows for part in parts)
    for part in parts:
        part.rows_in_all = rows
    return tables
