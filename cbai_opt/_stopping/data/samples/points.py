"""Samples as distinct weighted points, so that nothing depends on the order in which they came."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...._checks import Floats, Integers
from ...._models.nonparametric.model import merge_equal
from ...._problem import Problem


@dataclass(frozen=True)
class Points:
    """Each is a cell and its oriented metrics, of which those that the cell does not see are 0. They are sorted."""

    cells: Integers
    values: Floats  # [point, metric]
    repeats: Floats

    def __len__(self) -> int:
        return len(self.cells)

    @classmethod
    def merged(cls, parts: Sequence[tuple[Integers, Floats, Floats]]) -> "Points":
        """From the cells, the values and the repeats of each part."""
        table = np.vstack([np.column_stack([cells, values + 0.0]) for cells, values, _ in parts])
        table, repeats = merge_equal(table, np.concatenate([repeats for _, _, repeats in parts]))
        return cls(table[:, 0].astype(np.int64), table[:, 1:], repeats)

    @classmethod
    def of(cls, problem: Problem, flat_arms: Integers, values: Floats, repeats: Floats) -> "Points":
        """Under per-metric sampling each value is a sample of its own, and NaN is none."""
        width = problem.design.layout.width
        if width == 1:
            return cls.merged([(flat_arms, values, repeats)])
        places, metrics = np.nonzero(~np.isnan(values))
        alone = np.where(np.arange(width) == metrics[:, None], values[places], 0.0)
        return cls.merged([(flat_arms[places] * width + metrics, alone, repeats[places])])

    def by_arm(self, problem: Problem) -> tuple[Integers, Floats]:
        """Each point's flat (task, arm) index, and its metrics with NaN for those that its cell does not see."""
        width = problem.design.layout.width
        flat_arms, metrics = np.divmod(self.cells, width)
        if width == 1:
            return flat_arms, self.values
        return flat_arms, np.where(np.arange(width) == metrics[:, None], self.values, np.nan)


def recorded_means(problem: Problem, flat_arms: Integers, values: Floats, repeats: Floats) -> tuple[Floats, Floats]:
    """Each metric's mean over the samples that record it, or NaN, and their number. Both are [task, arm, metric]."""
    shape = problem.model.shape
    means, counts = np.zeros((2, problem.available.size, shape[2]))
    for metric, column in enumerate(values.T):
        recorded = ~np.isnan(column)
        arms, numbers, weights = flat_arms[recorded], column[recorded], repeats[recorded]
        counts[:, metric] = np.bincount(arms, weights, len(means))
        for _ in range(2):  # The second pass, on the first one's errors, keeps a long sum's digits.
            errors = np.bincount(arms, weights * (numbers - means[arms, metric]), len(means))
            means[:, metric] += errors / np.where(counts[:, metric] > 0, counts[:, metric], 1)
    return np.where(counts > 0, means, np.nan).reshape(shape), counts.reshape(shape)


def box_around(problem: Problem, values: Floats) -> Floats:
    """[end, metric]: each metric's range, in the model or as stated, or else that of these values [sample, metric]."""
    stated = problem.stated_ends
    seen = [[np.fmin.reduce(own, initial=np.nan), np.fmax.reduce(own, initial=np.nan)] for own in values.T]
    reached = np.vstack([np.transpose(seen), problem.model.known_ends(), np.where(np.isinf(stated), np.nan, stated)])
    box = np.array([np.fmin.reduce(reached), np.fmax.reduce(reached)])
    return np.where(np.isnan(box), 0.0, box)
