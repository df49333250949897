"""A sweep as a table, and as CSV."""

import csv
import io
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._checks import Floats
from .._display import Table
from .._problem import Problem
from .arms import cell_labels

Grids = Mapping[str, Sequence[Any]]


def answer_key(problem: Problem) -> str:
    return "best_arms" if problem.question._names_one_arm else "selected"


def _rows(grids: Grids, times: Floats, answers: Sequence[str]) -> Iterator[list[Any]]:
    for point, time, answer in zip(itertools.product(*grids.values()), times.flat, answers, strict=True):
        yield [*point, float(time), answer]


def sweep_table(first: Problem, grids: Grids, times: Floats, answers: Sequence[str]) -> Table:
    """`first` is the first point's problem, and `answers` are in words."""
    return Table([*grids, "H*", first.question._title.lower()], _rows(grids, times, answers))


def _as_text(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def _append_columns(rows: list[list[Any]], values: Floats) -> None:
    for row, own_values in zip(rows, values.reshape(len(rows), -1).tolist(), strict=True):
        row.extend(own_values)


def sweep_csv(
    first: Problem, grids: Grids, times: Floats, answers: Sequence[str], weights: Floats | None, intervals: Floats
) -> str:
    header, rows = [*grids, "characteristic_time", answer_key(first)], list(_rows(grids, times, answers))
    if weights is not None:
        header += [f"weight of {label}" for label in cell_labels(first)]
        _append_columns(rows, weights)
    header += ["certified_low", "certified_high"]
    _append_columns(rows, intervals)
    text = io.StringIO()
    csv.writer(text).writerows([_as_text(value) for value in row] for row in [header, *rows])
    return text.getvalue()
