"""Many runs of a whole question at a fixed split, with or without a horizon. Arrays are [run, look].

The estimates are Gaussian. What excess refutes a row is asked of the test itself, on data that show the truth.
"""

import bisect
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, partial, reduce
from typing import Any

import numpy as np

from ... import _checks as checks
from ..._checks import Flags, Floats
from ..._models.joint.covariance import square_root
from ..._questions.terms import ListedTerm
from ..._stopping.against_control import hopes, shipping_claims
from ..._stopping.contenders import opposite_rows
from ..._stopping.horizon import LEAST_PROSPECT, LOOKS, prospect
from ..._stopping.intervals import least_refuted
from ..._stopping.levels import level_against_control, level_in_term, proven_levels
from ..._stopping.stopping_test import StoppingTest
from ..._terms.rows import Row
from .outcomes import Ends
from .scenario import Scenario

_NUMBERS_IN_ALL_RUNS, _FEWEST_RUNS = 8_000_000, 400
_ASKED_LOOKS = 16  # Between them the excess that is needed is interpolated.
_TWO_RIVALS = 0.75  # The evidence against one rival, as a share of that against two equal ones together.
_MOST_SAMPLES = 1e13
_SCORES = np.linspace(-40, 40, 801)[:, None]


def first_look_of(scenario: Scenario) -> float:
    """The fewest samples at which no test that SHIP needs still waits."""
    rows = [row for term in scenario.terms_of(-1) for row in term.rows if scenario.gap(row) > 0]
    totals = np.geomspace(len(scenario.arms), _MOST_SAMPLES, 30_000)

    def counts(total: float) -> bool:
        findings = scenario.data(StoppingTest(0.5), total, 0).log_wealth(0, rows)
        return not any(finding.wait for finding in findings)

    if scenario.is_proven:
        return float(totals[0])
    return float(scenario.counts(totals[min(bisect.bisect_left(totals, True, key=counts), len(totals) - 1)]).sum())


class Paths:
    """Seeded runs, whose looks come at these shares of a size that is chosen later. So all sizes share their luck."""

    def __init__(self, scenario: Scenario, looks: Floats) -> None:
        self.scenario, self.looks = scenario, looks
        _, arms, metrics = scenario.truth.means.shape
        runs = max(_NUMBERS_IN_ALL_RUNS // (len(looks) * arms * metrics), _FEWEST_RUNS)
        checks.within_limit("array entries", runs * len(looks) * arms * metrics)
        steps = np.random.default_rng(0).standard_normal((arms, metrics, runs * len(looks)), np.float32)
        steps = (square_root(scenario.correlations).astype(np.float32) @ steps).reshape(arms, metrics, runs, -1)
        sds = np.sqrt(scenario.truth.variances[0] / scenario.problem.fixed_shares[0][:, None])
        steps *= np.sqrt(np.diff(looks, prepend=0)).astype(np.float32)
        self._errors = steps.cumsum(axis=3) * (sds[..., None, None] / looks).astype(np.float32)
        self._by_row: dict[Any, Floats] = {}

    def exceeds(self, row: Row, needed: Floats, size: float) -> Flags:
        """Whether the estimates break a row by what is `needed` at each look."""
        if row.entries not in self._by_row:
            self._by_row[row.entries] = row._replace(bound=0.0).excess(self._errors)
        return self._by_row[row.entries] >= (needed - self.scenario.gap(row)) * math.sqrt(size)


class Runs:
    """The paths at one size, under a test. If that has a horizon, it is the size."""

    def __init__(self, paths: Paths, test: StoppingTest, size: float, first_look: float) -> None:
        self._paths, self._scenario, self._test, self._size = paths, paths.scenario, test, size
        self._data = cache(partial(self._scenario.data, test))  # Moments show every metric at once.
        self._levels = proven_levels(self._scenario.problem, test)
        self._totals, self._known = size * paths.looks, dict[Any, Floats]()
        self._is_open = self._totals >= first_look * (1 - 1e-9)
        if test.horizon is not None and not self._scenario.pilot.is_final:
            self._is_open[:-1] = False

    def _needed_at(self, row: Row, level: float, total: float) -> float:
        scenario = self._scenario
        data, on_the_edge = self._data(total, row.entries[0][1] * scenario.is_proven), row.bound - scenario.gap(row)
        first = 2 * scenario.noise(row) / math.sqrt(total)
        return least_refuted(lambda excess: row._replace(bound=on_the_edge + excess), first, data, level)

    def _needed(self, row: Row, level: float) -> Floats:
        """By look: the least excess that refutes a row. Rows that differ only in which arms they name share it."""
        scenario, (*early, last) = self._scenario, self._totals[self._is_open]
        means, shares = scenario.truth.means[0], scenario.problem.fixed_shares[0]
        key = (level, *sorted((metric, weight, means[arm, metric], shares[arm]) for arm, metric, weight in row.entries))
        if key not in self._known:
            needed = self._known[key] = np.full(len(self._totals), np.inf)
            needed[-1] = self._needed_at(row, level, last)
            if early:
                asked = np.geomspace(early[0], early[-1], _ASKED_LOOKS)
                found = np.log([min(self._needed_at(row, level, total), 1e300) for total in asked])
                needed[-1 - len(early) : -1] = np.exp(np.interp(np.log(early), np.log(asked), found))
        return self._known[key]

    def _refutes(self, row: Row, level: float) -> Flags:
        return self._paths.exceeds(row, self._needed(row, level), self._size)

    def refutes(self, term: ListedTerm) -> Flags:
        levels = self._levels
        alone = level_in_term(levels, levels.single, len(term.rows))
        overtake = max(levels.pair, _TWO_RIVALS * levels.single) if levels.tests_two_rivals else alone
        own = (
            self._refutes(row, (overtake if len(row.entries) > 1 else alone) + levels.bets_cost) for row in term.rows
        )
        return reduce(np.logical_or, own)

    def _shows(self, arm: int) -> Flags:
        return reduce(np.logical_and, map(self.refutes, self._scenario.terms_of(arm)))

    @cached_property
    def _level(self) -> float:
        return level_against_control(self._scenario.problem, self._test.delta)

    def _is_hopeless(self, row: Row, hoped: Floats) -> Flags:
        key = noise, expected = self._scenario.noise(row), row.gap(hoped)
        if key not in self._known:
            errors = noise / np.sqrt(self._totals)
            prospects = prospect(_SCORES, expected / errors, self._paths.looks, self._level)
            self._known[key] = errors * [np.interp(LEAST_PROSPECT, own, _SCORES[:, 0]) for own in prospects.T]
        return ~self._paths.exceeds(row, self._known[key], self._size) & self._is_open

    def _is_futile(self) -> Any:
        by_arm = hopes(self._scenario.problem, 0, self._scenario.truth.means[0], self._test.expect)
        hopeless = [reduce(np.logical_or, (self._is_hopeless(row, hoped) for row in rows)) for rows, hoped in by_arm]
        return reduce(np.logical_and, hopeless) if hopeless else False

    def _beats_control(self) -> Flags:
        problem = self._scenario.problem
        rows = opposite_rows(shipping_claims(problem, 0)[problem.arms[-1]], problem.inquiry.question_in(0)._scope)
        return reduce(np.logical_and, (self._refutes(row, self._level) for row in rows.values()))

    def ends(self) -> Ends:
        """A third arm is so seldom shown to be the best that those ends are left out."""
        ships = self._shows(-1)
        stops = ships | self._shows(0)
        if self._test.horizon is not None:
            stops |= self._is_futile()
            ships[:, -1] |= self._beats_control()[:, -1]
        stops[:, -1] = True
        at = stops.argmax(axis=1)
        return Ends(self._totals[at], ships[np.arange(len(at)), at])

    def slowest(self, terms: Sequence[ListedTerm]) -> ListedTerm:
        """The one that is refuted at the fewest looks."""
        return min(terms, key=lambda term: self.refutes(term).sum())


def under_a_horizon(scenario: Scenario) -> Paths:
    return Paths(scenario, np.arange(1, LOOKS + 1) / LOOKS)


def runs_to(paths: Paths, test: StoppingTest, horizon: float, first_look: float) -> Runs:
    return Runs(paths, replace(test, horizon=math.ceil(horizon)), math.ceil(horizon), first_look)
