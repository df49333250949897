"""A status's intervals, as one bar for each arm and metric."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._intervals import Interval
from .._report.bars import MOST_BARS, Bar, bars_by_metric, confidence, on_own_scale, view_of
from .._runs.status import Status
from .drawing import COLOURS, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TONES = {"better": COLOURS[0], "worse": COLOURS[3], "changed": "black", "unsure": "0.45"}
_INCHES_A_BAR = 0.36


def shown_intervals(status: Status, task: int, metric: str | None) -> list[Interval]:
    """Those of one metric or, with none named, of all."""
    name = status._problem.tasks[task]
    return [each for each in status.intervals if each.task == name and metric in (None, each.metric)]


def title_of(status: Status) -> str:
    return f"{confidence(status.delta)} intervals, valid at every look"


def against(interval: Interval, as_lift: bool) -> str:
    return f'{"lift over" if as_lift else "difference from"} "{interval.versus}"'


def lift_tick(lift: float, _position: float) -> str:
    return f"{100 * lift + 0.0:.6g}%"


def draw_no_comparison(ax: Axes) -> None:
    ax.text(0.5, 0.5, "There are no two arms to compare yet.", ha="center", transform=ax.transAxes)


def _draw_bars(bars: Sequence[Bar], ax: Axes) -> None:
    left, right = view_of([x for bar in bars for x in bar.finite()])
    marks = []
    for line, bar in enumerate(bars):
        colour, ends = _TONES[bar.tone], [max(bar.low / bar.unit, left), min(bar.high / bar.unit, right)]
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


def _write_figures(bars: Sequence[Bar], ax: Axes) -> None:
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
        draw_no_comparison(ax)
        return
    groups = bars_by_metric(status._problem, status.means, intervals)
    are_lifts = all(group[0].is_lift for group in groups)
    has_one_scale = are_lifts or len(groups) == 1
    bars = [bar for group in groups for bar in (group if has_one_scale else on_own_scale(group))]
    _draw_bars(bars, ax)

    title = title_of(status)
    if len(bars) < len(intervals):
        title += f"\n({len(bars)} of {len(intervals):,}, for the first arms)"
    ax.set_title(title, fontsize="medium")
    where = status._problem.design.in_task(status._problem.tasks.index(intervals[0].task))
    label = literal(against(intervals[0], are_lifts) + where)
    ax.set_xlabel(label if has_one_scale else f"{label},\neach metric on its own scale")
    if are_lifts:
        ax.xaxis.set_major_formatter(lift_tick)
    if not has_one_scale:
        _write_figures(bars, ax)
