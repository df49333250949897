"""Each model's evidence, threshold and stop on complete samples, against the formulas of the docs.

`make mutations` shows that these tests fail when the rule is weakened.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest
from helpers import KNOWN, MODELS, REGRET_THRESHOLD, UNKNOWN
from stopping_reference import models as reference
from stopping_reference.checks import assert_agrees, assert_ends_are_just_refuted, table_of
from stopping_reference.rule import OnSamples

import cbai_opt as cb

NAMES = ("reward", "cost", "wait")
LIMIT = 0.5
SDS = (0.4, 0.3, 0.35)
COVARIANCE = np.array([[0.16, 0.03, -0.02], [0.03, 0.09, 0.01], [-0.02, 0.01, 0.12]])
ARM_FEATURES = [[1, 0, 0], [0.5, 1, 0], [0.2, -0.3, 1]]
GAMMA_SHAPE = 2.5


@dataclass(frozen=True)
class Case:
    """Means [task, arm, metric], and the test that they leave as the last to pass."""

    test: str
    means: list
    tolerances: tuple = (0.0, 0.0, 0.0)
    count: int = 1500
    arm_features: list | None = None
    task_features: list | None = None
    growth: float = 0.2  # Of the count, from each arm to the next.


FAR = [0.15, 0.85, 0.8]  # An arm that is soon ruled out.
CASES = {
    "overtake": Case("overtake", [[[0.6, 0.2, 0.2], [0.5, 0.25, 0.2], FAR]]),
    "unseat": Case("unseat", [[FAR, [0.7, 0.2, 0.44], [0.3, 0.2, 0.2]]]),
    "cross": Case("cross 1", [[[0.5, 0.2, 0.2], [0.7, 0.57, 0.2], FAR]]),
    "whole": Case("whole", [[[0.6, 0.2, 0.2], [0.5, 0.57, 0.57], FAR]], count=3000),
    "no-constraint": Case("overtake", [[[0.6], [0.5], [0.2]]]),
    "one-constraint": Case("whole", [[[0.65, 0.2], [0.5, 0.61], FAR[:2]]], count=3000),
    "none-feasible": Case("cross 2", [[[0.6, 0.3, 0.57], [0.5, 0.8, 0.2], FAR]]),
    "none-feasible-whole": Case("whole", [[[0.6, 0.6, 0.61], [0.5, 0.85, 0.8], FAR]], count=3000),
    "objective-tolerance": Case("overtake", [[[0.6, 0.2, 0.2], [0.58, 0.25, 0.2], FAR]], (0.08, 0.0, 0.0)),
    "limit-tolerance": Case("unseat", [[[0.7, 0.52, 0.2], [0.3, 0.2, 0.2], FAR]], (0.0, 0.09, 0.02)),
    "whole-tolerance": Case("whole", [[[0.6, 0.2, 0.2], [0.55, 0.57, 0.57], FAR]], (0.05, 0.02, 0.03), 3000),
    "few-samples": Case("overtake", [[[0.75], [0.35], [0.15]]], count=60),
    "shared-features": Case("overtake", [[[0.6], [0.5], [0.2]]], arm_features=[[1, 0], [1, 1], [1, 4]]),
    "far-apart": Case("overtake", [[[0.82], [0.18]]], count=30_000),
    "tasks": Case(
        "overtake",
        [[[reward, 0.2], [0.3, 0.2], FAR[:2]] for reward in (0.4, 0.55, 0.7)],
        task_features=[[1, 0], [1, 1], [1, 2]],
    ),
}
# The leader has the fewest samples, so its rivals together say little more than each does alone.
CLOSE_RIVALS = Case("two rivals", [[[0.7], [0.5], [0.49], [0.15], [0.15]]], count=160, growth=10)


def draw(kind, mean, count, rng):
    """Values with nearly this mean. Few are distinct, so that the tests are quick without the compiler too."""
    if kind == "coin":
        return rng.permutation(np.arange(count) < round(mean * count)).astype(float)
    if kind == "count":
        return np.bincount(rng.integers(count, size=round(mean * count)), minlength=count).astype(float)
    if kind == "two-values":
        return 0.1 + 0.8 * draw("coin", (mean - 0.1) / 0.8, count, rng)
    if kind == "positive":
        values = np.ceil(rng.gamma(GAMMA_SHAPE, size=count))
        return values * mean / values.mean()
    values = 0.3 * np.round(rng.normal(size=count))
    return values - values.mean() + mean


def draw_samples(case, kinds):
    """[task][arm] arrays of [sample, metric]. No two arms have the same count."""
    rng, samples = np.random.default_rng(0), []
    for task, arms in enumerate(case.means):
        samples.append([])
        for arm, means in enumerate(arms):
            count = round(case.count * (1 + case.growth * arm + 0.1 * task))
            columns = [draw(kind, mean, count, rng) for kind, mean in zip(kinds, means, strict=False)]
            samples[task].append(np.column_stack(columns))
    return samples


def independent(case, families):
    """Each of `families` is a metric's class, its arguments, its reference, and the kind of its values."""
    means = np.moveaxis(case.means, 2, 0)
    chosen = zip(families, means, NAMES, strict=False)
    metrics = [family(mean, *arguments, name=name) for (family, arguments, _, _), mean, name in chosen]
    samples = draw_samples(case, [family[3] for family in families])
    return metrics, reference.Independent(samples, [family[2] for family in families])


def linear(case, by_task):
    tasks, arms, size = np.shape(case.means)
    if by_task:
        features = case.task_features or [[1.0]]
        metric_class, shape = cb.TaskLinear, (arms, len(features[0]))
    else:
        features = case.arm_features or ARM_FEATURES
        metric_class, shape = cb.ArmLinear, (tasks, len(features[0]))
    metrics = [metric_class(features, np.ones(shape), SDS[m], name=NAMES[m]) for m in range(size)]
    return metrics, reference.Linear(draw_samples(case, ["real"] * 3), features, SDS, by_task)


def joint(case, known):
    size = np.shape(case.means)[2]
    covariance, samples = COVARIANCE[:size, :size], draw_samples(case, ["real"] * 3)
    metrics = cb.JointGaussian(case.means, covariance, known, NAMES[:size])
    if known:
        return metrics, reference.KnownCovariance(samples, covariance)
    return metrics, reference.UnknownCovariance(samples)


def nonparametric(case):
    size = np.shape(case.means)[2]
    samples = draw_samples(case, ["two-values", "coin", "two-values"])
    return cb.Nonparametric(samples, [(0, 1)] * size, names=NAMES[:size]), reference.Box(samples)


GAUSSIAN = (cb.Gaussian, [0.4], reference.Gaussian(0.4), "real")
BERNOULLI = (cb.Bernoulli, [], reference.Bernoulli(), "coin")
POISSON = (cb.Poisson, [], reference.Poisson(), "count")
GAMMA = (cb.Gamma, [GAMMA_SHAPE], reference.Gamma(GAMMA_SHAPE), "positive")
EXPONENTIAL = (cb.Exponential, [], reference.Gamma(1.0), "positive")
BUILDERS = {
    "independent": lambda case: independent(case, [GAUSSIAN, BERNOULLI, GAMMA]),
    "rates": lambda case: independent(case, [BERNOULLI, GAUSSIAN, BERNOULLI]),
    "Poisson": lambda case: independent(case, [POISSON] * 3),
    "linear-arms": lambda case: linear(case, by_task=False),
    "linear-tasks": lambda case: linear(case, by_task=True),
    KNOWN: lambda case: joint(case, known=True),
    UNKNOWN: lambda case: joint(case, known=False),
    "nonparametric": nonparametric,
}
WITH_BETS = ["independent", "rates", "Poisson", KNOWN, "nonparametric"]


def rule_of(case, expected, delta=0.05, threshold="proven", expect=None):
    limits = [LIMIT] * (np.shape(case.means)[2] - 1)
    return OnSamples(expected, limits, case.tolerances, delta, threshold != REGRET_THRESHOLD, expect)


def status_of(case, metrics, samples, sampling=None, **test):
    limits = [(metric <= LIMIT).with_tolerance(e) for metric, e in zip(metrics[1:], case.tolerances[1:], strict=False)]
    instance = cb.Instance(cb.Maximize(metrics[0], case.tolerances[0]), limits, sampling=sampling)
    experiment = cb.Experiment(instance, **test)
    for task, arms in zip(instance.tasks, samples, strict=True):
        table = table_of(arms, NAMES)
        experiment.tell(table | {"task": [task] * len(table["arm"])})
    return experiment.status()


def check(case, metrics, expected, sampling=None, **test):
    # For two arms of unknown covariance, the docs allow any level above a root. Four iterations get this near.
    slack = 0.002 if isinstance(expected, reference.UnknownCovariance) else 0.0
    status = status_of(case, metrics, expected.samples, sampling, **test)
    verdict = assert_agrees(status, rule_of(case, expected, **test), slack)
    assert verdict.test == case.test
    return verdict


@pytest.mark.parametrize("name", ["overtake", "unseat", "cross", "whole", "none-feasible-whole", "whole-tolerance"])
@pytest.mark.parametrize("model", BUILDERS)
def test_the_margin_is_as_documented(model, name):
    check(CASES[name], *BUILDERS[model](CASES[name]))


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("independent", "no-constraint"),
        ("independent", "one-constraint"),
        ("independent", "limit-tolerance"),
        ("rates", "none-feasible"),
        ("rates", "tasks"),
        ("linear-arms", "shared-features"),
        ("linear-arms", "objective-tolerance"),
        ("linear-tasks", "tasks"),
        (UNKNOWN, "few-samples"),
        (UNKNOWN, "one-constraint"),
        ("nonparametric", "few-samples"),
    ],
)
def test_the_margin_of_other_shapes_is_as_documented(model, name):
    check(CASES[name], *BUILDERS[model](CASES[name]))


@pytest.mark.parametrize("model", WITH_BETS)
def test_regret_overtakes_the_bets_in_the_end_on_its_small_share(model):
    assert not check(CASES["far-apart"], *BUILDERS[model](CASES["far-apart"])).by_bets


@pytest.mark.parametrize("name", ["overtake", "cross", "whole-tolerance"])
@pytest.mark.parametrize("family", [GAMMA, EXPONENTIAL], ids=lambda f: f[0].__name__)
def test_each_family_without_bets_has_its_documented_regret(family, name):
    case = replace(CASES[name], count=4 * CASES[name].count)
    check(case, *independent(case, [family] * 3), delta=1e-3, sampling="per-arm")


@pytest.mark.parametrize("name", ["overtake", "unseat"])
@pytest.mark.parametrize("model", WITH_BETS)
def test_stored_experiments_keep_their_margin_without_bets(model, name):
    check(CASES[name], *BUILDERS[model](CASES[name]), threshold=REGRET_THRESHOLD)


@pytest.mark.parametrize(
    ("name", "expect"), [("no-constraint", 0.08), ("objective-tolerance", 0.03), ("objective-tolerance", None)]
)
@pytest.mark.parametrize("model", WITH_BETS)
def test_aimed_bets_have_their_documented_weights(model, name, expect):
    assert check(CASES[name], *BUILDERS[model](CASES[name]), expect=expect).by_bets


def test_a_wider_range_leaves_half_the_weight_unaimed():
    case = CASES["no-constraint"]
    _, expected = nonparametric(case)
    expected.unaimed = 0.5
    table = table_of([10 * values - 2 for values in expected.samples[0]], NAMES)
    status = cb.decide(table, arm="arm", maximize="reward", ranges={"reward": (-2, 8)}, expect=0.8)
    assert assert_agrees(status, rule_of(case, expected, expect=0.08)).by_bets


@pytest.mark.parametrize("model", MODELS)
def test_the_stop_comes_where_the_margin_is_zero(model):
    case = CASES["no-constraint"]
    metrics, expected = BUILDERS[model](case)
    log_delta = math.log(0.05)
    for _ in range(5):  # The margin rises with ln(delta), at a slope of 1 or nearly.
        margin = rule_of(case, expected, math.exp(log_delta)).judge()[1].margin
        if abs(margin) < 1e-3:
            break
        log_delta -= margin
    assert status_of(case, metrics, expected.samples, delta=math.exp(log_delta + 0.01)).stop
    assert not status_of(case, metrics, expected.samples, delta=math.exp(log_delta - 0.01)).stop


@pytest.mark.parametrize("model", WITH_BETS)
def test_the_two_rival_test_alone_holds_up_a_stop(model):
    metrics, expected = BUILDERS[model](CLOSE_RIVALS)
    rule = rule_of(CLOSE_RIVALS, expected)
    weakest_term = min(rule.judge_term(rows) for rows in rule.terms(0, 0))
    barely = 0.05 * math.exp(0.01 - weakest_term.margin)
    assert check(CLOSE_RIVALS, metrics, expected, delta=barely).margin < 0


@pytest.mark.parametrize("model", [model for model in WITH_BETS if model != "Poisson"])  # Counts need more samples.
def test_a_rival_is_set_aside_at_its_documented_level(model):
    metrics, expected = BUILDERS[model](CLOSE_RIVALS)
    on_the_level = 0.05 * math.exp(-rule_of(CLOSE_RIVALS, expected).set_aside_margin(0, 0, 2))
    check(CLOSE_RIVALS, metrics, expected, delta=0.99 * on_the_level)
    check(replace(CLOSE_RIVALS, test="overtake"), metrics, expected, delta=1.01 * on_the_level)


@pytest.mark.parametrize("model", [model for model in BUILDERS if model != UNKNOWN])
def test_an_interval_ends_where_its_level_is_reached(model):
    case = CASES["no-constraint"]
    metrics, expected = BUILDERS[model](case)
    interval = status_of(case, metrics, expected.samples).intervals[0]
    log_wealth = expected.log_wealth if model in WITH_BETS else lambda row: expected.discounted([row], 0.0)
    assert_ends_are_just_refuted(interval, log_wealth, rule_of(case, expected).interval_level(has_control=False))


@pytest.mark.parametrize(("delta", "rows"), [(0.05, 300), (0.01, 461)])
def test_a_range_from_the_data_alone_holds_up_a_stop(delta, rows):
    def stops(fewest, **options):
        by_arm = [(np.arange(size)[:, None] < rate * size).astype(float) for size, rate in ((fewest, 0.8), (500, 0.2))]
        return cb.decide(table_of(by_arm, NAMES), arm="arm", maximize="reward", delta=delta, **options).stop

    assert stops(rows)
    assert stops(rows - 1, ranges={"reward": (0, 1)})
    assert not stops(rows - 1)


@pytest.mark.parametrize("model", ["independent", KNOWN])
def test_an_sd_from_few_rows_alone_holds_up_a_stop(model):
    def status(fewest):
        rng = np.random.default_rng(0)
        by_arm = [rng.normal(0, 1, (30, 1)), rng.normal(50, 1, (fewest, 1))]
        return cb.decide(table_of(by_arm, NAMES), arm="arm", maximize="reward", model=model)

    too_few = status(9)
    assert too_few.evidence > too_few.threshold
    assert not too_few.stop
    assert status(10).stop
