"""The text report of a status: the full one, and for a test against a control a short one, with one table."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from .._checks import Integers
from .._display import WIDTH, Table
from .._report import comparison, endings, guarantees
from .._report import status as say
from .._report.arms import arm_table, heading
from .._report.readings import also_stops
from .._report.routine import Routine
from .findings import Findings

Blocks = Iterable[str | Table]


def _if_at_hand(status: Findings, name: str, blocks: Callable[[], Blocks]) -> Blocks:
    return blocks() if status._is_at_hand(name) else [say.left_out(name.lstrip("_"))]


def verdict_lines(status: Findings) -> Iterator[str]:
    """The first is the headline."""
    problem = status._problem
    if status.verdict == "no winner":
        yield endings.no_winner(problem.control)
    elif status.stop and status.verdict is not None:
        yield comparison.verdict_at_a_stop(problem, status.selected)
    if status._ending is not None:
        yield endings.why_it_ends(status._ending, status.horizon or 0)
        if status.verdict == "ship":
            yield endings.not_shown_best(problem, status.beats_control)
    elif status.stop:
        yield say.stop_on(problem, status._answers)
    else:
        yield say.go_on(problem, status._answers if problem.design.has_observed_all(status.counts) else None)
        if status.verdict is not None and status._is_at_hand("beats_control") and any(status.beats_control):
            yield endings.may_ship(problem, status.beats_control)


def remarks(status: Findings) -> Iterator[str]:
    title = "Note" if status.conclusive else "Not shown" if status.stop else "Held up"
    return say.remarks(title, status._reasons, status.doubts)


def first_stop(status: Findings) -> Iterator[str]:
    if status.first_stop is not None:
        yield endings.first_stop_on(status.first_stop, status._stops.was_futile, status._stops.shown_on)


def _opening(status: Findings) -> Iterator[str]:
    yield from verdict_lines(status)
    yield from remarks(status)
    yield from (also_stops(each.option, each.cause) for each in status.readings if status.stop and each.stops)
    yield from first_stop(status)


def what_is_ruled_out(status: Findings) -> Iterable[str]:
    """At an end with no winner, unless the data are in doubt."""
    if status.verdict != "no winner" or status.split_mismatch or status._problem.control is None:
        return []
    return endings.ruled_out(status._problem, status.intervals)


def _interval_blocks(status: Findings, width: int | None) -> Iterator[str | Table]:
    problem = status._problem
    stopped_on = status.selected if status.conclusive and status.verdict is not None else None
    yield from comparison.interval_blocks(problem, status._intervals, status.delta, stopped_on, width)
    yield from what_is_ruled_out(status)
    if status.verdict in endings.FLATTERING and status.intervals:
        yield endings.FLATTERING[status.verdict]


def _segment_blocks(status: Findings, by: str, width: int | None) -> Iterator[str | Table]:
    yield comparison.segment_table(status._problem, by, status.segments, width)
    yield comparison.on_many_segments(status.segments)


def _progress(status: Findings) -> Iterator[str | Table]:
    if status.horizon is not None:
        yield say.evidence_by_a_horizon(status.evidence, status.threshold, status.samples, status.horizon)
        return
    name = status.guarantee if status.guarantee == "asymptotic" else status.threshold_name
    yield say.evidence_so_far(status.evidence, status.threshold, name, status.samples)
    yield from _if_at_hand(
        status, "remaining", lambda: [say.samples_to_go(status.remaining)] if 0 < status.remaining < math.inf else []
    )


def _contenders(status: Findings) -> Blocks:
    return _if_at_hand(
        status, "contenders", lambda: [comparison.contenders_sentence(status._problem, status.contenders)]
    )


def _counts_shown(status: Findings, title: str) -> dict[str, Integers]:
    has_next = status._shows_next and not status.stop and status._is_at_hand("next")
    return {title: status.counts} | ({"next batch": status.next} if has_next else {})


def _arm_blocks(status: Findings) -> Iterator[str | Table]:
    problem, columns = status._problem, _counts_shown(status, "samples")
    if problem.design.chances is not None:  # Only `decide` shows a next batch, and a table has no actions.
        columns = {"observations": status.counts}

    def counts_of(task: int, arm: int) -> list[str]:
        return [" / ".join(f"{n:,}" for n in np.atleast_1d(counts[task, arm])) for counts in columns.values()]

    if status._shows_next and not status.stop and len(columns) == 1:
        yield say.left_out("next")
    oriented = status.means * problem.measures.signs
    answers = problem.inquiry.exact_so_far(oriented)
    is_shown = status.conclusive and not problem.measures.is_tolerant and np.array_equal(answers, status._answers)
    yield arm_table(problem, oriented, answers, list(columns), counts_of, is_settled=is_shown)


def _of_samples(status: Findings, is_full: bool) -> Iterator[str | Table]:
    has_control = status._problem.control is not None and status.verdict is not None
    width, by = None if is_full else WIDTH, status._extras.beside.by
    if has_control or status._extras.beside.reported or status._ending is not None:
        yield from _if_at_hand(status, "_intervals", lambda: _interval_blocks(status, width))
    yield from _progress(status)
    if has_control and not status.conclusive and (is_full or len(status._problem.arms) > 2):
        yield from _contenders(status)
    if is_full or (status._split_adapts and status._shows_next and not status.stop):
        yield from _arm_blocks(status)
    if by is not None:
        yield from _if_at_hand(status, "segments", lambda: _segment_blocks(status, by, width))


def _of_items(status: Findings, standings: tuple[tuple[str, ...], ...]) -> Iterator[str | Table]:
    problem, total, paid = status._problem, status.total_items, status._paid
    yield say.scope_of_the_answer(total)
    full_grid = total and total * int(problem.available.sum())
    count, has_units = paid.evaluations - paid.reruns, problem.items is not None and problem.items.has_units
    cost = say.evaluations_in_words(count, full_grid, paid.reruns, paid.from_log, paid.spent, paid.cost)
    if has_units and status._spending is None:
        cost = say.units_done(count)
    yield say.evidence_on_items(status.evidence, status.threshold, cost)
    if paid.failures:
        yield say.failed_calls(paid.failures, paid.first_error)
    if not status.stop:
        yield from _contenders(status)
        if problem.constraints:
            yield say.TRAILING_ARMS
    yield say.race_table(problem, status.means, _counts_shown(status, "units" if has_units else "items"), standings)
    if len(np.unique(status.counts[problem.available])) > 1:
        yield say.OWN_ITEMS
    is_out_of_budget = status._spending is not None and not status.stop
    if status.verdict is not None or is_out_of_budget or status._extras.beside.reported:
        yield from _if_at_hand(status, "_intervals", lambda: _interval_blocks(status, None))


def _body(status: Findings, is_full: bool) -> Iterator[str | Table]:
    yield from _opening(status)
    yield from _of_samples(status, is_full) if status.standings is None else _of_items(status, status.standings)


def warning_notes(status: Findings) -> list[str]:
    return [note for note in status._problem.notes if not isinstance(note, Routine)]


def guarantee_in_full(status: Findings) -> Iterator[str]:
    tasks = len(status._problem.tasks)
    yield guarantees.describe_guarantee(status.guarantee, status.threshold_name, status.delta, tasks)
    yield from say.assumption_list(status.assumptions)


def short_report(status: Findings) -> Iterator[str | Table]:
    yield from _body(status, is_full=False)
    yield from warning_notes(status)
    yield guarantees.guarantee_in_brief(status.guarantee, status.delta, len(status.assumptions))


def full_report(status: Findings) -> Iterator[str | Table]:
    yield from _body(status, is_full=True)
    yield from heading(status._problem, with_model=status.standings is None)
    yield from guarantee_in_full(status)
