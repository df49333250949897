"""The bytes of a file, and the limit on their number."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ..._checks import LIMITS
from ..._errors import InputError
from . import kinds

SIZE_LIMIT = "bytes in a CSV file"
_GZIP = b"\x1f\x8b"


def check_size(size: int, place: str) -> None:
    """The limit on a CSV file holds for every format, once unpacked, and for several files together."""
    if size > LIMITS[SIZE_LIMIT]:
        raise InputError(
            f"Too many bytes: {place} takes the table past the limit of {LIMITS[SIZE_LIMIT]:,}, counted unpacked. "
            "Use fewer rows or columns."
        )


@dataclass(frozen=True)
class File:
    """Bytes that can be read more than once. Those of a pipe come only once, so they are kept.

    Attributes:
        folder: The folder that was given, if the file was found as a part of one.
    """

    name: str
    content: Path | bytes
    folder: str | None = None

    def __str__(self) -> str:
        return self.name

    @contextmanager
    def open(self) -> Iterator[Any]:
        """The unpacked bytes, as a stream."""
        try:
            with self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content) as stream:
                is_packed = stream.read(len(_GZIP)) == _GZIP
                stream.seek(0)
                yield gzip.GzipFile(fileobj=stream) if is_packed else stream
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self.damage(error) from None
        except OSError as error:
            raise InputError(f"{self} cannot be read: {error.strerror or error}. Check the file.") from None

    def kind(self) -> str:
        with self.open() as stream:
            return kinds.kind_of(stream.read(kinds.HEAD_BYTES))

    def refusal(self, kind: str) -> InputError:
        """The error for a file of a kind that is not read."""
        return InputError(f"{self} is {kind}, which cannot be read as a table. {kinds.REMEDIES[kind]}")

    def damage(self, error: Exception) -> InputError:
        return InputError(f"{self} is damaged or cut short ({error!s:.100}). Copy or export it again.")

    def size(self) -> int:
        """The unpacked size. Unpacking ends just past the limit."""
        with self.open() as stream:
            if isinstance(stream, gzip.GzipFile):
                return stream.seek(LIMITS[SIZE_LIMIT] + 1)
            return int(stream.seek(0, os.SEEK_END))


def drained(name: str, pipe: IO[bytes]) -> File:
    """All the bytes of a stream, kept in memory."""
    kept = io.BytesIO()
    while block := pipe.read(2**20):
        kept.write(block)
        check_size(kept.tell(), name)
    return File(name, kept.getvalue())
