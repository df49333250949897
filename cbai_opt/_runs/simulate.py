"""`simulate`: many runs of a strategy on a known instance."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _checks as checks
from .._errors import InputError, one_of
from .._instance import Instance, problem_of
from .._metrics import Metric
from .._models.base import Model
from .._models.independent.metrics import Gaussian
from .._models.joint.model import KNOWN, UNKNOWN, JointGaussian, JointModel
from .._parallel import map_batches
from .._problem import Problem
from .._report.guarantees import in_words
from .._report.structure import check_means_are_inside
from .._sampling.fixed_budget import is_a_baseline
from .._sampling.strategy import RuleChoice, checked_strategy
from .._solvers.solve import solve
from .._stopping.stopping_test import StoppingTest, Threshold, check_split_is_fixed, checked_test
from .._tables.logs.log import INDEPENDENT_SAMPLES
from .horizon_runs import HorizonRuns
from .replay import replay
from .replication import Replication
from .simulation import Simulation

MAX_SAMPLES = 1_000_000
_SHARE_OF_A_BUDGET = 5  # By default the initial samples are at most one in so many.


def _as_assumed(problem: Problem, name: str) -> Problem:
    """The problem as a learner sees it who assumes another, Gaussian, model."""
    if name == problem.model.name:
        return problem
    name = one_of(name, ("independent", KNOWN, UNKNOWN), "assume")
    if problem.measures.quantiles or (name != "independent" and problem.design.sampling != "per-arm"):
        raise InputError(f"assume is {name!r}, which needs mean constraints and per-arm sampling here. Leave it out.")
    signs = problem.measures.signs
    means, covariances = problem.model.means * signs, problem.model.covariances() * np.outer(signs, signs)
    metrics: Sequence[Metric]
    if name == "independent":
        sds = np.where(problem.available[..., None], np.sqrt(np.diagonal(covariances, axis1=2, axis2=3)), 1.0)
        metrics = [Gaussian(means[..., i], sds[..., i], name=label) for i, label in enumerate(problem.metrics)]
    else:
        metrics = list(JointGaussian(means, covariances, name == KNOWN, problem.metrics))
    assumed = problem.measured_by(metrics)
    if assumed.metrics != problem.metrics:
        raise InputError(f"assume is {name!r}, which needs each metric to have one use here. Leave it out.")
    if isinstance(assumed.model, JointModel):
        assumed.model.learns_covariance = True
    return assumed


def _world_of(instance: Instance, problem: Problem) -> Model:
    """What the samples are drawn from."""
    table = instance._origin and instance._origin.table
    return problem.model if table is None else table.world(problem)


def _under_a_horizon(
    problem: Problem, world: Model, test: StoppingTest, runs: int, seed: int, n_jobs: int
) -> Simulation:
    endings = map_batches(HorizonRuns(world, problem, test, seed), range(runs), n_jobs, "Simulating")
    guarantee = test.guarantee(problem)
    simulation = Simulation._of_runs(
        Instance._of(problem),
        [ending.run for ending in endings],
        rule="uniform" if problem.split is None else "planned split",
        threshold=test.name,
        delta=test.delta,
        guarantee=guarantee.kind,
        assumptions=in_words((*INDEPENDENT_SAMPLES, *guarantee.assumptions)),
        lower_bound=math.nan,  # That of `solve` is for a test that always ends on an answer.
        trace=None,
        horizon=test.horizon,
        verdicts=tuple(ending.verdict for ending in endings),
    )
    return replace(simulation, wrong=checks.frozen(simulation.wrong | [each.ships_a_wrong_arm for each in endings]))


def checked_budget(problem: Problem, budget: Any, horizon: int | None, max_samples: int) -> int:
    if horizon is not None or max_samples != MAX_SAMPLES:
        other = "max_samples" if horizon is None else "horizon"
        raise InputError(f"budget and {other} each say where a run ends. Give only one.")
    cells = problem.available if problem.items else problem.design.open_cells
    if checks.whole_number(budget, "budget", at_least=1) < cells.sum():
        raise InputError(f"budget is {budget:,}, but a first sample of everything takes {cells.sum():,}. Raise it.")
    checks.within_limit("samples in a batch", budget)
    return int(budget)


def simulate(
    instance: Instance,
    *,
    rule: RuleChoice | None = None,
    threshold: Threshold = "proven",
    delta: float = 0.05,
    runs: int = 100,
    seed: int = 0,
    method: str = "direct",
    n_jobs: int = 1,
    max_samples: int = MAX_SAMPLES,
    initial_samples: int | None = None,
    tracking: str = "d",
    resolve_every: int | None = None,
    fall_back: bool = False,
    assume: str | None = None,
    stride: float | None = None,
    trace: bool = False,
    expect: float | None = None,
    beta: float | None = None,
    assume_for: str = "both",
    common_numbers: bool = False,
    horizon: int | None = None,
    budget: int | None = None,
) -> Simulation:
    """Run a strategy many times, to see how many samples it takes and how often it errs.

    Args:
        instance: The question, put to arms whose means are given. One from data is replayed by resampling its rows
            or, if its arms share their items, by taking those in a new order.
        rule: The sampling rule: a name from docs/simulation.md, a `Rule`, or a function `rule(state, rng)` that
            returns weights. By default it is "auto" or, with `method="conic"`, "track-and-stop".
        threshold: "proven", the unproven "heuristic", or a function `threshold(counts, delta)`.
        delta: The chance of a wrong answer that is allowed.
        runs: How many.
        seed: The same seed gives the same runs.
        method: "direct", or "conic" to put the CVXPY program in the loop.
        n_jobs: The number of workers, as in joblib.
        max_samples: A run that gets this far is undecided.
        initial_samples: What each cell gets first: by default 10, or fewer if `max_samples` or `budget` is small.
        tracking: "d" follows the latest weights, and "c" their running sum.
        resolve_every: The samples between two solves, for a rule that solves.
        fall_back: Sample uniformly while a task has under two feasible estimates.
        assume: The learner's model, if it is not the instance's.
        assume_for: "both" the sampling and the stop, or only the "sampling".
        stride: A chosen cell gets this fraction of its count at once. With 0, every sample is tested.
        trace: Keep run 0's evidence, threshold and shares over time.
        expect: The objective's gap that the test was planned for, which saves samples if it is about right.
        beta: The leader's share, under a top-two rule. By default it is a half.
        common_numbers: Give each cell a stream of samples that is the same under every rule, as `compare` does.
        horizon: Simulate the test that has this horizon, as in `decide`, with 200 looks. A sample is all of an arm's
            metrics, and the split is the planned one, or else equal. It takes the place of `rule` and `max_samples`.
        budget: Each run takes exactly so many samples, and then gives its best guess, so `error_rate` is the share of
            wrong guesses. The rules "halving" and "rejects" need it.

    Examples:
        >>> import cbai_opt as cb
        >>> result = cb.simulate(cb.Instance(cb.Maximize(cb.Gaussian([2, 0]))), runs=5)
        >>> result.error_rate, result.undecided
        (0.0, 0)
    """
    problem = problem_of(instance, may_share_items=True)
    _ = problem.answers  # Refuses an instance without means.
    check_means_are_inside(problem)
    runs = checks.whole_number(runs, "runs", at_least=1)
    cells = int(problem.design.open_cells.sum())
    checks.within_limit("runs", runs)
    checks.within_limit("array entries", runs * max(cells, problem.design.costs.size))
    max_samples = checks.whole_number(max_samples, "max_samples", at_least=1)
    seed = checks.whole_number(seed, "seed", at_least=0)
    of_the_loop: dict[str, tuple[Any, Any]] = {  # Each with its default.
        "method": (method, "direct"),
        "initial_samples": (initial_samples, None),
        "tracking": (tracking, "d"),
        "resolve_every": (resolve_every, None),
        "fall_back": (fall_back, False),
        "assume": (assume, None),
        "stride": (stride, None),
        "trace": (trace, False),
        "beta": (beta, None),
    }
    if budget is not None:
        budget = max_samples = checked_budget(problem, budget, horizon, max_samples)
    if horizon is not None:
        problem = problem if problem.items else problem.for_a_verdict(per_arm=True)
        test = checked_test(problem, threshold, delta, expect, horizon)
        check_split_is_fixed(rule=(rule or "auto", "auto"), **of_the_loop)
        if max_samples != MAX_SAMPLES and max_samples < horizon:
            raise InputError(
                f"max_samples is {max_samples:,}, which is short of the horizon of {horizon:,}. Leave it out."
            )
        return _under_a_horizon(problem, _world_of(instance, problem), test, runs, seed, n_jobs)
    if problem.items is not None:
        checks.unused_with_items(**of_the_loop)
        test = checked_test(problem, threshold, delta, expect)
        return replay(problem, rule or "auto", test, runs, seed, n_jobs, max_samples, budget)

    assumed = problem if assume is None else _as_assumed(problem, assume)
    stopped_as, sampled_as = assumed, None
    if one_of(assume_for, ("both", "sampling"), "assume_for") == "sampling":
        if assume is None:
            raise InputError("assume_for is 'sampling', but no model is assumed. Give assume, or leave both out.")
        stopped_as, sampled_as = problem, assumed
    if rule is None:
        rule = "track-and-stop" if method == "conic" else "auto"
    test, baseline = checked_test(assumed, threshold, delta, expect), None
    if is_a_baseline(rule, problem, budget):
        checks.unused(f"but the rule {rule!r} has no use for it", **of_the_loop)
        baseline, rule, initial_samples = str(rule), "uniform", 1
    strategy = checked_strategy(assumed, rule, test, method, tracking, fall_back, stride, resolve_every, beta)
    if initial_samples is None:
        initial_samples = min(10, max(max_samples // cells // (1 if budget is None else _SHARE_OF_A_BUDGET), 1))
    initial_samples = checks.whole_number(initial_samples, "initial_samples", at_least=1)
    if initial_samples * cells > max_samples:
        raise InputError(
            f"{'max_samples' if budget is None else 'budget'} is {max_samples:,}, but the initial samples alone are "
            f"{initial_samples * cells:,}. Raise it."
        )
    checks.within_limit("array entries", initial_samples * cells * len(instance.metrics))
    fixed = solve(Instance._of(assumed), method=strategy.method).weights if strategy.rule == "oracle" else None
    world = _world_of(instance, problem)
    replication = Replication(
        world, stopped_as, strategy, seed, initial_samples, max_samples, fixed, sampled_as, bool(common_numbers)
    )
    replication = replace(replication, is_a_budget=budget is not None, baseline=baseline)

    outcomes = map_batches(replication, range(runs), n_jobs, "Simulating")
    guarantee = test.guarantee(problem)
    if stopped_as is not problem:  # The proof is for the assumed model.
        guarantee = guarantee.at_best("approximate")
    return Simulation._of_runs(
        instance,
        outcomes,
        rule=baseline or strategy.rule_name,
        threshold=test.name,
        delta=test.delta,
        guarantee=guarantee.kind,
        assumptions=in_words((*INDEPENDENT_SAMPLES, *test.guarantee(stopped_as).assumptions)),
        lower_bound=math.nan if budget else solve(instance, method="direct").lower_bound(test.delta),
        trace=replication.trace() if trace else None,
    )._under(budget)
