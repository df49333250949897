"""One look at some data, and whether it is a stop. Every door comes this way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._guarantee import Guarantee
from .._problem import Problem
from .._questions.terms import Term
from .._report import holdups
from .._report.arms import explain_tie
from .._report.slips import slips
from .._report.status import bottleneck_in_words
from .._stopping.data.interface import Caveats, Data
from .._stopping.judge import Ruling, judge
from .._stopping.sample_ratio import mismatch
from .._stopping.stopping_test import StoppingTest
from .._tables.logs.log import Log


@dataclass(frozen=True, eq=False)
class Look:
    """What the judge finds on some data, and all that stands in the way of a stop."""

    problem: Problem
    test: StoppingTest
    data: Data
    ruling: Ruling
    caveats: Caveats  # Those of the data's source. The data add their own.

    @classmethod
    def at(cls, log: Log, problem: Problem, test: StoppingTest) -> "Look":
        problem = log.applied_to(problem)
        data = log.data(problem, test)
        ruling = judge(problem, data, test)
        return cls(problem, test, data, ruling, log.caveats(problem, data, ruling, test))

    def with_caveats(self, more: Caveats) -> "Look":
        return replace(self, caveats=self.caveats + more)

    @cached_property
    def _all_caveats(self) -> Caveats:
        return self.caveats + self.data.caveats(self.ruling.answers, self.ruling.passed)

    @property
    def doubts(self) -> Sequence[str]:
        return self._all_caveats.doubts

    @cached_property
    def guarantee(self) -> Guarantee:
        own = self.data.guarantee()
        guarantee = Guarantee(own.kind).assuming(*self._all_caveats.assumptions, *own.assumptions)
        return guarantee.at_best("approximate") if self.doubts else guarantee

    @cached_property
    def split_mismatch(self) -> str | None:
        """Empty if the counts follow the planned split, and None if there is none."""
        return mismatch(self.problem, self.data.counts)

    @property
    def bottleneck(self) -> Term | None:
        if self.ruling.weakest is None:
            return None
        task, term = self.ruling.weakest
        return self.problem.inquiry.label_listed(term, task)

    @cached_property
    def reasons(self) -> list[str]:
        """Why there is no stop, or nothing if there is one. What more samples would not mend comes first."""
        found = [*filter(None, [self.split_mismatch]), *slips(self.problem), *self._all_caveats.holdups]
        if not self.ruling.passed:
            return [*found, *self._all_caveats.advice, self._shortfall()]
        return [holdups.in_spite_of_the_evidence(found[0]), *found[1:]] if found else []

    def _shortfall(self) -> str:
        problem, means, bottleneck = self.problem, self.data.means, self.bottleneck
        lacking = np.argwhere(np.isnan(means).any(axis=2) & problem.available).tolist()
        if self.ruling.weakest is not None:
            task, term = self.ruling.weakest
            unknown = [
                [task, arm] for row in term.rows for arm, metric, _ in row.entries if np.isnan(means[task, arm, metric])
            ]
            lacking = unknown if term.rows else lacking
        if lacking:
            task, arm = lacking[0]
            return holdups.no_results(
                problem.arms[arm], problem.design.in_task(task), bool(self.data.counts[task, arm].any())
            )
        assert bottleneck is not None
        if all(row.gap(means[task]) <= 0 for row in term.rows):
            return explain_tie(problem, self.ruling.answers, task, bottleneck)
        return bottleneck_in_words(problem, bottleneck, self.ruling.wait)
