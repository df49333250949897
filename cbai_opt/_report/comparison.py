"""A test against a control, as it is reported: the verdict, and each metric's difference and lift."""

import math
from collections.abc import Iterator, Sequence

from .._display import MOST_ROWS, Table
from .._intervals import Interval, Intervals
from .._problem import Problem
from .._questions.inquiry import Selected


def shipped(problem: Problem, selected: Selected) -> Selected:
    """For each task, the arms that take the control's place. Where arms are ranked, a selected control stays."""
    is_ranked = bool(problem.measures.objectives)
    return tuple(
        () if is_ranked and problem.control in arms else tuple(arm for arm in arms if arm != problem.control)
        for arms in selected
    )


def _listed(problem: Problem, selected: Selected) -> str:
    """The arms of each task that has any."""
    parts = [
        ", ".join(f'"{arm}"' for arm in arms[:MOST_ROWS]) + problem.design.in_task(task)
        for task, arms in enumerate(selected)
        if arms
    ]
    return "; ".join(parts[:MOST_ROWS])


def verdict_at_a_stop(problem: Problem, selected: Selected) -> str:
    arms, control = shipped(problem, selected), problem.control
    if all(arms):
        return f'SHIP {_listed(problem, arms)} in place of "{control}".'
    if any(arms):
        return f'SHIP {_listed(problem, arms)}. In the other tasks, keep "{control}".'
    if problem.measures.objectives and not all(selected):
        return f'KEEP CONTROL "{control}", for want of a feasible arm: it breaks a limit too.'
    return f'KEEP CONTROL "{control}".'


def contenders_sentence(problem: Problem, contenders: Selected) -> str:
    return f"Still in contention: {_listed(problem, contenders) or 'no arm'}."


def _span(low: float, high: float, form: str) -> str:
    if math.isinf(low) and math.isinf(high):
        return "not yet known"
    return f"{low:{form}} to {high:{form}}"


def _cells(interval: Interval, with_lift: bool) -> list[str]:
    cells = [interval.metric, interval.arm, f"{interval.difference:+.3g}", _span(interval.low, interval.high, "+.3g")]
    if interval.lift is None or interval.lift_low is None or interval.lift_high is None:
        return [*cells, "", ""] if with_lift else cells
    return [*cells, f"{interval.lift:+.2%}", _span(interval.lift_low, interval.lift_high, "+.1%")]


def interval_table(problem: Problem, intervals: Sequence[Interval]) -> Table:
    with_lift = any(interval.lift is not None for interval in intervals)
    header = ["metric", "arm", "difference", "interval", *(["lift", "interval"] if with_lift else [])]
    if len(problem.tasks) > 1:
        return Table(["task", *header], ([each.task, *_cells(each, with_lift)] for each in intervals), keys=3)
    return Table(header, (_cells(each, with_lift) for each in intervals), keys=2)


def _includes_zero(problem: Problem, intervals: Sequence[Interval], selected: Selected) -> bool:
    """Whether an objective's interval seems to doubt the answer: one of the two arms is chosen, and it holds zero."""
    objectives = {problem.measures.label(position) for position, _ in problem.measures.objectives}
    chosen = dict(zip(problem.tasks, selected, strict=True))
    return any(
        each.metric in objectives
        and (each.arm in chosen[each.task]) != (each.versus in chosen[each.task])
        and each.low <= 0 <= each.high
        for each in intervals
    )


def interval_blocks(
    problem: Problem, intervals: Intervals, delta: float, stopped_on: Selected | None
) -> Iterator[str | Table]:
    """The table of intervals, and how to read it. `stopped_on` is the answer, if the test has stopped."""
    if intervals.listed:
        yield interval_table(problem, intervals.listed)
        yield (
            f'These compare each arm with "{intervals.listed[0].versus}". The intervals all hold together, however '
            f"often you look, with a chance of {100 * (1 - delta):.10g}%."
        )
    for wait in intervals.waits:
        yield f"No interval yet: {wait}."
    if stopped_on is not None and _includes_zero(problem, intervals.listed, stopped_on):
        yield (
            "An interval includes zero, and the stop is valid all the same: the intervals spend a delta of their own, "
            "on both sides of every comparison, and the stop only on what the question asks."
        )
