"""Measures time and memory."""

import os
import resource
import time
from collections.abc import Callable
from pathlib import Path


def compile_everything() -> None:
    """Small work is otherwise interpreted at first, and a short timing would catch that."""
    os.environ.setdefault("CBAI_OPT_COMPILE", "always")


def processor_time() -> float:
    """Of this process and its finished children. Unlike the wall clock, it does not count waiting for a core."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best_times(
    *works: Callable[[], object], seconds: float = 1.5, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Each work's least time. They take turns, once at least, so that a busy spell hits all alike. Warm them first."""
    best, began = [float("inf")] * len(works), clock()
    while True:
        for index, work in enumerate(works):
            start = clock()
            work()
            best[index] = min(best[index], clock() - start)
        if clock() - began >= seconds:
            return best


def peak_megabytes() -> float:
    status = Path("/proc/self/status")  # Linux carries getrusage's peak over from the parent process.
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
