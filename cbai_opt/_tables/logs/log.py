"""What every log does: it grows by batches, and says what its table assumes and leaves in doubt."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from ..._checks import Integers
from ..._guarantee import Assumes, assume
from ..._problem import Problem
from ..._report import holdups, notes
from ..._stopping.data.interface import Caveats, Data
from ..._stopping.horizon import Progress
from ..._stopping.judge import Ruling, could_be_wrong
from ..._stopping.stopping_test import StoppingTest
from ..names import own_column
from ..observations import Observations
from ..periods import Periods
from ..running_totals import increments
from ..schema import Schema
from ..suspects import notes_on_names

INDEPENDENT_ARMS = (assume(Assumes.INDEPENDENT_ARMS), assume(Assumes.LOGGED_REGARDLESS))
INDEPENDENT_SAMPLES = (assume(Assumes.NO_DRIFT), *INDEPENDENT_ARMS)


def no_observations(schema: Schema, problem: Problem) -> Observations:
    no_codes = np.zeros(0, np.int64)
    return Observations(
        problem.arms,
        problem.tasks,
        no_codes,
        dict.fromkeys([*schema.columns, *schema.events, *schema.spreads.values()], np.zeros(0)),
        labels={option: (no_codes, []) for option in ("unit", "item") if option in schema.keys},
        periods=Periods(no_codes, [], True) if "period" in schema.keys else None,
    )


class Log(ABC):
    """All that has been read. Nothing that it gives depends on how the rows were divided into `parts`.

    Args:
        schema: How they were read, and what they have shown of the ranges.
        parts: The rows of each batch. They are joined only when they are needed, so a batch costs only its own size.
    """

    def __init__(self, schema: Schema, parts: Sequence[Observations]) -> None:
        self.schema, self.parts = schema, parts

    def __add__(self, later: Self) -> Self:
        """With a batch that was read by this log's schema. A meaning for its blanks is one for earlier ones too."""
        schema, parts = later.schema, self.parts
        for name, column in self.schema.columns.items():
            meaning = schema.columns[name].meaning
            if meaning is not None and column.meaning is None and name in self.blank_columns(dropped=False):
                value = schema.columns[name].capped(np.array([meaning]))
                fills = {name: value} | {
                    key: event.holds(meaning) for key, (own, event) in schema.events.items() if own == name
                }
                parts = [part.filled(fills) for part in parts]
                schema = schema.with_ranges({name: schema.columns[name].range.having_seen(value)})
        return type(self)(schema, (*parts, *later.parts))

    @property
    def told(self) -> Observations:
        """The rows of all the batches."""
        if len(self.parts) > 1:
            self.parts = (self._condensed(self.parts),)
        return self.parts[0]

    @cached_property
    def observations(self) -> Observations:
        """The same, with each observation in one row alone."""
        return increments(self.told, self.schema) if self.schema.cumulative else self.told

    @property
    def counts(self) -> Integers:
        """[task, arm]: what was randomised."""
        return self.observations.count()

    @abstractmethod
    def _condensed(self, parts: Sequence[Observations]) -> Observations:
        """The rows of all the parts, as few as will give the same data."""

    @abstractmethod
    def data(self, problem: Problem, test: StoppingTest) -> Data:
        """What the judge reads. The problem is one that `applied_to` gave."""

    def progress(self, problem: Problem, test: StoppingTest) -> Progress | None:
        """Towards a horizon. That counts what the user takes for a sample, and so no units that were only found."""
        if test.horizon is None:
            return None
        counts = self.observations.count() if "unit" in self.schema.found else self.counts
        return Progress.of(problem, test.horizon, counts, self.units_are_final)

    @property
    def units_are_final(self) -> bool:
        """Whether each unit has one row or, by the time, has its rows on one day. Otherwise they may gain more."""
        if self.schema.units_are_final is not None:
            return self.schema.units_are_final
        return "unit" not in self.schema.keys or bool(self.observations.count().sum() == self.counts.sum())

    def check(self) -> None:
        """Refuse what only all the rows together show to be wrong, and no later row could mend."""
        if self.schema.cumulative:
            _ = self.observations

    def applied_to(self, problem: Problem) -> Problem:
        """The problem, with what the rows have shown of its ranges, and their notes."""
        schema = self.schema
        ranges = tuple(schema.range_of(schema.measures[number]) for number in schema.numbers_in(problem))
        return replace(problem, ranges=ranges).noting(*self._notes(problem))

    @cached_property
    def _columns_with_blanks(self) -> list[str]:
        rows, schema = self.observations, self.schema
        blank = {name for name in schema.tested_columns if np.isnan(rows.values[name]).any()}
        blank |= {column for key, (column, _) in schema.events.items() if key in blank}
        return [name for name in schema.columns if name in blank]

    def blank_columns(self, *, dropped: bool) -> list[str]:
        """The metrics' columns that have blanks which are dropped, or else which are of unstated meaning."""
        blank = [name for name in self._columns_with_blanks if name in self.schema.metric_columns]
        return [name for name in blank if self.schema.columns[name].drops_blanks == dropped]

    def _notes(self, problem: Problem) -> Iterator[str]:
        rows, schema = self.observations, self.schema
        yield from (notes.capped(name, own.cap) for name, own in schema.columns.items() if own.cap is not None)
        if problem.design.layout.width == 1:  # Otherwise a row need not measure every metric.
            read_from = {column: key for key, (column, _) in schema.events.items()} | {
                name: name for name in rows.values
            }
            for name in self._columns_with_blanks:
                blanks = rows.count(np.isnan(rows.values[read_from[name]]))
                yield notes.blanks_by_arm(name, blanks, rows.count(), rows.arms, schema.size is None)
        if not schema.refuses_blanks:  # Otherwise the names are the user's own choice, and not a table's.
            yield from notes_on_names(rows.arms, "arm")
            yield from notes_on_names(rows.tasks, "task")
        if "by" in rows.labels:
            yield from notes_on_names(rows.labels["by"][1], "segment")
        if schema.cumulative:
            yield notes.running_totals(len(self.told), "period" in schema.keys)
        if rows.unlabelled:
            yield notes.unlabelled(
                rows.unlabelled, [schema.labels[key] for key in ("arm", "task") if key in schema.keys]
            )

    def caveats(self, problem: Problem, data: Data, ruling: Ruling, test: StoppingTest) -> Caveats:
        """What the table assumes, and what in it counts against the answer: blanks, and the rounding of means."""
        advice, dropped = [], self.blank_columns(dropped=True) if problem.design.layout.width == 1 else []
        if not ruling.passed and (unstated := self.blank_columns(dropped=False)):
            advice.append(
                self._on_blanks(
                    list(dict.fromkeys(map(own_column, unstated))),
                    could_be_wrong(problem, ruling.answers, data.extremes),
                )
            )
        if any(self.observations.rounding.values()):
            advice.append(holdups.on_rounding(*max(self.observations.rounding.items(), key=lambda item: item[1])))
        return Caveats(
            advice=advice, assumptions=[assume(Assumes.BLANKS_AT_RANDOM, own_column(name)) for name in dropped]
        )

    def _on_blanks(self, columns: Sequence[str], change_the_answer: bool) -> str:
        return holdups.on_blanks(columns, change_the_answer)
