"""Logs that are not what they seem, read with no option that would say so, and looked at each day."""

import random
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from report import Options, Rows, main, table

import cbai_opt as cb

DAYS, WEEK = 21, 7
DATES = pd.date_range("2026-03-02", periods=DAYS).strftime("%Y-%m-%d").to_numpy()  # From a Monday.
ARMS = np.array(["old", "new"])
SUMS = {"sums_of": "n", "ranges": {"y": (0, 1)}}
Rng = np.random.Generator


def log_of(day: np.ndarray, is_new: np.ndarray, y: np.ndarray, **others: Any) -> pd.DataFrame:
    """Its index is the day, by which the looks take their rows."""
    return pd.DataFrame({"date": DATES[day], "arm": ARMS[1 * is_new], "y": y, **others}, index=day)


def returning_customers(rng: Rng, lift: float) -> pd.DataFrame:
    """2,000 customers, each with a rate of their own, make two visits a day on average."""
    is_new, rates = rng.random(2_000) < 0.5, rng.beta(0.3, 1.2, 2_000)
    day = np.repeat(np.arange(DAYS), 4_000)
    who = rng.integers(2_000, size=len(day))
    y = rng.random(len(day)) < (rates + lift * is_new)[who]
    return log_of(day, is_new[who], y, email=np.array([f"{each}@example.org" for each in range(2_000)])[who])


def ramp(rng: Rng, lift: float) -> pd.DataFrame:
    """The new arm is a little worse. Its share goes from a tenth to a half on Saturday, when all buy more."""
    day = np.repeat(np.arange(DAYS), 2_000)
    is_new = rng.random(len(day)) < np.where(day < 5, 0.1, 0.5)
    return log_of(day, is_new, rng.random(len(day)) < np.where(day % 7 < 5, 0.1, 0.2) + (lift - 0.002) * is_new)


def daily_sums(rng: Rng, lift: float, spread: float = 0.0) -> pd.DataFrame:
    """Each arm's rate on each day is off by `spread`. The sd of its 5,000 samples is 0.0057."""
    day, is_new = np.repeat(np.arange(DAYS), 2), np.tile([False, True], DAYS)
    n = rng.binomial(10_000, 0.5, len(day))
    return log_of(day, is_new, rng.binomial(n, rng.normal(0.2 + lift * is_new, spread).clip(0, 1)), n=n)


def undated_sums(rng: Rng, lift: float) -> pd.DataFrame:
    return daily_sums(rng, lift, 0.05).drop(columns="date")


def running_totals(rng: Rng, lift: float) -> pd.DataFrame:
    sums = daily_sums(rng, lift)
    return sums.assign(**{name: sums.groupby("arm")[name].cumsum().to_numpy() for name in ("n", "y")})


def late_covariate(rng: Rng, lift: float) -> pd.DataFrame:
    """The new arm lowers the covariate by a quarter of its sd."""
    day = np.repeat(np.arange(DAYS), 500)
    is_new, level = rng.random(len(day)) < 0.5, rng.normal(20, 4, len(day))
    return log_of(day, is_new, rng.normal(level + 20 * lift * is_new, 2), before=level - is_new)


def fewer_visits(rng: Rng, lift: float) -> pd.DataFrame:
    """The new arm raises a visit's spend by 5%, and loses an eighth of the visits."""
    day = np.repeat(np.arange(DAYS), 500)
    is_new = rng.random(len(day)) < 0.5
    user = np.repeat(np.arange(len(day)), 1 + rng.poisson(3 - 0.5 * is_new))
    return log_of(day[user], is_new[user], rng.gamma(4, 2.5 + (0.125 + 10 * lift) * is_new[user]), user=user)


def lost_rows(rng: Rng, lift: float) -> pd.DataFrame:
    """The new arm loses a tenth of its rows that bought nothing."""
    day = np.repeat(np.arange(DAYS), 4_000)
    is_new = rng.random(len(day)) < 0.5
    y = rng.random(len(day)) < 0.1 + lift * is_new
    return log_of(day, is_new, y)[~is_new | y | (rng.random(len(day)) > 0.1)]


class Case(NamedTuple):
    log: Callable[[Rng, float], pd.DataFrame]
    options: dict[str, Any]


CASES = {
    "Customers who return": Case(returning_customers, {}),
    "A ramp before a weekend": Case(ramp, {}),
    "Days with 80 times the variance": Case(partial(daily_sums, spread=0.05), SUMS),
    "Days with 8 times the variance": Case(partial(daily_sums, spread=0.015), SUMS),
    "Undated sums with 80 times the variance": Case(undated_sums, SUMS),
    "Running totals": Case(running_totals, SUMS),
    "A covariate that the arm moves": Case(late_covariate, {"covariate": {"y": "before"}}),
    "More a visit, and fewer visits": Case(fewer_visits, {"unit": "user"}),
    "An arm that loses rows": Case(lost_rows, {}),
}


def first_stop(log: pd.DataFrame, first_day: int, **options: Any) -> tuple[int, str | None]:
    """Its day and its verdict."""
    for day in range(first_day, DAYS + 1):
        status = cb.decide(log[log.index < day], arm="arm", maximize="y", control="old", next=0, **options)
        if status.stop:
            return day, status.verdict
    return DAYS + 1, None


def ships(name: str, run: int) -> list[bool]:
    """Unchecked, from the first day, after a week, and with a true lift."""
    make, options = CASES[name]
    log, lifted = (make(np.random.default_rng([4, run]), lift) for lift in (0.0, 0.15))
    early = first_stop(log, 1, **options)
    stops = [
        first_stop(log, 1, ignore=list(log), split="adaptive", **options),
        early,
        early if early[0] >= WEEK else first_stop(log, WEEK, **options),
        first_stop(lifted, 1, **options),
    ]
    return [verdict == "ship" for _, verdict in stops]


def random_model_ships(run: int) -> list[bool]:
    rng = random.Random(run)

    def verdict(lift: float, **options: Any) -> str | None:
        def solve(arm: str, item: int) -> dict[str, bool]:
            return {"solved": rng.random() < 0.5 + lift * (arm == "new")}

        return cb.evaluate(
            solve, arms=ARMS.tolist(), items=range(500), maximize="solved", control="old", **options
        ).verdict

    return [each == "ship" for each in (verdict(0.0, deterministic=True), verdict(0.0), verdict(0.15))]


def counted(outcomes: Callable[[int], list[bool]], options: Options) -> list[int]:
    with ProcessPoolExecutor() as pool:
        return np.sum(list(pool.map(outcomes, range(options.size(200, quick=4)))), axis=0).tolist()


@table
def misleading(options: Options) -> Rows:
    runs = options.size(200, quick=4)
    yield (
        f"Ships in {runs} runs",
        "Wrongly, unchecked",
        "Wrongly, from day 1",
        "Wrongly, from day 7",
        "With a true lift",
    )
    for name in CASES:
        yield name, *counted(partial(ships, name), options)
    unchecked, checked, lifted = counted(random_model_ships, options)
    yield "`evaluate` on two copies of a random model", unchecked, checked, "", lifted


def stops_alike(has_weekends: bool, is_summed: bool, run: int) -> list[bool]:
    """Whether a clean log stops at all, and whether at the same look without its other columns."""
    rng, day = np.random.default_rng([5, run]), np.repeat(np.arange(DAYS), 1_000)
    is_new = rng.random(len(day)) < 0.5
    y = rng.random(len(day)) < (0.1 + 0.05 * has_weekends * (day % 7 >= 5)) * (1 + 0.2 * is_new)
    others = {"id": rng.permutation(len(day)), "country": rng.zipf(1.5, len(day)) % 150}
    others |= {"views": rng.poisson(40 + 5 * is_new), "cents": y * rng.integers(100, 20_000 + 5_000 * is_new)}
    log = log_of(day, is_new, y, seconds=rng.gamma(2, 30 + 10 * is_new), **others)
    if is_summed:
        log = log.groupby([day, "date", "arm"]).agg(n=("y", "size"), y=("y", "sum")).reset_index(["date", "arm"])
    options = SUMS if is_summed else {}
    stop = first_stop(log, 1, **options)
    return [stop[1] is not None, stop == first_stop(log, 1, ignore=list(log), **options)]


@table
def clean(options: Options) -> Rows:
    yield f"Of {options.size(200, quick=4)} clean logs", "Stop", "End as with `--ignore` for every column"
    for name, *kind in [("Rows", False, False), ("Rows, with weekends", True, False), ("Sums by day", True, True)]:
        yield name, *counted(partial(stops_alike, *kind), options)


if __name__ == "__main__":
    main()
