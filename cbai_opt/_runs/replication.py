"""One simulated run, made from its number alone, so that any worker can make it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _checks as checks
from .._checks import Floats
from .._instance import Instance
from .._models.base import Model
from .._sampling.confirm import run_to_a_confirmed_stop
from .._sampling.learner import Learner, Sampler
from .._sampling.rules.own import Rule, RuleState
from .._sampling.strategy import Strategy
from .simulation import Run, Trace


class _Following(Rule):
    """Chooses as another learner does, who never stops, and whose own sampler draws the very same samples."""

    def __init__(self, guide: Learner, sampler: Sampler) -> None:
        self._guide, self._sampler = guide, sampler

    def choose(self, state: RuleState) -> int:
        self._guide.advance(state.samples + 1, self._sampler, stops=False)
        return int(self._guide.state.clock.cell[0])


@dataclass(frozen=True)
class Replication:
    """All that a worker needs to make a run from its number."""

    world: Model
    assumed: Instance  # As the stopping rule sees it.
    strategy: Strategy
    seed: int
    initial_samples: int
    max_samples: int
    fixed_weights: Floats | None
    assumed_for_sampling: Instance | None = None  # As the sampling rule sees it, if that differs.
    common_numbers: bool = False

    def _begin(
        self, instance: Instance, strategy: Strategy, number: int, problems: dict[Any, Any]
    ) -> tuple[Learner, Sampler]:
        """A learner that has had its initial samples, and the source of its later ones."""

        def stream_of(cell: int) -> np.random.Generator:
            return np.random.default_rng(np.random.SeedSequence([self.seed, number], spawn_key=(2, cell)))

        draws, choices = np.random.default_rng([self.seed, number]).spawn(2)
        model, cells = instance._model, np.flatnonzero(instance._design.open_cells)
        learner = Learner(instance, strategy, model.blank(), choices, problems)
        if self.fixed_weights is not None:
            learner.state.target[:] = self.fixed_weights.ravel()
        sampler = Sampler(self.world, cells, model.layout.width, draws, stream_of if self.common_numbers else None)
        rows = sampler.draw(cells, self.initial_samples)
        learner.absorb(
            np.repeat(cells, self.initial_samples), rows.reshape(-1, rows.shape[2]), np.ones(rows[..., 0].size)
        )
        return learner, sampler

    def run(self, number: int, problems: dict[Any, Any], watch: Callable[[Learner], float] | None = None) -> Run:
        strategy, following = self.strategy, None
        if self.assumed_for_sampling is not None:
            following = _Following(*self._begin(self.assumed_for_sampling, strategy, number, problems))
            strategy = replace(strategy, rule=following)
        learner, sampler = self._begin(self.assumed, strategy, number, problems)
        learner.memory = following
        if watch is not None:
            learner.settings = learner.settings._replace(exact_scores=True)
        stopped = run_to_a_confirmed_stop(learner, self.max_samples, sampler, watch)
        return stopped, learner.answers, learner.counts

    def __call__(self, numbers: Sequence[int]) -> list[Run]:
        problems: dict[Any, Any] = {}
        return [self.run(number, problems) for number in numbers]

    def trace(self) -> Trace:
        """Run 0 again, looking in at every half per cent of growth."""
        points = []

        def watch(learner: Learner) -> float:
            shares = learner.counts / learner.samples
            points.append((learner.samples, learner.evidence, learner.tested_threshold(), shares))
            return learner.samples * 1.005

        self.run(0, {}, watch)
        samples, evidence, threshold, shares = (checks.frozen(np.array(column)) for column in zip(*points, strict=True))
        return Trace(samples, evidence, threshold, shares, self.assumed, self.strategy.threshold_name)
