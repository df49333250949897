"""What the calls have returned: added up, and put in the order of the items."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from ..._checks import Floats
from ..._errors import InputError
from ..._problem import Problem
from ..._ranges import Range
from ..._stopping.data.items.columns import GridColumns
from ..._stopping.data.items.grid import Grid
from ..._stopping.data.items.item_grid import ItemGrid
from ..._tables.grouping import means_by
from ..._tables.schema import ratios_among
from ..findings import Spending
from .order import Order
from .scores import Numbers, Scores

_LAST_DIGITS = 1e-9  # A sum that is taken in another order is the same result.


class Results:
    """A result counts only once the arm has all the slots before it, and all those of its position.

    So a call that returns early changes nothing.

    Args:
        problem: It has one task, and shared items.
        delta: The chance of a wrong answer that is allowed.
        scores: How results are read.
        order: Of the items.

    Attributes:
        given: [arm, slot, column]: the results that count, as they were returned.
        reruns: The arm and the slot of each call that was made again,
        failed: and of each that first got the scores of a failure.
    """

    def __init__(self, problem: Problem, delta: float, scores: Scores, order: Order) -> None:
        self._delta, self._scores, self._order = delta, scores, order
        # Each is taken for a Boolean until it has held a number.
        self._ranges = {name: replace(column.range, is_boolean=True) for name, column in scores.columns.items()}
        self._begin(self._with_ranges(problem))
        self.evaluations = self.from_log = 0
        self.spent: float = 0
        self.reruns: set[tuple[int, int]] = set()
        self.failed: set[tuple[int, int]] = set()
        self._failures = Counter[int]()
        self._first_error: str | None = None
        self._early: dict[tuple[int, int], Numbers] = {}

    def _begin(self, problem: Problem) -> None:
        shape = len(problem.arms), len(GridColumns(problem).names)
        self.data = ItemGrid(problem, self._delta, [Grid.empty(*shape, self._order.sizes)])
        self.given = Grid.empty(*shape)

    def _with_ranges(self, problem: Problem) -> Problem:
        assert problem.items is not None
        ratios = ratios_among(self._scores.formulas or {}, self._ranges)
        known = self._ranges | {ratio.name: Range() for ratio in ratios}
        ranges = [known[name] for name in problem.metrics]
        for metric in problem.measures.quantiles:
            ranges[metric] = problem.ranges[metric]
        return replace(problem, ranges=tuple(ranges), items=problem.items._replace(ratios=ratios))

    @property
    def spending(self) -> Spending:
        failures = {self.data.problem.arms[arm]: count for arm, count in sorted(self._failures.items())}
        figures = self.evaluations, self.from_log, self.spent, self._scores.cost, len(self.reruns)
        return Spending(*figures, failures, self._first_error)

    def has(self, arm: int, slot: int) -> bool:
        return slot < self.given.counts[arm] or (arm, slot) in self._early

    def _pay_for(self, arm: int, numbers: Numbers, error: str | None) -> None:
        self.evaluations += 1
        self.spent += 1 if self._scores.cost is None else numbers[self._scores.cost]
        if error is not None:
            self._failures[arm] += 1
            self._first_error = self._first_error or error

    def tell(self, arm: int, slot: int, numbers: Numbers, error: str | None = None) -> None:
        """`error` is that of a call which failed, and got the scores that were given for that."""
        if not self.evaluations:  # The first result has shown which metrics are ratios.
            self._begin(self._with_ranges(self.data.problem))
        self._pay_for(arm, numbers, error)
        # A 0 or a 1 in the scores of a failure does not show that a metric is other than true or false.
        self._note_kinds({name: bool(own) if error and own in (0, 1) else own for name, own in numbers.items()})
        self._early[arm, slot] = numbers
        if error is not None:
            self.failed.add((arm, slot))
        done = self.data.grids[0].counts
        while done[arm] < self._order.length:
            slots = self._order.slots(done.item(arm), done.item(arm) + 1)
            if not all((arm, own) in self._early for own in reversed(slots)):
                break
            self._take_in(arm, slots)

    def _take_in(self, arm: int, slots: range) -> None:
        """Those of one position. They leave `_early` last, since other threads ask what is in."""
        columns = self.data.columns
        given: Floats = np.array([[self._early[arm, slot][name] for name in columns.names] for slot in slots], float)
        self.given.append(arm, given)
        oriented = columns.oriented(given)
        if len(slots) > 1:
            width = len(columns.names)
            oriented = means_by(np.tile(np.arange(width), len(slots)), width, oriented.ravel())[None]
        self.data.append(0, arm, oriented)
        for slot in slots:
            del self._early[arm, slot]

    def differing(self, arm: int, slot: int, numbers: Numbers) -> list[str]:
        """The columns in which a second result of a call is not the first."""
        names = self.data.columns.names
        first = self._early.get((arm, slot)) or dict(zip(names, self.given.values[arm, slot].tolist(), strict=True))
        differ = (name for name in names if not math.isclose(first[name], numbers[name], rel_tol=_LAST_DIGITS))
        return list(dict.fromkeys(differ))

    def tell_rerun(self, arm: int, slot: int, numbers: Numbers, error: str | None = None) -> None:
        """It is paid for, and is compared with the first result, but it never joins the data."""
        self._pay_for(arm, numbers, error)
        self.reruns.add((arm, slot))
        problem = self.data.problem.with_noise(sorted(self.differing(arm, slot, numbers)))
        if problem.items is not None and problem.items.noisy != self.data.items.noisy:
            self.data = ItemGrid(problem, self._delta, self.data.grids)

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
            # Other ranges make other bets, so every test begins again.
            self.data = ItemGrid(self._with_ranges(self.data.problem), self._delta, self.data.grids)
            self._check_ranges(numbers)

    def _check_ranges(self, numbers: Numbers) -> None:
        """On a benchmark, numbers with no range would cost the full grid, and that must not come as a surprise."""
        lacking = [name for name in self.data.columns.open_ended if self._ranges[name].low is None]
        if lacking and self.data.items.total is not None:
            name, value = lacking[0], numbers[lacking[0]]
            ranges = ", ".join(
                f"{each!r}: {'(0, 1)' if numbers[each] in (0, 1) else '(LOW, HIGH)'}" for each in lacking
            )
            raise InputError(
                f"{name} is {value:g}, a number with no stated range, so no arm could drop out before it has done "
                f"every item. Give ranges={{{ranges}}} if that holds every value, or return True and False. To pay "
                "for the full grid, give (-math.inf, math.inf)."
            )
