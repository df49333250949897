"""Instances and a sampling rule that are built to make a run stop wrongly, or never. The studies use them too."""

import numpy as np

import cbai_opt as cb


def _skewed(*arms):
    """Each arm is its values on 0 to 1, and their chances."""
    values, chances = zip(*arms, strict=True)
    return cb.Instance(cb.Maximize(cb.Nonparametric([np.array(each) for each in values], [(0, 1)], chances)[0]))


def _near_tie(kind, arms):
    return cb.Instance(cb.Maximize(kind([0.3] * (arms - 1) + [0.30001])))


WRONG_STOP_TRAPS = {
    "near tie, 2 Gaussian arms": _near_tie(cb.Gaussian, 2),
    "near tie, 2 rates": _near_tie(cb.Bernoulli, 2),
    "near tie, 3 Gaussian arms": _near_tie(cb.Gaussian, 3),
    "near tie, 3 rates": _near_tie(cb.Bernoulli, 3),
    "near tie, 10 Gaussian arms": _near_tie(cb.Gaussian, 10),
    "near tie, 10 rates": _near_tie(cb.Bernoulli, 10),
    "near tie, and a poor third arm": cb.Instance(cb.Maximize(cb.Gaussian([0.3, 0.30001, -1.0]))),
    "just outside a tolerance": cb.Instance(cb.Maximize(cb.Bernoulli([0.39999, 0.45]), 0.05)),
    "rare guardrail, just broken": cb.Instance(
        cb.Maximize(cb.Bernoulli([0.8, 0.3])), [cb.Bernoulli([0.01001, 0.001]) <= 0.01]
    ),
    "skewed: a rare prize": _skewed(([0.01, 0.03], [0.5, 0.5]), ([0.0, 1.0], [0.97999, 0.02001])),
    "skewed: a rare loss, 3 arms": _skewed(
        ([0.0, 1.0], [0.05001, 0.94999]), ([0.94, 0.96], [0.5, 0.5]), ([0.5, 1.0], [0.10002, 0.89998])
    ),
}


def freezing_rule(instance):
    """A rule that knows the truth. It leaves a cell alone while its estimate favours a wrong answer enough."""
    model, signs = instance._problem.model, instance._problem.measures.signs
    sds = np.sqrt(np.diagonal(model.covariances(), axis1=2, axis2=3))
    is_best = np.array([[arm == best for arm in instance.arms] for best in instance.best_arms])
    misleading = np.where(is_best, -1.0, 1.0)[..., None]

    def rule(state, rng):
        counts = state.counts.reshape(*is_best.shape, -1)
        luck = misleading * (state.means * signs - model.means) * np.sqrt(counts) / sds
        frozen = (luck > 2.0).reshape(*state.counts.shape, -1).any(axis=-1)
        return np.where(frozen, 1e-9, 1.0)

    return rule


QUESTION_MAKERS = {
    "best": lambda score, cost, limit: cb.Instance(cb.Maximize(score), [cost <= limit]),
    "best, against a control": lambda score, cost, limit: cb.Instance(
        cb.Maximize(score), [cost <= cost["1"] + limit / 4]
    ),
    "top 2": lambda score, cost, limit: cb.Instance(cb.Top(2, cb.Maximize(score)), [cost <= limit]),
    "near the best": lambda score, cost, limit: cb.Instance(
        cb.NearBest(cb.Maximize(score), limit / 8), [cost <= limit]
    ),
    "all feasible": lambda score, cost, limit: cb.Instance(cb.AllFeasible(), [score >= 1.125 * limit, cost <= limit]),
    "any feasible": lambda score, cost, limit: cb.Instance(cb.AnyFeasible(), [score >= 1.25 * limit, cost <= limit]),
    "Pareto": lambda score, cost, limit: cb.Instance(cb.Pareto(cb.Maximize(score), cb.Minimize(cost))),
    "`Which`": lambda score, cost, limit: _beats_all(score),
}


def _beats_all(score):
    arms = [str(number) for number in range(1, score.mean.size + 1)]
    first = cb.all_of(score["1"] >= score[arm] for arm in arms[1:])
    return cb.Instance(cb.Which({"first": first, "another": ~first}))


def tied_losers(ask, count, seed=0):
    """Random instances that can be decided, though their means lie on a coarse grid and so tie in many ways.

    They take turns to be Gaussian, common events and rare events. The limit is on the grid too.
    """
    rng, found = np.random.default_rng(seed), []
    while len(found) < count:
        kind, limit = [(cb.Gaussian, 1.0), (cb.Bernoulli, 0.25), (cb.Bernoulli, 1 / 64)][len(found) % 3]
        arms = rng.integers(4, 7)
        scores, costs = rng.choice([1, 1, 1.25, 1.5], arms), rng.choice([0.5, 0.5, 1, 1.5], arms)
        instance = ask(kind(limit * scores, name="score"), kind(limit * costs, name="cost"), limit)
        if cb.solve(instance, method="direct").characteristic_time < np.inf:
            found.append(instance)
    return found
