"""The sequential test that the counts follow a planned split.

The test mixes the multinomial's likelihood ratio over Dirichlet priors centred on the plan (Lindon and Malek, 2022).
That mixture is a martingale, so it may be looked at after every row.
"""

import math
from collections.abc import Sequence

import numpy as np

from .._checks import Floats, Integers
from .._problem import Problem
from .._report import holdups as say

FALSE_ALARM = 0.001
_CONCENTRATIONS = (10.0, 100.0, 1_000.0, 10_000.0)  # For mismatches from gross to slight.


def log_mismatch(counts: Sequence[float], shares: Sequence[float]) -> float:
    """The log wealth against these shares. If they are true, it ever reaches x with chance at most exp(-x)."""
    by_prior = []
    for concentration in _CONCENTRATIONS:
        total = math.lgamma(concentration) - math.lgamma(concentration + sum(counts))
        for count, share in zip(counts, shares, strict=True):
            prior = concentration * share
            total += math.lgamma(prior + count) - math.lgamma(prior) - count * math.log(share)
        by_prior.append(total)
    return float(np.logaddexp.reduce(by_prior)) - math.log(len(_CONCENTRATIONS))


def mismatch(problem: Problem, counts: Floats | Integers) -> str | None:
    """In words, how the counts [task, arm] of what was randomised break the planned split.

    It is empty if they do not, and None if no split was planned.
    """
    if problem.split is None:
        return None
    split, unserved = problem.split
    if unserved:
        return say.unserved_arm(unserved[0])
    for task, shares in enumerate(split):
        present = shares > 0
        if log_mismatch(counts[task, present].tolist(), shares[present].tolist()) < math.log(len(split) / FALSE_ALARM):
            continue
        seen = counts[task] / counts[task].sum()
        arm = int((np.abs(seen - shares) / np.sqrt(np.where(present, shares, 1.0))).argmax())
        return say.share_is_off(problem.arms[arm], problem.design.in_task(task), seen[arm], shares[arm])
    return ""
