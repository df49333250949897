"""A harness's log is not shuffled, loses crashed calls, and may repeat an item or only seem to."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from made_up_logs import assert_same, decide
from ordinary_traps import log_of_grid

import cbai_opt as cb

ITEMS = {"maximize": "y", "item": "item"}


def clear(items, seed=0, chances=(0.8, 0.4)):
    return log_of_grid(np.random.default_rng(seed).random((items, 2)) < chances)


def test_only_certainty_counts_until_the_order_is_said_to_be_random(run, tmp_path):
    held = decide(clear(200), **ITEMS, total_items=1_000)
    assert (held.stop, held.evidence) == (False, 0) and "--shuffled" in held.reason
    (interval,) = held.intervals
    assert interval.low < -0.8 and interval.high > 0.7  # All that the 800 other items could do.
    clear(200).to_csv(path := tmp_path / "log.csv", index=False)
    flags = shlex.split("--arm arm --item item --maximize y --total-items 1000 --shuffled --json")
    shuffled = json.loads(run("decide", path, *flags)[1])
    assert (shuffled["stop"], shuffled["guarantee"]) == (True, "proven")
    assert any("random order" in assumption for assumption in shuffled["assumptions"])


def test_a_lead_that_the_rest_cannot_undo_needs_no_shuffling():
    assert decide(clear(200), **ITEMS, total_items=230).evidence == np.inf
    whole = clear(200).sample(frac=1, random_state=0)
    assert decide(whole, **ITEMS, total_items=200).stop


def own_log(path, **options):
    def run(arm, item):
        return {"y": item % 10 < {"a": 8, "b": 4}[arm]}

    return cb.evaluate(run, arms=["a", "b"], items=range(1_000), maximize="y", log=path, deterministic=True, **options)


def test_the_log_of_evaluate_is_shuffled_however_it_is_sorted_since(tmp_path):
    result, log = own_log(path := tmp_path / "log.jsonl"), pd.read_json(path, lines=True, dtype={"benchmark": str})
    for table in (path, log.sort_values(["y", "item"]), log.drop(columns="cbai_position")):
        assert decide(table, **ITEMS, total_items=1_000).evidence == pytest.approx(result.evidence)
    assert decide(log.drop(index=[2, 4]), **ITEMS).counts.sum() == len(log) - 2
    for foreign in (log.assign(benchmark="mmlu"), log.assign(seed=log.index % 2), log.drop(columns="seed")):
        assert "--shuffled" in decide(foreign, **ITEMS, total_items=1_000).reason


def crashed():
    """Arm a is the worse, but its failures left no row."""
    log = clear(400, chances=(0.5, 0.7))
    return log[(log.arm == "b") | log.y], log


@pytest.mark.parametrize("order", ["by item", "a first", "b first"])
def test_a_call_that_left_no_row_is_a_blank(order, tmp_path):
    log, whole = crashed()
    table = log
    if order != "by item":
        table = [tmp_path / f"{arm}.csv" for arm in ("ab" if order == "a first" else "ba")]
        for path in table:
            log[log.arm == path.stem].to_csv(path, index=False)
    held = decide(table, **ITEMS)
    assert not held.stop and '"a" lacks' in held.reason and "--missing y=drop" in held.reason
    last = log.item[log.arm == "a"].max()
    options = ITEMS | {"total_items": 2_000, "shuffled": True}
    assert_same(
        decide(table, **options, missing={"y": 0}), decide(whole[(whole.arm == "b") | (whole.item <= last)], **options)
    )
    assert decide(table, **ITEMS, missing={"y": "drop"}).best_arms == ("a",)


def test_an_arm_that_is_only_behind_has_no_blanks():
    log = clear(400)
    decision = decide(log[(log.arm == "b") | (log.item < 100)], **ITEMS)
    assert decision.stop and decision.counts.tolist() == [[100, 400]]


def epochs(count, items=100, **options):
    return pd.concat([clear(items, seed, **options) for seed in range(count)], ignore_index=True)


def test_repeats_that_differ_leave_only_the_test_for_items_like_these():
    decision = decide(epochs(3), **ITEMS, total_items=100)
    assert (decision.stop, decision.guarantee, decision.total_items) == (True, "approximate", None)
    assert decision.evidence == pytest.approx(decide(epochs(3), **ITEMS).evidence)
    assert "--epochs 3" in decision.doubts[0]
    assert not decide(epochs(3), **ITEMS, total_items=101).stop
    assert decide(pd.concat([clear(100)] * 3), **ITEMS, total_items=100).evidence == np.inf


def test_with_epochs_an_item_counts_once_it_has_them_all():
    decision = decide(epochs(3)[:-80], **ITEMS, epochs=3)
    assert (decision.guarantee, decision.doubts, decision.counts.tolist()) == ("proven", (), [[60, 60]])
    assert_same(decision, decide(epochs(3).query("item < 60"), **ITEMS, epochs=3))
    assert decide(epochs(2), **ITEMS, epochs=3, next=10).counts.sum() == 0
    lost = decide(epochs(3).query("y or index > 200"), **ITEMS, epochs=3)
    assert lost.counts.min() >= 98 and lost.evidence < decide(epochs(3), **ITEMS, epochs=3).evidence
    with pytest.raises(cb.InputError, match=r"--epochs is 2, but .* has 3 rows"):
        decide(epochs(3), **ITEMS, epochs=2)


def subsets():
    """Ids begin again in each subset. Arm a wins the five small ones and the whole, and b the large one."""
    parts = [clear(200, chances=(0.4, 0.7)).assign(subset="large")]
    return pd.concat(parts + [clear(30, seed, (0.95, 0.05)).assign(subset=f"s{seed}") for seed in range(5)])


@pytest.mark.parametrize("options", [{}, {"total_items": 350}, {"total_items": 200}])
@pytest.mark.parametrize("kind", [bool, float])
def test_a_column_that_tells_the_repeats_apart_is_named(options, kind):
    held = decide(subsets().astype({"y": kind}), **ITEMS, **options)
    assert not held.stop and "--item item --item subset" in held.reason and held.standings[0].count("selected") == 0


def test_a_key_may_have_several_columns(run, tmp_path):
    subsets().to_csv(path := tmp_path / "log.csv", index=False)
    flags = shlex.split("--arm arm --item item --item subset --maximize y --total-items 350")
    assert run("decide", path, *flags)[1].startswith('STOP. Best arm: "a"')

    rows = pd.DataFrame({"model": ["m", "m", "n"] * 50, "shots": [0.0, 5.0, 0.0] * 50, "y": [False, True, False] * 50})
    options = {"arm": ["model", "shots"], "maximize": "y"}
    assert cb.decide(rows, **options, control="m / 0").best_arms == ("m / 5",)
    cb.Experiment(cb.from_data(rows, **options)).save(tmp_path / "e.json")
    experiment = cb.Experiment.load(tmp_path / "e.json")
    experiment.tell(rows)
    assert experiment.status().best_arms == ("m / 5",)


def test_columns_that_agree_or_are_outcomes_hold_nothing_up():
    log = epochs(4).assign(epoch=np.repeat(range(4), 200), user_id=7)
    log = log.assign(is_ours=log.y == (log.arm == "a"), answer=[{"text": row} for row in range(800)])
    decision = decide(log, **ITEMS, epochs=4)
    assert decision.stop and "--unit" not in str(decision)


def test_ids_that_became_floats_are_the_same_items(tmp_path):
    log = clear(200)
    log[log.arm == "a"].to_csv(tmp_path / "a.csv", index=False)
    log[log.arm == "b"].astype({"item": float}).to_csv(tmp_path / "b.csv", index=False)
    assert_same(decide(tmp_path / "*.csv", **ITEMS), decide(log, **ITEMS))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"total_items": 10**30}, "--total-items: Too many items"),
        ({"epochs": 0}, "--epochs"),
        ({"shuffled": "no"}, "True or False"),
        ({"item": None, "shuffled": True}, "--shuffled .* --item"),
        ({"task": ["arm", "item"]}, "Name one column"),
        ({"item": ["item", "arm"]}, "two of the parts"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(cb.InputError, match=message):
        decide(clear(5), **ITEMS | options)
