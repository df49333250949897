"""One call of the user's function: it is tried until it works, and what it returns is checked and logged."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..._errors import InputError
from .awaiting import awaited, is_asynchronous
from .journal import Journal, Line
from .names import rows_of_a_frame
from .order import Order
from .results import Results
from .scores import Numbers, Scores

_FIRST_PAUSE, _PAUSE_GROWTH, _LONGEST_PAUSE = 0.1, 3.0, 60.0  # In seconds.


class Call(NamedTuple):
    """It has one slot, unless `run` takes batches."""

    arm: int
    slots: Sequence[int]
    is_rerun: bool = False


class Outcome(NamedTuple):
    """The result for one slot."""

    arm: int
    slot: int
    numbers: Numbers
    error: str | None  # If the call failed, and got the scores of `on_error`.


class Calling(NamedTuple):
    """As the arguments of `evaluate`."""

    run: Callable[[Any, Any], Any]
    batch: int | None
    retries: int
    on_error: Any


class Caller:
    """`make` runs on a worker's thread, so that a result is logged even while the main one is being interrupted."""

    def __init__(
        self, how: Calling, arms: Mapping[str, Any], order: Order, scores: Scores, results: Results, log: Journal
    ) -> None:
        self._how, self._order, self._scores, self._results, self._log = how, order, scores, results, log
        self._arms, self._is_ending = list(arms.items()), threading.Event()
        self.is_asynchronous, self.batch = is_asynchronous(how.run), how.batch or 1

    def try_no_more(self) -> None:
        """The evaluation is ending. A call that has tries left is not scored as a failure, and so is still to make."""
        self._is_ending.set()

    def make(self, call: Call) -> list[Outcome]:
        outcomes, pause = list[Outcome](), _FIRST_PAUSE
        for tries in range(1, self._how.retries + 2):
            returned = self._try(call)
            errors = {slot: each for slot, each in returned.items() if isinstance(each, Exception)}
            outcomes += self._keep(call, {slot: each for slot, each in returned.items() if slot not in errors})
            if not errors:
                return outcomes
            call = call._replace(slots=list(errors))
            if tries > self._how.retries or self._is_ending.wait(pause):
                break
            pause = min(pause * _PAUSE_GROWTH, _LONGEST_PAUSE)
        if self._how.on_error is not None and tries > self._how.retries:
            return outcomes + self._keep(call, errors)
        first = errors[call.slots[0]]
        first.add_note(f"That was in the call for {self._place(call)}{f', at try {tries}' if tries > 1 else ''}.")
        for other in {repr(error): None for error in errors.values() if repr(error) != repr(first)}:
            first.add_note(f"Another item of that call failed too: {other}.")
        raise first

    def _place(self, call: Call) -> str:
        first, more = self._order.names[call.slots[0] // self._order.epochs], len(call.slots) - 1
        return f"arm {self._arms[call.arm][0]!r} on item {first!r}{f' and {more:,} more' if more else ''}"

    def _try(self, call: Call) -> dict[int, Any]:
        """By slot: its result, or the exception that it failed with."""
        arm, items = self._arms[call.arm][1], [self._order.items[slot // self._order.epochs] for slot in call.slots]
        try:
            if self._how.batch is None:
                return {call.slots[0]: awaited(self._how.run(arm, items[0]))}
            returned = rows_of_a_frame(awaited(self._how.run(arm, items)))
            is_a_list = isinstance(returned, Iterable) and not isinstance(returned, Mapping | str | bytes | set)
            returned = list(returned) if is_a_list else returned
        except Exception as error:
            return dict.fromkeys(call.slots, error)
        if not is_a_list or len(returned) != len(call.slots):
            self._log.append([self._line(call, call.slots[0], {"cbai_batch": returned})._replace(was_rejected=True)])
            found = f"{len(returned):,} results" if is_a_list else f"{returned!r:.60}"
            raise InputError(
                f"For {self._place(call)}, run returned {found}. Return a list of {len(call.slots):,}, one for each "
                "item, in their order. An exception may stand in it for an item that failed."
            )
        return dict(zip(call.slots, returned, strict=True))

    def _line(self, call: Call, slot: int, result: Any) -> Line:
        place, epoch = divmod(slot, self._order.epochs)
        return Line(self._arms[call.arm][0], self._order.names[place], result, place, epoch, is_rerun=call.is_rerun)

    def _keep(self, call: Call, returned: Mapping[int, Any]) -> list[Outcome]:
        """All of them are logged, at once, before any is refused. An exception gets the scores for a failure."""
        lines, outcomes, refusals = [], [], []
        for slot, result in returned.items():
            error = f"{type(result).__name__}: {result!s:.200}" if isinstance(result, Exception) else None
            result = result if error is None else self._how.on_error
            try:
                numbers = self._scores.checked(result)
            except InputError as refusal:
                lines.append(self._line(call, slot, result)._replace(was_rejected=True))
                refusals.append(f"For {self._place(call._replace(slots=[slot]))}, {refusal}")
                continue
            noisy = self._results.differing(call.arm, slot, numbers) if call.is_rerun else ()
            line = self._line(call, slot, {**self._scores.named(result), **numbers})
            lines.append(line._replace(error=error, noisy=noisy))
            outcomes.append(Outcome(call.arm, slot, numbers, error))
        self._log.append(lines)
        if refusals:
            raise InputError(refusals[0])
        return outcomes
