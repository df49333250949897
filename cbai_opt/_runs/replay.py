"""`simulate` for shared items: the race of `evaluate`, on a grid whose results are all known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._design import SharedItems
from .._errors import InputError, one_of
from .._instance import Instance
from .._parallel import map_batches
from .._problem import Problem
from .._report.guarantees import in_words
from .._report.notes import replayed_benchmark
from .._sampling.race import Race
from .._stopping.data.items.item_grid import ItemGrid
from .._stopping.stopping_test import StoppingTest
from .simulation import Run, Simulation

RULES = ("auto", "uniform")


@dataclass(frozen=True)
class _Replay:
    """All that a worker needs to make a run from its number."""

    problem: Problem
    test: StoppingTest
    runs_every_arm: bool
    seed: int
    most_evaluations: int

    def run(self, number: int) -> Run:
        assert self.problem.items is not None
        known, data = self.problem.items.results, ItemGrid(self.problem, self.test.delta)
        rng, size = np.random.default_rng([self.seed, number]), known[0].shape[1]
        orders = [rng.permutation(size) for _ in known]
        while not (race := Race.at(data, self.test, size)).ruling.passed:
            done = data.counts
            targets = (
                race.step_from(int(done.max())) * self.problem.available
                if self.runs_every_arm
                else race.next_round(done)
            )
            if targets.sum() > self.most_evaluations or (targets == done).all():
                break
            for task, arm in np.argwhere(targets > done):
                data.append(task, arm, known[task][arm, orders[task][done[task, arm] : targets[task, arm]]])
        return race.ruling.passed, race.ruling.answers, data.counts

    def __call__(self, numbers: Sequence[int]) -> list[Run]:
        return list(map(self.run, numbers))


def _size_of(items: SharedItems) -> int:
    sizes = sorted({results.shape[1] for results in items.results})
    if len(sizes) > 1:
        raise InputError(f"The tasks have {sizes[0]:,} to {sizes[-1]:,} whole items. Replay one task at a time.")
    if items.total not in (None, sizes[0]):
        raise InputError(
            f"total_items is {items.total:,}, but only {sizes[0]:,} items have a result of every arm, and a replay "
            "needs the whole grid. Leave it out, to replay those."
        )
    return sizes[0]


def replay(
    problem: Problem, rule: object, test: StoppingTest, runs: int, seed: int, n_jobs: int, most: int
) -> Simulation:
    """Each run takes the items in an order of its own. The rule "uniform" runs every arm until the stop."""
    assert problem.items is not None
    rule, size = one_of(rule, RULES, "For arms that share their items, rule"), _size_of(problem.items)
    benchmark = replace(problem, items=problem.items._replace(total=size))
    outcomes = map_batches(_Replay(benchmark, test, rule == "uniform", seed, most), range(runs), n_jobs, "Replay")
    data = ItemGrid(benchmark, test.delta)
    return Simulation._of_runs(
        Instance._of(problem.noting(replayed_benchmark(size, int(problem.available.sum())), *data.notes)),
        outcomes,
        rule=rule,
        threshold=test.name,
        delta=test.delta,
        guarantee=data.guarantee().kind,
        assumptions=in_words(data.guarantee().assumptions),
        lower_bound=math.nan,  # That of `solve` is for items like these.
        trace=None,
    )
