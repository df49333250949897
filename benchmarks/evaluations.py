"""What `evaluate` costs, how often it errs, and how long its own work takes."""

import argparse
import csv
import math
import tempfile
import time
from pathlib import Path

import numpy as np
from report import duration, header, row

import cbai_opt as cb
from cbai_opt._runs.evaluation import progress

progress._PATIENCE = math.inf  # Its line would break the tables.


def made_up(arms, items, seed=0):
    """0/1 scores [arm, item], where arms differ in skill and items in difficulty."""
    rng = np.random.default_rng(seed)
    skill, difficulty = rng.normal(0, 0.8, (arms, 1)), rng.normal(0, 1.8, items)
    return skill + rng.logistic(size=(arms, items)) > difficulty


def on_grid(grid, **options):
    def run(arm, item):
        return {"score": grid[arm, item], "cost": 0.01 * (arm % 50) + 0.01 * (item % 7)}

    return cb.evaluate(run, arms=range(len(grid)), items=range(grid.shape[1]), maximize="score", **options)


def mean_and_error(values):
    return f"{np.mean(values):,.0f} ± {np.std(values, ddof=1) / math.sqrt(len(values)):,.0f}"


def swebench(folder, runs):
    with (folder / "swebench.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    results = {(r["variant"], r["task"]): {key: float(r[key]) for key in ("resolved", "cost_usd")} for r in rows}
    arms, items = (sorted(set(names)) for names in zip(*results, strict=True))
    question = {"maximize": "resolved", "subject_to": ["cost_usd <= 0.5"], "cost": "cost_usd"}

    def evaluate(**options):
        return cb.evaluate(lambda *pair: results[pair], arms=arms, items=items, **question, **options)

    truth = cb.from_data(rows, arm="variant", maximize="resolved", subject_to=question["subject_to"]).best_arms
    header("swebench", "Evaluations", "Dollars", "Wrong")
    row("the full grid", f"{len(rows):,}", f"{sum(each['cost_usd'] for each in results.values()):,.0f}", "")
    for label, ends in (("costs in 0 to 3.3", (0, 3.3)), ("no upper end", (0, math.inf))):
        found = [evaluate(ranges={"resolved": (0, 1), "cost_usd": ends}, seed=seed) for seed in range(runs)]
        wrong = sum(each.best_arms != truth for each in found)
        figures = [mean_and_error([getattr(each, key) for each in found]) for key in ("evaluations", "spent")]
        row(label, *figures, f"{wrong} of {runs}")


def savings(runs):
    header("Made-up 0/1 scores", "Full grid", "Evaluations", "Wrong")
    for arms, items in ((40, 300), (100, 1000)):
        grid = made_up(arms, items)
        found = [on_grid(grid, seed=seed) for seed in range(runs // 10)]
        means = grid.mean(axis=1)
        wrong = sum(means[int(each.best_arms[0])] < means.max() for each in found)
        evaluations = mean_and_error([each.evaluations for each in found])
        row(f"{arms} arms, {items:,} items", f"{grid.size:,}", evaluations, f"{wrong} of {len(found)}")


def errors(runs):
    """In each case arm 0 is ahead by one item, or by next to nothing, so that any early stop is nearly a guess."""
    rng = np.random.default_rng(0)
    wins = np.arange(41) % 2 == 0
    rare = np.array([[1.0] * 16 + [0.0] * 45, [0.0] * 46 + [1.0] * 15])
    skewed = np.array([[1.0] * 11 + [0.0] * 40, [0.0] * 11 + [0.25] * 40])
    cases = {
        "they disagree on all of 41 items": lambda: (np.array([wins, ~wins], float), {}),
        "they disagree on 31 of 61 items": lambda: (rare, {}),
        "11 wins by 1 against 40 losses by 0.25": lambda: (skewed, {}),
        "the first case, with 8 jobs": lambda: (np.array([wins, ~wins], float), {"n_jobs": 8}),
        "one arm a single item ahead of four": lambda: (np.array([wins, *(rng.permuted(~wins) for _ in range(4))]), {}),
        "items like these, rates 0.501 and 0.5": lambda: (
            rng.random((2, 50)) < [[0.501], [0.5]],
            {"generalize": True},
        ),
    }
    header("Case", "Wrong at delta 0.05", "Wrong at delta 0.2")
    for label, case in cases.items():
        rates = []
        for delta in (0.05, 0.2):
            wrong = 0
            for seed in range(2 * runs):
                grid, options = case()
                result = on_grid(grid, ranges={"score": (0, 1)}, delta=delta, seed=seed, **options)
                wrong += result.stop and result.best_arms != ("0",)
            rates.append(f"{wrong / (2 * runs):.1%}")
        row(label, *rates)


def speed(_):
    """The function returns at once, so all the processor's time is ours. The goal is under 1 ms."""
    grid = made_up(50, 10_000)
    close = np.random.default_rng(0).random((50, 10_000)) < np.linspace(0.5, 0.6, 50)[:, None]
    guardrail = {"subject_to": ["cost <= 0.4"], "ranges": {"cost": (0, 1)}}
    pareto = {"find": "pareto", "minimize": "cost", "ranges": {"cost": (0, 1)}}
    with tempfile.TemporaryDirectory() as folder:
        cases = {
            "the best arm": (grid, {}),
            "with a guardrail, a log and 8 jobs": (grid, {**guardrail, "log": Path(folder) / "log", "n_jobs": 8}),
            "the top 5": (grid, {"find": "top", "count": 5}),
            "a Pareto set, to a budget": (grid, {**pareto, "budget": 20_000}),
            "close arms": (close, {}),
            "close arms, with a tolerance": (close, {"tolerances": {"score": 0.05}}),
        }
        header("50 arms, 10,000 items", "Evaluations", "Our time for each")
        for label, (values, options) in cases.items():
            began = time.process_time()
            evaluations = on_grid(values, **options).evaluations
            row(label, f"{evaluations:,}", duration((time.process_time() - began) / evaluations))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (savings, errors, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=parts, default=list(parts))
    parser.add_argument("--runs", type=int, default=100, help="for swebench; the other studies scale with it")
    parser.add_argument("--data", type=Path, help="a folder with swebench.csv")
    options = parser.parse_args()
    for name in options.only:
        parts[name](options.runs)
    if options.data:
        swebench(options.data, options.runs)
