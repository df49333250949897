"""Mergeable statistics of what was seen: counts, means, and central moments up to the third."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, permutations
from typing import NamedTuple

import numpy as np

from ...._checks import Flags, Floats, Integers

# What a unit contributes to a metric. A plain mean has a denominator of 1, and no covariate is one of 0.
VALUE, DENOMINATOR, COVARIATE = range(3)
NEUTRAL = (0.0, 1.0, 0.0)
_ROUNDING = 4e-16


def _sum_by(groups: Integers, size: int, values: Floats) -> Floats:
    sums = np.zeros((size, *values.shape[1:]))
    np.add.at(sums, groups, values)
    return sums


def _outer(first: Floats, second: Floats) -> Floats:
    return first[:, :, None] * second[:, None, :]


def _spread_over_axes(second: Floats, shift: Floats) -> Floats:
    """s_ij d_k + s_ik d_j + s_jk d_i, for each group."""
    product = second[..., None] * shift[:, None, None, :]
    return product + product.transpose(0, 1, 3, 2) + product.transpose(0, 3, 1, 2)


@dataclass(frozen=True)
class CentralMoments:
    """Of some quantities, in each of several groups. The moments are sums of products of deviations from the mean."""

    count: Floats  # [group]
    mean: Floats  # [group, quantity]
    second: Floats  # [group, quantity, quantity]
    third: Floats | None  # Likewise, with three axes. None if it is not known.
    # The value is held less this many times the denominator. A large mean would else cancel away a ratio's digits.
    offset: float = 0.0

    @classmethod
    def of(
        cls, quantities: Sequence[Floats], groups: Integers, size: int, weights: Floats | None, order: int = 3
    ) -> "CentralMoments":
        """From each row's quantities, group and weight."""

        def total(values: Floats) -> Floats:
            return np.bincount(groups, values if weights is None else values * weights, size).astype(float)

        count = np.bincount(groups, weights, size).astype(float)
        means = [total(values) / np.maximum(count, 1) for values in quantities]
        deviations = [values - mean[groups] for values, mean in zip(quantities, means, strict=True)]
        sums = {
            factors: total(np.prod([deviations[factor] for factor in factors], axis=0))
            for factors in monomials(len(quantities), order)
        }
        return cls.from_power_sums(count, np.column_stack(means), sums)

    @classmethod
    def from_power_sums(cls, count: Floats, centre: Floats, sums: dict[tuple[int, ...], Floats]) -> "CentralMoments":
        """From the sum of each of the `monomials` of the deviations from a centre, which need not be the mean."""
        order = max(map(len, sums))
        by_degree = [np.zeros((len(count), *[centre.shape[-1]] * axes)) for axes in range(1, order + 1)]
        for factors, values in sums.items():
            for place in set(permutations(factors)):
                by_degree[len(factors) - 1].T[place] = values  # All its orders get it, so their reversal is harmless.
        first, second, *third = by_degree
        shift = first / np.maximum(count, 1)[:, None]
        # What the subtraction leaves of a quantity that does not vary is rounding error, which grows with the count.
        squares = np.diagonal(second, axis1=1, axis2=2)
        varies = squares - first * shift > _ROUNDING * (count[:, None] + 1000) * squares
        both_vary = varies[:, :, None] & varies[:, None, :]
        second = (second - _outer(first, shift)) * both_vary
        if not third:
            return cls(count, centre + shift, second, None)
        cube = _outer(first, shift)[..., None] * shift[:, None, None, :]
        central = third[0] - _spread_over_axes(second, shift) - cube
        return cls(count, centre + shift, second, central * (both_vary[..., None] & varies[:, None, None, :]))

    def merged(self, into: Integers, size: int) -> "CentralMoments":
        """The moments of larger groups, as if their rows had been read together. `into` gives each group's new one."""
        count = _sum_by(into, size, self.count)
        shares = (self.count / np.maximum(count, 1)[into])[:, None]
        mean = _sum_by(into, size, shares * self.mean)
        mean += _sum_by(into, size, shares * (self.mean - mean[into]))  # Equal means stay exactly as they are.
        shift = self.mean - mean[into]
        between = _outer(self.count[:, None] * shift, shift)
        third = None
        if self.third is not None:
            cube = between[..., None] * shift[:, None, None, :]
            third = _sum_by(into, size, self.third + _spread_over_axes(self.second, shift) + cube)
        return CentralMoments(count, mean, _sum_by(into, size, self.second + between), third, self.offset)

    @classmethod
    def stacked(cls, parts: Sequence["CentralMoments"]) -> "CentralMoments":
        """The groups of all the parts, one after another."""
        thirds = [part.third for part in parts if part.third is not None]
        return cls(
            np.concatenate([part.count for part in parts]),
            np.concatenate([part.mean for part in parts]),
            np.concatenate([part.second for part in parts]),
            np.concatenate(thirds) if len(thirds) == len(parts) else None,
            parts[0].offset,
        )

    def __add__(self, other: "CentralMoments") -> "CentralMoments":
        """Of the same groups, with the rows of both."""
        return self.stacked([self, other]).merged(np.tile(np.arange(len(self.count)), 2), len(self.count))

    def taken(self, groups: Integers | Flags | slice) -> "CentralMoments":
        third = None if self.third is None else self.third[groups]
        return CentralMoments(self.count[groups], self.mean[groups], self.second[groups], third, self.offset)

    def padded(self, present: Sequence[bool], offset: float = 0.0) -> "CentralMoments":
        """With a value, a denominator and a covariate for each metric. Those that are not `present` are NEUTRAL."""
        places, groups, width = np.flatnonzero(present), np.arange(len(self.count)), len(present)
        mean = np.tile(NEUTRAL, (len(groups), width // len(NEUTRAL)))
        mean[:, places] = self.mean
        second, third = np.zeros((len(groups), width, width)), None
        second[np.ix_(groups, places, places)] = self.second
        if self.third is not None:
            third = np.zeros((len(groups), width, width, width))
            third[np.ix_(groups, places, places, places)] = self.third
        return CentralMoments(self.count, mean, second, third, offset)


def monomials(quantities: int, order: int) -> list[tuple[int, ...]]:
    """Each product of up to `order` quantities, as the numbers of its factors."""
    degrees = range(1, order + 1)
    return [factors for degree in degrees for factors in combinations_with_replacement(range(quantities), degree)]


class Blocks(NamedTuple):
    """The groups that a log is summed in. A group's number is its flat (task, period, arm) index."""

    tasks: int
    periods: int
    arms: int

    @property
    def size(self) -> int:
        return self.tasks * self.periods * self.arms

    def groups_of(self, flat_arms: Integers, periods: Integers | None) -> Integers:
        if periods is None:
            return flat_arms
        earlier = 0 if self.tasks == 1 else flat_arms // self.arms * (self.periods - 1)  # Of the tasks before.
        return (earlier + periods) * self.arms + flat_arms

    @property
    def flat_arms(self) -> Integers:
        """Each group's flat (task, arm) index."""
        tasks, _, arms = np.unravel_index(np.arange(self.size), self)
        return tasks * self.arms + arms


class Strays(NamedTuple):
    """Units whose arm is not known, as one metric has them. Each is listed once for every arm that it was seen in."""

    groups: Integers
    quantities: Floats  # [unit, quantity]


@dataclass(frozen=True)
class Summary:
    """All that is kept of a log. A unit is a row, unless several rows share one."""

    blocks: Blocks
    units: Floats  # [group]: all of them, whether or not they record a metric.
    metrics: tuple[CentralMoments, ...]  # Each over the units that record it, and `padded`.
    together: CentralMoments | None = None  # Of all the metrics side by side, if that was asked for and is known.
    in_two_arms: int = 0  # The units whose arm is not known. They are in none of the above,
    strays: tuple[Strays, ...] = ()  # but here, by metric.

    def __add__(self, other: "Summary") -> "Summary":
        """With other units, of which only one of the two has strays."""
        return Summary(
            self.blocks,
            self.units + other.units,
            tuple(own + more for own, more in zip(self.metrics, other.metrics, strict=True)),
            None if self.together is None or other.together is None else self.together + other.together,
            self.in_two_arms + other.in_two_arms,
            self.strays or other.strays,
        )

    @property
    def counts(self) -> Integers:
        """The units of each [task, arm]."""
        return self.units.reshape(self.blocks).sum(axis=1).astype(np.int64)
