"""`evaluate`: run arms on shared items until the answer is known."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ... import _checks as checks
from ..._errors import InputError
from ..._questions.base import Question
from ..._sampling.race import Race
from ..._shared_items.design import instance_on
from ..._shared_items.grid import Grid
from ..._shared_items.ranges import oriented_ends
from ..._tables.columns import Column, by_name, stated_ends
from ..._tables.items.spans import span_of
from ..._tables.options import QuestionOptions
from .asking import asking_of
from .evaluation import Evaluation, evaluation_of
from .log import OWN_KEYS, Log
from .names import by_their_names
from .results import Results
from .runner import Runner


def evaluate(
    run: Callable[[Any, Any], Mapping[str, Any]],
    *,
    arms: Iterable[Any],
    items: Iterable[Any],
    maximize: str | Sequence[str] | None = None,
    minimize: str | Sequence[str] | None = None,
    subject_to: Sequence[str] = (),
    find: str | Question = "best",
    count: int | None = None,
    within: float | None = None,
    control: str | None = None,
    margin: float | str | None = None,
    tolerances: Mapping[str, float] | None = None,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    delta: float = 0.05,
    generalize: bool = False,
    cost: str | None = None,
    budget: float | None = None,
    log: str | os.PathLike[str] | None = None,
    version: str | int | None = None,
    n_jobs: int = 1,
    seed: int = 0,
) -> Evaluation:
    """Run arms on the same items, each only while it can still change the answer.

    No pair of an arm and an item is run twice. An exception in `run`, or a result that cannot be used, ends the
    evaluation once the calls in flight are in, and names the arm and the item.

    Args:
        run: `run(arm, item)` returns a dict of metrics.
        arms: The models, prompts or settings.
        items: The problems. They are shuffled, and all arms take them in that one order.
        maximize: Seek the greatest mean of this metric. A Pareto set has several.
        minimize: Seek the least mean of this metric.
        subject_to: Limits, as in "cost <= 0.5", "p95(seconds) <= 30" or "failed <= control + 0.01".
        find: "best", "top", "near-best", "pareto", "feasible" or "any". Or a question such as `Which`, whose
            metrics are named as `run` names them.
        count: For "top": how many arms to choose.
        within: For "near-best": how far an arm may trail the best.
        control: The arm that the others are compared with.
        margin: Keep the control unless an arm is better by this much, as in 0.005 or "2%".
        tolerances: For a metric, a difference too small to matter.
        ranges: For a metric, the least and the greatest value that it can take. An end may be infinite. On a
            benchmark, each metric whose mean is in the question needs one, unless it is True or False.
        delta: The chance of a wrong answer that is allowed.
        generalize: Whether the answer is for items like these. By default it is for exactly these items.
        cost: The metric that says what a call cost. By default each costs 1.
        budget: No call starts once this much is spent, counting what the log holds.
        log: A file to which each result is appended. The same call goes on from there.
        version: A name for all else that the results depend on, such as a prompt. A log of another one is refused.
        n_jobs: How many calls are in flight at once, on threads.
        seed: It fixes the order of the items.

    Examples:
        >>> import cbai_opt as cb
        >>> skill = {"small": 30, "medium": 60, "large": 75}
        >>> def run(model, problem):
        ...     return {"solved": problem % 100 < skill[model]}
        >>> result = cb.evaluate(run, arms=list(skill), items=range(1000), maximize="solved")
        >>> result.stop, result.best_arms, result.evaluations < 300
        (True, ('large',), True)
    """
    if not callable(run):
        raise InputError(f"run is {run!r:.60}. Give a function of an arm and an item, that returns a dict of metrics.")
    generalize = checks.boolean(generalize, "generalize")
    if version is not None and not isinstance(version, str | int):
        raise InputError(f'version is {version!r:.60}. Give a name or a whole number, such as "prompt-2".')
    if log is not None and not isinstance(log, str | os.PathLike):
        raise InputError(f'log is {log!r:.60}. Give the path of a file, such as "evals.jsonl".')
    delta, seed = checks.probability(delta, "delta"), checks.whole_number(seed, "seed", at_least=0)
    n_jobs = checks.whole_number(n_jobs, "n_jobs", at_least=1)
    budget = np.inf if budget is None or budget == np.inf else checks.number(budget, "budget", at_least=0)
    named_arms = by_their_names(arms, "arms", must_last=log is not None)
    named_items = by_their_names(items, "items", must_last=log is not None)

    options = QuestionOptions(
        maximize=maximize,
        minimize=minimize,
        subject_to=subject_to,
        count=count,
        within=within,
        control=control,
        margin=margin,
        tolerances=tolerances,
    )
    asking = asking_of(find, options, list(named_arms))
    columns = _columns(asking.columns, cost, ranges)
    asking.check_per_cents(
        {column.name: column.low for column in columns if column.low is not None and column.low > -np.inf}
    )
    spans = [span_of(column, np.zeros(0)) for column in columns]
    instance = instance_on(asking.instance, spans)
    checks.within_limit("results (arms x items x metrics)", len(named_arms) * len(named_items) * len(instance.metrics))

    # Sorting first makes the order, and so the log, the same however the items were listed.
    names = sorted(named_items)
    ordered = {names[index]: named_items[names[index]] for index in np.random.default_rng(seed).permutation(len(names))}
    total = None if generalize else len(names)
    grids = [Grid.empty(len(named_arms), len(instance.metrics))]
    race = Race(instance, grids, oriented_ends(instance._measures, spans), total, delta, len(names))
    results = Results(race, columns, cost, asking.check_per_cents)
    record = Log(None if log is None else Path(log).expanduser(), named_arms, named_items, seed, version)
    with record.held():
        Runner(run, named_arms, ordered, results, record, budget).finish(n_jobs)
        # The instance that is shown knows what the results have said of the ranges.
        return evaluation_of(instance_on(asking.instance, results.spans), results, budget)


def _columns(asked: Sequence[str], cost: str | None, ranges: Mapping[str, Any] | None) -> list[Column]:
    """The metrics that each result must have, with their stated ranges."""
    if cost is not None and not isinstance(cost, str):
        raise InputError(f'cost is {cost!r:.60}. Give the name of a metric that run returns, as in cost="dollars".')
    names = list(asked) if cost is None or cost in asked else [*asked, cost]
    reserved = [name for name in names if name in OWN_KEYS]
    if reserved:
        raise InputError(f"A metric is called {reserved[0]!r}, which the log uses for itself. Give it another name.")
    stated = by_name(ranges, names, "ranges")
    return [Column(name, *stated_ends(name, stated.get(name), None)) for name in names]
