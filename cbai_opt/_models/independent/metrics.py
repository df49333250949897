"""The metrics of the independent model: one-parameter exponential families."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ... import _checks as checks
from ..._checks import Flags, Floats
from ..._errors import InputError
from ..._metrics import Constraint, Metric
from . import families


class FamilyMetric(Metric):
    """`mean` is a number, [arm] or [task, arm]. An Experiment needs none."""

    family: ClassVar[int]
    keyword: ClassVar[str]
    parameter_name: ClassVar[str | None] = None
    domain: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    parameter: Floats = np.ones(())

    def __init__(self, mean: ArrayLike | None = None, *, name: str | None = None) -> None:
        self.name = name
        self.mean = None
        if mean is not None:
            self.mean = checks.per_arm(mean, self._place("mean"), positive=self.family == families.GAMMA)
            low, high = self.domain
            remedy = f"A {self.keyword} mean lies between {low:g} and {high:g}."
            checks.require((self.mean >= low) & (self.mean <= high), self.mean, self._place("mean"), remedy)

    @property
    def _title(self) -> str:
        """The family's name, in a sentence."""
        return self.keyword

    def _place(self, key: str) -> str:
        return key if self.name is None else f"{self.name}.{key}"

    def _shapes(self) -> dict[str, tuple[int | None, ...]]:
        mean = () if self.mean is None else self.mean.shape
        return {"mean": mean, str(self.parameter_name): self.parameter.shape}

    def _model_class(self) -> Any:
        from .model import IndependentModel

        return IndependentModel

    def _chance_below(self, mean: Floats, constraint: Constraint) -> Floats:
        """The mean of `constraint.event`."""
        raise NotImplementedError

    def _chance_slopes(self, mean: Floats, constraint: Constraint) -> tuple[Floats | float, Floats | float]:
        """Its derivatives in the mean and in the limit. A discrete metric has none in the limit."""
        ends = np.array([0.0, 1.0])
        return float(np.diff(self._chance_below(ends, constraint))[0]), np.nan

    def _admits(self, values: Floats) -> tuple[Flags, str]:
        return np.ones(values.shape, np.bool_), ""

    def _content(self, with_means: bool) -> dict[str, Any]:
        content: dict[str, Any] = {"family": self.keyword}
        if with_means and self.mean is not None:
            content["mean"] = self.mean.tolist()
        if self.parameter_name:
            content[self.parameter_name] = self.parameter.tolist()
        return content


class Gaussian(FamilyMetric):
    """A Gaussian metric with a known standard deviation.

    Args:
        mean: The means, [arm] or [task, arm]. An `Experiment` needs none.
        sd: The standard deviation: a number, [arm] or [task, arm].
        name: What reports and tables call the metric.

    Examples:
        >>> import cbai_opt as cb
        >>> reward = cb.Gaussian([1.0, 0.0], sd=1.0, name="reward")
        >>> round(cb.solve(cb.Instance(cb.Maximize(reward))).characteristic_time, 6)
        8.0
    """

    family, keyword, parameter_name = families.GAUSSIAN, "gaussian", "sd"

    def __init__(self, mean: ArrayLike | None = None, sd: ArrayLike = 1.0, *, name: str | None = None) -> None:
        super().__init__(mean, name=name)
        self.parameter = checks.per_arm(sd, self._place("sd"), positive=True)

    def _chance_below(self, mean: Floats, constraint: Constraint) -> Floats:
        return special.ndtr((constraint.limit - mean) / self.parameter)

    def _chance_slopes(self, mean: Floats, constraint: Constraint) -> tuple[Floats | float, Floats | float]:
        density = np.exp(-0.5 * ((constraint.limit - mean) / self.parameter) ** 2) / (
            self.parameter * np.sqrt(2 * np.pi)
        )
        return -density, density


class Bernoulli(FamilyMetric):
    """A metric that is 0 or 1.

    Args:
        mean: The chances of a 1, [arm] or [task, arm]. An `Experiment` needs none.
        name: What reports and tables call the metric.

    Examples:
        >>> import cbai_opt as cb
        >>> bought, failed = cb.Bernoulli([0.10, 0.12]), cb.Bernoulli([0.01, 0.08])
        >>> cb.Instance(cb.Maximize(bought), [failed <= 0.05], arms=["old", "new"]).best_arms
        ('old',)
    """

    family, keyword, domain = families.BERNOULLI, "bernoulli", (0.0, 1.0)

    def _chance_below(self, mean: Floats, constraint: Constraint) -> Floats:
        zero, one = constraint.event.holds(np.array([0.0, 1.0])).astype(float)
        return zero - (zero - one) * mean

    def _admits(self, values: Floats) -> tuple[Flags, str]:
        return (values == 0) | (values == 1), "A Bernoulli metric is 0 or 1."


class Poisson(FamilyMetric):
    """A count of events.

    Args:
        mean: The mean counts, [arm] or [task, arm]. An `Experiment` needs none.
        name: What reports and tables call the metric.

    Examples:
        >>> import cbai_opt as cb
        >>> cb.Instance(cb.Minimize(cb.Poisson([3.0, 2.5], name="crashes"))).best_arms
        ('2',)
    """

    family, keyword, domain = families.POISSON, "poisson", (0.0, np.inf)

    def _chance_below(self, mean: Floats, constraint: Constraint) -> Floats:
        greatest = np.floor(constraint.limit) if constraint.at_most else np.ceil(constraint.limit) - 1
        return special.pdtr(greatest, mean) if greatest >= 0 else np.zeros_like(mean)

    def _chance_slopes(self, mean: Floats, constraint: Constraint) -> tuple[Floats | float, Floats | float]:
        one_lower = replace(constraint, limit=constraint.limit - 1)
        return self._chance_below(mean, one_lower) - self._chance_below(mean, constraint), np.nan

    def _admits(self, values: Floats) -> tuple[Flags, str]:
        return (values >= 0) & (values % 1 == 0), "A Poisson metric is a whole number, 0 or more."


class _Positive(FamilyMetric):
    family, domain = families.GAMMA, (0.0, np.inf)

    def _chance_below(self, mean: Floats, constraint: Constraint) -> Floats:
        return special.gammainc(self.parameter, max(constraint.limit, 0.0) * self.parameter / mean)

    def _chance_slopes(self, mean: Floats, constraint: Constraint) -> tuple[Floats | float, Floats | float]:
        reach = max(constraint.limit, 0.0) * self.parameter / mean
        elasticity = np.exp(special.xlogy(self.parameter, reach) - reach - special.gammaln(self.parameter))
        return -elasticity / mean, elasticity / (constraint.limit or 1.0)

    def _admits(self, values: Floats) -> tuple[Flags, str]:
        return values > 0, f"A metric of the {self.keyword} family is positive."


class Exponential(_Positive):
    """An exponentially distributed metric, such as a waiting time.

    Args:
        mean: The positive means, [arm] or [task, arm]. An `Experiment` needs none.
        name: What reports and tables call the metric.

    Examples:
        >>> import cbai_opt as cb
        >>> cb.Instance(cb.Minimize(cb.Exponential([40, 55], name="wait"))).best_arms
        ('1',)
    """

    keyword = "exponential"


class Gamma(_Positive):
    """A gamma distributed metric with a known shape.

    Args:
        mean: The positive means, [arm] or [task, arm]. An `Experiment` needs none.
        shape: The shape, which is required: a number, [arm] or [task, arm].
        name: What reports and tables call the metric.

    Examples:
        >>> import cbai_opt as cb
        >>> cb.Instance(cb.Minimize(cb.Gamma([100, 120, 90], shape=4, name="latency"))).best_arms
        ('3',)
    """

    keyword, parameter_name = "gamma", "shape"

    def __init__(
        self, mean: ArrayLike | None = None, shape: ArrayLike | None = None, *, name: str | None = None
    ) -> None:
        super().__init__(mean, name=name)
        if shape is None:
            raise InputError(f"{self._place('shape')} is missing. A gamma metric needs its shape.")
        self.parameter = checks.per_arm(shape, self._place("shape"), positive=True)


class Chance(FamilyMetric):
    """A metric of any distribution, known only by the chance that its quantile constraint bounds."""

    family, keyword, domain = families.BERNOULLI, "chance", (0.0, 1.0)

    def _chance_below(self, mean: Floats, constraint: Constraint) -> Floats:
        return mean


FAMILIES = {kind.keyword: kind for kind in (Gaussian, Bernoulli, Poisson, Exponential, Gamma, Chance)}
