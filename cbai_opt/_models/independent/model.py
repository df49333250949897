"""The independent model, as Python sees it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from types import ModuleType
from typing import Any, cast

import numpy as np

from ..._checks import Flags, Floats, Integers
from ..._errors import InputError
from ..._guarantee import Assumes, Assumption, Lacks, Obstacle, assume
from ..._layout import Layout
from ..._measures import Measures
from ..._terms.interface import Terms
from ..._terms.rows import RowTerms
from ..._terms.star import StarTerms
from ..base import FEWEST_ROWS_FOR_A_SPREAD, Model
from ..marginals import COIN, COUNT, NORMAL, OTHER, Marginals
from . import conjugate as _registered  # noqa: F401
from . import families
from .kernel import IndependentKernel
from .metrics import Chance, FamilyMetric
from .own import Family
from .own_checks import check_family, checked_draws, has_log_concave_variance


def _has_closed_form(matrix: Floats, bounds: Floats, spots: Integers, metric: int, metrics: int) -> bool:
    """Whether each row on this metric has its means to itself, and is a limit on one or an overtake of two."""
    is_own = spots % metrics == metric
    if (np.count_nonzero(matrix[:, is_own], axis=0) > 1).any():
        return False
    for row, bound in zip(matrix, bounds, strict=True):
        own, size = np.count_nonzero(row[is_own]), np.count_nonzero(row)
        is_overtake = own == size == 2 and row.sum() == 0 and bound >= 0
        if own > 0 and size > 1 and not is_overtake:
            return False
    return True


def _has_a_margin(terms: Terms, metric: int, metrics: int) -> bool:
    """Whether some row asks one mean of this metric to pass another by more than zero."""
    if isinstance(terms, StarTerms):
        return bool(metric == 0 and terms.tolerances[0] > 0)
    assert isinstance(terms, RowTerms)
    for matrix, bounds, spots in terms.listed():
        if bounds[np.count_nonzero(matrix[:, spots % metrics == metric], axis=1) > 1].any():
            return True
    return False


class IndependentModel(Model):
    """Each metric of each arm is an independent draw from a family with one unknown parameter, its mean."""

    name, separable = "independent", True

    def __init__(self, measures: Measures, layout: Layout) -> None:
        super().__init__(measures, layout)
        self.metrics = cast(tuple[FamilyMetric, ...], measures.metrics)
        self._own = {index: metric for index, metric in enumerate(self.metrics) if isinstance(metric, Family)}
        for own in self._own.values():
            check_family(own)
        self.has_own_family = bool(self._own)
        self._check_limits()
        quantiles = measures.quantiles
        self.families = np.array(
            [families.BERNOULLI if index in quantiles else m.family for index, m in enumerate(self.metrics)]
        )
        self._kernel_families: Any = self.families
        if self._own:
            self._kernel_families = tuple(self._own.get(index, code) for index, code in enumerate(self.families))
        self.parameters = self._spread([metric.parameter for metric in self.metrics])
        self.means, self.given_means = np.zeros(self.shape), None
        given = [metric.mean for metric in self.metrics if metric.mean is not None]
        if len(given) == len(self.metrics):
            self.given_means = self._spread(given)
            for index, constraint in quantiles.items():
                given[index] = self.metrics[index]._chance_below(given[index], constraint)
            self.means = self._spread(given) * measures.signs
        self._kernel = self._kernel_at(self.means)

    def _check_limits(self) -> None:
        """Refuse a quantile that a family lacks or needs, and a limit that its mean could not cross."""
        for index, metric in enumerate(self.metrics):
            if index in self._own and index in self.measures.quantiles:
                raise InputError(
                    f"{self.measures.names[index]} is {metric._title}, which has no quantiles. "
                    "Limit its mean, or add a Bernoulli metric for the event."
                )
            if isinstance(metric, Chance) and index not in self.measures.quantiles:
                name = self.measures.names[index]
                raise InputError(f"{name} is of the family 'chance', which needs a quantile. Give one.")
        for index, limit, _ in self.measures.fixed_limits():
            low, high = self.metrics[index].domain
            if limit.level is None and not low < limit.limit < high:
                raise InputError(
                    f"The limit on {self.measures.names[index]} is {limit.limit:g}, but a "
                    f"{self.metrics[index]._title} mean can only be tested against a limit strictly between "
                    f"{low:g} and {high:g}. Move it inside, or drop it."
                )

    @cached_property
    def _not_convex(self) -> Integers:
        """The metrics whose divergence need not be convex in the alternative mean."""
        return np.flatnonzero(~np.isin(self.families, (families.GAUSSIAN, families.BERNOULLI, families.POISSON)))

    def lacks_conic_form(self, terms: Terms) -> str:
        if self._own:
            return "A Family of your own has no DCP form."
        if isinstance(terms, RowTerms) and len(self._not_convex):
            return "Under this question, a gamma or exponential metric has no DCP form."
        return ""

    def check_terms(self, terms: Terms) -> None:
        """Such a metric is safe only in the rows that `conjugate` settles by a closed form."""
        for metric, own in self._own.items():
            if _has_a_margin(terms, metric, self.shape[2]) and not has_log_concave_variance(own):
                raise InputError(
                    f"{self.measures.names[metric]} is {own._title}, whose variance is not log-concave, so a tolerance "
                    "or a margin between two of its means cannot be certified. Leave that out."
                )
        if not isinstance(terms, RowTerms):
            return
        for metric in self._not_convex:
            if not all(_has_closed_form(*term, metric, self.shape[2]) for term in terms.listed()):
                self.check_takes_any_rows([metric])

    def check_takes_any_rows(self, metrics: Iterable[int]) -> None:
        for metric in np.intersect1d(self._not_convex, list(metrics)).astype(int).tolist():
            raise InputError(
                f"{self.measures.names[metric]} is {self.metrics[metric]._title}, and that family's divergence "
                "need not be convex in the mean, so this question about it cannot be certified. Use the "
                "nonparametric model, or take the metric as Gaussian."
            )

    def _kernel_at(self, means: Floats) -> IndependentKernel:
        metrics, signs = self.shape[2], self.measures.signs
        sums, moved = np.zeros(self.shape), np.zeros((2, metrics))
        return IndependentKernel(
            self.layout, means, self._kernel_families, signs, self.parameters, sums, moved, 2 * metrics
        )

    def kernel(self) -> IndependentKernel:
        return self._kernel

    def blank(self, seen: tuple[Integers, Floats] | None = None) -> IndependentKernel:
        return self._kernel_at(np.zeros(self.shape))

    def marginals(self, kernel: IndependentKernel) -> Marginals:
        kinds = np.full(self.shape[2], OTHER)
        kinds[self.families == families.GAUSSIAN] = NORMAL
        kinds[self.families == families.BERNOULLI] = COIN
        kinds[self.families == families.POISSON] = COUNT
        return Marginals(kinds, self.parameters, np.minimum(kernel.signs, 0.0), np.maximum(kernel.signs, 0.0))

    def draw(self, rng: np.random.Generator, arms: Integers, size: int) -> Floats:
        samples = np.empty((len(arms), size, self.shape[2]))
        shape = samples.shape[:2]
        for metric, (family, sign) in enumerate(zip(self.families, self.measures.signs, strict=True)):
            mean = sign * self.means.reshape(-1, self.shape[2])[arms, metric, None]
            parameter = self.parameters.reshape(-1, self.shape[2])[arms, metric, None]
            if family == families.GAUSSIAN:
                raw = mean + parameter * rng.standard_normal(shape)
            elif family == families.BERNOULLI:
                raw = rng.random(shape) < mean
            elif family == families.POISSON:
                raw = rng.poisson(mean, shape)
            elif family == families.OWN:
                raw = np.array([checked_draws(self._own[metric], rng, each, size) for each in mean.ravel().tolist()])
            else:
                raw = np.maximum(rng.standard_gamma(parameter, shape), 1e-100) * mean / parameter
            samples[..., metric] = sign * raw
        return samples

    def covariances(self) -> Floats:
        return self.stated_variances(self.means)[..., None] * np.eye(self.shape[2])

    def klinf(self, task: int, arm: int, target: Floats) -> float:
        means, ends = self.measures.signs * self.means[task, arm], self.measures.signs * target
        return sum(
            map(families.divergence, self._kernel_families, self.parameters[task, arm], means, ends - means, ends)
        )

    def quantile_slopes(self, metric: int) -> tuple[Floats | float, Floats | float]:
        own, constraint = self.metrics[metric], self.measures.quantiles[metric]
        return own._chance_slopes(cast(Floats, own.mean), constraint)

    def _conic_forms(self) -> ModuleType:
        from . import conic

        return conic

    def assumptions(self) -> list[Assumption]:
        listed = [assume(Assumes.OWN_FAMILY_IS_GAUSSIAN, own._title) for own in self._own.values()]
        for index, (name, metric) in enumerate(zip(self.measures.names, self.metrics, strict=True)):
            if index in self.measures.quantiles:
                continue
            if metric.parameter_name:
                listed.append(assume(Assumes.FAMILY_WITH_PARAMETER, name, metric._title, metric.parameter_name))
            else:
                listed.append(assume(Assumes.FAMILY, name, metric._title))
        return listed

    def admits(self, metric: int, values: Floats) -> tuple[Flags, str]:
        return self.metrics[metric]._admits(values)

    def obstacles(self, kernel: IndependentKernel, counts: Floats) -> list[Obstacle]:
        fewest = counts.reshape(*self.shape[:2], -1)[self.layout.available].min()
        has_estimated_sd = any(metric.estimated and metric.parameter_name for metric in self.metrics)
        if has_estimated_sd and fewest < FEWEST_ROWS_FOR_A_SPREAD:
            return [Obstacle(Lacks.ROWS_FOR_AN_SD, rows=FEWEST_ROWS_FOR_A_SPREAD)]
        return []

    def known_ends(self) -> Floats:
        ends = np.sort(np.outer([0.0, 1.0], self.measures.signs), axis=0)
        return np.where(self.families == families.BERNOULLI, ends, np.nan)

    def gaussian_metrics(self) -> list[int]:
        return np.flatnonzero(self.families == families.GAUSSIAN).tolist()

    def stated_variances(self, means: Floats) -> Floats:
        raw = means * self.measures.signs
        variances = [
            families.variance(family, self.parameters[..., metric], raw[..., metric])  # type: ignore[arg-type]
            for metric, family in enumerate(self._kernel_families)
        ]
        return self._spread(variances)

    def content(self, with_means: bool) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        return {}, [metric._content(with_means) for metric in self.metrics]
