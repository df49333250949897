"""A column that has a type keeps its values, whichever library holds it."""

from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cbai_opt as cb
from cbai_opt._tables.readers.source import Source

HOLDERS = {
    "arrow": lambda table: table,
    "record batch": lambda table: table.to_batches()[0],
    "batch reader": lambda table: table.to_reader(),
    "pandas": lambda table: table.to_pandas(integer_object_nulls=True),
    "pandas on arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
    "lazy polars": lambda table: pl.from_arrow(table).lazy(),
    "dict of arrays": lambda table: dict(zip(table.column_names, table.columns, strict=True)),
    "dict of series": lambda table: pl.from_arrow(table).to_dict(),
}


@pytest.fixture(params=HOLDERS)
def hold(request):
    return lambda **columns: HOLDERS[request.param](pa.table(columns))


def labels_of(data, **options):
    [(codes, names)], _, _ = Source(data, []).read(["arm"], [], **options)
    return [[*names, None][code] for code in codes]


@pytest.mark.parametrize(
    ("cells", "expected", "is_boolean"),
    [
        (pa.array([Decimal("1.250"), None, Decimal("0.300")]), [1.25, np.nan, 0.3], False),
        (pa.array([0.1, None, 1e-7], pa.float32()), [0.1, np.nan, 1e-7], False),
        (pa.array([1, None, 0], pa.uint8()), [1, np.nan, 0], False),
        (pa.array([timedelta(milliseconds=300), None, timedelta(days=1)]), [0.3, np.nan, 86400], False),
        (pa.array([True, None, False]), [1, np.nan, 0], True),
        (pa.array(["Y", " ", "no "]), [1, np.nan, 0], True),
        (pa.array(["Y", None, "0"]), [1, np.nan, 0], False),
        (pa.array(["2", None, "2"]).dictionary_encode(), [2, np.nan, 2], False),
        (pa.nulls(3), [np.nan] * 3, False),
        (pa.nulls(3, pa.float64()), [np.nan] * 3, False),
        (pa.nulls(3, pa.string()), [np.nan] * 3, False),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_numbers_beside_text_with_decimal_commas(hold, cells, expected, is_boolean):
    source = Source(hold(y=cells, text=["0,5"] * 3), [])
    _, values, absent = source.read([], ["y", "text"])
    np.testing.assert_array_equal(values.T, [expected, [0.5] * 3])
    np.testing.assert_array_equal(absent[:, 0], np.isnan(expected))
    assert source.is_boolean("y") == is_boolean


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pa.array([2**53, None, 2**53 + 1]), [str(2**53), None, str(2**53 + 1)]),
        (pa.array([True, None, False]), ["True", None, "False"]),
        (pa.array([date(2024, 1, 2), None]), ["2024-01-02", None]),
        (pa.array(["b ", None, "b", ""]).dictionary_encode(), ["b", None, "b", None]),
        (pa.array([0.5, np.nan]), ["0.5", None]),
        (pa.nulls(2), [None, None]),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_labels(hold, cells, expected):
    assert labels_of(hold(arm=cells)) == expected


def test_the_nullable_integers_of_pandas():
    arms = pd.array([1, None, 2**53 + 1], "Int64")
    for data in (pd.DataFrame({"arm": arms}), {"arm": arms}, {"arm": pd.Series(arms)}):
        assert labels_of(data) == ["1", None, str(2**53 + 1)]


def test_python_values_of_mixed_types():
    cells = [Decimal("1.250"), "0,5", np.float32(0.1), timedelta(seconds=2), np.timedelta64(5, "ms"), True, pd.NA]
    for data in ({"y": cells}, pd.DataFrame({"y": cells}), [{"y": cell} for cell in cells]):
        _, values, _ = Source(data, []).read([], ["y"])
        np.testing.assert_array_equal(values[:, 0], [1.25, 0.5, 0.1, 2, 0.005, 1, np.nan])


def test_a_float32_on_its_limit_is_within_it():
    rows = {"arm": ["a", "b"], "y": [1, 0], "c": np.array([0.1, 0.2], np.float32)}
    assert cb.from_data(rows, arm="arm", maximize="y", subject_to=["p90(c) <= 0.1"]).best_arms == ("a",)


def test_a_dict_of_dicts_is_joined_on_its_keys():
    data = {"arm": {10: "a", 20: "b", 30: "c"}, "y": {30: 0.5, 10: 0.25}}
    assert labels_of(data) == ["a", "b", "c"]
    np.testing.assert_array_equal(Source(data, []).read([], ["y"])[1][:, 0], [0.25, np.nan, 0.5])


@pytest.mark.parametrize("column", [{0: 1, 1: 2}, {1, 2}, 1, iter([1, 2])])
def test_what_is_not_a_column(column):
    with pytest.raises(cb.InputError, match="The column 'y' is"):
        Source({"arm": ["a", "b"], "y": column}, [])


def test_infinities_need_leave():
    source = Source({"y": [1, np.inf], "z": [-np.inf, 0]}, [])
    np.testing.assert_array_equal(source.read([], ["y", "z"], infinite=["y", "z"])[1], [[1, -np.inf], [np.inf, 0]])
    with pytest.raises(cb.InputError, match=r"-inf \(column 'z', row 1\)"):
        source.read([], ["y", "z"], infinite=["y"])


def test_a_lazy_frame_computes_only_the_columns_asked_for():
    frame = pl.LazyFrame({"arm": ["a", "b"]}).with_columns(fails=pl.col("arm").cast(pl.Int64))
    assert Source(frame, []).header == ["arm", "fails"]
    assert labels_of(frame) == ["a", "b"]


def test_ids_need_not_be_sorted():
    source = Source({"id": ["u10", "u9", "u10"]}, [])
    assert source.read(["id"], [])[0][0][1] == ["u9", "u10"]
    assert source.read(["id"], [], ids=["id"])[0][0][1] == ["u10", "u9"]


@pytest.mark.parametrize(
    ("ids", "expected"),
    [([*range(40), *[None] * 40], []), ([*range(40)] * 2, ["--unit id"]), ([*map(str, range(40)), *" " * 40], [])],
)
def test_repeated_ids(hold, ids, expected):
    status = cb.decide(hold(arm=["a", "b"] * 40, y=[True, False] * 40, id=ids), arm="arm", maximize="y")
    assert [reading.option for reading in status.readings] == expected


def test_a_blank_of_pandas_is_a_metric_that_was_not_measured():
    rows = [{"arm": "a", "y": 1.0}, {"arm": "b", "cost": 2.0}]
    instance = cb.Instance(cb.Maximize(cb.Gaussian(name="y")), [cb.Gaussian(name="cost") <= 1], arms=["a", "b"])
    for told in (rows, rows[:1]):
        from_rows, from_frame = cb.Experiment(instance), cb.Experiment(instance)
        from_rows.tell(told)
        from_frame.tell(pd.DataFrame(told, columns=["arm", "y", "cost"]))
        assert from_frame.status().to_dict() == from_rows.status().to_dict()


def test_the_intervals_of_sql_are_durations():
    cells = pa.array([pa.MonthDayNano([0, 1, 500_000_000]), None], pa.month_day_nano_interval())
    np.testing.assert_array_equal(Source(pa.table({"y": cells}), []).read([], ["y"])[1][:, 0], [86400.5, np.nan])


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"arm": [1.0, 2.5]}, ["1", "2.5"]),
        ({"arm": [1, 2.5, 2**70]}, ["1", "2.5", str(2**70)]),
        (pd.DataFrame({"arm": [1.0, 2.5]}), ["1", "2.5"]),
        (pl.DataFrame({"arm": [1.0, 2.5]}), ["1", "2.5"]),
        (pd.DataFrame({"arm": pd.Categorical([True, False])}), ["True", "False"]),
    ],
)
def test_a_name_has_one_spelling_in_every_library(data, expected):
    assert labels_of(data) == expected
