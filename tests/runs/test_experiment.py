import json
import os
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import MODELS, ROOT, with_means

import cbai_opt as cb


def results(truth, batch, rng):
    """Rows for a batch, drawn from the true instance."""
    rows, signs = [], truth._problem.measures.signs
    for place, count in np.ndenumerate(batch[0]):
        for values in truth._problem.model.draw(rng, np.array(place[:1]), count)[0, :, :2] * signs:
            seen = place[1:] or range(2)
            rows.append({"arm": truth.arms[place[0]]} | {truth.metrics[m]: values[m] for m in seen})
    return rows


def structure(**options):
    reward, errors = cb.Gaussian(name="reward"), cb.Bernoulli(name="errors")
    return cb.Instance(cb.Maximize(reward), [errors <= 0.2], arms=["a", "b"], **options)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("rule", ["auto", "track-and-stop"])
def test_batches_to_a_decision_with_a_save_at_each(model, rule, tmp_path):
    truth, rng = with_means(model, [0.7, 0.5, 0.9], [0.3, 0.3, 0.8]), np.random.default_rng(0)
    experiment = cb.Experiment(truth, rule=rule)
    for number in range(40):
        batch = experiment.ask(90)
        assert (batch.shape, batch.sum(), batch.min() >= 0) == (truth.weights_shape, 90, True)
        experiment.save(tmp_path / "state.json")
        twin, rows = cb.Experiment.load(tmp_path / "state.json"), results(truth, batch, rng)
        assert np.array_equal(twin.ask(90), batch)
        for each in (experiment, twin):
            each.tell(rows, batch_id=number)
        status = experiment.status()
        assert twin.status().to_dict() == status.to_dict()
        assert status.stop == (status.evidence > status.threshold)
        if status.stop:
            break
        assert status.remaining > 0
    assert (status.stop, status.best_arms, status.guarantee) == (True, ("1",), "proven")
    assert status.counts[0, 2].sum() < status.counts[0, 0].sum()
    assert pickle.loads(pickle.dumps(status)).to_dict() == status.to_dict()


def test_under_the_heuristic_threshold_the_evidence_is_the_glr_statistic():
    rng = np.random.default_rng(1)
    rows = {"arm": list("abc") * 40, "y": rng.random(120), "t": rng.exponential(size=120)}
    for model in ("nonparametric", "independent"):
        instance = cb.from_data(rows, arm="arm", minimize="y", subject_to=["p70(t) <= 2"], model=model)
        experiment = cb.Experiment(instance, threshold="heuristic")
        experiment.tell(pd.DataFrame(rows))
        assert experiment.status().evidence == pytest.approx(cb.evidence(instance, 40).value, rel=1e-8)


def test_a_decision_stands(tmp_path):
    experiment = cb.Experiment(structure(sampling="per-arm"))
    experiment.tell({"arm": ["a", "b"] * 100, "reward": [3, 0] * 100, "errors": [False] * 200})
    assert experiment.status().stop
    assert any("independent of one another" in line for line in experiment.status().assumptions)
    experiment.tell({"arm": ["b"] * 500, "reward": [9] * 500, "errors": [0] * 500})
    experiment.save(tmp_path / "state.json")
    status = cb.Experiment.load(tmp_path / "state.json").status()
    assert (status.stop, status.best_arms) == (True, ("a",))
    assert "earlier results" in status.reason


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"arm": "a", "reward": 1}, {"arm": "c", "reward": 1}], "'c' .*row 2.* not known"),
        ([{"arm": "a", "reward": 1}, {"reward": 1}], "row 2"),
        ([{"arm": "a", "errors": 0.5}], "0 or 1"),
        ([{"arm": "a", "reward": np.inf}], "finite"),
        ([{"arm": "a", "reward": np.nan, "errors": 0}], "nan"),
        (pd.DataFrame({"arm": ["a"], "reward": [np.nan], "errors": [np.nan]}), "row 1"),
        ([{"arm": "a", "reward": "high"}], "not a number"),
        ([{"arm": "a", "rewrd": 1}], "no column 'reward'"),
        ({"arm": ["a", "b"], "reward": [1]}, "different lengths"),
        (7, "cannot be read as a table"),
    ],
)
def test_a_bad_batch_changes_nothing(rows, message):
    experiment = cb.Experiment(structure())
    experiment.tell([{"arm": "a", "reward": 1.0}], batch_id="first")
    before = experiment.status().to_dict()
    with pytest.raises(cb.InputError, match=message):
        experiment.tell(rows, batch_id="second")
    with pytest.raises(cb.InputError, match="told before"):
        experiment.tell([{"arm": "a", "reward": 1.0}], batch_id="first")
    experiment.tell([], batch_id="second")
    assert experiment.status().to_dict() == before


def test_long_rows_equal_wide_ones():
    wide, long = cb.Experiment(structure()), cb.Experiment(structure())
    wide.tell([{"arm": "a", "reward": 2, "errors": 1}, {"arm": "b", "reward": None, "errors": 0}])
    long.tell({"arm": list("aab"), "metric": ["Reward", "errors", "errors"], "value": [2, 1, 0]})
    assert wide.status().to_dict() == long.status().to_dict()
    assert wide.status().counts.tolist() == [[[1, 1], [0, 1]]]


def test_a_stated_range_is_enforced_and_an_observed_one_grows():
    rows = {"arm": list("ab"), "y": [1.5, 2.5]}
    stated = cb.Experiment(cb.from_data(rows, arm="arm", maximize="y", ranges={"Y": (0, 3)}))
    with pytest.raises(cb.InputError, match="range is 0 to 3"):
        stated.tell({"arm": "a", "y": 4})
    assert stated.status().guarantee == "proven"
    observed = cb.Experiment(cb.from_data(rows, arm="arm", maximize="y"), threshold="heuristic")
    observed.tell({"arm": list("ab"), "y": [40, -7]})
    assert observed.status().evidence == pytest.approx(2 * np.log(2))


def test_min_weights_hold_in_each_batch_and_over_single_samples():
    truth, rng = with_means("nonparametric", [0.7, 0.65, 0.05], [0.1, 0.1, 0.9]), np.random.default_rng(0)
    experiment = cb.Experiment(truth, min_weights=[0, 0, 0.25])
    for _ in range(120):
        experiment.tell(results(truth, experiment.ask(1), rng))
    assert experiment.status().counts[0, 2] == 30
    assert experiment.ask(200)[0, 2] == 50
    with pytest.raises(cb.InputError, match=r"sum to 1\.5"):
        cb.Experiment(truth, min_weights=0.5)


def test_a_save_that_dies_leaves_the_old_file(tmp_path, monkeypatch):
    experiment, path = cb.Experiment(structure()), tmp_path / "state.json"
    experiment.save(path)
    before = path.read_bytes()
    experiment.tell({"arm": "a", "reward": 1})

    def die(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", die)
    with pytest.raises(KeyboardInterrupt):
        experiment.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir() if file.suffix != ".lock"] == [before]


def test_a_users_functions_are_passed_again(tmp_path):
    def level(counts, delta):
        return 3.5

    cb.Experiment(structure(), threshold=level).save(tmp_path / "state.json")
    with pytest.raises(cb.InputError, match="threshold="):
        cb.Experiment.load(tmp_path / "state.json")
    experiment = cb.Experiment.load(tmp_path / "state.json", threshold=level)
    experiment.tell({"arm": list("ab"), "reward": [0, 1], "errors": [0, 0]})
    assert experiment.status().threshold == 3.5


def test_the_stored_experiment_opens_whole(tmp_path):
    stored = ROOT / "tests" / "stored" / "experiment-format-1.json"
    experiment = cb.Experiment.load(stored)
    status = experiment.status()
    assert (status.counts.tolist(), status.best_arms, status.delta) == ([[3, 2]], ("new",), 0.01)
    assert status.means == pytest.approx(np.array([[[2, 1], [4.5, 1]]]))
    with pytest.raises(cb.InputError, match="told before"):
        experiment.tell([], batch_id="monday")
    for change, message in (
        ({"format": 99, "more": 1}, "Upgrade"),
        ({"repeats": [1]}, "damaged"),
        ({"decision": [5]}, "damaged"),
    ):
        (tmp_path / "state.json").write_text(json.dumps(json.loads(stored.read_text()) | change))
        with pytest.raises(cb.InputError, match=message):
            cb.Experiment.load(tmp_path / "state.json")
