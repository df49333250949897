"""The best guess when a budget ends: the race, the baselines, `simulate(budget=)` and `compare(budgets=)`."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats

import cbai_opt as cb
from cbai_opt._sampling.fixed_budget import BASELINES, last_arm_left, phases

GAUSSIAN = cb.Instance(cb.Maximize(cb.Gaussian([0.0, 0.5, 0.2, -0.5, -1.0])))


def leaderboard(arms=30, items=400):
    rng = np.random.default_rng(0)
    return np.linspace(-2, 1, arms)[:, None] + rng.normal(0, 1.5, items) + rng.logistic(0, 0.6, (arms, items)) > 0


def replayed(right):
    arms, items = np.indices(right.shape)
    return cb.from_data({"a": arms.ravel(), "i": items.ravel(), "y": right.ravel()}, arm="a", item="i", maximize="y")


def test_a_small_budget_goes_to_the_strong_arms_and_the_leader_has_gone_far():
    right = leaderboard()
    for seed in range(5):
        result = cb.evaluate(
            lambda *at: right[at], arms=range(30), items=range(400), maximize="y", budget=700, seed=seed
        )
        counts = result.counts[0]
        assert counts[-10:].sum() > 2 * counts[:20].sum() and counts[int(result.best_arms[0])] > counts.max() / 2


def test_the_race_guesses_better_than_an_equal_split():
    right = leaderboard()
    right[-1] |= np.arange(400) % 7 == 0
    table = cb.compare(replayed(right), ["auto", "uniform"], budgets=[400], runs=25)
    ours, equal = (row["error_rate"] for row in table.to_dicts())
    assert ours < equal - 0.2


def test_an_arm_that_leads_on_a_few_items_is_not_yet_the_leader():
    far = [{"arm": "far", "item": item, "y": item % 5 > 0} for item in range(200)]
    others = [{"arm": arm, "item": item, "y": (arm + item) % 2 > 0} for arm in range(8) for item in range(6)]
    for items, leader in ((3, "far"), (60, "lucky")):
        lucky = [{"arm": "lucky", "item": item, "y": True} for item in range(items)]
        status = cb.decide(far + others + lucky, arm="arm", item="item", maximize="y", next=10)
        assert status.best_arms == (leader,) and status.next.sum() == 10


@pytest.mark.parametrize(
    ("options", "selected"),
    [
        ({"subject_to": "cost <= 0.5"}, {"14"}),
        ({"find": "top", "count": 3}, {"27", "28", "29"}),
        ({"find": "feasible", "maximize": None, "subject_to": "cost <= 0.12"}, {"0", "1", "2", "3"}),
    ],
)
def test_guardrails_and_other_questions_get_a_good_guess_too(options, selected):
    rng = np.random.default_rng(0)
    y = np.arange(30)[:, None] + rng.normal(0, 9, 2_000) + rng.normal(0, 2, (30, 2_000))
    cost = np.arange(30)[:, None] / 29 + rng.uniform(-0.1, 0.1, (30, 2_000))
    options = {"arms": range(30), "items": range(2_000), "maximize": "y", "generalize": True} | options
    result = cb.evaluate(lambda *at: {"y": y[at], "cost": cost[at]}, budget=400, **options)
    assert not result.stop and set(result.selected[0]) == selected


def test_hundreds_of_tied_answers_are_not_each_tested_in_full(monkeypatch):
    from cbai_opt._stopping.data.items.row_tests import RowTests

    begun, begin = [], RowTests._begin
    monkeypatch.setattr(RowTests, "_begin", lambda self, row: begun.append(row) or begin(self, row))
    options = {"arms": range(300), "items": range(50), "maximize": "y", "tolerances": {"y": 0.05}}
    cb.evaluate(lambda arm, _: arm < 299, budget=600, **options)
    assert len(begun) < 3_000


def test_the_baselines_phases_are_those_of_their_papers():
    assert phases("halving", 8, 240, 10**6) == [(8, 10), (4, 30), (2, 70)]
    bar = 0.5 + sum(1 / k for k in range(2, 6))
    counts = [math.ceil((10_000 - 5) / bar / left) for left in (5, 4, 3, 2)]
    assert [count for _, count in phases("rejects", 5, 10_000, 10**6)] == pytest.approx(counts, abs=2)


@given(st.sampled_from(BASELINES), st.integers(1, 40), st.integers(1, 30), st.floats(0, 1))
def test_a_baseline_takes_its_whole_budget_within_the_supply(rule, arms, supply, share):
    budget, taken, means = arms + int(share * arms * (supply - 1)), np.zeros(arms, int), np.arange(arms) % 7

    def sample(more):
        assert (more >= 0).all()
        taken[:] += more
        return means

    best = last_arm_left(rule, taken, budget, supply, sample, np.random.default_rng(0))
    assert (taken.sum(), means[best]) == (budget, means.max()) and 1 <= taken.min() <= taken.max() <= supply


@pytest.mark.parametrize("rule", ["uniform", *BASELINES])
def test_with_two_arms_the_error_rate_is_that_of_a_z_test(rule):
    result = cb.simulate(cb.Instance(cb.Maximize(cb.Gaussian([0.3, 0.0]))), rule=rule, budget=20, runs=400)
    low, high = result.error_interval
    assert low < stats.norm.cdf(-0.3 / (2 / 10) ** 0.5) < high


@pytest.mark.parametrize("rule", ["auto", "uniform", *BASELINES])
@pytest.mark.parametrize("has_items", [False, True])
def test_a_run_takes_exactly_its_budget_even_past_a_proof(rule, has_items):
    instance = replayed(leaderboard(5, 100)) if has_items else cb.Instance(cb.Maximize(cb.Gaussian([0, 9, 1, 2, 3])))
    for budget in (5, 37, 499):
        result = cb.simulate(instance, rule=rule, budget=budget, runs=2)
        assert result.stopping_times.tolist() == [budget] * 2 and (result.rule, result.undecided) == (rule, 0)
    assert (result.error_rate, result.guarantee) == (0, "heuristic") and "after 499 samples" in str(result)


def test_a_comparison_by_budget_is_shown_in_every_form():
    table = cb.compare(GAUSSIAN, budgets=[200, 10], runs=20)
    assert (table.rules, table.budgets, table.deltas) == (("auto", *BASELINES, "uniform"), (200, 10), ())
    rates = [[runs.error_rate for runs in own] for own in table.simulations]
    assert all(large < small for large, small in rates)
    assert [row["error_rate"] for row in json.loads(json.dumps(table.to_dict()))["rows"]] == np.ravel(rates).tolist()
    assert f"{rates[1][1]:.1%}" in str(table) and "halving & " in table.to_latex()
    drawn = cb.plot(table, ax=Figure().subplots()).containers
    assert [bars[0].get_ydata().tolist() for bars in drawn] == [own[::-1] for own in rates]
    assert cb.compare(cb.example("cbai-easy"), budgets=[50], runs=1).rules == ("auto", "uniform")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cb.simulate(GAUSSIAN, rule="halving"), "Give simulate a budget"),
        (lambda: cb.compare(GAUSSIAN, ["rejects"]), "Give simulate a budget"),
        (lambda: cb.Experiment(GAUSSIAN, rule="halving"), "Give simulate a budget"),
        (lambda: cb.simulate(GAUSSIAN, budget=4), "budget is 4, but a first sample"),
        (lambda: cb.simulate(GAUSSIAN, budget=50, horizon=50), "budget and horizon"),
        (lambda: cb.simulate(GAUSSIAN, budget=50, rule="halving", beta=0.4), "no use for it"),
        (lambda: cb.simulate(cb.example("cbai-easy"), budget=99, rule="rejects"), "with no constraint"),
        (lambda: cb.simulate(replayed(leaderboard(3, 10)), budget=31), "full grid has only 30"),
        (lambda: cb.compare(GAUSSIAN, deltas=[0.1], budgets=[50]), "deltas and budgets"),
    ],
)
def test_what_does_not_fit_a_budget_is_refused(call, message):
    with pytest.raises(cb.InputError, match=message):
        call()


def test_the_commands_take_budgets(run, tmp_path):
    example, plot = "example:unconstrained-bernoulli", str(tmp_path / "plot.png")
    shown = run("simulate", example, "--budget", "60", "--rule", "halving", "--runs", "5", "--plot", plot)[1]
    assert "Wrong answers after 60 samples" in shown and "An equal split" in shown
    assert "rejects" in run("compare", example, "--budgets", "30,60", "--runs", "3", "--plot", plot)[1]
    assert "no separator" in run("compare", example, "--budgets", "1,000")[2]
