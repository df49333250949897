"""The one rule for blanks: each test reads them as they most favour its row. docs/proofs-tables.md has the proof.

A *hidden* blank may be any value, and gets an end of the range. A *dropped* one says nothing about its value, so its
sample is left out of a test on that metric alone. Which end favours a row depends on the row: a control's mean is
wanted high in one and low in another. So each test names the filling that it needs, and tests that agree share one.
"""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from ...._checks import Flags, Floats, Integers
from ...._models.base import FEWEST_ROWS_FOR_A_SPREAD
from ...._problem import Problem
from ...._terms.rows import Row, Rows

Test = TypeVar("Test")
# By flat (task, arm) and metric: the end of the range that a blank gets. Under the metric _LEAVING instead: the
# metric whose dropped blanks take their samples with them, or _NONE.
Needs = dict[tuple[int, int], int]
_LOW, _HIGH = 0, 1
_LEAVING = _NONE = -1


class Incomplete(NamedTuple):
    """The samples that have a blank."""

    flat_arms: Integers
    values: Floats  # Oriented [sample, metric]. A blank is NaN, unless it shows a value that is only in doubt.
    hidden: Flags  # [sample, metric]. Any other blank is dropped.
    repeats: Floats

    @property
    def dropped(self) -> Flags:
        return np.isnan(self.values) & ~self.hidden


class Blanks:
    """What the tests of a problem need of the blanks of its samples.

    Args:
        problem: Its model says whether arms share parameters.
        incomplete: The samples that have blanks.
        recorded: The mean and the number of the values that are not blank, each [task, arm, metric].
        box: The range [end, metric] that holds every value.
        waiting: Likewise: the means that have too few values to be tested, however many blanks are filled.
        are_joint: Whether the samples show how an arm's metrics vary together, as a whole test needs.
    """

    def __init__(
        self,
        problem: Problem,
        incomplete: Incomplete,
        recorded: tuple[Floats, Floats],
        box: Floats,
        waiting: Flags,
        are_joint: bool,
    ) -> None:
        self._incomplete, self._box, self._are_joint = incomplete, box, are_joint
        self._arms, self._is_pairwise = len(problem.arms), problem.model.pairwise
        means, counts = (each.reshape(-1, each.shape[2]) for each in recorded)
        has_no_range = (np.isnan(problem.model.known_ends()) & np.isinf(problem.stated_ends)).any(axis=0)
        self._stand_ins = np.where(np.isnan(means), box[_LOW], means)
        has_hidden, has_dropped = np.zeros((2, *means.shape), np.bool_)
        np.logical_or.at(has_hidden, incomplete.flat_arms, incomplete.hidden)
        np.logical_or.at(has_dropped, incomplete.flat_arms, incomplete.dropped)
        # An arm with no value at all has no samples to stay. Only a count of tests allows those of single rows.
        leaves = has_dropped & (~np.isnan(means) | (not self._is_pairwise)) & problem.inquiry.counts_tests
        self._leaves = _places(leaves)
        self._waiting = _places(waiting.reshape(means.shape))
        self._lacks_ends = _places(has_no_range & (counts < FEWEST_ROWS_FOR_A_SPREAD))
        self._arms_that_leave = {flat_arm for flat_arm, _ in self._leaves}
        self._takes_an_end = _places(has_hidden | (has_dropped & ~leaves))

    def _entries(self, task: int, row: Row) -> list[tuple[int, int, float]]:
        """The flat (task, arm), the metric and the coefficient of each mean that a row's test reads."""
        if self._is_pairwise:
            return [(task * self._arms + arm, metric, weight) for arm, metric, weight in row.entries]
        metrics = {metric for _, metric, _ in row.entries}
        return [(flat_arm, metric, 0.0) for flat_arm in range(len(self._stand_ins)) for metric in metrics]

    def needs_of_row(self, task: int, row: Row) -> Needs | None:
        """None if no filling is sure to favour the row, as where arms share parameters, or if its test has to wait."""
        if not self._are_joint and len({arm for arm, _, _ in row.entries}) < len(row.entries):
            return None
        # The samples that record one metric may misstate another, so they serve only a test of that metric alone.
        is_on_one_metric = len({metric for _, metric, _ in row.entries}) == 1
        needs: Needs = {}
        for flat_arm, metric, weight in self._entries(task, row):
            if (flat_arm, metric) in self._waiting:
                return None
            can_leave = (flat_arm, metric) in self._leaves
            if flat_arm in self._arms_that_leave:
                needs[flat_arm, _LEAVING] = metric if can_leave and is_on_one_metric else _NONE
            if (flat_arm, metric) in self._takes_an_end or (can_leave and not is_on_one_metric):
                if not self._is_pairwise or (flat_arm, metric) in self._lacks_ends:
                    return None
                needs[flat_arm, metric] = _HIGH if weight > 0 else _LOW
        return needs

    def needs_of_term(self, task: int, rows: Rows) -> Needs | None:
        """None unless one filling serves every test of the term, the whole one included."""
        if len(rows) == 1:
            return self.needs_of_row(task, rows[0])
        if not self._are_joint:
            return None
        shared: Needs = {}
        for row in rows:
            needs = self.needs_of_row(task, row)
            has_dropped = any((flat_arm, metric) in self._leaves for flat_arm, metric, _ in self._entries(task, row))
            if needs is None or has_dropped or not _join(shared, needs):
                return None
        return shared

    def filled(self, needs: Needs) -> tuple[Integers, Floats, Floats]:
        """The arms, values and repeats of the samples that stay. A blank that no test reads gets its arm's mean."""
        stand_ins, leaves = self._stand_ins.copy(), np.zeros(self._stand_ins.shape, np.bool_)
        for (flat_arm, metric), need in needs.items():
            if metric != _LEAVING:
                stand_ins[flat_arm, metric] = self._box[need, metric]
            elif need != _NONE:
                leaves[flat_arm, need] = True
        flat_arms, values, hidden, repeats = self._incomplete
        stays = ~(self._incomplete.dropped & leaves[flat_arms]).any(axis=1)
        values = np.where(hidden | np.isnan(values), stand_ins[flat_arms], values)
        return flat_arms[stays], values[stays], repeats[stays]


def _places(flags: Flags) -> set[tuple[int, int]]:
    """A set is quicker than an array, for one mean at a time."""
    return {(flat_arm, metric) for flat_arm, metric in np.argwhere(flags).tolist()}


def _join(shared: Needs, needs: Needs) -> bool:
    """Add these needs to the shared ones, unless they disagree. Returns whether they were added."""
    agree = all(shared.get(key, need) == need for key, need in needs.items())
    if agree:
        shared.update(needs)
    return agree


def meets(filling: Needs, needs: Needs) -> bool:
    """Whether a filling that was made for some needs serves these too."""
    return all(filling.get(key, _NONE if key[1] == _LEAVING else None) == need for key, need in needs.items())


def grouped(tests: Iterable[tuple[Test, Needs]]) -> list[tuple[Needs, list[Test]]]:
    """A few fillings, each with the tests that it serves, in their order."""
    groups: list[tuple[Needs, list[Test]]] = []
    for test, needs in tests:
        for shared, members in groups:
            if _join(shared, needs):
                members.append(test)
                break
        else:
            groups.append((dict(needs), [test]))
    return groups
