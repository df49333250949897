"""What a plan knows of the control: from a pilot's rows, or from a mean and an sd."""

from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from ..._checks import Flags, Floats
from ..._errors import InputError, flag
from ..._models.asymptotic import ASYMPTOTIC
from ..._ranges import OF_AN_EVENT, Range
from ..._stopping.data.moments.estimates import means_of, thinned_spreads
from ..._tables.asking import Asked
from ..._tables.estimators.units import correlations_of
from ..._tables.logs.moment_log import MomentLog
from ..._tables.names import arm_named
from ..._tables.opening import open_table
from ..._tables.options import TableOptions
from ..._tables.reading import read
from ..._tables.refusals import needing_large_samples


class Pilot(NamedTuple):
    """The question, and one sample of each of its metrics, of which the objective is the first."""

    asked: Asked  # A percentile has become a limit on the mean of its event.
    names: list[str]
    means: Floats
    variances: Floats
    skews: Floats
    correlations: Floats
    ranges: list[Range]
    are_rates: Flags
    is_final: bool = True  # Its units do not go on gaining rows.


def pilot_of_figures(mean: float, sd: float | None, options: dict[str, Any]) -> Pilot:
    """Without an sd the metric is a rate, whose spread follows from its mean."""
    asked = Asked.of(cast(TableOptions, options))
    means, variances, skews = np.array([[mean], [(sd or 0.0) ** 2], [0.0]])
    own_range = OF_AN_EVENT if sd is None else Range()
    return Pilot(asked, asked.columns, means, variances, skews, np.eye(1), [own_range], np.array([sd is None]))


def _own_arm(log: MomentLog, control: str | None) -> int:
    arms = log.observations.arms
    name = arms[0] if len(arms) == 1 else arm_named(control, arms)
    if name is None:
        raise InputError(
            f"A pilot is one arm's rows from before the test, and the column {log.schema.labels['arm']!r} has "
            f"{len(arms):,} arms. Name the one to plan from with --control (control= in Python)."
        )
    return list(arms).index(name)


def _on_events(asked: Asked, keys: dict[tuple[str, float, bool], str]) -> Asked:
    statements = [
        each
        if each.level is None
        else each._replace(
            column=keys[each.column, each.limit, each.at_most], level=None, limit=each.level, at_most=not each.at_most
        )
        for each in asked.statements
    ]
    return replace(asked, statements=tuple(statements))


def pilot_of_table(table: Any, options: dict[str, Any]) -> Pilot:
    opened = open_table(table, cast(TableOptions, options | {"model": ASYMPTOTIC}))
    # A covariate helps a fixed limit by less than it does a comparison, so that is planned without it.
    measures = tuple(each if each.is_compared else replace(each, covariate=None) for each in opened.schema.measures)
    log = cast(MomentLog, read(opened.source, replace(opened.schema, measures=measures), together=True))
    log.check()
    schema, arm, names = log.schema, _own_arm(log, opened.asked.control), [each.key for each in measures]
    for name in schema.untestable:
        raise InputError(
            f"Sums of {name} do not show how it varies. Give {flag('--range', name, '0:1')}, or --squares."
        )
    for name in log.blank_columns(dropped=False):
        raise InputError(
            f"The pilot has blanks in {name!r}, which a test would count against its answer. Say what they mean, as in "
            f"{flag('--missing', name, '0')} or {flag('--missing', name, 'drop')} (missing= in Python)."
        )

    estimated = log.estimates_from(log.summary)
    means, variances, skews = (each[0, arm] for each in (means_of(estimated), *thinned_spreads(estimated, log.counts)))
    for number in np.flatnonzero(~(variances > 0)):
        raise InputError(
            f"{names[number]} does not vary in the pilot, where it is always {means[number]:g}, so its noise is not "
            "known. Give a longer pilot, in which it varies, or leave it out of the question."
        )
    complete, _ = log.summable.of_complete_rows(log.covariate_means)
    used = [each.compared_by_period or each.overall for each in log.estimates_from(complete)]
    ranges = [schema.range_of(each) for each in measures]
    is_plain = not needing_large_samples(schema) and not log.blank_columns(dropped=True)
    events = {(name, event.limit, event.at_most): key for key, (name, event) in schema.events.items()}
    return Pilot(
        _on_events(opened.asked, events),
        names,
        means,
        variances,
        skews,
        correlations_of(complete, used)[0, arm],
        ranges,
        np.array([is_plain and own.is_binary and own.ends == (0, 1) for own in ranges]),
        log.units_are_final,
    )
