"""The non-parametric model's numbers, for compiled code."""

import math
from typing import NamedTuple

from ..._checks import Flags, Floats, Integers
from ..._compiled import compiled
from ..._layout import Layout
from ..._records import record
from .quadratic import Quadratic
from .sketch import Sketcher


@record
class BoxKernel(NamedTuple):
    """Each arm's weighted points, the corners of the box that holds them, and the solvers' work arrays."""

    layout: Layout
    means: Floats
    bottom: Floats
    top: Floats
    # The points [point, metric] of flat arm a are those from starts[a] to ends[a]: all distinct ones, or a sketch.
    points: Floats
    weights: Floats
    starts: Integers
    ends: Integers
    totals: Floats
    is_sketched: Flags  # By flat arm.
    sketcher: Sketcher
    # For a learner, by point of the source: how often it was seen, and where it is kept if its arm is not sketched.
    repeats: Floats
    places: Integers
    sums: Floats
    precision: float
    # Work arrays. `warm` [task, arm, alone] keeps each term's last dual solution.
    warm: Floats
    qp: Quadratic
    dual: Floats
    trial: Floats
    gaps: Floats
    centred: Floats
    tallies: Floats
    moved: Floats
    alternative_size: int

    def expected_turns(self) -> int:
        """Newton's method solves a small program for each arm, and passes over its points, many times."""
        return 3_000 * self.starts.size + 150 * int((self.ends - self.starts).sum())


@compiled
def support(kernel: BoxKernel, task: int, arm: int) -> tuple[int, int, float]:
    """The arm's first point, the one after its last, and what turns a weight into a probability."""
    flat = task * kernel.means.shape[1] + arm
    return kernel.starts[flat], kernel.ends[flat], 1 / kernel.totals[flat]


@compiled
def spread_at(t: float, probability: float, lost: float, excess: float) -> float:
    """A point's p (ln(1 + t) - t / (1 + t)), in the form that does not cancel.

    The caller already has `lost`, which is p t / (1 + t), and `excess`, which is t - ln(1 + t).
    """
    if abs(t) < 1:
        return lost * t - probability * excess
    return probability * math.log1p(t) - lost
