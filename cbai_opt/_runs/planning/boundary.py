"""Where the bets against "the leader trails these rivals" reach their level.

Given the counts, the log wealth is nearly a function of the *evidence*: the log likelihood ratio against
equal means. So a boundary is the evidence that is needed at each count of the leader and of its rivals.
"""

import math
from itertools import product
from typing import Any

import numpy as np

from ..._checks import Floats, Integers
from ..._stopping.bets.wealth import FIRST, SECOND, THIRD, against_two_means, against_two_rivals, new_wealth
from ..._stopping.bets.weights import Weights
from .outcomes import Outcome

Sides = tuple[Any, Any]  # Numbers or arrays: the leader's, and those of its rival or of two rivals together.

_POINTS = 64  # Along each side of the grid, whose counts are the powers of 2.
_USUAL_REGRET = 1.5  # The evidence less the log wealth, as a first guess.
_PRECISION = 0.3  # Of the log wealth. What is left is corrected at the rate of one nat for one.
_MOST_STEPS = 8


def evidence_by_side(outcome: Outcome, counts: Sides, sums: Sides) -> Sides:
    """Each side's part of the evidence against the two having the same mean."""
    pooled = (sums[0] + sums[1]) / (counts[0] + counts[1])
    leader, rival = (counts[side] * outcome.divergence(sums[side] / counts[side], pooled) for side in (0, 1))
    return leader, rival


class Boundary:
    """For a leader and one rival, or two. A point of the grid is worked out when a test first comes near it."""

    def __init__(self, outcome: Outcome, weights: Weights, level: float, rivals: int) -> None:
        self.level = level
        self._outcome, self._weights, self._rivals = outcome, weights, rivals
        self._wealth = new_wealth()
        self._grid = np.full((_POINTS, _POINTS), np.nan)

    def needed(self, leader_counts: Floats, rival_counts: Floats) -> Floats:
        """The evidence that stops, where the rivals have these counts together.

        The bets do best where the two counts are equal. So it is interpolated along that ridge, and across it.
        """
        along, across = np.log2(rival_counts), np.log2(leader_counts / rival_counts)
        needed = np.zeros(along.shape)
        for (step, share), (offset, offset_share) in product(_neighbours(along), _neighbours(across)):
            needed += share * offset_share * self._at(np.maximum(step + offset, 0), step)
        return needed

    def _at(self, leader_points: Integers, rival_points: Integers) -> Floats:
        is_new = np.isnan(self._grid[leader_points, rival_points])
        for leader, rival in set(zip(leader_points[is_new].tolist(), rival_points[is_new].tolist(), strict=True)):
            self._grid[leader, rival] = self._find(2.0**leader, 2.0**rival)
        return self._grid[leader_points, rival_points]

    def _find(self, leader_count: float, rival_count: float) -> float:
        """Search for the lead at which the bets just pass, and return its evidence."""
        outcome, counts, total = self._outcome, (leader_count, rival_count), leader_count + rival_count
        variance = outcome.variance(outcome.means).max() * total / (leader_count * rival_count)
        lead = math.sqrt(2 * (self.level + _USUAL_REGRET) * variance)
        for _ in range(_MOST_STEPS):
            leader, rival = outcome.typical_means(lead, leader_count / total)
            evidence = sum(evidence_by_side(outcome, counts, (leader_count * leader, rival_count * rival)))
            shortfall = self.level - self._log_wealth(counts, (leader, rival))
            if abs(shortfall) < _PRECISION:
                break
            lead = (leader - rival) * math.sqrt(max(1 + shortfall / evidence, 0.25))  # Evidence goes with its square.
        return evidence + shortfall

    def _log_wealth(self, counts: Sides, means: Sides) -> float:
        """The kernels are called as plain Python, so nothing is compiled."""
        lead = means[0] - means[1]
        with np.errstate(all="ignore"):
            self._outcome.load(self._wealth, FIRST, counts[0], means[0])
            for position in (SECOND, THIRD)[: self._rivals]:
                self._outcome.load(self._wealth, position, counts[1] / self._rivals, means[1])
            if self._rivals == 1:
                return against_two_means(self._wealth, self._weights, lead)
            return against_two_rivals(self._wealth, self._weights, lead, lead)


def _neighbours(places: Floats) -> list[tuple[Integers, Floats]]:
    """The whole numbers on each side of the places, with their shares in a linear interpolation."""
    below, above = np.floor(places).astype(np.int64), np.ceil(places).astype(np.int64)
    return [(below, 1 - (places - below)), (above, places - below)]
