"""A float32 stands for the number that it prints as. An engine only widens it, which turns 0.1 into 0.10000000149."""

import math

import narwhals as nw
import numpy as np

from ..._metrics import Event
from .portable import rounded_to_whole


def as_printed(widened: nw.Expr, size: float) -> nw.Expr:
    """Printing is slow, so short numbers are found by rounding.

    `size` is that of the column's values. A number of more than seven digits stays within 1e-7 of what it prints as.
    """
    scale = 10.0 ** min(max(6 - math.floor(math.log10(size or 1.0)), 0), 22)
    rounded = rounded_to_whole(widened * scale) / scale
    return nw.when(rounded.cast(nw.Float32).cast(nw.Float64) == widened).then(rounded).otherwise(widened)


def on_widened(event: Event) -> Event:
    """The same event on widened values, which may have crossed the limit that they print as."""
    with np.errstate(over="ignore"):
        nearest = np.float32(event.limit)
    if not event.holds(float(str(nearest))):
        nearest = np.nextafter(nearest, np.float32(-np.inf))
    return Event(float(nearest), at_most=True)
