"""The measure of work, which is one turn of a loop. Interpreted, a turn takes about a microsecond.

Work that has been done is counted. Work that a call is about to do is judged by the size of its arguments.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

_TURNS_A_NUMBER = 10


class Interpreted:
    """The work that this process has interpreted."""

    turns = 0


def counted_range(*bounds: int) -> Iterator[int]:
    """What interpreted kernels have for `range`."""
    for index in range(*bounds):
        Interpreted.turns += 1
        yield index


def expected_turns(value: Any) -> int:
    """Judged by the numbers in the arrays. A record for which they mislead has its own `expected_turns`."""
    if isinstance(value, np.ndarray):
        return _TURNS_A_NUMBER * value.size
    if not isinstance(value, tuple):
        return 0
    if hasattr(value, "expected_turns"):
        return value.expected_turns()
    return sum(map(expected_turns, value))
