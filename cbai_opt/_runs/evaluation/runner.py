"""The loop of an evaluation: look, choose, call, and record."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..._display import figure
from ..._errors import InputError
from ..._progress import Progress
from ..._report.arms import answers_in_words
from ..paired.words import LEADING, NEEDED, standings_of
from .calls import Calls, Pair
from .log import Log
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
        budget: In the units of `results.spent`.
    """

    def __init__(
        self,
        run: Callable[[Any, Any], Any],
        arms: Mapping[str, Any],
        items: Mapping[str, Any],
        results: Results,
        log: Log,
        budget: float,
    ) -> None:
        self._run = run
        self._arms = list(arms.items())
        self._items = list(items.items())
        self._results = results
        self._race = results.race
        self._log = log
        self._budget = budget

    def finish(self, n_jobs: int) -> None:
        """Go on from the log, until the answer is known, the budget is spent, or nothing is left to run."""
        self._resume()
        with Calls(self._call, n_jobs) as calls, Progress(self._in_words) as progress:
            self._race_with(calls, progress)

    def _resume(self) -> None:
        """Take in the log. Arms that this call lacks are passed over, and a rejected result gets another chance."""
        arms = {name: arm for arm, (name, _) in enumerate(self._arms)}
        positions = {name: position for position, (name, _) in enumerate(self._items)}
        for entry in sorted(self._log.entries(), key=lambda entry: entry.was_rejected):
            place = f"Line {entry.line} of {self._log.path}, for arm {entry.arm!r} on item {entry.item!r}"
            if entry.item not in positions:
                raise InputError(f"{place}: there is no such item. Remove that line, or give another log.")
            if entry.arm not in arms or self._results.has(arms[entry.arm], positions[entry.item]):
                continue
            try:
                numbers = self._results.checked(entry.result)
            except InputError as error:
                if entry.was_rejected:
                    continue
                raise InputError(f"{place}: {error} Remove that line to run it again.") from None
            if entry.was_rejected:  # So that `decide` reads it too.
                self._log.append(entry.arm, entry.item, positions[entry.item], {**entry.result, **numbers})
            self._results.add(arms[entry.arm], positions[entry.item], numbers)
            self._results.from_log += 1

    def _race_with(self, calls: Calls, progress: Progress) -> None:
        """Keep every job busy with the race's next calls, until there is none to start and none to wait for."""
        race, queue = self._race, deque[Pair]()
        asked = race.done
        needs = None  # As of the last look, if nothing has come in since.
        while True:
            while len(calls) < calls.n_jobs and self._can_pay(len(calls)):
                if queue:
                    calls.start(queue.popleft())
                    continue
                asked = np.maximum(asked, race.done)
                if needs is None:
                    needs = race.needs(race.look())
                targets = race.next_round(needs, asked, most_ahead=_AHEAD * calls.n_jobs)
                if (targets == asked).all():
                    break
                queue.extend(self._pairs(asked[0], targets[0]))
                asked = targets
            if not len(calls):
                return
            for pair, numbers in calls.finished():
                self._results.add(*pair, numbers)
            needs = None
            progress.update()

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
        self._log.append(arm_name, item_name, position, {**result, **numbers})
        return numbers

    def _in_words(self) -> str:
        instance, results, ruling = self._race.instance, self._results, self._race.look()
        text = f"{results.evaluations:,} of at most {len(self._arms) * len(self._items):,} evaluations"
        if results.cost is not None:
            text += f", {results.cost} {figure(results.spent)}"
        left = sum(standing in (LEADING, NEEDED) for standing in standings_of(instance, ruling, 0, False))
        text += f"; {left:,} of {len(self._arms):,} arms contend"
        if self._race.done.all():
            text += f"; leading: {answers_in_words(instance, ruling.answer)}"
        return text
