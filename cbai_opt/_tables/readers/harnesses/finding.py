"""Which of the files that some paths stand for are a harness's logs."""

import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ...._documents import PathLike
from ...._errors import InputError
from .. import kinds
from ..files import File, check_size
from ..paths import matches
from .lm_eval import is_file_of_results, is_file_of_samples, samples_beside

_ENDINGS = (".eval", ".json", ".jsonl")


class HarnessFiles(NamedTuple):
    """By what they are."""

    inspect: list[Path]
    samples: list[Path]  # Of lm-evaluation-harness.
    lone_results: list[Path]  # Its results that have no samples beside them.


def _kind_of(path: Path) -> Literal["inspect", "samples", "results"] | None:
    if path.suffix not in _ENDINGS or not path.is_file():
        return None
    with File(str(path), path).open() as stream:
        head = stream.read(kinds.HEAD_BYTES)
    if path.suffix == ".eval" or (path.suffix == ".json" and kinds.kind_of(head) == kinds.INSPECT):
        return "inspect"
    return "samples" if is_file_of_samples(path, head) else "results" if is_file_of_results(path, head) else None


def _paths(patterns: Sequence[PathLike]) -> Iterator[tuple[Path, bool]]:
    """Each with whether it was only found in a folder."""
    for name in (match for pattern in patterns for match in matches(os.fspath(pattern))):
        if not os.path.isdir(name):
            yield Path(name), False
            continue
        for part in sorted(glob.iglob("**", root_dir=name, recursive=True)):
            yield Path(name, part), True


def harness_files(patterns: Sequence[PathLike]) -> HarnessFiles | None:
    """None if there is none among them. Harnesses keep other JSON files beside their logs, which are passed over."""
    found, others, seen, size = HarnessFiles([], [], []), [], set(), 0
    for path, is_in_a_folder in _paths(patterns):
        kind = _kind_of(path)
        if kind is None and not is_in_a_folder and path.suffix != ".json":
            others.append(path)
        beside = samples_beside(path) if kind == "results" else []
        for own in beside or [path] * (kind is not None):
            if own.resolve() not in seen:
                seen.add(own.resolve())
                check_size(size := size + own.stat().st_size, str(own))
                is_lone = kind == "results" and not beside
                (found.inspect if kind == "inspect" else found.lone_results if is_lone else found.samples).append(own)
    if seen and others:
        raise InputError(f"{others[0]} is no harness's log, as the other files are. Give only such logs, or none.")
    return found if seen else None
