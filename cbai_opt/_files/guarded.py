"""Writing a JSON file so that two writers cannot lose each other's work."""

import hashlib
import json
from pathlib import Path
from typing import Any

from .. import _checks as checks
from .._documents import PathLike, parse_document, read_text, write_atomically, writing
from .._errors import InputError, inside

_SIZE_LIMIT = "bytes in a CSV file"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def lock_of(target: Path, **options: Any) -> Any:
    """Its file stays, since one that is removed while another process waits for it would let two in."""
    from filelock import FileLock

    return FileLock(target.with_name(f".{target.name}.lock"), **options)


class GuardedFiles:
    """The files that one experiment has read or written, and what each then held."""

    def __init__(self) -> None:
        self._digests: dict[Path, str] = {}

    def read(self, path: PathLike) -> Any:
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
        self._digests[Path(path).resolve()] = _digest(text)
        return content

    def write(self, path: PathLike, content: Any) -> None:
        """Refuse if the file has changed since this experiment last read or wrote it, or could not be read again."""
        text = json.dumps(content, allow_nan=False) + "\n"
        with inside(str(path)):
            checks.within_limit(_SIZE_LIMIT, len(text))
        with writing(path) as target, lock_of(target):
            known = self._digests.get(target)
            if known is not None and target.exists() and _digest(read_text(target, _SIZE_LIMIT)) != known:
                raise InputError(
                    f"{path} has changed since this experiment last loaded or saved it, and saving would lose what "
                    "was added. Load it again, tell it your batch, and save; or save under another name."
                )
            write_atomically(path, text)
            self._digests[target] = _digest(text)
