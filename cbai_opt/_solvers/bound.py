"""What H* kl(delta, 1 - delta) is for an instance, in the words that every report and picture uses."""

from typing import NamedTuple

from .._instance import Instance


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


def _has_one_correct_answer(instance: Instance) -> bool:
    """Whether that is known of every task. A question for a set, or a user's own, need not list them all."""
    inquiry, means = instance._problem.inquiry, instance._problem.model.means
    if inquiry.has_one_answer:
        return True
    if not inquiry.has_choices or inquiry.question._find == "user":
        return False
    return all(len(inquiry.candidates(means, task)) == 1 for task in range(len(means)))


def bound_kind(instance: Instance) -> BoundKind:
    """The proof needs an answer that is given with chance 1 - delta, and only a sole correct answer has to be."""
    if _has_one_correct_answer(instance):
        return AT_ANY_DELTA
    return IN_THE_LIMIT if instance._problem.times_easiest_answer else NO_BOUND
