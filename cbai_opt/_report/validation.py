"""What a solver got wrong, in words. Theorems and lemmas are the risk paper's."""

from collections.abc import Iterable, Iterator

from .._problem import Problem
from .._questions.terms import Term

NOTHING_RETURNED = "the solver returned neither weights nor a time."


def summary(instances: int, failures: int, tolerance: float, worst_loss: float, median_loss: float) -> Iterator[str]:
    verdict = f"FAILED on {failures:,} of" if failures else "Passed on all"
    yield f"{verdict} {instances:,} instances, at a tolerance of {tolerance:g}."
    yield f"Loss of efficiency: worst {worst_loss:.3g}, median {median_loss:.3g}"


def failure(index: int, reason: str, conditions: Iterable[str]) -> Iterator[str]:
    yield f"Instance {index}: {reason}"
    yield from (f"  - {condition}" for condition in conditions)


def solver_raised(error: Exception) -> str:
    return f"the solver raised {type(error).__name__}: {error}"


def wrong_time(claimed: float | None, true: float) -> str:
    return f"its time is {claimed:.10g}, but H* is {true:.10g}."


def weights_lose(loss: float, weakest: Term) -> str:
    return f"its weights lose {loss:.3g} of the efficiency; the least evidence is against the chance that {weakest}."


# The optimality conditions.


def _source(problem: Problem) -> str:
    """Where the conditions for this way of sampling are stated."""
    return "Theorem 2" if problem.design.layout.width > 1 else "Lemma 7"


def evidence_against(problem: Problem, value: float, term: Term, task: int) -> str:
    return f"{value:.7g} against the chance that {term}{problem.design.in_task(task)}"


def unequal_evidence(problem: Problem, least: str, most: str) -> str:
    """`least` and `most` are from `evidence_against`."""
    citation = f" ({_source(problem)}; equation 5 of the slides)" if problem.is_star else ""
    return f"equal evidence{citation}: it is {least}, but {most}; 1 is optimal"


def wasted_weight(problem: Problem, wasted: float) -> str:
    citation = " (Theorems 4 and 6)" if problem.is_star else ""
    return f"support{citation}: {wasted:.3g} of the weight is on cells that the optimum leaves out"


def poor_metric(problem: Problem, arm: int, sampled: int, better: int, needs_both: bool) -> str:
    sentence = (
        f'choice of metric (Theorem 2): arm "{problem.arms[arm]}" is sampled on '
        f"{problem.metrics[sampled]}, where {problem.metrics[better]} gives more"
    )
    return f"{sentence}; it is a split arm, which needs both" if needs_both else sentence


def imbalance(problem: Problem, task: int, balance: float) -> str:
    return (
        f"balance ({_source(problem)}; equation 6 of the slides): in task {problem.tasks[task]} the sum of "
        f"the leader's divergence over each challenger's is {balance:.6g}, not 1, "
        f"so the leader has {'too few' if balance > 1 else 'too many'} samples"
    )
