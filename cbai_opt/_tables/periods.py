"""A log's periods: dates are taken by day however they are spelled, and all are put in the order of time."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from .._checks import Integers
from .readers.cells import encode
from .readers.labels import Coded, are_null_words, natural, recoded

NO_PERIOD = "(blank)"
TIME_OF_DAY = r"(?:T|,? +(?:at +)?)\d{1,2}:\d\d.*$"
_LONGEST_DATE = 80
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]* ", re.IGNORECASE)
_SEPARATORS = re.compile(r"[-/., ]+")
_PLAIN_FORMATS = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%b %Y", "%B %Y")
# A log uses only one of these, and it may not show which.
_CONVENTIONS = (("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y"), ("%y %m %d",))
_NUMBERED = re.compile(r"(\D*?)(-?\d+(?:\.\d+)?)(\D*)")
_COMPACT_DATE = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])")
_YEAR_FIRST = re.compile(r"\d{4}\D+\d.*")


class Periods(NamedTuple):
    """Each row's period, which is -1 for a blank, and their names."""

    codes: Integers
    names: Sequence[str]
    are_in_order: bool  # Whether the names are known to follow one another in time.
    are_ambiguous: bool = False  # They are dates, whose order depends on whether the day or the month comes first.


def _date_of(name: str, formats: Sequence[str]) -> date | None:
    text = _WEEKDAY.sub("", _SEPARATORS.sub(" ", name).strip())
    for form in formats:
        with suppress(ValueError):
            return datetime.strptime(text, form).date()
    return None


def is_date(name: str) -> bool:
    """In any common spelling, with or without a time of day."""
    if len(name) > _LONGEST_DATE:
        return False
    formats = (*_PLAIN_FORMATS, *chain(*_CONVENTIONS))
    return bool(_COMPACT_DATE.fullmatch(name) or _date_of(re.sub(TIME_OF_DAY, "", name), formats))


def _ranks(keys: Sequence[Any]) -> list[int]:
    """Equal keys share a rank."""
    places = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    return [places[key] for key in keys]


def _ranks_as_dates(names: Sequence[str]) -> list[list[int]]:
    """Under each convention by which all the names are dates."""
    found = []
    for convention in _CONVENTIONS:
        formats = (*_PLAIN_FORMATS, *convention)
        if _date_of(names[0], formats) is not None:
            dates = [_date_of(name, formats) for name in names]
            if None not in dates:
                found.append(_ranks(dates))
    return found


def _ranks_as_numbers(names: Sequence[str]) -> list[int] | None:
    """If the names differ only in one number, as weeks do, or in numbers of which a year is the first."""
    if len({re.sub(r"\d+", "0", name) for name in names}) == 1 and all(map(_YEAR_FIRST.fullmatch, names)):
        return _ranks([tuple(map(int, re.findall(r"\d+", name))) for name in names])
    numbered = [match for match in map(_NUMBERED.fullmatch, names) if match is not None]
    if len(numbered) < len(names) or len({(match[1].casefold(), match[3].casefold()) for match in numbered}) > 1:
        return None
    # After a word, as in week-2, a hyphen is no sign.
    return _ranks([(abs(float(match[2])) if match[1] else float(match[2]), match[0]) for match in numbered])


def _renamed(codes: Integers, names: Sequence[str], ranks: Sequence[int]) -> Coded:
    by_rank = dict(zip(ranks, names, strict=True))
    return recoded(codes, np.array(ranks, np.int64)), [by_rank[rank] for rank in range(len(by_rank))]


def periods_of(coded: Coded) -> Periods:
    """From a column's labels, in any order."""
    codes, names = coded
    if not names:
        return Periods(codes, names, True)
    days = encode(pc.replace_substring_regex(pa.array(names, pa.string()), TIME_OF_DAY, ""))
    if readings := _ranks_as_dates(days.dictionary.to_pylist()):
        by_day = recoded(codes, days.indices.to_numpy())
        is_clear = all(ranks == readings[0] for ranks in readings)
        return Periods(*_renamed(by_day, days.dictionary.to_pylist(), readings[0]), is_clear, not is_clear)
    if (ranks := _ranks_as_numbers(names)) is not None:
        return Periods(*_renamed(codes, names, ranks), True)
    return Periods(*_renamed(codes, names, _ranks(list(map(natural, names)))), False)


def found_periods(coded: Coded) -> Periods:
    """From a column that no user named. The rows that are blank there are one more period, which comes last."""
    codes, names = coded
    is_named = ~are_null_words(names)
    if not is_named.all():
        coded = recoded(codes, np.where(is_named, is_named.cumsum() - 1, -1)), list(compress(names, is_named))
    periods = periods_of(coded)
    if periods.codes.min(initial=0) >= 0:
        return periods
    codes = np.where(periods.codes < 0, len(periods.names), periods.codes)
    return periods._replace(codes=codes, names=[*periods.names, NO_PERIOD])
