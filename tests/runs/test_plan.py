"""`plan`, beside the fixed test and beside a simulation of the very test that it plans."""

import json

import numpy as np
import pytest
from scipy.stats import norm

import cbai_opt as cb


def test_the_fixed_test_is_one_sided_like_ours(run):
    status, output, _ = run("plan", "--baseline", "10%", "--lift", "5%", "--per-day", 10_000, "--json")
    plan = json.loads(output)
    assert (status, plan["expect"], plan["days"]) == (0, 0.005, np.ceil(plan["samples"] / 10_000))
    standard_error = np.sqrt((0.1 * 0.9 + 0.105 * 0.895) / (plan["fixed_horizon"] / 2))
    assert norm.sf(norm.isf(0.05) - 0.005 / standard_error) == pytest.approx(0.8, abs=1e-4)
    assert plan["fixed_horizon"] == 90_996
    assert plan["mean_samples"] < 115_520 and plan["mean_samples"] < plan["samples"] < 1.7 * 115_520  # Two-sided.
    assert plan["options"] == "--maximize COLUMN --control ARM --expect 0.005 --range COLUMN=0:1"


def test_a_smaller_gap_is_planned_as_it_is_simulated():
    plan = cb.plan(baseline=0.3, lift="-10%", arms=3, power=0.7, delta=0.1)
    instance = cb.Instance(cb.Minimize(cb.Bernoulli([0.3, 0.3, 0.27])))
    runs = cb.simulate(instance, expect=plan.expect, delta=0.1, runs=800, seed=1)
    assert plan.mean_samples == pytest.approx(runs.mean_stopping_time, rel=0.1)
    assert plan.samples == pytest.approx(np.quantile(np.where(runs.wrong, 1e18, runs.stopping_times), 0.7), rel=0.1)
    assert "--minimize COLUMN --control ARM --expect 0.03 --range COLUMN=0:1 --delta 0.1" in str(plan)


def test_a_plan_for_a_mean_includes_the_wait_of_its_own_options(run, tmp_path):
    plan = cb.plan(baseline=50, lift=10, sd=20, per_day=50)
    assert (plan.samples, plan.days, plan.mean_samples) == (600, 12, pytest.approx(600, abs=1))
    options = plan.options.replace("COLUMN", "y").replace("ARM", "old").split()
    values = np.random.default_rng(0).normal([50, 60], 20, (300, 2))
    for days, stops in ((11, False), (12, True)):
        rows = "".join(f"old,{old}\nnew,{new}\n" for old, new in values[: 25 * days])
        (path := tmp_path / "log.csv").write_text("arm,y\n" + rows)
        assert json.loads(run("decide", path, "--arm", "arm", *options, "--json")[1])["stop"] == stops


def test_the_wait_is_not_enlarged_with_the_gap():
    """A gap twice as large stands in for this one. Its earliest stops must not wait for 4 times 600 samples."""
    assert 600 <= cb.plan(baseline=0, lift=0.07, sd=1, power=0.1).samples < 4 * 600


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"baseline": 10}, "0.1 for 10%"),
        ({"lift": 5}, 'write "5%"'),
        ({"lift": 0}, "no test can show"),
        ({"lift": "five"}, "an amount such as"),
        ({"lift": 1e-9}, "billions"),
        ({"baseline": -3, "sd": 1}, "Give an amount"),
        ({"sd": 0}, "above 0"),
        ({"per_day": -1}, "above 0"),
        ({"arms": 1}, "arms"),
        ({"arms": 10**6}, "100 at most"),
        ({"power": 80}, "power"),
    ],
)
def test_a_plan_that_cannot_be_meant(given, message):
    with pytest.raises(cb.InputError, match=message):
        cb.plan(**given)
