"""A confidence sequence at one look, as plain data. `_stopping/intervals.py` finds its ends."""

from dataclasses import dataclass, replace
from typing import NamedTuple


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


class Intervals(NamedTuple):
    listed: tuple[Interval, ...]
    waits: tuple[str, ...]  # Why some have no ends yet.

    def covering(self, others: "Intervals") -> "Intervals":
        """With ends that take in those of the others, where they have the same comparison."""
        theirs = {_subject_of(each): each for each in others.listed}
        listed = [_hull(own, theirs.get(_subject_of(own), own)) for own in self.listed]
        return Intervals(tuple(listed), tuple(dict.fromkeys((*self.waits, *others.waits))))


def _subject_of(interval: Interval) -> tuple[str, ...]:
    return interval.task, interval.arm, interval.metric, interval.versus


def _hull(own: Interval, other: Interval) -> Interval:
    own = replace(own, low=min(own.low, other.low), high=max(own.high, other.high))
    if own.lift_low is None or own.lift_high is None or other.lift_low is None or other.lift_high is None:
        return replace(own, lift=None, lift_low=None, lift_high=None)
    return replace(own, lift_low=min(own.lift_low, other.lift_low), lift_high=max(own.lift_high, other.lift_high))
