"""Numbers from text, as people write them. What could be read in two ways is never guessed."""

from collections.abc import Callable, Collection
from typing import Any

import pyarrow as pa
from pyarrow import compute as pc

from ..._errors import InputError
from .cells import chunks_of, encode

_MISSING = pa.array(["", "na", "n/a", "#n/a", "nan", "null", "none"])
_TRUE = pa.array(["true", "t", "yes", "y"])
_FALSE = pa.array(["false", "f", "no", "n"])
_INFINITY = r"^[+-]?inf(inity)?$"
_SPACES = "[ \u00a0\u202f']"
_WHOLE_OVER_100 = r"^[+-]?(10[1-9]|1[1-9]\d|[2-9]\d\d|[1-9]\d{3,})$"

Locator = Callable[[int], str]


def _pattern(decimal: str) -> str:
    """Matches a number that is written with this decimal mark."""
    group = "," if decimal == "." else r"\."
    whole = rf"(\d+|[1-9]\d{{0,2}}(({group}|{_SPACES})\d{{3}})+)"
    return rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?$"


def _any(flags: Any) -> bool:
    return bool(pc.any(flags).as_py())


class _Column:
    """A column of text. Each distinct cell is looked at once.

    Attributes:
        cells: The distinct cells in lower case, with a plain minus sign, words as digits, and null for a missing value.
        is_boolean: Whether it holds only words such as yes and no.
    """

    def __init__(self, name: str, text: Any, locate: Locator) -> None:
        self.name, self.locate = name, locate
        self.encoded = encode(text)
        cells = pc.utf8_lower(pc.utf8_trim_whitespace(self.encoded.dictionary))
        cells = pc.replace_substring(pc.replace_substring(cells, "\u2212", "-"), "\u221e", "inf")
        cells = pc.if_else(pc.is_in(cells, _MISSING), None, cells)
        is_true, is_false = pc.is_in(cells, _TRUE), pc.is_in(cells, _FALSE)
        self.is_boolean = not _any(pc.and_not(cells.is_valid(), pc.or_(is_true, is_false)))
        self.cells = pc.if_else(is_true, "1", pc.if_else(is_false, "0", cells))

    def matches(self, pattern: str) -> Any:
        return pc.match_substring_regex(self.cells, pattern)

    def describe(self, flags: Any) -> str:
        """The first of the flagged cells, and its place."""
        row = pc.index(flags.take(self.encoded.indices), True).as_py()
        return f"{self.encoded[row].as_py().strip()!r:.60} (column {self.name!r}, {self.locate(row)})"

    def numbers(self, decimal: str, may_be_infinite: bool) -> Any:
        fits = self.matches(_pattern(decimal))
        if may_be_infinite:
            fits = pc.or_(fits, self.matches(_INFINITY))
        if _any(pc.invert(fits)):
            raise InputError(
                f"{self.describe(pc.invert(fits))} is not a number. "
                "Write a finite number with no unit, or true or false, or leave the cell empty."
            )
        group = "," if decimal == "." else "."
        digits = pc.replace_substring_regex(self.cells, f"{_SPACES}|[{group}]", "")
        return pc.replace_substring(digits, ",", ".").cast(pa.float64()).take(self.encoded.indices)


def _decimal_mark(columns: list[_Column], separator: str | None) -> str:
    """The one mark under which every cell is a number. Cells such as 1,234 fit both, and prove nothing."""
    proofs: dict[str, tuple[_Column, Any]] = {}
    doubts = []
    for column in columns:
        fits = {mark: column.matches(_pattern(mark)) for mark in ".,"}
        for mark, other in (".,", ",."):
            if mark in proofs:
                continue
            only = pc.and_not(fits[mark], fits[other])
            if _any(only):
                proofs[mark] = column, only
        # A point may group thousands where semicolons separate the cells, or beside numbers such as 980.
        point_is_doubtful = separator == ";" or (separator != "," and _any(column.matches(_WHOLE_OVER_100)))
        marked = column.matches("[.,]" if point_is_doubtful else ",")
        doubtful = pc.and_(marked, pc.and_(fits["."], fits[","]))
        if _any(doubtful):
            doubts.append((column, doubtful))
    if len(proofs) == 2:
        point, comma = (column.describe(flags) for column, flags in (proofs["."], proofs[","]))
        raise InputError(f"{point} has a decimal point, but {comma} a decimal comma. Use one throughout.")
    if doubts and not proofs:
        column, flags = doubts[0]
        raise InputError(
            f"{column.describe(flags)} is ambiguous: its mark could separate decimals or thousands. "
            "Say which mark is the decimal one, with --decimal (decimal= in Python)."
        )
    return next(iter(proofs), ".")


def _points_may_group(text: Any) -> bool:
    """Whether the column has points, and exactly three characters follow each."""
    has_points = False
    for piece in chunks_of(text):
        point = pc.find_substring(piece, ".")
        digits = pc.subtract(pc.binary_length(piece), pc.add(point, 1)).filter(pc.greater_equal(point, 0))
        if _any(pc.not_equal(digits, 3)):
            return False
        has_points = has_points or len(digits) > 0
    return has_points


def _plain_numbers(text: Any, point_is_decimal: bool) -> Any:
    """The numbers if all are finite and written as programs write them, with no doubt about a point. Else None."""
    pieces = []
    for piece in chunks_of(text):
        is_empty = pc.equal(pc.binary_length(piece), pa.scalar(0, pa.int32()))
        if is_empty.true_count:
            piece = pc.if_else(is_empty, None, piece)
        try:
            pieces.append(piece.cast(pa.float64()))
        except pa.ArrowInvalid:
            return None
    numbers = pa.chunked_array(pieces, pa.float64())
    if not pc.all(pc.is_finite(numbers)).as_py():
        return None
    if not point_is_decimal and _any(pc.greater(pc.abs(numbers), 100)) and _points_may_group(text):
        return None
    return numbers


def parse_numbers(
    texts: dict[str, Any], decimal: str | None, separator: str | None, infinite: Collection[str], locate: Locator
) -> tuple[dict[str, Any], set[str]]:
    """Arrow text columns as Arrow floats, with null for a missing value; and the names of those that hold only words.

    `separator` is that of the file, if there is one. The columns named in `infinite` may hold infinities.
    """
    if decimal == "." or (decimal is None and separator != ";"):
        # Most files are plain, and this is several times faster.
        plain = {name: _plain_numbers(text, decimal == "." or separator == ",") for name, text in texts.items()}
        if all(numbers is not None for numbers in plain.values()):
            return plain, set()
        del plain
    columns = [_Column(name, text, locate) for name, text in texts.items()]
    decimal = decimal or _decimal_mark(columns, separator)
    numbers = {column.name: column.numbers(decimal, column.name in infinite) for column in columns}
    return numbers, {column.name for column in columns if column.is_boolean}
