"""Items that come in units, and ratios of means, in `evaluate` and in a log of shared items."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cbai_opt as cb

ARMS = {"arms": [0, 1], "deterministic": True}


def document(item):
    return item // 10


def test_units_keep_the_errors_within_delta():
    def wrong_stops(**options):
        wrong = 0
        for seed in range(40):
            right = np.random.default_rng(seed).random((2, 12)) < [[0.501], [0.5]]
            asked = {"items": range(120), "maximize": "y", "generalize": True, "seed": seed} | ARMS | options
            result = cb.evaluate(lambda arm, item, right=right: right[arm, document(item)], **asked)
            wrong += result.stop and result.best_arms == ("1",)
        return wrong

    assert wrong_stops(unit=document) <= 2 < 6 <= wrong_stops()


@pytest.mark.parametrize("generalize", [False, True])
def test_a_units_items_are_drawn_together_and_its_log_says_so(generalize, tmp_path):
    seen, log = [], tmp_path / "log.jsonl"

    def run(arm, item):
        seen.append((arm, item))
        return item % 10 < (3, 9)[arm]

    options = ARMS | {"items": range(1_000), "maximize": "y", "generalize": generalize, "log": log}
    assert not cb.evaluate(run, unit=document, budget=35, **options).stop
    result = cb.evaluate(run, unit=document, **options)
    assert (result.stop, result.best_arms, result.guarantee) == (True, ("1",), "proven")
    assert result.evaluations == len(seen) == len(set(seen)) == 10 * result.samples < 500 and "units" in str(result)
    units = np.reshape([document(item) for arm, item in seen if arm == 0], (-1, 10))
    assert (units == units[:, :1]).all() and list(units[:, 0]) != sorted(units[:, 0])

    decision = cb.decide(log, arm="arm", item="item", maximize="y", total_items=None if generalize else 1_000)
    assert decision.counts.tolist() == result.counts.tolist()
    assert decision.evidence == pytest.approx(result.evidence) if generalize else decision.guarantee == "approximate"
    for other in (None, lambda item: item // 5):
        with pytest.raises(cb.InputError, match="other units"):
            cb.evaluate(run, unit=other, **options)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 4), st.booleans(), st.booleans()), min_size=1, max_size=15))
def test_on_a_benchmark_the_best_mean_over_items_wins_however_they_are_grouped(rows):
    items = [{"number": number, "doc": row[0]} for number, row in enumerate(rows)]
    totals = np.sum(rows, axis=0)[1:]
    options = {"maximize": "y", "unit": "doc", "delta": 1e-9}
    result = cb.evaluate(lambda arm, item: rows[item["number"]][1 + arm], items=items, **ARMS, **options)
    log = [item | {"arm": arm, "y": rows[item["number"]][1 + arm]} for arm in (0, 1) for item in items]
    decision = cb.decide(log, arm="arm", item="number", total_items=len(rows), **options)
    for status in (result, decision):
        assert (status.stop, status.guarantee) == (True, "proven") and totals[int(status.best_arms[0])] == totals.max()
    assert decision.means.ravel() == pytest.approx(totals / len(rows))


def test_a_narrow_win_in_units_is_run_again():
    rng = np.random.default_rng(0)
    result = cb.evaluate(lambda *_: rng.random() < 0.5, arms=[0, 1], items=range(60), maximize="y", unit=document)
    assert not result.stop and "run is random" in result.reason


@pytest.mark.parametrize(
    ("unit", "message"), [(5, "unit is 5"), ("doc", "unit fails on the item '0'"), (lambda _: None, "The unit of the")]
)
def test_a_bad_unit_is_refused(unit, message):
    with pytest.raises(cb.InputError, match=message):
        cb.evaluate(lambda *_: True, items=range(5), maximize="y", unit=unit, **ARMS)


def test_ids_that_begin_again_in_each_unit_are_named():
    log = [{"arm": arm, "doc": doc, "id": n, "y": arm == 1} for arm in (0, 1) for doc in range(20) for n in range(3)]
    with pytest.raises(cb.InputError, match="--item doc --item id"):
        cb.decide(log, arm="arm", item="id", unit="doc", maximize="y")
    assert cb.decide(log, arm="arm", item=["doc", "id"], unit="doc", maximize="y").counts.tolist() == [[20, 20]]
    with pytest.raises(cb.InputError, match="only decide and evaluate take --unit"):
        cb.from_data(log, arm="arm", item=["doc", "id"], unit="doc", maximize="y")


def results_by_document(result):
    """`result(arm, id)` gives Ellipsis where there is no row."""
    rows = ({"arm": arm, "id": n, "doc": n // 4, "y": result(arm, n)} for arm in "AB" for n in range(800))
    return [row for row in rows if row["y"] is not ...]


IN_UNITS = {"arm": "arm", "item": "id", "unit": "doc", "maximize": "y"}


@pytest.mark.parametrize("total_items", [None, 800])
@pytest.mark.parametrize("shared", [0, 40])
def test_equal_arms_that_did_other_items_of_a_unit_are_not_told_apart(shared, total_items):
    log = results_by_document(lambda arm, n: n % 2 == 0 if n < shared or n % 2 == (arm == "B") else ...)
    decision = cb.decide(log, total_items=total_items, **IN_UNITS)
    assert not decision.stop and "results that were due" in decision.reason


def test_a_blank_costs_a_unit_only_its_own_share():
    def decision(blank_of_a, blank_of_b):
        def result(arm, n):
            return {"A": blank_of_a, "B": blank_of_b}[arm] if n % 4 == 0 else arm == "A"

        return cb.decide(results_by_document(result), **IN_UNITS)

    blank, at_its_worst = decision(None, None), decision(False, True)
    assert (blank.stop, blank.best_arms, blank.guarantee) == (True, ("A",), "proven")
    assert blank.evidence == pytest.approx(at_its_worst.evidence) and blank.evidence < decision(True, False).evidence


def test_blanks_in_units_are_dropped_only_for_items_like_these():
    log = results_by_document(lambda arm, n: None if n % 7 == 0 else arm == "A")
    assert cb.decide(log, missing={"y": "drop"}, **IN_UNITS).stop
    with pytest.raises(cb.InputError, match="cannot be dropped: score them, as in --missing y=0"):
        cb.decide(log, missing={"y": "drop"}, total_items=800, **IN_UNITS)


SOLVES, PRICES = (0.9, 0.5, 0.0, 0.3), (0.9, 0.25, 0.1, 0.3)  # For each solved item: 1, 0.5, no end, and 1.


def priced(arm, item):
    rng = np.random.default_rng([arm, item])
    return {"solved": rng.random() < SOLVES[arm], "cost": PRICES[arm] * rng.uniform(0.9, 1.1)}


@pytest.mark.parametrize("generalize", [False, True])
def test_the_least_cost_for_each_solved_item(generalize, tmp_path):
    options = {"arms": range(4), "items": range(2_000), "generalize": generalize, "log": tmp_path / "log.jsonl"}
    result = cb.evaluate(priced, minimize="cost/solved", **options)
    assert (result.stop, result.best_arms, result.guarantee) == (True, ("1",), "asymptotic")
    assert result.counts.max() < 500 and math.isnan(result.means[0, 2, 0])
    assert result.means[0, 1, 0] == pytest.approx(0.5, rel=0.15) and "ratio of means" in str(result)
    decision = cb.decide(options["log"], arm="arm", item="item", minimize="cost/solved")
    assert (decision.stop, decision.evidence) == (True, pytest.approx(result.evidence))


def test_a_limit_on_a_ratio_is_proven_on_a_benchmark():
    options = {"arms": range(4), "items": range(1_000), "maximize": "solved", "subject_to": "cost/solved <= 0.75"}
    result = cb.evaluate(priced, ranges={"cost": (0, 1)}, **options)
    assert (result.stop, result.best_arms, result.guarantee) == (True, ("1",), "proven") and result.evaluations < 600
    with pytest.raises(cb.InputError, match=r"ranges=\{'cost': \(LOW, HIGH\)\}"):
        cb.evaluate(priced, **options)


def test_a_small_benchmark_settles_a_ratio_exactly_and_nothing_over_nothing_is_the_worst():
    results = [[(3, 1), (1, 0)], [(2, 1), (5, 1)], [(0, 0), (0, 0)]]

    def run(arm, item):
        return dict(zip(("cost", "solved"), results[arm][item], strict=True))

    result = cb.evaluate(run, arms=range(3), items=range(2), minimize="cost / solved")
    assert (result.stop, result.best_arms, result.means[0, :2, 0].tolist()) == (True, ("1",), [4.0, 3.5])


def test_a_key_with_a_slash_is_no_ratio():
    def run(arm, item):
        return {"tokens/s": 5.0 * arm, "tokens": 9.0 - arm, "s": 1.0}

    result = cb.evaluate(run, items=range(99), maximize="tokens/s", ranges={"tokens/s": (0, 9)}, **ARMS)
    assert (result.best_arms, result.guarantee) == (("1",), "proven")


@pytest.mark.parametrize(
    ("result", "options", "message"),
    [
        ({"cost": 1, "solved": -1}, {}, "solved is -1.*denominator of cost/solved"),
        ({"cost": 1}, {}, "has no 'solved'"),
        ({"cost": 1, "solved": 1}, {"ranges": {"cost/solved": (0, 1)}}, "is a ratio, which has no range"),
        ({"cost": 1, "solved": 1}, {"subject_to": "p90(cost/solved) <= 1"}, "has no percentile"),
    ],
)
def test_a_bad_ratio_is_refused(result, options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.evaluate(lambda *_: result, items=range(5), minimize="cost/solved", **ARMS, **options)
