"""What every kind of table offers: a header at once, and columns when they are asked for."""

from collections.abc import Sequence
from typing import Any


class Reader:
    """A file or a frame that has been opened, but not yet read.

    Attributes:
        place: What messages call the table.
        header: The names of its columns.
        separator: What stands between its cells, if it is text. That hints at its decimal mark.
        is_in_order: Whether its rows are the user's own, one by one.
    """

    place: str = "The table"
    header: list[Any]
    separator: str | None = None
    is_in_order: bool = True

    def collect(self, positions: Sequence[int]) -> list[Any]:
        """The columns at these distinct positions, each an Arrow or NumPy array, a narwhals series or a list."""
        raise NotImplementedError

    def glance(self, position: int) -> Any:
        """A column that is outside the question, for a note. A cell with no known value may be left blank."""
        return self.collect([position])[0]

    def locate(self, row: int) -> str:
        """Where the user finds a row of `collect`."""
        return f"row {row + 1}" if self.is_in_order else "in some row"
