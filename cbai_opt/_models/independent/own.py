"""A user's own one-parameter exponential family. Kernels call its methods, so they are never compiled for it."""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from ... import _checks as checks
from ..._checks import Flags, Floats
from ..._errors import InputError
from . import families
from .metrics import FamilyMetric

_NUDGE = 1e-12  # How far inside its interval, for its size, a mean on an end is taken to be.
_STEADY = 1.01  # Between means whose variances differ by less than this factor, `kl` would lose digits.


@cache
def _quadrature(size: int) -> list[tuple[float, float]]:
    """Gauss-Legendre nodes on [0, 1], and their weights."""
    nodes, weights = np.polynomial.legendre.leggauss(size)
    return list(zip(((nodes + 1) / 2).tolist(), (weights / 2).tolist(), strict=True))


class Family(FamilyMetric):
    """Subclass this to state a one-parameter exponential family. The subclass is then a metric, like `Poisson`.

    Give it `means`, the open interval of its means, and the methods `kl`, `variance` and `draw`. They are checked
    against one another when it is first used. No stop is called proven for it, and it cannot be saved to a file.

    Args:
        mean: A number, [arm] or [task, arm]. An Experiment needs none.
        name: The metric's name.

    Examples:
        >>> import math
        >>> import cbai_opt as cb
        >>> class Geometric(cb.Family):  # The failures before a first success.
        ...     means = (0, math.inf)
        ...
        ...     def kl(self, p, q):
        ...         return p * math.log(p / q) - (1 + p) * math.log((1 + p) / (1 + q))
        ...
        ...     def variance(self, mean):
        ...         return mean * (1 + mean)
        ...
        ...     def draw(self, rng, mean, size):
        ...         return rng.geometric(1 / (1 + mean), size) - 1
        >>> round(cb.solve(cb.Instance(cb.Maximize(Geometric([0.5, 0.8])))).characteristic_time, 1)
        93.7
    """

    family, keyword = families.OWN, "user"
    means: tuple[float, float]
    _is_checked = _has_checked_draws = False

    def __init__(self, mean: ArrayLike | None = None, *, name: str | None = None) -> None:
        self.name = name
        self.mean = None if mean is None else checks.per_arm(mean, self._place("mean"))

    def kl(self, p: float, q: float) -> float:
        """The KL divergence from one distribution of the family to another.

        Args:
            p: The mean of the first, which lies inside `means`.
            q: The mean of the second, likewise.
        """
        raise InputError(f"{self._title} has no method kl(p, q). Add one.")

    def variance(self, mean: float) -> float:
        """The variance of a distribution of the family.

        Args:
            mean: Its mean.
        """
        raise InputError(f"{self._title} has no method variance(mean). Add one.")

    def draw(self, rng: np.random.Generator, mean: float, size: int) -> ArrayLike:
        """Samples of a distribution of the family. Only a simulation needs it.

        Args:
            rng: The random numbers to use.
            mean: The distribution's mean.
            size: How many samples to return.
        """
        raise InputError(f"{self._title} has no method draw(rng, mean, size), which a simulation needs. Add one.")

    @property
    def domain(self) -> tuple[float, float]:  # type: ignore[override]
        return float(self.means[0]), float(self.means[1])

    @property
    def _title(self) -> str:
        return type(self).__name__

    # What the kernels call.

    def _inside(self, mean: float) -> float:
        """An estimate may lie on an end of the interval, where the user's formulas need not hold."""
        low, high = self.means
        if mean <= low:
            return low + _NUDGE * (abs(low) or _NUDGE)
        if mean >= high:
            return high - _NUDGE * (abs(high) or _NUDGE)
        return float(mean)

    def _variance(self, mean: float) -> float:
        return self._number("variance", self._inside(mean))

    def _variances(self, means: float | Floats) -> float | Floats:
        if isinstance(means, np.ndarray):
            return np.vectorize(self._variance, otypes=[float])(means)
        return np.float64(self._variance(means))

    def _divergence(self, mean: float, shift: float, target: float) -> float:
        """d(mean, target), which is the integral of (m - mean) / variance(m). The shift is target - mean."""
        if shift == 0:
            return 0.0
        if not self.means[0] <= target <= self.means[1] or math.isinf(target):
            return math.inf
        if self._is_steady([self._variance(mean), self._variance(target)]):
            integral, variances = self._integral(mean, shift, nodes=4)
            if self._is_steady(variances):
                return integral
        return self._number("kl", self._inside(mean), self._inside(target))

    @staticmethod
    def _is_steady(variances: list[float]) -> bool:
        return max(variances) <= _STEADY * min(variances)

    def _integral(self, mean: float, shift: float, nodes: int) -> tuple[float, list[float]]:
        """That integral by quadrature, and the variances at the nodes."""
        rule = _quadrature(nodes)
        variances = [self._variance(mean + node * shift) for node, _ in rule]
        if not min(variances) > 0:
            raise InputError(f"{self._title}.variance is not positive near {mean:g}. Correct it, or narrow `means`.")
        total = sum(weight * node / variance for (node, weight), variance in zip(rule, variances, strict=True))
        return shift * shift * total, variances

    def _number(self, method: str, *means: float) -> float:
        """The value of the user's `kl` or `variance`."""
        try:
            value = float(getattr(self, method)(*means))
        except InputError:
            raise
        except (ArithmeticError, ValueError, TypeError) as error:
            raise InputError(f"{self._call(method, *means)} failed: {error}. Have it return a number.") from error
        if math.isnan(value):
            raise InputError(f"{self._call(method, *means)} is NaN. Have it return a number.")
        return value

    def _call(self, method: str, *means: float) -> str:
        return f"{self._title}.{method}({', '.join(f'{mean:.10g}' for mean in means)})"

    # What the model and the checks call.

    def _drawn(self, rng: np.random.Generator, mean: float, size: int) -> Floats:
        place = f"{self._title}.draw(rng, {mean:g}, {size})"
        samples = checks.array(self.draw(rng, mean, size), place, (1,), f"{size} numbers")
        if samples.size != size:
            raise InputError(f"{place} returned {samples.size} numbers. Have it return `size` of them.")
        is_possible, remedy = self._admits(samples)
        checks.require(is_possible, samples, place, remedy)
        return samples

    def _admits(self, values: Floats) -> tuple[Flags, str]:
        low, high = self.domain
        return (values >= low) & (values <= high), f"A {self._title} metric lies between {low:g} and {high:g}."
