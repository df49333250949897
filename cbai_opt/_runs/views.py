"""Intervals beside those of the question: of the metrics that are only reported, and within each segment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

from .._intervals import Intervals, Segment
from .._problem import Problem
from .._questions.inquiry import Selected
from .._stopping.data.interface import Data
from .._stopping.data.moments.moments import Moments
from .._stopping.intervals import intervals_of
from .._stopping.stopping_test import StoppingTest
from .._tables.estimators import estimator_of
from .._tables.logs.log import Log
from .._tables.parts import segments_of
from .._tables.readings.survey import Rereader
from .look import Look
from .readings import Readings


class View(NamedTuple):
    """Some data, under one reading of their table."""

    problem: Problem
    data: Data


def covering(views: Sequence[View | Look], selected: Selected, delta: float) -> Intervals:
    """The intervals of the first, with ends that take in those of the others."""
    found = [intervals_of(view.problem, view.data, selected, delta) for view in views]
    return reduce(Intervals.covering, found) if found else Intervals((), ())


def _by_segment(whole: View, log: Log, test: StoppingTest) -> dict[str, View]:
    """A segment is as far towards a horizon as the whole test is."""
    views = {}
    for name, own in segments_of(log).items():
        data = own.data(whole.problem, test.for_data(log.schema.kind))
        if isinstance(data, Moments):
            data = replace(data, progress=whole.data.progress)
        views[name] = View(whole.problem, data)
    return views


@dataclass(frozen=True)
class Beside:
    """Each list of views has one for each reading.

    Attributes:
        reported: Of the metrics that are only reported.
        by: The column of the segments.
        segments: By name: the views of the question's metrics, and of any reported ones.
    """

    reported: Sequence[View] = ()
    by: str | None = None
    segments: Sequence[tuple[str, Sequence[Sequence[View]]]] = ()

    def by_segment(self, selected: Selected, delta: float) -> tuple[Segment, ...]:
        """They all share one delta."""
        found = []
        for name, groups in self.segments:
            share = delta / len(self.segments) / len(groups)
            intervals = [each for views in groups for each in covering(views, selected, share).listed]
            found.append(Segment(name, int(groups[0][0].data.counts.sum()), tuple(intervals)))
        return tuple(found)


def beside(look: Look, readings: Readings) -> Beside:
    """The tables are read now, so that bad input is refused now. Their intervals are found when they are asked for."""
    table, test = readings.rereader.table, look.test

    def wholes(rereader: Rereader) -> list[tuple[View, Log]]:
        problems = [(replace(problem, split=look.problem.split), log) for problem, log in readings.logs(rereader)]
        return [(View(own, log.data(own, test.for_data(log.schema.kind))), log) for own, log in problems]

    reported = [] if table.reported is None else wholes(Rereader(table.reported, estimator_of(table.reported)))
    segments = []
    if "by" in table.schema.keys:
        groups = [[_by_segment(*each, test) for each in own] for own in (wholes(readings.rereader), reported) if own]
        segments = [(name, [[each[name] for each in own] for own in groups]) for name in groups[0][0]]
    return Beside([view for view, _ in reported], table.schema.labels.get("by"), segments)
