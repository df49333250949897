"""Checks that the parts of a user's `Family` are there, and agree with one another."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import _checks as checks
from ..._checks import Floats
from ..._errors import InputError
from .own import Family

_AGREEMENT = 1e-6
_NODES = 24
_TEST_DRAWS, _TEST_SIGMAS = 4_000, 6.0


def check_family(family: Family) -> None:
    """Refuse a family whose interval, `kl` or `variance` is wrong, and say which."""
    if family._is_checked:
        return
    _check_interval(family)
    for mean, other in _pairs_to_check(family):
        _check_kl(family, mean, other)
    family._is_checked = True


def _check_interval(family: Family) -> None:
    given: Any = getattr(family, "means", None)
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    if not (is_pair and all(isinstance(end, int | float | np.number) for end in given) and given[0] < given[1]):
        raise InputError(
            f"{family._title}.means is {given!r:.60}. Give the open interval of its means, such as (0, math.inf)."
        )
    if family.mean is not None:
        low, high = family.domain
        remedy = f"A {family._title} mean lies strictly between {low:g} and {high:g}."
        checks.require((family.mean > low) & (family.mean < high), family.mean, family._place("mean"), remedy)


def _means_to_check(family: Family) -> list[float]:
    """Some means across the interval, and the least and greatest of those given."""
    low, high = family.domain
    if math.isfinite(low) and math.isfinite(high):
        means = [low + share * (high - low) for share in (0.2, 0.6)]
    elif math.isfinite(low):
        means = [low + step * max(abs(low), 1.0) for step in (0.3, 3.0)]
    elif math.isfinite(high):
        means = [high - step * max(abs(high), 1.0) for step in (0.3, 3.0)]
    else:
        means = [-0.3, 3.0]
    if family.mean is None:
        return means
    return [float(family.mean.min()), float(family.mean.max()), *means]


def _pairs_to_check(family: Family) -> Iterator[tuple[float, float]]:
    """Each of those means, with one on each side: half way to the nearer end or, with no ends, half an sd away."""
    low, high = family.domain
    for mean, side in itertools.product(_means_to_check(family), (-1, 1)):
        variance = family._variance(mean)
        if not 0 < variance < math.inf:
            raise InputError(f"{family._call('variance', mean)} is {variance:g}. A variance is positive and finite.")
        room = min(mean - low, high - mean)
        if math.isinf(room):
            room = math.sqrt(variance)
        yield mean, mean + side * room / 2


def _check_kl(family: Family, mean: float, other: float) -> None:
    at_rest, stated = family._number("kl", mean, mean), family._number("kl", mean, other)
    implied = family._integral(mean, other - mean, _NODES)[0]
    if not abs(at_rest) <= _AGREEMENT * abs(implied):
        raise InputError(f"{family._call('kl', mean, mean)} is {at_rest:g}. It must be zero at equal means.")
    if not stated > 0:
        raise InputError(f"{family._call('kl', mean, other)} is {stated:g}. It must be positive at unequal means.")
    if not math.isclose(stated, implied, rel_tol=_AGREEMENT):
        is_swapped = math.isclose(family._number("kl", other, mean), implied, rel_tol=_AGREEMENT)
        remedy = "Swap p and q in kl." if is_swapped else "Correct one of the two."
        raise InputError(
            f"{family._call('kl', mean, other)} is {stated:.8g}, which does not agree with variance: the integral "
            f"of (m - p) / variance(m) from p to q is {implied:.8g}. {remedy}"
        )


def checked_draws(family: Family, rng: np.random.Generator, mean: float, size: int) -> Floats:
    """Samples of a family, whose `draw` is tested the first time."""
    if not family._has_checked_draws:
        _check_draws(family, mean)
        family._has_checked_draws = True
    return family._drawn(rng, mean, size)


def _check_draws(family: Family, mean: float) -> None:
    """Libraries count a distribution in different ways, so its draws may well have another mean."""
    samples = family._drawn(np.random.default_rng(0), mean, _TEST_DRAWS)
    error = math.sqrt(max(family._variance(mean), samples.var()) / _TEST_DRAWS)
    if abs(samples.mean() - mean) > _TEST_SIGMAS * error:
        raise InputError(
            f"{family._title}.draw was asked for a mean of {mean:g}, but {_TEST_DRAWS:,} of its samples have a "
            f"mean of {samples.mean():.4g}. Have it draw with the mean that it is given."
        )


def has_log_concave_variance(family: Family) -> bool:
    """If so, an overtake by a margin has only one local minimum. It is checked at some means only."""
    for mean, other in _pairs_to_check(family):
        middle = family._variance((mean + other) / 2)
        if middle * middle < family._variance(mean) * family._variance(other) * (1 - 1e-9):
            return False
    return True
