"""How figures are written in a table's cells."""

import numpy as np
from numpy.typing import ArrayLike


def duration(seconds: float) -> str:
    seconds = float(f"{seconds:.3g}")  # Rounding may carry it into the next unit.
    unit, name = (1, "s") if seconds >= 1 else (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs")
    return f"{seconds / unit:.3g} {name}"


def mean_and_error(values: ArrayLike) -> str:
    return f"{np.mean(values):,.0f} ± {np.std(values, ddof=1) / np.sqrt(np.size(values)):,.0f}"


def median_and_range(ratios: ArrayLike) -> str:
    return f"{np.median(ratios):.2f} ({np.min(ratios):.2f} to {np.max(ratios):.2f})"
