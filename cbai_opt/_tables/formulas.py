"""A metric as a user writes it: a column, a ratio of sums such as clicks/views, sum(spend) or per_row(spend)."""

import re

from .names import find_column, without_per_row
from .readers.source import Source
from .schema import Formula

_TOTAL = re.compile(r"\s*sum\s*\((.*)\)\s*", re.IGNORECASE | re.DOTALL)
_QUOTES = " `'\""


def spelling_of(name: str, source: Source) -> str:
    """How the table spells a column."""
    return str(source.header[find_column(str(name), source.header, source.place)]).strip()


def _inner(text: str) -> str:
    """The column in `column` or `sum(column)`."""
    total = _TOTAL.fullmatch(text)
    return (total[1] if total else text).strip(_QUOTES)


def sides_of(text: str) -> list[tuple[str, str]]:
    """Each way to read the text as a ratio. A column's own name may hold a slash."""
    return [(_inner(text[: slash.start()]), _inner(text[slash.end() :])) for slash in re.finditer("/", text)]


def possible_columns(text: str) -> list[str]:
    """Every name that the metric may refer to, before the table's header is known."""
    return list(
        dict.fromkeys([text, _inner(without_per_row(text)), *(side for sides in sides_of(text) for side in sides)])
    )


def formula_of(text: str, source: Source) -> Formula:
    """A column of that very name wins."""
    if source.has(text):
        return Formula(spelling_of(text, source))
    if without_per_row(text) != text:
        return Formula(spelling_of(without_per_row(text), source))
    if _TOTAL.fullmatch(text) and (source.has(_inner(text)) or "/" not in text):
        return Formula(spelling_of(_inner(text), source), is_total=True)
    # If one side is a column, the error is about the other.
    readings = [sides for sides in sides_of(text) if any(map(source.has, sides))]
    if not readings:
        return Formula(spelling_of(text, source))
    above, below = max(readings, key=lambda sides: all(map(source.has, sides)))
    return Formula(spelling_of(above, source), spelling_of(below, source))
