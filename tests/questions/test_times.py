"""H* for every question, against independent solvers, closed forms and the star's own formulas."""

import json
import math

import cvxpy as cp
import numpy as np
import pytest
from helpers import KNOWN, METHODS, ROOT, one_random, time_of

import cbai_opt as cb

CASES = sorted((ROOT / "tests" / "questions" / "cases").glob("*.toml"))
MODELS = ("independent", KNOWN, "linear-arms", "linear-tasks", "nonparametric")
FINDS = ("best", "top", "near-best", "feasible", "any", "pareto", "which")


def gaussians(question, *columns, **options):
    metrics = [cb.Gaussian(column) for column in columns]
    return cb.Instance(question(*metrics), **({"sampling": "per-arm"} | options))


def pareto(*metrics):
    return cb.Pareto(*map(cb.Maximize, metrics))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_both_methods_land_in_the_bracket(path, tmp_path):
    expected, instance = json.loads(path.with_suffix(".expected.json").read_text()), cb.load(path)
    for method in METHODS:
        assert expected["lower"] * (1 - 1e-9) <= time_of(instance, method) <= expected["upper"] * (1 + 1e-9)
    solution = cb.solve(instance, method="conic")
    assert solution.diagnostics["solver_value"] == pytest.approx(solution.characteristic_time, rel=1e-5)
    assert solution.to_dict()["selected"] == list(map(list, instance.selected)) == expected["selected"]
    assert cb.evidence(instance, solution.weights).value == pytest.approx(1 / solution.characteristic_time, rel=1e-8)
    cb.save(instance, tmp_path / "again.toml")
    assert cb.load(tmp_path / "again.toml").to_dict() == instance.to_dict()


@pytest.mark.parametrize("path", CASES[::3], ids=lambda path: path.stem)
def test_the_program_is_solved_by_cvxpy_alone(path):
    instance = cb.load(path)
    program = cb.program(instance)
    assert program.problem.is_dcp()
    assert program.problem.solve(cp.CLARABEL) == pytest.approx(time_of(instance), rel=1e-4)
    assert len(program.terms) == program.evidence.size


FRONT = ([1, 0.6, 0.2, 0.4], [0.1, 0.7, 1.1, 0.3])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("instance", "time"),
    [
        (gaussians(lambda y: cb.Top(2, cb.Maximize(y)), [1, 0.85, 0.8, 0.7]), 3345.729),
        (gaussians(lambda y: cb.Top(2, cb.Maximize(y)), [1, 0.8, 0.6, 0.5, 0.1]), 247.063448),
        (gaussians(pareto, *FRONT), 228.55067),
        (gaussians(pareto, *FRONT, sampling="per-metric"), 308.20375),
        (gaussians(pareto, *[[0.25, -0.25]] * 3, *[[-0.25, 0.25]] * 3), 32 / 3),
        (cb.Instance(cb.AnyFeasible(), [cb.Gaussian([0, 0, 0, 0, 1]) >= 0.5]), 8),
    ],
)
def test_published_values(instance, time, method):
    assert time_of(instance, method) == pytest.approx(time, rel=2e-7)


@pytest.mark.parametrize("seed", range(3))
def test_one_claim_against_its_negation(seed):
    means, weights = np.random.default_rng(seed).normal(size=(2, 5))
    y = cb.Gaussian(means)
    claim = sum(weight * y[str(arm)] for arm, weight in enumerate(weights, 1)) >= 0
    instance = cb.Instance(cb.Which({"yes": claim, "no": ~claim}))
    assert time_of(instance) == pytest.approx(2 * np.abs(weights).sum() ** 2 / (weights @ means) ** 2, rel=1e-9)
    assert instance.selected == (("yes" if weights @ means >= 0 else "no",),)


def test_the_best_mixture_as_a_choice_among_vertices():
    y = cb.Gaussian([1, 0.5, 0.4, 0.95, 0.8])
    pairs = [(a, b) for a in "125" for b in "345"]
    worth = {a + b: (y[a] + y[b]) / 2 for a, b in pairs}
    claims = {name: cb.all_of(own >= other for other in worth.values()) for name, own in worth.items()}
    assert time_of(cb.Instance(cb.Which(claims))) == pytest.approx(440.5485, rel=2e-7)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(3))
def test_the_top_one_is_the_best_arm_by_another_route(model, seed):
    """The first has a star's formulas and solver, and the second the general dual and interior-point steps."""
    best = one_random(model, seed, tasks=2, constraints=2)
    top = cb.Instance._of(best._problem.asking(cb.Top(1, best.objective), best.constraints))
    counts = np.random.default_rng(seed).uniform(1, 50, best.weights_shape)
    values = [sorted(term.value for term in cb.evidence(each, counts).terms) for each in (best, top)]
    assert values[1] == pytest.approx(values[0], rel=1e-9)
    assert time_of(top) == pytest.approx(time_of(best), rel=1e-8)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("find", FINDS)
def test_nasty_instances_close(model, find):
    for control in (False, True):
        instance = one_random(model, 11 + control, flavour="nasty", find=find, control=control, tasks=1, arms=4)
        assert time_of(instance) > 0


def test_a_kink_is_closed_by_cutting_planes():
    """Counts that are all zero leave a choice of which arm to raise, and the evidence is not smooth there."""
    y = cb.Poisson([0.0, 0.0, 3.0])
    claim = y["1"] + 2 * y["2"] <= 1
    instance = cb.Instance(cb.Which({"low": claim, "high": ~claim}), sampling="per-arm")
    assert time_of(instance) == pytest.approx(3, rel=1e-8)


@pytest.mark.parametrize("model", MODELS)
def test_costs_and_weight_constraints(model):
    instance = one_random(model, 2, find="top", arms=4, tasks=1, constraints=1, sampling="per-arm")
    costs, free = np.array([1.0, 3, 1, 2]), time_of(instance)
    priced = cb.from_dict(instance.to_dict() | {"sample_cost": costs.tolist()})
    assert free < time_of(priced) < 3 * free
    for method in METHODS:
        equal = time_of(priced, method, weight_constraints=lambda w: [w == 0.25])
        assert equal == pytest.approx(costs.mean() / cb.evidence(priced, 0.25).value, rel=1e-8)


@pytest.mark.parametrize("model", ["gaussian", "nonparametric"])
def test_a_metric_with_two_limits_is_one_set_of_cells(model):
    y = (
        cb.Gaussian([0.3, 0.9])
        if model == "gaussian"
        else cb.Nonparametric([[0, 1]] * 2, None, [[0.7, 0.3], [0.1, 0.9]])[0]
    )
    instance = cb.Instance(cb.AllFeasible(), [y >= 0.2, y <= 0.5])

    def kl(p, q):
        return (p - q) ** 2 / 2 if model == "gaussian" else p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q))

    assert instance.means.shape == (1, 2, 1)
    assert time_of(instance) == pytest.approx(1 / min(kl(0.3, 0.2), kl(0.3, 0.5)) + 1 / kl(0.9, 0.5), rel=1e-9)


def test_the_best_arm_under_the_nonparametric_model_keeps_a_metric_for_each_use():
    (y,) = cb.Nonparametric([[0.1, 0.5], [0.2, 0.9]])
    instance = cb.Instance(cb.Maximize(y), [y <= 0.4])
    assert (instance.means.shape, instance.to_dict()["format"]) == ((1, 2, 2), 2)


def test_gamma_arms_where_they_can_be_certified():
    wait = cb.Gamma([1.0, 1.5, 3.0], shape=2)
    assert time_of(cb.Instance(cb.Top(1, cb.Minimize(wait))), "conic") == pytest.approx(
        time_of(cb.Instance(cb.Minimize(wait))), rel=1e-8
    )
    with pytest.raises(cb.InputError, match="nonparametric"):
        cb.solve(cb.Instance(cb.NearBest(cb.Minimize(wait), 0.7)))


def test_an_empty_term_is_dropped():
    y = cb.Gaussian([1.0, 0.0])
    ahead = y["1"] >= y["2"]
    always = cb.Instance(cb.Which({"either": ahead | ~ahead}))
    assert cb.solve(always).characteristic_time == 0
    # The two metrics move as one, so the first cannot fall below 0 while the second rises above 3.
    a, b = cb.JointGaussian([[1.0, 1.0]], np.ones((2, 2)))
    assert cb.solve(cb.Instance(cb.Which({"fine": (a["1"] >= 0) | (b["1"] <= 3)}))).characteristic_time == 0


def test_with_no_true_claim_the_time_is_infinite():
    y = cb.Gaussian([1.0, 0.0])
    solution = cb.solve(cb.Instance(cb.Which({"second": y["2"] >= y["1"]})))
    assert (solution.characteristic_time, solution.selected) == (math.inf, ((),))
    assert "no answer is correct" in solution.cause


@pytest.mark.parametrize("model", MODELS)
def test_the_alternative_has_the_divergence_that_the_evidence_says(model):
    instance = one_random(model, 5, find="pareto", control=True, arms=3, tasks=1, constraints=1)
    found = cb.evidence(instance, 7)
    for term in found.terms:
        assert (term.divergences * found.counts).sum() == pytest.approx(term.value, rel=1e-9)
        if model != "nonparametric":  # Its other metrics may move more cheaply than they do here.
            klinf = sum(cb.klinf(instance, arm, term.alternative[0, i]) for i, arm in enumerate(instance.arms))
            assert 7 * klinf == pytest.approx(term.value, rel=1e-7)
