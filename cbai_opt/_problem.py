"""A problem: a question, a model of the arms, and a design that says what can be sampled. It never changes.

Users hold one as an `Instance`. Everything inside the package works on the problem itself.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from . import _checks as checks
from ._checks import Flags, Floats
from ._design import Design, SharedItems, Split
from ._errors import InputError, choices
from ._measures import Measures
from ._metrics import Constraint, Metric, Objective
from ._models.base import Model
from ._models.catalogue import model_class_of
from ._models.guess import rough_counts
from ._questions.base import Question
from ._questions.best import Best
from ._questions.given import Given
from ._questions.inquiry import Answers, Inquiry
from ._questions.star import StarInquiry
from ._ranges import OF_AN_EVENT, Range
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


def _is_best_under_fixed_limits(question: Question, constraints: Iterable[Constraint]) -> bool:
    return (
        type(question) is Best and question._fallback is None and all(limit.baseline is None for limit in constraints)
    )


def _shared_model_class(measures: Measures) -> type[Model]:
    if not measures.metrics:
        raise InputError("The question has no metric. Give it a limit, such as cost <= 0.5, or set its `metrics`.")
    model_class = model_class_of(measures.metrics[0])
    for name, metric in zip(measures.names, measures.metrics, strict=True):
        if model_class_of(metric) is not model_class:
            raise InputError(
                f"{name} belongs to another model than {measures.names[0]}. Use one model for all metrics."
            )
    return model_class


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """Make one with `of`, and others from it with the methods below or with `dataclasses.replace`.

    Attributes:
        objective: The objective or the question, as it was given.
        constraints: The guardrails.
        measures: The metrics that the question reads.
        design: What can be sampled.
        inquiry: The question's answers, and their terms.
        model: How the metrics are distributed.
        ranges: By metric: what is known of the range of its column, whether or not its model has a range.
        control: The arm that the others are compared with.
        split: The arms' shares, if they were fixed in advance.
        items: Not None if a sample is an arm's result on an item that all arms share.
        notes: What there is to say about the table that it came from.
    """

    objective: Objective | Question
    constraints: tuple[Constraint, ...]
    measures: Measures
    design: Design
    inquiry: Inquiry
    model: Model
    ranges: tuple[Range, ...]
    control: str | None
    split: Split | None = None
    items: SharedItems | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, objective: Objective | Question, constraints: Iterable[Constraint], given: Any = None, **design_keys: Any
    ) -> Problem:
        """From the arguments of `Instance`, which it checks."""
        constraints, question = _checked_constraints(constraints), _checked_question(objective)
        given = given if isinstance(given, Given) else Given(given)
        measures = Measures(question._asked(), constraints, question._stand_ins, repeats=False, known=given.metrics)
        model_class = _shared_model_class(measures)
        is_free = design_keys.get("actions") is None and design_keys.get("weight_constraints") is None
        has_fixed_limits = _is_best_under_fixed_limits(question, constraints) and not given and is_free
        if has_fixed_limits and model_class.reuses_metrics:
            measures = Measures(question._asked(), constraints, question._stand_ins, repeats=True)
        measures.check_distinct(may_repeat=model_class.reuses_metrics)
        is_star = has_fixed_limits and len(measures.metrics) == 1 + len(constraints)

        design = Design(measures, model_class.separable, **design_keys)
        inquiry = (StarInquiry if is_star else Inquiry)(question, measures, design, given)
        inquiry.check()
        ranges = tuple(
            OF_AN_EVENT if metric in measures.quantiles else Range() for metric in range(len(measures.names))
        )
        # Unless a control is named, reports compare the arms with the one baseline of the limits.
        control, baselines = question._control, {limit.baseline for limit in constraints} - {None}
        if control is None and len(baselines) == 1:
            control = baselines.pop()
        model = model_class(measures, design.layout)
        if given or not question._has_simple_terms:
            model.check_takes_any_rows(inquiry.known_in(0).metrics if given else ())
        return cls(objective, constraints, measures, design, inquiry, model, ranges, control)

    @property
    def arms(self) -> tuple[str, ...]:
        return self.design.arms

    @property
    def tasks(self) -> tuple[str, ...]:
        return self.design.tasks

    @property
    def metrics(self) -> tuple[str, ...]:
        return self.measures.names

    @property
    def available(self) -> Flags:
        return self.design.available

    @property
    def question(self) -> Question:
        return self.inquiry.question

    @property
    def given(self) -> Given:
        return self.inquiry.given

    @property
    def is_star(self) -> bool:
        """Whether it asks for the best arm under fixed limits, as the papers do."""
        return isinstance(self.inquiry, StarInquiry)

    @property
    def asks_best_arm(self) -> bool:
        """Whether it would be a star, but for any structure, actions and weight constraints."""
        has_fixed_limits = _is_best_under_fixed_limits(self.question, self.constraints)
        return has_fixed_limits and len(self.metrics) == 1 + len(self.constraints) == len(dict(self.measures.uses))

    @property
    def times_easiest_answer(self) -> bool:
        """Whether H* is the least over several correct answers. Coupled tasks of a star may have too many."""
        return self.inquiry.has_choices and not (self.is_star and self.model.couples_tasks)

    @cached_property
    def answers(self) -> Answers:
        """The exact answer in each task."""
        if self.model.given_means is None:
            raise InputError("This instance leaves out its means, so it only serves an Experiment. Give the means.")
        inquiry, means = self.inquiry, self.model.means
        answers = inquiry.exact(means)
        inquiry.check_answers(answers, means)
        if inquiry.question._prefers_no_answer:
            for task in range(len(answers)):
                options = (inquiry.replaced(answers, task, answer) for answer in inquiry.candidates(means, task))
                answers = min(options, key=lambda option: self._rough_cost(option, task))
        return answers

    def _rough_cost(self, answers: Answers, task: int) -> float:
        terms = self.terms_of(answers).only(np.arange(len(answers)) == task)
        return float(self.design.costs @ self.design.budget.samples_for(rough_counts(self.model.kernel(), terms)))

    def terms_of(self, answers: Answers, every_mean: bool = False) -> Terms:
        """The listed terms of one answer in each task. This is where the question meets the model."""
        terms = self.inquiry.terms(answers, every_mean)
        self.model.check_terms(terms)
        self.check_rows(answers)
        return terms

    def check_rows(self, answers: Answers) -> None:
        if not self.is_star:
            self.model.check_rows(
                row for task, each in enumerate(answers) for row in self.inquiry.every_row(each, task)
            )

    @property
    def fixed_shares(self) -> Floats:
        """[task, arm]: of all the samples, under the planned split or else an equal one. Tasks share equally."""
        return (self.split or Split.equal(self.available)).shares / len(self.tasks)

    def oriented(self, ends: Iterable[tuple[float, float]]) -> Floats:
        """[end, metric], from the low and the high end of each metric as the user sees it."""
        return np.sort(np.array(list(ends), float).T * self.measures.signs, axis=0)

    @property
    def stated_ends(self) -> Floats:
        """[end, metric], oriented. An end that was not stated is infinite."""
        return self.oriented(own.stated_ends for own in self.ranges)

    def require_star(self, what: str) -> None:
        if not self.is_star:
            raise InputError(
                f"{what} covers only the best arm under fixed limits, one for each metric, "
                f"and this instance asks: {self.inquiry}."
            )

    def index(self, name: str | None, axis: str) -> int:
        """The position of a named arm, task or constraint. A sole task needs no name."""
        known = {"arm": self.arms, "task": self.tasks, "constraint": self.metrics[1:]}[axis]
        if name is None and len(known) == 1:
            return 0
        if name not in known:
            raise InputError(f"There is no {axis} called {name!r}. {choices(name, known)}")
        return known.index(name)

    def asking(self, question: Question, constraints: Iterable[Constraint], given: Given | None = None) -> Problem:
        """Another question, put to the same design, and by default under the same structure."""
        return Problem.of(
            question, constraints, given or self.given, **{key: getattr(self.design, key) for key in Design.KEYS}
        )

    def measured_by(self, metrics: Sequence[Metric]) -> Problem:
        """The same question, with these metrics in place of its own, in order."""
        replacements: Mapping[Metric, Metric] = dict(zip(self.measures.metrics, metrics, strict=True))
        earlier = {named: replacements[measured] for named, measured in self.question._stand_ins.items()}
        return self.asking(self.question._with(_stand_ins={**replacements, **earlier}), self.constraints)

    def _with_question(self, **attributes: Any) -> Problem:
        inquiry = type(self.inquiry)(self.question._with(**attributes), self.measures, self.design, self.given)
        return replace(self, inquiry=inquiry)

    def with_control(self, arm: str) -> Problem:
        """Another arm is then the answer only if it is strictly better than this one, or this is infeasible."""
        is_missing = ~self.available[:, self.index(arm, "arm")]
        if is_missing.any():
            task = int(is_missing.argmax())
            raise InputError(f"The control {arm!r} is missing{self.design.in_task(task)}. Give it to every task.")
        return replace(self._with_question(_control=arm), control=arm)

    def for_a_verdict(self, per_arm: bool) -> Problem:
        """Even a mere baseline is then kept unless it is beaten. `per_arm` makes a sample all of an arm's metrics."""
        problem, design = self, self.design
        if per_arm and design.sampling != "per-arm":
            costs = None if design.sample_cost is None else design.costs.reshape(design.weights_shape).sum(axis=2)
            keys = {key: getattr(design, key) for key in Design.KEYS} | {"sampling": "per-arm", "sample_cost": costs}
            problem = Problem.of(self.question, self.constraints, self.given, **keys)
        return problem if self.control is None else problem.with_control(self.control)

    def with_most_arms(self, count: int) -> Problem:
        """A stop then pays for as many arms, so that they may join while the test runs."""
        if self.given:
            raise InputError(f"arms is {count:,}, which lets arms join, and given is about fixed ones. Leave one out.")
        return self._with_question(_most_arms=count)

    def with_noise(self, columns: Sequence[str]) -> Problem:
        """On shared items, where a second run of a call changed these columns. If one is ranked, nothing is exact."""
        assert self.items is not None
        ratios = [each.name for each in self.items.ratios if each.numerator in columns or each.denominator in columns]
        metrics = [*columns, *ratios]
        noisy = tuple(dict.fromkeys(name for name in (*self.items.noisy, *metrics) if name in self.metrics))
        ranked = {self.metrics[metric] for metric, _ in self.measures.objectives}
        is_exact = ranked.isdisjoint(noisy) and set(self.metrics) != set(noisy)
        return replace(self, items=self.items._replace(total=self.items.total if is_exact else None, noisy=noisy))

    def without_means(self) -> Problem:
        """Only the structure, which is all that a learner may know."""
        items = self.items and self.items._replace(results=())
        return replace(self, model=self.model.without_means(), items=items, notes=())

    def noting(self, *notes: str) -> Problem:
        return replace(self, notes=(*self.notes, *notes))
