"""One look at some data, and whether it is a stop. Every door comes this way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from .._design import Split
from .._guarantee import Guarantee
from .._problem import Problem
from .._questions.inquiry import Selected
from .._questions.terms import Term
from .._report import holdups as say
from .._report.arms import explain_tie
from .._report.slips import slips
from .._report.status import bottleneck_in_words
from .._report.structure import structure_is_refuted
from .._report.terms import describe_term
from .._stopping.against_control import beating_control, is_futile
from .._stopping.data.interface import Caveats, Data
from .._stopping.judge import Ruling, judge
from .._stopping.sample_ratio import mismatch
from .._stopping.stopping_test import StoppingTest
from .._stopping.structure import task_that_refutes
from .._tables.logs.log import Log


@dataclass(frozen=True)
class Reading:
    """Another way to read a table, which the table itself suggested. `Status.readings` lists them.

    Attributes:
        option: What you would give to read it so, as flags.
        cause: What the table shows.
        stops: Whether it stops, and on the same answer, when it is read so.

    Examples:
        >>> import cbai_opt as cb
        >>> log = {"variant": ["old", "new"] * 200, "bought": [False, True] * 200, "shop": list(range(40)) * 10}
        >>> status = cb.decide(log, arm="variant", maximize="bought")
        >>> status.stop, status.readings[0].option, status.readings[0].stops
        (False, '--unit shop', False)
    """

    option: str
    cause: str
    stops: bool


class SecondLook(NamedTuple):
    """At the same table, under a reading."""

    reading: Reading
    look: "Look | None"  # None if the table cannot be read so.
    holdup: str = ""  # If it does not show all that the first does: the cause and the option,
    shortfall: str = ""  # and what it lacks.


@dataclass(frozen=True, eq=False)
class Look:
    """What the judge finds on some data, and all that stands in the way of a stop."""

    problem: Problem
    test: StoppingTest
    data: Data
    ruling: Ruling
    caveats: Caveats  # Those of the data's source. The data add their own.
    split_mismatch: str | None = None  # Empty if the counts follow the split, and None if they are not checked.
    seconds: Sequence[SecondLook] = ()

    @classmethod
    def at(cls, log: Log, problem: Problem, test: StoppingTest) -> "Look":
        problem = log.applied_to(problem)
        if test.horizon is not None and problem.split is None and "period" not in log.schema.keys:
            problem = replace(problem, split=Split.equal(problem.available, must_hold=True))
        look = cls.on(log, problem, log.data(problem, test), test)
        return replace(look, split_mismatch=mismatch(problem, look.data.counts))

    @classmethod
    def on(cls, log: Log, problem: Problem, data: Data, test: StoppingTest, wanted: Selected | None = None) -> "Look":
        """On a log's data, with no check of the split. `wanted` is as for `judge`."""
        ruling = judge(problem, data, test, wanted)
        return cls(problem, test, data, ruling, log.caveats(problem, data, ruling, test))

    def with_caveats(self, more: Caveats) -> "Look":
        return replace(self, caveats=self.caveats + more)

    @cached_property
    def _all_caveats(self) -> Caveats:
        caveats = self.caveats + self.data.caveats(self.ruling.answers, self.ruling.passed)
        task = task_that_refutes(self.problem, self.data, self.test.delta)
        return caveats if task is None else Caveats([structure_is_refuted(self.problem, task)]) + caveats

    @property
    def holdups(self) -> list[str]:
        """Each forbids a stop on an answer, however much evidence there is."""
        return [*slips(self.problem), *self._all_caveats.holdups]

    @property
    def would_stop(self) -> bool:
        """But for the split and the second readings."""
        return self.ruling.passed and not self.holdups

    @property
    def selected(self) -> Selected:
        return self.problem.inquiry.selected(self.ruling.answers)

    @property
    def every(self) -> list["Look"]:
        """This look, and the second ones."""
        return [self, *(second.look for second in self.seconds if second.look is not None)]

    @property
    def is_held_up(self) -> bool:
        """Whether something is amiss under some reading, which more evidence would not mend."""
        is_unreadable = any(second.look is None for second in self.seconds)
        return bool(self.split_mismatch) or is_unreadable or any(look.holdups for look in self.every)

    @cached_property
    def beats_control(self) -> Selected:
        """For each task: the arms that are shown to, under every reading."""
        if self.problem.control is None or self.is_held_up:
            return ((),) * len(self.problem.tasks)
        found = [beating_control(look.problem, look.data, self.test.delta) for look in self.every]
        return tuple(
            tuple(arm for arm in own[0] if all(arm in each for each in own)) for own in zip(*found, strict=True)
        )

    @property
    def is_last(self) -> bool:
        return all(look.data.progress is not None and look.data.progress.is_last for look in self.every)

    @cached_property
    def ending(self) -> Literal["horizon", "futility"] | None:
        """Why the test ends, though its answer is not shown."""
        if self.test.horizon is None or not self.reasons:
            return None
        if self.is_last:
            return "horizon"
        is_hopeless = not self.is_held_up and all(is_futile(look.problem, look.data, look.test) for look in self.every)
        return "futility" if is_hopeless else None

    @property
    def hindmost(self) -> "Look":
        """The one that the next samples are for. That is the first second one which does not stop, or else this."""
        return next((second.look for second in self.seconds if second.look and second.holdup), self)

    @property
    def doubts(self) -> Sequence[str]:
        own = [doubt for look in self.every for doubt in look._all_caveats.doubts]
        return list(dict.fromkeys([*(second.holdup for second in self.seconds if second.holdup), *own]))

    @cached_property
    def guarantee(self) -> Guarantee:
        """The weakest of the readings', with all that any of them assumes."""
        guarantee = Guarantee("proven")
        for look in self.every:
            own = look.data.guarantee()
            guarantee = guarantee.at_best(own.kind).assuming(*look._all_caveats.assumptions, *own.assumptions)
        return guarantee.at_best("approximate") if self.doubts else guarantee

    @property
    def bottleneck(self) -> Term | None:
        if self.ruling.weakest is None:
            return None
        task, term = self.ruling.weakest
        return describe_term(self.problem, term, task)

    @cached_property
    def reasons(self) -> list[str]:
        """Why there is no stop, or nothing if there is one. What more samples would not mend comes first."""
        found = [*filter(None, [self.split_mismatch]), *self.holdups]
        held = [second for second in self.seconds if second.holdup]
        if not self.ruling.passed:
            return [*found, *self._all_caveats.advice, self._shortfall(), *(second.holdup for second in held)]
        if found:
            found[0] = say.in_spite_of_the_evidence(found[0])
        return [*found, *(second.holdup for second in held), *(second.shortfall for second in held[:1])]

    def _shortfall(self) -> str:
        problem, means, bottleneck = self.problem, self.data.means, self.bottleneck
        lacking = np.argwhere(np.isnan(means).any(axis=2) & problem.available).tolist()
        if self.ruling.weakest is not None:
            task, term = self.ruling.weakest
            unknown = [
                [task, arm] for row in term.rows for arm, metric, _ in row.entries if np.isnan(means[task, arm, metric])
            ]
            lacking = unknown if term.rows else lacking
        lacking = [place for place in lacking if problem.design.observed_arms[*place]] or lacking * (bottleneck is None)
        if lacking:
            task, arm = lacking[0]
            return say.no_results(
                problem.arms[arm], problem.design.in_task(task), bool(self.data.counts[task, arm].any())
            )
        assert bottleneck is not None
        if all(row.gap(means[task]) <= 0 for row in term.rows):
            return explain_tie(problem, self.ruling.answers, task, bottleneck)
        return bottleneck_in_words(problem, bottleneck, self.ruling.wait)
