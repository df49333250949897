"""A page to hand over, as plain data, and its words. They are for someone who knows no statistics."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._display import Table
from .._intervals import Day, Interval
from .._problem import Problem
from .bars import Bar, Course, confidence
from .comparison import arm_in_task, interval_cells


class Bars(NamedTuple):
    """A picture of one metric. Each bar has a name."""

    title: str
    names: Sequence[str]
    bars: Sequence[Bar]


class Chart(NamedTuple):
    """A picture of one comparison over the days."""

    title: str
    days: Sequence[str]
    course: Course
    stop: int | None  # The number of the day of the first stop.


class Figures(NamedTuple):
    """A table that a page with pictures may fold away."""

    title: str
    table: Table


class Items(NamedTuple):
    """A list."""

    texts: Sequence[str]


Block = str | Items | Figures | Bars | Chart


class Handout(NamedTuple):
    """The `opening` is the lines of the verdict. `sections` are by title, and the first has none."""

    opening: Sequence[str]
    verdict: str
    sections: dict[str, list[Block]]


LIFTS, HISTORY, CHECKS, ASSUMPTIONS = "What changed", "Day by day", "Checks", "What this rests on"
ON_THE_HISTORY = "Each day's range uses all the results up to that day, so it narrows as the test goes on."
_SPLIT = {
    False: "Passed: each arm got its planned share of the samples, so no arm seems to be losing rows.",
    True: "Failed: the arms did not get their planned shares of the samples, so these figures may be biased.",
    None: "Not checked: whether each arm got its planned share of the samples.",
}


def segments_title(by: str) -> str:
    return f"By {by}"


def on_the_ranges(versus: str, delta: float) -> str:
    return (
        f'Each figure compares an arm with "{versus}", and is the best estimate. The range beside it is where the '
        f"truth may lie, with {confidence(delta)} confidence. If a range includes zero, there may be no change."
    )


def size_of_the_test(samples: int, horizon: int | None, days: int) -> str:
    over, planned = f" over {days:,} days" * (days > 1), "" if horizon is None else f", where {horizon:,} were planned"
    return f"This rests on {samples:,} samples{over}{planned}."


def range_in_words(bar: Bar) -> str:
    if math.isinf(bar.low) and math.isinf(bar.high):
        return "no range yet"
    if math.isinf(bar.low) or math.isinf(bar.high):
        return f"at most {bar.in_words(bar.high)}" if math.isinf(bar.low) else f"at least {bar.in_words(bar.low)}"
    return f"{bar.in_words(bar.low)} to {bar.in_words(bar.high)}"


def finding(problem: Problem, bar: Bar) -> str:
    own = bar.interval
    return (
        f"{arm_in_task(problem, own)} changes {own.metric} by {bar.in_words(bar.estimate)} ({range_in_words(bar)}): "
        f'its average is {own.mean:.4g}, against {own.versus_mean:.4g} for "{own.versus}".'
    )


def role_of(problem: Problem, metric: str) -> str:
    """What the question asks of a metric."""
    if (goal := problem.measures.objective_on(metric)) is not None:
        return f"{metric} (the goal: {'higher' if goal.sign > 0 else 'lower'} is better)"
    if problem.measures.limits_on(metric):
        return f"{metric} (a guardrail)"
    return metric if metric in problem.metrics else f"{metric} (only reported)"


def checks(split_mismatch: bool | None, readings: Sequence[tuple[str, str, bool]]) -> Iterator[str]:
    """Each reading is its option, its cause, and whether it holds something up."""
    yield _SPLIT[split_mismatch]
    for option, cause, holds_up in readings:
        outcome = ("Failed", "does not hold") if holds_up else ("Passed", "holds")
        yield f"{outcome[0]}: the result {outcome[1]} when the table is read with {option}, as it was since {cause}."


def history_table(days: Sequence[Day], shown: Sequence[Interval], most: int) -> Table:
    """With the lift or the difference of each of the `shown` comparisons. Of many days, the latest are listed."""

    def cells(day: Day) -> Iterator[str]:
        own = {each.subject: interval_cells(each, each.lift is not None)[-2:] for each in day.intervals}
        return ("{} ({})".format(*own[each.subject]) if each.subject in own else "" for each in shown)

    header = ["day", "samples", "verdict", *(f"{each.metric}: {each.arm}" for each in shown)]
    rows = (
        [day.day, day.samples, day.verdict or ("stop" if day.stop else "continue"), *cells(day)] for day in days[-most:]
    )
    return Table(header, list(rows))
