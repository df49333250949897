"""Where an experiment's next batch goes."""

import numpy as np

from .._checks import Floats, Integers
from .learner import Learner

FIRST_SAMPLES = 10  # Until every cell has these, batches even the counts out.
_STEPS_A_BATCH = 200


def _apportion(needs: Floats, total: int) -> Floats:
    """Whole numbers in proportion to `needs`, that sum to `total`."""
    exact = needs * (total / needs.sum())
    whole = np.floor(exact)
    whole[np.argsort(whole - exact, kind="stable")[: total - int(whole.sum())]] += 1
    return whole


def _batch_on_split(split: Floats, size: int) -> Integers:
    """Whole counts [task, arm] in the planned shares, with the same number for each task.

    It does not make up for the past: an arm that has fallen behind may be losing rows, and that must stay visible.
    """
    totals = _apportion(np.ones(len(split)), size)
    return np.array([_apportion(shares, int(total)) for shares, total in zip(split, totals, strict=True)], np.int64)


def next_batch(learner: Learner, floors: Floats, size: int) -> Integers:
    """Whole counts in the weights' shape. `floors` is each cell's least share. The learner is used up."""
    instance, counts = learner.instance, learner.counts.ravel()
    if instance._split is not None:
        return _batch_on_split(instance._split, size)
    is_open = instance._design.open_cells
    batch = np.floor(floors * size + 1e-9)
    # A share too small for one sample of this batch is made up over time.
    behind = np.maximum(np.ceil(floors * (counts.sum() + size) - 1e-9) - counts - batch, 0) * (batch == 0)
    needs = [behind, np.maximum(FIRST_SAMPLES - counts - batch - behind, 0) * is_open]
    if not counts[is_open].all() or instance._model.obstacles(learner.kernel, counts):
        needs.append(is_open * float(size))  # The estimates cannot be followed yet.
    for need in needs:
        if (amount := int(min(need.sum(), size - batch.sum()))) > 0:
            batch += _apportion(need, amount)
    if batch.sum() < size:
        learner.use_sketches()
        learner.settings = learner.settings._replace(longest_stride=size / _STEPS_A_BATCH)
        learner.pretend(counts + batch)
        learner.test()
        learner.advance(counts.sum() + size, stops=False)
        batch = learner.counts.ravel() - counts
    return batch.astype(np.int64).reshape(instance.weights_shape)
