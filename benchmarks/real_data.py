"""Replays of public data sets, which are not part of this repository. Give their folder with --data."""

import csv
import math

from classical import USUAL_TUNING, Replay
from figures import mean_and_error
from report import Options, Rows, main, table

import cbai_opt as cb

# By the name of the CSV file. The arm is in the column "variant".
QUESTIONS = {
    "actg175": {"maximize": "cd4_change", "subject_to": ["off_treatment <= 0.40"]},
    "llmperf": {
        "task": "model_size",
        "maximize": "tokens_per_s",
        "subject_to": ["p95(ttft_s) <= 0.5", "error <= 0.05"],
    },
    "hillstrom": {"maximize": "spend", "subject_to": ["visit >= 0.12"]},
    "swebench": {"maximize": "resolved", "subject_to": ["cost_usd <= 0.5"]},
    "cookie_cats": {"maximize": "retention_7", "subject_to": ["retention_1 >= 0.44"]},
}


def instances(options: Options) -> dict[str, cb.Instance]:
    return {
        name: cb.from_data(options.data_file(f"{name}.csv"), arm="variant", **question)
        for name, question in QUESTIONS.items()
    }


def setting(options: Options) -> dict[str, int]:
    return {"runs": options.size(100, quick=5), "max_samples": 10**7, "n_jobs": options.jobs}


@table
def replays(options: Options) -> Rows:
    found = instances(options)
    yield "Data", "Lower bound", "Forecast", "Mean", "90th percentile"
    for name, instance in found.items():
        auto = cb.simulate(instance, **setting(options))
        figures = auto.lower_bound, cb.forecast(instance).samples, auto.mean_stopping_time, auto.quantiles[0.9]
        yield name, *(f"{each:,.0f}" for each in figures)


@table
def usual_tests(options: Options) -> Rows:
    found = instances(options)
    yield "Data", "Ours, equal split", "Fixed z test", "Sequence", "Sequence, tuned"
    for name, instance in found.items():
        equal = cb.simulate(instance, rule="uniform", **setting(options)).stopping_times
        arms = int(instance.available.sum())
        replay = Replay(instance, 2 * int(equal.max()) // arms, runs=options.size(400, quick=5), delta=0.05)
        fixed = replay.fixed_size()
        usual, tuned = replay.sequential(USUAL_TUNING), replay.sequential(2 * fixed / arms)
        yield name, mean_and_error(equal), f"{fixed:,}", mean_and_error(usual), mean_and_error(tuned)


@table
def shared_items(options: Options) -> Rows:
    with options.data_file("swebench.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    results = {(r["variant"], r["task"]): {key: float(r[key]) for key in ("resolved", "cost_usd")} for r in rows}
    arms, items = (sorted(set(names)) for names in zip(*results, strict=True))
    question = QUESTIONS["swebench"]

    def evaluate(**own):
        return cb.evaluate(lambda *pair: results[pair], arms=arms, items=items, cost="cost_usd", **question, **own)

    truth = cb.from_data(rows, arm="variant", **question).best_arms
    runs = options.size(100, quick=2)
    yield "swebench", "Evaluations", "Dollars", "Wrong"
    yield "the full grid", f"{len(rows):,}", f"{sum(each['cost_usd'] for each in results.values()):,.0f}", ""
    for label, ends in (("costs in 0 to 3.3", (0, 3.3)), ("no upper end", (0, math.inf))):
        found = [evaluate(ranges={"resolved": (0, 1), "cost_usd": ends}, seed=seed) for seed in range(runs)]
        wrong = sum(each.best_arms != truth for each in found)
        figures = [mean_and_error([getattr(each, key) for each in found]) for key in ("evaluations", "spent")]
        yield label, *figures, f"{wrong} of {runs}"


if __name__ == "__main__":
    main()
