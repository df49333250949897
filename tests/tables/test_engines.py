"""A lazy frame is summed by its own engine, with the result of its rows.

Every case on every engine takes many minutes, so the slow engines take turns. CBAI_OPT_TEST_EVERY_ENGINE=1 runs all.
"""

import os
from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from boundary_logs import KINDS
from made_up_logs import assert_same, decide, sessions

import cbai_opt as cb
from cbai_opt._checks import LIMITS
from cbai_opt._tables.lazy import tally

MOST_SUMS = 60  # Rows of a result. The tables have over a thousand.


def awkward_rows():
    """Some users are in two arms, and some rows in none."""
    rows = sessions(600, effect=1.5)
    is_rare = np.arange(len(rows)) % 401 == 400
    rows = rows.assign(site=rows.user % 2, patchy=rows.spend.mask(is_rare), far=rows.spend + 1e7)
    rows = rows.assign(patchy_before=rows.before.mask(rows.user % 7 == 0), name="u" + rows.user.astype(str))
    rows.loc[5:12, "arm"] = ["a", "b", None, "a"] * 2
    return rows


ROWS = awkward_rows()
IS_ODD = np.arange(len(ROWS)) % 2 == 1
IS_RARE = np.arange(len(ROWS)) % 301 == 300
DAYS = pd.Timestamp("2024-01-30") + pd.to_timedelta(ROWS.day, unit="D")
TIMES = DAYS + pd.to_timedelta(np.arange(len(ROWS)) % 1_440, unit="min")
TENTHS = (ROWS.clicks + 2 * (ROWS.arm == "b")) / 10

SUMS = {"maximize": "spend", "model": "asymptotic"}
USERS = {"maximize": "spend", "unit": "user"}
NAMES = {"maximize": "spend", "unit": "name"}
BY_DAY = USERS | {"period": "day"}


def table(rows=ROWS, **columns):
    """In Arrow, where NaN is not null. Only the NaN of a pandas column becomes null."""
    typed = {name: own for name, own in columns.items() if isinstance(own, pa.Array)}
    rows = pa.Table.from_pandas(rows.assign(**columns | dict.fromkeys(typed, 0)), preserve_index=False)
    return pa.table({name: typed.get(name, rows[name]) for name in rows.column_names})


def rarely(value, values=ROWS.spend):
    return pa.array(np.where(IS_RARE, value, values))


def decimals(values, kind):
    return pa.array([Decimal(str(value)) for value in values], kind)


# By name: the columns to change, and the options.
SUMMED = {
    "percentile, cap": ({}, SUMS | {"subject_to": ["failed <= 0.3", "p90(spend) <= 22"], "cap": {"spend": 19}}),
    "ratio, period, task": ({}, {"maximize": "clicks/views", "period": "day", "task": "site"}),
    "blanks": ({}, SUMS | {"maximize": "patchy", "subject_to": "p50(patchy) <= 18"}),
    "dropped blanks": ({}, SUMS | {"maximize": "patchy", "missing": {"patchy": "drop"}}),
    "blanks with a meaning": ({}, SUMS | {"maximize": "patchy", "missing": {"patchy": 15}}),
    "blank covariate": ({}, {"maximize": "spend", "covariate": {"spend": "patchy_before"}}),
    "blank Booleans": ({"failed": ROWS.failed.astype("boolean").mask(IS_RARE)}, SUMS | {"subject_to": "failed <= 0.3"}),
    "blank integers": ({"views": ROWS.views.astype("Int64").mask(IS_RARE)}, {"maximize": "clicks/views"}),
    "NaN": ({"spend": rarely(np.nan)}, SUMS),
    "infinities": (
        {"spend": rarely(np.inf), "before": rarely(-np.inf, ROWS.before)},
        SUMS | {"cap": {"spend": 20}, "subject_to": "p50(before) <= 12"},
    ),
    "far from zero": ({}, SUMS | {"maximize": "far"}),
    "large integers": (
        {"clicks": ROWS.clicks * 2**58, "views": ROWS.views.astype("int8")},
        {"maximize": "clicks/views"},
    ),
    "decimals": ({"spend": decimals(TENTHS, pa.decimal128(9, 2))}, SUMS | {"subject_to": "p50(spend) <= 0.3"}),
    "long decimals": ({"spend": decimals(TENTHS, pa.decimal128(38, 30))}, SUMS | {"subject_to": "p50(spend) <= 0.3"}),
    "float32": ({"spend": TENTHS.astype("float32")}, SUMS | {"subject_to": "p50(spend) <= 0.3"}),
    "float32 of any size": ({"spend": rarely(1e30).cast(pa.float32(), safe=False)}, SUMS | {"cap": {"spend": 20}}),
    "arms of two columns": ({}, SUMS | {"arm": ["arm", "site"]}),
    "arms spelled twice": ({"arm": ROWS.arm + np.where(IS_ODD, " ", "")}, SUMS),
    "Boolean arms": ({"arm": (ROWS.arm == "a").astype("boolean").mask(IS_RARE)}, USERS),
    "float arms": ({"arm": rarely(np.nan, 1.0 * (ROWS.arm == "a"))}, USERS),
    "categorical arms": ({"arm": pd.Categorical(ROWS.arm, ["z", "b", "a"])}, USERS),
    "blank labels": (
        {"arm": ROWS.arm.mask(IS_RARE, ""), "site": ROWS.site.mask(ROWS.user == 9)},
        USERS | {"task": "site"},
    ),
    "totals": ({}, {"maximize": "sum(spend)", "unit": "user", "cap": {"sum(spend)": 60, "spend": 19}}),
    "units, period, covariate, task": ({}, BY_DAY | {"covariate": {"spend": "patchy_before"}, "task": "site"}),
    "units with blanks": ({}, NAMES | {"maximize": "patchy", "subject_to": ["clicks/views >= 0.1"]}),
    "units, percentile": ({}, USERS | {"subject_to": "p50(patchy) <= 18", "missing": {"patchy": 0}}),
    "units, arms of two columns": ({}, USERS | {"arm": ["arm", "site"]}),
    "units, arms that differ in case": ({"arm": ROWS.arm.replace("b", "A")}, USERS),
    "large ids": ({"user": ROWS.user + 2**62}, USERS),
    "ids with accents": ({"name": "é" + ROWS.name}, NAMES),
    "ids that differ in case": ({"name": ROWS.name.mask((ROWS.user == 20) & IS_ODD, "U20")}, NAMES),
    "dates": ({"day": pa.array(DAYS.dt.date)}, BY_DAY),
    "timestamps": ({"day": TIMES}, BY_DAY),
    "timestamps in UTC": ({"day": TIMES.dt.tz_localize("UTC")}, BY_DAY),
    "timestamps as text": ({"day": TIMES.dt.strftime("%Y-%m-%dT%H:%M:%SZ")}, BY_DAY),
    "dates as text": ({"day": DAYS.dt.strftime("%Y-%m-%d") + np.where(IS_ODD, " 09:00", "")}, BY_DAY),
}
COLLECTED = {
    "numbers as text": ({"spend": ROWS.spend.round(2).astype(str)}, BY_DAY),
    "units, arms spelled twice": ({"arm": ROWS.arm + np.where(IS_ODD, " ", "")}, USERS),
    "units, arms of white space": ({"arm": ROWS.arm.mask(IS_RARE, " ")}, USERS),
    "periods that do not sort": ({"day": "day " + (ROWS.day + 8).astype(str)}, BY_DAY),
    "ids with spaces": ({"name": ROWS.name + np.where(IS_ODD, "\u00a0", "")}, NAMES),
    "ids that were floats": ({"name": ROWS.user.astype(str) + np.where(IS_ODD, ".0", "")}, NAMES),
    "ids with two kinds of accent": ({"name": np.where(IS_ODD, "é", "e\u0301") + ROWS.name}, NAMES),
    "accents that differ in case": ({"name": np.where((ROWS.user == 20) & IS_ODD, "É", "é") + ROWS.name}, NAMES),
    "repeats": ({}, {"minimize": "failed", "repeats": "views"}),
    "sums by unit": ({}, {"maximize": "clicks", "sums_of": "views", "unit": "user"}),
    **{
        model: ({}, {"maximize": "spend", "subject_to": "before <= 11", "model": model})
        for model in ("nonparametric", "independent", "gaussian-known-covariance", "gaussian-unknown-covariance")
    },
}
REFUSED = {
    "out of range": ({}, SUMS | {"ranges": {"spend": (0, 12)}}, "column 'spend', a row of the arm .* widen"),
    "infinite": ({"spend": rarely(np.inf)}, SUMS, "inf .column 'spend'.* finite"),
    "huge": ({"spend": rarely(1e200)}, SUMS, "column 'spend'.* finite|value out of range: overflow"),
    "no value": ({"spend": np.nan}, SUMS, "no row with a value in 'spend'"),
    "no arm": ({"arm": pa.nulls(len(ROWS), pa.string())}, USERS, "no row with a value in 'spend'"),
    "blank id": ({"user": ROWS.user.mask(ROWS.user == 9)}, USERS, "unit is blank .column 'user'"),
    "id NULL": ({"name": ROWS.name.mask(ROWS.user == 9, "NULL")}, NAMES, "unit is blank .column 'name'"),
    "blank period": ({"day": ROWS.day.mask(ROWS.user == 9)}, BY_DAY, "period is blank .column 'day'"),
    "zero denominator": (
        {"views": ROWS.views * (ROWS.arm == "a")},
        {"maximize": "clicks/views"},
        'zero in the arm "b"',
    ),
    "negative denominator": ({"views": -1}, {"maximize": "clicks/views"}, "column 'views'.* 0 or more"),
    "all units in two arms": ({"user": np.arange(len(ROWS)) % 5}, USERS, "also in another arm"),
}


BOUNDARY = {f"{kind} {seed}": (kind, seed) for kind in KINDS if kind != "items" for seed in range(5)}
EMPTY = {"sums": SUMS, "units": NAMES | {"period": "day"}, "rows": {"minimize": "failed"}}

# An engine takes one case in so many, and those that it has found hard.
TURNS = {"duckdb": 1, "polars": 3, "postgresql": 7, "sqlite": 11, "ibis_duckdb": 23, "dask": 24}
HARD_FOR = {
    "postgresql": ["percentile, cap", "float32 of any size", "timestamps", "NaN"],
    "sqlite": ["accents that differ in case", "large integers", "dates"],
    "dask": ["blank Booleans", "id NULL"],
}


def on_engines(cases, rarer=1):
    """Parametrizes a test by `engine` and `case`. With `rarer`, each engine takes so many times fewer cases."""

    def is_due(engine, number, case):
        is_hard = rarer == 1 and case in HARD_FOR.get(engine, ())
        return os.environ.get("CBAI_OPT_TEST_EVERY_ENGINE") or is_hard or (number + 1) % (TURNS[engine] * rarer) == 0

    pairs = [(engine, case) for engine in TURNS for number, case in enumerate(cases) if is_due(engine, number, case)]
    return pytest.mark.parametrize(("engine", "case"), pairs)


@pytest.fixture
def collected(monkeypatch):
    """The number of rows in each frame that comes back from an engine."""
    sizes, collect = [], nw.LazyFrame.collect

    def watched(frame, *arguments, **keywords):
        result = collect(frame, *arguments, **keywords)
        sizes.append(len(result))
        return result

    monkeypatch.setattr(nw.LazyFrame, "collect", watched)
    monkeypatch.setattr("cbai_opt._tables.lazy.frame.FIRST_ROWS", 50)
    return sizes


def assert_decide_alike(frame, rows, options):
    theirs, ours = decide(frame, **options), decide(rows, **options)
    assert_same(theirs, ours, rtol=1e-6)
    assert (theirs.reason, theirs.doubts, theirs.assumptions) == (ours.reason, ours.doubts, ours.assumptions)


def assert_instances_alike(frame, rows, options):
    theirs, ours = (cb.from_data(each, **{"arm": "arm"} | options) for each in (frame, rows))
    assert theirs.notes == ours.notes
    theirs, ours = theirs._problem.model, ours._problem.model
    np.testing.assert_allclose(theirs.means, ours.means, rtol=1e-6)
    np.testing.assert_allclose(theirs.covariances(), ours.covariances(), rtol=1e-6, atol=1e-12)
    np.testing.assert_allclose(theirs.skews, ours.skews, rtol=1e-5)


def told(pilot, batches, options):
    options = {"arm": "arm"} | options
    expect = options.pop("expect", None)
    experiment = cb.Experiment(cb.from_data(pilot, **options), expect=expect)
    for batch in batches:
        experiment.tell(batch)
    return experiment.status()


@on_engines(SUMMED)
def test_only_sums_come_back_and_they_decide_alike(load, case, collected):
    columns, options = SUMMED[case]
    rows = table(**columns)
    assert_decide_alike(load(rows), rows, options | {"ignore": rows.column_names})
    assert 0 < max(collected) <= MOST_SUMS


@on_engines(SUMMED, rarer=4)
def test_only_sums_come_back_for_an_instance(load, case, collected):
    columns, options = SUMMED[case]
    rows = table(**columns)
    assert_instances_alike(load(rows), rows, options)
    assert 0 < max(collected) <= MOST_SUMS


@on_engines(SUMMED | COLLECTED, rarer=6)
def test_batches_are_told_alike(load, case):
    columns, options = (SUMMED | COLLECTED)[case]
    rows = table(**columns)
    batches = [load(rows[:700]), load(rows[:0]), rows[700:]]
    assert_same(told(rows, batches, options), decide(rows, **options, ignore=rows.column_names), rtol=1e-6)


@on_engines(COLLECTED)
def test_what_an_engine_cannot_sum_is_collected(load, case):
    columns, options = COLLECTED[case]
    rows = table(**columns)
    assert_decide_alike(load(rows), rows, options)


@on_engines(REFUSED)
def test_bad_rows_are_refused(load, case):
    columns, options, message = REFUSED[case]
    with pytest.raises(cb.InputError, match=message):
        decide(load(table(**columns)), **options)


@on_engines(EMPTY)
def test_an_empty_table_is_refused(load, case):
    with pytest.raises(cb.InputError, match="no row with a value"):
        decide(load(table()[:0]), **EMPTY[case])


def test_a_column_may_have_any_name(load):
    names = {"arm": 'the "arm"', "site": "select", "spend": "^Spend.é$", "views": "column_0", "day": "rows 100%"}
    rows = table(ROWS.rename(columns=names))
    options = {"arm": names["arm"], "maximize": names["spend"], "task": names["site"], "period": names["day"]}
    assert_decide_alike(load(rows), rows, options)


@on_engines(BOUNDARY)
def test_logs_near_the_boundary_decide_alike_in_any_order(load, case):
    kind, seed = BOUNDARY[case]
    rows, options = KINDS[kind](seed)
    assert_decide_alike(load(table(rows.sort_values("y"))), rows, options)


def test_a_large_frame_is_tallied_or_refused(load, collected, monkeypatch):
    rows = table(failed=ROWS.failed.astype("boolean").mask(IS_RARE), clicks=rarely(np.nan, ROWS.clicks > 1))
    frame, options = load(rows), {"minimize": "failed", "subject_to": "clicks <= 0.9"}
    expected = decide(rows, **options)
    monkeypatch.setattr(tally, "_MOST_UNTALLIED", 100)
    monkeypatch.setitem(LIMITS, "array entries", 1_000)
    assert_same(decide(frame, **options), expected)
    assert max(collected) <= MOST_SUMS
    with pytest.raises(cb.InputError, match=r"needed in memory.* --model asymptotic"):
        decide(frame, maximize="spend")


@on_engines([0.0, 0.1, 7.7, 1 / 3, 1e6 / 7])
def test_rounding_in_the_sums_is_no_variance(load, case):
    assert "has not varied" in decide(load(table(spend=ROWS.spend.where(ROWS.arm == "a", case))), **SUMS).reason


def test_a_rate_of_zero_comes_back_as_zero(load):
    frame = load(table(failed=1.0 * (ROWS.failed & (ROWS.arm == "a"))))
    assert decide(frame, minimize="failed", model="asymptotic").means[0, 1, 0] == 0
