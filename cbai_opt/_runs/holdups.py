"""Why an experiment does not stop, in words that name the remedy."""

from collections.abc import Sequence

import numpy as np

from .._errors import flag
from .._instance import Instance
from .._models.asymptotic import ASYMPTOTIC
from .._sampling.strategy import Strategy
from .._tables.blanks import Blanks
from .._tables.notes import advice_on_blanks
from .._tables.slips import slips
from .._tables.unreached import unreached_metrics
from .look import Look
from .observations import Results


def held_up(holdups: Sequence[str], passed: bool) -> list[str]:
    """Reasons not to stop that more evidence would not mend."""
    return [f"the evidence would suffice, but {holdups[0]}", *holdups[1:]] if passed and holdups else list(holdups)


def reasons_to_go_on(
    instance: Instance, strategy: Strategy, look: Look, results: Results, others: Sequence[str]
) -> list[str]:
    """None if the experiment may stop. What more samples would not mend comes first."""
    reasons = slips(instance) + list(others)
    counts = look.learner.counts.ravel()
    if counts[instance._design.open_cells].all():
        obstacles = instance._model.obstacles(look.learner.kernel, counts)
        if look.passed and not obstacles:
            obstacles = _unreached(instance, look)
        reasons += obstacles
    if look.passed:
        return held_up(reasons, passed=True)
    reasons += _waits(instance, strategy, look, results)
    if look.reason:
        reasons.append(look.reason)
    return reasons + _blanks(instance, results.blanks, change_the_answer=not look.reason)


def metrics_with(instance: Instance, blanks: Blanks, *, dropped: bool) -> list[str]:
    """The names of the metrics that have blanks which are dropped, or else which are of unstated meaning."""
    chosen = np.isnan(blanks.shown).any(axis=0) & (blanks.dropped == dropped)
    return list(dict.fromkeys(instance.metrics[metric] for metric in np.flatnonzero(chosen)))


def _blanks(instance: Instance, blanks: Blanks, change_the_answer: bool) -> list[str]:
    unstated = metrics_with(instance, blanks, dropped=False)
    if not unstated:
        return ["too few rows have a value in every column to show the answer"] if change_the_answer else []
    return [advice_on_blanks(unstated, change_the_answer=change_the_answer)]


def _unreached(instance: Instance, look: Look) -> list[str]:
    return [
        f"the answer would rest on {name} never leaving the range seen so far: "
        f"state its range with {instance._measures.range_options([instance.metrics.index(name)])}"
        for name in unreached_metrics(instance, look.answer, look.learner.kernel)
    ]


def _waits(instance: Instance, strategy: Strategy, look: Look, results: Results) -> list[str]:
    """The means that cannot be tested yet, since their range came from few rows."""
    if look.bottleneck is None or instance.model == ASYMPTOTIC:  # Its tests say why they wait.
        return []
    waits, measures = instance._model.waits(strategy.delta), instance._measures
    fewest = look.learner.counts[instance.available].min()
    if results.blanks:
        fewest = np.where(results.blanks.dropped, results.means()[1][instance.available].min(axis=0), fewest)
    waiting = np.flatnonzero(waits > fewest).tolist()
    if not waiting:
        return []
    reason = (
        f"the range of {measures.listed(waiting)} is taken from the data, where a rare large value may be unseen, so "
        f"an arm's mean counts only from {waits.max():,.0f} rows: state it with {measures.range_options(waiting)}"
    )
    if unbounded := [metric for metric in waiting if not measures.metrics[metric].looks_binary]:
        reason += f", and {flag('--cap', measures.names[unbounded[0]], 'HIGH')} if it has no upper end"
    return [reason]
