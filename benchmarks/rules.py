"""The baselines' stopping times beside a prototype's, and what a step costs under each rule and question."""

from collections.abc import Callable
from functools import partial

import numpy as np
from figures import mean_and_error
from questions import questions_on
from report import Options, Rows, main, table
from timing import best_times, compile_everything

import cbai_opt as cb

# A separate prototype's mean stops, at delta 0.1 under `heuristic`. Their standard errors are under 3%.
PROTOTYPE = {
    "unconstrained-bernoulli": {
        "uniform": 6_900,
        "lucb": 4_020,
        "eb-tc": 4_720,
        "t3c": 3_930,
        "gradient-ascent": 5_130,
    },
    "linear-near-parallel": {"uniform": 9_400, "lingape": 3_430},
}
FIVE = cb.Instance(cb.Maximize(cb.Bernoulli([0.3, 0.21, 0.2, 0.19, 0.18])))
FIVE_LINEAR = cb.Instance(cb.Maximize(cb.ArmLinear(np.random.default_rng(0).normal(size=(5, 3)), [0.1, 0.05, 0])))


@table
def baselines(options: Options) -> Rows:
    yield "Instance", "Rule", "Ours", "Prototype's"
    setting = {"delta": 0.1, "runs": options.size(1_000, quick=10), "threshold": "heuristic"}
    for name, checks in PROTOTYPE.items():
        for rule, check in checks.items():
            result = cb.simulate(cb.example(name), rule=rule, **setting)
            yield f"`{name}`", f"`{rule}`", mean_and_error(result.stopping_times), f"{check:,}"


def ratio(run: Callable[[], object], other: Callable[[], object], options: Options) -> str:
    """Of two runs that never stop, and so take the same number of steps."""
    assert run().undecided and other().undecided
    ours, theirs = best_times(run, other, seconds=options.size(1.5, quick=0))
    return f"{ours / theirs:.1f}"


@table
def steps(options: Options) -> Rows:
    yield "Rule or question", "Ratio"
    endless = partial(cb.simulate, delta=1e-300, runs=1, stride=0)
    for rule in ("lucb", "t3c", "eb-tc", "gradient-ascent", "elimination", "unconstrained", "lingape"):
        auto = partial(endless, FIVE_LINEAR if rule == "lingape" else FIVE, threshold="heuristic", max_samples=50_000)
        yield f"`{rule}`", ratio(partial(auto, rule=rule), auto, options)

    y, cost = cb.Gaussian([0.6, 0.55, 0.5, 0.45, 0.4], 0.3), cb.Gaussian([0.45, 0.4, 0.3, 0.55, 0.35], 0.3)
    runs = {  # After so many initial samples, the answer seldom changes.
        name: partial(endless, cb.Instance(*asked, sampling="per-arm"), initial_samples=2_000, max_samples=30_000)
        for name, asked in questions_on(y, cost).items()
    }
    best_arm = runs.pop("best arm")
    for name, run in runs.items():
        yield name, ratio(run, best_arm, options)


if __name__ == "__main__":
    compile_everything()
    main()
