"""What any way of summing a log must offer, whether the rows are in memory or in another engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from ... import _checks as checks
from ..._checks import Floats, Integers
from ..columns import Range
from ..formulas import Formula
from ..schema import Recipe
from ..statements import Statement
from .summary import Blocks, Summary

_NUMBERS_IN_A_SUMMARY = 40  # For each group and metric.


class Measure(NamedTuple):
    """One mean to estimate: a metric's own, or its chance of being below a quantile's limit."""

    formula: Formula
    covariate: str | None = None
    cap: float | None = None  # On a unit's total.
    quantile: Statement | None = None

    @property
    def key(self) -> str:
        """What tells it from the other measures of its metric."""
        return self.formula.name if self.quantile is None else event_key(self.quantile)

    def offset(self, recipe: Recipe, means: Mapping[str, float]) -> float:
        """Roughly its value, from its columns' means, if it is a ratio. A plain column under --unit is one."""
        formula = self.formula
        if formula.denominator is not None:
            return means[formula.column] / means[formula.denominator] if means[formula.denominator] > 0 else 0.0
        is_per_row = "unit" in recipe.keys and self.quantile is None and not formula.is_total
        return means[formula.column] if is_per_row else 0.0


def event_key(statement: Statement) -> str:
    return f"{statement.column} {'<=' if statement.at_most else '<'} {statement.limit!r}"


def measures_of(recipe: Recipe) -> list[Measure]:
    means = [
        Measure(recipe.formulas[name], recipe.covariates.get(name), recipe.total_caps.get(name))
        for name in recipe.asked.averaged
    ]
    quantiles = [each for each in recipe.asked.statements if each.level is not None]
    events = {event_key(each): Measure(recipe.formulas[each.column], quantile=each) for each in quantiles}
    return [*means, *events.values()]


def checked_blocks(tasks: int, periods: int, arms: int, measures: int) -> Blocks:
    blocks = Blocks(tasks, periods, arms)
    checks.within_limit("array entries", blocks.size * measures * _NUMBERS_IN_A_SUMMARY)
    return blocks


@dataclass(frozen=True)
class Survey:
    """A log's labels, and what its columns hold. Counts are of observations, by [task, arm]."""

    arms: list[str]
    tasks: list[str]
    periods: Sequence[str]  # One without a name, if the log has none.
    observations: Integers
    ranges: dict[str, Range]  # By column.
    means: dict[str, float]
    blanks: dict[str, Integers]
    notes: Sequence[str]
    holdups: Sequence[str] = ()  # Why no stop may rest on this log.
    rounding: Mapping[str, float] = field(default_factory=dict)  # As in `Rows`.


class Contributions(NamedTuple):
    """The units themselves: each one's group and weight, and for each measure its three quantities, or None."""

    groups: Integers
    weights: Floats | None
    quantities: list[list[Floats | None]]


class Reduction(Protocol):
    """A log that can be summed. A blank covariate counts as the mean of its column."""

    @property
    def survey(self) -> Survey: ...

    def summary(self, fills: Mapping[str, float], shifts: Mapping[str, float]) -> Summary:
        """Each measure over the rows that record it.

        The blanks of the columns in `fills` first get those values, and the rounded means in `shifts` move so far.
        """

    def of_complete_rows(self) -> tuple[Summary, Contributions | None]:
        """Over the rows that record every metric, with the units themselves if they are at hand."""
