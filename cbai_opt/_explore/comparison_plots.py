"""Pictures of a comparison of rules."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from .._errors import InputError, one_of
from .._solvers.bound import bound_kind
from .comparison import Comparison
from .drawing import COLOURS, axes_for, literal, styles

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_UPRIGHT_NAMES = 5


def _has_bound(comparison: Comparison) -> bool:
    """Whether the lower bound can be drawn among numbers of samples."""
    return comparison.instance.sample_cost is None and max(comparison.lower_bounds) < math.inf


def _draw_boxes(comparison: Comparison, column: int, ax: Axes) -> None:
    simulations = [by_delta[column] for by_delta in comparison.simulations]
    labels = [
        literal(rule) + (f"\n({simulation.undecided:,} undecided)" if simulation.undecided else "")
        for rule, simulation in zip(comparison.rules, simulations, strict=True)
    ]
    ax.boxplot(
        [simulation.stopping_times for simulation in simulations],
        tick_labels=labels,
        showmeans=True,
        medianprops={"color": COLOURS[0]},
        meanprops={"markerfacecolor": COLOURS[1], "markeredgecolor": COLOURS[1]},
        flierprops={"marker": ".", "markeredgecolor": "0.45"},
    )
    if len(labels) > _MOST_UPRIGHT_NAMES:
        ax.tick_params(axis="x", labelrotation=30)
    if _has_bound(comparison):
        label = bound_kind(comparison.instance).legend
        ax.axhline(comparison.lower_bounds[column], color="0.45", linestyle=":", label=label)
        ax.legend(frameon=False, fontsize="small")
    ax.set_ylabel(f"samples to stop at δ = {comparison.deltas[column]:g} (triangles: means)")
    ax.set_ylim(bottom=0)


def _draw_means(comparison: Comparison, ax: Axes) -> None:
    order = np.argsort(comparison.deltas)[::-1]
    levels = -np.log(comparison.deltas)[order]
    handles, labels = [], []
    for rule, by_delta, style in zip(comparison.rules, comparison.simulations, styles(), strict=False):
        means = [by_delta[column].mean_stopping_time for column in order]
        errors = np.nan_to_num([by_delta[column].standard_error for column in order])
        labels.append(literal(rule) + (" (some undecided)" if any(each.undecided for each in by_delta) else ""))
        handles.append(ax.errorbar(levels, means, errors, marker="o", markersize=4, capsize=2, **style))
    lines = []
    if _has_bound(comparison):
        lines = ax.plot(levels, np.array(comparison.lower_bounds)[order], color="0.45", linestyle=":", marker="_")
        labels.append(bound_kind(comparison.instance).legend)
    ax.legend([*handles, *lines], labels, frameon=False, fontsize="small")
    ax.set(xlabel="ln(1 / δ)", ylabel="mean samples to stop, with standard error")
    ax.set_ylim(bottom=0)


def draw_comparison(comparison: Comparison, kind: str, ax: Axes | None, delta: float | None = None) -> Axes:
    """Of kind "times", at one delta, or of kind "delta"."""
    kind = one_of(kind, ("times", "delta"), "kind")
    if delta is not None and delta not in comparison.deltas:
        raise InputError(f"delta is {delta!r:.60}, which was not simulated. Give one of {comparison.deltas}.")
    ax = axes_for(ax)
    if kind == "times":
        _draw_boxes(comparison, 0 if delta is None else comparison.deltas.index(delta), ax)
    else:
        _draw_means(comparison, ax)
    return ax
