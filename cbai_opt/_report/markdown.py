"""A handout as Markdown, without its pictures. All of its text is escaped, so that users' names stay text."""

import html
import re
from collections.abc import Iterator, Sequence

from .._printable import printable
from .handout import Block, Figures, Handout, Items

# Marks within a line, those that make a link or an emoji of plain text, and those that begin a block.
_MARKS = re.compile(r"[\\`*\[\]|#~$@]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.|:(?=\S)|^[-+=](?![\d.])", re.IGNORECASE)
_NUMBERED_ITEM = re.compile(r"^(\d+)([.)](?:\s|$))")


def _escaped(text: str) -> str:
    text = _MARKS.sub(r"\\\g<0>", html.escape(printable(text).strip(), quote=False))
    return _NUMBERED_ITEM.sub(r"\1\\\2", text)


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


def _paragraphs(block: Block) -> Iterator[str]:
    if isinstance(block, str):
        yield _escaped(block)
    elif isinstance(block, Items):
        yield "\n".join(f"- {_escaped(text)}" for text in block.texts)
    elif isinstance(block, Figures):
        header, *rows = block.table.cells()
        yield "\n".join([_row(header), "|---" * len(header) + "|", *map(_row, rows)])


def as_markdown(handout: Handout) -> str:
    headline, *parts = map(_escaped, handout.opening)
    for title, blocks in handout.sections.items():
        parts += [f"## {_escaped(title)}"] if title else []
        parts += [paragraph for block in blocks for paragraph in _paragraphs(block)]
    return "\n\n".join([f"# {headline}", *parts]) + "\n"
