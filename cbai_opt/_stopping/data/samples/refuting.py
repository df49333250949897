"""Testing an answer's terms on samples: each on its own filling, and then, under the better split, pairs of rivals."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

import numpy as np

from ...._checks import Floats, Integers
from ...._problem import Problem
from ...._questions.inquiry import Answers
from ...._terms.interface import NO_ARM, WHOLE, Terms
from ...._terms.rows import Row
from ...levels import Levels
from ...two_rivals import set_aside_level, two_rival_level
from ..interface import TermResults
from .fit import SLOT, TASK, Fit


class Fillings(Protocol):
    """Complete samples on which tests may be made."""

    def for_terms(
        self, answers: Answers, terms: Terms, tasks: Integers
    ) -> tuple[Floats, Iterable[tuple[Fit, Integers]]]:
        """Margins [task, slot] that are -inf for each term of these tasks, and fits with the pieces that they serve."""

    def for_rows(self, task: int, rows: Sequence[Row]) -> Iterator[tuple[Fit, list[Row]]]:
        """Fits with the rows that they serve. A row that none serves is left out."""


class NoBlanks:
    """`Fillings` of samples that are complete as they are."""

    def __init__(self, fit: Fit) -> None:
        self.fit = fit

    def for_terms(
        self, answers: Answers, terms: Terms, tasks: Integers
    ) -> tuple[Floats, Iterable[tuple[Fit, Integers]]]:
        margins, slots = np.full((len(answers), terms.slots), np.inf), np.arange(terms.slots)
        margins[tasks] = -np.inf
        pieces = np.column_stack(
            [tasks.repeat(slots.size), np.tile(slots, len(tasks)), np.full(margins[tasks].size, WHOLE)]
        )
        return margins, [(self.fit, pieces)]

    def for_rows(self, task: int, rows: Sequence[Row]) -> Iterator[tuple[Fit, list[Row]]]:
        yield self.fit, list(rows)


def _by_term(
    fillings: Fillings, answers: Answers, terms: Terms, levels: Levels, floors: Floats
) -> tuple[Floats, Floats]:
    """[task, slot]: the margin and the level of each term's best test."""
    margins, fits = fillings.for_terms(answers, terms, np.flatnonzero(floors < np.inf))
    own_levels = np.full(margins.shape, levels.single)
    for fit, pieces in fits:
        found, places = fit.margins(terms, pieces, levels, floors), (pieces[:, TASK], pieces[:, SLOT])
        np.maximum.at(margins, places, found[:, 0])
        is_best = found[:, 0] == margins[places]
        own_levels[places[0][is_best], places[1][is_best]] = found[is_best, 1]
    return margins, own_levels


def refute_terms(
    problem: Problem, fillings: Fillings, answers: Answers, terms: Terms, levels: Levels, floors: Floats
) -> TermResults:
    """`Data.test` for samples. `terms` are those of the answers."""
    margins, own_levels = _by_term(fillings, answers, terms, levels, floors)
    tasks, slots = np.arange(len(answers)), margins.argmin(axis=1)
    results = TermResults(margins[tasks, slots], own_levels[tasks, slots], slots, [""] * len(tasks), [()] * len(tasks))
    if not (levels.tests_two_rivals and results.margins.min() > 0):
        return results

    stricter = levels._replace(pair=float(set_aside_level(levels)))
    is_standing = ~(_by_term(fillings, answers, terms, stricter, floors)[0][:, : len(problem.arms)] > 0)
    for task, leader in enumerate(answers.tolist()):
        rivals = np.flatnonzero(is_standing[task]).tolist()
        if leader != NO_ARM and len(rivals) > 1:
            # The test reads the objective alone, and all these overtakes want the leader low and the rivals high.
            overtakes = [problem.inquiry.term_at(leader, task, rival).rows[0] for rival in rivals]
            ((fit, _),) = fillings.for_rows(task, overtakes)
            margin, rival = fit.weakest_pair(terms, task, rivals, levels)
            if margin < results.margins[task]:
                results.margins[task], results.levels[task], slots[task] = margin, two_rival_level(levels), rival
    return results
