"""A lazy frame is summed by its own engine, with the result of its rows."""

import duckdb
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest
from made_up_logs import assert_same, decide, sessions

import cbai_opt as cb
from cbai_opt._checks import LIMITS
from cbai_opt._tables.lazy import tally

ENGINES = {"duckdb": duckdb.from_df, "polars": lambda rows: pl.from_pandas(rows).lazy()}
QUESTIONS = [
    {"maximize": "spend", "model": "asymptotic", "subject_to": ["failed <= 0.3", "p90(spend) <= 20"]},
    {"maximize": "clicks/views", "period": "day", "task": "site"},
    {"maximize": "sum(spend)", "unit": "user", "cap": {"sum(spend)": 60, "spend": 19}},
    {"maximize": "spend", "unit": "user", "period": "day", "covariate": {"spend": "before"}, "task": "site"},
    {"maximize": "patchy", "unit": "user", "subject_to": ["clicks/views >= 0.1"]},
    {"maximize": "patchy", "model": "asymptotic", "missing": {"patchy": 15}},
    {"maximize": "spend", "covariate": {"spend": "patchy_before"}},
    {"maximize": "far", "model": "asymptotic"},
]


def awkward_rows():
    rows = sessions(5_000, effect=0.6)
    is_rare = np.arange(len(rows)) % 401 == 0
    rows = rows.assign(site=rows.user % 2, patchy=rows.spend.mask(is_rare), far=rows.spend + 1e7)
    rows = rows.assign(patchy_before=rows.before.mask(rows.user % 7 == 0))
    rows.loc[5:20, "arm"] = ["a", "b", None, "a"] * 4
    return rows


ROWS = awkward_rows()


@pytest.fixture
def collected(monkeypatch):
    """The number of values in each frame that comes back from an engine."""
    sizes, collect = [], nw.LazyFrame.collect

    def watched(frame, *arguments, **keywords):
        result = collect(frame, *arguments, **keywords)
        sizes.append(len(result))
        return result

    monkeypatch.setattr(nw.LazyFrame, "collect", watched)
    monkeypatch.setattr("cbai_opt._tables.lazy.frame.FIRST_ROWS", 50)
    return sizes


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("options", QUESTIONS)
def test_only_sums_come_back_and_they_decide_alike(engine, options, collected):
    frame = ENGINES[engine](ROWS)
    theirs, ours = decide(frame, **options), decide(ROWS, **options)
    assert_same(theirs, ours, rtol=1e-6)
    assert theirs.evidence > 0 or "cap" in options
    assert theirs.instance.notes == ours.instance.notes
    instances = [cb.from_data(table, arm="arm", **options) for table in (frame, ROWS)]
    np.testing.assert_allclose(*(each._problem.model.covariances() for each in instances), rtol=1e-6, atol=1e-12)
    np.testing.assert_allclose(*(each._problem.model.skews for each in instances), rtol=1e-5)
    assert 0 < max(collected) <= 50


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.assign(spend=rows.spend.round(2).astype(str)),
        lambda rows: rows.assign(arm=rows.arm + np.where(rows.day == 1, " ", "")),
        lambda rows: rows.assign(day=rows.day.map(lambda day: f"day {day + 8}")),
        lambda rows: rows.assign(day=pd.Timestamp("2024-01-30") + pd.to_timedelta(rows.day, unit="D")),
        lambda rows: rows.assign(arm=rows.arm.astype("category"), user="u" + rows.user.astype(str)),
    ],
)
def test_columns_of_any_type_read_alike(engine, change):
    rows, options = change(ROWS), {"maximize": "spend", "unit": "user", "period": "day"}
    assert_same(decide(ENGINES[engine](rows), **options), decide(rows, **options), rtol=1e-6)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"ranges": {"spend": (0, 12)}}, "column 'spend', a row of the arm .* widen"),
        ({"spend": np.inf}, {}, "inf .column 'spend'.* finite"),
        ({"spend": np.nan}, {}, "no row with a value in 'spend'"),
        ({"user": ROWS.user.mask(ROWS.user == 9)}, {"unit": "user"}, "unit is blank .column 'user'"),
        ({"day": ROWS.day.mask(ROWS.user == 9)}, {"period": "day"}, "period is blank .column 'day'"),
        ({"views": ROWS.views * (ROWS.arm == "a")}, {"maximize": "clicks/views"}, 'sums to zero in the arm "b"'),
        ({"views": -1}, {"maximize": "clicks/views"}, "column 'views'.* 0 or more"),
    ],
)
def test_bad_rows_are_refused(engine, columns, options, message):
    with pytest.raises(cb.InputError, match=message):
        decide(ENGINES[engine](ROWS.assign(**columns)), **{"maximize": "spend", "model": "asymptotic"} | options)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_large_frame_is_tallied_or_refused(engine, collected, monkeypatch):
    expected = decide(ROWS, minimize="failed")
    monkeypatch.setattr(tally, "_MOST_UNTALLIED", 100)
    monkeypatch.setitem(LIMITS, "array entries", 1_000)
    assert_same(decide(ENGINES[engine](ROWS), minimize="failed"), expected)
    assert max(collected) <= 50 and expected.guarantee == "proven"
    with pytest.raises(cb.InputError, match=r"needs them in memory.* --model asymptotic"):
        decide(ENGINES[engine](ROWS), maximize="spend")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("constant", [0.0, 0.1, 1 / 3, 7.7])
def test_rounding_in_the_sums_is_no_variance(engine, constant):
    rows = ROWS.assign(spend=ROWS.spend.where(ROWS.arm == "a", constant))
    assert "has not varied" in decide(ENGINES[engine](rows), maximize="spend", model="asymptotic").reason


@pytest.mark.parametrize("engine", ENGINES)
def test_a_rate_of_zero_comes_back_as_zero(engine):
    rows = ROWS.assign(failed=1.0 * (ROWS.failed & (ROWS.arm == "a")))
    assert decide(ENGINES[engine](rows), minimize="failed", model="asymptotic").means[0, 1, 0] == 0
