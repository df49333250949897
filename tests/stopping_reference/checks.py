"""Comparing a status with the reference, whose arms 0, 1 and so on are called "1", "2" and so on."""

import math

import numpy as np

from .rule import Row

TANGENTS = 0.001  # The documented slack of the bound on the least wealth.
SEARCH = 0.02  # By how much the end of an interval may be refuted beyond its level.


def assert_agrees(status, rule, slack=0.0):
    """The package may show less evidence than the reference, by the slack, but never more. Returns the verdict."""
    answers, verdict = rule.judge()
    names = tuple(None if answer is None else str(answer + 1) for answer in answers)
    assert status.best_arms == names, (status.best_arms, names)
    assert math.isclose(status.threshold, verdict.level, rel_tol=1e-12), (status.threshold, verdict)

    excess, rounding = max(verdict.margin + verdict.level, 0) - status.evidence, 1e-6 * verdict.level
    if verdict.by_bets and verdict.test in ("overtake", "two rivals"):
        slack += TANGENTS
    assert -rounding <= excess <= slack + rounding, (status.evidence, verdict)
    assert status.stop == (verdict.margin > 0), (status.reason, verdict)
    return verdict


def assert_ends_are_just_refuted(interval, log_wealth, level):
    """For an interval of a difference on metric 0. `log_wealth` takes a row."""
    arm, versus = int(interval.arm) - 1, int(interval.versus) - 1
    for side, end in ((-1, interval.low), (1, interval.high)):
        spare = log_wealth(Row(0, 0, {arm: side, versus: -side}, side * end)) - level
        assert 0 < spare <= SEARCH + TANGENTS, (end, spare)


def table_of(by_arm, names):
    """A log of one task, from each arm's [row, column]."""
    arms = np.repeat([str(arm + 1) for arm in range(len(by_arm))], [len(own) for own in by_arm])
    return {"arm": arms} | dict(zip(names, np.vstack(by_arm).T, strict=False))
