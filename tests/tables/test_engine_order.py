"""An engine may return its rows in any order, and no stop rests on the one that it chose."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from boundary_logs import items
from made_up_logs import assert_same, decide, sessions

import cbai_opt as cb

ITEMS = {"maximize": "y", "item": "item"}


def lazy(rows):
    return pl.from_pandas(rows).lazy()


def equal_arms(size=400):
    """Each arm solves every other item."""
    item, arm = np.indices((size, 2)).reshape(2, -1)
    return pd.DataFrame({"item": item, "arm": np.array(["a", "b"])[arm], "y": (item + arm) % 2 == 0})


def test_items_decide_alike(load):
    rows = equal_arms().assign(y=lambda rows: rows.y | ((rows.arm == "b") & (rows.item % 3 == 0)))
    theirs = decide(load(pa.Table.from_pandas(rows.sort_values("y"), preserve_index=False)), **ITEMS)
    assert_same(theirs, decide(rows, **ITEMS))
    assert theirs.stop


@pytest.mark.parametrize("seed", range(6))
def test_the_order_of_whole_items_makes_no_difference(seed):
    rows, options = items(seed)
    options.pop("shuffled", None)
    calls = rows.groupby("item").arm.transform("size")
    rows = rows[calls == calls.max()]
    expected = decide(rows, **options)
    for ordered in (rows.sample(frac=1, random_state=seed), rows.sort_values(["y", "arm"])):
        assert_same(decide(lazy(ordered), **options), expected)


def test_an_engines_order_is_not_taken_for_a_shuffle():
    """With b's wins first, 900 items would stop on it, though a is the better on all 1,000."""
    solved = np.random.default_rng(3).random((1_000, 2)) < 0.5
    rows, options = equal_arms(900).assign(y=solved[:900].ravel()), ITEMS | {"total_items": 1_000, "shuffled": True}
    lead = solved @ [1, -1]
    by_result = rows.iloc[np.argsort(lead[rows.item], kind="stable")]
    misled = decide(by_result, **options)
    assert misled.stop and misled.selected == (("b",),) and lead.sum() > 0
    assert not decide(rows, **options).stop
    with pytest.raises(cb.InputError, match=r"--shuffled .* no order"):
        decide(lazy(by_result), **options)


def test_calls_still_to_come_are_not_taken_for_lost_ones():
    rows, options = equal_arms(), ITEMS | {"missing": {"y": 0}}
    rows = rows[(rows.arm == "a") | (rows.item < 100)]
    scrambled = rows.sample(frac=1, random_state=0)
    assert decide(scrambled, **options).stop and not decide(rows, **options).stop
    with pytest.raises(cb.InputError, match=r"lacks a call .* no order"):
        decide(lazy(scrambled), **options)


def test_an_item_needs_all_its_epochs():
    rows = pd.concat([equal_arms(), equal_arms()])
    assert_same(decide(lazy(rows), **ITEMS, epochs=2), decide(rows, **ITEMS, epochs=2))
    with pytest.raises(cb.InputError, match="lacks a call"):
        decide(lazy(rows[1:]), **ITEMS, epochs=2)


def test_a_batch_of_items_needs_every_arm():
    rows = equal_arms()
    experiment = cb.Experiment(cb.from_data(lazy(rows), arm="arm", **ITEMS))
    with pytest.raises(cb.InputError, match="lacks a call"):
        experiment.tell(lazy(rows[rows.arm == "a"]))
    for batch in (rows[:0], rows[:300], rows[300:]):
        experiment.tell(lazy(batch))
    assert_same(experiment.status(), decide(rows, **ITEMS))


def test_the_log_of_evaluate_has_its_order_written_down(tmp_path):
    solved, log = np.random.default_rng(0).random((3, 300)) < [[0.2], [0.6], [0.8]], tmp_path / "log.jsonl"
    grid = {"arms": range(3), "items": range(300), "maximize": "y"}
    result = cb.evaluate(lambda arm, item: {"y": bool(solved[arm, item])}, **grid, log=log)
    assert len(set(result.counts.ravel())) > 1
    assert_same(decide(pl.scan_ndjson(log).sort("y", "item"), **ITEMS, total_items=300), result)


def test_periods_whose_names_have_no_order_are_refused_for_units():
    rows = sessions(300).assign(day=lambda rows: np.array(["spring", "summer", "autumn", "winter"])[rows.day])
    options = {"maximize": "spend", "period": "day", "unit": "user"}
    with pytest.raises(cb.InputError, match="show no order in time"):
        decide(lazy(rows), **options)
    in_one_period = rows.assign(day=rows.groupby("user").day.transform("first"))
    assert_same(decide(lazy(in_one_period), **options), decide(in_one_period, **options))
