"""Small steps that engines take differently, each in a form that all of them can run."""

from typing import Any

import narwhals as nw
import numpy as np

from ..._checks import LIMITS, Floats, within_limit
from ..._errors import inside


def as_number(is_true: nw.Expr) -> nw.Expr:
    """Some engines cast a Boolean to this one type alone."""
    return is_true.cast(nw.Int32)


def boolean_as_double(values: nw.Expr) -> nw.Expr:
    """Null for a blank, which some engines cannot cast, and for text, which SQLite would cast to 0."""
    zero_if_false = nw.when(values == nw.lit(False)).then(0)
    return nw.when(values == nw.lit(True)).then(1).otherwise(zero_if_false).cast(nw.Float64)


def nan_as_null(values: nw.Expr) -> nw.Expr:
    """Some engines cannot ask for NaN. But in none is NaN, or its negative, at most 0."""
    return nw.when((values <= 0) | (values * -1 <= 0)).then(values)


def rounded_to_whole(values: nw.Expr) -> nw.Expr:
    """A sum this large has no fraction. An engine's own rounding may be slow, or go through integers that overflow."""
    return (values + 1.5 * 2.0**52) - 1.5 * 2.0**52


def numbers(found: Any, name: str) -> Floats:
    """A figure of each group of a query's result, with NaN where it has none."""
    return np.asarray(found[name].cast(nw.Float64).to_numpy(), float)


def collected(frame: Any, width: int, what: str) -> Any:
    """A query's result, of `width` numbers a row. One that is too large is refused before all of it has come."""
    found = frame.head(LIMITS["array entries"] // width + 1).collect()
    with inside(f"In {what}"):
        within_limit("array entries", len(found) * width)
    return found
