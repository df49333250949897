"""The proven stop with its bets: samples, errors, `expect`, the released test, and starving."""

import json
import math

import numpy as np
import pytest
from helpers import KNOWN, ROOT, UNKNOWN, with_means
from traps import WRONG_STOP_TRAPS, freezing_rule

import cbai_opt as cb
from cbai_opt._sampling.learner import Learner
from cbai_opt._sampling.strategy import Strategy
from cbai_opt._stopping.bets import wealth as bets
from cbai_opt._stopping.bets.gaussian import gaussian_log_wealth
from cbai_opt._stopping.bets.weights import bounded_weights, gaussian_weights
from cbai_opt._stopping.stopping_test import StoppingTest

BETS_SHARE = 0.98


def best(metric):
    return cb.Instance(cb.Maximize(metric))


def told(instance, count, columns, **options):
    """An experiment that has seen these rows of each arm, `count` times over."""
    experiment = cb.Experiment(instance, **options)
    for position, arm in enumerate(instance.arms):
        rows = {name: np.tile(np.array(values[position], float), count) for name, values in columns.items()}
        experiment.tell({"arm": [arm] * len(next(iter(rows.values()))), **rows})
    return experiment


def margin_of(status):
    return status.evidence - status.threshold


@pytest.mark.parametrize("expect", [None, 0.3])
@pytest.mark.parametrize("count", [40, 900])
def test_a_status_has_the_margin_of_the_gaussian_bets(count, expect):
    instance = cb.Instance(cb.Minimize(cb.Gaussian(sd=[1, 2], name="y"), 0.1), arms=["a", "b"])
    status = told(instance, count, {"y": [[1.0], [1.25]]}, expect=expect).status()
    weights = gaussian_weights(0.1 / math.sqrt(2.5), 0.35) if expect is None else gaussian_weights(0.4 / math.sqrt(2.5))
    wealth = gaussian_log_wealth(0.35, (count, 1), (count, 2), weights=weights)
    assert status.evidence == pytest.approx(max(wealth, 0), abs=1e-3)
    assert status.threshold == pytest.approx(-math.log(0.05 * BETS_SHARE))
    assert status.stop == (status.evidence > status.threshold) == (count == 900)


def test_a_relative_limit_is_bet_on_with_its_coefficients():
    y = cb.Gaussian(name="y")
    claim = y["b"] <= 1.5 * y["a"] + 0.1
    instance = cb.Instance(cb.Which({"yes": claim, "no": ~claim}), arms=["a", "b"])
    margins = [margin_of(told(instance, count, {"y": [[1.0], [1.3]]}).status()) for count in (200, 300)]
    wealths = [gaussian_log_wealth(0.3, (count, 1.5), (count, 1.0)) for count in (200, 300)]
    assert np.diff(margins) == pytest.approx(np.diff(wealths), abs=2e-3)


@pytest.mark.parametrize("goal", [cb.Maximize, cb.Minimize])
def test_rates_get_the_same_bets_under_either_model(goal):
    rows = {"y": [[1, 0, 0, 0, 0], [1, 1, 0, 0, 0]]}
    wealth = bets.new_wealth()
    for position, share in enumerate((0.4, 0.8) if goal is cb.Maximize else (0.8, 0.4)):
        bets.load_bounded(wealth, position, 100.0, 1.0)
        bets.add_point(wealth, position, 1.0, share)
    expected = bets.against_two_means(wealth, bounded_weights(), 0.2) + math.log(0.05 * BETS_SHARE)
    for metric in (cb.Bernoulli(name="y"), cb.Nonparametric(ranges=[(0, 1)], names=["y"])[0]):
        status = told(cb.Instance(goal(metric), arms=["a", "b"]), 20, rows).status()
        assert margin_of(status) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(
    ("costs", "scores", "share"),
    [
        # Each of two tasks has 4 arms and 1 limit, so K - 2 + 2S is 4, and rows have 0.9 of delta.
        ([-9, -9, -9, -9], [0.3, 0, -9, -9], 0.9 * 0.6 / 2),
        ([-0.3, -9, -9, -9], [9, 0, 0, 0], 0.9 * 0.4 / 8),
        ([-9, 0.3, -9, -9], [9, 10, 0, 0], 0.9 * 0.4 / 8),
    ],
)
def test_the_better_split_shares_delta_as_documented(costs, scores, share):
    score, cost = cb.Gaussian(name="score"), cb.Gaussian(name="cost")
    experiment = cb.Experiment(cb.Instance(cb.Maximize(score), [cost <= 0], arms=list("abcd"), tasks=["x", "y"]))
    for task in "xy":
        experiment.tell({"task": [task] * 200, "arm": list("abcd") * 50, "score": scores * 50, "cost": costs * 50})
    wealth = gaussian_log_wealth(0.3, *[(50, 1)] * (2 if scores[0] == 0.3 else 1))
    assert margin_of(experiment.status()) == pytest.approx(wealth + math.log(0.05 * share * BETS_SHARE), abs=1e-3)


def test_the_test_by_regret_keeps_the_rest_of_a_rows_share():
    """A gap of 1e-7 sd is below the smallest bet."""
    instance = best(cb.Gaussian([1e-7, 0]))
    learners = [
        Learner(
            instance._problem,
            Strategy("auto", StoppingTest.named(threshold, delta)),
            instance._problem.model.clairvoyant(),
        )
        for threshold, delta in (("proven", 0.05), ("proven-1", 0.05 * (1 - BETS_SHARE)))
    ]
    for learner in learners:
        learner.pretend(np.full(2, 1e16))
        assert not learner.test()
    assert learners[0].least_score == pytest.approx(learners[1].least_score)


def test_the_leader_must_also_beat_two_rivals_at_once():
    """With 30 arms, each pair test passes long before the level that 28 other wrong answers call for."""
    instance = cb.Instance(cb.Maximize(cb.Gaussian(name="y")), arms=[f"arm {n}" for n in range(30)])

    def status(second, third):
        experiment = told(instance, 50, {"y": [[0.0], [second], [third]] + [[-5.0]] * 27})
        experiment.tell({"arm": ["arm 1", "arm 2"] * 1_000, "y": [second, third] * 1_000})
        return experiment.status()

    pair_level = -math.log(0.05 * 0.6 * BETS_SHARE)
    assert pair_level + 0.1 < gaussian_log_wealth(0.62, (50, 1), (1_050, 1)) < pair_level + 1.5
    assert status(-0.62, -5.0).stop
    held = status(-0.62, -0.62)
    assert not held.stop
    assert held.evidence < held.threshold
    assert 0 < held.remaining < 100


@pytest.mark.parametrize(
    ("instance", "delta", "runs", "goal"),
    [
        (cb.example("risk-gaussian"), 0.1, 1_000, 3_300),
        (best(cb.Gaussian([1, 0.85, 0.8, 0.7, 0.5])), 0.05, 300, 2_750),
        (best(cb.Bernoulli([0.19, 0.182])), 0.05, 150, 100_000),
    ],
)
def test_the_mean_samples_to_a_stop(instance, delta, runs, goal):
    assert cb.simulate(instance, delta=delta, runs=runs).mean_stopping_time <= goal


@pytest.mark.parametrize("name", WRONG_STOP_TRAPS)
def test_errors_stay_within_delta(name):
    options = {"delta": 0.25, "initial_samples": 1, "max_samples": 5_000, "stride": 0.1}
    assert cb.simulate(WRONG_STOP_TRAPS[name], runs=100, **options).error_rate <= 0.25


def test_errors_stay_within_delta_when_lucky_arms_are_frozen():
    instance = WRONG_STOP_TRAPS["near tie, 2 Gaussian arms"]
    options = {"delta": 0.2, "initial_samples": 1, "max_samples": 5_000, "stride": 0.2, "runs": 150}
    rule = freezing_rule(instance)
    assert 0 < cb.simulate(instance, rule=rule, **options).error_rate <= 0.2
    assert (
        cb.simulate(instance, rule=rule, threshold=lambda counts, delta: -math.log(delta), **options).error_rate > 0.2
    )


@pytest.mark.parametrize("metric", [cb.Gaussian([0.02, 0]), cb.Bernoulli([0.105, 0.1])])
def test_the_right_expected_gap_saves_samples_and_a_wrong_one_costs_some(metric):
    gap = float(-np.diff(metric.mean)[0])
    right, low, high, plain = (cb.forecast(best(metric), expect=e).samples for e in (gap, gap / 3, 3 * gap, None))
    assert right < 0.8 * plain
    assert right < min(low, high) <= max(low, high) < 1.7 * right


@pytest.mark.parametrize(
    ("instance", "options", "message"),
    [
        (best(cb.Gaussian([1, 0])), {"expect": 0}, "expect is 0"),
        (best(cb.Gaussian([1, 0])), {"expect": math.nan}, "expect is nan"),
        (best(cb.Bernoulli([0.2, 0.1])), {"expect": 5}, "wider than the range"),
        (best(cb.Gaussian([1, 0])), {"expect": 1, "threshold": "proven-1"}, "'proven-1' has none"),
        (best(cb.Exponential([1, 2])), {"expect": 1}, "Bets need"),
        (cb.Instance(cb.AllFeasible(), [cb.Gaussian([1, 0]) >= 0.5]), {"expect": 1}, "one objective"),
    ],
)
def test_an_expected_gap_that_can_do_nothing_is_refused(instance, options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.Experiment(instance, **options)


@pytest.mark.parametrize("model", ["linear-arms", UNKNOWN])
def test_a_model_without_bets_keeps_all_of_delta(model):
    instance = with_means(model, [0.8, 0.4, 0.9], [0.25, 0.3, 0.8])
    assert cb.forecast(instance).samples == cb.forecast(instance, threshold="proven-1").samples


@pytest.mark.parametrize("model", ["independent", KNOWN, "nonparametric"])
def test_a_model_with_bets_gains(model):
    instance = with_means(model, [0.6, 0.5, 0.8, 0.45], [0.35, 0.3, 0.7, 0.6])
    assert cb.forecast(instance).samples < 0.85 * cb.forecast(instance, threshold="proven-1").samples


@pytest.mark.parametrize("options", [{}, {"expect": 0.2}, {"threshold": "proven-1"}, {"threshold": "heuristic"}])
def test_a_saved_experiment_keeps_its_test(tmp_path, options):
    instance = cb.Instance(cb.Maximize(cb.Gaussian(name="y")), arms=["a", "b"])
    experiment = told(instance, 100, {"y": [[0.0], [0.2]]}, **options)
    experiment.save(tmp_path / "saved.json")
    status = cb.Experiment.load(tmp_path / "saved.json").status()
    assert status.to_dict() == experiment.status().to_dict()
    assert any("fixed before" in assumption for assumption in status.assumptions) == ("expect" in options)


def test_an_experiment_that_records_no_test_goes_on_under_the_released_one(tmp_path):
    experiment = cb.Experiment.load(ROOT / "tests/stored/experiment-format-1.json")
    status = experiment.status()
    assert (status.threshold_name, status.guarantee) == ("proven-1", "proven")
    assert "unproven" not in str(status)
    experiment.save(tmp_path / "again.json")
    assert cb.Experiment.load(tmp_path / "again.json").status().to_dict() == status.to_dict()

    content = json.loads((ROOT / "tests/stored/experiment-format-1.json").read_text())
    (tmp_path / "newer.json").write_text(json.dumps(content | {"threshold": "proven", "test": "proven-9"}))
    with pytest.raises(cb.InputError, match="proven-9"):
        cb.Experiment.load(tmp_path / "newer.json")


@pytest.mark.parametrize(("name", "margin"), [("gaussian", -0.9333), ("rate", -1.6263), ("aimed", -0.7863)])
def test_a_stored_experiment_is_tested_as_when_it_was_saved(name, margin):
    """The margins are those of the release that saved it. A new kind of test needs a new number in `StoppingTest`."""
    experiment = cb.Experiment.load(ROOT / f"tests/stored/experiment-proven-2-{name}.json")
    if name == "gaussian":  # It has no evidence yet.
        experiment.tell({"arm": ["a", "c"] * 300, "y": [1, 0] * 300})
    assert margin_of(experiment.status()) == pytest.approx(margin, abs=2e-3)


def test_the_command_line_takes_expect_and_the_released_test(run, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("arm,y\n" + "a,1\na,0\na,0\na,0\nb,1\nb,1\nb,0\nb,0\nb,0\n" * 30)

    def shortfall(*flags):
        code, out, _ = run("decide", log, "--arm", "arm", "--maximize", "y", "--range", "y=0:1", "--json", *flags)
        assert (code, json.loads(out)["guarantee"]) == (0, "proven")
        return json.loads(out)["threshold"] - json.loads(out)["evidence"]

    assert shortfall("--expect", 0.15) < shortfall() < shortfall("--threshold", "proven-1")


@pytest.mark.parametrize(
    "instance",
    [
        best(cb.Gaussian([0, 0, 0, 0.3])),
        # The second arm ties with the best, and only its guardrail can rule it out.
        cb.Instance(cb.Maximize(cb.Gaussian([1, 1, 0.5])), [cb.Gaussian([-0.5, 0.2, -0.5]) <= 0]),
        cb.Instance(cb.Top(2, cb.Maximize(cb.Gaussian([0, 0, 0, 0.3, 0.3])))),
    ],
)
def test_auto_finishes_among_tied_losers(instance):
    horizon = int(12 * cb.forecast(instance).samples)
    assert cb.simulate(instance, runs=200, stride=0.03, max_samples=horizon).undecided == 0
