"""The problem of a log of shared items."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..._checks import Floats
from ..._design import GAUSSIAN, ITEM_MODELS, SharedItems
from ..._errors import InputError
from ..._metrics import Metric
from ..._models.nonparametric.metrics import Nonparametric
from ..._problem import Problem
from ..._ranges import Range
from ..._report import notes
from ..logs.item_calls import Calls, grid_of, value_of_a_lost_call
from ..logs.item_log import ItemLog
from .estimator import Estimator


def item_metrics(ranges: Mapping[str, Range], **points: Any) -> dict[str, Metric]:
    """A non-parametric metric for each column. `points` are its samples and probabilities, if it has means."""
    ends = [own.ends if points or own.is_bounded else (0.0, 1.0) for own in ranges.values()]
    metrics = dict(zip(ranges, Nonparametric(ranges=ends, names=list(ranges), **points), strict=True))
    for name, metric in metrics.items():
        metric.estimated = not ranges[name].is_bounded
    return dict(metrics)


class ItemEstimator(Estimator[ItemLog]):
    """Its instance is that of the items on which every arm has a whole result."""

    def _problem_with(self, **points: Any) -> Problem:
        schema = self.schema
        columns = {
            name: own.range.having_seen(value_of_a_lost_call(schema, name)) for name, own in schema.columns.items()
        }
        for name, own in columns.items():
            schema.columns[name].check_sign(name, own.ends[0])
        metrics = item_metrics({name: columns.get(name, Range()) for name in self.asked.columns}, **points)
        for metric in metrics.values():
            metric.estimated |= self.model != ITEM_MODELS[0]
        problem = self._problem_on(metrics, self.log.observations.count())
        return replace(problem, items=SharedItems.under(self.model, schema.total_items))

    def structure(self) -> Problem:
        return self._problem_with()

    def _whole_items(self, calls: Calls, arms_present: int) -> tuple[Calls, Floats]:
        """The whole results on the items on which every arm has one, and weights that make each item count once."""
        is_whole = ~np.isnan(list(calls.values.values())).any(axis=0)
        repeats = np.zeros((len(calls.lost), calls.items))
        np.add.at(repeats, (calls.arms, calls.positions), is_whole)
        is_shared = (repeats > 0).sum(axis=0) == arms_present
        kept = is_whole & is_shared[calls.positions]
        if not kept.any():
            raise InputError(
                f"No item in the column {self.schema.labels['item']!r} has a whole result of every arm. Check that "
                "column, say what a blank means with --missing COLUMN=VALUE, or use decide, which reads every row."
            )
        arms, positions = calls.arms[kept], calls.positions[kept]
        values = {name: values[kept] for name, values in calls.values.items()}
        whole = Calls(arms, (is_shared.cumsum() - 1)[positions], values, int(is_shared.sum()), calls.lost)
        return whole, 1 / repeats[arms, positions]

    def estimate(self) -> Problem:
        for option in [*self.schema.groupings, *([f"the {GAUSSIAN} model"] if self.model == GAUSSIAN else [])]:
            raise InputError(f"With --item, only decide and evaluate take {option}. Use one of those, or leave it out.")
        rows, by_task, samples, probabilities = self.log.observations, [], [], []
        for calls, arms_present in zip(self.log.calls, (rows.count() > 0).sum(axis=1), strict=True):
            whole, weights = self._whole_items(calls, arms_present)
            table = np.column_stack([whole.values[name] for name in self.asked.columns])
            by_arm = [whole.arms == arm for arm in range(len(rows.arms))]
            by_task.append(whole)
            samples.append([table[own] for own in by_arm])
            probabilities.append([weights[own] / weights[own].sum() for own in by_arm])
        problem = self._problem_with(samples=samples, probabilities=probabilities)
        assert problem.items is not None
        results = tuple(grid_of(whole, problem, ()).values for whole in by_task)
        problem = replace(self.log.applied_to(problem), items=problem.items._replace(results=results))
        left_out = len(rows) - sum(len(whole.arms) for whole in by_task)
        return problem.noting(notes.items_left_out(left_out)) if left_out > 0 else problem

    def resampled(self, rng: np.random.Generator) -> Problem:
        raise InputError("bootstrap resamples each arm's rows apart, and these arms share their items. Leave it out.")
