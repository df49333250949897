"""Wide certified intervals among many solves. A worker's own warning would never reach the caller."""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .._errors import CertificateWarning
from .._solvers.certificate import is_wide


def warn_of_wide_intervals(intervals: ArrayLike, describe: Callable[[int], str]) -> None:
    """Warn once if any (low, high) is wider than promised. `describe` names a solve from its position."""
    low, high = np.reshape(intervals, (-1, 2)).T
    wide = np.flatnonzero(is_wide(low, high))
    if wide.size:
        first = int(wide[0])
        warnings.warn(
            f"The certificate did not close in {wide.size:,} of {low.size:,} solves. The first is {describe(first)}, "
            f"where H* is only known to lie between {low[first]:.10g} and {high[first]:.10g}.",
            CertificateWarning,
            stacklevel=3,
        )
