"""On shared items: the t martingale, units and ratios, against the formulas of the docs."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from stopping_reference import bets
from stopping_reference.items import BETS, WEIGHTS
from stopping_reference.moments import EFFECT, Estimate

import cbai_opt as cb
from cbai_opt._stopping.data.items.gaussian import are_plainly_not_gaussian, normality_deviate


def table_of(**columns):
    """Each is [arm, item], or [item]."""
    arms, items = np.indices(max(map(np.shape, columns.values()), key=len))
    flat = {name: np.broadcast_to(values, arms.shape).ravel() for name, values in columns.items()}
    return pd.DataFrame({"arm": arms.ravel(), "item": items.ravel()} | flat)


def decided(table, **options):
    return cb.decide(table, arm="arm", item="item", **options)


def t_wealth(contrasts):
    n, s, v = len(contrasts), contrasts.sum(), contrasts @ contrasts
    rest = {c: (n + c) * v - s**2 for c in (1, 9)}
    wealths = [
        (c / (n + c)) ** 0.5 * ((n + c) * v / r) ** (n / 2) * 2 * stats.t.cdf(s * (n / r) ** 0.5, n)
        for c, r in rest.items()
    ]
    return math.log(np.mean(wealths))


def bets_wealth(contrasts, floor, total=None):
    y, c, g = 1 + contrasts[:, None] / floor, 1.0, 1.0
    if total is not None:
        left = total - np.arange(len(y))[:, None]
        c, g = (total - (y.cumsum(axis=0) - y)) / left, total / left
    return math.log(WEIGHTS @ ((1 + g * BETS * y) / (1 + g * BETS * c)).prod(axis=0))


@pytest.mark.parametrize("tolerance", [0.0, 0.3])
@pytest.mark.parametrize("offset", [0.0, 1e7])
def test_gaussian_contrasts_get_the_t_martingale(tolerance, offset):
    rng = np.random.default_rng(0)
    y = rng.normal(0, 50, 25) + rng.normal([[1.5], [0.0]], [[1.0], [0.2]], (2, 25))
    status = decided(table_of(y=y + offset), maximize="y", model="gaussian", tolerances={"y": tolerance})
    assert (status.stop, status.guarantee, status.threshold) == (True, "proven", pytest.approx(math.log(20)))
    assert status.evidence == pytest.approx(t_wealth(y[0] - y[1] + tolerance), rel=1e-7)
    assert any("jointly Gaussian" in each for each in status.assumptions)
    (interval,) = status.intervals
    for end, sign in ((interval.low, -1), (interval.high, 1)):
        assert t_wealth(sign * (end - (y[1] - y[0]))) == pytest.approx(math.log(2 / 0.05), abs=0.03)


def test_under_that_model_true_or_false_is_still_bet_on():
    rng = np.random.default_rng(1)
    y, failed = rng.normal([[9.0], [0.0]], 1, (2, 40)), np.tile(np.arange(40) % 10 == 0, (2, 1))
    status = decided(table_of(y=y, failed=failed), maximize="y", subject_to="failed <= 0.4", model="gaussian")
    assert (status.stop, status.guarantee) == (True, "proven")
    assert status.evidence == pytest.approx(bets_wealth(0.4 - failed[0], 0.6))


@pytest.mark.parametrize(
    "draw",
    [lambda rng, n: rng.exponential(size=n) ** 0.8, lambda rng, n: rng.normal(1, 1.5, n).round()],
    ids=["skewed", "rounded"],
)
def test_contrasts_that_are_plainly_not_gaussian_wait_for_300_and_prove_nothing(draw):
    y = np.array([draw(np.random.default_rng(3), 300), np.zeros(300)])
    early, late = (decided(table_of(y=y[:, :n]), maximize="y", model="gaussian") for n in (100, 300))
    assert not early.stop and "plainly not Gaussian" in early.reason
    assert (late.stop, late.guarantee) == (True, "approximate")
    assert late.evidence == pytest.approx(t_wealth(y[0]))


@pytest.mark.parametrize("lead", [0.1, 0.0])
def test_a_contrast_that_never_varies_is_taken_at_its_value_after_300(lead):
    y = np.random.default_rng(0).normal(5, 3, 300) + np.array([[lead], [0.0]])
    early, late = (decided(table_of(y=y[:, :n]), maximize="y", model="gaussian") for n in (299, 300))
    assert not early.stop and (lead == 0 or "has not varied" in early.reason)
    assert (late.stop, late.best_arms, late.guarantee) == (True, ("0",), "approximate")


def test_a_blank_is_no_gaussian_value():
    y = np.random.default_rng(0).normal([[9.0], [0.0]], 1, (2, 40))
    y[0, 5] = np.nan
    options = {"maximize": "y", "model": "gaussian", "ranges": {"y": (-20, 20)}}
    assert not decided(table_of(y=y), **options).stop
    assert decided(table_of(y=y), missing={"y": "drop"}, **options).stop


@pytest.mark.parametrize("count", [8, 40, 300])
def test_the_check_of_the_shape_seldom_refuses_gaussian_contrasts(count):
    samples = np.sort(np.random.default_rng(count).normal(3, 2, (2_000, count)))
    deviates = np.array([normality_deviate(each) for each in samples])
    assert np.mean(deviates > stats.norm.isf(0.05)) == pytest.approx(0.05, abs=0.015)
    assert sum(are_plainly_not_gaussian(each, 1e-12) for each in samples) <= 5


@pytest.mark.parametrize("is_a_benchmark", [False, True])
def test_a_unit_is_one_bet_with_the_weight_of_its_items(is_a_benchmark):
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 6, 60)
    unit = np.repeat(np.arange(60), sizes)
    right = rng.random((2, len(unit))) < [[0.8], [0.3]]
    table, done = table_of(right=right, doc=unit), sizes[:40].sum()
    table = table[(table.arm == 0) | (table.item < done + (sizes[40] > 1))]  # A part of a unit does not count.
    options = {"total_items": len(unit), "shuffled": True} if is_a_benchmark else {}
    status = decided(table, maximize="right", unit="doc", **options)
    contrasts = np.bincount(unit, right[0].astype(float) - right[1])[:40] / sizes.max()
    assert status.evidence == pytest.approx(bets_wealth(contrasts, 1.0, 60 if is_a_benchmark else None))
    assert status.counts.tolist() == [[60, 40]]
    assert status.means.ravel() == pytest.approx([right[0].mean(), right[1, :done].mean()])
    assert (status.stop, status.guarantee) == (True, "proven" if is_a_benchmark else "approximate")


def test_a_fixed_limit_on_a_ratio_is_a_linear_row():
    rng = np.random.default_rng(0)
    cost, solved = rng.uniform(0, 1, (1, 80)), rng.random((1, 80)) < 0.7
    options = {"find": "feasible", "subject_to": "cost/solved <= 1.5", "ranges": {"cost": (0, 2)}}
    status = decided(table_of(cost=cost, solved=solved), total_items=500, shuffled=True, **options)
    assert (status.stop, status.guarantee, status.selected) == (True, "proven", (("0",),))
    assert status.means.item() == pytest.approx(cost.sum() / solved.sum())
    assert status.evidence == pytest.approx(bets_wealth(1.5 * solved[0] - cost[0], 2.0, 500))


def test_ratios_are_compared_by_the_delta_method():
    rng = np.random.default_rng(0)
    cost, solved = rng.uniform(0.5, 1, (2, 600)), rng.random((2, 600)) < [[0.7], [0.5]]
    status = decided(table_of(cost=cost, solved=solved), minimize="cost/solved")
    ratio = cost[0].sum() / solved[0].sum()
    contrasts = cost[1] - ratio * solved[1] - solved[1].mean() * (cost[0] - ratio * solved[0]) / solved[0].mean()
    estimate = Estimate(600, contrasts.mean(), contrasts.var(), 0.0)
    assert (status.stop, status.best_arms, status.guarantee) == (True, ("0",), "asymptotic")
    assert status.evidence == pytest.approx(bets.against_one_mean(estimate.arm, -1, 0.0, bets.v(EFFECT)))
