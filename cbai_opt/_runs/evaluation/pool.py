"""The calls in flight. None is abandoned, and none that fails is dropped."""

import sys
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from types import TracebackType
from typing import Self

from .calls import Call, Caller, Outcome


class CallPool:
    """Up to `n_jobs` calls, each on a thread. Plain ones, one at a time, are in this thread, where a debugger works.

    On leaving its `with` block, for any reason, it waits for the calls in flight: they are paid for.
    """

    def __init__(self, caller: Caller, n_jobs: int) -> None:
        self._caller, self.n_jobs = caller, n_jobs
        self._pool = ThreadPoolExecutor(n_jobs, "evaluate") if n_jobs > 1 or caller.is_asynchronous else None
        self._flying: dict[Future[list[Outcome]], Call] = {}
        self.slots = 0  # Of those calls.

    def __len__(self) -> int:
        return len(self._flying)

    def start(self, call: Call) -> None:
        if self._pool is not None:
            future = self._pool.submit(self._caller.make, call)
        else:
            future = Future()
            future.set_result(self._caller.make(call))
        self._flying[future] = call
        self.slots += len(call.slots)

    def finished(self) -> Iterator[Outcome]:
        """Wait for at least one call. One that failed raises its exception here."""
        for future in wait(self._flying, return_when=FIRST_COMPLETED).done:
            self.slots -= len(self._flying.pop(future).slots)
            yield from future.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._caller.try_no_more()
        if self._pool is None:
            return
        if isinstance(error, KeyboardInterrupt) and self._flying:
            print(f"\nWaiting for {len(self)} calls in flight. Ctrl-C again gives them up.", file=sys.stderr)
        self._pool.shutdown()
        for future in self._flying:
            other = future.exception()
            if error is not None and other is not None and other is not error:
                error.add_note(" ".join([f"Another call failed too: {other!r}.", *getattr(other, "__notes__", ())]))
