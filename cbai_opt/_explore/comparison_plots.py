"""Pictures of a comparison of rules."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from .._errors import InputError, one_of
from .._problem import Problem
from .._report.bound import bound_kind
from .._report.rule_comparison import RuleRuns
from .drawing import COLOURS, axes_for, literal, styles

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_UPRIGHT_NAMES = 5


def _has_bound(problem: Problem, bounds: list[float]) -> bool:
    """Whether the lower bound can be drawn among numbers of samples."""
    return problem.design.sample_cost is None and max(bounds) < math.inf


def _draw_boxes(problem: Problem, rules: RuleRuns, column: int, ax: Axes) -> None:
    bounds, shown = [runs.lower_bound for runs in rules[0][1]], [by_delta[column] for _, by_delta in rules]
    labels = [
        literal(rule) + (f"\n({runs.undecided:,} undecided)" if runs.undecided else "")
        for (rule, _), runs in zip(rules, shown, strict=True)
    ]
    ax.boxplot(
        [runs.stopping_times for runs in shown],
        tick_labels=labels,
        showmeans=True,
        medianprops={"color": COLOURS[0]},
        meanprops={"markerfacecolor": COLOURS[1], "markeredgecolor": COLOURS[1]},
        flierprops={"marker": ".", "markeredgecolor": "0.45"},
    )
    if len(labels) > _MOST_UPRIGHT_NAMES:
        ax.tick_params(axis="x", labelrotation=30)
    if _has_bound(problem, bounds):
        label = bound_kind(problem).legend
        ax.axhline(bounds[column], color="0.45", linestyle=":", label=label)
        ax.legend(frameon=False, fontsize="small")
    ax.set_ylabel(f"samples to stop at δ = {shown[0].delta:g} (triangles: means)")
    ax.set_ylim(bottom=0)


def _draw_means(problem: Problem, rules: RuleRuns, ax: Axes) -> None:
    deltas, bounds = [runs.delta for runs in rules[0][1]], [runs.lower_bound for runs in rules[0][1]]
    order = np.argsort(deltas)[::-1]
    levels = -np.log(deltas)[order]
    handles, labels = [], []
    for (rule, by_delta), style in zip(rules, styles(), strict=False):
        means = [by_delta[column].mean_stopping_time for column in order]
        errors = np.nan_to_num([by_delta[column].standard_error for column in order])
        labels.append(literal(rule) + (" (some undecided)" if any(each.undecided for each in by_delta) else ""))
        handles.append(ax.errorbar(levels, means, errors, marker="o", markersize=4, capsize=2, **style))
    lines = []
    if _has_bound(problem, bounds):
        lines = ax.plot(levels, np.array(bounds)[order], color="0.45", linestyle=":", marker="_")
        labels.append(bound_kind(problem).legend)
    ax.legend([*handles, *lines], labels, frameon=False, fontsize="small")
    ax.set(xlabel="ln(1 / δ)", ylabel="mean samples to stop, with standard error")
    ax.set_ylim(bottom=0)


def _draw_errors(rules: RuleRuns, ax: Axes) -> None:
    handles = []
    for (_, by_budget), style in zip(rules, styles(), strict=False):
        figures = sorted((runs.budget or 0, runs.error_rate, *runs.error_interval) for runs in by_budget)
        budgets, rates, low, high = np.array(figures).T
        bars = [rates - low, high - rates]
        handles.append(ax.errorbar(budgets, rates, bars, marker="o", markersize=4, capsize=2, **style))
    ax.legend(handles, [literal(rule) for rule, _ in rules], frameon=False, fontsize="small")
    ax.set(xlabel="budget", ylabel="share of wrong answers, with 95% interval")
    ax.set_ylim(bottom=0)


def draw_comparison(
    problem: Problem, rules: RuleRuns, kind: str | None, ax: Axes | None, delta: float | None = None
) -> Axes:
    """Of kind "times", at one delta, or of kind "delta"; or, under budgets, of kind "budget"."""
    kinds = ("times", "delta") if rules[0][1][0].budget is None else ("budget",)
    kind = one_of(kind or kinds[0], kinds, "kind")
    deltas = tuple(runs.delta for runs in rules[0][1] if runs.budget is None)
    if delta is not None and delta not in deltas:
        raise InputError(f"delta is {delta!r:.60}, which was not simulated. Give one of {deltas}.")
    ax = axes_for(ax)
    if kind == "times":
        _draw_boxes(problem, rules, 0 if delta is None else deltas.index(delta), ax)
    elif kind == "delta":
        _draw_means(problem, rules, ax)
    else:
        _draw_errors(rules, ax)
    return ax
