"""Summing rows that are in memory into the moments of each (task, period, arm)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from ... import _checks as checks
from ..._checks import Flags, Floats, Integers
from ..._stopping.data.moments.central import NEUTRAL, Blocks, CentralMoments, Strays, Summary
from .. import quantities
from ..aggregates import scatters_of
from ..observations import Observations
from ..quantities import Quantities
from ..readers.labels import twins_among
from ..schema import Measure, Schema
from .units import UNKNOWN, units_of

TOGETHER = ""  # In place of a measure's key: the quantities of all the measures, side by side.
_NUMBERS_IN_A_SUMMARY = 40  # For each group and measure.


class Contributions(NamedTuple):
    """The units themselves: each one's group and weight, and its quantities for each measure."""

    groups: Integers
    weights: Floats | None
    quantities: list[Quantities]


class Summable(Protocol):
    """Rows that can be summed, in memory or by the engine that holds them. `fills` are values for blanks, by column."""

    @property
    def knows_first_periods(self) -> bool:
        """Whether it is clear which period each unit came in."""

    def twin_ids(self) -> tuple[str, str] | None:
        """Two units' ids that differ only in letter case, if any do."""

    def summary(self, fills: Mapping[str, float], shifts: Mapping[str, float]) -> Summary:
        """Each measure over the rows that record it, after the rounded means in `shifts` have moved so far."""

    def of_complete_rows(self, fills: Mapping[str, float]) -> tuple[Summary, Contributions | None]:
        """Over the rows that record every metric, with the units themselves if they are at hand."""


def blocks_of(rows: Observations, schema: Schema) -> Blocks:
    blocks = Blocks(len(rows.tasks), max(len(rows.periods.names), 1) if rows.periods else 1, len(rows.arms))
    checks.within_limit("array entries", blocks.size * len(schema.measures) * _NUMBERS_IN_A_SUMMARY)
    return blocks


def moments_by(
    groups: Integers, size: int, own: Quantities, weights: Floats | None, within: CentralMoments | None, order: int = 3
) -> CentralMoments:
    """Of the quantities that are not neutral. `within` has the scatter inside each row, if there is any."""
    present = [quantity for quantity in own if quantity is not None]
    if within is None:
        return CentralMoments.of(present, groups, size, weights, order)
    return replace(within, mean=np.column_stack(present)).merged(groups, size)


class InMemory:
    """`Summable` rows that have been cleaned. `order` is that of the highest moment that is needed."""

    def __init__(self, rows: Observations, schema: Schema, order: int = 3) -> None:
        self._rows, self._schema, self._blocks, self._order = rows, schema, blocks_of(rows, schema), order
        self._units = units_of(rows, self._blocks) if "unit" in rows.labels else None
        if self._units is None:
            self._groups = self._blocks.groups_of(rows.flat_arms, None if rows.periods is None else rows.periods.codes)
        else:
            self._groups = self._units.groups

    @property
    def knows_first_periods(self) -> bool:
        return self._units is None or self._units.knows_first_periods

    def twin_ids(self) -> tuple[str, str] | None:
        return twins_among(self._rows.labels["unit"][1])

    def _of_rows(self, measure: Measure, rows: Observations, chosen: Flags) -> Quantities:
        needed = [*measure.columns, *filter(None, [measure.covariate])]
        return quantities.of_rows(measure, {name: rows.values[name][chosen] for name in needed})

    def _of_units(self, measure: Measure, rows: Observations, chosen: Flags) -> tuple[Flags, Quantities]:
        """Which units have a chosen row, and the quantities of all units."""
        assert self._units is not None
        units, sizes = self._units.of_rows[chosen], _of(rows.sizes, chosen)

        def total(column: Floats) -> Floats:
            return np.bincount(units, column if sizes is None else column * sizes, len(self._groups)).astype(float)

        observations = np.bincount(units, sizes, len(self._groups)).astype(float)
        totals = [None if own is None else total(own) for own in self._of_rows(measure, rows, chosen)]
        return observations > 0, quantities.of_units(measure, totals, observations)

    def _contributions(
        self, measure: Measure, rows: Observations, chosen: Flags
    ) -> tuple[Integers, Floats | None, Quantities]:
        """The group, the weight and the quantities of each unit that has a chosen row, and whose arm is known."""
        if self._units is None:
            return self._groups[chosen], _of(rows.sizes, chosen), self._of_rows(measure, rows, chosen)
        is_seen, own = self._of_units(measure, rows, chosen)
        counted = is_seen & (self._groups != UNKNOWN)
        return self._groups[counted], None, [_of(quantity, counted) for quantity in own]

    def _strays(self, measure: Measure, rows: Observations, chosen: Flags) -> Strays:
        assert self._units is not None
        is_seen, own = self._of_units(measure, rows, chosen)
        seen = is_seen[self._units.strays]
        units = self._units.strays[seen]
        columns = [np.full(len(units), at) if q is None else q[units] for q, at in zip(own, NEUTRAL, strict=True)]
        return Strays(self._units.stray_groups[seen], np.column_stack(columns))

    def _within(self, measure: Measure, rows: Observations) -> CentralMoments | None:
        """The scatter inside each row. Without a spread, the observations of a sum are taken to be at the ends."""
        if self._units is not None or rows.are_sums is None:
            return rows.scatters.get(measure.key)
        name, third = measure.formula.column, None
        if name in self._schema.spreads:
            second = scatters_of(self._schema, name, self._rows)
        else:
            means, (low, high) = rows.values[name], self._schema.columns[name].range.ends
            second = rows.are_sums * rows.weights * np.maximum((means - low) * (high - means), 0.0)
            third = (second * (low + high - 2 * means))[:, None, None, None]
        return CentralMoments(rows.weights, rows.values[name][:, None], second[:, None, None], third)

    def _moments(self, measure: Measure, rows: Observations, chosen: Flags) -> CentralMoments:
        (groups, weights, own), within = self._contributions(measure, rows, chosen), self._within(measure, rows)
        moments = moments_by(groups, self._blocks.size, own, weights, within and within.taken(chosen), self._order)
        return moments.padded([quantity is not None for quantity in own], measure.offset)

    def _changed(self, fills: Mapping[str, float], shifts: Mapping[str, float]) -> Observations:
        rows, values = self._rows, dict(self._rows.values)
        for name, shift in shifts.items():
            assert rows.are_sums is not None
            values[name] = np.clip(values[name] + shift * rows.are_sums, *self._schema.columns[name].range.stated_ends)
        return replace(rows, values=values).filled(fills)

    def summary(self, fills: Mapping[str, float], shifts: Mapping[str, float]) -> Summary:
        rows, is_known = self._changed(fills, shifts), self._groups != UNKNOWN
        recording = [(measure, rows, rows.recording(measure.columns)) for measure in self._schema.measures]
        weights = rows.sizes if self._units is None else None
        return Summary(
            self._blocks,
            units=np.bincount(self._groups[is_known], weights, self._blocks.size).astype(float),
            metrics=tuple(self._moments(*each) for each in recording),
            in_two_arms=int((~is_known).sum()),
            strays=() if is_known.all() else tuple(self._strays(*each) for each in recording),
        )

    def of_complete_rows(self, fills: Mapping[str, float]) -> tuple[Summary, Contributions | None]:
        rows, measures = self._changed(fills, {}), self._schema.measures
        complete = rows.recording([name for measure in measures for name in measure.columns])
        metrics = tuple(self._moments(measure, rows, complete) for measure in measures)
        summary = Summary(self._blocks, metrics[0].count, metrics, in_two_arms=int((self._groups == UNKNOWN).sum()))
        are_summed = self._units is None and (rows.are_sums is not None or bool(rows.scatters))
        within = rows.scatters.get(TOGETHER)
        if are_summed and within is None:
            return summary, None
        by_measure = [self._contributions(measure, rows, complete) for measure in measures]
        units = Contributions(*by_measure[0][:2], [own for _, _, own in by_measure])
        side_by_side = [quantity for own in units.quantities for quantity in own]
        together = moments_by(
            units.groups, self._blocks.size, side_by_side, units.weights, within and within.taken(complete), 2
        )
        together = together.padded([quantity is not None for quantity in side_by_side])
        return replace(summary, together=together), None if are_summed else units


def _of(values: Floats | None, chosen: Flags) -> Floats | None:
    return None if values is None else values[chosen]
