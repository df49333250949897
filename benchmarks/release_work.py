"""The work that release.py times. It must mean the same to both versions, so 0/1 columns are Boolean or have a range.

Each entry prepares its inputs, which is not timed, and returns the work.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from models import MODELS

import cbai_opt as cb

ROWS = 2_000_000
SPEND = {"spend": (0, 100)}


class Work(NamedTuple):
    run: Callable[[], Any]
    is_counted: bool = False  # Then `run` returns its number of steps or calls, and the time is that of one.


def steps(model: str) -> Work:
    """So small a delta keeps the run going."""
    (instance,) = cb.random_instances(1, model=model, arms=5, tasks=2, constraints=1, sampling="per-arm", seed=2)
    simulate = partial(cb.simulate, instance, delta=1e-300, runs=1, stride=0, max_samples=20_000)
    return Work(lambda: simulate().stopping_times.sum(), is_counted=True)


def solving(arms: int) -> Work:
    reward, cost = np.random.default_rng(0).normal(size=(2, arms))
    return Work(partial(cb.solve, cb.Instance(cb.Maximize(cb.Gaussian(reward)), [cb.Gaussian(cost) <= 0.5])))


def pilot(arms: int, rows: int, tolerance: float = 0.0, continuous: bool = False) -> tuple[cb.Instance, dict]:
    """A question with a guardrail, and rows that are too few to answer it."""
    rng, names = np.random.default_rng(0), np.array([f"arm {number}" for number in range(arms)])
    arm = np.arange(rows) % arms
    means = 0.3 + 0.5 * arm / arms / np.sqrt(rows / arms)
    gains = rng.beta(4 * means, 4 - 4 * means) if continuous else rng.random(rows) < means
    gain, failed = cb.Nonparametric(ranges=(0, 1), names=["gain", "failed"])
    instance = cb.Instance(cb.Maximize(gain, tolerance), [failed <= 0.1], arms=names.tolist())
    return instance, {"arm": names[arm], "gain": gains, "failed": rng.random(rows) < 0.05}


def told(instance: cb.Instance, rows: dict) -> cb.Experiment:
    experiment = cb.Experiment(instance)
    experiment.tell(rows)
    return experiment


def status(**setting: Any) -> Work:
    instance, rows = pilot(**setting)
    return Work(lambda: told(instance, rows).status().stop)


def asking(**setting: Any) -> Work:
    return Work(partial(told(*pilot(**setting)).ask, 1_000))


def printing(**setting: Any) -> Work:
    """A status computes its intervals and forecast when they are first read, so each turn needs a new one."""
    instance, rows = pilot(**setting)
    return Work(lambda: str(told(instance, rows).status()))


def sessions() -> dict[str, np.ndarray]:
    """Two arms, whose users have five rows each on average."""
    rng, users = np.random.default_rng(0), ROWS // 5
    user = rng.integers(users, size=ROWS)
    arm, before, views = user % 2, rng.uniform(0, 50, users)[user], rng.integers(1, 20, ROWS)
    return {
        "arm": np.array(["control", "new"])[arm],
        "user": user,
        "day": rng.integers(14, size=ROWS),
        "bought": rng.random(ROWS) < 0.1 + 0.002 * arm,
        "failed": rng.random(ROWS) < 0.02,
        "spend": before + rng.uniform(0, 49.9, ROWS) + 0.1 * arm,
        "before": before,
        "views": views,
        "clicks": rng.binomial(views, 0.1 + 0.001 * arm),
    }


def with_blanks() -> dict[str, Any]:
    log = sessions()
    return log | {"bought": pa.array(log["bought"], mask=np.arange(ROWS) % 1_000 == 0)}


def sums() -> dict[str, np.ndarray]:
    log = sessions()
    return {name: log[name] for name in ("arm", "views", "clicks")}


def item_log() -> dict[str, np.ndarray]:
    arms, rng = 20, np.random.default_rng(0)
    arm, item = np.arange(ROWS) % arms, np.arange(ROWS) // arms
    return {"arm": arm, "item": item, "solved": rng.random(ROWS) < 0.5 + 0.005 * arm}


def deciding(log: Callable[[], dict], **options: Any) -> Work:
    return Work(partial(cb.decide, pa.table(log()), arm="arm", **options))


def duckdb_frame(rows: pa.Table) -> Any:
    import duckdb

    duckdb.from_arrow(rows).create("log")
    return duckdb.table("log")


def polars_frame(rows: pa.Table) -> Any:
    import polars

    return polars.from_arrow(rows).lazy()


def deciding_lazily(frame_of: Callable[[pa.Table], Any], ids: type = int, floats: type = np.float64) -> Work:
    log = sessions()
    rows = pa.table({"arm": log["arm"], "user": log["user"].astype(ids), "spend": log["spend"].astype(floats)})
    return Work(partial(cb.decide, frame_of(rows), arm="arm", maximize="spend", unit="user"))


def evaluating(logged: bool = False, **options: Any) -> Work:
    """The function returns at once, so all the time is ours. The arms are close, so it goes on to its budget."""
    scores = np.random.default_rng(0).random((50, 10_000)) < np.linspace(0.5, 0.6, 50)[:, None]
    grid = {"arms": range(50), "items": range(10_000), "maximize": "score", "budget": 5_000}

    def call(arm: int, item: int) -> dict[str, Any]:
        return {"score": bool(scores[arm, item]), "cost": 0.01 * arm + 0.01 * (item % 7)}

    def run() -> int:
        with tempfile.TemporaryDirectory() as folder:
            return cb.evaluate(call, log=Path(folder, "log") if logged else None, **grid, **options).evaluations

    return Work(run, is_counted=True)


EXPERIMENTS = {
    "small": {"arms": 3, "rows": 900},
    "1,000 arms": {"arms": 1_000, "rows": 100_000},
    "tolerance": {"arms": 3, "rows": 900, "tolerance": 0.005},
    "200,000 continuous rows": {"arms": 4, "rows": 200_000, "continuous": True},
}
GUARDED = {"subject_to": ["failed <= 0.03"]}
LOGS = {
    "rates": (sessions, {"maximize": "bought", **GUARDED}),
    "continuous": (sessions, {"maximize": "spend", "ranges": SPEND, **GUARDED}),
    "blanks": (with_blanks, {"maximize": "bought", **GUARDED}),
    "unit": (sessions, {"maximize": "spend", "unit": "user"}),
    "ratio, unit, covariate": (
        sessions,
        {"maximize": "clicks/views", "unit": "user", "covariate": {"clicks/views": "before"}},
    ),
    "period": (sessions, {"maximize": "spend", "period": "day"}),
    "sums": (sums, {"maximize": "clicks", "sums_of": "views", "ranges": {"clicks": (0, 1)}}),
    "items": (item_log, {"maximize": "solved", "item": "item"}),
}
ENGINES = {"DuckDB": duckdb_frame, "Polars": polars_frame}
COLUMNS = {"integer ids": {}, "text ids": {"ids": str}, "float32": {"floats": np.float32}}

WORK: dict[str, Callable[[], Work]] = {
    **{f"step, {model}": partial(steps, model) for model in MODELS},
    **{f"solve, {arms:,} arms": partial(solving, arms) for arms in (5, 1_000)},
    **{f"status, {name}": partial(status, **setting) for name, setting in EXPERIMENTS.items()},
    **{f"ask, {name}": partial(asking, **setting) for name, setting in EXPERIMENTS.items()},
    "print, small": partial(printing, **EXPERIMENTS["small"]),
    **{f"decide, {name}": partial(deciding, log, **options) for name, (log, options) in LOGS.items()},
    **{
        f"{engine}, {name}": partial(deciding_lazily, frame_of, **types)
        for engine, frame_of in ENGINES.items()
        for name, types in COLUMNS.items()
    },
    "evaluate, plain": evaluating,
    "evaluate, guardrail, log": partial(evaluating, logged=True, subject_to=["cost <= 0.4"], ranges={"cost": (0, 1)}),
}
FIRST_JOBS: dict[str, Callable[[], Work]] = {
    "simulate, 1,000 runs": lambda: Work(partial(cb.simulate, cb.example("risk-gaussian"), runs=1_000)),
    "decide, continuous": WORK["decide, continuous"],
}
