"""From a summarised log to an instance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..._checks import Floats, Integers
from ..._instance import Instance
from ..._metrics import Metric
from ..._models.asymptotic import LargeSample, Replay
from ..._models.base import Model
from ..._models.independent.metrics import Bernoulli, Gaussian
from ..._models.joint.model import square_root
from ..._terms.rows import Row
from ..notes import check_none_drops_out, note_on_rows_left_out
from ..schema import Recipe
from ..slips import slips
from .log import GREATEST, LEAST, Log, check_some_are_left
from .reduction import event_key
from .replay import correlations_of, replay_of

_LEAST_SD = 1e-3  # As a share of the range.


def instance_of(log: Log, metrics: Sequence[Metric]) -> Instance:
    """The question, put to a metric for each measure."""
    for measure, metric in zip(log.measures, metrics, strict=True):
        formula, span = measure.formula, log.survey.ranges[measure.formula.column]
        metric.looks_binary = span.looks_binary and measure.key == formula.column
        if measure.key == formula.column and "unit" not in log.recipe.keys:  # A sample is one of its values.
            metric.stated_ends = log.recipe.columns[formula.column].stated_ends
    keys = [measure.key for measure in log.measures]
    statements = [
        each if each.level is None else each._replace(column=event_key(each)) for each in log.asked.statements
    ]
    asked, survey = replace(log.asked, statements=tuple(statements)), log.survey
    return asked.instance(dict(zip(keys, metrics, strict=True)), survey.arms, survey.tasks, survey.observations > 0)


def metrics_at(
    log: Log, means: Floats, covariances: Floats, skews: Floats, replay: Replay | None = None
) -> list[Metric]:
    """A metric for each measure."""
    names = [measure.formula.name for measure in log.measures]
    if log.is_asymptotic:
        return list(LargeSample(means, covariances, skews, names, replay))
    metrics: list[Metric] = []
    for number, name in enumerate(names):
        low, high = log.survey.ranges[name].low, log.survey.ranges[name].high
        mean = np.clip(means[..., number], low, high)
        if (low, high) == (0, 1):
            metrics.append(Bernoulli(mean, name=name))
            continue
        # This serves only to plan: the sums are tested by bets, as if each observation were at an end.
        sds = np.maximum(np.sqrt((mean - low) * (high - mean)), _LEAST_SD * ((high - low) or 1.0))
        metrics.append(Gaussian(mean, sds, name=name))
        metrics[-1].estimated = True
    return metrics


def estimate_without_blanks(log: Log) -> Instance:
    """The instance of the complete rows, with notes on what was left out and on likely slips."""
    summary, units = log.reduction.of_complete_rows()
    check_some_are_left(summary, log.survey.arms)
    counts = summary.counts
    check_none_drops_out(counts, log.survey.arms, log.survey.tasks)
    estimated = log.estimates_from(summary)
    means, (variances, skews) = log.means_of(estimated), log.spreads_of(estimated)
    used = [
        each.by_period if each.by_period is not None and log.is_compared(number) else each.overall
        for number, each in enumerate(estimated)
    ]
    sds = np.sqrt(variances)
    covariances = correlations_of(summary, used) * sds[..., None] * sds[..., None, :]
    known_means = np.nan_to_num(means)
    replay = None if units is None else replay_of(units, summary, used, known_means, sds)
    metrics = metrics_at(log, known_means, covariances, skews, replay)
    instance = instance_of(log, metrics)
    instance.notes = log.notes(summary, means)
    if len(log.measures) > 1 and summary.together is None:
        instance.notes += ("Sums do not show how the metrics vary together, so they are taken as uncorrelated.",)
    for measure, is_constant in zip(log.measures, (variances == 0)[counts > 0].any(axis=0), strict=True):
        if is_constant and log.is_asymptotic:
            instance.notes += (f"{measure.key} does not vary in some arm. H* takes that as certain, but no test will.",)
    if "period" in log.recipe.labels:
        instance.notes += ("Times are for a split that stays the same from one period to the next.",)
    if _blanks_could_matter(log, instance, metrics):
        blank = log.columns_with_blanks(dropped=False) + log.columns_with_blanks(dropped=True)
        instance.notes += (note_on_rows_left_out(blank[0]),)
    instance.notes += tuple(f"Check the question: {slip}." for slip in slips(instance))
    instance._dataset = Origin(log, instance, known_means, covariances, skews, counts)
    return instance


def _blanks_could_matter(log: Log, instance: Instance, metrics: Sequence[Metric]) -> bool:
    """Whether the answer on the complete rows can fail on all the rows."""
    if not any(log.survey.blanks[name].any() for name in log.recipe.metric_columns):
        return False
    order = positions_in(instance, metrics)
    ends = np.stack([log.means_of(log.estimated(end))[..., order] for end in (LEAST, GREATEST)])
    ends = np.sort(ends * instance._measures.signs, axis=0)

    def could_hold(row: Row, task: int) -> bool:
        means = ends[0, task].copy()
        for arm, metric, coefficient in row.entries:
            means[arm, metric] = ends[int(coefficient > 0), task, arm, metric]
        return row.holds(means)

    return any(
        all(could_hold(row, task) for row in term.rows)
        for task, answer in enumerate(instance._answers.tolist())
        for term in instance._inquiry.listed_terms(answer, task)
    )


def positions_in(instance: Instance, metrics: Sequence[Metric]) -> list[int]:
    """For each of the instance's metrics, the number of its measure."""
    return [list(metrics).index(metric) for metric in instance._measures.metrics]


@dataclass(frozen=True)
class Origin:
    """What an instance keeps of the log that it came from, in place of a `Dataset`."""

    log: Log
    instance: Instance
    means: Floats
    covariances: Floats
    skews: Floats
    counts: Integers

    @property
    def recipe(self) -> Recipe:
        return self.log.recipe

    @property
    def replayed(self) -> Model:
        return self.instance._model

    def resampled(self, rng: np.random.Generator) -> "Origin":
        """A bootstrap replicate. The mean of many resampled units is Gaussian, so it is drawn as that."""
        noise = square_root(self.covariances) @ rng.standard_normal((*self.means.shape, 1))
        return replace(self, means=self.means + noise[..., 0] / np.sqrt(np.maximum(self.counts, 1))[..., None])

    def estimate(self) -> Instance:
        return instance_of(self.log, metrics_at(self.log, self.means, self.covariances, self.skews))
