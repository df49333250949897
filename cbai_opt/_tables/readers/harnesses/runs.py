"""What every harness's reader gives: one model's run of one task."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple


class Result(NamedTuple):
    """Of one sample. One that failed, or is still to come, has no scores."""

    item: int | str
    epoch: int
    scores: Mapping[str, Any]
    marks: tuple[str, ...] = ()  # Of the item, such as its input and its target. It is another item if none agrees.
    error: str | None = None


class HarnessRun(NamedTuple):
    """Its results are in the order in which the harness planned them."""

    path: Path
    model: str
    task: str
    time: str  # It sorts as the runs were made.
    results: Sequence[Result]
    settings: Mapping[str, Any]  # All else that its results may depend on, but for the task's arguments.
    task_arguments: Mapping[str, Any] = {}
    lineage: str | None = None  # A retry shares it with the run whose results it took over.
    ending: str | None = None  # How it stands, unless it has finished.
