"""The range that bets on shared items may take a column to have."""

from ..._checks import Floats
from ..._shared_items.ranges import Span
from ..columns import Column, range_of


def span_of(column: Column, seen: Floats) -> Span:
    """A column's known range. The values that it has held only say what to suggest for one that is lacking."""
    looks_binary = bool(seen.size) and range_of(column, seen).looks_binary
    return Span(column.name, *column.known_ends, looks_binary, column.stated_ends)
