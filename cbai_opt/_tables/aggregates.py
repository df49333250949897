"""Rows that stand for several observations: their checks, their means and spreads, and their rounding."""

from collections.abc import Mapping, Sequence

import numpy as np

from .._checks import Flags, Floats
from .._errors import flag
from .readers.source import Source
from .schema import Recipe

_MOST_OBSERVATIONS = 1e15  # Whole numbers are exact up to here.
_ROUNDING = 1e-6  # A sum of squares may fall short of its least possible value by this share, as exports round.
_LAST_DIGITS = 1e-12  # Of a number: what its arithmetic, and not its rounding for show, may have changed.


def check_sizes(source: Source, recipe: Recipe, read: Mapping[str, Floats], kept: Flags) -> None:
    """Refuse a count of observations that cannot be one. A blank is 0 where the whole row is blank."""
    assert recipe.size is not None
    sizes = read[recipe.size]
    is_empty = np.all([np.isnan(read[name]) for name in recipe.metric_columns], axis=0)
    sizes[~kept | (is_empty & np.isnan(sizes))] = 0.0
    remedy = "It counts the observations that the row stands for, so give a whole number, 0 or more."
    source.require(~np.isnan(sizes), np.broadcast_to("A blank", sizes.shape), recipe.size, remedy)
    source.require((sizes >= 0) & (sizes % 1 == 0), sizes, recipe.size, remedy)
    too_many = f"The counts add up to more than {_MOST_OBSERVATIONS:g}: check that this is the right column."
    source.require(sizes.cumsum() <= _MOST_OBSERVATIONS, sizes, recipe.size, too_many)


def rounding_of(means: Floats) -> float:
    """How far these means may be from the true ones: half a unit of the fewest decimals that show them all."""
    means = means[np.isfinite(means)]
    noise, decimals = _LAST_DIGITS * np.abs(means).max(initial=0.0), 0
    while 10.0**-decimals > 100 * noise:
        if (np.abs(means.round(decimals) - means) <= noise).all():
            return 0.5 * 10.0**-decimals
        decimals += 1
    return 0.0


def means_and_scatters(
    source: Source, recipe: Recipe, name: str, read: Mapping[str, Floats], kept: Flags, rounding: float
) -> tuple[Floats, Floats | None]:
    """Each row's mean of a column, and its sum of squares around that mean if the table gives a spread."""
    sizes, given = read[str(recipe.size)], read[name]
    was_blank = np.isnan(given)
    given = np.where(was_blank, recipe.meanings.get(name, np.nan), given)
    means, used = given, kept & (sizes > 0) & ~np.isnan(given)
    if recipe.size_option == "sums_of":
        remedy = f"It is a sum over 0 {recipe.size}, so make it 0, or mend the count."
        source.require(~kept | was_blank | (sizes > 0) | (given == 0), given, name, remedy)
        exact = given / np.maximum(sizes, 1)
        means = np.clip(exact, *recipe.columns[name].stated_ends)
        remedy = f"No {recipe.size} of that row add up to it. {recipe.columns[name].range_remedy}, or mend that row."
        source.require(~used | (np.abs(means - exact) <= _LAST_DIGITS * np.abs(exact)), given, name, remedy)
    if name not in recipe.squares and name not in recipe.variances:
        return means, None

    column = recipe.squares.get(name) or recipe.variances[name]
    spreads = read[column]
    is_needed = used & (sizes > 1) & ~was_blank
    remedy = f"Give the spread of {name} wherever it has more than one observation."
    source.require(~is_needed | ~np.isnan(spreads), np.broadcast_to("A blank", sizes.shape), column, remedy)
    if name in recipe.variances:
        source.require(~used | ~(spreads < 0), spreads, column, "A variance is 0 or more: mend that row.")
        scatters = spreads * (sizes - 1)
    else:
        scatters = spreads - sizes * np.maximum(np.abs(means) - rounding, 0.0) ** 2  # The most that they allow.
        remedy = (
            f"It is less than the square of the sum of {name} over its count, which makes the variance negative. "
            "Give the sum of the squared values or, if this column is a variance, use --variance."
        )
        source.require(~used | ~(scatters < -_ROUNDING * spreads), spreads, column, remedy)
    return means, np.where(is_needed, np.maximum(scatters, 0.0), 0.0)


def at_the_ends(means: Floats, sizes: Floats, ends: tuple[float, float], rounding: float) -> Floats:
    """[kind, row]: how many of a row's observations would be at each end of the range, if all were at one.

    The kinds are: at the high end, at the low one, and the same two again for those that rounding could have moved to
    the other. They need not be whole numbers. docs/stopping.md, "Sums", shows why they may stand in for the rows.
    """
    low, high = ends
    grain = 2 * np.spacing(sizes.sum())  # Multiples of this add up exactly, so each arm keeps its whole count.

    def at_high_end(mean: Floats) -> Floats:
        count = sizes * np.clip((mean - low) / ((high - low) or 1.0), 0, 1)
        count = np.where(np.abs(count - np.rint(count)) <= _LAST_DIGITS * count, np.rint(count), count)
        return np.rint(count / grain) * grain

    least, shown, most = (at_high_end(means + shift) for shift in (-rounding, 0.0, rounding))
    return np.nan_to_num([least, sizes - most, shown - least, most - shown])


def advice_on_sums(columns: Sequence[str]) -> str:
    """For aggregates that have neither a spread nor a range."""
    ranges = " ".join(flag("--range", name, "0:1") for name in columns)
    return (
        f"the sums or means of {' and '.join(columns)} do not show how their observations vary: if those are 0/1 "
        f"outcomes give {ranges}, and else their own range, or {flag('--squares', columns[0], 'COLUMN')} or --variance "
        "(ranges=, squares= and variance= in Python)"
    )


def advice_on_rounding(rounding: Mapping[str, float]) -> str:
    name, half = max(rounding.items(), key=lambda item: item[1])
    return (
        f"the means of {name} are rounded, so each may be off by {half:g}, which counts against the answer: "
        "export more decimals, or give the totals with --sums-of"
    )
