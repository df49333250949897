"""What can be sampled: the arms and tasks, what one sample observes, and what it costs."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks as checks
from ._budget import Budget
from ._checks import Flags, Floats
from ._errors import InputError, one_of
from ._layout import Layout
from ._measures import Measures
from ._ranges import Range
from ._shares import WeightConstraints, share_limits

GAUSSIAN = "gaussian"
ITEM_MODELS = ("nonparametric", GAUSSIAN, "asymptotic")  # For arms that share their items. The first is the default.


class Split(NamedTuple):
    """The arms' shares, as they were fixed in advance."""

    shares: Floats  # [task, arm]: of its task.
    unserved: tuple[str, ...] = ()  # The arms that were planned a share, and are not in the log.
    is_assumed: bool = False  # Nobody stated it. It is equal, as is usual in a test against a control.
    must_hold: bool = False  # A horizon rests on it, though it is only assumed.

    @classmethod
    def equal(cls, available: Flags, must_hold: bool = False) -> "Split":
        return cls(available / available.sum(axis=1, keepdims=True), is_assumed=True, must_hold=must_hold)

    @property
    def is_a_guess(self) -> bool:
        """Whether counts that are plainly of another split may take its place."""
        return self.is_assumed and not self.must_hold


class Ratio(NamedTuple):
    """A metric of shared items that is one column's mean over another's, which is never negative."""

    name: str
    numerator: str
    numerator_range: Range
    denominator: str
    denominator_range: Range


class SharedItems(NamedTuple):
    """The design in which one sample is an arm's result on an item that all the arms share."""

    total: int | None  # The size of the benchmark, or None if the question is about items like these.
    bets_on_ranges: bool = True  # Otherwise every test is a large-sample one.
    results: tuple[Floats, ...] = ()  # By task, oriented [arm, item, metric], if they are all known.
    noisy: tuple[str, ...] = ()  # Metrics that have no fixed outcomes. Their rows are tested as for items like these.
    is_gaussian: bool = False  # The arms' results on an item are jointly Gaussian, but for those that are Booleans.
    has_units: bool = False  # Items are drawn and tested in groups, and counts are of those.
    ratios: tuple[Ratio, ...] = ()

    @classmethod
    def under(cls, model: str, total: int | None) -> "SharedItems":
        """Under one of the `ITEM_MODELS`."""
        return cls(total, bets_on_ranges=model != "asymptotic", is_gaussian=model == GAUSSIAN)


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(1, count + 1)))


def _checked_availability(given: Floats, shape: tuple[int, int]) -> Flags:
    checks.require((given == 0) | (given == 1), given, "available", "Give true or false.")
    available = np.broadcast_to(given == 1, shape).copy()
    has_no_arm = ~available.any(axis=1)
    if has_no_arm.any():
        raise InputError(f"available[{has_no_arm.argmax()}] leaves that task no arm. Give it one, or drop the task.")
    return checks.frozen(available)


def _checked_actions(given: Any) -> tuple[tuple[str, ...], Floats]:
    """Their names, and their chances [action, arm]."""
    rows = list(given.values()) if isinstance(given, Mapping) else given
    chances = checks.array(rows, "actions", (2,), "[action][arm] chances, or a dict from each action's name to its row")
    checks.within_limit("actions", len(chances))
    checks.require((chances >= 0) & (chances <= 1), chances, "actions", "Give a chance from 0 to 1.")
    return checks.names(list(given), "actions") if isinstance(given, Mapping) else _numbered(len(chances)), chances


class Design:
    """The cells of an instance, and its samples. The arguments are those of `Instance`, and `separable` is the model's.

    Counts of observations are in `cells_shape`. Samples, their costs and their shares are in `weights_shape`, which
    differs only under actions.
    """

    KEYS = ("sampling", "arms", "tasks", "available", "sample_cost", "actions", "weight_constraints")

    def __init__(
        self,
        measures: Measures,
        separable: bool,
        sampling: str | None = None,
        arms: Sequence[str] | None = None,
        tasks: Sequence[str] | None = None,
        available: ArrayLike | None = None,
        sample_cost: ArrayLike | None = None,
        actions: ArrayLike | Mapping[str, ArrayLike] | None = None,
        weight_constraints: WeightConstraints | None = None,
    ) -> None:
        if sampling is None:
            sampling = "per-metric" if separable and actions is None else "per-arm"
        self.sampling = one_of(sampling, ("per-metric", "per-arm"), "sampling")
        if self.sampling == "per-metric" and not separable:
            raise InputError("sampling is 'per-metric', but this model sees all metrics at once. Use 'per-arm'.")
        if self.sampling == "per-metric" and actions is not None:
            raise InputError("sampling is 'per-metric', but an action observes all of an arm's metrics. Use 'per-arm'.")
        self.action_names: tuple[str, ...] = ()
        self.chances: Floats | None = None  # [action, arm]
        if actions is not None:
            self.action_names, self.chances = _checked_actions(actions)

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
        shapes["available"] = present.shape
        if self.chances is None:
            shapes["sample_cost"] = costs.shape[:2]
        else:
            shapes["Each row of actions"] = self.chances.shape[1:]
            shapes["sample_cost"] = (len(costs), None) if costs.ndim > 1 else ()
        shape, metrics = checks.common_shape(shapes), len(measures.names)
        checks.within_limit("means (tasks x arms x metrics)", shape[0] * shape[1] * metrics)

        self.available = _checked_availability(present, shape)
        self.cells_shape: tuple[int, ...] = shape
        width = 1
        if self.sampling == "per-metric":
            self.cells_shape, width = (*shape, metrics), metrics
        self.weights_shape = self.cells_shape if self.chances is None else (shape[0], len(self.chances))
        self.layout = Layout(self.available.copy(), metrics, width, separable)
        self.sample_cost = None if sample_cost is None else costs
        self.costs = self._costs(costs)
        self.weight_constraints = weight_constraints
        self.budget = self.budget_under()

    def budget_under(self, *more: WeightConstraints | None) -> Budget:
        """With these constraints on the weights too."""
        budget = Budget(self.costs, self.open_cells) if self.chances is None else self._budget_of(self.chances)
        functions = [each for each in (self.weight_constraints, *more) if each is not None]
        return budget.within(share_limits(functions, self.weights_shape, budget.is_open)) if functions else budget

    def _budget_of(self, chances: Floats) -> Budget:
        """A task has the actions that may observe one of its arms."""
        from scipy import sparse

        tasks = len(self.available)
        checks.within_limit("array entries", tasks * max(len(chances), int(np.count_nonzero(chances))))
        has_actions = self.open_weights.reshape(tasks, -1).any(axis=1)
        if not has_actions.all():
            where = self.in_task(int(has_actions.argmin()))
            raise InputError(f"No action observes any arm{where}. Give some row of actions a chance above 0.")
        observes = sparse.csr_array(sparse.kron(sparse.eye_array(tasks), chances).multiply(self.open_cells))
        observes.eliminate_zeros()
        return Budget(self.costs, self.open_weights, None, observes)

    @property
    def actions(self) -> dict[str, Floats] | None:
        return None if self.chances is None else dict(zip(self.action_names, self.chances, strict=True))

    def _costs(self, given: Floats) -> Floats:
        checks.require(given > 0, given, "sample_cost", "Give a positive number.")
        if self.chances is not None and given.shape not in ((), self.weights_shape[1:], self.weights_shape):
            count = len(self.chances)
            raise InputError(f"sample_cost has shape {given.shape}, and there are {count} actions. Give one for each.")
        if given.ndim == 3 and given.shape[2] != self.layout.metrics:
            raise InputError(f"sample_cost has {given.shape[2]} metrics, not {self.layout.metrics}. Give one for each.")
        if self.sampling == "per-arm" and given.ndim == 3:
            given = given.sum(axis=2)
        elif self.sampling == "per-metric" and given.ndim < 3:
            given = given[..., None]
        return np.broadcast_to(given, self.weights_shape).flatten()

    @cached_property
    def arms(self) -> tuple[str, ...]:
        return self._arm_names or _numbered(self.cells_shape[1])

    @cached_property
    def tasks(self) -> tuple[str, ...]:
        return self._task_names or _numbered(self.weights_shape[0])

    @cached_property
    def open_cells(self) -> Flags:
        """The cells of the arms that their task has."""
        return np.repeat(self.available.ravel(), self.layout.width)

    @cached_property
    def open_weights(self) -> Flags:
        """The samples that exist, whether or not the weight constraints allow them."""
        return self.open_cells if self.chances is None else (self.available @ self.chances.T > 0).ravel()

    @cached_property
    def observed_cells(self) -> Flags:
        """Those that some allowed sample may observe."""
        return self.budget.counts(self.budget.is_open.astype(float)) > 0

    @property
    def observed_arms(self) -> Flags:
        """[task, arm]: those that have only such cells."""
        return np.asarray(self.observed_cells.reshape(*self.available.shape, -1).all(axis=2))

    def has_observed_all(self, counts: NDArray[Any]) -> bool:
        return bool(counts.ravel()[self.observed_cells].all())

    @cached_property
    def evenest(self) -> Floats:
        """Equal weights or, under weight constraints, the allowed ones with the greatest product."""
        limits, is_open = self.budget.limits, self.budget.is_open
        return checks.frozen(is_open / is_open.sum() if limits is None else limits.centre())

    def in_task(self, task: int) -> str:
        """The words that place something in a task, if there are several."""
        return f" in task {self.tasks[task]}" if len(self.available) > 1 else ""

    def weights_from(self, values: ArrayLike, place: str) -> Floats:
        """Flat non-negative numbers from ones in the weights' shape, which may lack the task axis."""
        shape = self.weights_shape
        given = checks.array(values, place, (0, 1, 2, 3), f"an array of shape {shape}")
        if shape[2:] == (1,) and given.shape in (shape[:2], shape[1:2]):  # A sole metric needs no axis.
            given = given[..., None]
        if given.ndim not in (0, len(shape) - 1, len(shape)) or given.shape != shape[len(shape) - given.ndim :]:
            raise InputError(f"{place} has shape {given.shape}. Give an array of shape {shape}.")
        checks.require(given >= 0, given, place, "Give 0 or more.")
        return np.broadcast_to(given, shape).ravel() * self.open_weights
