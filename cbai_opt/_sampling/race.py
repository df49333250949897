"""Which arms to run next. The stopping rule holds whatever is chosen here.

An arm is run only for a term that stands, and the terms with the least evidence go first. So the strong arms sort
themselves out early, and a weak arm is run only as far as it takes to lose to the true winner.
"""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._checks import Floats, Integers
from .._stopping.data.interface import TestedTerm
from .._stopping.data.items.item_grid import ItemGrid
from .._stopping.judge import Ruling, judge
from .._stopping.stopping_test import StoppingTest

ENDLESS = 2**62  # Items.
_SLACK = 3.0  # Nats. A round serves the terms that are within this of the weakest.
_TRAILING_SHARE = 0.3  # The others keep to this share of those terms' items, so that hopeless arms drop out early.
_GROWTH = 0.015  # A round adds one item to a row, and this share of those that it has.
_TERMS_AN_ITEM = 5  # And one more item for so many terms of each arm, since a look takes time for every term.


class Need(NamedTuple):
    """The arms of a standing term's most promising row, and how far its test has come."""

    progress: float
    task: int
    arms: tuple[int, ...]


class Race:
    """The choice of what to run, at one look.

    Args:
        data: The results so far.
        ruling: What the judge finds on them.
        supply: How many items an arm can be run on.
    """

    def __init__(self, data: ItemGrid, ruling: Ruling, supply: int) -> None:
        self.ruling, self._supply = ruling, supply
        self._means, self._done, self._available = data.means, data.counts, data.problem.available
        self._stride = 1 + sum(map(len, ruling.terms)) // (_TERMS_AN_ITEM * int(self._available.sum()))

    @classmethod
    def at(cls, data: ItemGrid, test: StoppingTest, supply: int) -> "Race":
        return cls(data, judge(data.problem, data, test), supply)

    @cached_property
    def needs(self) -> list[Need]:
        """What can still be done about the terms that stand, the most urgent first."""
        unseen = np.argwhere(self._available & (self._done == 0)).tolist()
        if unseen:
            return [Need(0.0, task, (arm,)) for task, arm in unseen]
        needs = []
        for task, can_run in enumerate((self._done < self._supply).tolist()):
            for term in self.ruling.standing(task):
                need = _need_of(term, task, self._means[task], can_run)
                if need is not None:
                    needs.append(need)
        return sorted(needs)

    def next_round(self, asked: Integers, most_ahead: int | None = None) -> Integers:
        """[task, arm]: how many items each arm will have been asked for, after one more round.

        With `most_ahead`, an arm is passed over once that many of its results are awaited.
        """
        targets = asked.copy()
        is_free = asked < self._supply
        if most_ahead is not None:
            is_free &= asked - self._done < most_ahead
        weakest, front = None, 0
        for progress, task, arms in self.needs:
            laggard = min(arms, key=asked[task].__getitem__)
            if not is_free[task, laggard]:
                continue
            count = int(asked[task, laggard])
            if weakest is None:
                weakest = progress
            if progress <= weakest + _SLACK:
                front = max(front, count)
            elif count >= _TRAILING_SHARE * front:
                continue
            for arm in arms:
                targets[task, arm] = max(targets[task, arm], self.step_from(count))
        return targets

    def step_from(self, count: int) -> int:
        """Where a round takes a row that has this many items."""
        return min(count + self._stride + int(_GROWTH * count), self._supply)

    def next_batch(self, size: int) -> Integers:
        """[task, arm]: how many more items each arm is to do, where a whole batch is chosen before the next look.

        The rows of all the terms that stand grow by the same number of items, so that none waits for a weaker one.
        """
        done = self._done
        starts = np.full(done.shape, -ENDLESS)  # By arm: the count of the furthest row that it is in.
        for _, task, arms in self.needs:
            starts[task, list(arms)] = np.maximum(starts[task, list(arms)], done[task, list(arms)].min())

        def batch_of(items: int) -> Integers:
            return np.maximum(np.minimum(starts + items, self._supply) - done, 0)

        items = bisect_right(range(size + 1), size, key=lambda items: batch_of(items).sum()) - 1  # The most that fit.
        batch = batch_of(max(items, 0))
        for task, arm in np.argwhere(batch_of(items + 1) > batch)[: size - batch.sum()]:
            batch[task, arm] += 1
        return batch


def _need_of(term: TestedTerm, task: int, means: Floats, can_run: Sequence[bool]) -> Need | None:
    """None if no arm of the term has an item left."""
    options = []
    for row, finding in zip(term.listed.rows, term.findings, strict=True):
        arms = tuple({arm: None for arm, _, _ in row.entries})
        if any(can_run[arm] for arm in arms):
            looks_false = not row.holds(means)
            options.append((looks_false, not finding.wait, finding.log_wealth, arms))
    if not options:
        return None
    _, counts_now, log_wealth, arms = max(options)
    if counts_now:
        return Need(log_wealth, task, arms)
    # A test that waits has a fixed price, which is not paid until the answer has passed the other tests.
    return Need(np.inf, task, arms)
