"""`decide`: an experiment that is told once. Its arms are those of its table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from .. import _checks as checks
from .._checks import Integers
from .._design import Split
from .._errors import InputError, one_of
from .._guarantee import Assumes, Assumption, assume
from .._instance import Instance, Origin
from .._models.asymptotic import ASYMPTOTIC
from .._problem import Problem
from .._report import holdups
from .._report.notes import UNCHECKED_SPLIT, days_past_the_horizon
from .._stopping.data.interface import Caveats
from .._stopping.stopping_test import PROVEN, Threshold, not_on_a_fixed_split
from .._tables.asking import listed
from .._tables.estimators import estimator_of
from .._tables.estimators.estimator import Estimator
from .._tables.opening import MODELS, OpenTable, open_table
from .._tables.options import ADAPTIVE, TableOptions, check_keywords, takes_table_options
from .._tables.parts import days_within
from .._tables.readings.survey import Rereader
from .experiment import Experiment, checked_batch_size
from .findings import Extras
from .history import History
from .look import Look
from .readings import with_second_readings
from .status import NEXT_BATCH, Status
from .views import beside

_FEWEST_FOR_A_NOTE = 300  # Samples of an arm.


@takes_table_options
def decide(
    table: Any,
    *,
    delta: float = 0.05,
    threshold: Threshold = "proven",
    next: int = NEXT_BATCH,
    skip_absent: bool = False,
    expect: float | None = None,
    horizon: int | None = None,
    report: str | Sequence[str] = (),
    by: str | None = None,
    verbose: bool = False,
    **options: Unpack[TableOptions],
) -> Status:
    """Whether the observations so far suffice to stop, and if not, where the next ones should go.

    Each column's mean uses every row that records it. A blank counts as the value that is least favourable to the
    answer, unless `missing` says what it means. Where the table suggests another way to read it, such as by a column of
    users or days, a stop must also hold under that reading.

    Args:
        table: Every observation so far, one a row, in any form that `from_data` takes.
        **options: How to read the table, and what to ask of it.
        delta: The chance of a wrong answer that is allowed.
        threshold: "proven", or the unproven "heuristic".
        next: The size of the next batch.
        skip_absent: Whether a task really lacks the arms that it has no rows of.
        expect: The objective's gap that the test was planned for, before any data. Give the same at every look.
        horizon: The most samples that the test will take, of all arms together, fixed before any data. The test then
            keeps to `split`, or else to an equal one, is asymptotic, and may end with no winner.
        report: Metrics that get intervals, and have no part in the stop.
        by: A column of segments, each of which gets intervals of its own.
        verbose: With a control: whether the status also prints its means, its notes and all that it assumes.

    Examples:
        >>> import cbai_opt as cb
        >>> log = {"variant": ["old", "new"] * 30, "bought": [False, True] * 29 + [None, True]}
        >>> decision = cb.decide(log, arm="variant", maximize="bought")
        >>> decision.stop, decision.best_arms, decision.guarantee
        (True, ('new',), 'proven')
    """
    size = checked_batch_size(next, "next")
    check_keywords(options, decide)
    if horizon is not None:
        horizon, options = checks.whole_number(horizon, "horizon", at_least=1), _under_a_horizon(options)
    opened = open_table(table, options, list(map(str, listed(report)))).with_breakdowns(by)
    opened, estimator, late = _read_up_to(opened, horizon)
    if estimator.schema.kind == "moments" and threshold != PROVEN:
        raise InputError(
            f"threshold is {threshold!r:.40}, but the asymptotic model has only its own test. Leave it out."
        )
    problem = estimator.structure()
    instance = Instance._of(problem, Origin(estimator.schema.without_breakdowns(), problem))
    experiment = Experiment(instance, delta=delta, threshold=threshold, expect=expect, horizon=horizon)
    experiment._log = estimator.log

    judged = experiment.instance._problem
    is_free = problem.items is None and (horizon is None or "period" in opened.schema.keys)
    if opened.asked.control is not None and opened.asked.split is None and is_free:
        judged = replace(judged, split=Split.equal(problem.available))
    look = Look.at(estimator.log, judged, experiment._strategy.test)
    limits = estimator.asked.limits_in_numbers(problem, look.data.shown_means)
    notes = (*opened.source.notes, *limits, *problem.notes, *look.problem.notes, *_note_on_the_split(look), *late)
    look = replace(look, problem=replace(look.problem, notes=notes))
    found = list(_holdups(problem, estimator.log.observations.count(), skip_absent))
    look = look.with_caveats(Caveats(found, assumptions=[_assumption_on_arms(problem)]))
    look, readings = with_second_readings(look, Rereader(opened, estimator))
    history = History(look, estimator.log, readings) if "time" in opened.schema.keys else None
    return experiment._status_at(
        look, size, Extras(beside(look, readings), history, checks.boolean(verbose, "verbose"))
    )


def _under_a_horizon(options: TableOptions) -> TableOptions:
    """Its test reads only moments."""
    if options.get("split") == ADAPTIVE:
        raise not_on_a_fixed_split("--split adaptive")
    if options.get("item"):
        raise not_on_a_fixed_split("--item, under which arms drop out")
    if one_of(options.get("model") or ASYMPTOTIC, MODELS, "model") != ASYMPTOTIC:
        raise InputError(
            f"The {options['model']} model cannot take --horizon, whose test is {ASYMPTOTIC}. Leave it out."
        )
    return options | {"model": ASYMPTOTIC}


def _read_up_to(table: OpenTable, horizon: int | None) -> tuple[OpenTable, Estimator[Any], list[str]]:
    """With a time, the days up to the first that reaches the horizon; and a note if there are later ones."""
    if table.schema.kind != "items":  # Those have no second readings.
        table.others.read_ahead()
    estimator = estimator_of(table)
    days = days_within(estimator.log, horizon) if horizon is not None and "time" in table.schema.keys else None
    if days is None:
        return table, estimator, []
    names, table = estimator.log.told.labels["time"][1], table.with_rows(days=days)
    return table, estimator_of(table), [days_past_the_horizon(names[days - 1], len(names) - days)]


def _note_on_the_split(look: Look) -> Iterator[str]:
    """Counts that are small may be far from equal by chance."""
    problem, counts = look.problem, look.data.counts[look.problem.available]
    if problem.split is not None and look.split_mismatch is None and counts.mean() >= _FEWEST_FOR_A_NOTE:
        yield UNCHECKED_SPLIT


def _assumption_on_arms(problem: Problem) -> Assumption:
    """Each arm that joins a log would spend delta again, unless it was paid for from the start."""
    most, has_tasks = problem.question._most_arms, len(problem.tasks) > 1
    if most is None:
        return assume(Assumes.NO_ARM_OR_TASK_JOINS if has_tasks else Assumes.NO_ARM_JOINS)
    return assume(Assumes.MOST_ARMS_AND_NO_TASK_JOINS if has_tasks else Assumes.MOST_ARMS, most)


def _holdups(problem: Problem, rows: Integers, skip_absent: bool) -> Iterator[str]:
    """Reasons not to stop that come from not knowing which arms the log ought to have."""
    arms = problem.available.sum(axis=1).max()
    if arms == 1 and (not problem.constraints or rows.max() == 1 or problem.control is not None):
        yield holdups.one_arm(len(problem.tasks))
    elif not problem.constraints and arms <= problem.question._settings().get("count", 0):
        yield holdups.too_few_arms(len(problem.tasks))
    # The check of the split names the arms that it lacks.
    absent = ~problem.available & ~np.isin(problem.arms, problem.split.unserved if problem.split else ())
    if not skip_absent and absent.any():
        task, arm = np.argwhere(absent)[0]
        yield holdups.absent_arm(problem.arms[arm], problem.design.in_task(task))
