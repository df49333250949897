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
from ...running_totals import earlier, snapshots_of
from ...schema import Schema
from ..suggestion import Suggestion
from ..survey import Survey

_FEWEST_ROWS = 3
_LAST_DIGITS = 1e-6  # Of a total, as exports round.


def _have_grown(snapshots: Observations, schema: Schema) -> bool:
    """An arm that has only just joined may have fewer rows."""
    rises = np.bincount(snapshots.flat_arms, snapshots.weights > earlier(snapshots, snapshots.weights))
    if (rises >= _FEWEST_ROWS).sum() < min(np.count_nonzero(rises), 2):
        return False
    for name in schema.metric_columns:
        own = snapshots.only(snapshots.recording([name]))
        totals, off = own.values[name] * own.weights, 2 * own.rounding.get(name, 0.0) * own.weights
        if schema.columns[name].range.least >= 0 and (totals + off < (1 - _LAST_DIGITS) * earlier(own, totals)).any():
            return False
    return True


def _as_running_totals(time: str, table: OpenTable) -> OpenTable:
    return table.with_schema(replace(table.schema, cumulative=True, others=(time,) if time else ()))


def running_totals(survey: Survey) -> Iterator[Suggestion]:
    """In the order of a time column, or else of the rows."""
    schema = survey.schema
    if not schema.holds_aggregates or schema.cumulative is not None or "unit" in schema.keys:
        return
    for time in survey.others.times or [""]:
        change = partial(_as_running_totals, time)
        with suppress(InputError):  # Some count falls.
            cleaned = clean(survey.table.source, change(survey.table).schema)
            if _have_grown(snapshots_of(cleaned.observations, schema), cleaned.schema):
                size = str(schema.size)
                yield Suggestion({"cumulative": "--cumulative"}, say.counts_rise(size), size, change, "--no-cumulative")
                return
