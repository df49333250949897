"""The solvers beside other ways to the same answer. Our times include the certificate."""

import json
import os
import platform
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import baselines
import numpy as np
from figures import duration
from questions import LARGE_QUESTIONS
from report import Options, Rows, Skipped, main, table
from timing import best_times, compile_everything

import cbai_opt as cb

FIVE = np.array([0.3, 0.21, 0.2, 0.19, 0.18])
FAMILIES = {"Gaussian": (cb.Gaussian, baselines.gaussian), "Bernoulli": (cb.Bernoulli, baselines.bernoulli)}
RIVAL_PYTHON = Path(sys.prefix, "best-arm", "bin", "python")  # `make bench` installs it.


def processor_name() -> str:
    about = Path("/proc/cpuinfo")
    lines = about.read_text().splitlines() if about.exists() else []
    return next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine())


@table
def machine(options: Options) -> Rows:
    libraries = ("NumPy", "Numba", "CVXPY", "Clarabel")
    software = [
        platform.system(),
        f"Python {platform.python_version()}",
        *(f"{name} {version(name)}" for name in libraries),
    ]
    yield "Processor", "Software"
    yield f"{processor_name()}, {os.cpu_count()} cores", ", ".join(software)


def spread(arms: int) -> np.ndarray:
    return np.append(0.3, np.linspace(0.21, 0.05, arms - 1))


def compared(work: str, ours: float, baseline: str, theirs: float) -> tuple[str, ...]:
    return work, duration(ours), baseline, f"{theirs / ours:,.3g}"


def certified(instance: cb.Instance, method: str) -> float:
    low, high = cb.solve(instance, method=method).certified_interval
    assert low >= high * (1 - 1e-8)
    return high


def against_bisection() -> Rows:
    for name, (kind, divergence) in FAMILIES.items():
        baseline = baselines.nested_bisection(divergence)
        for means in (spread(1_000), FIVE):
            instance = cb.Instance(cb.Maximize(kind(means)))
            assert abs(certified(instance, "direct") / baseline(means) - 1) < 1e-6
            ours, theirs = best_times(partial(cb.solve, instance, method="direct"), partial(baseline, means))
            yield compared(f"direct, {len(means):,} {name} arms", ours, "bisection", theirs)
        run = partial(cb.simulate, instance, rule="track-and-stop", runs=5)
        steps = run().stopping_times.sum()
        ours, theirs = best_times(run, partial(baseline, FIVE))
        yield compared("a Track-and-Stop step on those", ours / steps, "bisection", theirs)


def against_cvxpy(work: str, ours: Callable[[], float], plain: Callable[[], float], seconds: float) -> tuple[str, ...]:
    truth, values = ours(), []
    our_time, plain_time = best_times(ours, lambda: values.append(plain()), seconds=seconds)
    is_right = abs(values[0] / truth - 1) < 1e-3
    return compared(work, our_time, "CVXPY" if is_right else "CVXPY, which failed", plain_time)


def best_arm_programs(options: Options) -> Rows:
    rng, means = np.random.default_rng(0), spread(options.size(300, quick=20))
    features, coefficients = rng.normal(size=(options.size(200, quick=20), 10)), rng.normal(size=10) / 10**0.5
    features = features[np.argsort(-features @ coefficients)]
    samples = np.random.default_rng(0).beta([[3.0], [2.0]], 3, (2, options.size(100_000, quick=500)))
    programs = {
        f"conic, {len(means)} Bernoulli arms": (
            cb.Bernoulli(means),
            "conic",
            partial(baselines.plain_bernoulli, means),
        ),
        f"conic, {len(means)} Gaussian arms": (cb.Gaussian(means), "conic", partial(baselines.plain_gaussian, means)),
        f"linear, {len(features)} arms, 10 dimensions": (
            cb.ArmLinear(features, coefficients),
            "auto",
            partial(baselines.plain_linear, features, coefficients),
        ),
        f"2 arms of {samples.shape[1]:,} points": (
            cb.Nonparametric(samples)[0],
            "auto",
            partial(baselines.plain_nonparametric, samples),
        ),
    }
    for work, (metric, method, plain) in programs.items():
        ours = partial(certified, cb.Instance(cb.Maximize(metric)), method)
        yield against_cvxpy(work, ours, plain, options.size(20, quick=0))


def solved_afresh(means: np.ndarray, ask: Callable[..., tuple]) -> float:
    """Stating the question and listing its terms is part of the time."""
    return certified(cb.Instance(*ask(*map(cb.Gaussian, means.T)), sampling="per-arm"), "auto")


def other_questions(options: Options) -> Rows:
    arms = options.size(100, quick=15)
    for name, make in LARGE_QUESTIONS.items():
        means, terms, ask = make(arms)
        ours, plain = partial(solved_afresh, means, ask), partial(baselines.plain_terms, means, terms)
        yield against_cvxpy(f"{name} of {arms} arms", ours, plain, options.size(15, quick=0))


@table
def solving(options: Options) -> Rows:
    yield "Work", "Ours", "Baseline", "Times as fast"
    yield from against_bisection()
    yield from best_arm_programs(options)
    yield from other_questions(options)
    runs = options.size(12_000, quick=100)
    run = partial(cb.simulate, cb.example("risk-gaussian"), runs=runs)
    for jobs in (1, 2):
        run(runs=4, n_jobs=jobs)
    one, two = best_times(run, partial(run, n_jobs=2), seconds=0)
    yield compared(f"{runs:,} runs on two cores", two, "one core", one)


@table
def rival(options: Options) -> Rows:
    if not RIVAL_PYTHON.exists():
        raise Skipped("it needs best-arm, which `make bench` installs")
    yield "Bernoulli arms", "`best-arm`", "Efficiency lost", "Ours"
    for means in (FIVE, spread(50)):
        script = Path(__file__).with_name("rival.py")
        seconds, weights = json.loads(subprocess.check_output([RIVAL_PYTHON, script, json.dumps(means.tolist())]))
        instance = cb.Instance(cb.Maximize(cb.Bernoulli(means)))
        loss = 1 - cb.evidence(instance, np.divide(weights, sum(weights))).value * certified(instance, "direct")
        (ours,) = best_times(partial(cb.solve, instance, method="direct"))
        yield len(means), duration(seconds), f"{loss:.0e}", duration(ours)


if __name__ == "__main__":
    compile_everything()
    main()
