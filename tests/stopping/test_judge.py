"""The stopping rule, on made-up data that have a test of any row."""

import math

import numpy as np
import pytest

import cbai_opt as cb
from cbai_opt._stopping.data.interface import Finding
from cbai_opt._stopping.data.row_by_row import refute_rows
from cbai_opt._stopping.judge import judge
from cbai_opt._stopping.stopping_test import StoppingTest


class Gaps:
    """A row's log wealth is 100 times its gap. Rows on the `waiting` metric do not count."""

    def __init__(self, problem, waiting=None):
        self.problem, self.waiting = problem, waiting
        self.means, self.counts = problem.model.means.copy(), np.ones((1, 3), int)
        self.leading_means = self.means

    def log_wealth(self, task, rows):
        waits = ["too few rows" if row.entries[0][1] == self.waiting else "" for row in rows]
        return [Finding(100 * row.gap(self.means[task]), wait) for row, wait in zip(rows, waits, strict=True)]

    def test(self, answers, levels, floors):
        return refute_rows(self.problem, self.log_wealth, answers, levels, floors)


def problem_of(scores, question=lambda objective: objective, tolerance=0.0):
    rows = {"arm": list("aabbcc"), "score": np.repeat(scores, 2), "cost": np.repeat([0.2, 0.2, 0.9], 2)}
    score, cost = cb.from_data(
        rows, arm="arm", maximize="score", subject_to=["cost <= 1"], model="asymptotic"
    )._problem.measures.metrics
    return cb.Instance(question(cb.Maximize(score, tolerance=tolerance)), [cost <= 0.5], arms=list("abc"))._problem


def ruling_on(problem, **options):
    return judge(problem, Gaps(problem, **options), StoppingTest(0.05))


@pytest.mark.parametrize(("second", "passes"), [(0.9, True), (0.96, False)])
def test_the_weakest_term_meets_the_level_of_all_rows(second, passes):
    problem = problem_of([1.0, second, 2.0])
    ruling = ruling_on(problem)
    assert problem.inquiry.selected(ruling.answers) == (("a",),)
    assert ruling.evidence == pytest.approx(100 * (1 - second))
    assert ruling.threshold == pytest.approx(math.log(3 / 0.05))
    assert ruling.passed == passes == (not ruling.standing(0))
    assert passes or (ruling.weakest[1].label.kind, ruling.weakest[1].label.arm) == ("promote", "b")


def test_a_set_is_ruled_on_too():
    problem = problem_of([1.0, 0.99, 2.0], lambda objective: cb.Top(2, objective))
    ruling = ruling_on(problem)
    assert ruling.passed and problem.inquiry.selected(ruling.answers) == (("a", "b"),)


def test_a_row_that_waits_counts_for_nothing_and_says_why():
    ruling = ruling_on(problem_of([1.0, 0.5, 2.0]), waiting=1)
    assert (ruling.evidence, ruling.wait) == (0, "too few rows")


def test_a_tie_needs_a_tolerance():
    assert ruling_on(problem_of([1.0, 1.0, 2.0])).evidence == 0
    assert ruling_on(problem_of([1.0, 1.0, 2.0], tolerance=0.1)).passed


def test_of_several_correct_answers_the_one_nearest_to_stopping_is_kept():
    problem = problem_of([1.0, 0.99, 2.0], tolerance=0.1)
    data = Gaps(problem)
    data.means[0, 0, 1] = -0.49  # The best arm barely meets the limit.
    ruling = judge(problem, data, StoppingTest(0.05))
    assert ruling.passed and problem.inquiry.selected(ruling.answers) == (("b",),)


@pytest.mark.parametrize("question", [lambda objective: objective, lambda objective: cb.Top(2, objective)])
def test_an_arm_without_data_holds_it_up(question):
    problem = problem_of([1.0, 0.5, 2.0], question)
    data = Gaps(problem)
    data.means[0, 1], data.counts[0, 1] = np.nan, 0
    ruling = judge(problem, data, StoppingTest(0.05))
    assert (ruling.passed, ruling.evidence, ruling.weakest) == (False, 0, None)
