"""For data that are tested row by row: whether each arm is selected, still needed, or out, and why."""

from .._problem import Problem
from .._questions.arms import ArmsQuestion
from .._report.standings import LEADING, NEEDED, NOT_NEEDED, SELECTED, put_out_by
from .data.interface import TestedTerm
from .judge import Ruling


def _why_it_is_out(problem: Problem, task: int, arm: str, term: TestedTerm) -> str:
    """By the strongest of its term's rows. A limit goes first among equals."""
    question = problem.inquiry.question_in(task)
    limits = set(map(question._scope.row_of, question.feasible(arm).inequalities()))
    pairs = zip(term.findings, term.listed.rows, strict=True)
    _, is_limit, row = max((finding.evidence, row in limits or len(row.entries) == 1, row) for finding, row in pairs)
    return put_out_by(problem, arm, row, is_limit)


def standings_of(problem: Problem, ruling: Ruling, task: int, stops: bool) -> tuple[str, ...]:
    """For each arm of a task, in words."""
    standing = ruling.standing(task)
    has_no_answer = any(not term.listed.rows for term in standing) or not (ruling.passed or ruling.weakest)
    words = dict.fromkeys(problem.arms, NEEDED if has_no_answer else NOT_NEEDED)
    # An arm's weakest term fell last, so it is written last.
    for term in sorted(ruling.terms[task], key=lambda term: -term.evidence):
        doubt = term.listed.doubt
        if doubt is not None and doubt.kind in ("promote", "join") and term.findings:
            words[str(doubt.arm)] = _why_it_is_out(problem, task, str(doubt.arm), term)
    words |= {problem.arms[arm]: NEEDED for term in standing for row in term.listed.rows for arm, _, _ in row.entries}
    if isinstance(problem.question, ArmsQuestion):
        words |= dict.fromkeys(problem.inquiry.selected(ruling.answers)[task], SELECTED if stops else LEADING)
    return tuple(words.values())
