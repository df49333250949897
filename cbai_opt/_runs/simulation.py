"""What `simulate` returns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv

from .._checks import Flags, Floats, Integers, frozen
from .._display import Result, Table, figure, plain
from .._guarantee import GuaranteeKind
from .._instance import Instance
from .._questions.inquiry import Answers
from .._report.arms import arm_table, description, heading, share_columns
from .._report.guarantees import describe_guarantee, threshold_label
from .._solvers.bound import bound_kind

_LEVELS = (0.1, 0.5, 0.9, 0.99)

Run = tuple[bool, Answers, Floats | Integers]  # Whether it stopped, its leading answers at the end, and its counts.


@dataclass(frozen=True, repr=False, eq=False)
class Trace(Result):
    """One run over time. `shares` is [time, ...] in the weights' shape."""

    samples: Integers
    evidence: Floats
    threshold: Floats
    shares: Floats
    instance: Instance
    threshold_name: str

    def _blocks(self) -> Iterator[str | Table]:
        shown = np.unique(np.linspace(0, len(self.samples) - 1, 12).astype(int))
        rows = zip(self.samples[shown], self.evidence[shown], self.threshold[shown], strict=True)
        yield Table(["samples", "evidence", "threshold"], rows)

    def to_dict(self) -> dict[str, Any]:
        return plain({key: getattr(self, key) for key in ("samples", "evidence", "threshold", "shares")})


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Result):
    """The runs of one strategy. An undecided run counts with `max_samples`, and is not an error.

    `wrong_leaders` is the share of the undecided runs whose leading answer at the cap is wrong, or 0 if there are none.
    """

    instance: Instance
    stopping_times: Integers
    decided: Flags
    wrong: Flags
    wrong_leaders: float
    _answers: Answers  # [run, task]
    shares: Floats  # Of all the runs' samples, in the weights' shape.
    rule: str
    threshold: str
    delta: float
    guarantee: GuaranteeKind
    assumptions: tuple[str, ...]
    lower_bound: float  # As `Solution.lower_bound`. Where several answers are correct, a strategy may take less.
    mean_cost: float  # The mean stopping time, unless there is a sample_cost.
    trace: Trace | None

    @classmethod
    def _of_runs(cls, instance: Instance, runs: Sequence[Run], **other_fields: Any) -> "Simulation":
        """Judge the runs by the instance's true means."""
        stopped, answers, counts = (np.array(column) for column in zip(*runs, strict=True))
        distinct = {tuple(each.tolist()): each for each in answers}
        verdicts = {
            key: instance._problem.inquiry.are_correct(each, instance._problem.model.means)
            for key, each in distinct.items()
        }
        is_wrong = np.array([not verdicts[tuple(each.tolist())] for each in answers])
        by_cell = counts.reshape(len(runs), -1)
        return cls(
            instance,
            stopping_times=frozen(by_cell.sum(axis=1).astype(np.int64)),
            decided=frozen(stopped),
            wrong=frozen(stopped & is_wrong),
            wrong_leaders=0.0 if stopped.all() else float(is_wrong[~stopped].mean()),
            _answers=answers,
            shares=frozen(counts.sum(axis=0) / max(counts.sum(), 1)),
            mean_cost=float(by_cell.mean(axis=0) @ instance._problem.design.costs),
            **other_fields,
        )

    @property
    def runs(self) -> int:
        return len(self.stopping_times)

    @property
    def undecided(self) -> int:
        return int((~self.decided).sum())

    @property
    def recommendations(self) -> list[tuple[Any, ...]]:
        """Each run's answers, by task, as in `Solution.answers`."""
        return [self.instance._problem.inquiry.shown(answers) for answers in self._answers]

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
        """The samples and the errors, beside those of an `equal` split; then the shares, and last what was run."""
        instance, (low, high) = self.instance, self.error_interval
        error = f" (standard error {self.standard_error:.3g})" if self.runs > 1 else ""
        yield f"Samples to stop: mean {self.mean_stopping_time:,.1f}{error}"
        if instance.sample_cost is not None:
            yield f"Mean cost: {figure(self.mean_cost)}"
        if not math.isnan(self.ratio_to_lower_bound):
            kind = bound_kind(instance)
            yield f"That is {self.ratio_to_lower_bound:.3g} times the {kind.name} of {figure(self.lower_bound)}."
            yield from kind.caveats
        yield f"Samples of one run: median {self.quantiles[0.5]:,.0f}, 90th percentile {self.quantiles[0.9]:,.0f}"
        yield f"Wrong answers: {self.error_rate:.2%} (95% interval {low:.2%} to {high:.2%})"
        if self.undecided:
            yield (
                f"Undecided: {self.undecided:,} runs reached the cap of {self.stopping_times.max():,} samples, "
                "so the times above are too low. Raise the cap, or give a tolerance."
            )
            yield f"Wrong leaders: {self.wrong_leaders:.1%} of the undecided runs led with a wrong answer at the cap."
        if equal is not None:
            yield from self._against(equal)
        titles, cells = share_columns(instance._problem, self.shares)
        yield arm_table(instance._problem, instance._problem.model.means, instance._problem.answers, titles, cells)
        yield from heading(instance._problem)
        label = threshold_label(self.guarantee, self.threshold)
        yield f"{self.runs:,} runs of the rule {self.rule}, with the {label} threshold, at delta {self.delta:g}"
        yield describe_guarantee(self.guarantee, self.threshold, self.delta, len(instance.tasks))

    def _against(self, equal: "Simulation") -> Iterator[str]:
        ratio = equal.mean_cost / self.mean_cost
        capped = ""
        if equal.undecided:
            capped = f" ({equal.undecided:,} runs undecided, {equal.wrong_leaders:.1%} of them with a wrong leader)"
        yield (
            f"An equal split: mean {equal.mean_stopping_time:,.1f}, 90th percentile {equal.quantiles[0.9]:,.0f}"
            f"{capped}; {ratio:.3g} times as much."
        )
        if ratio < 1.05 and not capped:
            yield "Adapting the split gains next to nothing here."

    def to_dict(self) -> dict[str, Any]:
        keys = (
            *("mean_stopping_time", "standard_error", "quantiles", "error_rate", "error_interval", "runs"),
            *("undecided", "wrong_leaders", "lower_bound", "ratio_to_lower_bound", "mean_cost", "shares"),
            *("stopping_times", "rule", "threshold", "delta", "guarantee", "assumptions"),
        )
        content = {key: getattr(self, key) for key in keys} | description(self.instance._problem)
        content["lower_bound_kind"] = bound_kind(self.instance).name
        content["quantiles"] = {str(level): value for level, value in self.quantiles.items()}
        return plain(content | ({} if self.trace is None else {"trace": self.trace.to_dict()}))
