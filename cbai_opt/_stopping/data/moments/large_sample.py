"""The test of a row on estimates that are nearly Gaussian, overall or within periods. See docs/proofs-tables.md."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...._checks import Floats
from ...._models.asymptotic import FEWEST_UNITS
from ...._report import waits
from ...bets.gaussian import gaussian_log_wealth
from ...bets.rows import Aim
from ...bets.skew import skew_of_row
from ...bets.weights import contrast_weights, large_sample_weights
from ..interface import Finding
from .estimates import FEWEST_IN_A_PERIOD, Estimated, Estimates
from .merging import MOST_BIAS


class Part(NamedTuple):
    """What one arm adds to the estimate of a row."""

    units: float
    variance: float
    third: float  # Its third cumulant.


def reason_to_wait(parts: Sequence[Part], name: str, shared: Part | None = None) -> str:
    """Why an estimate with these parts cannot be taken as Gaussian yet, or else nothing. `name` is its metric's."""
    if min(part.units for part in parts) < FEWEST_UNITS:
        return waits.too_few_units(name, FEWEST_UNITS)
    if not min(part.variance for part in parts) > 0:
        return waits.has_not_varied(name)
    every = [*parts, shared or Part(0.0, 0.0, 0.0)]
    variance, thirds = sum(part.variance for part in every), [part.third for part in every]
    if not variance > 0 or not skew_of_row(variance, sum(thirds), sum(map(abs, thirds))) <= 1:
        return waits.too_skewed(name)
    return ""


class Series(NamedTuple):
    """Some observations of one mean."""

    size: float
    mean: float
    variance: float

    def with_unseen(self, end: float, unseen: float) -> "Series":
        """With so many more observations at the end of a stated range. An end that is open adds none."""
        if not (unseen and math.isfinite(end)):
            return self
        size, distance = self.size + unseen, end - self.mean
        scatter = (self.size - 1) * self.variance + distance**2 * unseen * self.size / size
        return Series(size, self.mean + distance * unseen / size, scatter / (size - 1))


def unseen_observations(delta: float) -> float:
    """A tail that would give more observations than this has shown by now, but for a chance of delta."""
    return -math.log(delta)


def guarding_the_tail(test: Callable[[float], Finding], delta: float) -> Finding:
    """A test that also has to pass with some unseen observations, which it takes as its argument.

    They have no part in the waits.
    """
    finding = test(0.0)
    if not finding.evidence > 0:
        return finding
    return Finding(min(finding.log_wealth, test(unseen_observations(delta)).log_wealth))


def reason_for_one_series(contrasts: Series, third: float, name: str) -> str:
    """As `reason_to_wait`. `third` is the third cumulant of one observation."""
    count = max(contrasts.size, 1.0)
    return reason_to_wait([Part(count, contrasts.variance / count, third / count**2)], name)


def moment_finding(contrasts: Series, third: float, least: float, delta: float, name: str) -> Finding:
    """Against a row on the mean of one series, such as paired differences. The value `least` most favours it."""
    count, wait = max(contrasts.size, 1.0), reason_for_one_series(contrasts, third, name)

    def test(unseen: float) -> Finding:
        size, excess, variance = contrasts._replace(size=count).with_unseen(least, unseen)
        return Finding(float(gaussian_log_wealth(excess, (size, variance**0.5), weights=large_sample_weights())), wait)

    return guarding_the_tail(test, delta)


class RowEntry(NamedTuple):
    """One mean of a row, in the metric's own direction."""

    arm: int
    metric: int
    coefficient: float
    estimated: Estimated
    ends: tuple[float, float]  # The stated range of one sample.

    @property
    def favourable_end(self) -> float:
        return self.ends[self.coefficient > 0]


class RowEstimate(NamedTuple):
    """By how much the estimates break a row, and all that a test of that reads."""

    excess: float
    wait: str
    error: float = 0.0  # Its standard error, or 0 if it has none.
    skew: float = 0.0
    arms: Sequence[tuple[float, float]] = ()  # The count and the sd of each series that is bet on.
    sd: float = 0.0  # Of one sample, in which an aim is measured.
    efficiency: float | None = None  # Within periods: the share of the precision that is left.


def bets_finding(estimate: RowEstimate, aim: Aim | None) -> Finding:
    """An aim is measured in the sd that the data show, which in large samples is the true one."""
    if not (estimate.excess > 0 and estimate.error > 0):
        return Finding(-math.inf, estimate.wait)
    weights = large_sample_weights()
    if aim is not None and estimate.efficiency is None:
        weights = large_sample_weights(float(f"{aim.gap / estimate.sd:.2g}"), aim.tie_share)
    elif aim is not None:
        weights = contrast_weights(aim.gap / estimate.sd, aim.tie_share)
    return Finding(float(gaussian_log_wealth(estimate.excess, *estimate.arms, weights=weights)), estimate.wait)


def row_estimate(task: int, bound: float, entries: Sequence[RowEntry], name: str, unseen: float = 0.0) -> RowEstimate:
    """Within periods if the row has several means, and they have periods."""
    has_periods = len(entries) > 1 and entries[0].estimated.by_period is not None
    return (_within_periods if has_periods else _overall)(task, bound, entries, name, unseen)


def row_finding(
    task: int,
    bound: float,
    entries: Sequence[RowEntry],
    test: Callable[[RowEstimate], Finding],
    name: str,
    delta: float,
) -> Finding:
    """What a test finds against a row, with the guard against an unseen tail if a range is stated."""

    def with_unseen(unseen: float) -> Finding:
        return test(row_estimate(task, bound, entries, name, unseen))

    if any(math.isfinite(entry.favourable_end) for entry in entries):
        return guarding_the_tail(with_unseen, delta)
    return with_unseen(0.0)


def _error(entries: Sequence[RowEntry], parts: Sequence[Part], shared: Part) -> float:
    """How one arm's metrics vary together is not known, so their errors are taken to add up."""
    by_arm: dict[int, float] = {}
    for entry, part in zip(entries, parts, strict=True):
        by_arm[entry.arm] = by_arm.get(entry.arm, 0.0) + math.sqrt(part.variance)
    return math.sqrt(max(shared.variance + sum(own * own for own in by_arm.values()), 0.0))


def _skew(entries: Sequence[RowEntry], parts: Sequence[Part], shared: Part, error: float) -> float:
    """Of the excess. A small arm may not have met its tail yet, so it is also given the shape of the largest arm."""
    if not (error > 0 and min(part.variance for part in parts) > 0):
        return 0.0
    pairs, borrowed = list(zip(entries, parts, strict=True)), 0.0
    for entry, part in pairs:
        other, its = max((pair for pair in pairs if pair[0].metric == entry.metric), key=lambda pair: pair[1].units)
        scale = math.copysign(math.sqrt(part.variance / its.variance), entry.coefficient * other.coefficient)
        borrowed += its.third * scale**3 * math.sqrt(its.units / part.units)
    return -(shared.third + max(sum(part.third for part in parts), borrowed)) / error / error / error


def _shared(entries: Sequence[RowEntry], estimates: Sequence[Estimates], task: int, shares: Floats) -> Part:
    """What the covariate's pooled mean adds, given each period's share in the row. It may lower the variance."""
    variance = third = 0.0
    for metric in {entry.metric for entry in entries}:
        own = [(entry, each) for entry, each in zip(entries, estimates, strict=True) if entry.metric == metric]
        weights, first = sum(entry.coefficient for entry, _ in own) * shares, own[0][1]
        variance += weights**2 @ first.shared_variance[task]
        third += weights**3 @ first.shared_third[task]
        for entry, each in own:
            variance += 2 * entry.coefficient * (weights * shares) @ each.shared_covariance[task, :, entry.arm]
    return Part(math.inf, float(variance), float(third))


def _overall(task: int, bound: float, entries: Sequence[RowEntry], name: str, unseen: float) -> RowEstimate:
    """Each arm has bets of its own, so the test holds however the arms were sampled."""
    excess, parts, own_variances = bound, [], []
    estimates = [entry.estimated.overall for entry in entries]
    for entry, own in zip(entries, estimates, strict=True):
        place = (task, 0, entry.arm)
        series = Series(max(float(own.count[place]), 1.0), float(own.mean[place]), float(own.variance[place]))
        count, mean, variance = series.with_unseen(entry.favourable_end, unseen)
        excess -= entry.coefficient * mean
        third = entry.coefficient**3 * float(own.third[place]) / count**2
        parts.append(Part(count, entry.coefficient**2 * variance / count, third))
        own_variances.append(series.variance)
    shared = _shared(entries, estimates, task, np.ones(1))
    wait = reason_to_wait(parts, name, shared)
    if not min(own_variances) > 0:
        return RowEstimate(excess, wait)
    widening = max(1 + shared.variance / sum(part.variance for part in parts), 0.0)
    arms = [(part.units, math.sqrt(widening * part.variance * part.units)) for part in parts]
    sd = math.sqrt(sum(own_variances) / len(parts))
    error = _error(entries, parts, shared)
    return RowEstimate(excess, wait, error, _skew(entries, parts, shared, error), arms, sd)


def _within_periods(task: int, bound: float, entries: Sequence[RowEntry], name: str, unseen: float) -> RowEstimate:
    """The row's estimates in the periods, weighed by their counts alone, each with its own period's variance."""
    by_period = [entry.estimated.by_period or entry.estimated.overall for entry in entries]
    counts = np.array([own.count[task, :, entry.arm] for own, entry in zip(by_period, entries, strict=True)])
    is_shared = (counts >= FEWEST_IN_A_PERIOD).all(axis=0)
    if not is_shared.any():
        return RowEstimate(0.0, waits.no_shared_period(name, FEWEST_IN_A_PERIOD))
    totals, counts = counts.sum(axis=1), np.maximum(counts, 1.0)
    coefficients = np.array([entry.coefficient for entry in entries])
    precisions = is_shared / (coefficients**2 @ (1 / counts))
    shares = precisions / precisions.sum()

    excess, bias, parts = bound, 0.0, []
    for entry, own, count in zip(entries, by_period, counts, strict=True):
        place, coefficient = (task, slice(None), entry.arm), entry.coefficient
        size = 1 / float(shares**2 @ (1 / count))  # Of one sample that would be as precise.
        series = Series(size, float(shares @ own.mean[place]), size * float(shares**2 @ (own.variance[place] / count)))
        size, mean, variance = series.with_unseen(entry.favourable_end, unseen)
        excess -= coefficient * mean
        bias += abs(coefficient) * float(shares @ own.bias_bound[place])
        third = coefficient**3 * float(shares**3 @ (own.third[place] / count**2))
        parts.append(Part(float(count @ is_shared), coefficient**2 * variance / size, third))
    shared = _shared(entries, by_period, task, shares)
    error = _error(entries, parts, shared)
    wait = reason_to_wait(parts, waits.in_shared_periods(name), shared)
    if not wait and bias > MOST_BIAS * error:
        wait = waits.periods_too_small(name)
    # Together the periods are like one arm with this count and this sd.
    count = float(precisions.sum())
    sd = math.sqrt(count) * error
    efficiency = count * float(coefficients**2 @ (1 / totals))
    return RowEstimate(excess, wait, error, _skew(entries, parts, shared, error), [(count, sd)], sd, efficiency)
