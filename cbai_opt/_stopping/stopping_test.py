"""A stopping test is a few numbers. A saved experiment stores them, and so keeps the test that it began with."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _checks as checks
from .._checks import Integers
from .._errors import InputError, choices
from .._guarantee import Assumes, Guarantee, assume
from .._models.asymptotic import ASYMPTOTIC, FEWEST_UNITS, LARGE_SAMPLE_ASSUMPTIONS
from .._models.interface import Kernel
from .._models.marginals import COIN, COUNT, OTHER, POINTS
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
        horizon: The most samples that the test will take. Its boundary then takes the place of the bets and the regret.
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
    horizon: int | None = None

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

    def for_data(self, kind: str) -> "StoppingTest":
        """Where a table is read as another kind of data than the user's. Moments have only their own tests."""
        return StoppingTest(self.delta, self.expect) if kind == "moments" and not self.has_bets else self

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
        of_the_question = (*problem.inquiry.assumptions(), *structure_assumed(problem))
        if self.horizon is not None:  # It reads only moments, under any model.
            of_the_plan = map(assume, (Assumes.ONE_LAST_LOOK, Assumes.FINAL_VALUES))
            guarantee = Guarantee("asymptotic").assuming(*LARGE_SAMPLE_ASSUMPTIONS, *of_the_question)
            return guarantee.assuming(assume(Assumes.HORIZON_CAME_FIRST, self.horizon), *of_the_plan)
        guarantee = Guarantee("proven" if self.is_proven else "heuristic")
        guarantee = guarantee.assuming(*model.assumptions(), *of_the_question)
        if model.separable and len(problem.metrics) > 1:
            guarantee = guarantee.assuming(assume(Assumes.INDEPENDENT_METRICS))
        if self.expect is not None:
            guarantee = guarantee.assuming(assume(Assumes.EXPECTED_GAP_CAME_FIRST, self.expect))
        if self.is_proven and is_estimated:
            guarantee = guarantee.assuming(assume(Assumes.ESTIMATES_ARE_TRUE), assume(Assumes.NO_RARE_TAIL))
        if is_estimated or model.has_own_family:
            guarantee = guarantee.at_best("approximate")
        return guarantee.at_best("asymptotic") if model.name == ASYMPTOTIC else guarantee


def checked_test(
    problem: Problem, threshold: Threshold, delta: float, expect: float | None = None, horizon: int | None = None
) -> StoppingTest:
    """The test that a user asked for, or an `InputError` if it does not fit the problem."""
    delta = checks.probability(delta, "delta")
    if delta > 0.5:
        warnings.warn(
            f"delta is {delta:g}, which allows a wrong answer more often than not. "
            f"It is the chance of an error: for a confidence of {delta:.4g}, give {1 - delta:.4g}.",
            stacklevel=3,
        )
    if problem.items is not None:
        checks.unused_with_items(threshold=(threshold, PROVEN), expect=(expect, None), horizon=(horizon, None))
    test = StoppingTest.named(threshold, delta)
    if test.name == _WITHOUT_BETS and problem.model.name == ASYMPTOTIC:
        raise InputError(f"threshold is {test.name!r}, which has no test for the {ASYMPTOTIC} model. Leave it out.")
    if horizon is not None:
        test = replace(test, horizon=_checked_horizon(problem, horizon, test))
    return test if expect is None else replace(test, expect=_checked_expect(problem, expect, test))


def not_on_a_fixed_split(option: str) -> InputError:
    return InputError(
        f"A horizon needs a split that is fixed in advance, so it cannot take {option}. Leave one of the two out. The "
        "split is then equal, unless --split (split= in Python) gives each arm's share."
    )


def check_split_is_fixed(**options: tuple[Any, Any]) -> None:
    """Refuse any of these options that is not at its default. Each is its value, and that default."""
    for name, (given, default) in options.items():
        if given is not default and not (isinstance(given, str) and given in (default, "uniform")):
            raise not_on_a_fixed_split(f"{name}={given!r:.40}")


def _checked_horizon(problem: Problem, horizon: int, test: StoppingTest) -> int:
    horizon = checks.whole_number(horizon, "horizon", at_least=1)
    if test.name != PROVEN:
        raise InputError(f"threshold is {test.name!r}, but a horizon has only its own test. Leave one of the two out.")
    if problem.design.chances is not None or problem.design.weight_constraints is not None:
        raise not_on_a_fixed_split("actions or weight_constraints")
    if problem.question._most_arms is not None:
        raise not_on_a_fixed_split("--arms, which lets arms join")
    shares = np.where(problem.available, problem.fixed_shares, np.inf)
    if horizon < (least := math.ceil(FEWEST_UNITS / shares.min() - 1e-6)):
        task, arm = np.argwhere(shares == shares.min())[0]
        raise InputError(
            f'horizon is {horizon:,}, which gives the arm "{problem.arms[arm]}"{problem.design.in_task(task)} only '
            f"{int(horizon * shares.min()):,} samples, and its test waits for {FEWEST_UNITS:.0f}. It counts the "
            f"samples of all arms, and not days. Give {least:,} or more, or leave it out."
        )
    return horizon


def _checked_expect(problem: Problem, expect: float, test: StoppingTest) -> float:
    """Refuse an expected gap that could not be used, or could not be true."""
    expect = checks.number(expect, "expect")
    may_be_zero = test.horizon is not None and problem.question._fallback is not None  # An equal arm would ship.
    if not (expect > 0 or (expect == 0 and may_be_zero)):
        raise InputError(f"expect is {expect:g}. Give the size of the gap that the test was planned for, above 0.")
    if not test.has_bets:
        raise InputError(
            f"expect aims the bets of the threshold 'proven', and {test.name!r} has none. Leave one of the two out."
        )
    if len(problem.measures.objectives) != 1:
        raise InputError(f"expect is a gap in one objective, and this instance asks: {problem.inquiry}. Leave it out.")
    metric, model = problem.measures.objectives[0][0], problem.model
    name = problem.metrics[metric]
    if model.kinds[metric] == OTHER and test.horizon is None:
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
