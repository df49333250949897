"""What the calls have returned: checked, added up, and handed to the race in the order of the items."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ... import _checks as checks
from ..._checks import Floats
from ..._errors import InputError, choices
from ..._sampling.race import Race
from ..._shared_items.ranges import Span, oriented_ends
from ..._tables.columns import Column
from ..._tables.items.spans import span_of

Numbers = dict[str, float]  # A checked result, by column. A bool stays one.


def _checked_value(result: Mapping[str, Any], column: Column) -> float:
    """A result's value of one column: a finite number within its range, or a bool."""
    name = column.name
    if name not in result:
        known = choices(name, map(str, result)) if result else ""
        raise InputError(f"the result has no {name!r}. Return it, or name another metric. {known}".strip())
    value = result[name]
    if isinstance(value, bool | np.bool_):
        number: float = bool(value)
    else:
        number = _as_float(value)
    if not abs(number) <= checks.LARGEST_MAGNITUDE:
        raise InputError(f"{name} is {value!r:.60}. Return a finite number: a failure needs a score too, such as 0.")
    low, high = column.stated_ends
    if not low <= number <= high:
        raise InputError(f"{name} is {number:.10g}, outside its range of {low:g} to {high:g}. Widen it, or mend run.")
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
        race: It has one task, and an empty grid.
        columns: Those of the question, and that of the cost.
        cost: The column that says what a call cost, if there is one.
        check_signs: It refuses a negative value that the question cannot bear.
    """

    def __init__(
        self, race: Race, columns: Sequence[Column], cost: str | None, check_signs: Callable[[Numbers], None]
    ) -> None:
        self.race = race
        self.columns = columns
        self.cost = cost
        self._check_signs = check_signs
        self.counts = np.zeros(len(race.instance.arms), np.int64)  # By arm, with those that wait.
        self.spent = 0.0
        self.from_log = 0  # Of the evaluations.
        self._early: dict[tuple[int, int], Floats] = {}
        self._kinds: dict[str, set[float]] = {column.name: set() for column in columns}
        self._numeric: set[str] = set()  # The columns that have held more than Booleans.

    @property
    def evaluations(self) -> int:
        return int(self.counts.sum())

    def checked(self, result: Any) -> Numbers:
        """The values that the question reads. This changes nothing, so any thread may call it."""
        if not isinstance(result, Mapping):
            raise InputError(f"the result is {result!r:.60}. Return a dict, as in {{{self.columns[0].name!r}: 0.8}}.")
        numbers = {column.name: _checked_value(result, column) for column in self.columns}
        if self.cost is not None and numbers[self.cost] < 0:
            raise InputError(f"{self.cost} is {numbers[self.cost]:g}. Return a cost of 0 or more.")
        self._check_signs(numbers)
        return numbers

    def has(self, arm: int, position: int) -> bool:
        return position < self.race.grids[0].counts[arm] or (arm, position) in self._early

    def add(self, arm: int, position: int, numbers: Numbers) -> None:
        grid, measures = self.race.grids[0], self.race.instance._measures
        self.counts[arm] += 1
        self.spent += 1 if self.cost is None else numbers[self.cost]
        self._note_values(numbers)
        self._early[arm, position] = measures.orient(np.array([[numbers[name] for name in measures.names]], float))
        while (arm, int(grid.counts[arm])) in self._early:
            grid.append(arm, self._early.pop((arm, int(grid.counts[arm]))))

    def _note_values(self, numbers: Numbers) -> None:
        """A range depends only on whether a column has held 0, 1 or anything else, and on their types."""
        is_news = False
        for name, value in numbers.items():
            kind = float(value) if value in (0, 1) else 0.5
            if kind not in self._kinds[name] or not (isinstance(value, bool) or name in self._numeric):
                is_news = True
            self._kinds[name].add(kind)
            if not isinstance(value, bool):
                self._numeric.add(name)
        if is_news:
            self._check_ranges(numbers)
            self.race.set_ends(oriented_ends(self.race.instance._measures, self.spans))

    def _check_ranges(self, numbers: Numbers) -> None:
        """On a benchmark, numbers with no range would cost the full grid, and that must not come as a surprise."""
        measures = self.race.instance._measures
        averaged = {name for metric, name in enumerate(measures.names) if metric not in measures.quantiles}
        lacking = [c.name for c in self.columns if c.name in averaged & self._numeric and c.low is None]
        if lacking and self.race.total is not None:
            name, value = lacking[0], numbers[lacking[0]]
            ranges = ", ".join(
                f"{each!r}: {'(0, 1)' if numbers[each] in (0, 1) else '(LOW, HIGH)'}" for each in lacking
            )
            raise InputError(
                f"{name} is {value:g}, a number with no stated range, so no arm could drop out before it has done "
                f"every item. Give ranges={{{ranges}}} if that holds every value, or return True and False. To pay "
                "for the full grid, give (-math.inf, math.inf)."
            )

    @property
    def spans(self) -> list[Span]:
        spans = []
        for column in self.columns:
            typed = Column(column.name, column.low, column.high, boolean=column.name not in self._numeric)
            spans.append(span_of(typed, np.array(list(self._kinds[column.name]))))
        return spans
