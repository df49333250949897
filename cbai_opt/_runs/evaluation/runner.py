"""The loop of an evaluation: ask the race, call, and tell the results."""

import math
from collections import deque
from collections.abc import Iterable

import numpy as np

from ..._checks import Integers
from ..._progress import Progress
from ..._report import status as say
from ..._report.arms import answers_in_words
from ..._report.standings import LEADING, NEEDED
from ..._sampling.race import Race
from ..._stopping.standings import standings_of
from ..._stopping.stopping_test import StoppingTest
from .calls import Call, Caller
from .order import Order
from .pool import CallPool
from .reruns import Pair, deciding_calls
from .results import Results

_AHEAD = 4  # For each job, an arm may have the results of this many calls wait for a slow call before them.


class Runner:
    """Calls `run` as the race asks.

    Args:
        caller: It makes a call.
        order: Of the items.
        results: What has come in.
        test: When to stop.
        budget: In the units of `results.spent`.
        most_reruns: How many calls may be run again, to see whether their results are fixed.
    """

    def __init__(
        self, caller: Caller, order: Order, results: Results, test: StoppingTest, budget: float, most_reruns: int
    ) -> None:
        self._caller, self._order, self._results, self._test = caller, order, results, test
        self._budget, self._counts_calls = budget, results.spending.cost is None
        self._reruns_left = most_reruns
        self._race, self._is_stale = Race.at(results.data, test, order.length), False

    def finish(self, n_jobs: int) -> None:
        """Go on until the answer is known, the budget is spent, or nothing is left to run."""
        with CallPool(self._caller, n_jobs) as calls, Progress(self._in_words) as progress:
            self._ask_call_and_tell(calls, progress)
            while self._finds_noise(calls):
                self._ask_call_and_tell(calls, progress)

    def race(self) -> Race:
        """As of all the results that have come in."""
        if self._is_stale:
            self._race, self._is_stale = Race.at(self._results.data, self._test, self._order.length), False
        return self._race

    def _ask_call_and_tell(self, calls: CallPool, progress: Progress) -> None:
        """Keep every job busy with the race's next calls, until there is none to start and none to wait for."""
        queue, asked = deque[Call](), self._results.data.counts
        while True:
            while len(calls) < calls.n_jobs and (room := self._room(calls)):
                if queue:
                    call = queue.popleft()
                    calls.start(call._replace(slots=call.slots[:room]))
                elif not self._plan_a_round(queue, asked, calls.n_jobs):
                    break
            if not len(calls):
                return
            for outcome in calls.finished():
                self._results.tell(*outcome)
            self._is_stale = True
            progress.update()

    def _plan_a_round(self, queue: deque[Call], asked: Integers, n_jobs: int) -> bool:
        """Add to what is queued and asked, and return whether the race had anything to ask."""
        np.maximum(asked, self._results.data.counts, out=asked)
        race, batch = self.race(), math.ceil(self._caller.batch / len(self._order.slots(0, 1)))
        steps = race.steps(asked, race.round_size, batch, most_ahead=_AHEAD * n_jobs * batch)
        for step in steps:
            asked[0, step.arm] = step.end
        pairs = ((step.arm, slot) for step in steps for slot in self._order.slots(step.start, step.end))
        queue.extend(self._batched(pair for pair in pairs if not self._results.has(*pair)))
        return bool(steps)

    def _batched(self, pairs: Iterable[Pair], is_rerun: bool = False) -> list[Call]:
        """In the order of their first slots."""
        calls, filling = [], dict[int, list[int]]()
        for arm, slot in pairs:
            if arm not in filling or len(filling[arm]) == self._caller.batch:
                filling[arm] = []
                calls.append(Call(arm, filling[arm], is_rerun))
            filling[arm].append(slot)
        return calls

    def _room(self, calls: CallPool) -> int:
        """How many slots the next call may have, within the budget."""
        left = self._budget - self._results.spent
        if self._counts_calls:
            return int(min(max(left - calls.slots, 0), self._caller.batch))
        return self._caller.batch if left > 0 else 0

    def reruns_due(self) -> list[Pair]:
        """The calls that have to give the same results again before there is a stop."""
        if self._reruns_left <= 0:
            return []
        deciding = deciding_calls(self._results, self.race().ruling, self._test)
        return [pair for pair in deciding if pair not in self._results.reruns][: self._reruns_left]

    def _finds_noise(self, calls: CallPool) -> bool:
        """Make those calls, until one differs in some metric or the budget is spent."""
        queue, before = deque(self._batched(self.reruns_due(), is_rerun=True)), self._results.data
        while True:
            while queue and len(calls) < calls.n_jobs and self._results.data is before and (room := self._room(calls)):
                call = queue.popleft()
                calls.start(call._replace(slots=call.slots[:room]))
                self._reruns_left -= len(call.slots[:room])
            if not len(calls):
                return self._results.data is not before
            for outcome in calls.finished():
                self._results.tell_rerun(*outcome)
            self._is_stale = True

    def _in_words(self) -> str:
        """As of the last look."""
        problem, ruling, paid = self._results.data.problem, self._race.ruling, self._results.spending
        contending = sum(standing in (LEADING, NEEDED) for standing in standings_of(problem, ruling, 0, False))
        leading = answers_in_words(problem, ruling.answers) if any(ruling.terms) else None
        most = len(problem.arms) * self._order.epochs * (self._order.total or math.inf)
        if self._counts_calls:
            most = min(most, self._budget)
        failed = sum(paid.failures.values())
        return say.progress(
            paid.evaluations, most, paid.spent, paid.cost, failed, contending, len(problem.arms), leading
        )
