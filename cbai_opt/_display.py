"""How results print: sentences and small tables, as text or HTML. Users' names stay text in both.

A result may work out some of its figures only as it prints. That never waits for a compiler.
"""

import html
import math
import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

import numpy as np

from ._compiled import without_compiling
from ._printable import printable

MOST_ROWS = 60
WIDTH = 80  # Of a terminal.
_BULLET = "  - "
_GAP = "  "  # Between columns.
_NARROWEST = 20  # Text is not wrapped to fewer characters than this.
_FLAG = r"""--[a-z-]+ (?:'[^']*'|"[^"]*"|\S+)"""
_FLAGS = re.compile(rf"{_FLAG}(?: {_FLAG})*")
_GLUE = "\0"  # `printable` leaves none in a text.

Column = Sequence[str]  # A title, and then the cells.


def figure(value: Any) -> str:
    """A value as a table or a sentence shows it."""
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e13 else f"{value:.5g}"
    return "" if value is None else printable(str(value))


def plain(value: Any) -> Any:
    """Lists, dicts and numbers that strict JSON can hold: what is not finite becomes None."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, frozenset):
        return plain(sorted(value, key=str))
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True)
class Table:
    """Rows under a header. The first `keys` columns say what a row is about."""

    header: Sequence[str]
    rows: Iterable[Sequence[Any]]
    keys: int = 1

    def cells(self) -> list[list[str]]:
        """As text, the header first."""
        rows = [[figure(value) for value in row] for row in islice(self.rows, MOST_ROWS + 1)]
        if len(rows) > MOST_ROWS:
            rows[-1] = ["..."] * len(self.header)
        return [[printable(title) for title in self.header], *rows]

    def text(self, width: int | None = None) -> str:
        """Columns that would pass `width` go on in another table below, which repeats the keys."""
        columns = list(zip(*self.cells(), strict=True))
        if width is None or len(columns) <= self.keys:
            return _grid(columns, [_widest(column) for column in columns])
        keys = columns[: self.keys]
        room = max(width - sum(_widest(column) + len(_GAP) for column in keys), _NARROWEST)
        grids = []
        for part in _parts_that_fit(columns[self.keys :], room):
            widths = [_widest(column) for column in keys] + [min(_widest(column), room) for column in part]
            grids.append(_grid(keys + part, widths))
        return "\n\n".join(grids)

    def html(self) -> str:
        header, *body = self.cells()
        rows = [_html_row(header, "th"), *(_html_row(row, "td") for row in body)]
        return f"<table>{''.join(rows)}</table>"


def _html_row(cells: Sequence[str], tag: str) -> str:
    content = "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells)
    return f"<tr>{content}</tr>"


def _widest(column: Column) -> int:
    return max(map(len, column))


def _parts_that_fit(columns: Sequence[Column], room: int) -> list[list[Column]]:
    """The columns in order, in runs that each fit the room. A column that is wider than the room stands alone."""
    parts: list[list[Column]] = []
    left = 0
    for column in columns:
        if not parts or _widest(column) > left:
            parts.append([])
            left = room
        parts[-1].append(column)
        left -= _widest(column) + len(_GAP)
    return parts


def _wrap(text: str, width: int, indent: str = "") -> list[str]:
    """Lines that fit the width. A word is never split, nor are flags with their values, which are there to paste."""
    if len(text) <= width:
        return [text]
    glued = _FLAGS.sub(lambda flags: flags[0].replace(" ", _GLUE), text)
    lines = textwrap.wrap(glued, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
    return [line.replace(_GLUE, " ") for line in lines]


def _grid(columns: Sequence[Column], widths: Sequence[int]) -> str:
    """Aligned columns, with a rule under their titles. A cell that is too wide takes several lines."""
    titles, *rows = zip(*columns, strict=True)
    lines = []
    for row in (titles, ["-" * width for width in widths], *rows):
        for cells in zip_longest(*map(_wrap, row, widths), fillvalue=""):
            lines.append(_GAP.join(map(str.ljust, cells, widths)).rstrip())
    return "\n".join(lines)


@without_compiling()
def as_text(blocks: Iterable[str | Table], width: int | None = None) -> str:
    """For a terminal. With a `width`, sentences are wrapped and tables are split to fit it."""
    lines = []
    for block in blocks:
        if isinstance(block, Table):
            lines.append(f"\n{block.text(width)}\n")
        elif width is None:
            lines.append(printable(block))
        else:
            indent = " " * len(_BULLET) if block.startswith(_BULLET) else "  "
            lines += _wrap(printable(block), width, indent)
    return "\n".join(lines).strip("\n")


@without_compiling()
def as_html(blocks: Iterable[str | Table], has_headline: bool = False) -> str:
    """For a notebook. A headline is the first sentence, set large."""
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            parts.append(block.html())
        elif has_headline and not parts:
            parts.append(f'<div style="font-size: 1.25em; font-weight: bold">{html.escape(block)}</div>')
        elif block.startswith(_BULLET):
            parts.append(f'<div style="margin-left: 1.5em">&bull; {html.escape(block.removeprefix(_BULLET))}</div>')
        else:
            parts.append(f"<div>{html.escape(block)}</div>")
    # These classes keep a notebook from typesetting a name such as $x$.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


class Result(ABC):
    """Anything that prints as sentences and tables, and has `to_dict()`."""

    @abstractmethod
    def _blocks(self) -> Iterable[str | Table]: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The content as plain lists and dicts, fit for strict JSON."""

    @without_compiling()
    def __repr__(self) -> str:
        return as_text(self._blocks())

    @without_compiling()
    def _repr_html_(self) -> str:
        return as_html(self._blocks())
