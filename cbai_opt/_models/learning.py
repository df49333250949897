"""Giving observations to a model's kernel."""

from .._checks import Floats, Integers
from .._compiled import compiled, entry_point
from .interface import Kernel, estimate, observe


@compiled
def place_of_cell(kernel: Kernel, cell: int) -> tuple[int, int, int]:
    """A cell's task, arm and first metric."""
    flat, metric = divmod(cell, kernel.layout.width)
    task, arm = divmod(flat, kernel.means.shape[1])
    return task, arm, metric


@compiled
def take_in(kernel: Kernel, counts: Floats, cell: int, values: Floats, repeats: float) -> None:
    task, arm, metric = place_of_cell(kernel, cell)
    counts[cell] += repeats
    observe(kernel, task, arm, metric, values, repeats, counts[cell])


@entry_point
def absorb(kernel: Kernel, counts: Floats, cells: Integers, values: Floats, repeats: Floats) -> None:
    """Take in many observations [observation, metric], and bring every mean up to date."""
    for index in range(cells.size):
        take_in(kernel, counts, cells[index], values[index], repeats[index])
    for task in range(kernel.means.shape[0]):
        estimate(kernel, counts, task)
