"""One-parameter exponential families: KL divergence, variance and mixture regret, in raw units.

`parameter` is a Gaussian's sd or a gamma's shape. The exponential is the gamma of shape 1.
`family` is one of the codes below or, for a user's own, the `Family` itself.
"""

import math
from typing import Any

import numpy as np

from ..._compiled import compiled, inlined, interpreted_as
from ..formulas import PRIOR_SAMPLES, coin_regret, log_excess, normal_mixture

GAUSSIAN, BERNOULLI, POISSON, GAMMA, OWN = range(5)


@interpreted_as(lambda family, *means: np.float64(family._divergence(*means)))
def _own_divergence(family: Any, mean: float, shift: float, target: float) -> float:
    return np.nan


@interpreted_as(lambda family, mean: family._variances(mean))
def _own_variance(family: Any, mean: float) -> float:
    return np.nan


@interpreted_as(lambda family: family.domain)
def _own_ends(family: Any) -> tuple[float, float]:
    return np.nan, np.nan


@compiled
def ends(family: int) -> tuple[float, float]:
    """The least and the greatest mean."""
    if family == GAUSSIAN:
        return -np.inf, np.inf
    if family == BERNOULLI:
        return 0.0, 1.0
    if family in (POISSON, GAMMA):
        return 0.0, np.inf
    return _own_ends(family)


@compiled
def _poisson_divergence(mean: float, shift: float, target: float) -> float:
    if target <= 0:
        return 0.0 if mean == 0 and target == 0 else np.inf
    if mean < 1e-300 * target:
        return shift
    if shift < -0.5 * mean:
        return shift - mean * math.log(target / mean)
    return mean * log_excess(shift / mean)


@inlined
def divergence(family: int, parameter: float, mean: float, shift: float, target: float) -> float:
    """d(mean, target). The shift is target - mean: either may have digits that the other has lost."""
    if family == GAUSSIAN:
        return 0.5 * (shift / parameter) * (shift / parameter)
    if family == BERNOULLI:
        complement = 1 - mean - shift if shift < 0 else 1 - target
        return _poisson_divergence(mean, shift, target) + _poisson_divergence(1 - mean, -shift, complement)
    if family == POISSON:
        return _poisson_divergence(mean, shift, target)
    if family == GAMMA:
        return parameter * _poisson_divergence(target, -shift, mean) / target if target > 0 else np.inf
    return _own_divergence(family, mean, shift, target)


@compiled
def variance(family: int, parameter: float, mean: float) -> float:
    if family == GAUSSIAN:
        return parameter * parameter
    if family == BERNOULLI:
        return mean * (1 - mean)
    if family == POISSON:
        return mean
    if family == GAMMA:
        return mean * mean / parameter
    return _own_variance(family, mean)


@compiled
def _log_gamma_normaliser(shape: float) -> float:
    return math.lgamma(shape) + shape - shape * math.log(shape)


@compiled
def mixture(family: int, parameter: float, mean: float, count: float) -> tuple[float, float]:
    """(n, r) such that some martingale is at least exp(n d(mean, truth) - r). See docs/proofs.md.

    A user's own family gets the Gaussian's, which holds for it only approximately.
    """
    if count == 0:
        return 0.0, 0.0
    total = count * mean
    if family == BERNOULLI:
        return count, coin_regret(count, total)
    if family == POISSON:
        rung = np.rint(math.log(count / (total + 1)))  # The exponential prior of rate e^rung suits the data.
        weight = 2 / (3 * (abs(rung) + 1) * (abs(rung) + 2))
        best = total * math.log(mean) - total if total > 0 else 0.0
        marginal = rung + math.lgamma(total + 1) - (total + 1) * math.log(count + math.exp(rung))
        return count, best - marginal - math.log(weight)
    if family == GAMMA:
        shape = parameter * count + 1
        regret = _log_gamma_normaliser(parameter) - _log_gamma_normaliser(shape) + (1 + parameter) / (2 * shape)
        return count - 1, regret
    return normal_mixture(count, 1, PRIOR_SAMPLES)
