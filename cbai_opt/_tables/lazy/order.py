"""An engine may return its rows in any order, even that of their results. So no answer may rest on their order."""

import numpy as np

from ..._checks import Flags
from ..._errors import InputError
from ..._problem import Problem
from ..grouping import numbered
from ..logs import item_order
from ..observations import Observations
from ..schema import Schema

_NO_ORDER = "but a lazy frame has no order"
_COLLECT = "Sort it in the order in which the calls were made, and give the collected rows."


def check_order_is_not_needed(rows: Observations, schema: Schema, problem: Problem | None) -> None:
    """For the collected rows of a lazy frame. With a `problem` they are a batch."""
    if not len(rows):
        return
    if schema.kind == "items":
        _check_items(rows, schema, problem)
    elif "unit" in rows.labels and rows.periods is not None and not rows.periods.are_in_order:
        units = numbered(rows.flat_arms // len(rows.arms), rows.labels["unit"][0])
        if numbered(units, rows.periods.codes).max() > units.max():
            raise InputError(
                f"The values of {schema.labels['period']!r} show no order in time, so only the order of the rows could "
                f"tell a unit's first period, {_NO_ORDER}. Write numbers, or dates with the year first."
            )


def _check_items(rows: Observations, schema: Schema, problem: Problem | None) -> None:
    if item_order.is_of_evaluate(rows) and item_order.recorded_positions(rows) is not None:
        return
    if schema.shuffled:
        raise InputError(f"--shuffled says that the rows are in a random order, {_NO_ORDER}. {_COLLECT}")
    has_arm = rows.count() > 0 if problem is None else problem.available
    if not _is_whole(rows, has_arm, schema.epochs or 1):
        raise InputError(
            "Some arm lacks a call on some item. Only the order of the rows could tell a call that was lost from one "
            f"that is still to come, {_NO_ORDER}. {_COLLECT}"
        )


def _is_whole(rows: Observations, has_arm: Flags, epochs: int) -> bool:
    """Whether each item has all its calls, from every arm of its task. `has_arm` is by [task, arm]."""
    tasks = rows.flat_arms // len(rows.arms)
    items = numbered(tasks, rows.labels["item"][0])
    calls = numbered(items, rows.flat_arms)
    repeats = np.bincount(calls)[calls]
    arms = np.bincount(items, 1 / repeats)[items]
    return bool((repeats >= epochs).all() and (np.rint(arms) == has_arm.sum(axis=1)[tasks]).all())
