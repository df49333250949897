"""Summaries and estimates, against independent routes."""

import numpy as np
import pandas as pd
import pytest
import tea_tasting as tt
from hypothesis import given
from hypothesis import strategies as st
from made_up_logs import estimates, sessions
from scipy import stats

from cbai_opt._stopping.data.moments.central import Blocks, CentralMoments
from cbai_opt._stopping.data.moments.estimates import estimates_of, least_third_cumulant, within_periods
from cbai_opt._tables.periods import periods_of

ROWS = sessions()
TOTALS = {name: (name, "sum") for name in ("spend", "views", "clicks")}
USERS = ROWS.groupby(["user", "arm"], as_index=False).agg(rows=("day", "size"), before=("before", "first"), **TOTALS)


@given(st.integers(0, 1000), st.integers(1, 40), st.sampled_from([0.0, 1e9]))
def test_merged_moments_are_those_of_all_the_rows(seed, parts, offset):
    rng = np.random.default_rng(seed)
    values, weights = rng.exponential(size=(2, 60)) + offset, rng.integers(1, 4, 60)
    merged = CentralMoments.of(list(values), rng.integers(parts, size=60), parts, weights).merged(
        np.zeros(parts, int), 1
    )
    expanded = np.repeat(values - offset, weights, axis=1)
    centred = expanded - expanded.mean(axis=1, keepdims=True)
    assert merged.count[0] == weights.sum()
    np.testing.assert_allclose(merged.mean[0], offset + expanded.mean(axis=1), rtol=1e-14)
    np.testing.assert_allclose(merged.second[0], centred @ centred.T, atol=1e-4 if offset else 1e-10)
    cubes = np.einsum("ir,jr,kr->ijk", centred, centred, centred)
    np.testing.assert_allclose(merged.third[0], cubes, atol=1e-3 if offset else 1e-10)


def test_the_cumulants_are_the_unbiased_ones():
    values = np.random.default_rng(0).lognormal(size=20)
    moments = CentralMoments.of([values], np.zeros(20, int), 1, None).padded([True, False, False])
    found = estimates_of(moments, Blocks(1, 1, 1))
    assert [found.variance.item(), found.third.item()] == pytest.approx([stats.kstat(values, n) for n in (2, 3)])


def test_the_least_skew_is_that_of_a_rate():
    assert least_third_cumulant(np.array(0.1), np.array(0.09)) == pytest.approx(stats.bernoulli(0.1).stats("s") * 0.027)


@pytest.mark.parametrize(
    ("table", "options", "theirs"),
    [
        (USERS, {"maximize": "spend", "model": "asymptotic"}, tt.Mean("spend")),
        (USERS, {"maximize": "clicks/views"}, tt.RatioOfMeans("clicks", "views")),
        (ROWS, {"maximize": "clicks/views", "unit": "user"}, tt.RatioOfMeans("clicks", "views")),
        (ROWS, {"maximize": "spend", "unit": "user"}, tt.RatioOfMeans("spend", "rows")),
        (ROWS, {"maximize": "sum(spend)", "unit": "user"}, tt.Mean("spend")),
        (USERS, {"maximize": "spend", "covariate": {"spend": "before"}}, tt.Mean("spend", "before")),
        (
            ROWS,
            {"maximize": "spend", "unit": "user", "covariate": {"spend": "before"}},
            tt.RatioOfMeans("spend", "rows", "before"),
        ),
    ],
)
def test_estimates_and_standard_errors_are_those_of_tea_tasting(table, options, theirs):
    means, variances = estimates(table, **options)
    result = theirs.analyze(USERS, "a", "b", "arm")
    error = result.effect_size / result.statistic
    # It fits theta across the arms, and we fit it within them.
    tolerance = 0.01 if "covariate" in options else 1e-9
    assert means == pytest.approx([result.control, result.treatment], abs=tolerance * error)
    assert np.sqrt(variances.sum()) == pytest.approx(error, rel=tolerance / 100)


def test_a_covariate_gives_the_difference_of_a_regression():
    design = np.column_stack([np.ones(len(USERS)), USERS.arm == "b", USERS.before])
    means, _ = estimates(USERS, maximize="spend", covariate={"spend": "before"})
    assert means[1] - means[0] == pytest.approx(np.linalg.lstsq(design, USERS.spend)[0][1], rel=1e-10)


def test_periods_give_the_differences_of_a_regression():
    rng = np.random.default_rng(1)
    day = rng.integers(5, size=900)
    arm = (rng.random(900) * (2 + day / 2)).astype(int) % 3
    values = rng.normal(3 * day + arm)
    moments = CentralMoments.of([values], day * 3 + arm, 15, None).padded([True, False, False])
    fitted = within_periods(estimates_of(moments, Blocks(1, 5, 3)), np.array([[9.0, 2.0, 4.0]]))[0]
    design = np.column_stack([arm == 1, arm == 2, pd.get_dummies(day)]).astype(float)
    assert fitted[1:] - fitted[0] == pytest.approx(np.linalg.lstsq(design, values)[0][:2])


@pytest.mark.parametrize(
    ("names", "ranks"),
    [
        (["10", "-1", "2.5"], [2, 0, 1]),
        (["week-10", "week-2"], [1, 0]),
        (["2024-02-01", "2023-12-31"], [1, 0]),
        (["2026/10/10", "2026/10/8", "2026-10-08 23:59", "2026-10-09T01:00:00Z"], [2, 0, 0, 1]),
        (["13.1.2026", "2.1.2026", "1.12.2025"], [2, 1, 0]),
        (["1/13/2026 9:30 AM", "1/2/2026", "12/1/2025"], [2, 1, 0]),
        (["10/10/2026", "10/8/2026"], [1, 0]),
        (["Sat, Jan 3, 2026", "31 December 2025", "4-Jan-26"], [1, 0, 2]),
        (["2026-W10", "2026-W9", "2025-W52"], [2, 1, 0]),
        (["2026.10", "2026.9"], [1, 0]),
        (["Mon", "Fri"], None),
        (["1/2/2024", "2/1/2024"], None),
    ],
)
def test_periods_have_an_order_only_where_it_is_plain(names, ranks):
    found = periods_of((np.arange(len(names)), names))
    assert (found.codes.tolist() if found.are_in_order else None) == ranks
