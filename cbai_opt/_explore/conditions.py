"""Which optimality conditions some weights break, in the papers' terms.

At the optimum:

- equal evidence: every term that binds has the same evidence;
- support: no weight is on a cell that the optimum leaves out;
- choice of metric: a challenger is sampled only on the metrics with most divergence for their cost;
- balance: the leader's divergence over each challenger's, both for their cost, sums to 1 over the challengers.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._checks import Floats, Integers
from .._models.alternatives import Alternatives, open_alternatives
from .._solvers.solution import Solution

_NEGLIGIBLE = 1e-7  # A weight or a multiplier that is this small beside the others is zero.


def broken_conditions(solution: Solution, weights: Floats, tolerance: float) -> Iterator[str]:
    """A sentence for each condition that the weights, by cell, miss by more than the tolerance."""
    instance = solution.instance
    terms = open_alternatives(instance._problem.model.kernel(), weights, solution._terms)
    yield from _unequal_evidence(solution, terms, weights, tolerance)
    if instance._problem.model.pairwise and instance._problem.is_star:
        yield from _poor_metrics(solution, terms, weights, tolerance)
        yield from _imbalances(solution, terms, tolerance)
    else:
        yield from _wasted_weight(solution, weights, tolerance)


def _is_sampled_per_metric(solution: Solution) -> bool:
    return solution.instance._problem.model.layout.width > 1


def _source(solution: Solution) -> str:
    """Where the risk paper states the conditions for this way of sampling."""
    return "Theorem 2" if _is_sampled_per_metric(solution) else "Lemma 7"


def _unequal_evidence(solution: Solution, terms: Alternatives, weights: Floats, tolerance: float) -> Iterator[str]:
    design = solution.instance._problem.design

    def mention(index: int) -> str:
        task, slot = terms.tasks[index], terms.slots[index]
        value = terms.values[index] * solution.characteristic_cost / (design.costs @ weights)
        return f"{value:.7g} against the chance that {solution._label(task, slot)}{design.in_task(task)}"

    multipliers = solution._plan.multipliers.sum(axis=0)[terms.tasks, terms.slots]
    binds = multipliers > _NEGLIGIBLE * multipliers.max()
    least = int(terms.values.argmin())
    most = int(np.where(binds, terms.values, -1.0).argmax())
    if terms.values[most] > terms.values[least] * (1 + tolerance):
        citation = f" ({_source(solution)}; equation 5 of the slides)" if solution.instance._problem.is_star else ""
        yield f"equal evidence{citation}: it is {mention(least)}, but {mention(most)}; 1 is optimal"


def _wasted_weight(solution: Solution, weights: Floats, tolerance: float) -> Iterator[str]:
    wasted = weights[solution.weights.ravel() < _NEGLIGIBLE].sum()
    if wasted > tolerance:
        citation = " (Theorems 4 and 6)" if solution.instance._problem.is_star else ""
        yield f"support{citation}: {wasted:.3g} of the weight is on cells that the optimum leaves out"


class _Challenge(NamedTuple):
    """A promote term. A *rate* is a metric's divergence in the closest alternative, over the cost of its cell."""

    task: int
    arm: int
    cells: Integers  # The challenger's, by metric.
    rates: Floats
    leader_rates: Floats


def _challenges(solution: Solution, terms: Alternatives) -> Iterator[_Challenge]:
    _, arms, metrics = solution.instance._problem.model.shape
    rates = terms.divergences / solution.instance._problem.design.costs[terms.cells]
    starts = np.searchsorted(terms.owners, np.arange(len(terms.values) + 1))
    for index in np.flatnonzero(terms.slots < arms):
        own = slice(starts[index], starts[index] + metrics)  # The challenger's entries come first.
        leaders = slice(own.stop, starts[index + 1])
        yield _Challenge(terms.tasks[index], terms.slots[index], terms.cells[own], rates[own], rates[leaders])


def _poor_metrics(solution: Solution, terms: Alternatives, weights: Floats, tolerance: float) -> Iterator[str]:
    """The challengers that are sampled on one metric where another gives more."""
    if not _is_sampled_per_metric(solution):
        return
    instance = solution.instance
    for challenge in _challenges(solution, terms):
        given, best = weights[challenge.cells], challenge.rates.max()
        is_poor = given * (best - challenge.rates) > tolerance * best * given.sum()
        if not is_poor.any():
            continue
        sentence = (
            f'choice of metric (Theorem 2): arm "{instance.arms[challenge.arm]}" is sampled on '
            f"{instance.metrics[is_poor.argmax()]}, where {instance.metrics[challenge.rates.argmax()]} gives more"
        )
        optimal = solution.weights.ravel()[challenge.cells]
        if (optimal > _NEGLIGIBLE * optimal.sum()).sum() > 1:
            sentence += "; it is a split arm, which needs both"
        yield sentence


def _imbalances(solution: Solution, terms: Alternatives, tolerance: float) -> Iterator[str]:
    """The tasks whose leader has too few samples, or too many."""
    instance, leaders = solution.instance, solution._answers
    is_per_metric = _is_sampled_per_metric(solution)
    balances = np.zeros(len(leaders))
    for challenge in _challenges(solution, terms):
        rate = challenge.rates.max() if is_per_metric else challenge.rates.sum()
        balances[challenge.task] += challenge.leader_rates.sum() / rate if rate > 0 else np.inf

    unseat_multipliers = solution._plan.multipliers.sum(axis=0)[:, len(instance.arms) :]
    for task in np.flatnonzero((leaders >= 0) & (balances > 0)):
        is_held_up = not is_per_metric and unseat_multipliers[task].any()  # Its own limit needs the samples.
        if balances[task] > 1 + tolerance**0.5:
            fault = "too few"
        elif balances[task] < 1 - tolerance**0.5 and not is_held_up:
            fault = "too many"
        else:
            continue
        yield (
            f"balance ({_source(solution)}; equation 6 of the slides): in task {instance.tasks[task]} the sum of "
            f"the leader's divergence over each challenger's is {balances[task]:.6g}, not 1, "
            f"so the leader has {fault} samples"
        )
