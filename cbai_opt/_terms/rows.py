"""Terms of any shape, listed row by row."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .. import _checks as checks
from .._checks import Flags, Floats, Integers
from .._compiled import implement, record
from .._layout import Layout, place_of
from . import interface
from .interface import ASKED, NO_HUB, TIE, Polyhedron


class Row(NamedTuple):
    """sum(coefficient * mean) >= bound, or > if it is strict, on the oriented means of one task."""

    entries: tuple[tuple[int, int, float], ...]  # Each is an arm, a metric and a coefficient.
    bound: float
    strict: bool
    source: int = ASKED

    def gap(self, means: Floats) -> float:
        """How far the means [arm, metric] are from meeting the row. Rounding error counts as zero."""
        parts = [coefficient * means[arm, metric] for arm, metric, coefficient in self.entries]
        gap = self.bound - sum(parts)
        if abs(gap) <= TIE * (abs(self.bound) + sum(map(abs, parts))):
            return 0.0
        return gap

    def excess(self, means: Floats) -> Floats:
        """The gap as it is, for means [arm, metric, ...] that have more axes."""
        return np.asarray(
            self.bound - sum(coefficient * means[arm, metric] for arm, metric, coefficient in self.entries)
        )

    def holds(self, means: Floats) -> bool:
        gap = self.gap(means)
        return gap < 0 or (gap == 0 and not self.strict)

    def could_hold(self, least: Floats, greatest: Floats) -> bool:
        """Whether it holds at some means [arm, metric] between these."""
        means = least.copy()
        for arm, metric, coefficient in self.entries:
            if coefficient > 0:
                means[arm, metric] = greatest[arm, metric]
        return self.holds(means)


Rows = tuple[Row, ...]  # One term.


def rows_of(term: Polyhedron, layout: Layout) -> Rows:
    """The rows of a term that has been loaded."""
    count, size = term.shape.tolist()
    places = [place_of(layout, spot)[1:] for spot in term.spots[:size].tolist()]
    rows = []
    for row, coefficients in enumerate(term.matrix[:count, :size].tolist()):
        entries = sorted((*place, weight) for place, weight in zip(places, coefficients, strict=True) if weight)
        rows.append(Row(tuple(entries), float(term.bounds[row]), bool(term.strict[row]), int(term.sources[row])))
    return tuple(rows)


@record
class RowTerms(NamedTuple):
    """The terms of all tasks, one after another. Each term's matrix is dense, on its own means only."""

    firsts: Integers  # [task]: its first term.
    sizes: Integers  # [task]: how many it has.
    slots: int
    largest: tuple[int, int]
    # By term, and one more for the end: where its rows, entries and matrix begin.
    row_starts: Integers
    entry_starts: Integers
    matrix_starts: Integers
    apart: Flags
    bounds: Floats
    strict: Flags
    sources: Integers
    spots: Integers  # Sorted within a term, so that an arm's means are neighbours.
    matrices: Floats
    # The slots that touch flat arm a are those from touch_starts[a] to touch_starts[a + 1].
    touch_starts: Integers
    touched_slots: Integers

    def only(self, tasks: Flags) -> "RowTerms":
        return self._replace(sizes=np.where(tasks, self.sizes, 0))

    def listed(self) -> Iterator[tuple[Floats, Floats, Integers]]:
        """Each term's matrix, bounds and spots."""
        for term in range(len(self.apart)):
            bounds = self.bounds[self.row_starts[term] : self.row_starts[term + 1]]
            spots = self.spots[self.entry_starts[term] : self.entry_starts[term + 1]]
            matrix = self.matrices[self.matrix_starts[term] : self.matrix_starts[term + 1]]
            yield matrix.reshape(len(bounds), len(spots)), bounds, spots


def _starts(sizes: Sequence[int] | Integers) -> Integers:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def _are_apart(rows: Rows) -> bool:
    metrics = [metric for row in rows for metric in {metric for _, metric, _ in row.entries}]
    return len(set(metrics)) == len(metrics) == len(rows)


def _places(rows: Rows, layout: Layout, task: int, every_mean: bool) -> list[tuple[int, int]]:
    """The arm and the metric of each entry. Metrics that are not separable move together, so all are listed."""
    places = {(arm, metric) for row in rows for arm, metric, _ in row.entries}
    if layout.separable and not every_mean:
        return sorted(places)
    arms = np.flatnonzero(layout.available[task]).tolist() if every_mean else sorted({arm for arm, _ in places})
    return [(arm, metric) for arm in arms for metric in range(layout.metrics)]


def pack_terms(by_task: Sequence[Sequence[Rows]], layout: Layout, every_mean: bool = False) -> RowTerms:
    """Each task's terms, as arrays for compiled code. With `every_mean`, each lists all the means of its task."""
    arms, slots = layout.available.shape[1], max(1, *map(len, by_task))
    spots: list[int] = []
    matrices: list[float] = []
    entry_counts = []
    touches: list[list[int]] = [[] for _ in range(layout.available.size)]
    for task, terms in enumerate(by_task):
        for slot, rows in enumerate(terms):
            places = _places(rows, layout, task, every_mean)
            checks.within_limit("coefficients in all terms", len(matrices) + len(rows) * len(places))
            column_of = {place: column for column, place in enumerate(places)}
            for row in rows:
                line = [0.0] * len(places)
                for arm, metric, coefficient in row.entries:
                    line[column_of[arm, metric]] = coefficient
                matrices += line
            spots += [(task * arms + arm) * layout.metrics + metric for arm, metric in places]
            entry_counts.append(len(places))
            # A term without rows always holds, so every sample has to make the loop look at it.
            for arm in {arm for arm, _ in places} or range(arms):
                touches[task * arms + arm].append(slot)

    listed = [rows for terms in by_task for rows in terms]
    row_counts, sizes = np.array([len(rows) for rows in listed], np.int64), [len(terms) for terms in by_task]
    return RowTerms(
        firsts=_starts(sizes),
        sizes=np.array(sizes, np.int64),
        slots=slots,
        largest=(int(row_counts.max(initial=1)), max(entry_counts, default=1) or 1),
        row_starts=_starts(row_counts),
        entry_starts=_starts(entry_counts),
        matrix_starts=_starts(row_counts * np.array(entry_counts, np.int64)),
        apart=np.array([_are_apart(rows) and not every_mean for rows in listed], np.bool_),
        bounds=np.array([row.bound for rows in listed for row in rows], float),
        strict=np.array([row.strict for rows in listed for row in rows], np.bool_),
        sources=np.array([row.source for rows in listed for row in rows], np.int64),
        spots=np.array(spots, np.int64),
        matrices=np.array(matrices, float),
        touch_starts=slots + _starts([len(touched) for touched in touches]),
        touched_slots=np.array([*range(slots), *(slot for touched in touches for slot in touched)], np.int64),
    )


def _has_task(terms: RowTerms, task: int) -> bool:
    return terms.sizes[task] > 0


def _has_term(terms: RowTerms, layout: Layout, task: int, slot: int) -> bool:
    return slot < terms.sizes[task]


def _load_term(terms: RowTerms, layout: Layout, means: Floats, task: int, slot: int, term: Polyhedron) -> None:
    """Copy the term's rows into `term`, with their gaps at these means. A gap within rounding of zero is a tie."""
    index = terms.firsts[task] + slot
    first_row, first_entry = terms.row_starts[index], terms.entry_starts[index]
    rows = terms.row_starts[index + 1] - first_row
    entries = terms.entry_starts[index + 1] - first_entry
    term.shape[0], term.shape[1] = rows, entries
    term.apart[0] = terms.apart[index]
    for entry in range(entries):
        term.spots[entry] = terms.spots[first_entry + entry]
    for row in range(rows):
        total, magnitude = 0.0, abs(terms.bounds[first_row + row])
        for entry in range(entries):
            coefficient = terms.matrices[terms.matrix_starts[index] + row * entries + entry]
            term.matrix[row, entry] = coefficient
            if coefficient != 0:
                summand = coefficient * means.flat[term.spots[entry]]
                total += summand
                magnitude += abs(summand)
        term.bounds[row], term.strict[row] = terms.bounds[first_row + row], terms.strict[first_row + row]
        term.sources[row] = terms.sources[first_row + row]
        term.gaps[row] = term.bounds[row] - total
        if abs(term.gaps[row]) <= TIE * magnitude:
            term.gaps[row] = 0.0


def _hub(terms: RowTerms, task: int) -> int:
    return NO_HUB


def _touching(terms: RowTerms, layout: Layout, task: int, arm: int) -> tuple[int, int]:
    flat_arm = task * layout.available.shape[1] + arm
    return terms.touch_starts[flat_arm], terms.touch_starts[flat_arm + 1]


def _slot_at(terms: RowTerms, position: int) -> int:
    return terms.touched_slots[position]


implement(
    RowTerms,
    {
        interface.has_task: _has_task,
        interface.has_term: _has_term,
        interface.load_term: _load_term,
        interface.hub: _hub,
        interface.touching: _touching,
        interface.slot_at: _slot_at,
    },
)
