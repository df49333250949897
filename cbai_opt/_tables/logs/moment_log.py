"""A log that is tested on the moments of its estimates: with units, ratios, covariates, periods or spreads."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..._checks import Integers
from ..._errors import InputError, flag
from ..._guarantee import Assumes, Assumption, assume
from ..._problem import Problem
from ..._report import holdups, notes
from ..._stopping.data.interface import Caveats, Data
from ..._stopping.data.moments import merging
from ..._stopping.data.moments.central import Summary
from ..._stopping.data.moments.estimates import Estimated, estimates_of
from ..._stopping.data.moments.moments import Moments
from ..._stopping.data.moments.strays import with_strays
from ..._stopping.judge import Ruling
from ..._stopping.stopping_test import StoppingTest
from .. import quantities
from ..grouping import first_rows, means_by, numbered
from ..observations import Observations, joined_observations
from ..schema import Measure, Schema
from ..suspects import notes_on_names
from .log import INDEPENDENT_ARMS, Log
from .summing import InMemory, Summable, moments_by


class MomentLog(Log):
    """With `in_engine`, its units stay in a lazy frame, and its one part is only a survey of that frame's rows."""

    def __init__(self, schema: Schema, parts: Sequence[Observations], in_engine: Summable | None = None) -> None:
        super().__init__(schema, parts)
        self._in_engine = in_engine

    def _condensed(self, parts: Sequence[Observations]) -> Observations:
        if self.schema.holds_aggregates:
            return joined_observations(parts)
        if "unit" not in self.schema.keys:
            parts = [part if part.scatters or not len(part) else self._summed(part) for part in parts]
        return self._summed(joined_observations(parts))

    def _summed(self, rows: Observations) -> Observations:
        """One row for those that have the same labels and the same blanks, so that any filling can still be made.

        A unit's rows span batches, so its sums are kept. Without units, the scatter within each new row is.
        """
        columns = self.schema.tested_columns
        codes = [own for own, _ in rows.labels.values()] + ([rows.periods.codes] if rows.periods else [])
        groups = numbered(rows.flat_arms, *codes, *(np.isnan(rows.values[name]).astype(np.int64) for name in columns))
        firsts, scatters = first_rows(groups), {}
        if "unit" not in self.schema.keys:
            any_filling = {name: np.nan_to_num(rows.values[name]) for name in columns}
            for measure in self.schema.measures:
                own, within = quantities.of_rows(measure, any_filling), rows.scatters.get(measure.key)
                scatters[measure.key] = moments_by(groups, len(firsts), own, rows.sizes, within)
        values = {name: means_by(groups, len(firsts), rows.values[name], rows.sizes) for name in columns}
        return replace(
            rows.at(firsts), values=values, sizes=np.bincount(groups, rows.weights).astype(float), scatters=scatters
        )

    @cached_property
    def summable(self) -> Summable:
        return self._in_engine or InMemory(self.observations, self.schema)

    @cached_property
    def covariate_means(self) -> dict[str, float]:
        """A blank covariate counts as the mean of its column."""
        blank = [name for name in self.schema.covariates if name in self._columns_with_blanks]
        return {name: self.observations.mean_of(name) for name in blank}

    @cached_property
    def summary(self) -> Summary:
        """Each measure over the rows that record it."""
        return self.summable.summary(self.covariate_means, {})

    @property
    def counts(self) -> Integers:
        return self.summary.counts

    def _is_positive(self, column: str) -> bool:
        """Whether nothing shows that the column can be negative."""
        return self.schema.columns[column].range.ends[0] >= 0

    def estimates_from(self, summary: Summary) -> list[Estimated]:
        """Each measure's estimates, overall and, if there are periods, within each."""
        blocks, has_periods, found = summary.blocks, "period" in self.schema.keys, []
        pooled = blocks._replace(periods=1)
        for measure, moments in zip(self.schema.measures, summary.metrics, strict=True):
            is_positive = self._is_positive(measure.formula.column)
            merged = moments.merged(blocks.flat_arms, pooled.size) if has_periods else moments
            # Across periods the arms' units differ in more than chance, so a covariate serves only within them.
            overall = estimates_of(merged, pooled, adjusts=not has_periods, is_positive=is_positive)
            by_period = merging.by_period(moments, blocks, is_positive) if has_periods else None
            found.append(Estimated(overall, by_period, measure.is_compared))
        return found

    def check(self) -> None:
        super().check()
        for formula in (measure.formula for measure in self.schema.measures):
            if formula.denominator is None or self._is_positive(formula.column):
                continue
            if formula.denominator in self.blank_columns(dropped=False):
                raise InputError(
                    f"{formula.denominator} has blanks, and {formula.name} may be negative, so no value is the "
                    f"cautious one. Say what they mean, as in {flag('--missing', formula.denominator, 'drop')}."
                )

    def _extreme_of(self, measure: Measure, is_least: bool) -> tuple[dict[str, float], dict[str, float]]:
        """The fills and the shifts that make a measure least, or else greatest."""
        formula, unstated = measure.formula, self.blank_columns(dropped=False)
        if measure.event is not None:
            return {measure.key: float(not is_least)} if formula.column in unstated else {}, {}
        wanted_low = {formula.column: is_least}
        if formula.denominator is not None:
            wanted_low[formula.denominator] = is_least == (self.observations.mean_of(formula.column) < 0)
        ends, rounding = {name: self.schema.columns[name].range.ends for name in wanted_low}, self.observations.rounding
        fills = {name: ends[name][not is_low] for name, is_low in wanted_low.items() if name in unstated}
        return fills, {
            name: rounding[name] * (-1 if is_low else 1) for name, is_low in wanted_low.items() if rounding.get(name)
        }

    def _at_an_extreme(self, is_least: bool) -> list[Estimated]:
        """With all that is in doubt as it makes each measure least, or greatest."""
        summaries: dict[tuple[tuple[str, float], ...], Summary] = {(): self.summary}
        metrics = []
        for number, measure in enumerate(self.schema.measures):
            fills, shifts = self._extreme_of(measure, is_least)
            key = (*fills.items(), *shifts.items())
            if key not in summaries:
                summaries[key] = self.summable.summary(fills | self.covariate_means, shifts)
            summary = summaries[key]
            metrics.append(summary.metrics[number])
            if summary.strays:
                metrics[-1] = with_strays(metrics[-1], summary.strays[number], summary.blocks, is_least)
        return self.estimates_from(replace(self.summary, metrics=tuple(metrics)))

    def data(self, problem: Problem, test: StoppingTest) -> Moments:
        schema, numbers = self.schema, self.schema.numbers_in(problem)

        def by_metric(estimated: list[Estimated]) -> list[Estimated]:
            return [estimated[number] for number in numbers]

        in_doubt = None
        if self.blank_columns(dropped=False) or any(self.observations.rounding.values()) or self.summary.in_two_arms:
            in_doubt = by_metric(self._at_an_extreme(is_least=True)), by_metric(self._at_an_extreme(is_least=False))
        recorded = by_metric(self.estimates_from(self.summary))
        data = Moments(
            problem, test, self.summary.counts, recorded, in_doubt, schema.holds_aggregates, not schema.untestable
        )
        data = replace(data, progress=self.progress(problem, test))
        if not schema.overdispersed:
            return data
        return replace(data, batches=data if "period" in schema.keys else self._by_row().data(problem, test))

    def _by_row(self) -> "MomentLog":
        """With each row of sums as a unit."""
        rows = replace(self.observations, labels={"unit": (np.arange(len(self.observations)), [])})
        return MomentLog(replace(self.schema.with_key("unit", ""), overdispersed=False), (rows,))

    @cached_property
    def _twin_ids(self) -> tuple[str, str] | None:
        return self.summable.twin_ids() if "unit" in self.schema.keys else None

    def caveats(self, problem: Problem, data: Data, ruling: Ruling, test: StoppingTest) -> Caveats:
        schema, labels, found, advice = self.schema, self.schema.labels, [], []
        if schema.untestable:
            found.append(holdups.on_sums(schema.untestable))
        if self._twin_ids is not None:
            found.append(holdups.twin_ids(labels["unit"], *self._twin_ids))
        periods = self.observations.periods
        if periods is not None and not self.summable.knows_first_periods:
            found.append(holdups.no_first_period(labels["period"], periods.are_ambiguous))
        if self.summary.in_two_arms:
            advice.append(holdups.on_units_in_two_arms(self.summary.in_two_arms, labels["unit"], labels.get("period")))
        own = Caveats(found, assumptions=list(self._assumptions())) + super().caveats(problem, data, ruling, test)
        return own + Caveats(advice=advice)

    def _assumptions(self) -> Iterator[Assumption]:
        schema, unit, period = self.schema, self.schema.labels.get("unit"), self.schema.labels.get("period")
        if schema.overdispersed:
            yield assume(Assumes.GAUSSIAN_BATCHES, period or "row of sums")
        if period is None:
            yield assume(Assumes.NO_DRIFT) if unit is None else assume(Assumes.UNITS_DO_NOT_DRIFT, unit)
        else:
            yield assume(Assumes.DRIFT_IS_SHARED) if unit is None else assume(Assumes.DRIFT_OF_UNITS_IS_SHARED, unit)
            yield assume(Assumes.SPLIT_CHANGES_BETWEEN_PERIODS, period)
            if unit is not None or any(measure.formula.denominator for measure in schema.measures):
                yield assume(Assumes.MERGED_PERIODS_SHARE_A_SPLIT)
        yield from (assume(Assumes.COVARIATE_CAME_FIRST, name) for name in schema.covariates)
        yield from (assume(Assumes.LITTLE_SKEW, name) for name in schema.spreads)
        yield from INDEPENDENT_ARMS
        for name in schema.without_spread:
            if name not in schema.untestable:
                yield assume(Assumes.IN_RANGE, name, *schema.columns[name].range.ends)
        for name in self.blank_columns(dropped=False):
            yield assume(Assumes.BLANKS_IN_RANGE, name, *schema.columns[name].range.ends)

    def _notes(self, problem: Problem) -> Iterator[str]:
        schema, labels, periods = self.schema, self.schema.labels, self.observations.periods
        for measure in schema.measures:
            if "unit" in labels and measure.formula.is_plain and measure.event is None:
                yield notes.per_row(measure.key, labels["unit"], measure.is_per_row)
        if self.summary.in_two_arms:
            yield notes.on_units_in_two_arms(self.summary.in_two_arms, labels["unit"], labels.get("period"))
        if periods is not None:
            yield notes.within_periods(labels["period"], len(periods.names))
            if limited := dict.fromkeys(problem.metrics[metric] for metric, _, _ in problem.measures.fixed_limits()):
                yield notes.limits_over_periods(list(limited))
            if "unit" in labels and not periods.are_in_order:
                yield notes.periods_lack_an_order(labels["period"])
            yield from notes_on_names(periods.names, "period")
        yield from (notes.adjusted(each.key, each.covariate) for each in schema.measures if each.covariate is not None)
        yield from map(notes.blank_covariate, self.covariate_means)
        yield from (notes.capped(each.key, each.cap) for each in schema.measures if each.cap is not None)
        if schema.spreads:
            yield notes.skew_is_unchecked(list(schema.spreads))
        yield from super()._notes(problem)
