"""`Moments` from figures that are already at hand, as in a simulation or a plan."""

from typing import NamedTuple

import numpy as np

from ...._checks import Floats, Integers
from ...._problem import Problem
from ...horizon import Progress
from ...stopping_test import StoppingTest
from .central import Blocks, CentralMoments
from .estimates import Estimated, estimates_of
from .moments import Moments


class Cumulants(NamedTuple):
    """Of one sample, oriented, by [task, arm, metric]. There may be more axes before those."""

    means: Floats
    variances: Floats
    thirds: Floats


def moments_with(problem: Problem, test: StoppingTest, counts: Integers, cumulants: Cumulants) -> Moments:
    """As if so many samples of each [task, arm] had shown exactly these."""
    count, recorded = counts.ravel().astype(float), []
    for metric, sign in enumerate(problem.measures.signs):
        mean, variance, third = (each[..., metric].reshape(-1, 1) for each in cumulants)
        second = variance * np.maximum(count - 1, 0)[:, None]
        cubes = sign * third * ((count - 1) * (count - 2) / np.maximum(count, 1))[:, None]
        moments = CentralMoments(count, sign * mean, second[..., None], cubes[..., None, None])
        estimates = estimates_of(moments.padded([True, False, False]), Blocks(len(counts), 1, counts.shape[1]))
        recorded.append(Estimated(estimates, None, True))
    progress = None if test.horizon is None else Progress.of(problem, test.horizon, counts)
    return Moments(problem, test, counts, recorded, None, are_sums=False, are_testable=True, progress=progress)
