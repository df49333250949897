"""The ways in which an answer could be wrong, in words."""

from .._claims import TermLabel
from .._problem import Problem
from .._questions.inquiry import Answers
from .._questions.terms import ListedTerm, Term
from .._terms.rows import Row


def describe_slot(problem: Problem, answers: Answers, task: int, slot: int) -> Term:
    """The term in a slot of a task's answer."""
    label = problem.inquiry.label_at(answers[task], task, slot)
    if label is None:
        return describe_term(problem, problem.inquiry.term_at(answers[task], task, slot), task)
    return _labelled(problem, label, task)


def describe_term(problem: Problem, term: ListedTerm, task: int) -> Term:
    """A term that its question did not label is known by its rows."""
    if term.label is not None:
        return _labelled(problem, term.label, task)
    text = " and ".join(_row_in_words(problem, row) for row in term.rows) + " might hold"
    return Term("claim", problem.tasks[task], None, None, None, text)


def _labelled(problem: Problem, label: TermLabel, task: int) -> Term:
    text = _label_in_words(label, has_limits=bool(problem.measures.limits))
    return Term(label.kind, problem.tasks[task], label.arm, label.leader, label.metric, text)


def _label_in_words(label: TermLabel, has_limits: bool) -> str:
    might = f'"{label.arm}" might'
    feasibly = f"{might} be feasible and" if has_limits else might
    match label.kind:
        case "unseat":
            relative = "" if label.baseline is None else f', which is relative to "{label.baseline}"'
            return f"{might} break the limit on {label.metric}{relative}"
        case "promote" if label.leader is None:
            return f"{might} be feasible"
        case "promote":
            return f'{feasibly} beat "{label.leader}"'
        case "outrun":
            return f'{feasibly} beat "{label.leader}" by more than {label.within:g}'
        case "dominate":
            return f'{feasibly} beat "{label.leader}" on every objective'
        case "swap":
            return f'{might} beat "{label.leader}" on {label.metric}'
        case "join" if label.within is None:
            return f"{feasibly} belong to the Pareto set"
        case "join":
            return f"{feasibly} come within {label.within:g} of the best"
        case "claim":  # The one term of a task that has no answer.
            return "no answer is correct at these means"
    raise NotImplementedError(f"A term of the kind {label.kind!r} has no words.")


def _row_in_words(problem: Problem, row: Row) -> str:
    """As a user would write it."""
    if not row.entries:
        return f"0 {'>' if row.strict else '>='} {row.bound:.10g}"
    measures = problem.measures
    weights = [coefficient * measures.signs[metric] for _, metric, coefficient in row.entries]
    turn = 1.0 if weights[0] > 0 else -1.0
    text = ""
    for (arm, metric, _), weight in zip(row.entries, weights, strict=True):
        text += " + " if turn * weight > 0 else " - "
        if abs(weight) != 1:
            text += f"{abs(weight):.10g} * "
        text += f'{measures.label(metric)}["{problem.arms[arm]}"]'
    comparison = ">" if turn > 0 else "<"
    if not row.strict:
        comparison += "="
    return f"{text.removeprefix(' + ')} {comparison} {turn * row.bound + 0.0:.10g}"
