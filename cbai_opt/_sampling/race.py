"""Which arms to run next. The stopping rule holds whatever is chosen here.

An arm is run only for a term that stands, and the terms with the least evidence go first. So the strong arms sort
themselves out early, and a weak arm is run only as far as it takes to lose to the true winner.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._checks import Floats, Integers
from .._instance import Instance
from .._runs.paired.contrasts import PairedTest
from .._shared_items.grid import Grid
from .._stopping.judge import Ruling, TestedTerm, apply_rule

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
    """The grids of an instance's tasks, with the stopping rule and the choice of what to run.

    Args:
        instance: The question and the arms.
        grids: One for each task.
        ends: The oriented ranges [metric, low or high]. An end that is not known is infinite.
        total: The size of the benchmark, or None if the question is about items like these.
        delta: The chance of a wrong answer that is allowed.
        supply: How many items an arm can be run on.
        trusted_from: As for `PairedTest`.
    """

    def __init__(
        self,
        instance: Instance,
        grids: Sequence[Grid],
        ends: Floats,
        total: int | None,
        delta: float,
        supply: int,
        trusted_from: float = 0,
    ) -> None:
        self.instance = instance
        self.grids = grids
        self.total = total
        self.delta = delta
        self.supply = supply
        self.test = PairedTest(grids, instance._measures, ends, total, delta, trusted_from)
        self._stride = 1

    @property
    def done(self) -> Integers:
        """[task, arm]: how many items each arm has done."""
        return np.array([grid.counts for grid in self.grids])

    def set_ends(self, ends: Floats) -> None:
        """Other ranges make other bets, so every test begins again."""
        if not np.array_equal(ends, self.test.ends):
            self.test = PairedTest(
                self.grids, self.instance._measures, ends, self.total, self.delta, self.test.trusted_from
            )

    def look(self) -> Ruling:
        self.test.refresh()
        ruling = apply_rule(self.instance, self.test, self.delta)
        self._stride = 1 + sum(map(len, ruling.terms)) // (_TERMS_AN_ITEM * int(self.instance.available.sum()))
        return ruling

    def needs(self, ruling: Ruling) -> list[Need]:
        """What can still be done about the terms that stand, the most urgent first."""
        done = self.done
        unseen = np.argwhere(self.instance.available & (done == 0)).tolist()
        if unseen:
            return [Need(0.0, task, (arm,)) for task, arm in unseen]
        needs = []
        for task, can_run in enumerate((done < self.supply).tolist()):
            for term in ruling.standing(task):
                need = _need_of(term, task, ruling, can_run)
                if need is not None:
                    needs.append(need)
        return sorted(needs)

    def next_round(self, needs: Sequence[Need], asked: Integers, most_ahead: int | None = None) -> Integers:
        """[task, arm]: how many items each arm will have been asked for, after one more round.

        With `most_ahead`, an arm is passed over once that many of its results are awaited.
        """
        targets = asked.copy()
        is_free = asked < self.supply
        if most_ahead is not None:
            is_free &= asked - self.done < most_ahead
        weakest, front = None, 0
        for progress, task, arms in needs:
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
        return min(count + self._stride + int(_GROWTH * count), self.supply)


def _need_of(term: TestedTerm, task: int, ruling: Ruling, can_run: Sequence[bool]) -> Need | None:
    """None if no arm of the term has an item left."""
    options = []
    for row, finding in zip(term.listed.rows, term.findings, strict=True):
        arms = tuple({arm: None for arm, _, _ in row.entries})
        if any(can_run[arm] for arm in arms):
            looks_false = not row.holds(ruling.means[task])
            options.append((looks_false, not finding.wait, finding.log_wealth, arms))
    if not options:
        return None
    _, counts_now, log_wealth, arms = max(options)
    if counts_now:
        return Need(log_wealth, task, arms)
    # A test that waits has a fixed price, which is not paid until the answer has passed the other tests.
    return Need(np.inf, task, arms)
