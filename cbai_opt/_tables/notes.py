"""What there is to say about a table: its blanks, and signs that a row is not one observation of one arm."""

import re
from collections.abc import Sequence

import numpy as np

from .._checks import Integers
from .._errors import InputError, flag
from .names import NULL_WORDS, folded, own_column
from .readers.source import Source
from .schema import Recipe

_MOST_ARMS_LISTED = 8
_TOTALS = {"total", "totals", "grand total", "subtotal", "sum", "all", "overall", "average"}
_UNIT = re.compile(
    r"(user|visitor|customer|client|account|device|session|member|patient|subject|player|anonymous)(_?pseudo)?(_?id)?"
    r"|u?u?id"
)
_COUNT = re.compile(r"n|counts?|freq|frequency|weight|visitors|users|trials|(n|num)_(rows|users|visitors|obs)")


def notes_on_names(arms: Sequence[str], tasks: Sequence[str], periods: Sequence[str] = ()) -> list[str]:
    """Arms, tasks and periods that are probably not what they seem."""
    notes = []
    for names, what in ((arms, "arm"), (tasks, "task"), (periods, "period")):
        first: dict[str, str] = {}
        twins = []
        for name in names:
            key = folded(name).rstrip(".:")
            if first.setdefault(key, name) != name:
                twins.append(f'The {what}s "{first[key]}" and "{name}" are kept apart.')
            elif key in _TOTALS:
                notes.append(f'The {what} "{name}" may be a total of the other rows. If it is, remove its rows.')
            elif key in NULL_WORDS:
                notes.append(f'The {what} "{name}" may be rows whose {what} was not recorded. If it is, remove them.')
        if twins:
            notes.append(f"{twins[0]} If they are one, spell them alike.")
    return notes


def notes_on_columns(source: Source, used: Sequence[str], recipe: Recipe) -> list[str]:
    """Columns outside the question which suggest that rows are not single, independent observations.

    An option is suggested only where it would be taken.
    """
    if "item" in recipe.keys:
        return []
    notes = []
    keys = [folded(name) for name in source.header]
    for name, key in zip(map(str, source.header), keys, strict=True):
        if key in map(folded, used) or keys.count(key) > 1:
            continue
        word = re.sub(r"[ .-]", "_", key)
        if _COUNT.fullmatch(word) and recipe.size is None:
            notes.append(
                f'The column "{name}" may say how many observations a row stands for, but each row counts once. '
                f'If it does, give --repeats "{name}" for equal rows, or --sums-of "{name}" or --means-of "{name}".'
            )
        elif _UNIT.fullmatch(word) and source.has_repeats(name):
            notes.append(
                f'Values of "{name}" repeat. Rows that share one are probably not independent, and then the '
                f'guarantee does not hold. Give --unit "{name}".'
            )
    return notes


def note_on_blanks(column: str, blanks: Integers, totals: Integers, arms: Sequence[str], noun: str) -> str:
    """How many blanks each arm has. `blanks` and `totals` are [task, arm]."""
    blanks, totals = blanks.sum(axis=0), totals.sum(axis=0)
    listed = [f'{blanks[arm]:,} of {totals[arm]:,} {noun} of "{arms[arm]}"' for arm in np.flatnonzero(blanks).tolist()]
    if len(listed) > _MOST_ARMS_LISTED:
        listed[_MOST_ARMS_LISTED:] = [f"and {blanks.sum():,} {noun} in all"]
    return f"{column} is blank in {', '.join(listed)}."


def note_on_rows_left_out(column: str) -> str:
    return (
        "The rows that were left out could change the answer. Say what a blank stands for, as in "
        f"{flag('--missing', own_column(column), '0')} (missing= in Python), or use decide, which reads every "
        "recorded value."
    )


def check_none_drops_out(complete: Integers, arms: Sequence[str], tasks: Sequence[str]) -> None:
    """Refuse an arm or a task that has no complete row. `complete` counts them, by [task, arm]."""
    for what, names, totals in (("arm", arms, complete.sum(axis=0)), ("task", tasks, complete.sum(axis=1))):
        if (totals == 0).any():
            index = int(totals.argmin())
            raise InputError(
                f"Every row of the {what} {names[index]!r} has an empty cell, so it would drop out of the "
                "comparison. Say what a blank means with --missing COLUMN=VALUE (missing= in Python), "
                "or remove its rows."
            )


def advice_on_blanks(unstated: Sequence[str], *, change_the_answer: bool) -> str:
    """For these columns, whose blanks have no stated meaning."""
    effect = "could change the answer" if change_the_answer else "count against the answer"
    names = list(dict.fromkeys(map(own_column, unstated)))
    return (
        f"the blanks in {' and '.join(names)} {effect}: say what they mean, as in {flag('--missing', names[0], '0')}, "
        f"or give {flag('--missing', names[0], 'drop')} if they say nothing about the value"
    )


def assumption_on_dropped(metric: str) -> str:
    return f"a blank {own_column(metric)} says nothing of its value"
