"""What can be sampled: the arms and tasks, what one sample observes, and what it costs."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _checks as checks
from ._checks import Flags, Floats
from ._errors import InputError, one_of
from ._layout import Layout
from ._measures import Measures


class Split(NamedTuple):
    """The arms' shares, as they were fixed in advance."""

    shares: Floats  # [task, arm]: of its task.
    unserved: tuple[str, ...] = ()  # The arms that were planned a share, and are not in the log.
    is_assumed: bool = False  # Nobody stated it. It is equal, as is usual in a test against a control.


class SharedItems(NamedTuple):
    """The design in which one sample is an arm's result on an item that all the arms share."""

    total: int | None  # The size of the benchmark, or None if the question is about items like these.
    bets_on_ranges: bool = True  # Otherwise every test is a large-sample one.
    results: tuple[Floats, ...] = ()  # By task, oriented [arm, item, metric], if they are all known.
    noisy: tuple[str, ...] = ()  # Metrics that have no fixed outcomes. Their rows are tested as for items like these.


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(1, count + 1)))


def _checked_availability(given: Floats, shape: tuple[int, int]) -> Flags:
    checks.require((given == 0) | (given == 1), given, "available", "Give true or false.")
    available = np.broadcast_to(given == 1, shape).copy()
    has_no_arm = ~available.any(axis=1)
    if has_no_arm.any():
        raise InputError(f"available[{has_no_arm.argmax()}] leaves that task no arm. Give it one, or drop the task.")
    return checks.frozen(available)


class Design:
    """The cells of an instance. The arguments are those of `Instance`, and `separable` is the model's."""

    def __init__(
        self,
        measures: Measures,
        separable: bool,
        sampling: str | None = None,
        arms: Sequence[str] | None = None,
        tasks: Sequence[str] | None = None,
        available: ArrayLike | None = None,
        sample_cost: ArrayLike | None = None,
    ) -> None:
        if sampling is None:
            sampling = "per-metric" if separable else "per-arm"
        self.sampling = one_of(sampling, ("per-metric", "per-arm"), "sampling")
        if self.sampling == "per-metric" and not separable:
            raise InputError("sampling is 'per-metric', but this model sees all metrics at once. Use 'per-arm'.")

        shapes = {
            f"{name}.{key}": shape
            for name, metric in zip(measures.names, measures.metrics, strict=True)
            for key, shape in metric._shapes().items()
        }
        self._arm_names = () if arms is None else checks.names(arms, "arms")
        self._task_names = () if tasks is None else checks.names(tasks, "tasks")
        shapes["tasks"] = (len(self._task_names), None)
        shapes["arms"] = (len(self._arm_names),)
        present = checks.array(True if available is None else available, "available", (0, 1, 2), "[task][arm]")
        axes = "a number, [arm], [task][arm] or [task][arm][metric]"
        costs = checks.array(1 if sample_cost is None else sample_cost, "sample_cost", (0, 1, 2, 3), axes)
        shape = checks.common_shape(shapes | {"available": present.shape, "sample_cost": costs.shape[:2]})
        metrics = len(measures.names)
        checks.within_limit("means (tasks x arms x metrics)", shape[0] * shape[1] * metrics)

        self.available = _checked_availability(present, shape)
        self.weights_shape: tuple[int, ...] = shape
        width = 1
        if self.sampling == "per-metric":
            self.weights_shape, width = (*shape, metrics), metrics
        self.layout = Layout(self.available.copy(), metrics, width, separable)
        self.sample_cost = None if sample_cost is None else costs
        self.costs = self._cell_costs(costs)

    def _cell_costs(self, given: Floats) -> Floats:
        checks.require(given > 0, given, "sample_cost", "Give a positive number.")
        if given.ndim == 3 and given.shape[2] != self.layout.metrics:
            raise InputError(f"sample_cost has {given.shape[2]} metrics, not {self.layout.metrics}. Give one for each.")
        if self.sampling == "per-arm" and given.ndim == 3:
            given = given.sum(axis=2)
        elif self.sampling == "per-metric" and given.ndim < 3:
            given = given[..., None]
        return np.broadcast_to(given, self.weights_shape).flatten()

    @cached_property
    def arms(self) -> tuple[str, ...]:
        return self._arm_names or _numbered(self.weights_shape[1])

    @cached_property
    def tasks(self) -> tuple[str, ...]:
        return self._task_names or _numbered(self.weights_shape[0])

    @cached_property
    def open_cells(self) -> Flags:
        """The cells of the arms that their task has."""
        return np.repeat(self.available.ravel(), self.layout.width)

    def in_task(self, task: int) -> str:
        """The words that place something in a task, if there are several."""
        return f" in task {self.tasks[task]}" if len(self.available) > 1 else ""

    def cells_from(self, values: ArrayLike, place: str) -> Floats:
        """Flat non-negative numbers from ones in the weights' shape, which may lack the task axis."""
        shape = self.weights_shape
        given = checks.array(values, place, (0, 1, 2, 3), f"an array of shape {shape}")
        if shape[2:] == (1,) and given.shape in (shape[:2], shape[1:2]):  # A sole metric needs no axis.
            given = given[..., None]
        if given.ndim not in (0, len(shape) - 1, len(shape)) or given.shape != shape[len(shape) - given.ndim :]:
            raise InputError(f"{place} has shape {given.shape}. Give an array of shape {shape}.")
        checks.require(given >= 0, given, place, "Give 0 or more.")
        return np.broadcast_to(given, shape).ravel() * self.open_cells
