"""A covariate that differs between the arms may have come after assignment. Adjusting for it then makes an effect."""

from collections.abc import Iterator
from functools import partial

from ...._errors import flag
from ...._report import readings as say
from ...._stopping.data.moments.central import COVARIATE
from ...opening import OpenTable
from ..suggestion import Suggestion
from ..survey import Survey
from ..variation import Cells


def _without_covariate(key: str, table: OpenTable) -> OpenTable:
    return table.with_schema(table.schema.with_measure(key, covariate=None))


def covariates(survey: Survey) -> Iterator[Suggestion]:
    for number, measure in enumerate(survey.schema.measures):
        if measure.covariate is not None and Cells.of_quantity(survey.summary, number, COVARIATE).arms_differ:
            yield Suggestion(
                {f"covariate of {measure.key}": f"no {flag('--covariate', measure.key, measure.covariate)}"},
                say.covariate_differs(measure.covariate),
                measure.covariate,
                partial(_without_covariate, measure.key),
            )
