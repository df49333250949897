"""Where a table suggests another way to read it, a stop must also hold, with the same answer, under that reading."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

from .._errors import InputError, flag
from .._problem import Problem
from .._report import readings as say
from .._report.arms import answers_in_words
from .._stopping.data.interface import Data
from .._stopping.data.routed import Route, Routed
from .._stopping.sample_ratio import mismatch
from .._tables.logs.log import Log
from .._tables.readings.suggestion import Suggestion
from .._tables.readings.survey import Rereader, Survey
from .._tables.readings.triggers import OF_ESTIMATES, suggested_by, survey_of
from .._tables.schema import Schema
from .._terms.rows import Row
from .look import Look, Reading, SecondLook

Suggestions = tuple[Suggestion, ...]
Part = Callable[[Log], Log]  # From the log of a whole table, to the part of it that is looked at.


def _whole(log: Log) -> Log:
    return log


@dataclass(frozen=True)
class Readings:
    """A table, and each set of changes that it is also read with."""

    rereader: Rereader
    tried: Sequence[Suggestions] = ()

    def added_to(self, look: Look, part: Part = _whole) -> Look:
        """A look at a part of the table as the user reads it, with the second looks at the same part."""
        if not self.tried:
            return look
        looks = _SecondLooks(look, self.rereader, part)
        return replace(look, seconds=list(map(looks.second_look, self.tried)))

    def logs(self, rereader: Rereader) -> Iterator[tuple[Problem, Log]]:
        """Of this table or its reported metrics: as the user reads them, and in each other way that they can be."""
        for suggestions in ((), *self.tried):
            with suppress(InputError) if suggestions else nullcontext():
                estimator = rereader.read(rereader.changed(suggestions))
                yield estimator.log.applied_to(estimator.structure()), estimator.log


def _claims_something(look: Look) -> bool:
    return look.would_stop or look.ending is not None or any(look.beats_control)


def with_second_readings(look: Look, rereader: Rereader) -> tuple[Look, Readings]:
    """The other columns are read only for a look that claims something, a history, or a split that seems broken."""
    schema = rereader.table.schema
    has_history = "time" in schema.keys
    if schema.kind == "items" or not (has_history or look.split_mismatch or _claims_something(look)):
        return look, Readings(rereader)
    survey, found = survey_of(rereader)
    look = replace(look, split_mismatch=_mismatch_of_units(look.problem, survey))
    if not (has_history or _claims_something(look)):
        return look, Readings(rereader)
    looks = _SecondLooks(look, rereader, _whole)
    found = [each for each in (*found, *suggested_by(OF_ESTIMATES, survey)) if looks.changes_a_test(each)]
    tried: list[Suggestions] = [(each,) for each in found]
    seconds = list(map(looks.second_look, tried))
    options = [second.reading.option for second in seconds]
    may_stop = has_history or not any(second.holdup for second in seconds)  # Perhaps on an earlier day.
    if found and may_stop and _option_of(found) not in options:
        tried.append(tuple(found))
        seconds.append(looks.second_look(tried[-1]))
    return replace(look, seconds=seconds), Readings(rereader, tried)


def _mismatch_of_units(problem: Problem, survey: Survey) -> str | None:
    """A split is one of units, which rows may not be. One that is only assumed gives way to a split that changes."""
    if problem.split is None or (problem.split.is_a_guess and survey.split_changes):
        return None
    return mismatch(problem, survey.log.counts)


def _option_of(suggestions: Sequence[Suggestion]) -> str:
    return " ".join({choice: text for each in suggestions for choice, text in each.flags.items()}.values())


def _changes(suggestion: Suggestion, row: Row, route: Route, schema: Schema) -> bool:
    if suggestion.compared is None:
        return True
    measure = schema.measures[route.measures[row.entries[0][1]]]
    return len(row.entries) > 1 and measure.formula.column in suggestion.compared


class _SecondLooks:
    """Looks at a table in other ways than the `first`."""

    def __init__(self, first: Look, rereader: Rereader, part: Part) -> None:
        self._first, self.rereader, self._part = first, rereader, part
        measures = rereader.table.schema.numbers_in(first.problem)
        self._routes: dict[Suggestions, Route] = {(): Route(first.problem, first.data, measures)}

    def changes_a_test(self, suggestion: Suggestion) -> bool:
        first, answers = self._routes[()], enumerate(self._first.ruling.answers.tolist())
        rows = (row for task, answer in answers for row in first.problem.inquiry.every_row(answer, task))
        return any(_changes(suggestion, row, first, self.rereader.table.schema) for row in rows)

    def _route(self, suggestions: Suggestions) -> Route:
        if suggestions not in self._routes:
            estimator = self.rereader.read(self.rereader.changed(suggestions))
            log, split = estimator.log, self._first.problem.split
            problem = log.applied_to(replace(estimator.structure(), split=split))
            data = self._part(log).data(problem, self._first.test.for_data(log.schema.kind))
            self._routes[suggestions] = Route(problem, data, log.schema.numbers_in(problem))
        return self._routes[suggestions]

    def _look(self, suggestions: Suggestions) -> Look:
        """Each row is tested with just those of the changes that bear on it."""
        log, main = self.rereader.read(self.rereader.changed(suggestions)).log, self._route(suggestions)

        def route_of(row: Row) -> Route:
            return self._route(tuple(each for each in suggestions if _changes(each, row, main, log.schema)))

        data: Data = main.data if all(each.compared is None for each in suggestions) else Routed(main, route_of)
        return Look.on(
            self._part(log), main.problem, data, self._first.test.for_data(log.schema.kind), self._first.selected
        )

    def second_look(self, suggestions: Suggestions) -> SecondLook:
        """A reading that fails is no error, since nobody asked for it. But it does not stop."""
        first = self._first
        try:
            look = self._look(suggestions)
        except InputError as error:
            return _reported(suggestions, None, [say.cannot_be_read(error)])
        if not first.would_stop and _bears_out(first, look):
            return _reported(suggestions, look, [], stops=first.ending is not None)
        if look.selected == first.selected and (first.would_stop or look.reasons):
            return _reported(suggestions, look, look.reasons)
        return _reported(suggestions, look, [say.another_answer(answers_in_words(look.problem, look.ruling.answers))])


def _bears_out(first: Look, second: Look) -> bool:
    """Where the first has not shown its answer: whether the second shows all that it has, and ends if it does."""
    pairs = zip(first.beats_control, second.beats_control, strict=True)
    ends = second.ending is not None or second.is_last
    return all(set(own) <= set(other) for own, other in pairs) and (first.ending is None or ends)


def _reported(suggestions: Suggestions, look: Look | None, reasons: Sequence[str], stops: bool = True) -> SecondLook:
    option, cause = _option_of(suggestions), suggestions[0].cause if len(suggestions) == 1 else say.TOGETHER
    if not reasons:
        return SecondLook(Reading(option, cause, stops), look)
    denials = list(dict.fromkeys(each.denial or flag("--ignore", each.column) for each in suggestions))
    holdup = say.does_not_stop(option, cause, denials)
    return SecondLook(Reading(option, cause, stops=False), look, holdup, say.so_read(option, reasons))
