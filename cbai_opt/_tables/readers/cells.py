"""A column of any library as an Arrow column, or else as a list."""

from decimal import Decimal
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

_NULL_TYPES = {"NAType", "NaTType", "MaskedConstant"}  # Of pandas and NumPy.
_TEXT_TYPES = {pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary()}


def _is_text(kind: Any) -> bool:
    return kind in _TEXT_TYPES


def _as_list(column: Any) -> list[Any]:
    """Python values, with None for a null. The NaN of pandas is its null."""
    if isinstance(column, nw.Series):
        return [None if is_null else value for value, is_null in zip(column, column.is_null(), strict=True)]
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return list(column.to_pylist())
    return [None if type(value).__name__ in _NULL_TYPES else value for value in column]


def _has_one_plain_type(column: Any) -> bool:
    if isinstance(column, np.ndarray):
        return column.dtype.kind in "biufUm"
    return isinstance(column, list) and set(map(type, column)) - {type(None)} in ({str}, {int}, {float}, {bool})


def as_arrow(column: Any) -> Any:
    """An Arrow column, with all kinds of text as plain strings; or a list, if Arrow has no one type for the values."""
    cells = column
    try:
        if isinstance(column, nw.Series) and column.dtype != nw.Object:
            cells = column.to_arrow()
        elif _has_one_plain_type(column):
            cells = pa.array(column)
        if not isinstance(cells, pa.Array | pa.ChunkedArray):
            return _as_list(column)
        if pa.types.is_dictionary(cells.type):
            kind = pa.string() if _is_text(cells.type.value_type) else cells.type.value_type
            cells = pa.chunked_array([c.dictionary.cast(kind).take(c.indices) for c in chunks_of(cells)], kind)
        if pa.types.is_nested(cells.type) or isinstance(cells.type, pa.BaseExtensionType):
            return _as_list(column)
        return cells.cast(pa.string()) if _is_text(cells.type) or pa.types.is_null(cells.type) else cells
    except (pa.ArrowException, TypeError, OverflowError, UnicodeError):
        return _as_list(column)


def as_arrow_or_text(column: Any) -> Any:
    cells = as_arrow(column)
    return as_text(cells) if isinstance(cells, list) else cells


def cells_at(column: Any, rows: Any) -> Any:
    """Some rows of a column of any library."""
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column.take(rows)
    if isinstance(column, np.ndarray | nw.Series):
        return column[rows]
    cells = column if isinstance(column, list) else list(column)
    return [cells[row] for row in rows.tolist()]


def chunks_of(cells: Any) -> list[Any]:
    """The plain arrays that an Arrow column consists of."""
    return cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]


def encode(cells: Any) -> Any:
    """An Arrow column as one array, whose `dictionary` holds the distinct values, and `indices` those of the rows."""
    encoded = pc.dictionary_encode(cells)
    return encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded


def as_text(values: Any) -> Any:
    """Values as Python prints them, with null for NaN."""
    texts = []
    for value in values:
        is_nan = isinstance(value, float | np.generic | Decimal) and value != value
        # JSON can spell half of a character, which UTF-8 cannot hold.
        texts.append(None if value is None or is_nan else str(value).encode(errors="backslashreplace"))
    return pa.array(texts, pa.string())
