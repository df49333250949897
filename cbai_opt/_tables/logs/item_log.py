"""A log of arms that were run on the same items, such as a harness writes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..._checks import Flags
from ..._guarantee import Assumes, assume
from ..._problem import Problem
from ..._questions.inquiry import Selected
from ..._report import holdups, notes
from ..._stopping.data.interface import Caveats, Data
from ..._stopping.data.items.item_grid import ItemGrid
from ..._stopping.judge import Ruling, judge
from ..._stopping.stopping_test import StoppingTest
from ..names import own_column
from ..observations import Observations, joined_observations
from ..schema import ratios_among
from . import item_order, item_repeats
from .item_calls import Calls, calls_in, grid_of
from .log import Log

_MOST_VALUES = 200  # Of a column, for each to be judged alone.


def _on_arms_apart(problem: Problem, data: ItemGrid, ruling: Ruling) -> Iterator[str]:
    """Where the weakest term compares arms that were run on different items."""
    task, term = ruling.weakest or (0, None)
    for row in term.rows if term else ():
        arms = list(dict.fromkeys(problem.arms[arm] for arm, _, _ in row.entries))
        contrasts = data.tests[task].tally(row).contrasts
        if len(arms) > 1 and contrasts.are_known and not contrasts.count:
            yield holdups.no_item_in_common(arms)


class ItemLog(Log):
    """Rows that each name their item. Their order matters, so they are kept as they are."""

    def _condensed(self, parts: Sequence[Observations]) -> Observations:
        return joined_observations(parts)

    @cached_property
    def _is_of_evaluate(self) -> bool:
        return item_order.is_of_evaluate(self.observations)

    @cached_property
    def calls(self) -> list[Calls]:
        """By task."""
        rows = self.observations
        return [calls_in(rows, self.schema, task, self._is_of_evaluate) for task in range(len(rows.tasks))]

    @cached_property
    def _repeats(self) -> item_repeats.Repeats:
        return item_repeats.repeats_in(self.observations)

    def check(self) -> None:
        _ = self.calls

    def applied_to(self, problem: Problem) -> Problem:
        """Repeats that differ show that there is no benchmark of fixed outcomes."""
        assert problem.items is not None
        schema, items, problem = self.schema, problem.items, super().applied_to(problem)
        total = None if self._repeats.differ else schema.total_items
        formulas = {each.formula.name: each.formula for each in schema.measures}
        ratios = ratios_among(formulas, {name: own.range for name, own in schema.columns.items()})
        items = items._replace(total=total, has_units="unit" in schema.keys, ratios=ratios)
        return replace(problem, items=items).with_noise(schema.noisy)

    def _notes(self, problem: Problem) -> Iterator[str]:
        items = sum(calls.items for calls in self.calls) if len(self.observations) else 0
        yield notes.read_items(len(self.observations), items, len(self._repeats.sizes))
        yield from super()._notes(problem)
        if self._repeats.differ and self.schema.total_items is not None:
            yield notes.NO_FIXED_OUTCOMES

    @property
    def _trusted_from(self) -> float:
        """A harness takes a benchmark in its own order, in which the first items say nothing of the rest."""
        schema = self.schema
        if schema.total_items is None or schema.shuffled or self._is_of_evaluate:
            return 0
        # Bets on a benchmark read the order even when all its items are in. Those for items like these do not.
        return schema.total_items if self._repeats.differ else math.inf

    @property
    def dropping(self) -> list[str]:
        return [name for name, column in self.schema.columns.items() if column.drops_blanks]

    def data(self, problem: Problem, test: StoppingTest) -> ItemGrid:
        grids = [grid_of(calls, problem, self.dropping) for calls in self.calls]
        return ItemGrid(problem, test.delta, grids, self._trusted_from)

    def caveats(self, problem: Problem, data: Data, ruling: Ruling, test: StoppingTest) -> Caveats:
        assert isinstance(data, ItemGrid)
        schema, assumptions, advice, doubts = self.schema, [], list(self._on_lost_calls()), []
        advice += _on_arms_apart(problem, data, ruling)
        if schema.shuffled:
            assumptions.append(assume(Assumes.RANDOM_ORDER))
        if any(grid.gaps[available].any() for grid, available in zip(data.grids, problem.available, strict=True)):
            assumptions.append(assume(Assumes.SKIPPED_FOR_GOOD))
        assumptions.append(assume(Assumes.LOGGED_REGARDLESS))
        if self._trusted_from > 0 and not data.has_done(schema.total_items or 0):
            advice.append(holdups.ORDER_IS_NOT_RANDOM)
        if self._repeats.differ and schema.epochs is None:
            # An average that is taken again at each look is no martingale.
            sizes = self._repeats.sizes
            doubts.append(holdups.repeats_differ(int(sizes.max()) if np.median(sizes) == sizes.max() else None))
        own = Caveats(list(self._on_keys(problem, test)), advice, doubts, assumptions)
        return own + super().caveats(problem, data, ruling, test)

    def _on_blanks(self, columns: Sequence[str], change_the_answer: bool) -> str:
        rows = int((~self.observations.recording(self.blank_columns(dropped=False))).sum())
        return holdups.on_blank_results(rows, columns, change_the_answer)

    def _on_lost_calls(self) -> Iterator[str]:
        columns, lost = self.schema.columns, np.sum([calls.lost for calls in self.calls], axis=0)
        unstated = [own_column(name) for name, own in columns.items() if own.meaning is None and not own.drops_blanks]
        if unstated and lost.any():
            yield holdups.on_lost_calls(
                self.observations.arms[lost.argmax()], lost.max(), list(dict.fromkeys(unstated))
            )

    def _on_keys(self, problem: Problem, test: StoppingTest) -> Iterator[str]:
        """A holdup that names a column which tells the repeats apart, and shows that they are other items or arms."""
        rows, total, keys = self.observations, self.schema.total_items, self.schema.keys
        columns = item_repeats.telling_apart(rows) if self._repeats.sizes.max(initial=0) > 1 else {}
        for name, (codes, _) in columns.items():
            if total is not None and total in item_repeats.item_counts(rows, codes) - item_repeats.item_counts(rows):
                yield holdups.key_lacks_a_column(name, total, keys["item"], keys["arm"])
                return
        for name, (codes, values) in columns.items():
            first_with: dict[Selected, str] = {}
            for code, value in enumerate(values if len(values) <= _MOST_VALUES else ()):
                if (answer := self._answer_within(codes == code, problem, test)) is not None:
                    first_with.setdefault(answer, value)
                if len(first_with) > 1:
                    yield holdups.values_disagree(name, list(first_with.values()), keys["item"], keys["arm"])
                    return

    def _answer_within(self, chosen: Flags, problem: Problem, test: StoppingTest) -> Selected | None:
        """What some of the rows would stop on by themselves: exactly if they are a whole benchmark."""
        rows, schema = self.observations.only(chosen), self.schema
        is_whole = schema.epochs is None and item_repeats.item_counts(rows) == {schema.total_items}
        # This can only hold a stop up, so here it does no harm to take the numerals 0 and 1 for Booleans.
        typed = {name: replace(own.range, is_boolean=own.range.is_binary) for name, own in schema.columns.items()}
        schema = replace(schema.with_ranges(typed), total_items=schema.total_items if is_whole else None)
        part = ItemLog(replace(schema, epochs=None, shuffled=True), (rows,))
        problem = part.applied_to(problem)
        ruling = judge(problem, part.data(problem, test), test)
        return problem.inquiry.selected(ruling.answers) if ruling.passed else None
