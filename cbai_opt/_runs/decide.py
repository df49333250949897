"""`decide`: an experiment that is told once. Its arms are those of its table."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from .._checks import Integers
from .._errors import InputError
from .._guarantee import Assumes, Assumption, assume
from .._instance import Instance, Origin
from .._problem import Problem
from .._report import holdups
from .._report.notes import UNCHECKED_SPLIT
from .._stopping.data.interface import Caveats
from .._stopping.stopping_test import PROVEN, Threshold
from .._tables.estimators import estimator_of
from .._tables.opening import open_table
from .._tables.options import TableOptions, check_keywords, takes_table_options
from .._tables.split import equal_split
from .experiment import Experiment, checked_batch_size
from .look import Look
from .readings import with_second_readings
from .status import NEXT_BATCH, Status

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

    Examples:
        >>> import cbai_opt as cb
        >>> log = {"variant": ["old", "new"] * 30, "bought": [False, True] * 29 + [None, True]}
        >>> decision = cb.decide(log, arm="variant", maximize="bought")
        >>> decision.stop, decision.best_arms, decision.guarantee
        (True, ('new',), 'proven')
    """
    size = checked_batch_size(next, "next")
    check_keywords(options, decide)
    opened = open_table(table, options)
    if opened.schema.kind != "items":  # Those have no second readings.
        opened.others.read_ahead()
    estimator = estimator_of(opened)
    if estimator.schema.kind == "moments" and threshold != PROVEN:
        raise InputError(
            f"threshold is {threshold!r:.40}, but the asymptotic model has only its own test. Leave it out."
        )
    problem = estimator.structure()
    instance = Instance._of(problem, Origin(estimator.schema, problem))
    experiment = Experiment(instance, delta=delta, threshold=threshold, expect=expect)
    experiment._log = estimator.log

    judged = experiment.instance._problem
    if opened.asked.control is not None and opened.asked.split is None and problem.items is None:
        judged = replace(judged, split=equal_split(problem.available))
    look = Look.at(estimator.log, judged, experiment._strategy.test)
    limits = estimator.asked.limits_in_numbers(problem, look.data.shown_means)
    notes = (*limits, *problem.notes, *look.problem.notes, *_note_on_the_split(look))
    look = replace(look, problem=replace(look.problem, notes=notes))
    found = list(_holdups(problem, estimator.log.observations.count(), skip_absent))
    look = look.with_caveats(Caveats(found, assumptions=[_assumption_on_arms(problem)]))
    return experiment._status_at(with_second_readings(look, opened, estimator), size)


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
