"""`plan`, beside the fixed test and beside a simulation of the very test that it plans."""

import json
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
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


def pilot_rows(size=20_000):
    rng = np.random.default_rng(0)
    before = rng.normal(size=size)
    rows = {"bought": np.arange(size) % 10 == 0, "failed": rng.permutation(size) % 10 == 0, "before": before}
    return pd.DataFrame(rows | {"spend": 20 + 4 * before + rng.normal(0, 3, size), "user": np.arange(size) // 2})


def test_a_horizon_needs_no_more_than_a_group_sequential_design():
    plan = cb.plan(0.1, "5%", horizon="auto", per_day=10_000)
    assert plan.fixed_horizon < plan.horizon == plan.samples <= 115_000 and plan.days == 11
    assert plan.mean_samples <= 74_000 and plan.mean_samples_if_no_lift <= 66_000
    assert plan.options == f"--maximize COLUMN --control ARM --expect 0.005 --horizon {plan.horizon}"


@pytest.mark.parametrize("horizon", [None, "auto"])
def test_a_plan_with_a_guardrail_is_within_a_tenth_of_a_full_simulation(horizon):
    plan = cb.plan(pilot_rows(), maximize="bought", lift="50%", subject_to="failed <= control + 35%", horizon=horizon)
    bought, failed = cb.Bernoulli([0.1, 0.15]), cb.Bernoulli([0.1, 0.1])
    instance = cb.Instance(cb.Maximize(bought), [failed <= 1.35 * failed["1"]], sampling="per-arm")
    runs = cb.simulate(instance, rule="uniform", expect=plan.expect, horizon=plan.horizon, runs=400, stride=None)
    assert plan.bottleneck == "failed" and "'failed <= control + 35%' takes longest" in str(plan)
    assert plan.mean_samples == pytest.approx(runs.mean_stopping_time, rel=0.1)
    has_shipped = runs.decided & ~runs.wrong & (runs.stopping_times <= plan.samples)
    assert has_shipped.mean() == pytest.approx(0.8, abs=0.06)


def test_a_covariate_and_units_change_a_plan_as_they_do_the_variance():
    def horizon(rows, **options):
        return cb.plan(rows, maximize="spend", lift=0.2, horizon="auto", **options)

    rows, plain = pilot_rows(), horizon(pilot_rows())
    assert horizon(rows, covariate={"spend": "before"}).horizon == pytest.approx(plain.horizon * 9 / 25, rel=0.03)
    by_user = horizon(rows, unit="user")
    assert by_user.horizon == pytest.approx(plain.horizon / 2, rel=0.05)
    assert by_user.mean_samples == by_user.horizon and "only the last look" in str(by_user)
    with_blanks = horizon(rows.assign(spend=rows.spend.mask(rows.index % 2 == 0)), missing={"spend": "drop"})
    assert with_blanks.horizon == pytest.approx(2 * plain.horizon, rel=0.05)


def test_an_unequal_split_takes_longer_by_its_variance_under_a_horizon():
    equal, uneven = (
        cb.plan(0.0, 0.06, sd=1, split=own, horizon="auto") for own in (None, {"old": "90%", "new": "10%"})
    )
    assert uneven.fixed_horizon == pytest.approx(equal.fixed_horizon / 0.36, abs=6)
    assert uneven.horizon == pytest.approx(equal.horizon / 0.36, rel=0.02)
    assert "--control old" in uneven.options and "--split old=90% --split new=10%" in uneven.options


def test_a_guardrail_that_is_met_at_once_leaves_a_plan_as_it_was():
    """The two are worked out in different ways."""
    options = {"maximize": "bought", "lift": "20%", "split": {"a": 9, "b": 1}}
    alone, guarded = (
        cb.plan(pilot_rows(), **options),
        cb.plan(pilot_rows(), subject_to="failed <= control + 0.5", **options),
    )
    assert guarded.bottleneck == "bought" and guarded.samples == pytest.approx(alone.samples, rel=0.1)


def test_non_inferiority_is_planned_with_no_lift():
    plan = cb.plan(10.0, 0, sd=1, margin=-0.05, horizon="auto")
    assert plan.horizon == pytest.approx(cb.plan(10.0, 0.05, sd=1, horizon="auto").horizon, rel=0.02)
    assert "--expect 0 " in plan.options


def test_decide_takes_the_options_of_a_plan_from_a_pilot(run, tmp_path):
    rows = pilot_rows(4_000)
    rows.to_csv(tmp_path / "pilot.csv", index=False)
    flags = ["--minimize", "spend", "--lift", "5%", "--covariate", "spend=before", "--cap", "spend=35"]
    flags += ["--subject-to", "p60(spend) <= 25", "--subject-to", "bought >= control - 0.05", "--control", "old"]
    plan = json.loads(run("plan", tmp_path / "pilot.csv", *flags, "--horizon", "auto", "--json")[1])
    log = pd.concat([rows.assign(arm="old"), rows.assign(arm="new", spend=rows.spend - 1, user=rows.user + 5_000)])
    log.to_csv(tmp_path / "log.csv", index=False)
    assert plan["lift"] == pytest.approx(-1, abs=0.02) and plan["horizon"] < 9_000
    assert run("decide", tmp_path / "log.csv", "--arm", "arm", *shlex.split(plan["options"]))[1].startswith("SHIP")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"maximize": "never"}, "never does not vary in the pilot.*longer pilot"),
        ({"subject_to": "never <= control + 0.01"}, "never does not vary"),
        ({"subject_to": "failed <= control"}, "no room"),
        ({"subject_to": "failed <= 0.05"}, "no room at the planned mean of 0.1"),
        ({"margin": "60%"}, "a lift beyond it"),
        ({"maximize": "gaps"}, "--missing gaps=0"),
        ({"maximize": None}, "maximize and minimize"),
        ({"lift": "-5%"}, "use minimize"),
        ({"sd": 1}, "shows its own"),
        ({"arm": "failed", "subject_to": None}, "one arm's rows"),
        ({"horizon": 100}, "Give 600 or more"),
        ({"horizon": "soon"}, "auto"),
        ({"horizon": "auto", "split": "adaptive"}, "fixed in advance"),
        ({"split": {"old": 1}}, "each arm a share"),
        ({"maximize": "spend", "model": "nonparametric"}, "only for plain rates"),
    ],
)
def test_a_plan_from_a_pilot_that_cannot_be_meant(given, message):
    rows = pilot_rows(1_000).assign(never=False, gaps=[None, 1.0, 2.0, 3.0] * 250)
    with pytest.raises(cb.InputError, match=message):
        cb.plan(rows, **{"maximize": "bought", "lift": "50%"} | given)


def test_a_guardrail_needs_a_pilot():
    with pytest.raises(cb.InputError, match="Give the pilot"):
        cb.plan(0.1, subject_to="failed <= control + 10%")


def test_an_empty_row_of_a_pilot_is_no_observation(tmp_path):
    lines = pilot_rows(1_000).to_csv(index=False).splitlines()
    (tmp_path / "pilot.csv").write_text("\n".join([*lines[:500], ",,,,", *lines[500:]]))
    found, clean = (cb.plan(own, maximize="spend", unit="user") for own in (tmp_path / "pilot.csv", pilot_rows(1_000)))
    assert found.samples == clean.samples
