import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import ROW_MODELS, time_of
from hypothesis import given, settings
from hypothesis import strategies as st

import cbai_opt as cb
from cbai_opt._tables.statements import parse_statement

COLUMNS = {"arm": ["é", "é", "01", "01"], "net gain": [1.5, 1200.25, -3.0, 0.5], "failed": [False, False, True, False]}
QUESTION = {"arm": "arm", "maximize": "net gain", "subject_to": ["failed <= 0.3"], "ranges": {"failed": (0, 1)}}
CLEAN = "arm,net gain,failed\né,1.5,0\né,1200.25,0\n01,-3,1\n01,0.5,0\n"
EXPECTED = cb.from_data(COLUMNS, **QUESTION).to_dict()


def read(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "log.csv").write_bytes(text.encode(encoding))
    return cb.from_data(tmp_path / "log.csv", **QUESTION | options)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes().astype({"arm": "category"}),
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).with_columns(pl.col("arm").cast(pl.Categorical)).lazy(),
        pa.table(COLUMNS),
        {name: np.array(values) for name, values in COLUMNS.items()},
        pd.DataFrame(COLUMNS).to_dict("records"),
    ],
    ids=lambda frame: type(frame).__module__,
)
def test_every_kind_of_frame(frame):
    assert cb.from_data(frame, **QUESTION).to_dict() == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("1200.25", '"1,200.25"').replace("-3", "\u22123"),
        CLEAN.replace("1.5", '"1.5"').replace(",0\n", ",FALSE\n").replace(",1\n", ", true\n"),
        "Results, week 3\n\n" + CLEAN.replace("arm,", " ARM ,").replace("\n01", "\n\n,,\n01") + "  \n",
        "sep=;\n" + CLEAN.replace(",", ";").replace("\n", ";\n"),
    ],
)
def test_as_people_save_it(tmp_path, text):
    instance = read(tmp_path, text)
    assert instance.to_dict() == EXPECTED
    assert instance.notes[0] == "Estimated from 4 rows."


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('arm,net gain,failed\na,"1,234",0\nb,7,0\n', "'1,234' .*line 2.* is ambiguous"),
        ("arm;net gain;failed\na;1.234;0\nb;7;0\n", "'1.234' .* is ambiguous"),
        ("arm;net gain;failed\na;1.5;0\nb;2,5;0\n", "decimal point, but '2,5'"),
        (CLEAN.replace("1.5", "1,5"), "row of 4 cells under a header of 3"),
        ("Title\n" + CLEAN.replace("\n01,-3", "\n\n01,12%"), r"'12%' \(column 'net gain', .*line 6\)"),
        (CLEAN.replace("1.5", "inf"), "not a number"),
        (CLEAN.replace("1.5", "1e999"), "finite"),
        (CLEAN.replace("net gain", "gain"), "no column 'net gain'.*'arm', 'gain', 'failed'"),
        (CLEAN.replace("\n", ",0\n").replace("failed,0", "failed,failed"), "2 columns called 'failed'"),
        (CLEAN.replace("é,1.5", '"é,1.5'), "line 2, opens a quote"),
        (CLEAN + "late,,0\n", "Every row of the arm 'late'"),
        ("arm,net gain,failed\n", "no row"),
        ("", "is empty"),
    ],
)
def test_a_message_that_names_the_cause(tmp_path, text, message):
    with pytest.raises(cb.InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_refused(tmp_path, encoding):
    with pytest.raises(cb.InputError, match="not UTF-8"):
        read(tmp_path, CLEAN, encoding)


def test_the_decimal_mark_can_be_stated(tmp_path):
    text = 'arm,net gain,failed\na,"1,234",0\nb,7,0\n'
    assert [read(tmp_path, text, decimal=mark).means[0, 0, 0] for mark in ".,"] == [1234, 1.234]


def test_ranges_and_settled_constraints(tmp_path):
    with pytest.raises(cb.InputError, match=r"1200.25 .*line 3.*range is -5 to 100"):
        read(tmp_path, CLEAN, ranges={"net gain": (-5, 100)})
    rows = {"arm": list("ab") * 200, "y": [1, 0] * 200, "cost": [0.2, 0.3] * 200}
    for limit, best in ((0.5, "a"), (0.1, None)):
        instance = cb.from_data(rows, arm="arm", maximize="y", subject_to=[f"cost <= {limit}"])
        assert "settled" in str(cb.solve(instance))
        assert instance.best_arms == (best,)
        experiment = cb.Experiment(instance)
        experiment.tell(rows)
        assert not experiment.status().stop
        assert "--range" in experiment.status().reason


def test_tolerances_find_their_metric():
    rows = {"arm": list("ab"), "t": [1.0, 2.0], "cost": [1.0, 3.0]}
    limits, tolerances = ["p90(t) <= 1.5", "p50(cost) <= 2"], {"T": 0.3, "cost": 0.02}
    instance = cb.from_data(rows, arm="arm", minimize="t", subject_to=limits, tolerances=tolerances)
    assert [instance.objective.tolerance, *(c.tolerance for c in instance.constraints)] == [0.3, 0, 0.02]
    with pytest.raises(cb.InputError, match="'costs', which is not in the question"):
        cb.from_data(rows, arm="arm", minimize="t", subject_to=limits, tolerances={"costs": 1})


@pytest.mark.parametrize("model", ROW_MODELS)
def test_an_estimated_instance_round_trips_and_bootstraps(model, tmp_path):
    rng = np.random.default_rng(0)
    rows = {"arm": list("abc") * 80, "y": rng.normal([1, 0.5, 0] * 80), "t": rng.exponential(size=240)}
    limit = "t <= 1.6" if model.startswith("gaussian") else "p75(t) <= 2.5"
    instance = cb.from_data(rows, arm="arm", maximize="y", subject_to=[limit], model=model)
    cb.save(instance, tmp_path / "pilot.json")
    loaded = cb.load(tmp_path / "pilot.json")
    assert time_of(loaded) == pytest.approx(time_of(instance), rel=1e-12)
    assert cb.Experiment(loaded).status().guarantee == cb.Experiment(instance).status().guarantee
    low, high = cb.forecast(instance, bootstrap=40).bootstrap_range
    assert low < time_of(instance) < high


names = st.text("abcXYZ é_-/%$.1", min_size=1).map(str.strip).filter(bool)


@settings(max_examples=200)
@given(names, st.none() | st.integers(10, 999), st.sampled_from(["<=", ">=", " ≤ "]), st.floats(-1e30, 1e30))
def test_statements_read_back(column, permille, operator, limit):
    subject = column if permille is None else f"p{permille / 10:g}({column})"
    assert parse_statement(f" {subject}{operator}{limit!r}")[1:5] == (
        column,
        permille and permille / 1000,
        operator != ">=",
        limit,
    )


@settings(max_examples=300)
@given(st.text("p95()<=> .e-x_'`", max_size=14))
def test_any_text_is_a_statement_or_a_clear_error(text):
    try:
        assert parse_statement(text).column.strip()
    except cb.InputError as error:
        assert repr(text) in str(error)


@pytest.mark.parametrize(
    "text", ["0 <= x <= 1", "x < 1", "x <= 1,5", "x <= 5%", "p100(x) <= 1", "x <= __import__('os')", "<= 1"]
)
def test_statements_that_are_refused(text):
    with pytest.raises(cb.InputError):
        parse_statement(text)


def test_names_that_are_spelled_nearly_alike():
    arms = ["Caf\u00e9", "Cafe\u0301 ", "new", "New", None]
    instance = cb.from_data({"arm": arms, "y": [1, 0, 0, 1, 1]}, arm="arm", maximize="y")
    assert instance.arms == ("Caf\u00e9", "New", "new")
    assert instance.means[0, 0, 0] == 0.5
    assert '"New" and "new" are kept apart' in str(instance)
