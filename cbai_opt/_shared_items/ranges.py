"""What is known of each column's range. Only a stated end, or a Boolean type, counts: an observed end never does."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._checks import Floats
from .._measures import Measures


class Span(NamedTuple):
    """The range that the bets take a column to have."""

    name: str
    low: float
    high: float
    looks_binary: bool = False  # As for a `Metric`,
    stated_ends: tuple[float, float] = (-math.inf, math.inf)  # and so are these.

    @property
    def is_closed(self) -> bool:
        return math.isfinite(self.high - self.low)


def oriented_ends(measures: Measures, spans: Sequence[Span]) -> Floats:
    """[metric, low or high]. A quantile's limit reads a 0/1 metric."""
    by_name = {span.name: (span.low, span.high) for span in spans}
    ends = np.array([by_name[name] for name in measures.names], float)
    ends[list(measures.quantiles)] = (0.0, 1.0)
    return np.sort(ends * measures.signs[:, None], axis=1)
