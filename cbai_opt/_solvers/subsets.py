"""The direct solver for all but stars of unrelated arms: interior-point steps, task by task where that is allowed.

In a linear model every cell bears on every term, but few terms bind and few cells are sampled. So there it works on
a subset of each, and grows it as needed.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from scipy import linalg
from threadpoolctl import ThreadpoolController

from .._checks import LIMITS, Flags, Floats
from .._layout import cell_of
from .._models.alternatives import alternatives_at, glr_at
from .._models.guess import first_guess
from .._models.interface import Kernel
from .._models.linear.kernel import LinearKernel, place
from .._terms.interface import Terms, has_task
from .certificate import TARGET_WIDTH, SamplingPlan, new_plan
from .derivatives import LinearSubset, Subset
from .interior import solve_subset
from .shares import ShareLimits, no_limits

_SMALL = 60  # So few cells, or terms, are all taken from the start.
_MOST_DENSE_CELLS = 150
_LARGEST_SUBSET = 2 * LIMITS["linear coefficients that are estimated together"]
_ROUGH_WIDTH = 1e-3  # Enough while the subset still grows.
_thread_pools = cache(ThreadpoolController)


def _spanning_cells(kernel: LinearKernel, open_cells: Flags) -> Flags:
    """A few well-spread cells of each group, which together estimate every coefficient."""
    chosen = np.zeros(open_cells.size, np.bool_)
    for group, rank in enumerate(kernel.ranks):
        tasks, arms = place(kernel, group, np.arange(kernel.features.shape[1]))
        if open_cells[cell_of(kernel.layout, tasks, arms, 0)].any():
            rows = linalg.qr(kernel.features[group].T, mode="r", pivoting=True)[1][:rank]
            for metric in range(kernel.layout.width):
                chosen[np.asarray(cell_of(kernel.layout, tasks, arms, metric))[rows]] = True
    return chosen & open_cells


def _add_worst(chosen: Flags, excess: Floats, tolerance: float) -> bool:
    """Add some of the entries outside `chosen` whose excess is greatest. Returns whether there were any."""
    outside = np.flatnonzero(~chosen & (excess > tolerance))
    chosen[outside[np.argsort(-excess[outside])[: max(_SMALL // 2, chosen.sum() // 2)]]] = True
    return len(outside) > 0


def _linear_start(given: Floats, open_cells: Flags) -> Floats:
    """Positive counts on the open cells, near the given ones if there are any."""
    return np.where(open_cells, given + 0.01 * (given[open_cells].mean() or 1.0), 0.0)


def _pairwise_start(kernel: Kernel, terms: Terms, given: Floats, open_cells: Flags) -> Floats:
    """The same where arms share no parameter, so that each cell has a first guess of its own."""
    share = 0.01 if given[open_cells].any() else 1.0
    return np.where(open_cells, given + share * first_guess(kernel, terms), 0.0)


def _without_negligible(multipliers: Floats) -> Floats:
    """Zero the least, up to a share that the bound hardly misses. Their terms may rest on cells with no samples."""
    order, kept = np.argsort(multipliers), multipliers.copy()
    kept[order[np.cumsum(multipliers[order]) <= TARGET_WIDTH * multipliers.sum()]] = 0.0
    return kept


def _solve_block(
    kernel: Kernel, costs: Floats, terms: Terms, plan: SamplingPlan, limits: ShareLimits, width: float
) -> int:
    """Write the part of the plan for the tasks that have terms. Returns the number of steps."""
    asked = np.array([has_task(terms, task) for task in range(len(kernel.means))])
    open_cells = np.repeat((kernel.layout.available & asked[:, None]).ravel(), kernel.layout.width) & (costs < np.inf)
    given = plan.counts.copy()
    plan.counts[open_cells], plan.probes[0, open_cells] = 0.0, 1.0
    values = glr_at(kernel, open_cells.astype(float), terms)
    tasks, slots = np.nonzero(values < np.inf)
    if values.min() == 0:  # An alternative at no distance proves that the time is infinite.
        plan.multipliers[0][values == 0] = 1.0
    if not 0 < values.min() < np.inf:
        return 0

    cells, active, has_limits = open_cells.copy(), np.ones(len(tasks), np.bool_), len(limits.rows) > 0
    new_subset: Callable[..., Subset]
    if isinstance(kernel, LinearKernel):
        start = _linear_start(given, open_cells)
        if not has_limits and open_cells.sum() > _SMALL:
            cells = _spanning_cells(kernel, open_cells) | (start > 2 * start[open_cells].mean())
        active[:] = len(tasks) <= _SMALL
        _add_worst(active, 1 / glr_at(kernel, start, terms)[tasks, slots], 0.0)
        new_subset = partial(LinearSubset, kernel, terms, is_sparse=False)
    else:
        start = _pairwise_start(kernel, terms, given, open_cells)
        new_subset = partial(Subset, kernel, terms, is_sparse=not has_limits and cells.sum() > _MOST_DENSE_CELLS)
    is_complete = active.all() and cells.sum() == open_cells.sum()
    steps, aim = 0, width if is_complete else _ROUGH_WIDTH
    while True:
        subset = new_subset(tasks[active], slots[active], np.flatnonzero(cells))
        found, taken = solve_subset(subset, costs[cells], start[cells], limits, aim)
        steps += taken
        counts = np.zeros(costs.size)
        counts[cells] = found.counts
        if is_complete:
            break
        table = alternatives_at(kernel, counts, terms, subset.tasks, subset.slots)
        gains = np.bincount(table.cells, found.multipliers[table.owners] * table.divergences, costs.size)
        loads = (gains - found.limit_duals @ limits.rows) / costs
        shortfalls = table.glr.min() / glr_at(kernel, counts, terms)[tasks, slots] - 1
        has_grown = _add_worst(active, shortfalls, width)
        has_grown |= _add_worst(cells, open_cells * loads / loads[cells].max() - 1, width)
        if (not has_grown and aim == width) or max(cells.sum(), active.sum()) > _LARGEST_SUBSET:
            break
        if not has_grown:
            aim = width
    plan.counts[open_cells] = plan.probes[0, open_cells] = counts[open_cells]
    plan.multipliers[0, subset.tasks, subset.slots] = _without_negligible(found.multipliers)
    plan.limit_duals[:] = found.limit_duals
    return steps


def solve_on_subsets(
    kernel: Kernel,
    costs: Floats,
    terms: Terms,
    start: Floats,
    limits: ShareLimits | None = None,
    width: float = TARGET_WIDTH,
) -> tuple[SamplingPlan, int]:
    """The plan, and the most steps that a block of tasks took. `start`, which may be zeros, is overwritten."""
    tasks = np.arange(len(kernel.means))
    if limits is not None or (isinstance(kernel, LinearKernel) and kernel.by_task):
        blocks = iter([terms])
    else:
        blocks = (terms.only(tasks == task) for task in tasks.tolist() if has_task(terms, task))
    limits = limits or no_limits(start)
    plan = new_plan(start, len(tasks), terms.slots)._replace(limit_duals=np.zeros(len(limits.rows)))
    # A breakdown shows in the certificate. NumPy's and SciPy's BLAS threads would fight, at six times the cost.
    with np.errstate(all="ignore"), _thread_pools().limit(limits=1):
        return plan, max((_solve_block(kernel, costs, block, plan, limits, width) for block in blocks), default=0)
