"""`decide`: whether a log suffices to stop, and if not, where the next samples go."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from .. import _checks as checks
from .._checks import Flags, Integers
from .._instance import Instance
from .._sampling.allocation import FIRST_SAMPLES
from .._sampling.strategy import Threshold
from .._tables.aggregates import advice_on_rounding
from .._tables.dataset import Dataset
from .._tables.items.log import ItemLog
from .._tables.logs.log import Log
from .._tables.options import table_options, takes_table_options
from .experiment import Experiment
from .from_data import read_table
from .status import Status
from .summarised import Summarised


@dataclass(frozen=True, repr=False, eq=False)
class Decision(Status):
    """A status, and where the next samples go."""

    _ask: Callable[[], Integers] | None

    @cached_property
    def next(self) -> Integers:
        """The next batch as counts [task, arm], which are zero at a stop. It is computed when it is first read."""
        if self.stop or self._ask is None:
            return np.zeros(self.counts.shape, np.int64)
        return self._ask()

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"next": self.next, "_ask": None}

    def _count_columns(self) -> dict[str, Integers]:
        columns = super()._count_columns()
        return columns if self.stop else columns | {"next batch": self.next}

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"next": self.next.tolist()}


@takes_table_options
def decide(
    table: Any,
    *,
    delta: float = 0.05,
    threshold: Threshold = "proven",
    next: int = 100,
    skip_absent: bool = False,
    expect: float | None = None,
    **options: Any,
) -> Decision:
    """Whether the observations so far suffice to stop, and if not, where the next ones should go.

    Each column's mean uses every row that records it. A blank counts as the value that is least favourable to the
    answer, unless `missing` says what it means.

    Args:
        table: Every observation so far, one a row, in any form that `from_data` takes.
        **options: See TableOptions.
        delta: The chance of a wrong answer that is allowed.
        threshold: "proven"; "proven-1", for a log that was begun under that test; or the unproven "heuristic".
        next: The size of the next batch.
        skip_absent: Whether a task really lacks the arms that it has no rows of.
        expect: The objective's gap that the test was planned for, before any data. Give the same at every look.

    Examples:
        >>> import cbai_opt as cb
        >>> log = {"variant": ["old", "new"] * 30, "bought": [False, True] * 29 + [None, True]}
        >>> decision = cb.decide(log, arm="variant", maximize="bought")
        >>> decision.stop, decision.best_arms, decision.guarantee
        (True, ('new',), 'proven')
    """
    size = checks.whole_number(next, "next", at_least=0)
    checks.within_limit("samples in a batch", size)
    data = read_table(table, table_options(options, decide))
    if isinstance(data, ItemLog):
        from .paired.decide import decide_on_items

        holdups = partial(_holdups, data.counts, is_proven=True, skip_absent=skip_absent)
        decision: Decision = decide_on_items(data, delta, size, threshold, expect, holdups)
    elif isinstance(data, Log):
        sums = Summarised(data, delta, threshold, expect)
        status = sums.status(holdups=list(_holdups(data.counts, sums.instance, True, skip_absent)))
        decision = Decision(**vars(status), _ask=partial(sums.ask, size))
    else:
        decision = _decide_on_rows(data, size, skip_absent, delta=delta, threshold=threshold, expect=expect)
    return replace(decision, assumptions=(*decision.assumptions, _assumption_on_arms(decision.instance)))


def _decide_on_rows(data: Dataset, size: int, skip_absent: bool, **settings: Any) -> Decision:
    instance = data.with_stand_ins().estimate()
    values, dropped = data.values[:, data.columns_of(instance.metrics)], data.dropped(instance.metrics)

    def decision_on(rows: Flags | slice, dropped: Sequence[bool], in_doubt: Flags | None) -> Decision:
        experiment = Experiment(instance, **settings)
        experiment.instance.notes = instance.notes
        repeats = None if data.repeats is None else data.repeats[rows]
        experiment._results.add(data.flat_arms[rows], values[rows], dropped=dropped, repeats=repeats, in_doubt=in_doubt)
        status = experiment._status(list(_holdups(data.counts, instance, experiment._strategy.is_proven, skip_absent)))
        return Decision(**vars(status), _ask=partial(experiment.ask, size))

    as_shown = decision_on(slice(None), dropped, None)
    if data.is_rounded is None or not data.is_rounded.any():
        return as_shown
    # What rounding may have moved is a blank of unstated meaning, so the blanks that say nothing leave first.
    kept = ~(np.isnan(values[:, 0]) & dropped[0])
    tested = decision_on(kept, [False] * len(dropped), data.is_rounded[kept])
    if as_shown.stop and tested.stop:
        return replace(tested, counts=as_shown.counts, assumptions=as_shown.assumptions)
    reasons = (advice_on_rounding(data.rounding),) if as_shown.stop else as_shown._reasons
    test = {key: getattr(tested, key) for key in ("evidence", "threshold", "_test")}
    return replace(as_shown, stop=False, _reasons=reasons, **test)


def _assumption_on_arms(instance: Instance) -> str:
    """Each arm that joins a log would spend delta again, unless it was paid for from the start."""
    most, tasks = instance._inquiry.question._most_arms, ", and no task," if len(instance.tasks) > 1 else ""
    if most is None:
        return f"no arm{tasks} joins after the first look (if arms may, give --arms N from the start)"
    return f"no arm beyond {most:,}{tasks} ever joins, and that number was fixed before the first look"


def _holdups(counts: Integers, instance: Instance, is_proven: bool, skip_absent: bool) -> Iterator[str]:
    """Reasons not to stop that come from not knowing which arms the log ought to have."""
    arms = instance.available.sum(axis=1).max()
    where = "each task has" if len(instance.tasks) > 1 else "the log has"
    if arms == 1 and (not instance.constraints or counts.max() == 1 or instance._control is not None):
        yield f"there is nothing to compare, since {where} only one arm: add the others' rows, or check --arm"
    elif not instance.constraints and arms <= instance._inquiry.question._settings().get("count", 0):
        yield f"there is nothing to compare, since {where} no more arms than --count: add the others' rows, or lower it"
    absent = ~instance.available & ~np.isin(instance.arms, instance._unserved)  # The split's check names the others.
    if not skip_absent and absent.any():
        task, arm = np.argwhere(absent)[0]
        yield (
            f'arm "{instance.arms[arm]}" has no rows{instance._design.in_task(task)}: add some, or pass '
            "--skip-absent if it really is not in the test there"
        )
    if not is_proven and counts[instance.available].min() < FIRST_SAMPLES:
        yield f"the heuristic threshold is not trusted until each arm has {FIRST_SAMPLES} rows"
