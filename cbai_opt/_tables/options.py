"""The options that say how to read a table, and what to ask of it.

This is their one declaration. A field of `TableOptions` becomes a keyword of each function that is decorated with
`takes_table_options`, a line of its docstring, and a flag of each command that reads a table. Nothing heavy is
imported here, since --help reads it.
"""

import inspect
import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, NamedTuple, TypeVar

from .._errors import InputError
from .statements import parse_number

QUESTION, COLUMNS, ROWS = "The question", "What the columns hold", "What a row is"
DROP = "drop"

Function = TypeVar("Function", bound=Callable[..., Any])
Reader = Callable[[str, str], Any]  # From a flag's text, and its place for an error, to the value.


class Flag(NamedTuple):
    """How an option is described, and how it is typed on the command line."""

    metavar: str  # With "=" in it, as in COLUMN=VALUE, the option is a dict. If empty, the flag is a switch.
    group: str  # Its heading in --help.
    about: str
    read: Reader | None = None  # By default the value is the text itself.
    repeatable: bool = False  # The option is a list.
    spelling: str | None = None  # By default the flag is the option's name, with hyphens.


def _option(flag: Flag, default: Any = None) -> Any:
    return field(default=default, metadata={"flag": flag})


def _read_range(text: str, place: str) -> tuple[float, float]:
    if text.count(":") != 1:
        raise InputError(f"{place} is not a range. Write COLUMN=LOW:HIGH.")
    low, high = text.split(":")
    is_open = [end.strip().lower() in ("", infinity) for end, infinity in ((low, "-inf"), (high, "inf"))]
    return -math.inf if is_open[0] else parse_number(low, place), math.inf if is_open[1] else parse_number(high, place)


def _read_meaning(text: str, place: str) -> float | str:
    return DROP if text.strip().lower() == DROP else parse_number(text, place)


def _read_count(text: str, place: str) -> int | float:
    number = parse_number(text, place)
    return int(number) if number.is_integer() else number


@dataclass(frozen=True, kw_only=True)
class _LabelOptions:
    arm: str | Sequence[str] = _option(
        Flag("COLUMN", QUESTION, "The column that names the arm, or several that do so together.", repeatable=True),
        default=MISSING,
    )
    task: str | None = _option(Flag("COLUMN", QUESTION, "The column that names the task, if there are several."))


@dataclass(frozen=True, kw_only=True)
class QuestionOptions:
    """What a user asks about some columns, as it was given. `Asked.of` checks it."""

    maximize: str | Sequence[str] | None = _option(
        Flag(
            "COLUMN",
            QUESTION,
            "Seek the greatest mean of this column, or ratio of sums, as in clicks/views. A Pareto set has several.",
            repeatable=True,
        )
    )
    minimize: str | Sequence[str] | None = _option(
        Flag("COLUMN", QUESTION, "Seek the least mean of this column.", repeatable=True)
    )
    subject_to: Sequence[str] = _option(
        Flag(
            "LIMIT",
            QUESTION,
            'Limits, as in "cost <= 0.5", "p95(latency) <= 300", "kept >= control - 1%" or '
            '"failed <= 1.05 * control + 0.001".',
            repeatable=True,
        ),
        default=(),
    )
    find: str = _option(
        Flag(
            "NAME",
            QUESTION,
            "best (the default), top, near-best or pareto; or, with no objective, feasible (all such arms) or any.",
        ),
        default="best",
    )
    count: int | None = _option(Flag("N", QUESTION, "For top: how many arms to choose.", _read_count))
    within: float | None = _option(
        Flag("AMOUNT", QUESTION, "For near-best: how far an arm may trail the best.", parse_number)
    )
    control: str | None = _option(Flag("ARM", QUESTION, "The arm that the others are compared with."))
    margin: float | str | None = _option(
        Flag("AMOUNT", QUESTION, 'Keep the control unless an arm is better by this much, as in 0.005 or "2%".')
    )
    split: Mapping[str, float | str] | None = _option(
        Flag(
            "ARM=SHARE",
            QUESTION,
            "For each arm, its planned, fixed share: the counts are checked, and batches keep to it.",
        )
    )
    tolerances: Mapping[str, float] | None = _option(
        Flag(
            "COLUMN=VALUE",
            QUESTION,
            "For a metric, a difference too small to matter.",
            parse_number,
            spelling="--tolerance",
        )
    )


@dataclass(frozen=True, kw_only=True)
class TableOptions(QuestionOptions, _LabelOptions):
    """What a user said about a table, as it was given. `open_table` checks it against the table."""

    arms: int | None = _option(
        Flag("N", QUESTION, "The most arms that will ever join the log. Give it from the first look.", _read_count)
    )
    model: str | None = _option(
        Flag(
            "NAME",
            COLUMNS,
            "nonparametric (the default), independent, gaussian-known-covariance, gaussian-unknown-covariance, or "
            "asymptotic, which needs no ranges and is the default where another option needs it.",
        )
    )
    ranges: Mapping[str, tuple[float, float]] | None = _option(
        Flag(
            "COLUMN=LOW:HIGH",
            COLUMNS,
            "For a column, the least and the greatest value that it can take.",
            _read_range,
            spelling="--range",
        )
    )
    cap: Mapping[str, float] | None = _option(
        Flag(
            "COLUMN=VALUE",
            COLUMNS,
            "For a column, a value that replaces all greater ones, and so is the upper end of its range.",
            parse_number,
        )
    )
    missing: Mapping[str, float | str] | None = _option(
        Flag(
            "COLUMN=VALUE",
            COLUMNS,
            'For a column, the number that a blank stands for, or "drop" if a blank says nothing about its value.',
            _read_meaning,
        )
    )
    decimal: str | None = _option(Flag("MARK", COLUMNS, 'The decimal mark, "." or ",", where text is ambiguous.'))
    unit: str | None = _option(
        Flag("COLUMN", ROWS, "Rows with one value here are one randomised unit, and sum(COLUMN) is its total.")
    )
    period: str | None = _option(Flag("COLUMN", ROWS, "Arms are compared only within one value of this column."))
    covariate: Mapping[str, str] | None = _option(
        Flag("METRIC=COLUMN", ROWS, "For a metric, a column that was fixed before assignment, to adjust for.")
    )
    repeats: str | None = _option(Flag("COLUMN", ROWS, "Each row stands for this many equal rows."))
    sums_of: str | None = _option(Flag("COLUMN", ROWS, "The metrics are sums over this many observations."))
    means_of: str | None = _option(Flag("COLUMN", ROWS, "The metrics are means over this many observations."))
    squares: Mapping[str, str] | None = _option(
        Flag("METRIC=COLUMN", ROWS, "For such a sum or mean, the sum of its observations' squares.")
    )
    variance: Mapping[str, str] | None = _option(
        Flag("METRIC=COLUMN", ROWS, "Or their sample variance. With neither, the metric needs a range.")
    )
    item: str | Sequence[str] | None = _option(
        Flag("COLUMN", ROWS, "Arms are run on the same items, which this column names, or several.", repeatable=True)
    )
    total_items: int | None = _option(
        Flag("N", ROWS, "The answer is for this benchmark of N items, and not for items like them.", _read_count)
    )
    shuffled: bool = _option(Flag("", ROWS, "The benchmark's items were run in a random order."), default=False)
    epochs: int | None = _option(
        Flag("N", ROWS, "Each arm is run N times on an item, which counts once it has them all.", _read_count)
    )


FLAGS: dict[str, Flag] = {option.name: option.metadata["flag"] for option in fields(TableOptions)}


def table_options(given: Mapping[str, Any], function: Callable[..., Any]) -> TableOptions:
    """The options among a function's keywords. A keyword that is unknown or missing is a TypeError, as usual."""
    try:
        inspect.signature(function).bind(None, **given)
    except TypeError as error:
        raise TypeError(f"{function.__name__}() {error}") from None
    return TableOptions(**given)


def takes_table_options(function: Function) -> Function:
    """Spell out the `**options` of a function of a table, in its signature and in its docstring's `Args:`."""
    signature = inspect.signature(function)
    table, *own, _ = signature.parameters.values()
    shared = inspect.signature(TableOptions).parameters.values()
    function.__signature__ = signature.replace(parameters=[table, *shared, *own])  # type: ignore[attr-defined]
    entries = [
        textwrap.fill(f"{name}: {flag.about}", 100, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for name, flag in FLAGS.items()
    ]
    function.__doc__ = (inspect.getdoc(function) or "").replace("    **options: See TableOptions.", "\n".join(entries))
    return function
