"""`plan`, beside the fixed test and beside a simulation of the very test that it plans."""

import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import norm

import cbai_opt as cb
from cbai_opt._models.asymptotic import LargeSample
from cbai_opt._runs.planning.boundary import Boundary, evidence_by_side
from cbai_opt._runs.planning.outcomes import RateOutcome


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
    assert (
        "--minimize COLUMN --control ARM --expect 0.03 --range COLUMN=0:1 --split adaptive --delta 0.1" in plan.options
    )


@pytest.mark.parametrize(
    ("baseline", "lift", "arms", "sd"),
    [(0.1, 0.05, 2, None), (0.01, 0.04, 2, None), (0.3, 0.12, 5, None), (50, 3, 2, 20), (50, 3, 5, 20)],
)
def test_a_plan_is_within_a_tenth_of_a_full_simulation(baseline, lift, arms, sd):
    plan, means = cb.plan(baseline, lift, arms, sd), np.append(np.full(arms - 1, baseline), baseline + lift)
    (metric,) = [cb.Bernoulli(means)] if sd is None else LargeSample(means[:, None], [[sd**2]], [0.0], [None])
    runs = cb.simulate(cb.Instance(cb.Maximize(metric)), expect=lift, runs=1_000, seed=1)
    assert plan.mean_samples == pytest.approx(runs.mean_stopping_time, rel=0.1)
    assert plan.samples == pytest.approx(np.quantile(np.where(runs.wrong, 1e18, runs.stopping_times), 0.8), rel=0.1)


@pytest.mark.parametrize("counts", [(3_000, 3_000), (6_000, 2_000)])
def test_the_boundary_is_where_decide_stops(counts):
    """With the control at its true rate, the two stop at nearly the same lead."""
    outcome, failures = RateOutcome(np.array([0.1, 0.12])), round(0.9 * counts[1])
    boundary = Boundary(outcome, outcome.weights(0.02), outcome.levels(0.05).pair, rivals=1)
    successes = np.arange(counts[0] // 10, counts[0] // 5)
    evidence = sum(evidence_by_side(outcome, counts, (successes, counts[1] - failures)))
    first = successes[evidence > boundary.needed(*np.array(counts, float)[:, None])][0]
    lead = first - counts[0] // 10
    for wins, stops in ((first - round(0.04 * lead), False), (first + round(0.04 * lead), True)):
        repeats = [wins, counts[0] - wins, counts[1] - failures, failures]
        log = {"arm": np.repeat(["new", "new", "old", "old"], repeats), "y": np.repeat([1, 0, 1, 0], repeats)}
        assert cb.decide(log, arm="arm", maximize="y", control="old", expect=0.02, ranges={"y": (0, 1)}).stop == stops


def test_a_plan_is_seeded_and_needs_no_compiler():
    code = "import sys, cbai_opt as cb; print(cb.plan(0.2, 0.2, arms=3).samples, 'numba' in sys.modules)"
    child = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (child.stdout, child.stderr) == (f"{cb.plan(0.2, 0.2, arms=3).samples} False\n", "")


@pytest.mark.parametrize(
    "given",
    [
        {"baseline": 1e-9, "lift": 0.999},
        {"baseline": 0.5, "lift": -0.4999999},
        {"baseline": 0, "lift": 1e6, "sd": 1e-6, "arms": 100},
        {"baseline": 0, "lift": 1.1e-4, "sd": 1},
        {"baseline": 0.2, "lift": 0.5, "delta": 1e-200},
    ],
)
def test_an_extreme_plan_ends(given):
    plan = cb.plan(**given)
    assert plan.fixed_horizon <= plan.samples < 1e11


def test_a_plan_for_a_mean_includes_the_wait_of_its_own_options(run, tmp_path):
    plan = cb.plan(baseline=50, lift=10, sd=20, per_day=50)
    assert (plan.samples, plan.days, plan.mean_samples) == (600, 12, pytest.approx(600, abs=1))
    options = plan.options.replace("COLUMN", "y").replace("ARM", "old").split()
    values = np.random.default_rng(0).normal([50, 60], 20, (300, 2))
    for days, stops in ((11, False), (12, True)):
        rows = "".join(f"old,{old}\nnew,{new}\n" for old, new in values[: 25 * days])
        (path := tmp_path / "log.csv").write_text("arm,y\n" + rows)
        assert json.loads(run("decide", path, "--arm", "arm", *options, "--json")[1])["stop"] == stops


def test_the_earliest_stops_wait_for_no_more_than_they_must():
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
        ({"delta": 0.9, "power": 0.99}, "end wrong"),
    ],
)
def test_a_plan_that_cannot_be_meant(given, message):
    with pytest.raises(cb.InputError, match=message):
        cb.plan(**given)
