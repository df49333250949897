"""A log of independent samples."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..._checks import Flags
from ..._guarantee import Assumes, assume
from ..._models.nonparametric.model import merge_equal
from ..._problem import Problem
from ..._stopping.data.interface import Caveats, Data
from ..._stopping.data.samples.samples import Samples
from ..._stopping.judge import Ruling
from ..._stopping.stopping_test import StoppingTest
from ..aggregates import at_the_ends
from ..observations import Observations, joined_observations
from .log import INDEPENDENT_SAMPLES, Log


class SampleLog(Log):
    """Single rows, equal rows with their number, or sums of observations in a stated range."""

    def _condensed(self, parts: Sequence[Observations]) -> Observations:
        """Equal rows become one. Of a quantile's column, only the side of its limit is kept."""
        rows, columns = joined_observations(parts), self.schema.tested_columns
        if rows.are_sums is not None:
            return rows
        table = np.column_stack([rows.flat_arms, *(rows.values[name] for name in columns)]) + 0.0
        table[np.isnan(table)] = np.inf  # Blanks are equal to one another, and NaNs are not.
        table, sizes = merge_equal(table, rows.weights)
        table[np.isinf(table)] = np.nan
        values = dict(zip(columns, table.T[1:], strict=True))
        return replace(rows, flat_arms=table[:, 0].astype(np.int64), values=values, sizes=sizes)

    @cached_property
    def samples(self) -> tuple[Observations, dict[str, Flags]]:
        """The rows, with sums as observations at the ends of their range; and, by column, which are in doubt."""
        rows = self.observations
        if rows.are_sums is None:
            return rows, {}
        singles, (ends, in_doubt) = rows.at(~rows.are_sums), at_the_ends(self.schema, rows.at(rows.are_sums))
        in_doubt = {name: np.append(flags, np.zeros(len(singles), np.bool_)) for name, flags in in_doubt.items()}
        return joined_observations([ends, singles]), in_doubt

    @property
    def are_joint(self) -> bool:
        """Whether the samples show how their metrics vary together."""
        return self.observations.are_sums is None or len(self.schema.measures) == 1

    def data(self, problem: Problem, test: StoppingTest) -> Samples:
        (rows, in_doubt), schema = self.samples, self.schema
        measures = [schema.measures[number] for number in schema.numbers_in(problem)]
        values = np.column_stack([rows.values[measure.key] for measure in measures]) * problem.measures.signs
        hidden = np.isnan(values) & [not schema.columns[measure.formula.column].drops_blanks for measure in measures]
        if in_doubt:
            hidden |= np.column_stack([in_doubt[measure.key] for measure in measures])
        return Samples(problem, test, rows.flat_arms, values, rows.weights, hidden, self.are_joint)

    def caveats(self, problem: Problem, data: Data, ruling: Ruling, test: StoppingTest) -> Caveats:
        assumptions = list(INDEPENDENT_SAMPLES)
        if self.observations.are_sums is not None:
            ranges = {name: self.schema.columns[name].range for name in self.schema.without_spread}
            assumptions += [assume(Assumes.IN_RANGE, name, *own.known_ends) for name, own in ranges.items()]
        return Caveats(assumptions=assumptions) + super().caveats(problem, data, ruling, test)
