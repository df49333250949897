"""Confidence sequences for differences and lifts: the values that a row's test does not refute.

docs/proofs-tables.md counts the tests that they pay for.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._checks import LARGEST_MAGNITUDE, Floats
from .._intervals import Interval, Intervals
from .._problem import Problem
from .._questions.inquiry import Selected
from .._terms.rows import Row
from .data.interface import Data, Finding

_SPARE_NATS = 0.02  # An end is found once it is refuted by no more than this. That widens it by about 0.1%.
_RESOLUTION = 1e-4  # Or once it is known to this share of its distance from the estimate.
_GROWTH = 16.0
_MOST_STEPS = 40
_MOST_GROWING_STEPS = 12


class _Search:
    """For the least distance from an estimate at which a row is refuted. It ends on the safe side of that.

    Log wealth is nearly linear in the squared distance, so the secant method is applied to that.
    """

    def __init__(self, row_at: Callable[[float], Row], first: float, farthest: float) -> None:
        self.row_at, self.farthest = row_at, max(farthest, 0.0)
        self.trial = min(first, self.farthest)
        self.kept, self.refuted = 0.0, math.inf
        self.wait = ""
        self.is_done = self.trial == 0
        self._steps = 0
        self._former: tuple[float, float] | None = None

    @property
    def distance(self) -> float:
        return min(self.refuted, self.farthest)

    def record(self, finding: Finding, level: float) -> None:
        """Take the finding on the row at `trial`, and choose the next."""
        self._steps += 1
        spare = finding.log_wealth - level
        if finding.evidence > level:
            self.refuted = self.trial
            self.is_done = spare <= _SPARE_NATS
        else:
            self.kept, self.wait = self.trial, finding.wait
            self.is_done = bool(finding.wait) or self.kept == self.farthest
        most_steps = _MOST_GROWING_STEPS if self.refuted == math.inf else _MOST_STEPS
        if self._steps >= most_steps or self.kept >= (1 - _RESOLUTION) * self.refuted:
            self.is_done = True
        # With no distance, the log wealth is a little below zero.
        former, self._former = self._former or (0.0, -level - 1), (self.trial, spare)
        self.trial = min(self._safeguarded(_secant(former, self._former)), self.farthest)

    def _safeguarded(self, guess: float) -> float:
        if self.refuted == math.inf:
            return guess if self.kept < guess < _GROWTH * self.kept else _GROWTH * self.kept
        is_slow = self._steps > _MOST_STEPS / 4 and self._steps % 2 == 0
        if self.kept < guess < self.refuted and not is_slow:
            return guess
        return max((self.kept + self.refuted) / 2 if self.kept else 0.0, self.refuted / _GROWTH)


def _secant(first: tuple[float, float], second: tuple[float, float]) -> float:
    """From two distances with their spare nats: the distance that has half the spare that is allowed, or NaN."""
    (near, near_spare), (far, far_spare) = first, second
    if not math.isfinite(near_spare - far_spare) or near_spare == far_spare:
        return math.nan
    ratio = near / far
    square = 1 + (1 - ratio * ratio) * (_SPARE_NATS / 2 - far_spare) / (far_spare - near_spare)
    return far * math.sqrt(square) if square > 0 else math.nan


def _run(searches: Sequence[_Search], data: Data, task: int, level: float) -> None:
    """All the searches take their steps together, since a test is quicker on many rows at once."""
    while going := [search for search in searches if not search.is_done]:
        findings = data.log_wealth(task, [search.row_at(search.trial) for search in going])
        for search, finding in zip(going, findings, strict=True):
            search.record(finding, level)


def least_refuted(row_at: Callable[[float], Row], first: float, data: Data, level: float) -> float:
    """The least distance at which a row of the first task is refuted, or inf. `first` is a guess."""
    search = _Search(row_at, first, math.inf)
    _run([search], data, 0, level)
    return search.distance


class _Pair(NamedTuple):
    """One metric of an arm and of the arm that it is compared with. Means and ends are as the user gave them."""

    arm: int
    versus: int
    metric: int
    sign: float
    mean: float
    base: float
    ends: tuple[float, float]

    def _row(self, side: float, times: float, offset: float) -> Row:
        """The arm's mean is at least (side 1) or at most (side -1) `times` the other's, plus `offset`."""
        entries = [(self.arm, self.metric, side * self.sign)]
        if times != 0:
            entries.append((self.versus, self.metric, -side * self.sign * times))
        return Row(tuple(sorted(entries)), side * offset, False)

    def difference_search(self, side: float) -> _Search:
        def row_at(distance: float) -> Row:
            return self._row(side, 1.0, self.mean - self.base + side * distance)

        first = max(abs(self.mean - self.base), 0.01 * abs(self.base)) or 0.01
        return _Search(row_at, first, self.ends[1] - self.ends[0] - side * (self.mean - self.base))

    def lift_search(self, side: float) -> _Search:
        ratio = self.mean / self.base

        def row_at(distance: float) -> Row:
            return self._row(side, ratio + side * distance, 0.0)

        is_floored = side < 0 and self.ends[0] >= 0
        return _Search(row_at, max(abs(ratio - 1), 0.01), ratio if is_floored else math.inf)


def interval_level(problem: Problem, delta: float) -> float:
    """ln(tests / delta), over all the one-sided tests that any data could bring into an interval."""
    arms = np.maximum(problem.available.sum(axis=1), problem.question._most_arms or 0)
    by_task = 4 * (arms - 1)  # Both ends of a difference, and of a lift.
    if problem.control is None:
        by_task = arms * (arms - 1)  # The data choose the leader, so every ordered pair counts.
    return math.log(max(int(by_task.sum()) * len(problem.measures.positions_by_label()), 1) / delta)


def _versus(problem: Problem, means: Floats, selected: Sequence[str], task: int) -> int:
    """The control; or else the best on the first metric, of the selected arms if there are any."""
    if problem.control is not None:
        return problem.arms.index(problem.control)
    scores = np.where(problem.available[task] & ~np.isnan(means[:, 0]), means[:, 0], -np.inf)
    is_selected = np.isin(problem.arms, selected) & (scores > -np.inf)
    return int(np.where(is_selected, scores, -np.inf).argmax() if is_selected.any() else scores.argmax())


def _certain_ends(problem: Problem, metric: int) -> tuple[float, float]:
    if problem.items is not None and problem.items.bets_on_ranges and problem.ranges[metric].is_bounded:
        return problem.ranges[metric].known_ends
    own = problem.measures.metrics[metric]
    ends = np.sort(problem.model.known_ends()[:, metric] * problem.measures.signs[metric]) + 0.0
    is_observed = own.estimated and metric not in problem.measures.quantiles
    if is_observed or np.isnan(ends).any():
        return -math.inf, math.inf
    return float(ends[0]), float(ends[1])


def _pairs(problem: Problem, means: Floats, task: int, versus: int) -> list[_Pair]:
    signs = problem.measures.signs
    given = (means * signs + 0.0).tolist()
    pairs = []
    for metric in problem.measures.positions_by_label().values():
        ends = _certain_ends(problem, metric)
        for arm in np.flatnonzero(problem.available[task]).tolist():
            mean, base = given[arm][metric], given[versus][metric]
            # A ratio that has no denominator yet stands at the largest magnitude.
            if arm != versus and abs(mean) < LARGEST_MAGNITUDE > abs(base):
                pairs.append(_Pair(arm, versus, metric, float(signs[metric]), mean, base, ends))
    return pairs


def _may_have_a_lift(problem: Problem, pair: _Pair) -> bool:
    """On shared items, only bets are proven to grow with a lift, and only if the metric is never negative."""
    if problem.items is not None and problem.items.is_gaussian and not problem.ranges[pair.metric].is_boolean:
        return False
    is_signed = -math.inf < problem.ranges[pair.metric].known_ends[0] < 0
    return problem.control is not None and not (
        problem.items is not None and problem.items.bets_on_ranges and is_signed
    )


def _with_positive_base(problem: Problem, pairs: Sequence[_Pair], data: Data, task: int, level: float) -> list[_Pair]:
    """The pairs in which the mean that is compared with is shown to be above zero.

    Where the test of that still waits, a positive value of a metric that is never negative is enough.
    """
    rows = {pair.metric: Row(((pair.versus, pair.metric, -pair.sign),), 0.0, False) for pair in pairs if pair.base > 0}
    findings = zip(rows, data.log_wealth(task, list(rows.values())), strict=True)
    shown = {
        metric
        for metric, finding in findings
        if finding.evidence > level or (finding.log_wealth > level and problem.ranges[metric].known_ends[0] >= 0)
    }
    return [pair for pair in pairs if pair.metric in shown]


def intervals_of(problem: Problem, data: Data, selected: Selected, delta: float) -> Intervals:
    """For each task, metric and arm with data. With chance 1 - delta, all hold the truth at all times."""
    level = interval_level(problem, delta)
    listed: list[Interval] = []
    waits: dict[str, None] = {}
    for task, means in enumerate(data.means):
        pairs = _pairs(problem, means, task, _versus(problem, means, selected[task], task))
        may_have_lifts = [pair for pair in pairs if _may_have_a_lift(problem, pair)]
        with_lifts = _with_positive_base(problem, may_have_lifts, data, task, level)
        differences = {pair: [pair.difference_search(side) for side in (-1.0, 1.0)] for pair in pairs}
        lifts = {pair: [pair.lift_search(side) for side in (-1.0, 1.0)] for pair in with_lifts}
        searches = [search for both in (*differences.values(), *lifts.values()) for search in both]
        _run(searches, data, task, level)
        waits |= dict.fromkeys(search.wait for search in searches if search.wait and search.refuted == math.inf)
        for pair in pairs:
            figures = _around(pair.mean - pair.base, *differences[pair])
            if pair in lifts:
                figures += _around(pair.mean / pair.base - 1, *lifts[pair])
            names = problem.arms[pair.arm], problem.measures.label(pair.metric), problem.arms[pair.versus]
            listed.append(
                replace(Interval(problem.tasks[task], *names, *figures), mean=pair.mean, versus_mean=pair.base)
            )
    return Intervals(tuple(listed), tuple(waits))


def _around(estimate: float, below: _Search, above: _Search) -> list[float]:
    return [estimate, estimate - below.distance, estimate + above.distance]
