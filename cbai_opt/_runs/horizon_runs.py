"""`simulate` under a horizon: each run keeps to the fixed split, and is looked at 200 times.

Every end is decided by a `Look`, as in `decide`. Arrays over all the looks only pass over those that cannot be one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._checks import Flags, Floats, Integers
from .._intervals import Verdict
from .._models.base import Model
from .._problem import Problem
from .._questions.scope import Means
from .._sampling.next_batch import batch_on_split
from .._stopping.against_control import hopes, shipping_claims
from .._stopping.data.interface import Caveats
from .._stopping.data.moments.given import Cumulants, moments_with
from .._stopping.horizon import LEAST_PROSPECT, LOOKS, early_evidence, prospect
from .._stopping.judge import judge
from .._stopping.levels import level_against_control, proven_levels
from .._stopping.stopping_test import StoppingTest
from .._terms.rows import Row
from .look import Look
from .outcome import outcome_of
from .simulation import Run

_DRAWN_AT_ONCE = 250_000
_SLACK = 1.05  # Counts are whole, so the screen's t is not quite a look's own.


class Ending(NamedTuple):
    """How one run ends."""

    run: Run
    verdict: Verdict | None
    ships_a_wrong_arm: bool  # Without having shown its answer.


class _Screen:
    """One run's rows at all the looks at once, without their waits and guards, which could only delay an end."""

    def __init__(self, problem: Problem, test: StoppingTest, counts: Integers, seen: Cumulants) -> None:
        self._problem, self._test, self._levels = problem, test, proven_levels(problem, test)
        self._means = np.moveaxis(seen.means, 0, -1)  # [task, arm, metric, look]
        self._errors = np.moveaxis(np.sqrt(seen.variances / np.maximum(counts, 1)[..., None]), 0, -1)
        self._shares = np.arange(1, LOOKS + 1) / LOOKS
        self._could_show: dict[tuple[int, Any], Flags] = {}

    def _z(self, task: int, row: Row, means: Floats) -> Floats:
        error = np.sqrt(sum((weight * self._errors[task, arm, metric]) ** 2 for arm, metric, weight in row.entries))
        return row.excess(means) / np.where(error > 0, error, np.inf)

    def could_show(self, task: int, answer: Any) -> Flags:
        """By look: whether each of an answer's terms has a row that is past the line."""
        if (task, answer) not in self._could_show:
            inquiry, level = self._problem.inquiry, min(self._levels.single, self._levels.alone) / _SLACK
            passes = np.ones(LOOKS, np.bool_)
            for term in () if inquiry.is_branched(inquiry.gather([answer])) else inquiry.listed_terms(answer, task):
                z = np.max([np.zeros(LOOKS), *(self._z(task, row, self._means[task]) for row in term.rows)], axis=0)
                passes &= early_evidence(z, self._shares) > level
            self._could_show[task, answer] = passes
        return self._could_show[task, answer]

    @cached_property
    def could_be_futile(self) -> Flags:
        """By look."""
        level, prospects = level_against_control(self._problem, self._test.delta), []
        for task, means in enumerate(self._means):
            for rows, hoped in hopes(self._problem, task, means, self._test.expect):
                own = [
                    prospect(self._z(task, row, means), self._z(task, row, hoped), self._shares, level) for row in rows
                ]
                prospects.append(np.min([np.ones(LOOKS), *own], axis=0))
        return np.max(prospects or [np.ones(LOOKS)], axis=0) < _SLACK * LEAST_PROSPECT

    def could_end(self, look: int) -> bool:
        if self.could_be_futile[look]:
            return True
        inquiry, means = self._problem.inquiry, np.ascontiguousarray(self._means[..., look])
        return all(
            any(self.could_show(task, answer)[look] for answer in inquiry.candidates(means, task))
            for task in range(len(means))
        )


@dataclass(frozen=True)
class HorizonRuns:
    """All that a worker needs to make a run from its number. `world` is what the samples are drawn from."""

    world: Model
    problem: Problem
    test: StoppingTest
    seed: int

    @cached_property
    def counts(self) -> Integers:
        """[look, task, arm]"""
        assert self.test.horizon is not None
        last = batch_on_split(self.problem.fixed_shares, self.test.horizon)
        return last * np.arange(1, LOOKS + 1)[:, None, None] // LOOKS

    def _power_sums(self, rng: np.random.Generator, flat_arm: int, centre: Floats) -> Floats:
        """[power, look, metric]: of an arm's samples less a centre, up to each look."""
        ends = self.counts.reshape(LOOKS, -1)[:, flat_arm]
        sums = np.zeros((3, LOOKS, len(centre)))
        for start in range(0, ends[-1], _DRAWN_AT_ONCE):
            drawn = self.world.draw(rng, np.array([flat_arm]), min(_DRAWN_AT_ONCE, ends[-1] - start))
            values = drawn[0, :, : len(centre)] - centre
            taken = np.clip(ends - start, 0, len(values))
            squares = values * values
            for power, each in enumerate((values, squares, squares * values)):
                sums[power] += np.where(taken[:, None] > 0, each.cumsum(axis=0)[taken - 1], 0.0)
        return sums

    def seen(self, number: int) -> Cumulants:
        """What a run's samples show at each look."""
        rng, centres = np.random.default_rng([self.seed, number]), self.problem.model.means
        by_arm = [self._power_sums(rng, *each) for each in enumerate(centres.reshape(-1, centres.shape[2]))]
        count = np.maximum(self.counts, 3)[..., None]
        first, second, third = np.stack(by_arm, axis=2).reshape(3, LOOKS, *centres.shape) / count
        variances = second - first**2
        variances = np.where(variances > 1e-9 * second, variances, 0.0) * count / (count - 1)  # Less is rounding.
        thirds = (third - 3 * first * second + 2 * first**3) * count**2 / ((count - 1) * (count - 2))
        return Cumulants(centres + first, variances, thirds)

    def _is_wrong_to_ship(self, task: int, arm: str) -> bool:
        means = Means(self.problem.inquiry.question_in(task)._scope, self.problem.model.means[task])
        return not means.satisfy(shipping_claims(self.problem, task)[arm])

    def run(self, number: int) -> Ending:
        problem, test, seen = self.problem, self.test, self.seen(number)
        screen = _Screen(problem, test, self.counts, seen)
        for at in (at for at in range(LOOKS) if at == LOOKS - 1 or screen.could_end(at)):
            data = moments_with(problem, test, self.counts[at], Cumulants(*(each[at] for each in seen)))
            look = Look(problem, test, data, judge(problem, data, test), Caveats())
            if (outcome := outcome_of(look)).stop:
                break
        shipped = (
            [] if outcome.conclusive else [(task, arm) for task, own in enumerate(outcome.selected) for arm in own]
        )
        is_wrong = any(self._is_wrong_to_ship(*each) for each in shipped)
        return Ending((outcome.conclusive, look.ruling.answers, self.counts[at]), outcome.verdict, is_wrong)

    def __call__(self, numbers: Sequence[int]) -> list[Ending]:
        return list(map(self.run, numbers))
