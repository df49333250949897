"""The first visible sheet of an Excel workbook."""

import re
import threading
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import Element, iterparse

from ..._errors import InputError, import_extra
from ..names import MOST_TITLE_LINES, folded, likeness
from .files import File, check_size
from .reader import Reader

_WARNING_FILTERS = threading.Lock()  # They are global, so two readers must not swap them at once.
_TAG = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_NOT_CALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"')


class _Formula(NamedTuple):
    """The cells that a formula fills, counted from 1. Only an array formula fills more than one."""

    left: int
    top: int
    right: int
    bottom: int


class _Sheet(NamedTuple):
    is_first: bool
    rows: dict[int, Sequence[Any]]  # Those that are not empty, by their numbers.
    unsaved: list[_Formula]


def _saved_value(cell: Element) -> str | None:
    """Only text can be empty. Any other empty value is one that was never calculated."""
    if cell.find(f"{_TAG}is") is not None:
        return ""
    value = cell.findtext(f"{_TAG}v")
    return value if cell.get("t") == "str" else value or None


def _formulas(xml: IO[bytes]) -> Iterator[tuple[_Formula, str | None]]:
    """Each with its saved value. openpyxl gives None alike for an empty cell, empty text, and no saved value."""
    utils = import_extra("openpyxl.utils", "excel")
    number = 0
    for _, row in iterparse(xml):
        if row.tag != f"{_TAG}row":
            continue
        number, column = int(float(row.get("r", number + 1))), 0
        for cell in row:
            column = utils.coordinate_to_tuple(cell.attrib["r"])[1] if "r" in cell.attrib else column + 1
            formula = cell.find(f"{_TAG}f")
            if formula is None:
                continue
            is_array = formula.get("t") in ("array", "dataTable") and "ref" in formula.attrib
            cells = utils.range_boundaries(formula.attrib["ref"]) if is_array else (column, number, column, number)
            yield _Formula(*map(int, cells)), _saved_value(cell)
        row.clear()


def _unsaved_formulas(sheet: Any, archive: zipfile.ZipFile) -> list[_Formula]:
    with sheet._get_source() as xml:
        formulas = dict(_formulas(xml))
    # XlsxWriter saves a 0 for every formula, and marks the workbook as still to be calculated.
    are_stand_ins = set(formulas.values()) == {"0"} and any(
        _NOT_CALCULATED.search(archive.read(part)) for part in archive.namelist() if part.endswith("workbook.xml")
    )
    return [formula for formula, value in formulas.items() if value is None or are_stand_ins]


def _first_visible_sheet(file: File) -> _Sheet:
    """A formula gives the value that was saved with it."""
    openpyxl = import_extra("openpyxl", "excel")
    with file.open() as stream, _WARNING_FILTERS, warnings.catch_warnings():
        # It warns of styles that it would not save. Where warnings are errors, a sound workbook would be refused.
        warnings.filterwarnings("ignore", module="openpyxl")
        try:
            archive = zipfile.ZipFile(stream)
            check_size(sum(part.file_size for part in archive.infolist()), file.name)
            sheets = openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
            sheet = next((each for each in sheets if each.sheet_state not in ("hidden", "veryHidden")), None)
            if sheet is None:
                raise InputError(f"{file} has no visible sheet of cells. Unhide the one with the observations.")
            sheet.reset_dimensions()  # Some programs state too few rows, and the rest would be dropped.
            rows = enumerate(sheet.iter_rows(values_only=True), 1)
            filled = {number: row for number, row in rows if any(cell is not None for cell in row)}
            return _Sheet(sheet is sheets[0], filled, _unsaved_formulas(sheet, archive))
        except InputError:
            raise
        except Exception as error:  # openpyxl has no error class of its own for a bad file.
            raise InputError(
                f"{file} cannot be read as an Excel workbook ({error!s:.100}). Save it again as .xlsx or CSV."
            ) from None


class ExcelFile(Reader):
    """The header is the first row that has the names asked for."""

    def __init__(self, file: File, names: Sequence[str]) -> None:
        is_first, rows, self.unsaved = _first_visible_sheet(file)
        self.place = f"The first sheet of {file}" if is_first else f"The first visible sheet of {file}"
        self.file = file
        if not rows and self.unsaved:
            raise self._no_value(self.unsaved[0].left, self.unsaved[0].top)
        if not rows:
            raise InputError(f"{self.place} is empty. Move the sheet with the observations to the front.")

        def likeness_of(number: int) -> tuple[int, int]:
            return likeness([cell for cell in rows[number] if cell is not None], names)

        candidates = list(islice(rows, MOST_TITLE_LINES + 1))
        complete = [number for number in candidates if likeness_of(number)[0] == 0]
        self.top = complete[0] if complete else max(candidates, key=likeness_of)
        self.header = ["" if cell is None else str(cell) for cell in rows[self.top]]
        self.rows = {number: row for number, row in rows.items() if number > self.top}

        # If no name was found, the real header may be a row of formulas above the one that was taken for it.
        is_header = bool(complete) or not set(map(folded, names)).isdisjoint(map(folded, self.header))
        for formula in self.unsaved:
            if formula.top <= self.top and (formula.bottom >= self.top or not is_header):
                raise self._no_value(formula.left, min(formula.bottom, self.top))

    def _no_value(self, column: int, row: int) -> InputError:
        letter = import_extra("openpyxl.utils", "excel").get_column_letter(column)
        return InputError(
            f"{self.file}, cell {letter}{row}, has a formula whose value was never calculated and "
            "saved. Open the workbook in Excel or LibreOffice, recalculate it and save it; or write values in place "
            "of the formulas."
        )

    def collect(self, positions: Sequence[int]) -> list[Any]:
        for formula in self.unsaved:
            for position in positions:
                if formula.top > self.top and formula.left <= position + 1 <= formula.right:
                    raise self._no_value(position + 1, formula.top)
        return [[row[place] if place < len(row) else None for row in self.rows.values()] for place in positions]

    def locate(self, row: int) -> str:
        return f"{self.file}, row {list(self.rows)[row]}"
