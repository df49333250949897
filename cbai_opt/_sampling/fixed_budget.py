"""The baselines that must know their budget. Each samples the arms that are left alike, drops the worst, and repeats.

Sequential halving (Karnin, Koren and Somekh, 2013) drops half of them, and spends as much in each phase. Successive
rejects (Audibert, Bubeck and Munos, 2010) drops one, once each of the k arms has samples in proportion to 1 / k.
Both rank the arms here by all of their samples, and not only by those of the last phase.
"""

import math
from bisect import bisect_right
from collections.abc import Callable

import numpy as np

from .._budget import served_in_turn
from .._checks import Floats, Integers
from .._errors import InputError
from .._problem import Problem

BASELINES = ("halving", "rejects")

# It takes so many more samples of each arm, and gives the arms' oriented means.
Sample = Callable[[Integers], Floats]


def baselines_apply(problem: Problem) -> bool:
    has_whole_arms = problem.design.layout.width == 1
    return problem.is_star and not problem.constraints and len(problem.tasks) == 1 and has_whole_arms


def needs_a_budget(rule: str) -> InputError:
    return InputError(
        f"The rule {rule!r} divides a fixed number of samples. Give simulate a budget, or compare budgets."
    )


def is_a_baseline(rule: object, problem: Problem, budget: int | None) -> bool:
    """One that cannot be run is refused."""
    if not isinstance(rule, str) or rule not in BASELINES:
        return False
    if budget is None:
        raise needs_a_budget(rule)
    if not baselines_apply(problem):
        raise InputError(
            f"The rule {rule!r} applies only to the best arm of one task, with no constraint, structure or action: "
            "use another, such as 'auto'."
        )
    return True


def phases(rule: str, arms: int, budget: int, supply: int) -> list[tuple[int, int]]:
    """For each: the arms that are left, and the samples that each has by its end, which are at most `supply`."""
    if rule == "halving":
        sizes = np.ceil(arms / 2.0 ** np.arange(max(math.ceil(math.log2(arms)), 1))).astype(np.int64)
    else:
        sizes = np.arange(arms, min(arms - 1, 1), -1)
    shape, dropped = np.cumsum(1 / sizes) if rule == "halving" else 1 / sizes, -np.diff(sizes, append=0)

    def counts_at(scale: int) -> Integers:
        return np.clip(scale * shape + 1e-9, 1, supply).astype(np.int64)

    scale = bisect_right(range(budget * arms + 1), budget, key=lambda scale: int(dropped @ counts_at(scale))) - 1
    counts = counts_at(scale)
    counts[-1] = min(counts[-1] + (budget - dropped @ counts) // sizes[-1], supply)
    return list(zip(sizes.tolist(), counts.tolist(), strict=True))


def last_arm_left(
    rule: str, counts: Integers, budget: int, supply: int, sample: Sample, rng: np.random.Generator
) -> int:
    """`counts` are the samples that the arms begin with: one or none. Ties are broken at random."""
    counts, ranked = counts.copy(), rng.permutation(len(counts))
    for size, count in phases(rule, len(counts), budget, supply):
        left, more = ranked[:size], np.zeros_like(counts)
        more[left] = count - counts[left]
        counts += more
        ranked[:size] = left[np.argsort(-sample(more)[left], kind="stable")]
    # The few that rounding leaves are taken, as every rule takes its whole budget, but they decide nothing.
    more, room = np.zeros_like(counts), np.minimum(supply - counts[ranked], budget)
    more[ranked] = served_in_turn(room, budget - counts.sum())
    sample(more)
    return int(ranked[0])
