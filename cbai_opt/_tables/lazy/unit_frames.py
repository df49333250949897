"""The queries that gather a lazy frame's rows by unit. None of them is run here."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import narwhals as nw

from .. import quantities
from ..quantities import Quantities
from ..schema import Schema
from .frame import LazyColumns
from .portable import as_number

MIXED = "mixed"  # A column that is 1 for a unit that was seen in two arms, and else 0.


@dataclass(frozen=True)
class UnitFrames:
    """A unit is an id within a task.

    Attributes:
        columns: The rows.
        schema: How to read them.
        all_are_labelled: Whether every row is known to have an arm and a task.
    """

    columns: LazyColumns
    schema: Schema
    all_are_labelled: bool

    @property
    def _keys(self) -> list[str]:
        return self.columns.labels(self.schema, "task", "unit")

    @property
    def labelled_rows(self) -> Any:
        """Those that have an arm and a task."""
        if self.all_are_labelled:
            return self.columns.frame
        names = [*self.schema.keys["arm"], *self.schema.keys.get("task", ())]
        rows = self.columns.frame.drop_nulls([self.columns.aliases[name] for name in names])
        for name in filter(self.columns.is_text, names):
            rows = rows.filter(self.columns.raw(name) != "")
        return rows

    def _by_unit(self, by_row: Mapping[str, nw.Expr], figures: Mapping[str, nw.Expr]) -> Any:
        """A row for each unit: its first period, one of its arms, `MIXED`, and figures of the columns `by_row`."""
        arms = self.columns.labels(self.schema, "arm")
        firsts = [nw.col(alias).min() for alias in self.columns.labels(self.schema, "period", "arm")]
        lasts = {f"last_{alias}": nw.col(alias).max() for alias in arms}
        rows = self.labelled_rows.with_columns(**by_row) if by_row else self.labelled_rows
        units = rows.group_by(self._keys).agg(*firsts, **lasts, **figures)
        differ = [nw.col(first) != nw.col(last) for first, last in zip(arms, lasts, strict=True)]
        return units.with_columns(as_number(nw.any_horizontal(*differ, ignore_nulls=False)).alias(MIXED))

    def units(self, fills: Mapping[str, float], blank: Collection[str], complete: bool) -> tuple[Any, list[Quantities]]:
        """A row for each unit and, for each measure, its quantities, which are null unless a row records the measure.

        Args:
            fills: By column: a value for its blanks.
            blank: The columns that still have blanks then.
            complete: Whether a row counts only if it records every measure.
        """
        values = self.columns.tested(self.schema, meanings=True)
        values |= {name: values[name].fill_null(fill) for name, fill in fills.items()}
        every = [name for measure in self.schema.measures for name in measure.columns]
        by_row, figures, by_unit = dict[str, nw.Expr](), dict[str, nw.Expr](), []
        for number, measure in enumerate(self.schema.measures):
            needed = [values[name] for name in (every if complete else measure.columns) if name in blank]
            own = quantities.of_rows(measure, values)
            names = [None if quantity is None else f"total{number}_{part}" for part, quantity in enumerate(own)]
            for name, quantity in zip(names, own, strict=True):
                if name is not None:
                    by_row[name], figures[name] = _where_recorded(quantity, needed), nw.col(name).sum()
            figures[f"rows{number}"] = nw.col(f"total{number}_0").count()

            count = nw.col(f"rows{number}").cast(nw.Float64)
            of_unit = quantities.of_units(measure, [name and nw.col(name) for name in names], count)
            by_unit.append([None if each is None else nw.when(count > 0).then(each) for each in of_unit])
        return self._by_unit(by_row, figures), by_unit

    def rows_of_mixed_units(self) -> Any:
        mixed = self._by_unit({}, {}).filter(nw.col(MIXED) > 0).select(self._keys)
        return self.labelled_rows.join(mixed, on=self._keys, how="inner")


def _where_recorded(quantity: nw.Expr, needed: list[nw.Expr]) -> nw.Expr:
    if not needed:
        return quantity
    return nw.when(nw.all_horizontal(*(~values.is_null() for values in needed), ignore_nulls=False)).then(quantity)
