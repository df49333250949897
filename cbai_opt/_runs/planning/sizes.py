"""The samples that a scenario takes, and the horizon that gives it a power."""

import math
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..._errors import InputError
from ..._questions.terms import ListedTerm
from ..._stopping.stopping_test import PROVEN, StoppingTest, checked_test
from ..._tables.statements import Statement
from .fixed_split import Paths, Runs, first_look_of, runs_to, under_a_horizon
from .outcomes import Ends, GaussianOutcome, Outcome, RateOutcome
from .paths import simulate_stops
from .scenario import Scenario

AUTO = "auto"
_SMALLEST_EFFECT = 1e-4  # In sds. Below this even the smallest bet is too large.
_LOOKS_WITHOUT_END = 300  # Spaced evenly in their logarithm,
_SHORTEST, _LONGEST = 0.03, 6.0  # between these multiples of a fixed test that has a power of 99%.


class Sizes(NamedTuple):
    """The fields are as in `Plan`. `slowest` is the limit that takes longest, unless the objective does."""

    samples: int
    mean: float
    power: float
    first_look: float
    slowest: Statement | None = None
    if_no_lift: float | None = None


def _ease(scenario: Scenario, term: ListedTerm) -> float:
    """The z against a term's best row, over the root of all the samples."""
    return max(scenario.gap(row) / scenario.noise(row) for row in term.rows)


def _limit_of(scenario: Scenario, term: ListedTerm) -> Statement | None:
    """The one that the last arm breaks in this term, if that is what the term says."""
    problem = scenario.problem
    scope, (row, *_) = problem.inquiry.question_in(0)._scope, term.rows
    for statement, limit in zip(scenario.pilot.asked.statements, problem.measures.limits, strict=True):
        (breaks,) = (~scope.meets(problem.arms[-1], *limit, 1.0))._inequalities()
        if term.label is not None and term.label.kind == "unseat" and scope.row_of(breaks)[:2] == row[:2]:
            return statement
    return None


def _check_it_can_ship(scenario: Scenario) -> None:
    term = min(scenario.terms_of(-1), key=lambda term: _ease(scenario, term))
    limit, (_, metric, _) = _limit_of(scenario, term), term.rows[0].entries[0]
    effect = scenario.gap(term.rows[0]) / math.sqrt(scenario.truth.variances[0, [0, -1], metric].mean())
    if limit is None and _ease(scenario, term) < _SMALLEST_EFFECT and effect < _SMALLEST_EFFECT:
        raise InputError(f"lift is {effect:.2g} sds, which would take billions of samples. Give a larger lift.")
    if limit is not None and effect < _SMALLEST_EFFECT:
        mean = scenario.truth.means[0, -1, metric] * scenario.problem.measures.signs[metric]
        remedy = "Give a lift beyond it" if limit.is_margin else 'Give it some room, as in "control + 10%"'
        raise InputError(
            f"{limit.source} has no room at the planned mean of {mean:.4g}, so no test could show that it holds. "
            f"{remedy}."
        )


def fixed_test_size(scenario: Scenario, power: float, delta: float) -> int:
    """Of a one-sided z test of the hardest thing that SHIP needs."""
    normal, arms = NormalDist(), len(scenario.arms)
    z = -normal.inv_cdf(delta / (arms - 1)) + normal.inv_cdf(min(max(power, 1e-3), 0.999))
    ease = min(_ease(scenario, term) for term in scenario.terms_of(-1))
    return arms * max(math.ceil((max(z, 0.0) / ease) ** 2 / arms), 1)


def may_adapt(scenario: Scenario, has_pilot: bool) -> bool:
    """Whether it asks for no more than `paths` knows: one objective, which is a rate or has no skew."""
    problem = scenario.problem
    return not (problem.constraints or problem.measures.is_tolerant) and (scenario.is_proven or not has_pilot)


def _outcome_of(scenario: Scenario) -> Outcome:
    means = scenario.truth.means[0, :, 0]
    if scenario.is_proven:
        return RateOutcome(means % 1)  # A fall in a rate is a rise in its complement.
    return GaussianOutcome((means - means[0]) / math.sqrt(scenario.truth.variances[0, [0, -1], 0].mean()))


def _without_end(ends: Ends, power: float, delta: float, first_look: float, slowest: Statement | None) -> Sizes:
    if ends.are_right.mean() < power:
        raise InputError(f"At a delta of {delta:g}, too many tests end wrong for a power of {power:g}. Lower one.")
    samples = np.quantile(np.where(ends.are_right, ends.totals, np.inf), power, method="inverted_cdf")
    return Sizes(math.ceil(samples), float(ends.totals.mean()), power, first_look, slowest)


def _horizon_for(paths: Paths, test: StoppingTest, power: float, first_look: float) -> int:
    """Rounded up to three digits."""
    from scipy.optimize import brentq

    def spare_power(horizon: float) -> float:
        return float(runs_to(paths, test, horizon, first_look).ends().are_right.mean()) - power

    low = high = max(first_look, fixed_test_size(paths.scenario, power, test.delta) / 2)
    while spare_power(high) < 0:
        if high > 1_000 * max(first_look, fixed_test_size(paths.scenario, power, test.delta)):
            raise InputError(f"At a delta of {test.delta:g}, no horizon gives a power of {power:g}. Lower one.")
        low, high = high, 3 * high
    horizon = high if low == high else brentq(spare_power, low, high, rtol=1e-3)
    unit = 10 ** max(math.floor(math.log10(horizon)) - 2, 0)
    return int(math.ceil(horizon / unit) * unit)


def sizes_of(scenario: Scenario, delta: float, power: float, horizon: int | str | None, is_simple: bool) -> Sizes:
    """It `is_simple` if it has no horizon, and `may_adapt`."""
    _check_it_can_ship(scenario)
    problem, first_look, terms = scenario.problem, first_look_of(scenario), scenario.terms_of(-1)
    if is_simple:
        split = None if problem.split is None else problem.split.shares[0]
        return _without_end(simulate_stops(_outcome_of(scenario), delta, split), power, delta, first_look, None)
    if horizon is None:
        typical = fixed_test_size(scenario, 0.99, delta)
        longest = _LONGEST * max(typical, first_look)
        looks = np.geomspace(max(_SHORTEST * typical, first_look) / longest, 1, _LOOKS_WITHOUT_END)
        runs = Runs(Paths(scenario, looks), StoppingTest(delta, abs(scenario.lift) or None), longest, first_look)
        return _without_end(runs.ends(), power, delta, first_look, _limit_of(scenario, runs.slowest(terms)))

    test, paths = StoppingTest(delta, abs(scenario.lift)), under_a_horizon(scenario)
    if isinstance(horizon, str):
        samples = _horizon_for(paths, test, power, first_look)
    elif (samples := checked_test(problem, PROVEN, delta, horizon=horizon).horizon or 0) < first_look:
        raise InputError(
            f"horizon is {samples:,}, but these metrics are so skewed that no test counts before {first_look:,.0f} "
            "samples. Give that or more, or cap a long tail."
        )
    runs = runs_to(paths, test, samples, first_look)
    ends, slowest = runs.ends(), _limit_of(scenario, runs.slowest(terms))
    if_no_lift = runs_to(under_a_horizon(replace(scenario, lift=0.0)), test, samples, first_look).ends().totals.mean()
    achieved = power if isinstance(horizon, str) else float(ends.are_right.mean())
    return Sizes(samples, float(ends.totals.mean()), achieved, first_look, slowest, float(if_no_lift))
