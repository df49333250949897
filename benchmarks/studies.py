"""Error rates by model and by question, the approach to H*, the rule `auto` and the forecast, measured."""

import math
import sys
from functools import partial

from figures import median_and_range
from models import MODELS
from questions import questions_on
from report import ROOT, Options, Rows, main, table

import cbai_opt as cb

sys.path.append(str(ROOT / "tests"))
from helpers import with_means


@table
def model_errors(options: Options) -> Rows:
    traps = {
        "Near tie": ([0.5, 0.49], [0.2, 0.2], 0.5),
        "Just infeasible": ([0.8, 0.3], [0.505, 0.2], 0.5),
        "Rare guardrail": ([0.8, 0.3], [0.02, 0.001], 0.01),
    }
    yield "Model", *traps
    setting = {"delta": 0.1, "runs": options.size(1_000, quick=2), "initial_samples": 3, "max_samples": 20_000}

    def rates(instance: cb.Instance) -> str:
        simulate = partial(cb.simulate, instance, n_jobs=options.jobs, **setting)
        return f"{simulate().error_rate:.1%} ({simulate(threshold='heuristic').error_rate:.1%})"

    for model in MODELS:
        yield model, *(rates(with_means(model, *trap)) for trap in traps.values())


@table
def question_errors(options: Options) -> Rows:
    """Each instance is a hair from where its answer changes, so a stop is wrong about as often as it is right."""
    hair = 1e-4
    edges = {
        "best, with a control": ([0.9, 0.3, 0.1], [0.5 + hair, 0.4, 0.4]),
        "top 2": ([0.9, 0.5 + hair, 0.5], [0.1, 0.1, 0.1]),
        "near-best": ([0.6, 0.525 + hair, 0.525 - hair], [0.1, 0.1, 0.1]),
        "Pareto": ([0.5 + hair, 0.5, 0.1], [0.3, 0.7, 0.9]),
        "all feasible": ([0.5] * 3, [0.5 + hair, 0.1, 0.9]),
        "any feasible": ([0.9] * 3, [0.5 + hair] * 3),
        "which": ([0.5 + hair, 0.5, 0.5], [0.5] * 3),
    }
    yield "Question", "Gaussian", "Bernoulli"
    setting = {"delta": 0.1, "runs": options.size(400, quick=2), "initial_samples": 3, "max_samples": 10_000}
    for name, means in edges.items():
        rates = []
        for family in (partial(cb.Gaussian, sd=0.5), cb.Bernoulli):
            instance = cb.Instance(*questions_on(*map(family, means))[name], sampling="per-arm")
            rates.append(f"{cb.simulate(instance, n_jobs=options.jobs, **setting).error_rate:.1%}")
        yield name, *rates


@table
def approach(options: Options) -> Rows:
    deltas = (1e-2, 1e-8, 1e-300)
    yield "Model", *(f"δ = {delta:g}" for delta in deltas)
    setting = {"rule": "track-and-stop", "runs": options.size(30, quick=1), "stride": 0.005, "n_jobs": options.jobs}
    for model in MODELS:
        instance = with_means(model, [0.6, 0.5, 0.8, 0.45], [0.35, 0.3, 0.7, 0.6])
        time = cb.solve(instance).characteristic_time
        means = {delta: cb.simulate(instance, delta=delta, **setting).mean_stopping_time for delta in deltas}
        yield model, *(f"{mean / -math.log(delta) / time:.2f}" for delta, mean in means.items())


def moderate(model: str) -> list[cb.Instance]:
    drawn = cb.random_instances(40, model=model, seed=7)
    return [each for each in drawn if 20 < cb.solve(each, method="direct").characteristic_time < 3_000]


@table
def rules(options: Options) -> Rows:
    yield "Model", "`track-and-stop`", "`uniform`", "Forecast"
    simulate = partial(cb.simulate, stride=0.005, n_jobs=options.jobs)
    for model in MODELS:
        ratios = []
        for instance in moderate(model)[: options.size(10, quick=1)]:
            auto, tracking, uniform = (
                simulate(instance, rule=rule, runs=options.size(runs, quick=1)).mean_stopping_time
                for rule, runs in (("auto", 40), ("track-and-stop", 4 if "linear" in model else 40), ("uniform", 40))
            )
            ratios.append([tracking / auto, uniform / auto, cb.forecast(instance).samples / auto])
        yield model, *map(median_and_range, zip(*ratios, strict=True))


if __name__ == "__main__":
    main()
