"""The papers' own formulas, as solvers to `validate`. Each returns weights. Theorems are the risk paper's."""

from typing import Any

import numpy as np

from ._checks import Flags, Floats
from ._errors import InputError
from ._explore.hardness import follows_theorem_1, hardness
from ._instance import Instance, checked_instance, problem_of
from ._models.alternatives import alternatives_at, values_at
from ._models.interface import Kernel
from ._report.arms import standing
from ._sampling.rules.risk import deciding_metric
from ._terms.interface import NO_ARM
from ._terms.star import StarTerms

__all__ = ["approximate_weights", "either_or", "nested_bisection"]
_HALVINGS = 56
_WIDEST = 1e20


def _require(holds: bool, instance: Instance, formula: str, needs: str) -> None:
    instance._problem.require_star(formula)
    if not holds or instance.sample_cost is not None or instance._problem.measures.is_tolerant:
        raise InputError(f"{formula} is for {needs}, with no costs or tolerances. Give such an instance.")


def _bisect(kernel: Kernel, star: StarTerms, task: int, racing: Flags, clamp: float) -> Floats:
    """Each arm's first cell, in samples per nat, for the leader and the challengers that are `racing`.

    Every challenger has the same evidence, which for one sample of the leader is at most `clamp`, and the sum of
    KL_leader / KL_challenger is 1 (the slides' equations 5 and 6).
    """
    arms = np.flatnonzero(racing)
    counts = np.zeros((*kernel.means.shape[:2], kernel.layout.width))
    counts[task, star.leaders[task], 0] = 1.0
    if not len(arms):
        return counts[task, :, 0] / clamp
    star = star.only(np.arange(len(star.leaders)) == task)

    def meet(level: float) -> bool:
        """Give each challenger the count at which its evidence is `level`. Returns whether all can reach it."""
        low, high = np.full(len(arms), 1 / _WIDEST), np.full(len(arms), _WIDEST)
        for _ in range(_HALVINGS):
            counts[task, arms, 0] = middle = np.sqrt(low * high)
            reached = values_at(kernel, counts.ravel(), star)[task, arms] >= level
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return not (high == _WIDEST).any()

    def balance() -> float:
        terms = alternatives_at(kernel, counts.ravel(), star, np.full(len(arms), task), arms)
        arm_kls, leader_kls = terms.divergences.reshape(len(arms), 2, kernel.means.shape[2])[..., 0].T
        return float((leader_kls / np.maximum(arm_kls, 1e-200)).sum())

    low, high = 1 / _WIDEST, min(clamp, _WIDEST)
    for _ in range(_HALVINGS):
        middle = np.sqrt(low * high)
        if not meet(middle) or balance() > 1:
            high = middle
        else:
            low = middle
    meet(low)
    return counts[task, :, 0] / low


def nested_bisection(instance: Instance) -> Floats:
    """The slides' search: an outer bisection on the common evidence, and an inner one for each challenger.

    Args:
        instance: One for the best arm, whose arms share no parameter and are sampled per arm.

    Examples:
        >>> import cbai_opt as cb
        >>> instance = cb.Instance(cb.Maximize(cb.Gaussian([1.0, 0.5, 0.0])))
        >>> cb.subjects.nested_bisection(instance).round(3).ravel().tolist()
        [0.469, 0.464, 0.067]
    """
    model = problem_of(instance).model
    _require(
        model.pairwise and model.layout.width == 1, instance, "Nested bisection", "unrelated arms, sampled per arm"
    )
    kernel, leaders, arms = model.kernel(), instance._problem.answers, model.shape[1]
    star: Any = instance._problem.terms_of(leaders)
    at_one = values_at(kernel, instance._problem.design.open_cells.astype(float), star)
    counts = 1 / at_one[:, :arms]  # Right as it is for a task with no feasible arm.
    for task in np.flatnonzero(leaders != NO_ARM).tolist():
        counts[task] = _bisect(
            kernel, star, task, at_one[task, :arms] < np.inf, at_one[task, arms:].min(initial=np.inf)
        )
    return (counts / counts.sum()).reshape(instance.weights_shape)


def either_or(instance: Instance) -> Floats:
    """Theorem 2: an arm that is worse and infeasible is sampled on its objective or on its constraint.

    Each such arm is moved to the other side while that lowers the total. The best split can be better still.

    Args:
        instance: One for the best arm, with independent metrics that are sampled one at a time.

    Examples:
        >>> import cbai_opt as cb
        >>> instance = cb.Instance(cb.Maximize(cb.Gaussian([1.0, 0.5, 0.0])))
        >>> cb.subjects.either_or(instance).round(3).ravel().tolist()
        [0.469, 0.464, 0.067]
    """
    _require(
        follows_theorem_1(checked_instance(instance)), instance, "Theorem 2", "independent metrics, sampled per metric"
    )
    model, leaders = instance._problem.model, instance._problem.answers
    star: Any = instance._problem.terms_of(leaders)
    kernel: Any = model.kernel()
    arms, counts = model.shape[1], np.zeros(model.shape)
    open_slots = values_at(kernel, instance._problem.design.open_cells.astype(float), star) < np.inf

    def counts_if(task: int, racing: Flags) -> Floats:
        result = np.zeros(model.shape[1:])
        if racing.any():
            result[:, 0] = _bisect(kernel, star, task, racing, np.inf)
        for slot in np.flatnonzero(open_slots[task]).tolist():
            if slot >= arms or not racing[slot]:
                metric, divergence = deciding_metric(kernel, star, task, slot)
                result[slot if slot < arms else leaders[task], metric] = 1 / divergence
        return result

    for task in range(len(leaders)):
        standings = np.array([standing(instance._problem, model.means, leaders, task, arm) for arm in range(arms)])
        racing = (standings == "worse") & open_slots[task, :arms]
        counts[task] = counts_if(task, racing)
        improved = True
        while improved:
            improved = False
            for arm in np.flatnonzero((standings == "both") & open_slots[task, :arms]):
                flipped = racing ^ (np.arange(arms) == arm)
                trial = counts_if(task, flipped)
                if trial.sum() < counts[task].sum():
                    counts[task], racing = trial, flipped
                    improved = True
    return (counts / counts.sum()).reshape(instance.weights_shape)


def approximate_weights(instance: Instance) -> Floats:
    """Lemma 3: each deciding cell in proportion to its variance over its gap squared.

    Args:
        instance: One for the best arm, with independent metrics that are sampled one at a time.

    Examples:
        >>> import cbai_opt as cb
        >>> instance = cb.Instance(cb.Maximize(cb.Gaussian([1.0, 0.5, 0.0])))
        >>> cb.subjects.approximate_weights(instance).round(3).ravel().tolist()
        [0.444, 0.444, 0.111]
    """
    _require(
        follows_theorem_1(checked_instance(instance)), instance, "Lemma 3", "independent metrics, sampled per metric"
    )
    summands = np.asarray(hardness(instance)._difficulties)
    return (summands / summands.sum()).reshape(instance.weights_shape)
