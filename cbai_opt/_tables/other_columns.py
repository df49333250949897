"""The columns outside the question, of which a bounded part is read. One that cannot be read is passed over."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .._checks import Integers
from .._errors import InputError
from .grouping import numbered
from .lazy.frame import lazy_frame
from .lazy.repeats import rows_by_value
from .names import NULL_WORDS, folded, label_of
from .periods import is_date
from .readers.cells import as_arrow_or_text
from .readers.csv_file import CsvFile
from .readers.labels import bare_codes, some_spellings
from .readers.source import Source
from .schema import Schema

MOST_COLUMNS, MOST_TIMES = 200, 5
_TIME_NAMES = ("day", "date", "week")
_GLIMPSE = 50  # Values, which show a column's kind.
_MOSTLY = 0.8
_MOST_DAYS = 10_000  # A column that is called date, and has more values that are no dates, may count seconds.
# With more digits before its point it is no measurement, but an id such as Google Analytics gives.
_FRACTION = re.compile(r"[-+]?\d{0,8}[.,]\d+(e[-+]?\d+)?", re.IGNORECASE)
_CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?", re.IGNORECASE)


class Tally(NamedTuple):
    """Some rows that have an arm, a task and a value, each as a code. One may stand for several."""

    tasks: Integers
    arms: Integers
    values: Integers
    rows: Integers


class OtherColumns:
    """Nothing is read until it is asked for.

    Args:
        source: The table.
        schema: How the user reads it.
        time: The column that the user named as the time, if any.
        ignored: Those that the user wants left alone.
    """

    def __init__(self, source: Source, schema: Schema, time: str | None, ignored: Sequence[str]) -> None:
        self.time, self.ignored = time, ignored
        self._source, self._keys = source, [schema.keys.get("task", []), schema.keys["arm"]]
        self._stated = [time] if time else schema.keys.get("period", [])
        self._used = [*schema.key_columns, *schema.columns, *schema.spreads.values(), schema.size or "", time or ""]

    @cached_property
    def _names(self) -> list[str]:
        return self._source.other_columns([*self._used, *self.ignored])[:MOST_COLUMNS]

    @cached_property
    def _sample(self) -> dict[str, list[Any]]:
        """By column, those of the task and the arm included: its cells in each file."""
        names, keys, found = self._names, [name for own in self._keys for name in own], dict[str, list[Any]]()
        with suppress(InputError):
            return self._source.sample([*keys, *names]) if names else found
        for name in names:
            with suppress(InputError):
                found |= self._source.sample([*keys, name])
        return found

    @cached_property
    def _kinds(self) -> dict[str, str]:
        return {name: _kind_of(name, parts) for name, parts in self._sample.items() if name not in self._used}

    @property
    def times(self) -> list[str]:
        """The user's own time or period, or else the columns of dates or timestamps, or called day, date or week."""
        return self._stated or [name for name, kind in self._kinds.items() if kind == "time"][:MOST_TIMES]

    @property
    def labels(self) -> list[str]:
        """Those that hold neither times nor fractional numbers."""
        return [name for name, kind in self._kinds.items() if kind == "label"]

    def sampled(self, name: str) -> Tally:
        """Of the rows in the sample."""
        values = bare_codes(self._sample[name], NULL_WORDS)
        return _tally(*self._sampled_keys, values, np.ones_like(values))

    def followed(self, name: str) -> Tally | None:
        """All the rows of some values. It is None if `sampled` is from all over the table, and so shows as much."""
        table = lazy_frame(self._source)
        if table is None:
            return None
        with suppress(InputError):
            columns, rows = rows_by_value(table, [key for own in self._keys for key in own], name)
            found = {key: [as_arrow_or_text(cells)] for key, cells in columns.items()}
            return _tally(*self._keys_in(found), bare_codes(found[name], NULL_WORDS), rows)
        return None

    def _keys_in(self, columns: dict[str, list[Any]]) -> list[Integers]:
        """Each row's task and arm."""
        tasks, arms = ([bare_codes(columns[name]) for name in own] for own in self._keys)
        tasks = tasks or [np.zeros_like(arms[0])]
        return [np.where(np.min(own, axis=0) < 0, -1, numbered(*own)) for own in (tasks, arms)]

    @cached_property
    def _sampled_keys(self) -> list[Integers]:
        return self._keys_in(self._sample)

    def read_ahead(self) -> None:
        """A CSV file is parsed whole for any of its columns, so its times are to come with the question's."""

        def is_time(name: str, cells: Any) -> bool:
            return name in self._stated if self._stated else name in self._names and _kind_of(name, [cells]) == "time"

        for table in self._source.tables:
            if isinstance(table, CsvFile):
                table.keep(is_time, MOST_TIMES)


def _tally(*columns: Integers) -> Tally:
    is_whole = reduce(np.minimum, columns) >= 0
    return Tally(*(columns if is_whole.all() else (own[is_whole] for own in columns)))


def _kind_of(name: str, parts: Sequence[Any]) -> str:
    try:
        values = [label_of(value) for cells in parts for value in some_spellings(cells, _GLIMPSE // len(parts) + 1)]
    except pa.ArrowException:  # As for a time zone that is not known.
        return "unreadable"
    values = [value for value in values if value and value.lower() not in NULL_WORDS]
    if not values:
        return "blank"
    if any(map(is_date, values[:3])) and np.mean([*map(is_date, values)]) >= _MOSTLY:
        return "time"
    if folded(name) in _TIME_NAMES and len(parts[0].unique()) <= _MOST_DAYS:
        return "time"
    return "measure" if any(map(_FRACTION.fullmatch, values)) or all(map(_CLOCK.fullmatch, values)) else "label"
