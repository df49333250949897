"""CSV text is read whole, or refused with the line at fault."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cbai_opt import InputError
from cbai_opt._checks import LIMITS
from cbai_opt._tables.readers import csv_file
from cbai_opt._tables.readers.source import Source


@pytest.fixture(params=[7, 2**20], ids=["tiny blocks", "one block"])
def read(request, tmp_path, monkeypatch):
    monkeypatch.setattr(csv_file, "_BLOCK_BYTES", request.param)

    def rows_of(text, decimal=None, **options):
        (tmp_path / "log.csv").write_bytes(text.encode(errors="surrogateescape"))
        source = Source(tmp_path / "log.csv", ["arm", "y"], decimal)
        [(codes, names)], values, _ = source.read(["arm"], ["y"], **options)
        return [(names[code], value) for code, value in zip(codes, values[:, 0], strict=True)]

    return rows_of


@pytest.mark.parametrize(
    "text",
    [
        "arm,y\nA,1\nB,0",
        "arm,y\r\nA,1\nB,0\r",
        'y,arm\n1, "A"\n0,B\n',
        'y, "arm", "note"\n1,  "A" , "slow, then fast"\n0, "B", ""\n',
        'arm,y,"free\ntext"\nA,1,x\nB,0,x\n',
        '"free\r\ntext";arm;y\r\nx;A;1\r\nx;B;0\r\n',
        "arm,y\nA,1,\nB,0,\n",
        "arm,y\n\nA,1,,\n,\nB,0, ,\n",
        "arm,y,\nA,1\nB,0\n",
        'arm,y,note\nA,1,5" screen\nB,0,"Hi" he said\n',
        'arm,y,note\nA,1, "so slow\nB,0, a 5" screen\n',
        'arm,y,note\nA,1,"one\nC,1,two\n\n""three"""\nB,0,"{""a"": 1, ""b"": 2}"\n',
        '"A title with an open quote\narm,y\nA,1\nB,0\n',
        '{"run": 3}\narm,y\nA,1\nB,0\n',
        "arm,y,note\nA,1,caf\udce9\nB,0,x\n",
        "arm,y\nA,Y\nB,n\n",
        "arm,y\nA,t\nB,F\n",
        "arm,y\nA,Yes\nB,No \n",
        "arm,y,Y\nA,1,5\nB,0,6\n",
    ],
)
def test_two_rows_however_they_are_written(read, text):
    assert read(text) == [("A", 1), ("B", 0)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('arm,y,note\nA,1,ok\nB,0,"too slow\nA,0,ok\n', "line 3, opens a quote.*too slow"),
        ('arm,y,note\nA,1,ok\nB,0,"too slow', "line 3, opens a quote"),
        ('arm,y,note\nB,0,"too slow\nA,0,ok\nB,1,"late\nA,1,ok\n', "line 2, opens a quote"),
        ('arm,y,note\nB,0,"too slow\nA,0,ok\nB,1,"fine"\n', "line 2, opens a quote"),
        ('arm,y,"note\nA,1,ok\nB,0,ok\n', "line 1, opens a quote"),
        ('Title\narm,y,"note\nA,1,ok\nB,0,ok\n', "line 2, opens a quote"),
        ('Title\r\n\r\narm,y,note\r\nA,1,"a\r\nb"\r\n\r\nB,0\r\n', "line 7, has a row of 2 cells under a header of 3"),
        ('arm,y,note\nA,1,"a\nb"\n,,\n \n\nB,x,ok\n', r"'x' \(column 'y', .*line 7\)"),
        ("arm,y\nA,1,\nB,0,5\n", "line 3, has a row of 3 cells under a header of 2"),
        ("arm,y\nA,1,\nB,0\n", "line 3, has a row of 2 cells below rows of 3"),
        ("arm,y,note\nA,1,ok\nB,0,5,\n", "line 3, has a row of 4 cells"),
        ("arm,y\nA,1\ncaf\udce9,0\n", "line 3, is not UTF-8"),
        ("arm,y\nA,1\ncaf\udce9,0,3\n", "line 3, "),
        ("arm\ty\nA\t1.250\nB\t980\n", "'1.250' .*line 2.* --decimal"),
        ("arm|y\nA|980\nB|-12.500\nB|\n", "'-12.500' .*line 3.* --decimal"),
        ("arm,y\nA,1\nB,inf\n", "'inf' .*line 3.* not a number"),
    ],
)
def test_an_error_names_the_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [
        ("arm\ty\nA\t1.250\nB\t980\n", ",", [1250, 980]),
        ("arm\ty\nA\t1.250\nB\t980\n", ".", [1.25, 980]),
        ("arm,y\nA,1.250\nB,980\n", None, [1.25, 980]),
        ("arm\ty\nA\t1.250\nB\t100\n", None, [1.25, 100]),
        ("arm\ty\nA\t1.250\nB\t980.000\n", None, [1.25, 980]),
        ("arm\ty\nA\t1.250\nB\t980\nB\t0.125\n", None, [1.25, 980, 0.125]),
        ("arm,y\nA,   \nB,No \n", None, [np.nan, 0]),
    ],
)
def test_numbers(read, text, decimal, expected):
    np.testing.assert_array_equal([value for _, value in read(text, decimal)], expected)


def test_infinities_where_they_are_allowed(read):
    rows = read("arm,y\nA,inf\nA,-Infinity\nA,+INF\nA,2\n", infinite=["y"])
    assert [value for _, value in rows] == [np.inf, -np.inf, np.inf, 2]
    with pytest.raises(InputError, match="finite"):
        read("arm,y\nA,1e200\n", infinite=["y"])


def test_a_cell_of_three_megabytes(read, monkeypatch):
    text = 'arm,note,y\nA,"' + "a long, long answer\n" * 150_000 + '",1\nB,x,0\n'
    assert read(text) == [("A", 1), ("B", 0)]
    with pytest.raises(InputError, match="line 150004"):
        read(text + "B,x,oops\n")
    monkeypatch.setitem(LIMITS, "bytes in a row of a CSV file", 10**6)
    with pytest.raises(InputError, match="line 2, starts a row of more than 1,000,000 bytes"):
        read(text)


notes = st.text('ab ,;\t"\r\né', max_size=8)


@settings(max_examples=50)
@given(
    st.lists(
        st.tuples(notes, st.text('AB, "', max_size=4).map("x{}x".format), st.integers(-9, 9), notes),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(1, 60),
)
def test_what_the_standard_library_writes_is_read_back(read, monkeypatch, rows, separator, quoting, block):
    monkeypatch.setattr(csv_file, "_BLOCK_BYTES", block)
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("before", "arm", "y", "after"), *rows])
    assert read(text.getvalue()) == [(arm, y) for _, arm, y, _ in rows]


def test_a_line_is_found_past_text_that_is_not_read(read):
    with pytest.raises(InputError, match=r"'x' .*line 3"):
        read("note,arm,y\ncaf\udce9,A,1\nok,B,x\n")


@settings(max_examples=50)
@given(st.text('a ,"\n\r', max_size=16))
def test_no_text_loses_a_row_or_gives_a_traceback(read, text):
    try:
        rows = read(f"arm,y,note\nA,1,{text}\nlast,7,\n")
    except InputError as error:
        assert "line" in str(error)
    else:
        assert rows[0] == ("A", 1)
        assert rows[-1] == ("last", 7)
