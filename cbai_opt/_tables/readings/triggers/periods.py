"""If the split changes from day to day, and the means do too, an arm's lead may be that of its days."""

from collections.abc import Iterator
from functools import partial

from ...._errors import flag
from ...._report import readings as say
from ...opening import OpenTable
from ..suggestion import Suggestion
from ..survey import Survey

_LEVEL = 0.05


def periods(survey: Survey) -> Iterator[Suggestion]:
    if "period" in survey.schema.keys:
        return
    for time, days in survey.days.items():
        drifting = [measure for measure, cells in days.compared if cells.between_steps.is_unlikely(_LEVEL)]
        if drifting and days.split_changes:
            yield Suggestion(
                {"period": flag("--period", time)},
                say.split_and_means_change(time, [measure.key for measure in drifting]),
                time,
                partial(OpenTable.with_period, column=time),
                compared=[measure.formula.column for measure in drifting],
            )
