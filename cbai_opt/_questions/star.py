"""The best arm under fixed limits, whose terms form a star. It needs no claims, so it serves a million arms."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np

from .._checks import Floats
from .._claims import TermLabel
from .._design import Design
from .._measures import Measures
from .._terms.interface import NO_ARM, has_term, load_term, new_polyhedron
from .._terms.rows import rows_of
from .._terms.star import LEFT_OUT, StarTerms, best_and_correct, new_star, unseated_metric
from .base import Question
from .best import Best, best_arm_tests
from .given import Given
from .inquiry import Answers, Inquiry, Selected
from .terms import ListedTerm

_FEW_TERMS = 100  # So many are quicker to list once, and remember.


class StarInquiry(Inquiry):
    """An answer is the leader's index, or NO_ARM."""

    def __init__(self, question: Question, measures: Measures, design: Design, given: Given) -> None:
        super().__init__(question, measures, design, given)
        limits = np.array([0.0, *(limit.sign * limit.bound for _, limit in measures.limits)])
        tolerances = np.array([role.tolerance for _, role in measures.uses])
        control = NO_ARM if question._control is None else design.arms.index(question._control)
        self.star = new_star(np.zeros(0, np.int64), limits, tolerances, design.available.shape[1], control)

    def check(self) -> None:
        """Any arms will do."""

    def gather(self, answers: Sequence[Any]) -> Answers:
        return np.array(answers, np.int64)

    def exact(self, means: Floats) -> Answers:
        return best_and_correct(self.star, self.design.layout, means)[0]

    def exact_so_far(self, means: Floats) -> Answers:
        """The best among the arms that have data."""
        known = ~np.isnan(means).any(axis=2) & self.design.available
        return best_and_correct(self.star, self.design.layout._replace(available=known), np.nan_to_num(means))[0]

    def undecided(self) -> Answers:
        return np.full(len(self.design.available), LEFT_OUT)

    def are_correct(self, answers: Answers, means: Floats) -> bool:
        return bool(best_and_correct(self.star, self.design.layout, means)[1][np.arange(len(answers)), answers].all())

    def candidates(self, means: Floats, task: int) -> Sequence[int]:
        layout = self.design.layout
        alone = layout._replace(available=layout.available[task : task + 1])
        (best,), (correct,) = best_and_correct(self.star, alone, means[task : task + 1])
        if self.has_one_answer:
            return [int(best)]
        return [int(best), *(arm for arm in np.flatnonzero(correct[:-1]).tolist() if arm != best)]

    def is_correct(self, answer: int, means: Floats, task: int) -> bool:
        layout = self.design.layout
        alone = layout._replace(available=layout.available[task : task + 1])
        return bool(best_and_correct(self.star, alone, means[task : task + 1])[1][0, answer])

    def restored(self, saved: Any) -> int | None:
        return saved if type(saved) is int and NO_ARM <= saved < self.star.arms else None

    def own_answer(self, answer: int) -> tuple[str, ...]:
        return () if answer == NO_ARM else (self.design.arms[answer],)

    def each_term(self, answer: int, task: int) -> Iterator[ListedTerm]:
        return super().each_term(answer, task) if self.star.slots <= _FEW_TERMS else self._each_term(answer, task)

    def _list_terms(self, answer: int, task: int) -> list[ListedTerm]:
        return list(self._each_term(answer, task))

    def _each_term(self, answer: int, task: int) -> Iterator[ListedTerm]:
        star, layout = self.star.led_by(np.full(task + 1, answer)), self.design.layout
        return self._terms_at(answer, task, (slot for slot in range(star.slots) if has_term(star, layout, task, slot)))

    def _terms_at(self, answer: int, task: int, slots: Iterable[int]) -> Iterator[ListedTerm]:
        star, layout = self.star.led_by(np.array([answer])), self.design.layout
        term, means = new_polyhedron(star), np.broadcast_to(0.0, (1, star.arms, layout.metrics))
        for slot in slots:
            load_term(star, layout, means, 0, slot, term)
            yield ListedTerm(rows_of(term, layout), self.label_at(answer, task, slot), slot)

    def is_branched(self, answers: Answers) -> bool:
        return False

    def term_at(self, answer: int, task: int, slot: int) -> ListedTerm:
        return next(self._terms_at(answer, task, [slot]))

    def terms(self, answers: Answers, every_mean: bool = False) -> StarTerms:
        return self.star.led_by(answers)

    def label_at(self, answer: int, task: int, slot: int) -> TermLabel:
        """Without listing the term's rows."""
        arms, metric = self.design.arms, unseated_metric(self.star, slot)
        if metric > 0:
            return TermLabel("unseat", arms[answer], arms[answer], self.measures.names[metric])
        return TermLabel("promote", arms[slot], None if answer == NO_ARM else arms[answer])

    def selected(self, answers: Answers) -> Selected:
        return tuple(map(self.own_answer, answers.tolist()))

    @cached_property
    def test_counts(self) -> tuple[int, int] | None:
        if self.question._most_arms is not None:
            return super().test_counts
        shields_control = cast(Best, self.question)._shields_control
        rows, terms = best_arm_tests(self.design.available.sum(axis=1), len(self.measures.limits), shields_control)
        return int(rows.sum()), int(terms.sum())

    @cached_property
    def has_whole_tests(self) -> bool:
        return bool(self.measures.limits)
