"""Logs with users, skew and drift: how often `decide` stops wrongly on them."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from report import Options, Rows, main, table

import cbai_opt as cb

Table = dict[str, np.ndarray]
Looks = Callable[[np.random.Generator], Iterator[Table]]  # The log as it stands at each look.


def first(log: Table, rows: Any) -> Table:
    return {name: column[rows] for name, column in log.items()}


def repeated_users(rng: np.random.Generator) -> Iterator[Table]:
    """Each user has a rate of their own, and 1 to 50 sessions."""
    users = 6_000
    sessions = rng.integers(1, 51, users)
    log = {"arm": rng.integers(2, size=users), "user": np.arange(users), "n": sessions}
    log["y"] = rng.binomial(sessions, rng.beta(1, 3, users))
    for size in np.geomspace(600, users, 12).astype(int):
        yield first(log, slice(size))


def rare_buyers(rng: np.random.Generator) -> Iterator[Table]:
    """In one arm 1% spend 100. In the other all spend about 1."""
    buyers, steady, seen = 0, np.zeros(3, int), 0
    for size in np.geomspace(50, 100_000, 25).astype(int):
        buyers += rng.binomial(size - seen, 0.01)
        steady, seen = steady + rng.multinomial(size - seen, [0.25, 0.5, 0.25]), size
        counts = np.array([size - buyers, buyers, *steady])
        yield {"arm": np.array([0, 0, 1, 1, 1]), "y": np.array([0, 100, 0, 1, 2]), "n": counts}


def daily(rates: np.ndarray, shares: np.ndarray, visitors: int, rng: np.random.Generator) -> Iterator[Table]:
    """Totals for each day, with that day's rate in both arms, and that day's share for the first."""
    own = rng.binomial(visitors, shares)
    trials = np.column_stack([own, visitors - own]).ravel()
    log = {"day": np.repeat(np.arange(len(rates)), 2), "arm": np.tile([0, 1], len(rates)), "n": trials}
    log["y"] = rng.binomial(trials, np.repeat(rates, 2))
    for days in range(1, len(rates) + 1):
        yield first(log, slice(2 * days))


def returning_users(rng: np.random.Generator) -> Iterator[Table]:
    """300 users join each day and come back every day, while the split moves from 80:20 to 20:80 and all drifts up."""
    days, joined = 10, np.repeat(np.arange(10), 300)
    arms, levels = rng.random(len(joined)) < np.linspace(0.2, 0.8, days)[joined], rng.normal(size=len(joined))
    day, user = np.nonzero(np.arange(days)[:, None] >= joined)
    log = {"day": day, "user": user, "arm": arms[user].astype(int), "y": levels[user] + rng.normal(0.1 * day, 0.5)}
    for today in range(days):
        yield first(log, day <= today)


def on_the_limit(rng: np.random.Generator) -> Iterator[Table]:
    """One arm whose mean is 0, with a covariate of correlation 0.95."""
    before = rng.normal(size=10_000)
    log = {"arm": np.zeros(10_000, int), "z": before, "y": before + rng.normal(0, 0.33, 10_000)}
    for size in np.geomspace(300, 10_000, 12).astype(int):
        yield first(log, slice(size))


DAYS = np.arange(21)
WEEKEND = DAYS % 7 >= 5
RAMP = partial(daily, np.linspace(0.10, 0.12, 21), np.linspace(0.9, 0.1, 21), 5_000)
WEEKS = partial(daily, np.where(WEEKEND, 0.1, 0.01), np.where(WEEKEND, 0.5, np.where(DAYS % 2, 0.97, 0.03)), 10_000)
LOPSIDED = partial(daily, np.full(21, 0.01), np.full(21, 0.97), 20_000)
COUNTS = {"sums_of": "n", "ranges": {"y": (0, 1)}}
BY_DAY = COUNTS | {"period": "day"}
TRAPS: dict[str, tuple[Looks, dict[str, Any]]] = {
    "Repeated users, misread as rows": (repeated_users, COUNTS | {"model": "asymptotic", "overdispersed": False}),
    "Repeated users, `--unit`": (repeated_users, {"sums_of": "n", "unit": "user"}),
    "1% buyers against a steady arm": (rare_buyers, {"repeats": "n", "model": "asymptotic"}),
    "A ramp under drift, misread as one period": (RAMP, COUNTS | {"model": "asymptotic", "ignore": "day"}),
    "A ramp under drift, `--period`": (RAMP, BY_DAY),
    "1% on weekdays at 97:3 and back, 10% at weekends, `--period`": (WEEKS, BY_DAY),
    "1% at 97:3, `--period`": (LOPSIDED, BY_DAY),
    "Returning users, misread with `--period` alone": (returning_users, {"period": "day", "ignore": "user"}),
    "Returning users, `--unit` and `--period`": (returning_users, {"unit": "user", "period": "day"}),
    "A mean on its limit, `--covariate`": (
        on_the_limit,
        {"maximize": None, "find": "feasible", "subject_to": ["y >= 0"], "covariate": {"y": "z"}},
    ),
}


def first_stop(looks: Iterator[Table], options: dict[str, Any]) -> Any:
    decisions = (cb.decide(log, arm="arm", next=0, **{"maximize": "y"} | options) for log in looks)
    return next((decision for decision in decisions if decision.stop), None)


def ever_misses(looks: Iterator[Table], options: dict[str, Any]) -> bool:
    """With equal arms, every difference and every lift is zero."""
    decisions = (cb.decide(log, arm="arm", maximize="y", control="0", next=0, **options) for log in looks)
    intervals = [interval for decision in decisions for interval in decision.intervals]
    ends = [(each.low, each.high) for each in intervals]
    ends += [(each.lift_low, each.lift_high) for each in intervals if each.lift is not None]
    return any(not low <= 0 <= high for low, high in ends)


@table
def errors(options: Options) -> Rows:
    """The arms are equal, so the least change would make either answer wrong. The more frequent one is counted."""
    runs = options.size(100, quick=2)
    yield "Log", f"Wrong in {runs} runs"
    for name, (looks, reading) in TRAPS.items():
        stops = [first_stop(looks(np.random.default_rng([1, run])), reading) for run in range(runs)]
        answers = Counter(stop.selected for stop in stops if stop is not None)
        yield name, max(answers.values(), default=0)

    log = {"arm": [0, 0, 1, 1], "y": [0, 100.0001, 0.5, 1.5], "n": [99e6, 1e6, 5e7, 5e7]}
    instance = cb.from_data(log, arm="arm", maximize="y", repeats="n", model="asymptotic")
    yield "1% buyers, in `simulate`", cb.simulate(instance, runs=runs, max_samples=100_000).wrong.sum()

    for name in ("Repeated users, `--unit`", "A ramp under drift, `--period`"):
        looks, reading = TRAPS[name]
        misses = sum(ever_misses(looks(np.random.default_rng([3, run])), reading) for run in range(runs))
        yield f"{name}: any interval", misses


if __name__ == "__main__":
    main()
