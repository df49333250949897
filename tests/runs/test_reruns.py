"""`evaluate` finds out whether `run` repeats itself, before it calls a narrow win exact."""

import json
import math
import random
from collections import Counter

import pytest

import cbai_opt as cb


class Model:
    """Each arm solves a share of the items. `noisy` are the metrics that are drawn anew at each call."""

    def __init__(self, *noisy, seed=0, **skills):
        self.noisy, self.skills, self.rng, self.calls = noisy, skills or {"a": 0.5, "b": 0.6}, random.Random(seed), []

    def __call__(self, arm, item):
        self.calls.append((arm, item))
        luck = {name: self.rng if name in self.noisy else random.Random(f"{name} {arm} {item}") for name in ("y", "ms")}
        return {"y": luck["y"].random() < self.skills[arm], "ms": luck["ms"].uniform(0, 100)}

    def evaluate(self, **options):
        return cb.evaluate(self, **{"arms": list(self.skills), "items": range(200), "maximize": "y"} | options)

    @property
    def repeated(self):
        return [pair for pair, count in Counter(self.calls).items() for _ in range(count - 1)]


def test_two_copies_of_a_random_model_ship_within_delta():
    def evaluated(seed, **options):
        return Model("y", seed=seed, a=0.5, b=0.5).evaluate(control="a", items=range(30), **options)

    results = list(map(evaluated, range(100)))
    assert sum(result.verdict == "ship" for result in results) <= 5
    held = next(result for result in results if not result.stop)
    assert "run is random: y differed" in held.reason and held.total_items is None
    assert sum(evaluated(seed, deterministic=True).verdict == "ship" for seed in range(20)) > 5


def test_a_random_model_that_is_far_better_still_wins():
    result = Model("y", a=0.3, b=0.7).evaluate()
    assert (result.stop, result.best_arms, result.guarantee) == (True, ("b",), "proven")


@pytest.mark.parametrize("n_jobs", [1, 4])
def test_a_fixed_model_pays_for_sixteen_calls_where_its_arms_differ(n_jobs):
    model, trusted = Model(a=0.5, b=0.6, c=0.1), Model(a=0.5, b=0.6, c=0.1).evaluate(deterministic=True)
    result = model.evaluate(n_jobs=n_jobs)
    assert (result.stop, result.best_arms, result.total_items) == (True, trusted.best_arms, 200)
    assert result.evaluations == result.spent == len(model.calls) == result.samples + 16
    repeated = model.repeated
    assert Counter(arm for arm, _ in repeated) == {"a": 8, "b": 8} and len(set(repeated)) == 16
    assert all(model("a", item)["y"] != model("b", item)["y"] for _, item in repeated)
    assert "16 more to see whether run repeats itself" in str(result) and result.to_dict()["reruns"] == 16
    if n_jobs == 1:
        assert result.means.tolist() == trusted.means.tolist()


@pytest.mark.parametrize(
    ("skills", "options"), [({"a": 0.0, "b": 1.0}, {"items": range(10_000)}), ({}, {"generalize": True})]
)
def test_nothing_is_run_again_where_the_test_for_items_like_these_counts(skills, options):
    model = Model(**skills)
    model.evaluate(**options)
    assert model.calls and not model.repeated


def test_a_noisy_limit_counts_for_that_metric_alone():
    loose = Model("ms").evaluate(subject_to=["p50(ms) <= 90"])
    assert (loose.stop, loose.total_items) == (True, 200)
    assert "counts for that, since run is random: ms" in str(loose)
    assert any(each.startswith("but for ms") for each in loose.assumptions)
    options = {"subject_to": ["ms <= 50"], "ranges": {"ms": (0, 100)}}
    assert Model().evaluate(**options).stop
    assert "ms differed" in Model("ms").evaluate(**options).reason


def test_a_noisy_limit_with_no_range_is_asymptotic():
    options = {"subject_to": ["ms <= 70"], "ranges": {"ms": (-math.inf, math.inf)}, "items": range(400)}
    assert [Model(*noisy).evaluate(**options).guarantee for noisy in ((), ("ms",))] == ["proven", "asymptotic"]


def test_noise_outside_the_question_and_in_the_last_digits_is_none():
    assert Model("ms").evaluate(cost="ms").total_items == 200
    model = Model()
    jittered = cb.evaluate(
        lambda *pair: {"y": (1 + model(*pair)["y"]) * (1 + 1e-13 * len(model.calls))},
        arms=["a", "b"],
        items=range(200),
        maximize="y",
        ranges={"y": (0, 3)},
    )
    assert jittered.stop and jittered.total_items == 200 and len(model.repeated) == 16


def test_without_the_budget_for_them_there_is_no_stop_and_the_log_goes_on(tmp_path):
    needed, model, log = Model().evaluate(deterministic=True).evaluations, Model(), tmp_path / "log.jsonl"
    short = model.evaluate(budget=needed + 5, log=log)
    assert (short.stop, short.evaluations) == (False, needed + 5) and "11 more calls" in short.reason
    assert model.evaluate(log=log).stop and len(model.calls) == needed + 16
    again = model.evaluate(log=log)
    assert (again.stop, again.from_log, len(model.calls)) == (True, needed + 16, needed + 16)

    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert Counter("arm" in line for line in lines) == {True: needed, False: 16}
    decision = cb.decide(log, arm="arm", item="item", maximize="y", total_items=200)
    assert (decision.stop, decision.samples, decision.evidence) == (True, needed, pytest.approx(again.evidence))


def test_noise_that_is_in_the_log_is_never_forgotten(tmp_path):
    model, log = Model("y", a=0.5, b=0.5), tmp_path / "log.jsonl"
    first, paid = model.evaluate(log=log), len(model.calls)
    for later in (model.evaluate(log=log), model.evaluate(log=log, deterministic=True)):
        assert (later.stop, later.reason, len(model.calls)) == (False, first.reason, paid)
    decision = cb.decide(log, arm="arm", item="item", maximize="y", total_items=200)
    assert (decision.stop, decision.total_items) == (False, None) and "run is random" in str(decision)


def test_an_arm_that_is_added_is_run_again_too(tmp_path):
    fixed, rng, log = Model(a=0.5, b=0.6, c=0.0), random.Random(1), tmp_path / "log.jsonl"

    def run(arm, item):
        return {"y": rng.random() < 0.6} if arm == "c" else fixed(arm, item)

    assert cb.evaluate(run, arms=["a", "b"], items=range(200), maximize="y", log=log).total_items == 200
    assert cb.evaluate(run, arms=["a", "b", "c"], items=range(200), maximize="y", log=log).total_items is None


def test_deterministic_is_true_or_false():
    with pytest.raises(cb.InputError, match="deterministic"):
        Model().evaluate(deterministic="yes")
