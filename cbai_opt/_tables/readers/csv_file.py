"""Named columns of a CSV file, as text. The header is the first row that has the names asked for."""

import codecs
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any

import pyarrow as pa
from pyarrow import csv

from ..._checks import LIMITS
from ..._documents import not_utf8
from ..._errors import InputError
from ..names import MOST_TITLE_LINES, folded, likeness
from .cells import as_arrow_or_text
from .files import File
from .quoting import LINE_END, Quoting, count_lines
from .reader import Reader

_SEPARATORS = ",;\t|"
_QUOTINGS = {separator: Quoting(separator) for separator in _SEPARATORS}
_BLANK = re.compile(rb'(?:[%s \r\n]|" *")*+' % _SEPARATORS.encode())
_WORD = re.compile(r'"[^"]*"|\S+')
_BLOCK_BYTES = 2**20
_FIRST_CELLS = 1_000
_HEAD_BYTES = 5 * 2**20  # The titles and the header lie within these.


def _is_blank(row: bytes) -> bool:
    return _BLANK.fullmatch(row) is not None


def _parse(rows: bytes, separator: str, names: list[str] | None = None, used: Sequence[str] = ()) -> Any:
    """Whole rows as an Arrow table of bytes. Without `names`, the first row gives them."""
    return csv.read_csv(
        pa.BufferReader(rows),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(rows) + 1),
        csv.ParseOptions(delimiter=separator, newlines_in_values=True),
        csv.ConvertOptions(include_columns=used, column_types=dict.fromkeys(used, pa.binary())),
    )


def _cells(row: bytes, separator: str) -> list[str]:
    """The cells of one row."""
    if not row.strip(b"\r\n"):
        return []
    return list(_parse(row.decode(errors="replace").encode(), separator).column_names)


class CsvFile(Reader):
    """A text file whose cells are separated by commas, semicolons, tabs or bars."""

    separator: str

    def __init__(self, file: File, names: Sequence[str]) -> None:
        self.file, self.place = file, file.name
        with file.open() as stream:
            head = stream.read(_HEAD_BYTES) + b"\n"
        self._find_header(head, names)
        if b"\0" in head[: self.start] or "\ufffd" in "".join(self.header):
            raise not_utf8(file.name)
        self._check_not_spaced(head, names)
        self.quoting = _QUOTINGS[self.separator]
        self._is_large, self._kept = len(head) > _HEAD_BYTES, dict[str, list[Any]]()
        self.first_line = count_lines(head[: self.start]) + 1

    def _find_header(self, head: bytes, names: Sequence[str]) -> None:
        """Set `header`, `separator`, and `start`, which is the offset of the rows below the header."""
        top = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
        if not head[top:].strip():
            raise InputError(f"{self.file} is empty. Give a header line and one row for each observation.")
        line_ends = islice(re.finditer(LINE_END, head), MOST_TITLE_LINES)
        offsets = [top, *(match.end() for match in line_ends)]
        best, unclosed = None, {}
        for line, offset in enumerate(offsets, 1):
            for separator, quoting in _QUOTINGS.items():
                row = quoting.row.match(head, offset)
                if row is None:
                    unclosed[line] = head[offset:].partition(b"\n")[0]
                    continue
                cells = _cells(quoting.split(row[0])[0], separator)
                if best is None or likeness(cells, names) > best:
                    best = likeness(cells, names)
                    self.header, self.separator, self.start = cells, separator, row.end()
            if best is not None and best[0] == 0:
                return
        for line, text in unclosed.items():
            has_names = all(folded(name) in folded(text.decode(errors="replace")) for name in names)
            if best is None or has_names:
                raise self._open_quote(line, text)

    def _check_not_spaced(self, head: bytes, names: Sequence[str]) -> None:
        """Refuse a table whose columns are lined up with spaces. A space may as well be part of a cell."""
        wanted = set(map(folded, names))
        if not wanted.isdisjoint(map(folded, self.header)):
            return
        lines = enumerate(head.decode("utf-8-sig", "replace").splitlines()[: MOST_TITLE_LINES + 2], 1)
        filled = [(number, text) for number, text in lines if text.strip("-= ")]
        for (number, text), (_, below) in pairwise(filled):
            words = [folded(word.strip('"')) for word in _WORD.findall(text)]
            is_spaced = set(_SEPARATORS).isdisjoint(text) and 1 < len(words) <= len(_WORD.findall(below))
            if is_spaced and not wanted.isdisjoint(words):
                raise InputError(
                    f"{self.file}, line {number}, has columns that are separated by spaces: {text!r:.80}. "
                    "Save it with commas, semicolons, tabs or bars between them."
                )

    def _blocks(self) -> Iterator[tuple[int, bytes]]:
        """The text below the header in blocks of whole rows, each with the number of its first line."""
        line, rest = self.first_line, b""
        with self.file.open() as stream:
            stream.seek(self.start)
            while len(rest) <= LIMITS["bytes in a row of a CSV file"]:
                more = stream.read(max(_BLOCK_BYTES, len(rest)))
                if more.endswith(b"\r"):  # Keep the two halves of a line end together.
                    more += stream.read(1)
                rows, rest = self.quoting.split(rest + (more or b"\n"))
                if rows:
                    yield line, rows
                line += count_lines(rows)
                if not more and rest:
                    raise self._open_quote(line, rest)
                if not more:
                    return
        raise InputError(
            f"{self.file}, line {line}, starts a row of more than {LIMITS['bytes in a row of a CSV file']:,} bytes, "
            "which is the limit. Close any quote that it leaves open, or shorten it."
        )

    def _rows(self, line: int, block: bytes) -> Iterator[tuple[int, bytes]]:
        """Each row of a block, with the number of its first line."""
        for match in self.quoting.row.finditer(block):
            yield line, match[0]
            line += count_lines(match[0])

    def _width(self) -> int:
        """The cells in every row. A separator at the end of all rows, or of the header alone, adds only empty ones."""
        rows = (row for block in self._blocks() for _, row in self._rows(*block) if not _is_blank(row))
        first = _cells(next(rows, b""), self.separator)
        surplus = first[len(self.header) :] + self.header[len(first) :]
        return len(self.header) if "".join(surplus).strip() else len(first)

    def _is_skipped(self, row: bytes, width: int) -> bool:
        """Whether a row is empty, and does not even have the right number of empty cells."""
        return _is_blank(row) and (not row.strip(b"\r\n") or row.count(self.separator.encode()) + 1 != width)

    def _parse_block(self, block: bytes, width: int, used: list[str]) -> Any:
        """Some columns of a block. Each is named by its position."""
        names = [str(position) for position in range(width)]
        try:
            return _parse(block, self.separator, names, used)
        except pa.ArrowInvalid:  # Perhaps only a line of spaces is in the way.
            rows = [row for row in self.quoting.row.findall(block) if not self._is_skipped(row, width)]
            return _parse(b"".join([b"\n", *rows]), self.separator, names, used)

    def keep(self, is_wanted: Callable[[str, Any], bool], most: int) -> None:
        """Have the next `collect` of a large file keep some more columns, chosen by their names and first cells."""
        if self._is_large:
            width = self._width()
            names = [str(position) for position in range(min(width, len(self.header)))]
            with suppress(pa.ArrowInvalid):
                first = self._parse_block(next(self._blocks())[1], width, names).slice(0, _FIRST_CELLS)
                wanted = [
                    name for name in names if is_wanted(self.header[int(name)].strip(), as_arrow_or_text(first[name]))
                ]
                self._kept = {name: [] for name in wanted[:most]}

    def collect(self, positions: Sequence[int]) -> list[Any]:
        wanted = [str(position) for position in positions]
        if all(self._kept.get(name) for name in wanted):
            with suppress(pa.ArrowInvalid):
                return [pa.chunked_array(self._kept[name]).cast(pa.string()) for name in wanted]
        width = max(self._width(), max(positions) + 1)
        kept = {name: list[Any]() for name, chunks in self._kept.items() if not chunks and name not in wanted}
        unnamed = [str(position) for position in range(len(self.header), width)]
        chunks: dict[str, list[Any]] = {name: [] for name in wanted}
        for line, block in self._blocks():
            try:
                cells = self._parse_block(block, width, [*wanted, *unnamed, *kept])
                table = cells.select(wanted + unnamed).cast(pa.schema((name, pa.string()) for name in wanted + unnamed))
            except pa.ArrowInvalid:
                raise self._fault(line, block, width) from None
            if any(cell.strip() for name in unnamed for cell in table[name].unique().to_pylist()):
                raise self._fault(line, block, width)
            for name in wanted:
                chunks[name] += table[name].chunks
            for name in kept:
                kept[name] += cells[name].chunks
        self._kept |= kept
        return [pa.chunked_array(chunks[name], pa.string()) for name in wanted]

    def sample(self, positions: Sequence[int], share: float) -> list[Any]:
        """The first rows of each block, as bytes."""
        width, wanted = max(self._width(), max(positions) + 1), [str(position) for position in positions]
        parts = (self.quoting.split(block[: math.ceil(share * len(block))])[0] for _, block in self._blocks())
        try:
            table = pa.concat_tables(self._parse_block(part, width, wanted) for part in parts if part)
        except pa.ArrowInvalid:
            return super().sample(positions, share)
        return [table[name] for name in wanted]

    def locate(self, row: int) -> str:
        width = self._width()
        for first_line, block in self._blocks():
            lines = (line for line, text in self._rows(first_line, block) if not self._is_skipped(text, width))
            count = len(self._parse_block(block, width, ["0"]))
            if row < count:
                return f"{self.file}, line {next(islice(lines, row, None))}"
            row -= count
        raise IndexError(row)

    def _open_quote(self, line: int, text: bytes) -> InputError:
        shown = text[:200].splitlines()[0].decode(errors="replace")
        return InputError(
            f"{self.file}, line {line}, opens a quote that is not closed at the end of a cell: {shown!r:.80}. "
            'Close it or remove it. Inside quotes, a quote is written twice ("").'
        )

    def _fault(self, first_line: int, block: bytes, width: int) -> InputError:
        """The error for the first row of a block that cannot be read."""
        undecodable = None
        for line, row in self._rows(first_line, block):
            text = row.decode(errors="replace").rstrip("\r\n")
            if undecodable is None and "\ufffd" in text:
                undecodable = line
            cells = _cells(row, self.separator) if '"' in text else text.split(self.separator)
            if _is_blank(row) or (len(cells) == width and not "".join(cells[len(self.header) :]).strip()):
                continue
            expected = f"under a header of {len(self.header)}"
            if len(cells) == len(self.header):
                expected = f"below rows of {width}"
            return InputError(
                f"{self.file}, line {line}, has a row of {len(cells)} cells {expected}: {text!r:.80}. "
                f"Mend or remove that row, and put any value that contains {self.separator!r} in quotes."
            )
        return not_utf8(f"{self.file}, line {undecodable},")
