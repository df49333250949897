"""Factors of covariance matrices, taken on the correlations so that the metrics' units do not matter."""

import numpy as np

from ..._checks import Floats
from .path import NO_VARIANCE


def correlations(covariance: Floats) -> tuple[Floats, Floats]:
    """The correlation matrices, and the sds, with 1 in place of an sd of zero."""
    units = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
    units = np.where(units > 0, units, 1.0)
    return covariance / units[..., None] / units[..., None, :], units


def square_root(covariance: Floats) -> Floats:
    """F with F F' = covariance, accurate whatever the metrics' units."""
    correlation, units = correlations(covariance)
    values, vectors = np.linalg.eigh(correlation)
    return units[..., None] * vectors * np.sqrt(np.where(values > NO_VARIANCE, values, 0.0))[..., None, :]
