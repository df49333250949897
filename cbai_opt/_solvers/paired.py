"""The characteristic time of the paired design.

A term's evidence is the least count among its arms, times the KLinf of its contrasts. So each term asks all its arms
for 1 / KLinf items, an arm takes the most that any term asks of it, and H* is the sum over the arms.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._checks import Floats, unused_with_items
from .._claims import Inequality, all_of
from .._design import SharedItems
from .._display import Table
from .._instance import Instance
from .._models.nonparametric.metrics import Nonparametric
from .._questions.terms import ListedTerm, Term
from .._questions.which import Which
from .._report.arms import arm_table, explain_tie, share_columns
from .._terms.rows import Rows
from .certificate import PROMISED_WIDTH, new_plan
from .solution import Diagnostics, Solution
from .solve import solve


class _Demand(NamedTuple):
    """What one answer asks of a task's arms."""

    counts: Floats  # [low or high, arm]: the certified interval of each arm's items for a nat.
    hardest: ListedTerm | None


def _items_for_a_nat(rows: Rows, values: Floats, box: Floats, method: str) -> tuple[float, float]:
    """An interval for 1 / KLinf. It is H* of one arm whose metrics are all the means of the term."""
    if not rows:
        return math.inf, math.inf
    means = sorted({(arm, metric) for row in rows for arm, metric, _ in row.entries})
    points = np.column_stack([values[arm, :, metric] for arm, metric in means])
    joint = Nonparametric([points], [box[:, metric] for _, metric in means], names=list(map(str, means)))
    columns = dict(zip(means, joint, strict=True))
    term = all_of(
        Inequality({(columns[arm, metric], "1"): weight for arm, metric, weight in row.entries}, row.bound, row.strict)
        for row in rows
    )
    return solve(Instance(Which({"refuted": ~term})), method=method).certified_interval


def _demand_of(instance: Instance, answer: Any, task: int, values: Floats, method: str) -> _Demand:
    counts, hardest = np.zeros((2, len(instance.arms))), None
    for term in instance._problem.inquiry.listed_terms(answer, task):
        interval = np.array(_items_for_a_nat(term.rows, values, instance._problem.model.known_ends(), method))
        if interval[1] > counts[1].max():
            hardest = term
        arms = list({arm for row in term.rows for arm, _, _ in row.entries})
        counts[:, arms] = np.maximum(counts[:, arms], interval[:, None])
    return _Demand(counts, hardest)


@dataclass(frozen=True, repr=False, eq=False)
class PairedSolution(Solution):
    """A solution whose samples are evaluations: one arm on one item."""

    _hardest: tuple[int, Term] | None  # With its task.

    @property
    def bottleneck(self) -> Term | None:  # type: ignore[override]
        return None if self._hardest is None else self._hardest[1]

    @property
    def equal_split_ratio(self) -> float:
        if not 0 < self.characteristic_cost < math.inf:
            return math.nan
        return float(self._plan.counts.max() * self.instance.available.sum() / self.characteristic_cost)

    @property
    def cause(self) -> str | None:  # type: ignore[override]
        if self._hardest is None:
            return "no other answer is possible within the ranges, so no evaluations are needed."
        if self.characteristic_cost < math.inf:
            return None
        return explain_tie(self.instance._problem, self._answers, *self._hardest) + "."

    def _split(self) -> Table:
        instance = self.instance
        return arm_table(
            instance._problem,
            instance._problem.model.means,
            self._reported,
            *share_columns(instance._problem, self.weights),
        )

    def _difficulty(self, delta: float) -> Iterator[str]:
        low, high = self.certified_interval
        if self.cause is not None:
            yield f"Characteristic time H* is {'infinite' if high else 'zero'}: {self.cause}"
        else:
            proof = f"certified to {1 - low / high:.0e}"
            if low < high * (1 - PROMISED_WIDTH):
                proof = f"NOT CERTIFIED: between {low:.8g} and {high:.8g}"
            yield f"Characteristic time H* of the paired design: {self.characteristic_time:.8g} ({proof})"
            yield f"Hardest to rule out: {self.bottleneck}."
            yield from self._bound_in_words(delta, "evaluations, for tests of contrasts")
            yield f"Running every arm on every item would need {self.equal_split_ratio:.3g} times as much."
        yield (
            "That is for items like these. An answer for this benchmark alone never costs more than its full grid, "
            "and simulate measures what it does cost."
        )


def solve_paired(instance: Instance, items: SharedItems, method: str, weight_constraints: Any) -> PairedSolution:
    """`solve`, for an instance whose arms share their items."""
    unused_with_items(weight_constraints=(weight_constraints, None))
    inquiry, answers = instance._problem.inquiry, instance._problem.answers
    counts, low, hardest = np.zeros(instance.available.shape), 0.0, None
    for task, choices in enumerate(inquiry.choices(instance._problem.model.means)):
        demands = {answer: _demand_of(instance, answer, task, items.results[task], method) for answer in choices}
        easiest = min(demands, key=lambda answer: demands[answer].counts[1].sum())
        low += min(float(demand.counts[0].sum()) for demand in demands.values())
        answers, demand = inquiry.replaced(answers, task, easiest), demands[easiest]
        if demand.hardest is not None and demand.counts[1].max() > counts.max():
            hardest = task, inquiry.label_listed(demand.hardest, task)
        counts[task] = demand.counts[1]
    high = float(counts.sum())
    diagnostics = Diagnostics(program=None, status=None, solver_value=None, refinement=None, refinement_steps=0)
    plan = new_plan(counts.ravel(), len(counts), 1)
    return PairedSolution(
        instance, method, high, (low, high), diagnostics, answers, instance._problem.terms_of(answers), plan, hardest
    )
