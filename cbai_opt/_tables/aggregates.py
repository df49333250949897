"""Rows that stand for several observations: their checks, their means and spreads, and their rounding."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from .._checks import Flags, Floats
from .observations import Observations
from .readers.source import Source
from .schema import Schema

_MOST_OBSERVATIONS = 1e15  # Whole numbers are exact up to here.
_ROUNDING = 1e-6  # A sum of squares may fall short of its least possible value by this share, as exports round.
_LAST_DIGITS = 1e-12  # Of a number: what its arithmetic, and not its rounding for show, may have changed.


def check_sizes(source: Source, schema: Schema, read: Mapping[str, Floats], kept: Flags) -> Floats:
    """The counts of observations, unless one cannot be that. A blank is 0 where the whole row is blank."""
    assert schema.size is not None
    sizes = read[schema.size]
    is_empty = np.all([np.isnan(read[name]) for name in schema.metric_columns], axis=0)
    sizes[~kept | (is_empty & np.isnan(sizes))] = 0.0
    remedy = "It counts the observations that the row stands for, so give a whole number, 0 or more."
    source.require(~np.isnan(sizes), np.broadcast_to("A blank", sizes.shape), schema.size, remedy)
    source.require((sizes >= 0) & (sizes % 1 == 0), sizes, schema.size, remedy)
    too_many = f"The counts add up to more than {_MOST_OBSERVATIONS:g}: check that this is the right column."
    source.require(sizes.cumsum() <= _MOST_OBSERVATIONS, sizes, schema.size, too_many)
    return sizes


def rounding_of(means: Floats) -> float:
    """How far these means may be from the true ones: half a unit of the fewest decimals that show them all."""
    means = means[np.isfinite(means)]
    noise, decimals = _LAST_DIGITS * np.abs(means).max(initial=0.0), 0
    while 10.0**-decimals > 100 * noise:
        if (np.abs(means.round(decimals) - means) <= noise).all():
            return 0.5 * 10.0**-decimals
        decimals += 1
    return 0.0


def _scatters(schema: Schema, name: str, spreads: Floats, means: Floats, sizes: Floats, rounding: float) -> Floats:
    if name in schema.variances:
        return spreads * (sizes - 1)
    return spreads - sizes * np.maximum(np.abs(means) - rounding, 0.0) ** 2  # The most that they allow.


def means_of_aggregates(
    source: Source, schema: Schema, name: str, read: Mapping[str, Floats], kept: Flags, rounding: float
) -> dict[str, Floats]:
    """A column as each row's mean and, if it has one, the column of its spread, which is blank where none is needed."""
    column, sizes, was_blank = schema.columns[name], read[str(schema.size)], np.isnan(read[name])
    given = read[name] if column.meaning is None else np.where(was_blank, column.meaning, read[name])
    means, used = given, kept & (sizes > 0) & ~np.isnan(given)
    if schema.size_option == "sums_of":
        remedy = f"It is a sum over 0 {schema.size}, so make it 0, or mend the count."
        source.require(~kept | was_blank | (sizes > 0) | (given == 0), given, name, remedy)
        exact = given / np.maximum(sizes, 1)
        means = np.clip(exact, *column.range.stated_ends)
        remedy = f"No {schema.size} of that row add up to it. {column.range_remedy}, or mend that row."
        source.require(~used | (np.abs(means - exact) <= _LAST_DIGITS * np.abs(exact)), given, name, remedy)
    if name not in schema.spreads:
        return {name: means}

    other = schema.spreads[name]
    spreads, is_needed = read[other], used & (sizes > 1) & ~was_blank
    remedy = f"Give the spread of {name} wherever it has more than one observation."
    source.require(~is_needed | ~np.isnan(spreads), np.broadcast_to("A blank", sizes.shape), other, remedy)
    if name in schema.variances:
        source.require(~used | ~(spreads < 0), spreads, other, "A variance is 0 or more: mend that row.")
    else:
        remedy = (
            f"It is less than the square of the sum of {name} over its count, which makes the variance negative. "
            "Give the sum of the squared values or, if this column is a variance, use --variance."
        )
        scatters = _scatters(schema, name, spreads, means, sizes, rounding)
        source.require(~used | ~(scatters < -_ROUNDING * spreads), spreads, other, remedy)
    return {name: means, other: np.where(is_needed, spreads, np.nan)}


def scatters_of(schema: Schema, name: str, rows: Observations) -> Floats:
    """Each row's sum of squares around its mean, from the column of its spread."""
    spreads, means = rows.values[schema.spreads[name]], rows.values[name]
    scatters = _scatters(schema, name, spreads, means, rows.weights, rows.rounding.get(name, 0.0))
    return np.fmax(scatters, 0.0)


def spreads_from(schema: Schema, name: str, scatters: Floats, means: Floats, sizes: Floats) -> Floats:
    """The column of a spread, for rows that have these sums of squares around their means."""
    return scatters / np.maximum(sizes - 1, 1) if name in schema.variances else scatters + sizes * means**2


def _at_the_high_end(means: Floats, sizes: Floats, ends: tuple[float, float]) -> Floats:
    """How many of each row's observations would be at the high end of the range, if all were at an end."""
    low, high = ends
    grain = 2 * np.spacing(sizes.sum())  # Multiples of this add up exactly, so each arm keeps its whole count.
    count = sizes * np.clip((np.nan_to_num(means) - low) / ((high - low) or 1.0), 0, 1)
    count = np.where(np.abs(count - np.rint(count)) <= _LAST_DIGITS * count, np.rint(count), count)
    return np.rint(count / grain) * grain


def at_the_ends(schema: Schema, sums: Observations) -> tuple[Observations, dict[str, Flags]]:
    """Aggregates as observations at the ends of their ranges; and, by column, which rounding may have moved there.

    They need not come in whole numbers. docs/proofs-tables.md shows why they may stand in for the true ones, in a test
    of one metric. The high ends of different metrics are put together, which means nothing.
    """
    sizes, highs = sums.weights, {}
    for name in schema.metric_columns:
        half, ends = sums.rounding.get(name, 0.0), schema.columns[name].range.stated_ends
        highs[name] = [_at_the_high_end(sums.values[name] + shift, sizes, ends) for shift in (-half, 0.0, half)]
    # Each row's observations lie along a line, which is cut wherever some metric changes.
    cuts = np.sort([np.zeros(len(sums)), *chain(*highs.values()), sizes], axis=0).T
    rows, pieces = np.nonzero(np.diff(cuts, axis=1) > 0)
    starts, values, in_doubt = cuts[rows, pieces], {}, {}
    for name, (least, shown, most) in highs.items():
        low, high = schema.columns[name].range.stated_ends
        is_blank = np.isnan(sums.values[name][rows])
        values[name] = np.where(is_blank, np.nan, np.where(starts < shown[rows], high, low))
        in_doubt[name] = ~is_blank & (least[rows] <= starts) & (starts < most[rows])
    return replace(sums.at(rows), values=values, sizes=cuts[rows, pieces + 1] - starts), in_doubt
