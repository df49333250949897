"""What compiled code asks of a model.

A *kernel* is a model's numbers as a NamedTuple. Every model learns from samples (`observe`, `estimate`) and
measures terms. It does so by its own formulas for a star, and through `dual` for any other rows.
"""

from typing import NamedTuple, Protocol

import numpy as np

from .._checks import Floats, Integers
from .._compiled import compiled, dispatched, record
from .._layout import Layout
from .._terms.star import StarTerms


class Kernel(Protocol):
    """What all kernels have."""

    @property
    def layout(self) -> Layout: ...

    @property
    def means(self) -> Floats:
        """Oriented, [task, arm, metric]."""

    @property
    def alternative_size(self) -> int:
        """The most means that move in a term of a star."""


@record
class Alternative(NamedTuple):
    """Work arrays for a closest alternative: which means move, how far, and at what KL divergence."""

    spots: Integers
    shifts: Floats
    divergences: Floats


def new_alternative(size: int) -> Alternative:
    return Alternative(np.zeros(size, np.int64), np.zeros(size), np.zeros(size))


@compiled
def nothing_to_do(kernel: Kernel, counts: Floats, task: int) -> None:
    """For a model with no `prepare` or `estimate`."""


@dispatched
def prepare(kernel: Kernel, counts: Floats, task: int) -> None:
    """Get ready to evaluate this task's terms at these counts."""


@dispatched
def observe(kernel: Kernel, task: int, arm: int, metric: int, row: Floats, repeats: float, count: float) -> None:
    """Take in a row seen `repeats` times, which brings its cell to `count`. Per arm, all metrics are seen."""


@dispatched
def estimate(kernel: Kernel, counts: Floats, task: int) -> None:
    """Bring the means of a task up to date with what was observed, and `prepare` it."""


@dispatched
def closest_in_star(
    kernel: Kernel, star: StarTerms, counts: Floats, task: int, slot: int, out: Alternative, fill: bool
) -> tuple[float, int]:
    """A term's evidence and, if `fill`, how many entries of `out` now hold its closest alternative."""
    raise NotImplementedError


@dispatched
def discounted_in_star(
    kernel: Kernel, star: StarTerms, counts: Floats, task: int, slot: int, metric: int, level: float
) -> float:
    """A term's evidence on one metric, or the WHOLE, less its regret, to be compared with `level`.

    Separable models are never asked for the WHOLE. The proofs are in docs/proofs.md.
    """
    raise NotImplementedError
