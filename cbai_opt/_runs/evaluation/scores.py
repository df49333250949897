"""What one result of `run` has to hold, and the numbers that are read from it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ... import _checks as checks
from ..._errors import InputError, choices
from ..._tables.asking import Asked
from ..._tables.columns import by_name, stated_range
from ..._tables.formulas import sides_of
from ..._tables.schema import Column, Formula
from .journal import OWN_KEYS

Numbers = dict[str, float]  # A checked result, by column. A bool stays one.


def _as_float(value: Any) -> float:
    """NaN for what is not one number."""
    if isinstance(value, str | bytes | complex) or getattr(value, "shape", None):
        return math.nan
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _checked_value(result: Mapping[str, Any], name: str, column: Column) -> float:
    """A result's value of one column: a finite number within its range, or a bool."""
    if name not in result:
        known = choices(name, map(str, result)) if result else ""
        raise InputError(f"the result has no {name!r}. Return it, or name another metric. {known}".strip())
    value = result[name]
    number: float = bool(value) if isinstance(value, bool | np.bool_) else _as_float(value)
    if not abs(number) <= checks.LARGEST_MAGNITUDE:
        raise InputError(f"{name} is {value!r:.60}. Return a finite number: a failure needs a score too, such as 0.")
    low, high = column.range.stated_ends
    if not low <= number <= high:
        raise InputError(f"{name} is {number:.10g}, outside its range of {low:g} to {high:g}. Widen it, or mend run.")
    column.check_sign(name, number)
    return number


class Scores:
    """Any thread may use it.

    Args:
        asked: The question.
        cost: The metric that says what a call cost, if there is one.
        ranges: As the user gave them.

    Attributes:
        columns: All that a result might be read for. The first one shows whether a name such as a/b is a ratio.
        formulas: By metric, once it has.
    """

    def __init__(self, asked: Asked, cost: str | None, ranges: Mapping[str, Any] | None) -> None:
        if cost is not None and not isinstance(cost, str):
            raise InputError(f'cost is {cost!r:.60}. Give the name of a metric that run returns, as in cost="dollars".')
        self._asked, self.cost = asked, cost
        self._metrics = list(dict.fromkeys([*asked.columns, *filter(None, [cost])]))
        self.formulas: dict[str, Formula] | None = None
        sides = [side for name in asked.columns for pair in sides_of(name) for side in pair]
        names = list(dict.fromkeys([*self._metrics, *sides]))
        _check_none_is_reserved(self._metrics)
        stated, per_cents = by_name(ranges, names, "ranges"), asked.per_cents
        self.columns = {
            name: Column(stated_range(name, stated.get(name), None), per_cent_in=per_cents.get(name)) for name in names
        }
        for name, column in self.columns.items():
            column.check_sign(name, column.range.ends[0])

    def named(self, result: Any) -> Mapping[str, Any]:
        """A bare number is the one metric."""
        if isinstance(result, Mapping):
            return result
        if len(self._metrics) == 1 and (isinstance(result, float) or not math.isnan(_as_float(result))):
            return {self._metrics[0]: result}
        example = ", ".join(f"{name!r}: 0.8" for name in self._metrics)
        raise InputError(f"the result is {result!r:.60}. Return a dict, as in {{{example}}}.")

    def _formula(self, name: str, result: Mapping[str, Any]) -> Formula:
        """A key of that very name wins. If one side is a key, the error is about the other."""
        readings = [pair for pair in sides_of(name) if any(side in result for side in pair)]
        if name in result or name == self.cost or not readings:
            return Formula(name)
        formula = Formula(*max(readings, key=lambda pair: all(side in result for side in pair)))
        _check_none_is_reserved(formula.columns)
        if self.columns[name].range.low is not None:
            raise InputError(f"{name} is a ratio, which has no range. Give those of {' and '.join(formula.columns)}.")
        if any(each.level is not None and each.column == name for each in self._asked.statements):
            raise InputError(f"{name} is a ratio of means, which has no percentile. Return each call's own ratio.")
        return formula

    def checked(self, result: Any) -> Numbers:
        """The values that the question reads."""
        named = self.named(result)
        formulas = self.formulas or {name: self._formula(name, named) for name in self._metrics}
        read = dict.fromkeys(column for formula in formulas.values() for column in formula.columns)
        numbers = {name: _checked_value(named, name, self.columns[name]) for name in read}
        if self.cost is not None and numbers[self.cost] < 0:
            raise InputError(f"{self.cost} is {numbers[self.cost]:g}. Return a cost of 0 or more.")
        for name, formula in formulas.items():
            if formula.denominator is not None and numbers[formula.denominator] < 0:
                raise InputError(
                    f"{formula.denominator} is {numbers[formula.denominator]:g}. Return 0 or more, since it is the "
                    f"denominator of {name}."
                )
        self.formulas = formulas
        return numbers


def _check_none_is_reserved(names: list[str]) -> None:
    for name in names:
        if name in OWN_KEYS:
            raise InputError(f"A metric is called {name!r}, which the log uses for itself. Give it another name.")
