"""The tests of rows on summaries: of estimates that are nearly Gaussian, overall or within periods, and of counts.

docs/logs.md gives the formulas.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from .._checks import Floats
from .._instance import Instance
from .._models.asymptotic import ASYMPTOTIC, FEWEST_UNITS
from .._stopping.aiming import aim_of
from .._stopping.bets.coins import coin_log_wealth
from .._stopping.bets.gaussian import gaussian_log_wealth
from .._stopping.bets.rows import Aim
from .._stopping.bets.skew import skew_of_row
from .._stopping.bets.weights import Weights, bounded_weights, large_sample_weights, single_weights
from .._stopping.judge import Finding
from .._tables.logs.estimates import FEWEST_IN_A_PERIOD, Estimated, Estimates, estimates_of
from .._tables.logs.merging import MOST_BIAS
from .._tables.logs.summary import Blocks, Moments
from .._terms.rows import Row
from .observations import Results


class Part(NamedTuple):
    """What one arm adds to the estimate of a row."""

    units: float
    variance: float
    third: float  # Its third cumulant.


def reason_to_wait(parts: Sequence[Part], name: str, shared: Part | None = None) -> str:
    """Why an estimate with these parts cannot be taken as Gaussian yet, or else nothing. `name` is its metric's."""
    if min(part.units for part in parts) < FEWEST_UNITS:
        return f"the asymptotic model needs {FEWEST_UNITS:.0f} samples of {name} from each arm"
    if not min(part.variance for part in parts) > 0:
        return f"{name} has not varied in some arm (if it never does, leave it out of the question)"
    every = [*parts, shared or Part(0.0, 0.0, 0.0)]
    variance, thirds = sum(part.variance for part in every), [part.third for part in every]
    if not variance > 0 or not skew_of_row(variance, sum(thirds), sum(map(abs, thirds))) <= 1:
        return f"{name} is too skewed for so few samples (more will mend that, as may capping a long tail)"
    return ""


class Sample(NamedTuple):
    """Some observations of one mean."""

    size: float
    mean: float
    variance: float

    def with_unseen(self, end: float, unseen: float) -> "Sample":
        """With so many more observations at the end of a stated range. An end that is open adds none."""
        if not (unseen and math.isfinite(end)):
            return self
        size, distance = self.size + unseen, end - self.mean
        scatter = (self.size - 1) * self.variance + distance**2 * unseen * self.size / size
        return Sample(size, self.mean + distance * unseen / size, scatter / (size - 1))


def guarding_the_tail(test: Callable[[float], Finding], delta: float) -> Finding:
    """A test that also has to pass with ln(1 / delta) unseen observations, which it takes as its argument.

    A tail that would give more of them has shown by now, but for a chance of delta. They have no part in the waits.
    """
    finding = test(0.0)
    if not finding.evidence > 0:
        return finding
    return Finding(min(finding.log_wealth, test(-math.log(delta)).log_wealth))


def notes_on_unseen(instance: Instance, delta: float) -> list[str]:
    stated = np.flatnonzero(np.isfinite(instance._measures.stated_ends()).any(axis=0)).tolist()
    if instance.model != ASYMPTOTIC or not stated:
        return []
    return [
        f"A test of {instance._measures.listed(stated)} must also pass with {-math.log(delta):.2g} more observations "
        "of each arm at an end of the stated range, since so few may be unseen."
    ]


def moment_finding(contrasts: Sample, third: float, least: float, delta: float, name: str) -> Finding:
    """Against a row on the mean of one series, such as paired differences. The value `least` most favours it."""
    count = max(contrasts.size, 1.0)
    wait = reason_to_wait([Part(count, contrasts.variance / count, third / count**2)], name)

    def test(unseen: float) -> Finding:
        size, excess, variance = contrasts._replace(size=count).with_unseen(least, unseen)
        return Finding(float(gaussian_log_wealth(excess, (size, variance**0.5), weights=large_sample_weights())), wait)

    return guarding_the_tail(test, delta)


class _Entry(NamedTuple):
    """One mean of a row, in the metric's own direction."""

    arm: int
    coefficient: float
    estimated: Estimated
    ends: tuple[float, float]  # The stated range of one sample.

    @property
    def favourable_end(self) -> float:
        return self.ends[self.coefficient > 0]


@dataclass(frozen=True)
class SummaryTest:
    """A `RowTest` on estimates. A row reads each mean with all that is in doubt as it most favours the row.

    Attributes:
        least: By the instance's metric: its estimates, as low as they can be.
        greatest: Likewise, as high.
        aim: The gap between two arms that the test was planned for, if there is one.
        delta: It says how many observations of a rare tail may be unseen.
    """

    instance: Instance
    means: Floats
    least: Sequence[Estimated]
    greatest: Sequence[Estimated]
    aim: Aim | None
    delta: float

    @classmethod
    def of_results(cls, instance: Instance, results: Results, delta: float, expect: float | None) -> "SummaryTest":
        """On an experiment's rows, all of whose blanks are dropped."""
        flat_arms, values, repeats = results.recorded()
        blocks, signs, estimated = Blocks(len(instance.tasks), 1, len(instance.arms)), instance._measures.signs, []
        for column in (values * signs).T:
            kept = ~np.isnan(column)
            moments = Moments.of([column[kept]], flat_arms[kept], blocks.size, repeats[kept])
            estimated.append(Estimated(estimates_of(moments.padded([True, False, False]), blocks), None))
        means = np.stack([np.where(own.count > 0, own.mean, np.nan)[:, 0] for own, _ in estimated], axis=2) * signs
        means = instance._measures.snap_ties(means, np.abs(means))
        return cls(instance, means, estimated, estimated, aim_of(instance, expect), delta)

    def findings(self, task: int, rows: Sequence[Row]) -> list[Finding]:
        return [self._finding(task, row) for row in rows]

    def _finding(self, task: int, row: Row) -> Finding:
        """By bets on counts, or under the asymptotic model on estimates: within periods if two arms have them."""
        entries, signs = [], self.instance._measures.signs
        for arm, metric, oriented in sorted(row.entries, key=lambda entry: entry[2]):
            coefficient = oriented * float(signs[metric])
            estimated = (self.greatest if coefficient > 0 else self.least)[metric]
            entries.append(_Entry(arm, coefficient, estimated, self.instance._measures.metrics[metric].stated_ends))
        metric = row.entries[0][1]
        name = self.instance._measures.label(metric)
        aim = self.aim.gap if self.aim is not None and self.aim.metric == metric else None
        if self.instance.model != ASYMPTOTIC:
            return _on_counts(task, row.bound, entries, aim)
        has_periods = len(entries) > 1 and entries[0].estimated.by_period is not None
        test = partial(_within_periods if has_periods else _overall, task, row.bound, entries, aim, name)
        if any(math.isfinite(entry.favourable_end) for entry in entries):
            return guarding_the_tail(test, self.delta)
        return test(0.0)


def _on_counts(task: int, bound: float, entries: Sequence[_Entry], aim: float | None) -> Finding:
    """Sums of observations in a stated range, as if each were at an end."""
    excess, arms = bound, []
    for arm, coefficient, (estimates, _), (low, high) in entries:
        count, mean = estimates.count[task, 0, arm], estimates.mean[task, 0, arm]
        excess -= coefficient * mean
        arms.append((count, (mean - low) / ((high - low) or 1.0), coefficient * (high - low)))
    if not excess > 0 or min(count for count, _, _ in arms) == 0:
        return Finding(-math.inf)
    return Finding(coin_log_wealth(float(excess), arms, bounded_weights(aim and aim / ((high - low) or 1.0))))


def _weights(aim: float | None, sd: float) -> Weights:
    """An expected gap is measured in the sd that the data show, which in large samples is the true one."""
    if aim is None or not sd > 0:
        return large_sample_weights()
    return large_sample_weights(float(f"{aim / sd:.2g}"))


def _shared(entries: Sequence[_Entry], estimates: Sequence[Estimates], task: int, shares: Floats) -> Part:
    """What the covariate's pooled mean adds, given each period's share in the row. It may lower the variance."""
    weights = sum(entry.coefficient for entry in entries) * shares
    variance = weights**2 @ estimates[0].shared_variance[task]
    for entry, own in zip(entries, estimates, strict=True):
        variance += 2 * entry.coefficient * (weights * shares) @ own.shared_covariance[task, :, entry.arm]
    return Part(math.inf, float(variance), float(weights**3 @ estimates[0].shared_third[task]))


def _overall(
    task: int, bound: float, entries: Sequence[_Entry], aim: float | None, name: str, unseen: float
) -> Finding:
    """Each arm has bets of its own, so the test holds however the arms were sampled."""
    excess, parts, own_variances = bound, [], []
    estimates = [entry.estimated.overall for entry in entries]
    for entry, own in zip(entries, estimates, strict=True):
        place = (task, 0, entry.arm)
        sample = Sample(max(float(own.count[place]), 1.0), float(own.mean[place]), float(own.variance[place]))
        count, mean, variance = sample.with_unseen(entry.favourable_end, unseen)
        excess -= entry.coefficient * mean
        third = entry.coefficient**3 * float(own.third[place]) / count**2
        parts.append(Part(count, entry.coefficient**2 * variance / count, third))
        own_variances.append(sample.variance)
    shared = _shared(entries, estimates, task, np.ones(1))
    wait = reason_to_wait(parts, name, shared)
    if not (excess > 0 and min(own_variances) > 0):
        return Finding(-math.inf, wait)
    widening = max(1 + shared.variance / sum(part.variance for part in parts), 0.0)
    arms = [(part.units, math.sqrt(widening * part.variance * part.units)) for part in parts]
    weights = _weights(aim, math.sqrt(sum(own_variances) / len(parts)))
    return Finding(float(gaussian_log_wealth(excess, *arms, weights=weights)), wait)


def _within_periods(
    task: int, bound: float, entries: Sequence[_Entry], aim: float | None, name: str, unseen: float
) -> Finding:
    """The row's estimates in the periods, weighed by their counts alone, each with its own period's variance."""
    by_period = [entry.estimated.by_period or entry.estimated.overall for entry in entries]
    counts = np.array([own.count[task, :, entry.arm] for own, entry in zip(by_period, entries, strict=True)])
    is_shared = (counts >= FEWEST_IN_A_PERIOD).all(axis=0)
    if not is_shared.any():
        return Finding(-math.inf, f"no period has {FEWEST_IN_A_PERIOD} samples of {name} from both arms")
    counts = np.maximum(counts, 1.0)
    coefficients = np.array([entry.coefficient for entry in entries])
    precisions = is_shared / (coefficients**2 @ (1 / counts))
    shares = precisions / precisions.sum()

    excess, bias, parts = bound, 0.0, []
    for entry, own, count in zip(entries, by_period, counts, strict=True):
        place, coefficient = (task, slice(None), entry.arm), entry.coefficient
        size = 1 / float(shares**2 @ (1 / count))  # Of one sample that would be as precise.
        sample = Sample(size, float(shares @ own.mean[place]), size * float(shares**2 @ (own.variance[place] / count)))
        size, mean, variance = sample.with_unseen(entry.favourable_end, unseen)
        excess -= coefficient * mean
        bias += abs(coefficient) * float(shares @ own.bias_bound[place])
        third = coefficient**3 * float(shares**3 @ (own.third[place] / count**2))
        parts.append(Part(float(count @ is_shared), coefficient**2 * variance / size, third))
    shared = _shared(entries, by_period, task, shares)
    error = math.sqrt(max(shared.variance + sum(part.variance for part in parts), 0.0))
    wait = reason_to_wait(parts, f"{name} in shared periods", shared)
    if not wait and bias > MOST_BIAS * error:
        wait = (
            f"the periods are too small for the ratio {name}, and differ too much in their split to be merged "
            "(keep each split for longer)"
        )
    if not excess > 0:
        return Finding(-math.inf, wait)
    # Together the periods are like one arm with this count and this sd.
    count = float(precisions.sum())
    sd = math.sqrt(count) * error
    bets = large_sample_weights()
    if aim is not None and sd > 0:
        bets = bets._replace(single=single_weights(aim / sd, aimed=True))
    return Finding(float(gaussian_log_wealth(excess, (count, sd), weights=bets)), wait)
