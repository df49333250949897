"""The days of the column that `--time` names, and the rows that count if some are past a horizon."""

import re

import numpy as np

from .._checks import LIMITS, Flags
from .._errors import InputError
from .observations import Observations
from .periods import is_date, periods_of
from .readers.labels import Coded, recoded

_NUMBERED_DAY = re.compile(r"\D*-?\d+\D*")
_FRACTION = re.compile(r"-?\d*[.,]\d+(e[-+]?\d+)?", re.IGNORECASE)
_REMEDY = "Name a column of dates, timestamps or whole day numbers, or leave out --time (time= in Python)."


def days_of(coded: Coded, column: str) -> Coded:
    """In the order of time. It is an error if the labels are no times."""
    codes, names, are_in_order, are_ambiguous = periods_of(coded)
    if are_ambiguous:
        raise InputError(
            f"The dates in the column {column!r}, such as {names[0]!r:.40}, do not show whether the day or the month "
            "comes first, so their order is not known. Write them with the year first, as in 2026-03-02."
        )
    if len(names) > LIMITS["days in a history"]:
        raise InputError(
            f"The column {column!r} has {len(names):,} different times, such as {names[0]!r:.40}, and a history has "
            f"at most {LIMITS['days in a history']:,} days. {_REMEDY}"
        )
    odd = [name for name in names if _FRACTION.fullmatch(name)]
    if not are_in_order:
        odd = [name for name in names if not (is_date(name) or _NUMBERED_DAY.fullmatch(name))] or list(names[:1])
    if odd:
        raise InputError(f"The column {column!r} does not hold times: it has {odd[0]!r:.40}. {_REMEDY}")
    return codes, list(names)


def only_in(coded: Coded, rows: Flags) -> Coded:
    """As if the other rows were blank. A name that only they have is gone."""
    codes = np.where(rows, coded[0], -1)
    is_used = np.bincount(codes[codes >= 0], minlength=len(coded[1])) > 0
    return recoded(codes, is_used.cumsum() - 1), [name for name, used in zip(coded[1], is_used, strict=True) if used]


def units_are_final(rows: Observations) -> bool | None:
    """Whether no unit has rows on two days. One day cannot show that."""
    (units, _), (days, _) = rows.labels["unit"], rows.labels["time"]
    if days.min() == days.max():
        return None
    some_day = np.zeros(units.max() + 1, np.int64)
    some_day[units] = days
    return bool((some_day[units] == days).all())
