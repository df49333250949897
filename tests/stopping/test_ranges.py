"""Only a type or a statement gives a column its range, at every door."""

import math
import re
import shlex

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from made_up_logs import assert_same, decide

import cbai_opt as cb


def clear(rows, kind=int):
    """Arm a is 1 in three rows of four, and b in one."""
    return pd.DataFrame({"arm": ["a", "b"] * rows, "y": np.resize([1, 0, 1, 0, 1, 1, 0, 0], 2 * rows).astype(kind)})


def told(table, **options):
    experiment = cb.Experiment(cb.from_data(table, arm="arm", **options))
    experiment.tell(table)
    return experiment.status()


DOORS = {
    "frame": decide,
    "polars": lambda table, **options: decide(pl.from_pandas(table).lazy(), **options),
    "duckdb": lambda table, **options: decide(duckdb.from_df(table), **options),
    "tell": told,
}


@pytest.mark.parametrize("model", ["nonparametric", "independent"])
@pytest.mark.parametrize("door", DOORS)
def test_numerals_wait_and_are_approximate_until_their_range_is_stated(door, model):
    def look(rows, kind=int, **options):
        return DOORS[door](clear(rows, kind), maximize="y", model=model, **options)

    early, late = look(299), look(300)
    assert not early.stop and "300 rows" in early.reason and "--range y=0:1" in early.reason
    assert (late.stop, late.guarantee) == (True, "approximate") and "--range y=0:1" in late.doubts[0]
    stated, typed = look(60, ranges={"y": (0, 1)}), look(60, bool)
    assert (stated.stop, stated.guarantee, stated.doubts) == (True, "proven", ())
    assert_same(stated, typed)


def test_words_and_percentiles_need_no_range():
    words = clear(60).assign(y=lambda rows: rows.y.map({1: "yes", 0: "No"}), seconds=[0, 1, 0] * 40)
    decision = decide(words, maximize="y", subject_to="p50(seconds) <= 1")
    assert (decision.stop, decision.guarantee) == (True, "proven")


@pytest.mark.parametrize("kind", [int, bool])
@pytest.mark.parametrize("ends", [(0, math.inf), (-math.inf, 1), (-math.inf, math.inf)])
def test_an_end_that_is_stated_to_be_open_stays_open(ends, kind):
    assert not decide(clear(200, kind), maximize="y", ranges={"y": ends}).stop
    assert decide(clear(400, kind), maximize="y", ranges={"y": ends}).guarantee == "approximate"
    shared = clear(200, kind).assign(item=np.arange(400) // 2)
    assert decide(shared, maximize="y", item="item", ranges={"y": ends}).guarantee == "asymptotic"


def test_a_stated_end_is_kept_beside_an_observed_one():
    decision = decide(clear(400), maximize="y", ranges={"y": (-5, math.inf)})
    assert any("between -5 and 1" in assumption for assumption in decision.assumptions)


def test_a_blank_is_filled_within_the_stated_range_under_any_model():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"arm": ["a", "b"] * 200, "y": rng.normal([5, 4] * 200, 0.5)})
    table.loc[[1, 3, 5], "y"] = np.nan
    assert decide(table, maximize="y", model="independent").stop
    assert not decide(table, maximize="y", model="independent", ranges={"y": (0, 1_000)}).stop


def test_a_blank_that_stands_for_another_number_is_no_boolean():
    table = clear(100, bool).astype({"y": "boolean"})
    table.loc[1, "y"] = pd.NA
    assert decide(table, maximize="y", missing={"y": 0}).guarantee == "proven"
    assert decide(table, maximize="y", missing={"y": 9}).guarantee == "approximate"


def test_the_flags_can_be_pasted_from_one_line(run, tmp_path):
    table = clear(400).rename(columns={"y": "bought it"}).assign(**{"it's late": [0, 0, 0, 0, 1] * 160})
    table.to_csv(path := tmp_path / "log.csv", index=False)
    command = ("decide", path, "--arm", "arm", "--maximize", "bought it", "--subject-to", "it's late <= 0.5")
    (line,) = [line for line in run(*command)[1].splitlines() if "--range" in line]
    flags = shlex.split(re.search(r"--range .*0:1'", line)[0])
    assert flags == ["--range", "bought it=0:1", "--range", "it's late=0:1"]
    assert "Guarantee: proven" in run(*command, *flags)[1]


def test_an_open_range_on_the_command_line(run, tmp_path):
    clear(200, bool).to_csv(path := tmp_path / "log.csv", index=False)
    for text in ("y=0:", "y=:", "y=0:inf"):
        assert run("decide", path, "--arm", "arm", "--maximize", "y", "--range", text)[1].startswith("CONTINUE")


def seconds(rows):
    return pd.DataFrame({"arm": "a", "y": np.resize([0.1, 0.2, 0.3], rows), "user": np.arange(rows), "day": 1})


LIMIT = {"find": "feasible", "subject_to": "y <= 0.25", "model": "asymptotic"}


@pytest.mark.parametrize("door", DOORS)
def test_the_asymptotic_test_allows_for_unseen_values_at_a_stated_end(door):
    def look(rows, **options):
        return DOORS[door](seconds(rows), **LIMIT, **options)

    assert look(900).stop and look(900, ranges={"y": (0, math.inf)}).stop
    assert not look(900, ranges={"y": (0, 30)}).stop and not look(900, cap={"y": 30}).stop
    assert look(9_000, ranges={"y": (0, 30)}).stop


def test_those_values_count_as_rows_would():
    """At this delta they are three whole rows, which are too few to skew the mean."""
    delta, rows = math.exp(-3), seconds(3_000)
    padded = pd.concat([rows, seconds(3).assign(y=0.5)])
    stated = decide(rows, **LIMIT, ranges={"y": (0, 0.5)}, delta=delta)
    assert stated.evidence == pytest.approx(decide(padded, **LIMIT, delta=delta).evidence, rel=1e-9)
    assert "3 more observations" in str(stated)


def test_they_are_not_added_to_units_or_ratios():
    rows = seconds(900).assign(x=1.0)
    for question in ({"unit": "user"}, {"unit": "user", "subject_to": "sum(y) <= 0.25"}, {"subject_to": "y/x <= 0.25"}):
        assert_same(decide(rows, **LIMIT | question, ranges={"y": (0, 30)}), decide(rows, **LIMIT | question))


@pytest.mark.parametrize("options", [{"period": "day"}, {"item": "user", "model": "asymptotic"}])
def test_they_are_added_within_periods_and_to_shared_items(options):
    rows = pd.concat([seconds(900), seconds(900).assign(arm="b", y=np.resize([0.3, 0.15, 0.25, 0.3], 900))])
    assert decide(rows, minimize="y", **options).stop
    assert not decide(rows, minimize="y", ranges={"y": (0, 30)}, **options).stop


def test_a_saved_experiment_keeps_the_stated_range(tmp_path):
    cb.Experiment(cb.from_data(seconds(30), arm="arm", **LIMIT, ranges={"y": (0, 30)})).save(tmp_path / "e.json")
    experiment = cb.Experiment.load(tmp_path / "e.json")
    experiment.tell(seconds(900))
    assert not experiment.status().stop
    with pytest.raises(cb.InputError, match="stated range is 0 to 30"):
        experiment.tell({"arm": "a", "y": 31})


def slow_and_fast():
    """Arm b sells more, but a tenth of its calls take 900."""
    table = clear(1_500, bool).replace({"arm": {"a": "b", "b": "a"}})
    return table.assign(ms=np.where((table.arm == "b") & (table.index % 20 == 0), 900.0, 100.0), item=table.index // 2)


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize(
    "limits", [["p95(ms) <= 300"], ["p95(ms) <= 300", "ms <= 250"], ["p95(ms) <= 400", "ms <= 250"]]
)
@pytest.mark.parametrize("model", ["nonparametric", "asymptotic"])
def test_a_cap_does_not_apply_to_a_percentile(door, limits, model):
    status = DOORS[door](slow_and_fast(), maximize="y", subject_to=limits, cap={"ms": 300}, model=model)
    assert status.best_arms == ("a",) and status.means[0, 1, 1] == pytest.approx(0.9)
    assert status.means[0, 1, 2:].tolist() == pytest.approx([120.0] * (len(limits) - 1))


def test_nor_on_shared_items_or_with_blanks():
    table, options = slow_and_fast(), {"subject_to": ["p95(ms) <= 300", "ms <= 250"], "cap": {"ms": 300}}
    assert decide(table, maximize="y", item="item", **options).best_arms == ("a",)
    table.loc[table.ms == 900, "ms"] = np.nan
    assert decide(table, maximize="y", missing={"ms": 1e4}, **options).means[0, 1, 1:].tolist() == [0.9, 120]
    assert "--missing ms=0" in decide(table, maximize="y", **options).reason


@pytest.mark.parametrize(("written", "meant"), [("p0.95", "p95"), ("P0.5", "p50"), ("p0.999", "p99.9")])
def test_a_share_is_no_percentile(written, meant):
    with pytest.raises(cb.InputError, match=rf"write {re.escape(meant)}\."):
        decide(slow_and_fast(), maximize="y", subject_to=f"{written}(ms) <= 300")
