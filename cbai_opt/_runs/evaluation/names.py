"""Names for a user's arms and items, which may be any objects. A log needs them to be the same in every process."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping, Set, Sized
from contextlib import suppress
from itertools import islice
from typing import Any

import narwhals as nw
import numpy as np

from ... import _checks as checks
from ..._errors import InputError

_LONGEST = 80
_LIMIT = "arms or items given to evaluate"
_ADDRESS = re.compile(r" at 0x[0-9a-f]+", re.IGNORECASE)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


def _plain(value: Any) -> Any:
    """What JSON cannot hold, in a form that depends on its content alone."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Set):
        return sorted(map(_text_of, value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return str(value)


def unabridged(value: Any) -> Any:
    """The content of a frame, a row or a tensor, whose text leaves out what is long. Anything else as it is."""
    for method in ("to_dicts", "to_pylist", "to_dict", "to_list", "tolist"):
        if not isinstance(value, type) and callable(getattr(value, method, None)):
            with suppress(TypeError):  # A method of that name which wants arguments is something else.
                content = getattr(value, method)()
                # Repeated labels of a pandas index would overwrite one another in a dict.
                return [content, value.to_numpy().tolist()] if _repeats_labels(value) else content
    return value


def _repeats_labels(value: Any) -> bool:
    return getattr(getattr(value, "index", None), "has_duplicates", False) is True


def _whole(value: Any) -> Any:
    """As `_plain`, at every depth, with nothing left out."""
    if isinstance(value, Mapping):
        return {str(key): _whole(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_whole, value))
    if value is None or isinstance(value, str | int | float):
        return value
    content = unabridged(value)
    return _whole(_plain(value) if content is value else content)


def content_digest(values: Iterable[Any]) -> str:
    """It changes whenever one of the values does, even where its name stays. A function is known by its name."""
    contents = (_name_of_function(value) or _whole(value) for value in values)
    return digest(" ".join(digest(json.dumps(content, sort_keys=True)) for content in contents))


def _text_of(value: Any) -> str:
    if not isinstance(value, dict | list | tuple):
        value = _plain(value)
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, sort_keys=True, default=_plain, ensure_ascii=False)
    except TypeError:  # A dict with keys that JSON cannot hold.
        return repr(value)


def _name_of_function(value: Any) -> str | None:
    return getattr(value, "__name__", None) if callable(value) else None


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST:
        return text
    mark = f"... #{digest(text)}"
    return text[: _LONGEST - len(mark)] + mark


def rows_of_a_frame(given: Any) -> Any:
    """Each as a dict. Anything but a data frame stays as it is."""
    frame = nw.from_native(given, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.head(checks.LIMITS[_LIMIT] + 1).collect()
    return frame.iter_rows(named=True) if isinstance(frame, nw.DataFrame) else given


def name_of_unit(unit: Callable[[Any], Any], item: Any, name: str) -> str:
    """That of the unit of the item which has this name."""
    try:
        value = unit(item)
    except Exception as error:
        raise InputError(f"unit fails on the item {name!r}, with {error!r:.100}. Mend unit, or that item.") from error
    text = _text_of(value)
    if value is None or text in ("", "nan", "<NA>", "NaT") or (_ADDRESS.search(text) and not isinstance(value, str)):
        raise InputError(f"The unit of the item {name!r} is {value!r:.60}. Give every item a name or a number for it.")
    return _shortened(text)


def by_their_names(given: Any, what: str, must_last: bool) -> dict[str, Any]:
    """Arms or items under their names. With `must_last`, a name that another process would not give is refused."""
    given = rows_of_a_frame(given)
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise InputError(f"{what} is {given!r:.60}. Give a list, such as a list of names, or range(500).")
    listed = list(islice(given, checks.LIMITS[_LIMIT] + 1))  # A generator may have no end.
    checks.within_limit(_LIMIT, len(given) if isinstance(given, Sized) else len(listed))
    named: dict[str, Any] = {}
    for position, value in enumerate(listed):
        text = _name_of_function(value) or _text_of(value)
        if must_last and not isinstance(value, str) and _ADDRESS.search(text):
            raise InputError(
                f"{what}[{position}] is {text:.80}, which a log would not know again after a restart. "
                "Give names or numbers, and look each up inside run."
            )
        name = text if what == "arms" and isinstance(value, str) else _shortened(text)
        if name in named:
            raise InputError(
                f"{what}[{position}] is {name!r}, and so is {what}[{list(named).index(name)}]. "
                "Give each once. If they differ, give each its own name, and look it up inside run."
            )
        named[name] = value
    if not named:
        raise InputError(f"{what} is empty. Give at least one.")
    return named
