"""The progress display: one line that says how long work stands, on standard error or in a notebook's cell."""

import math
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Self

from ._printable import printable


class _Pace(NamedTuple):
    """The seconds before the first line, and between two lines."""

    first: float
    between: float


_ON_SCREEN, _IN_FILE = _Pace(1.0, 0.25), _Pace(15.0, 15.0)


class _Line:
    """The last line that was written. Work within other work takes the same line over for a while."""

    written_at = -math.inf
    width = 0  # Of what is on the terminal now.
    output: Any = None  # The notebook's output that shows it now.


def _write(text: str) -> None:
    with suppress(OSError):  # The work goes on, though nobody reads of it any more.
        print(text, end="", file=sys.stderr, flush=True)


def _is_in_a_notebook() -> bool:
    return "ipykernel" in sys.modules and sys.modules["IPython"].get_ipython() is not None


def _show_in_notebook(line: str) -> None:
    """Text on standard error would stay in the saved notebook, and an output can be emptied."""
    if _Line.output is None:
        _Line.output = sys.modules["IPython.display"].display(display_id=True)
    _Line.output.update({"text/plain": line}, raw=True)


class Progress:
    """In a terminal or a notebook the line is rewritten. In a file a new one is added now and then.

    Short work shows nothing, unless it is shown `at_once`.
    """

    def __init__(self, describe: Callable[[], str], at_once: bool = False) -> None:
        self._describe = describe
        self._is_in_a_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._pace = _ON_SCREEN if self._is_in_a_terminal or _is_in_a_notebook() else _IN_FILE
        self._first_due = time.monotonic() + (0.0 if at_once else self._pace.first)

    def update(self) -> None:
        now = time.monotonic()
        if now < max(self._first_due, _Line.written_at + self._pace.between) or sys.stderr is None:
            return
        line, _Line.written_at = printable(self._describe()), now
        if _is_in_a_notebook():
            _show_in_notebook(line)
        elif self._is_in_a_terminal:
            line = line[: shutil.get_terminal_size().columns - 1]
            _write("\r" + line.ljust(_Line.width))
            _Line.width = len(line)
        else:
            _write(line + "\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if _Line.width:
            _write("\r" + " " * _Line.width + "\r")
            _Line.width = 0
        if _Line.output is not None:
            _Line.output.update({}, raw=True)
            _Line.output = None


@contextmanager
def ticking(text: str) -> Iterator[None]:
    """Show a text and the seconds so far, from another thread, for work that cannot stop to call `update`."""
    began, is_over = time.monotonic(), threading.Event()

    def tick() -> None:
        while not is_over.wait(_ON_SCREEN.between):
            progress.update()

    with Progress(lambda: f"{text} {time.monotonic() - began:.0f} s", at_once=True) as progress:
        progress.update()
        ticker = threading.Thread(target=tick, daemon=True)
        ticker.start()
        try:
            yield
        finally:
            is_over.set()
            ticker.join()
