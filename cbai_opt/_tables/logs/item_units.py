"""Items that come in units, such as questions on one document. A unit is then what a test takes as one observation."""

import math

import numpy as np

from ..._checks import Flags, Integers
from ..._errors import InputError, flag
from ..._stopping.data.items.grid import Grid
from ..grouping import means_by, numbered
from ..observations import Observations
from ..schema import Schema


def units_of_items(rows: Observations, schema: Schema, positions: Integers, items: int) -> Integers:
    """By position: the number of its item's unit, in the order of the units' first items. `positions` are the rows'."""
    codes, names = rows.labels["unit"]
    units = np.zeros(items, np.int64)
    units[positions] = codes
    if (is_other := units[positions] != codes).any():
        row, (item_codes, item_names) = int(is_other.argmax()), rows.labels["item"]
        both = " ".join(flag("--item", name) for name in (*schema.keys["unit"], *schema.keys["item"]))
        raise InputError(
            f'The item "{item_names[item_codes[row]]}" is in two units of the column {schema.labels["unit"]!r}: '
            f'"{names[codes[row]]}" and "{names[units[positions[row]]]}". If ids begin again in each unit, give {both}.'
        )
    return numbered(units)


def holes_in_units(has: Flags, positions: Integers, units: Integers) -> Flags:
    """[arm, item]: what an arm has passed over in a unit that it began. Without those, arms' means would be unlike."""
    arms, items = np.nonzero(has)
    has_begun = np.zeros((len(has), units.max() + 1), np.bool_)
    has_begun[arms, units[positions[items]]] = True
    last = np.where(has, positions, -1).max(axis=1, keepdims=True)
    return np.asarray(~has & has_begun[:, units[positions]] & (positions < last))


def in_units(grid: Grid, units: Integers) -> Grid:
    """An arm has a unit once it has got to all of its items."""
    sizes, (arms, items, columns) = np.bincount(units), grid.values.shape
    ends = np.zeros(len(sizes), np.int64)
    np.maximum.at(ends, units, np.arange(1, items + 1))
    # Only leading units count, so that which ones do cannot depend on their sizes.
    done = np.searchsorted(np.maximum.accumulate(ends), grid.extents, side="right")
    counts = (units < done[:, None])[..., None]
    cells = (np.arange(arms)[:, None, None] * len(sizes) + units[:, None]) * columns + np.arange(columns)
    is_blank = counts & (np.zeros(cells.shape, np.bool_) if grid.blanks is None else grid.blanks > 0)
    shape, is_known = (arms, len(sizes), columns), counts & ~np.isnan(grid.values) & ~is_blank
    values = means_by(cells[is_known], math.prod(shape), grid.values[is_known]).reshape(shape)
    blanks = np.bincount(cells[is_blank], minlength=values.size).reshape(shape) / sizes[:, None]
    return Grid(values, blanks if blanks.any() else None, sizes)
