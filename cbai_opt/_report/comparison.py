"""A test against a control, as it is reported: the verdict, and each metric's difference and lift."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from .._display import MOST_ROWS, Table, figure
from .._intervals import Interval, Intervals, Segment
from .._problem import Problem
from .._questions.inquiry import Selected
from .bars import confidence, suits_lifts


def shipped(problem: Problem, selected: Selected) -> Selected:
    """For each task, the arms that take the control's place. Where arms are ranked, a selected control stays."""
    is_ranked = bool(problem.measures.objectives)
    return tuple(
        () if is_ranked and problem.control in arms else tuple(arm for arm in arms if arm != problem.control)
        for arms in selected
    )


def arms_listed(problem: Problem, selected: Selected) -> str:
    """The arms of each task that has any."""
    parts = [
        ", ".join(f'"{arm}"' for arm in arms[:MOST_ROWS]) + problem.design.in_task(task)
        for task, arms in enumerate(selected)
        if arms
    ]
    return "; ".join(parts[:MOST_ROWS])


def arm_in_task(problem: Problem, interval: Interval) -> str:
    return f'"{interval.arm}"{problem.design.in_task(problem.tasks.index(interval.task))}'


def verdict_at_a_stop(problem: Problem, selected: Selected) -> str:
    arms, control = shipped(problem, selected), problem.control
    if all(arms):
        return f'SHIP {arms_listed(problem, arms)} in place of "{control}".'
    if any(arms):
        return f'SHIP {arms_listed(problem, arms)}. In the other tasks, keep "{control}".'
    if problem.measures.objectives and not all(selected):
        return f'KEEP CONTROL "{control}", for want of a feasible arm: it breaks a limit too.'
    return f'KEEP CONTROL "{control}".'


def contenders_sentence(problem: Problem, contenders: Selected) -> str:
    return f"Still in contention: {arms_listed(problem, contenders) or 'no arm'}."


def _span(low: float, high: float, form: str) -> str:
    if math.isinf(low) and math.isinf(high):
        return "not yet known"
    return f"{low:{form}} to {high:{form}}"


def interval_cells(interval: Interval, with_lift: bool) -> list[str]:
    cells = [interval.metric, interval.arm, f"{interval.difference:+.3g}", _span(interval.low, interval.high, "+.3g")]
    if interval.lift is None or interval.lift_low is None or interval.lift_high is None:
        return [*cells, "", ""] if with_lift else cells
    return [*cells, f"{interval.lift:+.2%}", _span(interval.lift_low, interval.lift_high, "+.1%")]


def _full_cells(interval: Interval, with_lift: bool, with_means: bool) -> list[str]:
    metric, arm, *figures = interval_cells(interval, with_lift)
    return [metric, arm, *(map(figure, (interval.versus_mean, interval.mean)) if with_means else ()), *figures]


def _narrow_cells(problem: Problem, interval: Interval) -> list[str]:
    """The lift or the difference, as a picture would have it."""
    cells = interval_cells(interval, with_lift=suits_lifts(problem, interval))
    return cells[:2] + cells[-2:]


def interval_table(
    problem: Problem,
    intervals: Sequence[Interval],
    keys: Mapping[str, Sequence[str]] = {},
    with_means: bool = False,
    width: int | None = None,
) -> Table:
    """`keys` are more columns that say what each row is about. If it would pass the `width`, it has fewer figures."""
    with_lift, keys = any(interval.lift is not None for interval in intervals), dict(keys)
    if len(problem.tasks) > 1:
        keys["task"] = [each.task for each in intervals]

    def table(titles: Sequence[str], cells: Iterable[list[str]]) -> Table:
        rows = [[*labels, *own] for own, *labels in zip(cells, *keys.values(), strict=True)]
        return Table([*keys, "metric", "arm", *titles], rows, keys=len(keys) + 2)

    titles = [*(["from", "to"] if with_means else []), "difference", "interval", *(["lift", "interval"] * with_lift)]
    full = table(titles, (_full_cells(each, with_lift, with_means) for each in intervals))
    if width is None or max(map(len, full.text().splitlines())) <= width:
        return full
    return table(["change", "interval"], (_narrow_cells(problem, each) for each in intervals))


def segment_table(problem: Problem, by: str, segments: Sequence[Segment], width: int | None = None) -> Table:
    names = [segment.name for segment in segments for _ in segment.intervals]
    intervals = [each for segment in segments for each in segment.intervals]
    return interval_table(problem, intervals, {by: names}, width=width)


def on_many_segments(segments: Sequence[Segment]) -> str:
    count = sum(len(segment.intervals) for segment in segments)
    return (
        f"Segments make for many comparisons, here {count:,}, so their intervals are widened to hold together. "
        "Segments can differ by chance alone, and none changes the verdict."
    )


def _includes_zero(problem: Problem, intervals: Sequence[Interval], selected: Selected) -> bool:
    """Whether an objective's interval seems to doubt the answer: one of the two arms is chosen, and it holds zero."""
    chosen = dict(zip(problem.tasks, selected, strict=True))
    return problem.question._fallback is None and any(
        problem.measures.objective_on(each.metric) is not None
        and (each.arm in chosen[each.task]) != (each.versus in chosen[each.task])
        and each.low <= 0 <= each.high
        for each in intervals
    )


def interval_blocks(
    problem: Problem, intervals: Intervals, delta: float, stopped_on: Selected | None, width: int | None
) -> Iterator[str | Table]:
    """The table of intervals, and how to read it. `stopped_on` is the answer, if the test has stopped."""
    if intervals.listed:
        yield interval_table(problem, intervals.listed, width=width)
        chance = confidence(delta)
        yield f'Against "{intervals.listed[0].versus}". The {chance} intervals hold together, however often you look.'
    yield from remarks_on_intervals(problem, intervals, stopped_on)


def remarks_on_intervals(problem: Problem, intervals: Intervals, stopped_on: Selected | None) -> Iterator[str]:
    for wait in intervals.waits:
        yield f"No interval yet: {wait}."
    if stopped_on is not None and _includes_zero(problem, intervals.listed, stopped_on):
        yield (
            "An interval includes zero, and the stop is valid all the same: the intervals pay for both sides of every "
            "comparison, and the stop only for the question."
        )
