"""Options that do not combine. docs/tables.md has them as one table."""

from collections.abc import Iterator, Mapping

from .._design import GAUSSIAN, ITEM_MODELS
from .._errors import flag
from .._models.asymptotic import ASYMPTOTIC
from .._models.joint.model import KNOWN, UNKNOWN
from .asking import Asked
from .options import ADAPTIVE, flag_of
from .schema import Measure, Schema


def needing_large_samples(schema: Schema) -> list[str]:
    """The options in use that only the asymptotic model takes."""
    if "item" in schema.keys:
        return []
    others = {"--squares": schema.squares, "--variance": schema.variances, "--overdispersed": schema.overdispersed}
    return schema.groupings + [option for option, is_given in others.items() if is_given]


def refusals(schema: Schema, asked: Asked, model: str, measures: Mapping[str, Measure]) -> Iterator[str]:
    """`measures` has the mean of each metric, also of one that the question takes only a percentile of."""
    yield from _clashes(schema)
    yield from _beyond_items(schema, asked, model)
    yield from _without_meaning(schema, asked, model, measures)
    yield from _beyond_aggregates(schema, asked, model)
    yield from _beyond_batches(schema)


def refusals_of_breakdowns(schema: Schema, named: Mapping[str, str | None], reported: Schema | None) -> Iterator[str]:
    """`named` has the columns of the time and of the segments, if they are given."""
    taken = [*schema.keys["arm"], *schema.columns, *(reported.columns if reported else ()), schema.size]
    for option, column in named.items():
        if "item" in schema.keys:
            yield f"--{option} divides independent samples, and under --item the arms share theirs: drop --{option}."
        if column in taken:
            holds = "times" if option == "time" else "segments"
            yield f"--{option} names {column!r}, which holds the arms or a metric, and not {holds}. Name another."


def _beyond_items(schema: Schema, asked: Asked, model: str) -> Iterator[str]:
    """What has no meaning for arms that share their items."""
    if "item" not in schema.keys:
        for option in ("total_items", "shuffled", "epochs"):
            if getattr(schema, option):
                yield f"{flag_of(option)} is about the items, so name their column with --item (item= in Python)."
        if model == GAUSSIAN:
            yield f"The {GAUSSIAN} model is for arms that share their items: give --item, or --model {UNKNOWN}."
        return
    others = {"--period": "period" in schema.keys, "--covariate": bool(schema.covariates)}
    others |= {each.formula.name: each.formula.is_total for each in schema.measures}
    for other in filter(others.__getitem__, others):
        yield f"--item compares the arms item by item, on the means over items, so it cannot take {other}."
    if asked.split not in (None, ADAPTIVE):
        yield "Under --item every arm takes the same items, so there is no split to check: drop --split."
    if schema.size_option is not None:
        yield f"Under --item an arm's rows of an item count once in all, so drop {flag_of(schema.size_option)}."
    for name, column in schema.columns.items():
        if column.drops_blanks and "unit" in schema.keys and schema.total_items:
            yield (
                f"On a benchmark a unit's mean is over all of its items, so the blanks of {name} cannot be dropped: "
                f"score them, as in {flag('--missing', name, '0')}, or leave out --unit or --total-items."
            )
    if model == ASYMPTOTIC and schema.total_items is not None:
        yield "An answer for a benchmark of --total-items is always proven, so leave the model out."
    if model == GAUSSIAN and schema.total_items is not None:
        yield f"Under the {GAUSSIAN} model the answer is for items like these, so leave out --total-items."
    if model not in ITEM_MODELS:
        yield (
            f"The {model} model takes the arms to be independent, which --item denies: leave the model out, or give "
            f"--model {GAUSSIAN}."
        )


def _clashes(schema: Schema) -> Iterator[str]:
    """Columns that are given two parts."""
    parts = [(option, column) for option, columns in schema.keys.items() for column in columns]
    if "item" in schema.keys:  # Ids may begin again in each unit.
        parts = [(option, column) for option, column in parts if option != "unit" or column not in schema.keys["item"]]
    parts += [("metric", column) for column in schema.metric_columns]
    parts += [("covariate", column) for column in schema.covariates]
    parts += [("squares", column) for column in schema.squares.values()]
    parts += [("variance", column) for column in schema.variances.values()]
    if schema.size is not None:
        parts.append(("count", schema.size))
    first: dict[str, str] = {}
    for part, column in parts:
        if column in first:
            yield f"One column cannot play two of the parts: {column!r} is {first[column]} and {part}. Change one."
        first[column] = part


def _without_meaning(schema: Schema, asked: Asked, model: str, measures: Mapping[str, Measure]) -> Iterator[str]:
    if model != ASYMPTOTIC:
        for need in needing_large_samples(schema):
            yield f"The {model} model cannot take {need}: leave the model out, or give --model {ASYMPTOTIC}."
    for name, measure in measures.items():
        if measure.formula.is_total and "unit" not in schema.labels:
            yield f"{name} is the total for each unit, so name the units' column with --unit (unit= in Python)."
    for statement in asked.statements:
        if statement.level is not None and not measures[statement.column].formula.is_plain:
            yield f"{statement.source} takes a percentile of {statement.column}, but only a column has one."
    for name, measure in measures.items():
        if measure.covariate is not None and name not in asked.averaged:
            yield f"A covariate adjusts a mean, and the question has only a percentile of {name}: drop --covariate."
    if (schema.squares or schema.variances) and not schema.holds_aggregates:
        yield "--squares and --variance describe a row of several observations, so give --sums-of or --means-of too."


def _beyond_aggregates(schema: Schema, asked: Asked, model: str) -> Iterator[str]:
    """What only single observations show."""
    if not schema.holds_aggregates:
        return
    given = flag_of(str(schema.size_option))
    for name in schema.squares.keys() & schema.variances.keys():
        yield f"{name} has both --squares and --variance, which say the same, so give only one."
    for statement in asked.statements:
        if statement.level is not None:
            yield f"{statement.source} needs single values, which {given} does not show: limit a 0/1 column instead."
    for name in schema.metric_columns:
        if schema.columns[name].cap is not None:
            yield f"A cap on {name} needs single values, which {given} does not show: cap them before they are summed."
    if model in (KNOWN, UNKNOWN) and len(schema.measures) > 1:
        yield f"{given} does not show how metrics vary together, which the {model} model needs: leave it out."
    if "unit" in schema.labels:
        if schema.squares or schema.variances:
            yield "With --unit the variance is that between the units, so drop --squares and --variance."
        return
    for formula in (measure.formula for measure in schema.measures):
        if formula.denominator is not None:
            yield (
                f"{given} does not show how the two sides of {formula.name} vary together: give a row for each unit "
                f"or, if each of the {formula.denominator} is an independent trial, use {formula.column} with "
                f"{flag('--sums-of', formula.denominator)} and {flag('--range', formula.column, '0:1')}."
            )
    if schema.covariates:
        yield f"{given} does not show how a metric varies with its covariate: give a row for each unit."


def _beyond_batches(schema: Schema) -> Iterator[str]:
    """What needs rows of sums, or periods."""
    if schema.cumulative and not schema.holds_aggregates:
        yield "--cumulative is about sums or means that include the earlier ones, so give --sums-of or --means-of too."
    if schema.cumulative and "unit" in schema.keys:
        yield "--cumulative takes the running totals of whole arms, and not of units: keep only each unit's last row."
    if schema.overdispersed and "period" not in schema.keys and not schema.has_rows_of_sums:
        yield "--overdispersed takes each period as one observation, so name their column with --period."
