"""Every door gives the same verdict on the same observations, however they are written down or divided.

tests/tables/test_engines.py asks the same of each lazy engine.
"""

import math

import numpy as np
import pandas as pd
import pytest
from boundary_logs import KINDS, items, rates, unit_ranges
from made_up_logs import assert_same

import cbai_opt as cb
from cbai_opt._sampling.learner import Sampler
from cbai_opt._stopping import judge


def experiment_on(pilot, options):
    options = dict(options)
    expect = options.pop("expect", None)
    return cb.Experiment(cb.from_data(pilot, **options), expect=expect)


def in_batches(rows, seed):
    cuts = np.sort(np.random.default_rng(seed).integers(len(rows) + 1, size=3))
    return [rows.iloc[start:end] for start, end in zip([0, *cuts], [*cuts, len(rows)], strict=True)]


def as_sums(rows, options):
    sums = rows.assign(n=1, day=np.arange(len(rows)) % 3).groupby(["day", "arm"], as_index=False).sum()
    return cb.decide(sums, **options, sums_of="n", ranges=unit_ranges(options))


def margin(status):
    return status.evidence - status.threshold


@pytest.mark.parametrize("kind", KINDS)
def test_the_logs_lie_on_both_sides_of_the_boundary(kind):
    statuses = [cb.decide(rows, **options) for rows, options in map(KINDS[kind], range(20))]
    assert {status.stop for status in statuses} == {True, False}
    assert sum(abs(margin(status)) < 4 for status in statuses) >= 4
    for status in statuses:
        assert status.stop == (status.evidence > status.threshold and all(each.stops for each in status.readings))


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("kind", KINDS)
def test_an_experiment_gives_what_decide_gives(kind, seed, tmp_path):
    rows, options = KINDS[kind](seed)
    experiment = experiment_on(rows, options)
    for number, batch in enumerate(in_batches(rows, seed)):
        experiment.tell(batch)
        if number == seed % 4:
            experiment.save(tmp_path / "experiment.json")
            experiment = cb.Experiment.load(tmp_path / "experiment.json")
    status, decision = experiment.status(), cb.decide(rows, **options, ignore=list(rows))
    assert_same(status, decision)
    assert (status.reason, status.doubts, status.verdict) == (decision.reason, decision.doubts, decision.verdict)
    assert status.assumptions == tuple(each for each in decision.assumptions if "no arm joins" not in each)
    if seed < 3:
        ours, theirs = ([[each.low, each.high] for each in own.intervals] for own in (status, decision))
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)
        assert np.abs(status.next - decision.next).max() <= 1


@pytest.mark.parametrize("kind", KINDS)
def test_an_experiment_can_be_looked_at_before_and_between_its_batches(kind, tmp_path):
    rows, options = KINDS[kind](1)
    experiment = experiment_on(rows, options)
    experiment.save(tmp_path / "empty.json")
    experiment = cb.Experiment.load(tmp_path / "empty.json")
    for start, end in [(0, 0), (0, 1), (1, 4)]:
        experiment.tell(rows.iloc[start:end])
        status = experiment.status()
        assert not status.stop and str(status).startswith("CONTINUE")
        assert experiment.ask(20).sum() == 20 or kind == "items"


@pytest.mark.parametrize("seed", range(24))
def test_rows_repeats_and_sums_agree_but_for_whole_tests(seed, monkeypatch):
    rows, options = rates(seed)
    as_rows, sums = cb.decide(rows, **options), as_sums(rows, options)
    assert_same(cb.decide(rows.value_counts().reset_index(), **options, repeats="count"), as_rows)
    assert margin(as_rows) >= margin(sums) - 1e-8 or as_rows.evidence == 0

    levels_of = judge.levels_of
    monkeypatch.setattr(judge, "levels_of", lambda *given: levels_of(*given)._replace(whole=math.inf))
    assert_same(cb.decide(rows, **options), sums)


@pytest.mark.parametrize("successes", [(492, 400, 380), (490, 400)])
def test_counts_that_once_stopped_in_only_one_form(successes):
    rows = pd.concat(
        pd.DataFrame({"arm": arm, "y": np.arange(4_000) < count, "failed": np.arange(4_000) >= 3_960})
        for arm, count in zip("abc", successes, strict=False)
    )
    options = {"arm": "arm", "maximize": "y", "subject_to": ["failed <= 0.05"]}
    assert_same(cb.decide(rows, **options), as_sums(rows, options))


@pytest.mark.parametrize("generalize", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_evaluate_gives_what_decide_gives_on_its_log(seed, generalize, tmp_path):
    grid = items(seed)[0].dropna().groupby(["item", "arm"]).y.max().unstack().dropna()

    def run(arm, item):
        return {"y": bool(grid.at[item, arm])}

    log, scope = tmp_path / "log.jsonl", {} if generalize else {"total_items": len(grid)}
    result = cb.evaluate(run, arms=list(grid), items=list(grid.index), maximize="y", generalize=generalize, log=log)
    assert_same(result, cb.decide(log, arm="arm", item="item", maximize="y", **scope))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("find", [{}, {"find": "top", "count": 2}])
@pytest.mark.parametrize("model", ["independent", "nonparametric", "asymptotic"])
def test_the_samples_of_a_simulated_stop_are_a_stop_for_the_judge(model, find, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    arms = np.repeat(list("abcd"), 400)
    pilot = {"arm": arms, "y": rng.random(1_600) < np.repeat([0.7, 0.55, 0.4, 0.35], 400), "z": rng.random(1_600) < 0.3}
    if model == "asymptotic":  # Its runs draw rescaled values, which are no Booleans.
        pilot |= {name: pilot[name].astype(float) for name in "yz"}
    instance = cb.from_data(pilot, arm="arm", maximize="y", subject_to=["z <= 0.45"], model=model, **find)
    drawn, draw, restock = {cell: [] for cell in range(4)}, Sampler.draw, Sampler.restock

    def watched_draw(sampler, cells, size):
        values = draw(sampler, cells, size)
        for cell, own in zip(cells, values, strict=True):
            # The initial samples are drawn after the first stock, and used before it.
            drawn[cell].insert(0, own.copy())
        return values

    def watched_restock(sampler, cell):
        restock(sampler, cell)
        drawn[cell].append(sampler.stock.rows[cell].copy())

    trace = cb.simulate(instance, runs=1, seed=seed, trace=True).trace
    monkeypatch.setattr(Sampler, "draw", watched_draw)
    monkeypatch.setattr(Sampler, "restock", watched_restock)
    run = cb.simulate(instance, runs=1, seed=seed)
    counts = np.rint(run.shares[0] * run.stopping_times[0]).astype(int)
    experiment = cb.Experiment(instance)
    for cell, own in drawn.items():
        y, z = np.vstack(own)[: counts[cell], :2].T
        experiment.tell({"arm": ["abcd"[cell]] * len(y), "y": y, "z": -z})
    status = experiment.status()
    assert status.stop and status.answers == run.recommendations[0]
    if model != "asymptotic":
        assert (status.evidence, status.threshold) == pytest.approx((trace.evidence[-1], trace.threshold[-1]), rel=1e-4)
