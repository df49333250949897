"""Ordinary logs on which a guessed fact would end in a wrong stop. The tests make a few runs, and a study makes many.

Each trap makes one run from a generator, looks again and again, and says how it ended.
"""

import math
from functools import partial

import numpy as np
import pandas as pd

import cbai_opt as cb

WRONG, RIGHT, NO_STOP = "wrong", "right", "no stop"


def outcome(looks, is_wrong):
    """By the first of the results that stops."""
    stop = next((result for result in looks if result.stop), None)
    if stop is None:
        return NO_STOP
    return WRONG if is_wrong(stop) else RIGHT


def looks_at(table, sizes, **options):
    table = pd.DataFrame(table)
    return (cb.decide(table[: int(size)], **{"arm": "arm", "next": 0} | options) for size in sizes)


def picks(arm):
    return lambda result: result.best_arms == (arm,)


def ships(result):
    return result.verdict == "ship"


def counts_with_a_tail(rng, rows):
    """Arm a is 1 in half of its rows. Arm b is 20 in 3% of its rows, which is better, and else 0."""
    return np.column_stack([rng.random(rows) < 0.5, 20 * (rng.random(rows) < 0.03)]).astype(int)


def rare_large_count(rng, **options):
    table = {"arm": ["a", "b"] * 400, "y": counts_with_a_tail(rng, 400).ravel()}
    return outcome(looks_at(table, [30, 50, 80, 150, 300, 600, 800], maximize="y", **options), picks("a"))


def rare_large_score(rng, **options):
    grid = counts_with_a_tail(rng, 2_000)
    truth = "ab"[int(grid.sum(axis=0).argmax())] if not options.get("generalize") else "b"

    def run(arm, item):
        return {"y": int(grid[item, "ab".index(arm)])}

    try:
        result = cb.evaluate(run, arms=["a", "b"], items=range(2_000), maximize="y", budget=800, **options)
    except cb.InputError as error:
        assert "no stated range" in str(error)
        return NO_STOP
    return outcome([result], lambda stop: stop.best_arms != (truth,))


def daily_revenue(rng, **options):
    """About 1% of visitors spend 60, so a day's revenue is less than its visitors. The old arm is a little better."""
    table = {"arm": ["old", "new"] * 14, "n": 6_000, "y": 60 * rng.binomial(6_000, [0.0101, 0.01] * 14)}
    return outcome(looks_at(table, range(2, 30, 4), maximize="y", sums_of="n", control="old", **options), ships)


def rounded_rates(rng):
    rates = rng.binomial(400_000, [0.105, 0.1049]) / 400_000
    table = {"arm": ["old", "new"], "n": 400_000, "y": rates.round(2)}
    return outcome(looks_at(table, [2], maximize="y", means_of="n", ranges={"y": (0, 1)}, control="old"), ships)


def rare_timeouts(rng):
    """A call takes 0.2 s, but 0.3% time out at 30 s, which puts the mean at 0.29."""
    seconds = np.where(rng.random(4_000) < 0.003, 30.0, rng.uniform(0.1, 0.3, 4_000))
    options = {"find": "feasible", "subject_to": "y <= 0.25", "ranges": {"y": (0, 30)}, "model": "asymptotic"}
    looks = looks_at({"arm": "a", "y": seconds}, [600, 800, 1_200, 2_000, 4_000], **options)
    return outcome(looks, lambda stop: stop.selected == (("a",),))


def log_of_grid(grid):
    """From [item, arm], with the arms a and b."""
    return pd.DataFrame({"arm": ["a", "b"] * len(grid), "item": np.arange(grid.size) // 2, "y": grid.ravel()})


def sorted_benchmark(rng):
    """Arm a is better on the first topic, and b on the whole."""
    chances = np.where(np.arange(600)[:, None] < 150, [0.9, 0.4], [0.3, 0.7])
    log = log_of_grid(rng.random(chances.shape) < chances)
    return outcome(looks_at(log, range(100, 1_201, 100), maximize="y", item="item", total_items=600), picks("a"))


def crashed_calls(rng):
    """Arm a is worse, but four in five of its failures are crashes, which leave no row."""
    log = log_of_grid(rng.random((500, 2)) < [0.5, 0.6])
    log = log[(log.arm == "b") | log.y | (rng.random(len(log)) < 0.2)]
    return outcome(looks_at(log, range(100, 900, 100), maximize="y", item="item"), picks("a"))


def random_repeats(rng, **options):
    """Two copies of one random model, run on a whole benchmark four times. Any winner is a wrong one."""
    chances = rng.random((60, 1))
    log = pd.concat([log_of_grid(rng.random((60, 2)) < chances) for _ in range(4)])
    looks = looks_at(log, [240, 360, 480], maximize="y", item="item", total_items=60, control="a", **options)
    return outcome(looks, ships)


def equal_arms_with_a_tolerance(rng, **options):
    table = {"arm": ["old", "new"] * 6_000, "y": rng.random(12_000) < 0.3}
    options |= {"maximize": "y", "control": "old", "tolerances": {"y": 0.05}}
    return outcome(looks_at(table, np.geomspace(500, 12_000, 10), **options), ships)


def users_in_two_arms(rng):
    """Equal arms at 90:10. Heavy users have two devices, each assigned alone, so few are only in the small arm."""
    users = 8_000
    is_heavy = rng.random(users) < 0.2
    user = np.repeat(np.arange(users), 1 + is_heavy)
    table = {"user": user, "arm": np.where(rng.random(len(user)) < 0.9, "new", "old")}
    table["y"] = rng.normal(10 + 5 * is_heavy[user], 3)
    sizes = np.linspace(0.5, 1, 4) * len(user)
    return outcome(looks_at(table, sizes, maximize="y", unit="user", control="old"), ships)


def arms_that_join(rng, **options):
    """Ten arms join one by one. Each earns far more than the last, and all but the first are just past the limit.

    Of the looks after each row, only the one at which the new arm seems most surely feasible is made.
    """
    sizes = np.arange(1, 50_001)
    options |= {"maximize": "y", "subject_to": "z <= 0.5", "ranges": dict.fromkeys("yz", (0, 1)), "delta": 0.2}
    table = pd.DataFrame({"arm": ["0"], "n": 10**6, "y": 0, "z": 0})
    for arm in range(1, 10):
        sums = (rng.random((len(sizes), 2)) < [arm / 10, 0.5 + 1e-6]).cumsum(axis=0)
        seeming = (sizes - 2 * sums[:, 1]).clip(0) ** 2 / sizes - np.log(np.log(sizes + 2))
        look = 200 + seeming[200:].argmax()
        table.loc[arm] = [str(arm), sizes[look], *sums[look]]
        result = cb.decide(table, arm="arm", sums_of="n", next=0, **options)
        if result.stop and result.best_arms != ("0",):
            return WRONG
        table.loc[arm] = [str(arm), sizes[-1], *sums[-1]]
    return NO_STOP


def small_periods_table(rng, drift=0.0, lift=0.0, periods=336):
    """Each period has 5 users of the new arm and 45 of the old. Users with many views click less often."""
    hour = np.repeat(np.arange(periods), 50)
    is_new, views = np.tile(np.arange(50) < 5, periods), np.ceil(rng.lognormal(1, 1.1, len(hour))).astype(int)
    rates = 0.1 + 0.4 / np.sqrt(views) + drift * np.sin(hour / 20) + lift * is_new
    return {"arm": np.where(is_new, "new", "old"), "hour": hour, "views": views, "clicks": rng.binomial(views, rates)}


def small_periods(rng, drift=0.0):
    options = {"maximize": "clicks/views", "period": "hour", "control": "old"}
    return outcome(looks_at(small_periods_table(rng, drift), [8_400, 12_600, 16_800], **options), ships)


def own_slopes(rng):
    """Arm a's mean is on its limit, and follows the covariate twice as steeply as the two arms do on average."""
    size = 20_000
    before, is_a = rng.normal(size=size), np.arange(size) % 2 == 0
    y = np.where(is_a, before, 5.0) + rng.normal(0, 0.1, size)
    options = {"find": "feasible", "subject_to": "y >= 0", "covariate": {"y": "z"}, "delta": 0.01}
    looks = looks_at({"arm": np.where(is_a, "a", "b"), "y": y, "z": before}, np.geomspace(600, size, 20), **options)
    return outcome(looks, lambda stop: "a" in stop.selected[0])


def _told(instance, batches):
    experiment = cb.Experiment(instance)
    for batch in batches:
        experiment.tell(batch, missing={"cost": "drop"})
        yield experiment.status()


def dropped_blanks_linear(rng):
    """The cost is 0, 1 and 2 along one feature, so the best arm breaks the limit. The first arm's is mostly blank."""
    features, arms = [[1, 0], [1, 1], [1, 2]], np.repeat([0, 1, 2], [400, 400, 2])
    reward, cost = (cb.ArmLinear(features, name=name) for name in ("reward", "cost"))
    instance = cb.Instance(cb.Maximize(reward), [cost <= 1.5], arms=["0", "1", "2"], sampling="per-arm")

    def batch():
        costs = rng.normal(arms)
        costs[(arms == 0) & (rng.random(len(arms)) < 0.8)] = np.nan
        return {"arm": arms, "reward": rng.normal(arms), "cost": costs}

    return outcome(_told(instance, (batch() for _ in range(6))), lambda stop: stop.best_arms != ("1",))


def dropped_blanks_correlated(rng):
    """Arm b is just feasible and just better. Its cost, which follows its reward closely, is mostly blank."""
    covariance, arms = [[1, 0.999], [0.999, 1]], np.array([0] * 2_000 + [1] * 40)
    reward, cost = cb.JointGaussian(None, covariance, True, ["reward", "cost"])
    instance = cb.Instance(cb.Maximize(reward), [cost <= 0], arms=["a", "b"])

    def batch():
        values = rng.multivariate_normal([0, 0], covariance, len(arms)) + np.array([[0, -3], [1e-3, -1e-3]])[arms]
        values[(arms == 1) & (rng.random(len(arms)) < 0.5), 1] = np.nan
        return {"arm": np.array(["a", "b"])[arms], "reward": values[:, 0], "cost": values[:, 1]}

    return outcome(_told(instance, (batch() for _ in range(6))), picks("a"))


def contenders_at_a_tolerant_stop(rng):
    """Here it is wrong to have ruled the best arm out."""
    table = {"arm": ["a", "b", "c"] * 3_000, "y": rng.random(9_000) < [0.5, 0.505, 0.3] * 3_000}
    looks = looks_at(table, np.geomspace(600, 9_000, 8), maximize="y", tolerances={"y": 0.08})
    return outcome(looks, lambda stop: "b" not in stop.contenders[0])


# Each trap, with its delta.
TRAPS = {
    "A count that is 20 in 3% of rows": (rare_large_count, 0.05),
    "The same, with the range 0 to infinity": (partial(rare_large_count, ranges={"y": (0, math.inf)}), 0.05),
    "The same, under `--model independent`": (partial(rare_large_count, model="independent"), 0.05),
    "The same in `evaluate`": (rare_large_score, 0.05),
    "The same, with `generalize=True`": (partial(rare_large_score, generalize=True), 0.05),
    "Daily revenue with `--sums-of`": (daily_revenue, 0.05),
    "The same, with its true range": (partial(daily_revenue, ranges={"y": (0, 60)}), 0.05),
    "Rates rounded to two decimals": (rounded_rates, 0.05),
    "0.3% time out, asymptotic with a range": (rare_timeouts, 0.05),
    "A benchmark that is sorted by topic": (sorted_benchmark, 0.05),
    "Crashed calls that leave no row": (crashed_calls, 0.05),
    "Repeats of a random model": (random_repeats, 0.05),
    "The same, with `--epochs`": (partial(random_repeats, epochs=4), 0.05),
    "Equal arms with a tolerance": (equal_arms_with_a_tolerance, 0.05),
    "The same, with a margin": (partial(equal_arms_with_a_tolerance, margin=0.01), 0.05),
    "Users who are seen in both arms": (users_in_two_arms, 0.05),
    "Ten arms join one by one, with `--arms 10`": (partial(arms_that_join, arms=10), 0.2),
    "A ratio in 336 periods of 5 + 45 users": (small_periods, 0.05),
    "The same, with drift": (partial(small_periods, drift=0.08), 0.05),
    "A covariate with a slope for each arm, on a limit": (own_slopes, 0.01),
    "Dropped blanks, linear model": (dropped_blanks_linear, 0.05),
    "Dropped blanks, known covariance": (dropped_blanks_correlated, 0.05),
    "Contenders at a stop with a tolerance": (contenders_at_a_tolerant_stop, 0.05),
}
