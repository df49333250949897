"""A table's options, checked against its header and against one another. No row has been read yet."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from .. import _checks as checks
from .._errors import InputError, flag, inside, one_of
from .._models.asymptotic import ASYMPTOTIC
from .._models.joint.model import KNOWN, UNKNOWN
from .asking import Asked, listed
from .columns import Column, by_name, meanings_of_blanks, stated_ends
from .formulas import Formula, formula_of, possible_columns, spelling_of
from .names import UNCAPPED, without_per_row
from .options import TableOptions
from .readers.labels import KEY_SEPARATOR
from .readers.source import Source

ROW_MODELS = ("nonparametric", "independent", KNOWN, UNKNOWN)  # Those that read single rows.
_LABELS = ("arm", "task", "period", "unit", "item")
_SIZES = ("repeats", "sums_of", "means_of")


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


@dataclass(frozen=True)
class Recipe:
    """How to get from the table's columns to the question's metrics. Columns are spelled as in the table."""

    asked: Asked
    stated_model: str | None
    formulas: dict[str, Formula]  # By metric.
    keys: dict[str, list[str]]  # The columns of those of arm, task, period, unit and item that are given.
    covariates: dict[str, str]  # By metric.
    size_option: str | None  # Which of repeats, sums_of and means_of is given,
    size: str | None  # and its column.
    squares: dict[str, str]  # By metric.
    variances: dict[str, str]
    columns: dict[str, Column]  # Those of the metrics, and then the covariates.
    meanings: dict[str, float]  # By column: the number that a blank stands for.
    total_caps: dict[str, float]  # By metric: the caps on a unit's total.
    per_row: frozenset[str]  # The metrics that were written as per_row(...).
    total_items: int | None
    shuffled: bool
    epochs: int | None

    @property
    def labels(self) -> dict[str, str]:
        """What messages call each of the keys."""
        return {option: KEY_SEPARATOR.join(columns) for option, columns in self.keys.items()}

    @property
    def key_columns(self) -> list[str]:
        return [column for columns in self.keys.values() for column in columns]

    @property
    def metric_columns(self) -> list[str]:
        return list(dict.fromkeys(column for formula in self.formulas.values() for column in formula.columns))

    @property
    def averaged_columns(self) -> list[str]:
        """The columns whose size matters, and not only their side of a quantile's limit."""
        averaged = [column for name in self.asked.averaged for column in self.formulas[name].columns]
        return [*averaged, *self.covariates.values()]

    @property
    def holds_aggregates(self) -> bool:
        """Whether a row is the sum or the mean of observations that differ."""
        return self.size_option in ("sums_of", "means_of")

    def typed(self, name: str, is_boolean: bool) -> Column:
        """A column, once its type is known. That of a sum bounds no observation, nor does it bound a filled blank."""
        is_boolean = is_boolean and not self.holds_aggregates and 0 <= self.meanings.get(name, 0.0) <= 1
        return replace(self.columns[name], boolean=is_boolean)

    @property
    def without_spread(self) -> list[str]:
        """The columns of aggregates that do not show how their observations differ, so that only a range can."""
        if not self.holds_aggregates or "unit" in self.keys:
            return []
        return [name for name in self.metric_columns if name not in self.squares and name not in self.variances]

    @property
    def untestable(self) -> list[str]:
        """Those of them that lack such a range."""
        return [name for name in self.without_spread if not self.columns[name].is_bounded]

    @property
    def groupings(self) -> list[str]:
        """The options in use under which a row is not simply one observation of each metric."""
        found = [_flag(option) for option in ("unit", "period") if option in self.labels]
        found += [f"the ratio {name}" for name, formula in self.formulas.items() if formula.denominator is not None]
        if self.covariates:
            found.append("--covariate")
        return found

    @property
    def needing_large_samples(self) -> list[str]:
        spreads = [flag for flag, given in (("--squares", self.squares), ("--variance", self.variances)) if given]
        return self.groupings + spreads

    @property
    def model(self) -> str:
        if self.stated_model is not None:
            return self.stated_model
        return ASYMPTOTIC if self.needing_large_samples else "nonparametric"

    @property
    def needs_rows(self) -> bool:
        """Whether the model reads single rows. The sums of one bounded metric stand in for its rows."""
        if self.model == ASYMPTOTIC or self.untestable:
            return False
        return not self.holds_aggregates or len(self.formulas) == 1


def open_table(table: Any, options: TableOptions) -> tuple[Source, Recipe]:
    """The table, not yet read, and what to make of it."""
    asked = Asked.of(options)
    stated_model = None if options.model is None else one_of(options.model, (*ROW_MODELS, ASYMPTOTIC), "model")
    given = {key: list(map(str, names)) for key in (*_LABELS, *_SIZES) if (names := listed(getattr(options, key)))}
    for option, columns in given.items():
        if len(columns) > 1 and option not in ("arm", "item"):
            raise InputError(f"{option} is {columns!r:.60}. Name one column: only arm and item may have several.")
    if "arm" not in given:
        raise InputError(f"arm is {options.arm!r:.60}. Name the column that holds the arms.")
    sizes = [option for option in _SIZES if option in given]
    if len(sizes) > 1:
        raise InputError(f"{' and '.join(map(_flag, sizes))} each say what a row stands for, so give only one.")
    hints = [name for text in asked.columns for name in possible_columns(text)]
    source = Source(table, [*chain(*given.values()), *hints], options.decimal)

    parts = {option: [spelling_of(name, source) for name in names] for option, names in given.items()}
    written = {text: formula_of(text, source) for text in asked.columns}
    asked = asked.spelled({text: formula.name for text, formula in written.items()}, options.tolerances)
    formulas = {formula.name: formula for formula in written.values()}

    def column_by_metric(option: str) -> dict[str, str]:
        named = by_name(getattr(options, option), list(formulas), option)
        return {metric: spelling_of(column, source) for metric, column in named.items()}

    covariates = column_by_metric("covariate")
    names = [*(column for formula in formulas.values() for column in formula.columns), *covariates.values()]
    totals = [name for name, formula in formulas.items() if formula.is_total]
    caps = by_name(options.cap, [*names, *totals], "cap")
    caps = {name: checks.number(cap, f"The cap of {name}") for name, cap in caps.items()}
    meanings = meanings_of_blanks(options.missing, names)
    recipe = Recipe(
        asked=replace(asked, most_arms=_count(options.arms, "arms", "arms")),
        stated_model=stated_model,
        formulas=formulas,
        keys={option: parts[option] for option in _LABELS if option in parts},
        covariates=covariates,
        size_option=sizes[0] if sizes else None,
        size=parts[sizes[0]][0] if sizes else None,
        squares=column_by_metric("squares"),
        variances=column_by_metric("variance"),
        columns=_columns(names, by_name(options.ranges, names, "ranges"), caps, meanings),
        meanings={name: meaning for name, meaning in meanings.items() if not math.isnan(meaning)},
        total_caps={name: caps[name] for name in totals if name in caps},
        per_row=frozenset(formula.name for text, formula in written.items() if without_per_row(text) != text),
        total_items=_count(options.total_items, "total_items", "items in a benchmark"),
        shuffled=checks.boolean(options.shuffled, "shuffled"),
        epochs=_count(options.epochs, "epochs", "epochs"),
    )
    refusals = [*_clashes(recipe), *_beyond_items(recipe), *_without_meaning(recipe), *_beyond_aggregates(recipe)]
    if refusals:
        raise InputError(refusals[0])
    return source, _with_percentiles_uncapped(recipe)


def _columns(
    names: list[str], ranges: Mapping[str, Any], caps: Mapping[str, float], meanings: Mapping[str, float]
) -> dict[str, Column]:
    columns = {}
    for name in names:
        low, high = stated_ends(name, ranges.get(name), caps.get(name))
        columns[name] = Column(name, low, high, caps.get(name), drops_blanks=math.isnan(meanings.get(name, 0.0)))
    return columns


def _count(given: Any, option: str, limit: str) -> int | None:
    if given is None:
        return None
    count = checks.whole_number(given, f"{_flag(option)} ({option}=)", at_least=1)
    with inside(_flag(option)):
        checks.within_limit(limit, count)
    return count


def _with_percentiles_uncapped(recipe: Recipe) -> Recipe:
    """A cap at or below a percentile's limit would put every value within it, so the percentile reads past the cap."""
    columns, formulas, meanings = dict(recipe.columns), dict(recipe.formulas), dict(recipe.meanings)
    statements = []
    for statement in recipe.asked.statements:
        column = recipe.columns.get(statement.column)
        if statement.level is not None and column and column.cap is not None and column.cap <= statement.limit:
            name = column.name + UNCAPPED if column.name in recipe.averaged_columns else column.name
            columns[name], formulas[name] = replace(column, name=name, high=None, cap=None), Formula(name)
            if column.name in meanings:
                meanings[name] = meanings[column.name]
            statement = statement._replace(column=name)
        statements.append(statement)
    asked = replace(recipe.asked, statements=tuple(statements))
    return replace(recipe, asked=asked, columns=columns, formulas=formulas, meanings=meanings)


def _beyond_items(recipe: Recipe) -> Iterator[str]:
    """What has no meaning for arms that share their items."""
    if "item" not in recipe.keys:
        for option in ("total_items", "shuffled", "epochs"):
            if getattr(recipe, option):
                yield f"{_flag(option)} is about the items, so name their column with --item (item= in Python)."
        return
    for other in recipe.groupings:
        yield f"--item compares the arms item by item, on one value of each metric, so it cannot take {other}."
    if recipe.asked.split is not None:
        yield "Under --item every arm takes the same items, so there is no split to check: drop --split."
    if recipe.size_option is not None:
        yield f"Under --item an arm's rows of an item count once in all, so drop {_flag(recipe.size_option)}."
    if recipe.model == ASYMPTOTIC and recipe.total_items is not None:
        yield "An answer for a benchmark of --total-items is always proven, so leave the model out."
    if recipe.model not in ("nonparametric", ASYMPTOTIC):
        yield f"The {recipe.model} model takes the arms to be independent, which --item denies: leave the model out."


def _clashes(recipe: Recipe) -> Iterator[str]:
    """Columns that are given two parts."""
    parts = [(option, column) for option, columns in recipe.keys.items() for column in columns]
    parts += [("metric", column) for column in recipe.metric_columns]
    parts += [("covariate", column) for column in dict.fromkeys(recipe.covariates.values())]
    parts += [("squares", column) for column in recipe.squares.values()]
    parts += [("variance", column) for column in recipe.variances.values()]
    if recipe.size is not None:
        parts.append(("count", recipe.size))
    first: dict[str, str] = {}
    for part, column in parts:
        if column in first:
            yield f"One column cannot play two of the parts: {column!r} is {first[column]} and {part}. Change one."
        first[column] = part


def _without_meaning(recipe: Recipe) -> Iterator[str]:
    if recipe.model != ASYMPTOTIC:
        for need in recipe.needing_large_samples:
            yield f"The {recipe.model} model cannot take {need}: leave the model out, or give --model {ASYMPTOTIC}."
    for name, formula in recipe.formulas.items():
        if formula.is_total and "unit" not in recipe.labels:
            yield f"{name} is the total for each unit, so name the units' column with --unit (unit= in Python)."
    for statement in recipe.asked.statements:
        if statement.level is not None and recipe.formulas[statement.column] != Formula(statement.column):
            yield f"{statement.source} takes a percentile of {statement.column}, but only a column has one."
    for name in recipe.covariates:
        if name not in recipe.asked.averaged:
            yield f"A covariate adjusts a mean, and the question has only a percentile of {name}: drop --covariate."
    if (recipe.squares or recipe.variances) and not recipe.holds_aggregates:
        yield "--squares and --variance describe a row of several observations, so give --sums-of or --means-of too."


def _beyond_aggregates(recipe: Recipe) -> Iterator[str]:
    """What only single observations show."""
    if not recipe.holds_aggregates:
        return
    given = _flag(str(recipe.size_option))
    for name in recipe.squares.keys() & recipe.variances.keys():
        yield f"{name} has both --squares and --variance, which say the same, so give only one."
    for statement in recipe.asked.statements:
        if statement.level is not None:
            yield f"{statement.source} needs single values, which {given} does not show: limit a 0/1 column instead."
    for name in recipe.metric_columns:
        if recipe.columns[name].cap is not None:
            yield f"A cap on {name} needs single values, which {given} does not show: cap them before they are summed."
    if recipe.model in (KNOWN, UNKNOWN) and len(recipe.formulas) > 1:
        yield f"{given} does not show how metrics vary together, which the {recipe.model} model needs: leave it out."
    if "unit" in recipe.labels:
        if recipe.squares or recipe.variances:
            yield "With --unit the variance is that between the units, so drop --squares and --variance."
        return
    for name, formula in recipe.formulas.items():
        if formula.denominator is not None:
            yield (
                f"{given} does not show how the two sides of {name} vary together: give a row for each unit or, if "
                f"each of the {formula.denominator} is an independent trial, use {formula.column} with "
                f"{flag('--sums-of', formula.denominator)} and {flag('--range', formula.column, '0:1')}."
            )
    if recipe.covariates:
        yield f"{given} does not show how a metric varies with its covariate: give a row for each unit."
