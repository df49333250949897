"""Items that come in units, such as questions on one document. A unit is then what a test takes as one observation."""

import numpy as np

from ..._checks import Integers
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


def in_units(grid: Grid, units: Integers) -> Grid:
    """An arm has a unit once it has got to all of its items. One blank among them makes the unit's mean a blank."""
    sizes, (arms, items, columns) = np.bincount(units), grid.values.shape
    ends = np.zeros(len(sizes), np.int64)
    np.maximum.at(ends, units, np.arange(1, items + 1))
    # Only leading units count, so that which ones do cannot depend on their sizes.
    done = np.searchsorted(np.maximum.accumulate(ends), grid.extents, side="right")
    counts = (units < done[:, None])[..., None]
    cells = (np.arange(arms)[:, None, None] * len(sizes) + units[:, None]) * columns + np.arange(columns)
    shape, is_recorded = (arms, len(sizes), columns), counts & ~np.isnan(grid.values)
    values = means_by(cells[is_recorded], int(np.prod(shape)), grid.values[is_recorded]).reshape(shape)
    blanks = np.zeros(shape, np.bool_)
    if grid.blanks is not None:
        blanks.flat[cells[counts & grid.blanks]] = True
    return Grid(values, blanks if blanks.any() else None, sizes)
