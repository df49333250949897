"""A column as numbers. What has a type keeps it, and only text is left to be parsed."""

import contextlib
import datetime
import numbers
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from .cells import as_arrow, as_text

_TICKS_IN_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


@dataclass(frozen=True)
class Numbers:
    """A column of measurements, before its text is parsed. Where a row has a typed number, that one counts.

    Attributes:
        typed: The cells that are numbers already, as Arrow floats; None if the column is text.
        text: The other cells, as Arrow text; None if there are none.
        only_booleans: Whether all the typed cells, if there are any, were Booleans.
    """

    typed: Any
    text: Any
    only_booleans: bool


def _number(value: Any) -> float | None:
    """The number that a Python value is, if it is one."""
    if isinstance(value, pa.MonthDayNano) and value.months == 0:  # An interval of SQL.
        return float(value.days * 86_400 + value.nanoseconds / 1e9)
    if isinstance(value, datetime.timedelta):
        return value / datetime.timedelta(seconds=1)
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, np.float32 | np.float16):
        return float(str(value))
    if isinstance(value, float | int | numbers.Real | Decimal | np.bool_):
        try:
            return float(value)
        except OverflowError:
            return None
    return None


def _for_parsing(value: Any, number: float | None) -> Any:
    """A cell that is not a number. A typed 980 is shown too, as it puts the text 1.250 beside it in doubt."""
    if number is None:
        return value
    return int(number) if number.is_integer() and abs(number) > 100 else None


def _numbers_of_list(values: list[Any]) -> Numbers:
    if set(map(type, values)) <= {float, int, type(None)}:
        with contextlib.suppress(pa.ArrowInvalid, OverflowError):  # Arrow refuses to round a large integer.
            return Numbers(pa.array(values, pa.float64()), None, False)
    typed = [_number(value) for value in values]
    text = None
    if any(number is None and value is not None for value, number in zip(values, typed, strict=True)):
        text = as_text(map(_for_parsing, values, typed))
    only_booleans = all(
        isinstance(value, bool | np.bool_) or number is None or number != number
        for value, number in zip(values, typed, strict=True)
    )
    return Numbers(pa.array(typed, pa.float64()), text, only_booleans)


def numbers_of(column: Any) -> Numbers:
    """Durations are in seconds. A value such as a date becomes text, and is refused when that is parsed."""
    cells = as_arrow(column)
    if isinstance(cells, list):
        return _numbers_of_list(cells)
    kind = cells.type
    if kind == pa.string():
        return Numbers(None, cells, True)
    if cells.null_count == len(cells):
        typed = pa.nulls(len(cells), pa.float64())
    elif pa.types.is_duration(kind):
        typed = pc.divide(cells.cast(pa.int64()).cast(pa.float64(), safe=False), _TICKS_IN_A_SECOND[kind.unit])
    elif pa.types.is_float16(kind):
        halves = cells.to_numpy(zero_copy_only=False)
        typed = pa.array(halves.astype(str).astype(float), mask=cells.is_null().to_numpy(zero_copy_only=False))
    elif pa.types.is_float32(kind) or pa.types.is_decimal(kind):
        # The double nearest to the number's own digits. A float32 0.1 that is merely widened exceeds a limit of 0.1.
        typed = cells.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_float64(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        typed = cells.cast(pa.float64(), safe=False)
    else:
        return _numbers_of_list(cells.to_pylist())
    return Numbers(typed, None, pa.types.is_boolean(kind))
