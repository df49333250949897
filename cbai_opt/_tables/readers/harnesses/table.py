"""`from_harness`: the runs of a harness as one table."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from ...._documents import PathLike
from ...._errors import InputError, first_few
from ...names import folded
from ..frames import Frame
from .finding import HarnessFiles, harness_files
from .inspect_logs import read_inspect_log
from .lm_eval import read_lm_eval_samples
from .naming import runs_that_count
from .runs import HarnessRun

_KEYS = ("arm", "item", "epoch", "task", "error")
_NO_SAMPLES = "has no samples beside it, so it was run without --log_samples"


def _column_of(values: Sequence[Any]) -> Any:
    """Booleans, numbers or, if there is other text, text. None if no value is any of those."""
    own = [value if isinstance(value, str | int | float) and value == value else None for value in values]
    kinds = {type(value) for value in own} - {type(None)}
    if str in kinds:
        return pa.array([None if value is None else str(value) for value in own])
    if kinds == {bool}:
        return pa.array(own)
    return pa.array([None if value is None else float(value) for value in own]) if kinds else None


def _table_of(runs: Sequence[HarnessRun]) -> Any:
    """An arm's later runs of an item are further epochs. Where tasks share an id, each item has its task's name."""
    rows = [(run, result) for run in runs for result in run.results]
    ids = {(run.task, str(result.item)) for run, result in rows}
    items: list[Any] = [result.item for _, result in rows]
    if len(ids) > len({item for _, item in ids}):
        items = [f"{run.task}/{result.item}" for run, result in rows]
    elif not all(isinstance(item, int) and abs(item) < 2**63 for item in items):
        items = list(map(str, items))
    earlier, epochs = Counter[tuple[str, Any]](), []
    for (run, _), item in zip(rows, items, strict=True):
        earlier[run.model, item] += 1
        epochs.append(earlier[run.model, item])
    columns = {"arm": [run.model for run, _ in rows], "item": items, "epoch": epochs}
    columns["task"] = [run.task for run, _ in rows]
    for name in dict.fromkeys(name for _, result in rows for name in result.scores):
        if (column := _column_of([result.scores.get(name) for _, result in rows])) is not None:
            columns[f"score_{name}" if name in _KEYS else name] = column
    if any(result.error for _, result in rows):
        columns["error"] = [result.error for _, result in rows]
    return pa.table(columns)


def _tasks_that_lack_a_score(runs: Sequence[HarnessRun], names: Sequence[str]) -> list[str]:
    """None, if all do. One in which no sample has a score yet may come to have any."""
    scores = defaultdict[str, set[str]](set)
    for run in runs:
        scores[run.task].update(map(folded, {name for result in run.results for name in result.scores}))
    needed = set(map(folded, names)) & set().union(*scores.values())
    lacking = [task for task, own in scores.items() if own and not needed <= own]
    return lacking if len(lacking) < len(scores) else []


def _notes_on(runs: Sequence[HarnessRun], files: HarnessFiles) -> Iterator[str]:
    for run in runs:
        blanks = sum(not result.scores for result in run.results)
        if run.ending is not None or blanks:
            state = "has finished" if run.ending is None else f"has not finished, and {run.ending}"
            yield f'The run of "{run.model}" in {run.path} {state}. Blank samples: {blanks:,} of {len(run.results):,}.'
    if replaced := len(files.inspect) + len(files.samples) - len(runs):
        yield f"Logs that were left out, since a later run replaces them: {replaced:,}."
    yield from (f"{path} {_NO_SAMPLES}, and is left out." for path in files.lone_results)


class HarnessLogs(Frame):
    """As the commands read them. A task that lacks a score which is among the `names` is left out."""

    def __init__(self, files: HarnessFiles, names: Sequence[str] = ()) -> None:
        runs = runs_that_count([*map(read_inspect_log, files.inspect), *map(read_lm_eval_samples, files.samples)])
        if not runs:
            raise InputError(f"{files.lone_results[0]} {_NO_SAMPLES}. Run it again with that.")
        lacking = _tasks_that_lack_a_score(runs, names)
        self.table = _table_of([run for run in runs if run.task not in lacking])
        super().__init__(self.table)
        self.place, self.notes = "The table of the harness's logs", list(_notes_on(runs, files))
        if lacking:
            self.notes.append(f"Tasks that lack a score of the question are left out: {first_few(lacking, 10)}.")

    def locate(self, row: int) -> str:
        return f"arm {self.table['arm'][row].as_py()!r} on item {self.table['item'][row].as_py()!r}"


def from_harness(path: PathLike | Sequence[PathLike]) -> Any:
    """The logs of Inspect or of lm-evaluation-harness, as a `pyarrow.Table` that `decide` and `from_data` take.

    It has a row for each sample, with `arm`, `item`, `epoch`, `task` and a column for each score. A score that is right
    or wrong is a Boolean. A sample that failed, or that an unfinished run still lacks, has blanks, and its `error`.
    Inspect's logs need the extra `inspect`, and also give `total_time`, `total_tokens` and any `total_cost`.

    Args:
        path: A file, a folder or a pattern such as "logs/*.eval", or a list of those.

    Examples:
        >>> import pathlib, cbai_opt as cb
        >>> pathlib.Path("results/small").mkdir(parents=True)
        >>> _ = pathlib.Path("results/small/samples_sums.jsonl").write_text('{"doc_id": 0, "acc": 1.0}')
        >>> cb.from_harness("results").to_pylist()
        [{'arm': 'small', 'item': 0, 'epoch': 1, 'task': 'sums', 'acc': True}]
    """
    paths: list[Any] = list(path) if isinstance(path, list | tuple) else [path]
    if not paths or not all(isinstance(each, str | os.PathLike) for each in paths):
        raise InputError(f"path is {path!r:.60}. Give a file, a folder or a pattern, or a list of those.")
    files = harness_files(paths)
    if files is None:
        raise InputError(
            f"{os.fspath(paths[0])} has no log of a harness. Give Inspect's .eval or .json files, or the "
            "samples_*.jsonl that lm-evaluation-harness writes with --log_samples, or their folder."
        )
    return HarnessLogs(files).table
