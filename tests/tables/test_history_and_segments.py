"""`time`, `by` and `report`: what `decide` gives beside its verdict."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cbai_opt as cb

QUESTION = {"arm": "arm", "maximize": "y", "control": "old"}


def log_with(lifts, size=2_000):
    """Each day has exactly its lift, on a rate of 0.2."""
    day, row = np.divmod(np.arange(len(lifts) * size), size)
    is_new, rng = row % 2 == 1, np.random.default_rng(0)
    log = pd.DataFrame({"arm": np.where(is_new, "new", "old"), "y": row < size * (0.2 + np.array(lifts)[day] * is_new)})
    log["date"] = pd.Timestamp("2026-03-13") + pd.to_timedelta(day, "D") + pd.to_timedelta(row, "s")
    log["shop"], log["views"] = rng.choice(["web", "app"], len(log)), rng.integers(1, 5, len(log))
    return log.assign(spend=rng.normal(10 + is_new, 2).round(), user=np.arange(len(log)))


def ends_of(intervals):
    return np.array([[each.difference, each.low, each.high] for each in intervals])


def up_to(log, day):
    return log[log.date.dt.strftime("%Y-%m-%d") <= day]


@pytest.mark.parametrize("options", [{}, {"horizon": 12_000}, {"unit": "user"}, {"period": "date"}], ids=str)
def test_each_day_is_a_look_at_the_rows_so_far(options):
    log = log_with([0.035] * 5).sample(frac=1, random_state=0)
    status = cb.decide(log, **QUESTION, time="date", **options)
    assert [day.day for day in status.history] == [f"2026-03-{day}" for day in range(13, 18)]
    for day in status.history:
        alone = cb.decide(up_to(log, day.day), **QUESTION, **options)
        assert (day.samples, day.verdict, day.stop) == (alone.samples, alone.verdict, alone.stop)
        np.testing.assert_allclose(ends_of(day.intervals), ends_of(alone.intervals), rtol=1e-6)
    assert status.first_stop == next(day.day for day in status.history if day.stop) != "2026-03-13"


def test_only_a_time_that_is_named_gives_a_history():
    status = cb.decide(log_with([0.1, 0.1]), **QUESTION)
    assert (status.stop, status.history, status.first_stop) == (True, (), None)
    with pytest.raises(cb.InputError, match="--time"):
        cb.plot(status, "history")


def test_a_conclusive_stop_stands():
    log, options = log_with([0.08, 0, 0, 0, 0, 0]), QUESTION | {"overdispersed": False}
    status = cb.decide(log, time="date", **options)
    assert not cb.decide(log, **options).stop and {day.verdict for day in status.history} == {"ship"}
    assert (status.verdict, status.conclusive, status.first_stop) == ("ship", True, "2026-03-13")
    assert "2026-03-13" in status.reason


def test_a_stop_for_futility_does_not_stand():
    options = {"horizon": 8_000, "expect": 0.02, "overdispersed": False}
    status = cb.decide(log_with([-0.02, -0.02, 0.2]), **QUESTION, time="date", **options)
    assert [day.verdict for day in status.history][1:] == ["no winner", "ship"] and "for futility" in str(status)


def test_an_early_day_is_judged_under_the_whole_tables_readings():
    status = cb.decide(log_with([0.1, -0.1, 0.1, -0.1]), **QUESTION, time="date")
    assert cb.decide(log_with([0.1]), **QUESTION).stop
    assert (status.stop, status.first_stop, any(day.stop for day in status.history)) == (False, None, False)


def test_an_early_day_is_held_up_by_a_later_mismatch():
    log = log_with([0.1] * 4)
    log = log[~((log.user > 2_000) & (log.user % 14 == 1))]
    status = cb.decide(log, **QUESTION, time="date", split={"old": 1, "new": 1})
    assert (status.split_mismatch, status.first_stop) == (True, None)


def test_days_past_the_horizon_change_nothing():
    log = log_with([0.005] * 3 + [0.3] * 3)
    log.loc[log.user > 11_000, "arm"] = "launched"
    whole, cut = (cb.decide(own, **QUESTION, time="date", horizon=5_000) for own in (log, log[:6_000]))
    assert (whole.verdict, whole.samples, whole.first_stop) == ("no winner", 6_000, "2026-03-15")
    assert (whole.history, whole.intervals, whole.instance.arms) == (cut.history, cut.intervals, ("new", "old"))
    assert "3 later days are left out" in str(whole) and "blank" not in str(whole)


@pytest.mark.parametrize("cumulative", [False, True])
def test_sums_by_day_have_the_history_of_their_rows(cumulative):
    log = log_with([0.025] * 5).assign(n=1, date=lambda rows: rows.date.dt.date)
    sums = log.groupby(["arm", "date"])[["y", "n"]].sum()
    sums = (sums.groupby("arm").cumsum() if cumulative else sums).reset_index()
    options = QUESTION | {"time": "date", "ranges": {"y": (0, 1)}, "horizon": 7_000}
    found, rows = cb.decide(sums, sums_of="n", cumulative=cumulative, **options), cb.decide(log, **options)
    assert [(day.samples, day.verdict) for day in found.history] == [(day.samples, day.verdict) for day in rows.history]
    assert found.evidence == pytest.approx(rows.evidence, rel=1e-3) and found.samples == 8_000


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%b %d, %Y", "%Y-%m-%dT%H:%M:%S", "day %d"])
def test_days_may_be_spelled_in_any_common_way(spelling):
    log = log_with([0.025] * 3)[::-1]
    status = cb.decide(log.assign(date=log.date.dt.strftime(spelling)), **QUESTION, time="Date")
    assert [day.samples for day in status.history] == [2_000, 4_000, 6_000] and "13" in status.history[0].day


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["web", "app"], "does not hold times: it has 'app'"),
        (["2026-03-01", "soon"], "it has 'soon'"),
        ([12.37, 9.5], "it has '9.5'"),
        ([True, False], "does not hold times"),
        (np.arange(2_000) + 1_700_000_000, "2,000 different times"),
        (["01/02/2026", "02/01/2026"], "year first"),
        (["2026-03-01", None], "The time is blank .*row 2"),
    ],
)
def test_a_time_that_is_no_time_is_refused(values, message):
    with pytest.raises(cb.InputError, match=message):
        cb.decide(log_with([0.0]).assign(date=np.resize(np.array(values, object), 2_000)), **QUESTION, time="date")


@pytest.mark.parametrize("options", [{}, {"horizon": 9_000}], ids=str)
def test_a_reported_metric_has_no_part_in_the_stop(options):
    log = log_with([0.05] * 2)
    log.loc[::50, "spend"] = np.nan
    plain = cb.decide(log, **QUESTION, **options)
    status = cb.decide(log, **QUESTION, **options, report=["Spend", "spend/views", "y"], missing={"spend": "drop"})
    for key in ("stop", "evidence", "threshold", "guarantee", "assumptions"):
        assert getattr(status, key) == getattr(plain, key)
    own, spend, ratio = status.intervals
    means = log.groupby("arm").spend.mean()
    assert (own, ratio.metric) == (plain.intervals[0], "spend/views")
    assert (spend.mean, spend.lift) == pytest.approx((means["new"], means["new"] / means["old"] - 1))
    assert spend.low < 1 < spend.high and "spend is blank" in str(status)


def test_the_mean_of_a_column_may_be_reported_beside_its_percentile():
    status = cb.decide(log_with([0.05]), **QUESTION, subject_to="p90(spend) <= 20", report="spend")
    assert [each.metric for each in status.intervals] == ["y", "P(spend <= 20)", "spend"]


def test_a_reported_metric_is_read_as_the_question_is():
    log = log_with([0.1] * 2).assign(user=lambda rows: rows.user // 8 * 2 + rows.user % 2)
    log["spend"] += log.user % 7 * 3
    found, alone = (cb.decide(log, **QUESTION, report="spend", model="asymptotic", ignore=own) for own in ((), "user"))
    assert found.readings[0].option == "--unit user"
    assert np.ptp(ends_of(found.intervals)[1]) > 1.3 * np.ptp(ends_of(alone.intervals)[1])


def test_segments_have_the_intervals_of_their_rows_with_a_share_of_delta():
    log = log_with([0.05] * 2)
    log.loc[:599, "shop"] = None
    status, plain = cb.decide(log, **QUESTION, by="shop"), cb.decide(log, **QUESTION)
    assert (status.verdict, status.evidence, status.intervals) == (plain.verdict, plain.evidence, plain.intervals)
    assert [each.name for each in status.segments] == ["app", "web", "(blank)"] and "many comparisons" in str(status)
    alone = cb.decide(log[log.shop == "web"], **QUESTION, delta=0.05 / 3)
    assert (status.segments[1].samples, status.segments[1].intervals) == (alone.samples, alone.intervals)
    assert [row["segment"] for row in status.to_dicts()] == [None, "app", "web", "(blank)"]


def test_a_segment_is_as_far_towards_the_horizon_as_the_test():
    status = cb.decide(log_with([0.0] * 4), **QUESTION, by="shop", report="spend", horizon=8_000)
    whole, web = np.ptp(ends_of(status.intervals), axis=1), np.ptp(ends_of(status.segments[1].intervals), axis=1)
    assert (web / whole > 1.4).all() and (web / whole < 1.8).all()


def test_a_segment_that_lacks_the_control_has_no_intervals():
    log = log_with([0.05])
    log.loc[1, "shop"] = "kiosk"
    log.loc[3, "shop"] = "WEB"
    status = cb.decide(log, **QUESTION, by="shop")
    assert status.segments[1] == cb.Segment("kiosk", 1, ()) and "are kept apart" in str(status)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "user"}, "at most 100 segments"),
        ({"by": "arm"}, "holds the arms or a metric"),
        ({"time": "y"}, "not times"),
        ({"by": "country"}, "no column 'country'"),
        ({"by": "shop", "item": "user"}, "drop --by"),
        ({"report": "shop"}, "'shop'"),
        ({"report": "sum(spend)"}, "--unit"),
    ],
)
def test_what_cannot_be_meant(options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.decide(log_with([0.0]), **QUESTION, **options)


def test_a_lazy_frame_gives_the_same(load):
    log = log_with([0.02] * 4)
    log["date"] = log.date.dt.strftime("%Y-%m-%d %H:%M:%S")
    options = QUESTION | {"time": "date", "by": "shop", "report": "spend", "horizon": 5_000}
    for more in ({}, {"unit": "user"}):
        lazy, rows = (
            cb.decide(load(pa.table(log.to_dict("list"))), **options, **more),
            cb.decide(log, **options, **more),
        )
        assert [(day.day, day.samples) for day in lazy.history] == [(day.day, day.samples) for day in rows.history]
        for found, expected in zip((lazy, *lazy.segments), (rows, *rows.segments), strict=True):
            np.testing.assert_allclose(ends_of(found.intervals), ends_of(expected.intervals), rtol=1e-6)
