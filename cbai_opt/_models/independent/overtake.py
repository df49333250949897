"""One mean overtakes another: the least n_u d(mu_u, a) + n_l d(mu_l, b) over b - a >= offset.

All is in raw units, where the *upper* mean falls and the *lower* one rises, by `distance` between them.
"""

from typing import NamedTuple

import numpy as np

from ..._compiled import compiled, inlined
from .families import GAMMA, GAUSSIAN, divergence, ends, variance


class Side(NamedTuple):
    """One of the two means."""

    samples: float
    parameter: float
    mean: float


@compiled
def _fall_with_offset(family: int, upper: Side, lower: Side, distance: float) -> float:
    """How much of the distance the upper mean covers: where the two slopes, n shift / variance, agree."""
    bottom, top = ends(family)
    low, high = max(0.0, distance - (top - lower.mean)), min(distance, upper.mean - bottom)
    if low >= high:  # One of the means is at the end of its family, so the other moves alone.
        return high
    for _ in range(64):
        fall = (low + high) / 2
        rise = distance - fall
        # In units of the distance, since a gamma's variance may underflow.
        unit = distance if family == GAMMA else 1.0
        upper_slope = upper.samples * fall * variance(family, lower.parameter, (lower.mean + rise) / unit)
        lower_slope = lower.samples * rise * variance(family, upper.parameter, (upper.mean - fall) / unit)
        if upper_slope < lower_slope:
            low = fall
        else:
            high = fall
    if low == 0:
        return 0.0
    if high == distance:
        return distance
    return (low + high) / 2


@inlined
def overtake(
    family: int, upper: Side, lower: Side, distance: float, offset: float
) -> tuple[float, float, float, float]:
    """The fall, the rise, and the upper and the lower mean's divergence. `distance` is positive."""
    bottom, top = ends(family)
    if offset >= top - bottom:
        return 0.0, 0.0, np.inf, np.inf
    if family == GAUSSIAN or offset == 0:
        upper_weight, lower_weight = upper.samples, lower.samples
        if family == GAUSSIAN:
            upper_weight *= lower.parameter * lower.parameter
            lower_weight *= upper.parameter * upper.parameter
        elif family == GAMMA:
            upper_weight *= upper.parameter
            lower_weight *= lower.parameter
        unit = distance / (upper_weight + lower_weight)
        fall, rise = unit * lower_weight, unit * upper_weight
        upper_end = lower_end = min(lower.mean + rise, upper.mean)
    else:
        fall = _fall_with_offset(family, upper, lower, distance)
        rise = distance - fall
        upper_end, lower_end = upper.mean - fall, lower.mean + rise
    # Rounding must not carry a mean to the edge of its family, where the divergence is infinite.
    if upper_end <= bottom:
        upper_end = bottom + 2.0**-53 * (upper.mean - bottom)
    if lower_end >= top:
        lower_end = max(top - 2.0**-53 * abs(top), lower.mean)
    upper_kl = divergence(family, upper.parameter, upper.mean, -fall, upper_end)
    lower_kl = divergence(family, lower.parameter, lower.mean, rise, lower_end)
    return fall, rise, upper_kl, lower_kl
