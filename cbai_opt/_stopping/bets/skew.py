"""The guard against skew: a large-sample test waits until the estimate of its row is nearly symmetric."""

import math

from ..._compiled import compiled

_MOST_SIGNED, _MOST_UNSIGNED = 0.1, 0.2


@compiled
def skew_of_row(variance: float, signed: float, unsigned: float) -> float:
    """The skew of an estimate with this variance, as a multiple of what is allowed.

    `signed` is the sum of the third cumulants of the arms' parts in it. Those may cancel by luck, so `unsigned`, the
    sum of their sizes, is held to a limit too.
    """
    return max(abs(signed) / _MOST_SIGNED, unsigned / _MOST_UNSIGNED) / variance / math.sqrt(variance)
