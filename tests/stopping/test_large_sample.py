"""The large-sample model: its tests, its guard, its periods, and its place in the loop."""

import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from made_up_logs import assert_same, decide, sessions
from scipy import stats
from scipy.special import logsumexp

import cbai_opt as cb
from cbai_opt._sampling.learner import Learner
from cbai_opt._sampling.strategy import Strategy
from cbai_opt._stopping.bets.weights import BETS, single_weights
from cbai_opt._stopping.stopping_test import StoppingTest

ROWS = sessions(6_000, arms="abc", effect=0.5)


def counted(*cells):
    """Each cell is a day, an arm, its trials and its successes. `n` is how often each outcome is repeated."""
    rows = [(day, arm, count, y) for day, arm, n, won in cells for count, y in ((won, True), (n - won, False))]
    return pd.DataFrame(rows, columns=["day", "arm", "n", "y"])


def normal_rows(means, size=1_000, seed=0):
    noise = np.random.default_rng(seed).standard_normal((len(means), size))
    return pd.DataFrame({"arm": np.repeat(list("abc"[: len(means)]), size), "y": (noise.T + means).T.ravel()})


def test_it_is_never_called_proven():
    decision = decide(ROWS, maximize="spend", unit="user", control="a")
    instance = cb.from_data(ROWS, arm="arm", maximize="spend", unit="user")
    simulation = cb.simulate(instance, runs=1)
    assert decision.stop and decision.verdict == "ship" and "--cap" in str(decision.assumptions)
    assert decision.guarantee == simulation.guarantee == "asymptotic"
    assert not any("proven" in str(result) for result in (decision, simulation, cb.forecast(instance)))
    assert pickle.loads(pickle.dumps(decision)).intervals == decision.intervals


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (counted((1, "a", 299, 30), (1, "b", 5000, 2500)), "needs 300 samples"),
        (counted((1, "a", 5000, 0), (1, "b", 5000, 2500)), "has not varied"),
        (counted((1, "a", 1000, 5), (1, "b", 100_000, 5000)), "too skewed"),
        (counted((1, "a", 1000, 500), (2, "b", 1000, 900)), "no period has"),
    ],
)
def test_a_test_waits_until_its_estimate_looks_gaussian(table, reason):
    decision = decide(table, maximize="y", repeats="n", period="day", next=10)
    assert not decision.stop and reason in decision.reason and decision.next.sum() == 10
    assert decision.remaining != math.inf


def test_the_test_within_periods_is_that_of_the_docs():
    table = counted((1, "a", 200, 40), (1, "b", 1800, 450), (2, "a", 1800, 900), (2, "b", 200, 120), (3, "a", 50, 50))
    outcomes = table.n.to_numpy()[:8].reshape(2, 2, 2)
    n, rate = outcomes.sum(axis=2), outcomes[..., 0] / outcomes.sum(axis=2)
    k, z, v = 1 / (1 / n).sum(axis=1), rate[:, 1] - rate[:, 0], (rate * (1 - rate) / (n - 1)).sum(axis=1)
    unit = math.sqrt(k**2 @ v / k.sum())
    expected = logsumexp(BETS * (k @ z) / unit - BETS**2 * k.sum() / 2, b=single_weights(0.015))
    decision = decide(table, maximize="y", repeats="n", period="day")
    assert decision.evidence == pytest.approx(expected) and decision.threshold == pytest.approx(math.log(20))
    assert decision.best_arms == ("b",) and decide(table, maximize="y", repeats="n").best_arms == ("a",)
    assert np.diff(decision.means.ravel()) == pytest.approx(k @ z / k.sum())


def test_a_period_is_given_every_arm():
    table = counted((1, "a", 9000, 4500), (1, "b", 400, 204))
    assert decide(table, maximize="y", repeats="n", model="asymptotic", next=100).next.tolist() == [[0, 100]]
    assert decide(table, maximize="y", repeats="n", period="day", next=100).next.min() >= 45


def test_ratios_of_small_periods_are_not_biased_into_a_stop():
    rng = np.random.default_rng(0)
    views = rng.choice([1, 20], 4_000 * 44)
    rows = {"arm": np.tile(["a"] * 4 + ["b"] * 40, 4_000), "day": np.repeat(np.arange(4_000), 44), "views": views}
    rows["clicks"] = rng.binomial(views, np.where(views > 1, 0.4, 0.5))
    assert not decide(rows, maximize="clicks/views", period="day").stop


def test_a_user_counts_once_and_belongs_to_the_first_period():
    shuffled = ROWS.sample(frac=1, random_state=0)
    firsts = ROWS.groupby(["user", "arm"], as_index=False).agg(day=("day", "min"), spend=("spend", "sum"))
    decision = decide(shuffled, maximize="sum(spend)", unit="user", period="day")
    assert_same(decision, decide(firsts, maximize="spend", period="day"))
    named = ROWS.sort_values("day").assign(day=lambda rows: np.array(["Mon", "Tue", "Wed", "Thu"])[rows.day])
    assert_same(decision, decide(named, maximize="sum(spend)", unit="user", period="day"))


def test_a_covariate_does_not_sharpen_a_limit_beyond_what_is_known():
    """With one arm the adjustment is zero, so its test must be the plain one."""
    rows = normal_rows([0.15]).assign(z=lambda rows: rows.y + np.random.default_rng(5).normal(0, 0.1, len(rows)))
    options = {"find": "feasible", "subject_to": ["y >= 0"], "model": "asymptotic"}
    assert_same(decide(rows, covariate={"y": "z"}, **options), decide(rows, **options), rtol=2e-3)


def test_a_column_of_that_very_name_wins():
    rows = {"arm": ["a", "b"], "y/x": [1, 2], "y": [4, 3], "x": [1, 1], "km/h": [2, 2]}
    assert decide(rows, maximize="y/x").means.ravel().tolist() == [1, 2]
    assert decide(rows, maximize="Y / km/h").means.ravel().tolist() == [2, 1.5]
    assert decide(rows, maximize="sum(y)/sum(x)").instance.metrics == ("y/x",)


@pytest.mark.parametrize(("blanks", "stops"), [(5, True), (200, False)])
def test_a_blank_counts_against_the_answer(blanks, stops):
    rows = normal_rows([0.0, 0.5])
    rows.loc[len(rows) - blanks :, "y"] = np.nan
    decision = decide(rows, maximize="y", model="asymptotic")
    assert decision.stop == stops and decision.means[0, 1, 0] == pytest.approx(rows.y[1000:].mean())
    assert stops or "--missing y=drop" in decision.reason
    worst = decide(rows.fillna(rows.y.min()), maximize="y", model="asymptotic")
    assert not stops or decision.evidence == pytest.approx(worst.evidence)
    assert decide(rows, maximize="y", model="asymptotic", missing={"y": "drop"}).stop
    notes = cb.from_data(rows, arm="arm", maximize="y", model="asymptotic").notes
    assert any("could change" in note for note in notes) != stops


@pytest.mark.parametrize(
    ("question", "selected"),
    [
        ({"find": "top", "count": 2, "maximize": "spend"}, ("b", "c")),
        ({"find": "near-best", "within": 0.75, "maximize": "spend"}, ("b", "c")),
        ({"find": "pareto", "maximize": "spend", "minimize": "cost"}, ("a", "b", "c")),
        ({"find": "feasible", "subject_to": ["cost <= 1.5"]}, ("a", "b")),
        ({"find": "any", "subject_to": ["cost >= 1.5"]}, ("c",)),
        ({"maximize": "spend", "subject_to": ["p50(cost) <= 1.5", "cost >= -1"]}, ("b",)),
        ({"maximize": "spend", "control": "a", "margin": "20%"}, ("a",)),
        ({"maximize": "spend", "control": "a", "subject_to": ["cost <= control + 1.5"]}, ("b",)),
    ],
)
def test_every_question_takes_every_option(question, selected):
    rows = ROWS.assign(cost=ROWS.arm.map({"a": 0, "b": 1, "c": 2}) + np.random.default_rng(0).normal(size=len(ROWS)))
    options = question | {"unit": "user", "period": "day"}
    if "maximize" in question:
        options["covariate"] = {"spend": "before"}
    decision, instance = decide(rows, **options), cb.from_data(rows, arm="arm", **options)
    assert decision.stop and decision.selected == instance.selected == (selected,)
    time = cb.solve(instance).characteristic_time
    reloaded = cb.from_dict(json.loads(json.dumps(instance.to_dict())))
    assert instance.to_dict()["format"] == 2
    assert 0 < time < math.inf and cb.solve(reloaded).characteristic_time == pytest.approx(time)


def test_the_true_gap_expected_gives_more_evidence():
    rows = normal_rows([0.0, 0.2]).assign(day=1)
    for options in ({"model": "asymptotic"}, {"period": "day"}):
        evidence = [decide(rows, maximize="y", expect=gap, **options).evidence for gap in (0.2, None, 0.002)]
        assert evidence == sorted(evidence, reverse=True)


@pytest.mark.parametrize(("size", "stops"), [(299, False), (400, False), (9_000, True)])
def test_the_loop_has_the_same_test(size, stops):
    rng = np.random.default_rng(0)
    rows = {
        "arm": ["a"] * size + ["b"] * size,
        "y": np.append(rng.normal(3, 0.1, size), rng.exponential(size=size) ** 2),
    }
    decision = decide(rows, maximize="y", model="asymptotic")
    experiment = cb.Experiment(cb.from_data(rows, arm="arm", maximize="y", model="asymptotic"))
    experiment.tell(rows)
    status = experiment.status()
    assert status.stop == decision.stop == stops and status.guarantee == "asymptotic"
    assert status.reason == decision.reason
    problem = experiment.instance._problem
    learner = Learner(problem, Strategy("auto", StoppingTest(0.05)), problem.model.blank())
    learner.absorb(np.repeat([0, 1], size), rows["y"][:, None], np.ones(2 * size))
    assert learner.test() == stops
    np.testing.assert_allclose(learner.kernel.sds[0, 1], np.std(rows["y"][size:], ddof=1))
    np.testing.assert_allclose(learner.kernel.skews[0, 1], stats.skew(rows["y"][size:], bias=False))
    assert status.intervals[0].low == pytest.approx(decision.intervals[0].low, rel=1e-3)


def test_a_simulation_and_the_forecast_wait_for_the_guard():
    table = counted((1, "a", 10_000, 5000), (1, "b", 10_000, 9000))
    easy = cb.from_data(table, arm="arm", maximize="y", repeats="n", model="asymptotic")
    assert cb.simulate(easy, runs=2).stopping_times.min() >= 600 and 600 <= cb.forecast(easy).samples < 1_000
    # A rate of 2% has a skew of 6.86, and so its mean has one of 0.1 after 4,700 samples.
    options = {"find": "feasible", "subject_to": ["y <= 0.2"], "repeats": "n", "model": "asymptotic"}
    skewed = cb.from_data(counted((1, "a", 10_000, 200)), arm="arm", **options)
    assert 4_700 <= cb.forecast(skewed).samples < 5_700
    assert 3_000 < cb.simulate(skewed, runs=1).stopping_times[0] < 8_000


def test_the_remaining_samples_are_those_at_which_it_stops():
    def at(size):
        return decide(counted((1, "a", size, 0.3 * size), (1, "b", size, 0.32 * size)), **options)

    options = {"maximize": "y", "repeats": "n", "model": "asymptotic"}
    size = round((2_000 + at(1_000).remaining) / 200) * 100
    assert at(size + 300).stop and not at(size - 600).stop


def test_an_experiment_needs_the_columns_of_its_table():
    experiment = cb.Experiment(cb.from_data(ROWS, arm="arm", maximize="spend", unit="user"))
    with pytest.raises(cb.InputError, match="no column 'user'"):
        experiment.tell(ROWS.drop(columns="user"))
    with pytest.raises(cb.InputError, match="only their own test"):
        cb.Experiment(experiment.instance, threshold="heuristic")


def test_the_command_is_the_function(run, tmp_path):
    ROWS.to_csv(tmp_path / "log.csv", index=False)
    flags = ["--arm", "arm", "--maximize", "clicks/views", "--unit", "user", "--covariate", "clicks/views=before"]
    status, output, _ = run("decide", tmp_path / "log.csv", *flags, "--next", "0", "--json")
    options = {"maximize": "clicks/views", "unit": "user", "covariate": {"clicks/views": "before"}}
    assert status == 0 and json.loads(output) == decide(tmp_path / "log.csv", **options).to_dict()
    assert run("solve", tmp_path / "log.csv", *flags, "--method", "direct", "--bootstrap", "2")[0] == 0


def test_a_period_called_total_gets_a_note():
    table = counted(("Mon", "a", 9, 1), ("Mon", "b", 9, 2), ("Total", "a", 9, 1), ("Total", "b", 9, 2))
    assert 'The period "Total" may be a total' in str(decide(table, maximize="y", repeats="n", period="day"))
