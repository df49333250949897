"""Rows of observations, grouped by task and arm, and the instances that they estimate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from .._checks import Flags, Floats, Integers
from .._instance import Instance
from .._measures import Measures
from .._metrics import Metric
from .._models.base import Model
from .._models.contradictions import is_plainly_not_gaussian
from .._models.independent.metrics import Bernoulli, Chance, Gaussian
from .._models.joint.model import KNOWN, JointGaussian
from .._models.nonparametric.metrics import Nonparametric
from .._models.nonparametric.model import BoxModel
from .asking import Asked
from .blanks import could_change_the_answer, recorded_covariance
from .columns import Column, Range, range_of
from .notes import check_none_drops_out, note_on_blanks, note_on_rows_left_out
from .schema import Recipe
from .slips import slips
from .split import mismatch
from .unreached import unreached_metrics


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table's rows and the question put to them. Only one without blanks can `estimate` an instance."""

    model: str
    recipe: Recipe
    arms: list[str]
    tasks: list[str]
    columns: list[Column]
    ranges: list[Range]  # By column.
    values: Floats  # [row, column], sorted by task and arm. NaN is a blank.
    lengths: Integers  # [task, arm]: how many of the rows are its own.
    asked: Asked
    notes: tuple[str, ...]
    repeats: Floats | None = None  # How many observations each row stands for, if that is not 1.
    is_rounded: Flags | None = None  # The rows that may truly lie at the other end of the range.
    rounding: Mapping[str, float] = field(default_factory=dict)  # As in `Rows`.
    left_out: int = 0
    recorded: "Dataset | None" = None  # The rows as they were, if stand-ins have replaced their blanks.

    @property
    def flat_arms(self) -> Integers:
        """Each row's flat (task, arm) index."""
        return np.repeat(np.arange(self.lengths.size), self.lengths.ravel())

    @property
    def weights(self) -> Floats:
        """How many observations each row stands for."""
        return np.broadcast_to(1.0, len(self.values)) if self.repeats is None else self.repeats

    @cached_property
    def counts(self) -> Integers:
        """The observations of each [task, arm]."""
        return self.lengths if self.repeats is None else self._count(self.repeats > 0)

    def _by_arm(self, values: Floats) -> list[Floats]:
        """Views of each flat (task, arm)'s rows."""
        return np.split(values, np.cumsum(self.lengths)[:-1])

    def _by_task_and_arm(self, values: Floats) -> list[list[Floats]]:
        blocks, arms = self._by_arm(values), len(self.arms)
        return [blocks[start : start + arms] for start in range(0, len(blocks), arms)]

    def _count(self, rows: Flags) -> Integers:
        """How many observations each [task, arm] has in these rows."""
        counts = np.bincount(self.flat_arms[rows], self.weights[rows], self.lengths.size)
        return counts.astype(np.int64).reshape(self.lengths.shape)

    def columns_of(self, metrics: Sequence[str]) -> list[int]:
        """The column of each of an instance's metrics."""
        return [self.asked.columns.index(name) for name in metrics]

    def _instance_of(self, by_column: Any) -> Instance:
        metrics = {column.name: by_column[index] for index, column in enumerate(self.columns)}
        for index, metric in enumerate(metrics.values()):
            metric.looks_binary = self.ranges[index].looks_binary and index in self._averaged
            metric.stated_ends = self.columns[index].stated_ends
        return self.asked.instance(metrics, self.arms, self.tasks, self.counts > 0)

    @cached_property
    def empirical(self) -> Instance:
        """The rows' own distribution, under the non-parametric model."""
        ends, names = [(r.low, r.high) for r in self.ranges], [c.name for c in self.columns]
        chances = None
        if self.repeats is not None:
            chances = self._by_task_and_arm(self.repeats / self.counts.ravel()[self.flat_arms])
        metrics = Nonparametric(self._by_task_and_arm(self.values), ends, chances, names)
        for index in self._averaged:
            metrics[index].estimated = not self.ranges[index].certain
        return self._instance_of(metrics)

    @cached_property
    def replayed(self) -> Model:
        """The rows' own distribution, with the metrics of the instance that `estimate` gives.

        Only the non-parametric model gives a column that is used twice a metric for each use.
        """
        empirical = self.empirical
        measures = Measures(empirical._inquiry.question._asked(), empirical.constraints, {}, repeats=False)
        if self.model == "nonparametric" or measures.names == empirical.metrics:
            return empirical._model
        return BoxModel(measures, empirical._design.layout._replace(metrics=len(measures.names)))

    @property
    def _averaged(self) -> list[int]:
        """The columns whose mean, not only a quantile, is in the question."""
        return self.columns_of(self.asked.averaged)

    def _moments(self) -> tuple[Floats, Floats]:
        """The means and the sample covariances. Stand-ins for blanks have no part in the latter."""
        model = self.replayed
        signs, counts = model.measures.signs, self.counts[..., None, None]
        covariances = model.covariances() * counts / np.maximum(counts - 1, 1)
        if self.recorded is not None:
            values = model.measures.orient(self.recorded.values[:, self.columns_of(model.measures.names)])
            by_arm = map(recorded_covariance, self._by_arm(values), self._by_arm(self.weights))
            covariances = np.reshape(list(by_arm), covariances.shape)
        return model.means * signs + 0.0, covariances * np.outer(signs, signs)

    def _independent(self, notes: list[str]) -> dict[int, Metric]:
        (means, covariances), metrics = self._moments(), dict[int, Metric]()
        for metric, index in enumerate(self.columns_of(self.replayed.measures.names)):
            name, span = self.columns[index].name, self.ranges[index]
            mean, variance = means[..., metric], covariances[..., metric, metric]
            if index not in self._averaged:
                metrics[index] = Chance(np.clip(mean, 0, 1), name=name)
            elif span.binary:
                metrics[index] = Bernoulli(np.clip(mean, 0, 1), name=name)
                metrics[index].estimated = not (span.certain and (span.low, span.high) == (0, 1))
            else:
                varies = variance > 0
                pooled = np.average(variance[varies], weights=self.counts[varies] - 1) if varies.any() else 0.0
                stand_in = np.sqrt(pooled) or max(span.high - span.low, np.abs(span.high)) or 1.0
                metrics[index] = Gaussian(mean, np.where(varies, np.sqrt(variance), stand_in), name=name)
                metrics[index].estimated = True
                if (flat := (~varies & (self.counts > 0)).sum()) > 0:
                    notes.append(f"{name} does not vary in {flat} of the arms; its sd there is set to {stand_in:.4g}.")
        return metrics

    def _joint(self) -> dict[int, Metric]:
        names = self.replayed.measures.names
        metrics, columns = JointGaussian(*self._moments(), self.model == KNOWN, names), self.columns_of(names)
        for metric, index in zip(metrics, columns, strict=True):
            metric.estimated = self.model == KNOWN or self._cannot_be_gaussian(index)
        return dict(zip(columns, metrics, strict=True))

    def _cannot_be_gaussian(self, column: int) -> bool:
        if self.ranges[column].binary or self.columns[column].cap is not None:
            return True
        by_arm = zip(self._by_arm((self.recorded or self).values[:, column]), self._by_arm(self.weights), strict=True)
        return any(is_plainly_not_gaussian(own[~np.isnan(own)], weights[~np.isnan(own)]) for own, weights in by_arm)

    def _range_notes(self) -> list[str]:
        model = cast(BoxModel, self.empirical._model)
        listed = [
            f"{self.columns[index].name} {span.low:.6g} to {span.high:.6g} ({span.grounds})"
            for index, span in enumerate(self.ranges)
            if index in self._averaged
        ]
        return [f"Ranges: {', '.join(listed)}."] + [
            f"Taken as settled: {model.measures.statement(metric, limit)}, since the observed range does not reach "
            "past the limit. If other values are possible, state the range."
            for metric, limit in model.settled(*model.box)
        ]

    @property
    def _limits_in_numbers(self) -> list[str]:
        control_means = {}
        if self.asked.control is not None and len(self.tasks) == 1:
            control = self.arms.index(self.asked.control)
            rows, weights = self._by_arm((self.recorded or self).values)[control], self._by_arm(self.weights)[control]
            for column, values in zip(self.columns, rows.T, strict=True):
                if (recorded := ~np.isnan(values)).any():
                    control_means[column.name] = float(np.average(values[recorded], weights=weights[recorded]))
        return self.asked.limits_in_numbers(control_means)

    @property
    def _noun(self) -> str:
        return "rows" if self.repeats is None else "observations"

    def estimate(self) -> Instance:
        """The instance that these rows estimate under the dataset's model."""
        left_out = f"; {self.left_out:,} more were left out for an empty cell" if self.left_out else ""
        notes = [f"Estimated from {self.counts.sum():,} {self._noun}{left_out}."]
        if self.model == "nonparametric":
            instance = self.empirical
            notes += self._range_notes()
        else:
            instance = self._instance_of(self._independent(notes) if self.model == "independent" else self._joint())
        notes += [f"{c.name} is capped at {c.cap:g}." for c in self.columns if c.cap is not None]
        instance.notes, instance._dataset = (*self._limits_in_numbers, *notes, *self.notes), self
        return instance

    def dropped(self, metrics: Sequence[str]) -> list[bool]:
        """By metric: whether the user has said that its blanks say nothing about its value."""
        return [self.columns[column].drops_blanks for column in self.columns_of(metrics)]

    def _blank_notes(self) -> list[str]:
        """For each column with blanks, how many each arm has."""
        return [
            note_on_blanks(column.name, self._count(blank), self.counts, self.arms, self._noun)
            for column, blank in zip(self.columns, np.isnan(self.values).T, strict=True)
            if blank.any()
        ]

    def estimate_without_blanks(self) -> Instance:
        """The instance of the complete rows, with notes on what was left out and on likely slips."""
        complete = cast(Flags, ~np.isnan(self.values).any(axis=1))
        if complete.all():
            instance = self.estimate()
        else:
            instance = self._complete_rows(complete).estimate()
            instance.notes += self._advice_on_blanks(instance)
        instance.notes += tuple(f"Check the question: {slip}." for slip in slips(instance))
        instance.notes += (*self._notes_on_unreached(instance), *self._notes_on_split(instance))
        return instance

    def _notes_on_unreached(self, instance: Instance) -> list[str]:
        if self.model != "nonparametric" or instance._is_star:
            return []
        return [
            f"Part of the answer is taken as settled only because the observed range of {name} is narrow. "
            "If other values are possible, state the range."
            for name in unreached_metrics(instance, instance._answers, instance._model.kernel())
        ]

    def _notes_on_split(self, instance: Instance) -> list[str]:
        if instance._split is None:
            return []
        notes = ["Batches and forecasts keep to the planned split. H* and simulations are for a split that is free."]
        if found := mismatch(instance, self.counts):
            notes.append(f"Check the log, since {found}.")
        return notes

    def _complete_rows(self, complete: Flags) -> "Dataset":
        counts = self._count(complete)
        check_none_drops_out(counts, self.arms, self.tasks)
        notes = (*self._blank_notes(), *self.notes)
        values = self.values[complete]
        ranges = list(map(range_of, self.columns, values.T))
        return replace(
            self,
            values=values,
            ranges=ranges,
            lengths=np.bincount(self.flat_arms[complete], minlength=counts.size).reshape(counts.shape),
            repeats=None if self.repeats is None else self.repeats[complete],
            is_rounded=None if self.is_rounded is None else self.is_rounded[complete],
            left_out=int(self.counts.sum() - counts.sum()),
            notes=notes,
        )

    def _advice_on_blanks(self, instance: Instance) -> tuple[str, ...]:
        """Ask what the blanks mean, if leaving their rows out may have changed the instance's answer."""
        whole = self.with_stand_ins().empirical
        rows = whole._measures.orient(self.values[:, self.columns_of(whole.metrics)])
        dropped = np.array(self.dropped(whole.metrics))
        if not could_change_the_answer(whole, instance, self.flat_arms, rows, self.weights, dropped):
            return ()
        blank = [c for c, values in zip(self.columns, self.values.T, strict=True) if np.isnan(values).any()]
        return (note_on_rows_left_out(min(blank, key=lambda column: column.drops_blanks).name),)

    def with_stand_ins(self) -> "Dataset":
        """Each blank replaced by the least value that its arm did record, or else that another did.

        That keeps the ranges. It gives an instance its structure, and is no evidence.
        """
        if not np.isnan(self.values).any():
            return self
        values = self.values.copy()
        for column in values.T:
            everywhere = np.nanmin(column)
            for own in self._by_arm(column):
                blank = np.isnan(own)
                own[blank] = everywhere if blank.all() else np.nanmin(own)
        return replace(self, values=values, notes=(*self._blank_notes(), *self.notes), recorded=self)

    def resampled(self, rng: np.random.Generator) -> "Dataset":
        """A bootstrap replicate: each arm's rows drawn again, with replacement, within the same ranges."""
        counts = self.counts.ravel()
        if self.repeats is not None:
            blocks = [own for own in self._by_arm(self.repeats) if len(own)]
            drawn = [rng.multinomial(int(own.sum()), own / own.sum()) for own in blocks]
            return replace(self, repeats=np.concatenate(drawn).astype(float))
        rows = np.repeat(np.cumsum(counts) - counts, counts) + rng.integers(np.repeat(counts, counts))
        return replace(self, values=self.values[rows])
