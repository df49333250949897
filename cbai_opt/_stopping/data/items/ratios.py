"""A row on ratios of means, as a linear row on their numerators and denominators.

One ratio T / W is cleared: a T / W + rest >= b says that a T - (b - rest) W >= 0. That is exact for a fixed limit, and
serves an arm whose denominator is 0 so far. Any other entries are in `rest`, which is expanded to first order around
its estimate, so the row then suits only a large-sample test.
"""

import numpy as np

from ...._terms.rows import Row
from .columns import GridColumns
from .grid import Grid


def cleared_limit(row: Row, columns: GridColumns) -> Row:
    """For a row of one entry."""
    ((arm, metric, coefficient),) = row.entries
    below = [(arm, columns.denominators[metric], -row.bound)] if row.bound else []
    return Row(((arm, metric, coefficient), *below), 0.0, False)


def linearised(row: Row, columns: GridColumns, grid: Grid) -> Row | None:
    """Around the means on the items that the row's arms share. None if those have two denominators of 0."""
    reach = grid.reach(row)
    read = [(arm, own) for arm, metric, _ in row.entries for own in (metric, columns.denominators.get(metric, metric))]
    values = np.array([grid.values[arm, :reach, column] for arm, column in read])
    weights = grid.weights(0, reach) * ~np.isnan(values).any(axis=0)
    if not weights.any():
        return None
    means = dict(zip(read, (np.nan_to_num(values) @ weights / weights.sum()).tolist(), strict=True))
    belows = {
        entry: means[entry[0], columns.denominators[entry[1]]]
        for entry in row.entries
        if entry[1] in columns.denominators
    }
    cleared = min(belows, key=belows.__getitem__)
    scale, rest, constant, entries = belows[cleared], 0.0, 0.0, []
    for entry in row.entries:
        if entry == cleared:
            continue
        (arm, metric, coefficient), below = entry, belows.get(entry, 1.0)
        if not below > 0:
            return None
        estimate, slope = means[arm, metric] / below, scale * coefficient / below
        rest += coefficient * estimate
        entries.append((arm, metric, slope))
        if entry in belows:
            entries.append((arm, columns.denominators[metric], -slope * estimate))
        else:
            constant += slope * estimate
    limit = cleared_limit(Row((cleared,), row.bound - rest, row.strict), columns)
    return Row((*limit.entries, *(entry for entry in entries if entry[2])), constant, False)
