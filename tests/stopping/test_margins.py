"""Each model's evidence, threshold and stop, against the formulas in docs/stopping.md.

`make mutations` shows that these tests fail when the rule is weakened.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest
import stopping_reference as reference
from helpers import KNOWN, MODELS, REGRET_THRESHOLD, UNKNOWN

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
    "tasks": Case(
        "overtake",
        [[[reward, 0.2], [0.3, 0.2], FAR[:2]] for reward in (0.4, 0.55, 0.7)],
        task_features=[[1, 0], [1, 1], [1, 2]],
    ),
}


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
            count = round(case.count * (1 + 0.2 * arm + 0.1 * task))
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
    "linear-arms": lambda case: linear(case, by_task=False),
    "linear-tasks": lambda case: linear(case, by_task=True),
    KNOWN: lambda case: joint(case, known=True),
    UNKNOWN: lambda case: joint(case, known=False),
    "nonparametric": nonparametric,
}


def rule_of(case, expected, delta):
    size = np.shape(case.means)[2]
    return reference.Rule(expected, [LIMIT] * (size - 1), list(case.tolerances[:size]), delta)


def status_of(case, metrics, samples, delta, **options):
    limits = [(metric <= LIMIT).with_tolerance(e) for metric, e in zip(metrics[1:], case.tolerances[1:], strict=False)]
    instance = cb.Instance(cb.Maximize(metrics[0], case.tolerances[0]), limits, **options)
    experiment = cb.Experiment(instance, delta=delta, threshold=REGRET_THRESHOLD)
    for task, arms in zip(instance.tasks, samples, strict=True):
        for arm, values in zip(instance.arms, arms, strict=True):
            labels = {"task": [task] * len(values), "arm": [arm] * len(values)}
            experiment.tell(labels | dict(zip(NAMES, values.T, strict=False)))
    return experiment.status()


def check(case, metrics, expected, delta=0.05, **options):
    answers, verdict = rule_of(case, expected, delta).judge()
    status = status_of(case, metrics, expected.samples, delta, **options)
    assert verdict.test == case.test
    assert status.best_arms == tuple(None if answer is None else str(answer + 1) for answer in answers)
    assert status.threshold == pytest.approx(verdict.level, rel=1e-12)

    excess = max(verdict.margin + verdict.level, 0) - status.evidence
    rounding = 1e-6 * status.threshold
    assert excess >= -rounding
    if isinstance(expected, reference.UnknownCovariance):
        assert excess <= 0.002  # For two arms, the docs allow any level above a root. Four iterations get this near.
    else:
        assert excess <= rounding
    assert status.stop == (verdict.margin > 0)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("model", MODELS)
def test_the_margin_is_as_documented(model, name):
    check(CASES[name], *BUILDERS[model](CASES[name]))


@pytest.mark.parametrize("name", ["overtake", "unseat", "cross", "whole-tolerance", "objective-tolerance"])
@pytest.mark.parametrize("family", [GAUSSIAN, BERNOULLI, POISSON, GAMMA, EXPONENTIAL], ids=lambda f: f[0].__name__)
def test_each_family_has_its_documented_regret(family, name):
    case = replace(CASES[name], count=4 * CASES[name].count)
    check(case, *independent(case, [family] * 3), delta=1e-3, sampling="per-arm")


@pytest.mark.parametrize("name", ["no-constraint", "whole"])
@pytest.mark.parametrize("model", MODELS)
def test_the_stop_comes_where_the_margin_is_zero(model, name):
    case = CASES[name]
    metrics, expected = BUILDERS[model](case)
    log_delta = math.log(0.05)
    for _ in range(5):  # The margin rises with ln(delta), at a slope of 1 or nearly.
        margin = rule_of(case, expected, math.exp(log_delta)).judge()[1].margin
        if abs(margin) < 1e-3:
            break
        log_delta -= margin
    assert status_of(case, metrics, expected.samples, math.exp(log_delta + 0.01)).stop
    assert not status_of(case, metrics, expected.samples, math.exp(log_delta - 0.01)).stop
