"""The sentences and the tables of a simulation, and of a forecast."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .._checks import Floats, Integers
from .._display import Table, figure
from .._guarantee import GuaranteeKind
from .._problem import Problem
from .arms import heading
from .bound import bound_kind
from .guarantees import describe_guarantee, threshold_label
from .solution import NO_GAIN, SMALL_GAIN, split_tables

_TRACE_ROWS = 12


class RunSummary(NamedTuple):
    """The runs of one strategy. The fields are as in `Simulation`."""

    rule: str
    threshold: str
    delta: float
    guarantee: GuaranteeKind
    runs: int
    stopping_times: Integers
    mean_stopping_time: float
    standard_error: float
    quantiles: Mapping[float, float]
    mean_cost: float
    lower_bound: float
    ratio_to_lower_bound: float
    error_rate: float
    error_interval: tuple[float, float]
    undecided: int
    wrong_leaders: float
    shares: Floats
    horizon: int | None
    verdicts: Sequence[str | None]
    budget: int | None


def _errors(runs: RunSummary) -> str:
    low, high = runs.error_interval
    return f"{runs.error_rate:.2%} (95% interval {low:.2%} to {high:.2%})"


def _budget_report(problem: Problem, own: RunSummary, equal: RunSummary | None) -> Iterator[str | Table]:
    yield f"Wrong answers after {own.budget:,} samples: {_errors(own)}"
    if equal is not None:
        yield f"An equal split: {_errors(equal)}"
    yield from split_tables(problem, problem.answers, own.shares)
    yield from heading(problem)
    yield f"{own.runs:,} runs of the rule {own.rule}. Each gives its best guess, which has no guarantee."


def simulation_report(problem: Problem, own: RunSummary, equal: RunSummary | None) -> Iterator[str | Table]:
    """The samples and the errors, beside those of an `equal` split; then the shares, and last what was run."""
    if own.budget is not None:
        yield from _budget_report(problem, own, equal)
        return
    error = f" (standard error {own.standard_error:.3g})" if own.runs > 1 else ""
    yield f"Samples to stop: mean {own.mean_stopping_time:,.1f}{error}"
    if problem.design.sample_cost is not None:
        yield f"Mean cost: {figure(own.mean_cost)}"
    if not math.isnan(own.ratio_to_lower_bound):
        kind = bound_kind(problem)
        yield f"That is {own.ratio_to_lower_bound:.3g} times the {kind.name} of {figure(own.lower_bound)}."
        yield from kind.caveats
    yield f"Samples of one run: median {own.quantiles[0.5]:,.0f}, 90th percentile {own.quantiles[0.9]:,.0f}"
    yield f"Wrong answers: {_errors(own)}"
    if own.horizon is not None:
        ends = Counter(verdict or "an answer" for verdict in own.verdicts).most_common()
        yield f"Ends within {own.horizon:,} samples: {', '.join(f'{name} {n / own.runs:.1%}' for name, n in ends)}"
    elif own.undecided:
        yield (
            f"Undecided: {own.undecided:,} runs reached the cap of {own.stopping_times.max():,} samples, "
            "so the times above are too low. Raise the cap, or give a tolerance."
        )
        yield f"Wrong leaders: {own.wrong_leaders:.1%} of the undecided runs led with a wrong answer at the cap."
    if equal is not None:
        yield from _against_an_equal_split(own, equal)
    yield from split_tables(problem, problem.answers, own.shares)
    yield from heading(problem)
    label = threshold_label(own.guarantee, own.threshold)
    yield f"{own.runs:,} runs of the rule {own.rule}, with the {label} threshold, at delta {own.delta:g}"
    yield describe_guarantee(own.guarantee, own.threshold, own.delta, len(problem.tasks))


def _against_an_equal_split(own: RunSummary, equal: RunSummary) -> Iterator[str]:
    ratio = equal.mean_cost / own.mean_cost
    capped = ""
    if equal.undecided:
        capped = f" ({equal.undecided:,} runs undecided, {equal.wrong_leaders:.1%} of them with a wrong leader)"
    yield (
        f"An equal split: mean {equal.mean_stopping_time:,.1f}, 90th percentile {equal.quantiles[0.9]:,.0f}"
        f"{capped}; {ratio:.3g} times as much."
    )
    if ratio < SMALL_GAIN and not capped:
        yield NO_GAIN


def trace_table(samples: Integers, evidence: Floats, threshold: Floats) -> Table:
    shown = np.unique(np.linspace(0, len(samples) - 1, _TRACE_ROWS).astype(int))
    rows = zip(samples[shown], evidence[shown], threshold[shown], strict=True)
    return Table(["samples", "evidence", "threshold"], rows)


def forecast_sentence(samples: float, delta: float, guarantee: GuaranteeKind, threshold: str) -> str:
    if math.isnan(samples):
        return "Forecast: too many arms to tell."
    if math.isinf(samples):
        return "Forecast: no end, without a tolerance."
    return (
        f"Forecast: about {float(f'{samples:.2g}'):,.0f} samples to stop at delta {delta:g} "
        f"with the {threshold_label(guarantee, threshold)} threshold, if these means are the true ones."
    )


def bootstrap_sentence(low: float, high: float) -> str:
    return f"Bootstrap: 90% of resamples of these rows put H* between {figure(low)} and {figure(high)}."
