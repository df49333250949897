"""What `solve` returns."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from .. import _checks as checks
from .._checks import Floats
from .._display import Result, Table, figure, plain
from .._instance import Instance
from .._models.alternatives import values_at
from .._questions.inquiry import Answers, Selected
from .._questions.terms import Term
from .._report.arms import (
    answer_keys,
    answer_sentence,
    answers_in_words,
    arm_table,
    description,
    explain_tie,
    heading,
    share_columns,
)
from .._terms.interface import Terms
from .bound import NO_BOUND, bound_kind
from .certificate import PROMISED_WIDTH, Plan
from .purposes import purposes


class Diagnostics(dict[str, Any]):
    """A read-only dict: the conic `program`, the solver's `status` and `solver_value`, and the refinement."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("Diagnostics are read-only.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return Diagnostics, (dict(self),)


def risk_divergence(delta: float) -> float:
    """kl(delta, 1 - delta). From one half on, a guess is as good, and the bound is zero."""
    delta = checks.probability(delta, "delta")
    return (1 - 2 * delta) * (math.log1p(-delta) - math.log(delta)) if delta < 0.5 else 0.0


@dataclass(frozen=True, repr=False, eq=False)
class Solution(Result):
    """What `solve` returns: the characteristic time H*, the optimal split, and the interval that certifies them.

    Attributes:
        instance: The instance that was solved.
        method: Which solver ran, "conic" or "direct".
        characteristic_cost: The least cost of one nat of evidence. Without a `sample_cost` it is H*.
        certified_interval: A low and a high end that bracket `characteristic_cost`.
        diagnostics: Which program ran, the solver's status and own value, and the refinement's steps.

    Examples:
        >>> import cbai_opt as cb
        >>> solution = cb.solve(cb.Instance(cb.Maximize(cb.Gaussian([1.0, 0.0]))))
        >>> round(solution.characteristic_time, 6), solution.weights.round(6).ravel().tolist()
        (8.0, [0.5, 0.5])
    """

    instance: Instance
    method: str
    characteristic_cost: float
    certified_interval: tuple[float, float]
    diagnostics: Diagnostics
    _answers: Answers
    _terms: Terms
    _plan: Plan

    @property
    def characteristic_time(self) -> float:
        """H*: the samples that the optimal split takes for each nat of evidence."""
        if self.instance.sample_cost is None or self.characteristic_cost == math.inf:
            return self.characteristic_cost
        return float(self._plan.counts.sum())

    @property
    def weights(self) -> Floats:
        """The optimal shares of the samples, which sum to 1. They are uniform if the time is infinite."""
        counts = (
            self._plan.counts if 0 < self.characteristic_cost < math.inf else self.instance._problem.design.open_cells
        )
        return checks.frozen((counts / counts.sum()).reshape(self.instance.weights_shape))

    @property
    def _reported(self) -> Answers:
        """The exact answers or, where a question has several that are equally exact, those that H* is for."""
        return (
            self.instance._problem.answers if self.instance._problem.inquiry.question._has_one_answer else self._answers
        )

    @property
    def selected(self) -> Selected:
        """For each task, the answer as a tuple of arm names. For `Which`, it holds the name of the claim."""
        return self.instance._problem.inquiry.selected(self._reported)

    @property
    def best_arms(self) -> tuple[str | None, ...]:
        """For each task, the best feasible arm, or None if no arm is feasible."""
        return self.instance._problem.inquiry.best_arms(self._reported)

    @property
    def answers(self) -> tuple[Any, ...]:
        """The correct answers that H* is the time for. Only a tolerance makes them differ from `best_arms`."""
        return self.instance._problem.inquiry.shown(self._answers)

    def _label(self, task: int, slot: int) -> Term:
        return self.instance._problem.inquiry.label(self._answers, task, slot)

    @cached_property
    def bottleneck(self) -> Term | None:
        """The way of being wrong that accounts for most of H*. None if no other answer is possible."""
        shares = self._plan.multipliers.sum(axis=0)
        if not shares.max() > 0:
            return None
        return self._label(*divmod(int(shares.argmax()), shares.shape[1]))

    def lower_bound(self, delta: float) -> float:
        """H* kl(delta, 1 - delta): no method that errs at most delta averages fewer samples (or less cost).

        That holds where one answer is correct. Where several are, as under a tolerance, it holds only as delta goes
        to 0. It is no bound if H* is then that of the exact answer, as for a set of arms. The report says which.

        Args:
            delta: The allowed chance of a wrong answer.

        Examples:
            >>> import cbai_opt as cb
            >>> solution = cb.solve(cb.Instance(cb.Maximize(cb.Gaussian([1.0, 0.0]))))
            >>> round(solution.lower_bound(0.05), 1)
            21.2
        """
        return self.characteristic_cost * risk if (risk := risk_divergence(delta)) else 0.0

    @cached_property
    def _equal_split_values(self) -> Floats:
        return values_at(
            self.instance._problem.model.kernel(), self.instance._problem.design.open_cells.astype(float), self._terms
        )

    @property
    def equal_split_ratio(self) -> float:
        """How many times as much an equal split would need. NaN if the time is infinite or zero."""
        if not 0 < self.characteristic_cost < math.inf:
            return math.nan
        spent = self.instance._problem.design.costs @ self.instance._problem.design.open_cells
        return float(spent / self._equal_split_values.min() / self.characteristic_cost)

    @cached_property
    def cause(self) -> str | None:
        """Why the time is infinite or zero, if it is."""
        if self.characteristic_cost == 0:
            return "no other answer is possible under the model, so no samples are needed."
        if self.characteristic_cost < math.inf:
            return None
        if self.certified_interval[0] < math.inf:
            return "the solver found no plan that the certificate accepts."
        for task, slot in np.argwhere(self._equal_split_values == 0):
            return explain_tie(self.instance._problem, self._answers, task, self._label(task, slot)) + "."
        return f"weight_constraints forbid the samples which would rule out that {self.bottleneck}."

    def _report(self, delta: float, forecast: Iterable[str | Table] = ()) -> Iterator[str | Table]:
        """The answer and how hard it is, then the split, and last what was asked."""
        instance = self.instance
        yield answer_sentence(instance._problem, self._reported)
        if self._answers.tolist() != self._reported.tolist():
            yield f"Easiest answer within the tolerances: {answers_in_words(instance._problem, self._answers)}"
        yield from self._difficulty(delta)
        yield from forecast
        yield self._split()
        yield from heading(instance._problem)

    def _split(self) -> Table:
        instance = self.instance
        titles, shares = share_columns(instance._problem, self.weights)
        if self.cause is not None:
            return arm_table(instance._problem, instance._problem.model.means, self._reported, titles, shares)
        purpose = purposes(instance, self._answers, self._terms, self._plan)

        def cells(task: int, arm: int) -> list[str]:
            return [*shares(task, arm), purpose(task, arm)]

        return arm_table(
            instance._problem, instance._problem.model.means, self._reported, [*titles, "samples are for"], cells
        )

    def _difficulty(self, delta: float) -> Iterator[str]:
        instance, (low, high) = self.instance, self.certified_interval
        if self.cause is not None:
            yield f"Characteristic time H* is {'infinite' if high else 'zero'}: {self.cause}"
            return
        closed = low >= high * (1 - PROMISED_WIDTH)
        proof = f"certified to {1 - low / high:.0e}" if closed else f"NOT CERTIFIED: between {low:.8g} and {high:.8g}"
        if instance.sample_cost is None:
            yield f"Characteristic time H*: {self.characteristic_time:.8g} ({proof}; {self.method} method)"
        else:
            yield f"Characteristic cost: {self.characteristic_cost:.8g} ({proof}; {self.method} method)"
            yield f"Characteristic time of that plan: {self.characteristic_time:.8g}"
        if self.bottleneck is not None:
            where = f" in task {self.bottleneck.task}" if len(instance.tasks) > 1 else ""
            yield f"Hardest to rule out{where}: {self.bottleneck}."
        yield from self._bound_in_words(delta, "samples" if instance.sample_cost is None else "in cost")
        ratio = self.equal_split_ratio
        yield f"An equal split would need {ratio:.3g} times as much."
        if 1 - 1e-9 <= ratio < 1.05:
            yield "Adapting the split gains next to nothing here."

    def _bound_in_words(self, delta: float, unit: str) -> Iterator[str]:
        kind = bound_kind(self.instance)
        yield f"{kind.name.capitalize()} at delta {delta:g}: {figure(self.lower_bound(delta))} {unit}."
        yield from kind.caveats
        if kind is NO_BOUND:
            yield "Nor is it a budget: real tests can take several times as many."
        else:
            yield "This is a bound, not a budget: real tests take several times as many."

    def _blocks(self) -> Iterator[str | Table]:
        return self._report(0.05)

    def to_dict(self) -> dict[str, Any]:
        """The content as plain lists and dicts, fit for strict JSON.

        Examples:
            >>> import cbai_opt as cb
            >>> solution = cb.solve(cb.Instance(cb.Maximize(cb.Gaussian([1.0, 0.0]))))
            >>> solution.to_dict()["best_arms"]
            ['1']
        """
        own = (
            *("characteristic_time", "characteristic_cost", "certified_interval", "cause", "weights"),
            *("answers", "equal_split_ratio", "method", "diagnostics"),
        )
        content = {key: getattr(self, key) for key in own} | answer_keys(self.instance._problem, self._reported)
        content["bottleneck"] = self.bottleneck and vars(self.bottleneck)
        return plain(content | description(self.instance._problem))
