"""Where things are in the flat arrays of compiled code.

A *spot* is one mean: a flat index into [task, arm, metric]. A *cell* is what one sample draws from: a spot
under per-metric sampling, and a (task, arm) under per-arm sampling. Counts are flat, one for each cell.
"""

from typing import Any, NamedTuple

from ._checks import Flags
from ._compiled import compiled, record

Index = Any  # An integer or, in Python, an array of them.


@record
class Layout(NamedTuple):
    """The shape of an instance."""

    available: Flags  # [task, arm]
    metrics: int
    width: int  # Cells of an arm: one for each metric, or one in all.
    separable: bool  # Whether an arm's divergence is a sum over its metrics.


@compiled
def cell_of(layout: Layout, task: Index, arm: Index, metric: int) -> int:
    first = (task * layout.available.shape[1] + arm) * layout.width
    if layout.width == 1:
        return first
    return first + metric


@compiled
def spot_of(layout: Layout, task: int, arm: int, metric: int) -> int:
    return (task * layout.available.shape[1] + arm) * layout.metrics + metric


@compiled
def place_of(layout: Layout, spot: int) -> tuple[int, int, int]:
    """A spot's task, arm and metric."""
    flat_arm, metric = divmod(spot, layout.metrics)
    task, arm = divmod(flat_arm, layout.available.shape[1])
    return task, arm, metric


@compiled
def cell_at(layout: Layout, spot: Index) -> Index:
    """The cell whose samples observe this mean."""
    if layout.width == 1:
        return spot // layout.metrics
    return spot
