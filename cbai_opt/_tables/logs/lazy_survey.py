"""The first query of a lazy frame: its labels, its ranges and its blanks. It also makes the checks of its rows."""

from typing import Any

import narwhals as nw
import numpy as np

from ..._checks import LARGEST_MAGNITUDE, Flags, Floats, Integers
from ..._errors import InputError
from ..columns import range_of
from ..names import NULL_WORDS, WHOLE_FLOAT
from ..periods import periods_of
from ..readers.labels import Coded, as_names, code_labels, spellings_of
from ..readers.source import Source
from ..rows import Rows, blank_label, flat_arms_of, no_value, note_on_unlabelled, twin_ids
from ..schema import Recipe
from .lazy import LazyLog
from .reduction import Survey
from .summary import Blocks

# An id that `label_of` may respell: with white space at an end, a character that NFC may join, or a whole float.
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_JOINING = "\u0300-\u036f\u1100-\u11ff\u3099\u309a"
_UNTIDY = f"^$|^[{_SPACES}]|[{_SPACES}]$|[{_JOINING}]|{WHOLE_FLOAT}"


def _query(log: LazyLog, recipe: Recipe, keys: list[str], more: dict[str, nw.Expr]) -> Any:
    """Some figures of each column, and any `more`, for each combination of the labels."""
    frame, figures = log.frame, {"rows": nw.len(), **more}
    for name, alias in log.aliases.items():
        column = nw.col(alias)
        figures |= {f"count_{alias}": column.count(), f"sum_{alias}": column.sum()}
        figures |= {f"min_{alias}": column.min(), f"max_{alias}": column.max()}
        if name not in log.whole_numbers:  # Its ends alone do not show that it holds only 0 and 1.
            frame = frame.with_columns(((column != 0) & (column != 1)).cast(nw.Int8).alias(f"other_{alias}"))
            figures[f"other_{alias}"] = nw.col(f"other_{alias}").max()
    if "unit" in recipe.labels:
        ids, figures["units"] = nw.col("unit"), nw.col("unit").count()
        if "unit" in log.text_labels:
            signs = {
                "is_untidy": ids.str.contains(_UNTIDY),
                "is_null_word": ids.str.to_lowercase().is_in(list(NULL_WORDS)),
                "has_capitals": ids != ids.str.to_lowercase(),
            }
            frame = frame.with_columns(**{name: sign.cast(nw.Int8) for name, sign in signs.items()})
            figures |= {name: nw.col(name).max() for name in signs}
    return frame.group_by(keys).agg(**figures).collect()


class LazySurvey:
    """A lazy frame has no order, so an error names the arm in place of the row."""

    def __init__(self, log: LazyLog, source: Source, recipe: Recipe, more: dict[str, nw.Expr]) -> None:
        self._log, self._recipe = log, recipe
        self._keys: list[str] = [option for option in ("arm", "task", "period") if option in recipe.labels]
        self.found = found = _query(log, recipe, self._keys, more)
        if not len(found):
            raise InputError(no_value(source, recipe.metric_columns[0]))
        named = [key for key in self._keys if key != "period"]
        self._coded = {key: as_names(code_labels([spellings_of(found[key])], ordered=True)) for key in named}
        self._periods = None
        if "period" in self._keys:
            self._periods = periods_of(code_labels([spellings_of(found["period"], by_day=True)], ordered=False))
            self._coded["period"] = self._periods.codes, list(self._periods.names)
        flat_arms, arms, tasks = flat_arms_of(self._coded, recipe)
        self._kept, self._arms = flat_arms >= 0, arms
        self._flat_arms, self._shape = flat_arms[self._kept], (len(tasks), len(arms))
        self._check_labels()
        ranges, means, blanks = {}, {}, {}
        for name, alias in log.aliases.items():
            counts = self._figure(f"count_{alias}")
            if not counts.any():
                raise InputError(no_value(source, name))
            ends = self._checked_ends(name, alias)
            span = range_of(recipe.typed(name, name in log.booleans), ends)
            if span.binary and name not in log.whole_numbers and np.nanmax(self._figure(f"other_{alias}")) > 0:
                span = range_of(recipe.columns[name], np.append(ends, 0.5))
            ranges[name], blanks[name] = span, self._by_arm(self._figure("rows") - counts)
            means[name] = float(np.nansum(self._figure(f"sum_{alias}")) / counts.sum())
        unlabelled = int(found["rows"].to_numpy()[~self._kept].sum())
        periods = self._coded["period"][1] if "period" in self._coded else [""]
        notes = log.notes + note_on_unlabelled(unlabelled, recipe)
        observations = self._by_arm(self._figure("rows"))
        self.survey = Survey(arms, tasks, periods, observations, ranges, means, blanks, notes, self._twin_ids())

    def _has(self, sign: str) -> Flags:
        """For each combination of labels: whether one of its units' ids shows this sign."""
        return self._figure(sign) > 0 if sign in self.found.columns else np.zeros(len(self._flat_arms), np.bool_)

    def _twin_ids(self) -> list[str]:
        """The holdup for two ids that differ only in letter case, if there are any."""
        if not self._has("has_capitals").any():
            return []
        ids = self._log.frame.select("unit", lowered=nw.col("unit").str.to_lowercase())
        ends = ids.group_by("lowered").agg(first=nw.col("unit").min(), second=nw.col("unit").max())
        twins = ends.filter(nw.col("first") != nw.col("second")).select("first", "second").head(1).collect()
        return [twin_ids(self._recipe, *pair) for pair in twins.rows()]

    def _figure(self, name: str) -> Floats:
        """For each combination of labels that has an arm and a task. NaN if it has no value."""
        return np.asarray(self.found[name].cast(nw.Float64).to_numpy(), float)[self._kept]

    def _by_arm(self, counts: Floats) -> Integers:
        size = self._shape[0] * self._shape[1]
        return np.bincount(self._flat_arms, counts, size).astype(np.int64).reshape(self._shape)

    def _place(self, index: int) -> str:
        return f'a row of the arm "{self._arms[self._flat_arms[index] % len(self._arms)]}"'

    def _check_labels(self) -> None:
        lacking = {}
        if "period" in self._coded:
            lacking["period"] = self._coded["period"][0][self._kept] < 0
        if "unit" in self._recipe.labels:
            lacking["unit"] = (self._figure("units") < self._figure("rows")) | self._has("is_null_word")
        for option, is_blank in lacking.items():
            if is_blank.any():
                raise InputError(blank_label(option, self._recipe, self._place(int(is_blank.argmax()))))

    def _checked_ends(self, name: str, alias: str) -> Floats:
        """The least and the greatest values of a column."""
        column, formulas = self._recipe.columns[name], self._recipe.formulas
        ends = np.stack([self._figure(f"min_{alias}"), self._figure(f"max_{alias}")], axis=1)
        faults = {f"{column.range_remedy}, or mend that row.": column.excludes(ends)}
        if name in self._recipe.averaged_columns:
            faults["Give a finite number."] = np.abs(ends) > LARGEST_MAGNITUDE
        for metric in (metric for metric, formula in formulas.items() if formula.denominator == name):
            faults[f"The denominator of {metric} is 0 or more."] = ends < 0
        for remedy, is_wrong in faults.items():
            if is_wrong.any():
                index, end = np.argwhere(is_wrong)[0]
                raise InputError(f"{ends[index, end]} (column {name!r}, {self._place(index)}) cannot be used. {remedy}")
        return ends.ravel()

    def _spellings(self, key: str) -> dict[Any, int]:
        """The code of each value of a label, as the engine holds it."""
        return dict(zip(self.found[key].to_list(), self._coded[key][0].tolist(), strict=True))

    @property
    def is_labelled(self) -> nw.Expr:
        """Whether a row has an arm and a task, if the labels are plain."""
        named = [~nw.col(key).is_null() for key in self._keys]
        named += [nw.col(key) != "" for key in self._keys if key in self._log.text_labels]
        return nw.all_horizontal(*named, ignore_nulls=True)

    @property
    def has_plain_labels(self) -> bool:
        """Whether the engine can group units itself: each label has one spelling, and periods sort as time does."""
        if self._has("is_untidy").any():
            return False
        for key in self._keys:
            codes = [code for spelling, code in self._spellings(key).items() if spelling not in (None, "")]
            if -1 in codes or len(set(codes)) < len(codes):
                return False
        if self._periods is None or "period" not in self._log.text_labels:
            return True
        spellings = {text: code for text, code in self._spellings("period").items() if code >= 0}
        return self._periods.are_in_order and sorted(spellings) == sorted(spellings, key=spellings.__getitem__)

    def _coded_in(self, later: Any) -> dict[str, Coded]:
        """The labels in the result of a later query."""
        coded = {}
        for key in self._keys:
            spellings = self._spellings(key)
            codes = np.array([spellings.get(value, -1) for value in later[key].to_list()], np.int64)
            coded[key] = codes, self._coded[key][1]
        return coded

    def groups_of(self, sums: Any, blocks: Blocks) -> Integers:
        """The group of each row of a later query, or -1 if it lacks an arm or a task."""
        coded = self._coded_in(sums)
        flat_arms = flat_arms_of(coded, self._recipe)[0]
        periods = coded["period"][0] if "period" in coded else None
        is_known = (flat_arms >= 0) & (True if periods is None else periods >= 0)
        return np.where(is_known, blocks.groups_of(flat_arms, periods), -1)

    def rows_of(self, collected: Any) -> Rows:
        """Some of the frame's rows that have an arm and a unit, with the codes that the whole log has."""
        coded = self._coded_in(collected)
        flat_arms, arms, tasks = flat_arms_of(coded, self._recipe)
        values = {name: np.asarray(collected[alias].to_numpy(), float) for name, alias in self._log.aliases.items()}
        units, _ = code_labels([spellings_of(collected["unit"])], ordered=False)
        periods = None if self._periods is None else self._periods._replace(codes=coded["period"][0])
        return Rows(arms, tasks, flat_arms, self._recipe.columns, values, None, [], units=units, periods=periods)
