"""Simulations and live experiments on any question."""

import math
import pickle
from itertools import pairwise

import numpy as np
import pytest
from helpers import KNOWN, REGRET_THRESHOLD, ROOT, one_random

import cbai_opt as cb


class Ranking(cb.Question):
    def __init__(self, score, tests=None):
        self.score, self.metrics, self.tests = score, [score], tests

    def answers(self, means):
        return [sorted(self.arms, key=means[self.score].get, reverse=True)]

    def claim(self, order):
        return cb.all_of(self.score[a] >= self.score[b] for a, b in pairwise(order))


def questions(y, cost, tolerance=0.0):
    goal, limit = cb.Maximize(y, tolerance), (cost <= 0.5).with_tolerance(tolerance)
    gain = y["2"] - y["1"]
    return {
        "control": (goal, [(cost <= cost["1"]).with_tolerance(tolerance)]),
        "top": (cb.Top(2, goal), [limit]),
        "near-best": (cb.NearBest(goal, 0.25), [limit]),
        "pareto": (cb.Pareto(goal, cb.Minimize(cost, tolerance)), []),
        "feasible": (cb.AllFeasible(), [limit]),
        "any": (cb.AnyFeasible(), [limit]),
        "which": (cb.Which({"up": gain >= -tolerance, "down": gain <= tolerance}), []),
    }


NAMES = list(questions(cb.Gaussian(), cb.Gaussian()))


def instance_of(name, y, cost, tolerance=0.0, sd=0.5):
    metrics = cb.Gaussian(y, sd, name="y"), cb.Gaussian(cost, sd, name="cost")
    return cb.Instance(*questions(*metrics, tolerance)[name], sampling="per-arm")


@pytest.mark.parametrize("name", NAMES)
def test_a_simulation_finds_the_answer_near_the_forecast(name):
    instance = instance_of(name, [0.2, 1.0, 0.5], [0.25, 0.0, 0.9], sd=1.5)
    simulation = cb.simulate(instance, runs=30, delta=0.001)
    assert (simulation.undecided, simulation.error_rate, simulation.guarantee) == (0, 0, "proven")
    assert simulation.mean_stopping_time > simulation.lower_bound
    assert cb.forecast(instance, delta=0.001).samples == pytest.approx(simulation.mean_stopping_time, rel=0.35)
    assert pickle.loads(pickle.dumps(simulation)).to_dict() == simulation.to_dict()


@pytest.mark.parametrize("name", NAMES)
def test_ties_end_once_there_is_a_tolerance(name):
    y = [0.5, 0.5, 0.25 if name == "near-best" else 0.5]
    assert "exactly" in (cause := cb.solve(instance_of(name, y, [0.5] * 3)).cause) or "tie" in cause
    simulation = cb.simulate(instance_of(name, y, [0.5] * 3, tolerance=0.25), runs=10, max_samples=50_000)
    assert simulation.undecided == 0


@pytest.mark.parametrize("name", ["top", "pareto", "any"])
def test_the_time_tends_to_the_lower_bound(name):
    instance = instance_of(name, [0.2, 1.0, 0.5], [0.25, 0.0, 0.9], sd=1.5)
    simulation = cb.simulate(instance, delta=1e-300, runs=3)
    assert 0.9 < simulation.ratio_to_lower_bound < 1.2


def test_a_run_settles_on_one_of_several_answers():
    instance = cb.Instance(cb.AnyFeasible(), [cb.Gaussian([0.5] * 6) >= 0])
    simulation = cb.simulate(instance, delta=1e-300, runs=4)
    assert simulation.ratio_to_lower_bound < 1.2  # A mixture of the six would take six times as long.


@pytest.mark.parametrize("rule", ["track-and-stop", "uniform", "oracle", "racing"])
def test_other_rules(rule):
    simulation = cb.simulate(instance_of("top", [0.2, 1.0, 0.6], [0.0, 0.0, 0.0], sd=0.2), rule=rule, runs=1)
    assert simulation.recommendations == [(("2", "3"),)]
    assert simulation.undecided == 0


def told(instance, rows, **options):
    experiment = cb.Experiment(instance, threshold=REGRET_THRESHOLD, **options)
    experiment.tell(rows)
    return experiment


@pytest.mark.parametrize("model", ["independent", KNOWN, "linear-arms", "linear-tasks", "nonparametric"])
@pytest.mark.parametrize("size", [15, 400])
def test_the_tests_of_rows_are_those_of_the_star(model, size):
    """The star's margins are checked against the docs' formulas, and these reach them by the general dual."""
    options = {"family": "poisson"} if model == "independent" else {}
    best = one_random(model, 1, arms=3, tasks=1, constraints=2, sampling="per-arm", **options)
    drawn = (
        best._problem.model.draw(np.random.default_rng(0), np.arange(3), size)[..., :3] * best._problem.measures.signs
    )
    rows = {"arm": np.repeat(best.arms, size)} | dict(zip(best.metrics, drawn.reshape(-1, 3).T, strict=True))
    star = told(best, rows).status()
    general = told(cb.Instance._of(best._problem.asking(cb.Top(1, best.objective), best.constraints)), rows).status()
    assert general.selected == star.selected
    assert (general.evidence, general.threshold) == pytest.approx((star.evidence, star.threshold), rel=1e-4)


@pytest.mark.parametrize("tests", [None, 6])
def test_a_users_question_pays_for_its_tests_or_for_every_mean(tests):
    score, count, delta = cb.Gaussian(name="y"), 60, 0.01
    rows = {"arm": list("abc") * count, "y": [0.0, 3.0, 1.0] * count}
    status = told(cb.Instance(Ranking(score, tests), arms=list("abc")), rows, delta=delta).status()
    regret, effective = math.log1p(count / 50) / 2, count**2 / (count + 50)
    means_paid_for, level = (3, math.log(1 / delta)) if tests is None else (2, math.log(tests / 0.9 / delta))
    assert status.answers == (("b", "c", "a"),)
    assert status.evidence == pytest.approx(effective / 4 - means_paid_for * regret)
    assert status.threshold == pytest.approx(level)


@pytest.mark.parametrize("name", [*NAMES, "user"])
def test_an_experiment_is_saved_and_goes_on(name, tmp_path):
    truth, rng, path = np.array([[0.2, 0.25], [1.0, 0.0], [0.5, 0.9]]), np.random.default_rng(0), tmp_path / "e.json"
    own = {"question": Ranking(cb.Gaussian(name="y"))} if name == "user" else {}
    instance = (
        cb.Instance(Ranking(cb.Gaussian(truth[:, 0], 0.3, name="y"))) if own else instance_of(name, *truth.T, sd=0.3)
    )
    experiment = cb.Experiment(instance)
    while not experiment.status().stop:
        arms = np.repeat(np.arange(3), experiment.ask(60).ravel())
        values = truth[arms] + 0.3 * rng.normal(size=(len(arms), 2))
        experiment.tell({"arm": arms + 1, "y": values[:, 0], "cost": values[:, 1]})
        before = experiment.status().to_dict()
        experiment.save(path)
        experiment = cb.Experiment.load(path, **own)
        assert experiment.status().to_dict() == before
    assert experiment.status().selected == instance.selected
    assert "STOP" in str(experiment.status())


def test_a_users_question_is_passed_again(tmp_path):
    cb.save(cb.Instance(Ranking(cb.Gaussian([0.0, 2.0, 1.0], name="y"))), tmp_path / "own.toml")
    with pytest.raises(cb.InputError, match="question="):
        cb.load(tmp_path / "own.toml")
    again = cb.load(tmp_path / "own.toml", question=Ranking(cb.Gaussian()))
    assert cb.solve(again).answers == (("2", "3", "1"),)


def test_the_stored_files_of_format_2_open():
    instance = cb.load(ROOT / "tests" / "stored" / "which-format-2.toml")
    assert (instance.selected, cb.solve(instance).characteristic_time) == ((("synergy",),), pytest.approx(128))
