"""Named keys of a JSON Lines file."""

import io
import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from ..._documents import not_utf8
from ..._errors import InputError
from .files import File
from .reader import Reader


def records_of(file: File) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object, with the number of its line."""
    with file.open() as stream, io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape") as text:
        for number, line in enumerate(text, 1):
            if line.isspace():
                continue
            try:
                line.encode()  # Fails on any bytes that were not UTF-8.
                record = json.loads(line)
            except UnicodeError:
                raise not_utf8(f"{file}, line {number},") from None
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise InputError(
                    f"{file}, line {number}, is not one whole JSON object: {line.strip()!r:.80}. "
                    "Mend or remove that line."
                )
            yield number, record


class JsonLinesFile(Reader):
    """One object a line. Arrow's reader is no use here: it refuses a key whose type varies, as in many logs."""

    def __init__(self, file: File) -> None:
        self.file, self.place = file, file.name
        self.header = list(dict.fromkeys(key for _, record in records_of(self.file) for key in record))
        if not self.header:
            raise InputError(f"{file} is empty. Give one JSON object for each observation.")

    def collect(self, positions: Sequence[int]) -> list[Any]:
        columns: dict[str, list[Any]] = {self.header[position]: [] for position in positions}
        for _, record in records_of(self.file):
            for key, column in columns.items():
                column.append(record.get(key))
        return list(columns.values())

    def locate(self, row: int) -> str:
        number, _ = next(islice(records_of(self.file), row, None))
        return f"{self.file}, line {number}"
