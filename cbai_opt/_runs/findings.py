"""All that a status knows, apart from how it is shown."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .._checks import Floats, Integers
from .._compiled import TooMuchWork, without_compiling
from .._guarantee import GuaranteeKind
from .._instance import Instance
from .._intervals import Day, Interval, Intervals, Segment, Verdict
from .._problem import Problem
from .._questions.arms import ArmsQuestion
from .._questions.inquiry import Answers, Selected
from .._questions.terms import Term
from .._report import status as say
from .._sampling.remaining import samples_remaining
from .._stopping.contenders import contenders_of
from .history import History, Stops
from .look import Look, Reading
from .outcome import Outcome
from .views import Beside, covering

_ON_DEMAND = ("remaining", "next", "contenders", "_intervals", "beats_control", "segments")
_MOST_TURNS_IN_PRINT = 4_000_000  # For each of those. That is a few seconds, where compiling takes twenty.
_MOST_COMPARED = 20_000  # Means. Each takes a search for each end of its interval.


class Spending(NamedTuple):
    """What `evaluate` has paid for."""

    evaluations: int
    from_log: int
    spent: float
    cost: str | None
    reruns: int = 0
    failures: Mapping[str, int] = {}
    first_error: str | None = None


class Extras(NamedTuple):
    """What a status has beside its look."""

    beside: Beside = Beside()
    history: History | None = None
    is_verbose: bool = False


@dataclass(frozen=True, repr=False, eq=False)
class Findings:
    """`Status` describes the fields, and adds the reports."""

    instance: Instance
    stop: bool
    conclusive: bool
    horizon: int | None
    evidence: float
    threshold: float
    guarantee: GuaranteeKind
    assumptions: tuple[str, ...]
    delta: float
    threshold_name: str
    counts: Integers
    means: Floats
    bottleneck: Term | None
    doubts: tuple[str, ...]
    readings: tuple[Reading, ...]
    split_mismatch: bool | None
    standings: tuple[tuple[str, ...], ...] | None
    _answers: Answers
    _outcome: Outcome
    _hold_up: tuple[bool, ...]  # Whether each of the readings does.
    _ending: str | None
    _stops: Stops
    _extras: Extras
    _reasons: tuple[str, ...]
    _look: Look
    _ask: Callable[[], Integers]
    _shows_next: bool
    _split_adapts: bool
    _spending: Spending | None

    @property
    def _problem(self) -> Problem:
        return self.instance._problem

    @property
    def selected(self) -> Selected:
        """For each task, the answer as a tuple of arm names: the present one, unless `stop` is true.

        At a stop that is not conclusive it is the leader of `beats_control`, or no arm.
        """
        return self._outcome.selected

    @property
    def best_arms(self) -> tuple[str | None, ...]:
        """For each task, the one arm of the answer, or None if no arm is feasible or there is no winner."""
        return self._problem.inquiry.one_arm_each(self.selected)

    @property
    def answers(self) -> tuple[Any, ...]:
        """For each task, the answer as in `Solution.answers`."""
        if self._ending is None:
            return self._problem.inquiry.shown(self._answers)
        if self._problem.question._names_one_arm:
            return self.best_arms
        return tuple(arms or None for arms in self.selected)

    @property
    def samples(self) -> int:
        """The sum of `counts`."""
        return int(self.counts.sum())

    @property
    def reason(self) -> str:
        """Why the answer is not shown, in words."""
        return "; ".join(self._reasons)

    @property
    def verdict(self) -> Verdict | None:
        """With a control: "ship" if in some task another arm is to take its place, "keep control" or "continue".

        A test with a horizon may also end on "no winner", with or without a control.
        """
        return self._outcome.verdict

    @cached_property
    def beats_control(self) -> Selected:
        """For each task, the arms that are shown to beat the control, by any margin, and to meet the guardrails.

        The chance that a wrong one is ever among them is at most delta, apart from the stop's.
        """
        return self._look.beats_control

    @property
    def first_stop(self) -> str | None:
        """With `time`: the first day on which `stop` was true, if there is one."""
        return self._stops.first

    @cached_property
    def history(self) -> tuple[Day, ...]:
        """With `time`: where the test stood at the end of each day. Otherwise it is empty."""
        history = self._extras.history
        return () if history is None or self.means.size > _MOST_COMPARED else history.days()

    @cached_property
    def segments(self) -> tuple[Segment, ...]:
        """With `by`: the intervals within each segment. They have no part in the verdict."""
        return () if self.means.size > _MOST_COMPARED else self._extras.beside.by_segment(self.selected, self.delta)

    @cached_property
    def remaining(self) -> float:
        """The samples still needed if the estimates hold: inf in a tie, and NaN if there is no telling.

        Under a horizon it is those that are left, which is the most that the test will take.
        """
        look = self._look.hindmost
        if look.data.progress is not None and not self.stop:
            return float(look.data.progress.remaining)
        return 0.0 if self.stop else samples_remaining(look.problem, look.data, look.ruling, look.test)

    @cached_property
    def next(self) -> Integers:
        """Where the next samples should go, in the weights' shape, which is nowhere at a stop.

        They are 100, unless `decide` was given `next`. With shared items an arm takes the first ones that it lacks.
        """
        return np.zeros(self.instance.weights_shape, np.int64) if self.stop else self._ask()

    @cached_property
    def contenders(self) -> Selected:
        """For each task, the arms that are not yet ruled out. At a conclusive stop they are the selected ones.

        With a tolerance the answer need not be the exact one, so its rivals stay until they are ruled out.
        """
        problem = self._problem
        if self.conclusive and isinstance(problem.question, ArmsQuestion) and not problem.measures.is_tolerant:
            return self.selected
        if self.means.size > _MOST_COMPARED:
            return tuple(tuple(problem.arms[arm] for arm in np.flatnonzero(own)) for own in problem.available)
        found = [contenders_of(look.problem, look.data, self.selected, self.delta) for look in self._look.every]
        return tuple(tuple(filter(set(chain(*own)).__contains__, problem.arms)) for own in zip(*found, strict=True))

    @property
    def intervals(self) -> tuple[Interval, ...]:
        """Confidence sequences: each arm against the control, or else the leader, on each metric.

        With chance 1 - delta they all hold the truth, at every look. That delta is their own, apart from the stop's.
        Each covers those of the `readings`. Those of the metrics in `report` come last, and share one more delta.
        """
        return self._intervals.listed

    @cached_property
    def _intervals(self) -> Intervals:
        if self.means.size > _MOST_COMPARED:
            return Intervals((), (say.too_many_means(self.means.size, _MOST_COMPARED),))
        groups = (self._look.every, self._extras.beside.reported)
        own, reported = (covering(views, self.selected, self.delta) for views in groups)
        return Intervals(own.listed + reported.listed, tuple(dict.fromkeys(own.waits + reported.waits)))

    @property
    def total_items(self) -> int | None:
        """The size of the benchmark that the answer is for, if it is for one."""
        return self._problem.items and self._problem.items.total

    @property
    def _paid(self) -> Spending:
        return self._spending or Spending(self.samples, 0, self.samples, None)

    @property
    def evaluations(self) -> int:
        """From `evaluate`: the calls that have been paid for, those of the log and the reruns included."""
        return self._paid.evaluations

    @property
    def from_log(self) -> int:
        """From `evaluate`: how many of those came from the log."""
        return self._paid.from_log

    @property
    def spent(self) -> float:
        """From `evaluate`: what they cost, in the metric `cost` or else in evaluations."""
        return self._paid.spent

    @property
    def cost(self) -> str | None:
        """From `evaluate`: the metric that says what a call cost."""
        return self._paid.cost

    @property
    def failures(self) -> dict[str, int]:
        """From `evaluate`: for each arm that has any, its evaluations that failed, and got the scores of `on_error`."""
        return dict(self._paid.failures)

    def __getstate__(self) -> dict[str, Any]:
        """What is computed on demand goes in place of its means, which may hold a user's own functions."""
        computed = {key: getattr(self, key) for key in (*_ON_DEMAND, "history")}
        extras = Extras(Beside(by=self._extras.beside.by), None, self._extras.is_verbose)
        return vars(self) | computed | {"_look": None, "_ask": None, "_extras": extras}

    def _is_at_hand(self, name: str) -> bool:
        """Compute one of the things that are on demand, unless that would take a compiler."""
        try:
            with without_compiling(_MOST_TURNS_IN_PRINT):
                getattr(self, name)
        except TooMuchWork:
            return False
        return True

    def _work_out(self, *names: str) -> None:
        """For the command line, where nothing can be read later. Only large work is compiled."""
        for name in names:
            if not self._is_at_hand(name):
                getattr(self, name)
