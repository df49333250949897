"""A question put to the arms of an instance: its answers in every task, and their terms."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _checks as checks
from .._checks import Flags, Floats
from .._claims import TermLabel, checked_claim
from .._design import Design
from .._errors import InputError
from .._guarantee import Assumes, Assumption, assume
from .._measures import Measures
from .._terms.interface import Terms
from .._terms.rows import Row, Rows, pack_terms
from .._terms.tree import Known, Tree
from .arms import ArmsQuestion
from .base import Question
from .given import Given, check_is_not_empty
from .scope import Means, Scope
from .terms import ListedTerm, terms_of, tree_of

Answers = NDArray[Any]  # One for each task. Only the inquiry that gave them knows what they mean.
Selected = tuple[tuple[str, ...], ...]

_MOST_REMEMBERED = 2_000  # Answers whose terms are kept, since a run comes back to the same few.
_MOST_TREES = 200
_NO_ANSWER = ListedTerm((), TermLabel("claim"), 0)


def as_answer(given: Any) -> Hashable:
    """An answer that can be remembered and saved: lists become tuples, and sets frozen."""
    if isinstance(given, set | frozenset):
        return frozenset(map(as_answer, given))
    if isinstance(given, list | tuple | np.ndarray):
        return tuple(map(as_answer, given))
    if isinstance(given, np.generic):
        return given.item()
    if not isinstance(given, str | int | float):
        raise InputError(f"An answer is {given!r:.60}. Give a name, a number, or a tuple or set of those.")
    return given


class Inquiry:
    """Works for any question, through its claims. Means are oriented, and an answer of None is no answer."""

    def __init__(self, question: Question, measures: Measures, design: Design, given: Given) -> None:
        self.question, self.measures, self.design, self.given = question, measures, design, given
        self.has_one_answer = question._has_one_answer and not (measures.is_tolerant or question._is_tolerant)
        # Whether H* is the least over several correct answers.
        self.has_choices = not (self.has_one_answer or question._times_first_answer)
        self._by_availability: dict[bytes, Question] = {}
        self._listed: dict[tuple[bytes, Hashable], list[ListedTerm]] = {}
        self._packed: dict[tuple[Hashable, ...], Terms] = {}
        self._trees: dict[tuple[bytes, Hashable], Tree] = {}

    def check(self) -> None:
        """Refuse, before any work, what the question cannot mean for these arms."""
        checks.within_limit("terms", int(self.design.available.sum()))
        if self.question.tests is not None:
            checks.whole_number(self.question.tests, "The question's tests", at_least=1)
        for task in range(len(self.design.available)):
            self.question_in(task)
        if self.given:
            for question in self._by_availability.values():
                check_is_not_empty(self.given.known_in(question._scope))

    def question_in(self, task: int) -> Question:
        """The question, knowing this task's arms."""
        available = self.design.available[task]
        if available.tobytes() not in self._by_availability:
            scope = Scope(self.measures, self.design.arms, available)
            self.question._check(scope)
            self._by_availability[available.tobytes()] = self.question._with(_scope=scope)
        return self._by_availability[available.tobytes()]

    def candidates(self, means: Floats, task: int) -> Sequence[Any]:
        """The correct answers that a run may settle on, the exact one first."""
        question = self.question_in(task)
        given = question.answers(Means(question._scope, means[task]))
        if isinstance(given, str) or not hasattr(given, "__iter__"):
            raise InputError(f"The question's answers are {given!r:.60}. Return a list of answers, even of one.")
        return [as_answer(answer) for answer in given] or [None]

    def gather(self, answers: Sequence[Any]) -> Answers:
        """One answer for each task, as an array."""
        return np.fromiter(answers, object, len(answers))

    def exact(self, means: Floats) -> Answers:
        """The first answer of each task."""
        return self.gather([self.candidates(means, task)[0] for task in range(len(means))])

    def exact_so_far(self, means: Floats) -> Answers:
        """As `exact`, where NaN is a mean that has no data yet."""
        lacks_data = np.isnan(means).any(axis=2) & self.design.available
        tasks = range(len(means))
        return self.gather([None if lacks_data[task].any() else self.candidates(means, task)[0] for task in tasks])

    def undecided(self) -> Answers:
        """What a run starts from, before it has any estimates."""
        return self.gather([None] * len(self.design.available))

    def replaced(self, answers: Answers, task: int, answer: Any) -> Answers:
        changed = answers.copy()
        changed[task] = answer
        return changed

    def check_answers(self, answers: Answers, means: Floats) -> None:
        """Refuse a question whose answers and claims disagree at these means. The built-in ones are tested."""
        if self.question._find != "user":
            return
        for task, answer in enumerate(answers):
            if answer is not None and not self.is_correct(answer, means, task):
                raise InputError(
                    f"The question gave the answer {answer!r:.60}{self.design.in_task(task)}, but the claim of that "
                    "answer is false at these means. Make `answers` and `claim` agree."
                )

    def are_correct(self, answers: Answers, means: Floats) -> bool:
        return all(self.is_correct(answer, means, task) for task, answer in enumerate(answers))

    def choices(self, means: Floats) -> list[Sequence[Any]]:
        """For each task, the answers that H* is the least over."""
        every = [self.candidates(means, task) for task in range(len(means))]
        return every if self.has_choices else [answers[:1] for answers in every]

    def rounds(self, choices: Sequence[Sequence[Any]]) -> Iterator[tuple[Answers, Flags]]:
        """Answers for all tasks, and which of them are new, until each of the choices has had its turn."""
        for turn in range(max(map(len, choices))):
            answers = [own[min(turn, len(own) - 1)] for own in choices]
            yield self.gather(answers), np.array([turn < len(own) for own in choices])

    def is_correct(self, answer: Any, means: Floats, task: int) -> bool:
        question = self.question_in(task)
        if answer is None:
            return False
        claim = checked_claim(question.claim(answer), f"The claim of the answer {answer!r:.60}")
        return Means(question._scope, means[task]).satisfy(claim)

    def listed_terms(self, answer: Any, task: int) -> list[ListedTerm]:
        """An answer's terms, in the order of their slots."""
        if answer is None:
            return [_NO_ANSWER]
        key = (self.design.available[task].tobytes(), answer)
        terms = self._listed.get(key)
        if terms is None:
            if len(self._listed) > _MOST_REMEMBERED:
                self._listed.clear()
            terms = self._listed[key] = self._list_terms(answer, task)
        return terms

    def each_term(self, answer: Any, task: int) -> Iterator[ListedTerm]:
        """As `listed_terms`, for a reader who may not need them all."""
        return iter(self.listed_terms(answer, task))

    def _list_terms(self, answer: Any, task: int) -> list[ListedTerm]:
        question = self.question_in(task)
        claim = checked_claim(question._proof(answer), f"The claim of the answer {answer!r:.60}")
        return terms_of(claim, question._scope)

    def known_in(self, task: int) -> Known:
        """The structure."""
        return self.given.known_in(self.question_in(task)._scope)

    def is_branched(self, answers: Answers) -> bool:
        """Whether the listed terms leave something out: the structure, or a part of a claim."""
        return any(self._is_branched_in(answer, task) for task, answer in enumerate(answers))

    def _is_branched_in(self, answer: Any, task: int) -> bool:
        return bool(self.given) or any(term.rest is not None for term in self.listed_terms(answer, task))

    def tree(self, answer: Any, task: int) -> Tree:
        """All of an answer's alternatives. Its roots are the listed terms."""
        key = (self.design.available[task].tobytes(), answer)
        tree = self._trees.get(key)
        if tree is None:
            if len(self._trees) > _MOST_TREES:
                self._trees.clear()
            question = self.question_in(task)
            known = (Given() if answer is None else self.given).known_in(question._scope)
            terms = self.listed_terms(answer, task)
            tree = self._trees[key] = tree_of(terms, question._scope, known, question._counts_partial_terms)
        return tree

    def every_row(self, answer: Any, task: int) -> Sequence[Row]:
        """That some test of an answer might read, but for the cuts of a convex set."""
        if self._is_branched_in(answer, task):
            return self.tree(answer, task).rows
        return [row for term in self.listed_terms(answer, task) for row in term.rows]

    def term_at(self, answer: Any, task: int, slot: int) -> ListedTerm:
        return self.listed_terms(answer, task)[slot]

    def rows(self, answer: Any, task: int) -> list[Rows]:
        """The rows of each of an answer's terms."""
        return [term.rows for term in self.listed_terms(answer, task)]

    def terms(self, answers: Answers, every_mean: bool = False) -> Terms:
        """The answers' terms, for compiled code. With `every_mean`, each lists all the means of its task."""
        key = (every_mean, *answers)
        terms = self._packed.get(key)
        if terms is None:
            if len(self._packed) > _MOST_REMEMBERED:
                self._packed.clear()
            by_task = []
            for task, answer in enumerate(answers):
                by_task.append(self.rows(answer, task))
                checks.within_limit("terms", len(by_task[-1]) * len(answers))
            terms = self._packed[key] = pack_terms(by_task, self.design.layout, every_mean)
        return terms

    def label_at(self, answer: Any, task: int, slot: int) -> TermLabel | None:
        return self.term_at(answer, task, slot).label

    def restored(self, saved: Any) -> Any:
        """An answer from its form in a file, or None if it cannot be one."""
        answer = as_answer(saved)
        if isinstance(self.question, ArmsQuestion):
            return answer if isinstance(answer, tuple) and set(answer) <= set(self.design.arms) else None
        return answer

    def own_answer(self, answer: Any) -> Any:
        """An answer as the question knows it."""
        return answer

    def selected(self, answers: Answers) -> Selected:
        """For each task, the answer as names."""
        return tuple(
            () if answer is None else self.question_in(task).selected(answer) for task, answer in enumerate(answers)
        )

    def best_arms(self, answers: Answers) -> tuple[str | None, ...]:
        return self.one_arm_each(self.selected(answers))

    def one_arm_each(self, selected: Selected) -> tuple[str | None, ...]:
        """For each task, the one arm of the answer, or None."""
        if not self.question._names_one_arm:
            raise InputError(f"best_arms is for a question about one arm, and this one asks: {self}. Use `selected`.")
        return tuple(arms[0] if arms else None for arms in selected)

    def shown(self, answers: Answers) -> tuple[Any, ...]:
        """The answers as users get them: an arm or None, a tuple of arms, or what their own question gave."""
        if self.question._names_one_arm:
            return self.best_arms(answers)
        if isinstance(self.question, ArmsQuestion):
            return self.selected(answers)
        return tuple(answers)

    def in_words(self, answer: Any, task: int) -> str:
        if answer is None:
            return "none"
        return self.question_in(task)._answer_in_words(self.own_answer(answer))

    def is_feasible(self, means: Floats, task: int, arm: int) -> bool:
        scope = self.question_in(task)._scope
        return Means(scope, means[task]).satisfy(scope.feasible(self.design.arms[arm]))

    @cached_property
    def test_counts(self) -> tuple[int, int] | None:
        """How many rows and whole terms the levels must pay for in all tasks, if the question knows."""
        by_question: dict[int, tuple[int, int] | None] = {}
        rows = terms = 0
        for question in map(self.question_in, range(len(self.design.available))):
            if id(question) not in by_question:
                count = question._test_counts if question._most_arms is None else question._test_counts_as_arms_join
                by_question[id(question)] = count()
            counts = by_question[id(question)]
            if counts is None:
                return None
            rows, terms = rows + counts[0], terms + counts[1]
        return rows, terms

    @cached_property
    def chosen_rows(self) -> int:
        """How many rows of the structure the levels must pay for in all tasks."""
        return sum(self.known_in(task).chosen_rows for task in range(len(self.design.available))) if self.given else 0

    def assumptions(self) -> list[Assumption]:
        """What a stop takes on trust from the question."""
        if self.question.tests is None:
            return []
        return [assume(Assumes.TESTS_ARE_COUNTED, self.question.tests)]

    @property
    def counts_tests(self) -> bool:
        return self.test_counts is not None

    @cached_property
    def has_whole_tests(self) -> bool:
        return any(question._has_whole_tests() for question in self._by_availability.values())

    def __str__(self) -> str:
        measures = self.measures
        text = self.question._in_words([measures.statement(*objective) for objective in measures.objectives])
        if measures.limits:
            text += " subject to " + " and ".join(measures.statement(*limit) for limit in measures.limits)
        return text

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_listed": {}, "_packed": {}, "_trees": {}}
