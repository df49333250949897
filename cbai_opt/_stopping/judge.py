"""The stopping rule: the one place that chooses an answer and shares out delta.

An answer is shown when every term of it, which is a way in which it could be wrong, is refuted at its level.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._checks import Floats
from .._problem import Problem
from .._questions.inquiry import Answers, Selected
from .._questions.terms import ListedTerm
from .._terms.search import has_a_point
from .data.interface import Data, TermResults, TestedTerm
from .levels import Levels, levels_of, proven_levels
from .stopping_test import StoppingTest
from .structure import within_structure

_FEW_ANSWERS = 4


@dataclass(frozen=True)
class Ruling:
    """What the stopping rule finds.

    Attributes:
        answers: In each task, of those that are correct at the estimates, the one that is nearest to being shown.
        passed: Whether they are all shown. That is when `evidence` exceeds `threshold`.
        evidence: The log of the e-value against the weakest term, or 0 if that is less.
        threshold: The level of that test.
        weakest: That term's task, and the term. It is None if they pass, or if some arm has no samples.
        wait: Why its test does not count yet, where that is known.
        terms: By task, every term, if the data are tested row by row.
    """

    answers: Answers
    passed: bool
    evidence: float
    threshold: float
    weakest: tuple[int, ListedTerm] | None
    wait: str
    terms: Sequence[Sequence[TestedTerm]]

    def standing(self, task: int) -> list[TestedTerm]:
        """Those of a task's `terms` that are not refuted."""
        return [term for term in self.terms[task] if term.evidence <= self.threshold]


def judge(problem: Problem, data: Data, test: StoppingTest, wanted: Selected | None = None) -> Ruling:
    """Test the answers that are correct at the estimates, and keep in each task the one nearest to stopping.

    If the `wanted` answer is among them, no other is tested.
    """
    inquiry, counts = problem.inquiry, data.counts
    if not problem.design.has_observed_all(counts):
        level, no_terms = proven_levels(problem, test).single, [()] * len(problem.tasks)
        return Ruling(inquiry.exact_so_far(data.means), False, 0.0, level, None, "", no_terms)

    answers, results = _nearest_to_stopping(problem, data, levels_of(problem, test, counts.astype(float)), wanted)
    task, evidence, level = reported(results)
    if results.margins[task] > 0:
        return Ruling(answers, True, evidence, level, None, "", results.terms)
    term = results.cover.term_at(task, int(results.slots[task]))
    return Ruling(answers, False, evidence, level, (task, term), results.waits[task], results.terms)


def reported(results: TermResults) -> tuple[int, float, float]:
    """The task that has the weakest term, and the evidence and the level of that term's best test."""
    task = int(results.margins.argmin())
    margin, level = float(results.margins[task]), float(results.levels[task])
    return task, margin + level if margin + level > 0 else 0.0, level


def _with_stand_ins(means: Floats) -> Floats:
    """A mean whose values are all blank is taken to be the worst. That only suggests an answer, and shows nothing."""
    is_unknown = np.isnan(means)
    if not is_unknown.any():
        return means
    return np.where(is_unknown, np.nan_to_num(np.fmin.reduce(means, axis=(0, 1))), means)


def _suggesting_means(problem: Problem, data: Data) -> Floats:
    """The estimates or, under structure, the nearest means within it."""
    steering = data.steering(problem.inquiry.undecided(), None) if problem.given else None
    if steering is None or steering.is_young:
        return _with_stand_ins(data.leading_means)
    tasks = range(len(problem.tasks))
    return np.array(
        [within_structure(steering.problem, steering.kernel, steering.counts, task)[task] for task in tasks]
    )


def _nearest_to_stopping(
    problem: Problem, data: Data, levels: Levels, wanted: Selected | None
) -> tuple[Answers, TermResults]:
    """Of answers that are equally near, the first, which is the exact one.

    Beyond the first few, one has to be halfway to a stop. Hundreds may be tied at first, and most are given up at once.
    """
    inquiry, means = problem.inquiry, _suggesting_means(problem, data)
    no_floors = np.full(len(means), -np.inf)
    if inquiry.has_one_answer:
        answers = inquiry.exact(means)
        return answers, data.test(answers, levels, no_floors)

    candidates: list[Sequence[Any]] = [inquiry.candidates(means, task) for task in range(len(means))]
    for task, names in enumerate(wanted or ()):
        selected = inquiry.question_in(task).selected
        same = [each for each in candidates[task] if each is not None and selected(inquiry.own_answer(each)) == names]
        candidates[task] = same or candidates[task]
    rounds = inquiry.rounds(candidates)
    answers, _ = next(rounds)
    first = data.test(answers, levels, no_floors)
    best, has_changed = first.margins.copy(), False
    for turn, (others, is_new) in enumerate(rounds, 1):
        floors = best if turn < _FEW_ANSWERS else np.maximum(best, -levels.single / 2)
        margins = data.test(others, levels, np.where(is_new, floors, np.inf)).margins
        is_nearer = is_new & (margins > floors)
        answers, best = np.where(is_nearer, others, answers), np.where(is_nearer, margins, best)
        has_changed |= bool(is_nearer.any())
    return answers, data.test(answers, levels, no_floors) if has_changed else first


def could_be_wrong(problem: Problem, answers: Answers, extremes: tuple[Floats, Floats] | None) -> bool:
    """Whether these answers are wrong at some means between the extremes that hidden values allow."""
    if extremes is None:
        return False
    least, greatest = extremes
    if problem.inquiry.is_branched(answers):
        trees = [problem.inquiry.tree(answer, task) for task, answer in enumerate(answers)]
        return any(
            has_a_point(tree, np.array([float(not row.could_hold(*ends)) for row in tree.rows]))
            for tree, *ends in zip(trees, least, greatest, strict=True)
        )
    return any(
        bool(term.rows) and all(row.could_hold(least[task], greatest[task]) for row in term.rows)
        for task, answer in enumerate(answers.tolist())
        for term in problem.inquiry.listed_terms(answer, task)
    )
