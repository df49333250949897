"""The test of a row under a horizon. docs/proofs-tables.md derives it.

With z the row's statistic and t the share of the horizon that its arms have had, B = z sqrt(t) is at most a Brownian
motion if the row is true. The row is refuted once B >= a + b t for some t <= 1, or if z is large at the last look.
Its *evidence* is ln(1 / the least share of delta at which it is refuted), so levels apply to it as to a log e-value.
"""

import math
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr

from .._checks import Floats, Integers
from .._problem import Problem
from .._report import waits

SLOPE = 0.3  # b
EARLY_SHARE = 0.95  # Of a row's share of delta, for the line. The last look spends the rest.
LEAST_PROSPECT = 0.1  # A test is futile once no arm has this chance of shipping.
LOOKS = 200  # Of a test that is simulated or planned, evenly spaced.
_SKEW_MARGIN = 1.25  # A sample tends to understate its skew.
_FARTHEST = 8.0  # Beyond this z a simple bound takes the place of the integral.
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(48)


def allowing_for_skew(z: float, skew: float) -> float:
    """An estimate with a negative skew shows a small variance just when it is high, which inflates z.

    To the first order a true score u shows as u + c (2 u^2 + 1), with c a sixth of the skew's size. This is that u.
    """
    c = _SKEW_MARGIN * max(-skew, 0.0) / 6
    return 2 * (z - c) / (1 + math.sqrt(1 + 8 * c * max(z - c, 0.0)))


def _log_crossing(distance: Any, drift: Any, time: Any = 1.0, reach: float = 0.0) -> Any:
    """Of the chance that a Brownian motion rises by this distance within this time, or ends within `reach` of that."""
    root, moved = np.sqrt(time), drift * time
    turned_back = 2 * drift * distance + log_ndtr((-distance - reach - moved) / root)
    return np.logaddexp(log_ndtr((moved - distance + reach) / root), turned_back)


def early_evidence(z: Any, share: Any) -> Any:
    """Before the last look, at this share of the horizon. It takes arrays too."""
    return math.log(EARLY_SHARE) - _log_crossing(z * np.sqrt(share) - SLOPE * share, -SLOPE)


def _chance_at_the_last_look(height: float, z: float, share: float) -> float:
    """That B stays below the line up to t = 1, and has at least this z at t = `share`. It integrates over B(1)."""
    top, end, sd = height + SLOPE, z * math.sqrt(share), math.sqrt(max(share - 1, 1e-18))
    edges = np.clip([end - 8 * sd, end, end + 8 * sd, top], -_FARTHEST, top)
    halves = np.diff(edges)[:, None] / 2
    values = edges[:-1, None] + halves * (1 + _NODES)
    stayed_below = -np.expm1(-2 * height * (top - values)) * np.exp(-values * values / 2) / math.sqrt(2 * math.pi)
    return float((halves * _NODE_WEIGHTS * stayed_below * ndtr((values - end) / sd)).sum())


def _overspent(height: float, z: float, share: float) -> float:
    """What the last look would spend at this z, beyond what this line leaves it."""
    left = math.exp(_log_crossing(height, -SLOPE)) * (1 - EARLY_SHARE) / EARLY_SHARE
    return _chance_at_the_last_look(height, z, share) - left


def _root(function: Callable[[float], float], low: float, high: float) -> float:
    from scipy.optimize import brentq

    return float(brentq(function, low, high, xtol=1e-9))


def last_evidence(z: float, share: float) -> float:
    """At the last look. A row whose arms fall short of their share is held to the z of t = 1, which is safe."""
    share, near = max(share, 1.0), min(z, _FARTHEST)
    bound = math.log(1 - EARLY_SHARE) - float(log_ndtr(-z))  # As if no path had crossed the line before.
    if not _overspent(SLOPE, near, share) < 0:
        return min(bound, 0.0)
    height = _root(lambda height: _overspent(height, near, share), SLOPE, 2 * _FARTHEST)
    return max(math.log(EARLY_SHARE) - float(_log_crossing(height, -SLOPE)), bound)


@lru_cache(maxsize=64)
def _boundary(level: float) -> tuple[float, float]:
    """The line's height a, and how far below its end the last look's z is if that comes at t = 1."""
    height = _root(lambda height: early_evidence(height + SLOPE, 1.0) - level, -1.0, 50.0)
    if not SLOPE < height < _FARTHEST:
        return height, 0.0
    return height, _root(lambda reach: _overspent(height, height + SLOPE - reach, 1.0), 0.0, height + _FARTHEST)


def prospect(z: Any, expected_z: Any, share: Any, level: float) -> Any:
    """The chance that a row will be refuted, if the truth is one that would now give `expected_z`. It takes arrays."""
    height, reach = _boundary(level)
    distance = np.maximum(height + SLOPE * share - z * np.sqrt(share), 0.0)
    drift = expected_z / np.sqrt(share) - SLOPE
    return np.exp(_log_crossing(distance, drift, np.maximum(1 - share, 1e-12), reach))


class Progress(NamedTuple):
    """How far a test has come towards its horizon."""

    counts: Integers  # [task, arm]
    planned: Floats  # The same, at the horizon.
    is_last: bool
    has_early_looks: bool

    @classmethod
    def of(cls, problem: Problem, horizon: int, counts: Integers, has_early_looks: bool = True) -> "Progress":
        return cls(counts, horizon * problem.fixed_shares, bool(counts.sum() >= horizon), has_early_looks)

    @property
    def remaining(self) -> int:
        return max(round(self.planned.sum()) - int(self.counts.sum()), 0)

    def share(self, task: int, arms: Collection[int]) -> float:
        """t: of the precision that a comparison of these arms was planned to have."""
        own = (task, list(arms))
        return float((1 / self.planned[own]).sum() / (1 / np.maximum(self.counts[own], 1)).sum())

    def wait(self, share: float) -> str:
        """Why a test at this t does not count, or else nothing."""
        if self.is_last:
            return ""
        if not self.has_early_looks:
            return waits.UNITS_GAIN_ROWS
        return waits.HAS_HAD_ITS_SHARE if share > 1 else ""

    def evidence(self, z: float, skew: float, share: float) -> float:
        z = allowing_for_skew(z, skew)
        return last_evidence(z, share) if self.is_last else float(early_evidence(z, share))
