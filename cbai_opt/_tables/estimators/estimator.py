"""What `decide` and `from_data` ask of a log and a question."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Generic, TypeVar

import numpy as np

from ..._checks import Integers
from ..._errors import InputError
from ..._metrics import Metric
from ..._models.base import Model
from ..._problem import Problem
from ..asking import Asked
from ..logs.log import Log

KindOfLog = TypeVar("KindOfLog", bound=Log)


class Estimator(ABC, Generic[KindOfLog]):
    """Puts a question to a log, under a model."""

    def __init__(self, log: KindOfLog, asked: Asked, model: str) -> None:
        self.log, self.schema, self.model = log, log.schema, model
        self.asked = asked.among(log.observations.arms, f"the column {log.schema.labels['arm']!r}")
        log.check()

    @abstractmethod
    def structure(self) -> Problem:
        """The problem that a stop is judged on. It has no means, and all the rows inform its ranges and spreads."""

    @abstractmethod
    def estimate(self) -> Problem:
        """The problem with the means of the complete rows, and with notes on them."""

    def world(self, estimate: Problem) -> Model:
        """What a simulation of that problem draws from."""
        return estimate.model

    @abstractmethod
    def resampled(self, rng: np.random.Generator) -> Problem:
        """The problem that a bootstrap replicate of the complete rows estimates."""

    def _problem_on(self, metrics: Mapping[str, Metric], counts: Integers, asked: Asked | None = None) -> Problem:
        rows = self.log.observations
        return (asked or self.asked).problem(metrics, rows.arms, rows.tasks, counts > 0)

    def _check_none_drops_out(self, complete: Integers) -> None:
        """Refuse an arm or a task that has no complete row. `complete` counts them, by [task, arm]."""
        rows = self.log.observations
        for what, names, totals in (
            ("arm", rows.arms, complete.sum(axis=0)),
            ("task", rows.tasks, complete.sum(axis=1)),
        ):
            if (totals == 0).any():
                raise InputError(
                    f"Every row of the {what} {names[totals.argmin()]!r} has an empty cell, so it would drop out of "
                    "the comparison. Say what a blank means with --missing COLUMN=VALUE (missing= in Python), "
                    "or remove its rows."
                )
