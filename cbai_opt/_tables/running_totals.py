"""Sums that include the earlier ones. A *snapshot* is an arm's totals at one time."""

from dataclasses import replace

import numpy as np

from .._checks import Flags, Floats, Integers
from .._errors import InputError, flag
from .aggregates import scatters_of, spreads_from
from .grouping import first_rows, means_by, numbered
from .observations import Observations, joined_observations
from .periods import periods_of
from .schema import Schema

_ROUNDING = 1e-6  # The share of a total that it may be off by, as exports round.


def _days(rows: Observations) -> Integers | None:
    """Each row's day, if the table has a time whose order is known."""
    times = [periods_of(coded) for coded in rows.others.values()]
    return times[0].codes if times and times[0].are_in_order else None


def earlier(snapshots: Observations, values: Floats) -> Floats:
    """For each snapshot, the value of its arm's one before, or else 0."""
    is_first = np.diff(snapshots.flat_arms, prepend=-1) != 0
    return np.where(is_first, 0.0, np.roll(values, 1))


def in_order(rows: Observations) -> Observations:
    """By arm, from the earliest to the latest. Without a time, the table may begin with either."""
    if (days := _days(rows)) is not None:
        return rows.at(np.lexsort([rows.weights, days, rows.flat_arms]))
    by_arm = [own if rows.weights[own[0]] <= rows.weights[own[-1]] else own[::-1] for own in filter(len, rows.by_arm())]
    return rows.at(np.concatenate(by_arm))


def _shrinks(snapshots: Observations) -> Flags:
    return snapshots.weights < earlier(snapshots, snapshots.weights)


def only_grow(snapshots: Observations, schema: Schema) -> bool:
    """Whether no count falls, and no total of a column that is never negative."""
    if _shrinks(snapshots).any():
        return False
    for name in schema.metric_columns:
        own = snapshots.only(snapshots.recording([name]))
        totals, off = own.values[name] * own.weights, 2 * own.rounding.get(name, 0.0) * own.weights
        if schema.columns[name].range.least >= 0 and (totals + off < (1 - _ROUNDING) * earlier(own, totals)).any():
            return False
    return True


def summed_by_time(rows: Observations, schema: Schema) -> Observations:
    """An arm's rows of one time, such as those of its countries, as one."""
    groups = numbered(rows.flat_arms, *(codes for codes, _ in rows.others.values()))
    firsts, values = first_rows(groups), {}
    sizes = np.bincount(groups, rows.weights).astype(float)
    for name in schema.metric_columns:
        values[name] = means = means_by(groups, len(firsts), rows.values[name], rows.weights)
        if name in schema.spreads:
            scatters = scatters_of(schema, name, rows) + rows.weights * (rows.values[name] - means[groups]) ** 2
            summed = np.bincount(groups, scatters).astype(float)
            values[schema.spreads[name]] = spreads_from(schema, name, summed, means, sizes)
    return replace(rows.at(firsts), values=values, sizes=sizes)


def _snapshots_of(rows: Observations, schema: Schema) -> Observations:
    """In order. It is an error if some count falls, or if an arm's rows of one time may follow one another."""
    snapshots = in_order(summed_by_time(rows, schema) if rows.others else rows)
    if len(snapshots) < len(rows) and only_grow(in_order(rows), schema):
        raise InputError(
            f"An arm has several running totals for one value of {schema.others[0]!r}, which may be of its segments, "
            "or may follow one another. Add up segments, keep only the last of the others, or name a column of exact "
            f"times with --time. If it is not their time, give {flag('--ignore', schema.others[0])}."
        )
    if (shrinks := _shrinks(snapshots)).any():
        arm = rows.arms[snapshots.flat_arms[shrinks.argmax()] % len(rows.arms)]
        remedy = "" if rows.others else "If an arm has several rows at each time, name the times' column with --time. "
        raise InputError(
            f'--cumulative says that the rows are running totals, but the count {schema.size!r} of the arm "{arm}" '
            f"falls. {remedy}If they are none, drop --cumulative."
        )
    return snapshots


def _latest(snapshots: Observations) -> Observations:
    """Of each arm, in each period if there are any."""
    keys = numbered(snapshots.flat_arms, *([] if snapshots.periods is None else [snapshots.periods.codes]))
    return snapshots.only(np.diff(keys, append=-1) != 0)


def _differences(snapshots: Observations, schema: Schema) -> Observations:
    """Each snapshot less the one before. Its count has risen."""
    before, sizes = earlier(snapshots, snapshots.weights), snapshots.weights
    added, values = sizes - before, {}
    widening = (sizes + before) / added  # Of a mean's rounding error.
    for name in schema.metric_columns:
        means, half = snapshots.values[name], snapshots.rounding.get(name, 0.0)
        shift = before * (means - earlier(snapshots, means)) / added
        values[name] = np.clip(means + shift, *schema.columns[name].range.stated_ends)
        is_wrong = np.abs(values[name] - means - shift) > widening * (half + _ROUNDING * np.abs(means))
        if name in schema.spreads:
            scatters = scatters_of(schema, name, snapshots)
            own = scatters - earlier(snapshots, scatters) - shift**2 * added * sizes / np.maximum(before, 1)
            is_wrong |= own < -_ROUNDING * scatters
            values[schema.spreads[name]] = spreads_from(schema, name, np.maximum(own, 0.0), values[name], added)
        if is_wrong.any():
            raise _not_added(snapshots, int(is_wrong.argmax()), name)
    rounding = {name: half * float(widening.max(initial=1)) for name, half in snapshots.rounding.items()}
    return replace(snapshots, values=values, sizes=added, rounding=rounding)


def _not_added(snapshots: Observations, row: int, name: str) -> InputError:
    assert snapshots.periods is not None
    arm = snapshots.arms[snapshots.flat_arms[row] % len(snapshots.arms)]
    period = snapshots.periods.names[snapshots.periods.codes[row]]
    return InputError(
        f'The running total of {name} in the arm "{arm}" changes in "{period}" by what its new observations cannot '
        "explain, so earlier ones have changed. Drop --period, or give each period's own sums."
    )


def increments(rows: Observations, schema: Schema) -> Observations:
    """What each period added to each arm, or else its latest totals. Whatever came after the last values is blank."""
    if not len(rows):
        return rows
    snapshots = _snapshots_of(rows, schema)
    whole = _latest(snapshots.only(snapshots.recording(schema.metric_columns)))
    recorded = _differences(whole.only(whole.weights > earlier(whole, whole.weights)), schema)

    last = snapshots.only(np.diff(snapshots.flat_arms, append=-1) != 0)
    later = last.weights - recorded.count().ravel()[last.flat_arms]
    blanks = dict.fromkeys(recorded.values, np.full(len(last), np.nan))
    rest = replace(last, values=blanks, sizes=later, rounding={}, unlabelled=0).only(later > 0)
    return joined_observations([recorded, rest])
