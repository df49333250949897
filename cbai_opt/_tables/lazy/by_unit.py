"""Summing a lazy frame's units where they lie. There may be too many to collect, so each filling is a query."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from ..._stopping.data.moments.central import Summary
from ..cleaning import blank_label
from ..logs.summing import TOGETHER, Contributions, InMemory, blocks_of
from ..observations import Observations
from ..readers.frames import engine_errors
from ..readers.labels import code_ids, spellings_of
from ..schema import Schema
from . import ids, labels
from .by_group import Groups, surveyed
from .frame import LazyColumns
from .portable import as_number, collected, numbers
from .power_sums import PowerSums
from .unit_frames import MIXED, UnitFrames


@engine_errors()
def sums_by_unit(columns: LazyColumns, schema: Schema) -> "UnitsInEngine | None":
    """None if the engine cannot tell the units or their arms apart itself, so that the rows have to be collected."""
    without_units = replace(schema, keys={option: own for option, own in schema.keys.items() if option != "unit"})
    groups = surveyed(columns, without_units, None, None)
    if not labels.are_plain(columns, schema, groups):
        return None
    units = UnitsInEngine(columns, schema, groups)
    if "unit" in schema.found and units.some_id("is_blank"):
        return None
    units.check_for_blank_ids()
    return None if units.some_id("is_untidy") else units


class _Sums(NamedTuple):
    """What a query has asked of the units, and its result: a row for each task, first period, arm and `MIXED`."""

    asked: PowerSums
    found: Any


class UnitsInEngine:
    """`Summable` units. Those that were seen in two arms are few as a rule, and are summed in memory.

    Attributes:
        survey: The frame's rows, summed without regard to their units.
        schema: With what they have shown.
    """

    knows_first_periods = True

    def __init__(self, columns: LazyColumns, schema: Schema, groups: Groups) -> None:
        self.survey = groups.cleaned.observations
        means = {name: self.survey.mean_of(name) for name in schema.averaged_columns}
        self.schema = replace(schema, columns=groups.cleaned.schema.columns).with_offsets(means)
        self._columns, self._groups, self._blocks = columns, groups, blocks_of(self.survey, schema)
        self._frames = UnitFrames(columns, self.schema, bool(groups.cleaned.kept.all()))
        self._labels = columns.labels(schema, "task", "period", "arm")
        (self._ids,) = columns.labels(schema, "unit")
        self._taken: dict[tuple[Any, ...], _Sums] = {}

        # The sums that are sure to be wanted. The ids are looked at in the same pass.
        (unit,) = schema.keys["unit"]
        self._signs = ids.signs_of(columns.raw(unit), columns.is_text(unit))
        self._first = self._sums({name: means[name] for name in schema.covariates}, complete=False).found

    def some_id(self, sign: str) -> bool:
        """Whether any id shows one of `ids.signs_of`."""
        return sign in self._signs and bool(numbers(self._first, sign).any())

    def check_for_blank_ids(self) -> None:
        if self.some_id("is_blank"):
            group = int(numbers(self._first, "is_blank").argmax())
            raise blank_label("unit", self.schema, self._columns.place(self.schema, self._first, group))

    @engine_errors()
    def twin_ids(self) -> tuple[str, str] | None:
        return ids.twins_in(self._frames.labelled_rows, self._ids) if self.some_id("has_capitals") else None

    @engine_errors()
    def summary(self, fills: Mapping[str, float], shifts: Mapping[str, float]) -> Summary:
        """No column has `shifts`, since aggregates are collected."""
        summary, has_mixed = self._summary_of(self._sums(fills, complete=False))
        return summary + self._mixed_units.summary(fills, {}) if has_mixed else summary

    @engine_errors()
    def of_complete_rows(self, fills: Mapping[str, float]) -> tuple[Summary, Contributions | None]:
        summary, has_mixed = self._summary_of(self._sums(fills, complete=True))
        if has_mixed:
            summary += self._mixed_units.of_complete_rows(fills)[0]
        return replace(summary, units=summary.metrics[0].count), None

    def _sums(self, fills: Mapping[str, float], complete: bool) -> _Sums:
        """No query is run twice."""
        blank = {name for name, values in self.survey.values.items() if np.isnan(values).any()}
        fills = {name: fill for name, fill in fills.items() if name in blank}
        key = (complete, *sorted(fills.items()))
        if key not in self._taken:
            units, own = self._frames.units(fills, blank - fills.keys(), complete)
            asked = PowerSums(self.schema, own, self._columns.centres(self.schema), together=complete)
            self._taken[key] = _Sums(asked, self._query(units, asked, {} if self._taken else self._signs))
        return self._taken[key]

    def _query(self, units: Any, asked: PowerSums, signs: Mapping[str, nw.Expr]) -> Any:
        units, figures = asked.query(units)
        if signs:
            units = units.with_columns(**{name: as_number(shows) for name, shows in signs.items()})
        figures |= {name: nw.col(name).max() for name in signs} | {"units": nw.len()}
        return units.group_by([*self._labels, MIXED]).agg(**figures).collect()

    def _labelled_like(self, found: Any) -> Observations:
        """For each row of a query's result, one of the survey that has the same labels."""
        places = {own: place for place, own in enumerate(self._groups.found.select(self._labels).rows())}
        return self._groups.cleaned.rows.at(np.array([places[own] for own in found.select(self._labels).rows()], int))

    def _summary_of(self, sums: _Sums) -> tuple[Summary, bool]:
        """That of the units which have one arm, and whether there are others."""
        found, size = sums.found.filter(nw.col(MIXED) == 0), self._blocks.size
        rows = self._labelled_like(found)
        groups = self._blocks.groups_of(rows.flat_arms, None if rows.periods is None else rows.periods.codes)
        moments = {key: own.merged(groups, size) for key, own in sums.asked.moments(found).items()}
        measures = self.schema.measures
        present = [[True, not each.formula.is_total, each.covariate is not None] for each in measures]
        metrics = [moments[each.key].padded(own, each.offset) for each, own in zip(measures, present, strict=True)]
        together = moments[TOGETHER].padded(np.ravel(present).tolist()) if TOGETHER in moments else None
        units = np.bincount(groups, numbers(found, "units"), size).astype(float)
        return Summary(self._blocks, units, tuple(metrics), together), len(found) < len(sums.found)

    @cached_property
    def _mixed_units(self) -> InMemory:
        """All the rows of the units that were seen in two arms."""
        tested = self._columns.tested(self.schema, meanings=True)
        aliases = {name: f"value{number}" for number, name in enumerate(tested)}
        wanted = {aliases[name]: values for name, values in tested.items()}
        rows = self._frames.rows_of_mixed_units().select(*self._labels, self._ids, **wanted)
        found = collected(rows, len(tested), "the rows of units that were seen in more than one arm")
        values = {name: numbers(found, alias) for name, alias in aliases.items()}
        units = code_ids([spellings_of(found[self._ids])])
        labelled = replace(self._labelled_like(found), values=values, sizes=None, labels={"unit": units})
        return InMemory(labelled, self.schema)
