"""What the calls have returned: checked, added up, and put in the order of the items."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ... import _checks as checks
from ..._checks import Floats
from ..._errors import InputError, choices
from ..._problem import Problem
from ..._stopping.data.items.grid import Grid
from ..._stopping.data.items.item_grid import ItemGrid
from ..._tables.schema import Column

Numbers = dict[str, float]  # A checked result, by column. A bool stays one.
_LAST_DIGITS = 1e-9  # A sum that is taken in another order is the same result.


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


def _as_float(value: Any) -> float:
    """NaN for what is not one number."""
    if isinstance(value, str | bytes | complex) or getattr(value, "shape", None):
        return math.nan
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


class Results:
    """A result counts only once the arm has all the items before it. So a call that returns early changes nothing.

    Args:
        problem: It has one task, and shared items.
        delta: The chance of a wrong answer that is allowed.
        columns: Those of the question, and that of the cost.
        cost: The column that says what a call cost, if there is one.
    """

    def __init__(self, problem: Problem, delta: float, columns: Mapping[str, Column], cost: str | None) -> None:
        self._delta, self._columns, self.cost = delta, columns, cost
        # Each is taken for a Boolean until it has held a number.
        self._ranges = {name: replace(column.range, is_boolean=True) for name, column in columns.items()}
        self.data = ItemGrid(self._with_ranges(problem), delta)
        self.evaluations = self.from_log = 0
        self.spent: float = 0
        self.reruns: set[tuple[int, int]] = set()
        self._early: dict[tuple[int, int], Floats] = {}
        self._given = Grid.empty(len(problem.arms), len(problem.metrics))  # The data hold only a quantile's event.

    def _with_ranges(self, problem: Problem) -> Problem:
        quantiles, named = problem.measures.quantiles, enumerate(zip(problem.metrics, problem.ranges, strict=True))
        return replace(
            problem, ranges=tuple(own if metric in quantiles else self._ranges[name] for metric, (name, own) in named)
        )

    def checked(self, result: Any) -> Numbers:
        """The values that the question reads. This changes nothing, so any thread may call it."""
        if not isinstance(result, Mapping):
            raise InputError(
                f"the result is {result!r:.60}. Return a dict, as in {{{next(iter(self._columns))!r}: 0.8}}."
            )
        numbers = {name: _checked_value(result, name, column) for name, column in self._columns.items()}
        if self.cost is not None and numbers[self.cost] < 0:
            raise InputError(f"{self.cost} is {numbers[self.cost]:g}. Return a cost of 0 or more.")
        return numbers

    def has(self, arm: int, position: int) -> bool:
        return position < self.data.grids[0].counts[arm] or (arm, position) in self._early

    def _pay_for(self, numbers: Numbers) -> None:
        self.evaluations += 1
        self.spent += 1 if self.cost is None else numbers[self.cost]

    def tell(self, arm: int, position: int, numbers: Numbers) -> None:
        self._pay_for(numbers)
        self._note_kinds(numbers)
        done, measures = self.data.grids[0].counts, self.data.problem.measures
        self._early[arm, position] = np.array([[numbers[name] for name in measures.names]], float)
        while (given := self._early.pop((arm, int(done[arm])), None)) is not None:
            self._given.append(arm, given)
            self.data.append(0, arm, measures.orient(given))

    def differing(self, arm: int, position: int, numbers: Numbers) -> list[str]:
        """The metrics in which a second result of a call is not the first."""
        first = self._early[arm, position][0] if (arm, position) in self._early else self._given.values[arm, position]
        pairs = zip(self.data.problem.metrics, first.tolist(), strict=True)
        return [name for name, value in pairs if not math.isclose(value, numbers[name], rel_tol=_LAST_DIGITS)]

    def tell_rerun(self, arm: int, position: int, numbers: Numbers) -> None:
        """It is paid for, and is compared with the first result, but it never joins the data."""
        self._pay_for(numbers)
        self.reruns.add((arm, position))
        if noisy := set(self.differing(arm, position, numbers)) - set(self.data.noisy):
            self.data = ItemGrid(self.data.problem.with_noise(sorted(noisy)), self._delta, self.data.grids)

    def _note_kinds(self, numbers: Numbers) -> None:
        """The tests depend only on whether a column has held numbers, and its remedies on whether those are 0 and 1."""
        changed = {}
        for name, value in numbers.items():
            own, is_boolean = self._ranges[name], isinstance(value, bool)
            if not own.has_values or own.is_boolean > is_boolean or own.is_binary > (value in (0, 1)):
                changed[name] = replace(
                    own.having_seen(np.array([value], float)), is_boolean=own.is_boolean and is_boolean
                )
        if changed:
            self._ranges |= changed
            self._check_ranges(numbers)
            # Other ranges make other bets, so every test begins again.
            self.data = ItemGrid(self._with_ranges(self.data.problem), self._delta, self.data.grids)

    def _check_ranges(self, numbers: Numbers) -> None:
        """On a benchmark, numbers with no range would cost the full grid, and that must not come as a surprise."""
        measures = self.data.problem.measures
        averaged = {name for metric, name in enumerate(measures.names) if metric not in measures.quantiles}
        lacking = [
            name for name, own in self._ranges.items() if name in averaged and not own.is_boolean and own.low is None
        ]
        if lacking and self.data.total is not None:
            name, value = lacking[0], numbers[lacking[0]]
            ranges = ", ".join(
                f"{each!r}: {'(0, 1)' if numbers[each] in (0, 1) else '(LOW, HIGH)'}" for each in lacking
            )
            raise InputError(
                f"{name} is {value:g}, a number with no stated range, so no arm could drop out before it has done "
                f"every item. Give ranges={{{ranges}}} if that holds every value, or return True and False. To pay "
                "for the full grid, give (-math.inf, math.inf)."
            )
