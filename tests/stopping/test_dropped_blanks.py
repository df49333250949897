"""A dropped blank is left out of the tests of its own metric, under every model. And the words of a status."""

import numpy as np
import pandas as pd
import pytest
from helpers import KNOWN, UNKNOWN
from made_up_logs import assert_same, decide

import cbai_opt as cb


def status_of(instance, rows, **missing):
    experiment = cb.Experiment(instance)
    experiment.tell(rows, missing=missing)
    return experiment.status()


def limited(metrics, arms="ab"):
    reward, cost = metrics
    return cb.Instance(cb.Maximize(reward), [cost <= 1], arms=list(arms), sampling="per-arm")


METRICS = {
    "independent": lambda: [cb.Gaussian(name=name) for name in ("reward", "cost")],
    "known covariance": lambda: cb.JointGaussian(None, [[1, 0.5], [0.5, 1]], True, ["reward", "cost"]),
    "linear": lambda: [cb.ArmLinear([[1, 0], [1, 1]], name=name) for name in ("reward", "cost")],
}


@pytest.mark.parametrize("model", METRICS)
def test_the_limit_is_tested_on_the_recorded_values_alone(model):
    """Arm a is far ahead, so its limit is all that is in doubt. Every recorded cost is below the limit."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"arm": ["a", "b"] * 300, "reward": rng.normal([50, 0] * 300), "cost": rng.uniform(-1, 0.9, 600)}
    )
    rows.loc[12:, "cost"] = np.nan
    instance = limited(METRICS[model]())
    dropped, alone = status_of(instance, rows, cost="drop"), status_of(instance, rows[:12])
    assert (dropped.evidence, dropped.threshold) == pytest.approx((alone.evidence, alone.threshold))
    assert not dropped.stop and dropped.bottleneck.kind == "unseat"
    rows["cost"] = np.where(rows.index % 3, rng.normal(size=600), np.nan)
    assert status_of(instance, rows, cost="drop").stop


@pytest.mark.parametrize("lead", np.linspace(0.18, 0.3, 7))
def test_the_two_rival_test_still_guards_the_better_split(lead):
    noise = np.repeat(np.resize([1.0, -1.0], 400), 3)
    rows = pd.DataFrame({"arm": list("abc") * 400, "y": noise + [lead, 0, 0] * 400})
    instance = cb.Instance(cb.Maximize(cb.Gaussian(name="y")), arms=list("abc"), sampling="per-arm")
    with_blanks = pd.concat([rows, rows[:30].assign(y=np.nan)])
    assert status_of(instance, with_blanks, y="drop").stop == status_of(instance, rows).stop


def test_blanks_do_not_count_towards_the_wait_for_a_range():
    rows = pd.DataFrame(
        {"arm": ["a", "b"] * 900, "y": [True, False] * 900, "c": np.resize([0.0, 0.0, 0.0, 0.0, 1.0], 1_800)}
    )
    rows.loc[400:, "c"] = np.nan
    decision = decide(rows, maximize="y", subject_to="c <= 0.9", missing={"c": "drop"})
    assert not decision.stop and "300 rows" in decision.reason


@pytest.mark.parametrize("model", ["independent", KNOWN, UNKNOWN])
@pytest.mark.parametrize("meaning", [{"y": "drop", "c": "drop"}, None])
def test_the_order_of_the_rows_does_not_matter(model, meaning):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"arm": ["a", "b"] * 100, "y": rng.normal([3, 0] * 100), "c": rng.normal(size=200)})
    rows[["y", "c"]] = rows[["y", "c"]].mask(rng.random((200, 2)) < (0.3 if meaning else 0.03))
    options = {"maximize": "y", "subject_to": "c <= 1", "model": model, "missing": meaning}
    first = decide(rows, **options)
    assert first.evidence > 0
    for table in (rows.sort_values("y"), rows.sort_values("c", ascending=False)):
        assert_same(decide(table, **options), first)


def test_an_sd_is_that_of_the_recorded_values():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"arm": ["a", "b"] * 100, "y": rng.normal([1, 0] * 100)})
    blanks = pd.concat([rows, rows.assign(y=np.nan)])
    options = {"maximize": "y", "model": "independent"}
    assert decide(blanks, **options, missing={"y": "drop"}).evidence == pytest.approx(decide(rows, **options).evidence)


def test_before_a_stop_no_arm_is_called_best_and_no_limit_or_task_is_made_up():
    rows = {"arm": ["a", "b"] * 20, "y": [True, True, True, False] * 10}
    early, late = (
        str(decide(pd.DataFrame(rows)[:8], maximize="y")),
        str(decide(pd.concat([pd.DataFrame(rows)] * 5), maximize="y")),
    )
    assert "leading" in early and "trailing" in early and " best " in late and " worse " in late
    assert not any(word in early for word in (" best ", "worse", "feasible", "task"))


def test_a_count_of_tests_is_among_the_assumptions():
    class Sign(cb.Question):
        metrics, tests = (cb.Bernoulli(name="y"),), 1

        def answers(self, means):
            return [side for side in ("high", "low") if means.satisfy(self.claim(side))]

        def claim(self, side):
            return self.metrics[0]["a"] >= 0.5 if side == "high" else self.metrics[0]["a"] < 0.5

    told = status_of(cb.Instance(Sign(), arms=["a"]), {"arm": ["a"] * 30, "y": [1] * 30})
    evaluated = cb.evaluate(lambda *_: {"y": True}, arms=["a"], items=range(50), find=Sign())
    for status in (told, evaluated):
        assert status.stop and any("own count of 1 tests" in assumption for assumption in status.assumptions)
