"""An instance: a question, a model of the arms, and a design that says what can be sampled."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _checks as checks
from ._checks import Flags, Floats
from ._design import Design
from ._display import Result, Table
from ._errors import InputError, choices
from ._measures import Measures
from ._metrics import Constraint, Metric, Objective
from ._models.base import Model
from ._models.guess import rough_counts
from ._questions.base import Question
from ._questions.best import Best
from ._questions.inquiry import Answers, Inquiry, Selected
from ._questions.star import StarInquiry
from ._report.arms import arm_table, heading
from ._report.content import content_of
from ._terms.interface import Terms


def _checked_question(given: Any) -> Question:
    if isinstance(given, Objective):
        return Best(given)
    if not isinstance(given, Question):
        raise InputError(
            f"The objective is {given!r:.60}. Give Maximize(metric), Minimize(metric), or a question such as Top(...)."
        )
    if not isinstance(given.metrics, list | tuple) or not all(isinstance(each, Metric) for each in given.metrics):
        raise InputError(f"The question's metrics are {given.metrics!r:.60}. Give a list of metrics.")
    return given


def _checked_constraints(given: Any) -> tuple[Constraint, ...]:
    listed = tuple(given) if isinstance(given, Iterable) else (given,)
    checks.within_limit("constraints", len(listed))
    for index, constraint in enumerate(listed):
        if not isinstance(constraint, Constraint):
            raise InputError(f"constraints[{index}] is {constraint!r:.60}. Give a limit, such as cost <= 0.5.")
    return listed


def _model_class_of(measures: Measures) -> type[Model]:
    if not measures.metrics:
        raise InputError("The question has no metric. Give it a limit, such as cost <= 0.5, or set its `metrics`.")
    model_class = measures.metrics[0]._model_class()
    for name, metric in zip(measures.names, measures.metrics, strict=True):
        if metric._model_class() is not model_class:
            raise InputError(
                f"{name} belongs to another model than {measures.names[0]}. Use one model for all metrics."
            )
    return model_class


class Instance(Result):
    """A question about some arms, in one task or many.

    Args:
        objective: `Maximize(metric)` or `Minimize(metric)`, to ask for the best feasible arm. Or another question:
            `Top`, `NearBest`, `Pareto`, `AllFeasible`, `AnyFeasible`, `Which`, or your own `Question`.
        constraints: The guardrails that make an arm feasible, such as `cost <= 0.5`, `latency.quantile(0.95) <= 300`
            or `failed <= 1.05 * failed["A"]`.
        sampling: "per-metric", where a sample is one metric of one arm, or "per-arm", where it is all of an arm's
            metrics. The first is the default where the model allows it.
        arms: The arms' names. By default they are "1", "2" and so on.
        tasks: The tasks' names. Each task has its own answer.
        available: Which arms each task has, as [task, arm] Booleans.
        sample_cost: What a sample costs: a number, [arm], [task, arm] or [task, arm, metric].

    Examples:
        >>> import cbai_opt as cb
        >>> bought = cb.Bernoulli([0.10, 0.12, 0.15], name="bought")
        >>> failed = cb.Bernoulli([0.020, 0.020, 0.030], name="failed")
        >>> guardrail = failed <= 1.05 * failed["A"] + 0.001
        >>> cb.Instance(cb.Maximize(bought), [guardrail], arms=["A", "B", "C"]).selected
        (('B',),)
    """

    notes: tuple[str, ...] = ()  # What `from_data` has to say about the rows.
    _dataset: Any = None  # The rows themselves, if the instance was estimated from data.
    _split: Floats | None = None  # [task, arm]: each arm's planned share of its task, if the split is fixed.
    _unserved: tuple[str, ...] = ()  # The arms that were planned a share, and have no rows.

    def __init__(
        self,
        objective: Objective | Question,
        constraints: Iterable[Constraint] = (),
        *,
        sampling: str | None = None,
        arms: Sequence[str] | None = None,
        tasks: Sequence[str] | None = None,
        available: ArrayLike | None = None,
        sample_cost: ArrayLike | None = None,
    ) -> None:
        self.objective, self.constraints = objective, _checked_constraints(constraints)
        question = _checked_question(objective)
        measures = Measures(question._asked(), self.constraints, question._stand_ins, repeats=False)
        model_class = _model_class_of(measures)
        has_fixed_limits = type(question) is Best and all(limit.baseline is None for limit in self.constraints)
        if has_fixed_limits and model_class.reuses_metrics:
            measures = Measures(question._asked(), self.constraints, question._stand_ins, repeats=True)
        measures.check_distinct(may_repeat=model_class.reuses_metrics)
        is_star = has_fixed_limits and len(measures.metrics) == 1 + len(self.constraints)

        design = Design(measures, model_class.separable, sampling, arms, tasks, available, sample_cost)
        self._measures, self._design = measures, design
        self._inquiry = (StarInquiry if is_star else Inquiry)(question, measures, design)
        self._inquiry.check()
        self._model: Model = model_class(measures, design.layout)

        self.metrics: tuple[str, ...] = measures.names
        self.sampling: str = design.sampling
        self.available: Flags = design.available
        self.weights_shape: tuple[int, ...] = design.weights_shape
        self.sample_cost: Floats | None = design.sample_cost

        # The arm that reports compare the others with. Unless one is named, it is the one baseline of the limits.
        baselines = {limit.baseline for limit in self.constraints} - {None}
        self._control: str | None = question._control
        if self._control is None and len(baselines) == 1:
            self._control = baselines.pop()

    def _amend_question(self, **attributes: Any) -> None:
        """For an instance that is still being made, and has not been asked for its answers."""
        self._inquiry = type(self._inquiry)(self._inquiry.question._with(**attributes), self._measures, self._design)

    def _name_control(self, arm: str) -> None:
        """From now on another arm is the answer only if it is strictly better than this one, or this is infeasible."""
        is_missing = ~self.available[:, self._index(arm, "arm")]
        if is_missing.any():
            task = int(is_missing.argmax())
            raise InputError(f"The control {arm!r} is missing{self._design.in_task(int(task))}. Give it to every task.")
        self._control = arm
        self._amend_question(_control=arm)

    @property
    def model(self) -> str:
        """The model's name, as in an instance file."""
        return self._model.name

    @property
    def arms(self) -> tuple[str, ...]:
        return self._design.arms

    @property
    def tasks(self) -> tuple[str, ...]:
        return self._design.tasks

    @property
    def means(self) -> Floats | None:
        """[task, arm, metric], as given. None if they were left out."""
        given = self._model.given_means
        return None if given is None else checks.frozen(given.view())

    @property
    def selected(self) -> Selected:
        """For each task, the answer as a tuple of arm names. For `Which`, it holds the name of the claim."""
        return self._inquiry.selected(self._answers)

    @cached_property
    def best_arms(self) -> tuple[str | None, ...]:
        """For each task, the first of the best feasible arms, or None if no arm is feasible."""
        return self._inquiry.best_arms(self._answers)

    @cached_property
    def _answers(self) -> Answers:
        """The exact answer in each task."""
        if self._model.given_means is None:
            raise InputError("This instance leaves out its means, so it only serves an Experiment. Give the means.")
        inquiry, means = self._inquiry, self._model.means
        answers = inquiry.exact(means)
        inquiry.check_answers(answers, means)
        if inquiry.question._prefers_no_answer:
            for task in range(len(answers)):
                options = (inquiry.replaced(answers, task, answer) for answer in inquiry.candidates(means, task))
                answers = min(options, key=lambda option: self._rough_cost(option, task))
        return answers

    def _rough_cost(self, answers: Answers, task: int) -> float:
        terms = self._terms_of(answers).only(np.arange(len(answers)) == task)
        return float(self._design.costs @ rough_counts(self._model.kernel(), terms))

    def _terms_of(self, answers: Answers, every_mean: bool = False) -> Terms:
        """The terms of one answer in each task. This is where the question meets the model."""
        terms = self._inquiry.terms(answers, every_mean)
        self._model.check_terms(terms)
        return terms

    @property
    def _is_star(self) -> bool:
        """Whether it asks for the best arm under fixed limits, as the papers do."""
        return isinstance(self._inquiry, StarInquiry)

    def _require_star(self, what: str) -> None:
        if not self._is_star:
            raise InputError(
                f"{what} covers only the best arm under fixed limits, one for each metric, "
                f"and this instance asks: {self._inquiry}."
            )

    @property
    def _times_easiest_answer(self) -> bool:
        """Whether H* is the least over several correct answers. Coupled tasks of a star may have too many."""
        return self._inquiry.has_choices and not (self._is_star and self._model.couples_tasks)

    def _index(self, name: str | None, axis: str) -> int:
        """The position of a named arm, task or constraint. A sole task needs no name."""
        known = {"arm": self.arms, "task": self.tasks, "constraint": self.metrics[1:]}[axis]
        if name is None and len(known) == 1:
            return 0
        if name not in known:
            raise InputError(f"There is no {axis} called {name!r}. {choices(name, known)}")
        return known.index(name)

    def _asking(self, question: Question, constraints: Iterable[Constraint]) -> Instance:
        """Another question, put to the same design."""
        design = {key: getattr(self, key) for key in ("sampling", "arms", "tasks", "available", "sample_cost")}
        return Instance(question, constraints, **design)

    def _measured_by(self, metrics: Sequence[Metric]) -> Instance:
        """The same question, with these metrics in place of its own, in order."""
        question = self._inquiry.question
        replacements: Mapping[Metric, Metric] = dict(zip(self._measures.metrics, metrics, strict=True))
        earlier = {named: replacements[measured] for named, measured in question._stand_ins.items()}
        return self._asking(question._with(_stand_ins={**replacements, **earlier}), self.constraints)

    def _without_means(self) -> Instance:
        """Only the structure, which is all that a learner may know."""
        twin = copy.copy(self)
        for key in ("_answers", "best_arms", "notes", "_dataset"):
            vars(twin).pop(key, None)
        twin._model = self._model.without_means()
        return twin

    def _blocks(self) -> Iterator[str | Table]:
        yield from heading(self)
        if self.means is not None:
            yield arm_table(self, self._model.means, self._answers)

    def to_dict(self) -> dict[str, Any]:
        """The content of this instance's file.

        Examples:
            >>> import cbai_opt as cb
            >>> content = cb.example("risk-gaussian").to_dict()
            >>> cb.from_dict(content).best_arms
            ('1', '1')
        """
        return content_of(self)


def checked_instance(instance: Any, may_share_items: bool = False) -> Instance:
    if not isinstance(instance, Instance):
        raise InputError(f"{instance!r:.60} is not an Instance. Build one, or use load, example or from_data.")
    if instance._design.items is not None and not may_share_items:
        raise InputError(
            "The arms of this instance share their items (--item), and this takes them to be independent. "
            "Use solve, simulate, decide or evaluate, or leave item out."
        )
    return instance
