"""The margins and the guards of the asymptotic model, against the formulas of the docs."""

import math

import numpy as np
import pytest
from stopping_reference.checks import assert_agrees, assert_ends_are_just_refuted, table_of
from stopping_reference.moments import Moments, Units, WithinPeriods
from stopping_reference.rule import Row, RowByRow

import cbai_opt as cb

OVERTAKE = Row(0, 0, {1: 1, 0: -1}, 0.0)  # Of the first arm, which leads, by the second.


def normal(mean, size, seed=0, sd=1.0):
    """Values with this very mean, and no skew."""
    half = np.random.default_rng([size, seed]).normal(0, sd, size // 2)
    return mean + np.concatenate([half, -half, np.zeros(size % 2)])


def rare(size, ones):
    return (np.arange(size) < ones).astype(float)


def decided(by_arm, columns=("y",), **options):
    """Each arm is a list of its columns."""
    table = table_of([np.column_stack(own) for own in by_arm], columns)
    return cb.decide(table, arm="arm", model="asymptotic", **{"maximize": "y"} | options)


def plain(by_arm, **options):
    """The reference, where each column is a metric and each row a unit."""
    return Moments([[Units.of(column) for column in metric] for metric in zip(*by_arm, strict=True)], **options)


def assert_stops_as_documented(status, expected, limits=(), **rule):
    verdict = assert_agrees(status, RowByRow(expected, limits, **rule))
    assert verdict.margin > 0
    return verdict


def assert_only_waits_for(guard, status, expected):
    assert RowByRow(expected).judge()[1].margin > 0
    assert expected.waits(OVERTAKE) == [guard]
    assert (status.stop, status.evidence) == (False, 0.0)


@pytest.mark.parametrize(
    ("test", "means"),
    [
        ("overtake", [[0.3, -1], [0.0, -1], [-1, 1]]),
        ("unseat", [[1, -0.2], [0, -1], [-1, 1]]),
        ("cross 1", [[0, -1], [1, 0.2], [-1, 1]]),
    ],
)
def test_plain_means_have_their_documented_margin(test, means):
    by_arm = [[normal(y, 800 + 300 * arm), normal(cost, 800 + 300 * arm, 1)] for arm, (y, cost) in enumerate(means)]
    status = decided(by_arm, ("y", "cost"), subject_to=["cost <= 0"])
    assert assert_stops_as_documented(status, plain(by_arm), [0.0]).test == test


def test_an_aim_is_measured_in_the_sd_that_the_data_show():
    by_arm = [[normal(0.3, 900, sd=2)], [normal(0.0, 1400)]]
    status = decided(by_arm, expect=0.2, tolerances={"y": 0.05})
    assert_stops_as_documented(status, plain(by_arm, expect=0.25), tolerances=[0.05])


def test_an_interval_with_a_control_ends_where_its_level_is_reached():
    by_arm = [[normal(5.3, 900)], [normal(5.0, 1400)], [normal(4.0, 500)]]
    interval, expected = decided(by_arm, control="2").intervals[0], plain(by_arm)
    level = RowByRow(expected).interval_level(has_control=True)
    assert_ends_are_just_refuted(interval, lambda row: expected.log_wealth(row, 0.05), level)


def sessions(mean, users, first_id, seed=0):
    """The columns y, views and user, of users with one to four rows that are alike."""
    rng = np.random.default_rng([users, seed])
    user = np.repeat(np.arange(users), rng.integers(1, 5, users))
    views = rng.integers(1, 6, len(user))
    return [views * (normal(mean, users)[user] + rng.normal(size=len(user))), views, first_id + user]


def totals(values, users):
    return np.bincount(users - users.min(), values)


@pytest.mark.parametrize("metric", ["y", "sum(y)", "y/views"])
def test_units_have_the_variance_of_the_delta_method(metric):
    by_arm, units = [sessions(0.4, 900, 0), sessions(0.0, 1200, 900)], []
    for y, views, users in by_arm:
        denominators = {"y": totals(np.ones(len(y)), users), "sum(y)": None, "y/views": totals(views, users)}
        units.append(Units.of(totals(y, users), denominators[metric]))
    assert_stops_as_documented(decided(by_arm, ("y", "views", "user"), maximize=metric, unit="user"), Moments([units]))


def test_a_ratio_of_rows_has_the_variance_of_the_delta_method():
    by_arm = [sessions(0.3, 500, 0)[:2], sessions(0.0, 600, 0)[:2]]
    status = decided(by_arm, ("y", "views"), maximize="y/views")
    assert_stops_as_documented(status, Moments([[Units.of(y, views) for y, views in by_arm]]))


@pytest.mark.parametrize(
    ("test", "means"), [("overtake", [[0.3, -2], [0.0, -2]]), ("unseat", [[2, -0.25], [0, -2]])], ids=["gap", "limit"]
)
def test_a_covariate_is_adjusted_for_and_its_pooled_mean_is_paid_for(test, means):
    by_arm = []
    for (y, cost), size, slope in zip(means, (900, 1300), (0.6, 1.0), strict=True):
        before = normal(0.02 * slope, size, 2)
        by_arm.append([normal(y, size) + slope * before, normal(cost, size, 1) + slope * before, before])
    adjusted = {"y": "before", "cost": "before"}
    status = decided(by_arm, ("y", "cost", "before"), subject_to=["cost <= 0"], covariate=adjusted)
    expected = Moments([[Units.of(own[metric], z=own[2]) for own in by_arm] for metric in range(2)])
    assert assert_stops_as_documented(status, expected, [0.0]).test == test


def within_periods(units, metric, expect=None):
    """The status, from `units[arm][period]`."""
    by_arm = [
        np.hstack([[own.y, own.x, np.full(len(own.y), day)] for day, own in enumerate(periods)]) for periods in units
    ]
    return decided(by_arm, ("y", "views", "day"), maximize=metric, period="day", expect=expect)


def drifting(gap, sizes, with_views):
    """`units[arm][period]`, from `sizes[arm][period]`. The first arm leads by the gap."""
    rng, units = np.random.default_rng(0), [[], []]
    for arm, lead in enumerate((gap, 0.0)):
        for day, size in enumerate(sizes[arm]):
            views = rng.integers(1, 6, size).astype(float) if with_views else np.ones(size)
            units[arm].append(Units.of(views * (lead + day % 3) + normal(0.0, size, day, 1 + day % 3), views))
    return units


@pytest.mark.parametrize(("metric", "expect"), [("y", None), ("y", 0.4), ("y/views", None)])
def test_periods_are_weighed_by_their_counts(metric, expect):
    units = drifting(0.4, [[700, 400, 200], [200, 500, 900]], with_views=metric != "y")
    assert_stops_as_documented(within_periods(units, metric, expect), WithinPeriods(units, expect))


def test_a_unit_short_of_300_alone_holds_up_a_stop():
    enough, too_few = ([[normal(1.0, 500)], [normal(0.0, size)]] for size in (300, 299))
    assert_stops_as_documented(decided(enough), plain(enough))
    assert_only_waits_for("units", decided(too_few), plain(too_few))


def test_an_arm_that_has_not_varied_alone_holds_up_a_stop():
    """Within periods the other arm's variance is enough to work the test out."""
    units = [[Units.of(normal(1.0, 200, day)) for day in range(2)], [Units.of(np.zeros(200))] * 2]
    assert_only_waits_for("variation", within_periods(units, "y"), WithinPeriods(units))


@pytest.mark.parametrize(
    ("guard", "enough", "too_few"), [("signed skew", 88, 84), ("unsigned skew", 13, 12)], ids=["one-arm", "both-arms"]
)
def test_skew_alone_holds_up_a_stop(guard, enough, too_few):
    def rows(ones):
        """The skews of two arms that are alike but for a shift cancel."""
        leader = normal(0.5, 2000, sd=0.01) if guard == "signed skew" else rare(2000, ones) + 0.5
        return [[leader], [rare(2000, ones)]]

    assert_stops_as_documented(decided(rows(enough)), plain(rows(enough)))
    assert_only_waits_for(guard, decided(rows(too_few)), plain(rows(too_few)))


@pytest.mark.parametrize(("ends", "stops"), [((-8, 8), True), ((-math.inf, 100), False), ((-100, math.inf), False)])
def test_an_unseen_tail_in_a_stated_range_alone_holds_up_a_stop(ends, stops):
    by_arm = [[normal(0.3, 900)], [normal(0.0, 1400)]]
    assert RowByRow(plain(by_arm)).judge()[1].margin > 0
    status = decided(by_arm, ranges={"y": ends})
    assert_agrees(status, RowByRow(plain(by_arm, ends=ends)))
    assert status.stop == stops


def test_the_bias_of_small_periods_alone_holds_up_a_stop():
    """The split changes every period, so none can be merged."""
    units = drifting(1.0, [[4, 24] * 20, [24, 4] * 20], with_views=True)
    assert_only_waits_for("bias", within_periods(units, "y/views"), WithinPeriods(units))


def test_units_in_two_arms_alone_hold_up_a_stop():
    leader, rival, high, low = normal(0.25, 900), normal(0.0, 1000), np.full(12, 2.0), np.full(12, -2.0)
    strays, ids = np.append(high, low), np.arange(24)
    by_arm = [
        [np.append(strays, leader), np.append(ids, 1000 + np.arange(900))],
        [np.append(strays, rival), np.append(ids, 2000 + np.arange(1000))],
    ]
    assert RowByRow(plain([[leader], [rival]])).judge()[1].margin > 0
    worst = plain([[np.append(leader, 2 * low)], [np.append(rival, 2 * high)]])  # Each has two rows.
    status = decided(by_arm, ("y", "user"), maximize="sum(y)", unit="user")
    assert assert_agrees(status, RowByRow(worst)).margin < 0 < status.evidence


def test_the_worst_case_of_a_blank_alone_holds_up_a_stop():
    leader, rival, blanks = normal(0.25, 900), normal(0.0, 1000), np.full(12, np.nan)
    by_arm, seen = [[np.append(leader, blanks)], [np.append(rival, blanks)]], np.append(leader, rival)
    assert_stops_as_documented(decided(by_arm, missing={"y": "drop"}), plain([[leader], [rival]]))
    worst = plain([[np.nan_to_num(by_arm[0][0], nan=seen.min())], [np.nan_to_num(by_arm[1][0], nan=seen.max())]])
    status = decided(by_arm)
    assert assert_agrees(status, RowByRow(worst)).margin < 0 < status.evidence


def test_the_rounding_of_means_alone_holds_up_a_stop():
    def at(leader, rival):
        return [[normal(leader, 600)], [normal(rival, 700)]]

    summed = [[[len(y)], [round(y.mean(), 1)], [y.var(ddof=1)]] for (y,) in at(0.2, -0.1)]
    status = decided(summed, ("n", "y", "var"), means_of="n", variance={"y": "var"})
    assert RowByRow(plain(at(0.2, -0.1))).judge()[1].margin > 0
    assert assert_agrees(status, RowByRow(plain(at(0.15, -0.05)))).margin < 0 < status.evidence
