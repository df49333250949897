"""The stopping rule on a test of rows."""

import math

import numpy as np
import pytest

import cbai_opt as cb
from cbai_opt._stopping.judge import Finding, apply_rule


class Gaps:
    """A row's log wealth is 100 times its gap. Rows on the `waiting` metric do not count."""

    def __init__(self, instance, waiting=None):
        self.means, self.waiting = instance._model.means.copy(), waiting

    def findings(self, task, rows):
        waits = ["too few rows" if row.entries[0][1] == self.waiting else "" for row in rows]
        return [Finding(100 * row.gap(self.means[task]), wait) for row, wait in zip(rows, waits, strict=True)]


def instance_of(scores, question=lambda objective: objective, tolerance=0.0):
    score, cost = cb.Gaussian(scores, 1, name="score"), cb.Gaussian([0.2, 0.2, 0.9], 1, name="cost")
    return cb.Instance(question(cb.Maximize(score, tolerance=tolerance)), [cost <= 0.5], arms=["a", "b", "c"])


@pytest.mark.parametrize(("second", "passes"), [(0.9, True), (0.96, False)])
def test_the_weakest_term_meets_the_level_of_all_rows(second, passes):
    instance = instance_of([1.0, second, 2.0])
    ruling = apply_rule(instance, Gaps(instance), 0.05)
    assert instance._inquiry.selected(ruling.answer) == (("a",),)
    assert ruling.evidence == pytest.approx(100 * (1 - second))
    assert ruling.threshold == pytest.approx(math.log(3 / 0.05))
    assert ruling.passed == passes == (not ruling.standing(0))
    assert passes or (ruling.bottleneck.kind, ruling.bottleneck.arm) == ("promote", "b")


def test_a_set_is_ruled_on_too():
    instance = instance_of([1.0, 0.99, 2.0], lambda objective: cb.Top(2, objective))
    ruling = apply_rule(instance, Gaps(instance), 0.05)
    assert ruling.passed and instance._inquiry.selected(ruling.answer) == (("a", "b"),)


def test_a_row_that_waits_counts_for_nothing_and_says_why():
    instance = instance_of([1.0, 0.5, 2.0])
    ruling = apply_rule(instance, Gaps(instance, waiting=1), 0.05)
    assert ruling.evidence == 0 and ruling.reason.endswith("too few rows")


def test_a_tie_needs_a_tolerance():
    tied, tolerant = instance_of([1.0, 1.0, 2.0]), instance_of([1.0, 1.0, 2.0], tolerance=0.1)
    assert "tie on score" in apply_rule(tied, Gaps(tied), 0.05).reason
    assert apply_rule(tolerant, Gaps(tolerant), 0.05).passed


@pytest.mark.parametrize("question", [lambda objective: objective, lambda objective: cb.Top(2, objective)])
def test_an_arm_without_data_holds_it_up(question):
    instance = instance_of([1.0, 0.5, 2.0], question)
    test = Gaps(instance)
    test.means[0, 1] = np.nan
    ruling = apply_rule(instance, test, 0.05)
    assert not ruling.passed and ruling.reason == 'arm "b" has no results yet'
