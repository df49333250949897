"""Parts of a log that was read with a time or with segments: as it stood on each day, and each segment alone."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._checks import LIMITS
from .._errors import InputError
from .logs.log import Log
from .observations import Observations
from .periods import NO_PERIOD
from .readers.labels import Coded, natural
from .reading import log_of
from .schema import BREAKDOWNS


def _sorted_by(log: Log, option: str) -> tuple[Observations, list[tuple[int, slice]]]:
    """The rows in the order of their codes, and each code that some have, with where those are."""
    rows = log.told
    order = np.argsort(rows.labels[option][0], kind="stable")
    codes, starts = np.unique(rows.labels[option][0][order], return_index=True)
    # The ids' spellings are checked once, in the whole log.
    labels: dict[str, Coded] = {key: (own, []) for key, (own, _) in rows.labels.items() if key not in BREAKDOWNS}
    places = map(slice, starts, [*starts[1:], len(order)])
    return replace(rows, labels=labels, unlabelled=0).at(order), list(zip(codes.tolist(), places, strict=True))


def day_by_day(log: Log) -> Iterator[tuple[int, Log]]:
    """The number of each day that has rows, and the log up to its end. Only units have to be summed afresh."""
    (rows, days), so_far = _sorted_by(log, "time"), None
    for day, own in days:
        if so_far is None or "unit" in log.schema.keys:
            so_far = log_of(log.schema, rows.at(slice(own.stop)))
        else:
            so_far = log_of(log.schema, so_far.told, rows.at(own))
        yield day, so_far


def days_within(log: Log, horizon: int) -> int | None:
    """How many days it takes to reach a horizon, if there are later ones."""
    for day, so_far in day_by_day(log) if log.counts.sum() >= horizon else ():
        if so_far.counts.sum() >= horizon:
            return day + 1 if day + 1 < len(log.told.labels["time"][1]) else None
    return None


def segments_of(log: Log) -> dict[str, Log]:
    """By name, in order. The rows that have none are one more."""
    names = [*log.told.labels["by"][1], NO_PERIOD]
    if len(names) - 1 > LIMITS["segments"]:
        raise InputError(
            f"The column {log.schema.labels['by']!r} has {len(names) - 1:,} different values, and --by takes at most "
            f"{LIMITS['segments']:,} segments. Group them into fewer, in a column of their own."
        )
    rows, segments = _sorted_by(log, "by")
    logs = {names[code]: log_of(log.schema, rows.at(own)) for code, own in segments}
    return {name: logs[name] for name in sorted(logs, key=lambda name: (name == NO_PERIOD, natural(name)))}
