import copy
from pathlib import Path

import numpy as np

import cbai_opt as cb
from cbai_opt._files.metrics import MODEL_NAMES as MODELS

ROOT = Path(__file__).parent.parent
KNOWN, UNKNOWN = "gaussian-known-covariance", "gaussian-unknown-covariance"
METHODS = ("direct", "conic")
REGRET_THRESHOLD = "proven-1"  # The test of evidence less regret, whose margins and stopping times are pinned.
__all__ = ["MODELS"]


def time_of(instance, method="direct", **options):
    solution = cb.solve(instance, method=method, **options)
    low, high = solution.certified_interval
    assert high * (1 - 1e-8) <= low <= solution.characteristic_cost <= high
    return solution.characteristic_cost


def one_random(model, seed, **options):
    return cb.random_instances(1, model=model, seed=seed, **options)[0]


def tables(content):
    return [content["objective"], *content["constraints"]]


def edited(instance, edit):
    content = copy.deepcopy(instance.to_dict())
    edit(content)
    return cb.from_dict(content)


def with_means(model, reward, cost, limit=0.5, tolerance=0.0, sampling=None):
    """Maximise reward subject to cost <= limit, with these means in (0, 1), under any model."""
    reward, cost, arms = np.array(reward), np.array(cost), len(reward)
    if model == "independent":
        metrics = cb.Gaussian(reward, 0.4, name="reward"), cb.Bernoulli(cost, name="cost")
    elif model == "linear-arms":
        metrics = [cb.ArmLinear(np.eye(arms), m, 0.4, name=n) for m, n in ((reward, "reward"), (cost, "cost"))]
    elif model == "linear-tasks":
        metrics = [cb.TaskLinear([[1.0]], m[:, None], 0.4, name=n) for m, n in ((reward, "reward"), (cost, "cost"))]
    elif model == "nonparametric":  # As dependent as two 0/1 metrics can be.
        both = np.minimum(reward, cost)
        chances = np.column_stack([1 - np.maximum(reward, cost), reward - both, cost - both, both])
        metrics = cb.Nonparametric([[[0, 0], [1, 0], [0, 1], [1, 1]]] * arms, None, chances, ["reward", "cost"])
    else:
        covariance = [[0.16, 0.1], [0.1, 0.16]]
        metrics = cb.JointGaussian(np.column_stack([reward, cost]), covariance, model == KNOWN, ["reward", "cost"])
    constraint = (metrics[1] <= limit).with_tolerance(tolerance)
    return cb.Instance(cb.Maximize(metrics[0], tolerance), [constraint], sampling=sampling)


class Normal(cb.Family):
    """A user's copy of the Gaussian family with sd 1."""

    means = (-np.inf, np.inf)

    def kl(self, p, q):
        return (p - q) ** 2 / 2

    def variance(self, mean):
        return 1.0

    def draw(self, rng, mean, size):
        return rng.normal(mean, 1, size)


ROW_MODELS = ("nonparametric", "independent", "gaussian-known-covariance", "gaussian-unknown-covariance")
