"""An honest budget: where the loop would stop if every estimate stayed as it is."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _checks as checks
from .._checks import Floats
from .._display import Result, Table, figure, plain
from .._errors import InputError
from .._instance import Instance, checked_instance
from .._models.asymptotic import ASYMPTOTIC
from .._models.interface import Kernel
from .._parallel import map_each
from .._sampling.learner import Learner
from .._sampling.strategy import PROVEN_THRESHOLDS, Strategy, Threshold, checked_strategy
from .._solvers.solve import solve

_MOST_CELLS = 5_000
_MANY_POINTS = 100_000
_STRIDE, _STRIDE_ON_SKETCHES, _STRIDE_ON_MANY_POINTS = 0.02, 0.04, 0.2  # The dearer a step, the fewer are taken.
_HORIZON = 1e15


def _samples_on_split(instance: Instance, strategy: Strategy, kernel: Kernel, counts: Floats, split: Floats) -> float:
    """Add imagined samples in the planned shares, as many as the shortfall suggests, until the tests pass."""
    while counts.sum() < _HORIZON:
        learner = Learner(instance, replace(strategy, rule="auto"), kernel)
        learner.pretend(counts)
        if learner.test():
            return float(math.ceil(counts.sum()))
        if not learner.evidence > 0:
            break
        growth = min(max(learner.threshold / learner.evidence - 1, 0.02), 3.0)
        counts = counts + growth * counts.sum() * split.ravel() / split.sum()
    return math.inf


def samples_to_stop(instance: Instance, strategy: Strategy, kernel: Kernel, counts: Floats) -> float:
    """The total at which the rule `auto`, or a planned split, stops on imagined samples. NaN for too many cells."""
    if counts.size > _MOST_CELLS:
        return math.nan
    sketched = instance._model.sketched(kernel)
    if instance._split is not None:
        return _samples_on_split(instance, strategy, sketched, counts, instance._split)
    stride = _STRIDE if sketched is kernel else _STRIDE_ON_SKETCHES
    if len(getattr(sketched, "points", ())) > _MANY_POINTS:
        stride = _STRIDE_ON_MANY_POINTS
    learner = Learner(instance, replace(strategy, rule="auto", stride=stride), sketched)
    learner.pretend(counts)
    learner.advance(learner.samples)
    return float(learner.samples) if learner.evidence > 0 and learner.advance(_HORIZON) else math.inf


def samples_remaining(learner: Learner) -> float:
    """How many more samples a learner that has not passed needs, if its estimates hold."""
    counts = learner.counts.ravel()
    total = samples_to_stop(learner.instance, learner.strategy, learner.kernel, counts)
    return float(np.maximum(total - counts.sum(), 1.0))  # Sketches may pass where the rows just fail.


@dataclass(frozen=True, repr=False)
class Forecast(Result):
    """`samples` forecasts the stopping time of the rule `auto`. `bootstrap_range` is for H*, 5% to 95%."""

    samples: float
    delta: float
    threshold: str
    bootstrap_range: tuple[float, float] | None
    guarantee: str = "proven"

    def _blocks(self) -> Iterator[str | Table]:
        label = self.threshold if self.threshold in PROVEN_THRESHOLDS else f"unproven {self.threshold}"
        if self.guarantee == ASYMPTOTIC:
            label = ASYMPTOTIC
        if math.isfinite(self.samples):
            yield (
                f"Forecast: about {float(f'{self.samples:.2g}'):,.0f} samples to stop at delta {self.delta:g} "
                f"with the {label} threshold, if these means are the true ones."
            )
        else:
            yield "Forecast: " + (
                "too many arms to tell." if math.isnan(self.samples) else "no end, without a tolerance."
            )
        if self.bootstrap_range is not None:
            low, high = map(figure, self.bootstrap_range)
            yield f"Bootstrap: 90% of resamples of these rows put H* between {low} and {high}."

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self))


def forecast(
    instance: Instance,
    *,
    delta: float = 0.05,
    threshold: Threshold = "proven",
    bootstrap: int = 0,
    seed: int = 0,
    expect: float | None = None,
) -> Forecast:
    """A quick forecast of the real stopping time, without simulating.

    Args:
        instance: Its means are taken to be the true ones.
        delta: The chance of a wrong answer that is allowed.
        threshold: "proven", "proven-1", "heuristic", or your own function of the counts and delta.
        bootstrap: For an instance from data, how many resamples of its rows show how uncertain H* is.
        seed: For those resamples.
        expect: The objective's gap that the test is planned for.

    Examples:
        >>> import cbai_opt as cb
        >>> test = cb.Instance(cb.Maximize(cb.Bernoulli([0.10, 0.11])))
        >>> cb.forecast(test, expect=0.01).samples < cb.forecast(test).samples
        True
    """
    strategy = checked_strategy(checked_instance(instance), "auto", threshold, delta, expect=expect)
    bootstrap, seed = (
        checks.whole_number(v, name, at_least=0) for v, name in ((bootstrap, "bootstrap"), (seed, "seed"))
    )
    checks.within_limit("runs", bootstrap)
    if bootstrap and instance._dataset is None:
        raise InputError("bootstrap resamples rows, and this instance has none. Use it on a CSV file or from_data.")
    solution, samples, ends = solve(instance, method="direct"), math.inf, None
    if solution.characteristic_time < math.inf:
        # Any threshold asks for at least this many.
        weights = solution.weights if instance._split is None else instance._split / instance._split.sum()
        start = np.floor(weights.ravel() * solution.characteristic_time * -math.log(strategy.delta))
        samples = samples_to_stop(
            instance, strategy, instance._model.clairvoyant(), np.maximum(start, instance._design.open_cells)
        )

    def replicate(number: int) -> float:
        resampled = instance._dataset.resampled(np.random.default_rng([seed, number]))
        return solve(resampled.estimate(), method="direct").characteristic_time

    if bootstrap:
        times = map_each(replicate, range(bootstrap), 1, "Resampling")
        low, high = np.quantile(times, [0.05, 0.95], method="inverted_cdf").tolist()
        ends = (low, high)
    return Forecast(samples, strategy.delta, strategy.threshold_name, ends, strategy.guarantee(instance))
