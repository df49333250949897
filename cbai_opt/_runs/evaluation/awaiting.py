"""Awaiting what an `async def run` returns, from any thread, whether or not a notebook has a loop running in it."""

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

_STARTING = threading.Lock()


def is_asynchronous(run: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(run) or inspect.iscoroutinefunction(type(run).__call__)


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    """One for all evaluations, since a client or a semaphore stays bound to the first loop that uses it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="evaluate's loop", daemon=True).start()
    return loop


async def _outcome(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    """An interrupt that a task let out would end the loop, and with it the other calls."""
    try:
        return await awaitable, None
    except BaseException as error:
        return None, error


def awaited(result: Any) -> Any:
    """Anything that is not awaitable, as it is."""
    if not inspect.isawaitable(result):
        return result
    with _STARTING:
        loop = _loop_of(os.getpid())
    future = asyncio.run_coroutine_threadsafe(_outcome(result), loop)
    try:
        value, error = future.result()
    finally:
        future.cancel()  # It is still running only after Ctrl-C.
    if error is not None:
        raise error
    return value
