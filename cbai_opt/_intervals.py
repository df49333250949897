"""Confidence sequences as plain data: at one look, by day and by segment. `_stopping/intervals.py` finds their ends."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

Verdict = Literal["ship", "keep control", "no winner", "continue"]


@dataclass(frozen=True)
class Interval:
    """How an arm's mean differs from that of `versus`, which is the control or else the leader.

    Attributes:
        task: The task's name.
        arm: The arm's name.
        metric: The metric's name.
        versus: The name of the other arm.
        difference: The arm's mean less the other's.
        low: The low end for `difference`. It may be infinite.
        high: The high end, likewise.
        lift: `difference` as a share of the control's mean. It is None until that mean is shown to be positive.
        lift_low: The low end for `lift`, or None with it.
        lift_high: The high end, likewise.
        mean: The arm's mean.
        versus_mean: The other's.

    Examples:
        >>> import cbai_opt as cb
        >>> log = {"variant": ["old", "new"] * 40, "bought": [False, True] * 40}
        >>> (interval,) = cb.decide(log, arm="variant", maximize="bought", control="old").intervals
        >>> interval.arm, interval.versus, interval.difference, interval.low > 0
        ('new', 'old', 1.0, True)
    """

    task: str
    arm: str
    metric: str
    versus: str
    difference: float
    low: float
    high: float
    lift: float | None = None
    lift_low: float | None = None
    lift_high: float | None = None
    mean: float = math.nan
    versus_mean: float = math.nan

    @property
    def subject(self) -> tuple[str, str, str, str]:
        """What is compared: the task, the arm, the metric and `versus`."""
        return self.task, self.arm, self.metric, self.versus


@dataclass(frozen=True)
class Day:
    """Where a test stood at the end of one day. `Status.history` lists them.

    Attributes:
        day: As the column of times has it.
        samples: Up to and including that day.
        stop: As in `Status`. Once a stop is conclusive, it stands on every later day.
        verdict: Likewise.
        intervals: Those of the question's metrics.

    Examples:
        >>> import cbai_opt as cb
        >>> log = {"variant": ["old", "new"] * 40, "bought": [False, True] * 40, "day": [1] * 4 + [2] * 76}
        >>> status = cb.decide(log, arm="variant", maximize="bought", control="old", time="day")
        >>> [(each.day, each.samples, each.verdict) for each in status.history], status.first_stop
        ([('1', 4, 'continue'), ('2', 80, 'ship')], '2')
    """

    day: str
    samples: int
    stop: bool
    verdict: Verdict | None
    intervals: tuple[Interval, ...]


@dataclass(frozen=True)
class Segment:
    """The rows that have one value in the column `by`. `Status.segments` lists them.

    Attributes:
        name: That value.
        samples: How many it has.
        intervals: Within it. Those of all the segments hold together, with a delta of their own.

    Examples:
        >>> import cbai_opt as cb
        >>> log = {"variant": ["old", "new"] * 40, "bought": [False, True] * 40, "on": ["web"] * 30 + ["app"] * 50}
        >>> status = cb.decide(log, arm="variant", maximize="bought", control="old", by="on")
        >>> [(each.name, each.samples, each.intervals[0].difference) for each in status.segments]
        [('app', 50, 1.0), ('web', 30, 1.0)]
    """

    name: str
    samples: int
    intervals: tuple[Interval, ...]


class Intervals(NamedTuple):
    listed: tuple[Interval, ...]
    waits: tuple[str, ...]  # Why some have no ends yet.

    def covering(self, others: "Intervals") -> "Intervals":
        """With ends that take in those of the others, where they have the same comparison."""
        theirs = {each.subject: each for each in others.listed}
        listed = [_hull(own, theirs.get(own.subject, own)) for own in self.listed]
        return Intervals(tuple(listed), tuple(dict.fromkeys((*self.waits, *others.waits))))


def _hull(own: Interval, other: Interval) -> Interval:
    own = replace(own, low=min(own.low, other.low), high=max(own.high, other.high))
    if own.lift_low is None or own.lift_high is None or other.lift_low is None or other.lift_high is None:
        return replace(own, lift=None, lift_low=None, lift_high=None)
    return replace(own, lift_low=min(own.lift_low, other.lift_low), lift_high=max(own.lift_high, other.lift_high))
