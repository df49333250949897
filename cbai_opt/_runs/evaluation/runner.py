"""The loop of an evaluation: ask the race, call, and tell the results."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..._errors import InputError
from ..._progress import Progress
from ..._report import status as say
from ..._report.arms import answers_in_words
from ..._report.standings import LEADING, NEEDED
from ..._sampling.race import Race
from ..._stopping.standings import standings_of
from ..._stopping.stopping_test import StoppingTest
from .calls import CallPool, Pair
from .journal import Journal
from .reruns import deciding_calls
from .results import Numbers, Results

_AHEAD = 4  # For each job, an arm may have this many results that wait for a slow call before them.


class Runner:
    """Calls `run` as the race asks.

    Args:
        run: The user's function.
        arms: What it takes, by name.
        items: Likewise, in their random order.
        results: What has come in.
        log: Where it is kept.
        test: When to stop.
        budget: In the units of `results.spent`.
        most_reruns: How many calls may be run again, to see whether their results are fixed.
    """

    def __init__(
        self,
        run: Callable[[Any, Any], Any],
        arms: Mapping[str, Any],
        items: Mapping[str, Any],
        results: Results,
        log: Journal,
        test: StoppingTest,
        budget: float,
        most_reruns: int,
    ) -> None:
        self._run = run
        self._arms = list(arms.items())
        self._items = list(items.items())
        self._results = results
        self._race: Race | None = None
        self._test = test
        self._log = log
        self._budget = budget
        self._reruns_left = most_reruns

    def finish(self, n_jobs: int) -> None:
        """Go on from the log, until the answer is known, the budget is spent, or nothing is left to run."""
        self._resume()
        with CallPool(self._call, n_jobs) as calls, Progress(self._in_words) as progress:
            self._ask_call_and_tell(calls, progress)
            while self._finds_noise(calls):
                self._ask_call_and_tell(calls, progress)

    def _resume(self) -> None:
        """Take in the log. Arms that this call lacks are passed over, and a rejected result gets another chance."""
        arms = {name: arm for arm, (name, _) in enumerate(self._arms)}
        positions = {name: position for position, (name, _) in enumerate(self._items)}
        for entry in sorted(self._log.entries(), key=lambda entry: (entry.is_rerun, entry.was_rejected)):
            place = f"Line {entry.line} of {self._log.path}, for arm {entry.arm!r} on item {entry.item!r}"
            if entry.item not in positions:
                raise InputError(f"{place}: there is no such item. Remove that line, or give another log.")
            if entry.arm not in arms or self._results.has(arms[entry.arm], positions[entry.item]) != entry.is_rerun:
                continue
            try:
                numbers = self._results.checked(entry.result)
            except InputError as error:
                if entry.was_rejected or entry.is_rerun:
                    continue
                raise InputError(f"{place}: {error} Remove that line to run it again.") from None
            if entry.was_rejected:  # So that `decide` reads it too.
                self._log.append(entry.arm, entry.item, positions[entry.item], {**entry.result, **numbers})
            tell = self._results.tell_rerun if entry.is_rerun else self._results.tell
            tell(arms[entry.arm], positions[entry.item], numbers)
            self._results.from_log += 1
            self._reruns_left -= entry.is_rerun and entry.had_these_arms

    def race(self) -> Race:
        """As of all the results that have come in."""
        if self._race is None:
            self._race = Race.at(self._results.data, self._test, len(self._items))
        return self._race

    def _ask_call_and_tell(self, calls: CallPool, progress: Progress) -> None:
        """Keep every job busy with the race's next calls, until there is none to start and none to wait for."""
        queue, asked = deque[Pair](), self._results.data.counts
        while True:
            while len(calls) < calls.n_jobs and self._can_pay(len(calls)):
                if queue:
                    calls.start(queue.popleft())
                    continue
                asked = np.maximum(asked, self._results.data.counts)
                targets = self.race().next_round(asked, most_ahead=_AHEAD * calls.n_jobs)
                if (targets == asked).all():
                    break
                queue.extend(self._pairs(asked[0], targets[0]))
                asked = targets
            if not len(calls):
                return
            for pair, numbers in calls.finished():
                self._results.tell(*pair, numbers)
            self._race = None
            progress.update()

    def reruns_due(self) -> list[Pair]:
        """The calls that have to give the same results again before there is a stop."""
        if self._reruns_left <= 0:
            return []
        deciding = deciding_calls(self._results.data, self.race().ruling, self._test)
        return [pair for pair in deciding if pair not in self._results.reruns][: self._reruns_left]

    def _finds_noise(self, calls: CallPool) -> bool:
        """Make those calls, until one differs in some metric or the budget is spent."""
        queue, before = deque(self.reruns_due()), self._results.data
        while True:
            while queue and len(calls) < calls.n_jobs and self._can_pay(len(calls)) and self._results.data is before:
                calls.start(queue.popleft())
                self._reruns_left -= 1
            if not len(calls):
                return self._results.data is not before
            for pair, numbers in calls.finished():
                self._results.tell_rerun(*pair, numbers)
            self._race = None

    def _pairs(self, asked: Any, targets: Any) -> list[Pair]:
        """Those of a round that the log did not hold, item by item."""
        arms = np.flatnonzero(targets > asked).tolist()
        pairs = [(arm, position) for arm in arms for position in range(asked[arm], targets[arm])]
        return sorted((pair for pair in pairs if not self._results.has(*pair)), key=lambda pair: pair[1])

    def _can_pay(self, in_flight: int) -> bool:
        if self._results.cost is None:
            return self._results.spent + in_flight + 1 <= self._budget
        return self._results.spent < self._budget

    def _call(self, arm: int, position: int) -> Numbers:
        """This runs on a worker's thread, so that a result is logged even while the main one is being interrupted."""
        (arm_name, given_arm), (item_name, given_item) = self._arms[arm], self._items[position]
        place = f"arm {arm_name!r} on item {item_name!r}"
        try:
            result = self._run(given_arm, given_item)
        except Exception as error:
            error.add_note(f"That was in the call for {place}.")
            raise
        try:
            numbers = self._results.checked(result)
        except InputError as error:
            self._log.append_rejected(arm_name, item_name, result)
            raise InputError(f"For {place}, {error}") from None
        if self._results.has(arm, position):
            self._log.append_rerun(
                arm_name, item_name, {**result, **numbers}, self._results.differing(arm, position, numbers)
            )
        else:
            self._log.append(arm_name, item_name, position, {**result, **numbers})
        return numbers

    def _in_words(self) -> str:
        results, problem, ruling = self._results, self._results.data.problem, self.race().ruling
        contending = sum(standing in (LEADING, NEEDED) for standing in standings_of(problem, ruling, 0, False))
        leading = answers_in_words(problem, ruling.answers) if results.data.counts.all() else None
        most = len(self._arms) * len(self._items)
        return say.progress(
            results.evaluations, most, results.spent, results.cost, contending, len(self._arms), leading
        )
