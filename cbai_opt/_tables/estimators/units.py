"""What a log shows of single units: how their contributions vary together, and the contributions themselves."""

from collections.abc import Sequence

import numpy as np

from ..._checks import Floats
from ..._models.asymptotic import Replay
from ..._stopping.data.moments.central import Summary
from ..._stopping.data.moments.estimates import Estimates
from ..logs.summing import Contributions


def _weights(summary: Summary, estimates: Estimates) -> Floats:
    """[group, quantity]"""
    return np.broadcast_to(estimates.weights, (*summary.blocks, 3)).reshape(-1, 3)


def correlations_of(summary: Summary, estimates: Sequence[Estimates]) -> Floats:
    """[task, arm, measure, measure], within periods. Where the summary does not show them, they are zero."""
    blocks, size = summary.blocks, len(estimates)
    products = np.zeros((blocks.tasks, blocks.arms, size, size))
    if summary.together is not None:
        weights = np.stack([_weights(summary, each) for each in estimates], axis=1)
        second = summary.together.second.reshape(-1, size, 3, size, 3)
        by_group = np.einsum("gmi,gminj,gnj->gmn", weights, second, weights)
        products = by_group.reshape(*blocks, size, size).sum(axis=1)
    squares = np.diagonal(products, axis1=2, axis2=3)
    units = np.sqrt(np.where(squares > 0, squares, np.inf))
    correlations = (products + products.mT) / 2 / units[..., None] / units[..., None, :]
    # Rounding may leave the matrix a little short of positive semidefinite.
    values, vectors = np.linalg.eigh(np.where(np.eye(size, dtype=bool), 1.0, correlations))
    correlations = (vectors * np.maximum(values, 0.0)[..., None, :]) @ vectors.mT
    return (correlations + correlations.mT) / 2


def replay_of(
    units: Contributions, summary: Summary, estimates: Sequence[Estimates], means: Floats, sds: Floats
) -> Replay:
    """Each unit as one sample of its arm, such that the arms have these means and sds [task, arm, measure]."""
    blocks, groups = summary.blocks, units.groups
    flat_arms, arms = blocks.flat_arms[groups], blocks.tasks * blocks.arms
    repeats = np.ones(len(groups)) if units.weights is None else units.weights
    totals = np.bincount(flat_arms, repeats, arms).astype(float)
    counts = np.maximum(totals, 1)
    samples = np.zeros((len(groups), len(estimates)))
    for number, (quantities, moments) in enumerate(zip(units.quantities, summary.metrics, strict=True)):
        weights, own = _weights(summary, estimates[number]), samples[:, number]
        for part, quantity in enumerate(quantities):
            if quantity is not None:
                own += weights[groups, part] * (quantity - moments.mean[groups, part])
        spreads = np.sqrt(np.bincount(flat_arms, repeats * own * own, arms) / counts)
        own *= (sds[..., number].ravel() / np.where(spreads > 0, spreads, np.inf))[flat_arms]
        own += means[..., number].ravel()[flat_arms]
    order = np.argsort(flat_arms, kind="stable")
    return Replay(samples[order], np.cumsum(repeats[order]), np.cumsum(totals) - totals, totals)
