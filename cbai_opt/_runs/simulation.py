"""What `simulate` returns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import betaincinv

from .._checks import Flags, Floats, Integers, frozen
from .._display import Result, Table, plain
from .._guarantee import GuaranteeKind
from .._instance import Instance, problem_of
from .._intervals import Verdict
from .._problem import Problem
from .._questions.inquiry import Answers
from .._report.arms import description
from .._report.bound import bound_kind
from .._report.simulation import RunSummary, simulation_report, trace_table

_LEVELS = (0.1, 0.5, 0.9, 0.99)

Run = tuple[bool, Answers, Floats | Integers]  # Whether it stopped, its leading answers at the end, and its counts.


@dataclass(frozen=True, repr=False, eq=False)
class Trace(Result):
    """One run over time. Each array has an entry for each time at which the run was looked at.

    Attributes:
        samples: The samples so far.
        evidence: As in `Status`.
        threshold: What the evidence has to exceed.
        shares: Each cell's share of the samples so far, as [time, ...] in the weights' shape.
        instance: The instance, as the learner assumes it.
        threshold_name: "proven", "heuristic", or "user" for your own.

    Examples:
        >>> import cbai_opt as cb
        >>> instance = cb.Instance(cb.Maximize(cb.Gaussian([2, 0])))
        >>> trace = cb.simulate(instance, runs=1, trace=True).trace
        >>> bool(trace.evidence[-1] > trace.threshold[-1])
        True
    """

    samples: Integers
    evidence: Floats
    threshold: Floats
    shares: Floats
    instance: Instance
    threshold_name: str

    def _blocks(self) -> Iterator[str | Table]:
        yield trace_table(self.samples, self.evidence, self.threshold)

    def to_dict(self) -> dict[str, Any]:
        """The content as plain lists and dicts, fit for strict JSON.

        Examples:
            >>> import cbai_opt as cb
            >>> instance = cb.Instance(cb.Maximize(cb.Gaussian([2, 0])))
            >>> list(cb.simulate(instance, runs=1, trace=True).trace.to_dict())
            ['samples', 'evidence', 'threshold', 'shares']
        """
        return plain({key: getattr(self, key) for key in ("samples", "evidence", "threshold", "shares")})


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Result):
    """The runs of one strategy. An undecided run counts with `max_samples`, and is not an error.

    Under a horizon a run is undecided if its end is not conclusive, and counts with the samples that it took.
    Under a budget every run is decided, on its best guess, and nothing is guaranteed.

    Attributes:
        instance: The instance that was simulated.
        stopping_times: The samples of each run.
        decided: Whether each run stopped before the cap.
        wrong: Whether each run stopped on a wrong answer or, at a horizon, shipped a wrong arm of `beats_control`.
        wrong_leaders: The share of the undecided runs whose leading answer at the cap is wrong, or 0 if there are none.
        shares: Each cell's share of all the runs' samples, in the weights' shape.
        rule: The sampling rule's name.
        threshold: The threshold's name.
        delta: The chance of a wrong answer that was allowed.
        guarantee: What a stop is worth.
        assumptions: All that the guarantee rests on.
        lower_bound: As `Solution.lower_bound`. Where several answers are correct, a strategy may take less.
        mean_cost: The mean stopping time, unless there is a `sample_cost`.
        trace: Run 0 over time, if it was asked for.
        horizon: That of the test, if it had one.
        verdicts: Under a horizon: each run's, as in `Status.verdict`.
        budget: The samples that each run took, if that was fixed.

    Examples:
        >>> import cbai_opt as cb
        >>> instance = cb.Instance(cb.Maximize(cb.Gaussian([2, 0])))
        >>> result = cb.simulate(instance, runs=5)
        >>> result.runs, result.error_rate, result.mean_stopping_time > result.lower_bound
        (5, 0.0, True)
    """

    instance: Instance
    stopping_times: Integers
    decided: Flags
    wrong: Flags
    wrong_leaders: float
    shares: Floats
    rule: str
    threshold: str
    delta: float
    guarantee: GuaranteeKind
    assumptions: tuple[str, ...]
    lower_bound: float
    mean_cost: float
    trace: Trace | None
    _problem: Problem
    _answers: Answers  # [run, task]
    horizon: int | None = None
    verdicts: tuple[Verdict | None, ...] = ()
    budget: int | None = None

    @classmethod
    def _of_runs(cls, instance: Instance, runs: Sequence[Run], **other_fields: Any) -> "Simulation":
        """Judge the runs by the instance's true means."""
        problem = problem_of(instance, may_share_items=True)
        stopped, answers, counts = (np.array(column) for column in zip(*runs, strict=True))
        distinct = {tuple(each.tolist()): each for each in answers}
        verdicts = {key: problem.inquiry.are_correct(each, problem.model.means) for key, each in distinct.items()}
        is_wrong = np.array([not verdicts[tuple(each.tolist())] for each in answers])
        by_cell = counts.reshape(len(runs), -1)
        return cls(
            instance,
            stopping_times=frozen(by_cell.sum(axis=1).astype(np.int64)),
            decided=frozen(stopped),
            wrong=frozen(stopped & is_wrong),
            wrong_leaders=0.0 if stopped.all() else float(is_wrong[~stopped].mean()),
            _problem=problem,
            _answers=answers,
            shares=frozen(counts.sum(axis=0) / max(counts.sum(), 1)),
            mean_cost=float(by_cell.mean(axis=0) @ problem.design.costs),
            **other_fields,
        )

    def _under(self, budget: int | None) -> "Simulation":
        """No test had a part in runs that a budget ended."""
        if budget is None:
            return self
        return replace(self, budget=budget, guarantee="heuristic", assumptions=(), lower_bound=math.nan)

    @property
    def runs(self) -> int:
        return len(self.stopping_times)

    @property
    def undecided(self) -> int:
        return int((~self.decided).sum())

    @property
    def recommendations(self) -> list[tuple[Any, ...]]:
        """Each run's answers, by task, as in `Solution.answers`."""
        return [self._problem.inquiry.shown(answers) for answers in self._answers]

    @property
    def mean_stopping_time(self) -> float:
        return float(self.stopping_times.mean())

    @property
    def standard_error(self) -> float:
        return float(self.stopping_times.std(ddof=1) / math.sqrt(self.runs)) if self.runs > 1 else math.nan

    @property
    def quantiles(self) -> dict[float, float]:
        """Of the stopping time, at 0.1, 0.5, 0.9 and 0.99."""
        return dict(zip(_LEVELS, np.quantile(self.stopping_times, _LEVELS).tolist(), strict=True))

    @property
    def error_rate(self) -> float:
        return float(self.wrong.mean())

    @property
    def error_interval(self) -> tuple[float, float]:
        """The 95% Clopper-Pearson interval of the error rate."""
        errors, rest = int(self.wrong.sum()), int((~self.wrong).sum())
        low = betaincinv(errors, rest + 1, 0.025) if errors else 0.0
        return float(low), float(betaincinv(errors + 1, rest, 0.975) if rest else 1.0)

    @property
    def ratio_to_lower_bound(self) -> float:
        return self.mean_cost / self.lower_bound if 0 < self.lower_bound < math.inf else math.nan

    def _blocks(self) -> Iterator[str | Table]:
        return self._report()

    def _report(self, equal: "Simulation | None" = None) -> Iterator[str | Table]:
        """With the runs of an `equal` split, it compares the two."""
        return simulation_report(self._problem, self._summary(), None if equal is None else equal._summary())

    def _summary(self) -> RunSummary:
        return RunSummary._make(getattr(self, field) for field in RunSummary._fields)

    def to_dict(self) -> dict[str, Any]:
        """The content as plain lists and dicts, fit for strict JSON.

        Examples:
            >>> import cbai_opt as cb
            >>> instance = cb.Instance(cb.Maximize(cb.Gaussian([2, 0])))
            >>> cb.simulate(instance, runs=5).to_dict()["runs"]
            5
        """
        keys = (
            *("mean_stopping_time", "standard_error", "quantiles", "error_rate", "error_interval", "runs"),
            *("undecided", "wrong_leaders", "lower_bound", "ratio_to_lower_bound", "mean_cost", "shares"),
            *("stopping_times", "rule", "threshold", "delta", "guarantee", "assumptions", "horizon", "verdicts"),
            "budget",
        )
        content = {key: getattr(self, key) for key in keys} | description(self._problem)
        content["lower_bound_kind"] = bound_kind(self._problem).name
        content["quantiles"] = {str(level): value for level, value in self.quantiles.items()}
        return plain(content | ({} if self.trace is None else {"trace": self.trace.to_dict()}))
