"""Claims about the means: linear inequalities, joined with &, | and ~.

`metric["A"]` is arm A's mean. Sums and multiples of means are `Linear`, and comparing two gives a `Claim`.
"""

from __future__ import annotations

import itertools
import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn, cast

from . import _checks as checks
from ._errors import InputError

Mean = tuple[Hashable, str]  # A metric, and an arm's name.


class TermLabel(NamedTuple):
    """What it means for a claim to be false, as plain data. `_report/terms.py` puts it in words.

    `kind`, `arm`, `leader` and `metric` are as in `Term`.
    """

    kind: str
    arm: str | None = None
    leader: str | None = None
    metric: str | None = None
    baseline: str | None = None  # The arm that the limit on `metric` is relative to.
    within: float | None = None  # How far an arm may trail the best, and still be near it.


def check_depth(depth: int) -> None:
    """Claims are read, saved and pickled by recursion, which Python limits."""
    limit = checks.LIMITS["levels of nested claims"]
    if depth > limit:
        raise InputError(
            f"A claim nests & and | (all and any) {depth:,} levels deep or more, and the limit is {limit:,}. "
            "Write it with fewer levels, such as one any_of over claims that are each an all_of."
        )


class Claim(ABC):
    """A statement about the means, which is true or false. Compare means to make one, and join them with &, | and ~.

    Examples:
        >>> import cbai_opt as cb
        >>> y = cb.Gaussian([1.0, 0.5], name="y")
        >>> leads = (y["A"] >= y["B"]) & (y["A"] >= 0)
        >>> cb.Instance(cb.Which({"yes": leads, "no": ~leads}), arms=["A", "B"]).selected
        (('yes',),)
    """

    _depth = 0

    def __and__(self, other: Claim) -> Claim:
        return all_of([self, other])

    def __or__(self, other: Claim) -> Claim:
        return any_of([self, other])

    __rand__, __ror__ = __and__, __or__

    @abstractmethod
    def __invert__(self) -> Claim: ...

    def __bool__(self) -> NoReturn:
        raise InputError(
            "A claim has no truth value, so `and`, `or`, `not` and chains such as a <= b <= c would drop a part. "
            "Join claims with &, | and ~, each in brackets: (a >= b) & (c >= d)."
        )

    @abstractmethod
    def _is_true(self, decide: Callable[[Inequality], bool]) -> bool:
        """Whether it holds, given which inequalities do."""

    @abstractmethod
    def _ways(self) -> Iterator[tuple[tuple[Inequality, ...], TermLabel | None]]:
        """The claim as a union: it holds exactly when all the inequalities of some way do."""

    @abstractmethod
    def _way_count(self) -> int:
        """How many `_ways` there are, without listing them."""

    @abstractmethod
    def _inequalities(self) -> Iterator[Inequality]: ...

    def _unless(self, label: TermLabel) -> Claim:
        """The same claim, with a label for its being false."""
        return Labelled(self, label)


@dataclass(frozen=True, eq=False)
class Inequality(Claim):
    """sum(weight * mean) >= bound, or > if it is strict."""

    weights: dict[Mean, float]
    bound: float
    strict: bool = False

    def __invert__(self) -> Claim:
        return Inequality({mean: -weight for mean, weight in self.weights.items()}, -self.bound, not self.strict)

    def _is_true(self, decide: Callable[[Inequality], bool]) -> bool:
        return decide(self)

    def _ways(self) -> Iterator[tuple[tuple[Inequality, ...], TermLabel | None]]:
        yield (self,), None

    def _way_count(self) -> int:
        return 1

    def _inequalities(self) -> Iterator[Inequality]:
        yield self


@dataclass(frozen=True, eq=False)
class _Joined(Claim):
    """A claim that is made of other claims."""

    parts: tuple[Claim, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "_depth", 1 + max((part._depth for part in self.parts), default=0))
        check_depth(self._depth)

    def _inequalities(self) -> Iterator[Inequality]:
        for part in self.parts:
            yield from part._inequalities()


class AllOf(_Joined):
    """True if every part is: what `&` builds."""

    def __invert__(self) -> Claim:
        return AnyOf(tuple(~part for part in self.parts))

    def _is_true(self, decide: Callable[[Inequality], bool]) -> bool:
        return all(part._is_true(decide) for part in self.parts)

    def _ways(self) -> Iterator[tuple[tuple[Inequality, ...], TermLabel | None]]:
        for choice in itertools.product(*(part._ways() for part in self.parts)):
            yield tuple(inequality for inequalities, _ in choice for inequality in inequalities), None

    def _way_count(self) -> int:
        return math.prod(part._way_count() for part in self.parts)


class AnyOf(_Joined):
    """True if some part is: what `|` builds."""

    def __invert__(self) -> Claim:
        return AllOf(tuple(~part for part in self.parts))

    def _is_true(self, decide: Callable[[Inequality], bool]) -> bool:
        return any(part._is_true(decide) for part in self.parts)

    def _ways(self) -> Iterator[tuple[tuple[Inequality, ...], TermLabel | None]]:
        for part in self.parts:
            yield from part._ways()

    def _way_count(self) -> int:
        return sum(part._way_count() for part in self.parts)


@dataclass(frozen=True, eq=False)
class Labelled(Claim):
    """A claim whose `label` names the ways of its negation. That negation is `Labelled` too, and `negated`."""

    claim: Claim
    label: TermLabel
    negated: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "_depth", self.claim._depth)

    def __invert__(self) -> Claim:
        return Labelled(~self.claim, self.label, not self.negated)

    def _is_true(self, decide: Callable[[Inequality], bool]) -> bool:
        return self.claim._is_true(decide)

    def _ways(self) -> Iterator[tuple[tuple[Inequality, ...], TermLabel | None]]:
        for inequalities, _ in self.claim._ways():
            yield inequalities, self.label if self.negated else None

    def _way_count(self) -> int:
        return self.claim._way_count()

    def _inequalities(self) -> Iterator[Inequality]:
        return self.claim._inequalities()


def checked_claim(claim: Any, place: str) -> Claim:
    if not isinstance(claim, Claim):
        raise InputError(f'{place} is {claim!r:.60}, which is no claim. Compare means, as in y["A"] >= y["B"].')
    return claim


def _flattened(claims: Iterable[Claim], kind: type[_Joined]) -> tuple[Claim, ...]:
    """So that a long chain of & or | does not nest."""
    parts: list[Claim] = []
    for claim in claims:
        if isinstance(claim, kind):
            parts += claim.parts
        else:
            parts.append(checked_claim(claim, "One side of & or |"))
    return tuple(parts)


def all_of(claims: Iterable[Claim]) -> Claim:
    """The claim that all of these hold. With none, it is always true.

    Args:
        claims: Any number of claims, such as `y["A"] >= y["B"]`.

    Examples:
        >>> import cbai_opt as cb
        >>> y = cb.Gaussian([1.0, 0.5, 0.2], name="y")
        >>> a_leads = cb.all_of(y["A"] >= y[arm] for arm in "BC")
        >>> cb.Instance(cb.Which({"yes": a_leads, "no": ~a_leads}), arms=["A", "B", "C"]).selected
        (('yes',),)
    """
    return AllOf(_flattened(claims, AllOf))


def any_of(claims: Iterable[Claim]) -> Claim:
    """The claim that at least one of these holds. With none, it is never true.

    Args:
        claims: Any number of claims, such as `y["A"] >= y["B"]`.

    Examples:
        >>> import cbai_opt as cb
        >>> y = cb.Gaussian([1.0, 0.5, 0.2], name="y")
        >>> beaten = cb.any_of(y[arm] > y["A"] for arm in "BC")
        >>> cb.Instance(cb.Which({"yes": beaten, "no": ~beaten}), arms=["A", "B", "C"]).selected
        (('no',),)
    """
    return AnyOf(_flattened(claims, AnyOf))


def _refuse_product() -> NoReturn:
    raise InputError(
        "A product or a ratio of two means is not linear. Multiply a mean by a number only: "
        'write y["A"] / y["B"] >= 1.05 as y["A"] >= 1.05 * y["B"].'
    )


class Linear:
    """sum(weight * mean) + constant."""

    __array_ufunc__ = None  # So that a NumPy number on the left defers to us.

    def __init__(self, weights: dict[Mean, float], constant: float = 0.0) -> None:
        self.weights, self.constant = weights, constant

    def __add__(self, other: Linear | float) -> Linear:
        if isinstance(other, numbers.Real):
            return Linear(self.weights, self.constant + checks.number(other, "A number in a claim"))
        if not isinstance(other, Linear):
            return NotImplemented
        weights = dict(self.weights)
        for mean, weight in other.weights.items():
            weights[mean] = weights.get(mean, 0.0) + weight
        return Linear(weights, self.constant + other.constant)

    def __mul__(self, factor: float) -> Linear:
        if isinstance(factor, Linear):
            _refuse_product()
        factor = checks.number(factor, "The factor of a mean")
        return Linear({mean: factor * weight for mean, weight in self.weights.items()}, factor * self.constant)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Linear:
        return self * -1

    def __sub__(self, other: Linear | float) -> Linear:
        if not isinstance(other, Linear | numbers.Real):
            return NotImplemented
        return self + -other

    def __rsub__(self, other: float) -> Linear:
        return -self + other

    def __truediv__(self, divisor: float) -> Linear:
        if isinstance(divisor, Linear):
            _refuse_product()
        if checks.number(divisor, "The divisor of a mean") == 0:
            raise InputError("A mean is divided by 0. Divide by another number.")
        return self * (1 / divisor)

    def __rtruediv__(self, other: Any) -> NoReturn:
        _refuse_product()

    __pow__ = __rtruediv__

    def _compared(self, other: Any, sign: float, strict: bool) -> Claim:
        if not isinstance(other, Linear | numbers.Real):
            return NotImplemented  # A metric on the other side makes a limit of it.
        excess: Linear = (self - cast(Any, other)) * sign
        return Inequality(excess.weights, -excess.constant, strict)

    def __ge__(self, other: Linear | float) -> Claim:
        return self._compared(other, 1.0, strict=False)

    def __gt__(self, other: Linear | float) -> Claim:
        return self._compared(other, 1.0, strict=True)

    def __le__(self, other: Linear | float) -> Claim:
        return self._compared(other, -1.0, strict=False)

    def __lt__(self, other: Linear | float) -> Claim:
        return self._compared(other, -1.0, strict=True)

    def __eq__(self, other: object) -> NoReturn:
        raise InputError("No number of samples shows that two means are equal. Claim that they are within some amount.")

    __ne__ = __eq__
