"""`decide` for a harness's log: whether to stop, and which arms to run next."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ... import _checks as checks
from ..._checks import Integers
from ..._errors import flag
from ..._instance import Instance
from ..._sampling.race import Race
from ..._shared_items.design import SharedItems, refuse_unused
from ..._stopping.judge import Ruling
from ..._tables.items.log import ItemLog
from ..._tables.items.repeats import calls_of
from ..._tables.names import own_column
from ..._tables.notes import advice_on_blanks
from ..decide import Decision
from .keys import doubts_on_keys
from .status import PairedStatus, status_fields

_ENDLESS = 2**62


@dataclass(frozen=True, repr=False, eq=False)
class PairedDecision(PairedStatus, Decision):
    """`next` is how many more items each arm is to do: the first ones that it lacks, in the shared order."""


def _next_batch(race: Race, ruling: Ruling, size: int) -> Integers:
    """The rows of all the terms that stand grow by the same number of items, as far as `size` goes.

    A whole batch is chosen before the next look, so no term waits for a weaker one.
    """
    done, needs = race.done, race.needs(ruling)
    starts = np.full(done.shape, -_ENDLESS)  # By arm: the count of the furthest row that it is in.
    for _, task, arms in needs:
        starts[task, list(arms)] = np.maximum(starts[task, list(arms)], done[task, list(arms)].min())

    def batch_of(items: int) -> Integers:
        return np.maximum(np.minimum(starts + items, race.supply) - done, 0)

    low, high = 0, size  # The most items that fit.
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if batch_of(middle).sum() <= size else (low, middle - 1)
    batch = batch_of(low)
    for task, arm in np.argwhere(batch_of(low + 1) > batch)[: size - batch.sum()]:
        batch[task, arm] += 1
    return batch


def _trusted_from(log: ItemLog) -> float:
    """A harness takes a benchmark in its own order, in which the first items say nothing of the rest."""
    recipe = log.recipe
    if recipe.total_items is None or recipe.shuffled or log.is_of_evaluate:
        return 0
    # Bets on a benchmark read the order even when all its items are in. Those for items like these do not.
    return math.inf if log.has_fixed_outcomes else recipe.total_items


def _assumptions(log: ItemLog, instance: Instance, items: SharedItems) -> list[str]:
    listed = []
    if log.recipe.shuffled:
        listed.append("the items were run in a random order, and not sorted or by topic")
    if any(grid.gaps[available].any() for grid, available in zip(items.grids, instance.available, strict=True)):
        listed.append("the results that an arm lacks before its last one were skipped for good, whatever the outcomes")
    listed.append("whether and when a result is logged does not depend on its value")
    return listed


def _on_blanks(log: ItemLog) -> list[str]:
    unstated = [name for name in log.asked.columns if not log.rows.columns[name].drops_blanks]
    unstated = [name for name in unstated if name not in log.recipe.meanings]
    found = []
    if unstated and log.lost_calls.any():
        arm, names = int(log.lost_calls.argmax()), dict.fromkeys(map(own_column, unstated))
        scored, dropped = (" ".join(flag("--missing", name, meaning) for name in names) for meaning in ("0", "drop"))
        found.append(
            f'the arm "{log.rows.arms[arm]}" lacks {log.lost_calls[arm]:,} results that were due before its later '
            "ones, as after crashed calls. They are blanks, and count against the answer: score them, as in "
            f"{scored}, or give {dropped} if their absence means nothing"
        )
    if blank := [name for name in unstated if np.isnan(log.rows.values[name]).any()]:
        count = np.isnan([log.rows.values[name] for name in blank]).any(axis=0).sum()
        found.append(f"in {count:,} rows, {advice_on_blanks(blank, change_the_answer=False)}")
    return found


def _on_order(log: ItemLog, race: Race) -> list[str]:
    if race.test.trusted_from == 0 or race.done[race.instance.available].min() == log.recipe.total_items:
        return []
    return [
        "the items are not known to be in a random order, and a harness does not shuffle them, so only what is certain "
        "counts: run all the items or, if their order was random, give --shuffled (shuffled=True in Python)"
    ]


def _on_repeats(log: ItemLog) -> list[str]:
    """An average that is taken again at each look is no martingale."""
    if log.has_fixed_outcomes or log.recipe.epochs is not None:
        return []
    repeats = np.bincount(calls_of(log.rows))
    epochs = str(repeats.max()) if np.median(repeats) == repeats.max() else "N"
    return [
        "an arm's repeats of an item differ, and their average may change from look to look: if each is run equally "
        f"often, give --epochs {epochs} (epochs= in Python)"
    ]


def decide_on_items(
    log: ItemLog,
    delta: float,
    size: int,
    threshold: object,
    expect: float | None,
    holdups_of: Callable[[Instance], Iterable[str]],
) -> PairedDecision:
    """`size` is that of the next batch, and `holdups_of` gives the reasons not to stop that any log may have."""
    refuse_unused(threshold=(threshold, "proven"), expect=(expect, None))
    instance, items = log.as_recorded()
    delta = checks.probability(delta, "delta")
    supply = log.recipe.total_items or _ENDLESS
    race = Race(instance, items.grids, items.ends(instance), items.total, delta, supply, _trusted_from(log))
    ruling, holdups = race.look(), [*doubts_on_keys(log, delta), *holdups_of(instance)]
    if not ruling.passed:
        holdups += [*_on_blanks(log), *_on_order(log, race)]
    if items.total != log.recipe.total_items:
        instance.notes += (
            "An arm's repeats of an item differ, so this benchmark has no fixed outcomes to be exact on.",
        )
    fields = status_fields(instance, items, race, ruling, holdups, _assumptions(log, instance, items), _on_repeats(log))
    return PairedDecision(**fields, _ask=partial(_next_batch, race, ruling, size))
