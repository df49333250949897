"""Derivatives of H* by the envelope theorem: dH* = -sum_p q_p dG_p, at the optimal counts and multipliers.

Nothing is solved again. Only the terms' own formulas are differenced, so this serves every model.
"""

from typing import Any, cast

import numpy as np

from .._checks import Floats
from .._models.alternatives import values_at
from .._models.interface import Kernel
from .._solvers.solution import Solution
from .._terms.interface import NO_ARM
from .._terms.star import StarTerms, gap, unseated_metric

_STEP = 1e-5  # Relative to the gap.


def _distances(solution: Solution, star: StarTerms, kernel: Kernel) -> Floats:
    """[task, slot, metric]: how far a mean is from where its term would tie. It is inf where that does not matter."""
    tasks, arms, metrics = kernel.means.shape
    distances = np.full((tasks, star.slots, metrics), np.inf)
    for task, slot in np.argwhere(solution._plan.multipliers.sum(axis=0) != 0).tolist():
        if slot < arms:
            distances[task, slot] = [abs(gap(star, kernel.means, task, slot, metric)) for metric in range(metrics)]
        elif star.leaders[task] != NO_ARM:
            metric = unseated_metric(star, slot)
            distances[task, slot, metric] = abs(gap(star, kernel.means, task, slot, metric))
    distances[distances == 0] = np.inf
    return distances


def _slope(change: Floats, step: Floats) -> Floats:
    return np.where(step > 0, change / step, 0.0)


def _oriented_sensitivities(solution: Solution) -> tuple[Floats, Floats]:
    """By central differences: in the oriented means [task, arm, metric], and in the oriented limits [metric]."""
    model, plan, star = solution.instance._problem.model, solution._plan, solution._terms
    assert isinstance(star, StarTerms)  # Each term then has two arms at most.
    kernel = model.kernel()
    _, arms, metrics = model.shape

    def weighted_change(mean_steps: Floats, limit_steps: Floats) -> Floats:
        """-q dG for each term, [task, slot]."""
        change = np.zeros(plan.multipliers.shape[1:])
        for sign in (0.5, -0.5):
            terms = star._replace(limits=star.limits + sign * limit_steps)
            moved = cast(Any, kernel)._replace(means=kernel.means + sign * mean_steps)
            for counts, multipliers in zip(plan.probes, plan.multipliers, strict=True):
                change -= np.sign(sign) * np.where(multipliers > 0, multipliers * values_at(moved, counts, terms), 0.0)
        return change

    distances = _distances(solution, star, kernel)
    steps = _STEP * np.where(distances < np.inf, distances, 0.0)
    least_steps = _STEP * np.nan_to_num(distances.min(axis=1), posinf=0.0)  # [task, metric]
    is_leader = np.arange(arms) == star.leaders[:, None]
    by_mean, by_limit = np.zeros(model.shape), np.zeros(metrics)
    same_means, same_limits = np.zeros(model.shape), np.zeros(metrics)
    with np.errstate(all="ignore"):
        for metric, only in enumerate(np.eye(metrics)):
            # A term sees only the means of the leader and of its own arm, so all challengers can move at once.
            challenger_steps = steps[:, :arms, metric] * ~is_leader
            change = weighted_change(challenger_steps[..., None] * only, same_limits)
            by_mean[..., metric] = _slope(change[:, :arms], challenger_steps)

            leader_steps = least_steps[:, metric, None] * is_leader
            change = weighted_change(leader_steps[..., None] * only, same_limits)
            by_mean[..., metric] += _slope(change.sum(axis=1, keepdims=True), leader_steps)

            limit_step = least_steps[:, metric].min(initial=np.inf, where=least_steps[:, metric] > 0)
            if metric > 0 and limit_step < np.inf:
                by_limit[metric] = weighted_change(same_means, limit_step * only).sum() / limit_step
    return by_mean, by_limit


def sensitivities(solution: Solution) -> tuple[Floats, Floats, Floats]:
    """In the means as given [task, arm, metric], in the constraints' limits, and in their levels."""
    model = solution.instance._problem.model
    by_mean, by_limit = _oriented_sensitivities(solution)
    by_mean *= model.measures.signs
    by_limit *= model.measures.signs
    by_mean[~np.isfinite(by_mean)] = np.nan  # A rate of 0 or 1 can move only one way.
    by_level = np.full(len(by_limit), np.nan)
    for metric in model.measures.quantiles:  # So far, its mean was the chance and its limit the level.
        with_mean, with_limit = model.quantile_slopes(metric)
        by_level[metric] = by_limit[metric]
        by_limit[metric] = (by_mean[..., metric] * with_limit).sum()
        by_mean[..., metric] *= with_mean
    return by_mean, by_limit[1:], by_level[1:]
