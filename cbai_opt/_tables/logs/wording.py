"""What a summarised log says about itself: its notes, and what a stop on it assumes."""

from collections.abc import Iterator

from ..formulas import Formula
from ..notes import note_on_blanks, notes_on_names
from ..schema import Recipe
from .reduction import Survey
from .summary import Summary


def _strays_in_words(recipe: Recipe, count: int) -> str:
    when = f" in their first {recipe.labels['period']}" if "period" in recipe.keys else ""
    units = f"1 unit ({recipe.labels['unit']}) was" if count == 1 else f"{count:,} units ({recipe.labels['unit']}) were"
    return f"{units} seen in more than one arm{when}"


def advice_on_strays(recipe: Recipe, count: int) -> str:
    remedy = "mend the assignment"
    if "period" not in recipe.keys:
        remedy += ", or give --period COLUMN, under which a unit keeps the arm of its first period"
    return f"{_strays_in_words(recipe, count)}, which counts against the answer: {remedy}"


def _notes_on_rows_of_units(recipe: Recipe) -> Iterator[str]:
    """An arm that changes how many rows a unit has can be better per row, and worse per unit."""
    unit = recipe.labels["unit"]
    for name in recipe.asked.averaged:
        if recipe.formulas[name] != Formula(name):
            continue
        if name in recipe.per_row:
            yield f"{name} is a mean per row."
        else:
            yield (
                f"{name} is a mean per row, and not per {unit}. Write sum({name}) for each unit's total, or "
                f"per_row({name}) to say that rows are meant."
            )


def notes_on_log(recipe: Recipe, survey: Survey, summary: Summary) -> Iterator[str]:
    labels, units, observations = recipe.labels, int(summary.units.sum()), int(survey.observations.sum())
    noun = "rows" if recipe.size is None else "observations"
    if "unit" in labels:
        yield f"Estimated from {units:,} units ({labels['unit']}) among {observations:,} {noun}. A sample is one unit."
    elif units < observations:
        yield f"Estimated from {units:,} {noun}; {observations - units:,} more were left out for an empty cell."
    else:
        yield f"Estimated from {units:,} {noun}."
    if "unit" in labels:
        yield from _notes_on_rows_of_units(recipe)
    if summary.in_two_arms:
        yield (
            f"{_strays_in_words(recipe, summary.in_two_arms)}. They are left out of the means shown, and a test gives "
            "each to the arm where it tells most against the answer."
        )
    if "period" in labels:
        yield f"Arms are compared within each {labels['period']}, of which there are {len(survey.periods):,}."
        limited = dict.fromkeys(each.column for each in recipe.asked.statements if each.times is None)
        if limited:
            yield f"A fixed limit on {' or '.join(limited)} is about the arm's average over the rows seen."
    for metric, covariate in recipe.covariates.items():
        yield f"{metric} is adjusted for {covariate}."
    for name, column in recipe.columns.items():
        if column.cap is not None:
            yield f"{name} is capped at {column.cap:g}."
        if survey.blanks[name].any():
            yield note_on_blanks(name, survey.blanks[name], survey.observations, survey.arms, noun)
            if name in recipe.covariates.values():
                yield f"A blank {name} counts as the mean of that column."
    for name, cap in recipe.total_caps.items():
        yield f"{name} is capped at {cap:g}."
    if spread := [*recipe.squares, *recipe.variances]:
        yield f"The skew of {' and '.join(spread)} was not checked, since aggregates have no third moment."
    yield from notes_on_names(survey.arms, survey.tasks, survey.periods)
    yield from survey.notes


def assumptions_on_samples(recipe: Recipe) -> Iterator[str]:
    """In place of the usual one, that samples are independent and do not drift."""
    labels = recipe.labels
    samples = "each arm's samples"
    if "unit" in labels:
        samples = f"each arm's units ({labels['unit']})"
    if "period" in labels:
        yield f"{samples} are independent, and any drift shifts all arms alike"
        yield f"the split between the arms changes only from one {labels['period']} to the next"
        if "unit" in labels or any(formula.denominator for formula in recipe.formulas.values()):
            yield "small neighbouring periods whose counts look alike had the same split"
    else:
        yield f"{samples} are independent, and its distribution does not drift"
    for covariate in dict.fromkeys(recipe.covariates.values()):
        yield f"{covariate} was fixed before assignment"
    if spread := [*recipe.squares, *recipe.variances]:
        yield f"skew was not checked, and does not keep the mean of {' or '.join(spread)} from being Gaussian"
