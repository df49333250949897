"""A workbook is read as its user sees it."""

import zipfile

import numpy as np
import openpyxl
import pytest
from openpyxl.worksheet.formula import ArrayFormula

import cbai_opt as cb
from cbai_opt._tables.readers.source import Source

ROWS = [["arm", "user_id", "y"], ["a", 1, 1.5], ["b", 2, 2.5], ["a", 3, 3.5], ["b", 4, 5.5]]


@pytest.fixture
def workbook(tmp_path):
    def save(cells, rows=ROWS, edits=()):
        """openpyxl saves no value with a formula, so `edits` change the XML as other programs write it."""
        book, path = openpyxl.Workbook(), tmp_path / "log.xlsx"
        for row in rows:
            book.active.append(row)
        for name, value in cells.items():
            book.active[name] = value
        book.save(path)
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name).decode().replace("<v></v>", "<v />") for name in archive.namelist()}
        for old, new in edits:
            assert any(old in part for part in parts.values())
            parts = {name: part.replace(old, new) for name, part in parts.items()}
        with zipfile.ZipFile(path, "w") as archive:
            for name, part in parts.items():
                archive.writestr(name, part)
        return path

    return save


def read(path):
    return Source(path, ["arm", "y"]).read(["arm"], ["y"])[1][:, 0].tolist()


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_passed_over(state, workbook):
    path = workbook({})
    book = openpyxl.load_workbook(path)
    old = book.create_sheet("Old", 0)
    old.append(["arm", "y"])
    old.append(["a", 9])
    old.sheet_state, book.active = state, 1
    book.save(path)
    assert read(path) == [1.5, 2.5, 3.5, 5.5]
    with pytest.raises(cb.InputError, match=r"no visible sheet.*Unhide"):
        read(workbook({}, edits=[('state="visible"', f'state="{state}"')]))


@pytest.mark.parametrize(
    ("cells", "edits", "cell"),
    [
        ({"C4": "=1+2"}, [], "C4"),
        ({"A3": '="b"'}, [], "A3"),
        ({"C7": "=1+2"}, [], "C7"),
        ({"C1": '="y"'}, [], "C1"),
        ({"A1": '="arm"', "B1": '="id"', "C1": '="y"'}, [], "A1"),
        ({"B6": ArrayFormula("B6:C7", "=B2:C3")}, [], "C6"),
        ({"C4": "=1+2"}, [('<c r="C4"><f>1+2</f><v />', '<c t="str"><f>1+2</f>')], "C4"),
        ({"C4": "=1+2", "C5": "=2+3"}, [("<v />", "<v>0</v>")], "C4"),
    ],
)
def test_a_formula_with_no_saved_value_is_named(cells, edits, cell, workbook):
    with pytest.raises(cb.InputError, match=f"log.xlsx, cell {cell}, has a formula.*save it"):
        read(workbook(cells, edits=edits))


def test_a_formula_gives_its_saved_value(workbook):
    edits = [
        ('<c r="C2"><f>""</f>', '<c r="C2" t="str"><f>""</f>'),
        ("<f>1-1</f><v />", "<f>1-1</f><v>0</v>"),
        ("<f>1+2</f><v />", "<f>1+2</f><v>3</v>"),
    ]
    path = workbook({"C2": '=""', "C3": "=1-1", "C4": "=1+2"}, edits=edits)
    np.testing.assert_array_equal(read(path), [np.nan, 0, 3, 5.5])
    calculated = [edits[1], (' fullCalcOnLoad="1"', "")]
    assert read(workbook({"C3": "=1-1"}, edits=calculated)) == [1.5, 0, 3.5, 5.5]


def test_a_formula_outside_the_question_needs_no_value(workbook):
    path = workbook({"C1": "=TODAY()", "B3": "=1+1", "D4": "=C4", "B9": "=SUM(B3:B6)"}, rows=[["Results"], *ROWS])
    expected = cb.from_data({"arm": list("abab"), "y": [1.5, 2.5, 3.5, 5.5]}, arm="arm", maximize="y")
    assert cb.from_data(path, arm="arm", maximize="y").to_dict() == expected.to_dict()
