"""What an experiment has been told: oriented, and merged so that the order does not matter."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._checks import Flags, Floats, Integers
from .._instance import Instance
from .._models.nonparametric.model import merge_equal
from .._tables.blanks import Blanks, recorded_means


@dataclass(frozen=True)
class Observations:
    """Rows, each a cell and its oriented metrics; those that the cell does not see are 0."""

    rows: Floats
    repeats: Floats

    @property
    def cells(self) -> Integers:
        return self.rows[:, 0].astype(np.int64)

    def by_arm(self, instance: Instance) -> tuple[Integers, Floats]:
        """Each row's flat (task, arm) index, and its metrics with NaN for those that its cell does not see."""
        width = instance._model.layout.width
        flat_arms, metrics = np.divmod(self.cells, width)
        if width == 1:
            return flat_arms, self.rows[:, 1:]
        return flat_arms, np.where(np.arange(width) == metrics[:, None], self.rows[:, 1:], np.nan)


def merged(parts: Sequence[Observations]) -> Observations:
    """The distinct rows of all the parts, sorted."""
    rows = np.vstack([part.rows for part in parts])
    return Observations(*merge_equal(rows, np.concatenate([part.repeats for part in parts])))


def observations_of(instance: Instance, flat_arms: Integers, oriented: Floats, repeats: Floats) -> Observations:
    """From oriented values [row, metric]. Under per-metric sampling, NaN is a metric that was not observed."""
    width = instance._model.layout.width
    cells = flat_arms
    if width > 1:
        rows, metrics = np.nonzero(~np.isnan(oriented))
        cells, repeats = flat_arms[rows] * width + metrics, repeats[rows]
        oriented = np.where(np.arange(width) == metrics[:, None], oriented[rows], 0.0)
    return Observations(np.column_stack([cells, oriented + 0.0]), repeats)


class Results:
    """All batches so far. Adding one takes time in proportion to it: they are merged only when they are read."""

    def __init__(self, instance: Instance) -> None:
        metrics = len(instance.metrics)
        self._instance = instance
        self._complete = [Observations(np.zeros((0, 1 + metrics)), np.zeros(0))]
        self._blanks = [Blanks.none(metrics)]

    def add(
        self,
        flat_arms: Integers,
        raw: Floats,
        *,
        dropped: bool | Sequence[bool] = True,
        repeats: Floats | None = None,
        in_doubt: Flags | None = None,
    ) -> None:
        """Add raw values [row, metric].

        `dropped` says, by metric, whether a NaN says nothing about its value. The rows that are `in_doubt` count in
        the means, and are blanks to every test.
        """
        shown = oriented = self._instance._measures.orient(raw)
        if in_doubt is not None:
            oriented = np.where(in_doubt[:, None], np.nan, shown)
        if repeats is None:
            repeats = np.ones(len(raw))
        partial = np.isnan(oriented).any(axis=1)
        if self._instance._model.layout.width == 1 and partial.any():
            drops = np.full(raw.shape[1], dropped)
            self.extend(blanks=Blanks(flat_arms[partial], oriented[partial], drops, repeats[partial], shown[partial]))
            flat_arms, oriented, repeats = flat_arms[~partial], oriented[~partial], repeats[~partial]
        self.extend(observations_of(self._instance, flat_arms, oriented, repeats))

    def extend(self, complete: Observations | None = None, blanks: Blanks | None = None) -> None:
        """Add rows that are already oriented."""
        if complete is not None:
            self._complete.append(complete)
        if blanks is not None:
            self._blanks.append(blanks)

    def snapshot(self) -> "Results":
        """The results so far, which later batches leave as they are. No row is copied."""
        twin = copy.copy(self)
        twin._complete, twin._blanks = [self.complete], [self.blanks]
        return twin

    @property
    def complete(self) -> Observations:
        """The rows that have every metric of their cell."""
        if len(self._complete) > 1:
            self._complete = [merged(self._complete)]
        return self._complete[0]

    @property
    def blanks(self) -> Blanks:
        """The rows that lack a metric, under per-arm sampling."""
        if len(self._blanks) > 1:
            self._blanks = [Blanks.joined(self._blanks)]
        return self._blanks[0]

    def recorded(self) -> tuple[Integers, Floats, Floats]:
        """All rows: their flat (task, arm) indices, their oriented metrics with NaN for no value, and their repeats."""
        (flat_arms, values), repeats, blanks = self.complete.by_arm(self._instance), self.complete.repeats, self.blanks
        if not blanks:
            return flat_arms, values, repeats
        repeats = np.append(repeats, blanks.repeats)
        return np.append(flat_arms, blanks.flat_arms), np.vstack([values, blanks.values]), repeats

    def means(self) -> tuple[Floats, Floats]:
        """Each metric's mean over the rows that show it, or NaN, and their number. Both are [task, arm, metric]."""
        flat_arms, values, repeats = self.recorded()
        if self.blanks:
            values[-len(self.blanks) :] = self.blanks.shown
        return recorded_means(self._instance, flat_arms, values, repeats)
