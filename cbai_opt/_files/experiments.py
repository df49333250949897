"""The file of a saved experiment: its keys, and writing it so that two writers cannot lose each other's work."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import Field

from .._errors import InputError, inside
from .schema import Keys, Numbers, parse
from .text import PathLike, check_format, parse_document, read_text, write_atomically, writing

FORMAT = 2
_SIZE_LIMIT = "bytes in a CSV file"


class ExperimentKeys(Keys):
    """The keys that have a default are written only when they are needed."""

    format: int
    instance: dict[str, Any]
    delta: float
    rule: str
    threshold: str
    seed: int
    min_weights: Numbers
    columns: list[str]
    rows: Numbers
    repeats: list[int]
    batch_ids: list[str]
    decision: list[Any] | None
    test: str | None = None  # Absent from the first release's files.
    expect: float | None = None
    beta: float | None = None
    partial_rows: list[list[float | None]] = Field(default_factory=list)
    caps: dict[str, float] = Field(default_factory=dict)
    looks_binary: list[int] = Field(default_factory=list)
    stated_ends: list[list[float | None]] = Field(default_factory=list)
    most_arms: int | None = None
    control: str | None = None
    split: list[list[float]] | None = None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@contextmanager
def _locked(target: Path) -> Iterator[None]:
    """Wait until no one else is saving this file."""
    from filelock import FileLock

    lock = target.with_name(f".{target.name}.lock")
    with FileLock(lock):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows refuses while it is open, and filelock then removes it.
                lock.unlink()


class ExperimentFiles:
    """The files that one experiment has read or written, and what each then held."""

    def __init__(self) -> None:
        self._digests: dict[Path, str] = {}

    def read(self, path: PathLike) -> ExperimentKeys:
        text = read_text(path, _SIZE_LIMIT)
        try:
            content = parse_document(text, "json", path)
        except InputError:
            if not text.strip() or (text.startswith("{") and text.count("{") > text.count("}")):
                raise InputError(
                    f"{path} is cut short: it ends after {len(text):,} characters, before the experiment does. "
                    "Copy it again, or restore it from a backup."
                ) from None
            raise
        with inside(str(path)):
            check_format(content, FORMAT, "A saved experiment")
            keys = parse(ExperimentKeys, content)
        self._digests[Path(path).resolve()] = _digest(text)
        return keys

    def write(self, path: PathLike, keys: ExperimentKeys) -> None:
        """Refuse if the file has changed since this experiment last read or wrote it."""
        fields = ExperimentKeys.model_fields
        text = json.dumps({key: value for key, value in keys if value or fields[key].is_required()}) + "\n"
        with writing(path) as target, _locked(target):
            known = self._digests.get(target)
            if known is not None and target.exists() and _digest(read_text(target, _SIZE_LIMIT)) != known:
                raise InputError(
                    f"{path} has changed since this experiment last loaded or saved it, and saving would lose what "
                    "was added. Load it again, tell it your batch, and save; or save under another name."
                )
            write_atomically(path, text)
            self._digests[target] = _digest(text)
