"""One column of numbers: what its blanks mean, where it is capped, and what range it has."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from .. import _checks as checks
from .._checks import Flags, Floats
from .._errors import InputError, choices
from .._models.nonparametric.metrics import checked_range
from .names import folded, without_per_row
from .options import DROP


@dataclass(frozen=True)
class Column:
    """What is known of a column apart from its values.

    An end of its range is None unless it was stated. One that was stated to be open is infinite.
    """

    name: str
    low: float | None = None
    high: float | None = None
    cap: float | None = None
    boolean: bool = False  # Its type allows only true and false.
    drops_blanks: bool = False  # A blank says nothing about its value.

    def _ends_or(self, low: float, high: float) -> tuple[float, float]:
        return low if self.low is None else self.low, high if self.high is None else self.high

    @property
    def stated_ends(self) -> tuple[float, float]:
        return self._ends_or(-math.inf, math.inf)

    @property
    def known_ends(self) -> tuple[float, float]:
        """The stated ends, and else those of its type. The values that it has held so far never count."""
        return self._ends_or(0.0, 1.0) if self.boolean else self.stated_ends

    @property
    def is_bounded(self) -> bool:
        low, high = self.known_ends
        return math.isfinite(high - low)

    @property
    def range_remedy(self) -> str:
        low, high = self.stated_ends
        return f"The stated range is {low:g} to {high:g}: widen it"

    def excludes(self, values: Floats) -> Flags:
        """Which values lie outside the stated range."""
        low, high = self.stated_ends
        return (values < low) | (values > high)

    def check_meaning(self, meaning: float) -> None:
        """Refuse a value for its blanks that is out of range, even when it is capped."""
        low, high = self.stated_ends
        if meaning < low or (meaning > high and high != self.cap):
            raise InputError(f"A blank {self.name} is said to mean {meaning:g}. {self.range_remedy}.")


@dataclass(frozen=True)
class Range:
    """The range that a column is taken to have, and on what grounds."""

    low: float
    high: float
    grounds: str
    certain: bool  # Both ends are known, and not only observed.
    binary: bool  # It has held nothing but 0 and 1.
    looks_binary: bool = False  # And no statement says whether it can hold more.


def range_of(column: Column, values: Floats) -> Range:
    """The known range, with what these values suggest in place of an end that is not known."""
    values = values[~np.isnan(values)]
    binary = bool(((values == 0) | (values == 1)).all())
    is_stated = column.low is not None and column.high is not None
    looks_binary = binary and not is_stated and column.low in (None, 0) and column.high in (None, 1)
    low, high = column.known_ends
    if column.is_bounded:
        return Range(low, high, "stated" if is_stated else "true or false", True, binary, looks_binary)
    if looks_binary:
        return Range(0.0, 1.0, "only 0 and 1 so far", False, binary, looks_binary)
    grounds = "one end observed" if math.isfinite(low) or math.isfinite(high) else "observed"
    low, high = (
        end if math.isfinite(end) else float(seen) for end, seen in ((low, values.min()), (high, values.max()))
    )
    return Range(low, high, grounds, False, binary)


def by_name(given: Mapping[str, Any] | None, known: Sequence[str], place: str) -> dict[str, Any]:
    """An option's values under the known names that its keys mean: the very name, or else one in another case."""
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"{place} is {given!r:.60}. Give a dict whose keys are column names.")
    known = list(dict.fromkeys(known))
    values: dict[str, Any] = {}
    for key, value in (given or {}).items():
        matches = [name for name in known if name == str(key).strip()]
        matches = matches or [name for name in known if folded(name) == folded(key)]
        matches = matches or [name for name in known if folded(name) == folded(without_per_row(str(key)))]
        if not matches:
            raise InputError(f"{place} names {key!r}, which is not in the question. {choices(key, known)}")
        if len(matches) > 1:
            raise InputError(f"{place} names {key!r}, which could be any of {matches}. Spell it as one of them.")
        if matches[0] in values:
            raise InputError(f"{place} names {matches[0]!r} twice. Give it one value.")
        values[matches[0]] = value
    return values


def meanings_of_blanks(missing: Mapping[str, Any] | None, known: Sequence[str]) -> dict[str, float]:
    """For each column that `missing` names, the number that a blank stands for, or NaN if it is to be dropped."""
    meanings = {}
    for name, meaning in by_name(missing, known, "missing").items():
        if not isinstance(meaning, str):
            meanings[name] = checks.number(meaning, f"The meaning of a blank {name}")
        elif meaning.strip().lower() == DROP:
            meanings[name] = math.nan
        else:
            raise InputError(f"The meaning of a blank {name} is {meaning!r:.40}. Give a number, or {DROP!r}.")
    return meanings


def stated_ends(name: str, ends: Any, cap: float | None) -> tuple[float | None, float | None]:
    """A column's stated range, cut off at its cap. An end may be infinite, which says that it is open."""
    low, high = None, None
    is_pair = isinstance(ends, Sequence) and len(ends) == 2 and all(isinstance(end, Real) for end in ends)
    if is_pair and (ends[0] == -math.inf or ends[1] == math.inf):
        low = -math.inf if ends[0] == -math.inf else checks.number(ends[0], f"The low end of the range of {name}")
        high = math.inf if ends[1] == math.inf else checks.number(ends[1], f"The high end of the range of {name}")
    elif ends is not None:
        low, high = checked_range(ends, f"The range of {name}")
    if cap is None:
        return low, high
    if low is not None and cap <= low:
        raise InputError(f"The cap of {name} is {cap:g}, but its range begins at {low:g}. Give a greater cap.")
    return low, cap if high is None else min(high, cap)
