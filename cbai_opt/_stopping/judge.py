"""The stopping rule for any question, given a test of any row. docs/stopping.md counts the tests that it pays for.

A term is refuted when one of its rows is, and an answer is shown when all its terms are refuted. The compiled loop
has this rule for samples that come one by one. This is for data that it does not hold, such as sums by period.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._checks import Floats
from .._errors import InputError
from .._instance import Instance
from .._questions.inquiry import Answers, Inquiry
from .._questions.terms import ListedTerm, Term
from .._report.arms import explain_tie
from .._terms.rows import Row


class Finding(NamedTuple):
    """What the data say against one row."""

    log_wealth: float  # If the row is true, this ever reaches x with chance at most exp(-x). inf: it is surely false.
    wait: str = ""  # Why the test does not count yet, in words. Empty if it counts.

    @property
    def evidence(self) -> float:
        """The log wealth that counts, which is never negative. A breakdown into NaN counts for nothing."""
        if self.wait or not self.log_wealth > 0:
            return 0.0
        return self.log_wealth


class RowTest(Protocol):
    """Data that can test any row."""

    @property
    def means(self) -> Floats:
        """The oriented estimates [task, arm, metric], NaN where there is no data."""

    def findings(self, task: int, rows: Sequence[Row]) -> Sequence[Finding]:
        """One for each row. Ask for many at once: they may share their work."""


class NoTest(NamedTuple):
    """Data that show their means, and can test nothing."""

    means: Floats
    wait: str

    def findings(self, task: int, rows: Sequence[Row]) -> list[Finding]:
        return [Finding(-math.inf, self.wait)] * len(rows)


class TestedTerm(NamedTuple):
    """A term, with the finding on each of its rows."""

    listed: ListedTerm
    findings: tuple[Finding, ...]

    @property
    def evidence(self) -> float:
        return max((finding.evidence for finding in self.findings), default=0.0)


@dataclass(frozen=True)
class Ruling:
    """What the stopping rule finds. It passes exactly when `evidence` exceeds `threshold`."""

    answer: Answers
    means: Floats
    evidence: float  # That of the weakest term.
    threshold: float
    terms: tuple[tuple[TestedTerm, ...], ...]  # By task: those of its answer.
    bottleneck: Term | None = None
    reason: str = ""  # What stands in the way, if it does not pass.

    @property
    def passed(self) -> bool:
        return self.evidence > self.threshold

    def standing(self, task: int) -> list[TestedTerm]:
        """The terms of a task that are not refuted."""
        return [term for term in self.terms[task] if term.evidence <= self.threshold]


def row_level(inquiry: Inquiry, delta: float) -> float:
    """ln(tests / delta). There are no tests of whole terms here, so those of rows get all of delta."""
    if inquiry.test_counts is None:
        raise InputError(
            "These data are tested one inequality at a time, so the question must say how many there can be. "
            "Give it `tests`."
        )
    return math.log(max(inquiry.test_counts[0], 1)) - math.log(delta)


def terms_tested(inquiry: Inquiry, test: RowTest, answer: Any, task: int) -> tuple[TestedTerm, ...]:
    """An answer's terms with their findings. A row that several terms share is tested once."""
    listed = inquiry.listed_terms(answer, task)
    rows = list(dict.fromkeys(row for term in listed for row in term.rows))
    findings = dict(zip(rows, test.findings(task, rows), strict=True))
    return tuple(TestedTerm(term, tuple(findings[row] for row in term.rows)) for term in listed)


def _least_evidence(terms: Sequence[TestedTerm]) -> float:
    return min((term.evidence for term in terms), default=math.inf)


def apply_rule(instance: Instance, test: RowTest, delta: float) -> Ruling:
    """Test the answers that are correct at the estimates, and keep in each task the one nearest to stopping."""
    inquiry, means = instance._inquiry, test.means
    level = row_level(inquiry, delta)
    lacks_data = np.isnan(means).any(axis=2) & instance.available
    known_means = np.nan_to_num(means)
    answers = inquiry.exact_so_far(means)
    by_task = []
    for task in range(len(means)):
        candidates = [answers.tolist()[task]]
        if not (inquiry.has_one_answer or lacks_data[task].any()):
            candidates = list(inquiry.candidates(known_means, task))
        tested = {answer: terms_tested(inquiry, test, answer, task) for answer in candidates}
        chosen = max(tested, key=lambda answer: _least_evidence(tested[answer]))
        answers = inquiry.replaced(answers, task, chosen)
        by_task.append(tested[chosen])

    if lacks_data.any():
        task, arm = np.argwhere(lacks_data)[0]
        reason = f'arm "{instance.arms[arm]}"{instance._design.in_task(task)} has no results yet'
        if not np.isnan(means[task, arm]).all():
            reason += " on some metric"
        return Ruling(answers, means, 0.0, level, tuple(by_task), None, reason)

    task = min(range(len(by_task)), key=lambda task: _least_evidence(by_task[task]))
    evidence = _least_evidence(by_task[task])
    if evidence > level:
        return Ruling(answers, means, evidence, level, tuple(by_task))
    weakest = min(by_task[task], key=_weakness)
    bottleneck = inquiry.label_listed(weakest.listed, task)
    if all(row.gap(known_means[task]) <= 0 for row in weakest.listed.rows):
        reason = explain_tie(instance, answers, task, bottleneck)
    else:
        reason = _in_words(instance, bottleneck, weakest)
    return Ruling(answers, means, evidence, level, tuple(by_task), bottleneck, reason)


def _strongest(term: TestedTerm) -> Finding:
    """The finding with the most wealth, whether or not it counts."""
    usable = [finding for finding in term.findings if not math.isnan(finding.log_wealth)]
    return max(usable, default=Finding(-math.inf))


def _weakness(term: TestedTerm) -> tuple[float, float]:
    return term.evidence, _strongest(term).log_wealth


def _in_words(instance: Instance, bottleneck: Term, term: TestedTerm) -> str:
    text = str(bottleneck)
    if len(instance.tasks) > 1:
        text = f"in task {bottleneck.task}, {text}"
    if wait := _strongest(term).wait:
        text += f", and the test of that waits: {wait}"
    return text
