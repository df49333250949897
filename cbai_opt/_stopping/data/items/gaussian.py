"""The test of a row whose contrasts are said to be Gaussian: the t martingale, and a check that they could be."""

import math

import numpy as np

from ...._checks import Floats
from ...._models.asymptotic import FEWEST_UNITS
from ...._report import waits
from ...._terms.rows import Row
from ...bets.student import student_log_wealth
from ..interface import Finding
from ..moments.large_sample import reason_for_one_series
from .contrasts import Contrasts
from .grid import Grid

_ROUNDING = 1e-12  # A share of the values' size, within which contrasts are equal.
_MOST_CHECKED = 5_000  # Contrasts. Royston's approximation holds from 5 to so many.
_PLAINLY = 3.3  # A normal deviate that Gaussian contrasts pass at about one look in 2,000.
_MOST_TIED = 0.2  # The share that one value may take, if it comes three times or more.


def normality_deviate(ordered: Floats) -> float:
    """The Shapiro-Francia statistic of sorted values, as a standard normal deviate (Royston, 1993)."""
    from scipy.special import ndtri

    count = len(ordered)
    scores, centred = ndtri((np.arange(count) + 0.625) / (count + 0.25)), ordered - ordered.mean()
    centred /= np.abs(centred).max()
    misfit = 1 - float(scores @ centred) ** 2 / float(scores @ scores * (centred @ centred))
    once, twice = math.log(count), math.log(math.log(count))
    mean, sd = -1.2725 + 1.0521 * (twice - once), 1.0308 - 0.26758 * (twice + 2 / once)
    return (math.log(max(misfit, 1e-300)) - mean) / sd


def are_plainly_not_gaussian(contrasts: Floats, rounding: float) -> bool:
    ordered, tied = np.sort(contrasts), max(3, math.ceil(_MOST_TIED * len(contrasts)))
    if len(ordered) >= tied and (ordered[tied - 1 :] - ordered[: 1 - tied]).min() <= rounding:
        return True
    return len(ordered) >= 5 and normality_deviate(ordered) > _PLAINLY


def gaussian_finding(
    row: Row, contrasts: Contrasts, grid: Grid, ends: Floats, delta: float, name: str
) -> tuple[Finding, bool]:
    """And whether the contrasts are plainly not Gaussian, which is checked only where it could matter."""
    count, mean, reach = contrasts.count, contrasts.mean, grid.reach(row)
    sizes = [abs(weight * np.nansum(grid.values[arm, reach - 1, column])) for arm, column, weight in row.entries]
    rounding = _ROUNDING * (abs(row.bound) + sum(sizes))
    if contrasts.scatter <= count * rounding**2 and count > 1:  # One that never varies is taken at its value.
        is_false = mean > rounding or (row.strict and mean >= -rounding)
        log_wealth = student_log_wealth(count, 1.0 if is_false else -1.0, 0.0)
        return Finding(log_wealth, waits.never_varies(name, FEWEST_UNITS) if count < FEWEST_UNITS else ""), count > 2
    log_wealth = student_log_wealth(count, mean, contrasts.scatter)
    if log_wealth <= -math.log(delta):  # No level is lower.
        return Finding(log_wealth), False
    if not are_plainly_not_gaussian(grid.contrasts(row, 0, min(reach, _MOST_CHECKED), ends), rounding):
        return Finding(log_wealth), False
    if count < FEWEST_UNITS:
        return Finding(log_wealth, waits.is_not_gaussian(name, FEWEST_UNITS)), True
    return Finding(log_wealth, reason_for_one_series(contrasts.series, contrasts.third_cumulant, name)), True
