"""Pictures of solutions and simulations."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._errors import InputError, choices, import_extra, one_of
from .._instance import Instance
from .._problem import Problem
from .._report.bound import bound_kind
from .._runs.simulation import Simulation, Trace
from .._runs.status import Status
from .._solvers.solution import Solution
from .._solvers.solve import solve
from .arms_plot import MOST_NAMES, draw_arms, draw_profile
from .comparison import Comparison
from .drawing import COLOURS, axes_for, draw_shares, literal, styles
from .history_plot import check_has_history, draw_history
from .intervals_plot import draw_intervals, height_of, shown_intervals
from .race_plot import draw_race
from .sweep import Sweep

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PANELS = 12
_HISTORY_HEIGHT = 3.5  # In inches.
_HATCHES = ("", "//", "..", "xx")


def _draw_split(problem: Problem, weights: Any, ax: Axes) -> None:
    """A bar for each of the most sampled arms or actions, divided by metric."""
    design = problem.design
    what, known = ("arm", problem.arms) if design.chances is None else ("action", design.action_names)
    by_arm = weights.reshape(len(problem.tasks) * len(known), -1)
    present = np.flatnonzero(design.open_weights.reshape(by_arm.shape).any(axis=1))
    shown = np.sort(present[np.argsort(-by_arm[present].sum(axis=1), kind="stable")[:MOST_NAMES]])
    left = np.zeros(len(shown))
    for metric, shares in enumerate(by_arm[shown].T):
        ax.barh(
            range(len(shown)),
            shares,
            left=left,
            color=COLOURS[metric % len(COLOURS)],
            hatch=_HATCHES[metric % len(_HATCHES)],
            edgecolor="white",
        )
        left += shares
    tasks, arms = np.divmod(shown, len(known))
    names = [known[arm] for arm in arms]
    if len(problem.tasks) > 1:
        names = [f"{problem.tasks[task]}: {name}" for task, name in zip(tasks, names, strict=True)]
    ax.set_yticks(range(len(shown)), [literal(name) for name in names])
    ax.invert_yaxis()
    ax.set(xlabel="share of the samples", ylabel=f"task: {what}" if len(problem.tasks) > 1 else what)
    if by_arm.shape[1] > 1:
        labels = [f" {literal(name)}" for name in problem.metrics]  # A leading underscore would hide one.
        ax.legend(ax.containers[-len(labels) :], labels, frameon=False, fontsize="small")


def _draw_times(simulations: Sequence[Simulation], ax: Axes) -> None:
    for simulation, style in zip(simulations, styles(), strict=False):
        times = np.sort(simulation.stopping_times[simulation.decided])
        label = simulation.rule
        if simulation.guarantee == "heuristic":
            label += f" ({simulation.threshold}, unproven)"
        ax.step(times, np.arange(1, len(times) + 1) / simulation.runs, where="post", label=label, **style)
    if 0 < simulations[0].lower_bound < np.inf and simulations[0].instance.sample_cost is None:
        label = bound_kind(simulations[0]._problem).legend
        ax.axvline(simulations[0].lower_bound, color="0.45", linestyle=":", label=label)
    ax.set(xlabel="samples", ylabel="share of runs that have stopped", ylim=(0, 1.02))
    ax.set_xlim(left=0)
    ax.legend(frameon=False, fontsize="small", loc="lower right")


def _plot_simulations(simulations: Sequence[Simulation], kind: str | None, ax: Axes | None) -> Axes:
    kind = one_of(kind or "times", ("times", "split"), "kind")
    ax = axes_for(ax)
    if kind == "times":
        _draw_times(simulations, ax)
    else:
        _draw_split(simulations[0]._problem, simulations[0].shares, ax)
    return ax


def _plot_trace(trace: Trace, kind: str | None, ax: Axes | None) -> Axes:
    kind = one_of(kind or "evidence", ("evidence", "split"), "kind")
    ax = axes_for(ax)
    ax.set_xlabel("samples")
    if kind == "split":
        solution = solve(trace.instance, method="direct")
        draw_shares(ax, trace.samples, trace.shares, solution._problem, solution.weights)
        return ax
    label = f"{trace.threshold_name} threshold"
    if not trace.threshold_name.startswith("proven"):
        label += " (unproven)"
    ax.plot(trace.samples, trace.evidence, color=COLOURS[0], label="evidence")
    ax.plot(trace.samples, trace.threshold, color=COLOURS[3], linestyle="--", label=label)
    ax.set_ylabel("nats")
    ax.legend(frameon=False)
    return ax


def _task_shown(problem: Problem, name: str | None) -> int:
    return 0 if name is None else problem.index(name, "task")


def _plot_solution(
    solution: Solution, kind: str | None, ax: Axes | None, task: str | None, constraint: str | None
) -> Axes:
    problem = solution._problem
    if one_of(kind or "arms", ("arms", "split"), "kind") == "split":
        ax = axes_for(ax)
        _draw_split(problem, solution.weights, ax)
        return ax
    shown = _task_shown(problem, task)
    metric = min(1, len(problem.metrics) - 1) if constraint is None else 1 + problem.index(constraint, "constraint")
    ax = axes_for(ax)
    if metric == 0:
        draw_profile(solution, ax, shown)
    else:
        draw_arms(solution, ax, shown, metric)
    return ax


def _plot_status(status: Status, kind: str | None, ax: Axes | None, task: str | None, metric: str | None) -> Axes:
    problem, kinds = status._problem, ("race", "intervals") if status.standings else ("intervals", "history")
    if (kind := one_of(kind or kinds[0], kinds, "kind")) == "race":
        shown, is_new = _task_shown(problem, task), ax is None
        ax = axes_for(ax)
        draw_race(status, ax, shown, fits_figure=is_new)
        return ax
    if metric is not None and metric not in (known := _metrics_of(status)):
        raise InputError(f"There is no metric called {metric!r}. {choices(metric, known)}")
    intervals = shown_intervals(status, _task_shown(problem, task), metric)
    if kind == "history":
        check_has_history(status)
    ax = axes_for(ax, height_of(intervals) if kind == "intervals" else 0.0)
    (draw_history if kind == "history" else draw_intervals)(status, intervals, ax)
    return ax


def _metrics_of(status: Status) -> list[str]:
    """Those of the question, and then those that are only reported."""
    asked = status._problem.measures.positions_by_label()
    return list(dict.fromkeys([*asked, *(each.metric for each in status.intervals)]))


def plot(
    result: Any,
    kind: str | None = None,
    *,
    ax: Axes | None = None,
    task: str | None = None,
    constraint: str | None = None,
    delta: float | None = None,
) -> Axes:
    """Draw a result with matplotlib, which the extra `plot` installs. The first kind listed is the default.

    | Result | Kinds |
    |---|---|
    | a solution or an instance | "arms", "split" |
    | a sweep | "time", "split" |
    | a simulation, or a list of them | "times", "split" |
    | a simulation's trace | "evidence", "split" |
    | a comparison | "times" (boxes), "delta"; or, under budgets, "budget" |
    | a status or a decision | "intervals", and "history" if it was given `time` |
    | one on shared items, such as an evaluation | "race" (when each arm dropped out, and why), "intervals" |

    Args:
        result: What to draw.
        kind: Which picture of it.
        ax: The axes to draw on; by default new ones.
        task: For "arms", "intervals" and "history", the task; by default the first.
        constraint: For "arms", the limited metric; by default the first. For a status, the only metric to show.
        delta: For a comparison's "times", the delta; by default the first.

    Examples:
        >>> import cbai_opt as cb
        >>> cb.plot(cb.example("cbai-easy")).figure.savefig("arms.png")
    """
    if isinstance(result, Comparison):
        return result.plot(kind, ax, delta)
    if isinstance(result, Sweep):
        return result.plot(kind or "time", ax)
    if isinstance(result, Status):
        return _plot_status(result, kind, ax, task, constraint)
    if isinstance(result, Trace):
        return _plot_trace(result, kind, ax)
    if isinstance(result, Instance):
        result = solve(result, method="direct")
    if isinstance(result, Solution):
        return _plot_solution(result, kind, ax, task, constraint)
    several = list(result) if isinstance(result, list | tuple) and result else [result]
    if all(isinstance(each, Simulation) for each in several):
        return _plot_simulations(several, kind, ax)
    raise InputError(
        f"{result!r:.60} cannot be plotted. Give a solution, status, sweep, comparison, simulation or trace."
    )


def figure_for(path: Path) -> Any:
    """An empty figure that needs no screen, once it is sure that it can be saved at this path."""
    figure = import_extra("matplotlib.figure", "plot").Figure(figsize=(11, 4.6), layout="constrained")
    one_of(path.suffix[1:], figure.canvas.get_supported_filetypes(), f"The ending of {path}")
    if not path.parent.is_dir():
        raise InputError(f"{path} cannot be written: there is no such folder. Choose another path.")
    return figure


def save_plot(result: Any, path: Path, kinds: tuple[str | None, ...] = (None, "split")) -> None:
    """Pictures side by side: by default, the result's main one and its split."""
    figure = figure_for(path)
    for ax, kind in zip(figure.subplots(1, len(kinds), squeeze=False)[0], kinds, strict=True):
        plot(result, kind, ax=ax)
    _save(figure, path)


def save_status(status: Status, path: Path) -> None:
    """The intervals of each task and metric, and then any history. A race with no control shows who dropped out."""
    problem, figure = status._problem, figure_for(path)
    if status.standings and status.verdict is None and len(problem.tasks) == 1:
        draw_race(status, axes_for(figure.subplots()), 0, fits_figure=True)
        _save(figure, path)
        return
    metrics: list[str | None] = [*_metrics_of(status)]
    if len(problem.tasks) * len(metrics) > _MOST_PANELS:  # A task's metrics share a panel, so that none is left out.
        metrics = [None]
    places = islice(product(range(len(problem.tasks)), metrics), _MOST_PANELS)
    panels = [shown_intervals(status, task, metric) for task, metric in places]
    heights = [max(map(height_of, panels))] * len(panels) + [_HISTORY_HEIGHT] * bool(status.history)
    figure.set_size_inches(8, sum(heights))
    axes = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for ax, intervals in zip(axes, panels, strict=False):
        draw_intervals(status, intervals, axes_for(ax))
    if status.history:
        draw_history(status, panels[0], axes_for(axes[-1]))
    _save(figure, path)


def _save(figure: Any, path: Path) -> None:
    try:
        figure.savefig(path, dpi=120)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another path.") from None
