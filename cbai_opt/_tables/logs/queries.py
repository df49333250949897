"""The query that sums a lazy frame: powers of each unit's quantities, around values near their means."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import mul
from typing import Any

import narwhals as nw
import numpy as np

from ..._checks import Floats
from ..schema import Recipe
from .lazy import LazyLog
from .reduction import Measure, measures_of
from .summary import Moments, monomials

MIXED, UNITS = "is_mixed", "all_units"
Quantities = list[str | None]  # The names of a measure's value, denominator and covariate. None is a neutral one.


def quantities_of_rows(
    log: LazyLog,
    recipe: Recipe,
    offsets: Sequence[float],
    with_blanks: Collection[str],
    fills: Mapping[str, float],
    complete: bool,
) -> tuple[Any, list[Quantities]]:
    """The frame with each measure's quantities. They are null where a row lacks that one or, if `complete`, any."""
    values = {name: log.column(name) for name in recipe.columns}
    values |= {name: values[name].fill_null(fills[name]) for name in with_blanks if name in fills}
    columns, named = {}, []
    for number, measure in enumerate(measures_of(recipe)):
        needed = recipe.metric_columns if complete else measure.formula.columns
        lacking = [values[name].is_null() for name in needed if name in with_blanks and name not in fills]
        names: Quantities = []
        for part, quantity in enumerate(_quantities(measure, values, offsets[number])):
            if quantity is None:
                names.append(None)
                continue
            if lacking:
                quantity = nw.when(~nw.any_horizontal(*lacking, ignore_nulls=True)).then(quantity)
            names.append(f"q{number}_{part}")
            columns[f"q{number}_{part}"] = quantity
        named.append(names)
    return log.frame.with_columns(**columns), named


def _quantities(measure: Measure, values: Mapping[str, nw.Expr], offset: float) -> list[nw.Expr | None]:
    value, limit = values[measure.formula.column], measure.quantile
    if limit is not None:
        value = (value <= limit.limit if limit.at_most else value < limit.limit).cast(nw.Float64)
    if offset:
        value = value - (
            offset if measure.formula.denominator is None else offset * values[measure.formula.denominator]
        )
    others = (measure.formula.denominator, measure.covariate)
    return [value, *(None if name is None else values[name] for name in others)]


def quantities_of_units(rows: Any, named: list[Quantities], recipe: Recipe) -> tuple[Any, list[Quantities]]:
    """The same for each unit, with its arm, its first period, and whether it is MIXED: seen in two arms."""
    firsts = [nw.col(option).min() for option in ("period", "arm") if option in recipe.labels]
    sums = [nw.col(name).sum() for names in named for name in names if name is not None]
    counts = {f"n{number}": nw.col(str(names[0])).count() for number, names in enumerate(named)}
    keys = [option for option in ("task", "unit") if option in recipe.labels]
    units = rows.group_by(keys).agg(*firsts, *sums, last_arm=nw.col("arm").max(), **counts)
    columns, by_unit = {MIXED: nw.col("arm") != nw.col("last_arm")}, []
    for number, (measure, (value, denominator, covariate)) in enumerate(zip(measures_of(recipe), named, strict=True)):
        count = nw.col(f"n{number}").cast(nw.Float64)
        own = {str(value): nw.col(str(value))}
        if measure.cap is not None:
            own[str(value)] = own[str(value)].clip(upper_bound=measure.cap)
        if denominator is not None:
            own[denominator] = nw.col(denominator)
        elif not measure.formula.is_total:
            denominator = f"q{number}_1"
            own[denominator] = count
        if covariate is not None:
            own[covariate] = nw.col(covariate) / count
        columns |= {name: nw.when(count > 0).then(quantity) for name, quantity in own.items()}
        by_unit.append([value, denominator, covariate])
    return units.with_columns(**columns), by_unit


def rows_of_mixed_units(rows: Any, recipe: Recipe) -> Any:
    """All the rows of the units that were seen in two arms."""
    keys = [option for option in ("task", "unit") if option in recipe.labels]
    arms = rows.group_by(keys).agg(first_arm=nw.col("arm").min(), last_arm=nw.col("arm").max())
    return rows.join(arms.filter(nw.col("first_arm") != nw.col("last_arm")).select(keys), on=keys, how="semi")


@dataclass(frozen=True)
class PowerSums:
    """The sums that give the moments of some sets of quantities, each up to its own order."""

    wanted: list[tuple[Quantities, int]]
    centres: dict[str, float]  # Sums of powers around a value near the mean lose few digits.
    offsets: list[float]  # By set, as in `Moments`.

    @classmethod
    def of(
        cls, named: list[Quantities], recipe: Recipe, offsets: list[float], means: Mapping[str, float], together: bool
    ) -> "PowerSums":
        """For each measure, and perhaps for all `together`. `means` are by column, and may be rough."""
        centres: dict[str, float] = {}
        for measure, names, offset in zip(measures_of(recipe), named, offsets, strict=True):
            formula = measure.formula
            value = means[formula.column] if measure.quantile is None and not offset else 0.0
            denominator = 1.0 if formula.denominator is None else means[formula.denominator]
            covariate = 0.0 if measure.covariate is None else means[measure.covariate]
            centres |= {name: at for name, at in zip(names, (value, denominator, covariate), strict=True) if name}
        wanted = [(names, 3) for names in named]
        if together:
            wanted.append(([name for names in named for name in names], 2))
        return cls(wanted, centres, [*offsets, 0.0] if together else offsets)

    def query(self, frame: Any) -> tuple[Any, dict[str, nw.Expr]]:
        """The frame with the products, and the figures to take of each group."""
        deviations = frame.with_columns(nw.col(name) - centre for name, centre in self.centres.items())
        products = {
            "_by_".join(factors): reduce(mul, map(nw.col, factors))
            for names, order in self.wanted
            for factors in _products(names, order).values()
        }
        figures = {name: nw.col(name).sum() for name in products} | {UNITS: nw.len()}
        figures |= {f"count_{names[0]}": nw.col(str(names[0])).count() for names, _ in self.wanted}
        return deviations.with_columns(**products), figures

    def moments(self, found: Any) -> list[Moments]:
        """For each set of quantities, and each row of the query's result."""

        def numbers(name: str) -> Floats:
            return np.asarray(found[name].fill_null(0).to_numpy(), float)

        listed = []
        for (names, order), offset in zip(self.wanted, self.offsets, strict=True):
            sums = {key: numbers("_by_".join(factors)) for key, factors in _products(names, order).items()}
            centre = np.array([self.centres[name] for name in names if name is not None])
            moments = Moments.from_power_sums(numbers(f"count_{names[0]}"), centre, sums)
            listed.append(moments.padded([name is not None for name in names], offset))
        return listed


def _products(names: Quantities, order: int) -> dict[tuple[int, ...], list[str]]:
    """For each monomial of the quantities that are present, the names of its factors."""
    present = [name for name in names if name is not None]
    return {factors: [present[factor] for factor in factors] for factors in monomials(len(present), order)}
