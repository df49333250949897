import math
import pickle
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest
from helpers import METHODS, MODELS, UNKNOWN, edited, one_random, tables, time_of, with_means

import cbai_opt as cb
from cbai_opt._solvers import optimum


def gaussians(means, tolerance=0.0, **options):
    return cb.Instance(cb.Maximize(cb.Gaussian(means), tolerance), **options)


def test_the_first_example():
    reward = cb.Gaussian([1.0, 0.8, 1.2, 0.9], sd=1.0, name="reward")
    risk = cb.Gaussian([0.4, 0.4, 1.203, 2.045], sd=1.0, name="risk")
    solution = cb.solve(cb.Instance(cb.Maximize(reward), [risk.quantile(0.9) <= 2.04]))
    assert solution.characteristic_time == pytest.approx(285.162, abs=1e-3)
    assert solution.weights.shape == (1, 4, 2)
    assert solution.weights.sum() == pytest.approx(1)
    assert (solution.best_arms, solution.method) == (("1",), "conic")
    assert solution.lower_bound(0.05) == pytest.approx(285.162 * 0.9 * math.log(19), rel=1e-5)
    assert "P(risk <= 2.04) >= 0.9" in str(solution)
    assert pickle.loads(pickle.dumps(solution)).to_dict() == solution.to_dict()
    with pytest.raises(AttributeError):
        solution.method = "direct"
    with pytest.raises(TypeError):
        solution.diagnostics["status"] = "optimal"


def test_direct_loads_no_cvxpy():
    solving = "cb.solve(cb.example('risk-gaussian'), method='direct')"
    code = f"import sys, cbai_opt as cb; {solving}; print('cvxpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


@pytest.mark.parametrize("spoil", ["counts", "multipliers", "nan"])
def test_a_bad_plan_is_reported_with_its_true_width(monkeypatch, spoil):
    honest = optimum.solve_directly

    def spoiled(*arguments):
        plan, *rest = honest(*arguments)
        plan.counts[0] *= {"counts": 1.5, "nan": np.nan}.get(spoil, 1)
        plan.multipliers[..., 1] *= 3 if spoil == "multipliers" else 1
        return plan, *rest

    instance = gaussians([1.0, 0.5, 0.4])
    truth = time_of(instance)
    monkeypatch.setattr(optimum, "solve_directly", spoiled)
    with pytest.warns(cb.CertificateWarning):
        low, high = cb.solve(instance, method="direct").certified_interval
    assert low <= truth <= high
    assert low < 0.999 * high


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("model", MODELS)
def test_ties_are_infinite_until_there_is_a_tolerance(model, method):
    for reward, cost, named in (([0.5, 0.5], [0.25, 0.25], '"1" and "2"'), ([0.75, 0.5], [0.5, 0.25], "limit of cost")):
        solution = cb.solve(with_means(model, reward, cost), method=method)
        assert solution.certified_interval == (math.inf, math.inf)
        assert named in solution.cause
        assert "tolerance" in solution.cause
        assert solution.to_dict()["characteristic_time"] is None
        assert np.ptp(solution.weights) == 0
        assert time_of(with_means(model, reward, cost, tolerance=0.1), method) < math.inf


def test_a_tolerance_takes_the_easiest_correct_answer():
    cost = cb.Gaussian([0.49, -1.5])  # The best arm is so near its limit that the other is easier to vouch for.
    instance = cb.Instance(cb.Maximize(cb.Gaussian([1.0, 0.98]), tolerance=0.2), [cost <= 0.5])
    solution = cb.solve(instance)
    assert (solution.best_arms, solution.answers) == (("1",), ("2",))
    assert solution.characteristic_time == pytest.approx(8 / 0.18**2 + 2 / 2**2)
    assert cb.evidence(instance, solution.weights).value == pytest.approx(1 / solution.characteristic_time)
    assert "Asymptotic" in str(solution)


@pytest.mark.parametrize("family", ["gaussian", "bernoulli", "poisson", "exponential", "gamma"])
@pytest.mark.parametrize("goal", ["maximize", "minimize"])
def test_the_conic_forms_hold_with_tolerances(family, goal):
    def loosen(content):
        for table in tables(content):
            table["tolerance"] = 0.05

    instance = edited(one_random("independent", 3, family=family, goal=goal, constraints=1, tasks=1), loosen)
    diagnostics = cb.solve(instance, method="conic").diagnostics
    assert diagnostics["program"] == "exact"
    assert diagnostics["solver_value"] == pytest.approx(time_of(instance), rel=1e-5)


@pytest.mark.parametrize("model", MODELS)
def test_costs_tolerances_and_missing_arms_reach_the_conic_program(model):
    def complicate(content):
        content |= {"sample_cost": [1, 5, 0.2, 2], "available": [[True, True, False, True], [True] * 4]}
        for table in tables(content):
            table["tolerance"] = 0.02

    instance = edited(one_random(model, 5, arms=4, tasks=2, constraints=2), complicate)
    solution = cb.solve(instance, method="conic")
    assert solution.diagnostics["solver_value"] == pytest.approx(time_of(instance), rel=1e-4)
    assert not solution.weights[0, 2].any()


@pytest.mark.parametrize("method", METHODS)
def test_weight_constraints_against_a_closed_form(method):
    instance = gaussians([1.0, 0.0])
    for limits in (lambda w: [w[0, 0, 0] >= 0.8], lambda w: [cp.sum(w[0, 1]) <= 0.2], lambda w: w[0, 1, 0] == 0.2):
        assert time_of(instance, method, weight_constraints=limits) == pytest.approx(2 / (0.8 * 0.2), rel=1e-8)
    assert time_of(instance, method, weight_constraints=lambda w: []) == pytest.approx(8, rel=1e-8)
    assert "forbid" in cb.solve(instance, method=method, weight_constraints=lambda w: [w[0, 1] == 0]).cause


@pytest.mark.parametrize("model", MODELS)
def test_weight_constraints_are_certified_and_agree_with_the_program(model):
    instance = one_random(model, 2, arms=4, tasks=2, constraints=1)

    def limits(w, total=1):
        return [cp.sum(w[0, 3]) >= 0.3 * total, cp.sum(w[1, 0]) <= 0.05 * total]

    solution = cb.solve(instance, method="conic", weight_constraints=limits)
    assert solution.weights[0, 3].sum() >= 0.3 - 1e-9
    assert solution.weights[1, 0].sum() <= 0.05 + 1e-9
    assert solution.diagnostics["solver_value"] == pytest.approx(solution.characteristic_time, rel=1e-4)
    assert time_of(instance, weight_constraints=limits) == pytest.approx(solution.characteristic_time, rel=1e-8)
    assert solution.characteristic_time > time_of(instance)
    if model != UNKNOWN:
        program = cb.program(instance)
        extended = [*program.problem.constraints, *limits(program.counts, cp.sum(program.counts))]
        value = cp.Problem(program.problem.objective, extended).solve("CLARABEL", canon_backend="SCIPY")
        assert value == pytest.approx(solution.characteristic_time, rel=1e-4)


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        (lambda w: [w >= 0.6], "No weights"),
        (lambda w: [cp.sum_squares(w[0]) <= 0.6], "affine"),
        (lambda w: [True], "affine"),
        (lambda w: [w[0, 7] >= 0], "shape"),
    ],
)
def test_bad_weight_constraints(limits, message):
    with pytest.raises(cb.InputError, match=message):
        cb.solve(gaussians([1.0, 0.0]), weight_constraints=limits)


def test_twenty_constraints_list_no_corners():
    for model in MODELS:
        assert time_of(one_random(model, 1, constraints=20, arms=4, tasks=1)) > 0


def test_a_large_linear_instance_grows_its_subsets():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(400, 12))
    reward, cost = (cb.ArmLinear(features, rng.normal(size=12)) for _ in range(2))
    instance = cb.Instance(cb.Maximize(reward), [cost <= 0.5])
    solution = cb.solve(instance, method="conic")
    assert "screened" in solution.diagnostics["program"]
    assert solution.diagnostics["solver_value"] == pytest.approx(time_of(instance), rel=1e-4)
    assert cb.solve(instance).method == "direct"


def test_evidence_gives_each_terms_closest_alternative():
    instance = cb.Instance(cb.Minimize(cb.Gaussian([1.0, 2.0])), [cb.Gaussian([0.0, 3.0], name="cost") <= 1])
    found = cb.evidence(instance, [[3, 4], [1, 2]])
    promote, unseat = found.terms
    assert (promote.kind, promote.arm, unseat.kind, unseat.metric) == ("promote", "2", "unseat", "cost")
    assert (promote.value, unseat.value, found.value) == pytest.approx((3 / 8 + 4, 2, 2))
    assert promote.alternative == pytest.approx(np.array([[[1.25, 0], [1.25, 1]]]))
    assert (promote.divergences * found.counts).sum() == pytest.approx(promote.value)
    assert found.to_dict()["terms"][1]["alternative"] == [[[1, 1], [2, 3]]]
    assert cb.evidence(instance, [[0, 4], [0, 0]]).value == 0
