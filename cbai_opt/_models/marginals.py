"""What is known of each mean's own samples, which is all that one-sided bets read."""

from typing import NamedTuple

import numpy as np

from .._checks import Floats, Integers
from .._compiled import record

# A metric's samples are: of no kind that bets cover; Gaussian, of known sd; at the two ends of a range of
# width 1; weighted points in a range; or Poisson counts, whose `top` is 0 if they are negated, and else 1.
OTHER, NORMAL, COIN, POINTS, COUNT = range(5)


@record
class Marginals(NamedTuple):
    """Oriented, like the kernel whose arrays it shares. An array that no metric's kind needs may be empty."""

    kinds: Integers  # [metric]
    sds: Floats = np.zeros((0, 0, 0))  # [task, arm, metric]
    bottom: Floats = np.zeros(0)  # [metric]
    top: Floats = np.zeros(0)
    # The points [point, metric] of flat arm a are those from starts[a] to ends[a]. Their weights sum to totals[a].
    points: Floats = np.zeros((0, 0))
    weights: Floats = np.zeros(0)
    starts: Integers = np.zeros(0, np.int64)
    ends: Integers = np.zeros(0, np.int64)
    totals: Floats = np.zeros(0)
    # [task, arm, metric], under the asymptotic model only. There the sds are estimates, and bets are the only tests.
    skews: Floats = np.zeros((0, 0, 0))
