"""How each arm stands in a race on shared items."""

from .._problem import Problem
from .._questions.near_best import NearBest
from .._questions.pareto import Pareto
from .._terms.rows import Row

SELECTED, LEADING, NEEDED, NOT_NEEDED = "selected", "leading", "still needed", "not needed"
BREAKS = "breaks the limit on"


def put_out_by(problem: Problem, arm: str, row: Row, is_limit: bool) -> str:
    """What it says of an arm that this row of its term is false."""
    if is_limit:
        return f"{BREAKS} {problem.measures.label(row.entries[0][1])}"
    if isinstance(problem.question, Pareto):
        return "is beaten on every objective"
    other = next(problem.arms[each] for each, _, _ in row.entries if problem.arms[each] != arm)
    return f'is too far behind "{other}"' if isinstance(problem.question, NearBest) else f'does not beat "{other}"'
