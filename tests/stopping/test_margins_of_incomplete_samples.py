"""The margins of samples with blanks, and of sums and rounded means, against the formulas of the docs."""

import math

import numpy as np
import pytest
from stopping_reference.checks import assert_agrees, table_of
from stopping_reference.incomplete import Sums, WithBlanks
from stopping_reference.models import Bernoulli, Box, Independent
from stopping_reference.rule import OnSamples

import cbai_opt as cb

NAMES = ("reward", "cost", "wait")
LIMIT = 0.5
COUNTS = [1200, 6000, 6000, 1000, 1000]  # With a leader of few rows, two rivals say little more than one.
FAR = [0.15, 0.85, 0.8]
# Means [arm, metric], by the test that they leave as the last to pass.
MEANS = {
    "overtake": [[0.62, 0.2], [0.5, 0.25], FAR[:2]],
    "unseat": [[0.7, 0.42], [0.3, 0.2], FAR[:2]],
    "cross 1": [[0.5, 0.2], [0.7, 0.54], FAR[:2]],
    "whole": [[0.58, 0.2, 0.2], [0.5, 0.545, 0.545], FAR],
    "two rivals": [[0.6], [0.53], [0.53], [0.15], [0.15]],
}
BY_TEST = pytest.mark.parametrize("test", ["overtake", "unseat", "cross 1", "two rivals"])


def rows_with(means, blanks=0):
    """Each arm's 0/1 values [row, metric], with so many blanks [arm, metric]."""
    rng, by_arm = np.random.default_rng(0), []
    for size, own, own_blanks in zip(COUNTS, means, np.broadcast_to(blanks, np.shape(means)), strict=False):
        columns = [(np.arange(size) < round(mean * size)).astype(float) for mean in own]
        for column, count in zip(columns, own_blanks, strict=True):
            column[np.linspace(0, size - 1, count).astype(int)] = np.nan
        by_arm.append(np.column_stack([rng.permutation(column) for column in columns]))
    return by_arm


def decided(table, **options):
    names = [name for name in NAMES if name in table]
    limits, ranges = [f"{name} <= {LIMIT}" for name in names[1:]], dict.fromkeys(names, (0, 1))
    return cb.decide(table, arm="arm", maximize="reward", subject_to=limits, ranges=ranges, **options)


def rule_of(data, delta=0.05):
    return OnSamples(data, [LIMIT] * (data.means.shape[2] - 1), delta=delta)


def delta_between(lenient, strict):
    """One at which the first data stop, and the second do not."""
    margins = [rule_of(data).judge()[1].margin for data in (lenient, strict)]
    assert margins[0] > margins[1] + 0.1
    return 0.05 * math.exp(-sum(margins) / 2)


def sums_of(means, as_means=False):
    """A table with one row for each arm."""
    rows = [[[size, *np.multiply(own, 1 if as_means else size)]] for size, own in zip(COUNTS, means, strict=False)]
    return table_of(rows, ["n", *NAMES])


@pytest.mark.parametrize("test", MEANS)
def test_hidden_blanks_favour_each_row(test):
    by_arm = rows_with(MEANS[test], blanks=5)
    assert assert_agrees(decided(table_of(by_arm, NAMES)), rule_of(WithBlanks([by_arm]))).test == test


@BY_TEST
def test_dropped_blanks_are_left_out_of_their_own_metrics_tests(test):
    by_arm = rows_with(MEANS[test], blanks=150)
    status = decided(table_of(by_arm, NAMES), missing=dict.fromkeys(NAMES[: len(MEANS[test][0])], "drop"))
    assert assert_agrees(status, rule_of(WithBlanks([by_arm], dropped=(0, 1)))).test == test


@pytest.mark.parametrize("test", ["overtake", "cross 1"])
def test_hidden_and_dropped_blanks_share_a_log_of_rates(test):
    by_arm = rows_with(MEANS[test], blanks=[10, 150])
    expected = WithBlanks([by_arm], dropped=(1,), model_of=lambda samples: Independent(samples, [Bernoulli()] * 2))
    table = table_of(by_arm, NAMES)
    typed = {name: [None if math.isnan(value) else bool(value) for value in table[name]] for name in NAMES[:2]}
    status = decided(table | typed, model="independent", missing={"cost": "drop"})
    assert assert_agrees(status, rule_of(expected)).test == test


def test_the_worst_case_of_hidden_blanks_alone_holds_up_a_stop():
    by_arm = rows_with([[0.6], [0.5]], blanks=100)
    status = decided(table_of(by_arm, NAMES))
    assert rule_of(WithBlanks([by_arm], dropped=(0,))).judge()[1].margin > 0
    assert assert_agrees(status, rule_of(WithBlanks([by_arm]))).margin < 0


@pytest.mark.parametrize(("arm", "metric"), [(0, 0), (1, 2)])
def test_one_dropped_blank_takes_the_whole_test_away(arm, metric):
    blanks = np.zeros((3, 3), int)
    blanks[arm, metric] = 1
    by_arm = rows_with(MEANS["whole"], blanks)
    expected = WithBlanks([by_arm], dropped=(metric,))
    delta = delta_between(WithBlanks([by_arm]), expected)
    status = decided(table_of(by_arm, NAMES), missing={NAMES[metric]: "drop"}, delta=delta)
    assert assert_agrees(status, rule_of(expected, delta)).margin < 0


def test_a_dropped_blank_outside_a_term_leaves_its_whole_test():
    by_arm = rows_with(MEANS["whole"], [[0, 100, 0], [0, 0, 0], [0, 0, 0]])
    status = decided(table_of(by_arm, NAMES), missing={"cost": "drop"})
    assert assert_agrees(status, rule_of(WithBlanks([by_arm], dropped=(1,)))).test == "whole"


@BY_TEST
def test_sums_count_as_observations_at_the_ends(test):
    means = np.add(MEANS[test], 1 / 30_000)  # No sum is a whole number.
    expected = Sums([COUNTS[: len(means)]], [means])
    assert assert_agrees(decided(sums_of(means), sums_of="n"), rule_of(expected)).test == test


def test_sums_have_no_whole_test():
    means = MEANS["whole"]
    expected = Sums([COUNTS[:3]], [means])
    delta = delta_between(Box([rows_with(means)]), expected)
    assert decided(table_of(rows_with(means), NAMES), delta=delta).stop
    assert assert_agrees(decided(sums_of(means), sums_of="n", delta=delta), rule_of(expected, delta)).margin < 0


@pytest.mark.parametrize("test", ["overtake", "unseat", "cross 1"])
def test_the_rounding_of_means_alone_holds_up_a_stop(test):
    exact, rounded = (Sums([COUNTS[:3]], [MEANS[test]], rounding) for rounding in (0.0, 0.005))
    delta = delta_between(exact, rounded)
    status = decided(sums_of(MEANS[test], as_means=True), means_of="n", delta=delta)
    verdict = assert_agrees(status, rule_of(rounded, delta))
    assert (verdict.test, status.stop) == (test, False)


def with_few_costs(recorded, rows):
    """Arm a is far ahead, and far within any limit above 1, but has only so many values of its cost."""
    rng = np.random.default_rng(0)
    reward, cost = rng.normal(np.repeat([3.0, 0.0], rows), 0.3), rng.normal(0, 0.3, 2 * rows)
    cost[recorded:rows] = np.nan
    return {"arm": np.repeat(["a", "b"], rows), "reward": reward, "cost": cost}


@pytest.mark.parametrize("missing", [None, {"cost": "drop"}])
@pytest.mark.parametrize("model", ["independent", "gaussian-known-covariance"])
def test_blanks_do_not_count_towards_an_sd(model, missing):
    options = {"arm": "arm", "maximize": "reward", "subject_to": "cost <= 9", "model": model, "missing": missing}
    waiting, enough = (cb.decide(with_few_costs(recorded, 50), **options) for recorded in (9, 10))
    assert (waiting.stop, enough.stop) == (False, True)
    assert "the sd of cost is taken from the data, so an arm needs 10 values" in waiting.reason


@pytest.mark.parametrize(("recorded", "stops"), [(0, False), (9, False), (10, True)])
def test_blanks_do_not_take_a_range_from_few_values(recorded, stops):
    rows = with_few_costs(recorded, 100)
    pilot = cb.from_data(
        with_few_costs(100, 100),
        arm="arm",
        maximize="reward",
        subject_to="cost <= 5",
        model="gaussian-unknown-covariance",
    )
    experiment = cb.Experiment(pilot)
    experiment.tell(rows)
    assert experiment.status().stop == stops


def test_a_metric_that_was_never_recorded_meets_no_limit():
    reward, cost = cb.JointGaussian(None, np.eye(2), True, ["reward", "cost"])
    experiment = cb.Experiment(cb.Instance(cb.Maximize(reward), [cost <= 5], arms=["a", "b"]))
    experiment.tell(with_few_costs(0, 100) | {"cost": [None] * 200}, missing={"cost": "drop"})
    assert experiment.status().reason == 'arm "a" has no results yet on some metric'


@pytest.mark.parametrize(("recorded", "stops"), [(0, False), (299, False), (300, True)])
def test_blanks_do_not_count_towards_a_range_from_the_data(recorded, stops):
    values = np.random.default_rng(0).normal(np.repeat([0.0, 2.0, 0.0], 400))
    values[800 + recorded :] = np.nan
    table = {"arm": np.repeat(["a", "b", "c"], 400), "reward": values}
    status = cb.decide(table, arm="arm", maximize="reward", tolerances={"reward": 4})
    assert status.stop == stops
    assert ("counts only from 300 rows" in status.reason) != stops
