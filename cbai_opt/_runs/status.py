"""Where an experiment, a log or an evaluation stands."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from .. import _checks as checks
from .._checks import Integers
from .._display import Result, Table, as_html, plain
from .._guarantee import Guarantee
from .._instance import Instance, Origin
from .._questions.inquiry import Answers
from .._report import guarantees, holdups, notes
from .._report import status as say
from .._report.arms import answer_keys, description
from .._report.markdown import as_markdown
from .._report.page import as_page
from .._stopping.standings import standings_of
from .findings import Extras, Findings, Spending
from .handout import handout_of
from .history import Stops
from .look import Look
from .outcome import outcome_of
from .printing import full_report, short_report
from .views import Beside

NEXT_BATCH = 100  # The size of the next batch, unless one is given.
_KEYS = (
    *("stop", "evidence", "threshold", "threshold_name", "delta", "guarantee", "assumptions"),
    *("samples", "counts", "means", "reason", "remaining", "doubts", "contenders"),
    *("conclusive", "horizon", "beats_control", "first_stop"),
)


@dataclass(frozen=True, repr=False, eq=False)
class Status(Findings, Result):
    """Whether to stop, with what answer, and on what grounds. `decide`, `evaluate` and `Experiment.status` give one.

    `remaining`, `next`, `contenders`, `beats_control`, `intervals`, `segments` and `history` are computed when they are
    first read.

    Attributes:
        instance: The question and the arms, without means.
        stop: Whether the test ends. Without a horizon, that is when it is `conclusive`.
        conclusive: Whether the answer is shown, and nothing holds it up.
        horizon: The most samples that the test will take, if that was given.
        evidence: The log of the e-value against the weakest way in which the answer could be wrong, or 0 if that is
            less. Under an unproven threshold it is the GLR statistic, and under a horizon it is ln(1 / the least share
            of delta at which that test would pass).
        threshold: What that has to exceed: ln(1 / the test's share of delta).
        guarantee: "proven", "approximate", "asymptotic" or "heuristic".
        assumptions: All that the guarantee rests on.
        delta: The chance of a wrong answer that is allowed.
        threshold_name: "proven", "heuristic", or "user" for your own.
        counts: The samples, units or items so far, in the weights' shape. Under actions they are each arm's
            observations.
        means: [task, arm, metric], NaN where there is no data. With shared items each is over the arm's own.
        bottleneck: The term that holds things up.
        doubts: What the data say against the model, or what was taken from them. With any, nothing is "proven".
        readings: From `decide`: the other ways to read the table that its claims were checked under.
        split_mismatch: Whether the counts break the planned split, or an equal one. None if they were not checked.
        standings: With shared items, for each task and arm: whether it is selected, still needed, or why it is out.

    Examples:
        >>> import cbai_opt as cb
        >>> log = {"variant": ["old", "new"] * 30, "bought": [False, True] * 30}
        >>> status = cb.decide(log, arm="variant", maximize="bought")
        >>> status.stop, status.selected, status.evidence > status.threshold, status.guarantee
        (True, (('new',),), True, 'proven')
    """

    @property
    def _is_brief(self) -> bool:
        """A test against a control has its verdict and its intervals to lead with."""
        return self._problem.control is not None and self.verdict is not None and not self._extras.is_verbose

    def _blocks(self) -> Iterator[str | Table]:
        return short_report(self) if self._is_brief else full_report(self)

    def _repr_html_(self) -> str:
        if not self._is_brief:
            return as_html(full_report(self), has_headline=True)
        details = f"<details><summary>{say.IN_FULL}</summary>{as_html(full_report(self))}</details>"
        return as_html(short_report(self), has_headline=True) + details

    def to_html(self) -> str:
        """One page for someone who knows no statistics. It needs no other file, and suits a phone and a printer.

        Examples:
            >>> import cbai_opt as cb
            >>> log = {"variant": ["old", "new"] * 40, "bought": [False, True] * 40}
            >>> cb.decide(log, arm="variant", maximize="bought", control="old").to_html()[:15]
            '<!DOCTYPE html>'
        """
        return as_page(handout_of(self))

    def to_markdown(self) -> str:
        """The same page without its pictures, for a ticket or a wiki.

        Examples:
            >>> import cbai_opt as cb
            >>> log = {"variant": ["old", "new"] * 40, "bought": [False, True] * 40}
            >>> cb.decide(log, arm="variant", maximize="bought", control="old").to_markdown().splitlines()[0]
            '# SHIP "new" in place of "old".'
        """
        return as_markdown(handout_of(self))

    def to_dicts(self) -> list[dict[str, Any]]:
        """One flat dict for each of the `intervals`, and then for those of the `segments`, as a data frame takes them.

        Each has the fields of an `Interval`, and `segment`, which is None for the whole test. An open end is None.

        Examples:
            >>> import cbai_opt as cb
            >>> log = {"variant": ["old", "new"] * 40, "bought": [False, True] * 40}
            >>> (row,) = cb.decide(log, arm="variant", maximize="bought", control="old").to_dicts()
            >>> row["metric"], row["arm"], row["mean"], row["difference"]
            ('bought', 'new', 1.0, 1.0)
        """
        groups = [(None, self.intervals), *((each.name, each.intervals) for each in self.segments)]
        return [plain(vars(interval) | {"segment": name}) for name, intervals in groups for interval in intervals]

    def to_dict(self) -> dict[str, Any]:
        """The content as plain lists and dicts, fit for strict JSON.

        Examples:
            >>> import cbai_opt as cb
            >>> log = {"variant": ["old", "new"] * 30, "bought": [False, True] * 30}
            >>> cb.decide(log, arm="variant", maximize="bought").to_dict()["best_arms"]
            ['new']
        """
        content = answer_keys(self._problem, self._answers, self.selected) | {key: getattr(self, key) for key in _KEYS}
        content["intervals"] = [vars(interval) for interval in self.intervals]
        content |= {key: list(map(asdict, getattr(self, key))) for key in ("history", "segments")}
        content["readings"] = [vars(reading) for reading in self.readings]
        content |= {key: getattr(self, key) for key in ("verdict", "split_mismatch") if getattr(self, key) is not None}
        content["bottleneck"] = None if self.bottleneck is None else vars(self.bottleneck)
        if self.standings is not None:
            content |= {"total_items": self.total_items, "standings": self.standings}
        if self._shows_next:
            content["next"] = self.next
        return plain(content | description(self._problem) | (self._spending._asdict() if self._spending else {}))


def _notes_on_reported(beside: Beside) -> Iterator[str]:
    if not beside.reported:
        return
    problem, kinds = beside.reported[0].problem, (view.data.guarantee().kind for view in beside.reported)
    weakest = reduce(Guarantee.at_best, kinds, Guarantee("proven"))
    yield notes.reported_only(list(problem.measures.positions_by_label()), weakest.kind)
    yield from problem.notes


def status_of(
    look: Look,
    ask: Callable[[], Integers],
    extras: Extras,
    *,
    origin: Origin | None = None,
    decision: Answers | None = None,
    shows_next: bool = False,
    spending: Spending | None = None,
) -> Status:
    """The one way to a `Status`.

    Args:
        look: At the data so far.
        ask: It gives the next batch, and reads nothing that will change.
        extras: What was asked for beside the look.
        origin: How the data were read, if they came from a table's options.
        decision: The answers of an earlier stop, which stands.
        shows_next: Whether the report has the next batch.
        spending: From `evaluate`.
    """
    problem, data, ruling = look.problem.noting(*look.data.notes), look.data, look.ruling
    problem = replace(problem, notes=tuple(dict.fromkeys((*problem.notes, *_notes_on_reported(extras.beside)))))
    stops = Stops() if extras.history is None else extras.history.stops()
    decision = decision if stops.decision is None else stops.decision
    outcome, answers, reasons = outcome_of(look, decision), ruling.answers, look.reasons
    if decision is not None:
        is_shown_still = ruling.passed and np.array_equal(ruling.answers, decision)
        answers, reasons = decision, [] if is_shown_still else [holdups.decision_stands(stops.shown_on)]
        reasons += filter(None, [look.split_mismatch])
    if problem.split is not None and problem.split.is_assumed:  # It is of this log, and not of the instance.
        problem = replace(problem, split=None)
    standings = None
    if problem.items is not None:
        shown = replace(ruling, answers=answers)
        standings = tuple(standings_of(problem, shown, task, outcome.stop) for task in range(len(problem.tasks)))
    return Status(
        Instance._of(problem, origin),
        stop=outcome.stop,
        conclusive=outcome.conclusive,
        horizon=look.test.horizon,
        evidence=ruling.evidence,
        threshold=ruling.threshold,
        guarantee=look.guarantee.kind,
        assumptions=guarantees.in_words(look.guarantee.assumptions),
        delta=look.test.delta,
        threshold_name=look.test.name,
        counts=checks.frozen(data.counts),
        means=checks.frozen(data.shown_means * problem.measures.signs + 0.0),
        bottleneck=look.hindmost.bottleneck,
        doubts=tuple(look.doubts),
        readings=tuple(second.reading for second in look.seconds),
        split_mismatch=None if look.split_mismatch is None else bool(look.split_mismatch),
        standings=standings,
        _answers=answers,
        _outcome=outcome,
        _hold_up=tuple(bool(second.holdup) for second in look.seconds),
        _ending=None if outcome.conclusive else look.ending,
        _stops=stops,
        _extras=extras,
        _reasons=tuple(reasons),
        _look=look,
        _ask=ask,
        _shows_next=shows_next,
        _split_adapts=look.problem.split is None and look.test.horizon is None,
        _spending=spending,
    )
