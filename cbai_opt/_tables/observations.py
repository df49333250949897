"""A table's rows as checked columns in memory. One may stand for many: for equal rows, or for their sums."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from .._checks import Flags, Floats, Integers
from .._stopping.data.moments.central import CentralMoments
from .periods import Periods, periods_of
from .readers.labels import Coded, concatenated


@dataclass(frozen=True, eq=False)
class Observations:
    """In the table's order.

    Attributes:
        arms: Their names.
        tasks: Likewise.
        flat_arms: Each row's flat (task, arm) index.
        values: By column, and by the key of each event. NaN is a blank. A row of several observations holds means.
        sizes: How many observations each row stands for, if that is not 1.
        are_sums: Which rows the user gave as sums or means, if any.
        scatters: By measure: the moments within each row, if the rows were summed here.
        rounding: By column that was given as means: how far they may be off.
        labels: The unit or the item of each row.
        periods: The period of each row.
        others: Columns outside the question, as labels.
        unlabelled: How many more rows lacked an arm or a task.
    """

    arms: Sequence[str]
    tasks: Sequence[str]
    flat_arms: Integers
    values: dict[str, Floats]
    sizes: Floats | None = None
    are_sums: Flags | None = None
    scatters: dict[str, CentralMoments] = field(default_factory=dict)
    rounding: dict[str, float] = field(default_factory=dict)
    labels: dict[str, Coded] = field(default_factory=dict)
    periods: Periods | None = None
    others: dict[str, Coded] = field(default_factory=dict)
    unlabelled: int = 0

    def __len__(self) -> int:
        return len(self.flat_arms)

    @property
    def weights(self) -> Floats:
        return np.ones(len(self)) if self.sizes is None else self.sizes

    def count(self, chosen: Flags | slice = slice(None)) -> Integers:
        """[task, arm]: the observations in these rows."""
        shape = len(self.tasks), len(self.arms)
        counts = np.bincount(self.flat_arms[chosen], None if self.sizes is None else self.sizes[chosen], np.prod(shape))
        return np.rint(counts).astype(np.int64).reshape(shape)

    def by_arm(self) -> list[Integers]:
        """Each flat (task, arm)'s rows."""
        lengths = np.bincount(self.flat_arms, minlength=len(self.tasks) * len(self.arms))
        return np.split(np.argsort(self.flat_arms, kind="stable"), np.cumsum(lengths)[:-1])

    def recording(self, columns: Sequence[str]) -> Flags:
        """The rows that have a value in all these columns."""
        return np.asarray(np.all([~np.isnan(self.values[name]) for name in columns], axis=0))

    def mean_of(self, column: str) -> float:
        """Over all arms, or 0 if it has no value."""
        recorded = self.recording([column])
        if not recorded.any():
            return 0.0
        return float(
            np.average(self.values[column][recorded], weights=None if self.sizes is None else self.sizes[recorded])
        )

    def filled(self, fills: Mapping[str, Any]) -> Self:
        """With these values, by column, in place of blanks."""
        filled = {name: np.where(np.isnan(own), fills[name], own) for name, own in self.values.items() if name in fills}
        return replace(self, values=self.values | filled)

    def only(self, kept: Flags) -> Self:
        return self if kept.all() else self.at(kept)

    def at(self, rows: Flags | Integers | slice) -> Self:
        return replace(
            self,
            flat_arms=self.flat_arms[rows],
            values={name: values[rows] for name, values in self.values.items()},
            sizes=None if self.sizes is None else self.sizes[rows],
            are_sums=None if self.are_sums is None else self.are_sums[rows],
            scatters={key: moments.taken(rows) for key, moments in self.scatters.items()},
            labels={option: (codes[rows], names) for option, (codes, names) in self.labels.items()},
            periods=None if self.periods is None else self.periods._replace(codes=self.periods.codes[rows]),
            others={name: (codes[rows], names) for name, (codes, names) in self.others.items()},
        )


def joined_observations(parts: Sequence[Observations]) -> Observations:
    """The rows of all the parts, which have the same arms and tasks. What a part lacks is blank there."""
    first, unlabelled = parts[0], sum(part.unlabelled for part in parts)
    parts = [part for part in parts if len(part)]
    if len(parts) < 2:
        return replace(parts[0] if parts else first, unlabelled=unlabelled)

    def labels_in(columns: Sequence[dict[str, Coded]]) -> dict[str, Coded]:
        blanks: list[Coded] = [(np.full(len(part), -1), []) for part in parts]
        names = dict.fromkeys(name for own in columns for name in own)
        return {name: concatenated(list(map(dict.get, columns, [name] * len(parts), blanks))) for name in names}

    values = {
        name: np.concatenate([part.values.get(name, np.broadcast_to(np.nan, len(part))) for part in parts])
        for name in dict.fromkeys(name for part in parts for name in part.values)
    }
    are_sums = np.concatenate([np.zeros(len(part), bool) if part.are_sums is None else part.are_sums for part in parts])
    # Means are as exact as the most exact of their column shows them to be.
    rounded = [name for part in parts for name in part.rounding]
    rounding = {name: min(part.rounding.get(name, np.inf) for part in parts) for name in rounded}
    periods = [(part.periods.codes, list(part.periods.names)) for part in parts if part.periods is not None]
    return replace(
        first,
        flat_arms=np.concatenate([part.flat_arms for part in parts]),
        values=values,
        sizes=None if all(part.sizes is None for part in parts) else np.concatenate([part.weights for part in parts]),
        are_sums=are_sums if are_sums.any() else None,
        scatters={key: CentralMoments.stacked([part.scatters[key] for part in parts]) for key in parts[0].scatters},
        rounding=rounding,
        labels=labels_in([part.labels for part in parts]),
        periods=periods_of(concatenated(periods)) if periods else None,
        others=labels_in([part.others for part in parts]),
        unlabelled=unlabelled,
    )
