"""The coverage of the intervals at all looks, the test of a planned split, and `plan` beside real runs, measured."""

import bisect
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from report import Options, Rows, main, table

import cbai_opt as cb

DELTA = 0.1
LOOKS = np.unique(np.geomspace(30, 3_000, 12).astype(int))  # Rows of each arm.
FIRST_BATCH, GROWTH = 300, 0.03  # For a plan with an sd. No log can stop before this first batch.


class Case(NamedTuple):
    means: list[float]
    draw: Callable[[np.random.Generator, np.ndarray], np.ndarray]  # From each row's mean, its value.
    options: dict[str, Any]


def coins(rng: np.random.Generator, means: np.ndarray) -> np.ndarray:
    return (rng.random(means.shape) < means).astype(float)


def coins_with_hidden_ones(rng: np.random.Generator, means: np.ndarray) -> np.ndarray:
    values = coins(rng, means)
    values[:, 0][(values[:, 0] == 1) & (rng.random(len(values)) < 0.2)] = np.nan
    return values


def lognormal(rng: np.random.Generator, means: np.ndarray) -> np.ndarray:
    return means * rng.lognormal(-0.5, 1.0, means.shape)


RATES = {"ranges": {"y": (0, 1)}}
CASES = {
    "30 equal rates, no control": Case([0.5] * 30, coins, RATES),
    "2 rates, a control": Case([0.2, 0.22], coins, RATES | {"control": "0"}),
    "2 rates, a fifth of the control's ones blank": Case([0.2, 0.22], coins_with_hidden_ones, RATES | {"control": "0"}),
    "3 lognormals, a control, asymptotic": Case([1.0, 1.0, 1.1], lognormal, {"control": "0", "model": "asymptotic"}),
}


def tallied(by_arm: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    """From each arm's values, a log with each arm's distinct values and their numbers of rows."""
    distinct, counts = zip(*(np.unique(own, return_counts=True) for own in by_arm), strict=True)
    arms = np.repeat(np.arange(len(distinct)), [len(own) for own in distinct])
    return {"arm": arms, "y": np.concatenate(distinct), "rows": np.concatenate(counts)}


def misses(case: Case, seed: int) -> tuple[bool, float]:
    """Whether any interval of any look misses the truth, and the last look's half width in standard errors."""
    means = np.array(case.means)
    values = case.draw(np.random.default_rng(seed), np.tile(means, (LOOKS[-1], 1)))
    missed = False
    for rows in LOOKS:
        log = tallied(values[:rows].T)
        intervals = cb.decide(log, arm="arm", maximize="y", repeats="rows", delta=DELTA, **case.options).intervals
        for each in intervals:
            mean, base = means[int(each.arm)], means[int(each.versus)]
            missed |= not each.low <= mean - base <= each.high
            missed |= each.lift is not None and not each.lift_low <= mean / base - 1 <= each.lift_high
    last = intervals[0]
    variance = np.nanvar(values[:, int(last.arm)]) + np.nanvar(values[:, int(last.versus)])
    return missed, (last.high - last.low) / 2 / math.sqrt(variance / LOOKS[-1])


@table
def coverage(options: Options) -> Rows:
    runs = options.size(100, quick=2)
    yield "Arms", f"Misses in {runs} runs", "Half width, in standard errors"
    for name, case in CASES.items():
        missed, widths = zip(*(misses(case, seed) for seed in range(runs)), strict=True)
        yield name, sum(missed), f"{np.median(widths):.2f}"


def fewest_without_alarm(total: int) -> int:
    """Rows of the smaller arm, under a planned split of 50 to 50. The alarm depends on the counts alone."""

    def is_quiet(fewer: int) -> bool:
        log = {"arm": ["a", "b"], "y": [True, True], "rows": [fewer, total - fewer]}
        return not cb.decide(log, arm="arm", maximize="y", repeats="rows", split={"a": 1, "b": 1}).split_mismatch

    return bisect.bisect_left(range(total // 2), True, lo=1, key=is_quiet)


@table
def splits(options: Options) -> Rows:
    totals = np.unique(np.geomspace(10, 1e6, options.size(240, quick=10)).astype(int))
    fewest = np.array([fewest_without_alarm(total) for total in totals.tolist()])
    yield "True share", "Runs with an alarm", "Median rows until it"
    for share in (0.5, 0.495, 0.48, 0.4):
        firsts = np.random.default_rng(0).binomial(np.diff(totals, prepend=0), share, (2_000, len(totals))).cumsum(1)
        fewer = np.minimum(firsts, totals - firsts)
        alarms = np.where((fewer > 0) & (fewer < fewest), totals, np.inf).min(axis=1)  # A test needs both arms' rows.
        median = np.median(alarms)
        yield share, f"{np.isfinite(alarms).mean():.2%}", f"{median:,.0f}" if median < math.inf else ""


def stop_on_a_log(plan: Any, seed: int) -> tuple[int, bool]:
    """Where `decide` stops on a Gaussian log, and whether it is right. Two arms are split equally."""
    rng, means = np.random.default_rng(seed), true_means(plan)
    options = {"maximize": "y", "control": "0", "expect": plan.expect, "model": "asymptotic", "split": "adaptive"}
    arms, values, batch = np.zeros(0, int), np.zeros(0), np.full(plan.arms, FIRST_BATCH)
    while True:
        served = np.repeat(np.arange(plan.arms), batch)
        arms, values = np.append(arms, served), np.append(values, rng.normal(means[served], plan.sd))
        # Whole numbers are few, which makes a look quick. They add next to nothing to an sd of 20.
        log = tallied([values[arms == arm].round() for arm in range(plan.arms)])
        decision = cb.decide(log, arm="arm", repeats="rows", next=math.ceil(GROWTH * len(arms)), **options)
        if decision.stop:
            return len(arms), decision.best_arms == (str(plan.arms - 1),)
        batch = decision.next.ravel() if plan.arms > 2 else np.full(2, math.ceil(GROWTH * len(arms) / 2))


def true_means(plan: Any) -> np.ndarray:
    return np.append(np.full(plan.arms - 1, plan.baseline), plan.baseline + plan.lift)


def real_stops(plan: Any, options: Options) -> tuple[np.ndarray, np.ndarray]:
    """Each run's total, and whether it was right."""
    if plan.sd is not None:
        times, are_right = zip(*(stop_on_a_log(plan, seed) for seed in range(options.size(200, quick=2))), strict=True)
        return np.array(times), np.array(are_right)
    instance = cb.Instance(cb.Maximize(cb.Bernoulli(true_means(plan))))
    real = cb.simulate(instance, expect=plan.expect, runs=options.size(1_000, quick=5), seed=1, max_samples=10**7)
    return real.stopping_times, ~real.wrong


@table
def plans(options: Options) -> Rows:
    settings: list[dict[str, Any]] = [
        {"baseline": 0.1, "lift": "5%"},
        {"baseline": 0.01, "lift": "30%"},
        {"baseline": 0.3, "lift": "10%", "arms": 4},
        {"baseline": 50, "lift": 1, "sd": 20},
        {"baseline": 50, "lift": 4, "sd": 20},
        {"baseline": 50, "lift": 10, "sd": 20},
        {"baseline": 50, "lift": 5, "sd": 20, "arms": 4},
    ]
    yield "Setting", "Fixed test", "Mean: plan", "simulated", "80% point: plan", "simulated"
    for setting in settings:
        plan = cb.plan(**setting)
        times, are_right = real_stops(plan, options)
        point = np.quantile(np.where(are_right, times, np.inf), 0.8, method="inverted_cdf")
        figures = (plan.fixed_horizon, plan.mean_samples, times.mean(), plan.samples, point)
        yield ", ".join(f"{key} {value}" for key, value in setting.items()), *(f"{each:,.0f}" for each in figures)


if __name__ == "__main__":
    main()
