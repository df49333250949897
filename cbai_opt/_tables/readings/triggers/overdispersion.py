"""If the arms' differences vary far more than their samples allow, only whole days or rows are independent."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...._errors import flag
from ...._report import readings as say
from ...opening import OpenTable
from ..suggestion import Suggestion
from ..survey import Survey
from ..variation import Steps

_LEAST_INFLATION = 1.5  # Of the variance. Among many rows, less may be unlikely too.


def _as_overdispersed(time: str | None, table: OpenTable) -> OpenTable:
    table = table.with_schema(replace(table.schema, overdispersed=True))
    return table if time is None else table.with_period(time)


def _suggested(survey: Survey, steps: Steps, time: str | None) -> Iterator[Suggestion]:
    """Rows of sums are paired in their order if each has its counterparts, so that what they share cancels."""
    rows_by_arm = (steps.units > 0).sum(axis=1)
    are_paired = time is not None or all(len(set(own) - {0}) == 1 for own in rows_by_arm.tolist())
    tests = {measure: cells.interaction if are_paired else cells.within_arms for measure, cells in steps.compared}
    unlikely = {measure: test.inflation for measure, test in tests.items() if test.is_unlikely()}
    if found := {measure: inflation for measure, inflation in unlikely.items() if inflation >= _LEAST_INFLATION}:
        by_time = {} if time is None else {"period": flag("--period", time)}
        yield Suggestion(
            by_time | {"overdispersed": "--overdispersed"},
            say.differences_vary(time, [measure.key for measure in found], max(found.values())),
            time or str(survey.schema.size),
            partial(_as_overdispersed, time),
            denial="--no-overdispersed",
            compared=[measure.formula.column for measure in found],
        )


def overdispersion(survey: Survey) -> Iterator[Suggestion]:
    if survey.schema.overdispersed is not None:
        return
    for time, days in survey.days.items():
        yield from _suggested(survey, days, time)
    if survey.rows_of_sums is not None:
        yield from _suggested(survey, survey.rows_of_sums, None)
