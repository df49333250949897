"""One look at complete rows: the only place where an experiment hands its results to the loop, and reads it."""

from dataclasses import dataclass

import numpy as np

from .._checks import Floats
from .._instance import Instance
from .._questions.inquiry import Answers
from .._questions.terms import Term
from .._report.arms import explain_tie
from .._sampling.learner import Learner
from .._sampling.strategy import Strategy
from .._tables.blanks import recorded_means
from .observations import Observations

_STEADY = 1e-6  # Below this spread, relative to the mean, the rounding of a long sum could pass for evidence.


@dataclass(frozen=True)
class Look:
    """The stopping rule's finding. It passes if `answer` is shown; otherwise `reason` says what stands in the way."""

    learner: Learner
    answer: Answers
    means: Floats  # Oriented [task, arm, metric], NaN where there is no data.
    passed: bool
    evidence: float
    threshold: float
    bottleneck: Term | None = None
    reason: str = ""
    can_forecast: bool = True  # Whether the learner's rows tell how many more samples are needed.


def new_learner(instance: Instance, strategy: Strategy, seen: Observations, seed: int) -> Learner:
    """A learner that has taken in these sorted rows, so that what it does depends on them alone."""
    model = instance._model
    kernel = model.blank((seen.cells // model.layout.width, seen.rows[:, 1:]))
    learner = Learner(instance, strategy, kernel, np.random.default_rng([seed, int(seen.repeats.sum())]))
    learner.absorb(seen.cells, np.column_stack([seen.rows[:, 1:], np.arange(len(seen.rows))]), seen.repeats)
    if model.pairwise:  # Each mean is that of its own rows.
        kernel.means[:] = _without_rounding(instance, seen, kernel.means)
    return learner


def _without_rounding(instance: Instance, seen: Observations, summed: Floats) -> Floats:
    """Means from plain sums, put back on their limit, or level with the best, where only rounding moved them off."""
    flat_arms, values = seen.by_arm(instance)
    exact, _ = recorded_means(instance, flat_arms, values, seen.repeats)
    deviations = np.abs(values - exact.reshape(-1, values.shape[1])[flat_arms])
    spreads, _ = recorded_means(instance, flat_arms, deviations, seen.repeats)
    means = np.where(spreads <= _STEADY * np.abs(exact), exact, summed)
    return instance._measures.snap_ties(means, np.abs(means) + np.nan_to_num(spreads))


def why_held_up(instance: Instance, bottleneck: Term) -> str:
    return f"in task {bottleneck.task}, {bottleneck}" if len(instance.tasks) > 1 else str(bottleneck)


def look_at(instance: Instance, strategy: Strategy, seen: Observations, seed: int) -> Look:
    """Apply the stopping rule to these sorted rows."""
    learner = new_learner(instance, strategy, seen, seed)
    sampled = learner.counts.reshape(*instance.available.shape, -1) > 0
    means = np.where(sampled, learner.kernel.means, np.nan)
    if (lacking := np.argwhere(instance.available & ~sampled.all(axis=2))).size:
        task, arm = lacking[0]
        where = instance._design.in_task(task)
        which = " on some metric" if sampled[task, arm].any() else ""
        reason = f'arm "{instance.arms[arm]}"{where} has no results yet{which}'
        return Look(
            learner,
            instance._inquiry.exact_so_far(means),
            means,
            False,
            0.0,
            learner.settings.single_level,
            None,
            reason,
        )

    learner.settings = learner.settings._replace(exact_scores=True)
    passed = learner.test()
    state = learner.state
    if passed:
        return Look(learner, learner.answers, means, True, learner.evidence, learner.threshold)
    task = int(state.least_scores.argmin())
    bottleneck = instance._inquiry.label(learner.answers, task, state.weakest[task])
    reason = why_held_up(instance, bottleneck)
    if state.values[task, state.weakest[task]] == 0:
        reason = explain_tie(instance, learner.answers, task, bottleneck)
    return Look(learner, learner.answers, means, False, learner.evidence, learner.threshold, bottleneck, reason)
