"""cbai-opt simulate"""

from contextlib import nullcontext
from typing import Annotated, Any

from . import options as o
from .table_flags import with_table_flags

_RULES = (
    "auto, track-and-stop, seqsr, asr, fwsr, uniform, oracle, top-two, racing, lucb, t3c, eb-tc, gradient-ascent, "
    "lingape, elimination or unconstrained; or, with --budget, halving or rejects."
)
_EQUAL_SPLIT_KEYS = ("mean_stopping_time", "standard_error", "quantiles", "undecided", "wrong_leaders", "error_rate")


@with_table_flags
def simulate(
    sources: o.Sources,
    table_options: dict[str, Any],
    rule: Annotated[str | None, o.option(o.SAMPLING, _RULES, metavar="NAME")] = None,
    threshold: o.Threshold = "proven",
    expect: o.Expect = None,
    horizon: o.Horizon = None,
    budget: Annotated[
        int | None, o.option(o.STOPPING, "Take exactly N samples, and count the wrong best guesses.", metavar="N")
    ] = None,
    delta: o.Delta = 0.05,
    runs: o.Runs = 100,
    seed: o.Seed = 0,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    method: Annotated[str, o.option(o.SAMPLING, "direct, or conic for CVXPY in the loop.", metavar="NAME")] = "direct",
    resolve_every: Annotated[int | None, o.option(o.SAMPLING, "Solve again only every N samples.", metavar="N")] = None,
    initial_samples: o.InitialSamples = None,
    max_samples: o.MaxSamples = 1_000_000,
    beta: o.Beta = None,
    tracking: Annotated[str, o.option(o.SAMPLING, "D-tracking or C-tracking.", metavar="D|C")] = "d",
    fall_back: Annotated[
        bool, o.option(o.SAMPLING, "Sample uniformly while a task has under two feasible arms.", "--fall-back")
    ] = False,
    assume: Annotated[str | None, o.option(o.SAMPLING, "The model that the learner assumes.", metavar="MODEL")] = None,
    assume_for: Annotated[
        str, o.option(o.SAMPLING, "both, or sampling to stop by the true model.", metavar="ROLE")
    ] = "both",
    compare: Annotated[bool, o.option(o.RUNS, "Also simulate an equal split.")] = True,
    plot: o.Plot = None,
    as_json: o.AsJson = False,
) -> None:
    """How many samples will it really take?"""
    given = dict(locals())
    instance = o.read_instance(sources, table_options)
    import cbai_opt as cb

    from .._explore.plots import figure_for, save_plot
    from .._parallel import on_cluster

    if plot is not None:
        figure_for(plot)  # A bad path must not cost a long run.
    keys = ("threshold", "expect", "delta", "runs", "seed", "initial_samples", "max_samples", "assume", "assume_for")
    shared: dict[str, Any] = {key: given[key] for key in keys} | {"n_jobs": o.workers(jobs, scheduler)}
    shared["budget"] = budget
    own = {key: given[key] for key in ("rule", "method", "resolve_every", "tracking", "fall_back", "beta", "horizon")}
    equal = None
    with on_cluster(scheduler) if scheduler else nullcontext():
        result = cb.simulate(instance, **shared, **own)
        if compare and result.rule != "uniform" and horizon is None:
            equal = cb.simulate(instance, **shared, rule="uniform")
    if plot is not None:
        kinds = ("times", "split") if budget is None else ("split",)
        save_plot([result] if equal is None else [result, equal], plot, kinds)

    extra = {}
    if equal is not None:
        content = equal.to_dict()
        extra["equal_split"] = {key: content[key] for key in _EQUAL_SPLIT_KEYS}
    o.show(as_json, lambda: result.to_dict() | extra, result._report(equal))
