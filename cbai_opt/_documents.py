"""Reading and writing whole files."""

import json
import os
import shutil
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import _checks as checks
from ._errors import InputError

PathLike = str | os.PathLike[str]


def checked_path(path: Any, limit: str) -> Path:
    """The path of a file that exists and is within the named size limit."""
    if not isinstance(path, str | os.PathLike) or not Path(path).is_file():
        raise InputError(f"There is no file at {str(path)!r:.200}. Check the path.")
    checks.within_limit(limit, Path(path).stat().st_size)
    return Path(path)


def not_utf8(path: Path | str) -> InputError:
    return InputError(f"{path} is not UTF-8 text. Save it again as UTF-8 (in Excel: 'CSV UTF-8').")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        checks.names([key for key, _ in pairs], "an object")
    return content


def read_text(path: PathLike, limit: str) -> str:
    """A whole UTF-8 file that is within the named size limit."""
    file = checked_path(path, limit)
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise not_utf8(file) from None
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}. Check its permissions.") from None


def parse_document(text: str, syntax: str, path: PathLike) -> Any:
    """Parse a file's text as "json" or "toml"."""
    try:
        return json.loads(text, object_pairs_hook=_without_repeats) if syntax == "json" else tomllib.loads(text)
    except RecursionError:
        raise InputError(
            f"{path} is not valid {syntax.upper()} here, since it nests lists or tables too deeply. "
            f"Write it with fewer levels; a claim may have {checks.LIMITS['levels of nested claims']:,}."
        ) from None
    except ValueError as error:
        raise InputError(
            f"{path} is not valid {syntax.upper()}: {error}. "
            "Mend that place; text goes in straight quotes, and decimals take a point."
        ) from None


def read_document(path: PathLike) -> Any:
    """Parse an instance file, as its suffix says."""
    text = read_text(path, "bytes in an instance file")
    return parse_document(text, syntax_of(Path(path)), path)


def syntax_of(path: Path) -> str:
    if path.suffix.lower() not in (".toml", ".json"):
        raise InputError(f"{path} is not an instance file. Give a name that ends in .toml or .json.")
    return path.suffix.lower()[1:]


@contextmanager
def writing(path: PathLike) -> Iterator[Path]:
    """The absolute path of a file to write. What the system refuses inside becomes bad input."""
    try:
        target = Path(path).resolve()
        if not target.parent.is_dir():
            raise InputError(f"{path} cannot be written: {target.parent} is not a folder. Choose another path.")
        yield target
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another path.") from None


def write_atomically(path: PathLike, text: str) -> None:
    """If the process dies half way, the old file is still whole."""
    with writing(path) as target:
        draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            with draft.open("x", encoding="utf-8", newline="") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)


def check_format(content: Any, known: int, what: str) -> None:
    """Refuse a newer format before complaining about its keys."""
    if not isinstance(content, dict):
        raise InputError(f"{what} must be a table of keys, not {content!r:.40}.")
    version = content.get("format", known)
    if type(version) is not int or version < 1:
        raise InputError(f"format is {version!r:.40}. Write format = {known}.")
    if version > known:
        raise InputError(f"format is {version}, and this version reads only up to {known}. Upgrade cbai-opt.")
