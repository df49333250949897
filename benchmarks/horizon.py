"""Tests that end: their samples, their wrong ships, and plans from a pilot beside full simulations."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from figures import mean_and_error
from joblib import Parallel, delayed
from report import Options, Rows, main, table

import cbai_opt as cb

QUESTION = {"arm": "arm", "maximize": "y", "control": "0"}
# docs/measurements.md has the calls that give these.
GS_DESIGN = {"O'Brien-Fleming spending": (107_131, 74_594, 58_003), "its default spending": (100_830, 72_905, 56_703)}
NINE_TO_ONE, ONE_TO_NINE = {"0": 9, "1": 1}, {"0": 1, "1": 9}


def of_rates(rates: list[float], failures: list[float] | None = None, **options: Any) -> cb.Instance:
    """The first arm is the control. Failures are independent of the outcome."""
    rows = [
        {"arm": str(arm), "y": y, "failed": failed, "n": round(1e7 * abs(1 - y - rate) * abs(1 - failed - failure))}
        for arm, (rate, failure) in enumerate(zip(rates, failures or [0.5] * len(rates), strict=True))
        for y in (False, True)
        for failed in (False, True)
    ]
    return cb.from_data(rows, repeats="n", **QUESTION, **options)


def of_revenue(is_a_cost: bool = False, **options: Any) -> cb.Instance:
    """One visitor in twenty spends a lognormal amount, in both arms. If that is a cost, the new arm is better on y."""
    amounts = np.append(0.0, np.random.default_rng(0).lognormal(0, 1.5, 50_000))
    counts = np.append(950_000, np.ones(50_000))
    log = {"arm": np.repeat(["0", "1"], len(amounts)), "y": np.tile(amounts, 2), "n": np.tile(counts, 2)}
    if is_a_cost:
        log |= {"cost": log["y"] * np.repeat([0.5, 1], len(amounts)), "y": log["y"] + (log["arm"] == "1")}
        options["subject_to"] = f"cost <= {np.average(amounts, weights=counts)}"
    return cb.from_data(log, repeats="n", **QUESTION, **options)


def share_shipped(runs: cb.Simulation) -> float:
    return runs.verdicts.count("ship") / runs.runs


@table
def samples(options: Options) -> Rows:
    plan = cb.plan(0.1, 0.005, horizon="auto")
    setting = {"horizon": plan.horizon, "expect": 0.005, "runs": options.size(10_000, quick=4), "n_jobs": options.jobs}
    lifted, flat = (cb.simulate(of_rates([0.1, rate]), **setting) for rate in (0.105, 0.1))
    open_ended = cb.plan(0.1, 0.005)
    yield "Test", "Looks", "Samples for 80% power", "Mean, with the lift", "Mean, with none", "Power", "Wrong ships"
    yield "fixed", 1, *[f"{plan.fixed_horizon:,}"] * 3, "80%", "5%"
    for spending, figures in GS_DESIGN.items():
        yield f"gsDesign, {spending}", "5, planned", *(f"{each:,}" for each in figures), "80%", "at most 5%"
    means = (mean_and_error(runs.stopping_times) for runs in (lifted, flat))
    yield (
        "ours, with a horizon",
        "any",
        f"{plan.horizon:,}",
        *means,
        *(f"{share_shipped(runs):.1%}" for runs in (lifted, flat)),
    )
    yield (
        "ours, without: its plan",
        "any",
        f"{open_ended.samples:,}",
        f"{open_ended.mean_samples:,.0f}",
        "no end",
        "",
        "",
    )


def ships_on_a_log(draw: Callable[..., dict[str, Any]], looks: list[int], seed: int, **options: Any) -> bool:
    """`draw` gives the log at each look, with `decide`'s options for it."""
    for log in draw(np.random.default_rng(seed), looks):
        status = cb.decide(log, **QUESTION, **options)
        if status.stop:
            break
    return status.verdict == "ship"


def equal_rates(rng: np.random.Generator, looks: list[int]) -> Any:
    sizes = rng.multinomial(np.diff(looks, prepend=0), [0.05, 0.45, 0.05, 0.45]).cumsum(axis=0)
    return ({"arm": ["0", "0", "1", "1"], "y": [True, False] * 2, "n": own} for own in sizes)


def returning_users(rng: np.random.Generator, looks: list[int]) -> Any:
    """Each user has a level of their own, and a new row at every later look."""
    levels, arms = rng.normal(size=looks[-1]), rng.choice(["0", "1"], looks[-1])
    users = np.concatenate([np.arange(size) for size in looks])
    values = levels[users] + 3 * rng.normal(size=len(users))
    return ({"arm": arms[users[:end]], "y": values[:end], "user": users[:end]} for end in np.cumsum(looks))


@table
def wrong_ships(options: Options) -> Rows:
    runs = options.size(10_000, quick=2)
    relative, fixed = "failed <= control + 10%", "failed <= 0.02"
    cases = {
        "Rates of 0.1%": (of_rates([0.001] * 2), 200_000),
        "Rates of 1%, 90% to the control": (of_rates([0.01] * 2, split=NINE_TO_ONE), 200_000),
        "Rates of 1%, 10% to the control": (of_rates([0.01] * 2, split=ONE_TO_NINE), 200_000),
        "Skewed revenue": (of_revenue(), 100_000),
        "Skewed revenue, 10% to the control": (of_revenue(split=ONE_TO_NINE), 200_000),
        "Five equal arms": (of_rates([0.1] * 5), 50_000),
        "A better arm on a relative limit": (of_rates([0.1, 0.2], [0.02, 0.022], subject_to=relative), 50_000),
        "A better arm on a fixed limit": (of_rates([0.1, 0.2], [0.01, 0.02], subject_to=fixed), 50_000),
        "A better arm on a limit of a skewed cost": (of_revenue(is_a_cost=True), 200_000),
        "Four better arms on a limit": (of_rates([0.1, *[0.2] * 4], [0.02, *[0.022] * 4], subject_to=relative), 50_000),
    }
    logs = {
        "A last look at 1.01 times the horizon": (equal_rates, 1.01, {"repeats": "n"}),
        "A last look at 1.5 times the horizon": (equal_rates, 1.5, {"repeats": "n"}),
        "Users who go on gaining rows": (returning_users, 1.0, {"unit": "user"}),
    }

    def row(name: str, horizon: int, share: float, count: int) -> tuple[str, ...]:
        return name, f"{horizon:,}", f"{share:.1%} ± {math.sqrt(share * (1 - share) / count):.1%}"

    yield "Case", "Horizon", "Wrong ships"
    for name, (instance, horizon) in cases.items():
        yield row(
            name, horizon, share_shipped(cb.simulate(instance, horizon=horizon, runs=runs, n_jobs=options.jobs)), runs
        )
    for name, (draw, last, more) in logs.items():
        looks, count = [*range(800, 4_000, 400), round(4_000 * last)], options.size(4_000, quick=2)
        ships = partial(ships_on_a_log, draw, looks, horizon=4_000, **more)
        yield row(name, 4_000, np.mean(Parallel(options.jobs)(map(delayed(ships), range(count)))), count)


def visitors(rng: np.random.Generator, size: int, bought: float = 0.1, spend: float = 0.0) -> dict[str, np.ndarray]:
    before = rng.normal(size=size)
    rows = {"bought": rng.random(size) < bought, "failed": rng.random(size) < 0.1, "before": before}
    return rows | {"spend": 20 + spend + 4 * before + rng.normal(0, 3, size)}


def end_on_a_log(plan: cb.Plan, question: dict[str, Any], seed: int) -> tuple[int, bool]:
    """Where `decide` ends on a log that grows by a fortieth of the plan's, and whether it ships the last arm."""
    rng, step, parts = np.random.default_rng(seed), plan.samples / 40, []
    lifted = {"bought": plan.baseline + plan.lift} if question["maximize"] == "bought" else {"spend": plan.lift}
    question = question | {"control": "0", "expect": plan.expect, "horizon": plan.horizon, "arm": "arm", "next": 0}
    while True:
        for arm in range(plan.arms):
            size = math.ceil(step / plan.arms)
            parts.append(visitors(rng, size, **lifted if arm == plan.arms - 1 else {}) | {"arm": np.full(size, arm)})
        status = cb.decide({name: np.concatenate([part[name] for part in parts]) for name in parts[0]}, **question)
        if status.stop:
            return status.samples, status.best_arms == (str(plan.arms - 1),)


@table
def pilots(options: Options) -> Rows:
    pilot = visitors(np.random.default_rng(0), 1_000_000)
    guarded = {"maximize": "bought", "subject_to": "failed <= control + 20%"}
    adjusted = {"maximize": "spend", "covariate": {"spend": "before"}}
    cases: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
        "A guardrail": (guarded, {"lift": "30%"}),
        "A guardrail, three arms": (guarded, {"lift": "30%", "arms": 3}),
        "A covariate": (adjusted, {"lift": "1%"}),
    }
    yield "Question", "Horizon", "Mean: plan", "simulated", "80% point: plan", "simulated", "Shipped by the plan's"
    for name, (question, setting) in cases.items():
        for horizon in (None, "auto"):
            plan = cb.plan(pilot, horizon=horizon, **question, **setting)
            runs = map(delayed(partial(end_on_a_log, plan, question)), range(options.size(500, quick=2)))
            times, ships = map(np.array, zip(*Parallel(options.jobs)(runs), strict=True))
            point = "" if horizon else f"{np.quantile(np.where(ships, times, np.inf), 0.8, method='inverted_cdf'):,.0f}"
            in_time = np.mean(ships & (times <= 1.01 * plan.samples))
            means = f"{plan.mean_samples:,.0f}", mean_and_error(times)
            yield name, "yes" if horizon else "no", *means, f"{plan.samples:,}", point, f"{in_time:.0%}"


if __name__ == "__main__":
    main()
