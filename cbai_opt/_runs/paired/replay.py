"""`simulate` for shared items: the race of `evaluate`, on a grid whose results are all known."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ... import _checks as checks
from ..._errors import InputError, one_of
from ..._instance import Instance
from ..._parallel import map_batches
from ..._sampling.race import Race
from ..._shared_items.design import SharedItems
from ..._shared_items.grid import Grid
from ..simulation import Run, Simulation
from .words import assumptions_of, guarantee_of, notes_on_ranges

RULES = ("auto", "uniform")


@dataclass(frozen=True)
class _Replay:
    """All that a worker needs to make a run from its number."""

    instance: Instance
    items: SharedItems
    runs_every_arm: bool
    delta: float
    seed: int
    most_evaluations: int

    def run(self, number: int) -> Run:
        instance, known = self.instance, self.items.grids
        rng = np.random.default_rng([self.seed, number])
        orders = [rng.permutation(grid.values.shape[1]) for grid in known]
        grids = [Grid.empty(len(instance.arms), len(instance.metrics)) for _ in known]
        race = Race(instance, grids, self.items.ends(instance), len(orders[0]), self.delta, len(orders[0]))
        while not (ruling := race.look()).passed:
            done = race.done
            if self.runs_every_arm:
                targets = race.step_from(int(done.max())) * instance.available
            else:
                targets = race.next_round(race.needs(ruling), done)
            if targets.sum() > self.most_evaluations or (targets == done).all():
                break
            for task, arm in np.argwhere(targets > done):
                grids[task].append(arm, known[task].values[arm, orders[task][done[task, arm] : targets[task, arm]]])
        return ruling.passed, ruling.answer, race.done

    def __call__(self, numbers: Sequence[int]) -> list[Run]:
        return list(map(self.run, numbers))


def _size_of(items: SharedItems) -> int:
    sizes = sorted({grid.values.shape[1] for grid in items.grids})
    if len(sizes) > 1:
        raise InputError(f"The tasks have {sizes[0]:,} to {sizes[-1]:,} whole items. Replay one task at a time.")
    if items.total not in (None, sizes[0]):
        raise InputError(
            f"total_items is {items.total:,}, but only {sizes[0]:,} items have a result of every arm, and a replay "
            "needs the whole grid. Leave it out, to replay those."
        )
    return sizes[0]


def replay(
    instance: Instance, items: SharedItems, rule: object, delta: float, runs: int, seed: int, n_jobs: int, most: int
) -> Simulation:
    """Each run takes the items in an order of its own. The rule "uniform" runs every arm until the stop."""
    rule = one_of(rule, RULES, "For arms that share their items, rule")
    size, delta = _size_of(items), checks.probability(delta, "delta")
    outcomes = map_batches(
        _Replay(instance, items, rule == "uniform", delta, seed, most), range(runs), n_jobs, "Replay"
    )
    shown = copy.copy(instance)
    shown.notes += (
        f"Each run replays this benchmark of {size:,} items in a new order. A sample is one arm on one item, and "
        f"the full grid has {size * int(instance.available.sum()):,}.",
        *notes_on_ranges(instance, items.spans, size),
    )
    return Simulation._of_runs(
        shown,
        outcomes,
        rule=rule,
        threshold="proven",
        delta=delta,
        guarantee=guarantee_of(instance, items.spans, size),
        assumptions=assumptions_of(instance, items.spans, size),
        lower_bound=math.nan,  # That of `solve` is for items like these.
        trace=None,
    )
