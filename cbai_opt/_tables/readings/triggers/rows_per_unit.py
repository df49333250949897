"""If an arm changes how many rows a unit has, it can be better per row, and worse per unit."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...._errors import flag
from ...._report import readings as say
from ...._stopping.data.moments.central import DENOMINATOR
from ...opening import OpenTable
from ...schema import Measure
from ..suggestion import Suggestion
from ..survey import Survey
from ..variation import Cells


def _as_total(measure: Measure, rows: float, unit: str, table: OpenTable) -> OpenTable:
    """A unit has so many `rows` on average, so a margin or a tolerance grows by that factor."""
    own = {each.key: each for each in table.schema.measures}
    if measure.key not in own:  # The table of the metrics that are only reported.
        return table.with_unit(unit)
    total = replace(own[measure.key], formula=replace(measure.formula, is_total=True))
    asked = table.asked.with_objective(measure.key, total.key, rows)
    measures = [each for each in (own | {total.key: total}).values() if each.event or each.key in asked.averaged]
    return table._replace(asked=asked, schema=replace(table.schema, measures=tuple(measures))).with_unit(unit)


def rows_per_unit(survey: Survey) -> Iterator[Suggestion]:
    schema, goals = survey.schema, {goal.column: goal for goal in survey.table.asked.goals}
    for number, measure in enumerate(schema.measures if "unit" in schema.keys else ()):
        name, (unit,) = measure.key, schema.keys["unit"]
        if name not in goals or not measure.formula.is_plain or measure.is_per_row or f"sum({name})" in goals:
            continue
        rows = Cells.of_quantity(survey.summary, number, DENOMINATOR)
        if rows.arms_differ:
            option = "--maximize" if goals[name].maximizes else "--minimize"
            found = {"unit": flag("--unit", unit)} if "unit" in schema.found else {}
            yield Suggestion(
                found | {name: flag(option, f"sum({name})")},
                say.rows_per_unit_differ(name, unit),
                unit,
                partial(_as_total, measure, float(np.average(rows.means, weights=rows.counts)), unit),
                denial=flag(option, f"per_row({name})"),
            )
