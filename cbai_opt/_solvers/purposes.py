"""What each arm's samples are for in an optimal plan, in words."""

from collections.abc import Callable
from functools import cache

import numpy as np

from .._instance import Instance
from .._layout import cell_of
from .._models.alternatives import alternatives_at
from .._questions.inquiry import Answers
from .._terms.interface import Terms
from .._terms.star import StarTerms, gap
from .certificate import Plan

_UNUSED_SHARE = 1e-7  # Of an arm's or a task's samples.


def _in_a_star(instance: Instance, star: StarTerms, plan: Plan, task: int, arm: int) -> str:
    """Which of its metrics an arm's samples settle: its rank, some limits, or both."""
    means, metrics = instance._problem.model.means, range(len(instance.metrics))
    counts = np.atleast_1d(plan.counts.reshape(instance.weights_shape)[task, arm])
    is_leader = arm == star.leaders[task]
    if len(counts) > 1:
        serves = list(counts > _UNUSED_SHARE * counts.sum())
    elif is_leader:
        binds = plan.multipliers[:, task].sum(axis=0) > 0
        trails = instance.available[task] & (means[task, :, 0] < means[task, arm, 0])
        serves = [binds[: star.arms][trails].any(), *binds[star.arms :]]
    else:
        serves = [gap(star, means, task, arm, metric) > 0 for metric in metrics]
    claims = []
    if serves[0]:
        claims.append("is best" if is_leader else "is worse")
    limits = ", ".join(instance.metrics[metric] for metric in metrics[1:] if serves[metric])
    if limits:
        claims.append(f"{'meets' if is_leader else 'breaks'} the limit on {limits}")
    return "showing it " + " and ".join(claims) if claims else ""


def purposes(instance: Instance, answers: Answers, terms: Terms, plan: Plan) -> Callable[[int, int], str]:
    """A function from a task and an arm to the words. The plan must be optimal, with a finite time."""
    layout = instance._problem.design.layout

    @cache
    def main_slots(task: int) -> list[int]:
        """For each arm, the term that takes most of its samples."""
        prices = plan.multipliers[:, task].sum(axis=0)
        slots = np.flatnonzero(prices)
        table = alternatives_at(instance._problem.model.kernel(), plan.counts, terms, np.full(len(slots), task), slots)
        spent = prices[slots[table.owners]] * table.divergences * plan.counts[table.cells]
        main = [0] * len(instance.arms)
        for entry in np.argsort(spent):
            main[table.spots[entry] // layout.metrics % len(main)] = int(slots[table.owners[entry]])
        return main

    def purpose(task: int, arm: int) -> str:
        first, by_task = cell_of(layout, task, arm, 0), plan.counts.reshape(len(answers), -1)
        own = plan.counts[first : first + layout.width].sum()
        if isinstance(terms, StarTerms) and instance._problem.model.pairwise:
            return _in_a_star(instance, terms, plan, task, arm) if own > 0 else ""
        if own <= _UNUSED_SHARE * by_task[task].sum():
            return ""
        if not instance._problem.model.pairwise:
            return "fitting the coefficients"
        return f"the doubt that {instance._problem.inquiry.label(answers, task, main_slots(task)[arm])}"

    return purpose
