"""What every kind of table offers: a header at once, and columns when they are asked for."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .cells import cells_at


class Reader:
    """A file or a frame that has been opened, but not yet read.

    Attributes:
        place: What messages call the table.
        header: The names of its columns.
        separator: What stands between its cells, if it is text. That hints at its decimal mark.
        is_in_order: Whether its rows are the user's own, one by one.
        notes: What there is to say about how it was read.
    """

    place: str = "The table"
    header: list[Any]
    separator: str | None = None
    is_in_order: bool = True
    notes: Sequence[str] = ()

    def collect(self, positions: Sequence[int]) -> list[Any]:
        """The columns at these distinct positions, each an Arrow or NumPy array, a narwhals series or a list."""
        raise NotImplementedError

    def sample(self, positions: Sequence[int], share: float) -> list[Any]:
        """The same, of about this share of the rows, from all over the table. They are the same rows every time."""
        columns = self.collect(positions)
        if share >= 1:
            return columns
        length = len(columns[0])
        rows = np.random.default_rng(0).geometric(share, round(share * length) + 1).cumsum() - 1
        return [cells_at(column, rows[rows < length]) for column in columns]

    def locate(self, row: int) -> str:
        """Where the user finds a row of `collect`."""
        return f"row {row + 1}" if self.is_in_order else "in some row"
