"""A table's options, checked against its header and against one another. No row has been read yet."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from .. import _checks as checks
from .._design import GAUSSIAN
from .._errors import InputError, inside, one_of
from .._metrics import Event
from .._models.asymptotic import ASYMPTOTIC
from .._models.joint.model import KNOWN, UNKNOWN
from .asking import Asked, listed
from .columns import by_name, stated_range, with_meanings
from .formulas import formula_of, possible_columns, spelling_of
from .logs.item_order import UNIT
from .names import UNCAPPED, without_per_row
from .options import TableOptions, flag_of
from .other_columns import OtherColumns
from .readers.source import Source
from .refusals import needing_large_samples, refusals, refusals_of_breakdowns
from .schema import Column, Formula, Kind, Measure, Schema

MODELS = ("nonparametric", "independent", KNOWN, UNKNOWN, ASYMPTOTIC, GAUSSIAN)
_LABELS = ("arm", "task", "period", "unit", "item")
_SIZES = ("repeats", "sums_of", "means_of")


class OpenTable(NamedTuple):
    """A table that has not been read, how to read it, what is asked of it, and under which model."""

    source: Source
    schema: Schema
    asked: Asked
    model: str
    others: OtherColumns
    reported: "OpenTable | None" = None  # The same, for the metrics that are only reported.

    def with_rows(self, **changes: Any) -> "OpenTable":
        """With changes to what the schema says of the rows, which are those of the reported metrics too."""
        reported = self.reported and self.reported.with_rows(**changes)
        return self._replace(schema=replace(self.schema, **changes), reported=reported)

    def with_breakdowns(self, by: Any) -> "OpenTable":
        """So that its log can be divided by the user's time, and into the segments of this column."""
        named = {"time": self.others.time, "by": None if by is None else spelling_of(str(by), self.source)}
        named = {option: column for option, column in named.items() if column is not None}
        for refusal in refusals_of_breakdowns(self.schema, named, self.reported.schema if self.reported else None):
            raise InputError(refusal)
        return self.with_rows(keys=self.schema.keys | {option: [str(column)] for option, column in named.items()})

    def with_schema(self, schema: Schema) -> "OpenTable":
        """Under the asymptotic model, if that schema needs it."""
        model = ASYMPTOTIC if needing_large_samples(schema) else self.model
        return self._replace(schema=replace(schema, kind=_kind_of(schema, model)), model=model)

    def with_period(self, column: str) -> "OpenTable":
        return self.with_schema(self.schema.with_key("period", column))

    def with_unit(self, column: str) -> "OpenTable":
        """The variance is then that between the units."""
        return self.with_schema(replace(self.schema, squares={}, variances={}).with_key("unit", column))


def open_table(table: Any, options: TableOptions, report: Sequence[str] = ()) -> OpenTable:
    """`report` has the metrics that are only reported."""
    asked = replace(Asked.of(options), most_arms=_count(options.get("arms"), "arms", "arms"))
    model = None if options.get("model") is None else one_of(options.get("model"), MODELS, "model")
    given = _named_columns(options)
    hints = [name for text in (*asked.columns, *report) for name in possible_columns(text)]
    source = Source(table, [*chain(*given.values()), *hints], options.get("decimal"))
    parts = {option: [spelling_of(name, source) for name in names] for option, names in given.items()}
    if "item" in parts and source.has(UNIT) and "unit" not in parts:  # `evaluate` drew these items in units.
        parts["unit"] = [spelling_of(UNIT, source)]
    written = {text: formula_of(text, source) for text in (*asked.columns, *report)}
    asked = asked.spelled({text: formula.name for text, formula in written.items()}, options.get("tolerances"))
    formulas = {formula.name: formula for formula in written.values()}

    def column_by_metric(option: str) -> dict[str, str]:
        named = by_name(options.get(option), list(formulas), option)
        return {metric: spelling_of(column, source) for metric, column in named.items()}

    covariates = column_by_metric("covariate")
    names = [*(column for formula in formulas.values() for column in formula.columns), *covariates.values()]
    totals = [name for name, formula in formulas.items() if formula.is_total]
    caps = by_name(options.get("cap"), [*names, *totals], "cap")
    caps = {name: checks.number(cap, f"The cap of {name}") for name, cap in caps.items()}
    ranges = by_name(options.get("ranges"), names, "ranges")
    per_cents = {formulas[name].column: limit for name, limit in asked.per_cents.items()}
    columns = {
        name: Column(
            stated_range(name, ranges.get(name), caps.get(name)), caps.get(name), per_cent_in=per_cents.get(name)
        )
        for name in names
    }
    per_row = {formula.name for text, formula in written.items() if without_per_row(text) != text}
    measures = {
        name: Measure(
            formula,
            None,
            covariates.get(name),
            caps.get(name) if formula.is_total else None,
            is_per_row=name in per_row,
        )
        for name, formula in formulas.items()
    }
    size_option: Any = next((option for option in _SIZES if option in parts), None)
    schema = Schema(
        kind="samples",
        keys={option: parts[option] for option in _LABELS if option in parts},
        measures=(),
        columns=with_meanings(columns, options.get("missing")),
        size_option=size_option,
        size=None if size_option is None else parts[size_option][0],
        squares=column_by_metric("squares"),
        variances=column_by_metric("variance"),
        cumulative=_switch(options.get("cumulative"), "cumulative"),
        overdispersed=_switch(options.get("overdispersed"), "overdispersed"),
        total_items=_count(options.get("total_items"), "total_items", "items in a benchmark"),
        shuffled=checks.boolean(options.get("shuffled", False), "shuffled"),
        epochs=_count(options.get("epochs"), "epochs", "epochs"),
        decimal=source.decimal,
    )
    time, ignored = parts.get("time", [None])[0], [spelling_of(name, source) for name in listed(options.get("ignore"))]

    def opened(question: Asked) -> OpenTable:
        own = {name: measures[name] for name in question.columns}
        its_schema = replace(schema.only(own.values()), measures=_measures_asked(question, own))
        its_model = model or (ASYMPTOTIC if needing_large_samples(its_schema) else "nonparametric")
        for refusal in refusals(its_schema, question, its_model, own):
            raise InputError(refusal)
        its_schema, question = _with_percentiles_uncapped(its_schema, question, own)
        others = OtherColumns(source, its_schema, time, ignored)
        if its_schema.cumulative:
            its_schema = replace(its_schema, others=tuple(others.times[:1]))
        return OpenTable(source, its_schema, question, its_model, others).with_schema(its_schema)

    reported = [name for name in dict.fromkeys(written[text].name for text in report) if name not in asked.averaged]
    return opened(asked)._replace(reported=opened(asked.reporting(reported)) if reported else None)


def _kind_of(schema: Schema, model: str) -> Kind:
    if "item" in schema.keys:
        return "items"
    return "moments" if model == ASYMPTOTIC or schema.untestable else "samples"


def _named_columns(options: TableOptions) -> dict[str, list[str]]:
    """By option: the columns of labels and of sizes, as they were typed."""
    given = {key: list(map(str, names)) for key in (*_LABELS, "time", *_SIZES) if (names := listed(options.get(key)))}
    for option, columns in given.items():
        if len(columns) > 1 and option not in ("arm", "item"):
            raise InputError(f"{option} is {columns!r:.60}. Name one column: only arm and item may have several.")
    if "arm" not in options:  # As in a pilot, whose rows are all of one arm.
        given["arm"] = []
    if "arm" not in given:
        raise InputError(f"arm is {options['arm']!r:.60}. Name the column that holds the arms.")
    sizes = [option for option in _SIZES if option in given]
    if len(sizes) > 1:
        raise InputError(f"{' and '.join(map(flag_of, sizes))} each say what a row stands for, so give only one.")
    return given


def _switch(given: Any, option: str) -> bool | None:
    return None if given is None else checks.boolean(given, option)


def _count(given: Any, option: str, limit: str) -> int | None:
    if given is None:
        return None
    count = checks.whole_number(given, f"{flag_of(option)} ({option}=)", at_least=1)
    with inside(flag_of(option)):
        checks.within_limit(limit, count)
    return count


def _measures_asked(asked: Asked, by_metric: Mapping[str, Measure]) -> tuple[Measure, ...]:
    """The means that the question reads, and then its quantiles' events."""
    means = [replace(by_metric[name], is_compared=name in asked.compared) for name in asked.averaged]
    quantiles = [each for each in asked.statements if each.level is not None]
    events = [
        Measure(by_metric[each.column].formula, Event(each.limit, each.at_most), is_compared=False)
        for each in quantiles
    ]
    return tuple(dict.fromkeys([*means, *events]))


def _with_percentiles_uncapped(schema: Schema, asked: Asked, by_metric: Mapping[str, Measure]) -> tuple[Schema, Asked]:
    """A cap at or below a percentile's limit would put every value within it, so the percentile reads past the cap."""
    columns, measures, statements = dict(schema.columns), dict(by_metric), []
    for statement in asked.statements:
        column = schema.columns.get(statement.column)
        if statement.level is not None and column and column.cap is not None and column.cap <= statement.limit:
            name = statement.column + UNCAPPED if statement.column in schema.averaged_columns else statement.column
            columns[name] = replace(column, range=replace(column.range, high=None), cap=None)
            measures[name], statement = Measure(Formula(name)), statement._replace(column=name)
        statements.append(statement)
    asked = replace(asked, statements=tuple(statements))
    return replace(schema, columns=columns, measures=_measures_asked(asked, measures)), asked
