"""`evaluate`: run arms on shared items until the answer is known."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ... import _checks as checks
from ..._design import ITEM_MODELS, SharedItems
from ..._display import figure
from ..._errors import InputError, one_of
from ..._guarantee import Assumes, assume
from ..._problem import Problem
from ..._questions.base import Question
from ..._report import holdups
from ..._stopping.data.interface import Caveats
from ..._stopping.stopping_test import StoppingTest
from ..._tables.asking import Asked
from ..._tables.estimators.items import item_metrics
from ..._tables.options import QuestionOptions
from ..findings import Extras
from ..look import Look
from ..status import NEXT_BATCH, Status, status_of
from .calls import Caller, Calling
from .journal import Journal
from .names import by_their_names
from .order import Order, Seeds, checked_unit
from .reruns import MOST_RERUNS
from .results import Results
from .resuming import resume
from .runner import Runner
from .scores import Scores

_LIMIT = "results (arms x items x metrics)"


def evaluate(
    run: Callable[[Any, Any], Any],
    *,
    arms: Iterable[Any],
    items: Any = None,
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
    model: str | None = None,
    delta: float = 0.05,
    generalize: bool = False,
    unit: Callable[[Any], Any] | str | None = None,
    epochs: int = 1,
    deterministic: bool = False,
    cost: str | None = None,
    budget: float | None = None,
    log: str | os.PathLike[str] | None = None,
    version: str | int | None = None,
    n_jobs: int = 1,
    batch: int | None = None,
    retries: int = 0,
    on_error: Mapping[str, Any] | float | None = None,
    seed: int = 0,
) -> Status:
    """Run arms on the same items, each only while it can still change the answer.

    The calls go where the answer is likeliest to be wrong. So if the budget ends first, the answer is the best guess.

    Before a narrow win on a benchmark is called exact, up to 16 calls are run again, and if a result differs the answer
    is for items like these. A result that cannot be used, or an exception that `retries` and `on_error` do not settle,
    ends the evaluation once the calls in flight are in, and names the arm and the item.

    Args:
        run: `run(arm, item)` returns a dict of metrics, or a bare number if there is one metric. It may be `async`.
        arms: The models, prompts or settings.
        items: The problems, or a data frame whose rows they are, as dicts. They are shuffled, and all arms take them
            in that one order. By default they are seeds without end, which need a budget or a tolerance.
        maximize: Seek the greatest mean of this metric, or a ratio such as "solved/cost". A Pareto set has several.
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
        model: "gaussian" says that the arms' results on one item are jointly Gaussian. It needs no range, and its
            answer is for items like these. The others are "nonparametric", the default, and "asymptotic".
        delta: The chance of a wrong answer that is allowed.
        generalize: Whether the answer is for items like these. By default it is for exactly these items.
        unit: A function of an item, or one of its keys. Items with one value are drawn and tested together.
        epochs: How often an arm is run on each item. The results are averaged, and the answer is for items like these.
        deterministic: Whether `run` is known to give the same result every time, so that no call is run again.
        cost: The metric that says what a call cost. By default each result costs 1.
        budget: No call starts once this much is spent, counting what the log holds.
        log: A file to which each result is appended. The same call goes on from there.
        version: A name for all else that the results depend on, such as a prompt. A log of another one is refused.
        n_jobs: How many calls are in flight at once.
        batch: `run(arm, items)` then gets a list of up to so many items, and returns a list of their results.
        retries: How often a call that raises is tried again, after a pause that grows.
        on_error: The scores of a call that still fails. The status counts those calls in `failures`.
        seed: It fixes the order of the items, or the seeds.

    Examples:
        >>> import cbai_opt as cb
        >>> skill = {"small": 30, "medium": 60, "large": 75}
        >>> def run(model, problem):
        ...     return {"solved": problem % 100 < skill[model]}
        >>> result = cb.evaluate(run, arms=list(skill), items=range(1000), maximize="solved")
        >>> result.stop, result.best_arms, result.evaluations < 300
        (True, ('large',), True)
    """
    how = _checked_calling(run, batch, retries, on_error)
    generalize, model = checks.boolean(generalize, "generalize"), one_of(model or ITEM_MODELS[0], ITEM_MODELS, "model")
    most_reruns = 0 if checks.boolean(deterministic, "deterministic") else MOST_RERUNS
    if version is not None and not isinstance(version, str | int):
        raise InputError(f'version is {version!r:.60}. Give a name or a whole number, such as "prompt-2".')
    if log is not None and not isinstance(log, str | os.PathLike):
        raise InputError(f'log is {log!r:.60}. Give the path of a file, such as "evals.jsonl".')
    delta, seed = checks.probability(delta, "delta"), checks.whole_number(seed, "seed", at_least=0)
    n_jobs = checks.whole_number(n_jobs, "n_jobs", at_least=1)
    budget = math.inf if budget is None or budget == math.inf else checks.number(budget, "budget", at_least=0)
    epochs = checks.whole_number(epochs, "epochs", at_least=1)
    named_arms = by_their_names(arms, "arms", must_last=log is not None)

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
    scores = Scores(asked, cost, ranges)
    metrics = item_metrics({name: scores.columns[name].range for name in asked.columns})
    problem = asked.problem(metrics, list(named_arms), are_in_order=True)
    _check_scores_of_a_failure(on_error, scores)

    if items is None:
        order: Order = _seeds(problem, seed, budget, epochs, unit)
    else:
        order = Order(by_their_names(items, "items", must_last=log is not None), seed, epochs, checked_unit(unit))
        checks.within_limit(_LIMIT, len(named_arms) * len(order.names) * epochs * len(problem.metrics))
    is_general = generalize or epochs > 1 or model != ITEM_MODELS[0]
    shared = SharedItems.under(model, None if is_general else order.total)._replace(has_units=unit is not None)

    results, test = Results(replace(problem, items=shared), delta, scores, order), StoppingTest(delta)
    journal = Journal(None if log is None else Path(log).expanduser(), named_arms, order, version)
    with journal.held():
        most_reruns -= resume(journal, order, scores, results)
        caller = Caller(how, named_arms, order, scores, results, journal)
        runner = Runner(caller, order, results, test, budget, most_reruns)
        runner.finish(n_jobs)
        return _status_after(runner, results, test, budget)


def _checked_calling(run: Any, batch: Any, retries: Any, on_error: Any) -> Calling:
    if not callable(run):
        raise InputError(f"run is {run!r:.60}. Give a function of an arm and an item, that returns a dict of metrics.")
    size = None if batch is None else checks.whole_number(batch, "batch", at_least=1)
    return Calling(run, size, checks.whole_number(retries, "retries", at_least=0), on_error)


def _check_scores_of_a_failure(on_error: Any, scores: Scores) -> None:
    """Now, and not after the first call has failed."""
    if on_error is not None:
        try:
            scores.checked(on_error)
        except InputError as error:
            raise InputError(f"on_error stands for the result of a call that failed, and {error}") from None


def _seeds(problem: Problem, seed: int, budget: float, epochs: int, unit: Any) -> Seeds:
    if epochs > 1 or unit is not None:
        option = "epochs" if epochs > 1 else "unit"
        raise InputError(f"{option} is about the items, and without any each call has a seed of its own. Give items.")
    if budget == math.inf and not problem.measures.is_tolerant:
        raise InputError(
            "Without items, run gets seeds that never run out, so a tie would never end. Give a budget, or a "
            f"difference too small to matter, as in tolerances={{{problem.metrics[0]!r}: 0.1}}. Or give the items."
        )
    return Seeds(seed, max(checks.LIMITS[_LIMIT] // (len(problem.arms) * len(problem.metrics)), 1))


def _holdups(runner: Runner, results: Results, budget: float) -> Iterator[str]:
    race, items, paid = runner.race(), results.data.items, results.spending
    if 0 < paid.evaluations == sum(paid.failures.values()):
        yield holdups.EVERY_CALL_FAILED
    if race.needs:
        yield holdups.budget_is_spent(figure(budget))
    elif not race.ruling.passed and (items.total is None or items.noisy):
        yield holdups.too_noisy(items.noisy) if items.noisy else holdups.ITEMS_RAN_OUT
    elif due := runner.reruns_due():
        yield holdups.reruns_are_due(len(due))


def _status_after(runner: Runner, results: Results, test: StoppingTest, budget: float) -> Status:
    race, data = runner.race(), results.data
    caveats = Caveats(list(_holdups(runner, results, budget)), assumptions=[assume(Assumes.NO_ARM_IS_ADDED_TO_THE_LOG)])
    look = Look(data.problem, test, data, race.ruling, caveats)
    return status_of(look, partial(race.next_batch, NEXT_BATCH), Extras(is_verbose=True), spending=results.spending)
