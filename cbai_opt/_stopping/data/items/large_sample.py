"""The test of a row's contrasts where no range gives them a floor."""

import numpy as np

from ...._checks import Floats
from ...._report import waits
from ..interface import Finding
from ..moments.large_sample import Series, moment_finding


class LargeSampleContrasts:
    """The moments of the contrasts so far. `name` is their metric's."""

    def __init__(self, name: str, delta: float) -> None:
        self._name, self._delta, self._count, self._centre = name, delta, 0, 0.0
        self._sums = np.zeros(3)  # Of the first three powers of the contrasts, less the centre.

    def add(self, contrasts: Floats) -> None:
        if not np.isfinite(contrasts).all():
            self._sums[:] = np.nan
        elif contrasts.size:
            if self._count == 0:
                self._centre = float(np.median(contrasts))
            self._count += contrasts.size
            self._sums += ((contrasts[:, None] - self._centre) ** np.arange(1, 4)).sum(axis=0)

    def finding(self, least: float) -> Finding:
        """`least` is the contrast of an item that is at the stated ends which most favour the row."""
        if np.isnan(self._sums[0]):
            return Finding(0.0, waits.unbounded_blank(self._name))
        first, second, third = (self._sums / max(self._count, 1)).tolist()
        variance, cumulant = max(second - first**2, 0.0), third - 3 * first * second + 2 * first**3
        return moment_finding(
            Series(self._count, self._centre + first, variance), cumulant, least, self._delta, self._name
        )
