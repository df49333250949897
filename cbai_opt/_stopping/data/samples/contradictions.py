"""What the samples say against their model, which takes the word "proven" away."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...._checks import Floats, Integers
from ...._models import contradictions as tests
from ...._problem import Problem
from ...._report import holdups as say
from ..interface import Caveats

_GROSS = 4.0  # A variance this many times the stated one leaves nothing of the guarantee.


class _Contradiction(NamedTuple):
    text: str
    holds_up: bool = False


def contradictions(
    problem: Problem, flat_arms: Integers, values: Floats, repeats: Floats, means: Floats, are_joint: bool
) -> Caveats:
    """Each way in which some arm's values contradict the model, once. Unless they `are_joint`, each metric is alone."""
    variances = problem.model.stated_variances(means).reshape(-1, values.shape[1])
    order = np.argsort(flat_arms, kind="stable")
    found: dict[_Contradiction, None] = {}
    for own in np.split(order, np.flatnonzero(np.diff(flat_arms[order])) + 1):
        if len(own):
            found |= dict.fromkeys(_of_arm(problem, values[own], repeats[own], variances[flat_arms[own[0]]], are_joint))
    return Caveats(
        holdups=[each.text for each in found if each.holds_up],
        doubts=[each.text for each in found if not each.holds_up],
    )


def _of_metric(
    problem: Problem, metric: int, values: Floats, repeats: Floats, variance: float
) -> _Contradiction | None:
    """What one arm's recorded values of a metric say against its model, which gives them this variance, or inf."""
    name = problem.metrics[metric]
    too_wide = _Contradiction(say.varies_too_much(name))
    not_gaussian = _Contradiction(say.is_not_gaussian(name))
    if metric not in problem.model.gaussian_metrics():
        return too_wide if variance < np.inf and tests.varies_more_than(variance, values, repeats) else None
    if problem.measures.metrics[metric].estimated or variance == np.inf:
        return not_gaussian if tests.is_plainly_not_gaussian(values, repeats) else None
    if tests.varies_more_than_a_gaussian(_GROSS * variance, values, repeats):
        return _Contradiction(say.varies_far_too_much(name), holds_up=True)
    if tests.varies_more_than_a_gaussian(variance, values, repeats):
        return too_wide
    # Values within two sds of one another are sub-Gaussian with that sd, which is all that the proof uses.
    if np.ptp(values) > 2 * np.sqrt(variance) and tests.is_plainly_not_gaussian(values, repeats):
        return not_gaussian
    return None


def _of_arm(
    problem: Problem, values: Floats, repeats: Floats, variances: Floats, are_joint: bool
) -> Iterator[_Contradiction]:
    """Those of each metric alone, and then of each pair that the model takes to be independent."""
    model, recorded = problem.model, ~np.isnan(values)
    for metric, rows in enumerate(recorded.T):
        if rows.any():
            doubt = _of_metric(problem, metric, values[rows, metric], repeats[rows], variances[metric])
            if doubt is not None:
                yield doubt
    if model.separable and model.per_arm and are_joint:
        for first, second in combinations(range(len(problem.metrics)), 2):
            both = recorded[:, first] & recorded[:, second]
            if both.any() and tests.are_correlated(values[both, first], values[both, second], repeats[both]):
                yield _Contradiction(say.are_not_independent(problem.metrics[first], problem.metrics[second]))
