"""`evaluate`: run arms on shared items until the answer is known."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ... import _checks as checks
from ..._design import SharedItems
from ..._display import figure
from ..._errors import InputError
from ..._guarantee import Assumes, assume
from ..._questions.base import Question
from ..._report import holdups
from ..._stopping.data.interface import Caveats
from ..._stopping.stopping_test import StoppingTest
from ..._tables.asking import Asked
from ..._tables.columns import by_name, stated_range
from ..._tables.estimators.items import item_metrics
from ..._tables.options import QuestionOptions
from ..._tables.schema import Column
from ..findings import Extras, Spending
from ..look import Look
from ..status import NEXT_BATCH, Status, status_of
from .journal import OWN_KEYS, Journal
from .names import by_their_names
from .reruns import MOST_RERUNS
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
    given: str | Sequence[str] | None = None,
    find: str | Question = "best",
    count: int | None = None,
    within: float | None = None,
    control: str | None = None,
    margin: float | str | None = None,
    tolerances: Mapping[str, float] | None = None,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    delta: float = 0.05,
    generalize: bool = False,
    deterministic: bool = False,
    cost: str | None = None,
    budget: float | None = None,
    log: str | os.PathLike[str] | None = None,
    version: str | int | None = None,
    n_jobs: int = 1,
    seed: int = 0,
) -> Status:
    """Run arms on the same items, each only while it can still change the answer.

    Each arm is run once on an item. But before a narrow win is called exact, up to 16 calls are run again, and if a
    result differs the answer is for items like these. An exception in `run`, or a result that cannot be used, ends the
    evaluation once the calls in flight are in, and names the arm and the item.

    Args:
        run: `run(arm, item)` returns a dict of metrics.
        arms: The models, prompts or settings.
        items: The problems. They are shuffled, and all arms take them in that one order.
        maximize: Seek the greatest mean of this metric. A Pareto set has several.
        minimize: Seek the least mean of this metric.
        subject_to: Limits, as in "cost <= 0.5", "p95(seconds) <= 30" or "failed <= control + 0.01".
        given: What is known of the means, in the order of `arms`, as in "unimodal" or "increasing(cost)".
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
        deterministic: Whether `run` is known to give the same result every time, so that no call is run again.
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
    most_reruns = 0 if checks.boolean(deterministic, "deterministic") else MOST_RERUNS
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
        given=given,
        find=find,
        count=count,
        within=within,
        control=control,
        margin=margin,
        tolerances=tolerances,
    )
    asked = Asked.of(options).spelled({}, tolerances).among(list(named_arms), "arms")
    columns = _columns(asked, cost, ranges)
    metrics = item_metrics({name: column.range for name, column in columns.items()})
    problem = asked.problem(metrics, list(named_arms), are_in_order=True)
    problem = replace(problem, items=SharedItems(total=None if generalize else len(named_items)))
    checks.within_limit("results (arms x items x metrics)", len(named_arms) * len(named_items) * len(problem.metrics))

    # Sorting first makes the order, and so the log, the same however the items were listed.
    names = sorted(named_items)
    ordered = {names[index]: named_items[names[index]] for index in np.random.default_rng(seed).permutation(len(names))}
    results, test = Results(problem, delta, columns, cost), StoppingTest(delta)
    journal = Journal(None if log is None else Path(log).expanduser(), named_arms, named_items, seed, version)
    with journal.held():
        runner = Runner(run, named_arms, ordered, results, journal, test, budget, most_reruns)
        runner.finish(n_jobs)
        return _status_after(runner, results, test, budget)


def _status_after(runner: Runner, results: Results, test: StoppingTest, budget: float) -> Status:
    race, data, found = runner.race(), results.data, []
    if race.needs:
        found.append(holdups.budget_is_spent(figure(budget)))
    elif not race.ruling.passed and (data.total is None or data.noisy):
        found.append(holdups.too_noisy(data.noisy) if data.noisy else holdups.ITEMS_RAN_OUT)
    elif due := runner.reruns_due():
        found.append(holdups.reruns_are_due(len(due)))
    caveats = Caveats(found, assumptions=[assume(Assumes.NO_ARM_IS_ADDED_TO_THE_LOG)])
    spending = Spending(results.evaluations, results.from_log, results.spent, results.cost, len(results.reruns))
    look = Look(data.problem, test, data, race.ruling, caveats)
    return status_of(look, partial(race.next_batch, NEXT_BATCH), Extras(is_verbose=True), spending=spending)


def _columns(asked: Asked, cost: str | None, ranges: Mapping[str, Any] | None) -> dict[str, Column]:
    """The metrics that each result must have, with their stated ranges."""
    if cost is not None and not isinstance(cost, str):
        raise InputError(f'cost is {cost!r:.60}. Give the name of a metric that run returns, as in cost="dollars".')
    names = list(dict.fromkeys([*asked.columns, *filter(None, [cost])]))
    reserved = [name for name in names if name in OWN_KEYS]
    if reserved:
        raise InputError(f"A metric is called {reserved[0]!r}, which the log uses for itself. Give it another name.")
    stated = by_name(ranges, names, "ranges")
    per_cents = asked.per_cents
    columns = {
        name: Column(stated_range(name, stated.get(name), None), per_cent_in=per_cents.get(name)) for name in names
    }
    for name, column in columns.items():
        column.check_sign(name, column.range.ends[0])
    return columns
