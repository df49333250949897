"""The moments of a row's contrasts so far."""

import math

import numpy as np

from ...._checks import Floats
from ..moments.large_sample import Series


class Contrasts:
    """They are summed around a value near their mean, which would else cancel away their digits."""

    def __init__(self) -> None:
        self.count, self._centre = 0, 0.0
        self._first = self._second = self._third = 0.0

    def add(self, contrasts: Floats) -> None:
        if not np.isfinite(contrasts).all():
            self._first = math.nan
        elif contrasts.size:
            if self.count == 0:
                self._centre = np.partition(contrasts, contrasts.size // 2).item(contrasts.size // 2)
            centred = contrasts - self._centre
            squares = centred * centred
            self.count += contrasts.size
            self._first += float(centred.sum())
            self._second += float(squares.sum())
            self._third += float((squares * centred).sum())

    @property
    def are_known(self) -> bool:
        """False once a blank has stood for an end that is open."""
        return not math.isnan(self._first)

    @property
    def mean(self) -> float:
        return self._centre + self._first / max(self.count, 1)

    @property
    def scatter(self) -> float:
        """Their sum of squares around their mean."""
        return max(self._second - self._first**2 / max(self.count, 1), 0.0)

    @property
    def series(self) -> Series:
        return Series(self.count, self.mean, self.scatter / max(self.count, 1))

    @property
    def third_cumulant(self) -> float:
        first, second, third = (own / max(self.count, 1) for own in (self._first, self._second, self._third))
        return third - 3 * first * second + 2 * first**3
