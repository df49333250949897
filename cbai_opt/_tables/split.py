"""A planned split, as users state it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._checks import Flags
from .._design import Split
from .._errors import InputError, choices, flag
from .names import arm_named
from .statements import parse_amount

_ROUNDING = 0.005  # Of each share, as in 0.33 for a third.


def planned_split(given: Any, arms: Sequence[str], available: Flags) -> Split:
    """`given` holds shares, per cents, or whole parts as in 2 to 1."""
    if not isinstance(given, Mapping):
        raise InputError(f"split is {given!r:.60}. Give a dict from each arm's name to its share, or 'adaptive'.")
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
    return Split(by_task / by_task.sum(axis=1, keepdims=True), (*empty, *unknown))
