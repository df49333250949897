"""The margins and the guards of shared items, against the formulas of the docs."""

import math

import numpy as np
import pytest
from stopping_reference.checks import assert_agrees, assert_ends_are_just_refuted, table_of
from stopping_reference.items import Items
from stopping_reference.rule import Row, RowByRow

import cbai_opt as cb

NAMES = ("score", "cost")
OPEN = (-math.inf, math.inf)
OVERTAKE = Row(0, 0, {1: 1, 0: -1}, 0.0)  # Of the first arm, which leads, by the second.
SCOPES = pytest.mark.parametrize("total", [None, 1000], ids=["like-these", "benchmark"])


def results_with(means, sizes=(400, 400, 400)):
    """Each arm's [item, metric], in quarters from 0 to 1. An item that is hard is hard for all."""
    rng = np.random.default_rng(0)
    ease = rng.uniform(-0.1, 0.1, (max(sizes), 1))
    return [rng.binomial(4, ease[:size] + own) / 4 for own, size in zip(means, sizes, strict=False)]


def log_of(results):
    numbered = [np.column_stack([np.arange(len(own)), own]) for own in results]
    return table_of(numbered, ("item", *NAMES))


def decided(table, ends=(0, 1), total=None, **options):
    ranges = {name: ends for name in NAMES if name in table and ends != OPEN}
    options = {"shuffled": total is not None} | options
    return cb.decide(table, arm="arm", item="item", maximize="score", ranges=ranges, total_items=total, **options)


def assert_stops_as_documented(status, expected, limits=(), **rule):
    verdict = assert_agrees(status, RowByRow(expected, limits, **rule))
    assert verdict.margin > 0
    return verdict


@SCOPES
@pytest.mark.parametrize(
    ("test", "means"),
    [
        ("overtake", [[0.6, 0.2], [0.5, 0.2], [0.2, 0.8]]),
        ("unseat", [[0.8, 0.44], [0.3, 0.2], [0.2, 0.8]]),
        ("cross 1", [[0.5, 0.2], [0.7, 0.58], [0.2, 0.8]]),
    ],
)
def test_bets_on_contrasts_have_their_documented_margin(test, means, total):
    results = results_with(means, sizes=(400, 350, 200))
    status = decided(log_of(results), total=total, subject_to=["cost <= 0.5"])
    assert assert_stops_as_documented(status, Items(results, total=total), [0.5]).test == test


@SCOPES
def test_a_range_and_a_tolerance_set_the_floor_of_the_contrasts(total):
    results = [10 * own - 2 for own in results_with([[0.6], [0.5]])]
    status = decided(log_of(results), (-2, 8), total, tolerances={"score": 0.2})
    assert_stops_as_documented(status, Items(results, (-2, 8), total), tolerances=[0.2])


@SCOPES
def test_an_interval_ends_where_its_level_is_reached(total):
    results = results_with([[0.6], [0.5], [0.3]])
    interval, expected = decided(log_of(results), total=total).intervals[0], Items(results, total=total)
    level = RowByRow(expected).interval_level(has_control=False)
    assert_ends_are_just_refuted(interval, lambda row: expected.log_wealth(row, 0.05), level)


def test_an_order_that_is_not_known_to_be_random_alone_holds_up_a_stop():
    results = results_with([[0.6], [0.5]])
    assert_stops_as_documented(decided(log_of(results), total=1000), Items(results, total=1000))
    status = decided(log_of(results), total=1000, shuffled=False)
    assert (status.stop, status.evidence) == (False, 0.0)


def test_in_any_order_a_benchmark_stops_once_its_other_items_cannot_turn_it():
    results = [np.ones((30, 1)), np.zeros((30, 1))]
    assert decided(log_of(results), total=59, shuffled=False).stop
    assert not decided(log_of(results), total=60, shuffled=False).stop


def with_blanks():
    results = results_with([[0.6], [0.5]])
    results[0][10::80], results[1][20::80] = np.nan, np.nan
    return results


def assert_only_the_worst_case_holds_up(table, results, total):
    """At a delta that lies between the worst case and leaving the blanks out."""
    dropped, hidden = Items(results, total=total, dropped=True), Items(results, total=total)
    delta = 0.05 * math.exp(-sum(RowByRow(each).judge()[1].margin for each in (dropped, hidden)) / 2)
    assert_stops_as_documented(
        decided(table, total=total, delta=delta, missing={"score": "drop"}), dropped, delta=delta
    )
    assert assert_agrees(decided(table, total=total, delta=delta), RowByRow(hidden, delta=delta)).margin < 0


@SCOPES
def test_the_worst_case_of_a_blank_alone_holds_up_a_stop(total):
    assert_only_the_worst_case_holds_up(log_of(with_blanks()), with_blanks(), total)


@SCOPES
def test_lost_calls_alone_hold_up_a_stop(total):
    results = results_with([[0.6], [0.5]])
    results[0][10::40] = np.nan
    table = log_of(results)
    came_back = ~np.isnan(table["score"])
    assert_only_the_worst_case_holds_up({name: column[came_back] for name, column in table.items()}, results, total)


def with_contrasts(contrasts):
    """Results without a range, on which the first arm leads by these."""
    rival = np.random.default_rng(0).integers(5, 10, len(contrasts))
    return [(rival + contrasts)[:, None], rival[:, None].astype(float)]


def symmetric(mean, size):
    return mean + np.linspace(-2, 2, size)


def skewed(ones):
    return 0.5 + (np.arange(2000) < ones)


@pytest.mark.parametrize(
    ("guard", "enough", "too_few"),
    [("units", symmetric(0.5, 300), symmetric(0.5, 299)), ("signed skew", skewed(88), skewed(84))],
    ids=["items", "skew"],
)
def test_without_a_range_a_wait_for_large_samples_alone_holds_up_a_stop(guard, enough, too_few):
    assert_stops_as_documented(decided(log_of(with_contrasts(enough)), OPEN), Items(with_contrasts(enough), OPEN))
    status, expected = decided(log_of(with_contrasts(too_few)), OPEN), Items(with_contrasts(too_few), OPEN)
    assert RowByRow(expected).judge()[1].margin > 0
    assert expected.waits(OVERTAKE) == [guard]
    assert (status.stop, status.evidence) == (False, 0.0)


def test_without_a_range_contrasts_that_have_not_varied_show_nothing():
    status = decided(log_of(with_contrasts(np.ones(400))), OPEN)
    assert (status.stop, status.evidence) == (False, 0.0)


@pytest.mark.parametrize(("ends", "stops"), [((0, math.inf), True), ((-math.inf, 60), False)])
def test_without_a_range_an_unseen_tail_at_a_stated_end_alone_holds_up_a_stop(ends, stops):
    results = with_contrasts(symmetric(0.35, 500))
    assert RowByRow(Items(results, OPEN)).judge()[1].margin > 0
    status = decided(log_of(results), ends)
    assert_agrees(status, RowByRow(Items(results, ends)))
    assert status.stop == stops
