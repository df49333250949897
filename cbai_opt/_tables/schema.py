"""How a table's columns become a problem's metrics. It is plain data, which a saved experiment stores."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from .._design import Ratio
from .._errors import InputError
from .._metrics import Event
from .._problem import Problem
from .._ranges import OF_AN_EVENT, Range
from .names import KEY_SEPARATOR

Kind = Literal["samples", "moments", "items"]
BREAKDOWNS = ("time", "by")  # Keys that only divide the rows, for a history or for segments.


@dataclass(frozen=True)
class Column:
    """What is known of a column of numbers, apart from its values.

    Attributes:
        range: What was stated of it, and what the values so far have shown.
        cap: A value that replaces all greater ones.
        meaning: The number that a blank stands for.
        drops_blanks: A blank says nothing about its value.
        per_cent_in: The limit, as the user wrote it, that takes a per cent of its mean.
    """

    range: Range = field(default_factory=Range)
    cap: float | None = None
    meaning: float | None = None
    drops_blanks: bool = False
    per_cent_in: str | None = None

    def capped(self, values: Any) -> Any:
        """For an array, or an expression of a lazy frame."""
        return values if self.cap is None else values.clip(None, self.cap)

    @property
    def range_remedy(self) -> str:
        low, high = self.range.known_ends
        if (low, high) != self.range.stated_ends:
            return "The column is one of true and false: state a range for it"
        return f"The stated range is {low:g} to {high:g}: widen it"

    def check_sign(self, name: str, least: float) -> None:
        """Refuse a per cent of a column that is known to go down to a negative value."""
        if self.per_cent_in is not None and least < 0:
            raise InputError(
                f"{self.per_cent_in} is a per cent of the control's mean, but {name} goes down to {least:g}, and a per "
                f"cent of a negative mean points the other way. Give an amount in the units of {name}, without the "
                "% sign."
            )


@dataclass(frozen=True)
class Formula:
    """A metric in terms of the table's columns, as the table spells them."""

    column: str
    denominator: str | None = None
    is_total: bool = False

    @property
    def name(self) -> str:
        if self.denominator is not None:
            return f"{self.column}/{self.denominator}"
        return f"sum({self.column})" if self.is_total else self.column

    @property
    def is_plain(self) -> bool:
        return self.name == self.column

    @property
    def columns(self) -> list[str]:
        return [self.column] if self.denominator is None else [self.column, self.denominator]


def ratios_among(formulas: Mapping[str, Formula], ranges: Mapping[str, Range]) -> tuple[Ratio, ...]:
    """As shared items take them. `formulas` are by metric, and `ranges` by column."""
    return tuple(
        Ratio(name, own.column, ranges[own.column], own.denominator, ranges[own.denominator])
        for name, own in formulas.items()
        if own.denominator is not None
    )


def key_of(name: str, event: Event | None) -> str:
    """What tells a measure from the others of its metric."""
    return name if event is None else f"{name} {'<=' if event.at_most else '<'} {event.limit!r}"


@dataclass(frozen=True)
class Measure:
    """One mean to estimate: a metric's own, or its chance of being within a quantile's limit.

    Attributes:
        formula: The metric.
        event: For a quantile.
        covariate: The column that it is adjusted for.
        cap: On a unit's total.
        is_compared: Whether the question compares arms on it, and does not only put a fixed limit on it.
        is_per_row: It was written as per_row(...).
        offset: For a ratio, a value near it. The sums hold the numerator less this many times the denominator, since
            a large mean would else cancel away its digits.
    """

    formula: Formula
    event: Event | None = None
    covariate: str | None = None
    cap: float | None = None
    is_compared: bool = True
    is_per_row: bool = False
    offset: float = 0.0

    @property
    def key(self) -> str:
        return key_of(self.formula.name, self.event)

    @property
    def columns(self) -> list[str]:
        """Those that a row must record. An event is a 0/1 column of its own, under the measure's key."""
        return self.formula.columns if self.event is None else [self.key]


@dataclass(frozen=True)
class Schema:
    """Columns are spelled as in the table.

    Attributes:
        kind: The kind of data that the table gives.
        keys: The columns of those of arm, task, period, unit and item that are given, and of the `BREAKDOWNS`.
        measures: The means that the question reads.
        columns: Those of the metrics, and then the covariates.
        size_option: Which of repeats, sums_of and means_of is given,
        size: and its column.
        squares: By metric: the column of its sum of squares.
        variances: By metric: the column of its variance.
        cumulative: As the option. None is unstated, and is read as False.
        overdispersed: Likewise.
        total_items: Likewise.
        shuffled: Likewise.
        epochs: Likewise.
        others: Columns outside the question that say something about shared items, or the time of running totals.
        noisy: The columns that, by the log of `evaluate`, differed when a call was run again.
        found: The keys whose columns no user named, so that a blank in one is no error.
        decimal: The decimal mark, if it was stated.
        refuses_blanks: Whether a blank of unstated meaning is an error. Otherwise it counts against the answer.
        days: How many of the first days of the time count, if the later ones are past a horizon.
        units_are_final: Whether no unit has rows on two days, if there is a time.
    """

    kind: Kind
    keys: dict[str, list[str]]
    measures: tuple[Measure, ...]
    columns: dict[str, Column]
    size_option: Literal["repeats", "sums_of", "means_of"] | None = None
    size: str | None = None
    squares: dict[str, str] = field(default_factory=dict)
    variances: dict[str, str] = field(default_factory=dict)
    cumulative: bool | None = None
    overdispersed: bool | None = None
    total_items: int | None = None
    shuffled: bool = False
    epochs: int | None = None
    others: tuple[str, ...] = ()
    noisy: tuple[str, ...] = ()
    found: tuple[str, ...] = ()
    decimal: str | None = None
    refuses_blanks: bool = False
    days: int | None = None
    units_are_final: bool | None = None

    @property
    def labels(self) -> dict[str, str]:
        """What messages call each of the keys."""
        return {option: KEY_SEPARATOR.join(columns) for option, columns in self.keys.items()}

    @property
    def key_columns(self) -> list[str]:
        return list(dict.fromkeys(column for columns in self.keys.values() for column in columns))

    @property
    def day_columns(self) -> list[str]:
        """Those in which a timestamp stands for its day."""
        return [*self.keys.get("period", ()), *self.keys.get("time", ())]

    @property
    def has_breakdowns(self) -> bool:
        return not self.keys.keys().isdisjoint(BREAKDOWNS)

    @property
    def metric_columns(self) -> list[str]:
        return list(dict.fromkeys(column for measure in self.measures for column in measure.formula.columns))

    @property
    def covariates(self) -> list[str]:
        return list(dict.fromkeys(measure.covariate for measure in self.measures if measure.covariate is not None))

    @property
    def averaged_columns(self) -> list[str]:
        """The columns whose size matters, and not only their side of a quantile's limit."""
        averaged = [column for measure in self.measures if measure.event is None for column in measure.columns]
        return list(dict.fromkeys([*averaged, *self.covariates]))

    @property
    def events(self) -> dict[str, tuple[str, Event]]:
        """By key: the column and the event of each quantile."""
        return {each.key: (each.formula.column, each.event) for each in self.measures if each.event is not None}

    @property
    def tested_columns(self) -> list[str]:
        """All that a test reads."""
        return [*self.averaged_columns, *self.events]

    @property
    def spreads(self) -> dict[str, str]:
        return self.squares | self.variances

    @property
    def holds_aggregates(self) -> bool:
        """Whether a row is the sum or the mean of observations that differ."""
        return self.size_option in ("sums_of", "means_of")

    @property
    def has_rows_of_sums(self) -> bool:
        """Whether each row is such an aggregate of observations of its own, and is no part of a unit."""
        return self.holds_aggregates and not self.cumulative and "unit" not in self.keys

    @property
    def without_spread(self) -> list[str]:
        """The columns of aggregates that do not show how their observations differ, so that only a range can."""
        if not self.holds_aggregates or "unit" in self.keys:
            return []
        return [name for name in self.metric_columns if name not in self.spreads]

    @property
    def untestable(self) -> list[str]:
        """Those of them that lack such a range."""
        return [name for name in self.without_spread if not self.columns[name].range.is_bounded]

    @property
    def groupings(self) -> list[str]:
        """The options in use under which a row is not simply one observation of each metric."""
        found = [f"--{option}" for option in ("unit", "period") if option in self.keys]
        found += dict.fromkeys(f"the ratio {each.formula.name}" for each in self.measures if each.formula.denominator)
        return [*found, "--covariate"] if self.covariates else found

    def numbers_in(self, problem: Problem) -> list[int]:
        """For each of a problem's metrics, the number of its measure."""
        numbers, quantiles = {each.key: number for number, each in enumerate(self.measures)}, problem.measures.quantiles
        events = [quantiles[metric].event if metric in quantiles else None for metric in range(len(problem.metrics))]
        return [numbers[key] for key in map(key_of, problem.metrics, events)]

    def range_of(self, measure: Measure) -> Range:
        """That of one sample. A unit's mean, its total and a ratio are not values of any column."""
        if measure.event is not None:
            return OF_AN_EVENT
        if not measure.formula.is_plain:
            return Range()
        own = self.columns[measure.formula.column].range
        if "unit" in self.keys and "item" not in self.keys:
            return Range(least=own.least, greatest=own.greatest, is_binary=own.looks_binary)
        return own

    def with_key(self, option: str, column: str) -> Self:
        """With a column of units or of periods that was found in the table."""
        if self.keys.get(option) == [column]:
            return self
        return replace(self, keys=self.keys | {option: [column]}, found=(*self.found, option))

    def without_breakdowns(self) -> Self:
        """As later batches would be read."""
        keys = {option: own for option, own in self.keys.items() if option not in BREAKDOWNS}
        return replace(self, keys=keys, days=None, units_are_final=None)

    def only(self, metrics: Iterable[Measure]) -> Self:
        """With no columns but those of these metrics."""
        used = {name for each in metrics for name in (*each.formula.columns, each.covariate)}
        columns, squares, variances = (
            {name: value for name, value in own.items() if name in used}
            for own in (self.columns, self.squares, self.variances)
        )
        return replace(self, columns=columns, squares=squares, variances=variances)  # type: ignore[arg-type]

    def with_measure(self, key: str, **changes: Any) -> Self:
        measures = (replace(each, **changes) if each.key == key else each for each in self.measures)
        return replace(self, measures=tuple(measures))

    def with_ranges(self, ranges: dict[str, Range]) -> Self:
        columns = {name: replace(column, range=ranges.get(name, column.range)) for name, column in self.columns.items()}
        return replace(self, columns=columns)

    def with_offsets(self, means: dict[str, float]) -> Self:
        """From its columns' rough means. A plain column under --unit is a ratio too."""
        measures = []
        for measure in self.measures:
            formula, offset = measure.formula, 0.0
            if formula.denominator is not None and means[formula.denominator] > 0:
                offset = means[formula.column] / means[formula.denominator]
            elif formula.is_plain and measure.event is None and "unit" in self.keys:
                offset = means[formula.column]
            measures.append(replace(measure, offset=offset))
        return replace(self, measures=tuple(measures))
