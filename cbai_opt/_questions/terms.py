"""From a claim to its terms: the polyhedra whose union is its negation."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .. import _checks as checks
from .._claims import Claim, Doubt, Inequality
from .._terms.rows import Row, Rows
from .scope import Scope

_THINNEST = 1e-12  # A term with no more room than this, beside its bounds, in a strict row is empty.


@dataclass(frozen=True)
class Term:
    """One way in which a task's answer could be wrong. It prints as that, in words.

    Attributes:
        kind: "unseat": the chosen `arm` breaks the limit on `metric`. "promote": `arm` is feasible and, if
            there is a `leader`, beats it. "outrun": it beats the leader by too much for that to be near the best.
            "dominate": it beats the leader on every objective. "join": it belongs in the set. "swap": it
            changes places with the leader on `metric`. "claim": a claim of your own fails.
    """

    kind: str
    task: str
    arm: str | None
    leader: str | None
    metric: str | None
    text: str

    def __str__(self) -> str:
        return self.text


class ListedTerm(NamedTuple):
    """A term's rows, with the question's words for it, if it has any."""

    rows: Rows
    doubt: Doubt | None
    slot: int  # Its place among its task's terms in compiled code.


def _tightest(rows: Iterable[Row]) -> Rows | None:
    """Without the rows that a parallel one implies, or that always hold. None if some row never does."""
    by_entries: dict[tuple[tuple[int, int, float], ...], Row] = {}
    for row in rows:
        if not row.entries:
            if not row.holds(np.zeros((0, 0))):
                return None
            continue
        kept = by_entries.setdefault(row.entries, row)
        if (row.bound, row.strict) > (kept.bound, kept.strict):
            by_entries[row.entries] = row
    return tuple(by_entries.values())


@lru_cache(maxsize=10_000)
def _has_a_point(matrix: tuple[tuple[float, ...], ...], bounds: tuple[float, ...], strict: tuple[bool, ...]) -> bool:
    """By a linear program that gives the strict rows as much room as it can."""
    from scipy.optimize import linprog

    rows = np.array(matrix)
    rows /= np.abs(rows).max(axis=0)
    sizes = np.abs(rows).max(axis=1)
    scaled = np.array(bounds) / sizes
    scaled /= np.abs(scaled).max() or 1.0
    free = [(None, None)] * rows.shape[1]
    objective = np.append(np.zeros(rows.shape[1]), -1.0)
    inequalities = np.column_stack([-rows / sizes[:, None], strict])
    found = linprog(objective, inequalities, -scaled, bounds=[*free, (None, 1.0)])
    if found.status == 0:
        return bool(-found.fun > _THINNEST)
    return bool(found.status != 2)  # Only "infeasible" drops a term. Keeping one is always safe.


def is_empty(rows: Rows) -> bool:
    """Whether the rows contradict one another. That takes a mean which one row wants high and another low."""
    while True:
        raised = {(arm, metric) for row in rows for arm, metric, weight in row.entries if weight > 0}
        lowered = {(arm, metric) for row in rows for arm, metric, weight in row.entries if weight < 0}
        contested = raised & lowered
        # A row with an uncontested mean can always be met, by moving that mean.
        stuck = tuple(row for row in rows if all((arm, metric) in contested for arm, metric, _ in row.entries))
        if not stuck:
            return False
        if len(stuck) == len(rows):
            break
        rows = stuck
    weights = [{(arm, metric): weight for arm, metric, weight in row.entries} for row in rows]
    matrix = tuple(tuple(own.get(mean, 0.0) for mean in sorted(contested)) for own in weights)
    return not _has_a_point(matrix, tuple(row.bound for row in rows), tuple(row.strict for row in rows))


def terms_of(claim: Claim, scope: Scope) -> list[ListedTerm]:
    """The distinct, non-empty terms in which a claim is false."""
    negation = ~claim
    checks.within_limit("terms", negation.way_count())
    known_rows: dict[Inequality, Row] = {}
    terms: dict[frozenset[Row], ListedTerm] = {}
    for inequalities, doubt in negation.ways():
        for inequality in inequalities:
            if inequality not in known_rows:
                known_rows[inequality] = scope.row_of(inequality)
        rows = _tightest(known_rows[inequality] for inequality in inequalities)
        if rows is not None and not is_empty(rows):
            terms.setdefault(frozenset(rows), ListedTerm(rows, doubt, len(terms)))
    return list(terms.values())
