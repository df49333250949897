"""A planned, fixed split, and the sequential test that the counts follow it.

The test mixes the multinomial's likelihood ratio over Dirichlet priors centred on the plan (Lindon and Malek, 2022).
That mixture is a martingale, so it may be looked at after every row.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._checks import Flags, Floats, Integers
from .._errors import InputError, choices, flag
from .._instance import Instance
from .names import arm_named
from .statements import parse_amount

FALSE_ALARM = 0.001
_CONCENTRATIONS = (10.0, 100.0, 1_000.0, 10_000.0)  # For mismatches from gross to slight.
_ROUNDING = 0.005  # Of each share, as in 0.33 for a third.


def planned_split(given: Any, arms: Sequence[str], available: Flags) -> tuple[Floats, tuple[str, ...]]:
    """[task, arm]: each arm's share of its task; and the arms that were planned, and have no rows.

    `given` holds shares, per cents, or whole parts as in 2 to 1.
    """
    if not isinstance(given, Mapping):
        raise InputError(f"split is {given!r:.60}. Give a dict from each arm's name to its share.")
    planned, are_parts = dict[str, float](), True
    for name, share in given.items():
        arm = arm_named(name, arms) or str(name)
        size, is_per_cent = parse_amount(share, f"The share of {arm!r} in split")
        if size <= 0 or arm in planned:
            raise InputError(f"split gives {arm!r} the share {share}. Give each arm one share, above 0.")
        planned[arm] = size
        are_parts = are_parts and size.is_integer() and not is_per_cent
    unknown = [arm for arm in planned if arm not in arms]
    for arm in arms:
        if arm not in planned and unknown:
            raise InputError(f"split names the arm {unknown[0]!r}, which has no rows. {choices(unknown[0], arms)}")
        if arm not in planned:
            raise InputError(
                f"split gives no share to the arm {arm!r}. Give each arm one: {flag('--split', arm, '0.5')}."
            )
    total = sum(planned.values())
    if not are_parts and min(abs(total - 1), abs(total / 100 - 1)) > _ROUNDING * len(planned):
        raise InputError(
            f"The shares in split sum to {total:g}. Make them sum to 1, or give whole parts, as in 2 and 1."
        )
    by_task = np.array([planned[arm] for arm in arms]) * available
    empty = [arms[index] for index in np.flatnonzero(available.sum(axis=0) == 0).tolist()]
    return by_task / by_task.sum(axis=1, keepdims=True), (*empty, *unknown)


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


def _in_words(where: str, finding: str) -> str:
    return (
        f"there is a sample ratio mismatch{where}: {finding}. Rows are being lost or misassigned, which can bias "
        "every mean: find the cause, or correct --split"
    )


def mismatch(instance: Instance, counts: Floats | Integers) -> str | None:
    """In words, how the counts [task, arm] of what was randomised break the planned split.

    It is empty if they do not, and None if no split was planned.
    """
    split = instance._split
    if split is None:
        return None
    if instance._unserved:
        return _in_words("", f'"{instance._unserved[0]}" has no samples, and the planned split gives it a share')
    for task, shares in enumerate(split):
        present = shares > 0
        if log_mismatch(counts[task, present].tolist(), shares[present].tolist()) < math.log(len(split) / FALSE_ALARM):
            continue
        seen = counts[task] / counts[task].sum()
        arm = int((np.abs(seen - shares) / np.sqrt(np.where(present, shares, 1.0))).argmax())
        finding = f"has {seen[arm]:.2%} of the samples, and the planned split gives it {shares[arm]:.2%}"
        return _in_words(instance._design.in_task(task), f'"{instance.arms[arm]}" {finding}')
    return ""
