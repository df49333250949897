"""The sentences and the tables of a status."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._checks import Floats, Integers
from .._display import Table, figure
from .._problem import Problem
from .._questions.inquiry import Answers
from .._questions.terms import Term
from .arms import answer_sentence, answers_in_words

IN_FULL = "The full report"
OWN_ITEMS = "Each mean is over the arm's own items. Arms are compared only on the items that they share."
TRAILING_ARMS = "An arm that trails another stays in contention until that one is shown to be feasible."


def stop_on(problem: Problem, answers: Answers) -> str:
    return f"STOP. {answer_sentence(problem, answers)}"


def go_on(problem: Problem, answers: Answers | None) -> str:
    """`answers` is None while some arm has no samples."""
    if answers is None:
        return "CONTINUE."
    title = "Leader" if problem.question._names_one_arm else "Answer"
    return f"CONTINUE. {title} so far: {answers_in_words(problem, answers)}"


def remarks(title: str, reasons: Sequence[str], doubts: Sequence[str]) -> Iterator[str]:
    yield from (f"{title}: {reason}." for reason in reasons)
    yield from (f"Not proven: {doubt}." for doubt in doubts if doubt not in reasons)


def bottleneck_in_words(problem: Problem, term: Term, wait: str) -> str:
    text = f"in task {term.task}, {term}" if len(problem.tasks) > 1 else str(term)
    return f"{text}, and the test of that waits: {wait}" if wait else text


def scope_of_the_answer(total_items: int | None) -> str:
    if total_items is None:
        return "The answer is for items like these, and not only for those that were run."
    return f"The answer is for this benchmark of {total_items:,} items, and not for other items like them."


def evidence_so_far(evidence: float, threshold: float, name: str, samples: int) -> str:
    return f"Evidence {evidence:.4g} against the {name} threshold of {threshold:.4g}, after {samples:,} samples."


def evidence_by_a_horizon(evidence: float, threshold: float, samples: int, horizon: int) -> str:
    return (
        f"Evidence {evidence:.4g} of the {threshold:.4g} needed, after {samples:,} samples; the horizon is {horizon:,}."
    )


def evidence_on_items(evidence: float, threshold: float, cost: str) -> str:
    if evidence == math.inf:
        return f"No result that is still to come could change it, after {cost}."
    return f"Evidence {evidence:.4g} against the threshold of {threshold:.4g}, after {cost}."


def evaluations_in_words(
    count: int, full_grid: int | None, reruns: int, from_log: int, spent: float, cost: str | None
) -> str:
    """`count` leaves out the `reruns`."""
    text = f"{count:,} evaluations"
    if full_grid is not None:
        text += f", of the {full_grid:,} in the full grid"
    if reruns:
        text += f", and {reruns:,} more to see whether run repeats itself"
    if from_log:
        text += f" ({from_log:,} came from the log)"
    return text if cost is None else f"{text}; they spent {figure(spent)} in {cost}"


def failed_calls(failures: Mapping[str, int], first_error: str | None) -> str:
    by_arm = ", ".join(f'{count:,} of "{arm}"' for arm, count in failures.items())
    return f"Evaluations that failed, and got the scores of on_error: {by_arm}. The first error was {first_error!r}."


def units_done(count: int) -> str:
    return f"{count:,} results on whole units"


def progress(
    count: int,
    most: float,
    spent: float,
    cost: str | None,
    failed: int,
    contending: int,
    arms: int,
    leading: str | None,
) -> str:
    """One line on an evaluation that is running."""
    text = f"{count:,} evaluations" if most == math.inf else f"{count:,} of at most {int(most):,} evaluations"
    if cost is not None:
        text += f", {cost} {figure(spent)}"
    if failed:
        text += f", {failed:,} failed"
    text += f"; {contending:,} of {arms:,} arms contend"
    return text if leading is None else f"{text}; leading: {leading}"


def samples_to_go(remaining: float) -> str:
    return f"About {float(f'{remaining:.2g}'):,.0f} more samples are needed, if the present means hold."


def left_out(name: str) -> str:
    return f"The status's `{name}` is not shown, since that is large work. Reading it compiles the code once."


def too_many_means(count: int, most: int) -> str:
    return f"there are {count:,} means, and the most is {most:,}"


def assumption_list(assumptions: Sequence[str]) -> Iterator[str]:
    yield "It assumes that:"
    yield from (f"  - {assumption}" for assumption in assumptions)


def race_table(
    problem: Problem, means: Floats, counts: Mapping[str, Integers], standings: Sequence[Sequence[str]]
) -> Table:
    """A row for each arm, those that have done the most items first. `counts` are further columns, the items first."""
    metrics = {problem.measures.label(metric): metric for metric in range(len(problem.metrics))}
    keys, done = ["task", "arm"] if len(problem.tasks) > 1 else ["arm"], next(iter(counts.values()))
    rows = []
    for task, arm in sorted(np.argwhere(problem.available).tolist(), key=lambda place: (place[0], -done[*place])):
        cells: list[Any] = [problem.tasks[task], problem.arms[arm]][-len(keys) :]
        cells += [None if np.isnan(mean) else mean for mean in means[task, arm, list(metrics.values())]]
        rows.append([*cells, *(own[task, arm] for own in counts.values()), standings[task][arm]])
    return Table([*keys, *metrics, *counts, "status"], rows, keys=len(keys))
