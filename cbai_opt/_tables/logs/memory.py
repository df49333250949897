"""Summing a log whose rows are in memory."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..._checks import Flags, Floats, Integers
from ..columns import Range, range_of
from ..rows import Rows
from ..schema import Recipe
from .reduction import Contributions, Measure, Survey, checked_blocks, measures_of
from .summary import NEUTRAL, Moments, Strays, Summary
from .units import UNKNOWN, units_of

Quantities = list[Floats | None]  # The values, the denominators and the covariates. None is one that is neutral.


class InMemory:
    """A `Reduction` of checked rows. If they are only part of a log, `whole` is the survey of all of it."""

    def __init__(self, rows: Rows, recipe: Recipe, whole: Survey | None = None) -> None:
        self._rows, self._recipe, self._measures = rows, recipe, measures_of(recipe)
        periods = ("",) if rows.periods is None else rows.periods.names
        self._blocks = checked_blocks(len(rows.tasks), len(periods), len(rows.arms), len(self._measures))
        self._units = None if rows.units is None else units_of(rows, self._blocks, recipe.labels.get("period", ""))
        if self._units is None:
            self._groups = self._blocks.groups_of(rows.flat_arms, None if rows.periods is None else rows.periods.codes)
        else:
            self._groups = self._units.groups
        self.survey = whole or Survey(
            rows.arms,
            rows.tasks,
            periods,
            self._observations(rows, np.ones(len(rows.flat_arms), np.bool_)),
            {name: self._range_of(rows, name) for name in rows.values},
            {name: _recorded_mean(values, rows.sizes) for name, values in rows.values.items()},
            {name: self._observations(rows, np.isnan(values)) for name, values in rows.values.items()},
            notes=rows.notes + (self._units.notes if self._units else []),
            holdups=rows.holdups + (self._units.holdups if self._units else []),
            rounding=rows.rounding,
        )

    def _observations(self, rows: Rows, chosen: Flags) -> Integers:
        shape = len(rows.tasks), len(rows.arms)
        counts = np.bincount(rows.flat_arms[chosen], _of(rows.sizes, chosen), shape[0] * shape[1])
        return counts.astype(np.int64).reshape(shape)

    def _range_of(self, rows: Rows, name: str) -> Range:
        span = range_of(rows.columns[name], rows.values[name])
        if self._recipe.holds_aggregates and not span.certain:  # Single values reach further than their means.
            return replace(span, binary=False, looks_binary=False)
        return span

    def _offset(self, measure: Measure) -> float:
        return measure.offset(self._recipe, self.survey.means)

    def _of_rows(self, measure: Measure, values: Mapping[str, Floats], chosen: Flags) -> Quantities:
        """The quantities of each chosen row."""
        formula, limit = measure.formula, measure.quantile
        value = values[formula.column][chosen]
        if limit is not None:
            value = (value <= limit.limit if limit.at_most else value < limit.limit).astype(float)
        denominator = None if formula.denominator is None else values[formula.denominator][chosen]
        if offset := self._offset(measure):
            value = value - (offset if denominator is None else offset * denominator)
        covariate = None
        if measure.covariate is not None:
            covariate = np.nan_to_num(values[measure.covariate][chosen], nan=self.survey.means[measure.covariate])
        return [value, denominator, covariate]

    def _of_units(self, measure: Measure, values: Mapping[str, Floats], chosen: Flags) -> tuple[Flags, Quantities]:
        """Which units have a chosen row, and the quantities of all units."""
        assert self._units is not None
        units, sizes = self._units.of_rows[chosen], _of(self._rows.sizes, chosen)

        def total(column: Floats) -> Floats:
            return np.bincount(units, column if sizes is None else column * sizes, len(self._groups)).astype(float)

        observations = np.bincount(units, sizes, len(self._groups)).astype(float)
        value, denominator, covariate = (
            None if q is None else total(q) for q in self._of_rows(measure, values, chosen)
        )
        if value is not None and measure.cap is not None:
            value = np.minimum(value, measure.cap)
        if denominator is None and not measure.formula.is_total:
            denominator = observations
        if covariate is not None:
            covariate = covariate / np.maximum(observations, 1)
        return observations > 0, [value, denominator, covariate]

    def _contributions(
        self, measure: Measure, values: Mapping[str, Floats], chosen: Flags
    ) -> tuple[Integers, Floats | None, Quantities]:
        """The group, the weight and the quantities of each unit that has a chosen row, and whose arm is known."""
        if self._units is None:
            return self._groups[chosen], _of(self._rows.sizes, chosen), self._of_rows(measure, values, chosen)
        is_seen, quantities = self._of_units(measure, values, chosen)
        counted = is_seen & (self._groups != UNKNOWN)
        return self._groups[counted], None, [_of(quantity, counted) for quantity in quantities]

    def _strays(self, measure: Measure, values: Mapping[str, Floats], chosen: Flags) -> Strays:
        assert self._units is not None
        is_seen, quantities = self._of_units(measure, values, chosen)
        seen = is_seen[self._units.strays]
        units = self._units.strays[seen]
        columns = [
            np.full(len(units), at) if q is None else q[units] for q, at in zip(quantities, NEUTRAL, strict=True)
        ]
        return Strays(self._units.stray_groups[seen], np.column_stack(columns))

    def _moments(self, measure: Measure, values: Mapping[str, Floats], chosen: Flags) -> Moments:
        if self._recipe.holds_aggregates and self._units is None:
            return self._of_aggregates(measure.formula.column, values, chosen)
        return self._moments_of(*self._contributions(measure, values, chosen), order=3, offset=self._offset(measure))

    def _moments_of(
        self, groups: Integers, weights: Floats | None, quantities: Quantities, order: int, offset: float = 0.0
    ) -> Moments:
        present = [quantity for quantity in quantities if quantity is not None]
        moments = Moments.of(present, groups, self._blocks.size, weights, order)
        return moments.padded([quantity is not None for quantity in quantities], offset)

    def _of_aggregates(self, name: str, values: Mapping[str, Floats], chosen: Flags) -> Moments:
        """Each row is a small summary already. Without a spread, its observations are taken to be at the ends."""
        assert self._rows.sizes is not None
        sizes, means, third = self._rows.sizes[chosen], values[name][chosen], None
        if name in self._rows.scatters:
            second = self._rows.scatters[name][chosen]
        else:
            low, high = self.survey.ranges[name].low, self.survey.ranges[name].high
            second = sizes * np.maximum((means - low) * (high - means), 0.0)
            third = (second * (low + high - 2 * means))[:, None, None, None]
        by_row = Moments(sizes, means[:, None], second[:, None, None], third)
        return by_row.merged(self._groups[chosen], self._blocks.size).padded([True, False, False])

    @property
    def _in_two_arms(self) -> int:
        return int((self._groups == UNKNOWN).sum())

    def summary(self, fills: Mapping[str, float], shifts: Mapping[str, float]) -> Summary:
        values = dict(self._rows.values)
        for name, shift in shifts.items():
            values[name] = np.clip(values[name] + shift, *self._rows.columns[name].stated_ends)
        for name, fill in fills.items():
            values[name] = np.where(np.isnan(values[name]), fill, values[name])
        recording = [(measure, values, _recording(values, measure.formula.columns)) for measure in self._measures]
        is_known = self._groups != UNKNOWN
        weights = self._rows.sizes if self._units is None else None
        return Summary(
            self._blocks,
            units=np.bincount(self._groups[is_known], weights, self._blocks.size).astype(float),
            metrics=tuple(self._moments(*each) for each in recording),
            in_two_arms=self._in_two_arms,
            strays=() if is_known.all() else tuple(self._strays(*each) for each in recording),
        )

    def of_complete_rows(self) -> tuple[Summary, Contributions | None]:
        values = self._rows.values
        complete = _recording(values, self._recipe.metric_columns)
        metrics = tuple(self._moments(measure, values, complete) for measure in self._measures)
        summary = Summary(self._blocks, metrics[0].count, metrics, in_two_arms=self._in_two_arms)
        if self._recipe.holds_aggregates and self._units is None:
            return summary, None
        by_measure = [self._contributions(measure, values, complete) for measure in self._measures]
        units = Contributions(*by_measure[0][:2], [quantities for _, _, quantities in by_measure])
        side_by_side = [quantity for quantities in units.quantities for quantity in quantities]
        return replace(summary, together=self._moments_of(units.groups, units.weights, side_by_side, order=2)), units


def _of(values: Floats | None, chosen: Flags) -> Floats | None:
    return None if values is None else values[chosen]


def _recording(values: Mapping[str, Floats], columns: list[str]) -> Flags:
    """The rows that have a value in all these columns."""
    return np.asarray(np.all([~np.isnan(values[name]) for name in columns], axis=0))


def _recorded_mean(values: Floats, sizes: Floats | None) -> float:
    recorded = ~np.isnan(values)
    return float(np.average(values[recorded], weights=_of(sizes, recorded)))
