"""One line on standard error that says how an evaluation stands."""

import shutil
import sys
import time
from collections.abc import Callable
from typing import Self

from ..._display import printable

_PATIENCE = 1.0  # Seconds before the first line.
_PAUSE_ON_SCREEN, _PAUSE_IN_FILE = 0.25, 15.0


class Progress:
    """In a terminal or a notebook the line is rewritten. In a file a new one is added now and then."""

    def __init__(self, describe: Callable[[], str]) -> None:
        self._describe = describe
        self._is_on_screen = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._due, self._width = time.monotonic() + _PATIENCE, 0

    def update(self) -> None:
        if time.monotonic() < self._due or sys.stderr is None:
            return
        line = printable(self._describe())
        if self._is_on_screen:
            line = line[: shutil.get_terminal_size().columns - 1]
            print("\r" + line.ljust(self._width), end="", file=sys.stderr, flush=True)
            self._width = len(line)
        else:
            print(line, file=sys.stderr, flush=True)
        self._due = time.monotonic() + (_PAUSE_ON_SCREEN if self._is_on_screen else _PAUSE_IN_FILE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._width:
            print("\r" + " " * self._width + "\r", end="", file=sys.stderr, flush=True)
