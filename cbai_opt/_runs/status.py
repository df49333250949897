"""Where a live experiment stands."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .._checks import Floats, Integers
from .._display import Result, Table, as_html, plain
from .._instance import Instance
from .._models.asymptotic import ASYMPTOTIC
from .._questions.arms import ArmsQuestion
from .._questions.inquiry import Answers, Selected
from .._questions.terms import Term
from .._report import comparison
from .._report.arms import answer_keys, answer_sentence, answers_in_words, arm_table, description, heading
from .._sampling.strategy import describe_guarantee
from .._stopping.contenders import contenders_of
from .._stopping.intervals import Interval, Intervals, intervals_of
from .._stopping.judge import RowTest

_KEYS = (
    *("stop", "evidence", "threshold", "threshold_name", "delta", "guarantee", "assumptions"),
    *("samples", "counts", "means", "reason", "remaining", "doubts", "contenders"),
)
_MOST_COMPARED = 20_000  # Means. Each takes a search for each end of its interval.


@dataclass(frozen=True, repr=False, eq=False)
class Status(Result):
    """Whether to stop, with what answer, and on what grounds.

    `selected` is the answer if `stop` is true, and else the present one. `bottleneck` is the term that
    holds things up, and `reason` says it in words. `means` is [task, arm, metric], NaN where there is no data.
    `doubts` is what the results say against the model, or what was taken from them; with any, the guarantee is not
    "proven". `split_mismatch` is None unless a planned split was given. `remaining`, `contenders` and `intervals` are
    computed when they are first read.
    """

    instance: Instance
    stop: bool
    _answers: Answers
    evidence: float
    threshold: float
    guarantee: str
    assumptions: tuple[str, ...]
    delta: float
    threshold_name: str
    counts: Integers
    means: Floats
    bottleneck: Term | None
    doubts: tuple[str, ...]
    _reasons: tuple[str, ...]
    _forecast: Callable[[], float] | None  # It reads nothing that the experiment will change.
    _test: RowTest | None = field(default=None, kw_only=True)  # Nor does this.
    split_mismatch: bool | None = field(default=None, kw_only=True)

    @property
    def selected(self) -> Selected:
        """For each task, the answer as a tuple of arm names. For `Which`, it holds the name of the claim."""
        return self.instance._inquiry.selected(self._answers)

    @property
    def best_arms(self) -> tuple[str | None, ...]:
        """For each task, the one arm of the answer, or None if no arm is feasible."""
        return self.instance._inquiry.best_arms(self._answers)

    @property
    def answers(self) -> tuple[Any, ...]:
        """For each task, the answer as in `Solution.answers`."""
        return self.instance._inquiry.shown(self._answers)

    @property
    def samples(self) -> int:
        return int(self.counts.sum())

    @property
    def reason(self) -> str:
        return "; ".join(self._reasons)

    @cached_property
    def remaining(self) -> float:
        """The samples still needed if the estimates hold: inf in a tie, and NaN if there is no telling."""
        if self.stop:
            return 0.0
        return math.nan if self._forecast is None else self._forecast()

    @property
    def verdict(self) -> str | None:
        """With a control: "ship" if in some task another arm is to take its place, "keep control" or "continue"."""
        if self.instance._control is None or not isinstance(self.instance._inquiry.question, ArmsQuestion):
            return None
        if not self.stop:
            return comparison.CONTINUE
        return comparison.SHIP if any(comparison.shipped(self.instance, self.selected)) else comparison.KEEP

    @cached_property
    def contenders(self) -> Selected:
        """For each task, the arms that are not yet ruled out. At a stop they are the selected ones.

        With a tolerance the answer need not be the exact one, so its rivals stay until they are ruled out.
        """
        instance = self.instance
        if self.stop and isinstance(instance._inquiry.question, ArmsQuestion) and not instance._measures.is_tolerant:
            return self.selected
        if self._test is None or self.means.size > _MOST_COMPARED:
            return tuple(tuple(instance.arms[arm] for arm in np.flatnonzero(own)) for own in instance.available)
        return contenders_of(instance, self._test, self.selected, self.delta)

    @property
    def intervals(self) -> tuple[Interval, ...]:
        """Each arm against the control, or else the leader, on each metric.

        With chance 1 - delta they all hold the truth, at every look. That delta is their own, apart from the stop's.
        """
        return self._intervals.listed

    @cached_property
    def _intervals(self) -> Intervals:
        if self._test is None:
            return Intervals((), ())
        if self.means.size > _MOST_COMPARED:
            return Intervals((), (f"there are {self.means.size:,} means, and the most is {_MOST_COMPARED:,}",))
        return intervals_of(self.instance, self._test, self.selected, self.delta)

    def __getstate__(self) -> dict[str, Any]:
        """The forecast's figure goes in place of its function, which may hold a user's own."""
        remaining = self.remaining
        return vars(self) | {"remaining": remaining, "_forecast": None}

    def _count_columns(self) -> dict[str, Integers]:
        return {"samples": self.counts}

    def _finding_in_words(self) -> Iterator[str]:
        if self.stop:
            if self.verdict is not None:
                yield comparison.verdict_at_a_stop(self.instance, self.selected)
            yield f"STOP. {answer_sentence(self.instance, self._answers)}"
        elif (self.counts[self.instance.available] == 0).any():
            yield "CONTINUE."
        else:
            title = "Leader" if self.instance._inquiry.question._names_one_arm else "Answer"
            yield f"CONTINUE. {title} so far: {answers_in_words(self.instance, self._answers)}"
        for reason in self._reasons:
            yield f"{'Note' if self.stop else 'Held up'}: {reason}."
        for doubt in self.doubts:
            yield f"Not proven: {doubt}."

    def _opening(self) -> Iterator[str]:
        yield from self._finding_in_words()
        name = ASYMPTOTIC if self.guarantee == ASYMPTOTIC else self.threshold_name
        level = f"the {name} threshold of {self.threshold:.4g}"
        yield f"Evidence {self.evidence:.4g} against {level}, after {self.samples:,} samples."
        if not self.stop and 0 < self.remaining < math.inf:
            yield f"About {float(f'{self.remaining:.2g}'):,.0f} more samples are needed, if the present means hold."

    def _blocks(self) -> Iterator[str | Table]:
        instance, columns = self.instance, self._count_columns()

        def counts_of(task: int, arm: int) -> list[str]:
            return [" / ".join(f"{n:,}" for n in np.atleast_1d(counts[task, arm])) for counts in columns.values()]

        yield from self._opening()
        if self.verdict is not None:
            stopped_on = self.selected if self.stop else None
            yield from comparison.interval_blocks(instance, self._intervals, self.delta, stopped_on)
            if not self.stop:
                yield comparison.contenders_sentence(instance, self.contenders)
        oriented = self.means * instance._measures.signs
        answers = instance._inquiry.exact_so_far(oriented)
        is_shown = self.stop and not instance._measures.is_tolerant and np.array_equal(answers, self._answers)
        yield arm_table(instance, oriented, answers, list(columns), counts_of, is_settled=is_shown)
        yield from heading(instance)
        yield describe_guarantee(instance, self.guarantee, self.threshold_name, self.delta)
        yield "It assumes that:"
        yield from (f"  - {assumption}" for assumption in self.assumptions)

    def _repr_html_(self) -> str:
        return as_html(self._blocks(), has_headline=True)

    def to_dict(self) -> dict[str, Any]:
        bottleneck = {"bottleneck": None if self.bottleneck is None else vars(self.bottleneck)}
        content = answer_keys(self.instance, self._answers) | {key: getattr(self, key) for key in _KEYS}
        content["intervals"] = [vars(interval) for interval in self.intervals]
        for key in ("verdict", "split_mismatch"):
            if getattr(self, key) is not None:
                content[key] = getattr(self, key)
        return plain(content | bottleneck | description(self.instance))
