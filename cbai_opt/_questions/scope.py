"""One task as a question sees it: its arms, their means, and what it is to be feasible there."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._checks import Flags, Floats
from .._claims import Claim, Inequality, Linear, TermLabel, all_of
from .._errors import InputError, choices
from .._measures import Measures
from .._metrics import Constraint
from .._terms.rows import Row


class Scope:
    """Turns claims about named arms and metrics into rows on the oriented means."""

    def __init__(self, measures: Measures, all_arms: tuple[str, ...], available: Flags) -> None:
        self.measures, self.all_arms = measures, all_arms
        self.positions = {all_arms[arm]: arm for arm in np.flatnonzero(available).tolist()}
        self.arms = tuple(self.positions)
        self.baselines = {limit.baseline for _, limit in measures.limits if limit.baseline is not None}
        self._signs: list[float] = measures.signs.tolist()
        self._within: dict[tuple[str, float], Claim] = {}
        for baseline in self.baselines:
            self.position_of(baseline)

    def position_of(self, arm: str) -> int:
        if arm in self.positions:
            return self.positions[arm]
        if arm in self.all_arms:
            raise InputError(f"The question refers to the arm {arm!r}, which some task lacks. Give it to every task.")
        raise InputError(f"The question refers to the arm {arm!r}, which is not known. {choices(arm, self.all_arms)}")

    def metric_of(self, subject: Hashable) -> int:
        position = self.measures.position_of(subject)
        if position is None and subject in self.measures.names:
            position = self.measures.names.index(subject)
        if position is None:
            raise InputError(f"The question refers to {subject!r:.60}, which is not among its `metrics`. Add it there.")
        return position

    def row_of(self, inequality: Inequality) -> Row:
        entries = []
        for (subject, arm), weight in inequality.weights.items():
            position, metric = self.position_of(arm), self.metric_of(subject)
            if weight != 0:
                entries.append((position, metric, weight * self._signs[metric]))
        return Row(tuple(sorted(entries)), inequality.bound, inequality.strict)

    def feasible(self, arm: str) -> Claim:
        return self.within_limits(arm, 0.0)

    def acceptable(self, arm: str) -> Claim:
        return self.within_limits(arm, 1.0)

    def within_limits(self, arm: str, leniency: float) -> Claim:
        """The claim that an arm meets each limit, once that is relaxed by this share of its tolerance.

        An arm is exempt from the limits that are relative to itself.
        """
        if (arm, leniency) not in self._within:
            limits = [(metric, limit) for metric, limit in self.measures.limits if limit.baseline != arm]
            self._within[arm, leniency] = all_of(self._meets(arm, *limit, leniency) for limit in limits)
        return self._within[arm, leniency]

    def _meets(self, arm: str, metric: int, limit: Constraint, leniency: float) -> Claim:
        weights = {(limit.subject, arm): limit.sign}
        if limit.baseline is not None:
            weights[limit.subject, limit.baseline] = -limit.sign * limit.times
        meets = Inequality(weights, limit.sign * limit.bound - leniency * limit.tolerance, limit.strict)
        return meets._unless(TermLabel("unseat", arm, arm, self.measures.names[metric], limit.baseline))


class Means:
    """The means of one task, true or estimated, as `Question.answers` is given them.

    `means[metric]`, for a metric or its name, is a dict from each arm's name to its mean. `means[metric["A"]]` is one
    mean, and a sum of such means may stand there too.

    Attributes:
        arms: The names of the arms that the task has.

    Examples:
        >>> import cbai_opt as cb
        >>> class Above(cb.Question):
        ...     metrics = [cb.Gaussian([0.7, 0.2], name="y")]
        ...
        ...     def answers(self, means):
        ...         return ["yes" if means["y"]["1"] >= 0.5 else "no"]
        ...
        ...     def claim(self, answer):
        ...         above = self.metrics[0]["1"] >= 0.5
        ...         return above if answer == "yes" else ~above
        >>> cb.Instance(Above()).selected
        (('yes',),)
    """

    def __init__(self, scope: Scope, oriented: Floats) -> None:
        self._scope, self._oriented = scope, oriented
        self.arms = scope.arms

    def __getitem__(self, key: Any) -> Any:
        """For a metric or its name, each arm's mean by the arm's name. For `metric["A"]` or a sum, its value."""
        if isinstance(key, Linear):
            return key.constant + sum(weight * self[metric][arm] for (metric, arm), weight in key.weights.items())
        metric = self._scope.metric_of(key)
        values = (self._oriented[:, metric] * self._scope.measures.signs[metric]).tolist()
        return {arm: values[position] for arm, position in self._scope.positions.items()}

    def satisfy(self, claim: Claim) -> bool:
        """Whether a claim holds at these means.

        Args:
            claim: One about the question's metrics.

        Examples:
            >>> import cbai_opt as cb
            >>> class Above(cb.Question):
            ...     metrics = [cb.Gaussian([0.7, 0.2], name="y")]
            ...
            ...     def answers(self, means):
            ...         return [answer for answer in ("yes", "no") if means.satisfy(self.claim(answer))]
            ...
            ...     def claim(self, answer):
            ...         above = self.metrics[0]["1"] >= 0.5
            ...         return above if answer == "yes" else ~above
            >>> cb.Instance(Above()).selected
            (('yes',),)
        """
        return claim._is_true(lambda inequality: self._scope.row_of(inequality).holds(self._oriented))
