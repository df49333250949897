"""One simulated run, made from its number alone, so that any worker can make it."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _checks as checks
from .._budget import whole_samples
from .._checks import Floats, Integers
from .._instance import Instance
from .._models.base import Model
from .._problem import Problem
from .._sampling.confirm import run_to_a_confirmed_stop
from .._sampling.fixed_budget import last_arm_left
from .._sampling.learner import Learner, Sampler
from .._sampling.rules.own import Rule, RuleState
from .._sampling.strategy import Strategy
from .._stopping.data.samples.fit import Fit
from .._stopping.data.samples.refuting import NoBlanks, refute_terms
from .._stopping.judge import reported
from .._stopping.levels import levels_of
from .simulation import Run, Trace


class _Following(Rule):
    """Chooses as another learner does, who never stops, and whose own sampler draws the very same samples."""

    def __init__(self, guide: Learner, sampler: Sampler) -> None:
        self._guide, self._sampler = guide, sampler

    def choose(self, state: RuleState) -> int:
        self._guide.advance(state.samples + 1, self._sampler, stops=False)
        return int(self._guide.state.clock.cell[0])


def _evidence_and_threshold(learner: Learner) -> tuple[float, float]:
    """As a status would give them for the learner's answers. The run stays as it is."""
    problem, test, counts = learner.problem, learner.strategy.test, learner.state.counts
    fillings = NoBlanks(Fit(problem, test, copy.deepcopy(learner.kernel), counts))
    levels, floors = levels_of(problem, test, learner.counts), np.full(len(problem.tasks), -np.inf)
    return reported(refute_terms(fillings, learner.cover, levels, floors))[1:]


def _take_evenest(learner: Learner, sampler: Sampler, observations: int) -> None:
    """The initial samples under actions or weight constraints. They give about so many observations, or are as many."""
    design = learner.problem.design
    total = math.ceil(observations / max(design.budget.counts(design.evenest).sum(), 1.0))
    learner.take(whole_samples(design.evenest, total), sampler)


@dataclass(frozen=True)
class Replication:
    """All that a worker needs to make a run from its number."""

    world: Model
    assumed: Problem  # As the stopping rule sees it.
    strategy: Strategy
    seed: int
    initial_samples: int
    max_samples: int
    fixed_weights: Floats | None
    assumed_for_sampling: Problem | None = None  # As the sampling rule sees it, if that differs.
    common_numbers: bool = False
    is_a_budget: bool = False  # A run takes `max_samples`, whatever its evidence.
    baseline: str | None = None  # It divides that budget, in place of the strategy's rule.

    def _begin(
        self, problem: Problem, strategy: Strategy, number: int, programs: dict[Any, Any]
    ) -> tuple[Learner, Sampler]:
        """A learner that has had its initial samples, and the source of its later ones."""

        def stream_of(cell: int) -> np.random.Generator:
            return np.random.default_rng(np.random.SeedSequence([self.seed, number], spawn_key=(2, cell)))

        draws, choices = np.random.default_rng([self.seed, number]).spawn(2)
        model, design, streams = problem.model, problem.design, stream_of if self.common_numbers else None
        learner, cells = Learner(problem, strategy, model.blank(), choices, programs), np.flatnonzero(design.open_cells)
        if self.fixed_weights is not None:
            learner.state.target[:] = self.fixed_weights.ravel()
        sampler = Sampler(self.world, cells, model.layout.width, draws, streams, design.chances is not None)
        if design.budget.may_starve:
            _take_evenest(learner, sampler, self.initial_samples * int(design.observed_cells.sum()))
            return learner, sampler
        rows = sampler.draw(cells, self.initial_samples)
        learner.absorb(
            np.repeat(cells, self.initial_samples), rows.reshape(-1, rows.shape[2]), np.ones(rows[..., 0].size)
        )
        return learner, sampler

    def run(self, number: int, programs: dict[Any, Any], watch: Callable[[Learner], float] | None = None) -> Run:
        strategy, following = self.strategy, None
        if self.assumed_for_sampling is not None:
            following = _Following(*self._begin(self.assumed_for_sampling, strategy, number, programs))
            strategy = replace(strategy, rule=following)
        learner, sampler = self._begin(self.assumed, strategy, number, programs)
        learner.memory = following
        if self.baseline is not None:
            return self._run_baseline(self.baseline, learner, sampler)
        if self.is_a_budget:
            learner.advance(self.max_samples, sampler, stops=False, watch=watch)
            return True, learner.answers, learner.counts
        stopped = run_to_a_confirmed_stop(learner, self.max_samples, sampler, watch)
        return stopped, learner.answers, learner.counts

    def _run_baseline(self, rule: str, learner: Learner, sampler: Sampler) -> Run:
        arms = np.flatnonzero(learner.problem.available[0])

        def sample(more: Integers) -> Floats:
            learner.take(np.bincount(arms, more).astype(float), sampler)
            learner.advance(learner.samples, sampler, stops=False)  # So that the first samples are in the estimates.
            return learner.kernel.means[0, arms, 0]

        best = last_arm_left(rule, np.ones_like(arms), self.max_samples, self.max_samples, sample, learner.rng)
        return True, learner.problem.inquiry.gather([arms[best]]), learner.counts

    def __call__(self, numbers: Sequence[int]) -> list[Run]:
        programs: dict[Any, Any] = {}
        return [self.run(number, programs) for number in numbers]

    def trace(self) -> Trace:
        """Run 0 again, looking in at every half per cent of growth."""
        points = []

        def watch(learner: Learner) -> float:
            shares = learner.counts / learner.samples
            points.append((learner.samples, *_evidence_and_threshold(learner), shares))
            return learner.samples * 1.005

        self.run(0, {}, watch)
        samples, evidence, threshold, shares = (checks.frozen(np.array(column)) for column in zip(*points, strict=True))
        return Trace(samples, evidence, threshold, shares, Instance._of(self.assumed), self.strategy.test.name)
