"""Summing a lazy frame where it lies, so that only a few numbers for each group come back."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._checks import LIMITS, within_limit
from ..._errors import inside
from ..readers.frames import engine_errors
from ..readers.source import Source
from ..schema import Recipe
from .lazy import LazyLog, lazy_log
from .lazy_survey import LazySurvey
from .memory import InMemory
from .queries import MIXED, UNITS, PowerSums, quantities_of_rows, quantities_of_units, rows_of_mixed_units
from .reduction import Contributions, checked_blocks, measures_of
from .summary import Summary


@engine_errors()
def reduced_in_place(source: Source, recipe: Recipe) -> "InEngine | None":
    """The reduction of a lazy frame by its own engine, or None if the table has to be read into memory."""
    log = lazy_log(source, recipe)
    if log is None:
        return None
    if "unit" in recipe.labels:
        surveyed = LazySurvey(log, source, recipe, {})
        return InEngine(log, surveyed, recipe, None) if surveyed.has_plain_labels else None
    # The survey takes the sums too, in the hope that it finds no blanks. Then one pass over the rows is all.
    offsets = [measure.offset(recipe, log.first_means) for measure in measures_of(recipe)]
    rows, named = quantities_of_rows(log, recipe, offsets, with_blanks=(), fills={}, complete=False)
    sums = PowerSums.of(named, recipe, offsets, log.centres, together=False)
    frame, figures = sums.query(rows)
    surveyed = LazySurvey(replace(log, frame=frame), source, recipe, figures)
    has_blanks = any(blanks.any() for blanks in surveyed.survey.blanks.values())
    return InEngine(log, surveyed, recipe, None if has_blanks else sums)


class InEngine:
    """A `Reduction` that takes one query for each summary, unless the survey has taken its sums.

    The rows of units that were seen in two arms are few as a rule, and are summed in memory.
    """

    def __init__(self, log: LazyLog, surveyed: LazySurvey, recipe: Recipe, taken: PowerSums | None) -> None:
        self._log = log
        self._surveyed = surveyed
        self._recipe = recipe
        self._taken = taken
        self.survey = survey = surveyed.survey
        self._measures = measures_of(recipe)
        self._blocks = checked_blocks(len(survey.tasks), len(survey.periods), len(survey.arms), len(self._measures))

    @engine_errors()
    def summary(self, fills: Mapping[str, float], shifts: Mapping[str, float]) -> Summary:
        """No column has `shifts`, since aggregates are read into memory."""
        if self._taken is not None:
            return self._read(self._taken, self._surveyed.found)
        summary = self._read(*self._query(fills, complete=False))
        return replace(summary, in_two_arms=0) + self._mixed.summary(fills, {}) if summary.in_two_arms else summary

    @engine_errors()
    def of_complete_rows(self) -> tuple[Summary, Contributions | None]:
        summary = self._read(*self._query({}, complete=True))
        if summary.in_two_arms:
            summary = replace(summary, in_two_arms=0) + self._mixed.of_complete_rows()[0]
        return replace(summary, units=summary.metrics[0].count), None

    @cached_property
    def _mixed(self) -> InMemory:
        width = len(self._recipe.columns)
        query = rows_of_mixed_units(self._log.frame.filter(self._surveyed.is_labelled), self._recipe)
        found = query.head(LIMITS["array entries"] // width + 1).collect()
        with inside("In the rows of units that were seen in more than one arm"):
            within_limit("array entries", len(found) * width)
        return InMemory(self._surveyed.rows_of(found), self._recipe, self.survey)

    def _query(self, fills: Mapping[str, float], complete: bool) -> tuple[PowerSums, Any]:
        recipe, survey = self._recipe, self.survey
        fills = {**fills, **{name: survey.means[name] for name in recipe.covariates.values()}}
        with_blanks = [name for name, blanks in survey.blanks.items() if blanks.any()]
        offsets = [measure.offset(recipe, survey.means) for measure in self._measures]
        frame, named = quantities_of_rows(self._log, recipe, offsets, with_blanks, fills, complete)
        keys: list[str] = [option for option in ("task", "period", "arm") if option in recipe.labels]
        if "unit" in recipe.labels:
            frame, named = quantities_of_units(frame.filter(self._surveyed.is_labelled), named, recipe)
            keys.append(MIXED)
        sums = PowerSums.of(named, recipe, offsets, self._log.centres, together=complete)
        frame, figures = sums.query(frame)
        return sums, frame.group_by(keys).agg(**figures).collect()

    def _read(self, sums: PowerSums, found: Any) -> Summary:
        """It leaves out the units that were seen in two arms, and counts them."""
        size, groups = self._blocks.size, self._surveyed.groups_of(found, self._blocks)
        units, is_mixed = found[UNITS].to_numpy().astype(float), np.zeros(len(found), np.bool_)
        if MIXED in found.columns:
            is_mixed = found[MIXED].to_numpy().astype(bool)
        kept = (groups >= 0) & ~is_mixed
        moments = [each.merged(groups[kept], size) for each in sums.moments(found.filter(kept.tolist()))]
        return Summary(
            self._blocks,
            units=np.bincount(groups[kept], units[kept], size).astype(float),
            metrics=tuple(moments[: len(self._measures)]),
            together=moments[-1] if len(moments) > len(self._measures) else None,
            in_two_arms=int(units[is_mixed].sum()),
        )
