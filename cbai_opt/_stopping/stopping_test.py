"""A stopping test is a few numbers. A saved experiment stores them, and so keeps the test that it began with."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _checks as checks
from .._checks import Integers
from .._errors import InputError, choices
from .._guarantee import Assumes, Guarantee, assume
from .._models.asymptotic import ASYMPTOTIC
from .._models.marginals import COIN, COUNT, OTHER, POINTS
from .._models.interface import Kernel
from .._problem import Problem
from .._report.structure import structure_assumed
from .bets.rows import Aim, Bets, new_bets

Threshold = str | Callable[..., float]
PROVEN, HEURISTIC = "proven", "heuristic"
_WITHOUT_BETS = "proven-1"
AS_RELEASED: dict[str, Any] = {"tolerance_share": 0.0, "bets_on_counts": False, "ship_has_all": False}  # In 0.1.0.


@dataclass(frozen=True)
class StoppingTest:
    """How delta is shared out, and where the bets aim. docs/proofs.md shows that any such numbers keep the guarantee.

    Attributes:
        delta: The chance of a wrong answer that is allowed.
        expect: The objective's gap that the test was planned for.
        bets_share: Of a row's share of delta, for its bets. The rest is for its test by regret.
        whole_share: Of delta, for the tests of whole terms.
        overtake_share: Of the rest, under the better split, for the one overtake that the runner-up needs.
        unproven: A threshold on the GLR statistic that takes the place of all that: "heuristic", or a function.
        structure_share: Of delta, for the tests that use what is given about the means, if anything is.
        tolerance_share: Of the objective's bets, for those that are aimed at its tolerance, if nothing is expected.
        bets_on_counts: Whether Poisson metrics have bets.
        ship_has_all: Whether the rows of SHIP each get all of delta, where one false test is all that it could need.
    """

    delta: float
    expect: float | None = None
    bets_share: float = 0.98
    whole_share: float = 0.1
    overtake_share: float = 0.6
    unproven: Threshold | None = None
    structure_share: float = 0.2
    tolerance_share: float = 0.35
    bets_on_counts: bool = True
    ship_has_all: bool = True

    @classmethod
    def named(cls, threshold: Threshold, delta: float) -> "StoppingTest":
        if callable(threshold):
            return cls(delta, unproven=threshold)
        tests = {
            PROVEN: cls(delta),
            HEURISTIC: cls(delta, unproven=HEURISTIC),
            _WITHOUT_BETS: cls(delta, bets_share=0.0, **AS_RELEASED),
        }
        name = threshold.strip().lower() if isinstance(threshold, str) else None
        if name not in tests:
            raise InputError(
                f"threshold is {threshold!r}, which is not known. {choices(threshold, (PROVEN, HEURISTIC))}"
            )
        return tests[name]

    @property
    def is_proven(self) -> bool:
        return self.unproven is None

    @property
    def has_bets(self) -> bool:
        return self.is_proven and self.bets_share > 0

    @property
    def name(self) -> str:
        if self.is_proven:
            return PROVEN if self.has_bets else _WITHOUT_BETS
        return "user" if callable(self.unproven) else HEURISTIC

    def aim(self, problem: Problem) -> Aim | None:
        """A tolerance widens the gap that has to be shown. In a tie, which is the slow case, it is all of that gap."""
        if len(problem.measures.objectives) != 1:
            return None
        ((metric, objective),) = problem.measures.objectives
        if self.expect is not None:
            return Aim(metric, self.expect + objective.tolerance)
        if objective.tolerance and self.tolerance_share and self.kinds(problem)[metric] != OTHER:
            return Aim(metric, objective.tolerance, self.tolerance_share)
        return None

    def kinds(self, problem: Problem) -> Integers:
        """By metric: what its bets take its samples to be."""
        kinds = problem.model.kinds
        return kinds if self.bets_on_counts else np.where(kinds == COUNT, OTHER, kinds)

    def bets(self, problem: Problem, kernel: Kernel) -> Bets:
        """On the samples that a kernel has seen."""
        marginals = problem.model.marginals(kernel)._replace(kinds=self.kinds(problem))
        return new_bets(marginals, problem.available, self.aim(problem))

    def guarantee(self, problem: Problem) -> Guarantee:
        """What a stop under the problem's own model is worth, whatever the data."""
        model, is_estimated = problem.model, any(metric.estimated for metric in problem.measures.metrics)
        guarantee = Guarantee("proven" if self.is_proven else "heuristic")
        guarantee = guarantee.assuming(
            *model.assumptions(), *problem.inquiry.assumptions(), *structure_assumed(problem)
        )
        if model.separable and len(problem.metrics) > 1:
            guarantee = guarantee.assuming(assume(Assumes.INDEPENDENT_METRICS))
        if self.expect is not None:
            guarantee = guarantee.assuming(assume(Assumes.EXPECTED_GAP_CAME_FIRST, self.expect))
        if self.is_proven and is_estimated:
            guarantee = guarantee.assuming(assume(Assumes.ESTIMATES_ARE_TRUE), assume(Assumes.NO_RARE_TAIL))
        if is_estimated or model.has_own_family:
            guarantee = guarantee.at_best("approximate")
        return guarantee.at_best("asymptotic") if model.name == ASYMPTOTIC else guarantee


def checked_test(problem: Problem, threshold: Threshold, delta: float, expect: float | None = None) -> StoppingTest:
    """The test that a user asked for, or an `InputError` if it does not fit the problem."""
    delta = checks.probability(delta, "delta")
    if delta > 0.5:
        warnings.warn(
            f"delta is {delta:g}, which allows a wrong answer more often than not. "
            f"It is the chance of an error: for a confidence of {delta:.4g}, give {1 - delta:.4g}.",
            stacklevel=3,
        )
    if problem.items is not None:
        checks.unused_with_items(threshold=(threshold, PROVEN), expect=(expect, None))
    test = StoppingTest.named(threshold, delta)
    if test.name == _WITHOUT_BETS and problem.model.name == ASYMPTOTIC:
        raise InputError(f"threshold is {test.name!r}, which has no test for the {ASYMPTOTIC} model. Leave it out.")
    return test if expect is None else replace(test, expect=_checked_expect(problem, expect, test))


def _checked_expect(problem: Problem, expect: float, test: StoppingTest) -> float:
    """Refuse an expected gap that could not be used, or could not be true."""
    expect = checks.number(expect, "expect")
    if not expect > 0:
        raise InputError(f"expect is {expect:g}. Give the size of the gap that the test was planned for, above 0.")
    if not test.has_bets:
        raise InputError(
            f"expect aims the bets of the threshold 'proven', and {test.name!r} has none. Leave one of the two out."
        )
    if len(problem.measures.objectives) != 1:
        raise InputError(f"expect is a gap in one objective, and this instance asks: {problem.inquiry}. Leave it out.")
    metric, model = problem.measures.objectives[0][0], problem.model
    name = problem.metrics[metric]
    if model.kinds[metric] == OTHER:
        raise InputError(
            f"expect aims bets, and the {model.name} model makes none on {name}. Bets need a Gaussian metric of "
            "known sd, a rate, a count or a bounded metric, in arms that share no parameter. Leave expect out."
        )
    low, high = model.known_ends()[:, metric]
    if model.kinds[metric] in (COIN, POINTS) and not problem.measures.metrics[metric].estimated and expect > high - low:
        raise InputError(
            f"expect is {expect:g}, which is wider than the range of {name}. "
            f"Give the gap in that metric's own units: {expect / 100:g} for {expect:g} percentage points."
        )
    return expect
