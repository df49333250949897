"""`from_data`: an instance from a table of observations."""

from typing import Any

import numpy as np

from .._checks import Flags
from .._errors import InputError
from .._instance import Instance
from .._tables.aggregates import advice_on_sums
from .._tables.columns import range_of
from .._tables.dataset import Dataset
from .._tables.items.log import ItemLog, read_item_log
from .._tables.logs.engine import reduced_in_place
from .._tables.logs.instances import estimate_without_blanks
from .._tables.logs.lazy import tallied
from .._tables.logs.log import Log
from .._tables.logs.memory import InMemory
from .._tables.notes import notes_on_names
from .._tables.options import TableOptions, table_options, takes_table_options
from .._tables.rows import Rows, read_rows
from .._tables.schema import Recipe, open_table


@takes_table_options
def from_data(frame_or_path: Any, **options: Any) -> Instance:
    """An instance estimated from rows of observations, sampled per arm.

    Rows with a blank are left out, unless `missing` gives it a value. The instance's `notes` count them, and say
    if they could change the answer.

    Args:
        frame_or_path: A file, a pandas, Polars or Arrow frame, a dict of columns or a list of dicts.
        **options: See TableOptions.

    Examples:
        >>> import cbai_opt as cb
        >>> rows = {"variant": ["a", "a", "b", "b"], "spend": [30, None, 20, 900]}
        >>> options = {"missing": {"spend": 0}, "cap": {"spend": 50}}
        >>> cb.from_data(rows, arm="variant", maximize="spend", **options).means.ravel().tolist()
        [15.0, 35.0]
    """
    data = read_table(frame_or_path, table_options(options, from_data))
    if data.recipe.untestable:
        raise InputError(f"There is no instance, since {advice_on_sums(data.recipe.untestable)}.")
    instance = estimate_without_blanks(data) if isinstance(data, Log) else data.estimate_without_blanks()
    if instance._unserved:
        raise InputError(
            f"split names the arm {instance._unserved[0]!r}, which has no rows, so it would drop out of the "
            "comparison. Add its rows, or take it out of split."
        )
    return instance


def read_table(table: Any, options: TableOptions) -> Dataset | Log | ItemLog:
    """The table's rows or, where the model needs no more, their summaries; with the question that the options ask."""
    source, recipe = open_table(table, options)
    if "item" in recipe.keys:
        return read_item_log(source, recipe)
    if not recipe.needs_rows:
        return Log(recipe, reduced_in_place(source, recipe) or InMemory(read_rows(source, recipe), recipe))
    source, recipe, notes = tallied(source, recipe)
    rows = read_rows(source, recipe)
    rows.notes.extend(notes)
    if recipe.holds_aggregates:
        return _dataset_of(recipe, *rows.at_the_ends())
    return _dataset_of(recipe, rows)


def _dataset_of(recipe: Recipe, rows: Rows, is_rounded: Flags | None = None) -> Dataset:
    asked = recipe.asked.among(rows.arms, f"the column {recipe.labels['arm']!r}")
    shape = len(rows.tasks), len(rows.arms)
    order = np.argsort(rows.flat_arms, kind="stable")
    values = np.empty((len(order), len(asked.columns)))
    for index, name in enumerate(asked.columns):
        values[:, index] = rows.values[name][order]
    columns = [rows.columns[name] for name in asked.columns]
    ranges = list(map(range_of, columns, values.T))
    asked.check_per_cents({name: span.low for name, span in zip(asked.columns, ranges, strict=True)})
    return Dataset(
        model=recipe.model,
        recipe=recipe,
        arms=rows.arms,
        tasks=rows.tasks,
        columns=columns,
        ranges=ranges,
        values=values,
        lengths=np.bincount(rows.flat_arms, minlength=shape[0] * shape[1]).reshape(shape),
        asked=asked,
        notes=(*notes_on_names(rows.arms, rows.tasks), *rows.notes),
        repeats=None if rows.sizes is None else rows.sizes[order],
        is_rounded=None if is_rounded is None else is_rounded[order],
        rounding=rows.rounding,
    )
