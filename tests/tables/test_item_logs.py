"""`decide`, `solve` and `simulate` on a log whose arms share their items."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar

import cbai_opt as cb

OPTIONS = {"arm": "model", "item": "item", "maximize": "y"}
FLAGS = ("--arm", "model", "--item", "item", "--maximize", "y")


def log_of(**results):
    """Each arm's results on items 0, 1 and so on."""
    rows = [(arm, item, value) for arm, values in results.items() for item, value in enumerate(values)]
    return pd.DataFrame(rows, columns=["model", "item", "y"])


def close_pair(size=240):
    """One arm is right on every twelfth item where the other is wrong, and else they agree."""
    base = np.arange(size) % 2 == 1
    return log_of(a=base | (np.arange(size) % 12 == 0), b=base)


def test_pairing_stops_where_independent_arms_would_not(run, tmp_path):
    assert not cb.decide(close_pair(), arm="model", maximize="y").stop
    close_pair().to_csv(tmp_path / "log.csv", index=False)
    status, output, _ = run("decide", tmp_path / "log.csv", *FLAGS, "--json")
    content = json.loads(output)
    assert (status, content["stop"], content["best_arms"], content["guarantee"]) == (0, True, ["a"], "proven")
    assert content["next"] == [[0, 0]] and content["total_items"] is None
    (interval,) = content["intervals"]
    assert interval["low"] < -1 / 12 < interval["high"] < 0


def test_a_whole_benchmark_has_its_exact_answer():
    log = log_of(a=[3.5, 1.0, 2.0], b=[1.0, 4.0, 1.6])
    assert not cb.decide(log, **OPTIONS).stop and not cb.decide(log, **OPTIONS, total_items=4).stop
    decision = cb.decide(log, **OPTIONS, total_items=3)
    assert (decision.stop, decision.best_arms, decision.guarantee) == (True, ("b",), "proven")


def test_repeats_of_an_item_count_as_one_observation():
    once = log_of(a=[1, 1, 0, 1], b=[0, 0, 0, 1])
    repeated = cb.decide(pd.concat([once] * 50), **OPTIONS)
    assert not repeated.stop and repeated.counts.tolist() == [[4, 4]]
    assert repeated.evidence == cb.decide(once, **OPTIONS).evidence
    uneven = pd.concat([once, *[once[once.item == 2]] * 9])
    assert cb.decide(uneven, **OPTIONS).means.ravel().tolist() == [0.75, 0.25]
    assert cb.from_data(uneven, **OPTIONS).means.ravel().tolist() == pytest.approx([0.75, 0.25])


def test_a_percentile_is_taken_of_the_repeats_and_not_of_their_average():
    log = pd.concat([log_of(a=[0.0] * 3, b=[1.0] * 3), log_of(a=[10.0] * 3, b=[1.0] * 3)])
    decision = cb.decide(log, arm="model", item="item", total_items=3, find="feasible", subject_to="p90(y) <= 6")
    assert decision.means.ravel().tolist() == [0.5, 1.0] and decision.selected == (("b",),)


def test_the_next_batch_is_for_the_arms_that_are_still_needed():
    base = np.arange(60) % 2 == 1
    log = log_of(a=base, b=base[:40], hopeless=[False] * 30)
    decision = cb.decide(log, **OPTIONS, next=40, total_items=1000, shuffled=True)
    assert decision.next.tolist() == [[10, 30, 0]] and decision.contenders == (("a", "b"),)
    assert cb.decide(log, **OPTIONS, total_items=62, shuffled=True).next.tolist() == [[2, 22, 0]]


def test_following_the_next_batches_ends_in_the_right_answer():
    rng = np.random.default_rng(0)
    grid = dict(zip("abcd", np.array([[0.2], [0.8], [0.0], [-1.0]]) + rng.logistic(0, 0.3, (4, 200)) > 0, strict=True))
    counts = np.full(4, 5)
    while True:
        log = log_of(**{arm: values[:count] for (arm, values), count in zip(grid.items(), counts, strict=True)})
        decision = cb.decide(log, **OPTIONS, total_items=200, shuffled=True, next=30)
        if decision.stop:
            break
        assert decision.next.any()
        counts += decision.next[0]
    assert decision.best_arms == ("b",) and counts.sum() < 300


def test_blanks_count_against_the_answer_until_they_are_explained():
    log = close_pair().astype({"y": "boolean"})
    log.loc[(log.model == "b") & (log.item % 6 == 2), "y"] = pd.NA
    held = cb.decide(log, **OPTIONS, total_items=240)
    assert not held.stop and "--missing y=0" in held.reason
    assert cb.decide(log, **OPTIONS, missing={"y": 0}).stop
    dropped = cb.decide(log, **OPTIONS, missing={"y": "drop"})
    assert dropped.stop and any("skipped for good" in assumption for assumption in dropped.assumptions)


def test_tasks_have_their_own_items_and_answers():
    swapped = close_pair().replace({"model": {"a": "b", "b": "a"}}).assign(item=lambda log: log.item + 100)
    log = pd.concat([close_pair().assign(suite="x"), swapped.assign(suite="z")])
    assert cb.decide(log, **OPTIONS, task="suite", total_items=240).best_arms == ("a", "b")
    replayed = cb.simulate(cb.from_data(log, **OPTIONS, task="suite"), runs=2)
    assert replayed.recommendations == [("a", "b")] * 2


def test_a_control_gets_a_verdict():
    decision = cb.decide(close_pair(), **OPTIONS, control="b")
    assert decision.verdict == "ship" and str(decision).startswith('SHIP "a"')
    assert 0 < decision.intervals[0].lift_low < 1 / 6 < decision.intervals[0].lift_high


def test_a_metric_that_may_be_negative_has_a_difference_but_no_lift():
    (interval,) = cb.decide(close_pair(), **OPTIONS, control="b", ranges={"y": (-1, 1)}).intervals
    assert interval.low < 1 / 12 < interval.high and interval.lift is None


def test_the_paired_time_is_two_over_the_klinf_of_the_contrasts():
    rng = np.random.default_rng(0)
    first = rng.uniform(0.1, 0.9, 30)
    second = first - rng.uniform(-0.06, 0.1, 30)
    solution = cb.solve(cb.from_data(log_of(a=first, b=second), **OPTIONS, ranges={"y": (0, 1)}))
    klinf = np.log1p(first - second).mean()  # The best bet is the greatest that the range allows.
    assert solution.characteristic_time == pytest.approx(2 / klinf, rel=1e-8)

    log = log_of(a=[1, 1, 1, 0, 1, 0, 1, 0], b=[0, 0, 1, 1, 0, 0, 1, 0], c=[0, 0, 0, 1, 0, 0, 0, 0])
    times = []
    for contrasts in np.array([[1, 1, 0, -1, 1, 0, 0, 0], [1, 1, 1, -1, 1, 0, 1, 0]]):
        best = minimize_scalar(lambda bet, d=contrasts: -np.log1p(bet * d).mean(), bounds=(0, 0.99))
        times.append(-1 / best.fun)
    solution = cb.solve(cb.from_data(log, **OPTIONS))
    assert solution.weights.ravel() * solution.characteristic_time == pytest.approx([times[0], *times], rel=1e-7)
    assert solution.bottleneck.arm == "b"


def test_a_tie_has_an_infinite_time_but_a_replay_ends():
    instance = cb.from_data(log_of(a=[1, 0, 1, 0], b=[0, 1, 1, 0]), **OPTIONS)
    solution = cb.solve(instance)
    assert solution.characteristic_time == math.inf and "tolerance" in str(solution)
    replayed = cb.simulate(instance, runs=5)
    assert (replayed.stopping_times.tolist(), replayed.undecided, replayed.error_rate) == ([8] * 5, 0, 0)


def test_solve_and_simulate_on_the_command_line(run, tmp_path):
    pd.concat([close_pair(), log_of(c=[False] * 240)]).to_csv(path := tmp_path / "log.csv", index=False)
    status, output, _ = run("solve", path, *FLAGS, "--plot", tmp_path / "solve.png")
    assert status == 0 and "H* of the paired design" in output
    status, output, _ = run("simulate", path, *FLAGS, "--runs", 6, "--json", "--plot", tmp_path / "simulate.png")
    content = json.loads(output)
    assert content["mean_stopping_time"] < content["equal_split"]["mean_stopping_time"] < 720
    assert (status, content["error_rate"], content["guarantee"]) == (0, 0, "proven")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"total_items": 100}, "has 240 items"),
        ({"total_items": 2.5}, "whole number"),
        ({"total_items": 500, "item": None}, "name their column with --item"),
        ({"item": "model"}, "two of the parts"),
        ({"model": "independent"}, "leave the model out"),
        ({"period": "day"}, "cannot take --period"),
        ({"threshold": "heuristic"}, "not for arms that share their items"),
        ({"split": {"a": 1, "b": 1}}, "--split"),
    ],
)
def test_options_that_have_no_meaning_here(options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.decide(close_pair().assign(day=1), **OPTIONS | options)


def test_a_blank_item_is_refused():
    with pytest.raises(cb.InputError, match="The item is blank"):
        cb.decide({"model": ["a", "b"], "item": ["x", None], "y": [0, 1]}, **OPTIONS)


@pytest.mark.parametrize("function", [cb.forecast, cb.program])
def test_what_takes_the_arms_to_be_independent_refuses(function):
    with pytest.raises(cb.InputError, match="share their items"):
        function(cb.from_data(close_pair(), **OPTIONS))
