"""The wealth against a row is a supermartingale, checked exactly on benchmarks small enough to list every order."""

import itertools
import math
from dataclasses import replace

import mpmath
import numpy as np
import pytest

import cbai_opt as cb
from cbai_opt._design import SharedItems
from cbai_opt._ranges import Range
from cbai_opt._stopping.data.items.bets import PAIRED_BETS, PAIRED_WEIGHTS, ContrastBets
from cbai_opt._stopping.data.items.grid import Grid
from cbai_opt._stopping.data.items.item_grid import ItemGrid
from cbai_opt._terms.rows import Row

PROBLEM = cb.Instance(cb.Maximize(cb.Gaussian([0, 1])))._problem
SECOND_IS_AHEAD = Row(((0, 0, -1.0), (1, 0, 1.0)), 0.0, True)


def log_wealth(contrasts, room=1.0, total=None):
    wealth = ContrastBets(room, total)
    wealth.add(np.array(contrasts, float))
    return wealth.finding().log_wealth


def finding_on(values, row=SECOND_IS_AHEAD, total=None, blanks=None, ends=(0.0, 1.0)):
    grid = Grid(np.array(values, float)[..., None], None if blanks is None else np.array(blanks, float)[..., None])
    problem = replace(PROBLEM, items=SharedItems(total), ranges=(Range(*ends),))
    return ItemGrid(problem, 0.05, [grid]).log_wealth(0, [row])[0]


@pytest.mark.parametrize("benchmark", [(1, 1, -1, -1, 0, 0), (2.5, -1, -1, -0.5, 0), (1, 0.5, 0.25, -1, -0.75)])
def test_on_a_benchmark_at_the_boundary_the_mean_wealth_stays_one(benchmark):
    for done in range(1, len(benchmark) + 1):
        orders = itertools.permutations(benchmark, done)
        wealths = [math.exp(log_wealth(order, total=len(benchmark))) for order in orders]
        assert np.mean(wealths) == pytest.approx(1, abs=1e-12)


def test_for_items_like_these_the_mean_wealth_stays_one():
    chances = {-0.5: 0.6, 0.0: 0.25, 2.0: 0.15}
    paths = itertools.product(chances, repeat=5)
    mean = sum(math.prod(map(chances.get, path)) * math.exp(log_wealth(path, room=0.5)) for path in paths)
    assert mean == pytest.approx(1, abs=1e-12)


def test_it_is_the_formula_of_the_docs_however_the_items_are_batched():
    contrasts, room, total = np.random.default_rng(0).uniform(-0.7, 0.9, 40), 0.7, 90
    expected = 0
    for bet, weight in zip(PAIRED_BETS, PAIRED_WEIGHTS, strict=True):
        wealth, left = mpmath.mpf(weight), mpmath.mpf(total)
        for done, scaled in enumerate(1 + contrasts / room):
            grown = bet * total / (total - done)
            wealth *= (1 + grown * scaled) / (1 + grown * left / (total - done))
            left -= scaled
        expected += wealth
    ours = ContrastBets(room, total)
    for part in np.split(contrasts, [1, 7, 8, 30]):
        ours.add(part)
    assert ours.finding().log_wealth == pytest.approx(float(mpmath.log(expected)), rel=1e-11)


def test_a_row_falls_once_the_remaining_items_cannot_save_it_and_not_on_rounding():
    assert log_wealth([1, 1, 1], total=5) == math.inf
    assert log_wealth([1, 1, 0], total=5) < math.inf
    assert log_wealth([0.1] * 30, room=0.3, total=40) < math.inf  # Ten more of -0.3 would make it a tie.


def test_a_row_reads_only_the_items_that_all_its_arms_have_done():
    ragged = finding_on([[1, 1, 0, 1, 0, 0], [0, np.nan, 0, 0, np.nan, np.nan]], total=20)
    assert ragged.log_wealth == log_wealth([1, 0, 1], total=20)


def test_a_blank_is_no_better_than_any_value_that_it_could_hide():
    values, blanks = [[1, 1, np.nan, 1], [0, 0, 0, 0]], [[False, False, True, False], [False] * 4]
    hidden = finding_on(values, total=10, blanks=blanks)
    assert hidden.log_wealth == finding_on([[1, 1, 0, 1], [0, 0, 0, 0]], total=10).log_wealth
    # With every item done, the blank could still make the second arm the better.
    assert finding_on([[1, np.nan], [0.5, 1]], total=2, blanks=[[False, True], [False, False]]).evidence < 1


def test_only_the_end_that_favours_the_row_matters():
    at_most_half = Row(((0, 0, -1.0),), -0.5, False)
    values = [[0.9] * 30, [0] * 30]
    closed, open_above = (finding_on(values, at_most_half, 100, ends=ends) for ends in [(0, 3), (0, math.inf)])
    assert closed == open_above and closed.evidence > 10
    assert finding_on(values, at_most_half, 100, ends=(-math.inf, 3)).evidence == 0


def test_an_arm_that_dropped_out_on_easy_items_does_not_look_better_than_it_is():
    grid = Grid(np.array([[1, 1, 1, 1, 0, 0, 0, 0], [1, 1, 1, 0, *[np.nan] * 4]])[..., None])
    data = ItemGrid(replace(PROBLEM, items=SharedItems(None)), 0.05, [grid])
    assert data.shown_means.ravel().tolist() == [0.5, 0.75]
    assert data.means.ravel().tolist() == [0.5, 0.25]
