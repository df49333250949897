"""`evaluate`: its best guess, its samples on a simulator, how often it errs, and the time that it takes itself."""

import math
import time
from collections.abc import Callable
from functools import partial

import joblib
import numpy as np
from figures import duration, mean_and_error
from report import Options, Rows, main, table
from timing import compile_everything

import cbai_opt as cb

SHARES = (0.05, 0.1)  # Of the grid.
GAP = 10**-0.5


def by_seed(work: Callable[[int], object], runs: int, options: Options) -> np.ndarray:
    return np.array(joblib.Parallel(options.jobs)(joblib.delayed(work)(seed) for seed in range(runs)))


def guesses_right(scores: np.ndarray, budget: int, seed: int) -> bool:
    """The arms are listed in a new order each time, as the items are taken."""
    arms, rows = np.random.default_rng(seed).permutation(len(scores)).tolist(), scores.tolist()
    asked = {"items": range(scores.shape[1]), "maximize": "score", "ranges": {"score": (0, 1)}}
    result = cb.evaluate(lambda arm, item: rows[arm][item], arms=arms, budget=budget, seed=seed, **asked)
    return int(result.best_arms[0]) == scores.mean(axis=1).argmax()


@table
def best_guess(options: Options) -> Rows:
    runs, rules, chances = options.size(100, quick=2), ("halving", "rejects"), []
    yield "Benchmark", "`evaluate`", "Halving", "Rejects"
    for name, matrix in np.load(options.data_file("helm.npz")).items():
        scores, (arms, items) = matrix.astype(float), np.indices(matrix.shape).reshape(2, -1)
        budgets = [int(share * scores.size) for share in SHARES]
        ours = [by_seed(partial(guesses_right, scores, budget), runs, options).mean() for budget in budgets]
        log = {"arm": arms, "item": items, "score": scores.ravel()}
        instance = cb.from_data(log, arm="arm", item="item", maximize="score", ranges={"score": (0, 1)})
        others = cb.compare(instance, rules, budgets=budgets, runs=runs, n_jobs=options.jobs).simulations
        chances.append([ours, *([1 - each.error_rate for each in own] for own in others)])
        yield f"{name}, {len(scores)} by {scores.shape[1]:,}", *(f"{a:.2f}, {b:.2f}" for a, b in chances[-1])
    yield "the mean", *(f"{a:.2f}, {b:.2f}" for a, b in np.mean(chances, axis=0))


def outputs(means: np.ndarray, correlation: float, seed: int) -> np.ndarray:
    """Of every arm, on one seed, with an sd of 1."""
    common, *own = np.random.default_rng(seed).normal(size=1 + len(means))
    return means + correlation**0.5 * common + (1 - correlation) ** 0.5 * np.array(own)


def kim_nelson(draw: Callable[[], np.ndarray], tolerance: float, delta: float, first: int = 10) -> tuple[int, int]:
    """The samples and the choice of the procedure KN (Kim and Nelson, 2001), with c = 1."""
    stage = np.array([draw() for _ in range(first)])
    count, arms, sums = first, stage.shape[1], stage.sum(axis=0)
    square = (first - 1) * ((2 * delta / (arms - 1)) ** (-2 / (first - 1)) - 1)
    variances = (stage[:, :, None] - stage[:, None, :]).var(axis=0, ddof=1)
    left, samples = np.arange(arms), first * arms
    while True:
        allowed = np.maximum(square * variances[np.ix_(left, left)] / tolerance - tolerance * count, 0) / 2
        left = left[(sums[left, None] >= sums[left] - allowed).all(axis=1)]
        if len(left) == 1:
            return samples, int(left[0])
        sums, count, samples = sums + draw(), count + 1, samples + len(left)


def both_on_a_simulator(means: np.ndarray, correlation: float, seed: int) -> list[float]:
    """The samples of each, and whether it was wrong. The best arm has a new place each time."""
    rng = np.random.default_rng(seed)
    means = rng.permutation(means)
    draw = partial(outputs, means, correlation)
    asked = {"arms": range(len(means)), "maximize": "y", "tolerances": {"y": GAP}, "model": "gaussian"}
    ours = cb.evaluate(lambda arm, item: draw(item)[arm], seed=seed, **asked)
    samples, chosen = kim_nelson(lambda: draw(rng.integers(2**31)), GAP, 0.05)
    return [ours.evaluations, samples, int(ours.best_arms[0]) != means.argmax(), chosen != means.argmax()]


@table
def simulators(options: Options) -> Rows:
    ahead = GAP * np.eye(10)[0]
    cases = {
        "one arm ahead by the gap": (ahead, 0.0),
        "each a gap behind the last": (-GAP * np.arange(10), 0.0),
        "one ahead, correlation 0.5": (ahead, 0.5),
        "one ahead, correlation 0.9": (ahead, 0.9),
    }
    yield "Case", "`evaluate`", "KN", "Ratio", "Not the best arm"
    for label, case in cases.items():
        ours, theirs, *wrong = by_seed(partial(both_on_a_simulator, *case), options.size(500, quick=2), options).T
        misses = " and ".join(f"{each.mean():.1%}" for each in wrong)
        yield label, mean_and_error(ours), mean_and_error(theirs), f"{ours.mean() / theirs.mean():.2f}", misses


def on_grid(grid: np.ndarray, **options: object) -> dict[str, object]:
    """The arguments of `evaluate` for these scores [arm, item]."""
    arms, items = map(range, grid.shape)
    return {"run": lambda *at: grid[at], "arms": arms, "items": items, "ranges": {"score": (0, 1)}} | options


def on_seeds(run: Callable[[int, int], object], **options: object) -> dict[str, object]:
    return {"run": run, "arms": range(2), "model": "gaussian", "budget": 1_000} | options


def near_a_limit(noise: Callable[[np.random.Generator], float]) -> dict[str, object]:
    """Arm 1 is far ahead, and just past the limit. The noise has a mean of 1."""

    def run(arm: int, seed: int) -> dict[str, float]:
        rng = np.random.default_rng([arm, seed])
        return {"score": rng.normal(9 * arm), "wait": (0.1, 5.001)[arm] * noise(rng)}

    return on_seeds(run, subject_to="wait <= 5")


def grouped(rng: np.random.Generator, sizes: np.ndarray, has_unit: bool = True) -> dict[str, object]:
    """An arm is right on all of a unit's items, or on none."""
    units = np.repeat(np.arange(len(sizes)), sizes)
    right = rng.random((2, len(sizes))) < [[0.501], [0.5]]
    return on_grid(right[:, units], generalize=True, unit=units.__getitem__ if has_unit else None)


def ratios(rng: np.random.Generator) -> dict[str, object]:
    solved, cost = rng.random((2, 1_000)) < [[0.301], [0.6]], rng.exponential([[1], [2]], (2, 1_000))
    own = {"run": lambda *at: {"solved": solved[at], "cost": cost[at]}, "maximize": "solved/cost", "ranges": None}
    return on_grid(solved, generalize=True) | own


def is_wrong(case: Callable[[np.random.Generator], dict], delta: float, seed: int) -> bool:
    """Whether it stops on any arm but the first."""
    result = cb.evaluate(**{"maximize": "score"} | case(np.random.default_rng(seed + 1)), delta=delta, seed=seed)
    return result.stop and result.best_arms != ("0",)


@table
def errors(options: Options) -> Rows:
    """In each case arm 0 is right by one item, or by next to nothing, so that any early stop is nearly a guess."""
    wins = np.arange(41) % 2 == 0
    rare = np.array([[1.0] * 16 + [0.0] * 45, [0.0] * 46 + [1.0] * 15])
    skewed = np.array([[1.0] * 11 + [0.0] * 40, [0.0] * 11 + [0.25] * 40])
    cases = {
        "they disagree on all of 41 items": lambda _: on_grid(np.array([wins, ~wins])),
        "they disagree on 31 of 61 items": lambda _: on_grid(rare),
        "11 wins by 1 against 40 losses by 0.25": lambda _: on_grid(skewed),
        "the first case, with 8 jobs": lambda _: on_grid(np.array([wins, ~wins]), n_jobs=8),
        "one arm a single item ahead of four": lambda rng: on_grid(
            np.array([wins, *(rng.permuted(~wins) for _ in range(4))])
        ),
        "items like these, rates 0.501 and 0.5": lambda rng: grouped(rng, np.ones(50, int), has_unit=False),
        "the same in 50 units of 10 items, misread as single items": lambda rng: grouped(rng, np.full(50, 10), False),
        "the same, with `unit`": lambda rng: grouped(rng, np.full(50, 10)),
        "the same, with sizes that are geometric": lambda rng: grouped(rng, rng.geometric(0.1, 50)),
        "ratios of 0.301 and 0.3, on 1,000 items": ratios,
        "Gaussian, ahead by 0.001 sd, with a budget of 1,000": lambda _: on_seeds(
            lambda arm, seed: outputs(np.array([0.001, 0]), 0.5, seed)[arm]
        ),
        "Gaussian, ahead by a tolerance of 0.3 sd and 0.001": lambda _: on_seeds(
            lambda arm, seed: outputs(np.array([0.301, 0]), 0.5, seed)[arm], tolerances={"score": 0.3}
        ),
        "Gaussian, just past a limit": lambda _: near_a_limit(lambda rng: rng.normal(1, 0.2)),
        "the same, but exponential, and wrongly said to be Gaussian": lambda _: near_a_limit(
            lambda rng: rng.exponential()
        ),
    }
    yield "Case", "δ = 5%", "δ = 20%"
    for label, case in cases.items():
        runs = options.size(200, quick=2)
        yield label, *(f"{by_seed(partial(is_wrong, case, delta), runs, options).mean():.1%}" for delta in (0.05, 0.2))


def time_of_an_evaluation(arms: int, budget: float, **asked: object) -> float:
    """The function looks its result up, so all the time is ours."""
    rng = np.random.default_rng(0)
    skills = rng.normal(0, 0.7, (arms, 1)) + rng.normal(0, 1.5, 500) + rng.logistic(size=(arms, 500))
    scores, costs = (skills if "model" in asked else skills > 0).tolist(), rng.uniform(0, 1, arms).tolist()

    def run(arm: int, item: int) -> dict[str, float]:
        return {"score": scores[arm][item], "cost": costs[arm]}

    began = time.process_time()
    result = cb.evaluate(run, arms=range(arms), items=range(500), maximize="score", budget=budget, **asked)
    return (time.process_time() - began) / result.evaluations


@table
def own_work(options: Options) -> Rows:
    compile_everything()
    questions = {
        "the best arm": {},
        "with a guardrail": {"subject_to": "cost <= 0.5", "ranges": {"cost": (0, 1)}},
        "with a tolerance": {"tolerances": {"score": 0.02}},
        "Gaussian, with a tolerance": {"model": "gaussian", "tolerances": {"score": 0.2}},
        "the top 3": {"find": "top", "count": 3},
    }
    many = options.size(1_000, quick=20)
    sizes = {"10 arms": (10, math.inf), "100 arms": (100, 5_000), "1,000 arms": (many, 25 * many)}
    yield "Question", *sizes
    for label, asked in questions.items():
        time_of_an_evaluation(5, 100, **asked)  # So that no import is timed.
        yield label, *(duration(time_of_an_evaluation(*size, **asked)) for size in sizes.values())


if __name__ == "__main__":
    main()
