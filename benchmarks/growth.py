"""Time and peak memory at a size and at ten times that size. Memory is measured in a process of its own."""

import contextlib
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pyarrow as pa
from figures import duration
from pyarrow import csv
from report import Options, Rows, main, table
from timing import best_times, compile_everything, peak_megabytes

import cbai_opt as cb


def gaussian(shape: tuple[int, ...], seed: int = 0) -> cb.Instance:
    reward, cost = np.random.default_rng(seed).normal(size=(2, *shape))
    return cb.Instance(cb.Maximize(cb.Gaussian(reward)), [cb.Gaussian(cost) <= 0.5])


def points(size: int) -> cb.Instance:
    reward, cost = cb.Nonparametric(np.random.default_rng(0).beta([[[3, 2]], [[2, 2]], [[4, 4]]], 3, (3, size, 2)))
    return cb.Instance(cb.Maximize(reward), [cost <= 0.5])


def write_table(rows: int) -> None:
    rng = np.random.default_rng(0)
    arms = rng.integers(4, size=rows)
    columns = {"arm": arms, "sales": rng.gamma(2, 10 + arms).round(2), "error": (rng.random(rows) < 0.02 * arms) * 1}
    csv.write_csv(pa.table(columns), f"{rows}.csv")


def from_file(rows: int) -> cb.Instance:
    return cb.from_data(f"{rows}.csv", arm="arm", maximize="sales", subject_to=["error <= 0.05"])


def solving(make: Callable[[int], cb.Instance]) -> Callable[[int], object]:
    return lambda size: cb.solve(make(size), method="direct")


def ten_instances(arms: int) -> object:
    """One alone takes from two to six Newton steps, by chance."""
    return [cb.solve(gaussian((arms,), seed), method="direct").characteristic_time for seed in range(10)]


def discrete_run(samples: int) -> object:
    (reward,) = cb.Nonparametric([[0, 0.5, 1], [0, 0.5, 0.999]])
    return cb.simulate(cb.Instance(cb.Maximize(reward)), runs=1, stride=0, max_samples=samples)


def run_over_tasks(tasks: int) -> object:
    return cb.simulate(gaussian((tasks, 3)), runs=1, stride=0, initial_samples=1, delta=1e-300, max_samples=200_000)


WORK = {
    "arms, ten instances": (ten_instances, 10_000),
    "tasks of 5 arms": (solving(lambda size: gaussian((size, 5))), 1_000),
    "points in each of 3 arms": (solving(points), 100_000),
    "rows of a CSV file": (solving(from_file), 1_000_000),
    "non-parametric steps": (discrete_run, 20_000),
    "tasks, 200,000 steps": (run_over_tasks, 10),
}


def peak_of(name: str, size: int) -> float:
    work, _ = WORK[name]
    work(size)
    return peak_megabytes()


def peak_alone(name: str, size: int) -> float:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(peak_of, name, size).result()


@table
def tenfold(options: Options) -> Rows:
    yield "Size", "Time", "At ten times the size", "Peak memory then"
    sizes = {name: options.size(size, quick=max(size // 100, 2)) for name, (_, size) in WORK.items()}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for factor in (1, 10):
            write_table(factor * sizes["rows of a CSV file"])
        for name, (work, _) in WORK.items():
            size = sizes[name]
            work(size)
            times = best_times(partial(work, size), partial(work, 10 * size), seconds=options.size(25, quick=0))
            yield f"{size:,} {name}", *map(duration, times), f"{peak_alone(name, 10 * size):,.0f} MB"


if __name__ == "__main__":
    compile_everything()
    main()
