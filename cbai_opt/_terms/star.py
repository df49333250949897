"""The terms of the best arm under fixed limits, which form a star around one arm, the *leader*.

Metric 0 is the objective, and metric s has the s-th limit. With K arms,

    slot j < K      promotes arm j: it meets every limit, and is ahead of the leader by more than the tolerance;
    slot K + s - 1  unseats the leader: it misses limit s by more than the tolerance.

The control, if there is one, is spared the tolerance: it is promoted as soon as it is level with the leader.

They need not be stored one by one, models have faster formulas for them, and compiled code can change the leader.
"""

from typing import NamedTuple

import numpy as np

from .._checks import Flags, Floats, Integers
from .._compiled import compiled, entry_point, implement, inlined, record
from .._layout import Layout, spot_of
from . import interface
from .interface import NO_ARM, Polyhedron

LEFT_OUT = -2  # The leader of a task that is not being solved. That of a task with no feasible arm is NO_ARM.


@record
class StarTerms(NamedTuple):
    """All of a star's terms, which follow from each task's leader and so are not stored one by one."""

    leaders: Integers  # [task]
    limits: Floats  # [metric]
    tolerances: Floats  # [metric]
    arms: int
    slots: int
    control: int  # Or NO_ARM.

    @property
    def largest(self) -> tuple[int, int]:
        return self.limits.size, self.limits.size + 1

    def only(self, tasks: Flags) -> "StarTerms":
        return self.led_by(np.where(tasks, self.leaders, LEFT_OUT))

    def led_by(self, leaders: Integers) -> "StarTerms":
        """The terms of other answers to the same question."""
        return StarTerms(leaders, self.limits, self.tolerances, self.arms, self.slots, self.control)


def new_star(leaders: Integers, limits: Floats, tolerances: Floats, arms: int, control: int = NO_ARM) -> StarTerms:
    return StarTerms(leaders, limits, tolerances, arms, arms + limits.size - 1, control)


@compiled
def unseated_metric(star: StarTerms, slot: int) -> int:
    """The metric of an unseat slot; zero or less for a promote slot."""
    return slot - star.arms + 1


@inlined
def tolerance_against(star: StarTerms, arm: int) -> float:
    """By how much an arm may be ahead of the leader."""
    return 0.0 if arm == star.control else star.tolerances[0]


@compiled
def gap(star: StarTerms, means: Floats, task: int, slot: int, metric: int) -> float:
    """The gap of the term's row on this metric. Zero or less: the row holds already."""
    leader = star.leaders[task]
    if unseated_metric(star, slot) > 0:
        return means[task, leader, metric] - star.limits[metric] + star.tolerances[metric]
    if metric > 0:
        return star.limits[metric] - means[task, slot, metric]
    if leader == NO_ARM:
        return -np.inf
    return means[task, leader, 0] - means[task, slot, 0] + tolerance_against(star, slot)


@compiled
def metric_of_row(star: StarTerms, task: int, slot: int, row: int) -> int:
    if unseated_metric(star, slot) > 0:
        return unseated_metric(star, slot)
    if star.leaders[task] == NO_ARM:
        return row + 1
    return row


@compiled
def row_count(star: StarTerms, task: int, slot: int) -> int:
    if unseated_metric(star, slot) > 0:
        return 1
    return star.limits.size - metric_of_row(star, task, slot, 0)


def _has_task(star: StarTerms, task: int) -> bool:
    return star.leaders[task] != LEFT_OUT


def _has_term(star: StarTerms, layout: Layout, task: int, slot: int) -> bool:
    leader = star.leaders[task]
    if unseated_metric(star, slot) > 0:
        return leader >= 0
    return leader != LEFT_OUT and slot != leader and layout.available[task, slot]


def _load_term(star: StarTerms, layout: Layout, means: Floats, task: int, slot: int, term: Polyhedron) -> None:
    """Write the term out as rows: one for each metric that has to move, over the leader's and challenger's means."""
    rows, entries = row_count(star, task, slot), 0
    for row in range(rows):
        metric = metric_of_row(star, task, slot, row)
        for entry in range(rows + 1):
            term.matrix[row, entry] = 0.0
        leader_falls = metric == 0 or unseated_metric(star, slot) > 0
        term.strict[row] = leader_falls and slot != star.control
        term.gaps[row] = gap(star, means, task, slot, metric)
        term.bounds[row] = star.limits[metric]
        if leader_falls:
            term.spots[entries] = spot_of(layout, task, star.leaders[task], metric)
            term.matrix[row, entries] = -1.0
            term.bounds[row] = star.tolerances[metric] - star.limits[metric]
            if metric == 0:
                term.bounds[row] = tolerance_against(star, slot)
            entries += 1
        if unseated_metric(star, slot) <= 0:
            term.spots[entries] = spot_of(layout, task, slot, metric)
            term.matrix[row, entries] = 1.0
            entries += 1
    term.shape[0], term.shape[1] = rows, entries
    term.apart[0] = True


def _hub(star: StarTerms, task: int) -> int:
    return star.leaders[task]


def _touching(star: StarTerms, layout: Layout, task: int, arm: int) -> tuple[int, int]:
    if arm == star.leaders[task]:
        return 0, star.slots
    return arm, arm + 1


def _slot_at(star: StarTerms, position: int) -> int:
    return position


implement(
    StarTerms,
    {
        interface.has_task: _has_task,
        interface.has_term: _has_term,
        interface.load_term: _load_term,
        interface.hub: _hub,
        interface.touching: _touching,
        interface.slot_at: _slot_at,
    },
)


@compiled
def meets_limits(star: StarTerms, layout: Layout, means: Floats, task: int, arm: int, tolerant: bool) -> bool:
    for metric in range(1, layout.metrics):
        slack = means[task, arm, metric] - star.limits[metric]
        if tolerant:
            slack += star.tolerances[metric]
        if slack < 0:
            return False
    return layout.available[task, arm]


@inlined
def _has_feasible_control(star: StarTerms, layout: Layout, means: Floats, task: int) -> bool:
    return star.control != NO_ARM and meets_limits(star, layout, means, task, star.control, False)


@compiled
def best_arm(star: StarTerms, layout: Layout, means: Floats, task: int) -> int:
    """Of the best feasible arms, the control or else the first. NO_ARM if there are none."""
    best = star.control if _has_feasible_control(star, layout, means, task) else NO_ARM
    for arm in range(star.arms):
        better = best == NO_ARM or means[task, arm, 0] > means[task, best, 0]
        if better and meets_limits(star, layout, means, task, arm, False):
            best = arm
    return best


@compiled
def is_correct(star: StarTerms, layout: Layout, means: Floats, task: int, best: int, answer: int) -> bool:
    """Whether an answer will do, within the tolerances, given the task's best arm."""
    if answer == NO_ARM:
        return best == NO_ARM
    if best != NO_ARM and means[task, answer, 0] - means[task, best, 0] + star.tolerances[0] < 0:
        return False
    is_held_to_control = answer != star.control and _has_feasible_control(star, layout, means, task)
    if is_held_to_control and means[task, answer, 0] <= means[task, star.control, 0]:
        return False
    return meets_limits(star, layout, means, task, answer, True)


@entry_point
def _fill_best_and_correct(star: StarTerms, layout: Layout, means: Floats, best: Integers, correct: Flags) -> None:
    for task in range(means.shape[0]):
        best[task] = best_arm(star, layout, means, task)
        for answer in range(NO_ARM, star.arms):
            correct[task, answer] = is_correct(star, layout, means, task, best[task], answer)


def best_and_correct(star: StarTerms, layout: Layout, means: Floats) -> tuple[Integers, Flags]:
    """Each task's best arm, and which answers are correct: [task, arm], with NO_ARM in the last column."""
    best, correct = np.empty(len(means), np.int64), np.empty((len(means), star.arms + 1), np.bool_)
    _fill_best_and_correct(star, layout, means, best, correct)
    return best, correct
