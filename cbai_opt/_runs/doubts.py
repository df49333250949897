"""What the results say against the instance's model, which takes the word "proven" away."""

import copy
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .._checks import Floats
from .._instance import Instance
from .._models import contradictions as tests
from .observations import Results

_GROSS = 4.0  # A variance this many times the stated one leaves nothing of the guarantee.
_REMEDY = "the nonparametric model (--model nonparametric) does not assume that"


class Doubt(NamedTuple):
    """One way in which the rows contradict the model. If it `holds_up`, there is no stop at all."""

    text: str
    holds_up: bool = False


def as_seen(instance: Instance, results: Results) -> Instance:
    """The instance, knowing which of the columns that had held only 0 and 1 have now held more."""
    metrics = instance._measures.metrics
    unsure = [index for index, metric in enumerate(metrics) if metric.estimated and metric.looks_binary]
    if not unsure:
        return instance
    values = np.nan_to_num(results.recorded()[1] * instance._measures.signs)
    outgrown = [index for index in unsure if not ((values[:, index] == 0) | (values[:, index] == 1)).all()]
    if outgrown:
        instance = copy.deepcopy(instance)
    for index in outgrown:
        instance._measures.metrics[index].looks_binary = False
    return instance


def taken_from_data(instance: Instance) -> list[str]:
    """What keeps the guarantee approximate, whatever the results, and the options that make it proven."""
    measures, ranges = instance._measures, instance._model.with_observed_ranges()
    sds = [index for index in instance._model.gaussian_metrics() if measures.metrics[index].estimated]
    if sds:
        lacking = [each for each in (*sds, *ranges) if np.isinf(measures.metrics[each].stated_ends).any()]
        options = f" {measures.range_options(lacking)}" if lacking else ""
        return [f"the spread of {measures.listed(sds)} is taken from the data: give --model nonparametric{options}"]
    if not ranges:
        return []
    cause = f"the range of {measures.listed(ranges)} is taken from the data"
    if all(measures.metrics[index].looks_binary for index in ranges):
        return [f"{cause}, which are 0 or 1 so far: if no other value can come, give {measures.range_options(ranges)}"]
    return [f"{cause}: state it with {measures.range_options(ranges)}"]


def doubts_about(instance: Instance, results: Results) -> list[Doubt]:
    """Each way in which some arm's rows contradict the model, once."""
    model = instance._model
    if not model.gaussian_metrics() and not model.separable:
        return []
    flat_arms, values, repeats = results.recorded()
    means, _ = results.means()
    variances = model.stated_variances(means).reshape(-1, values.shape[1])
    order = np.argsort(flat_arms, kind="stable")
    found: dict[Doubt, None] = {}
    for rows in np.split(order, np.flatnonzero(np.diff(flat_arms[order])) + 1):
        if len(rows):
            found |= dict.fromkeys(_doubts_of_arm(instance, values[rows], repeats[rows], variances[flat_arms[rows[0]]]))
    return list(found)


def _doubt_of_metric(instance: Instance, metric: int, values: Floats, repeats: Floats, variance: float) -> Doubt | None:
    """What one arm's recorded values of a metric say against its model, which gives them this variance, or inf."""
    name = instance.metrics[metric]
    too_wide = Doubt(f"{name} varies more than its model allows; {_REMEDY}")
    not_gaussian = Doubt(f"{name} is plainly not Gaussian; {_REMEDY}")
    if metric not in instance._model.gaussian_metrics():
        return too_wide if variance < np.inf and tests.varies_more_than(variance, values, repeats) else None
    if instance._measures.metrics[metric].estimated or variance == np.inf:
        return not_gaussian if tests.is_plainly_not_gaussian(values, repeats) else None
    if tests.varies_more_than_a_gaussian(_GROSS * variance, values, repeats):
        return Doubt(f"{name} varies over twice as much as its stated sd: state a true one", holds_up=True)
    if tests.varies_more_than_a_gaussian(variance, values, repeats):
        return too_wide
    # Values within two sds of one another are sub-Gaussian with that sd, which is all that the proof uses.
    if np.ptp(values) > 2 * np.sqrt(variance) and tests.is_plainly_not_gaussian(values, repeats):
        return not_gaussian
    return None


def _doubts_of_arm(instance: Instance, values: Floats, repeats: Floats, variances: Floats) -> Iterator[Doubt]:
    """Those of each metric alone, and then of each pair that the model takes to be independent."""
    model, recorded = instance._model, ~np.isnan(values)
    for metric, rows in enumerate(recorded.T):
        if rows.any():
            doubt = _doubt_of_metric(instance, metric, values[rows, metric], repeats[rows], variances[metric])
            if doubt is not None:
                yield doubt
    if model.separable and model.per_arm:
        for first, second in combinations(range(len(instance.metrics)), 2):
            both = recorded[:, first] & recorded[:, second]
            if both.any() and tests.are_correlated(values[both, first], values[both, second], repeats[both]):
                yield Doubt(f"{instance.metrics[first]} and {instance.metrics[second]} are not independent; {_REMEDY}")
