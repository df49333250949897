"""What is known of the range of a column: what was stated, what its type allows, and what it has held."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ._checks import Flags, Floats


@dataclass(frozen=True)
class Range:
    """A proof may rest on `known_ends` alone. The values that were seen never bound those that are to come.

    Attributes:
        low: The stated end, or None. One that was stated to be open is infinite.
        high: Likewise.
        is_boolean: The column's type allows only true and false.
        least: Of the values that were seen.
        greatest: Likewise.
        is_binary: None of them is other than 0 or 1.
    """

    low: float | None = None
    high: float | None = None
    is_boolean: bool = False
    least: float = math.inf
    greatest: float = -math.inf
    is_binary: bool = True

    def _stated_or(self, low: float, high: float) -> tuple[float, float]:
        return low if self.low is None else self.low, high if self.high is None else self.high

    @property
    def stated_ends(self) -> tuple[float, float]:
        return self._stated_or(-math.inf, math.inf)

    @property
    def known_ends(self) -> tuple[float, float]:
        """The stated ends, and else those of the type."""
        return self._stated_or(0.0, 1.0) if self.is_boolean else self.stated_ends

    @property
    def is_bounded(self) -> bool:
        low, high = self.known_ends
        return math.isfinite(high - low)

    @property
    def has_values(self) -> bool:
        return self.least <= self.greatest

    @property
    def looks_binary(self) -> bool:
        """Whether it has held only 0 and 1, and no statement says whether it can hold more."""
        is_stated = self.low is not None and self.high is not None
        return self.has_values and self.is_binary and not is_stated and self.low in (None, 0) and self.high in (None, 1)

    @property
    def ends(self) -> tuple[float, float]:
        """The known ends, with what the values suggest in place of one that is not known."""
        low, high = self.known_ends
        least, greatest = (0.0, 1.0) if self.looks_binary or not self.has_values else (self.least, self.greatest)
        return low if math.isfinite(low) else least, high if math.isfinite(high) else greatest

    def excludes(self, values: Floats) -> Flags:
        low, high = self.known_ends
        return (values < low) | (values > high)

    def having_seen(self, values: Floats) -> Self:
        """After these values too. NaN is a blank."""
        least, greatest = np.fmin.reduce(values, initial=math.inf), np.fmax.reduce(values, initial=-math.inf)
        is_binary = least >= 0 and greatest <= 1 and not ((values > 0) & (values < 1)).any()
        return self + Range(least=float(least), greatest=float(greatest), is_binary=bool(is_binary))

    def __add__(self, later: "Range") -> Self:
        """After the values that another has seen too."""
        return replace(
            self,
            least=min(self.least, later.least),
            greatest=max(self.greatest, later.greatest),
            is_binary=self.is_binary and later.is_binary,
        )


OF_AN_EVENT = Range(is_boolean=True)  # Such as that a value is within a percentile's limit.
