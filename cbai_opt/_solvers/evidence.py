"""The inner minimum at any counts, and the slides' pairwise costs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Floats
from .._display import Result, Table, plain
from .._errors import InputError
from .._instance import Instance, problem_of
from .._models.alternatives import Alternatives, alternatives_at, values_at
from .._models.interface import Kernel
from .._questions.inquiry import Answers, Selected
from .._questions.terms import Term
from .._terms.interface import NO_ARM, Terms


def _one_term(kernel: Kernel, counts: Floats, terms: Terms, task: int, slot: int) -> Alternatives:
    return alternatives_at(kernel, counts, terms, np.array([task]), np.array([slot]))


@dataclass(frozen=True, repr=False)
class TermEvidence(Term):
    """A term, its evidence `value` in nats, and its closest alternative."""

    value: float
    _source: "Evidence"
    _place: tuple[int, int]

    @cached_property
    def _found(self) -> Alternatives:
        source = self._source
        return _one_term(source.instance._problem.model.kernel(), source.counts.flatten(), source._terms, *self._place)

    @property
    def alternative(self) -> Floats:
        """The closest alternative's means, [task, arm, metric]. For a quantile, it is the chance."""
        model = self._source.instance._problem.model
        means = model.means.copy()
        means.ravel()[self._found.spots] += self._found.shifts
        return means * model.measures.signs + 0.0

    @property
    def divergences(self) -> Floats:
        """Each cell's KL divergence to the closest alternative: the gradient of `value` in the counts."""
        counts = self._source.counts
        return np.bincount(self._found.cells, self._found.divergences, counts.size).astype(float).reshape(counts.shape)

    def __repr__(self) -> str:
        return f"<{self}, in task {self.task}: {self.value:.6g}>"


@dataclass(frozen=True, repr=False, eq=False)
class Evidence(Result):
    """The evidence, in nats, that some counts give for the answers: the least over the `terms`."""

    instance: Instance
    counts: Floats
    _answers: Answers
    _terms: Terms
    _values: Floats

    @property
    def selected(self) -> Selected:
        """The answers that the evidence is for."""
        return self.instance._problem.inquiry.selected(self._answers)

    @property
    def value(self) -> float:
        return float(self._values.min())

    def _term(self, task: int, slot: int) -> TermEvidence:
        term = vars(self.instance._problem.inquiry.label(self._answers, task, slot))
        return TermEvidence(**term, value=float(self._values[task, slot]), _source=self, _place=(task, slot))

    @cached_property
    def terms(self) -> tuple[TermEvidence, ...]:
        """Every way in which the answers could be wrong."""
        return tuple(self._term(task, slot) for task, slot in np.argwhere(self._values != np.inf).tolist())

    @property
    def weakest(self) -> TermEvidence | None:
        """The term with the least evidence, or None if no other answer is possible."""
        task, slot = divmod(int(self._values.argmin()), self._values.shape[1])
        return self._term(task, slot) if self.value < np.inf else None

    def _blocks(self) -> Iterator[str | Table]:
        yield f"Evidence: {self.value:.8g} nats"
        yield Table(["task", "against", "evidence"], ([t.task, str(t), t.value] for t in self.terms))

    def to_dict(self) -> dict[str, Any]:
        keys = ("kind", "task", "arm", "leader", "metric", "text", "value", "alternative")
        return plain({"value": self.value, "terms": [{k: getattr(t, k) for k in keys} for t in self.terms]})


def evidence(instance: Instance, counts: ArrayLike) -> Evidence:
    """The least sum of counts times KL divergence to any alternative. `counts` is in the weights' shape.

    Where several answers are correct, each task has the one that the counts support best.

    Args:
        instance: The question, put to arms whose means are given.
        counts: The samples of each cell, or one number for all.

    Examples:
        >>> import cbai_opt as cb
        >>> found = cb.evidence(cb.Instance(cb.Maximize(cb.Gaussian([1.0, 0.0]))), [20, 20])
        >>> found.value, str(found.weakest)
        (5.0, '"2" might beat "1"')
    """
    answers, inquiry = problem_of(instance).answers, instance._problem.inquiry
    flat, kernel = instance._problem.design.cells_from(counts, "counts"), instance._problem.model.kernel()
    if instance._problem.times_easiest_answer:
        most = np.full(len(answers), -np.inf)
        for others, is_new in inquiry.rounds(inquiry.choices(kernel.means)):
            least = values_at(kernel, flat, instance._problem.terms_of(others).only(is_new)).min(axis=1)
            is_better = is_new & (least > most)
            answers, most = np.where(is_better, others, answers), np.where(is_better, least, most)
    terms, shaped = instance._problem.terms_of(answers), checks.frozen(flat.reshape(instance.weights_shape))
    return Evidence(instance, shaped, answers, terms, values_at(kernel, flat.copy(), terms))


class PairwiseCosts(NamedTuple):
    """The slides' c1, its derivatives in the two counts, and each arm's c2."""

    c1: float
    c1_leader: float
    c1_challenger: float
    c2_leader: float
    c2_challenger: float


def pairwise_costs(
    instance: Instance, leader: str, challenger: str, ratio: float = 1.0, *, task: str | None = None
) -> PairwiseCosts:
    """The divergences that it takes to overturn the order of two arms, or their feasibility.

    c1 is the cost of making the challenger feasible and as good as the leader, with one sample of the leader
    and `ratio` of the challenger. c2 is the cost, at one sample, of changing an arm's feasibility.

    Args:
        instance: One that asks for the best arm under fixed limits.
        leader: The name of the arm to be overtaken.
        challenger: The name of the other arm.
        ratio: The challenger's samples for each of the leader's.
        task: The task's name; by default the first.

    Examples:
        >>> import cbai_opt as cb
        >>> instance = cb.Instance(cb.Maximize(cb.Gaussian([1.0, 0.0])))
        >>> round(cb.pairwise_costs(instance, "1", "2").c1, 6)
        0.25
    """
    problem_of(instance).require_star("pairwise_costs")
    model, row = instance._problem.model, instance._problem.index(task, "task")
    first, second = (_present_arm(instance, row, name) for name in (leader, challenger))
    if first == second:
        raise InputError(f"The leader and the challenger are both {leader!r}. Name two arms.")

    def costs_at(shares: dict[int, float], own_leader: int, slot: int) -> tuple[float, Floats]:
        counts = np.zeros((*model.shape[:2], model.layout.width))
        for arm, share in shares.items():
            counts[row, arm] = share
        star = instance._problem.terms_of(np.full(len(instance.tasks), own_leader))
        found = _one_term(model.kernel(), counts.ravel(), star, row, slot)
        by_arm = np.bincount(found.spots // model.shape[2], found.divergences, instance.available.size)
        return float(found.values[0]), by_arm.reshape(model.shape[:2])[row]

    def c2(arm: int) -> float:
        if not instance._problem.inquiry.is_feasible(model.means, row, arm):
            return costs_at({arm: 1.0}, NO_ARM, arm)[0]
        slots = model.shape[1] + np.arange(model.shape[2] - 1)
        return min((costs_at({arm: 1.0}, arm, slot)[0] for slot in slots), default=np.inf)

    c1, slopes = costs_at({first: 1.0, second: checks.number(ratio, "ratio", at_least=0)}, first, second)
    return PairwiseCosts(c1, float(slopes[first]), float(slopes[second]), c2(first), c2(second))


def _present_arm(instance: Instance, task: int, name: str) -> int:
    _, arm = instance._problem.answers, instance._problem.index(name, "arm")
    if not instance.available[task, arm]:
        raise InputError(f"Task {instance.tasks[task]} lacks the arm {name!r}. Name an available one.")
    return arm


def klinf(instance: Instance, arm: str, means: ArrayLike, *, task: str | None = None) -> float:
    """The least KL divergence from an arm to any arm of the model that has the given means.

    Args:
        instance: The instance.
        arm: The arm's name.
        means: One for each metric. For a quantile constraint, give the chance.
        task: The task's name; by default the first.

    Examples:
        >>> import cbai_opt as cb
        >>> instance = cb.Instance(cb.Maximize(cb.Gaussian([1.0, 0.0])))
        >>> cb.klinf(instance, "2", [1.0])
        0.5
    """
    row, count = problem_of(instance).index(task, "task"), len(instance.metrics)
    target = np.atleast_1d(checks.array(means, "means", (0, 1), "one mean for each metric"))
    if target.size != count:
        raise InputError(f"means has {target.size} entries for {count} metrics. Give one for each.")
    return float(
        instance._problem.model.klinf(row, _present_arm(instance, row, arm), target * instance._problem.measures.signs)
    )
