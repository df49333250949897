"""A test that ends: its verdicts, its doors, and what it refuses."""

import json
import pickle
import shlex

import numpy as np
import pandas as pd
import pytest

import cbai_opt as cb
from cbai_opt._runs.horizon_runs import HorizonRuns
from cbai_opt._stopping.stopping_test import checked_test

QUESTION = {"arm": "arm", "maximize": "y", "control": "old"}


def counted(size=5_000, **rates):
    """A log with exactly these rates."""
    ones = [round(rate * size) for rate in rates.values()]
    rows = [(arm, y, n if y else size - n) for arm, n in zip(rates, ones, strict=True) for y in (True, False)]
    return pd.DataFrame(rows, columns=["arm", "y", "n"])


def decided(log, **options):
    return cb.decide(log, **QUESTION | {"repeats": "n"} | options)


def test_no_winner_says_what_is_ruled_out():
    status = decided(counted(old=0.1, new=0.101), horizon=10_000)
    assert (status.verdict, status.stop, status.conclusive, status.best_arms) == ("no winner", True, False, (None,))
    assert (status.remaining, status.next.sum(), status.contenders) == (0, 0, (("new", "old"),))
    assert str(status).startswith("NO WINNER") and f"above {status.intervals[0].lift_high:+.1%} is ruled" in str(status)
    assert json.loads(json.dumps(status.to_dict()))["conclusive"] is False
    assert any("first look at or past the horizon" in each for each in status.assumptions)
    assert str(pickle.loads(pickle.dumps(status))) == str(status)


def test_before_the_horizon_it_asks_for_no_more_than_is_left():
    status = decided(counted(old=0.1, new=0.101), horizon=10_060, split={"old": 1, "new": 1})
    assert (status.verdict, status.remaining, status.next.tolist()) == ("continue", 60, [[30, 30]])


def test_futility_needs_a_control_and_an_expected_gap():
    log = counted(old=0.1, new=0.097)
    status = decided(log, horizon=14_000, expect=0.015)
    assert (status.verdict, status.conclusive) == ("no winner", False) and "advice" in str(status)
    assert not decided(log, horizon=14_000).stop
    assert not decided(log, horizon=14_000, expect=0.015, control=None).stop
    assert not decided(counted(old=0.1, new=0.097, newer=0.112), horizon=21_000, expect=0.015).stop


def test_a_control_that_breaks_a_limit_is_never_futile():
    log = counted(old=0.1, new=0.097).assign(cost=[1.0, 0.45, 0.95, 0.45])
    assert not decided(log, horizon=14_000, expect=0.015, subject_to="cost <= 0.5").stop


@pytest.mark.parametrize("horizon", [None, 30_000, 15_000])
def test_two_equal_winners_may_ship(horizon):
    status = decided(counted(old=0.1, a=0.14, b=0.141), horizon=horizon)
    assert (status.beats_control, status.conclusive) == ((("a", "b"),), False)
    if horizon == 15_000:
        assert (status.verdict, status.best_arms) == ("ship", ("b",)) and "not shown to be the best" in str(status)
    else:
        assert status.verdict == "continue" and "either may ship" in str(status).splitlines()[1]


def test_an_arm_that_breaks_a_guardrail_does_not_beat_the_control():
    log = counted(old=0.1, a=0.14, b=0.141).assign(cost=[1, 0, 1, 0, 2, 1])
    assert decided(log, subject_to="cost <= control + 0.2", horizon=15_000).beats_control == (("a",),)


def test_nothing_ships_from_a_log_that_loses_rows():
    log = pd.concat([counted(old=0.1), counted(4_400, a=0.14, b=0.141)])
    status = decided(log, horizon=13_000)
    assert (status.verdict, status.beats_control, status.split_mismatch) == ("no winner", ((),), True)
    assert "ruled out" not in str(status) and "sample ratio mismatch" in status.reason


def test_under_a_horizon_an_unstated_split_must_be_equal():
    log = pd.concat([counted(9_000, old=0.1), counted(1_000, new=0.2)])
    assert "--split, or --period" in decided(log, horizon=20_000).reason
    assert decided(log, horizon=20_000, split={"old": "90%", "new": "10%"}).verdict == "ship"


def test_winners_must_hold_under_a_second_reading():
    """Each arm is twelve shops. Those of a and b are a little better, which twelve cannot show."""
    shops = np.arange(36).repeat(500)
    rates = np.tile(np.linspace(0.05, 0.45, 12), 3)[shops] + 0.04 * (shops >= 12)
    log = {"arm": np.array(["old", "a", "b"])[shops // 12], "y": np.arange(18_000) % 500 < 500 * rates, "shop": shops}
    for horizon in (None, 18_000):
        status = cb.decide(log, **QUESTION, horizon=horizon)
        assert (status.beats_control, status.stop) == (((),), horizon is not None) and "--unit shop" in status.reason
        assert cb.decide(log, **QUESTION, horizon=horizon, ignore="shop").beats_control == (("a", "b"),)


def test_running_totals_do_not_reach_a_horizon_by_being_added_up():
    totals = {"arm": ["old", "new"] * 4, "n": np.repeat([1_000, 2_000, 3_000, 4_000], 2)}
    options = {"sums_of": "n", "ranges": {"y": (0, 1)}, "horizon": 15_000}
    status = cb.decide(totals | {"y": totals["n"] // 10}, **QUESTION, **options)
    assert not status.stop and "--cumulative" in status.reason


def visits(lift, size=6_000):
    rng = np.random.default_rng(0)
    is_new, before, day = np.arange(size) % 2 == 1, rng.normal(size=size), np.arange(size) * 4 // size
    log = pd.DataFrame({"arm": np.where(is_new, "new", "old"), "before": before, "day": day, "user": np.arange(size)})
    return log.assign(y=5 + before + day + lift * is_new + rng.normal(size=size), views=rng.integers(4, 6, size))


@pytest.mark.parametrize(
    "options",
    [
        {"unit": "user", "maximize": "sum(y)"},
        {"maximize": "y/views"},
        {"covariate": {"y": "before"}},
        {"period": "day"},
        {"period": "day", "unit": "user", "covariate": {"y": "before"}},
    ],
    ids=str,
)
def test_it_works_with_each_kind_of_row(options):
    options = QUESTION | options | {"horizon": 8_000}
    assert cb.decide(visits(0.3), **options).verdict == "ship"
    assert cb.decide(visits(0.0), **options).verdict == "continue"
    assert cb.decide(visits(0.0), **options | {"horizon": 6_000}).verdict == "no winner"


def test_sums_have_the_evidence_of_their_rows():
    log = visits(0.1).assign(n=1, squares=lambda rows: rows.y**2)
    sums = log.groupby("arm", as_index=False)[["y", "n", "squares"]].sum()
    summed = cb.decide(sums, **QUESTION, sums_of="n", squares={"y": "squares"}, horizon=8_000)
    assert summed.evidence == pytest.approx(cb.decide(log, **QUESTION, horizon=8_000).evidence, rel=0.01)


def test_a_ramp_within_periods_counts_by_its_precision():
    log = visits(0.25)
    log = log[(log.arm == "old") | (log.day > 1) | (log.user % 20 == 1)]
    status = cb.decide(log, **QUESTION, period="day", horizon=8_000)
    assert (status.verdict, status.split_mismatch) == ("ship", None)


Y, COST = cb.Gaussian([0.0, 1.0, 0.5], name="y"), cb.Gaussian([0.0, 0.6, 0.2], name="cost")


@pytest.mark.parametrize(
    "instance",
    [
        cb.Instance(cb.Maximize(Y), [COST <= 0.4]),
        cb.Instance(cb.Top(2, cb.Maximize(Y))),
        cb.Instance(cb.NearBest(cb.Maximize(Y), 0.75)),
        cb.Instance(cb.Pareto(cb.Maximize(Y), cb.Minimize(COST))),
        cb.Instance(cb.AllFeasible(), [COST <= 0.4]),
        cb.Instance(cb.AnyFeasible(), [Y >= 0.75]),
        cb.Instance(cb.Which({"yes": Y["2"] >= Y["1"] + Y["3"], "no": Y["2"] < Y["1"] + Y["3"]})),
        cb.Instance(cb.BestOf({arm: Y[arm] - 3 * COST[arm] - (arm == "3") for arm in "123"})),
        cb.Instance(cb.Maximize(Y), given=cb.unimodal(Y)),
        cb.Instance(cb.Maximize(cb.Exponential([[1.0, 2.0], [2.0, 1.0]], name="y")), [], sample_cost=[1, 2]),
    ],
    ids=lambda instance: str(instance._problem.inquiry),
)
def test_every_question_has_a_horizon(instance):
    runs = cb.simulate(instance, horizon=12_000, runs=2)
    assert runs.decided.all() and not runs.wrong.any() and runs.stopping_times.max() < 12_000
    assert (runs.guarantee, runs.horizon) == ("asymptotic", 12_000)


class Recording:
    """A world that keeps what it draws."""

    def __init__(self, model):
        self.model, self.drawn = model, {}

    def draw(self, rng, arms, size):
        self.drawn[int(arms[0])] = self.model.draw(rng, arms, size)
        return self.drawn[int(arms[0])]


@pytest.mark.parametrize(("rates", "seed"), [([0.3, 0.3], 0), ([0.3, 0.36], 1), ([0.3, 0.36, 0.36], 2)])
def test_a_simulated_run_ends_where_an_experiment_on_its_samples_does(rates, seed):
    y, failed = cb.Bernoulli(rates, name="y"), cb.Bernoulli([0.4] * len(rates), name="failed")
    instance = cb.Instance(cb.Maximize(y), [failed <= failed["1"] + 0.08], sampling="per-arm")
    problem, horizon = instance._problem.for_a_verdict(per_arm=True), 1_200 * len(rates)
    world = Recording(problem.model)
    ending = HorizonRuns(world, problem, checked_test(problem, "proven", 0.05, 0.06, horizon), seed).run(0)
    experiment = cb.Experiment(instance, horizon=horizon, expect=0.06)
    for start in range(0, 1_200, 6):
        rows = np.abs(np.concatenate([world.drawn[arm][0, start : start + 6] for arm in range(len(rates))]))
        experiment.tell({"arm": np.repeat(instance.arms, 6), "y": rows[:, 0], "failed": rows[:, 1]})
        if start >= 294 and (status := experiment.status()).stop:
            break
    assert (status.samples, status.verdict) == (ending.run[2].sum(), ending.verdict)


def test_an_experiment_takes_one_last_look(tmp_path):
    instance = cb.from_data(counted(100, old=0.1, new=0.1), **QUESTION, repeats="n")
    experiment = cb.Experiment(instance, horizon=10_100)
    experiment.tell(counted(old=0.1, new=0.105))
    assert not experiment.status().stop and experiment.ask(1_000).tolist() == [[50, 50]]
    experiment.tell(counted(100, old=0.1, new=0.1))
    last = experiment.status()
    assert last.evidence == pytest.approx(
        decided(pd.concat([counted(old=0.1, new=0.105), counted(100, old=0.1, new=0.1)]), horizon=10_100).evidence
    )
    for _ in range(2):
        experiment.save(tmp_path / "test.json")
        experiment = cb.Experiment.load(tmp_path / "test.json")
        experiment.tell(counted(old=0.1, new=0.5))
    status = experiment.status()
    assert (status.verdict, status.samples, status.intervals) == ("no winner", 10_200, last.intervals)
    assert "20,000 results that were told after" in str(status) and experiment.ask(10).sum() == 0


def test_an_experiment_may_go_on_after_futility():
    experiment = cb.Experiment(
        cb.from_data(counted(old=0.1, new=0.1), **QUESTION, repeats="n"), horizon=14_000, expect=0.01
    )
    experiment.tell(counted(old=0.1, new=0.097))
    assert experiment.status().verdict == "no winner"
    experiment.tell(counted(1_000, old=0.1, new=0.3))
    assert experiment.status().verdict == "ship"


def test_a_horizon_samples_all_of_an_arms_metrics():
    experiment = cb.Experiment(cb.Instance(cb.Maximize(Y), [COST <= 0.4]), horizon=900)
    assert (experiment.instance.sampling, experiment.ask(30).tolist()) == ("per-arm", [[10, 10, 10]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 14}, "not days. Give 600 or more"),
        ({"horizon": 2_000, "split": {"old": 9, "new": 1}}, '"new" only 200 samples.*Give 3,000 or more'),
        ({"horizon": 9_000, "split": "adaptive"}, "fixed in advance.*--split adaptive"),
        ({"horizon": 9_000, "arms": 3}, "--arms"),
        ({"horizon": 9_000, "item": "n", "repeats": None}, "--item"),
        ({"horizon": 9_000, "model": "independent"}, "cannot take --horizon"),
        ({"horizon": 9_000, "threshold": "heuristic"}, "only its own test"),
        ({"horizon": 9_000.5}, "whole number"),
        ({"horizon": "auto"}, "one number"),
    ],
)
def test_a_horizon_that_cannot_be_meant(options, message):
    with pytest.raises(cb.InputError, match=message):
        decided(counted(old=0.1, new=0.1), **options)


@pytest.mark.parametrize("door", [cb.Experiment, cb.simulate])
def test_a_horizon_takes_no_rule_that_adapts(door):
    with pytest.raises(cb.InputError, match="cannot take rule='top-two'"):
        door(cb.Instance(cb.Maximize(Y)), horizon=9_000, rule="top-two")
    with pytest.raises(cb.InputError, match="weight_constraints"):
        door(cb.Instance(cb.Maximize(Y), weight_constraints=lambda w: [w[0, 0] >= 0.2]), horizon=9_000)


def test_the_command_simulates_a_horizon(run, tmp_path):
    counted(old=0.1, new=0.1).to_csv(tmp_path / "log.csv", index=False)
    flags = shlex.split("--arm arm --maximize y --control old --repeats n --horizon 5000 --runs 3")
    status, output, _ = run("simulate", tmp_path / "log.csv", *flags)
    assert status == 0 and "Ends within 5,000 samples: no winner" in output
