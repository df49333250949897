"""What single engines do in their own way: comparing text, and storing what a column's type does not allow."""

import numpy as np
import pyarrow as pa
import pytest
from made_up_logs import assert_same, decide, sessions

import cbai_opt as cb
from cbai_opt._checks import LIMITS
from cbai_opt._tables.lazy import tally

ROWS = sessions(400, effect=1.5).assign(user=lambda rows: "u" + rows.user.astype(str))
IS_ODD = np.arange(len(ROWS)) % 2 == 1
SUMS = {"maximize": "spend", "model": "asymptotic"}
USERS = {"maximize": "spend", "unit": "user"}


def selected(frame, columns):
    """These columns of SQL, from a DuckDB relation or an Ibis table."""
    if not hasattr(frame, "get_backend"):
        return frame.select(columns)
    backend, name = frame.get_backend(), frame.op().name
    backend.con.execute(f"create temp view of_{name} as select {columns} from {name}")
    return backend.table(f"of_{name}", database="temp" if backend.name == "sqlite" else None)


@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"arm": ROWS.arm.replace("b", "A")}, SUMS),
        ({"arm": ROWS.arm.replace("b", "A")}, {"minimize": "failed"}),
        ({"user": ROWS.user.mask(IS_ODD, ROWS.user.str.upper())}, USERS),
    ],
    ids=["sums", "tally", "ids"],
)
def test_labels_stay_apart_where_the_engine_ignores_case(load, columns, options, monkeypatch):
    monkeypatch.setattr(tally, "_MOST_UNTALLIED", 100)
    rows = pa.Table.from_pandas(ROWS.assign(**columns))
    frame = selected(load(rows), 'arm collate nocase as arm, "user" collate nocase as "user", spend, failed')
    assert_same(decide(frame, **options), decide(rows, **options))


@pytest.mark.parametrize("engine", ["postgresql"])
def test_a_first_period_is_the_first_in_time_under_any_collation(load):
    """This one reads runs of digits as numbers, so that 0.3 comes before 0.25."""
    rows = pa.Table.from_pandas(ROWS.assign(day=np.array(["0.25", "0.3", "0.35", "0.4"])[ROWS.day]))
    frame = load(rows)
    frame.get_backend().con.execute("create collation pg_temp.by_digits (provider = icu, locale = 'en-u-kn')")
    frame = selected(frame, 'arm, "user", spend, day collate pg_temp.by_digits as day')
    assert_same(decide(frame, **USERS, period="day"), decide(rows, **USERS, period="day"))


def with_text_in(frame, column, text):
    frame.get_backend().con.execute(f"update {frame.get_name()} set {column} = ? where rowid = 500", [text])
    return frame


@pytest.mark.parametrize("engine", ["sqlite"])
@pytest.mark.parametrize(("column", "text"), [("spend", ""), ("spend", "12 ms"), ("views", ""), ("views", "n/a")])
def test_text_among_numbers_is_refused(load, column, text):
    with pytest.raises(cb.InputError, match="engine of this lazy frame failed"):
        decide(with_text_in(load(pa.Table.from_pandas(ROWS)), column, text), maximize=column, model="asymptotic")


@pytest.mark.parametrize("engine", ["sqlite"])
def test_text_among_booleans_is_a_blank(load):
    frame, options = with_text_in(load(pa.Table.from_pandas(ROWS)), "failed", ""), {"model": "asymptotic"}
    rows = ROWS.assign(failed=ROWS.failed.astype("boolean").mask(ROWS.index == 499))
    assert_same(decide(frame, minimize="failed", **options), decide(rows, minimize="failed", **options))


@pytest.mark.parametrize("engine", ["duckdb"])
def test_too_many_groups_are_refused(load, monkeypatch):
    monkeypatch.setitem(LIMITS, "array entries", 1_000)
    with pytest.raises(cb.InputError, match=r"each combination of the labels.*Too many"):
        decide(load(pa.Table.from_pandas(ROWS)), **SUMS, period="user")
