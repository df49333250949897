"""The test of any row on an experiment's results: by bets where they apply, and else by evidence less regret."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._checks import Floats, Integers
from .._compiled import entry_point
from .._errors import InputError
from .._instance import Instance
from .._models.interface import Kernel, prepare
from .._models.marginals import NORMAL, OTHER
from .._models.measuring import Work, discounted, new_work
from .._sampling.strategy import Strategy
from .._stopping.aiming import aim_of
from .._stopping.bets.rows import Bets, new_bets, weights_for
from .._stopping.bets.wealth import Wealth, against_one_mean, against_two_means, new_wealth
from .._stopping.bets.weights import BETS, Weights
from .._stopping.judge import Finding
from .._tables.blanks import box_around
from .._terms.rows import Row, RowTerms, pack_terms
from .look import new_learner
from .observations import Results
from .term_filling import Filler

_FEWEST_ROWS_FOR_AN_SD = 10
_POINTS_AT_ONCE = 4_096


class _Seat(NamedTuple):
    """One mean, as `Wealth` holds it for a coefficient of size 1. Large values speak against the row."""

    samples: float
    turned_mean: float  # The mean, negated if the row wants it high.
    mean: float
    unit: float
    growth: Floats


class _Seats(NamedTuple):
    """The seats of many rows, by row and seat. A row on one mean has no count in its second seat."""

    excesses: Floats
    counts: Floats
    means: Floats
    units: Floats
    growth: Floats


@entry_point
def _bet(
    wealth: Wealth, weights: Weights, excesses: Floats, counts: Floats, means: Floats, units: Floats, growth: Floats
) -> None:
    """Replace each row's excess by its log wealth. The arrays are those of `_Seats`."""
    for row in range(excesses.size):
        for seat in range(2):
            wealth.counts[seat], wealth.means[seat] = counts[row, seat], means[row, seat]
            wealth.units[seat] = units[row, seat]
            for bet in range(wealth.bets.size):
                wealth.growth[seat, bet] = growth[row, seat, bet]
        if counts[row, 1] == 0:
            excesses[row] = against_one_mean(wealth, weights, excesses[row])
        else:
            excesses[row] = against_two_means(wealth, weights, excesses[row])


@entry_point
def _discount(kernel: Kernel, terms: RowTerms, counts: Floats, task: int, work: Work, results: Floats) -> None:
    """The evidence less regret against each of a task's terms, which have one row."""
    prepare(kernel, counts, task)
    for slot in range(results.size):
        results[slot] = discounted(terms, kernel, counts, task, slot, work, 0, 0.0)


def _growth(values: Floats, shares: Floats) -> Floats:
    """By bet: the mean of ln(1 + bet * value), as `add_point` sums it, but for many points at once."""
    growth = np.zeros(BETS.size)
    for start in range(0, len(values), _POINTS_AT_ONCE):
        chunk = slice(start, start + _POINTS_AT_ONCE)
        growth += shares[chunk] @ np.log1p(np.outer(values[chunk], BETS))
    return growth


class RecordedTest:
    """A `RowTest` on rows of observations. It does no work until it is asked.

    A blank that is dropped is left out of its own metric, and any other takes the value that most favours the row.

    Args:
        instance: The structure, and the model.
        results: They must not change afterwards.
        means: The oriented means that were recorded, [task, arm, metric].
        delta: For the wait of a mean whose range was taken from the data.
        expect: The objective's gap that the bets are aimed at.
    """

    def __init__(
        self, instance: Instance, results: Results, means: Floats, delta: float, expect: float | None = None
    ) -> None:
        self.means = means
        self._instance = instance
        self._results = results
        self._delta = delta
        self._expect = expect
        self._seats: dict[tuple[int, int, bool], _Seat] = {}

    def findings(self, task: int, rows: Sequence[Row]) -> list[Finding]:
        waits = {row: self._wait(task, row) for row in rows}
        by_metric: dict[int | None, list[Row]] = {}
        for row in (row for row, wait in waits.items() if not wait):
            by_metric.setdefault(self._metric_to_bet_on(row), []).append(row)
        found = {row: Finding(-math.inf, wait) for row, wait in waits.items()}
        for metric, own in by_metric.items():
            findings = self._by_regret(task, own) if metric is None else self._by_bets(task, metric, own)
            found |= zip(own, findings, strict=True)
        return [found[row] for row in rows]

    @cached_property
    def _by_arm(self) -> list[tuple[Floats, Floats]]:
        """Each flat (task, arm)'s oriented rows, and their repeats."""
        flat_arms, values, repeats = self._results.recorded()
        order = np.argsort(flat_arms, kind="stable")
        cuts = np.searchsorted(flat_arms[order], np.arange(1, self._instance.available.size))
        return list(zip(np.split(values[order], cuts), np.split(repeats[order], cuts), strict=True))

    @cached_property
    def _counts(self) -> Integers:
        """[task, arm, metric]: how many values were recorded."""
        return np.reshape([repeats @ ~np.isnan(values) for values, repeats in self._by_arm], self.means.shape)

    @cached_property
    def _box(self) -> Floats:
        return box_around(self._instance, self._results.recorded()[1])

    @cached_property
    def _bets(self) -> Bets:
        """Which metrics are bet on, and with what weights. Its samples are not used."""
        instance = self._instance
        only_the_ends = (np.zeros(2, np.int64), np.nan_to_num(self._box))
        marginals = instance._model.marginals(instance._model.blank(only_the_ends))
        return new_bets(marginals, instance.available, aim_of(instance, self._expect))

    def _is_bounded(self, metric: int) -> bool:
        return bool(self._bets.marginals.kinds[metric] not in (NORMAL, OTHER))

    @cached_property
    def _needed_rows(self) -> Floats:
        """By metric: how many values an arm needs, before a test of its mean counts."""
        metrics, needed = self._instance._measures.metrics, self._instance._model.waits(self._delta).copy()
        for metric in self._instance._model.gaussian_metrics():
            if metrics[metric].estimated:
                needed[metric] = max(needed[metric], _FEWEST_ROWS_FOR_AN_SD)
        return np.maximum(needed, 1)

    def _wait(self, task: int, row: Row) -> str:
        """Why a test of this row does not count yet, or else nothing."""
        for arm, metric, _ in row.entries:
            if self._counts[task, arm, metric] < self._needed_rows[metric]:
                name = self._instance.metrics[metric]
                what = "range" if self._is_bounded(metric) else "sd"
                if self._needed_rows[metric] == 1:
                    return f"some arm has no value of {name}"
                return (
                    f"the {what} of {name} is taken from the data, so an arm needs {self._needed_rows[metric]:g} rows"
                )
        return ""

    def _metric_to_bet_on(self, row: Row) -> int | None:
        """Bets cover a row on one metric of one or two arms, if that is bounded, or Gaussian with a stated sd."""
        metrics = {metric for _, metric, _ in row.entries}
        if len(metrics) != 1 or len(row.entries) > 2:
            return None
        (metric,) = metrics
        return None if self._bets.marginals.kinds[metric] == OTHER else metric

    def _seat(self, task: int, arm: int, metric: int, is_wanted_high: bool) -> _Seat:
        """One arm's values of a metric, ready for bets. It is made once for each direction."""
        key = (task * len(self._instance.arms) + arm, metric, is_wanted_high)
        if key not in self._seats:
            rows, repeats = self._by_arm[key[0]]
            turn = -1.0 if is_wanted_high else 1.0
            low, high = np.sort(turn * self._box[:, metric])
            values = turn * rows[:, metric]
            if self._results.blanks and not self._results.blanks.dropped[metric]:
                values = np.where(np.isnan(values), low, values)
            recorded = ~np.isnan(values)
            points, point_of = np.unique(values[recorded], return_inverse=True)
            count = float(repeats[recorded].sum())
            shares = np.bincount(point_of, repeats[recorded]) / count
            mean = float(shares @ points)
            if self._is_bounded(metric):
                scaled = (points - low) / ((high - low) or 1.0)
                growth = _growth(scaled, shares)
                self._seats[key] = _Seat(count, mean, float(shares @ scaled), high - low, growth)
            else:
                sd = float(self._bets.marginals.sds[task, arm, metric])
                self._seats[key] = _Seat(count, mean, 0.0, sd, -0.5 * BETS * BETS)
        return self._seats[key]

    def _by_bets(self, task: int, metric: int, rows: Sequence[Row]) -> list[Finding]:
        """The log wealth against rows on one or two means of this metric."""
        counts, means, units = np.zeros((3, len(rows), 2))
        seats = _Seats(np.zeros(len(rows)), counts, means, units, np.zeros((len(rows), 2, BETS.size)))
        for index, row in enumerate(rows):
            seats.excesses[index] = row.bound
            for place, (arm, _, coefficient) in enumerate(row.entries):
                seat = self._seat(task, arm, metric, coefficient > 0)
                seats.excesses[index] += abs(coefficient) * seat.turned_mean
                seats.counts[index, place], seats.means[index, place] = seat.samples, seat.mean
                seats.units[index, place], seats.growth[index, place] = abs(coefficient) * seat.unit, seat.growth
        wealth = new_wealth()
        wealth.bounded[:] = self._is_bounded(metric)
        _bet(wealth, weights_for(self._bets, metric), *seats)
        return [Finding(log_wealth) for log_wealth in seats.excesses.tolist()]

    @cached_property
    def _filler(self) -> Filler:
        return Filler(self._instance, self._results)

    def _by_regret(self, task: int, rows: Sequence[Row]) -> list[Finding]:
        """The evidence less regret against each row, with the blanks filled in as that row needs."""
        instance, found = self._instance, dict.fromkeys(rows, Finding(-math.inf))
        strategy = Strategy("auto", "proven", self._delta)
        wanted = [piece for row in rows for piece in self._filler.pieces(task, (row,))]
        for seen, pieces in self._filler.fillings(wanted):
            by_task = [[own for _, own in pieces] if each == task else [] for each in range(len(instance.tasks))]
            terms = pack_terms(by_task, instance._design.layout)
            try:
                instance._model.check_terms(terms)
            except InputError:
                reason = f"the {instance.model} model has no test of every difference, and the nonparametric one has"
                return [Finding(-math.inf, reason)] * len(rows)
            learner, results = new_learner(instance, strategy, seen, 0), np.zeros(len(pieces))
            _discount(learner.kernel, terms, learner.state.counts, task, new_work(terms, learner.kernel), results)
            found |= {row: Finding(value) for (_, (row,)), value in zip(pieces, results.tolist(), strict=True)}
        return [found[row] for row in rows]
