"""Constraints as text: "cost <= 0.5", "p95(latency) <= 300" or "kept >= control - 1%".

The text is matched, never evaluated.
"""

import math
import numbers
import re
from decimal import Decimal
from typing import Any, NamedTuple

from .._errors import InputError

_OPERATOR = re.compile("<=|>=|\u2264|\u2265")
_QUOTED_NAME = re.compile(r"""\s*(p[0-9.]+\s*\(\s*)?([`'"]).*?\2(?=\s*[)<>\u2264\u2265])""", re.IGNORECASE | re.DOTALL)
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_QUANTILE = re.compile(r"p([0-9]+(?:\.[0-9]+)?)\s*\((.*)\)", re.IGNORECASE | re.DOTALL)
_LONGEST = 1_000
_UNSIGNED = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?"
# One part of a relative limit, in lower case: a sign, and then an amount, a per cent, or a multiple of the control.
_PART = re.compile(
    rf"\s*(?P<sign>[+-]?)\s*(?:control(?:\s*\*\s*(?P<factor>{_UNSIGNED})\s*(?P<factor_per_cent>%)?)?"
    rf"|(?P<number>{_UNSIGNED})\s*(?P<per_cent>%)?(?P<of_control>\s*(?:\*|x|of)?\s*control)?)\s*"
)
_TYPESET = str.maketrans({"\u2212": "-", "\u2013": "-", "\u00d7": "*"})


class Statement(NamedTuple):
    """One limit. If it is relative, it is `times` the control's mean, plus `limit`."""

    subject: str  # The left side, as written.
    column: str
    level: float | None
    at_most: bool
    limit: float
    times: float | None = None
    has_per_cent: bool = False
    source: str = ""  # What the user wrote, to begin a sentence with.
    tolerance: float = 0.0
    is_margin: bool = False


def parse_number(text: str, place: str) -> float:
    """A plain finite number. `place` says where the text came from, for the error."""
    if not _NUMBER.fullmatch(text.strip()) or math.isinf(float(text)):
        raise InputError(f"In {place}, {text.strip()!r:.40} is not a number. Write a plain one, such as 0.05 or 1200.")
    return float(text)


def _unquoted(name: str) -> str:
    name = name.strip()
    return name[1:-1] if len(name) > 1 and name[0] == name[-1] and name[0] in "`'\"" else name


def _operators(text: Any) -> list[re.Match[str]]:
    """The comparison signs in the text, but for those inside a quoted column name."""
    if not isinstance(text, str) or len(text) > _LONGEST:
        return []
    quoted = _QUOTED_NAME.match(text)
    return list(_OPERATOR.finditer(text, quoted.end() if quoted else 0))


def _relative_limit(text: str, source: str) -> tuple[float, float, bool]:
    """A limit's amount, its multiple of the control's mean, and whether it has a per cent, which is of that mean."""
    text, position = text.lower().translate(_TYPESET), 0
    amount, times, has_per_cent = Decimal(0), Decimal(0), False  # In decimals, 1 - 7% is 0.93 exactly.
    while position < len(text):
        part = _PART.match(text, position)
        if part is None or (position > 0 and not part["sign"]) or text.count("control") > 1:
            raise InputError(
                f'{source} cannot be read. Write a limit that is relative to the control as in "1.05 * control + 0.001"'
                ' or "control - 1%".'
            )
        value = Decimal(repr(parse_number(part["sign"] + (part["number"] or part["factor"] or "1"), repr(text))))
        if part["per_cent"] or part["factor_per_cent"]:
            times, has_per_cent = times + value / 100, True
        elif "control" in part[0]:
            times += value
        else:
            amount += value
        position = part.end()
    if times <= 0:
        raise InputError(f"{source} is {float(times):g} times the control's mean. Give a positive multiple.")
    return float(amount), float(times), has_per_cent


def parse_amount(given: Any, name: str) -> tuple[float, bool]:
    """A number, or text such as "0.005" or "2%", and whether it is a per cent. A per cent is divided by 100."""
    text = repr(float(given)) if isinstance(given, numbers.Real) and not isinstance(given, bool) else str(given).strip()
    number = text.removesuffix("%").strip()
    if not _NUMBER.fullmatch(number) or math.isinf(float(number)):
        raise InputError(f'{name} is {given!r:.40}. Give an amount such as 0.005, or a per cent such as "2%".')
    if number == text:
        return float(number), False
    return float(Decimal(repr(float(number))) / 100), True


def margin_statement(margin: Any, column: str, maximizes: bool) -> Statement:
    """The limit that an arm be better than the control by this amount, or per cent. A negative one lets it be worse."""
    size, is_per_cent = parse_amount(margin, "margin")
    change = size if maximizes else -size
    if is_per_cent and change <= -1:
        raise InputError(
            f"margin is {margin!r}, which would leave nothing of the control's mean. It is how much better than the "
            "control an arm must be, or how much worse it may be if it is negative: give less than 100%."
        )
    source = f"The margin of {margin}"
    statement = Statement(column, column, None, not maximizes, change + 0.0, 1.0, source=source, is_margin=True)
    if is_per_cent:
        return statement._replace(limit=0.0, times=float(1 + Decimal(repr(change))), has_per_cent=True)
    return statement


def parse_statement(text: Any) -> Statement:
    """One limit on a column's mean or percentile."""
    remedy = 'Write one limit with <= or >=, the column first, as in "cost <= 0.5" or "p95(latency) <= 300".'
    operators = _operators(text)
    if len(operators) != 1:
        raise InputError(f"The constraint {text!r:.80} cannot be read. {remedy}")
    operator = operators[0]
    subject, limit = text[: operator.start()].strip(), text[operator.end() :].strip()
    column, level = subject, None
    if quantile := _QUANTILE.fullmatch(subject):
        column, level = quantile[2], float(Decimal(quantile[1]) / 100)
        if 0 < level < 0.01:
            meant = f"p{Decimal(quantile[1]).scaleb(2).normalize():f}"
            raise InputError(
                f"In {text!r:.80}, the percentile is {quantile[1]}, which looks like a share. Percentiles run from 1 "
                f"to 100: write {meant}. For a rarer event than 1%, limit a 0/1 column."
            )
        if not 0 < level < 1:
            raise InputError(
                f"In {text!r:.80}, the percentile is {quantile[1]}. Give one between 1 and 100, as in p99.9."
            )
    if not _unquoted(column).strip():
        raise InputError(f"The constraint {text!r:.80} names no column. {remedy}")
    at_most = operator[0] in ("<=", "\u2264")
    source = f"The constraint {text.strip()!r:.80}"
    if "control" in limit.lower():
        if level is not None:
            raise InputError(
                f"{source} makes a percentile relative to the control, which is no statement about means. Add a 0/1 "
                "column, such as whether a call took over 300 ms, and limit that relative to the control."
            )
        return Statement(subject, _unquoted(column), None, at_most, *_relative_limit(limit, source), source)
    if limit.endswith("%"):
        raise InputError(
            f"In the constraint {text!r:.80}, {limit!r:.40} is not a number, and a per cent is always of the control's "
            'mean. Write a share as in 0.05, or a relative limit as in "control + 5%".'
        )
    number = parse_number(limit, f"the constraint {text!r:.80}")
    return Statement(subject, _unquoted(column), level, at_most, number, source=source)
