"""A status's intervals, as one bar for each arm and metric."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from .._intervals import Interval
from .._metrics import Constraint
from .._runs.status import Status
from .._stopping.intervals import distinct_metrics
from .drawing import COLOURS, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS = 40
_BETTER, _WORSE, _UNSURE = COLOURS[0], COLOURS[3], "0.45"
_INCHES_A_BAR = 0.36


@dataclass(frozen=True)
class _Bar:
    """An interval and its limits, as lifts or as differences. `unit` is how much of that is 1 on the axis."""

    interval: Interval
    is_lift: bool
    low: float
    estimate: float
    high: float
    limits: list[float]
    unit: float = 1.0

    def finite(self) -> list[float]:
        """The places on the axis that must be in view."""
        return [x / self.unit for x in (self.low, self.estimate, self.high, *self.limits) if math.isfinite(x)]

    def in_words(self, figure: float) -> str:
        return f"{100 * figure + 0.0:+.3g}%" if self.is_lift and math.isfinite(figure) else f"{figure + 0.0:+.3g}"


def shown_intervals(status: Status, task: int, metric: str | None) -> list[Interval]:
    """Those of one metric or, with none named, of all."""
    name = status.instance.tasks[task]
    return [each for each in status.intervals if each.task == name and metric in (None, each.metric)]


def _constraints(status: Status, interval: Interval) -> list[Constraint]:
    measures = status.instance._problem.measures
    own = [limit for position, limit in measures.limits if measures.label(position) == interval.metric]
    return [limit for limit in own if limit.baseline != interval.arm]


def _suits_lifts(status: Status, interval: Interval) -> bool:
    """A limit with an amount has no fixed place among lifts, and a bar that meets it could seem to cross it."""
    has_amount = any(limit.baseline == interval.versus and limit.limit for limit in _constraints(status, interval))
    return interval.lift is not None and not has_amount


def _bar(status: Status, interval: Interval, as_lift: bool) -> _Bar:
    """Its limits are placed by the present means of the arm that it is compared with, and of their baselines."""
    instance = status.instance
    means = status.means[instance.tasks.index(interval.task), :, distinct_metrics(instance._problem)[interval.metric]]
    base = float(means[instance.arms.index(interval.versus)])
    limits = []
    for limit in _constraints(status, interval):
        relative = 0.0 if limit.baseline is None else limit.times * means[instance.arms.index(limit.baseline)]
        if math.isfinite(relative):
            limits.append(float(relative - base + limit.bound))
    if as_lift and interval.lift is not None and interval.lift_low is not None and interval.lift_high is not None:
        return _Bar(interval, True, interval.lift_low, interval.lift, interval.lift_high, [x / base for x in limits])
    return _Bar(interval, False, interval.low, interval.difference, interval.high, limits)


def _bars_by_metric(status: Status, intervals: Sequence[Interval]) -> list[list[_Bar]]:
    """With too many bars, arms are left out, and never a metric."""
    by_metric: dict[str, list[Interval]] = {}
    for interval in intervals:
        by_metric.setdefault(interval.metric, []).append(interval)
    groups = []
    for own in by_metric.values():
        shown = own[: max(MOST_BARS // len(by_metric), 1)]
        as_lift = all(_suits_lifts(status, each) for each in shown)
        groups.append([_bar(status, each, as_lift) for each in shown])
    return groups


def _on_own_scale(bars: Sequence[_Bar]) -> list[_Bar]:
    unit = max((abs(x) for bar in bars for x in bar.finite()), default=0.0) or 1.0
    return [replace(bar, unit=unit) for bar in bars]


def _colour(status: Status, interval: Interval) -> str:
    if interval.low <= 0 <= interval.high:
        return _UNSURE
    sign = status.instance._problem.measures.signs[distinct_metrics(status.instance._problem)[interval.metric]]
    return _BETTER if sign * interval.difference > 0 else _WORSE


def _draw_bars(status: Status, bars: Sequence[_Bar], ax: Axes) -> None:
    finite = [0.0, *(x for bar in bars for x in bar.finite())]
    room = 0.08 * (max(finite) - min(finite)) or 1.0
    left, right = min(finite) - room, max(finite) + room
    marks = []
    for line, bar in enumerate(bars):
        colour, ends = _colour(status, bar.interval), [max(bar.low / bar.unit, left), min(bar.high / bar.unit, right)]
        ax.plot(ends, [line, line], color=colour, linewidth=2.5, solid_capstyle="butt")
        ax.plot(bar.estimate / bar.unit, line, "o", color=colour)
        for end, edge, arrow in ((bar.low, left, "<"), (bar.high, right, ">")):
            if math.isinf(end):
                ax.plot(edge, line, arrow, color=colour, clip_on=False)
        for limit in bar.limits:
            marks += ax.plot([limit / bar.unit] * 2, [line - 0.3, line + 0.3], color="black", linestyle=":")
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_yticks(range(len(bars)), [literal(f"{bar.interval.metric}: {bar.interval.arm}") for bar in bars])
    ax.set(xlim=(left, right), ylim=(len(bars) - 0.4, -0.6))
    if marks:
        ax.legend(marks[:1], ["limit"], frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 0))


def _write_figures(bars: Sequence[_Bar], ax: Axes) -> None:
    """Beside each bar, since no one axis can give them."""
    ax.set_xticks([0], ["0"])
    for line, bar in enumerate(bars):
        text = f"{bar.in_words(bar.estimate)} ({bar.in_words(bar.low)} to {bar.in_words(bar.high)})"
        if bar.limits:
            text += "\nlimit " + " and ".join(map(bar.in_words, bar.limits))
        ax.text(1.03, line, text, transform=ax.get_yaxis_transform(), va="center", fontsize="small")
        if line and bar.interval.metric != bars[line - 1].interval.metric:
            ax.axhline(line - 0.5, color="0.85", linewidth=0.8)


def height_of(intervals: Sequence[Interval]) -> float:
    """The inches that a picture of these needs."""
    metrics = len({each.metric for each in intervals})
    return 1.5 + _INCHES_A_BAR * max(min(len(intervals), MOST_BARS), metrics)


def draw_intervals(status: Status, intervals: Sequence[Interval], ax: Axes) -> None:
    """Lifts where they suit, and else differences. A bar that excludes zero is blue if better, and red if worse."""
    if not intervals:
        ax.text(0.5, 0.5, "There are no two arms to compare yet.", ha="center", transform=ax.transAxes)
        return
    groups = _bars_by_metric(status, intervals)
    are_lifts = all(group[0].is_lift for group in groups)
    has_one_scale = are_lifts or len(groups) == 1
    bars = [bar for group in groups for bar in (group if has_one_scale else _on_own_scale(group))]
    _draw_bars(status, bars, ax)

    title = f"{100 * (1 - status.delta):.10g}% intervals, valid at every look"
    if len(bars) < len(intervals):
        title += f"\n({len(bars)} of {len(intervals):,}, for the first arms)"
    ax.set_title(title, fontsize="medium")
    where = status.instance._problem.design.in_task(status.instance.tasks.index(intervals[0].task))
    label = literal(f'{"lift over" if are_lifts else "difference from"} "{intervals[0].versus}"{where}')
    ax.set_xlabel(label if has_one_scale else f"{label},\neach metric on its own scale")
    if are_lifts:
        ax.xaxis.set_major_formatter(lambda lift, _: f"{100 * lift + 0.0:.6g}%")
    if not has_one_scale:
        _write_figures(bars, ax)
