"""Which runs count, and the arm and the task that each is of. No two things may come to share a name."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

from ...._errors import InputError
from .runs import HarnessRun

_SECRET = re.compile(r"key|secret|password|auth|header|url|(^|_)token$", re.IGNORECASE)
_OF_NO_EFFECT = ("max_connections", "max_retries", "timeout", "num_concurrent", "batch_size", "device")
_LONGEST_VALUE = 30


def _grouped(runs: Iterable[HarnessRun], key: Callable[[HarnessRun], Hashable]) -> list[list[HarnessRun]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return list(groups.values())


def _differing(settings: Sequence[Mapping[str, Any]]) -> set[str]:
    keys = {key for own in settings for key in own if key not in _OF_NO_EFFECT}
    return {key for key in keys if len({repr(own.get(key)) for own in settings}) > 1}


def _with_settings(name: str, settings: Mapping[str, Any], keys: Iterable[str]) -> str:
    """A value that is long, or may be secret, is shown by a digest."""
    shown = []
    for key in sorted(keys):
        text = str(settings.get(key))
        if len(text) > _LONGEST_VALUE or _SECRET.search(key) or isinstance(settings.get(key), Mapping):
            text = f"#{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:6]}"
        shown.append(f"{key}={text}")
    return f"{name} ({', '.join(shown)})" if shown else name


def _clash(runs: Sequence[HarnessRun]) -> tuple[Any, HarnessRun, HarnessRun] | None:
    """An id that two of these runs give to different items."""
    first: dict[Any, tuple[tuple[str, ...], HarnessRun]] = {}
    for run in runs:
        for result in run.results:
            if any(result.marks):
                marks, other = first.setdefault(result.item, (result.marks, run))
                if not set(filter(None, marks)) & set(result.marks):
                    return result.item, other, run
    return None


def _with_tasks_apart(runs: Sequence[HarnessRun]) -> list[HarnessRun]:
    """A task's arguments make other tasks if they change its items, and other arms if they do not."""
    named = []
    for group in _grouped(runs, lambda run: run.task):
        keys = _differing([run.task_arguments for run in group])
        if _clash(group):
            named += [run._replace(task=_with_settings(run.task, run.task_arguments, keys)) for run in group]
        else:
            named += [run._replace(settings={**run.settings, **run.task_arguments}) for run in group]
    for item, first, second in filter(None, map(_clash, _grouped(named, lambda run: run.task))):
        raise InputError(
            f"The id {item!r} of the task {first.task!r} is one item in {first.path}, and another in {second.path}, so "
            "the models were not run on the same items. Give only logs of one data set, with ids that a shuffle keeps."
        )
    return named


def _with_arms_apart(runs: Sequence[HarnessRun]) -> list[HarnessRun]:
    """Where a model ran one task under several settings, each is an arm."""
    keys = defaultdict[str, set[str]](set)
    for group in _grouped(runs, lambda run: (run.model, run.task)):
        keys[group[0].model] |= _differing([run.settings for run in group])
    return [run._replace(model=_with_settings(run.model, run.settings, keys[run.model])) for run in runs]


def runs_that_count(runs: Iterable[HarnessRun]) -> list[HarnessRun]:
    """With their arms as `model`. A retry replaces its run, and so does any later run one that has not finished."""
    in_order = sorted(runs, key=lambda run: run.time)
    latest = [own[-1] for own in _grouped(in_order, lambda run: (run.model, run.lineage or run.path))]
    groups = _grouped(_with_arms_apart(_with_tasks_apart(latest)), lambda run: (run.model, run.task))
    kept = [run for own in groups for run in own if run.ending is None or run is own[-1]]
    return sorted(kept, key=lambda run: (run.model, run.task, run.time))
