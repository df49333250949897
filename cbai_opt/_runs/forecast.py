"""An honest budget: where the loop would stop if every estimate stayed as it is."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _checks as checks
from .._display import Result, Table, figure, plain
from .._errors import InputError
from .._guarantee import GuaranteeKind
from .._instance import Instance, problem_of
from .._parallel import map_each
from .._report.guarantees import threshold_label
from .._sampling.remaining import samples_to_stop
from .._solvers.solve import solve
from .._stopping.stopping_test import Threshold, checked_test


@dataclass(frozen=True, repr=False)
class Forecast(Result):
    """`samples` forecasts the stopping time of the rule `auto`. `bootstrap_range` is for H*, 5% to 95%."""

    samples: float
    delta: float
    threshold: str
    bootstrap_range: tuple[float, float] | None
    guarantee: GuaranteeKind

    def _blocks(self) -> Iterator[str | Table]:
        label = threshold_label(self.guarantee, self.threshold)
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
        threshold: "proven", the unproven "heuristic", or your own function of the counts and delta.
        bootstrap: For an instance from data, how many resamples of its rows show how uncertain H* is.
        seed: For those resamples.
        expect: The objective's gap that the test is planned for.

    Examples:
        >>> import cbai_opt as cb
        >>> test = cb.Instance(cb.Maximize(cb.Bernoulli([0.10, 0.11])))
        >>> cb.forecast(test, expect=0.01).samples < cb.forecast(test).samples
        True
    """
    problem, table = problem_of(instance), instance._origin and instance._origin.table
    test = checked_test(problem, threshold, delta, expect)
    bootstrap, seed = (
        checks.whole_number(bootstrap, "bootstrap", at_least=0),
        checks.whole_number(seed, "seed", at_least=0),
    )
    checks.within_limit("runs", bootstrap)
    if bootstrap and table is None:
        raise InputError("bootstrap resamples rows, and this instance has none. Use it on a CSV file or from_data.")
    solution, samples, ends = solve(instance, method="direct"), math.inf, None
    if solution.characteristic_time < math.inf:
        # Any threshold asks for at least this many.
        weights = solution.weights if problem.split is None else problem.split.shares / problem.split.shares.sum()
        start = np.floor(weights.ravel() * solution.characteristic_time * -math.log(test.delta))
        samples = samples_to_stop(
            problem, test, problem.model.clairvoyant(), np.maximum(start, problem.design.open_cells)
        )

    def replicate(number: int) -> float:
        assert table is not None
        return solve(
            Instance._of(table.resampled(np.random.default_rng([seed, number]))), method="direct"
        ).characteristic_time

    if bootstrap:
        times = map_each(replicate, range(bootstrap), 1, "Resampling")
        low, high = np.quantile(times, [0.05, 0.95], method="inverted_cdf").tolist()
        ends = (low, high)
    return Forecast(samples, test.delta, test.name, ends, test.guarantee(problem).kind)
