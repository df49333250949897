"""From paths, patterns, folders and standard input to files; and the columns that the names of folders hold."""

import glob
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from ..._documents import PathLike
from ..._errors import InputError
from .columnar import READERS
from .files import File, check_size, drained
from .packing import unpacked

_MARKER = re.compile(r"_(SUCCESS|metadata|common_metadata|(started|committed)_\d+)")  # Spark and Dask leave these.
_VERSIONED = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_NULL = "__HIVE_DEFAULT_PARTITION__"


def partition_of(path: str) -> dict[str, str | None]:
    """The columns that a path such as log/arm=new/0.parquet states."""
    pairs = (folder.partition("=") for folder in Path(path).parent.parts)
    return {unquote(key): None if value == _NULL else unquote(value) for key, sign, value in pairs if key and sign}


def _is_marker(path: str) -> bool:
    return _MARKER.fullmatch(os.path.basename(path)) is not None


def _parts(folder: str) -> list[str]:
    """The files of a table that was written as a folder."""
    for log, system in _VERSIONED.items():
        if Path(folder, log).is_dir():
            raise InputError(
                f"{folder} is a {system} table, whose files also hold rows that were deleted or replaced. "
                "Export it as Parquet or, in Python, pass it as a data frame."
            )
    parts = []
    for name in glob.iglob("**", root_dir=folder, recursive=True):
        path = Path(folder, name)
        # As in Arrow and Spark, a name such as _temporary is no part of the table.
        if not path.is_file() or any(step.startswith("_") and "=" not in step for step in Path(name).parts):
            continue
        if File(str(path), path).kind() not in READERS:
            raise InputError(
                f"{folder!r} is a folder, and {name} in it is not a Parquet, Feather or ORC file. "
                f"Name the files to read, as in '{Path(folder, '**', '*.csv')}'."
            )
        parts.append(str(path))
    if not parts:
        raise InputError(f"{folder!r} is a folder with no table in it. Check the path.")
    return sorted(parts)


def matches(pattern: str) -> list[str]:
    """A file of that very name wins over the pattern. Folders match only if no file does."""
    if pattern == "-" or os.path.exists(pattern):
        return [pattern]
    found = sorted(name for name in glob.glob(os.path.expanduser(pattern), recursive=True) if not _is_marker(name))
    if not found:
        raise InputError(f"There is no file at {pattern!r:.200}. Check the path.")
    return [name for name in found if not os.path.isdir(name)] or found


def _file(name: str) -> File:
    path = Path(name)
    if name == "-":
        if not hasattr(sys.stdin, "buffer"):
            raise InputError("'-' stands for standard input, and there is none here. Give a file's path.")
        return drained("standard input", sys.stdin.buffer)
    if path.is_fifo():
        with path.open("rb") as pipe:
            return drained(name, pipe)
    return File(name, path)


def _paths(patterns: Sequence[PathLike]) -> Iterator[tuple[str, str | None]]:
    """Each path, with the folder that it was given as a part of."""
    names = [match for pattern in patterns for match in matches(os.fspath(pattern))]
    for name in [name for name in names if not _is_marker(name)] or names:  # A shell's pattern takes in markers too.
        if name != "-" and os.path.isdir(name):
            yield from ((part, name) for part in _parts(name))
        else:
            yield name, None


def find_files(patterns: Sequence[PathLike]) -> list[File]:
    """The files that paths, folders, patterns such as logs/*.csv, and "-" for standard input stand for."""
    files: dict[str, File] = {}
    size = 0
    for name, folder in _paths(patterns):
        identity = os.path.realpath(name)
        if identity in files:
            raise InputError(f"{name} is given twice, so its rows would count twice. Give each file once.")
        files[identity] = replace(unpacked(_file(name)), folder=folder)
        size += files[identity].size()
        check_size(size, files[identity].name)
    return list(files.values())
