"""Which arms to run next on shared items. The stopping rule holds whatever is chosen here.

A row's *lead* is the mean of its contrasts in standard errors, and a term's is the greatest of its rows'. The next item
goes to the arms of the standing term that has the least lead, which is the likeliest way for the answer to be wrong.
So the best guess is good at any moment, and a weak arm is run only as far as it takes to lose to the true winner.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._budget import served_in_turn
from .._checks import Integers
from .._stopping.data.interface import TestedTerm
from .._stopping.data.items.estimates import steadied_variances
from .._stopping.data.items.item_grid import ItemGrid
from .._stopping.data.items.row_tests import Tally
from .._stopping.judge import Ruling, judge
from .._stopping.stopping_test import StoppingTest
from .._terms.rows import Row

ENDLESS = 2**62  # Items.
_FIRST_ITEMS = 2  # Every row that stands gets so many before leads count, since one shows no variance.
# A row that has few items is cheap to settle, so its lead loses this much for each factor of e by which it lags.
# An arm that lags is seldom the best, and may as well be within a limit as not, so limits lose more.
_LAG_OF_A_PAIR, _LAG_OF_A_LIMIT = 0.1, 1.0
# A look takes time for every term, so a round has an item for every few terms, and grows with the arms' items.
_LEAST_ROUND, _TERMS_AN_ITEM, _GROWTH = 4, 4, 0.03
_FIRST_BATCH = 4
_MOST_STEPS = 1_000  # In a round. A larger one takes longer steps.


class Step(NamedTuple):
    """An arm is to do the positions from `start` up to `end`."""

    task: int
    arm: int
    start: int
    end: int


class Need(NamedTuple):
    """A term that stands: its lead, and the arms of its most promising row, with the items that they all have."""

    lead: float
    task: int
    arms: tuple[int, ...]
    done: int
    halfway: float = math.inf  # The count at which that row is expected to have half of the evidence that it lacks.

    def rank_at(self, count: int) -> tuple[int, bool, float]:
        """Its place in the queue after so many items. The logarithm keeps a tie from taking all of a round."""
        growth = max(count, 1) / max(self.done, 1)
        expected = self.lead * math.sqrt(growth) if self.lead > 0 else self.lead
        return min(count, _FIRST_ITEMS), count > self.halfway, expected + math.log(growth)


class Race:
    """The choice of what to run, at one look.

    Args:
        data: The results so far.
        ruling: What the judge finds on them.
        supply: How many positions there are, if they are fewer than a benchmark has.
    """

    def __init__(self, data: ItemGrid, ruling: Ruling, supply: int = ENDLESS) -> None:
        self.ruling, self._data, self._done = ruling, data, data.counts
        self._supplies = [min(supply, tests.total or ENDLESS) for tests in data.tests]

    @classmethod
    def at(cls, data: ItemGrid, test: StoppingTest, supply: int = ENDLESS) -> "Race":
        return cls(data, judge(data.problem, data, test), supply)

    @cached_property
    def needs(self) -> list[Need]:
        """What can still be done about the terms that stand. Read it before the data grow."""
        unseen = np.argwhere(self._data.problem.available & (self._done == 0)).tolist()
        if unseen:
            return [Need(0.0, task, (arm,), 0) for task, arm in unseen]
        needs = list[Need]()
        for task, done in enumerate(self._done.tolist()):
            tally = self._data.tests[task].tally
            leads = _leads({row: tally(row) for term in self.ruling.terms[task] for row in term.listed.rows}, max(done))
            found = (self._need_of(term, task, leads, done) for term in self.ruling.standing(task))
            needs += filter(None, found)
        return needs

    def _need_of(self, term: TestedTerm, task: int, leads: dict[Row, float], done: Sequence[int]) -> Need | None:
        """None if no arm of the term has an item left."""
        options = []
        for row, finding in zip(term.listed.rows, term.findings, strict=True):
            arms = tuple({arm: None for arm, _, _ in row.entries})
            count = min([done[arm] for arm in arms])
            if count < self._supplies[task]:
                options.append((leads[row] > 0, not finding.wait, finding.log_wealth, leads[row], arms, count))
        if not options:
            return None
        looks_false, counts_now, log_wealth, lead, arms, count = max(options)
        need = Need(max(option[3] for option in options), task, arms, count)
        if not (looks_false and counts_now):
            return need
        # The log wealth grows as lead^2 / 2 does.
        return need._replace(halfway=count * (1 + (self.ruling.threshold - log_wealth) / lead / lead))

    @property
    def round_size(self) -> int:
        """The items between two looks."""
        if not self.ruling.weakest and not self.ruling.passed:  # Some arms have no result yet.
            return len(self.needs)
        is_near_a_stop = all(need.halfway < need.done + 2 for need in self.needs)
        sizes = sum(map(len, self.ruling.terms)) // _TERMS_AN_ITEM, int(_GROWTH * self._done.max())
        return max(1 if is_near_a_stop else _LEAST_ROUND, *sizes)

    def steps(self, asked: Integers, size: int, batch: int = 1, most_ahead: int = ENDLESS) -> list[Step]:
        """About `size` more items, the most urgent first.

        Args:
            asked: [task, arm]: the positions that are done, or are under way.
            size: The last step may go past it.
            batch: A step has so many items, once that no more than doubles its arms'.
            most_ahead: An arm is passed over if so many of its results are awaited.
        """
        planned, is_free = asked.tolist(), (asked - self._done < most_ahead).tolist()
        steps, stride = list[Step](), 1 + size // _MOST_STEPS

        def count_of(need: Need) -> int:
            return int(min([planned[need.task][arm] for arm in need.arms]))

        queue = [(need.rank_at(count_of(need)), number) for number, need in enumerate(self.needs)]
        heapq.heapify(queue)
        while queue and size > 0:
            rank, number = heapq.heappop(queue)
            need = self.needs[number]
            task, count = need.task, count_of(need)
            laggards = [arm for arm in need.arms if planned[task][arm] == count]
            if count >= self._supplies[task] or not all(is_free[task][arm] for arm in laggards):
                continue
            if rank == need.rank_at(count):  # Otherwise other terms have taken its arms further since.
                end = min(count + max(stride, min(batch, max(count, _FIRST_BATCH))), self._supplies[task])
                for arm in laggards:
                    steps.append(Step(task, arm, count, end))
                    planned[task][arm], size = end, size - (end - count)
            heapq.heappush(queue, (need.rank_at(count_of(need)), number))
        return steps

    def next_batch(self, size: int) -> Integers:
        """[task, arm]: how many more items each arm is to do, where a whole batch is chosen before the next look."""
        batch, steps = np.zeros_like(self._done), self.steps(self._done, size)
        wanted = np.array([step.end - step.start for step in steps], np.int64)
        for step, items in zip(steps, served_in_turn(wanted, size), strict=True):
            batch[step.task, step.arm] += items
        return batch


def _leads(tallies: dict[Row, Tally], most: int) -> dict[Row, float]:
    """Rows of one metric and one length pool their variances. On a benchmark, the items that are done are no error."""
    alike, leads = defaultdict(list), dict.fromkeys(tallies, 0.0)
    for row, tally in tallies.items():
        if tally.contrasts.are_known and tally.contrasts.count:
            alike[row.entries[0][1], len(row.entries)].append(row)
    for (_, length), rows in alike.items():
        own = [(tallies[row].contrasts, tallies[row].total or math.inf) for row in rows]
        counts, means, scatters, totals = np.array([(each.count, each.mean, each.scatter, n) for each, n in own]).T
        errors = np.sqrt(steadied_variances(counts, scatters) * np.maximum(1 - counts / totals, 0) / counts)
        # With no variance yet, each item counts as a coin that fell one way.
        found = np.divide(means, errors, out=np.sign(means) * np.sqrt(counts), where=errors > 0)
        found -= (_LAG_OF_A_PAIR if length > 1 else _LAG_OF_A_LIMIT) * np.log(most / counts)
        leads |= zip(rows, found.tolist(), strict=True)
    return leads
