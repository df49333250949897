"""Sums whose counts rise, and whose totals never fall, may include the earlier ones."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ...._errors import InputError
from ...._report import readings as say
from ...cleaning import clean
from ...observations import Observations
from ...opening import OpenTable
from ...running_totals import earlier, in_order, only_grow, summed_by_time
from ...schema import Schema
from ..suggestion import Suggestion
from ..survey import Survey

_FEWEST_ROWS = 3


def _have_grown(rows: Observations, schema: Schema) -> bool:
    """An arm that has only just joined may have fewer rows."""
    snapshots = in_order(rows)
    if not only_grow(snapshots, schema):
        return False
    rises = np.bincount(snapshots.flat_arms, snapshots.weights > earlier(snapshots, snapshots.weights))
    return bool((rises >= _FEWEST_ROWS).sum() >= min(np.count_nonzero(rises), 2))


def _as_running_totals(time: str, table: OpenTable) -> OpenTable:
    return table.with_schema(replace(table.schema, cumulative=True, others=(time,) if time else ()))


def running_totals(survey: Survey) -> Iterator[Suggestion]:
    """In the order of a time column, or else of the rows."""
    schema, seen = survey.schema, survey.log.schema
    if not schema.has_rows_of_sums or schema.cumulative is not None:
        return
    by_time = {}
    for time in survey.others.times:
        with suppress(InputError):
            rows = clean(survey.table.source, replace(schema, others=(time,))).observations
            if len(rows.others[time][1]) > 1:
                by_time[time] = rows
    for time, rows in (by_time or {"": survey.log.observations}).items():
        if _have_grown(rows, seen) or (time and _have_grown(summed_by_time(rows, schema), seen)):
            size, change = str(schema.size), partial(_as_running_totals, time)
            yield Suggestion({"cumulative": "--cumulative"}, say.counts_rise(size), size, change, "--no-cumulative")
            return
