"""Every format, packed or not, alone or with others, gives the same table."""

import bz2
import datetime
import gzip
import io
import json
import lzma
import os
import pickle
import sqlite3
import sys
import tarfile
import zipfile
from contextlib import closing

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import orc, parquet

import cbai_opt as cb
from cbai_opt._checks import LIMITS
from cbai_opt._tables.readers.source import Source

COLUMNS = {"arm": ["a", "7", "a", "7"], "y": [1.5, 0.25, -3.0, 2.0], "failed": [False, False, True, False]}
ROWS = [list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]
QUESTION = {"arm": "arm", "maximize": "y", "subject_to": ["failed <= 0.3"]}


def as_text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows).encode()


def as_json_lines(rows):
    return "".join(json.dumps(dict(zip(rows[0], row, strict=True))) + "\n" for row in rows[1:]).encode()


def as_columns(rows, save):
    stream = io.BytesIO()
    save(pa.table(list(map(list, zip(*rows[1:], strict=True))), names=rows[0]), stream)
    return stream.getvalue()


def as_parquet(rows):
    return as_columns(rows, parquet.write_table)


def as_arrow(rows, new=pa.ipc.new_file):
    def save(table, stream):
        with new(stream, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            writer.write_table(table, max_chunksize=len(table) // 2)

    return as_columns(rows, save)


def as_zip(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def as_workbook(rows):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.active = book.create_sheet("Notes")
    book.save(stream)
    return stream.getvalue()


WRITERS = {
    "csv": as_text,
    "tsv": lambda rows: as_text(rows, "\t"),
    "jsonl": as_json_lines,
    "ndjson": as_json_lines,
    "parquet": as_parquet,
    "xlsx": as_workbook,
    "feather": as_arrow,
    "arrows": lambda rows: as_arrow(rows, pa.ipc.new_stream),
    "orc": lambda rows: as_columns(rows, orc.write_table),
}
PACKERS = {
    "gz": gzip.compress,
    "gz.gz": lambda content: gzip.compress(gzip.compress(content)),
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
    "lz4": lambda content: pa.compress(content, "lz4", asbytes=True),
    "zip": lambda content: as_zip({"logs/": b"", "logs/log": content, "__MACOSX/logs/._log": b"\0"}),
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    with open(name, "wb") as file:
        file.write(content)
    return name


def pipe(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    return "-"


def estimate(data):
    return cb.from_data(data, **QUESTION).to_dict()


@pytest.mark.parametrize("ending", WRITERS)
def test_every_format_from_a_file_or_a_pipe(ending, monkeypatch):
    content, expected = WRITERS[ending](ROWS), estimate(COLUMNS)
    assert estimate(write(f"log.{ending}", content)) == expected
    assert estimate(pipe(monkeypatch, content)) == expected
    for packed, pack in PACKERS.items():
        assert estimate(write(f"log.{ending}.{packed}", pack(content))) == expected
        assert estimate(pipe(monkeypatch, pack(content))) == expected


def test_several_files_and_patterns(tmp_path):
    write("day-1.csv", as_text(ROWS[:2]))
    write("day-2.csv", as_text([row[::-1] for row in [ROWS[0], ROWS[2]]], ";").upper())
    write("day-3.parquet", as_parquet([ROWS[0], *ROWS[3:]]))
    write("day-4.csv", as_text(ROWS[:1]))
    for data in ("day-*", ["day-[12].csv", tmp_path / "day-3.parquet"], tmp_path / "**" / "day-*"):
        assert estimate(data) == estimate(COLUMNS)
    assert estimate(write("day-[12].csv", as_text(ROWS))) == estimate(COLUMNS)


def test_an_error_names_the_file_among_several():
    write("1.csv", as_text(ROWS))
    write("2.csv", b"arm,y,failed\na,1,0\na,1e200,0\n")
    write("3.csv", b"arm,y\na,1\n")
    for data, message in [
        (["1.csv", "2.csv"], r"2\.csv, line 3"),
        (["2.csv", "1.csv"], r"2\.csv, line 3"),
        (["1.csv", "3.csv"], r"3\.csv has no column 'failed'"),
        (["*.csv", "./1.csv"], "given twice"),
        (["1.csv", "*.tsv"], r"no file at '\*\.tsv'"),
        (".", "a folder"),
    ]:
        with pytest.raises(cb.InputError, match=message):
            estimate(data)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("log.csv.gz", gzip.compress(as_text(ROWS))[:-12], "cut short"),
        ("log.parquet", as_parquet(ROWS)[:-20], "cut short"),
        ("log.feather", as_arrow(ROWS)[:-20], "Feather or Arrow file that is damaged"),
        ("log.arrows", WRITERS["arrows"](ROWS)[:-20], "Arrow stream that is damaged"),
        ("log.arrows", WRITERS["arrows"](ROWS) * 2, "goes on after the end"),
        ("log.orc", WRITERS["orc"]([ROWS[0], ["abc", 1, True]]).replace(b"abc", b"ab\xff"), "damaged"),
        ("log.orc", WRITERS["orc"](ROWS)[:-20], "ORC file that is damaged"),
        *((f"log.csv.{packed}", pack(as_text(ROWS))[:-12], "cut short") for packed, pack in PACKERS.items()),
        ("log.zip", as_zip({"1.csv": as_text(ROWS), "2.csv": as_text(ROWS)}), "zip archive of 2 files.*Unpack"),
        ("log.zip", as_zip({}), "no file in it"),
        ("log.ods", as_zip({"mimetype": "", "content.xml": ""}), "OpenDocument spreadsheet.*xlsx"),
        ("log.pkl", pickle.dumps(COLUMNS), "pickle.*CSV or Parquet"),
        ("log.pkl.bz2", bz2.compress(pickle.dumps(COLUMNS)), "pickle"),
        ("log.avro", b"Obj\x01\x04\x14avro.codec", "Avro file.*CSV or Parquet"),
        ("log.tgz", gzip.compress(tarfile.TarInfo("log.csv").tobuf() + as_text(ROWS)), "tar archive.*Unpack"),
        ("log.json", json.dumps([{"arm": "a", "y": 1}]).encode(), "one JSON document.*one object a line"),
        ("log.json", json.dumps(COLUMNS, indent=1).encode(), "one JSON document"),
        ("log.txt", as_text(ROWS, " "), "line 1, has columns that are separated by spaces.*commas"),
        ("log.txt", b"Results\n\n" + pd.DataFrame(COLUMNS).to_string().encode(), "line 3, .* by spaces"),
        ("log.txt", b'"arm" "y" "failed"\n"1" "a" 1,5 FALSE\n', "separated by spaces"),
        ("log.csv", b"y by arm\nvariant,score\na,1\n", "has no column 'arm'"),
        ("log.xlsx", as_workbook(ROWS)[:-200], "cannot be read as an Excel workbook"),
        ("log.xlsx", as_workbook([]), "first sheet of log.xlsx is empty"),
        ("log.xlsx", as_workbook([["Title"], [], *ROWS, ["a", "#DIV/0!", 0]]), "'#div/0!' .*row 8"),
        ("log.xls", b"\xd0\xcf\x11\xe0" + bytes(9), "Save it as .xlsx"),
        ("log.jsonl", as_json_lines(ROWS)[:-9], "line 4, is not one whole JSON object"),
        ("log.jsonl", as_json_lines(ROWS) + b"\n[1, 2]\n", "line 6, is not one whole JSON object"),
        ("log.jsonl", as_json_lines(ROWS) + b'\n{"arm": "a", "y": [1]}\n', r"'\[1\]' .*line 6"),
        ("log.jsonl", b"\n", "is empty"),
        ("log.parquet", as_parquet([ROWS[0], ["a", datetime.date(2024, 1, 2), True]]), "'2024-01-02' .*row 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_whole(name, content, message):
    with pytest.raises(cb.InputError, match=f"(?i){message}"):
        estimate(write(name, content))


@pytest.mark.parametrize("packed", ["bz2", "xz", "zst", "lz4"])
def test_a_file_that_was_compressed_in_parts(packed):
    content = PACKERS[packed](as_text(ROWS[:3])) + PACKERS[packed](as_text(ROWS[3:]))
    assert estimate(write(f"log.csv.{packed}", content)) == estimate(COLUMNS)


@pytest.mark.parametrize("name", ["ORCID", "PAR1", "BZh9", "ARROW1", "FEA1", "wood and DUCK"])
def test_a_header_that_starts_like_another_format(name):
    rows = [[name, *ROWS[0]], *(["x", *row] for row in ROWS[1:])]
    assert estimate(write("log", as_text(rows))) == estimate(COLUMNS)


@pytest.mark.parametrize("ending", ["parquet", "feather", "arrows", "orc"])
def test_typed_columns_are_found_by_name(ending):
    rows = [["x", "y.z", "nested", "y", "arm"], [1, 2, {"a": 5, "b": 6}, 3, "a"], [1, None, {"a": 5, "b": 6}, 4, "b"]]
    [(_, names)], values, _ = Source(write("log", WRITERS[ending](rows)), []).read(["arm"], ["y", "y.z"])
    assert names == ["a", "b"]
    np.testing.assert_array_equal(values, [[3, 2], [4, np.nan]])


def test_feather_from_pandas_and_polars():
    pd.DataFrame(COLUMNS).astype({"arm": "category"}).to_feather("pandas.feather")
    pl.DataFrame(COLUMNS).write_ipc("polars.arrow")
    assert estimate("pandas.feather") == estimate("polars.arrow") == estimate(COLUMNS)


@pytest.mark.parametrize(("connect", "kind"), [(sqlite3.connect, "SQLite"), (duckdb.connect, "DuckDB")])
def test_a_database_is_named(connect, kind):
    with closing(connect("log.db")) as database:
        database.execute("create table log (arm text, y real)")
    with pytest.raises(cb.InputError, match=f"log.db is a {kind} database.*Export"):
        estimate("log.db")


def test_an_inspect_log_that_is_packed_or_renamed_is_named(run):
    log = {"version": 2, "status": "success", "eval": {"task": "sums", "model": "m"}, "samples": [{"id": 1}]}
    for source in (
        write("log.zip", as_zip({"header.json": json.dumps(log), "samples/1_epoch_1.json": "{}"})),
        write("running.zip", as_zip({"_journal/start.json": json.dumps(log)})),
        write("log.txt", json.dumps(log, indent=2).encode()),
        write("line", json.dumps(log, sort_keys=True).encode()),
    ):
        with pytest.raises(cb.InputError, match=r"is an Inspect log.*ends in \.eval or \.json"):
            estimate(source)
        for command in ("solve", "decide"):
            assert "is an Inspect log" in run(command, source, "--arm", "model", "--maximize", "score")[2]
    lines = as_json_lines([[*ROWS[0], "eval"], *([*row, {"task": "sums"}] for row in ROWS[1:])])
    assert estimate(write("log", lines)) == estimate(COLUMNS)


def test_a_partitioned_folder(run):
    columns = COLUMNS | {"arm": ["a/b c", "07", "a/b c", "07"]}
    parquet.write_to_dataset(pa.table(columns), "log", ["arm", "failed"])
    pl.DataFrame(columns).write_parquet("both", partition_by="arm")  # It writes the arm into the files too.
    write("log/_SUCCESS", b"")
    write("log/.0.parquet.crc", b"crc")
    os.mkdir("log/_temporary")
    write("log/_temporary/0.parquet", as_parquet(ROWS))
    for data in ("log", "both", "log/arm=*", "log/*/*/*.parquet", ["log/_SUCCESS", "log/arm=07", "log/arm=a*"]):
        assert estimate(data) == estimate(columns)
    assert run("decide", "log", "--arm", "arm", "--maximize", "failed")[0] == 0


def test_which_folders_give_columns():
    for folder in ("n=5/arm=a/day=1", "n=5/arm=__HIVE_DEFAULT_PARTITION__/day=2"):
        os.makedirs(folder)
        write(f"{folder}/0.parquet", as_parquet([["y"], [1.5]]))
    source = Source("*/*/*/*.parquet", ["arm"])
    assert source.header == ["y", "arm", "day"]
    [(codes, names)], _, _ = source.read(["arm"], [])
    assert (codes.tolist(), names) == ([-1, 0], ["a"])


def test_folders_that_are_refused(monkeypatch):
    parquet.write_to_dataset(pa.table(COLUMNS), "log", ["arm"])
    monkeypatch.setitem(LIMITS, "values read from a Parquet file", 11)
    with pytest.raises(cb.InputError, match="Too many values: log has 12"):
        estimate("log")
    write("log/arm=a/0.csv", b"y,failed\n1,no\n")
    os.makedirs("delta/_delta_log")
    os.mkdir("empty")
    for data, message in [
        ("log", r"0\.csv in it is not a Parquet"),
        ("log/*/*.csv", "'arm' only in its folder's name"),
        ("delta", "Delta Lake table"),
        ("empty", "no table in it"),
    ]:
        with pytest.raises(cb.InputError, match=message):
            estimate(data)


def test_series_whose_indexes_differ_are_refused():
    frame = pd.DataFrame(COLUMNS)
    for index in ([3, 2, 1, 0], [0, 0, 1, 1]):
        same = frame.set_axis(index)
        assert estimate({"arm": same["arm"], "y": same["y"], "failed": COLUMNS["failed"]}) == estimate(COLUMNS)
    for y in (frame["y"].sort_values(), frame["y"][1:], frame["y"].set_axis([0, 0, 1, 1])):
        with pytest.raises(cb.InputError, match=r"'arm' and 'y' .* different indexes.*DataFrame.*to_numpy"):
            estimate({"failed": COLUMNS["failed"], "arm": frame["arm"], "y": y})


def test_json_lines_whose_keys_and_types_vary():
    lines = ['{"arm": 1, "y": true, "x": 1}', '{"y": "2.5", "arm": "1", "x": "?"}', '{"arm": "b", "y": 3, "late": 4}']
    source = Source(write("log.jsonl", "\r\n".join(lines).encode("utf-8-sig")), [])
    [(codes, names)], values, _ = source.read(["arm"], ["y", "late"])
    assert [names[code] for code in codes] == ["1", "1", "b"]
    np.testing.assert_array_equal(values, [[1, np.nan], [2.5, np.nan], [3, 4]])


def test_a_sheet_with_titles_and_typed_cells():
    rows = [["Results"], [], [None, " Arm", "y"], [None, 7, 1.25], [], [None, "7", "0,5"]]
    rows += [[None, "b", datetime.timedelta(minutes=2)], [None, "b"]]
    [(codes, names)], values, _ = Source(write("log.xlsx", as_workbook(rows)), ["arm", "y"]).read(["arm"], ["y"])
    assert [names[code] for code in codes] == ["7", "7", "b", "b"]
    np.testing.assert_array_equal(values[:, 0], [1.25, 0.5, 120, np.nan])


def test_a_workbook_without_the_extra(monkeypatch):
    write("log.xlsx", as_workbook(ROWS))
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(cb.CbaiError, match=r"cbai-opt\[excel\]"):
        estimate("log.xlsx")


def test_the_size_limit_counts_unpacked_bytes_of_all_files(monkeypatch):
    rows = [ROWS[0], *ROWS[1:] * 500]
    text = as_text(rows)
    monkeypatch.setitem(LIMITS, "bytes in a CSV file", len(text))
    monkeypatch.setitem(LIMITS, "values read from a Parquet file", 5999)
    assert estimate(write("fits.csv.gz", gzip.compress(text)))
    assert len(as_workbook(rows[:500])) < len(text)
    for data in (
        write("log.csv", text + b"\n"),
        *(write(f"log.csv.{packed}", pack(text + b"\n")) for packed, pack in PACKERS.items()),
        *(write(f"log.{ending}", WRITERS[ending](rows)) for ending in ("feather", "arrows", "orc")),
        write("wide.feather", as_arrow([ROWS[0], *[["a" * len(text), 1.0, True]] * 2])),
        write("log.xlsx", as_workbook(rows[:500])),
        write("log.parquet", as_parquet(rows)),
        ["fits.csv.gz", write("more.csv", as_text(ROWS))],
        pipe(monkeypatch, text + b"\n"),
    ):
        with pytest.raises(cb.InputError, match="Too many"):
            estimate(data)


def test_an_id_that_repeats_only_across_files():
    rows = [["arm", "y", "id"], *(["ab"[user % 2], user % 2 == 0, user] for user in range(60))]
    files = [write("1.csv", as_text(rows)), write("2.parquet", as_parquet(rows))]
    assert cb.decide(files[0], arm="arm", maximize="y").stop
    assert "Read with --unit id" in cb.decide(files, arm="arm", maximize="y").reason


def test_text_that_may_hold_thousands_beside_typed_numbers():
    write("log.xlsx", as_workbook([["arm", "y"], ["a", 980], ["b", "1.250"]]))
    with pytest.raises(cb.InputError, match=r"'1\.250' .*row 3.* ambiguous"):
        Source("log.xlsx", ["y"]).read([], ["y"])
    assert Source("log.xlsx", ["y"], ",").read([], ["y"])[1].tolist() == [[980], [1250]]


def test_the_characters_of_json_lines():
    [(_, names)], _, _ = Source(write("log.jsonl", b'{"arm": "a\\ud83d"}\r{"arm": "b"}\r'), []).read(["arm"], [])
    assert names == ["a\\ud83d", "b"]
    with pytest.raises(cb.InputError, match="line 2, is not UTF-8"):
        Source(write("log.jsonl", b'{"arm": "a"}\n{"arm": "caf\xe9"}\n'), [])


@pytest.mark.parametrize("command", [["solve"], ["decide"], ["simulate", "--runs", "1", "--max-samples", "20"]])
def test_the_commands_take_files_patterns_and_a_pipe(command, run, monkeypatch):
    question = ["--arm", "arm", "--maximize", "y", "--json"]
    expected = run(*command, write("all.csv", as_text(ROWS)), *question)[:2]
    assert expected[0] == 0
    first = write("part-1.jsonl", as_json_lines(ROWS[:3]))
    rest = as_parquet([ROWS[0], *ROWS[3:]])
    for sources in ([first, write("part-2.parquet", rest)], ["part-*"], [first, pipe(monkeypatch, rest)]):
        assert run(*command, *sources, *question)[:2] == expected


def test_the_commands_say_what_a_table_lacks(run, monkeypatch):
    write("log.json", as_json_lines(ROWS))
    write("log.csv", as_text(ROWS))
    monkeypatch.setattr(sys, "stdin", None)
    for command in ("solve", "decide"):
        assert ".jsonl" in run(command, "log.json", "--arm", "arm", "--maximize", "y")[2]
        assert "there is none" in run(command, "-", "--arm", "arm", "--maximize", "y")[2]
        assert "Give --arm" in run(command, "-")[2]
        assert "Give --arm" in run(command, "*.csv")[2]
