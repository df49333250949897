"""The two linear models, as Python sees them."""

from __future__ import annotations

from types import ModuleType
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import ArrayLike

from ... import _checks as checks
from ..._checks import Floats, Integers
from ..._errors import InputError
from ..._guarantee import Assumes, Assumption, assume
from ..._layout import Layout
from ..._measures import Measures
from ..._metrics import Metric
from ..base import Model
from . import rows as _registered  # noqa: F401
from .kernel import LinearKernel
from .product import accurate_product, binary_exponents

RANK_THRESHOLD = 1e-10  # Relative, after normalising the columns. H* jumps with the rank.


class _LinearMetric(Metric):
    """A Gaussian metric with a row of features for each arm or, if `by_task`, for each task."""

    by_task: ClassVar[bool]

    def __init__(
        self,
        features: ArrayLike,
        coefficients: ArrayLike | None = None,
        sd: ArrayLike = 1.0,
        *,
        name: str | None = None,
    ) -> None:
        self.name = name
        prefix = "" if name is None else f"{name}."
        rows, groups = ("task", "arm") if self.by_task else ("arm", "task")
        dimensions = (1, 2) if self.by_task else (2,)
        self.features = np.atleast_2d(checks.array(features, "features", dimensions, f"[{rows}][feature]"))
        checks.within_limit("features", self.features.shape[1])
        self.sd = checks.per_arm(sd, f"{prefix}sd", positive=True)
        self.coefficients = None
        if coefficients is not None:
            place = f"{prefix}coefficients"
            dimensions = (2,) if self.by_task else (1, 2)
            self.coefficients = checks.array(coefficients, place, dimensions, f"[{groups}][feature]")
            if self.coefficients.shape[-1] != self.features.shape[1]:
                raise InputError(
                    f"{place} has {self.coefficients.shape[-1]} entries for {self.features.shape[1]} features. "
                    "Give one for each feature."
                )

    def _shapes(self) -> dict[str, tuple[int | None, ...]]:
        groups = None if self.coefficients is None or self.coefficients.ndim == 1 else len(self.coefficients)
        if self.by_task:
            return {"features": (len(self.features), None), "coefficients": (groups,), "sd": self.sd.shape}
        return {"features": (len(self.features),), "coefficients": (groups, None), "sd": self.sd.shape}


class ArmLinear(_LinearMetric):
    """A Gaussian metric whose mean is linear in the arms' features, so that each sample informs every arm.

    Args:
        features: [arm, d].
        coefficients: [d] or [task, d]. An `Experiment` needs none.
        sd: The standard deviation: a number, [arm] or [task, arm].
        name: What reports and tables call the metric.

    Examples:
        >>> import cbai_opt as cb
        >>> doses = [[1, dose, dose**2] for dose in (0, 0.25, 0.5, 0.75, 1)]
        >>> cb.Instance(cb.Maximize(cb.ArmLinear(doses, [0, 2.4, -2]))).best_arms
        ('3',)
    """

    by_task = False

    def _model_class(self) -> type[Model]:
        return ArmLinearModel


class TaskLinear(_LinearMetric):
    """A Gaussian metric whose mean is linear in the tasks' features, so that tasks share samples.

    Args:
        features: [task, d].
        coefficients: [arm, d]. An `Experiment` needs none.
        sd: The standard deviation: a number, [arm] or [task, arm].
        name: What reports and tables call the metric.

    Examples:
        >>> import cbai_opt as cb
        >>> reward = cb.TaskLinear([[1, 0], [0, 1], [1, 1]], [[1.0, 0.0], [0.0, 2.0]])
        >>> cb.Instance(cb.Maximize(reward)).best_arms
        ('1', '2', '2')
    """

    by_task = True

    def _model_class(self) -> type[Model]:
        return TaskLinearModel


def _whiten(features: Floats) -> Floats:
    """The same rows in a basis with orthonormal columns. Near-collinear ones need the accurate product."""
    scaled = np.ldexp(features, -binary_exponents(features, axis=0))  # Exact, where a division would round.
    sizes = np.abs(scaled).max(axis=0)
    sizes[sizes == 0] = 1.0
    _, values, basis = np.linalg.svd(scaled / sizes, full_matrices=False)
    kept = values > RANK_THRESHOLD * values[0]
    return accurate_product(scaled, basis[kept].T / values[kept] / sizes[:, None])


class _LinearModel(Model):
    """What the two linear models share. They differ only in which cells form a group (see `kernel`)."""

    separable, pairwise = True, False

    def __init__(self, measures: Measures, layout: Layout) -> None:
        super().__init__(measures, layout)
        available = layout.available
        self._refuse_quantiles()
        self.metrics = cast(tuple[_LinearMetric, ...], measures.metrics)
        features = self.metrics[0].features
        for name, metric in zip(measures.names, self.metrics, strict=True):
            if not np.array_equal(metric.features, features):
                raise InputError(f"{name} has other features than {measures.names[0]}. Give all metrics the same.")
        present = available.T if self.couples_tasks else available
        self._check_sizes(features, groups=len(present))

        # Groups that have the same rows available share a basis.
        patterns, pattern_of = np.unique(present, axis=0, return_inverse=True)
        whitened = [_whiten(features * pattern[:, None]) for pattern in patterns]
        ranks = np.array([block.shape[1] for block in whitened])
        padded = [np.pad(block, [(0, 0), (0, max(ranks.max(), 1) - block.shape[1])]) for block in whitened]
        self.features = np.stack(padded)[pattern_of.ravel()]
        self.ranks = ranks[pattern_of.ravel()]
        self.sds = self._spread([metric.sd for metric in self.metrics])

        self.means, self.given_means = np.zeros(self.shape), None
        given = [metric.coefficients for metric in self.metrics if metric.coefficients is not None]
        if len(given) == len(self.metrics):
            self.given_means = self._spread([self._product(features, c) for c in given])
            magnitudes = self._spread([self._product(np.abs(features), np.abs(c)) for c in given])
            self.means = self.measures.snap_ties(self.given_means * measures.signs, magnitudes)

    def _check_sizes(self, features: Floats, groups: int) -> None:
        tasks, arms, _ = self.shape
        dimensions = min(features.shape)
        sharing, together = arms * self.layout.width, dimensions * self.layout.width
        if self.couples_tasks:
            sharing *= tasks
            together *= groups
        checks.within_limit("cells that share linear coefficients", sharing)
        checks.within_limit("linear coefficients that are estimated together", together)
        checks.within_limit("array entries", groups * dimensions * max(len(features), 3 * dimensions))

    def _product(self, features: Floats, coefficients: Floats) -> Floats:
        """The means, [task, arm]."""
        by_row = accurate_product(features, np.atleast_2d(coefficients).T)
        return by_row if self.couples_tasks else by_row.T

    def _kernel_at(self, means: Floats, learns: bool) -> LinearKernel:
        groups, rows, dimensions = self.features.shape
        return LinearKernel(
            self.layout,
            means,
            self.couples_tasks,
            self.features,
            self.ranks,
            self.sds,
            sums=np.zeros(self.shape),
            factors=np.zeros((groups, self.shape[2], 3 if learns else 1, dimensions, dimensions)),
            factored_at=np.full(self.shape, -1.0),
            learns=learns,
            solved=np.zeros((2, dimensions)),
            alternative_size=rows * (self.shape[2] + 1),
        )

    def kernel(self) -> LinearKernel:
        return self._kernel_at(self.means, False)

    def clairvoyant(self) -> LinearKernel:
        return self._kernel_at(self.means, True)

    def blank(self, seen: tuple[Integers, Floats] | None = None) -> LinearKernel:
        return self._kernel_at(np.zeros(self.shape), True)

    def draw(self, rng: np.random.Generator, arms: Integers, size: int) -> Floats:
        means, sds = (values.reshape(-1, 1, self.shape[2])[arms] for values in (self.means, self.sds))
        return means + sds * rng.standard_normal((len(arms), size, self.shape[2]))

    def covariances(self) -> Floats:
        return self.sds[..., None] ** 2 * np.eye(self.shape[2])

    def klinf(self, task: int, arm: int, target: Floats) -> float:
        return float((((target - self.means[task, arm]) / self.sds[task, arm]) ** 2).sum() / 2)

    def _conic_forms(self) -> ModuleType:
        from . import conic

        return conic

    def _cones_of_a_star(self) -> int:
        _, rows, dimensions = self.features.shape
        return int(np.prod(self.shape)) * rows * (1 + dimensions // 4) * (1 + self.couples_tasks)

    def assumptions(self) -> list[Assumption]:
        return [assume(Assumes.LINEAR_MEANS), assume(Assumes.GAUSSIAN_NOISE)]

    def content(self, with_means: bool) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        each = []
        for metric in self.metrics:
            keys = {}
            if with_means and metric.coefficients is not None:
                keys["coefficients"] = metric.coefficients.tolist()
            keys["sd"] = metric.sd.tolist()
            each.append(keys)
        return {"features": self.metrics[0].features.tolist()}, each


class ArmLinearModel(_LinearModel):
    """Each task has coefficients of its own, which its arms share."""

    name = "linear-arms"


class TaskLinearModel(_LinearModel):
    """Each arm has coefficients of its own, which its tasks share."""

    name, couples_tasks = "linear-tasks", True
