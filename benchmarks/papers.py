"""The papers' stopping times, ours beside theirs. The tables use unproven thresholds, as the papers do."""

import math

import numpy as np
from report import Options, Rows, main, table
from scipy.stats import qmc

import cbai_opt as cb

RISK_RULES = ("uniform", "asr", "fwsr", "seqsr", "track-and-stop")
TABLE_7 = {
    10: (10_180, 4_808, 5_693, 2_746, 3_793),
    30: (10_293, 4_854, 5_956, 2_817, 3_849),
    50: (10_114, 4_913, 6_024, 3_438, 4_100),
}
TABLE_6 = ((2, 0.1, 2_984, 2_746), (4, 0.2, 5_943, 5_293), (6, 0.24, 9_412, 8_054), (8, 0.24, 13_429, 11_291))
TAS = {"rule": "track-and-stop", "tracking": "c"}
# Lardy, Katsimerou and Koolen's Tables 1 and 2: each column's options here, and its figures on Easy and Hard.
GAUSSIAN_TABLE = {
    "TaS-EV": (TAS | {"assume": "gaussian-known-covariance", "assume_for": "sampling"}, 79.4, 3_291),
    "TaS": (TAS, 76.3, 3_219),
    "Oracle": ({"rule": "oracle"}, 89.6, 4_225),
    "Uniform": ({"rule": "uniform"}, 136.4, 5_499),
    "TopTwo-TCI": ({"rule": "top-two"}, 68.8, 2_860),
    "Racing": ({"rule": "elimination"}, 136.7, 2_865),
    "TaS-1d": ({"rule": "unconstrained", "tracking": "c"}, 96.6, 4_816),
    "`auto`": ({"rule": "auto"}, None, None),
}
BOUNDED_TABLE = {
    "GA-TaS": ({"rule": "gradient-ascent"}, 98.8, 539.7),
    "Oracle": ({"rule": "oracle"}, 104.7, 669.3),
    "Uniform": ({"rule": "uniform"}, 120.7, 1_088),
    "TopTwo-TCI": ({"rule": "top-two"}, 96.4, 457.3),
    "Racing": ({"rule": "elimination"}, 114.5, 933.4),
    "`auto`": ({"rule": "auto"}, None, None),
}
POINTS_AN_ARM = 4_096


def beside(ours: float, theirs: float | None) -> str:
    digits = 1 if ours < 1_000 else 0
    return f"{ours:,.{digits}f}" + (f" ({theirs:,})" if theirs else "")


def stylised_threshold(counts: np.ndarray, delta: float) -> float:
    return math.log(math.log(counts.sum()) / delta)


def copies(tasks: int) -> cb.Instance:
    content = cb.example("risk-gaussian").to_dict() | {"tasks": list(range(tasks))}
    for metric in (content["objective"], *content["constraints"]):
        metric["mean"] = metric["mean"][0]
    return cb.from_dict(content)


def risk_mean(instance: cb.Instance, options: Options, rule: str, delta: float = 0.1, **setting: object) -> float:
    setting |= {"threshold": "heuristic", "fall_back": rule != "auto", "runs": options.size(1_000, quick=4)}
    return cb.simulate(instance, rule=rule, delta=delta, n_jobs=options.jobs, **setting).mean_stopping_time


@table
def risk_rules(options: Options) -> Rows:
    rules = (*RISK_RULES, "auto")

    def cells(name: str, figures: tuple[float | None, ...], **setting: object) -> list[str]:
        means = [risk_mean(cb.example(name), options, rule, **setting) for rule in rules]
        return list(map(beside, means, (*figures, None)))

    yield "Table 7: initial samples", *(f"`{rule}`" for rule in rules)
    for initial, figures in TABLE_7.items():
        yield initial, *cells("risk-gaussian", figures, initial_samples=initial)
    yield "`risk-seven-arms`", *cells("risk-seven-arms", (None, None, 2_862, 2_075, 3_103))


@table
def risk_tasks(options: Options) -> Rows:
    yield "Table 6: tasks", "δ", "`seqsr`, each apart", "All together"
    for tasks, delta, apart, together in TABLE_6:
        single = tasks * risk_mean(copies(1), options, "seqsr", delta / tasks)
        yield tasks, delta, beside(single, apart), beside(risk_mean(copies(tasks), options, "seqsr", delta), together)


def clipped(instance: cb.Instance) -> cb.Instance:
    """The same Gaussian arms, clipped to the unit square, each as evenly spread (Sobol) points."""
    covariance = instance.to_dict()["covariance"]
    noise = qmc.MultivariateNormalQMC([0, 0], covariance, seed=0).random(POINTS_AN_ARM)
    reward, cost = cb.Nonparametric(np.clip(instance.means[0][:, None] + noise, 0, 1))
    return cb.Instance(cb.Maximize(reward), [cost <= instance.constraints[0].limit])


def constrained_rows(columns: dict, easy: cb.Instance, hard: cb.Instance, options: Options) -> Rows:
    shared = {"threshold": stylised_threshold, "delta": 0.01, "initial_samples": 3, "n_jobs": options.jobs}
    runs = options.size(1_000, quick=4)
    settings = ((easy, runs), (hard, runs // 2))  # The paper too halves the runs on Hard.
    for column, (rule, *figures) in columns.items():
        means = [cb.simulate(each, runs=own, **shared, **rule).mean_stopping_time for each, own in settings]
        yield column, *map(beside, means, figures)


@table
def gaussian_model(options: Options) -> Rows:
    yield "Unknown covariance", "Easy", "Hard"
    yield from constrained_rows(GAUSSIAN_TABLE, cb.example("cbai-easy"), cb.example("cbai-hard"), options)


@table
def bounded_model(options: Options) -> Rows:
    yield "Bounded", "Easy", "Hard"
    easy, hard = clipped(cb.example("cbai-easy")), clipped(cb.example("cbai-hard"))
    yield from constrained_rows(BOUNDED_TABLE, easy, hard, options)


if __name__ == "__main__":
    main()
