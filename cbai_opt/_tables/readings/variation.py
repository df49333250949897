"""The tests that triggers make: how a mean varies between arms and steps, and whether the split does.

A *step* is a day, or the place of a row of sums among its arm's. docs/proofs-tables.md gives the formulas.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._checks import Floats
from ..._stopping.data.moments.central import Summary
from ..._stopping.data.moments.estimates import FEWEST_IN_A_PERIOD, estimates_of
from ..._stopping.data.moments.merging import is_unlikely
from ..._stopping.sample_ratio import FALSE_ALARM, is_mismatch
from ..periods import NO_PERIOD, Periods
from ..schema import Measure

_NEGLIGIBLE = 1e-6


class ChiSquare(NamedTuple):
    """A sum of squared standard scores."""

    statistic: float
    freedom: int

    def __sub__(self, other: "ChiSquare") -> "ChiSquare":
        return ChiSquare(max(self.statistic - other.statistic, 0.0), self.freedom - other.freedom)

    @property
    def inflation(self) -> float:
        return self.statistic / self.freedom

    def is_unlikely(self, level: float = FALSE_ALARM) -> bool:
        """A clean log is tested only once, at its stop, so the test need not be sequential."""
        return is_unlikely(self.statistic, self.freedom, level)


@dataclass(frozen=True)
class Cells:
    """A mean in each [task, step, arm], with the count and the variance of its units."""

    counts: Floats
    means: Floats
    variances: Floats

    @classmethod
    def of_quantity(cls, summary: Summary, number: int, quantity: int) -> "Cells":
        """The denominator or the covariate of the measure with this number."""
        own = summary.metrics[number]
        variances = own.second[:, quantity, quantity] / np.maximum(own.count - 1, 1)
        return cls(*(each.reshape(summary.blocks) for each in (own.count, own.mean[:, quantity], variances)))

    @cached_property
    def _weights(self) -> Floats:
        """A cell has its own variance or its arm's, whichever is greater, since one that is low by chance misleads."""
        counts = np.where(self.counts >= FEWEST_IN_A_PERIOD, self.counts, 0.0)
        pooled = (counts * self.variances).sum(axis=1) / np.maximum(counts.sum(axis=1), 1)
        floor = _NEGLIGIBLE * (pooled.max(initial=0) or _NEGLIGIBLE * np.square(self.means).max(initial=0)) or 1.0
        return counts / np.maximum(np.maximum(self.variances, pooled[:, None]), floor)

    def _around(self, axis: int) -> ChiSquare:
        """Around one level for each arm (axis 1), or for each step (axis 2)."""
        weights = self._weights
        residuals = _centred(self.means, weights, axis)
        return ChiSquare(float((weights * residuals**2).sum()), int((weights > 0).sum() - weights.any(axis).sum()))

    @cached_property
    def interaction(self) -> ChiSquare:
        """Around a level for each arm plus one for each step. It shows how far the arms' differences vary."""
        fits = list(map(_two_way_fit, self.means, self._weights))
        return ChiSquare(sum(fit.statistic for fit in fits), sum(fit.freedom for fit in fits))

    @property
    def within_arms(self) -> ChiSquare:
        return self._around(1)

    @property
    def between_steps(self) -> ChiSquare:
        return self.within_arms - self.interaction

    @property
    def arms_differ(self) -> bool:
        """Within the steps. If they do not, they have one variance, of which a small arm may show too little."""
        alike = replace(self, variances=np.maximum(self.variances, np.average(self.variances, weights=self.counts)))
        return (alike._around(2) - alike.interaction).is_unlikely()


def _centred(means: Floats, weights: Floats, axis: int) -> Floats:
    totals = weights.sum(axis, keepdims=True)
    return means - (weights * means).sum(axis, keepdims=True) / np.where(totals > 0, totals, 1)


def _two_way_fit(means: Floats, weights: Floats) -> ChiSquare:
    """What is left of a table's means after weighted least squares, with a level for each row and each column."""
    if len(means) < means.shape[1]:
        means, weights = means.T, weights.T
    is_filled = weights.any(axis=1)
    means, weights = means[is_filled], weights[is_filled]
    information = np.diag(weights.sum(axis=0)) - (weights / weights.sum(axis=1, keepdims=True)).T @ weights
    values, vectors = np.linalg.eigh(information)
    is_fitted = values > _NEGLIGIBLE**2 * weights.sum()
    values, vectors = values[is_fitted], vectors[:, is_fitted]
    levels = vectors @ ((weights * _centred(means, weights, 1)).sum(axis=0) @ vectors / values)
    statistic = float((weights * _centred(means - levels, weights, 1) ** 2).sum())
    return ChiSquare(statistic, int((weights > 0).sum()) - len(means) - len(values))


@dataclass(frozen=True)
class Steps:
    """A log, step by step.

    Attributes:
        units: [task, step, arm].
        compared: For each measure on which arms are compared: it, and its estimates.
    """

    units: Floats
    compared: Sequence[tuple[Measure, Cells]]

    @classmethod
    def of(cls, summary: Summary, measures: Sequence[Measure], steps: Periods) -> "Steps":
        """From a summary whose periods are the steps. Rows that have none are left out."""
        compared, kept = [], np.array(steps.names) != NO_PERIOD
        for measure, moments in zip(measures, summary.metrics, strict=True):
            if measure.is_compared:
                own = estimates_of(moments, summary.blocks)
                compared.append((measure, Cells(own.count[:, kept], own.mean[:, kept], own.variance[:, kept])))
        return cls(summary.units.reshape(summary.blocks)[:, kept], compared)

    @cached_property
    def split_changes(self) -> bool:
        """By a sequential test of each step's counts against the shares of all steps together."""
        by_task = (counts[:, counts.any(axis=0)] for counts in self.units if counts.any())
        return any(is_mismatch(counts, counts.sum(axis=0) / counts.sum(), len(self.units)) for counts in by_task)
