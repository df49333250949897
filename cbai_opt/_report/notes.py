"""What there is to say about a table, beside its result."""

from collections.abc import Sequence

import numpy as np

from .._checks import Integers
from .._errors import flag
from .holdups import differs_when_rerun, units_in_two_arms
from .routine import Routine

_MOST_ARMS_LISTED = 8

FREE_SPLIT = "Batches and forecasts keep to the planned split. H* and simulations are for a split that is free."
UNCHECKED_SPLIT = "The counts are not checked for lost rows. If the split is fixed, give its shares with --split."
STEADY_SPLIT = "Times are for a split that stays the same from one period to the next."
NOT_OVERDISPERSED = "Times are for independent observations, and so are too short for overdispersed ones."
UNCORRELATED = "Sums do not show how the metrics vary together, so they are taken as uncorrelated."
NO_FIXED_OUTCOMES = "An arm's repeats of an item differ, so this benchmark has no fixed outcomes to be exact on."


def check_the_question(slip: str) -> str:
    return f"Check the question: {slip}."


def check_the_log(mismatch: str) -> str:
    return f"Check the log, since {mismatch}."


def relative_limit(
    source: str, column: str, side: str, control: str, times: float, plus: float, now: float | None
) -> str:
    """`side` is one of <, <=, > and >=, and `now` the control's present mean, if it has one."""
    limit = f'the mean of "{control}"'
    if times != 1:
        limit = f"{times:.10g} times {limit}"
    if plus:
        limit += f" {'plus' if plus > 0 else 'minus'} {abs(plus):.10g}"
    if now is not None:
        limit += f", which is now {times * now + plus:.5g}"
    words = {"<": "below", "<=": "of at most", ">": "above", ">=": "of at least"}[side]
    return Routine(f"{source} asks for a mean {column} {words} {limit}.")


# What was read


def _noun(are_rows: bool) -> str:
    return "rows" if are_rows else "observations"


def estimated_from(count: int, left_out: int, are_rows: bool) -> str:
    note = f"Estimated from {count:,} {_noun(are_rows)}"
    return f"{note}; {left_out:,} more were left out for an empty cell." if left_out else Routine(f"{note}.")


def estimated_from_units(units: int, column: str, count: int, are_rows: bool) -> str:
    return Routine(
        f"Estimated from {units:,} units ({column}) among {count:,} {_noun(are_rows)}. A sample is one unit."
    )


def read_items(rows: int, items: int, observations: int) -> str:
    note = f"Read {rows:,} rows, on {items:,} items."
    if observations < rows:
        note += f" An arm's repeats of an item are averaged, which leaves {observations:,} observations."
    return note


def on_noise(metrics: Sequence[str], changes_all: bool) -> str:
    where = "" if changes_all else " for that"
    return f"Only the test for items like these counts{where}, since {differs_when_rerun(metrics)}."


def on_a_ratio(name: str) -> str:
    return f"{name} is a ratio of means, so two arms are compared on it by a large-sample test."


def items_left_out(rows: int) -> str:
    return f"{rows:,} of those rows were left out, for a blank or an item that some arm lacks."


def replayed_benchmark(items: int, arms: int) -> str:
    return (
        f"Each run replays this benchmark of {items:,} items in a new order. A sample is one arm on one item, and "
        f"the full grid has {items * arms:,}."
    )


def days_past_the_horizon(last: str, later: int) -> str:
    return (
        f"The horizon was reached on {last}, so the {later:,} later {'days are' if later > 1 else 'day is'} left out."
    )


def told_past_the_horizon(samples: int) -> str:
    return f"The {samples:,} results that were told after the last look are kept, and do not count."


def reported_only(metrics: Sequence[str], kind: str) -> str:
    return f"Only reported, with {kind} intervals of their own: {', '.join(metrics)}."


def unlabelled(count: int, columns: Sequence[str]) -> str:
    return f"{count:,} rows with a blank {' or '.join(columns)} were left out."


def blanks_by_arm(column: str, blanks: Integers, totals: Integers, arms: Sequence[str], are_rows: bool) -> str:
    """`blanks` and `totals` are [task, arm]."""
    blanks, totals, noun = blanks.sum(axis=0), totals.sum(axis=0), _noun(are_rows)
    listed = [f'{blanks[arm]:,} of {totals[arm]:,} {noun} of "{arms[arm]}"' for arm in np.flatnonzero(blanks).tolist()]
    if len(listed) > _MOST_ARMS_LISTED:
        listed[_MOST_ARMS_LISTED:] = [f"and {blanks.sum():,} {noun} in all"]
    return f"{column} is blank in {', '.join(listed)}."


def rows_left_out_matter(column: str) -> str:
    return (
        "The rows that were left out could change the answer. Say what a blank stands for, as in "
        f"{flag('--missing', column, '0')} (missing= in Python), or use decide, which reads every recorded value."
    )


def capped(name: str, cap: float) -> str:
    return Routine(f"{name} is capped at {cap:g}.")


def sd_is_set(name: str, arms: int, sd: float) -> str:
    return f"{name} does not vary in {arms} of the arms; its sd there is set to {sd:.4g}."


def does_not_vary(name: str) -> str:
    return f"{name} does not vary in some arm. H* takes that as certain, but no test will."


# Units, periods and covariates


def per_row(name: str, unit: str, is_stated: bool) -> str:
    """An arm that changes how many rows a unit has can be better per row, and worse per unit."""
    if is_stated:
        return Routine(f"{name} is a mean per row.")
    return (
        f"{name} is a mean per row, and not per {unit}. Write sum({name}) for each unit's total, or per_row({name}) to "
        "say that rows are meant."
    )


def on_units_in_two_arms(count: int, unit: str, period: str | None) -> str:
    return (
        f"{units_in_two_arms(count, unit, period)}. They are left out of the means shown, and a test gives each to the "
        "arm where it tells most against the answer."
    )


def within_periods(column: str, count: int) -> str:
    return Routine(f"Arms are compared within each {column}, of which there are {count:,}.")


def limits_over_periods(names: Sequence[str]) -> str:
    return Routine(f"A fixed limit on {' or '.join(names)} is about the arm's average over the rows seen.")


def periods_lack_an_order(column: str) -> str:
    return f"The values of {column} show no order in time, so a unit's first period is that of its first row."


def running_totals(rows: int, has_periods: bool) -> str:
    counted = "what each period added counts" if has_periods else "only each arm's latest count"
    return Routine(f"The {rows:,} rows are running totals, so {counted}.")


def adjusted(name: str, covariate: str) -> str:
    return Routine(f"{name} is adjusted for {covariate}.")


def blank_covariate(column: str) -> str:
    return f"A blank {column} counts as the mean of that column."


def skew_is_unchecked(names: Sequence[str]) -> str:
    return Routine(f"The skew of {' and '.join(names)} was not checked, since aggregates have no third moment.")


# Names that may not be what they seem


def kept_apart(what: str, first: str, second: str) -> str:
    return f'The {what}s "{first}" and "{second}" are kept apart. If they are one, spell them alike.'


def may_be_a_total(what: str, name: str) -> str:
    return f'The {what} "{name}" may be a total of the other rows. If it is, remove its rows.'


def may_be_unrecorded(what: str, name: str) -> str:
    return f'The {what} "{name}" may be rows whose {what} was not recorded. If it is, remove them.'
