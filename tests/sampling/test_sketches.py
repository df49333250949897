"""Sketches steer a run on continuous data, and never decide its stop."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cbai_opt as cb
from cbai_opt._models.alternatives import values_at
from cbai_opt._models.nonparametric import sketch
from cbai_opt._sampling import confirm
from cbai_opt._sampling.learner import Learner, Sampler
from cbai_opt._sampling.strategy import Strategy
from cbai_opt._stopping.stopping_test import StoppingTest

COLUMNS = {
    "smooth": lambda rng, size: rng.random(size),
    "skewed": lambda rng, size: rng.lognormal(0, 3, size),
    "binary": lambda rng, size: 1.0 * (rng.random(size) < 0.2),
    "constant": lambda rng, size: np.full(size, 0.1),
    "offset": lambda rng, size: 1e9 + rng.random(size),
    "tiny": lambda rng, size: 1e-200 * rng.random(size),
}


def kept_moments(points, weights, low, width):
    scaled = (points - low) / width
    powers = [weights @ scaled**power for power in range(6)]
    return np.concatenate([*powers, ((scaled.T * weights) @ scaled).ravel()])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=3), st.integers(0, 1000), st.booleans())
def test_cutting_back_keeps_the_moments_on_points_that_were_there(kinds, seed, repeats_a_column):
    rng, size = np.random.default_rng(seed), sketch.room_of_a_sketch(len(kinds))
    points = np.column_stack([COLUMNS[kind](rng, size) for kind in kinds])
    if repeats_a_column:
        points[:, -1] = points[:, 0]
    weights = rng.choice([1.0, 3.0, 1e5], size)
    scale = points.min(axis=0), np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1.0)
    new_points, new_weights = points.copy(), weights.copy()

    kept = sketch.cut_back(sketch.new_sketcher(len(kinds)), new_points, new_weights)

    assert 0 < kept <= size / 2 and (new_weights[:kept] > 0).all()
    assert set(map(tuple, new_points[:kept])) <= set(map(tuple, points))
    after = kept_moments(new_points[:kept], new_weights[:kept], *scale)
    assert after == pytest.approx(kept_moments(points, weights, *scale), abs=1e-11 * weights.sum())


def continuous(metrics=1, points=200, ends=(0, 1), tolerance=0.0):
    samples = np.random.default_rng(0).beta(np.array([6, 2, 1.5])[:, None, None], 3, (3, points, metrics))
    gain, *costs = cb.Nonparametric(samples, ends)
    return cb.Instance(cb.Maximize(gain, tolerance), [cost <= 0.9 for cost in costs])


@pytest.mark.parametrize("metrics", [1, 2, 3])
@pytest.mark.parametrize("ends", [(0, 1), (-10, 10)])
def test_a_sketch_has_nearly_the_evidence_of_all_the_points(metrics, ends):
    instance = continuous(metrics, ends=ends)
    model, terms, counts = (
        instance._problem.model,
        instance._problem.terms_of(instance._problem.answers),
        np.array([300.0, 200, 100]),
    )
    sketched = model.sketched(model.kernel())
    assert (sketched.ends - sketched.starts).max() <= sketch.room_of_a_sketch(metrics)
    assert values_at(sketched, counts, terms) == pytest.approx(values_at(model.kernel(), counts, terms), rel=0.01)


def test_few_values_are_never_sketched():
    model = continuous(points=32)._problem.model
    for kernel in (model.blank(), model.kernel()):
        assert model.sketched(kernel) is kernel and model.exact(kernel) is kernel


def run(instance, seed):
    """A learner that has stopped, and the rows that it took in."""
    model, cells = instance._problem.model, np.arange(3)
    learner = Learner(
        instance._problem, Strategy("uniform", StoppingTest.named("proven", 0.05), stride=0.1), model.blank()
    )
    sampler = Sampler(model, cells, 1, np.random.default_rng(seed))
    learner.absorb(cells, sampler.stock.rows[:, -1], np.ones(3))
    assert confirm.run_to_a_confirmed_stop(learner, 1_500, sampler, None)
    drawn = [sampler.stock.rows[cell, [-1, *range(sampler.stock.used[cell])], 0] for cell in cells]
    return learner, {"arm": np.repeat(instance.arms, list(map(len, drawn))), instance.metrics[0]: np.concatenate(drawn)}


@pytest.mark.parametrize("tolerance", [0.0, 0.05])
def test_a_simulated_stop_is_a_stop_on_the_rows_themselves(tolerance):
    instance = continuous(tolerance=tolerance)
    learner, rows = run(instance, seed=1)
    experiment = cb.Experiment(instance)
    experiment.tell(rows)
    assert len(rows["arm"]) == learner.samples and learner.kernel.is_sketched.all()
    assert experiment.status().stop and experiment.status().best_arms == (instance.arms[learner.answers[0]],)


def test_a_sketch_that_overstates_the_evidence_does_not_stop_the_run(monkeypatch):
    instance = continuous()
    honest, _ = run(instance, seed=1)
    advance = Learner.advance

    def stop_at_every_look(learner, until, sampler=None, stops=True, watch=None):
        if sampler is not None and stops:
            return True
        return advance(learner, until, sampler, stops, watch)

    monkeypatch.setattr(Learner, "advance", stop_at_every_look)
    monkeypatch.setattr(confirm, "_RETRY_GROWTH", 1.2)
    learner, rows = run(instance, seed=1)
    monkeypatch.undo()
    experiment = cb.Experiment(instance)
    experiment.tell(rows)
    assert experiment.status().stop and learner.samples > honest.samples / 2


def test_the_forecast_and_the_next_batch_hardly_depend_on_sketching(monkeypatch):
    instance = continuous(points=50)
    experiment = cb.Experiment(instance)
    experiment.tell(
        {"arm": np.repeat(instance.arms, 50), instance.metrics[0]: np.random.default_rng(3).beta(2, 2, 150)}
    )
    forecast, batch = cb.forecast(instance).samples, experiment.ask(20)
    monkeypatch.setattr(sketch, "_FEW_VALUES", np.inf)
    assert forecast == pytest.approx(cb.forecast(instance).samples, rel=0.05)
    assert batch == pytest.approx(experiment.ask(20), abs=1)
