"""What a trigger may look at."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from ..._checks import Integers
from ..._errors import InputError
from ..._stopping.data.moments.central import Summary
from ..estimators import estimator_of
from ..estimators.estimator import Estimator
from ..lazy.frame import lazy_frame
from ..logs.moment_log import MomentLog
from ..logs.summing import InMemory
from ..observations import Observations
from ..opening import OpenTable
from ..periods import Periods, found_periods
from ..schema import Schema
from .suggestion import Suggestion
from .variation import Steps

MOST_ROWS_OF_SUMS = 2_000  # Of each arm.
_ROWS_AT_ONCE, _ROWS_A_CELL = 50_000, 200


class Rereader:
    """Reads a table with any changes, and never twice in one way."""

    def __init__(self, table: OpenTable, first: Estimator[Any]) -> None:
        self.table = table
        self._read: list[tuple[OpenTable, Estimator[Any] | InputError]] = [(table, first)]

    def changed(self, suggestions: Sequence[Suggestion]) -> OpenTable:
        table = self.table
        for suggestion in suggestions:
            table = suggestion.change(table)
        return table

    def read(self, table: OpenTable) -> Estimator[Any]:
        found = next((known for own, known in self._read if own == table), None)
        if found is None:
            try:
                found = estimator_of(table)
            except InputError as error:
                found = error
            self._read.append((table, found))
        if isinstance(found, InputError):
            raise found
        return found


class Survey:
    """A table, as it is read once the earlier triggers have said what its rows are.

    Attributes:
        table: With their changes.
        schema: That table's.
        others: Its columns outside the question.
        log: Its rows.
    """

    def __init__(self, rereader: Rereader, earlier: Sequence[Suggestion]) -> None:
        self._rereader, self.table = rereader, rereader.changed(earlier)
        self.schema, self.others, self.log = self.table.schema, self.table.others, rereader.read(self.table).log

    @property
    def summary(self) -> Summary:
        """Under the asymptotic model: each measure's moments."""
        assert isinstance(self.log, MomentLog)
        return self.log.summary

    @cached_property
    def days(self) -> dict[str, Steps]:
        """By time column: the arms' estimates on each of its days."""
        found = {}
        for time in (name for name in self.others.times if name not in self.others.ignored):
            try:
                found[time] = self._days_of(time)
            except InputError:  # As where there are too many.
                if time == self.others.time:
                    raise
        return found

    def _days_of(self, time: str) -> Steps:
        """Where the log holds each of the table's rows as it is, only the time is read."""
        table, rows = self.table.with_period(time), self.log.observations
        is_plain = not (self.schema.cumulative or "unit" in self.schema.keys or table == self.table)
        if is_plain and lazy_frame(table.source) is None and len(rows) == table.source.length:
            ((codes, names),), _, _ = table.source.read([time], [], ids=[time], by_day=[time])
            return _steps_by(rows, table.schema, codes, found_periods((np.r_[: len(names), -1], names)))
        log = self._rereader.read(table).log
        assert log.observations.periods is not None
        return Steps.of(log.summary, log.schema.measures, log.observations.periods)

    @cached_property
    def rows_of_sums(self) -> Steps | None:
        """Where sums have no days: the same for each arm's first row, its second, and so on. Of many, some are read."""
        schema, rows = self.schema, self.log.observations
        if not schema.has_rows_of_sums or self._has_days:
            return None
        by_arm = [own[:: -(-len(own) // MOST_ROWS_OF_SUMS)] for own in rows.by_arm() if len(own)]
        ranks = np.concatenate([np.arange(len(own)) for own in by_arm])
        steps = Periods(np.arange(ranks.max() + 1), list(map(str, range(ranks.max() + 1))), True)
        with suppress(InputError):
            return _steps_by(rows.at(np.concatenate(by_arm)), schema, ranks, steps)
        return None

    @property
    def _has_days(self) -> bool:
        return "period" in self.schema.keys or any(steps.units.shape[1] > 1 for steps in self.days.values())

    @property
    def split_changes(self) -> bool:
        """From day to day, or from one row of sums to the next."""
        return any(steps.split_changes for steps in (*self.days.values(), self.rows_of_sums) if steps is not None)


def _steps_by(rows: Observations, schema: Schema, codes: Integers, steps: Periods) -> Steps:
    """Each row has a code, and `steps` has the step of each code. The rows are summed in parts that fit a cache."""
    schema = replace(
        schema, measures=tuple(each for each in schema.measures if each.is_compared) or schema.measures[:1]
    )
    fills = {name: rows.mean_of(name) for name in schema.covariates}

    def summary_of(part: slice) -> Summary:
        periods = steps._replace(codes=steps.codes[codes[part]])
        return InMemory(replace(rows.at(part), periods=periods), schema, order=2).summary(fills, {})

    length = _ROWS_AT_ONCE + _ROWS_A_CELL * len(steps.names) * len(rows.tasks) * len(rows.arms)
    parts = (slice(start, start + length) for start in range(0, len(rows), length))
    return Steps.of(reduce(add, map(summary_of, parts)), schema.measures, steps)
