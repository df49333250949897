"""The non-parametric model's input: ragged samples, their probabilities and their ranges."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import _checks as checks
from ..._checks import Floats
from ..._errors import InputError
from ..base import MetricVector

Ragged = list[list[Floats]]


def depth(nested: Any) -> int:
    """How many axes ragged lists have. An empty list is an arm that a task lacks."""
    if isinstance(nested, np.ndarray) and nested.dtype != object:
        return nested.ndim
    if isinstance(nested, str) or not hasattr(nested, "__len__"):
        return 0
    if len(nested) == 0:
        return 1
    if not hasattr(nested, "iloc") and depth(nested[0]) > 0:
        return 1 + max(map(depth, nested))
    return np.ndim(nested) if hasattr(nested, "iloc") else 1


def ragged(nested: Any, place: str, point_axes: int, axes: str) -> tuple[Ragged, bool]:
    """Arrays of `point_axes` axes under [task][arm], and whether the task axis was given."""
    has_tasks = depth(nested) == point_axes + 2
    if not has_tasks and depth(nested) != point_axes + 1:
        raise InputError(f"{place} has {depth(nested)} axes. Give {axes}.")
    result: Ragged = []
    entries = 0
    for task, arms in enumerate(nested if has_tasks else [nested]):
        prefix = f"{place}[{task}]" if has_tasks else place
        if depth(arms) == 0 or len(arms) != len(nested[0] if has_tasks else nested):
            raise InputError(f"{prefix} does not have as many arms as the first task. Give [] for a missing arm.")
        checks.within_limit("arms", len(arms))
        result.append([])
        for arm, points in enumerate(arms):
            empty = hasattr(points, "__len__") and len(points) == 0
            block = np.empty(0) if empty else checks.array(points, f"{prefix}[{arm}]", (point_axes,), axes)
            entries += block.size
            checks.within_limit("array entries", entries)
            result[-1].append(block)
    return result, has_tasks


def _checked_ranges(ranges: Any, count: int | None) -> list[tuple[float, float] | None]:
    """A range, or None, for each of `count` metrics. One range alone serves them all."""
    is_list = hasattr(ranges, "__len__") and not isinstance(ranges, str)
    if ranges is None or (is_list and len(ranges) == 2 and all(np.isscalar(end) for end in ranges)):
        ranges = [ranges] * (count or 1)
    elif not is_list or len(ranges) != (count or len(ranges)):
        raise InputError(f"ranges is {ranges!r:.60}. Give one (low, high) for each metric.")
    return [None if ends is None else checked_range(ends, f"ranges[{i}]") for i, ends in enumerate(ranges)]


def checked_range(ends: Any, place: str) -> tuple[float, float]:
    values = checks.array(ends, place, (1,), "[low, high]")
    if values.size != 2 or values[0] > values[1]:
        raise InputError(f"{place} is {values.tolist()!r:.60}. Give [low, high], with the low end first.")
    return float(values[0]), float(values[1])


class Nonparametric(MetricVector):
    """Metrics with any joint distribution on a box. It unpacks into one metric for each range.

    Args:
        samples: The points of each arm, indexed by task, arm, point and metric. Arms may differ in length, and the
            task axis may be left out. An `Experiment` needs none.
        ranges: A (low, high) for each metric, by default (0, 1). A metric that is only used in quantiles needs none.
        probabilities: The points' weights, indexed by task, arm and point. By default they are equal.
        names: A name for each metric.

    Examples:
        >>> import cbai_opt as cb
        >>> samples = [[[3, 120], [9, 480], [4, 150]], [[2, 100], [5, 140]]]
        >>> sales, wait = cb.Nonparametric(samples, [(0, 10), (0, 1000)], names=["sales", "wait"])
        >>> cb.Instance(cb.Maximize(sales), [wait <= 200]).best_arms
        ('2',)
    """

    def __init__(
        self,
        samples: Any = None,
        ranges: Any = None,
        probabilities: Any = None,
        names: Sequence[str | None] | None = None,
    ) -> None:
        self.samples: Ragged | None = None
        self.probabilities: Ragged | None = None
        self.has_tasks = False
        count = None if names is None else len(names)
        if samples is not None:
            axes = "[task][arm][point][metric], or without the task axis"
            self.samples, self.has_tasks = ragged(samples, "samples", 1 if depth(samples) == 2 else 2, axes)
            blocks = [block for arms in self.samples for block in arms if block.size]
            widths = sorted({block.size // len(block) for block in blocks})
            if len(widths) != 1:
                raise InputError(f"The points in samples have {widths} metrics. Give each the same number.")
            count = widths[0]
            self.samples = [[block.reshape(-1, count) for block in arms] for arms in self.samples]
            if probabilities is not None:
                self.probabilities = self._checked_probabilities(probabilities, self.samples)
        self.ranges = _checked_ranges(ranges, count)
        self._name_components(len(self.ranges), names)

    @staticmethod
    def _checked_probabilities(given: Any, samples: Ragged) -> Ragged:
        """By task and arm: a probability for each point, summing to 1."""
        result, has_tasks = ragged(given, "probabilities", 1, "[task][arm][point]")
        if not has_tasks:
            result = result * len(samples)
        if (len(result), len(result[0])) != (len(samples), len(samples[0])):
            raise InputError("probabilities has other tasks or arms than the samples. Give one list for each arm.")
        for task, arm in np.ndindex(len(samples), len(samples[0])):
            place = f"probabilities[{task}][{arm}]" if has_tasks else f"probabilities[{arm}]"
            chances, points = result[task][arm], len(samples[task][arm])
            if len(chances) != points:
                raise InputError(f"{place} has {len(chances)} entries for {points} points. Give one for each.")
            checks.require(chances >= 0, chances, place, "A probability is 0 or more.")
            if points and abs(chances.sum() - 1) > 1e-6:
                raise InputError(f"{place} sums to {chances.sum():.8g}. Divide by the sum, to make it 1.")
        return result

    def _shapes(self) -> dict[str, tuple[int | None, ...]]:
        if self.samples is None:
            return {}
        return {"values": (len(self.samples) if self.has_tasks else None, len(self.samples[0]))}
