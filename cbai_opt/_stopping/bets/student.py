"""The one-sided t martingale, for Gaussian contrasts of unknown variance. docs/proofs-tables.md has its formula.

It is the likelihood ratio of the contrasts' direction, mixed over a half-normal prior on their mean over their sd
(Wang and Ramdas, "Anytime-valid t-tests and confidence sequences for Gaussian means with unknown variance", 2023).
"""

import math

import numpy as np

_PRECISIONS = np.array([1.0, 9.0])  # Of the priors, which are averaged.


def student_log_wealth(count: float, mean: float, scatter: float) -> float:
    """Against a true mean of at most 0. `scatter` is the contrasts' sum of squares around their `mean`."""
    from scipy.special import stdtr

    size = math.hypot(mean, math.sqrt(scatter / count)) if count else 0.0
    if not size > 0:
        return 0.0
    # In units in which the sum of squares is the count.
    total, spread = count * mean / size, scatter / size / size
    rest = count * (_PRECISIONS + spread)
    logs = np.log(_PRECISIONS / (count + _PRECISIONS)) / 2 + count / 2 * np.log((count + _PRECISIONS) * count / rest)
    with np.errstate(divide="ignore"):
        logs += np.log(2 * stdtr(count, total * np.sqrt(count / rest)))
    return float(np.logaddexp.reduce(logs)) - math.log(len(_PRECISIONS))
