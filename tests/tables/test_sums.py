"""Sums and means show neither how their observations vary nor, once rounded, their own value."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_logs import assert_same, decide

import cbai_opt as cb
from cbai_opt._tables.aggregates import rounding_of

REVENUE = {"arm": ["old", "new"], "n": [6_000, 6_000], "y": [3_700, 4_300], "z": [60, 70], "day": [1, 1]}


@pytest.mark.parametrize("more", [{}, {"period": "day"}, {"subject_to": "z <= 0.5"}, {"ranges": {"y": (0, np.inf)}}])
@pytest.mark.parametrize("totals", [[3_700, 4_300], [37_000.5, 43_000]])
def test_with_neither_a_range_nor_a_spread_it_is_held_up(totals, more):
    decision = decide(REVENUE | {"y": totals}, maximize="y", sums_of="n", control="old", next=10, **more)
    assert (decision.stop, decision.evidence, decision.next.sum()) == (False, 0, 10)
    assert "--range y=0:1" in decision.reason and "--squares" in decision.reason
    assert decision.means[0, :, 0].tolist() == pytest.approx([totals[1] / 6_000, totals[0] / 6_000])
    assert all(np.isinf([each.low, each.high]).all() for each in decision.intervals)
    with pytest.raises(cb.InputError, match=r"--range y=0:1.*--squares"):
        cb.from_data(REVENUE, arm="arm", maximize="y", sums_of="n", **more)


def test_the_stated_range_is_the_one_that_is_tested():
    def look(high, **options):
        return decide(REVENUE, maximize="y", sums_of="n", ranges={"y": (0, high), **options.pop("z", {})}, **options)

    for options in ({}, {"period": "day"}, {"subject_to": "z <= 0.5", "z": {"z": (0, 1)}}):
        assert look(1, **options).stop and not look(200, **options).stop
    assert look(200).guarantee == look(200, subject_to="z <= 0.5", z={"z": (0, 1)}).guarantee == "proven"


def test_sums_are_the_rows_at_the_two_ends():
    rows = {"arm": ["a"] * 4 + ["b"] * 4, "n": [30, 170, 0, 0, 70, 130, 0, 0], "y": [8, -2] * 4, "z": [0] * 8}
    sums = {"arm": ["a", "b"], "n": [200, 200], "y": [30 * 8 - 170 * 2, 70 * 8 - 130 * 2], "z": [0, 0]}
    question = {"maximize": "y", "ranges": {"y": (-2, 8)}, "control": "a"}
    by_rows = decide(rows, repeats="n", **question)
    assert_same(decide(sums, sums_of="n", **question), by_rows)
    question |= {"subject_to": "z <= 0.5", "ranges": {"y": (-2, 8), "z": (0, 1)}}
    ours, theirs = decide(sums, sums_of="n", **question), decide(rows, repeats="n", **question)
    assert (ours.intervals[0].low, ours.intervals[0].high) == pytest.approx(
        (theirs.intervals[0].low, theirs.intervals[0].high), abs=0.01
    )


@given(st.integers(0, 10**6))
def test_sums_never_show_more_than_their_rows(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"arm": ["a", "b"] * 40, "y": 3 + 7 * rng.beta([0.3, 0.6] * 40, 0.4)})
    sums = rows.groupby("arm", as_index=False).agg(y=("y", "sum"), n=("y", "size"))
    by_sums = decide(sums, maximize="y", sums_of="n", ranges={"y": (3, 10)}, next=7)
    by_rows = decide(rows, maximize="y", ranges={"y": (3, 10)})
    assert by_sums.evidence <= by_rows.evidence * (1 + 1e-6) and by_sums.stop <= by_rows.stop
    assert by_sums.counts.tolist() == [[40, 40]] and by_sums.next.sum() == 7 * (not by_sums.stop)
    np.testing.assert_allclose(by_sums.means, by_rows.means)


@pytest.mark.parametrize(
    ("means", "half"),
    [([0.10, 0.11], 0.005), ([0.1, 0.2], 0.05), ([12, 300, np.nan], 0.5), ([10.1 / 100], 5e-4), ([1 / 3, 0.5], 0)],
)
def test_a_column_is_rounded_to_the_fewest_decimals_that_show_it(means, half):
    assert rounding_of(np.array(means, float)) == pytest.approx(half)


RATES = {"maximize": "y", "means_of": "n", "ranges": {"y": (0, 1)}}
ROUTES = [
    {},
    {"control": "old"},
    {"control": "old", "margin": 0.001},
    {"period": "day"},
    {"variance": {"y": "v"}},
    {"subject_to": "z <= 0.5", "ranges": {"y": (0, 1), "z": (0, 1)}},
    {"missing": {"y": "drop"}},
]


def rates(old, new):
    return {"arm": ["old", "new"], "n": [400_000] * 2, "y": [old, new], "z": [0.01] * 2, "v": [0.09] * 2, "day": [1, 1]}


@pytest.mark.parametrize("more", ROUTES)
def test_a_rounded_mean_stands_for_all_that_round_to_it(more):
    close = decide(rates(0.10, 0.11), **RATES | more)
    assert not close.stop and "rounded" in close.reason and close.means[0, :, 0].tolist() == pytest.approx([0.11, 0.1])
    assert close.counts.tolist() == [[400_000] * 2] and "blank" not in close.reason
    assert decide(rates(0.10, 0.13), **RATES | more).stop and decide(rates(0.101, 0.109), **RATES | more).stop
    assert close.intervals[0].low < 0 < close.intervals[0].high


@pytest.mark.parametrize("more", [{}, {"model": "asymptotic"}])
def test_a_test_takes_the_value_that_most_favours_its_row(more):
    worst = rates(0.105 * 400_000, 0.125 * 400_000)
    exact = decide(worst, maximize="y", sums_of="n", ranges={"y": (0, 1)}, **more)
    assert decide(rates(0.10, 0.13), **RATES | more).evidence == pytest.approx(exact.evidence, rel=1e-6)


def test_a_rounded_mean_cannot_show_a_limit_that_it_may_be_past():
    def stops(limit):
        return decide(
            rates(0.04, 0.04), find="feasible", subject_to=f"y <= {limit}", means_of="n", ranges={"y": (0, 1)}
        )

    assert not stops(0.044).stop and stops(0.05).stop


def test_dropped_days_beside_rounded_ones():
    late = pd.concat([pd.DataFrame(rates(0.10, 0.13)), pd.DataFrame({"arm": ["old", "new"], "n": 10**6})])
    dropped = decide(late, **RATES, missing={"y": "drop"})
    assert dropped.stop and dropped.evidence == pytest.approx(decide(rates(0.10, 0.13), **RATES).evidence)
    assert any("says nothing" in each for each in dropped.assumptions) and not decide(late, **RATES).stop


@pytest.mark.parametrize("more", [{}, {"skip_absent": True}, {"model": "asymptotic"}])
@pytest.mark.parametrize("rows", [2, 3])
def test_a_planned_arm_with_no_rows_is_a_mismatch(rows, more):
    table = pd.DataFrame({"arm": list("ABC"), "n": [5_000, 5_050, 0], "y": [500, 700, 0]})[:rows]
    options = {"maximize": "y", "sums_of": "n", "ranges": {"y": (0, 1)}, "split": dict.fromkeys("ABC", 1)}
    decision = decide(table, **options, **more)
    assert (decision.stop, decision.split_mismatch) == (False, True) and '"C" has no samples' in decision.reason
    with pytest.raises(cb.InputError, match="'C', which has no rows"):
        cb.from_data(table, arm="arm", **options)
