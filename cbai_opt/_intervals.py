"""A confidence sequence at one look, as plain data. `_stopping/intervals.py` finds its ends."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Interval:
    """How an arm's mean differs from that of `versus`, which is the control or else the leader.

    `difference` is the arm's mean less the other's, and lies from `low` to `high`. `lift` is that as a share of the
    control's mean: it and its ends are None until that mean is shown to be positive. An end may be infinite.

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
