"""Going on from a log."""

from ..._errors import InputError
from .journal import Journal
from .order import Order
from .results import Results
from .scores import Scores


def resume(log: Journal, order: Order, scores: Scores, results: Results) -> int:
    """Take in its results, and return how many of them are reruns that were made for these very arms.

    Arms and epochs that this call lacks are passed over, and a rejected result gets another chance.
    """
    arms, reruns = {name: arm for arm, name in enumerate(results.data.problem.arms)}, 0
    for entry in sorted(log.entries(), key=lambda entry: (entry.line.is_rerun, entry.line.was_rejected)):
        line = entry.line
        where = f"Line {entry.number} of {log.path}, for arm {line.arm!r} on item {line.item!r}"
        place = order.place_of(line.item, line.place)
        if place is None:
            raise InputError(f"{where}: there is no such item. Remove that line, or give another log.")
        if line.arm not in arms or line.epoch not in range(order.epochs):
            continue
        arm, slot = arms[line.arm], place * order.epochs + line.epoch
        if results.has(arm, slot) != line.is_rerun:
            continue
        try:
            numbers = scores.checked(line.result)
        except InputError as error:
            if line.was_rejected or line.is_rerun:
                continue
            raise InputError(f"{where}: {error} Remove that line to run it again.") from None
        if line.was_rejected:  # So that `decide` reads it too.
            result = {**scores.named(line.result), **numbers}
            log.append([line._replace(result=result, place=place, was_rejected=False)])
        (results.tell_rerun if line.is_rerun else results.tell)(arm, slot, numbers, line.error)
        results.from_log += 1
        reruns += line.is_rerun and entry.had_these_arms
    return reruns
