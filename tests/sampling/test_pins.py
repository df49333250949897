"""Seeded runs stop at these times on every machine. A change of these times is a change of behaviour."""

import pytest
from helpers import REGRET_THRESHOLD, with_means

import cbai_opt as cb

# (model, rule): the stopping times of two runs under the proven threshold, and of two under the heuristic one.
# The two linear models state the same problem here, and their optimal design is unique, so Track-and-Stop agrees.
NAMED_RULES = {
    ("independent", "track-and-stop"): [246, 303, 108, 133],
    ("independent", "seqsr"): [202, 273, 107, 128],
    ("independent", "asr"): [208, 234, 137, 195],
    ("independent", "fwsr"): [203, 263, 113, 130],
    ("independent", "uniform"): [206, 330, 188, 312],
    ("independent", "oracle"): [205, 227, 115, 179],
    ("independent", "top-two"): [120, 226, 42, 55],
    ("independent", "racing"): [93, 84, 42, 54],
    ("linear-arms", "track-and-stop"): [200, 166, 85, 60],
    ("linear-arms", "fwsr"): [198, 153, 82, 60],
    ("linear-arms", "uniform"): [282, 222, 138, 60],
    ("linear-arms", "oracle"): [184, 152, 100, 60],
    ("linear-arms", "top-two"): [146, 149, 64, 68],
    ("linear-arms", "racing"): [117, 125, 62, 60],
    ("linear-tasks", "track-and-stop"): [200, 166, 85, 60],
    ("linear-tasks", "fwsr"): [198, 153, 82, 60],
    ("linear-tasks", "uniform"): [264, 216, 138, 60],
    ("linear-tasks", "oracle"): [181, 149, 100, 60],
    ("linear-tasks", "top-two"): [144, 146, 64, 68],
    ("linear-tasks", "racing"): [115, 124, 62, 60],
    ("gaussian-known-covariance", "track-and-stop"): [136, 118, 55, 44],
    ("gaussian-known-covariance", "fwsr"): [136, 108, 64, 44],
    ("gaussian-known-covariance", "uniform"): [139, 120, 70, 58],
    ("gaussian-known-covariance", "oracle"): [130, 117, 65, 50],
    ("gaussian-known-covariance", "top-two"): [134, 123, 57, 44],
    ("gaussian-known-covariance", "racing"): [132, 113, 67, 48],
    ("gaussian-unknown-covariance", "track-and-stop"): [122, 121, 74, 48],
    ("gaussian-unknown-covariance", "fwsr"): [123, 111, 74, 49],
    ("gaussian-unknown-covariance", "uniform"): [119, 114, 75, 75],
    ("gaussian-unknown-covariance", "oracle"): [134, 109, 68, 62],
    ("gaussian-unknown-covariance", "top-two"): [130, 134, 70, 50],
    ("gaussian-unknown-covariance", "racing"): [111, 112, 74, 54],
    ("nonparametric", "track-and-stop"): [70, 100, 48, 63],
    ("nonparametric", "fwsr"): [71, 99, 49, 63],
    ("nonparametric", "uniform"): [77, 135, 64, 84],
    ("nonparametric", "oracle"): [145, 129, 56, 80],
    ("nonparametric", "top-two"): [66, 114, 48, 74],
    ("nonparametric", "racing"): [73, 128, 59, 72],
}
# `auto` promises no particular rule, so these may be renewed when it improves.
AUTO = {
    "independent": [148, 165, 107, 128],
    "linear-arms": [177, 140, 81, 60],
    "linear-tasks": [175, 140, 82, 60],
    "gaussian-known-covariance": [132, 105, 55, 44],
    "gaussian-unknown-covariance": [120, 109, 68, 48],
    "nonparametric": [71, 94, 48, 63],
}


def stopping_times(model, rule):
    sampled_per_arm = rule in ("top-two", "racing")
    instance = with_means(model, [0.85, 0.3, 0.9], [0.15, 0.2, 0.85], sampling="per-arm" if sampled_per_arm else None)
    times = []
    for threshold in (REGRET_THRESHOLD, "heuristic"):
        simulation = cb.simulate(instance, rule=rule, threshold=threshold, delta=0.01, runs=2, seed=7)
        times += simulation.stopping_times.tolist()
    return times


@pytest.mark.parametrize(("model", "rule"), NAMED_RULES)
def test_a_named_rule_stops_when_it_did(model, rule):
    assert stopping_times(model, rule) == NAMED_RULES[model, rule]


@pytest.mark.parametrize("model", AUTO)
def test_auto_stops_when_it_did(model):
    assert stopping_times(model, "auto") == AUTO[model]
