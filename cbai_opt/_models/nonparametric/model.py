"""The non-parametric model, as Python sees it."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise
from types import ModuleType
from typing import Any, cast

import numpy as np

from ... import _checks as checks
from ..._checks import Flags, Floats, Integers
from ..._errors import CbaiError, InputError
from ..._guarantee import Assumes, Assumption, Lacks, Obstacle, assume
from ..._layout import Layout
from ..._measures import Measures
from ..._metrics import Constraint
from ..._terms.interface import NO_ARM
from ..._terms.star import new_star
from ..alternatives import alternatives_at
from ..base import Component, Model
from ..marginals import POINTS, Marginals
from ..pairwise import CHALLENGER
from . import conjugate as _registered  # noqa: F401
from .data import BoxKernel
from .kernel import add_all_points
from .metrics import Nonparametric
from .newton import corner_mass
from .quadratic import new_quadratic
from .sketch import NO_SKETCHER, new_sketcher, rooms

_EXACT, _SEQUENTIAL = 1e-20, 1e-6  # Newton stops at this relative gain: for certificates, and in the loop.


def merge_equal(rows: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The distinct rows in sorted order, each with its total weight."""
    order = np.argsort(rows[:, 0])  # Far quicker than lexsort, which it makes needless or cheaper.
    rows, weights = rows.take(order, axis=0), weights[order]
    if (rows[1:, 0] == rows[:-1, 0]).any():
        order = np.lexsort(rows.T[::-1])
        rows, weights = rows.take(order, axis=0), weights[order]
    is_new = np.ones(len(rows), np.bool_)
    is_new[1:] = (rows[1:] != rows[:-1]).any(axis=1)
    return rows[is_new], np.bincount(np.cumsum(is_new) - 1, weights).astype(float)


def _box_kernel(
    layout: Layout, means: Floats, box: Floats, points: Floats, weights: Floats, bounds: Integers
) -> BoxKernel:
    """The kernel in which flat arm a has the points from bounds[a] to bounds[a + 1]."""
    tasks, arms, metrics = means.shape
    return BoxKernel(
        layout,
        means,
        bottom=box[0].copy(),
        top=box[1].copy(),
        points=points,
        weights=weights,
        starts=bounds[:-1],
        ends=bounds[1:].copy(),
        totals=np.array([weights[start:end].sum() for start, end in pairwise(bounds.tolist())]),
        is_sketched=np.zeros(tasks * arms, np.bool_),
        sketcher=NO_SKETCHER,
        repeats=np.zeros(0),
        places=np.zeros(0, np.int64),
        sums=np.zeros(means.shape),
        precision=_EXACT,
        warm=np.zeros((tasks, arms, 2, metrics + 1)),
        qp=new_quadratic(metrics + 2, metrics + 3),
        dual=np.zeros(metrics + 2),
        trial=np.zeros(metrics + 2),
        gaps=np.zeros(metrics),
        centred=np.zeros(metrics),
        tallies=np.zeros((2, 2)),
        moved=np.zeros((2, metrics)),
        alternative_size=2 * metrics,
    )


def _empty_kernel(layout: Layout, means: Floats, box: Floats, sizes: Integers, room: Integers) -> BoxKernel:
    """A kernel for arms with these numbers of distinct points to come. Those that get less room are sketched."""
    metrics, bounds = layout.metrics, np.append(0, np.cumsum(room))
    kernel = _box_kernel(layout, means, box, np.zeros((bounds[-1], metrics)), np.zeros(bounds[-1]), bounds)
    return kernel._replace(
        ends=kernel.starts.copy(),
        is_sketched=room < sizes,
        sketcher=new_sketcher(metrics) if (room < sizes).any() else NO_SKETCHER,
        repeats=np.zeros(sizes.sum()),
        places=np.zeros(sizes.sum(), np.int64),
        precision=_SEQUENTIAL,
    )


class BoxModel(Model):
    """Each arm is any distribution on a box, held as distinct weighted points."""

    name, separable, reuses_metrics = "nonparametric", False, True

    def __init__(self, measures: Measures, layout: Layout) -> None:
        super().__init__(measures, layout)
        self.source: Nonparametric = self._shared_source()
        self.columns = [cast(Component, metric).index for metric in measures.metrics]
        self.ranges = np.array(
            [
                (0.0, 1.0) if metric in measures.quantiles else self.source.ranges[column] or (0.0, 1.0)
                for metric, column in enumerate(self.columns)
            ]
        )
        self.box = np.sort(self.ranges.T * measures.signs, axis=0)
        self.means, self.given_means = np.zeros(self.shape), None
        if self.source.samples is not None:
            self._merge_samples(self.source.samples)

    def _merge_samples(self, samples: list[list[Floats]]) -> None:
        """Check each arm's samples, and set its means and its distinct, oriented points."""
        self.given_means, magnitudes = np.zeros(self.shape), np.zeros(self.shape)
        supports = []
        for task, arm in np.ndindex(self.shape[:2]):
            given_task = task if self.source.has_tasks else 0
            place = f"[{task}][{arm}]" if self.source.has_tasks else f"[{arm}]"
            raw = samples[given_task][arm][:, self.columns]
            if not self.layout.available[task, arm]:
                supports.append((raw[:0], np.empty(0)))
                continue
            if not len(raw):
                raise InputError(f"values{place} is empty. Give it points, or mark the arm as not available.")
            for metric, name in enumerate(self.measures.names):
                inside, remedy = self._inside(metric, raw[:, metric])
                checks.require(inside, raw[:, metric], f"{name}.values{place}", remedy)
            probabilities = self.source.probabilities
            weights = np.ones(len(raw)) if probabilities is None else probabilities[given_task][arm]
            self.given_means[task, arm] = np.average(raw, axis=0, weights=weights)
            points, weights = merge_equal(self.measures.orient(raw[weights > 0]), weights[weights > 0])
            supports.append((points, weights))
            # Summed from a first estimate, the mean keeps its digits under a large offset.
            rough = weights @ points / weights.sum()
            self.means[task, arm] = rough + weights @ (points - rough) / weights.sum()
            magnitudes[task, arm] = weights @ np.abs(points) / weights.sum()
        self.means = np.clip(self.measures.snap_ties(self.means, magnitudes), *self.box)
        self.points, self.weights = (np.ascontiguousarray(np.concatenate(p)) for p in zip(*supports, strict=True))
        self.bounds = np.cumsum([0, *(len(weights) for _, weights in supports)])

    def _inside(self, metric: int, values: Floats) -> tuple[Flags, str]:
        low, high = (-np.inf, np.inf) if metric in self.measures.quantiles else self.ranges[metric]
        return (values >= low) & (values <= high), f"Its range is {low:g} to {high:g}: state one that holds it."

    def admits(self, metric: int, values: Floats) -> tuple[Flags, str]:
        if self.measures.metrics[metric].estimated:  # A range that was only observed grows with the data.
            return super().admits(metric, values)
        return self._inside(metric, values)

    def kernel(self) -> BoxKernel:
        return _box_kernel(self.layout, self.means, self.box, self.points, self.weights, self.bounds)

    def clairvoyant(self) -> BoxKernel:
        return self.kernel()._replace(precision=_SEQUENTIAL)

    def blank(self, seen: tuple[Integers, Floats] | None = None) -> BoxKernel:
        means = np.zeros(self.shape)
        if seen is None:
            sizes = np.diff(self.bounds)
            return _empty_kernel(self.layout, means, self.box, sizes, rooms(sizes, self.layout.metrics))
        sizes = np.bincount(seen[0], minlength=self.layout.available.size)
        reached = np.vstack([self.box, seen[1]])
        return _empty_kernel(self.layout, means, np.stack([reached.min(axis=0), reached.max(axis=0)]), sizes, sizes)

    def sketched(self, kernel: Any) -> BoxKernel:
        sizes = kernel.ends - kernel.starts
        room = rooms(sizes, self.layout.metrics)
        if (room == sizes).all():
            return kernel
        sketch = _empty_kernel(self.layout, kernel.means, np.stack([kernel.bottom, kernel.top]), sizes, room)
        sketch.totals[:] = kernel.totals
        add_all_points(sketch, kernel)
        return sketch

    def exact(self, kernel: Any) -> BoxKernel:
        if not kernel.is_sketched.any():
            return kernel
        seen = np.flatnonzero(kernel.repeats > 0)
        bounds = np.searchsorted(seen, self.bounds)
        exact = _box_kernel(self.layout, kernel.means, self.box, self.points[seen], kernel.repeats[seen], bounds)
        return exact._replace(precision=_SEQUENTIAL, warm=kernel.warm.copy())

    @cached_property
    def _cumulative(self) -> Floats:
        """Flat arm a's points divide the interval from a to a + 1."""
        blocks = np.split(self.weights, self.bounds[1:-1])
        return np.concatenate([arm + np.cumsum(block) / (block.sum() or 1) for arm, block in enumerate(blocks)])

    def draw(self, rng: np.random.Generator, arms: Integers, size: int) -> Floats:
        """Each row ends with the number of its point."""
        chosen = np.searchsorted(self._cumulative, arms[:, None] + rng.random((len(arms), size)), side="right")
        chosen = np.clip(chosen, self.bounds[arms, None], self.bounds[arms + 1, None] - 1)
        return np.concatenate([self.points[chosen], chosen[..., None]], axis=2)

    def _support(self, task: int, arm: int) -> tuple[Floats, Floats]:
        flat = task * self.shape[1] + arm
        span = slice(self.bounds[flat], self.bounds[flat + 1])
        return self.points[span], self.weights[span]

    def covariances(self) -> Floats:
        result = np.zeros((*self.shape, self.shape[2]))
        for task, arm in np.argwhere(self.layout.available):
            points, weights = self._support(task, arm)
            centred = points - self.means[task, arm]
            result[task, arm] = (centred.T * weights) @ centred / weights.sum()
        return result

    def klinf(self, task: int, arm: int, target: Floats) -> float:
        """Ask each metric to pass its target, and turn round any that overshoots, until none does."""
        points, weights = self._support(task, arm)
        mean = self.means[task, arm]
        turns = np.where(target < mean, -1.0, 1.0)

        def padded(values: Floats) -> Floats:  # With an objective that plays no part.
            return np.ascontiguousarray(np.insert(values * turns, 0, 0.0, axis=-1))

        for _ in range(20 * len(target)):
            layout = Layout(np.ones((1, 1), np.bool_), len(target) + 1, 1, False)
            star = new_star(np.array([NO_ARM]), padded(target), np.zeros(layout.metrics), arms=1)
            box, bounds = np.sort(padded(self.box), axis=0), np.array([0, len(points)])
            kernel = _box_kernel(layout, padded(mean[None, None]), box, padded(points), weights, bounds)
            found = alternatives_at(kernel, np.ones(1), star, np.zeros(1, np.int64), np.zeros(1, np.int64))
            # The mass on the corner may lie anywhere along a metric whose constraint is slack.
            widths, mass = self.box[1] - self.box[0], corner_mass(kernel, CHALLENGER)
            over = kernel.moved[CHALLENGER, 1:] - turns * (target - mean) > (mass + 1e-9) * widths
            if found.glr[0] == np.inf or not over.any():
                return float(found.glr[0])
            turns[over] *= -1
        raise CbaiError("KLinf did not converge for this target.")

    def _conic_forms(self) -> ModuleType:
        from . import conic

        return conic

    def _cones_of_a_star(self) -> int:
        return 6 * len(self.weights)  # Each point of the leader counts for every challenger, in a slow cone.

    def assumptions(self) -> list[Assumption]:
        measures = self.measures
        return [
            assume(Assumes.IN_OBSERVED_RANGE if metric.estimated else Assumes.IN_RANGE, name, *ends)
            for position, (name, metric, ends) in enumerate(
                zip(measures.names, measures.metrics, self.ranges, strict=True)
            )
            if position not in measures.quantiles
        ]

    @cached_property
    def kinds(self) -> Integers:
        return np.full(self.shape[2], POINTS)

    def marginals(self, kernel: BoxKernel) -> Marginals:
        return Marginals(
            self.kinds,
            bottom=kernel.bottom,
            top=kernel.top,
            points=kernel.points,
            weights=kernel.weights,
            starts=kernel.starts,
            ends=kernel.ends,
            totals=kernel.totals,
        )

    def known_ends(self) -> Floats:
        return self.box

    def gaussian_metrics(self) -> list[int]:
        return []

    def settled(self, bottom: Floats, top: Floats) -> list[tuple[int, Constraint]]:
        """The fixed limits whose metric's observed range lies wholly on one side, with their metrics."""
        found = []
        for metric, limit, bound in self.measures.fixed_limits():
            is_floor = limit.sign == self.measures.signs[metric]
            relaxed = bound - limit.tolerance if is_floor else bound + limit.tolerance
            is_crossed = bottom[metric] < min(bound, relaxed) and max(bound, relaxed) < top[metric]
            if self.measures.metrics[metric].estimated and limit.level is None and not is_crossed:
                found.append((metric, limit))
        return found

    def obstacles(self, kernel: BoxKernel, counts: Floats) -> list[Obstacle]:
        measures = self.measures
        unsafe = dict.fromkeys(metric for metric, _ in self.settled(kernel.bottom, kernel.top))
        # A comparison of two arms that no values in the observed range could turn is settled in the same way.
        for metric, reach in enumerate(measures.comparison_offsets()):
            if measures.metrics[metric].estimated and kernel.top[metric] - kernel.bottom[metric] <= reach:
                unsafe[metric] = None
        return [Obstacle(Lacks.RANGE, metric) for metric in unsafe]

    def content(self, with_means: bool) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        def listed(blocks: list[list[Floats]], column: Any = ...) -> list[Any]:
            nested = [[block[:, column].tolist() for block in arms] for arms in blocks]
            return nested if self.source.has_tasks else nested[0]

        each: list[dict[str, Any]] = [{} for _ in self.columns]
        for metric, keys in enumerate(each):
            if with_means and self.source.samples is not None:
                keys["values"] = listed(self.source.samples, self.columns[metric])
            if metric not in self.measures.quantiles:
                keys["range"] = self.ranges[metric].tolist()
        shared = {}
        if with_means and self.source.probabilities is not None:
            shared["probabilities"] = listed(self.source.probabilities)
        return shared, each
