"""Checks on the numbers and names that users pass, and the size limits."""

import math
import numbers
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

LIMITS = {
    "arms": 1_000_000,
    "actions": 100_000,
    "tasks": 100_000,
    "constraints": 50,
    "means (tasks x arms x metrics)": 10_000_000,
    "arms or items given to evaluate": 1_000_000,
    "items in a benchmark": 10**12,
    "epochs": 1_000_000,
    "results (arms x items x metrics)": 50_000_000,
    "terms": 100_000,
    "coefficients in all terms": 10_000_000,
    "levels of nested claims": 100,
    "linear pieces in an expression": 100_000,
    "leaves of a search": 10_000,
    "features": 1_000,
    "cells that share linear coefficients": 50_000,
    "linear coefficients that are estimated together": 3_000,
    "cells under weight constraints": 2_000,
    "cones in a conic program": 2_000_000,
    "array entries": 50_000_000,
    "bytes in an instance file": 200_000_000,
    "bytes in a CSV file": 2_000_000_000,
    "bytes in a row of a CSV file": 100_000_000,
    "values read from a Parquet file": 500_000_000,
    "samples in a batch": 10**12,
    "days in a history": 1_000,
    "segments": 100,
    "runs": 10_000_000,
    "grid points": 1_000_000,
}
LARGEST_MAGNITUDE = 1e100  # Squares and their ratios must not overflow.


def within_limit(what: str, size: int) -> None:
    if size > LIMITS[what]:
        raise InputError(f"Too many {what}: {size:,}, and the limit is {LIMITS[what]:,}. Use fewer.")


def number(value: Any, place: str, *, at_least: float = -math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InputError(f"{place} is {value!r:.60}. Give one number.")
    if not -LARGEST_MAGNITUDE <= float(value) <= LARGEST_MAGNITUDE:
        raise InputError(f"{place} is {value}. Give a finite number, below {LARGEST_MAGNITUDE:g} in size.")
    if float(value) < at_least:
        raise InputError(f"{place} is {value}. Give {at_least:g} or more.")
    return float(value)


def whole_number(value: Any, place: str, *, at_least: int) -> int:
    if number(value, place, at_least=at_least) % 1:
        raise InputError(f"{place} is {value}. Give a whole number.")
    return int(value)


def boolean(value: Any, place: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{place} is {value!r:.60}. Give True or False.")
    return bool(value)


def probability(value: Any, place: str) -> float:
    if not 0 < number(value, place) < 1:
        raise InputError(f"{place} is {value}. Give a number strictly between 0 and 1.")
    return float(value)


def require(holds: Flags, values: NDArray[Any], place: str, remedy: str) -> None:
    """Raise on the first entry of `values` where `holds` is false."""
    if not np.all(holds):
        index = tuple(np.argwhere(~np.asarray(holds))[0])
        raise InputError(f"{place}{''.join(f'[{i}]' for i in index)} is {values[index]}. {remedy}")


def array(value: Any, place: str, dimensions: Sequence[int], axes: str) -> Floats:
    """A read-only copy of finite numbers, with one of the allowed numbers of dimensions."""
    try:
        given = np.asarray(value)
    except ValueError:
        raise InputError(f"{place} has rows of different lengths. Give {axes}, with equal rows.") from None
    if given.dtype.kind not in "biuf":
        raise InputError(f"{place} holds something that is not a number: {value!r:.60}. Give {axes}.")
    if given.ndim not in dimensions or given.size == 0:
        raise InputError(f"{place} has shape {given.shape}. Give {axes}.")
    within_limit("array entries", given.size)
    result = given.astype(np.float64, order="C")
    remedy = f"Give a finite number, below {LARGEST_MAGNITUDE:g} in size."
    require(np.abs(result) <= LARGEST_MAGNITUDE, result, place, remedy)
    return frozen(result)


def per_arm(value: Any, place: str, *, positive: bool = False) -> Floats:
    result = array(value, place, (0, 1, 2), "a number, [arm] or [task][arm]")
    if positive:
        require(result >= 1 / LARGEST_MAGNITUDE, result, place, "Give a positive number.")
    return result


def frozen(values: NDArray[Any]) -> NDArray[Any]:
    values.setflags(write=False)
    return values


def names(given: Any, place: str) -> tuple[str, ...]:
    if isinstance(given, str) or not hasattr(given, "__len__") or len(given) == 0:
        raise InputError(f"{place} is {given!r:.60}. Give a list of names.")
    result = tuple(map(str, given))
    name, times = Counter(result).most_common(1)[0]
    if times > 1:
        raise InputError(f"{place} has the name {name!r} {times} times. Give each its own name.")
    return result


def common_shape(shapes: dict[str, tuple[int | None, ...]]) -> tuple[int, int]:
    """The numbers of tasks and arms, from named shapes (), (arms,) or (tasks, arms); 0 or None is unknown."""
    sizes = []
    for axis, what in ((-2, "tasks"), (-1, "arms")):
        known = [(place, size) for place, s in shapes.items() if len(s) >= -axis and (size := s[axis])]
        for place, size in known:
            if size != known[0][1]:
                raise InputError(
                    f"{place} has {size} {what}, but {known[0][0]} has {known[0][1]}. Give one entry for each."
                )
        if not known and what == "arms":
            raise InputError("Nothing says how many arms there are. Give a mean for each arm, or name the arms.")
        sizes.append(known[0][1] if known else 1)
        within_limit(what, sizes[-1])
    return sizes[0], sizes[1]


def unused(why: str, **options: tuple[object, object]) -> None:
    """Refuse an option that is not at its default. Each is given with that, and `why` follows its value."""
    for name, (given, default) in options.items():
        if given is not default and (default is None or given != default):
            raise InputError(f"{name} is {given!r:.60}, {why}. Leave it out.")


def unused_with_items(**options: tuple[object, object]) -> None:
    """As `unused`, for the options that are for independent samples."""
    unused("which is not for arms that share their items", **options)
