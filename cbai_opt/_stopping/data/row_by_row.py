"""The test of terms for data that have a test of any row, and none of a whole term."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from ..._checks import Floats
from ..._covers import Cover
from ..._problem import Problem
from ..._questions.inquiry import Answers
from ..._questions.terms import ListedTerm
from ..._terms.interface import ASKED, COMMON
from ..._terms.rows import Row
from ..._terms.search import Effort, Leaf, RowGauge, search
from ..._terms.tree import Tree
from ..levels import Levels, level_in_term, level_of_source
from .interface import NO_EVIDENCE, Finding, TermResults, TestedTerm

LogWealth = Callable[[int, Sequence[Row]], Sequence[Finding]]


def _findings(log_wealth: LogWealth, task: int, rows: Iterable[Row], levels: Levels) -> dict[Row, Finding]:
    """Each row is tested once. One of the structure is charged for its own level, so that all have the same."""
    costs = {row: level_of_source(levels, levels.single, row.source) - levels.single for row in rows}
    plain = list({row._replace(source=ASKED): None for row, cost in costs.items() if cost < math.inf})
    found = dict(zip(plain, log_wealth(task, plain), strict=True))

    def charged(row: Row, cost: float) -> Finding:
        if cost == math.inf:
            return NO_EVIDENCE
        finding = found[row._replace(source=ASKED) if row.source else row]
        return finding._replace(log_wealth=finding.log_wealth - cost) if cost else finding

    return {row: charged(row, cost) for row, cost in costs.items()}


def _leaves(tree: Tree, by_row: Mapping[Row, Finding], level: float) -> list[Leaf]:
    """Each holds the strongest rows that any choice would give it."""
    findings = [by_row[row] for row in tree.rows]
    strengths = np.array([finding.evidence or min(finding.log_wealth, 0.0) for finding in findings])
    strengths = np.where(tree.sources == COMMON, -np.inf, np.fmax(strengths, -np.finfo(float).max))
    return search(tree, RowGauge(strengths), Effort(enough=math.nextafter(level, math.inf))).leaves


def _tested(listed: Sequence[ListedTerm], by_row: Mapping[Row, Finding]) -> list[TestedTerm]:
    tested = []
    for term in listed:
        findings = tuple(by_row.get(row) or by_row[row._replace(source=ASKED)] for row in term.rows)
        tested.append(TestedTerm(term, findings, max((finding.evidence for finding in findings), default=0.0)))
    return tested


def _strongest(term: TestedTerm) -> Finding:
    """The finding with the most wealth, whether or not it counts."""
    return max((finding for finding in term.findings if not math.isnan(finding.log_wealth)), default=NO_EVIDENCE)


def _is_no_nearer(
    problem: Problem, log_wealth: LogWealth, answer: Any, task: int, levels: Levels, floor: float
) -> bool:
    """Whether some term of an answer has no more margin than the floor. Of many answers, most show that at once."""
    terms, count = problem.inquiry.each_term(answer, task), 1
    while listed := list(islice(terms, count)):
        by_row = _findings(log_wealth, task, (row for term in listed for row in term.rows), levels)
        for term in _tested(listed, by_row):
            if term.evidence - level_in_term(levels, levels.single, len(term.findings)) <= floor:
                return True
        count *= 2
    return False


def refute_rows(
    problem: Problem, log_wealth: LogWealth, answers: Answers, levels: Levels, floors: Floats
) -> TermResults:
    """`Data.test`, where a term is refuted when one of its rows is."""
    inquiry, tasks, leaves = problem.inquiry, len(answers), None
    margins, is_branched, found = np.full(tasks, math.inf), inquiry.is_branched(answers), {}
    for task, (answer, floor) in enumerate(zip(answers.tolist(), floors.tolist(), strict=True)):
        if math.isfinite(floor) and not is_branched and _is_no_nearer(problem, log_wealth, answer, task, levels, floor):
            margins[task] = floor
        elif floor < math.inf:
            found[task] = _findings(log_wealth, task, inquiry.every_row(answer, task), levels)
    if is_branched:
        leaves = [list[Leaf]() for _ in answers]
        for task, by_row in found.items():
            tree = inquiry.tree(answers[task], task)
            leaves[task] = _leaves(tree, by_row, levels.single)
    cover = Cover(problem, answers, leaves)
    own_levels, slots = np.full(tasks, levels.single), np.zeros(tasks, np.int64)
    waits, terms = [""] * tasks, [list[TestedTerm]()] * tasks
    for task, by_row in found.items():
        terms[task] = _tested(cover.listed(task), by_row)
        if terms[task]:
            weakest = min(terms[task], key=lambda term: (term.evidence, _strongest(term).log_wealth))
            own_levels[task] = level_in_term(levels, levels.single, len(weakest.findings))  # As all the answer's terms.
            margins[task], slots[task] = weakest.evidence - own_levels[task], weakest.listed.slot
            waits[task] = _strongest(weakest).wait
    return TermResults(margins, own_levels, slots, waits, terms, cover)
