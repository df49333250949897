"""Speed and memory beside the last release, under default settings.

python benchmarks/release.py speed --rows solve "decide, unit"
"""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from figures import duration
from release_work import FIRST_JOBS, WORK
from report import ROOT, Options, Rows, Skipped, main, new_parser, table
from warehouse import CASES, large_table

RELEASE = "bf93df3"
CACHE = ROOT / "build" / "release-cache"  # It is kept, so that running one row again compiles nothing.
SECONDS_A_TURN = 1.0  # Quick work gets more turns, which fill this time.
RATIO = "Over the last release's"


class Side:
    """One version of the package, which a process of this interpreter imports in place of the installed one."""

    def __init__(self, root: Path, name: str) -> None:
        self.environment = os.environ | {
            "PYTHONPATH": str(root),
            "NUMBA_CACHE_DIR": str(CACHE / name),
            "CBAI_OPT_COMPILE": "auto",
        }

    def start(self, *arguments: object, **variables: str) -> subprocess.Popen[str]:
        command = [sys.executable, ROOT / "benchmarks" / "release_worker.py", *map(str, arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen(command, env=self.environment | variables, text=True, **pipes)

    def run(self, *arguments: object, **variables: str) -> float:
        with self.start(*arguments, **variables) as worker:
            return answer_of(worker)


def answer_of(worker: subprocess.Popen[str]) -> float:
    line = worker.stdout.readline()
    if not line:
        sys.exit(f"This work failed: {' '.join(worker.args[2:])}")
    return float(line)


@contextmanager
def both_sides() -> Iterator[tuple[Side, Side]]:
    """The last release, and this working tree."""
    archive = subprocess.run(["git", "archive", RELEASE, "cbai_opt"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        raise Skipped(f"it needs a clone of the repository that has the commit {RELEASE}")
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
        yield Side(Path(folder), RELEASE), Side(ROOT, "now")


def chosen(names: Iterable[str], options: Options) -> list[str]:
    found = [name for name in names if not options.rows or name.startswith(tuple(options.rows))]
    if not found:
        raise Skipped(f"no row begins so. The rows are: {'; '.join(names)}")
    return found


def least_times(sides: Sequence[Side], name: str, turns: int) -> list[float]:
    """Both sides prepare at once. Then one works while the other waits."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda side: side.run("once", name, CBAI_OPT_COMPILE="always"), sides))  # Fills the caches.
    with ExitStack() as stack:
        workers = [stack.enter_context(side.start("turns", name)) for side in sides]
        for worker in workers:
            answer_of(worker)  # It is warm.
        times: list[list[float]] = [[] for _ in workers]
        began = time.monotonic()
        while len(times[0]) < turns or time.monotonic() - began < turns * SECONDS_A_TURN:
            for worker, own in zip(workers, times, strict=True):
                print(file=worker.stdin, flush=True)
                own.append(answer_of(worker))
    return [min(own) for own in times]


@table
def speed(options: Options) -> Rows:
    names = chosen(WORK, options)
    with both_sides() as sides:
        yield "Work", "Time", RATIO
        for name in names:
            before, now = least_times(sides, name, turns=options.size(5, quick=1))
            yield name, duration(now), f"{now / before:.2f}"


@table
def memory(options: Options) -> Rows:
    names, rows = chosen(CASES, options), options.size(200_000_000, quick=2_000_000)
    with both_sides() as sides, large_table(rows) as path:
        yield f"{rows:,} rows", "Peak memory", RATIO
        for name in names:
            before, now = (side.run("memory", name, path) for side in sides)
            yield name, f"{now:,.0f} MB", f"{now / before:.2f}"


def time_with_no_cache(side: Side, name: str) -> float:
    with tempfile.TemporaryDirectory() as empty:
        began = time.perf_counter()
        side.run("once", name, NUMBA_CACHE_DIR=empty)
        return time.perf_counter() - began


@table
def first_job(options: Options) -> Rows:
    names = chosen(FIRST_JOBS, options)
    with both_sides() as sides:
        yield "First job", "Time", RATIO
        for name in names:
            turns = [[time_with_no_cache(side, name) for side in sides] for _ in range(options.size(2, quick=1))]
            before, now = map(min, zip(*turns, strict=True))
            yield name, duration(now), f"{now / before:.2f}"


if __name__ == "__main__":
    parser = new_parser()
    parser.add_argument("--rows", nargs="+", metavar="NAME", help="only the rows that begin so; no page is changed")
    main(parser)
