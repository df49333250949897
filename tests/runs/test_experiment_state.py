"""A table's options, awkward batches, and an experiment's file."""

import inspect
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import cbai_opt as cb
from cbai_opt._runs import findings
from cbai_opt._tables.logs import sample_log
from cbai_opt._tables.options import FLAGS, flag_of


def per_metric(**options):
    reward, cost = cb.Gaussian(name="reward"), cb.Gaussian(name="cost")
    return cb.Experiment(cb.Instance(cb.Maximize(reward), [cost <= 1], arms=["a", "b"]), **options)


def test_every_option_is_a_documented_keyword_and_a_flag(run):
    helps = [run(command, "--help")[1] for command in ("solve", "simulate", "decide")]
    for name, flag in FLAGS.items():
        assert all(name in inspect.signature(f).parameters for f in (cb.from_data, cb.decide))
        assert all(f"    {name}: " in f.__doc__ for f in (cb.from_data, cb.decide))
        assert all(f"{flag_of(name)} " in text.split(f"{flag.group}:")[1] for text in helps)
    with pytest.raises(TypeError, match=r"from_data\(\) got an unexpected keyword argument 'range'"):
        cb.from_data({}, arm="arm", range={})


def test_help_loads_nothing_heavy():
    code = "import sys, cbai_opt._cli; print(*{'numpy', 'pyarrow', 'numba', 'cvxpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_columns_that_differ_only_in_case_keep_their_own_options():
    rows = {"arm": list("ab"), "T": [50, 70], "t": [0.2, 0.4]}
    question = {"arm": "arm", "maximize": "T", "subject_to": "t <= 0.5"}
    instance = cb.from_data(rows, **question, ranges={"T": (0, 100), "t": (0, 2)}, tolerances={"T": 5, "t": 0.1})
    tables = [instance.to_dict()["objective"], *instance.to_dict()["constraints"]]
    assert [(table["range"], table["tolerance"]) for table in tables] == [([0, 100], 5), ([0, 2], 0.1)]


@pytest.mark.parametrize("limit", ['"wait <= 3s" >= 0.5', "`wait <= 3s`>=0.5", "p50('wait <= 3s') >= 0.5"])
def test_a_quoted_name_may_hold_a_comparison(limit):
    rows = {"arm": list("ab"), "y": [1, 0], "wait <= 3s": [0, 1]}
    assert cb.from_data(rows, arm="arm", maximize="y", subject_to=limit).best_arms == ("b",)


@pytest.mark.parametrize("model", ["nonparametric", "independent"])
def test_a_timeout_is_over_a_quantiles_limit(model):
    rows = {"arm": list("aabb"), "y": [1, 1, 0, 1], "wait": [2, np.inf, 2, 3]}
    question = {"arm": "arm", "maximize": "y", "model": model}
    instance = cb.from_data(rows, **question, subject_to="p90(wait) <= 50")
    experiment = cb.Experiment(instance)
    experiment.tell(rows)
    assert (instance.best_arms, experiment.status().means[0, :, 1].tolist()) == (("b",), [0.5, 1])
    with pytest.raises(cb.InputError, match=r"row 2.*finite"):
        cb.from_data(rows, **question, subject_to="wait <= 50")


@pytest.mark.parametrize("column", ["costs", "Cots", "cost_"])
def test_a_misspelt_metric_is_not_taken_for_one_left_out(column):
    experiment = per_metric()
    with pytest.raises(cb.InputError, match="Did you mean 'cost'"):
        experiment.tell({"arm": "a", "reward": 1, column: 2})
    experiment.tell({"arm": "a", "reward": 1, "day": 2})
    assert experiment.status().samples == 1


def test_an_empty_metric_in_pandas_was_not_measured():
    experiment = per_metric()
    experiment.tell(pd.DataFrame([{"arm": "a", "reward": 1.0}, {"arm": "b", "cost": 2.0}]))
    assert experiment.status().counts.tolist() == [[[1, 0], [0, 1]]]


def test_tell_takes_the_decimal_mark():
    experiment = per_metric()
    experiment.tell({"arm": "a", "reward": "1,250"}, decimal=",")
    assert experiment.status().means[0, 0, 0] == 1.25


def test_a_tell_does_not_touch_the_rows_already_held(monkeypatch):
    experiment, merges, merge = per_metric(), [], sample_log.merge_equal
    monkeypatch.setattr(sample_log, "merge_equal", lambda *given: merges.append(len(given[0])) or merge(*given))
    for number in range(20):
        experiment.tell({"arm": "a", "reward": number})
    assert merges == []
    assert (experiment.status().samples, merges) == (20, [20])


def test_the_forecast_waits_until_it_is_read_and_ignores_later_results(monkeypatch):
    rows = {"arm": list("ab") * 4, "reward": [1, 0] * 4, "cost": [0] * 8}
    experiment, twin = (per_metric(threshold=lambda counts, delta: 30.0) for _ in range(2))
    for each in (experiment, twin):
        each.tell(rows)
    expected, calls, forecast = twin.status().remaining, [], findings.samples_remaining
    monkeypatch.setattr(findings, "samples_remaining", lambda *given: calls.append(1) or forecast(*given))
    status = experiment.status()
    experiment.tell(rows)
    assert (status.stop, calls) == (False, [])
    assert pickle.loads(pickle.dumps(status)).remaining == status.remaining == expected > 0
    assert calls == [1]


def test_a_save_is_refused_if_another_writer_came_first(tmp_path):
    path = tmp_path / "state.json"
    creator = per_metric()
    creator.save(path)
    first, second = cb.Experiment.load(path), cb.Experiment.load(path)
    for _ in range(2):
        first.tell({"arm": "a", "reward": 1})
        first.save(path)
    for late in (second, creator):
        with pytest.raises(cb.InputError, match="has changed since"):
            late.save(path)
    assert cb.Experiment.load(path).status().samples == 2
    per_metric().save(path)
    assert cb.Experiment.load(path).status().samples == 0


def test_writers_that_retry_lose_nothing(tmp_path):
    path = tmp_path / "state.json"
    per_metric().save(path)

    def add(number):
        while True:
            experiment = cb.Experiment.load(path)
            experiment.tell({"arm": "a", "reward": number})
            try:
                return experiment.save(path)
            except cb.InputError as error:
                assert "has changed since" in str(error)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(40)))
    assert cb.Experiment.load(path).status().samples == 40
    assert [file for file in tmp_path.iterdir() if file.suffix != ".lock"] == [path]


def test_saving_under_a_file(tmp_path):
    (tmp_path / "file").write_text("kept")
    with pytest.raises(cb.InputError, match="is not a folder"):
        per_metric().save(tmp_path / "file" / "state.json")
    with pytest.raises(cb.InputError, match="is not a folder"):
        cb.save(cb.example("cbai-easy"), tmp_path / "file" / "instance.toml")


def test_a_file_that_is_cut_short_says_so(tmp_path):
    path = tmp_path / "state.json"
    per_metric().save(path)
    whole = path.read_text().strip()
    for length in range(0, len(whole), 7):
        path.write_text(whole[:length])
        with pytest.raises(cb.InputError, match="cut short"):
            cb.Experiment.load(path)
