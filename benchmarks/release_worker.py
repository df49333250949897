"""One side of release.py. It works with the package on PYTHONPATH, and answers with a number on each line."""

import os
import sys
import time
from pathlib import Path

from release_work import FIRST_JOBS, WORK, Work
from timing import peak_megabytes

import cbai_opt as cb

WARM_UP = 3.0  # Seconds. The package interprets its first work, and must have gone over to machine code.
TURN = 0.05  # Short, so that both sides see the same moods of a shared machine.


def least_time(work: Work, seconds: float) -> float:
    """Processor time, for each unit of the work. It does not count waiting for a core."""
    least, began = float("inf"), time.process_time()
    while time.process_time() - began < seconds:
        start = time.process_time()
        units = work.run()
        least = min(least, (time.process_time() - start) / (units if work.is_counted else 1))
    return least


def once(name: str) -> None:
    (WORK | FIRST_JOBS)[name]().run()
    print(0)


def turns(name: str) -> None:
    """Warms up, and then takes a turn for each line that it reads."""
    work = WORK[name]()
    print(least_time(work, WARM_UP), flush=True)
    for _ in sys.stdin:
        print(least_time(work, TURN), flush=True)


def memory(name: str, path: str) -> None:
    from warehouse import CASES, connect  # Other work does not pay for DuckDB's import.

    with connect(Path(path)) as connection:
        cb.decide(connection.table("log"), **CASES[name].options)
    print(peak_megabytes())


if __name__ == "__main__":
    assert Path(cb.__file__).is_relative_to(os.environ["PYTHONPATH"]), f"The wrong package was imported: {cb.__file__}"
    task, *arguments = sys.argv[1:]
    {"once": once, "turns": turns, "memory": memory}[task](*arguments)
