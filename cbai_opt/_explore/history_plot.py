"""A status's history: one comparison's estimate and interval, day by day."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._errors import InputError
from .._intervals import Interval
from .._report.bars import courses_of
from .._runs.status import Status
from .drawing import literal, styles
from .intervals_plot import against, draw_no_comparison, lift_tick, title_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TICKS = 6


def check_has_history(status: Status) -> None:
    if not status.history:
        raise InputError("This status has no history. Name the column of days with --time (time= in Python).")


def draw_history(status: Status, intervals: Sequence[Interval], ax: Axes) -> None:
    """A curve in a band for each of the first few arms, on the first of these intervals' metrics."""
    days = [day.day for day in status.history]
    courses = courses_of(
        status._problem, status.history, [each for each in intervals if each.metric == intervals[0].metric]
    )
    if not courses:
        draw_no_comparison(ax)
        return
    views, latest = [course.view() for course in courses], courses[0].latest
    bottom, top = min(view[0] for view in views), max(view[1] for view in views)
    for course, style in zip(courses, styles(), strict=False):
        low, estimate, high = np.array([(bar.low, bar.estimate, bar.high) for bar in course.bars.values()]).T
        band = np.clip([low, high], 2 * bottom - top, 2 * top - bottom)
        ax.fill_between(list(course.bars), *band, color=style["color"], alpha=0.15, linewidth=0)
        ax.plot(list(course.bars), estimate, marker=".", label=f" {literal(course.latest.interval.arm)}", **style)
    ax.axhline(0, color="black", linewidth=0.8)
    if status.first_stop is not None:
        ax.axvline(days.index(status.first_stop), color="0.45", linestyle=":", label="first stop")
    ticks = range(0, len(days), -(-len(days) // _MOST_TICKS))
    ax.set_xticks(ticks, [literal(days[tick]) for tick in ticks])
    what = against(latest.interval, latest.is_lift)
    ax.set(ylim=(bottom, top), ylabel=literal(f"{latest.interval.metric}: {what}"))
    ax.set_title(title_of(status), fontsize="medium")
    if latest.is_lift:
        ax.yaxis.set_major_formatter(lift_tick)
    ax.legend(frameon=False, fontsize="small")
