"""What a plan may spend its samples on. A *sample* is of one cell or, where there are actions, of one action."""

import math
from typing import Any, NamedTuple

import numpy as np

from ._checks import Flags, Floats, Integers
from ._shares import NEARLY_MET, ShareLimits


class Budget(NamedTuple):
    """Flat, with an entry for each weight."""

    costs: Floats
    is_open: Flags  # Whether such a sample can be taken.
    limits: ShareLimits | None = None
    observes: Any = None  # Sparse, [action in its task, cell]: the chance of an observation. None without actions.

    def counts(self, samples: Floats) -> Floats:
        """Each cell's expected observations."""
        return samples if self.observes is None else samples @ self.observes

    def per_sample(self, by_cell: Any) -> Any:
        """What one sample is expected to gain, from what an observation of each cell does. Cells are the last axis."""
        return by_cell if self.observes is None else by_cell @ self.observes.T

    def samples_for(self, counts: Floats) -> Floats:
        """Samples whose counts have the size of these, very roughly."""
        if self.observes is None:
            return counts
        supply = self.counts(self.is_open.astype(float))
        needs = self.per_sample(np.divide(counts, supply, out=np.zeros(counts.size), where=supply > 0))
        return np.divide(needs, self.per_sample(np.ones(counts.size)), out=np.zeros(needs.size), where=self.is_open)

    @property
    def widest(self) -> Floats:
        """Samples that are allowed, and are positive wherever any are."""
        return self.is_open.astype(float) if self.limits is None else self.limits.inside

    @property
    def may_starve(self) -> bool:
        """Whether there may be a cell that no allowed sample observes."""
        return self.limits is not None or self.observes is not None

    def nearly_allows(self, samples: Floats) -> bool:
        return self.limits is None or self.limits.breach(samples) <= NEARLY_MET * samples.sum()

    def only(self, chosen: Flags) -> "Budget":
        return self._replace(is_open=self.is_open & chosen)

    def within(self, limits: ShareLimits) -> "Budget":
        return self._replace(limits=limits).only(limits.inside > 0)


def served_in_turn(wanted: Integers, total: int) -> Integers:
    """What each gets of `total`, if those before it get all that they want."""
    return np.diff(np.minimum(wanted.cumsum(), total), prepend=0).reshape(wanted.shape)


def whole_samples(shares: Floats, total: int, turn: int = 0) -> Floats:
    """Whole numbers that sum to `total`, each within 1 of its share. Over many turns, the rounding evens out."""
    offset = (0.5 + turn * (math.sqrt(5) - 1) / 2) % 1
    running = np.cumsum(shares)
    return np.diff(np.minimum(np.floor(running / running[-1] * total + offset), total), prepend=0.0)
