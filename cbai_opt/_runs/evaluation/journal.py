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
from ..._tables.logs.item_order import NOISY, POSITION
from .names import content_digest, digest, unabridged

_VERSION, _CONTENT, _RETURNED, _RERUN = "cbai_version", "cbai_content", "cbai_returned", "cbai_rerun"
OWN_KEYS = ("arm", "item", "seed", "benchmark", "rejected", POSITION, _VERSION, _CONTENT, _RETURNED, _RERUN)
_OPENINGS = ('{"arm": ', '{"rejected": ', '{"cbai_rerun": ')


class Entry(NamedTuple):
    """One line of a log."""

    line: int
    arm: str
    item: str
    result: Any
    was_rejected: bool
    is_rerun: bool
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
        items: Likewise.
        seed: Of the items' order.
        version: The user's name for all else that the results depend on.
    """

    def __init__(
        self, path: Path | None, arms: Mapping[str, Any], items: Mapping[str, Any], seed: int, version: str | int | None
    ) -> None:
        self.path = path
        names = sorted(items)
        self._origin: dict[str, Any] = {"seed": seed, "benchmark": digest(repr(names))}
        if version is not None:
            self._origin[_VERSION] = str(version)
        self._arms = digest(repr(sorted(arms)))
        self._contents = {}  # By arm. A name may leave out part of what it names, and this does not.
        if path is not None:
            of_items = content_digest(items[name] for name in names)
            self._contents = {name: content_digest([arm, of_items]) for name, arm in arms.items()}
        self._unwritten: list[dict[str, Any]] = []
        self._lock = threading.Lock()

    def append(self, arm: str, item: str, position: int, result: Mapping[str, Any]) -> None:
        row = {"arm": arm, "item": item} | {key: value for key, value in result.items() if key not in OWN_KEYS}
        if shadowed := {key: value for key, value in result.items() if key in OWN_KEYS}:
            row[_RETURNED] = shadowed
        self._write(arm, row | {POSITION: position})

    def append_rejected(self, arm: str, item: str, result: Any) -> None:
        self._write(arm, {"rejected": {"arm": arm, "item": item, "result": result}})

    def append_rerun(self, arm: str, item: str, result: Any, differing: Sequence[str]) -> None:
        rerun = {"arm": arm, "item": item, "result": result, "arms": self._arms}
        self._write(arm, {_RERUN: rerun} | {NOISY + name: True for name in differing})

    def _write(self, arm: str, content: Mapping[str, Any]) -> None:
        row = _storable(content) | self._origin
        with self._lock:
            self._unwritten.append(row)
            if self.path is not None:
                _append_whole(self.path, json.dumps(row | {_CONTENT: self._contents[arm]}) + "\n")
                self._unwritten.pop()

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
        result, had_these_arms = row.get("result") if apart else row, row.get("arms") == self._arms
        return Entry(number, arm, str(row["item"]), result, apart == "rejected", apart == _RERUN, had_these_arms)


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


def _append_whole(path: Path, line: str) -> None:
    """A line that does not fit on the disk is taken back, or the next one would be joined to it."""
    size = path.stat().st_size
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(line)
    except OSError:
        with suppress(OSError):
            os.truncate(path, size)
        raise


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None
