"""The sequential test that the counts follow a planned split.

The test mixes the multinomial's likelihood ratio over Dirichlet priors centred on the plan (Lindon and Malek, 2022).
That mixture is a martingale, so it may be looked at after every row.
"""

import math

import numpy as np

from .._checks import Floats, Integers
from .._problem import Problem
from .._report import holdups as say

FALSE_ALARM = 0.001
_CONCENTRATIONS = (10.0, 100.0, 1_000.0, 10_000.0)  # For mismatches from gross to slight.
_NEARLY_EQUAL = 0.25  # Of an equal share. Counts that are further from it were meant to be unequal.
_log_gamma = np.vectorize(math.lgamma, otypes=[float])


def log_mismatch(counts: Floats, shares: Floats) -> float:
    """The log wealth against these shares. If they are true, it ever reaches x with chance at most exp(-x).

    `counts` is by [batch, arm], where each batch may be off in a way of its own.
    """
    by_prior = []
    for concentration in _CONCENTRATIONS:
        priors = concentration * shares
        by_arm = _log_gamma(priors + counts) - _log_gamma(priors) - counts * np.log(shares)
        by_prior.append(by_arm.sum() + (math.lgamma(concentration) - _log_gamma(concentration + counts.sum(1))).sum())
    return float(np.logaddexp.reduce(by_prior)) - math.log(len(_CONCENTRATIONS))


def is_mismatch(counts: Floats, shares: Floats, tasks: int) -> bool:
    """In one of so many tasks, which share the chance of a false alarm."""
    return log_mismatch(counts, shares) >= math.log(tasks / FALSE_ALARM)


def mismatch(problem: Problem, counts: Floats | Integers) -> str | None:
    """In words, how the counts [task, arm] of what was randomised break the planned split.

    It is empty if they do not, and None if no split was planned, or they are nowhere near an assumed one.
    """
    if problem.split is None:
        return None
    split, unserved = problem.split.shares, problem.split.unserved
    expected = split * counts.sum(axis=1, keepdims=True)
    is_near = (np.abs(counts - expected) <= _NEARLY_EQUAL * expected).all()
    may_join = problem.question._most_arms is not None  # An arm that joins has fewer.
    if problem.split.is_a_guess and (may_join or not is_near):
        return None
    if unserved:
        return say.unserved_arm(unserved[0])
    for task, shares in enumerate(split):
        present = shares > 0
        if not is_mismatch(counts[None, task, present].astype(float), shares[present], len(split)):
            continue
        seen = counts[task] / counts[task].sum()
        arm = int((np.abs(seen - shares) / np.sqrt(np.where(present, shares, 1.0))).argmax())
        return say.share_is_off(problem.arms[arm], problem.design.in_task(task), seen[arm], shares[arm], problem.split)
    return ""
