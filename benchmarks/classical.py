"""The fixed z test and an asymptotic confidence sequence, replayed on an instance's rows with an equal split.

Both answer the whole question as we do: the leader must be shown within each limit, and every other arm shown
worse or outside a limit. A wrong answer needs a false test in one of K - 1 + S known directions of a task,
so their tests are one-sided, as ours are, and share delta evenly among those comparisons.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import stats

import cbai_opt as cb

FIRST_LOOK = 10  # Rows of each arm.
LOOK_GROWTH = 1.01
USUAL_TUNING = 5_000

Boundary = Callable[[np.ndarray], np.ndarray]  # The z that a comparison of so many rows has to pass.


def z_test(alpha: float) -> Boundary:
    return lambda rows: np.full(rows.shape, stats.norm.isf(alpha))


def confidence_sequence(alpha: float, tuning: float) -> Boundary:
    """The one-sided normal mixture of Waudby-Smith and others, which is tightest after about `tuning` rows."""
    level = -2 * math.log(2 * alpha)
    spread = (level + math.log(1 + level)) / tuning
    return lambda rows: np.sqrt(2 * (1 + 1 / (rows * spread)) * np.log1p(np.sqrt(1 + rows * spread) / (2 * alpha)))


def rows_of(content: dict, task: int, arm: int) -> tuple[np.ndarray, list[float] | None]:
    """An arm's distinct rows [row, metric] and their chances, from `to_dict`. In every metric, larger is better."""

    def own(values: list) -> list[float]:
        return values[task][arm] if "tasks" in content else values[arm]

    columns = []
    for metric in (content["objective"], *content.get("constraints", ())):
        values = np.array(own(metric["values"]))
        if "quantile" in metric:
            columns.append(values <= metric["at_most"])
        else:
            columns.append(-values if "at_most" in metric else values)
    return np.column_stack(columns), own(content["probabilities"]) if "probabilities" in content else None


class Replay:
    """Runs of an equal split, looked at after each per cent of growth, up to `horizon` rows of each arm."""

    def __init__(self, instance: cb.Instance, horizon: int, runs: int, delta: float) -> None:
        self.available = instance.available
        self.limits = np.array([constraint.sign * constraint.bound for constraint in instance.constraints])
        self.alpha = delta / (self.available.sum(axis=1) - 1 + len(self.limits)).sum()
        looks = math.ceil(math.log(horizon / FIRST_LOOK, LOOK_GROWTH))
        self.counts = np.unique(np.geomspace(FIRST_LOOK, horizon, looks).astype(int))
        self.totals = self.counts * self.available.sum()
        self.truth = [instance.arms.index(arm) for arm in instance.best_arms]

        rng, content = np.random.default_rng(0), instance.to_dict()
        metrics = 1 + len(self.limits)
        self.means, self.variances = np.zeros((2, runs, len(self.counts), *self.available.shape, metrics))
        for task, arm in np.argwhere(self.available):
            observed, chances = rows_of(content, task, arm)
            for run in range(runs):
                rows = rng.choice(observed, horizon, p=chances)
                means, squares = (np.cumsum(x, axis=0)[self.counts - 1] / self.counts[:, None] for x in (rows, rows**2))
                self.means[run, :, task, arm] = means
                self.variances[run, :, task, arm] = np.maximum(squares - means**2, 0) / (self.counts[:, None] - 1)

    def outcomes(self, boundary: Boundary) -> tuple[np.ndarray, np.ndarray]:
        """Whether each [run, look] is decided, and whether its leaders are the right ones."""
        counts = self.counts[:, None, None]
        slack = self.means[..., 1:] - self.limits
        room = boundary(counts)[..., None] * np.sqrt(self.variances[..., 1:])
        looks_feasible = self.available & (slack >= 0).all(axis=-1)
        leaders = np.where(looks_feasible, self.means[..., 0], -np.inf).argmax(axis=-1, keepdims=True)

        def of_leader(values: np.ndarray) -> np.ndarray:
            return np.take_along_axis(values, leaders, axis=-1)

        means, variances = self.means[..., 0], self.variances[..., 0]
        beaten = of_leader(means) - means > boundary(2 * counts) * np.sqrt(of_leader(variances) + variances)
        is_leader = np.arange(self.available.shape[1]) == leaders
        ruled_out = beaten | (slack < -room).any(axis=-1) | ~self.available
        settled = np.where(is_leader, (slack > room).all(axis=-1), ruled_out)
        return settled.all(axis=(2, 3)), (leaders[..., 0] == self.truth).all(axis=-1)

    def fixed_size(self, power: float = 0.8) -> int:
        """The least total at which the z test gives the right answer this often. It takes hindsight to choose."""
        decided, right = self.outcomes(z_test(self.alpha))
        return int(self.totals[np.flatnonzero((decided & right).mean(axis=0) >= power)[0]])

    def sequential(self, tuning: float) -> np.ndarray:
        """Each run's total at its stop, or at the horizon."""
        decided, _ = self.outcomes(confidence_sequence(self.alpha, tuning))
        return self.totals[np.where(decided.any(axis=1), decided.argmax(axis=1), -1)]
