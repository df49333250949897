"""What the judge, and a status, ask of data of any kind. All means and rows here are oriented."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ..._checks import Floats, Integers
from ..._covers import Cover
from ..._guarantee import Assumption, Guarantee
from ..._models.interface import Kernel
from ..._problem import Problem
from ..._questions.inquiry import Answers
from ..._questions.terms import ListedTerm
from ..._terms.rows import Row
from ..horizon import Progress
from ..levels import Levels


class Finding(NamedTuple):
    """What the data say against one row."""

    log_wealth: float  # If the row is true, this ever reaches x with chance at most exp(-x). inf: it is surely false.
    wait: str = ""  # Why the test does not count yet. Empty if it counts.

    @property
    def evidence(self) -> float:
        """The log wealth that counts, which is never negative. A breakdown into NaN counts for nothing."""
        if self.wait or not self.log_wealth > 0:
            return 0.0
        return self.log_wealth


NO_EVIDENCE = Finding(-math.inf)


class TestedTerm(NamedTuple):
    """A term, with the finding on each of its rows."""

    listed: ListedTerm
    findings: tuple[Finding, ...]
    evidence: float  # The greatest of theirs.


class TermResults(NamedTuple):
    """By task: the term of its answer that has the least margin, and the best test of that term."""

    margins: Floats  # By how much the log of the test's e-value exceeds its level. The answer is shown above 0.
    levels: Floats
    slots: Integers
    waits: Sequence[str]  # Why the test does not count yet, where that is known.
    terms: Sequence[Sequence[TestedTerm]]  # Every term, if the data are tested row by row.
    cover: Cover  # Whose slots those are.


@dataclass(frozen=True)
class Caveats:
    """What has to be said beside a verdict, apart from the guarantee of its test.

    Attributes:
        holdups: Each forbids a stop, however much evidence there is.
        advice: What counts against the answer, or is waited for. It is given only while the evidence falls short.
        doubts: What keeps a stop from being proven.
        assumptions: About the table that the data came from.
    """

    holdups: Sequence[str] = ()
    advice: Sequence[str] = ()
    doubts: Sequence[str] = ()
    assumptions: Sequence[Assumption] = ()

    def __add__(self, other: "Caveats") -> "Caveats":
        return Caveats(*((*own, *more) for own, more in zip(vars(self).values(), vars(other).values(), strict=True)))


class Steering(NamedTuple):
    """Estimates from which the compiled loop can imagine further samples. No stop rests on them."""

    problem: Problem
    kernel: Kernel
    counts: Floats  # By cell: how many complete samples the data are worth.
    is_young: bool = False  # The estimates cannot be followed yet.
    within_periods: bool = False
    can_forecast: bool = True


class Data(Protocol):
    """What was observed of a problem's arms: `Samples`, `Moments` or an `ItemGrid`."""

    @property
    def counts(self) -> Integers:
        """The samples, in the cells' shape."""

    @property
    def means(self) -> Floats:
        """The estimates [task, arm, metric] on which arms are compared, NaN where there is no value."""

    @property
    def leading_means(self) -> Floats:
        """The same, as they suggest the answer to test."""

    @property
    def shown_means(self) -> Floats:
        """The same, as a report shows them."""

    @property
    def extremes(self) -> tuple[Floats, Floats] | None:
        """The least and the greatest that the means could be, if some values are hidden."""

    @property
    def notes(self) -> Sequence[str]:
        """What there is to say about their tests."""

    @property
    def progress(self) -> Progress | None:
        """Towards a horizon, if they are tested under one."""

    def test(self, answers: Answers, levels: Levels, floors: Floats) -> TermResults:
        """Test the terms of an answer in each task. A task may be given up once a margin is no more than its floor."""

    def log_wealth(self, task: int, rows: Sequence[Row]) -> Sequence[Finding]:
        """A finding on each of any rows, for intervals and contenders. Ask for many at once: they share their work."""

    def guarantee(self) -> Guarantee:
        """What a stop on these data is worth, if nothing is in doubt."""

    def caveats(self, answers: Answers, passed: bool) -> Caveats:
        """What the data say against their model, and what they lack."""

    def steering(self, answers: Answers, weakest: tuple[int, ListedTerm] | None) -> Steering | None:
        """None if the loop cannot sample them. `weakest` is the task and the term that hold up the stop."""


def rows_by_urgency(problem: Problem, answers: Answers, weakest: tuple[int, ListedTerm]) -> list[tuple[int, Row]]:
    """Each row of the answers' terms with its task, those of the weakest term first."""
    listed = [(task, problem.inquiry.listed_terms(answer, task)) for task, answer in enumerate(answers.tolist())]
    terms = [weakest, *((task, term) for task, own in listed for term in own)]
    return [(task, row) for task, term in terms for row in term.rows]
