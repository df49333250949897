"""The sentences and the table that every result about an instance shares."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._checks import Floats
from .._display import MOST_ROWS, Table
from .._problem import Problem
from .._questions.arms import ArmsQuestion
from .._questions.best import Best
from .._questions.inquiry import Answers, Selected
from .._questions.terms import Term
from .structure import structure_in_words

Cells = Callable[[int, int], Sequence[Any]]  # More cells of a table's row, from its task and arm.
_SO_FAR = {
    "best": "leading",
    "selected": "leading",
    "worse": "trailing",
    "left out": "trailing",
    "infeasible": "past a limit",
    "both": "trailing, past a limit",
}


def heading(problem: Problem, with_model: bool = True) -> list[str]:
    design = problem.design
    sampled = design.sampling if design.chances is None else f"by actions ({len(design.chances):,})"
    sampled += "" if design.weight_constraints is None else ", under weight constraints"
    model = [f"Model: {problem.model.name}, sampled {sampled}"] if with_model else []
    given = [f"Given: {structure_in_words(problem)}"] if problem.given else []
    return [f"Question: {problem.inquiry}", *given, *model, *problem.notes]


def description(problem: Problem) -> dict[str, Any]:
    """The keys about the instance in every result's `to_dict`."""
    names = {"arms": problem.arms, "tasks": problem.tasks, "metrics": problem.metrics}
    if problem.design.chances is not None:
        names["actions"] = problem.design.action_names
    return names | {"model": problem.model.name, "sampling": problem.design.sampling, "notes": problem.notes}


def answer_keys(problem: Problem, answers: Answers, selected: Selected | None = None) -> dict[str, Any]:
    """The keys about the answer, or the arms `selected` in its place. Only a question for one arm has `best_arms`."""
    inquiry = problem.inquiry
    keys: dict[str, Any] = {"selected": selected or inquiry.selected(answers)}
    if inquiry.question._names_one_arm:
        keys["best_arms"] = inquiry.one_arm_each(keys["selected"])
    return keys


def answers_in_words(problem: Problem, answers: Answers) -> str:
    words = [problem.inquiry.in_words(answer, task) for task, answer in enumerate(answers[:MOST_ROWS])]
    if len(answers) == 1:
        return words[0]
    separator = ", " if problem.question._names_one_arm else "; "
    listing = separator.join(word + problem.design.in_task(task) for task, word in enumerate(words))
    return listing + (", ..." if len(answers) > MOST_ROWS else "")


def answer_sentence(problem: Problem, answers: Answers) -> str:
    return f"{problem.question._title}: {answers_in_words(problem, answers)}"


def explain_tie(problem: Problem, answers: Answers, task: int, term: Term) -> str:
    """Why a term has no evidence, and the remedy."""
    where, question = problem.design.in_task(task), problem.inquiry.question
    if answers[task] is None:
        return f"no answer is correct at these means{where}; add a claim that holds there"
    if term.kind == "unseat":
        return f'arm "{term.arm}"{where} is exactly on the limit of {term.metric}; give that constraint a tolerance'
    if term.kind == "promote" and term.leader is not None and not isinstance(question, ArmsQuestion):
        return f'"{term.leader}" and "{term.arm}"{where} tie; {question._tie_remedy}'
    if term.kind == "promote" and term.leader is not None:
        return (
            f'arms "{term.leader}" and "{term.arm}"{where} tie on {problem.metrics[0]}; give the objective a tolerance'
        )
    return f"the means{where} are exactly on the edge of the chance that {term}; {question._tie_remedy}"


def standing(problem: Problem, means: Floats, answers: Answers, task: int, arm: int) -> str:
    """One word for how an arm fares at these oriented means.

    For the best arm it is best, tied, worse, infeasible or both. For a set it is selected, left out or infeasible.
    """
    inquiry, answer = problem.inquiry, answers[task]
    if np.isnan(means[task, arm]).any():
        return "no data"
    if answer is None or not isinstance(inquiry.question, ArmsQuestion):
        return ""
    question, chosen = inquiry.question_in(task), inquiry.own_answer(answer)
    is_feasible = inquiry.is_feasible(means, task, arm)
    if not isinstance(question, Best):
        if problem.arms[arm] in chosen:
            return "selected"
        if not inquiry.measures.objectives and problem.arms[arm] in question._scope.baselines:
            return "baseline"
        return "left out" if is_feasible else "infeasible"
    is_worse = bool(chosen) and means[task, arm, 0] < means[task, question._scope.positions[chosen[0]], 0]
    if not is_feasible:
        return "both" if is_worse else "infeasible"
    if problem.arms[arm] in chosen:
        return "best"
    if problem.arms[arm] == question._fallback:
        return "baseline"
    return "worse" if is_worse else "tied"


def arm_table(
    problem: Problem,
    means: Floats,
    answers: Answers,
    titles: Sequence[str] = (),
    extra: Cells | None = None,
    is_settled: bool = True,
) -> Table:
    """A row for each arm: its oriented means as they were given, its standing, and `extra` under `titles`.

    Unless the answer `is_settled`, a standing says only how things look so far.
    """
    measures, has_tasks = problem.measures, len(problem.tasks) > 1
    has_standings = isinstance(problem.inquiry.question, ArmsQuestion)

    def rows() -> Iterator[list[Any]]:
        for task, arm in np.argwhere(problem.available):
            cells: list[Any] = [problem.tasks[task]] if has_tasks else []
            cells.append(problem.arms[arm])
            cells += [None if np.isnan(value) else value for value in means[task, arm] * measures.signs + 0.0]
            if has_standings:
                word = standing(problem, means, answers, task, arm)
                cells.append(word if is_settled else _SO_FAR.get(word, word))
            yield [*cells, *(extra(task, arm) if extra else ())]

    header = ["task", "arm"] if has_tasks else ["arm"]
    header += map(measures.label, range(len(problem.metrics)))
    if has_standings:
        header.append("status")
    return Table([*header, *titles], rows(), keys=header.index("arm") + 1)


def arm_shares(problem: Problem, weights: Floats) -> Floats:
    """[task, arm]: of all the observations."""
    counts: Floats = problem.design.budget.counts(weights.ravel()).reshape(*problem.available.shape, -1).sum(axis=2)
    return counts if problem.design.chances is None else counts / counts.sum()


def share_columns(problem: Problem, weights: Floats) -> tuple[list[str], Cells]:
    """The titles and the cells that show weights in `arm_table`."""
    titles = [f"share: {name}" for name in problem.metrics] if problem.design.layout.width > 1 else ["share"]
    return titles, lambda task, arm: [f"{share:.2%}" for share in np.atleast_1d(weights[task, arm])]


def cell_labels(problem: Problem) -> list[str]:
    tasks = [f"task {task}, " for task in problem.tasks] if len(problem.tasks) > 1 else [""]
    if problem.design.chances is not None:
        return [f"{task}action {action}" for task in tasks for action in problem.design.action_names]
    metrics = [f", {metric}" for metric in problem.metrics] if problem.design.layout.width > 1 else [""]
    return [f"{task}arm {arm}{metric}" for task in tasks for arm in problem.arms for metric in metrics]
