"""What H* kl(delta, 1 - delta) is for a problem, in the words that every report and picture uses."""

from collections.abc import Iterator
from typing import NamedTuple

from .._display import figure
from .._problem import Problem


class BoundKind(NamedTuple):
    """Its `name` is also the `lower_bound_kind` of the JSON. `caveats` are whole sentences."""

    name: str
    legend: str
    caveats: tuple[str, ...] = ()


AT_ANY_DELTA = BoundKind("lower bound", "lower bound on the mean")
IN_THE_LIMIT = BoundKind(
    "asymptotic lower bound",
    "lower bound on the mean as δ → 0",
    ("Where several answers are correct, the bound holds only as delta goes to 0.",),
)
NO_BOUND = BoundKind(
    "reference figure",
    "reference figure (no lower bound)",
    ("That figure is no lower bound: it is for the exact answer, and another within the tolerances may take less.",),
)


def _has_one_correct_answer(problem: Problem) -> bool:
    """Whether that is known of every task. A question for a set, or a user's own, need not list them all."""
    inquiry, means = problem.inquiry, problem.model.means
    if inquiry.has_one_answer:
        return True
    if not inquiry.has_choices or inquiry.question._find == "user":
        return False
    return all(len(inquiry.candidates(means, task)) == 1 for task in range(len(means)))


def bound_kind(problem: Problem) -> BoundKind:
    """The proof needs an answer that is given with chance 1 - delta, and only a sole correct answer has to be."""
    if _has_one_correct_answer(problem):
        return AT_ANY_DELTA
    return IN_THE_LIMIT if problem.times_easiest_answer else NO_BOUND


def bound_in_words(kind: BoundKind, delta: float, bound: float, unit: str) -> Iterator[str]:
    yield f"{kind.name.capitalize()} at delta {delta:g}: {figure(bound)} {unit}."
    yield from kind.caveats
    if kind is NO_BOUND:
        yield "Nor is it a budget: real tests can take several times as many."
    else:
        yield "This is a bound, not a budget: real tests take several times as many."
