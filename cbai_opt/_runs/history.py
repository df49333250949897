"""A table's days, each judged as a look of its own, under the whole table's readings and hold-ups."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from .._errors import InputError
from .._intervals import Day
from .._questions.inquiry import Answers
from .._stopping.data.interface import Caveats
from .._tables.logs.log import Log
from .._tables.parts import day_by_day
from .look import Look
from .outcome import outcome_of
from .readings import Readings
from .views import covering


class Stops(NamedTuple):
    """What the days so far have come to."""

    first: str | None = None  # The day of the first stop of any kind,
    was_futile: bool = False  # and whether that was only for futility.
    shown_on: str | None = None  # That of the first conclusive one,
    decision: Answers | None = None  # and its answers.


class _LogsSoFar:
    """For the log of each reading: the part up to a day. The days are asked for in order."""

    def __init__(self) -> None:
        self._walks: dict[Log, Iterator[tuple[int, Log]]] = {}
        self._latest: dict[Log, tuple[int, Log]] = {}

    def up_to(self, day: int, whole: Log) -> Log:
        walk = self._walks.setdefault(whole, day_by_day(whole))
        while whole not in self._latest or self._latest[whole][0] < day:
            self._latest[whole] = next(walk, None) or (day, self._latest[whole][1])
        return self._latest[whole][1]


class History:
    """No day's data are kept, since together they may be many times the table. `whole` is the look at all of it."""

    def __init__(self, whole: Look, log: Log, readings: Readings) -> None:
        self._whole, self._log, self._readings = whole, log, readings

    def _looks(self) -> Iterator[tuple[str, Look]]:
        """A day on which the table cannot be read yet, such as the first of some running totals, is left out."""
        whole, names, others = self._whole, self._log.told.labels["time"][1], _LogsSoFar()
        last = self._log.told.labels["time"][0].max()
        for day, log in day_by_day(self._log):
            if day == last:
                break
            try:
                look = Look.on(log, whole.problem, log.data(whole.problem, whole.test), whole.test)
            except InputError:
                continue
            look = replace(look.with_caveats(Caveats(whole.holdups)), split_mismatch=whole.split_mismatch)
            yield names[day], self._readings.added_to(look, partial(others.up_to, day))
        yield names[last], whole

    def stops(self) -> Stops:
        found = Stops()
        for name, look in self._looks():
            if not look.reasons:
                return found._replace(first=found.first or name, shown_on=name, decision=look.ruling.answers)
            if found.first is None and look.ending is not None:
                found = Stops(name, look.ending == "futility")
        return found

    def days(self) -> tuple[Day, ...]:
        days, decision = [], None
        for name, look in self._looks():
            if decision is None and not look.reasons:
                decision = look.ruling.answers
            outcome = outcome_of(look, decision)
            intervals = covering(look.every, outcome.selected, look.test.delta).listed
            days.append(Day(name, int(look.data.counts.sum()), outcome.stop, outcome.verdict, intervals))
        return tuple(days)
