"""Calls of the user's function, on threads. None is abandoned, and none that fails is dropped."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from types import TracebackType
from typing import Self

from .results import Numbers

Pair = tuple[int, int]  # An arm, and a position in the order of the items.


class CallPool:
    """Up to `n_jobs` calls in flight. With one job they are made in this thread, where Ctrl-C and a debugger work.

    On leaving its `with` block, for any reason, it waits for the calls in flight: they are paid for.
    """

    def __init__(self, call: Callable[[int, int], Numbers], n_jobs: int) -> None:
        self._call, self.n_jobs = call, n_jobs
        self._pool = ThreadPoolExecutor(n_jobs, "evaluate") if n_jobs > 1 else None
        self._flying: dict[Future[Numbers], Pair] = {}

    def __len__(self) -> int:
        return len(self._flying)

    def start(self, pair: Pair) -> None:
        if self._pool is not None:
            future = self._pool.submit(self._call, *pair)
        else:
            future = Future()
            future.set_result(self._call(*pair))
        self._flying[future] = pair

    def finished(self) -> Iterator[tuple[Pair, Numbers]]:
        """Wait for at least one call. One that failed raises its exception here."""
        for future in wait(self._flying, return_when=FIRST_COMPLETED).done:
            yield self._flying.pop(future), future.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self._pool is None:
            return
        if isinstance(error, KeyboardInterrupt) and self._flying:
            print(f"\nWaiting for {len(self)} calls in flight. Ctrl-C again gives them up.", file=sys.stderr)
        self._pool.shutdown()
        for future in self._flying:
            other = future.exception()
            if error is not None and other is not None and other is not error:
                error.add_note(" ".join([f"Another call failed too: {other!r}.", *getattr(other, "__notes__", ())]))
