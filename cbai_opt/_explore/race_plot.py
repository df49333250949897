"""When each arm dropped out of a race on shared items, and why."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import numpy as np

from .._report.standings import BREAKS, LEADING, NEEDED, SELECTED
from .._runs.status import Status
from .drawing import COLOURS, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ARMS = 60
_INCHES_AN_ARM = 0.22


def _colour_of(standing: str) -> str:
    if standing in (SELECTED, LEADING):
        return COLOURS[2]
    if standing == NEEDED:
        return COLOURS[0]
    return COLOURS[3] if standing.startswith(BREAKS) else "0.7"


def draw_race(status: Status, ax: Axes, task: int, fits_figure: bool) -> None:
    """A bar for each arm, as long as the items that it has done, with its standing written at the end.

    With `fits_figure`, the figure is made as tall as the arms' names need.
    """
    instance, counts = status.instance, status.counts[task]
    present = np.flatnonzero(instance.available[task])
    shown = present[np.argsort(-counts[present], kind="stable")][:_MOST_ARMS].tolist()
    if fits_figure:
        cast("Figure", ax.figure).set_size_inches(9, 1.6 + _INCHES_AN_ARM * len(shown))
    assert status.standings is not None
    standings = [status.standings[task][arm] for arm in shown]
    ax.barh(range(len(shown)), counts[shown], color=[_colour_of(standing) for standing in standings])
    longest = max(int(counts.max()), 1)
    for place, (count, standing) in enumerate(zip(counts[shown], standings, strict=True)):
        is_inside = count > 0.6 * longest
        ax.annotate(
            literal(standing),
            (count, place),
            xytext=(-4 if is_inside else 4, 0),
            textcoords="offset points",
            ha="right" if is_inside else "left",
            va="center",
            fontsize="small",
        )
    ax.set_yticks(range(len(shown)), [literal(instance.arms[arm]) for arm in shown], fontsize="small")
    label = "items done" if status.total_items is None else f"items done, of {status.total_items:,}"
    if status._problem.items is not None and status._problem.items.has_units:
        label = "units done"
    if len(shown) < len(present):
        label += f" (the {len(shown)} arms that went furthest, of {len(present):,})"
    ax.set(xlabel=label, xlim=(0, 1.03 * longest), ylim=(len(shown) - 0.4, -0.6))
    ax.set_title(f"{'Stopped' if status.stop else 'Not decided'} after {status.samples:,} evaluations")
