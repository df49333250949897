"""Questions beyond the best arm, for the benchmarks that ask them."""

import itertools

import numpy as np

import cbai_opt as cb


def questions_on(y, cost) -> dict[str, tuple]:
    gain = y["1"] - y["2"]
    return {
        "best arm": (cb.Maximize(y), [cost <= 0.5]),
        "best, with a control": (cb.Maximize(y), [cost <= 1.05 * cost["2"] + 0.08]),
        "top 2": (cb.Top(2, cb.Maximize(y)), [cost <= 0.5]),
        "near-best": (cb.NearBest(cb.Maximize(y), 0.075), [cost <= 0.5]),
        "Pareto": (cb.Pareto(cb.Maximize(y), cb.Minimize(cost)), []),
        "all feasible": (cb.AllFeasible(), [cost <= 0.5]),
        "any feasible": (cb.AnyFeasible(), [y >= 0.56, cost <= 0.5]),
        "which": (cb.Which({"first": gain >= 0, "second": gain < 0}), []),
    }


def ahead(arm: int, other: int, metric: int) -> tuple[dict, float]:
    return {(arm, metric): 1, (other, metric): -1}, 0.0


def top_ten(arms: int) -> tuple:
    means = np.linspace(5, 0, arms)[:, None]
    terms = [[ahead(j, i, 0)] for i in range(10) for j in range(10, arms)]
    return means, terms, lambda y: (cb.Top(10, cb.Maximize(y)), [])


def pareto_set(arms: int) -> tuple:
    means = np.random.default_rng(0).normal(size=(arms, 2)) * 3
    front = [i for i in np.argsort(-means[:, 0]) if not (means > means[i]).all(axis=1).any()]
    terms = [[ahead(k, i, 0), ahead(k, i, 1)] for i in front for k in range(arms) if k != i]
    for j in sorted(set(range(arms)) - set(front)):
        terms += [[ahead(j, front[0], 0)], [ahead(j, front[-1], 1)]]
        terms += [[ahead(j, right, 0), ahead(j, left, 1)] for left, right in itertools.pairwise(front)]
    return means, terms, lambda y, z: (cb.Pareto(cb.Maximize(y), cb.Maximize(z)), [])


# Each gives the means [arm, metric], the terms as a plain program states them, and the question as we do.
LARGE_QUESTIONS = {"top 10": top_ten, "Pareto set": pareto_set}
