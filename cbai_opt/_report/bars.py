"""Intervals as the bars of a picture: on what scale each is drawn, and what it says. Plots and pages share this."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from .._checks import Floats
from .._intervals import Day, Interval
from .._metrics import Constraint
from .._problem import Problem

MOST_BARS, MOST_COURSES = 40, 6
_ROOM = 0.08  # Of a picture's span, on each side of its bars.
_WIDEST = 3.0  # The first days' intervals are cut off at this many times the narrowest, which would else not show.

Tone = Literal["better", "worse", "changed", "unsure"]


@dataclass(frozen=True)
class Bar:
    """An interval and its limits, as lifts or as differences. `unit` is how much of that is 1 on the axis."""

    interval: Interval
    is_lift: bool
    low: float
    estimate: float
    high: float
    limits: list[float]
    tone: Tone
    unit: float = 1.0

    def finite(self) -> list[float]:
        """The places on the axis that must be in view."""
        return [x / self.unit for x in (self.low, self.estimate, self.high, *self.limits) if math.isfinite(x)]

    def in_words(self, figure: float) -> str:
        if self.is_lift and math.isfinite(figure):
            return f"{100 * figure:+,.0f}%" if abs(figure) >= 1 else f"{100 * figure + 0.0:+.3g}%"
        return f"{figure + 0.0:+.3g}"


def _constraints(problem: Problem, interval: Interval) -> list[Constraint]:
    return [limit for limit in problem.measures.limits_on(interval.metric) if limit.baseline != interval.arm]


def suits_lifts(problem: Problem, interval: Interval) -> bool:
    """A limit with an amount has no fixed place among lifts, and a bar that meets it could seem to cross it."""
    has_amount = any(limit.baseline == interval.versus and limit.limit for limit in _constraints(problem, interval))
    return interval.lift is not None and not has_amount


def _tone(problem: Problem, interval: Interval) -> Tone:
    position = problem.measures.positions_by_label().get(interval.metric)  # None if it is only reported.
    if interval.low <= 0 <= interval.high:
        return "unsure"
    if position is None:
        return "changed"
    return "better" if problem.measures.signs[position] * interval.difference > 0 else "worse"


def _bar(problem: Problem, means: Floats | None, interval: Interval, as_lift: bool) -> Bar:
    """Its limits are placed by the present means of the arm that it is compared with, and of their baselines."""
    base, tone, limits = interval.versus_mean, _tone(problem, interval), []
    for limit in () if means is None else _constraints(problem, interval):
        assert means is not None
        own = means[problem.tasks.index(interval.task), :, problem.measures.positions_by_label()[interval.metric]]
        relative = 0.0 if limit.baseline is None else limit.times * own[problem.arms.index(limit.baseline)]
        if math.isfinite(relative):
            limits.append(float(relative - base + limit.bound))
    if as_lift and interval.lift is not None and interval.lift_low is not None and interval.lift_high is not None:
        return Bar(
            interval, True, interval.lift_low, interval.lift, interval.lift_high, [x / base for x in limits], tone
        )
    return Bar(interval, False, interval.low, interval.difference, interval.high, limits, tone)


def bars_of(problem: Problem, means: Floats | None, intervals: Sequence[Interval]) -> list[Bar]:
    """For one metric: all as lifts if those suit, and else as differences. Without `means` no limit is marked."""
    as_lift = all(suits_lifts(problem, each) for each in intervals)
    return [_bar(problem, means, each, as_lift) for each in intervals]


def bars_by_metric(problem: Problem, means: Floats, intervals: Sequence[Interval]) -> list[list[Bar]]:
    """With too many bars, arms are left out, and never a metric."""
    by_metric: dict[str, list[Interval]] = {}
    for interval in intervals:
        by_metric.setdefault(interval.metric, []).append(interval)
    return [bars_of(problem, means, own[: max(MOST_BARS // len(by_metric), 1)]) for own in by_metric.values()]


def confidence(delta: float) -> str:
    return f"{100 * (1 - delta):.10g}%"


def on_own_scale(bars: Sequence[Bar]) -> list[Bar]:
    unit = max((abs(x) for bar in bars for x in bar.finite()), default=0.0) or 1.0
    return [replace(bar, unit=unit) for bar in bars]


def view_of(places: Sequence[float]) -> tuple[float, float]:
    """The ends of an axis that shows these places, and zero."""
    least, greatest = min([0.0, *places]), max([0.0, *places])
    room = _ROOM * (greatest - least) or 1.0
    return least - room, greatest + room


class Course(NamedTuple):
    """One comparison, day by day."""

    latest: Bar
    bars: dict[int, Bar]  # By the number of each day that has one on the same scale.

    def view(self) -> tuple[float, float]:
        widths = [bar.high - bar.low for bar in self.bars.values()]
        shown = [bar for bar, width in zip(self.bars.values(), widths, strict=True) if width <= _WIDEST * min(widths)]
        return view_of([x for bar in (*shown, self.latest) for x in bar.finite()])


def courses_of(problem: Problem, days: Sequence[Day], intervals: Sequence[Interval]) -> list[Course]:
    """Of the first few of these intervals, which are the last day's."""
    courses = []
    for interval in intervals[:MOST_COURSES]:
        (latest,) = bars_of(problem, None, [interval])
        own = {
            number: each
            for number, day in enumerate(days)
            for each in day.intervals
            if each.subject == interval.subject
        }
        bars = {number: _bar(problem, None, each, latest.is_lift) for number, each in own.items()}
        courses.append(Course(latest, {number: bar for number, bar in bars.items() if bar.is_lift == latest.is_lift}))
    return [course for course in courses if course.bars]


def of_the_objectives(problem: Problem, intervals: Sequence[Interval]) -> list[Interval]:
    """Or of all the question's metrics, if it has no objective."""
    labels = list(problem.measures.positions_by_label())
    shown = [label for label in labels if problem.measures.objective_on(label) is not None] or labels
    return [each for each in intervals if each.metric in shown]
