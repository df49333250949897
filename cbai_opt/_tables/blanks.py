"""Rows with blanks, and the values that stand in for them. All values here are oriented: larger is better.

A blank of unstated meaning counts as the value that is least favourable to the answer. Each test's evidence only
falls when a value moves that way, so a stop on the filled rows is a stop on the true ones, whatever they were.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._checks import Flags, Floats, Integers
from .._instance import Instance
from .._terms.rows import Row


@dataclass(frozen=True)
class Blanks:
    """Rows in which some metric is NaN."""

    flat_arms: Integers
    values: Floats  # [row, metric]
    dropped: Flags  # [metric]: the user has said that its blanks say nothing about its value.
    repeats: Floats  # How many observations each row stands for.
    shown: Floats  # As `values`. A value that is only in doubt, as under rounding, is here and is blank there.

    def __len__(self) -> int:
        return len(self.flat_arms)

    @classmethod
    def joined(cls, parts: Sequence["Blanks"]) -> "Blanks":
        """All the parts' rows, in an order that does not depend on theirs."""
        flat_arms = np.concatenate([part.flat_arms for part in parts])
        values = np.vstack([part.values for part in parts])
        order = np.lexsort([*values.T, flat_arms])
        repeats = np.concatenate([part.repeats for part in parts])
        dropped, shown = np.any([part.dropped for part in parts], axis=0), np.vstack([part.shown for part in parts])
        return cls(flat_arms[order], values[order], dropped, repeats[order], shown[order])

    @classmethod
    def none(cls, metrics: int) -> "Blanks":
        no_rows = np.zeros((0, metrics))
        return cls(np.zeros(0, np.int64), no_rows, np.zeros(metrics, np.bool_), np.zeros(0), no_rows)


def higher_is_favourable(instance: Instance, answer: Integers) -> Flags:
    """[task, arm, metric]: whether a higher mean supports this answer of a star. Elsewhere a lower one does."""
    chosen = np.arange(len(instance.arms)) == answer[:, None]
    return np.broadcast_to(chosen[..., None], instance._model.shape)


def least_favourable(instance: Instance, answer: Integers, box: Floats) -> Floats:
    """[task, arm, metric]: the end of each metric's range that tells against this answer. `box` is [end, metric]."""
    return np.where(higher_is_favourable(instance, answer), box[0], box[1])


def box_around(instance: Instance, values: Floats) -> Floats:
    """[end, metric]: each metric's range, in the model or as stated, or else that of these values [row, metric]."""
    stated = instance._measures.stated_ends()
    reached = np.vstack([values, instance._model.known_ends(), np.where(np.isinf(stated), np.nan, stated)])
    return np.stack([np.fmin.reduce(reached), np.fmax.reduce(reached)])


def recorded_means(instance: Instance, flat_arms: Integers, values: Floats, repeats: Floats) -> tuple[Floats, Floats]:
    """Each metric's mean over the rows that record it, or NaN, and their number. Both are [task, arm, metric]."""
    shape = instance._model.shape
    means, counts = np.zeros((2, instance.available.size, shape[2]))
    for metric, column in enumerate(values.T):
        recorded = ~np.isnan(column)
        arms, numbers, weights = flat_arms[recorded], column[recorded], repeats[recorded]
        counts[:, metric] = np.bincount(arms, weights, len(means))
        for _ in range(2):  # The second pass, on the first one's errors, keeps a long sum's digits.
            errors = np.bincount(arms, weights * (numbers - means[arms, metric]), len(means))
            means[:, metric] += errors / np.maximum(counts[:, metric], 1)
    return np.where(counts > 0, means, np.nan).reshape(shape), counts.reshape(shape)


def recorded_covariance(values: Floats, repeats: Floats) -> Floats:
    """Of one arm's rows: each variance from all that record its metric, and the correlations from the complete ones."""

    def covariance(rows: Flags, columns: Floats) -> Floats:
        if repeats[rows].sum() <= 1:
            return np.zeros((columns.shape[1],) * 2)
        deviations = columns[rows] - columns[rows].min(axis=0)  # So that equal values have no variance at all.
        deviations -= np.average(deviations, axis=0, weights=repeats[rows])
        return (deviations.T * repeats[rows]) @ deviations / (repeats[rows].sum() - 1)

    recorded = ~np.isnan(values)
    sds = np.sqrt([covariance(rows, values[:, [metric]]).item() for metric, rows in enumerate(recorded.T)])
    complete = covariance(np.asarray(recorded.all(axis=1)), values)
    units = np.sqrt(np.where(complete.diagonal() > 0, complete.diagonal(), np.inf))
    correlations = np.where(np.eye(len(sds), dtype=bool), 1.0, (complete + complete.T) / 2 / np.outer(units, units))
    return correlations * np.outer(sds, sds)


def could_change_the_answer(
    whole: Instance, complete: Instance, flat_arms: Integers, values: Floats, repeats: Floats, dropped: Flags
) -> bool:
    """Whether the answer on the complete rows can differ from that on all the rows, whose instance is `whole`."""
    answer, box = complete._answers, box_around(whole, values)

    def means_with(ends: Floats) -> Floats:
        filled = np.where(np.isnan(values) & ~dropped, ends, values)
        means, _ = recorded_means(whole, flat_arms, filled, repeats)
        return means

    if whole._is_star:
        ends = least_favourable(whole, answer, box).reshape(-1, len(dropped))
        return not np.array_equal(whole._inquiry.exact_so_far(means_with(ends[flat_arms])), answer)
    least, greatest = means_with(box[0]), means_with(box[1])
    return any(
        all(_could_hold(row, least[task], greatest[task]) for row in rows)
        for task, own in enumerate(answer)
        for rows in whole._inquiry.rows(own, task)
    )


def _could_hold(row: Row, least: Floats, greatest: Floats) -> bool:
    """Whether a row holds at some means [arm, metric] between these."""
    kindest = least.copy()
    for arm, metric, coefficient in row.entries:
        if coefficient > 0:
            kindest[arm, metric] = greatest[arm, metric]
    return row.holds(kindest)
