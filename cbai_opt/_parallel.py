"""Independent jobs, spread by joblib over cores or a Dask cluster, with their progress shown on long work."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from threadpoolctl import threadpool_limits

from . import _checks as checks
from ._errors import CbaiError, InputError, import_extra
from ._progress import Progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
_BATCHES_A_WORKER = 25
_CONNECTION_TIMEOUT = 10
_ATTEMPTS = 2  # Work that was lost with a worker is tried once more.
_OPEN_COUNT: ContextVar[Callable[[int], None] | None] = ContextVar("open count", default=None)


@contextmanager
def counting(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show how many jobs are done. It gives a function that adds to them. Work inside it adds to the same count."""
    outer = _OPEN_COUNT.get()
    if outer is not None:
        yield outer
        return
    done = 0

    def add(jobs: int) -> None:
        nonlocal done
        done += jobs
        progress.update()

    with Progress(lambda: f"{title}: {min(done, total):,} of {total:,}") as progress:
        token = _OPEN_COUNT.set(add)
        try:
            yield add
        finally:
            _OPEN_COUNT.reset(token)


def _run_batch(work: Callable[[Sequence[Item]], list[Outcome]], batch: Sequence[Item]) -> list[Outcome]:
    with threadpool_limits(1):  # Threaded BLAS rounds differently, and results must not depend on the worker.
        return work(batch)


def _batches(items: Sequence[Item], workers: int) -> list[Sequence[Item]]:
    size = max(math.ceil(len(items) / (_BATCHES_A_WORKER * workers)), 1)
    return [items[start : start + size] for start in range(0, len(items), size)]


def _worker_count(n_jobs: int) -> int:
    """On a cluster that has no workers, joblib waits a while for one."""
    import joblib

    try:
        return max(int(joblib.effective_n_jobs(n_jobs)), 1)
    except TimeoutError:
        cluster = joblib.parallel.get_active_backend()[0]
        address = cluster.client.scheduler.address
        raise InputError(
            f"The Dask scheduler at {address!r} has no workers, and none came in {cluster.wait_for_workers_timeout:g} "
            f"seconds. Start one with: dask worker {address}"
        ) from None


def _on_workers(
    work: Callable[[Sequence[Item]], list[Outcome]], items: Sequence[Item], n_jobs: int
) -> Iterator[list[Outcome]]:
    """Each batch's outcomes, in order."""
    import joblib

    batches = _batches(items[1:], _worker_count(n_jobs))
    yield work(items[:1])  # Here, so that the code of a large job is cached before the workers want it.
    can_stream = joblib.parallel.get_active_backend()[0].supports_return_generator
    done = 0
    for _ in range(_ATTEMPTS):
        parallel = joblib.Parallel(n_jobs, return_as="generator" if can_stream else "list", max_nbytes=None)
        try:
            for outcomes in parallel(joblib.delayed(_run_batch)(work, batch) for batch in batches[done:]):
                done += 1
                yield outcomes
            return
        except BrokenExecutor as error:
            cause = error
    raise CbaiError(
        "A worker died, and so did one that took over its work. Most often the memory ran out: use fewer jobs. "
        "With one job, the work runs in this process, where any other cause will show."
    ) from cause


def map_batches(
    work: Callable[[Sequence[Item]], list[Outcome]], items: Sequence[Item], n_jobs: int, title: str
) -> list[Outcome]:
    """`work` on consecutive batches of the items, joined in order. `n_jobs` is as in joblib."""
    if checks.whole_number(n_jobs, "n_jobs", at_least=-1_000) == 0:
        raise InputError("n_jobs is 0. Give the number of workers, or -1 for all of them.")
    results = map(work, _batches(items, 1)) if n_jobs == 1 else _on_workers(work, items, n_jobs)
    outcomes: list[Outcome] = []
    with counting(title, len(items)) as add, threadpool_limits(1):
        for result in results:
            outcomes += result
            add(len(result))
    return outcomes


def map_each(work: Callable[[Item], Outcome], items: Sequence[Item], n_jobs: int, title: str) -> list[Outcome]:
    """`map_batches` for work that takes one item at a time."""
    return map_batches(lambda batch: [work(item) for item in batch], items, n_jobs, title)


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Send joblib's work to the workers of a Dask scheduler."""
    import joblib

    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECTION_TIMEOUT)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r} ({error}). Check the address.") from None
    try:
        with client, joblib.parallel_config(backend="dask"):
            yield
    except distributed.KilledWorker as error:
        raise CbaiError("Several of the cluster's workers died on the same work. See their logs.") from error
