"""Inputs that break comparable tools."""

import itertools
import math

import numpy as np
import pytest
from helpers import METHODS, ROOT, ROW_MODELS, time_of

import cbai_opt as cb


def decide(columns, threshold="proven", **question):
    return cb.decide(columns, arm="arm", maximize="y", threshold=threshold, **question)


@pytest.mark.parametrize("threshold", ["proven", "heuristic"])
@pytest.mark.parametrize("model", ROW_MODELS)
def test_tiny_logs_continue_with_a_reason(model, threshold):
    for columns, task in (
        ({"arm": ["a", "b"], "y": [1.5, 900.0]}, None),
        ({"arm": list("aaabbb"), "y": [0, 0, 0, 1, 1, 1]}, None),
        (
            {"arm": list("abb") * 200, "task": list("xxy") * 200, "y": np.tile([0.0, 9, 9], 200) + np.arange(600) % 2},
            "task",
        ),
    ):
        status = decide(columns, threshold, model=model, task=task)
        assert not status.stop
        assert status.reason


def test_no_conversions_is_a_named_tie():
    columns = {"arm": list("ab") * 50, "y": [0] * 100}
    status = decide(columns)
    assert (status.stop, status.remaining) == (False, math.inf)
    assert '"a" and "b" tie' in status.reason
    assert cb.solve(cb.from_data(columns, arm="arm", maximize="y")).characteristic_time == math.inf


@pytest.mark.parametrize("model", ROW_MODELS)
@pytest.mark.parametrize("rows", [30, 298])
def test_no_errors_in_few_rows_certifies_nothing(model, rows):
    columns = {"arm": ["a"] * rows, "y": np.arange(rows), "error": [0] * rows}
    assert not decide(columns, subject_to=["error <= 0.01"], model=model).stop


def test_a_rare_failure_is_not_missed():
    instance = cb.Instance(cb.Maximize(cb.Gaussian([1.0, 0.0])), [cb.Bernoulli([0.02, 0.001]) <= 0.01])
    result = cb.simulate(instance, delta=0.05, runs=300)
    assert result.undecided == 0
    assert result.error_interval[1] <= 0.05


@pytest.mark.parametrize("means", sorted(set(itertools.permutations([1.0, 1.0, 0.0]))))
def test_a_tie_in_every_order(means):
    instance = cb.Instance(cb.Maximize(cb.Gaussian(means)))
    solution = cb.solve(instance)
    assert solution.characteristic_time == math.inf
    assert solution.best_arms == (str(means.index(1.0) + 1),)
    assert "tie" in solution.cause
    assert cb.simulate(instance, runs=3, max_samples=500).undecided == 3


def test_a_mean_on_its_limit():
    columns = {"arm": ["a"] * 10, "y": range(10), "cost": [0.1, 0.2, 0.6] * 3 + [0.3]}
    for model in ROW_MODELS:
        instance = cb.from_data(columns, arm="arm", maximize="y", subject_to="cost <= 0.3", model=model)
        assert "on the limit" in cb.solve(instance).cause


def test_minimising_with_a_lower_limit():
    instance = cb.Instance(cb.Minimize(cb.Gaussian([100, 120], 10)), [cb.Gaussian([0.7, 0.9]) >= 0.8])
    negated = cb.Instance(cb.Maximize(cb.Gaussian([-100, -120], 10)), [cb.Gaussian([-0.7, -0.9]) <= -0.8])
    assert instance.best_arms == ("2",)
    assert time_of(instance) == pytest.approx(time_of(negated), rel=1e-12)


def test_names_that_look_like_other_things(tmp_path):
    (tmp_path / "log.csv").write_text("arm,y\n1,1\n01,2\n1.0,3\nNA,4\nNone,5\n")
    instance = cb.from_data(tmp_path / "log.csv", arm="arm", maximize="y")
    assert set(instance.arms) == {"1", "01", "1.0", "NA", "None"}
    assert instance.best_arms == ("None",)
    assert 'Best arm: "None"' in str(cb.solve(instance))


def test_nan_and_empty_cells():
    instance = cb.from_data({"arm": list("aabb"), "y": [1, None, 0, 2]}, arm="arm", maximize="y")
    assert "1 more were left out" in str(instance)
    experiment = cb.Experiment(instance)
    with pytest.raises(cb.InputError, match="row 2"):
        experiment.tell({"arm": ["a", "b"], "y": [1.0, math.nan]}, batch_id=1)
    assert experiment.status().samples == 0
    experiment.tell({"arm": ["a"], "y": [1.0]}, batch_id=1)


@pytest.mark.parametrize("method", METHODS)
def test_the_best_mean_is_infeasible_and_then_all_are(method):
    def solved(means):
        reward, cost = cb.JointGaussian(means, np.eye(2))
        return cb.solve(cb.Instance(cb.Maximize(reward), [cost <= 1]), method=method)

    some, none = solved([[10, 2], [0, 0]]), solved([[1, 2], [0, 3]])
    assert (some.best_arms, none.best_arms) == (("2",), (None,))
    assert (some.characteristic_time, none.characteristic_time) == pytest.approx((4, 2.5))
    assert none.weights[0] == pytest.approx([0.8, 0.2])


@pytest.mark.parametrize(("scale", "offset"), [(1e8, 0), (1e-8, 0), (1, 1e9)])
def test_extreme_units(scale, offset):
    instance = cb.Instance(cb.Maximize(cb.Gaussian([scale + offset, offset], scale)))
    rows = {"arm": list("aaabbb"), "y": np.array([0, 1, 2, -1, 0, 1]) * scale + offset}
    for each in (instance, cb.from_data(rows, arm="arm", maximize="y", model="independent")):
        assert [time_of(each, method) for method in METHODS] == pytest.approx([8, 8], rel=1e-10)


def test_a_large_first_batch_and_late_reversed_results():
    structure = cb.Instance(cb.Maximize(cb.Gaussian(name="y")), arms=list("abcd"))
    first, second = cb.Experiment(structure), cb.Experiment(structure)
    assert first.ask(1000).ravel().tolist() == [250] * 4
    rows = [{"arm": "abcd"[i % 4], "y": y} for i, y in enumerate(np.random.default_rng(0).normal(size=1000))]
    first.tell(rows)
    for start in range(900, -1, -100):
        second.tell(rows[start : start + 100][::-1])
    assert first.status().to_dict() == second.status().to_dict() == first.status().to_dict()
    assert "the chance of a wrong answer is at most" in str(first.status())
    assert "proven threshold of" in str(first.status())


@pytest.mark.parametrize("method", METHODS)
def test_a_tolerance_and_costs(method):
    assert time_of(cb.Instance(cb.Maximize(cb.Gaussian([1, 1]), tolerance=0.1)), method) == pytest.approx(800)
    solution = cb.solve(cb.Instance(cb.Maximize(cb.Gaussian([1, 0])), sample_cost=[1, 4]), method=method)
    assert (solution.characteristic_cost, solution.characteristic_time) == pytest.approx((18, 9))
    assert solution.weights.ravel() == pytest.approx([2 / 3, 1 / 3])


@pytest.mark.parametrize("method", METHODS)
def test_degenerate_questions(method):
    lone = cb.Instance(cb.Maximize(cb.Gaussian([1.0])))
    assert (time_of(lone, method), cb.solve(lone).weights.tolist()) == (0, [[[1.0]]])
    assert cb.simulate(lone, runs=2).undecided == 0
    for limit in (0, 1):
        with pytest.raises(cb.InputError, match="strictly between 0 and 1"):
            cb.Instance(lone.objective, [cb.Bernoulli([0.5]) <= limit])
    assert time_of(cb.Instance(cb.Maximize(cb.ArmLinear([[1, 0], [0, 0]], [1, 1]))), method) == pytest.approx(2)
    assert "tie" in cb.solve(cb.Instance(cb.Maximize(cb.ArmLinear([[1, 2], [1, 2]], [1, 1]))), method=method).cause


def test_the_docs_warn_of_drift():
    assert "## If the arms drift" in (ROOT / "docs" / "experiments.md").read_text(encoding="utf-8")
