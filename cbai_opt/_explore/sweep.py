"""`sweep`: H* and the weights over a grid of one or two parameters."""

from __future__ import annotations

import csv
import io
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _checks as checks
from .._checks import Floats
from .._display import Result, Table, plain
from .._errors import InputError
from .._files.text import PathLike, write_atomically
from .._instance import Instance, checked_instance
from .._parallel import map_each
from .._questions.inquiry import Selected
from .._report.arms import answers_in_words, cell_labels
from .._solvers.solve import solve
from .intervals import warn_of_wide_intervals

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _as_text(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def _append_columns(rows: list[list[Any]], values: Floats) -> None:
    for row, own_values in zip(rows, values.reshape(len(rows), -1).tolist(), strict=True):
        row.extend(own_values)


@dataclass(frozen=True, repr=False, eq=False)
class Sweep(Result):
    """Arrays have the grid's axes first. `weights` is None if their shape changes over the grid.

    The last axis of `certified_interval` holds each point's low and high ends, as in its `Solution`.
    """

    grids: dict[str, tuple[Any, ...]]
    characteristic_time: Floats
    weights: Floats | None
    selected: tuple[Selected, ...]  # For each point, with the last parameter changing fastest.
    _answers_in_words: tuple[str, ...]
    _first: Instance
    certified_interval: Floats

    @property
    def best_arms(self) -> tuple[tuple[str | None, ...], ...]:
        """For each point and task, the best feasible arm, or None."""
        return tuple(map(self._first._problem.inquiry.one_arm_each, self.selected))

    @property
    def _answer_key(self) -> str:
        return "best_arms" if self._first._problem.inquiry.question._names_one_arm else "selected"

    def _rows(self) -> Iterator[list[Any]]:
        points = itertools.product(*self.grids.values())
        for point, time, answer in zip(points, self.characteristic_time.flat, self._answers_in_words, strict=True):
            yield [*point, float(time), answer]

    def _blocks(self) -> Iterator[str | Table]:
        yield Table([*self.grids, "H*", self._first._problem.inquiry.question._title.lower()], self._rows())

    def to_dict(self) -> dict[str, Any]:
        keys = ("grids", "characteristic_time", "weights", self._answer_key, "selected", "certified_interval")
        return plain({key: getattr(self, key) for key in keys})

    def to_csv(self, path: PathLike) -> None:
        """A row for each point, with H*, every weight, and the ends of the certified interval."""
        header, rows = [*self.grids, "characteristic_time", self._answer_key], list(self._rows())
        if self.weights is not None:
            header += [f"weight of {label}" for label in cell_labels(self._first._problem)]
            _append_columns(rows, self.weights)
        header += ["certified_low", "certified_high"]
        _append_columns(rows, self.certified_interval)
        text = io.StringIO()
        csv.writer(text).writerows([_as_text(value) for value in row] for row in [header, *rows])
        write_atomically(path, text.getvalue())

    def plot(self, kind: str = "time", ax: Axes | None = None) -> Axes:
        """H* as a curve or a heat map or, with kind "split", the weights as curves."""
        from .drawing import draw_sweep

        return draw_sweep(self.grids, self.characteristic_time, self.weights, self._first, kind, ax)


def sweep(
    make_instance: Callable[..., Instance], /, *, method: str = "direct", n_jobs: int = 1, **grids: Iterable[Any]
) -> Sweep:
    """Solve an instance at every point of a grid.

    Args:
        make_instance: A function from a point's parameters, by keyword, to an instance.
        method: As in `solve`.
        n_jobs: The number of workers, as in joblib.
        **grids: The values of one or two parameters.

    Examples:
        >>> import cbai_opt as cb
        >>> swept = cb.sweep(lambda gap: cb.Instance(cb.Maximize(cb.Gaussian([gap, 0]))), gap=[1, 2])
        >>> swept.certified_interval.round(6).tolist()
        [[8.0, 8.0], [2.0, 2.0]]
    """
    if not callable(make_instance) or len(grids) not in (1, 2):
        raise InputError(
            f"sweep was given {len(grids)} grids. Give a function and one or two, as in sweep(make, gap=[0.1, 0.2])."
        )
    axes = {}
    for name, values in grids.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"The grid {name} is {values!r:.60}. Give a list of values.")
        axes[name] = tuple(itertools.islice(values, checks.LIMITS["grid points"] + 1))
    shape = tuple(map(len, axes.values()))
    checks.within_limit("grid points", math.prod(shape))
    if not all(shape):
        raise InputError(f"The grids have {shape} values. Give each at least one.")

    def instance_at(point: tuple[Any, ...]) -> Instance:
        arguments = dict(zip(axes, point, strict=True))
        try:
            return checked_instance(make_instance(**arguments))
        except InputError as error:  # Not `inside`, which would format every point's arrays.
            raise InputError(f"At {plain(arguments)}: {error}") from None

    def solve_at(point: tuple[Any, ...]) -> tuple[float, Floats, Selected, str, tuple[float, float]]:
        solution = solve(instance_at(point), method=method)
        words = answers_in_words(solution.instance._problem, solution._reported)
        return solution.characteristic_time, solution.weights, solution.selected, words, solution.certified_interval

    points = list(itertools.product(*axes.values()))
    times, weights, selected, words, intervals = zip(*map_each(solve_at, points, n_jobs, "Sweeping"), strict=True)
    warn_of_wide_intervals(intervals, lambda index: f"at {plain(dict(zip(axes, points[index], strict=True)))}")
    stacked_weights = None
    if len({each.shape for each in weights}) == 1:
        stacked_weights = checks.frozen(np.reshape(weights, shape + weights[0].shape))
    return Sweep(
        grids=axes,
        characteristic_time=checks.frozen(np.reshape(times, shape)),
        weights=stacked_weights,
        selected=selected,
        _answers_in_words=words,
        _first=instance_at(points[0]),
        certified_interval=checks.frozen(np.reshape(intervals, (*shape, 2))),
    )
