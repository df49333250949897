"""Where a race on shared items stands."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ... import _checks as checks
from ..._display import Table
from ..._instance import Instance
from ..._report import comparison
from ..._sampling.race import Race
from ..._sampling.strategy import describe_guarantee
from ..._shared_items.design import SharedItems
from ..._stopping.intervals import Intervals
from ..._stopping.judge import Ruling
from ..._tables.slips import slips
from ..holdups import held_up
from ..status import Status
from .words import assumptions_of, doubts_of, guarantee_of, meaning_of, notes_on_ranges, standings_of


@dataclass(frozen=True, repr=False, eq=False)
class PairedStatus(Status):
    """A status whose `counts` are items, and whose `means` are each over the arm's own items.

    `total_items` is the size of the benchmark that the answer is for, or None if it is for items like these.
    `standings` says in words, for each task and arm, whether it is selected, still needed, or why it is out.
    """

    total_items: int | None = field(kw_only=True)
    standings: tuple[tuple[str, ...], ...] = field(kw_only=True)

    @cached_property
    def _intervals(self) -> Intervals:
        """Bets on a lift are proven to grow with it only if the metric is never negative."""
        found, items = super()._intervals, self.instance._design.items
        assert items is not None
        signed = {span.name for span in items.spans if -math.inf < span.low < 0}
        listed = [
            replace(each, lift=None, lift_low=None, lift_high=None) if each.metric in signed else each
            for each in found.listed
        ]
        return found._replace(listed=tuple(listed))

    def _cost_in_words(self) -> str:
        text = f"{self.samples:,} evaluations"
        if self.total_items is not None:
            text += f", of the {self.total_items * int(self.instance.available.sum()):,} in the full grid"
        return text

    def _opening(self) -> Iterator[str]:
        yield from self._finding_in_words()
        yield meaning_of(self.total_items)
        if self.evidence == math.inf:
            yield f"No result that is still to come could change it, after {self._cost_in_words()}."
        else:
            level = f"the threshold of {self.threshold:.4g}"
            yield f"Evidence {self.evidence:.4g} against {level}, after {self._cost_in_words()}."

    def _table(self) -> Table:
        instance, columns = self.instance, self._count_columns()
        columns = {"items": columns.pop("samples"), **columns}
        metrics = {instance._measures.label(metric): metric for metric in range(len(instance.metrics))}
        has_tasks = len(instance.tasks) > 1
        rows = []
        for task, arm in np.argwhere(instance.available):
            cells: list[Any] = [instance.tasks[task], instance.arms[arm]] if has_tasks else [instance.arms[arm]]
            cells += [None if np.isnan(mean) else mean for mean in self.means[task, arm, list(metrics.values())]]
            cells += [counts[task, arm] for counts in columns.values()]
            rows.append(((task, -self.counts[task, arm]), [*cells, self.standings[task][arm]]))
        header = ["task", "arm"] if has_tasks else ["arm"]
        in_order = [row for _, row in sorted(rows, key=lambda row: row[0])]
        return Table([*header, *metrics, *columns, "status"], in_order, keys=header.index("arm") + 1)

    @property
    def _shows_intervals(self) -> bool:
        return self.verdict is not None

    def _blocks(self) -> Iterator[str | Table]:
        instance = self.instance
        yield from self._opening()
        if not self.stop:
            yield comparison.contenders_sentence(instance, self.contenders)
            if instance.constraints:
                yield "An arm that trails another stays in contention until that one is shown to be feasible."
        yield self._table()
        if len(np.unique(self.counts[instance.available])) > 1:
            yield "Each mean is over the arm's own items. Arms are compared only on the items that they share."
        if self._shows_intervals:
            stopped_on = self.selected if self.stop and self.verdict is not None else None
            yield from comparison.interval_blocks(instance, self._intervals, self.delta, stopped_on)
        yield f"Question: {instance._inquiry}"
        yield from instance.notes
        yield describe_guarantee(instance, self.guarantee, self.threshold_name, self.delta)
        yield "It assumes that:"
        yield from (f"  - {assumption}" for assumption in self.assumptions)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"total_items": self.total_items, "standings": list(map(list, self.standings))}


def status_fields(
    instance: Instance,
    items: SharedItems,
    race: Race,
    ruling: Ruling,
    holdups: Sequence[str],
    assumptions: Sequence[str],
    doubts: Sequence[str] = (),
) -> dict[str, Any]:
    """The fields of a `PairedStatus`. Any holdup forbids a stop. The rest are about the results' origin."""
    reasons = held_up([*holdups, *slips(instance)], ruling.passed)
    guarantee = guarantee_of(instance, items.spans, items.total)
    if not ruling.passed:
        reasons.append(ruling.reason)
    instance.notes += tuple(notes_on_ranges(instance, items.spans, items.total))
    return {
        "instance": instance,
        "stop": not reasons,
        "_answers": ruling.answer,
        "evidence": ruling.evidence,
        "threshold": ruling.threshold,
        "guarantee": "approximate" if doubts and guarantee == "proven" else guarantee,
        "assumptions": (*assumptions, *assumptions_of(instance, items.spans, items.total)),
        "delta": race.delta,
        "threshold_name": "proven",
        "counts": checks.frozen(race.done),
        "means": checks.frozen(np.array([grid.means() for grid in items.grids]) * instance._measures.signs + 0.0),
        "bottleneck": ruling.bottleneck,
        "doubts": (*doubts, *doubts_of(instance, items.spans, items.total)),
        "_reasons": tuple(reasons),
        "_forecast": None,
        "_test": race.test,
        "total_items": items.total,
        "standings": tuple(standings_of(instance, ruling, task, not reasons) for task in range(len(instance.tasks))),
    }
