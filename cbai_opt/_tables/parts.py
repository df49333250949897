"""Parts of a log that was read with a time or with segments: as it stood on each day, and each segment alone."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._checks import LIMITS
from .._errors import InputError
from .logs.log import Log
from .observations import Observations
from .periods import NO_PERIOD
from .readers.labels import natural
from .reading import log_of
from .schema import BREAKDOWNS


def _by_label(log: Log, option: str) -> Iterator[tuple[int, Observations]]:
    """Each code that some row has, in order, and its rows."""
    rows = log.told
    codes = rows.labels[option][0]
    rows = replace(rows, labels={key: own for key, own in rows.labels.items() if key not in BREAKDOWNS}, unlabelled=0)
    order = np.argsort(codes, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        yield int(codes[own[0]]), rows.at(own)


def day_by_day(log: Log) -> Iterator[tuple[int, Log]]:
    """The number of each day that has rows, and the log up to its end."""
    so_far = None
    for day, rows in _by_label(log, "time"):
        so_far = log_of(log.schema, *([] if so_far is None else [so_far.told]), rows)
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
    logs = {names[code]: log_of(log.schema, rows) for code, rows in _by_label(log, "by")}
    return {name: logs[name] for name in sorted(logs, key=lambda name: (name == NO_PERIOD, natural(name)))}
