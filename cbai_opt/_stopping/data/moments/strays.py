"""Units that were seen in several arms. Leaving them out would bias the rest, so a test takes the worst case."""

import numpy as np

from .central import Blocks, CentralMoments, Strays
from .estimates import estimates_of

_MOST_ROUNDS = 20


def with_strays(moments: CentralMoments, strays: Strays, blocks: Blocks, is_least: bool) -> CentralMoments:
    """Each arm with those of its strays that make its estimate least, or greatest.

    A unit raises an estimate if it lies above it, and taking some in moves the estimate, so the choice is made again
    until it stands (Dinkelbach's method for a ratio).
    """
    joined, taken = moments, np.zeros(len(strays.groups), np.bool_)
    for _ in range(_MOST_ROUNDS):
        weights = estimates_of(joined, blocks).weights.reshape(blocks.size, -1)[strays.groups]
        influence = (weights * (strays.quantities - joined.mean[strays.groups])).sum(axis=1)
        wanted = influence < 0 if is_least else influence > 0
        if np.array_equal(wanted, taken):
            break
        taken = wanted
        joined = moments + CentralMoments.of(list(strays.quantities[taken].T), strays.groups[taken], blocks.size, None)
    return joined
