"""The triggers. Each is a function from a `Survey` to its `Suggestion`s, and has a file of its own."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from ...._errors import InputError
from ..suggestion import Suggestion
from ..survey import Rereader, Survey
from .covariates import covariates
from .overdispersion import overdispersion
from .periods import periods
from .rows_per_unit import rows_per_unit
from .running_totals import running_totals
from .units import units

Trigger = Callable[[Survey], Iterator[Suggestion]]

OF_ROWS: Sequence[Trigger] = (running_totals, units)  # They say what a row is, so later ones see the table as so read.
OF_ESTIMATES: Sequence[Trigger] = (periods, overdispersion, covariates, rows_per_unit)


def suggested_by(triggers: Sequence[Trigger], survey: Survey) -> list[Suggestion]:
    return [each for trigger in triggers for each in trigger(survey) if each.column not in survey.others.ignored]


def survey_of(rereader: Rereader) -> tuple[Survey, list[Suggestion]]:
    """What is suggested about the rows, and the table as so read, as far as it can be."""
    survey, found = Survey(rereader, ()), list[Suggestion]()
    for trigger in OF_ROWS:
        if more := suggested_by([trigger], survey):
            found += more
            with suppress(InputError):
                survey = Survey(rereader, found)
    return survey, found
