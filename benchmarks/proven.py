"""The proven stop, measured: its samples, `expect` and its errors."""

import sys

from figures import mean_and_error
from report import ROOT, Options, Rows, main, table

import cbai_opt as cb

sys.path.append(str(ROOT / "tests"))
from traps import WRONG_STOP_TRAPS, freezing_rule


def best(metric: cb.Gaussian | cb.Bernoulli) -> cb.Instance:
    return cb.Instance(cb.Maximize(metric))


# Each has its delta, the gap between its two best feasible arms, and a number of runs.
INSTANCES = {
    "`risk-gaussian`, δ = 0.1": (cb.example("risk-gaussian"), 0.1, 0.2, 2_000),
    "means 1, .85, .8, .7, .5, sd 1": (best(cb.Gaussian([1, 0.85, 0.8, 0.7, 0.5])), 0.05, 0.15, 2_000),
    "means 1, .8, sds 1 and 5": (best(cb.Gaussian([1, 0.8], [1, 5])), 0.05, 0.2, 1_000),
    "rates .190, .182": (best(cb.Bernoulli([0.19, 0.182])), 0.05, 0.008, 500),
    "rates .002, .001": (best(cb.Bernoulli([0.002, 0.001])), 0.05, 0.001, 500),
    "rates .7, .4, .3": (best(cb.Bernoulli([0.7, 0.4, 0.3])), 0.05, 0.3, 1_000),
}


@table
def samples(options: Options) -> Rows:
    yield "Instance", "Default", "`expect` the gap", "A third of it", "Three times it"
    for name, (instance, delta, gap, runs) in INSTANCES.items():
        setting = {"delta": delta, "runs": options.size(runs, quick=4), "max_samples": 10**7, "n_jobs": options.jobs}
        results = [cb.simulate(instance, expect=guess, **setting) for guess in (None, gap, gap / 3, gap * 3)]
        yield name, *(mean_and_error(result.stopping_times) for result in results)


@table
def ties_and_counts(options: Options) -> Rows:
    cases = {
        f"Gaussian, a gap of {gap} sd, tolerance 0.02": cb.Maximize(cb.Gaussian([gap, 0.0]), 0.02)
        for gap in (0, 0.05, 0.2)
    }
    cases["Poisson rates 1.1 and 1"] = cb.Maximize(cb.Poisson([1.1, 1.0]))
    yield "Two arms", "Samples"
    for name, objective in cases.items():
        runs = cb.simulate(cb.Instance(objective), runs=options.size(2_000, quick=2), n_jobs=options.jobs)
        yield name, mean_and_error(runs.stopping_times)


@table
def errors(options: Options) -> Rows:
    yield "Trap", "`auto`", "With `expect`", "Lucky arms frozen"
    setting = {"delta": 0.1, "initial_samples": 1, "max_samples": 20_000, "n_jobs": options.jobs}
    auto = {"runs": options.size(1_000, quick=4), "stride": 0.05}
    for name, instance in WRONG_STOP_TRAPS.items():
        frozen = {"rule": freezing_rule(instance), "runs": options.size(400, quick=2), "stride": 0.25}
        results = [cb.simulate(instance, **setting, **choice) for choice in (auto, auto | {"expect": 0.05}, frozen)]
        yield name, *(f"{result.error_rate:.1%}" for result in results)


if __name__ == "__main__":
    main()
