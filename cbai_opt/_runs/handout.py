"""What goes on the page of a status: the verdict, the lifts, their history, the checks, and then the assumptions."""

from collections.abc import Iterator

from .._display import MOST_ROWS
from .._report import comparison, endings
from .._report import handout as say
from .._report.arms import heading
from .._report.bars import MOST_BARS, MOST_COURSES, bars_by_metric, bars_of, courses_of, of_the_objectives
from .._report.handout import Bars, Block, Chart, Figures, Handout, Items
from .findings import Findings
from .printing import first_stop, guarantee_in_full, remarks, verdict_lines, warning_notes, what_is_ruled_out


def _summary(status: Findings) -> Iterator[Block]:
    problem = status._problem
    for interval in of_the_objectives(problem, status.intervals)[:MOST_COURSES]:
        yield say.finding(problem, *bars_of(problem, None, [interval]))
    yield from what_is_ruled_out(status)
    if status.verdict in endings.FLATTERING:
        yield endings.FLATTERING[status.verdict]
    yield from remarks(status)
    yield say.size_of_the_test(status.samples, status.horizon, len(status.history))


def _lifts(status: Findings) -> Iterator[Block]:
    problem, intervals = status._problem, status.intervals
    if intervals:
        yield say.on_the_ranges(intervals[0].versus, status.delta)
        for bars in bars_by_metric(problem, status.means, intervals):
            names = [comparison.arm_in_task(problem, bar.interval) for bar in bars]
            yield Bars(say.role_of(problem, bars[0].interval.metric), names, bars)
        yield Figures("All the figures", comparison.interval_table(problem, intervals, with_means=True))
    yield from comparison.remarks_on_intervals(
        problem, status._intervals, status.selected if status.conclusive else None
    )


def _history(status: Findings) -> Iterator[Block]:
    problem, days = status._problem, status.history
    if not days:
        return
    names, shown = [day.day for day in days], of_the_objectives(problem, status.intervals)[:MOST_COURSES]
    yield say.ON_THE_HISTORY
    yield from first_stop(status)
    for course in courses_of(problem, days, shown):
        title = f"{course.latest.interval.metric}: {comparison.arm_in_task(problem, course.latest.interval)}"
        yield Chart(title, names, course, None if status.first_stop is None else names.index(status.first_stop))
    yield Figures("The figures of each day", say.history_table(days, shown, MOST_ROWS))


def _segments(status: Findings, by: str) -> Iterator[Block]:
    problem = status._problem
    yield comparison.on_many_segments(status.segments)
    for whole in of_the_objectives(problem, status.intervals)[:MOST_COURSES]:
        own = {one.name: each for one in status.segments for each in one.intervals if each.subject == whole.subject}
        if own:
            title = f"{whole.metric}: {comparison.arm_in_task(problem, whole)}"
            yield Bars(title, list(own)[:MOST_BARS], bars_of(problem, None, list(own.values())[:MOST_BARS]))
    yield Figures("The figures of each segment", comparison.segment_table(problem, by, status.segments))


def handout_of(status: Findings) -> Handout:
    status._work_out("beats_control")
    sections = {"": list(_summary(status)), say.LIFTS: list(_lifts(status)), say.HISTORY: list(_history(status))}
    if (by := status._extras.beside.by) is not None:
        sections[say.segments_title(by)] = list(_segments(status, by))
    readings = [(each.option, each.cause, own) for each, own in zip(status.readings, status._hold_up, strict=True)]
    warnings, (guarantee, title, *_) = warning_notes(status), guarantee_in_full(status)
    sections[say.CHECKS] = [Items([*say.checks(status.split_mismatch, readings), *warnings])]
    asked = [line for line in heading(status._problem, with_model=False) if line not in warnings]
    sections[say.ASSUMPTIONS] = [Items(asked), guarantee, title, Items(status.assumptions)]
    verdict = status.verdict or ("stop" if status.stop else "continue")
    return Handout(
        list(verdict_lines(status)), verdict, {title: blocks for title, blocks in sections.items() if blocks}
    )
