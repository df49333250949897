"""One task's rows as calls in a shared order. A call that was lost is a blank, and an arm's repeats are averaged."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ... import _checks as checks
from ..._checks import Floats, Integers
from ..._errors import InputError
from ..._problem import Problem
from ..._stopping.data.items.columns import GridColumns
from ..._stopping.data.items.grid import Grid
from ..grouping import means_by, numbered
from ..observations import Observations
from ..schema import Schema
from . import item_order as order
from .item_units import holes_in_units, in_units, units_of_items

_LIMIT = "results (arms x items x metrics)"


class Calls(NamedTuple):
    """The calls of one task that count: its rows, and one more for each call that was lost."""

    arms: Integers
    positions: Integers
    values: dict[str, Floats]  # By column.
    items: int  # How many the task has.
    lost: Integers  # [arm]
    units: Integers | None = None  # By position: a code for its item's unit.


def value_of_a_lost_call(schema: Schema, name: str) -> Floats:
    column = schema.columns[name]
    return column.capped(np.array([np.nan if column.meaning is None else column.meaning]))


def calls_in(rows: Observations, schema: Schema, task: int, is_of_evaluate: bool) -> Calls:
    """The log of `evaluate` has lost no call, and knows its order."""
    if len(rows.tasks) > 1:
        rows = rows.only(rows.flat_arms // len(rows.arms) == task)
    arms, items = rows.flat_arms - task * len(rows.arms), numbered(rows.labels["item"][0])
    shape, needed = (len(rows.arms), int(items.max(initial=0)) + 1), schema.epochs or 1
    checks.within_limit(_LIMIT, shape[0] * shape[1] * len(schema.measures) * len(rows.tasks) * needed)
    cells = arms * shape[1] + items
    repeats = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    _check_sizes(rows, schema, task, repeats)
    has, lost, positions = repeats >= needed, np.zeros(shape, np.bool_), np.arange(shape[1])
    if not is_of_evaluate:
        orders = order.orders_of(arms, items, has_repeats=repeats.max() > 1)
        positions, lost = order.shared_order(orders, shape[1]), order.lost_calls(orders, has)
    elif (recorded := order.recorded_positions(rows)) is not None:
        positions[items] = recorded
        positions = positions.argsort(kind="stable").argsort()
    units = None
    if "unit" in schema.keys:
        units = units_of_items(rows, schema, positions[items], shape[1])
        lost |= holes_in_units(has | lost, positions, units)

    counted = (has | lost).ravel()[cells]
    lost_arms, lost_items = np.repeat(np.argwhere(lost), needed - repeats[lost], axis=0).T
    values = {
        name: np.append(rows.values[name][counted], value_of_a_lost_call(schema, name).repeat(len(lost_arms)))
        for name in schema.columns
    }
    arms, items = np.append(arms[counted], lost_arms), np.append(items[counted], lost_items)
    return Calls(arms, positions[items], values, shape[1], np.bincount(lost_arms, minlength=shape[0]), units)


def _check_sizes(rows: Observations, schema: Schema, task: int, repeats: Integers) -> None:
    if schema.epochs is not None and repeats.max() > schema.epochs:
        raise InputError(
            f'--epochs is {schema.epochs:,}, but the arm "{rows.arms[repeats.max(axis=1).argmax()]}" has '
            f"{repeats.max():,} rows of one item. Give the true number, or name all the columns of the item."
        )
    if schema.total_items is not None and repeats.shape[1] > schema.total_items:
        where = f" in task {rows.tasks[task]}" if len(rows.tasks) > 1 else ""
        raise InputError(
            f"--total-items is {schema.total_items:,}, but the column {schema.labels['item']!r} has "
            f"{repeats.shape[1]:,} items{where}. Give the size of the whole benchmark."
        )


def grid_of(calls: Calls, problem: Problem, dropping: Sequence[str]) -> Grid:
    """`dropping` are the columns whose blanks say nothing."""
    columns = GridColumns(problem)
    shape = len(problem.arms), calls.items, len(columns.names)
    cells, size = calls.arms * shape[1] + calls.positions, shape[0] * shape[1]
    oriented = columns.oriented(np.column_stack([calls.values[name] for name in columns.names]))
    values, blanks = np.empty((size, shape[2])), np.zeros((size, shape[2]))
    for column, (name, own) in enumerate(zip(columns.names, oriented.T, strict=True)):
        is_blank = np.isnan(own)
        blanks[cells[is_blank], column] = name not in dropping
        values[:, column] = means_by(cells[~is_blank], size, own[~is_blank])
    grid = Grid(values.reshape(shape), blanks.reshape(shape) if blanks.any() else None)
    return grid if calls.units is None else in_units(grid, calls.units)
