"""The metrics that a question reads, in order, and *oriented*: each is signed so that larger is better.

A quantile limit reads a 0/1 metric: whether a value is within the limit.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from ._checks import Floats
from ._errors import InputError
from ._metrics import Constraint, Metric, Objective


class Measures:
    """A model is built on these, and a question's terms are rows on their means.

    Args:
        asked: The metrics of the question itself: its objectives, or those of its claims.
        constraints: The guardrails.
        stand_ins: Metrics to measure in place of those that the question and the guardrails name.
        repeats: Whether each constraint has a metric of its own, even if it limits one that is already read.
        known: The metrics that the structure is about. Those that nothing else reads come last.
    """

    def __init__(
        self,
        asked: Sequence[Objective | Metric],
        constraints: Sequence[Constraint],
        stand_ins: Mapping[Metric, Metric],
        repeats: bool,
        known: Iterable[Metric] = (),
    ) -> None:
        self.metrics: tuple[Metric, ...] = ()
        self.names: tuple[str, ...] = ()
        self.signs: Floats = np.zeros(0)
        self.quantiles: dict[int, Constraint] = {}
        # Each objective and constraint, with the position of its metric.
        self.objectives: list[tuple[int, Objective]] = []
        self.limits: list[tuple[int, Constraint]] = []
        self._stand_ins = stand_ins
        self._positions: dict[Hashable, int] = {}

        for number, item in enumerate(asked, 1):
            if isinstance(item, Metric):
                self._add(item, item, 1.0, f"metric_{number}")
                continue
            default_name = "objective" if len(asked) == 1 else f"objective_{number}"
            self.objectives.append((self._add(item.metric, item.metric, item.sign, default_name), item))
        for number, constraint in enumerate(constraints, 1):
            position = self.position_of(constraint.subject)
            if position is None or repeats:
                position = self._add(constraint.metric, constraint.subject, constraint.sign, f"constraint_{number}")
            if constraint.level is not None:
                self.quantiles[position] = constraint
            self.limits.append((position, constraint))
        for metric in known:
            if self.position_of(metric) is None:
                self._add(metric, metric, 1.0, f"metric_{len(self.metrics) + 1}")

    def _add(self, metric: Metric, subject: Hashable, sign: float, default_name: str) -> int:
        """Give a metric the next position among the means, and return that."""
        position, measured = len(self.metrics), self._stand_ins.get(metric, metric)
        if measured.name is not None:
            name = str(measured.name)
        elif measured in self.metrics:
            name = self.names[self.metrics.index(measured)]
        else:
            name = default_name
        self.metrics += (measured,)
        self.names += (name,)
        self.signs = np.append(self.signs, sign)
        self._positions.setdefault(subject, position)
        if subject is metric:
            self._positions.setdefault(measured, position)
        return position

    def position_of(self, subject: Hashable) -> int | None:
        """Where a metric, or a constraint's subject, is among the means."""
        return self._positions.get(subject)

    def check_distinct(self, may_repeat: bool) -> None:
        """Refuse a metric that is read in two ways, unless the model lets metrics depend on one another."""
        for position, (name, metric) in enumerate(zip(self.names, self.metrics, strict=True)):
            repeated = metric in self.metrics[:position] or name in self.names[:position]
            if repeated and not may_repeat:
                raise InputError(
                    f"{name} is used twice, but its two uses would not be independent. Give each metric its own "
                    "name. To limit a quantile of a metric that has another use, take the nonparametric model."
                )

    def comparison_offsets(self) -> Floats:
        """By metric: the most by which one arm's mean is asked to differ from another's, or -inf if they never meet."""
        offsets = np.full(len(self.metrics), -np.inf)
        for position, objective in self.objectives:
            offsets[position] = objective.tolerance
        for position, limit in self.limits:
            if limit.baseline is not None:
                offsets[position] = max(offsets[position], abs(limit.limit) + limit.tolerance)
        return offsets

    @property
    def uses(self) -> list[tuple[int, Objective | Constraint]]:
        """The objectives and then the constraints, each with the position of its metric."""
        return [*self.objectives, *self.limits]

    @property
    def is_tolerant(self) -> bool:
        return any(role.tolerance for _, role in self.uses)

    def orient(self, values: Floats) -> Floats:
        """Observations [..., metric] in oriented form. NaN, for a metric that was not observed, stays."""
        oriented = values * self.signs
        for position, constraint in self.quantiles.items():
            column = values[..., position]
            below = self.signs[position] * constraint.event.holds(column)
            oriented[..., position] = np.where(np.isnan(column), np.nan, below)
        return oriented

    def fixed_limits(self) -> list[tuple[int, Constraint, float]]:
        """Each limit that is not relative to an arm, with its metric, and its bound on the oriented mean."""
        fixed = [(position, limit) for position, limit in self.limits if limit.baseline is None]
        return [(position, limit, self.signs[position] * limit.bound) for position, limit in fixed]

    def snap_ties(self, means: Floats, magnitudes: Floats) -> Floats:
        """Means [task, arm, metric] within rounding error of each other, or of a limit, are made equal."""
        noise = 4 * np.finfo(np.float64).eps * magnitudes
        tasks, metrics = np.arange(len(means))[:, None, None], np.arange(means.shape[2])
        in_order = tasks, np.argsort(means, axis=1, kind="stable"), metrics
        ranked, ranked_noise = means[in_order], noise[in_order]
        is_tied = np.zeros(means.shape, np.bool_)
        is_tied[:, 1:] = ranked[:, 1:] - ranked[:, :-1] <= np.maximum(ranked_noise[:, 1:], ranked_noise[:, :-1])
        snapped = np.array(means, float, order="C")
        if is_tied.any():
            first_of_tie = np.maximum.accumulate(np.where(is_tied, 0, np.arange(means.shape[1])[:, None]), axis=1)
            snapped[in_order] = ranked[tasks, first_of_tie, metrics]
        for position, _, bound in self.fixed_limits():
            own = snapped[..., position]
            own[np.abs(own - bound) <= noise[..., position]] = bound
        return snapped

    def label(self, position: int) -> str:
        """What the mean of this metric is: its name, or for a quantile the probability."""
        if position not in self.quantiles:
            return self.names[position]
        constraint = self.quantiles[position]
        return f"P({self.names[position]} {'<=' if constraint.at_most else '<'} {constraint.limit:.10g})"

    def positions_by_label(self) -> dict[str, int]:
        """Each metric once, though a question may read it twice."""
        positions: dict[str, int] = {}
        for position in range(len(self.metrics)):
            positions.setdefault(self.label(position), position)
        return positions

    def objective_on(self, label: str) -> Objective | None:
        return next((objective for position, objective in self.objectives if self.label(position) == label), None)

    def limits_on(self, label: str) -> list[Constraint]:
        return [limit for position, limit in self.limits if self.label(position) == label]

    def statement(self, position: int, role: Objective | Constraint) -> str:
        """An objective or a constraint on this metric, in words."""
        if isinstance(role, Objective):
            text = f"{'maximize' if role.sign > 0 else 'minimize'} {self.names[position]}"
        else:
            text = f"{self.label(position)} {'>=' if role.sign > 0 else '<='} {self._limit_in_words(position, role)}"
        if role.tolerance:
            text += f" (tolerance {role.tolerance:g})"
        return text

    def _limit_in_words(self, position: int, constraint: Constraint) -> str:
        if constraint.baseline is None:
            return f"{constraint.bound:.10g}"
        text = f'{self.names[position]}["{constraint.baseline}"]'
        if constraint.times != 1:
            text = f"{constraint.times:.10g} * {text}"
        if constraint.limit:
            text += f" {'+' if constraint.limit > 0 else '-'} {abs(constraint.limit):.10g}"
        return text
