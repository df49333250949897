"""A column as the names of arms, tasks or units."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from ..._checks import Flags, Integers
from ..names import KEY_SEPARATOR, NULL_WORDS, WHOLE_FLOAT, label_of, tidied
from .cells import as_arrow_or_text, as_text, chunks_of, encode

Coded = tuple[Integers, list[str]]  # Each row's code, which is -1 for a blank, and the names.
_BEYOND_INTEGERS = np.float64(2**63)
_ISO_HOUR = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?")


def _floats_as_text(distinct: Any) -> Any:
    """A whole one is spelled as the integer is: a blank cell is enough to turn a column of ids into floats."""
    numbers = distinct.to_numpy(zero_copy_only=False)
    if (np.abs(numbers) < _BEYOND_INTEGERS).all() and (numbers == np.floor(numbers)).all():
        return pa.array(numbers.astype(np.int64)).cast(pa.string())
    return as_text(
        int(number) if abs(number) < _BEYOND_INTEGERS and number.is_integer() else number for number in numbers
    )


def _by_hour(cells: Any) -> Any:
    """Text cut off after the hour and encoded, if it is all timestamps in the ISO form. Few of those are alike."""
    if not _ISO_HOUR.match(next((cell for cell in cells[:100].to_pylist() if cell), "")):
        return None
    hours = encode(pc.binary_slice(cells.cast(pa.binary()), 0, len("2000-01-01T00:")))
    if not all(_ISO_HOUR.match(hour.decode(errors="replace")) for hour in hours.dictionary.to_pylist() if hour):
        return None
    return hours.cast(pa.dictionary(pa.int32(), pa.string()))


def spellings_of(column: Any, by_day: bool = False) -> tuple[Any, Any]:
    """The distinct values of a column as text, and each row's position among them, which is null for a null."""
    cells = as_arrow_or_text(column)
    if by_day and pa.types.is_timestamp(cells.type):
        cells = pc.local_timestamp(cells).cast(pa.date32())
    if by_day and cells.type == pa.string() and (hours := _by_hour(cells)) is not None:
        return pc.utf8_slice_codeunits(hours.dictionary, 0, len("2000-01-01")), hours.indices
    encoded = encode(cells)
    distinct = encoded.dictionary
    if pa.types.is_floating(distinct.type):
        distinct = _floats_as_text(distinct)
    elif pa.types.is_integer(distinct.type):
        distinct = distinct.cast(pa.string())
    elif pa.types.is_decimal(distinct.type):
        distinct = pc.replace_substring_regex(distinct.cast(pa.string()), r"\.0+$", "")
    elif distinct.type != pa.string():
        distinct = as_text(distinct.to_numpy(zero_copy_only=False))
    return distinct, encoded.indices


def some_spellings(cells: Any, count: int) -> list[str]:
    """The distinct values of about so many cells that are not empty, from all over an Arrow column."""
    cells = cells.filter(pc.not_equal(cells, "")) if cells.type == pa.string() else cells.drop_null()
    spellings, _ = spellings_of(cells.take(np.arange(0, len(cells), len(cells) // count + 1)), by_day=True)
    return list(spellings.drop_null().to_pylist())


def bare_codes(parts: Sequence[Any], null_words: Sequence[str] = ()) -> Integers:
    """Each row's code, from the Arrow column of each file. It gives no names, which take most of the time for ids."""
    if len({cells.type for cells in parts}) > 1:
        parts = [pc.take(*spellings_of(cells)) for cells in parts]
    spellings, positions = spellings_of(pa.chunked_array([*chain(*map(chunks_of, parts))], parts[0].type))
    is_blank = pc.is_in(pc.ascii_lower(pc.ascii_trim_whitespace(spellings)), pa.array([None, "", *null_words]))
    return _of_rows(pc.if_else(is_blank, -1, np.arange(len(spellings))), positions)


def natural(name: str) -> tuple[tuple[Any, ...], str]:
    """Sorts 7b before 13b."""
    parts: list[Any] = re.split(r"(\d+)", name.casefold())
    parts[1::2] = [(len(digits), digits) for digits in parts[1::2]]
    return tuple(parts), name


def _tidy_ids(spellings: Any) -> Any:
    """Ids, of which there may be millions, are seldom more than ASCII, and seldom have a point."""
    if pc.all(pc.string_is_ascii(spellings)).as_py():
        tidy = pc.utf8_trim_whitespace(spellings)
    else:
        tidy = pa.array([tidied(spelling or "") for spelling in spellings.to_pylist()], pa.string())
    if pc.any(pc.match_substring(tidy, ".")).as_py():
        return pc.replace_substring_regex(tidy, WHOLE_FLOAT, r"\1")
    return tidy


def _of_rows(codes: Any, positions: Any) -> Integers:
    """Each row's code, from that of each spelling."""
    by_row = codes.take(positions)
    return np.asarray((by_row.fill_null(-1) if by_row.null_count else by_row).to_numpy())


def code_ids(parts: list[tuple[Any, Any]]) -> Coded:
    """A column's ids, in no order, from `spellings_of` each file's column."""
    ids = [(_tidy_ids(spellings), positions) for spellings, positions in parts]
    known = pa.chunked_array([own for own, _ in ids], pa.string()).unique()
    known = known.filter(pc.not_equal(known, ""))
    codes = [_of_rows(pc.index_in(own, known), positions) for own, positions in ids]
    return np.concatenate(codes, dtype=np.int64), known.to_pylist()


def code_names(parts: list[tuple[Any, Any]]) -> Coded:
    """The same for names, which are few, and are sorted."""
    labels = [([tidied(each or "") for each in spellings.to_pylist()], positions) for spellings, positions in parts]
    names = sorted({label for own, _ in labels for label in own if label}, key=natural)
    places = {name: place for place, name in enumerate(names)}
    codes = [
        _of_rows(pa.array(np.array([places.get(label, -1) for label in own], np.int32)), positions)
        for own, positions in labels
    ]
    return np.concatenate(codes, dtype=np.int64), names


def recoded(codes: Integers, new_codes: Integers) -> Integers:
    """Each row's new code, given that of each name. A blank stays one."""
    return np.append(new_codes, -1)[codes]


def as_names(coded: Coded) -> Coded:
    """Arms or tasks. Among numbers 1.0 is 1, but beside other text, such as 01, it was typed so on purpose."""
    codes, names = coded
    if not all(_NUMBER.fullmatch(name) or name.lower() in NULL_WORDS for name in names):
        return coded
    distinct = sorted(set(map(label_of, names)), key=natural)
    if distinct == names:
        return coded
    places = {name: place for place, name in enumerate(distinct)}
    return recoded(codes, np.array([places[label_of(name)] for name in names], np.int64)), distinct


def joined(parts: Sequence[Coded]) -> Coded:
    """The labels that several columns make together, in the order of their parts. One blank part makes a blank."""
    (codes, names), *others = parts
    for more_codes, more_names in others:
        pairs = np.where((codes >= 0) & (more_codes >= 0), codes * len(more_names) + more_codes, -1)
        distinct = np.unique(pairs[pairs >= 0])
        codes = np.where(pairs >= 0, np.searchsorted(distinct, pairs), -1)
        places = (divmod(pair, len(more_names)) for pair in distinct.tolist())
        names = [names[first] + KEY_SEPARATOR + more_names[second] for first, second in places]
    return codes, names


def concatenated(parts: Sequence[Coded]) -> Coded:
    """The labels of several tables' rows, one after another."""
    encoded = encode(pa.array([name for _, names in parts for name in names], pa.string()))
    by_part = np.split(encoded.indices.to_numpy().astype(np.int64), np.cumsum([len(names) for _, names in parts])[:-1])
    codes = [recoded(own, new) for (own, _), new in zip(parts, by_part, strict=True)]
    return np.concatenate(codes), encoded.dictionary.to_pylist()


def are_null_words(names: Any) -> Flags:
    """For each of some names: whether it is a word such as NULL, in any letter case."""
    is_null = pc.is_in(pc.utf8_lower(pa.array(names, pa.string())), pa.array(NULL_WORDS))
    return np.asarray(is_null.to_numpy(zero_copy_only=False))


def without_null_words(coded: Coded) -> Coded:
    """Labels among which a word such as NULL is a blank."""
    codes, names = coded
    is_null = are_null_words(names)
    return (recoded(codes, np.where(is_null, -1, np.arange(len(names)))), names) if is_null.any() else coded


def with_blanks_apart(coded: Coded) -> Coded:
    """Units' ids, where each row that has none is a unit of its own. Those get codes, but no names."""
    codes, names = coded
    is_blank = codes < 0
    return (np.where(is_blank, len(names) - 1 + is_blank.cumsum(), codes), names) if is_blank.any() else coded


def twins_among(names: Sequence[str]) -> tuple[str, str] | None:
    """Two ids that differ only in letter case, if any do."""
    ids = pa.array(names, pa.string())
    lowered = pc.utf8_lower(ids)
    if lowered.equals(ids):
        return None
    kinds = encode(lowered).indices.to_numpy()
    shared = np.flatnonzero((np.bincount(kinds)[kinds] > 1) & ~are_null_words(ids))
    if not shared.size:
        return None
    twins = [names[each] for each in np.flatnonzero(kinds == kinds[shared[0]]).tolist()]
    return min(twins), max(twins)
