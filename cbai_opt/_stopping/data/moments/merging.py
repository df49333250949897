"""Merging small periods. Each leaves some bias in a ratio, and that adds up while the standard error shrinks.

Only neighbours with the same split may be merged, or drift would enter the comparison. Which ones are is read from
their counts alone.
"""

import numpy as np

from ...._checks import Flags, Floats, Integers
from .central import Blocks, CentralMoments
from .estimates import FEWEST_IN_A_PERIOD, Estimates, estimates_of, precisions

MOST_BIAS = 0.5  # In standard errors: the bound on a row's bias, before its first order is taken off.
_SAME_SPLIT = 0.001  # Counts that are less likely than this under one split do not have one.


def _has_little_bias(estimates: Estimates) -> Flags:
    """[task]: whether every arm's is so small that a row on two of them is within MOST_BIAS."""
    counts = np.where(estimates.count >= FEWEST_IN_A_PERIOD, estimates.count, 0.0)
    weights = precisions(counts) / np.maximum(counts, 1)
    biases = estimates.denominator_cv[:, 0] * weights.sum(axis=1)
    errors = np.sqrt((weights**2 * counts).sum(axis=1))
    return np.asarray((biases <= MOST_BIAS / 2 * errors).all(axis=1))


def _chi_square(counts: Floats) -> tuple[float, int]:
    """Pearson's statistic against one split in all these periods [period, arm], and its degrees of freedom."""
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if not counts.size:
        return 0.0, 0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return float(((counts - expected) ** 2 / expected).sum()), (counts.shape[0] - 1) * (counts.shape[1] - 1)


def is_unlikely(statistic: float, freedom: int, level: float) -> bool:
    """By the chi-square test."""
    from scipy.special import chdtrc

    return freedom > 0 and bool(chdtrc(freedom, statistic) < level)


def _changes_of_split(counts: Floats) -> list[int]:
    """The periods at which the split changes, by cutting each run where its two sides differ most."""
    changes, runs = [], [(0, len(counts))]
    while runs:
        start, end = runs.pop()
        run = counts[start:end][:, counts[start:end].any(axis=0)]
        if min(run.shape) < 2:
            continue
        before, total = run.cumsum(axis=0)[:-1], run.sum(axis=0)
        shares = before.sum(axis=1) / total.sum()
        squares = ((before - np.outer(shares, total)) ** 2 / total).sum(axis=1)
        statistics = squares / np.where((shares > 0) & (shares < 1), shares * (1 - shares), np.inf)
        if is_unlikely(statistics.max(), run.shape[1] - 1, _SAME_SPLIT / len(statistics)):
            changes.append(start + 1 + int(statistics.argmax()))
            runs += [(start, changes[-1]), (changes[-1], end)]
    return changes


def _merged_by(counts: Floats, changes: list[int], length: int) -> Integers | None:
    """For each period, the first of the `length` or so that it joins. None if their counts show different splits."""
    into, statistic, freedom = np.arange(len(counts)), 0.0, 0
    for run in np.split(np.arange(len(counts)), sorted(changes)):
        for members in np.array_split(run, max(len(run) // length, 1)):
            into[members] = members[0]
            own_statistic, own_freedom = _chi_square(counts[members])
            statistic, freedom = statistic + own_statistic, freedom + own_freedom
    return None if is_unlikely(statistic, freedom, _SAME_SPLIT) else into


def by_period(moments: CentralMoments, blocks: Blocks, is_positive: bool) -> Estimates:
    """The estimates within periods, of which ever more are merged while a task's bias is not small."""
    counts, (tasks, periods, arms) = moments.count.reshape(blocks), np.indices(blocks)
    estimates = estimates_of(moments, blocks, is_positive=is_positive)
    changes = {task: _changes_of_split(counts[task]) for task in np.flatnonzero(~_has_little_bias(estimates)).tolist()}
    length = 2
    while changes and length < 2 * blocks.periods:
        for task in list(changes):
            into = _merged_by(counts[task], changes[task], length)
            if into is None:
                del changes[task]
            else:
                periods[task] = into[:, None]
        merged = moments.merged(np.ravel_multi_index((tasks, periods, arms), blocks).ravel(), blocks.size)
        estimates = estimates_of(merged, blocks, is_positive=is_positive)
        is_done = _has_little_bias(estimates)
        changes = {task: own for task, own in changes.items() if not is_done[task]}
        length *= 2
    return estimates.debiased()
