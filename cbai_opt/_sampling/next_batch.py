"""Where an experiment's next batch goes."""

import math
from typing import Any

import numpy as np

from .._budget import whole_samples
from .._checks import Floats, Integers
from .._instance import Instance
from .._solvers.solve import solve
from .._stopping.data.interface import Steering
from .._stopping.data.samples.samples import FIRST_SAMPLES
from .learner import Learner
from .strategy import Strategy

_EVEN_SHARE = 0.2  # Of a period's batch, so that every arm can be compared within it.
_STEPS_A_BATCH = 200


def _apportion(needs: Floats, total: int) -> Floats:
    """Whole numbers in proportion to `needs`, that sum to `total`."""
    exact = needs * (total / needs.sum())
    whole = np.floor(exact)
    whole[np.argsort(whole - exact, kind="stable")[: total - int(whole.sum())]] += 1
    return whole


def batch_on_split(split: Floats, size: int) -> Integers:
    """Whole counts [task, arm] in the planned shares, with the same number for each task.

    It does not make up for the past: an arm that has fallen behind may be losing rows, and that must stay visible.
    """
    totals = _apportion(np.ones(len(split)), size)
    return np.array([_apportion(shares, int(total)) for shares, total in zip(split, totals, strict=True)], np.int64)


def _shares_of_a_period(steering: Steering, even: Floats) -> Floats:
    """An arm that catches up alone is compared with nothing, so a period is split as if it were the first."""
    solution = None if steering.is_young else solve(Instance._of(steering.problem), method="direct")
    if solution is None or not 0 < solution.characteristic_time < math.inf:
        return even
    return _EVEN_SHARE * even + (1 - _EVEN_SHARE) * solution.weights.ravel()


def _batch_within_a_budget(
    steering: Steering, strategy: Strategy, size: int, rng: np.random.Generator, memory: Any
) -> tuple[Integers, Any]:
    """In the weights that the rule would track now. It makes up for nothing, so each batch is allowed by itself."""
    problem, weights = steering.problem, steering.problem.design.evenest
    if not steering.is_young and steering.counts.sum() >= FIRST_SAMPLES * problem.design.observed_cells.sum():
        learner = Learner(problem, strategy, steering.kernel, rng)
        learner.use_sketches()
        learner.pretend(steering.counts)
        learner.test()
        assert strategy.recipe.serve is not None
        strategy.recipe.serve(learner)
        weights = learner.state.target
    batch = whole_samples(weights, size, turn=int(steering.counts.sum()))
    return batch.astype(np.int64).reshape(problem.design.weights_shape), memory


def next_batch(
    steering: Steering, strategy: Strategy, size: int, floors: Floats, rng: np.random.Generator, memory: Any
) -> tuple[Integers, Any]:
    """Whole counts in the weights' shape, and the `memory` of a user's rule after it has chosen them.

    `floors` is each cell's least share.
    """
    problem, counts = steering.problem, steering.counts
    if problem.split is not None:
        return batch_on_split(problem.split.shares, size), memory
    if strategy.has_budget:
        return _batch_within_a_budget(steering, strategy, size, rng, memory)
    is_open = problem.design.open_cells
    if steering.within_periods:
        shares = floors + max(1 - floors.sum(), 0.0) * _shares_of_a_period(steering, is_open / is_open.sum())
        return _apportion(shares, size).astype(np.int64).reshape(problem.design.weights_shape), memory

    batch = np.floor(floors * size + 1e-9)
    # A share too small for one sample of this batch is made up over time.
    behind = np.maximum(np.ceil(floors * (counts.sum() + size) - 1e-9) - counts - batch, 0) * (batch == 0)
    needs = [behind, np.maximum(FIRST_SAMPLES - counts - batch - behind, 0) * is_open]
    if steering.is_young:
        needs.append(is_open * float(size))
    for need in needs:
        if (amount := int(min(need.sum(), size - batch.sum()))) > 0:
            batch += _apportion(need, amount)
    if batch.sum() < size:
        learner = Learner(problem, strategy, steering.kernel, rng)
        learner.memory = memory
        learner.use_sketches()
        learner.settings = learner.settings._replace(longest_stride=size / _STEPS_A_BATCH)
        learner.pretend(counts + batch)
        learner.test()
        learner.advance(counts.sum() + size, stops=False)
        batch, memory = learner.counts.ravel() - counts, learner.memory
    return batch.astype(np.int64).reshape(problem.design.weights_shape), memory
