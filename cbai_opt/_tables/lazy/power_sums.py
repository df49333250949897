"""The sums that give moments: powers of some quantities, around values near their means, which lose few digits."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import mul
from typing import Any

import narwhals as nw
import numpy as np

from ..._stopping.data.moments.central import CentralMoments, monomials
from ..logs.summing import TOGETHER
from ..quantities import Quantities, near_the_means
from ..schema import Schema
from .portable import numbers


class PowerSums:
    """For each measure up to the third order and, if they are wanted `together`, for all up to the second.

    Args:
        schema: The measures.
        quantities: For each, expressions that are null together, in a row that does not count.
        centres: By column: a value near its mean.
        together: Whether the moments across measures are wanted too.
    """

    def __init__(
        self, schema: Schema, quantities: Sequence[Quantities], centres: Mapping[str, float], together: bool
    ) -> None:
        self._deviations, self._centres = dict[str, nw.Expr](), dict[str, float]()
        self._wanted: dict[str, tuple[list[str], int]] = {}
        for number, measure in enumerate(schema.measures):
            present = {f"q{number}_{part}": part for part, own in enumerate(quantities[number]) if own is not None}
            for name, part in present.items():
                self._centres[name] = near_the_means(measure, centres)[part]
                self._deviations[name] = quantities[number][part] - self._centres[name]
            self._wanted[measure.key] = list(present), 3
        if together and len(schema.measures) > 1:
            self._wanted[TOGETHER] = list(self._deviations), 2

    @staticmethod
    def _products(names: Sequence[str], order: int) -> dict[tuple[int, ...], list[str]]:
        """For each monomial, the names of its factors."""
        return {factors: [names[factor] for factor in factors] for factors in monomials(len(names), order)}

    def query(self, frame: Any) -> tuple[Any, dict[str, nw.Expr]]:
        """The frame with the products, and the figures to take of each group."""
        products = {
            "_by_".join(factors): reduce(mul, map(nw.col, factors))
            for names, order in self._wanted.values()
            for factors in self._products(names, order).values()
        }
        figures = {name: nw.col(name).sum() for name in products}
        figures |= {f"count_{names[0]}": nw.col(names[0]).count() for names, _ in self._wanted.values()}
        return frame.with_columns(**self._deviations).with_columns(**products), figures

    def moments(self, found: Any) -> Mapping[str, CentralMoments]:
        """By key, and for each row of the query's result: those of the quantities that are not neutral."""
        listed = {}
        for key, (names, order) in self._wanted.items():
            products = self._products(names, order).items()
            sums = {factors: np.nan_to_num(numbers(found, "_by_".join(own))) for factors, own in products}
            centre = np.array([self._centres[name] for name in names])
            listed[key] = CentralMoments.from_power_sums(numbers(found, f"count_{names[0]}"), centre, sums)
        return listed
