"""A harness's log as grids. An arm's repeats of an item are averaged, and a call that was lost is a blank."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ... import _checks as checks
from ..._checks import Flags, Floats, Integers
from ..._errors import InputError
from ..._instance import Instance
from ..._metrics import Metric
from ..._models.asymptotic import ASYMPTOTIC
from ..._shared_items.design import SharedItems, instance_on
from ..._shared_items.grid import Grid
from ..._shared_items.ranges import Span
from ..asking import Asked
from ..columns import Range, range_of
from ..notes import notes_on_names
from ..readers.source import Source
from ..rows import Rows, read_rows
from ..schema import Recipe
from ..slips import slips
from . import order
from .repeats import MOST_OTHER_COLUMNS, calls_of, repeats_differ
from .spans import span_of


def read_item_log(source: Source, recipe: Recipe) -> "ItemLog":
    """Where an arm has repeats, the other columns are read too, since one may tell them apart."""
    rows = read_rows(source, recipe, order.columns_of_evaluate(source, recipe))
    is_own = order.is_of_evaluate(rows)
    if np.bincount(calls_of(rows)).max() > 1 and not is_own:
        others = source.other_columns([*recipe.key_columns, *recipe.columns])[:MOST_OTHER_COLUMNS]
        with suppress(InputError):  # A column outside the question is never an error.
            rows = read_rows(source, recipe, others)
    return ItemLog(rows, recipe, is_own)


class _Calls(NamedTuple):
    """The calls of one task that count: its rows, and one more for each call that was lost."""

    arms: Integers
    positions: Integers
    values: dict[str, Floats]
    items: int  # How many the task has.
    lost: Integers  # [arm]


def _averages(cells: Integers, values: Floats, size: int) -> Floats:
    """The mean of the values in each cell, and NaN where there are none. Equal repeats give that very value."""
    cells, values = cells[~np.isnan(values)], values[~np.isnan(values)]
    averages = np.full(size, np.nan)
    averages[cells] = values
    return averages + np.bincount(cells, values - averages[cells], size) / np.maximum(np.bincount(cells, None, size), 1)


@dataclass(frozen=True, eq=False)
class ItemLog:
    """Rows that each name their item, and the question put to them."""

    rows: Rows
    recipe: Recipe
    is_of_evaluate: bool = False  # Then its order is random, and it has lost no call.

    @cached_property
    def asked(self) -> Asked:
        asked = self.recipe.asked.among(self.rows.arms, f"the column {self.recipe.labels['arm']!r}")
        asked.check_per_cents({name: span.low for name, span in self.ranges.items()})
        return asked

    @cached_property
    def ranges(self) -> dict[str, Range]:
        """By column: its range, with what was observed in place of an end that is not known."""
        seen = {name: np.append(self.rows.values[name], self._meaning_of_blank(name)) for name in self._names}
        return {name: range_of(self.rows.columns[name], values) for name, values in seen.items()}

    @property
    def _names(self) -> list[str]:
        return self.recipe.asked.columns

    @cached_property
    def counts(self) -> Integers:
        """[task, arm]: the rows."""
        shape = len(self.rows.tasks), len(self.rows.arms)
        return np.bincount(self.rows.flat_arms, minlength=shape[0] * shape[1]).reshape(shape)

    @cached_property
    def has_fixed_outcomes(self) -> bool:
        """Whether nothing shows that an arm's result on an item may differ from one call to the next."""
        return not repeats_differ(self.rows)

    @property
    def lost_calls(self) -> Integers:
        """By arm."""
        return np.sum([calls.lost for calls in self._calls], axis=0)

    def _spans(self) -> list[Span]:
        seen = {name: values[~np.isnan(values)] for name, values in self.rows.values.items()}
        spans = [span_of(self.rows.columns[name], seen[name]) for name in self._names]
        if self.recipe.model == ASYMPTOTIC:
            return [span._replace(low=-np.inf, high=np.inf, looks_binary=False) for span in spans]
        return spans

    def _ask(self, metrics: Mapping[str, Metric]) -> Instance:
        return self.asked.instance(metrics, self.rows.arms, self.rows.tasks, self.counts > 0)

    @cached_property
    def _calls(self) -> list[_Calls]:
        """By task."""
        tasks = self.rows.flat_arms // len(self.rows.arms)
        return [self._calls_in(self.rows.only(tasks == task)) for task in range(len(self.rows.tasks))]

    def _calls_in(self, rows: Rows) -> _Calls:
        assert rows.items is not None
        recipe, arms, items = self.recipe, rows.flat_arms % len(rows.arms), order.by_first_appearance(rows.items)
        shape = len(rows.arms), int(items.max(initial=0)) + 1
        size = shape[0] * shape[1] * len(self._names) * len(rows.tasks) * (recipe.epochs or 1)
        checks.within_limit("results (arms x items x metrics)", size)
        repeats = np.bincount(arms * shape[1] + items, minlength=shape[0] * shape[1]).reshape(shape)
        if repeats.max() > (recipe.epochs or repeats.max()):
            raise InputError(
                f'--epochs is {recipe.epochs:,}, but the arm "{rows.arms[repeats.max(axis=1).argmax()]}" has '
                f"{repeats.max():,} rows of one item. Give the true number, or name all the columns of the item."
            )
        needed = recipe.epochs or 1
        has, lost, positions = repeats >= needed, np.zeros(shape, np.bool_), np.arange(shape[1])
        if not self.is_of_evaluate:
            orders = order.orders_of(arms, items)
            positions, lost = order.shared_order(orders, shape[1]), order.lost_calls(orders, has)
        elif (recorded := order.recorded_positions(rows)) is not None:
            positions[items] = recorded
            positions = positions.argsort(kind="stable").argsort()

        counted = (has | lost)[arms, items]
        lost_arms, lost_items = np.repeat(np.argwhere(lost), needed - repeats[lost], axis=0).T
        values = {
            name: np.append(rows.values[name][counted], np.full(len(lost_arms), self._meaning_of_blank(name)))
            for name in self._names
        }
        arms, items = np.append(arms[counted], lost_arms), np.append(items[counted], lost_items)
        return _Calls(arms, positions[items], values, shape[1], np.bincount(lost_arms, minlength=shape[0]))

    def _meaning_of_blank(self, name: str) -> float:
        cap = self.rows.columns[name].cap
        return float(np.minimum(self.recipe.meanings.get(name, np.nan), np.inf if cap is None else cap))

    def _grid(self, instance: Instance, task: int, calls: _Calls) -> Grid:
        shape = len(self.rows.arms), calls.items, len(instance.metrics)
        checks.within_limit("results (arms x items x metrics)", shape[0] * shape[1] * shape[2] * len(self.rows.tasks))
        if shape[1] > (self.recipe.total_items or shape[1]):
            raise InputError(
                f"--total-items is {self.recipe.total_items:,}, but the column {self.recipe.labels['item']!r} has "
                f"{shape[1]:,} items{instance._design.in_task(task)}. Give the size of the whole benchmark."
            )
        cells, size = calls.arms * shape[1] + calls.positions, shape[0] * shape[1]
        oriented = instance._measures.orient(np.column_stack([calls.values[name] for name in instance.metrics]))
        values, blanks = np.empty((size, shape[2])), np.zeros((size, shape[2]), np.bool_)
        for metric, name in enumerate(instance.metrics):
            column = oriented[:, metric]
            if not self.rows.columns[name].drops_blanks:
                blanks[cells[np.isnan(column)], metric] = True
            values[:, metric] = _averages(cells, column, size)
        return Grid(values.reshape(shape), blanks.reshape(shape) if blanks.any() else None)

    def _notes(self, instance: Instance) -> tuple[str, ...]:
        rows, observations = self.counts.sum(), calls_of(self.rows).max() + 1
        note = f"Read {rows:,} rows, on {sum(calls.items for calls in self._calls):,} items."
        if observations < rows:
            note += f" An arm's repeats of an item are averaged, which leaves {observations:,} observations."
        caps = [f"{c.name} is capped at {c.cap:g}." for c in self.rows.columns.values() if c.cap is not None]
        return (note, *caps, *notes_on_names(instance.arms, instance.tasks), *self.rows.notes)

    def _with_items(self, instance: Instance, by_task: list[_Calls], total: int | None) -> tuple[Instance, SharedItems]:
        grids = [self._grid(instance, task, calls) for task, calls in enumerate(by_task)]
        items = instance._design.items = SharedItems(grids, self._spans(), total)
        instance.notes = self._notes(instance)
        return instance, items

    def as_recorded(self) -> tuple[Instance, SharedItems]:
        """The question, with no means, and every result. Without fixed outcomes there is no benchmark."""
        total = self.recipe.total_items if self.has_fixed_outcomes else None
        return self._with_items(instance_on(self._ask, self._spans()), self._calls, total)

    def _whole_items(self, calls: _Calls, arms_present: int) -> tuple[_Calls, Floats]:
        """The whole results on the items on which every arm has one, and weights that make each item count once."""
        is_whole = ~np.isnan(list(calls.values.values())).any(axis=0)
        repeats = np.zeros((len(self.rows.arms), calls.items))
        np.add.at(repeats, (calls.arms, calls.positions), is_whole)
        is_shared = (repeats > 0).sum(axis=0) == arms_present
        kept: Flags = is_whole & is_shared[calls.positions]
        if not kept.any():
            raise InputError(
                f"No item in the column {self.recipe.labels['item']!r} has a whole result of every arm. Check that "
                "column, say what a blank means with --missing COLUMN=VALUE, or use decide, which reads every row."
            )
        arms, positions = calls.arms[kept], calls.positions[kept]
        values = {name: values[kept] for name, values in calls.values.items()}
        whole = _Calls(arms, (is_shared.cumsum() - 1)[positions], values, int(is_shared.sum()), calls.lost)
        return whole, 1 / repeats[arms, positions]

    def estimate_without_blanks(self) -> Instance:
        """The instance of the items on which every arm has a whole result."""
        by_task, samples, probabilities = [], [], []
        for calls, arms_present in zip(self._calls, (self.counts > 0).sum(axis=1), strict=True):
            whole, weights = self._whole_items(calls, arms_present)
            table = np.column_stack([whole.values[name] for name in self._names])
            by_arm = [whole.arms == arm for arm in range(len(self.rows.arms))]
            by_task.append(whole)
            samples.append([table[own] for own in by_arm])
            probabilities.append([weights[own] / weights[own].sum() for own in by_arm])
        boxes = [(span.low, span.high) for span in self.ranges.values()]
        instance = instance_on(self._ask, self._spans(), boxes, samples=samples, probabilities=probabilities)
        self._with_items(instance, by_task, self.recipe.total_items)
        if (left_out := self.counts.sum() - sum(len(whole.arms) for whole in by_task)) > 0:
            instance.notes += (
                f"{left_out:,} of those rows were left out, for a blank or an item that some arm lacks.",
            )
        instance.notes += tuple(f"Check the question: {slip}." for slip in slips(instance))
        return instance
