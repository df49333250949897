"""The options that say how to read a table, and what to ask of it.

This is their one declaration. A key of `TableOptions` is a keyword of `decide` and `from_data` for type checkers, a
line of their docstrings and of the manual, and a flag of each command that reads a table. Nothing heavy is imported
here, since --help reads it.
"""

import inspect
import math
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, Required, TypedDict, TypeVar, get_args, get_origin, get_type_hints

from .._errors import InputError, flag
from .statements import parse_number

QUESTION, COLUMNS, ROWS = "The question", "What the columns hold", "What a row is"
READINGS = "Second readings"
DROP, ADAPTIVE = "drop", "adaptive"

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
    default: Any = None  # A switch whose default is None also has a flag that begins with --no-.
    word: str | None = None  # It may stand in place of a dict.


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


class _LabelOptions(TypedDict, total=False):
    arm: Required[
        Annotated[
            str | Sequence[str],
            Flag("COLUMN", QUESTION, "The column that names the arm, or several that do so together.", repeatable=True),
        ]
    ]
    task: Annotated[str | None, Flag("COLUMN", QUESTION, "The column that names the task, if there are several.")]


class QuestionOptions(TypedDict, total=False):
    """What a user asks about some columns, as it was given. `Asked.of` checks it."""

    maximize: Annotated[
        str | Sequence[str] | None,
        Flag(
            "COLUMN",
            QUESTION,
            "Seek the greatest mean of this column, or ratio of sums, as in clicks/views. A Pareto set has several.",
            repeatable=True,
        ),
    ]
    minimize: Annotated[
        str | Sequence[str] | None, Flag("COLUMN", QUESTION, "Seek the least mean of this column.", repeatable=True)
    ]
    subject_to: Annotated[
        Sequence[str],
        Flag(
            "LIMIT",
            QUESTION,
            'Limits, as in "cost <= 0.5", "p95(latency) <= 300", "kept >= control - 1%" or '
            '"failed <= 1.05 * control + 0.001".',
            repeatable=True,
            default=(),
        ),
    ]
    given: Annotated[
        str | Sequence[str] | None,
        Flag(
            "SHAPE",
            QUESTION,
            'What is known of the means: unimodal, increasing, decreasing, concave, convex or "lipschitz(SLOPE)". A '
            'column and the arms\' order may be added, as in "increasing(cost): small, medium, large".',
            repeatable=True,
        ),
    ]
    find: Annotated[
        Any,
        Flag(
            "NAME",
            QUESTION,
            "best (the default), top, near-best or pareto; or, with no objective, feasible (all such arms) or any. "
            "In Python it may be a question such as `BestOf`, whose metrics are named as the columns are.",
            default="best",
        ),
    ]
    count: Annotated[int | None, Flag("N", QUESTION, "For top: how many arms to choose.", _read_count)]
    within: Annotated[
        float | None, Flag("AMOUNT", QUESTION, "For near-best: how far an arm may trail the best.", parse_number)
    ]
    control: Annotated[str | None, Flag("ARM", QUESTION, "The arm that the others are compared with.")]
    margin: Annotated[
        float | str | None,
        Flag(
            "AMOUNT",
            QUESTION,
            'Keep the control unless an arm is better by this much, as in 0.005 or "2%". '
            "If it is negative, an arm may be that much worse, and still ship.",
        ),
    ]
    split: Annotated[
        Mapping[str, float | str] | str | None,
        Flag(
            "ARM=SHARE",
            QUESTION,
            "For each arm, its planned, fixed share: the counts are checked, and batches keep to it. With a control, "
            'decide takes them to be equal, unless this is "adaptive".',
            word=ADAPTIVE,
        ),
    ]
    tolerances: Annotated[
        Mapping[str, float] | None,
        Flag(
            "COLUMN=VALUE",
            QUESTION,
            "For a metric, a difference too small to matter.",
            parse_number,
            spelling="--tolerance",
        ),
    ]


class TableOptions(_LabelOptions, QuestionOptions, total=False):
    """The keywords of `decide` and `from_data` that say how to read a table, and what to ask of it.

    Each is also a flag of the commands. Only `arm` is required.

    Examples:
        >>> import cbai_opt as cb
        >>> options: cb.TableOptions = {"arm": "variant", "maximize": "bought", "control": "old"}
        >>> cb.decide({"variant": ["old", "new"] * 40, "bought": [False, True] * 40}, **options).verdict
        'ship'
    """

    arms: Annotated[
        int | None,
        Flag("N", QUESTION, "The most arms that will ever join the log. Give it from the first look.", _read_count),
    ]
    model: Annotated[
        str | None,
        Flag(
            "NAME",
            COLUMNS,
            "nonparametric (the default), independent, gaussian-known-covariance, gaussian-unknown-covariance, or "
            "asymptotic, which needs no ranges and is the default where another option needs it. With item, "
            "gaussian says that the arms' values on an item are jointly Gaussian, and needs no ranges either.",
        ),
    ]
    ranges: Annotated[
        Mapping[str, tuple[float, float]] | None,
        Flag(
            "COLUMN=LOW:HIGH",
            COLUMNS,
            "For a column, the least and the greatest value that it can take.",
            _read_range,
            spelling="--range",
        ),
    ]
    cap: Annotated[
        Mapping[str, float] | None,
        Flag(
            "COLUMN=VALUE",
            COLUMNS,
            "For a column, a value that replaces all greater ones, and so is the upper end of its range.",
            parse_number,
        ),
    ]
    missing: Annotated[
        Mapping[str, float | str] | None,
        Flag(
            "COLUMN=VALUE",
            COLUMNS,
            'For a column, the number that a blank stands for, or "drop" if a blank says nothing about its value.',
            _read_meaning,
        ),
    ]
    decimal: Annotated[str | None, Flag("MARK", COLUMNS, 'The decimal mark, "." or ",", where text is ambiguous.')]
    unit: Annotated[
        str | None,
        Flag(
            "COLUMN",
            ROWS,
            "Rows with one value here are one randomised unit, and sum(COLUMN) is its total. With item, such items are "
            "drawn and tested together.",
        ),
    ]
    period: Annotated[str | None, Flag("COLUMN", ROWS, "Arms are compared only within one value of this column.")]
    covariate: Annotated[
        Mapping[str, str] | None,
        Flag("METRIC=COLUMN", ROWS, "For a metric, a column that was fixed before assignment, to adjust for."),
    ]
    repeats: Annotated[str | None, Flag("COLUMN", ROWS, "Each row stands for this many equal rows.")]
    sums_of: Annotated[str | None, Flag("COLUMN", ROWS, "The metrics are sums over this many observations.")]
    means_of: Annotated[str | None, Flag("COLUMN", ROWS, "The metrics are means over this many observations.")]
    squares: Annotated[
        Mapping[str, str] | None,
        Flag("METRIC=COLUMN", ROWS, "For such a sum or mean, the sum of its observations' squares."),
    ]
    variance: Annotated[
        Mapping[str, str] | None,
        Flag("METRIC=COLUMN", ROWS, "Or their sample variance. With neither, the metric needs a range."),
    ]
    cumulative: Annotated[
        bool | None, Flag("", ROWS, "Whether the sums or means are running totals, which include the earlier ones.")
    ]
    overdispersed: Annotated[
        bool | None,
        Flag("", ROWS, "Whether the arms' differences vary between periods, or else rows of sums, beyond chance."),
    ]
    item: Annotated[
        str | Sequence[str] | None,
        Flag("COLUMN", ROWS, "Arms are run on the same items, which this column names, or several.", repeatable=True),
    ]
    total_items: Annotated[
        int | None,
        Flag("N", ROWS, "The answer is for this benchmark of N items, and not for items like them.", _read_count),
    ]
    shuffled: Annotated[bool, Flag("", ROWS, "The benchmark's items were run in a random order.", default=False)]
    epochs: Annotated[
        int | None,
        Flag("N", ROWS, "Each arm is run N times on an item, which counts once it has them all.", _read_count),
    ]
    time: Annotated[
        str | None,
        Flag(
            "COLUMN",
            READINGS,
            "The column of days or times, which gives decide a history. Without it, readings use any that holds dates.",
        ),
    ]
    ignore: Annotated[
        str | Sequence[str],
        Flag("COLUMN", READINGS, "No stop is checked against what this column shows.", repeatable=True, default=()),
    ]


_HINTS = get_type_hints(TableOptions, include_extras=True)
_ANNOTATED = {name: get_args(hint)[0] if get_origin(hint) is Required else hint for name, hint in _HINTS.items()}
FLAGS: dict[str, Flag] = {name: get_args(hint)[1] for name, hint in _ANNOTATED.items()}
# A plan is for the best arm in one task, on independent samples.
NOT_OF_A_PLAN = frozenset(
    {"task", "given", "find", "count", "within", "arms", "overdispersed", "item", "total_items", "shuffled", "epochs"}
)


def flag_of(name: str) -> str:
    return FLAGS[name].spelling or f"--{name.replace('_', '-')}"


def as_flags(options: Mapping[str, Any]) -> list[str]:
    """As a user would type them."""

    def text(value: Any) -> str:
        return ":".join(f"{end:.12g}" for end in value) if isinstance(value, tuple | list) else str(value)

    flags = []
    for name, value in options.items():
        if isinstance(value, bool):
            flags.append(flag_of(name) if value else f"--no-{name}")
        elif isinstance(value, Mapping):
            flags += [flag(flag_of(name), str(key), text(each)) for key, each in value.items()]
        else:
            flags += [
                flag(flag_of(name), str(each)) for each in (value if isinstance(value, list | tuple) else [value])
            ]
    return flags


def check_keywords(options: Mapping[str, Any], function: Callable[..., Any]) -> None:
    """A keyword that is unknown or missing is a TypeError, as usual."""
    try:
        inspect.signature(function).bind(None, **options)
    except TypeError as error:
        raise TypeError(f"{function.__name__}() {error}") from None


def takes_table_options(function: Function) -> Function:
    """Spell out `**options` for `help` and for notebooks, which do not unpack a TypedDict as type checkers do."""
    signature = inspect.signature(function)
    table, *own, _ = signature.parameters.values()
    shared, entries = [], []
    for name, option in FLAGS.items():
        default = inspect.Parameter.empty if name in TableOptions.__required_keys__ else option.default
        annotation = get_args(_ANNOTATED[name])[0]
        shared.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation))
        entries.append(textwrap.fill(f"{name}: {option.about}", 100, initial_indent=" " * 4, subsequent_indent=" " * 8))
    function.__signature__ = signature.replace(parameters=[table, *shared, *own])  # type: ignore[attr-defined]
    function.__doc__ = re.sub(r" {4}\*\*options: .*", lambda _: "\n".join(entries), inspect.getdoc(function) or "")
    return function
