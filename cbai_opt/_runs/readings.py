"""Where a table suggests another way to read it, a stop must also hold, with the same answer, under that reading."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._errors import InputError, flag
from .._problem import Problem
from .._report import readings as say
from .._report.arms import answers_in_words
from .._stopping.data.interface import Data
from .._stopping.data.routed import Route, Routed
from .._stopping.sample_ratio import mismatch
from .._stopping.stopping_test import StoppingTest
from .._tables.estimators.estimator import Estimator
from .._tables.opening import OpenTable
from .._tables.readings.suggestion import Suggestion
from .._tables.readings.survey import Rereader, Survey
from .._tables.readings.triggers import OF_ESTIMATES, suggested_by, survey_of
from .._tables.schema import Schema
from .._terms.rows import Row
from .look import Look, Reading, SecondLook

Suggestions = tuple[Suggestion, ...]


def with_second_readings(look: Look, table: OpenTable, estimator: Estimator[Any]) -> Look:
    """The other columns are read only for a would-be stop, or where the counts seem to break the split."""
    would_stop = look.would_stop
    if table.schema.kind == "items" or not (would_stop or look.split_mismatch):
        return look
    readings = _Readings(look, Rereader(table, estimator))
    survey, found = survey_of(readings.rereader)
    look = replace(look, split_mismatch=_mismatch_of_units(look.problem, survey))
    if not would_stop:
        return look
    found = [each for each in (*found, *suggested_by(OF_ESTIMATES, survey)) if readings.changes_a_test(each)]
    seconds = [readings.second_look((each,)) for each in found]
    options = [second.reading.option for second in seconds]
    if found and all(second.reading.stops for second in seconds) and _option_of(found) not in options:
        seconds.append(readings.second_look(tuple(found)))
    return replace(look, seconds=seconds)


def _mismatch_of_units(problem: Problem, survey: Survey) -> str | None:
    """A split is one of units, which rows may not be. One that is only assumed gives way to a split that changes."""
    if problem.split is None or (problem.split.is_assumed and survey.split_changes):
        return None
    return mismatch(problem, survey.log.counts)


def _option_of(suggestions: Sequence[Suggestion]) -> str:
    return " ".join({choice: text for each in suggestions for choice, text in each.flags.items()}.values())


def _changes(suggestion: Suggestion, row: Row, route: Route, schema: Schema) -> bool:
    if suggestion.compared is None:
        return True
    measure = schema.measures[route.measures[row.entries[0][1]]]
    return len(row.entries) > 1 and measure.formula.column in suggestion.compared


class _Readings:
    """Looks at a table in other ways than the `first`."""

    def __init__(self, first: Look, rereader: Rereader) -> None:
        self._first, self.rereader = first, rereader
        measures = rereader.table.schema.numbers_in(first.problem)
        self._routes: dict[Suggestions, Route] = {(): Route(first.problem, first.data, measures)}

    def changes_a_test(self, suggestion: Suggestion) -> bool:
        first, answers = self._routes[()], enumerate(self._first.ruling.answers.tolist())
        rows = (row for task, answer in answers for row in first.problem.inquiry.every_row(answer, task))
        return any(_changes(suggestion, row, first, self.rereader.table.schema) for row in rows)

    def _test_for(self, schema: Schema) -> StoppingTest:
        """The asymptotic model has only its own test."""
        test = self._first.test
        return StoppingTest(test.delta, test.expect) if schema.kind == "moments" and not test.has_bets else test

    def _route(self, suggestions: Suggestions) -> Route:
        if suggestions not in self._routes:
            estimator = self.rereader.read(self.rereader.changed(suggestions))
            log, split = estimator.log, self._first.problem.split
            problem = log.applied_to(replace(estimator.structure(), split=split))
            data = log.data(problem, self._test_for(log.schema))
            self._routes[suggestions] = Route(problem, data, log.schema.numbers_in(problem))
        return self._routes[suggestions]

    def _look(self, suggestions: Suggestions) -> Look:
        """Each row is tested with just those of the changes that bear on it."""
        log, main = self.rereader.read(self.rereader.changed(suggestions)).log, self._route(suggestions)

        def route_of(row: Row) -> Route:
            return self._route(tuple(each for each in suggestions if _changes(each, row, main, log.schema)))

        data: Data = main.data if all(each.compared is None for each in suggestions) else Routed(main, route_of)
        return Look.on(log, main.problem, data, self._test_for(log.schema), self._first.selected)

    def second_look(self, suggestions: Suggestions) -> SecondLook:
        """A reading that fails is no error, since nobody asked for it. But it does not stop."""
        try:
            look = self._look(suggestions)
        except InputError as error:
            return _reported(suggestions, None, [say.cannot_be_read(error)])
        if look.selected == self._first.selected:
            return _reported(suggestions, look, look.reasons)
        return _reported(suggestions, look, [say.another_answer(answers_in_words(look.problem, look.ruling.answers))])


def _reported(suggestions: Suggestions, look: Look | None, reasons: Sequence[str]) -> SecondLook:
    option, cause = _option_of(suggestions), suggestions[0].cause if len(suggestions) == 1 else say.TOGETHER
    if not reasons:
        return SecondLook(Reading(option, cause, stops=True), look)
    denials = list(dict.fromkeys(each.denial or flag("--ignore", each.column) for each in suggestions))
    holdup = say.does_not_stop(option, cause, denials)
    return SecondLook(Reading(option, cause, stops=False), look, holdup, say.so_read(option, reasons))
