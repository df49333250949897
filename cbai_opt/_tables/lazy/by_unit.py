"""Summing a lazy frame's units where they lie. There may be too many to collect, so each filling is a query."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np

from ..._checks import LIMITS, Integers, within_limit
from ..._errors import inside
from ..._stopping.data.moments.central import Summary
from .. import quantities
from ..cleaning import blank_label
from ..logs.summing import TOGETHER, Contributions, InMemory, blocks_of
from ..names import NULL_WORDS, WHOLE_FLOAT
from ..observations import Observations
from ..readers.frames import engine_errors
from ..readers.labels import code_labels, spellings_of
from ..schema import Schema
from .by_group import Groups, surveyed
from .frame import LazyColumns, as_number
from .power_sums import PowerSums, numbers

# An id that `label_of` may respell: with white space at an end, a character that NFC may join, or a whole float.
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_JOINING = "\u0300-\u036f\u1100-\u11ff\u3099\u309a"
_UNTIDY = f"^$|^[{_SPACES}]|[{_SPACES}]$|[{_JOINING}]|{WHOLE_FLOAT}"


@engine_errors()
def sums_by_unit(columns: LazyColumns, schema: Schema) -> "UnitsInEngine | None":
    """None if the engine cannot tell the units or their arms apart itself, so that the rows have to be collected."""
    if len(schema.keys["arm"]) > 1:
        return None
    without_units = replace(schema, keys={option: own for option, own in schema.keys.items() if option != "unit"})
    units = UnitsInEngine(columns, schema, surveyed(columns, without_units, None, None))
    return units if units.has_plain_labels() and units.has_tidy_ids() else None


class UnitsInEngine:
    """`Summable` units. Those that were seen in two arms are few as a rule, and are summed in memory.

    Attributes:
        survey: The frame's rows, summed without regard to their units.
        schema: With what they have shown.
    """

    knows_first_periods = True

    def __init__(self, columns: LazyColumns, schema: Schema, groups: Groups) -> None:
        self._columns, self._groups, self.survey = columns, groups, groups.cleaned.observations
        means = {name: self.survey.mean_of(name) for name in schema.averaged_columns}
        self.schema = replace(schema, columns=groups.cleaned.schema.columns).with_offsets(means)
        self._blocks = blocks_of(self.survey, schema)
        self._names = {option: own[0] for option, own in schema.keys.items()}
        self._labels = {option: columns.aliases[name] for option, name in self._names.items()}
        self._of_groups = [self._labels[option] for option in ("task", "period", "arm") if option in self._labels]
        self._of_units = [self._labels[option] for option in ("task", "unit") if option in self._labels]
        self._found: dict[tuple[Any, ...], tuple[PowerSums, Any]] = {}

    def _is_text(self, option: str) -> bool:
        return self._columns.is_text(self._names[option])

    def has_plain_labels(self) -> bool:
        """Whether each arm, task and period has one spelling, and the periods sort as time does."""
        (found, (rows, kept, _)), periods = self._groups, self._groups.cleaned.rows.periods
        is_filled = np.ones(len(found), np.bool_)
        for alias in self._of_groups:
            is_filled &= [label not in (None, "") and label == label for label in found[alias].to_list()]
        if (is_filled != kept).any():
            return False
        codes = {"arm": rows.flat_arms % len(rows.arms), "task": rows.flat_arms // len(rows.arms)}
        codes |= {} if periods is None else {"period": periods.codes}
        are_in_order = periods is None or periods.are_in_order
        for option in codes.keys() & self._labels.keys():
            spellings = dict(
                zip(
                    found.filter(kept.tolist())[self._labels[option]].to_list(),
                    codes[option][kept].tolist(),
                    strict=True,
                )
            )
            if len(set(spellings.values())) < len(spellings):
                return False
            is_time_as_text = periods is not None and option == "period" and self._is_text(option)
            if is_time_as_text and not (
                are_in_order and sorted(spellings) == sorted(spellings, key=spellings.__getitem__)
            ):
                return False
        return True

    def _shows(self, sign: str) -> Any:
        """For each group of the first query of the units: whether one of its ids shows this sign."""
        covariates = {name: self.survey.mean_of(name) for name in self.schema.covariates}
        found = self._query(covariates, complete=False)[1]
        return numbers(found, sign) > 0 if sign in found.columns else np.zeros(len(found), np.bool_), found

    def has_tidy_ids(self) -> bool:
        """A blank id is refused."""
        is_blank, found = self._shows("is_blank")
        if is_blank.any():
            arm = found[self._labels["arm"]][int(is_blank.argmax())]
            raise blank_label("unit", self.schema, f'a row of the arm "{arm}"')
        return not self._shows("is_untidy")[0].any()

    @engine_errors()
    def twin_ids(self) -> tuple[str, str] | None:
        if not self._shows("has_capitals")[0].any():
            return None
        ids = nw.col(self._labels["unit"])
        lowered = self._columns.frame.select(first=ids, second=ids, lowered=ids.str.to_lowercase())
        ends = lowered.group_by("lowered").agg(nw.col("first").min(), nw.col("second").max())
        twins = ends.filter(nw.col("first") != nw.col("second")).select("first", "second").head(1).collect()
        return twins.rows()[0] if len(twins) else None

    @engine_errors()
    def summary(self, fills: Mapping[str, float], shifts: Mapping[str, float]) -> Summary:
        """No column has `shifts`, since aggregates are collected."""
        summary = self._read(*self._query(fills, complete=False))
        return (
            replace(summary, in_two_arms=0) + self._in_two_arms.summary(fills, {}) if summary.in_two_arms else summary
        )

    @engine_errors()
    def of_complete_rows(self, fills: Mapping[str, float]) -> tuple[Summary, Contributions | None]:
        summary = self._read(*self._query(fills, complete=True))
        if summary.in_two_arms:
            summary = replace(summary, in_two_arms=0) + self._in_two_arms.of_complete_rows(fills)[0]
        return replace(summary, units=summary.metrics[0].count), None

    @property
    def _labelled_rows(self) -> Any:
        """Those that have an arm and a task."""
        frame = self._columns.frame
        if self._groups.cleaned.kept.all():
            return frame
        options = [option for option in ("arm", "task") if option in self._labels]
        named = [~nw.col(self._labels[option]).is_null() for option in options]
        named += [nw.col(self._labels[option]) != "" for option in options if self._is_text(option)]
        return frame.filter(nw.all_horizontal(*named, ignore_nulls=True))

    def _signs_of_ids(self) -> dict[str, nw.Expr]:
        ids = nw.col(self._labels["unit"])
        if not self._is_text("unit"):
            return {"is_blank": ids.is_null()}
        lowered = ids.fill_null("null").str.to_lowercase()
        return {
            "is_blank": lowered.is_in(list(NULL_WORDS)),
            "is_untidy": lowered.str.contains(_UNTIDY),
            "has_capitals": ids.fill_null("null") != lowered,
        }

    def _query(self, fills: Mapping[str, float], complete: bool) -> tuple[PowerSums, Any]:
        """The sums of the units of each group, where a unit has its first period, and may be `mixed`: in two arms."""
        blank = {name for name, values in self.survey.values.items() if np.isnan(values).any()}
        fills = {name: fill for name, fill in fills.items() if name in blank}
        key = (complete, *sorted(fills.items()))
        if key not in self._found:
            units, sums = self._units(fills, blank - fills.keys(), complete)
            signs = {} if self._found else self._signs_of_ids()
            frame, figures = sums.query(
                units.with_columns(**{name: as_number(own) for name, own in signs.items()}) if signs else units
            )
            figures |= {name: nw.col(name).max() for name in signs} | {"units": nw.len()}
            self._found[key] = sums, frame.group_by([*self._of_groups, "mixed"]).agg(**figures).collect()
        return self._found[key]

    def _units(self, fills: Mapping[str, float], blank: set[str], complete: bool) -> tuple[Any, PowerSums]:
        """A row for each unit, and the sums to take of them."""
        schema, arm = self.schema, self._labels["arm"]
        values = self._columns.tested(schema, meanings=True)
        values |= {name: values[name].fill_null(fill) for name, fill in fills.items()}
        every = [name for measure in schema.measures for name in measure.columns]
        by_row, totals, by_unit = {"last_arm": nw.col(arm)}, {"last_arm": nw.col("last_arm").max()}, []
        for number, measure in enumerate(schema.measures):
            lacking = [values[name].is_null() for name in (every if complete else measure.columns) if name in blank]
            own: list[nw.Expr | None] = []
            for part, quantity in enumerate(quantities.of_rows(measure, values)):
                name = f"total{number}_{part}"
                own.append(None if quantity is None else nw.col(name))
                if quantity is not None:
                    by_row[name] = (
                        nw.when(~nw.any_horizontal(*lacking, ignore_nulls=True)).then(quantity) if lacking else quantity
                    )
                    totals[name] = nw.col(name).sum()
            totals[f"rows{number}"] = nw.col(f"total{number}_0").count()
            count = nw.col(f"rows{number}").cast(nw.Float64)
            of_unit = quantities.of_units(measure, own, count)
            by_unit.append([None if each is None else nw.when(count > 0).then(each) for each in of_unit])
        firsts = [nw.col(self._labels[option]).min() for option in ("period", "arm") if option in self._labels]
        units = self._labelled_rows.with_columns(**by_row).group_by(self._of_units).agg(*firsts, **totals)
        centres = self._columns.centres(schema)
        at = [quantities.of_rows(measure, centres) for measure in schema.measures]
        at = [
            [0.0 if measure.offset else own[0], own[1] or 1.0, own[2]]
            for measure, own in zip(schema.measures, at, strict=True)
        ]
        return units.with_columns(mixed=as_number(nw.col(arm) != nw.col("last_arm"))), PowerSums(
            schema, by_unit, at, complete
        )

    def _survey_rows(self, later: Any) -> Integers:
        """For each row of a later query, one of the survey that has the same labels."""
        labels = self._groups.found.select(self._of_groups).rows()
        places = {own: place for place, own in enumerate(labels)}
        return np.array([places.get(own, -1) for own in later.select(self._of_groups).rows()], np.int64)

    def _read(self, sums: PowerSums, found: Any) -> Summary:
        """It leaves out the units that were seen in two arms, and counts them."""
        units, is_mixed = numbers(found, "units"), numbers(found, "mixed") > 0
        found, size = found.filter((~is_mixed).tolist()), self._blocks.size
        rows = self._groups.cleaned.rows.at(self._survey_rows(found))
        groups = self._blocks.groups_of(rows.flat_arms, None if rows.periods is None else rows.periods.codes)
        moments = {key: own.merged(groups, size) for key, own in sums.moments(found).items()}
        present = [[True, not each.formula.is_total, each.covariate is not None] for each in self.schema.measures]
        metrics = [
            moments[each.key].padded(own, each.offset) for each, own in zip(self.schema.measures, present, strict=True)
        ]
        together = moments[TOGETHER].padded(np.ravel(present).tolist()) if TOGETHER in moments else None
        counts = np.bincount(groups, units[~is_mixed], size).astype(float)
        return Summary(self._blocks, counts, tuple(metrics), together, int(units[is_mixed].sum()))

    @cached_property
    def _in_two_arms(self) -> InMemory:
        """All the rows of the units that were seen in two arms."""
        rows, arm, values = (
            self._labelled_rows,
            nw.col(self._labels["arm"]),
            self._columns.tested(self.schema, meanings=True),
        )
        arms = (
            rows.with_columns(first=arm, last=arm)
            .group_by(self._of_units)
            .agg(nw.col("first").min(), nw.col("last").max())
        )
        mixed = rows.join(
            arms.filter(nw.col("first") != nw.col("last")).select(self._of_units), on=self._of_units, how="semi"
        )
        mixed = mixed.select(*self._labels.values(), **{f"value{n}": own for n, own in enumerate(values.values())})
        found = mixed.head(LIMITS["array entries"] // len(values) + 1).collect()
        with inside("In the rows of units that were seen in more than one arm"):
            within_limit("array entries", len(found) * len(values))
        labelled: Observations = self._groups.cleaned.rows.at(self._survey_rows(found))
        numbers_by_column = {name: numbers(found, f"value{n}") for n, name in enumerate(values)}
        units = code_labels([spellings_of(found[self._labels["unit"]])], ordered=False)
        return InMemory(replace(labelled, values=numbers_by_column, sizes=None, labels={"unit": units}), self.schema)
