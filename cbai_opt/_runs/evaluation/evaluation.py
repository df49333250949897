"""What `evaluate` returns."""

from dataclasses import dataclass, field
from typing import Any

from ..._display import figure
from ..._instance import Instance
from ..._shared_items.design import SharedItems
from ..paired.status import PairedStatus, status_fields
from .results import Results


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(PairedStatus):
    """A status, with the `evaluations` made so far and what they `spent`. Both count those of the log,
    and `from_log` is how many evaluations came from there.

    `spent` is in the metric `cost` or, if that is None, in evaluations.
    """

    evaluations: int = field(kw_only=True)
    from_log: int = field(kw_only=True)
    spent: float = field(kw_only=True)
    cost: str | None = field(kw_only=True)

    def _cost_in_words(self) -> str:
        text = super()._cost_in_words()
        if self.from_log:
            text += f" ({self.from_log:,} came from the log)"
        return text if self.cost is None else f"{text}; they spent {figure(self.spent)} in {self.cost}"

    @property
    def _shows_intervals(self) -> bool:
        return super()._shows_intervals or not self.stop

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {key: getattr(self, key) for key in ("evaluations", "from_log", "spent", "cost")}


def evaluation_of(instance: Instance, results: Results, budget: float) -> Evaluation:
    race, holdups = results.race, []
    items = instance._design.items = SharedItems(race.grids, results.spans, race.total)
    ruling = race.look()
    if race.needs(ruling):
        holdups.append(f"the budget of {figure(budget)} is spent: raise it and, with a log, the same call goes on")
    elif not ruling.passed and race.total is None:
        holdups.append("the items have run out: give more, give a tolerance, or ask about this benchmark alone")
    fields = status_fields(
        instance, items, race, ruling, holdups, ["no arm is added to the log after a look at its results"]
    )
    spent = results.evaluations if results.cost is None else results.spent
    return Evaluation(
        **fields, evaluations=results.evaluations, from_log=results.from_log, spent=spent, cost=results.cost
    )
