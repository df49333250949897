"""Kernels that Python calls, and the choice between interpreting and compiling them.

Nobody knows beforehand how many calls are to come. So a kernel is interpreted until that has cost about as much as
the cheapest way out: loading its machine code from disk or, failing that, compiling it. The choice is made before
each call, and a call that has begun runs to its end.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, wraps
from typing import Any, cast

import numpy as np

from .._errors import InputError
from .._progress import ticking
from . import disk
from .functions import Function, classes_in
from .interpreter import interpretable, with_numpy_floats, with_python_numbers
from .work import Interpreted, expected_turns

Arguments = tuple[Any, ...]
Classes = frozenset[type]

# In turns of a loop:
LOAD_AFTER = 150_000  # By all entry points together, before Numba is imported.
COMPILE_AFTER = 2_000_000  # By one entry point, for one model and rule.
_TURNS_A_CALL = 100  # For passing the arguments.

_COMPILABLE = (tuple, np.ndarray, np.generic, int, float, type(None))
_MODES = ("auto", "always", "never")
# None if compiling is allowed, and else the count of interpreted turns that may not be passed.
_LAST_TURN: ContextVar[float | None] = ContextVar("last turn", default=None)


class TooMuchWork(Exception):
    """The next call would pass the bound of `without_compiling`. It has not begun."""


@contextmanager
def without_compiling(most_turns: float = np.inf) -> Iterator[None]:
    """Within it, machine code is used only if it is in memory or on disk. All else is interpreted, up to a bound."""
    token = _LAST_TURN.set(Interpreted.turns + most_turns)
    try:
        yield
    finally:
        _LAST_TURN.reset(token)


def _mode() -> str:
    if os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0"):
        return "never"
    mode = os.environ.get("CBAI_OPT_COMPILE") or "auto"
    if mode not in _MODES:
        raise InputError(f"The environment variable CBAI_OPT_COMPILE is {mode!r}. Set it to auto, always or never.")
    return mode


class _EntryPoint:
    """`run` is `_choose` at first. Later it is Numba's dispatcher, which asks `_choose` only if it lacks the code."""

    has_imported_numba = False  # For any entry point. After that, loading costs little.

    def __init__(self, function: Callable[..., Any]) -> None:
        self.run: Callable[..., Any] = self._choose
        self._source, self._interpretable = function, interpretable(function)
        self._turns: Counter[Classes] = Counter()  # Those that were interpreted.
        self._not_on_disk: set[Classes] = set()

    def _choose(self, *arguments: Any) -> Any:
        classes = classes_in(arguments)
        code = self._machine_code(arguments, classes)
        if code is None:
            return self._interpret(arguments, classes)
        self.run = self._dispatcher
        return code(*arguments)

    def _machine_code(self, arguments: Arguments, classes: Classes) -> Callable[..., Any] | None:
        """The code for this call, or None if it is better interpreted."""
        mode = _mode()
        if mode == "never" or not all(issubclass(each, _COMPILABLE) for each in classes):
            return None
        turns, last_turn = expected_turns(arguments), _LAST_TURN.get()
        if last_turn is None and (mode == "always" or self._turns[classes] + turns > COMPILE_AFTER):
            return self._dispatcher.load(arguments) or self._compile(arguments)

        is_worth_loading = mode == "always" or _EntryPoint.has_imported_numba or Interpreted.turns + turns > LOAD_AFTER
        if is_worth_loading and classes not in self._not_on_disk:
            if disk.may_hold(self._source.__name__) and (code := self._dispatcher.load(arguments)):
                return code
            self._not_on_disk.add(classes)
        if last_turn is not None and Interpreted.turns + turns > last_turn:
            raise TooMuchWork
        return None

    def _interpret(self, arguments: Arguments, classes: Classes) -> Any:
        before = Interpreted.turns
        with np.errstate(all="ignore"):
            result = self._interpretable(*with_numpy_floats(arguments))
        Interpreted.turns += _TURNS_A_CALL
        if _LAST_TURN.get() is None:  # Or the next small call would pay for what was spared here.
            self._turns[classes] += Interpreted.turns - before
        return with_python_numbers(result)

    def _compile(self, arguments: Arguments) -> Callable[..., Any]:
        with ticking("Compiling, since this work is large. The code is kept for later runs."):
            return self._dispatcher.build(arguments)

    @cached_property
    def _dispatcher(self) -> Any:
        from .machine import Dispatcher

        _EntryPoint.has_imported_numba = True
        return Dispatcher(self._source, self._choose)


def entry_point(function: Function) -> Function:
    """A kernel that Python calls, with positional arguments. Its machine code is cached on disk.

    Work that can take far longer than the size of its arguments suggests is split into calls, as in `loop.advance`.
    """
    entry = _EntryPoint(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return entry.run(*arguments)

    return cast(Function, call)
