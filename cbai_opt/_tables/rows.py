"""A table's rows as checked columns in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from .. import _checks as checks
from .._checks import Flags, Floats, Integers
from .._errors import InputError
from .aggregates import at_the_ends, check_sizes, means_and_scatters, rounding_of
from .columns import Column
from .notes import notes_on_columns
from .periods import Periods, periods_of
from .readers.labels import Coded, as_names, checked_ids, joined
from .readers.source import Source
from .schema import Recipe


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows that have an arm and a task, in the table's order."""

    arms: list[str]
    tasks: list[str]
    flat_arms: Integers  # Each row's flat (task, arm) index.
    columns: dict[str, Column]
    values: dict[str, Floats]  # By column. NaN is a blank. A row of aggregates holds its means.
    sizes: Floats | None  # How many observations each row stands for, if that is not 1.
    notes: list[str]
    holdups: list[str] = field(default_factory=list)  # Why no stop may rest on these rows.
    scatters: dict[str, Floats] = field(default_factory=dict)  # Each row's sum of squares around its mean, if given.
    rounding: dict[str, float] = field(default_factory=dict)  # By column of rounded means: how far they may be off.
    units: Integers | None = None
    periods: Periods | None = None
    items: Integers | None = None
    others: dict[str, Coded] = field(default_factory=dict)  # Columns outside the question, if they were asked for.

    def only(self, kept: Flags) -> Self:
        return self if kept.all() else self.at(kept)

    def at(self, rows: Flags | Integers) -> Self:
        return replace(
            self,
            flat_arms=self.flat_arms[rows],
            values={name: values[rows] for name, values in self.values.items()},
            scatters={name: scatters[rows] for name, scatters in self.scatters.items()},
            sizes=None if self.sizes is None else self.sizes[rows],
            units=None if self.units is None else self.units[rows],
            periods=None if self.periods is None else self.periods._replace(codes=self.periods.codes[rows]),
            items=None if self.items is None else self.items[rows],
            others={name: (codes[rows], names) for name, (codes, names) in self.others.items()},
        )

    def at_the_ends(self) -> tuple[Self, Flags]:
        """Aggregates of one metric as rows at the two ends of its range, and which of them rounding may have moved."""
        assert self.sizes is not None
        ((name, means),) = self.values.items()
        low, high = ends = self.columns[name].stated_ends
        by_kind = at_the_ends(means, self.sizes, ends, self.rounding.get(name, 0.0))
        sizes = np.concatenate([*by_kind, np.isnan(means) * self.sizes])
        values = np.repeat([high, low, high, low, np.nan], len(means))
        rows = replace(self, flat_arms=np.tile(self.flat_arms, 5), values={name: values}, sizes=sizes)
        return rows.only(sizes > 0), np.repeat([False, False, True, True, False], len(means))[sizes > 0]


def read_rows(source: Source, recipe: Recipe, others: Sequence[str] = ()) -> Rows:
    """Every row that has an arm and a task, blanks included. `others` are further columns to read as labels."""
    labels, averaged = [*recipe.key_columns, *others], recipe.averaged_columns
    names = [*recipe.columns, *recipe.squares.values(), *recipe.variances.values()]
    if recipe.size is not None:
        names.append(recipe.size)
    infinite = [name for name, column in recipe.columns.items() if column.cap is not None or name not in averaged]
    unordered = set(labels) - {*recipe.keys["arm"], *recipe.keys.get("task", ())}
    by_day = recipe.keys.get("period", ())
    codes, numbers, _ = source.read(labels, names, infinite=infinite, unordered=unordered, by_day=by_day)
    by_column, read = dict(zip(labels, codes, strict=True)), dict(zip(names, numbers.T, strict=True))
    by_column |= {column: as_names(by_column[column]) for column in by_column.keys() - unordered}
    coded = {option: joined([by_column[column] for column in columns]) for option, columns in recipe.keys.items()}
    flat_arms, arms, tasks = flat_arms_of(coded, recipe)
    kept = flat_arms >= 0
    notes = notes_on_columns(source, [*recipe.key_columns, *names], recipe)
    notes += note_on_unlabelled(int((~kept & ~np.isnan(numbers).all(axis=1)).sum()), recipe)

    holdups = []
    if "unit" in coded:
        ids, twins = checked_ids(coded["unit"])
        coded["unit"] = ids, coded["unit"][1]
        holdups += [] if twins is None else [twin_ids(recipe, *twins)]
    for option in ("unit", "period", "item"):
        if option in coded and (lacking := kept & (coded[option][0] < 0)).any():
            raise InputError(blank_label(option, recipe, source.locate(int(lacking.argmax()))))

    values = {name: read[name] for name in recipe.columns}
    scatters, rounding = dict[str, Floats](), dict[str, float]()
    sizes = None if recipe.size is None else read[recipe.size]
    if sizes is not None:
        check_sizes(source, recipe, read, kept)
    if recipe.holds_aggregates:
        for name in recipe.metric_columns:
            half = rounding_of(read[name][kept]) if recipe.size_option == "means_of" else 0.0
            values[name], scatter = means_and_scatters(source, recipe, name, read, kept, half)
            scatters |= {} if scatter is None else {name: scatter}
            rounding |= {name: half} if half else {}
    if sizes is not None:
        kept &= sizes > 0
    for name, column in recipe.columns.items():
        limits = [statement.limit for statement in recipe.asked.statements if statement.column == name]
        _prepare(source, column, values[name], kept, recipe.meanings.get(name), None if name in averaged else limits)
    rows = Rows(
        arms,
        tasks,
        flat_arms,
        {name: recipe.typed(name, source.is_boolean(name)) for name in recipe.columns},
        values,
        sizes,
        notes,
        holdups,
        scatters,
        rounding,
        units=coded["unit"][0] if "unit" in coded else None,
        periods=periods_of(coded["period"]) if "period" in coded else None,
        items=coded["item"][0] if "item" in coded else None,
        others={name: by_column[name] for name in others},
    )
    _check_denominators(source, recipe, rows, kept)
    return rows.only(kept)


def twin_ids(recipe: Recipe, first: str, second: str) -> str:
    return (
        f'the ids "{first}" and "{second}" in {recipe.labels["unit"]} differ only in letter case, so one unit may '
        "count as two: spell them alike if they are one, and else give the units numbers"
    )


def note_on_unlabelled(count: int, recipe: Recipe) -> list[str]:
    columns = [recipe.labels[option] for option in ("arm", "task") if option in recipe.labels]
    return [f"{count:,} rows with a blank {' or '.join(columns)} were left out."] if count else []


def blank_label(option: str, recipe: Recipe, place: str) -> str:
    return (
        f"The {option} is blank (column {recipe.labels[option]!r}, {place}). Give every row its {option}, or remove "
        f"the rows that have none.{' A word such as NULL is no id.' if option == 'unit' else ''}"
    )


def no_value(source: Source, column: str) -> str:
    return f"{source.place} has no row with a value in {column!r} and an arm. Check those columns."


def zero_denominator(metric: str, column: str, arm: str, place: str) -> str:
    return (
        f'The denominator of {metric} sums to zero in the arm "{arm}" (column {column!r}, {place}), so it has no '
        f"ratio. Add rows of it with some {column}, or remove the arm."
    )


def flat_arms_of(coded: dict[str, Coded], recipe: Recipe) -> tuple[Integers, list[str], list[str]]:
    """Each row's flat (task, arm) index, which is -1 if either is blank; and the names of the arms and tasks."""
    arm_of, arms = coded["arm"]
    task_of, tasks = coded.get("task", (np.zeros(1, np.int64), ["1"]))
    metrics = len(recipe.asked.goals) + len(recipe.asked.statements)
    checks.within_limit("arms", len(arms))
    checks.within_limit("tasks", len(tasks))
    checks.within_limit("means (tasks x arms x metrics)", len(tasks) * len(arms) * metrics)
    return np.where((arm_of >= 0) & (task_of >= 0), task_of * len(arms) + arm_of, -1), arms, tasks


def _prepare(
    source: Source,
    column: Column,
    values: Floats,
    kept: Flags,
    meaning: float | None,
    quantile_limits: Sequence[float] | None,
) -> None:
    """Fill in, cap and check a column's values, in place. `quantile_limits` is None if its mean is needed."""
    if meaning is not None:
        column.check_meaning(meaning)
        values[np.isnan(values)] = meaning
    if column.cap is not None:
        np.minimum(values, column.cap, out=values)
    if np.isnan(values[kept]).all():
        raise InputError(no_value(source, column.name))
    infinite = np.isinf(values)
    source.require(~kept | ~column.excludes(values), values, column.name, f"{column.range_remedy}, or mend that row.")
    if quantile_limits is None:
        source.require(~infinite, values, column.name, "Give a finite number.")
    elif infinite.any():  # Only its side of each limit matters, so any value beyond all the others will do.
        finite = np.append(values[np.isfinite(values)], quantile_limits)
        np.clip(values, np.nextafter(finite.min(), -np.inf), np.nextafter(finite.max(), np.inf), out=values)


def _check_denominators(source: Source, recipe: Recipe, rows: Rows, kept: Flags) -> None:
    """Refuse a negative denominator in any kept row, and an arm whose denominators sum to zero."""
    size = len(rows.tasks) * len(rows.arms)
    for name, formula in recipe.formulas.items():
        if formula.denominator is None:
            continue
        below = rows.values[formula.denominator]
        source.require(~kept | ~(below < 0), below, formula.denominator, f"The denominator of {name} is 0 or more.")
        recorded = kept & ~np.isnan(below + rows.values[formula.column])
        flat_arms = rows.flat_arms[recorded]
        is_zero = (np.bincount(flat_arms, below[recorded], size) == 0) & (np.bincount(flat_arms, minlength=size) > 0)
        if is_zero.any():
            flat_arm = int(is_zero.argmax())
            place = f"from {source.locate(int((rows.flat_arms == flat_arm).argmax()))}"
            raise InputError(zero_denominator(name, formula.denominator, rows.arms[flat_arm % len(rows.arms)], place))
