"""What a row, and a unit, contributes to a measure. It serves arrays and the expressions of a lazy frame alike."""

from collections.abc import Mapping
from typing import Any

from .schema import Measure

Quantities = list[Any]  # The value, the denominator and the covariate. None is one that is neutral.


def of_rows(measure: Measure, values: Mapping[str, Any]) -> Quantities:
    """They are linear in the columns, so those of a row of means are the means of its observations'."""
    value, denominator = values[measure.columns[0]], measure.formula.denominator
    below = None if denominator is None else values[denominator]
    if measure.offset:
        value = value - (measure.offset if below is None else measure.offset * below)
    return [value, below, None if measure.covariate is None else values[measure.covariate]]


def of_units(measure: Measure, totals: Quantities, observations: Any) -> Quantities:
    """From the totals of each unit's rows, and their number. Unless it is a total, a metric is a mean over rows."""
    value, denominator, covariate = totals
    if measure.cap is not None:
        value = value.clip(None, measure.cap)
    if denominator is None and not measure.formula.is_total:
        denominator = observations
    return [value, denominator, None if covariate is None else covariate / observations.clip(1, None)]
