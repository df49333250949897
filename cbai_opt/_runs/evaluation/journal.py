"""The `log` file of `evaluate`: one JSON object a line, written as each result comes. docs/files.md lists its keys.

A result that could not be used is kept, with its arm and item, under `rejected`: so `decide` passes it over.
So is that of a call that was run again, under `cbai_rerun`.
"""

import json
import math
import os
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..._documents import write_atomically
from ..._errors import InputError
from ..._files.guarded import lock_of
from ..._tables.logs.item_order import NOISY, POSITION, UNIT
from .names import content_digest, digest, unabridged
from .order import Order

_VERSION, _CONTENT, _RETURNED, _RERUN = "cbai_version", "cbai_content", "cbai_returned", "cbai_rerun"
_EPOCH, _ERROR, _UNITS = "cbai_epoch", "cbai_error", "cbai_units"
OWN_KEYS = (
    *("arm", "item", "seed", "benchmark", "rejected"),
    *(POSITION, UNIT, _VERSION, _CONTENT, _RETURNED, _RERUN, _EPOCH, _ERROR, _UNITS),
)
_OPENINGS = ('{"arm": ', '{"rejected": ', '{"cbai_rerun": ')


class Line(NamedTuple):
    """What one line of a log says."""

    arm: str
    item: str
    result: Any
    place: Any  # The item's, in the order. A line that is read may lack it.
    epoch: Any = 0
    error: str | None = None  # That of a call which failed, and got these scores for it.
    was_rejected: bool = False
    is_rerun: bool = False
    noisy: Sequence[str] = ()  # The columns in which a rerun differed.


class Entry(NamedTuple):
    """A line that was read."""

    number: int
    line: Line
    had_these_arms: bool  # Whether the evaluation that made a rerun had the same arms as this one.


def _storable(value: Any) -> Any:
    """Anything, as strict JSON can hold it. A result that was paid for is never lost to its type."""
    if isinstance(value, Mapping):
        return {str(key): _storable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(each) for each in value]
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    content = unabridged(value)
    return str(value) if content is value else _storable(content)


class Journal:
    """The results so far. Several threads may append. Without a path they are only kept in memory.

    Args:
        path: The file.
        arms: What `run` takes, by name.
        order: Of the items.
        version: The user's name for all else that the results depend on.
    """

    def __init__(self, path: Path | None, arms: Mapping[str, Any], order: Order, version: str | int | None) -> None:
        self.path, self._order = path, order
        self._origin: dict[str, Any] = {"seed": order.seed, "benchmark": order.digest()}
        if version is not None:
            self._origin[_VERSION] = str(version)
        if order.units is not None:
            self._origin[_UNITS] = digest(repr(sorted(zip(order.names, order.units, strict=True))))
        self._arms = digest(repr(sorted(arms)))
        self._contents = {}  # By arm. A name may leave out part of what it names, and this does not.
        if path is not None:
            of_items = order.content_digest()
            self._contents = {name: content_digest([arm, of_items]) for name, arm in arms.items()}
        self._unwritten: list[dict[str, Any]] = []
        self._lock = threading.Lock()

    def append(self, lines: Sequence[Line]) -> None:
        """In one write, so that a kill does not come between the results of a batch."""
        rows = [_storable(self._row(line)) | self._origin for line in lines]
        with self._lock:
            self._unwritten += rows
            if self.path is not None and rows:
                signed = (row | {_CONTENT: self._contents[line.arm]} for row, line in zip(rows, lines, strict=True))
                _append_whole(self.path, "".join(json.dumps(row) + "\n" for row in signed))
                del self._unwritten[-len(rows) :]

    def _row(self, line: Line) -> dict[str, Any]:
        keys, marks = {"arm": line.arm, "item": line.item}, {POSITION: line.place}
        if self._order.units is not None:
            marks[UNIT] = self._order.units[line.place]
        if self._order.epochs > 1:
            marks[_EPOCH] = line.epoch
        if line.error is not None:
            marks[_ERROR] = line.error
        if line.was_rejected:
            return {"rejected": keys | {"result": line.result} | marks}
        if line.is_rerun:
            rerun = keys | {"result": line.result, "arms": self._arms} | marks
            return {_RERUN: rerun} | {NOISY + name: True for name in line.noisy}
        row = keys | {key: value for key, value in line.result.items() if key not in OWN_KEYS}
        shadowed = {key: value for key, value in line.result.items() if key in OWN_KEYS}
        return row | ({_RETURNED: shadowed} if shadowed else {}) | marks

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other evaluations out, since two would pay for the same calls. Any exception gets the results."""
        with ExitStack() as stack:
            if self.path is not None:
                stack.enter_context(_acquired(self.path))
            try:
                yield
            except BaseException as error:
                self._say_what_is_kept(error)
                raise

    def _say_what_is_kept(self, error: BaseException) -> None:
        if self.path is None:
            vars(error)["results"] = self._unwritten
            error.add_note(
                "The results so far are this exception's `results`. Give log= to be able to go on from them."
            )
            return
        written = []
        with suppress(OSError):
            written = [row for row in map(_parsed, self._text().split("\n")) if isinstance(row, dict)]
        vars(error)["results"] = written + self._unwritten
        if written:
            error.add_note(f"The results so far are in {self.path}, and a later call goes on from there.")
        if self._unwritten:
            error.add_note(f"The last {len(self._unwritten)} of this exception's `results` could not be written.")

    def _text(self) -> str:
        assert self.path is not None
        return self.path.read_bytes().decode("utf-8-sig", "surrogateescape")

    def entries(self) -> list[Entry]:
        """What the file holds. A line that was cut short is removed, once the others have proved sound."""
        if self.path is None:
            return []
        text = self._text()
        lines = text.split("\n")
        entries, kept = [], []
        for number, line in enumerate(lines, 1):
            for whole in self._whole_parts(line, is_last=number == len(lines)):
                entries.append(self._entry(whole, number))
                kept.append(whole + "\n")
        if (mended := "".join(kept)) != text:
            if text.startswith(mended):  # This needs no room on the disk.
                cut = text.removeprefix(mended).encode(errors="surrogateescape")
                os.truncate(self.path, self.path.stat().st_size - len(cut))
            else:
                write_atomically(self.path, mended)
        return entries

    def _whole_parts(self, line: str, is_last: bool) -> list[str]:
        """The line or, if it was cut short and others were written on after it, those of them that are whole."""
        if not line.strip():
            return []
        begins_as_ours = any(opening.startswith(line[: len(opening)]) for opening in _OPENINGS)
        starts = [match.start() for match in re.finditer("|".join(map(re.escape, _OPENINGS)), line)]
        if _parsed(line) is not None or not (begins_as_ours or starts):
            return [line]
        parts, end = [], 0
        for start in starts:
            with suppress(ValueError):
                row, stop = json.JSONDecoder().raw_decode(line, start)
                if start >= end and row.get("benchmark") == self._origin["benchmark"]:
                    parts.append(line[start:stop])
                    end = stop
        return parts if parts or (is_last and begins_as_ours) else [line]

    def _entry(self, line: str, number: int) -> Entry:
        row = _parsed(line)
        apart = next(
            (key for key in ("rejected", _RERUN) if isinstance(row, dict) and isinstance(row.get(key), dict)), ""
        )
        if apart:
            row |= row[apart]
        if not isinstance(row, dict) or not {"arm", "item", "seed", "benchmark"} <= row.keys():
            raise InputError(
                f"Line {number} of {self.path} is not a result that evaluate wrote: {line[:60]!r}. "
                "Remove that line, or give another log."
            )
        arm = str(row["arm"])
        if row["benchmark"] != self._origin["benchmark"]:
            raise InputError(
                f"The log {self.path} is of other items (line {number}). The items fix the order, so they cannot "
                "change. Give the same items as before, or another log."
            )
        if arm in self._contents and row.get(_CONTENT, self._contents[arm]) != self._contents[arm]:
            raise InputError(
                f"The log {self.path} is of other items, or of another arm {arm!r} (line {number}): they print alike, "
                "but their content has changed. Give the same ones as before, or another log."
            )
        for key, option in (("seed", "seed"), (_VERSION, "version")):
            if row.get(key) != self._origin.get(key):
                raise InputError(
                    f"The log {self.path} has {option} {row.get(key)!r} (line {number}), and this call has {option} "
                    f"{self._origin.get(key)!r}. Give {option}={row.get(key)!r}, or another log."
                )
        if row.get(_UNITS) != self._origin.get(_UNITS):
            raise InputError(
                f"The log {self.path} has its items in other units (line {number}). Those fix the order, so they "
                "cannot change. Give unit as it was before, or another log."
            )
        result, marks = row.get("result") if apart else row, (row.get(POSITION), row.get(_EPOCH, 0), row.get(_ERROR))
        said = Line(arm, str(row["item"]), result, *marks, was_rejected=apart == "rejected", is_rerun=apart == _RERUN)
        return Entry(number, said, had_these_arms=row.get("arms") == self._arms)


def _acquired(path: Path) -> Any:
    """The log's lock, which is the same under any link to it."""
    from filelock import Timeout

    try:
        path.open("a").close()
        return lock_of(path.resolve(), blocking=False).acquire()
    except Timeout:
        raise InputError(f"Another evaluation is writing {path}. Wait for it, or give another log.") from None
    except OSError as error:
        raise InputError(f"The log {path} cannot be written: {error.strerror}. Choose another path.") from None


def _append_whole(path: Path, lines: str) -> None:
    """A line that does not fit on the disk is taken back, or the next one would be joined to it."""
    size = path.stat().st_size
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(lines)
    except OSError:
        with suppress(OSError):
            os.truncate(path, size)
        raise


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None
