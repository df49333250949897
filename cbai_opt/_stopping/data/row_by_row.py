"""The test of terms for data that have a test of any row, and none of a whole term."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..._checks import Floats
from ..._questions.inquiry import Answers, Inquiry
from ..._questions.terms import ListedTerm
from ..._terms.rows import Row
from ..levels import Levels
from .interface import NO_EVIDENCE, Finding, TermResults, TestedTerm

LogWealth = Callable[[int, Sequence[Row]], Sequence[Finding]]


def _tested(log_wealth: LogWealth, task: int, listed: Sequence[ListedTerm]) -> list[TestedTerm]:
    """A row that several terms share is tested once."""
    rows = list(dict.fromkeys(row for term in listed for row in term.rows))
    by_row, tested = dict(zip(rows, log_wealth(task, rows), strict=True)), []
    for term in listed:
        findings = tuple(by_row[row] for row in term.rows)
        tested.append(TestedTerm(term, findings, max((finding.evidence for finding in findings), default=0.0)))
    return tested


def _strongest(term: TestedTerm) -> Finding:
    """The finding with the most wealth, whether or not it counts."""
    return max((finding for finding in term.findings if not math.isnan(finding.log_wealth)), default=NO_EVIDENCE)


def refute_rows(
    inquiry: Inquiry, log_wealth: LogWealth, answers: Answers, levels: Levels, floors: Floats
) -> TermResults:
    """`Data.test`, where a term is refuted when one of its rows is."""
    tasks = len(answers)
    margins, slots = np.full(tasks, math.inf), np.zeros(tasks, np.int64)
    waits, terms = [""] * tasks, [list[TestedTerm]()] * tasks
    for task, answer in enumerate(answers.tolist()):
        if floors[task] < math.inf:
            terms[task] = _tested(log_wealth, task, inquiry.listed_terms(answer, task))
        if terms[task]:
            weakest = min(terms[task], key=lambda term: (term.evidence, _strongest(term).log_wealth))
            margins[task], slots[task] = weakest.evidence - levels.single, weakest.listed.slot
            waits[task] = _strongest(weakest).wait
    return TermResults(margins, np.full(tasks, levels.single), slots, waits, terms)
