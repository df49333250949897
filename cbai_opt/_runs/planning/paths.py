"""Many runs of a test of the objective alone, a batch at a time, so that the split may adapt.

Arrays are [run, arm], with the leader first, or [run, rival]. They hold only the runs that have not stopped.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._checks import Flags, Floats
from ..._sampling.rules.auto import floor_of
from .boundary import Boundary, evidence_by_side
from .outcomes import Ends, Outcome

_ARMS_IN_ALL_RUNS, _FEWEST_RUNS = 10_000, 100
# A batch for one rival and the leader, as a share of what two arms need at least. With more arms it is coarser.
_BATCH_OF_TWO, _BATCH_OF_MORE = 0.004, 0.02
_LEAST_GROWTH = 0.01  # Of the rival's count, so that a long run takes few batches.
_RIVALS_A_TURN, _NEAR = 4, 0.1  # One rival in so many may share a batch, if its score is this near the least.


class _Look(NamedTuple):
    """How the leader stands against each rival, and which runs stop."""

    evidence: Floats
    leader_evidence: Floats  # The part that the leader's samples give.
    scores: Floats  # The evidence over what is needed.
    stops: Flags


class _StoppingRule:
    """The leader has to pass against each rival and, where the levels say so, against each two."""

    def __init__(self, outcome: Outcome, expect: float, delta: float) -> None:
        levels, weights = outcome.levels(delta), outcome.weights(expect)
        self._outcome = outcome
        self._one_rival = Boundary(outcome, weights, levels.pair, rivals=1)
        self._two_rivals = Boundary(outcome, weights, levels.single, rivals=2) if levels.tests_two_rivals else None

    def look(self, counts: Floats, sums: Floats) -> _Look:
        parts = evidence_by_side(self._outcome, (counts[:, :1], counts[:, 1:]), (sums[:, :1], sums[:, 1:]))
        evidence = parts[0] + parts[1]
        scores = evidence / self._one_rival.level
        near = np.flatnonzero(scores.min(axis=1) > 1)  # No test passes with less evidence than its level.
        if near.size:
            scores[near] = evidence[near] / self._one_rival.needed(counts[near, :1], counts[near, 1:])
        stops = scores.min(axis=1) > 1
        if self._two_rivals is not None and stops.any():
            stops[stops] = self._passes_two(self._two_rivals, counts[stops], sums[stops], evidence[stops])
        return _Look(evidence, parts[0], scores, stops)

    def _passes_two(self, boundary: Boundary, counts: Floats, sums: Floats, evidence: Floats) -> Flags:
        """The two weakest rivals are the hardest pair. The bets on them are alike, so their samples are pooled."""
        runs, weakest = np.arange(len(counts))[:, None], 1 + np.argsort(evidence, axis=1)[:, :2]
        side_counts, side_sums = ((values[:, 0], values[runs, weakest].sum(axis=1)) for values in (counts, sums))
        return sum(evidence_by_side(self._outcome, side_counts, side_sums)) > boundary.needed(*side_counts)


def _next_batch(counts: Floats, look: _Look, size: float) -> Floats:
    """As the rule `auto` serves it: to the weakest rival and the leader, by their parts in its evidence."""
    runs, rivals = np.arange(len(counts))[:, None], look.scores.shape[1]
    weakest = np.argsort(look.scores, axis=1)[:, : math.ceil(rivals / _RIVALS_A_TURN)]
    evidence, scores = look.evidence[runs, weakest], look.scores[runs, weakest]
    sizes = np.maximum(size, _LEAST_GROWTH * counts[runs, 1 + weakest]) * (scores <= scores[:, :1] + _NEAR)
    halves = np.full(sizes.shape, 0.5)
    leader_shares = np.divide(look.leader_evidence[runs, weakest], evidence, out=halves, where=evidence > 0).clip(0, 1)
    batch = np.zeros(counts.shape)
    batch[:, 0], batch[runs, 1 + weakest] = (sizes * leader_shares).sum(axis=1), sizes * (1 - leader_shares)
    return np.maximum(batch, floor_of(counts.mean(axis=1, keepdims=True), evidence[:, :1]) - counts)


def simulate_stops(outcome: Outcome, delta: float, split: Floats | None) -> Ends:
    """Seeded runs of the test that is aimed at the true gap: with each arm's fixed share, or else as `auto` samples."""
    rng, arms, gap = np.random.default_rng(0), outcome.means.size, float(np.ptp(outcome.means))
    rule = _StoppingRule(outcome, gap, delta)
    least_of_two = 8 * outcome.variance(outcome.means).mean() / gap**2 * max(-math.log(delta), 0.5)
    size = max(least_of_two * (_BATCH_OF_TWO if arms == 2 else _BATCH_OF_MORE), 1.0)
    true_means = np.tile(outcome.means, (max(_ARMS_IN_ALL_RUNS // arms, _FEWEST_RUNS), 1))
    parts = np.tile(np.ones(arms) if split is None else split / split.min(), (len(true_means), 1))
    counts = np.rint(outcome.first_samples * parts)
    sums = outcome.draw_sums(rng, true_means, counts)
    totals, are_right = [], []
    while len(counts):
        runs, leaders = np.arange(len(counts)), (sums / counts).argmax(axis=1)
        for values in (true_means, parts, counts, sums):
            values[runs, 0], values[runs, leaders] = values[runs, leaders], values[runs, 0]
        look = rule.look(counts, sums)
        totals.append(counts[look.stops].sum(axis=1))
        are_right.append(true_means[look.stops, 0] == outcome.means.max())

        batch = (
            _next_batch(counts, look, size) if split is None else np.maximum(size / 2 * parts, _LEAST_GROWTH * counts)
        )
        batch = np.floor(batch + rng.random(counts.shape))  # Rounded without bias.
        is_served = batch > 0
        sums[is_served] += outcome.draw_sums(rng, true_means[is_served], batch[is_served])
        true_means, parts, counts, sums = (each[~look.stops] for each in (true_means, parts, counts + batch, sums))
    return Ends(np.concatenate(totals), np.concatenate(are_right))
