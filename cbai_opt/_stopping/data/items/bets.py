"""Bets against one row, on the items that its arms share. The proof is in docs/proofs-tables.md.

For the row a . m >= b, an item's contrast is d = b - a . x, and the row says that its mean is at most 0. If d is never
below -f, then y = 1 + d / f is never negative, and a bet l multiplies the wealth by

    (1 + l y) / (1 + l c),

where c is the greatest mean that the row allows the next y. For items like these, c is 1. For a benchmark of N items
it is (N - the sum of y so far) / (the items left), as in Waudby-Smith and Ramdas (2020), and each
bet grows by the factor N / (the items left).
"""

import math

import numpy as np

from ...._checks import Floats
from ...bets.weights import BETS, single_weights
from ..interface import Finding

_ROUNDING = 1e-9  # A share of a sum that is far above its rounding error, and far below one item.
_MOST_AT_ONCE = 20_000  # Items, to bound the memory.

# Arms mostly agree on an item, so contrasts vary little, and bold bets pay.
_USUAL_BET = 1.5
_IS_USED = (BETS >= 2.0**-10) & (BETS <= 2.0**5)
PAIRED_BETS = BETS[_IS_USED]
PAIRED_WEIGHTS = single_weights(_USUAL_BET)[_IS_USED] / single_weights(_USUAL_BET)[_IS_USED].sum()


class ContrastBets:
    """The wealth of all the bets against a row.

    Args:
        room: f, which is positive and finite.
        total: N, the size of the benchmark, or None for items like these.
    """

    def __init__(self, room: float, total: int | None) -> None:
        self.room, self.total = room, total
        self._count, self._sum = 0, 0.0
        self._logs = np.log(PAIRED_WEIGHTS)

    def add(self, contrasts: Floats) -> None:
        """Take in the contrasts of the next items."""
        for start in range(0, len(contrasts), _MOST_AT_ONCE):
            self._add_scaled(np.maximum(1 + contrasts[start : start + _MOST_AT_ONCE] / self.room, 0.0))

    def _add_scaled(self, scaled: Floats) -> None:
        sums = self._sum + np.cumsum(scaled)
        if self.total is None:
            gains, fair = scaled, np.ones(1)
        else:
            left = self.total - self._count - np.arange(len(scaled))
            allowed = np.maximum(self.total - (sums - scaled), 0.0) / left
            growth = self.total / left  # A false row is further from the truth about the items that are left.
            gains, fair = growth * scaled, growth * allowed
        factors = (1 + gains[:, None] * PAIRED_BETS) / (1 + fair[:, None] * PAIRED_BETS)
        self._logs += np.log(factors).sum(axis=0)
        self._count, self._sum = self._count + len(scaled), float(sums[-1])

    def finding(self) -> Finding:
        """The wealth is infinite once the remaining items cannot save the row."""
        if self.total is not None and self._sum > self.total * (1 + _ROUNDING):
            return Finding(math.inf)
        return Finding(float(np.logaddexp.reduce(self._logs)))
