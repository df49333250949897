"""Compressed files and zip archives. Each is unpacked once, into memory, since a table is read several times."""

import lzma
import zipfile
import zlib
from pathlib import PurePosixPath

import pyarrow as pa

from ..._errors import InputError
from . import kinds
from .files import File, drained

_CODECS = (kinds.BZIP2, kinds.XZ, kinds.ZSTD, kinds.LZ4)
_MOST_NAMED = 3


def _decompressed(file: File, codec: str) -> File:
    with file.open() as stream:
        try:
            with lzma.LZMAFile(stream) if codec == kinds.XZ else pa.CompressedInputStream(stream, codec) as unpacking:
                return drained(file.name, unpacking)
        except (OSError, EOFError, lzma.LZMAError, pa.ArrowException) as error:
            raise file.damage(error) from None


def _only_member(file: File, names: list[str]) -> str:
    """Less the folders, and the hidden files that macOS adds."""
    members = [name for name in names if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")]
    if not members:
        raise InputError(f"{file} is a zip archive with no file in it. Give the table itself.")
    if len(members) > 1:
        listed = ", ".join(f"{name!r:.60}" for name in members[:_MOST_NAMED])
        raise InputError(
            f"{file} is a zip archive of {len(members):,} files, such as {listed}. "
            "Unpack it, and give those that hold the observations."
        )
    return members[0]


def _unzipped(file: File) -> File:
    """The one file in an archive. A workbook is an archive too, and stays as it is."""
    with file.open() as stream:
        try:
            archive = zipfile.ZipFile(stream)
            names = archive.namelist()
            if "[Content_Types].xml" in names:
                return file
            if file.name.lower().endswith(".eval") or {"header.json", "_journal/start.json"} & set(names):
                raise file.refusal(kinds.INSPECT)
            if {"mimetype", "content.xml"} <= set(names):
                raise file.refusal(kinds.OPEN_DOCUMENT)
            if names and all(name.endswith(".npy") for name in names):
                raise file.refusal(kinds.NUMPY)
            member = _only_member(file, names)
            with archive.open(member) as unpacking:
                return drained(f"{file}/{member}", unpacking)
        except RuntimeError as error:  # A password, or a method that Python lacks.
            raise InputError(f"{file} is a zip archive that cannot be opened ({error!s:.100}). Unpack it.") from None
        except (zipfile.BadZipFile, OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError) as error:
            if file.name.lower().endswith(".xlsx"):
                return file
            raise file.damage(error) from None


def unpacked(file: File) -> File:
    """The file that is inside this one, or else this one. It is a zip archive only if it is a workbook."""
    for _ in range(3):  # An archive can hold itself.
        kind = file.kind()
        if kind in _CODECS:
            file = _decompressed(file, kind)
        elif kind == kinds.GZIP:  # Gzipped twice, as by a download. `File` takes off one layer itself.
            with file.open() as stream:
                file = drained(file.name, stream)
        elif kind == kinds.ZIP and (member := _unzipped(file)) is not file:
            file = member
        else:
            return file
    raise InputError(f"{file} is packed three times or more. Unpack it.")
