"""A solution's arms in the plane of two metrics, with arrows to their closest alternatives."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._checks import Floats, Integers
from .._instance import Instance
from .._layout import spot_of
from .._models.alternatives import alternatives_at
from .._report.arms import standing
from .._solvers.solution import Solution
from .._terms.interface import load_term, new_polyhedron
from .drawing import COLOURS, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NAMES = 30
_MOST_ARROWED_TERMS = 40
# Each standing's marker, colour and size.
_MARKS = {
    "best": ("*", 2, 170),
    "selected": ("*", 2, 170),
    "tied": ("P", 5, 55),
    "worse": ("o", 0, 55),
    "left out": ("o", 0, 55),
    "baseline": ("D", 5, 55),
    "infeasible": ("X", 3, 55),
    "both": ("s", 4, 55),
    "": ("o", 0, 55),
}


def _in_plane(values: Floats, across: int, default: Floats | float) -> Floats:
    """[arm, axis] from [arm, metric]. With one metric only, the horizontal axis has the default."""
    points = values[:, [across, 0]]
    if across == 0:
        points[:, 0] = default
    return points


def _axis_label(instance: Instance, metric: int) -> str:
    measures = instance._problem.measures
    uses = [measures.statement(own, role) for own, role in measures.uses if own == metric]
    return literal(", ".join(uses) or measures.label(metric))


def _arrowed_slots(solution: Solution, task: int) -> Integers:
    """The terms that account for most of H*. A star has few enough to show those that do not bind, too."""
    shares = solution._plan.multipliers[:, task].sum(axis=0)
    slots = np.flatnonzero(solution._equal_split_values[task] < np.inf)
    if not solution.instance._problem.is_star:
        slots = slots[shares[slots] > 1e-6 * shares.max()]
    return slots[np.argsort(-shares[slots], kind="stable")[:_MOST_ARROWED_TERMS]]


def _draw_arrows(solution: Solution, ax: Axes, task: int, across: int, points: Floats) -> None:
    model, terms, slots = solution.instance._problem.model, solution._terms, _arrowed_slots(solution, task)
    table = alternatives_at(model.kernel(), solution._plan.counts, terms, np.full(len(slots), task), slots)
    term, first_spot = new_polyhedron(terms), spot_of(model.layout, task, 0, 0)
    style = {"arrowstyle": "->", "color": "0.45", "shrinkA": 0, "shrinkB": 0}
    for index, slot in enumerate(slots):
        shifts = np.zeros(model.shape)
        shifts.flat[table.spots[table.owners == index]] = table.shifts[table.owners == index]
        moves = _in_plane(shifts[task] * model.measures.signs, across, 0.0)
        load_term(terms, model.layout, model.means, task, slot, term)
        for arm in np.unique((term.spots[: term.shape[1]] - first_spot) // model.layout.metrics):
            if moves[arm].any():
                ax.annotate("", points[arm] + moves[arm], points[arm], arrowprops=style)
                ax.update_datalim([points[arm] + moves[arm]])
    ax.plot([], [], color="0.45", linewidth=1, label="to a closest alternative")


def _draw_limits(instance: Instance, ax: Axes, means: Floats, across: int) -> None:
    """`means` is one task's, as they were given."""
    label: str | None = "limit"
    for metric, limit in instance._problem.measures.limits:
        if metric not in (0, across):
            continue
        level = limit.bound
        if limit.baseline is not None:
            level += limit.times * means[instance.arms.index(limit.baseline), metric]
        draw_line = ax.axhline if metric == 0 else ax.axvline
        draw_line(level, color="black", linestyle="--", linewidth=1, label=label)
        label = None


def draw_arms(solution: Solution, ax: Axes, task: int, across: int) -> None:
    """The first metric is drawn upwards, and the metric `across` to the right, unless that is the first too."""
    instance, model = solution.instance, solution.instance._problem.model
    arms, means = np.flatnonzero(instance.available[task]), model.means[task] * model.measures.signs
    points = _in_plane(means, across, np.arange(1.0, len(means) + 1))
    standings = np.array(
        [standing(instance._problem, model.means, solution._reported, task, arm) for arm in arms.tolist()]
    )
    for word, (marker, colour, size) in _MARKS.items():
        if (standings == word).any():
            label = "worse and infeasible" if word == "both" else word or "arm"
            x, y = points[arms[standings == word]].T
            ax.scatter(x, y, s=size, color=COLOURS[colour], marker=marker, label=label, zorder=3)
    shares = solution.weights[task].reshape(len(points), -1).sum(axis=1)
    for arm in arms[np.argsort(-shares[arms])[:MOST_NAMES]]:
        name = literal(instance.arms[arm])
        ax.annotate(name, points[arm], xytext=(6, 6), textcoords="offset points", fontsize="small")
    if solution.cause is None and instance._problem.items is None:  # The arrows are for independent arms.
        _draw_arrows(solution, ax, task, across, points)
    _draw_limits(instance, ax, means, across)

    if across == 0:
        ax.set_xticks([])
    ax.margins(0.15)
    ax.set(xlabel=_axis_label(instance, across) if across else "arm", ylabel=_axis_label(instance, 0))
    ax.set_title(literal(f"H* = {solution.characteristic_time:,.5g}"))
    if len(instance.tasks) > 1:
        ax.set_title(ax.get_title() + literal(f", task {instance.tasks[task]} shown"))
    ax.legend(frameon=False, fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3)
