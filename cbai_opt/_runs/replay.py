"""`simulate` for shared items: the race of `evaluate`, on a grid whose results are all known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._budget import served_in_turn
from .._checks import Floats, Integers
from .._design import SharedItems
from .._errors import InputError, one_of
from .._instance import Instance
from .._parallel import map_batches
from .._problem import Problem
from .._report.guarantees import in_words
from .._report.notes import replayed_benchmark
from .._sampling.fixed_budget import BASELINES, is_a_baseline, last_arm_left
from .._sampling.race import Race
from .._stopping.data.items.item_grid import ItemGrid
from .._stopping.judge import judge
from .._stopping.stopping_test import StoppingTest
from .simulation import Run, Simulation

RULES = ("auto", "uniform", *BASELINES)


@dataclass(frozen=True)
class _Replay:
    """All that a worker needs to make a run from its number. Under a budget it goes on past a proof."""

    problem: Problem
    test: StoppingTest
    rule: str
    seed: int
    most_evaluations: int
    is_a_budget: bool

    def run(self, number: int) -> Run:
        assert self.problem.items is not None
        known, data = self.problem.items.results, ItemGrid(self.problem, self.test.delta)
        rng, size = np.random.default_rng([self.seed, number]), known[0].shape[1]
        orders = [rng.permutation(size) for _ in known]

        def take(batch: Integers) -> None:
            done = data.counts
            for task, arm in np.argwhere(batch):
                data.append(task, arm, known[task][arm, orders[task][done[task, arm] :][: batch[task, arm]]])

        def sample(more: Integers) -> Floats:
            take(more[None])
            return data.shown_means[0, :, 0]

        if self.rule in BASELINES:
            best = last_arm_left(self.rule, data.counts[0], self.most_evaluations, size, sample, rng)
            return True, self.problem.inquiry.gather([best]), data.counts
        while True:
            ruling = judge(self.problem, data, self.test)
            if ruling.passed and not self.is_a_budget:
                return True, ruling.answers, data.counts
            # Past a proof, every term stands again.
            batch = self._next_batch(Race(data, replace(ruling, threshold=math.inf) if ruling.passed else ruling), data)
            if not batch.any():
                return self.is_a_budget, ruling.answers, data.counts
            take(batch)

    def _next_batch(self, race: Race, data: ItemGrid) -> Integers:
        """Where the race has nothing to ask, the rest of a budget goes to every arm."""
        done, available = data.counts, self.problem.available
        left = self.most_evaluations - int(done.sum())
        if self.rule == "auto" and race.needs:
            return race.next_batch(min(race.round_size, left))
        items = math.ceil(race.round_size / available.sum())
        wanted = np.minimum((data.items.total or 0) - done, min(items, max(left // available.sum(), 1))) * available
        return served_in_turn(wanted, left)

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


def checked_replay_rule(problem: Problem, rule: object, budget: int | None) -> str:
    assert problem.items is not None
    name = one_of(rule, RULES, "For arms that share their items, rule")
    is_a_baseline(name, problem, budget)
    if budget is not None and budget > (grid := _size_of(problem.items) * int(problem.available.sum())):
        raise InputError(f"budget is {budget:,}, but the full grid has only {grid:,} results. Give no more than that.")
    return name


def replay(
    problem: Problem, rule: object, test: StoppingTest, runs: int, seed: int, n_jobs: int, most: int, budget: int | None
) -> Simulation:
    """Each run takes the items in an order of its own. The rule "uniform" runs every arm until the stop."""
    assert problem.items is not None
    name, size = checked_replay_rule(problem, rule, budget), _size_of(problem.items)
    benchmark = replace(problem, items=problem.items._replace(total=size))
    replayed = _Replay(benchmark, test, name, seed, budget or most, budget is not None)
    outcomes = map_batches(replayed, range(runs), n_jobs, "Replay")
    data = ItemGrid(benchmark, test.delta)
    return Simulation._of_runs(
        Instance._of(problem.noting(replayed_benchmark(size, int(problem.available.sum())), *data.notes)),
        outcomes,
        rule=name,
        threshold=test.name,
        delta=test.delta,
        guarantee=data.guarantee().kind,
        assumptions=in_words(data.guarantee().assumptions),
        lower_bound=math.nan,  # That of `solve` is for items like these.
        trace=None,
    )._under(budget)
