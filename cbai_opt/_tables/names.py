"""How the names of columns, arms and tasks are compared."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from .._errors import InputError, choices

MOST_TITLE_LINES = 49
KEY_SEPARATOR = " / "  # Between the parts of a label that several columns make.
UNCAPPED = " (uncapped)"  # After a column's name: that column as its percentile reads it, which no cap applies to.
# A whole number that was stored as a float. Three zeros are left alone, since 1.000 may be a thousand.
WHOLE_FLOAT = r"^(-?[0-9]+)\.(?:0{1,2}|0{4,})$"
NULL_WORDS = ("null", "none", "nan", "na", "n/a", "#n/a", "<na>", "nil", "undefined", "(not set)", "\\n")
_PER_ROW = re.compile(r"\s*per_row\s*\((.*)\)\s*", re.IGNORECASE | re.DOTALL)


def tidied(name: str) -> str:
    """Without outer spaces. An accent is the same whether it is stored with its letter or after it."""
    return unicodedata.normalize("NFC", name).strip()


def label_of(name: str) -> str:
    """The one spelling of an arm, task, unit or item, in which 1.0 is 1."""
    return re.sub(WHOLE_FLOAT, r"\1", tidied(name))


def own_column(metric: str) -> str:
    """The column that a metric is read from, and that options know it by."""
    return metric.removesuffix(UNCAPPED)


def without_per_row(text: str) -> str:
    """per_row(spend) is spend. It only says that the mean over rows is meant."""
    stated = _PER_ROW.fullmatch(text)
    return stated[1].strip(" `'\"") if stated else text


def folded(name: Any) -> str:
    """Column names match regardless of letter case and spacing, so also when a header's cell is wrapped."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def arm_named(name: Any, arms: Sequence[str]) -> str | None:
    """The arm of this very name, or else the only one that has it in another spelling or letter case."""
    label = label_of(str(name))
    matches = [arm for arm in arms if arm == tidied(str(name))] or [arm for arm in arms if label_of(arm) == label]
    matches = matches or [arm for arm in arms if folded(arm) == folded(label)]
    return matches[0] if len(matches) == 1 else None


def find_column(name: str, columns: Sequence[Any], place: str) -> int:
    """The position of a column. Of several that match, such as T and t, it is the one spelled exactly so."""
    matches = [index for index, column in enumerate(columns) if folded(column) == folded(name)]
    exact = [index for index in matches if str(columns[index]).strip() == name.strip()]
    if not matches and own_column(name) != name:
        return find_column(own_column(name), columns, place)
    if not matches:
        raise InputError(f"{place} has no column {name!r}. {choices(name, (str(c).strip() for c in columns))}")
    if len(exact or matches) > 1:
        raise InputError(f"{place} has {len(matches)} columns called {name!r}. Rename all but one.")
    return (exact or matches)[0]


def likeness(cells: Sequence[Any], names: Iterable[str]) -> tuple[int, int]:
    """How much a row looks like the header: how many of the names it lacks, negated, and then its length."""
    lacking = set(map(folded, names)) - set(map(folded, cells))
    return -len(lacking), len(cells)
