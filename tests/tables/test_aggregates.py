"""Rows that stand for several observations decide as those observations do."""

import numpy as np
import pandas as pd
import pytest
from made_up_logs import assert_same, decide, sessions

import cbai_opt as cb

ROWS = sessions(1_500, effect=0.8).assign(won=lambda rows: rows.clicks > 1 - (rows.arm == "b"))
AS_ROWS = {"ignore": "user"}  # Their sums cannot show that users repeat.
DAILY = ROWS.groupby(["day", "arm"], as_index=False).agg(
    n=("won", "size"),
    won=("won", "sum"),
    failed=("failed", "sum"),
    spend=("spend", "sum"),
    squares=("spend", lambda values: (values**2).sum()),
    variance=("spend", "var"),
)
MEANS = DAILY.assign(won=DAILY.won / DAILY.n, spend=DAILY.spend / DAILY.n)
WON, BOTH = {"won": (0, 1)}, {"won": (0, 1), "failed": (0, 1)}


def tally(rows, *columns):
    return rows.groupby(["arm", *columns], dropna=False).size().reset_index(name="n")


@pytest.mark.parametrize(
    "options",
    [
        {"subject_to": ["failed <= 0.3"]},
        {"subject_to": ["failed <= 0.3"], "model": "independent"},
        {"subject_to": ["p90(views) <= 9"], "cap": {"clicks": 3}, "ranges": {"clicks": (0, 9)}},
        {"subject_to": ["patchy <= 0.3"]},
        {"subject_to": ["patchy <= 0.3"], "missing": {"patchy": "drop"}},
        {"subject_to": ["patchy <= 0.3"], "model": "asymptotic"},
        {"maximize": "clicks/views", "period": "day"},
    ],
)
def test_repeats_are_their_rows(options):
    rows = ROWS.assign(patchy=ROWS.failed.astype(float).mask(ROWS.user % 50 == 0))
    counted, options = tally(rows, "clicks", "views", "failed", "patchy", "day"), {"maximize": "clicks"} | options
    assert_same(decide(counted, repeats="n", **options), decide(rows, **options, **AS_ROWS), rtol=1e-6)
    times = [cb.solve(cb.from_data(t, arm="arm", repeats=n, **options)) for t, n in ((counted, "n"), (rows, None))]
    assert times[0].characteristic_time == pytest.approx(times[1].characteristic_time, rel=1e-6)


@pytest.mark.parametrize(("table", "option"), [(DAILY, "sums_of"), (MEANS, "means_of")])
@pytest.mark.parametrize("more", [{}, {"period": "day"}, {"model": "asymptotic"}])
def test_counts_of_one_metric_are_their_rows(table, option, more):
    decision = decide(table, maximize="won", ranges=WON, **{option: "n"}, **more)
    assert_same(decision, decide(ROWS, maximize="won", ranges=WON, **more, **AS_ROWS))
    assert decision.stop and decision.guarantee == ("asymptotic" if more else "proven")


def test_a_trillion_observations_are_not_expanded():
    table = {"arm": ["a", "b"], "n": [1e12, 1e12], "won": [1e11, 1.0001e11]}
    options = {"maximize": "won", "sums_of": "n", "ranges": WON}
    assert decide(table, **options).best_arms == ("b",)
    assert cb.forecast(cb.from_data(table, arm="arm", **options), bootstrap=3).bootstrap_range


@pytest.mark.parametrize(("limit", "stops"), [(0.3, True), (0.205, False)])
def test_counts_of_several_metrics_stay_proven(limit, stops):
    options = {"maximize": "won", "subject_to": [f"failed <= {limit}"], "control": "a", "ranges": BOTH}
    decision, by_rows = decide(DAILY, sums_of="n", **options), decide(ROWS, **options, **AS_ROWS)
    assert (decision.stop, decision.guarantee) == (stops, "proven")
    assert not any("metrics are independent" in assumption for assumption in decision.assumptions)
    np.testing.assert_allclose(decision.means, by_rows.means)
    for ours, theirs in zip(decision.intervals, by_rows.intervals, strict=True):
        assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high), abs=1e-3)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (DAILY, {"sums_of": "n", "squares": {"spend": "squares"}}),
        (DAILY, {"sums_of": "n", "variance": {"spend": "variance"}, "period": "day"}),
        (MEANS, {"means_of": "n", "variance": {"spend": "variance"}}),
    ],
)
def test_spreads_give_the_estimates_of_the_rows(table, options):
    question = {"maximize": "spend", "subject_to": ["won >= 0.1"], "ranges": WON}
    decision = decide(table, **question, **options)
    assert_same(decision, decide(ROWS, model="asymptotic", period=options.get("period"), **question))
    assert decision.stop and "skew was not checked" in str(decision)


def test_the_least_skew_of_a_positive_metric_holds_up_a_stop():
    table = {"arm": ["a", "b"], "n": [900, 900], "y": [9.0, 1.0], "v": [0.01, 400.0]}
    options = {"maximize": "y", "means_of": "n", "variance": {"y": "v"}}
    assert "skewed" in decide(table, **options).reason
    assert decide(table, ranges={"y": (-100, 100)}, **options).stop


def test_sums_within_units_are_their_rows():
    options = {"maximize": "spend", "unit": "user"}
    summed = ROWS.groupby(["user", "arm", "day"], as_index=False).agg(spend=("spend", "sum"), n=("spend", "size"))
    assert_same(decide(summed, sums_of="n", **options), decide(ROWS, **options))


def test_days_that_are_not_in_yet_hold_up_the_stop_until_they_are_explained():
    late = pd.concat([DAILY, pd.DataFrame({"day": 9, "arm": ["a", "b"], "n": 3000})])
    for question in ({"ranges": WON}, {"ranges": BOTH, "subject_to": ["failed <= 0.3"]}):
        question["maximize"] = "won"
        held_up, expected = decide(late, sums_of="n", **question), decide(DAILY, sums_of="n", **question)
        assert not held_up.stop and "--missing won=drop" in held_up.reason
        np.testing.assert_allclose(held_up.means, expected.means)
    assert decide(late, sums_of="n", missing={"won": "drop", "failed": "drop"}, **question).stop


def test_an_arm_with_a_count_of_zero_holds_up_the_stop():
    table = {"arm": ["a", "b", "c"], "n": [900, 900, 0], "won": [100, 500, 0]}
    for options in ({}, {"model": "asymptotic"}):
        decision = decide(table, maximize="won", sums_of="n", ranges=WON, **options)
        assert not decision.stop and '"c" has no rows' in decision.reason


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ({"n": -3}, {"repeats": "n"}, "-3.0 .column 'n', row 2.* whole number"),
        ({"n": 2.5}, {"sums_of": "n"}, "2.5 .column 'n', row 2.* whole number"),
        ({"n": None}, {"sums_of": "n"}, "A blank .column 'n', row 2"),
        ({"n": 1e16}, {"repeats": "n"}, "column 'n', row 2.* right column"),
        ({"n": 0}, {"sums_of": "n"}, "column 'y', row 2.* sum over 0"),
        (
            {"y": 11},
            {"sums_of": "n", "ranges": {"y": (0, 1)}},
            "11.0 .column 'y', row 2.* No n .* add up to it.* widen",
        ),
        ({"y": 1.5}, {"means_of": "n", "ranges": {"y": (0, 1)}}, "1.5 .column 'y', row 2.* widen"),
        ({"s": -1}, {"sums_of": "n", "variance": {"y": "s"}}, "-1.0 .column 's', row 2.* 0 or more"),
        ({"s": 0.05}, {"sums_of": "n", "squares": {"y": "s"}}, "column 's', row 2.* variance negative"),
        ({"s": None}, {"sums_of": "n", "squares": {"y": "s"}}, "A blank .column 's', row 2"),
        ({"n": 0}, {"maximize": "y/n"}, "sums to zero in the arm \"b\" .column 'n'"),
        ({"n": -1}, {"maximize": "y/n"}, "-1.0 .column 'n', row 2.* 0 or more"),
        ({"id": None}, {"unit": "id"}, "unit is blank .column 'id', row 2.* Give every row"),
        ({"id": " "}, {"period": "id"}, "period is blank .column 'id', row 2"),
        ({"id": "u"}, {"unit": "id"}, "also in another arm.* --item"),
        ({}, {"unit": "id", "control": "z"}, "control is 'z', which is not in the column 'arm'"),
        ({}, {"maximize": "y/m"}, "no column 'm'"),
        ({}, {"maximize": "sum(y)"}, "--unit"),
        ({}, {"unit": "arm"}, "two of the parts"),
        ({}, {"covariate": {"y": "y"}}, "two of the parts"),
        ({}, {"covariate": {"z": "s"}}, "not in the question"),
        ({}, {"unit": "id", "model": "nonparametric"}, "cannot take --unit"),
        ({}, {"repeats": "n", "sums_of": "s"}, "only one"),
        ({}, {"variance": {"y": "s"}}, "--sums-of or --means-of"),
        ({}, {"sums_of": "n", "cap": {"y": 3}}, "needs single values"),
        ({}, {"sums_of": "n", "subject_to": ["p50(s) <= 1"]}, "needs single values"),
        ({}, {"sums_of": "n", "maximize": "y/s"}, "vary together"),
        ({}, {"sums_of": "n", "covariate": {"y": "s"}}, "varies with its covariate"),
        ({}, {"subject_to": ["p50(y/n) <= 1"]}, "only a column has one"),
        ({}, {"model": "asymptotic", "threshold": "heuristic"}, "Leave it out"),
    ],
)
def test_bad_input_names_its_place_and_its_remedy(cells, options, message):
    rows = [{"arm": "a", "y": 1, "n": 10, "s": 5, "id": "u"}, {"arm": "b", "y": 1, "n": 10, "s": 5, "id": "v"} | cells]
    with pytest.raises(cb.InputError, match=message):
        decide(rows, **{"maximize": "y"} | options)
