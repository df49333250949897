"""A summarised log and the question put to it, with its estimates."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..._checks import Floats, Integers
from ..._errors import InputError, flag
from ..._models.asymptotic import ASYMPTOTIC
from ..aggregates import advice_on_rounding
from ..notes import advice_on_blanks
from ..rows import zero_denominator
from ..schema import Recipe
from . import merging
from .estimates import Estimated, estimates_of, within_periods
from .reduction import Measure, Reduction, measures_of
from .strays import with_strays
from .summary import DENOMINATOR, Summary
from .wording import advice_on_strays, notes_on_log

# What becomes of all that is in doubt: it is left as recorded, or taken so as to make its metric least, or greatest.
RECORDED, LEAST, GREATEST = range(3)


class Log:
    """A table that is known by its sums alone."""

    def __init__(self, recipe: Recipe, reduction: Reduction) -> None:
        self.recipe, self.reduction, self.survey = recipe, reduction, reduction.survey
        self.measures = measures_of(recipe)
        self.asked = recipe.asked.among(self.survey.arms, f"the column {recipe.labels['arm']!r}")
        self.asked.check_per_cents({name: self.survey.ranges[f.column].low for name, f in recipe.formulas.items()})
        self._estimated: dict[int, list[Estimated]] = {}

    @property
    def is_asymptotic(self) -> bool:
        """Otherwise each metric is a sum of observations in a stated range."""
        return self.recipe.model == ASYMPTOTIC

    @cached_property
    def summary(self) -> Summary:
        """Each measure over the rows that record it."""
        return self.reduction.summary({}, {})

    @property
    def counts(self) -> Integers:
        """The units of each [task, arm]."""
        return self.summary.counts

    def columns_with_blanks(self, *, dropped: bool) -> list[str]:
        """The metrics' columns that have blanks which are dropped, or else which are of unstated meaning."""
        names = [name for name in self.recipe.metric_columns if self.survey.blanks[name].any()]
        return [name for name in names if self.recipe.columns[name].drops_blanks == dropped]

    def is_positive(self, column: str) -> bool:
        """Whether nothing shows that the column can be negative."""
        return self.survey.ranges[column].low >= 0

    def estimates_from(self, summary: Summary) -> list[Estimated]:
        """Each metric's estimates, overall and, if there are periods, within each."""
        blocks = summary.blocks
        pooled = blocks._replace(periods=1)
        has_periods = "period" in self.recipe.labels
        found = []
        for measure, moments in zip(self.measures, summary.metrics, strict=True):
            formula, is_positive = measure.formula, self.is_positive(measure.formula.column)
            merged = moments.merged(blocks.flat_arms, pooled.size) if has_periods else moments
            denominators = np.abs(merged.mean[:, DENOMINATOR])
            if formula.denominator is not None:
                is_zero = (merged.count > 0) & (denominators <= 1e-13 * self.survey.means[formula.denominator])
                if is_zero.any():
                    arm = self.survey.arms[int(is_zero.argmax()) % blocks.arms]
                    raise InputError(zero_denominator(formula.name, formula.denominator, arm, "all its rows"))
            # Across periods the arms' units differ in more than chance, so a covariate serves only within them.
            overall = estimates_of(merged, pooled, adjusts=not has_periods, is_positive=is_positive)
            found.append(Estimated(overall, merging.by_period(moments, blocks, is_positive) if has_periods else None))
        return found

    def doubts(self, *, change_the_answer: bool) -> list[str]:
        """What is in doubt, with its remedy: blanks of unstated meaning, rounded means, and units of two arms."""
        found = []
        if unstated := self.columns_with_blanks(dropped=False):
            found.append(advice_on_blanks(unstated, change_the_answer=change_the_answer))
        if self.survey.rounding:
            found.append(advice_on_rounding(self.survey.rounding))
        if self.summary.in_two_arms:
            found.append(advice_on_strays(self.recipe, self.summary.in_two_arms))
        return found

    def estimated(self, doubts_as: int = RECORDED) -> list[Estimated]:
        """By measure."""
        if not self.doubts(change_the_answer=False):
            doubts_as = RECORDED
        if doubts_as not in self._estimated:
            summary = self.summary if doubts_as == RECORDED else self._at_an_extreme(is_least=doubts_as == LEAST)
            self._estimated[doubts_as] = self.estimates_from(summary)
        return self._estimated[doubts_as]

    def _wanted_low(self, measure: Measure, is_least: bool) -> dict[str, bool]:
        """By column: whether low values of it make the measure least, or else greatest."""
        formula = measure.formula
        is_low = is_least == (measure.quantile is None)  # A low value is more likely below a limit.
        if formula.denominator is None:
            return {formula.column: is_low}
        if formula.denominator in self.columns_with_blanks(dropped=False) and not self.is_positive(formula.column):
            raise InputError(
                f"{formula.denominator} has blanks, and {formula.name} may be negative, so no value is the "
                f"cautious one. Say what they mean, as in {flag('--missing', formula.denominator, 'drop')}."
            )
        return {formula.column: is_low, formula.denominator: is_low == (self.survey.means[formula.column] < 0)}

    def _at_an_extreme(self, is_least: bool) -> Summary:
        """With all that is in doubt as it makes each measure least, or greatest."""
        unstated, metrics = self.columns_with_blanks(dropped=False), []
        summaries: dict[tuple[tuple[str, float], ...], Summary] = {(): self.summary}
        for number, measure in enumerate(self.measures):
            fills, shifts = {}, {}
            for name, is_low in self._wanted_low(measure, is_least).items():
                span = self.survey.ranges[name]
                # Of a percentile's column only the side of the limit matters, and a blank may be on either.
                low, high = (span.low, span.high) if measure.quantile is None else (-np.inf, np.inf)
                if name in unstated:
                    fills[name] = low if is_low else high
                if name in self.survey.rounding:
                    shifts[name] = -self.survey.rounding[name] if is_low else self.survey.rounding[name]
            key = (*fills.items(), *shifts.items())
            if key not in summaries:
                summaries[key] = self.reduction.summary(fills, shifts)
            summary = summaries[key]
            metrics.append(summary.metrics[number])
            if summary.strays:
                metrics[-1] = with_strays(metrics[-1], summary.strays[number], summary.blocks, is_least)
        return replace(self.summary, metrics=tuple(metrics))

    def is_compared(self, measure: int) -> bool:
        """Whether the question compares arms on this measure, and does not only put a fixed limit on it."""
        relative = [statement.column for statement in self.asked.statements if statement.times is not None]
        return self.measures[measure].key in [*relative, *(goal.column for goal in self.asked.goals)]

    def means_of(self, estimated: Sequence[Estimated]) -> Floats:
        """[task, arm, measure], NaN where there is no data."""
        means = []
        for number, (overall, by_period) in enumerate(estimated):
            own = np.where(overall.count > 0, overall.mean, np.nan)[:, 0]
            if by_period is not None and self.is_compared(number):
                own = within_periods(by_period, own)
            means.append(own)
        return np.stack(means, axis=2)

    def spreads_of(self, estimated: Sequence[Estimated]) -> tuple[Floats, Floats]:
        """[task, arm, measure]: the variance and the skew of one unit's contribution."""
        variances, thirds = [], []
        for number, (overall, by_period) in enumerate(estimated):
            variance, third = overall.variance[:, 0], overall.third[:, 0]
            if by_period is not None and self.is_compared(number):
                weights = np.maximum(by_period.count - 1, 0)
                total = weights.sum(axis=1)
                variance = np.where(
                    total > 0, (weights * by_period.variance).sum(axis=1) / np.maximum(total, 1), variance
                )
                third = (weights * by_period.third).sum(axis=1) / np.maximum(total, 1)
            variances.append(variance)
            thirds.append(third)
        variance, third = np.stack(variances, axis=2), np.stack(thirds, axis=2)
        sds = np.sqrt(np.where(variance > 0, variance, np.inf))
        return variance, third / sds / sds / sds

    def notes(self, summary: Summary, means: Floats) -> tuple[str, ...]:
        control_means = {}
        if self.asked.control is not None and len(means) == 1:
            own = means[0, self.survey.arms.index(self.asked.control)].tolist()
            control_means = {
                each.key: mean for each, mean in zip(self.measures, own, strict=True) if not np.isnan(mean)
            }
        return (*self.asked.limits_in_numbers(control_means), *notes_on_log(self.recipe, self.survey, summary))


def check_some_are_left(summary: Summary, arms: Sequence[str]) -> None:
    is_empty = summary.counts.sum(axis=0) == 0
    if summary.in_two_arms and is_empty.any():
        arm = arms[int(is_empty.argmax())]
        raise InputError(
            f'Every unit of the arm "{arm}" is also in another arm, so none is left. --unit names what was '
            "assigned to one arm; if all arms are run on the same items, give --item in its place."
        )
