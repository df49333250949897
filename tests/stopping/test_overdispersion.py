"""The t martingale, the test of whole batches, and the tests that triggers make."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_logs import assert_same, decide
from scipy import integrate, stats

import cbai_opt as cb
from cbai_opt._stopping.bets.student import student_log_wealth
from cbai_opt._tables.readings.variation import Cells, Steps

SUMS = {"maximize": "y", "sums_of": "n", "ranges": {"y": (0, 1)}, "overdispersed": True}


def wealth_of(values):
    values = np.asarray(values, float)
    return student_log_wealth(len(values), values.mean(), len(values) * values.var())


@pytest.mark.parametrize("values", [[0.3, 1.2], [1, -2, 0.5, 3, 1], [-1, -2, 0.1], np.linspace(-1, 3, 12)])
def test_it_is_a_mixture_of_likelihood_ratios_of_the_t_statistic(values):
    count, statistic = len(values), stats.ttest_1samp(values, 0).statistic

    def weighted_ratio(effect):
        prior = np.mean([stats.halfnorm.pdf(effect, scale=scale) for scale in (1, 1 / 3)])
        return prior * stats.nct.pdf(statistic, count - 1, effect * count**0.5) / stats.t.pdf(statistic, count - 1)

    assert wealth_of(values) == pytest.approx(math.log(integrate.quad(weighted_ratio, 0, 6)[0]), abs=1e-6)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_its_mean_is_one(count):
    values = np.random.default_rng(count).normal(0, 7, (4_000, count))
    wealths = np.exp([*map(wealth_of, values)])
    assert abs(wealths.mean() - 1) < 3 * wealths.std() / len(wealths) ** 0.5


@pytest.mark.parametrize("count", [2, 5, 30])
@pytest.mark.parametrize("effect", [0.0, -0.05, -0.5])
def test_its_exact_mean_is_one_on_the_boundary_and_less_within(count, effect):
    def weighted(statistic):
        density = (
            stats.nct.pdf(statistic, count - 1, effect * count**0.5) if effect else stats.t.pdf(statistic, count - 1)
        )
        return density * math.exp(student_log_wealth(count, statistic / count**0.5, count - 1.0))

    mean = integrate.quad(weighted, -math.inf if effect == 0 else -40, math.inf if effect == 0 else 40)[0]
    assert mean == pytest.approx(1, abs=1e-6) if effect == 0 else mean < 1


@pytest.mark.parametrize("past", [[1.0], [0.5, 2.0, 1.0], [-1.0, 0.3, -2.0, 0.1]])
@pytest.mark.parametrize("effect", [0.0, -0.3])
def test_one_more_contrast_does_not_raise_its_mean(past, effect):
    """Given only the direction of the past, its length is a chi variable, tilted by the effect."""
    direction = np.array(past) / np.linalg.norm(past)
    lengths, angles = np.linspace(0.005, 10, 1_000), (np.arange(2_000) + 0.5) / 2_000 * math.pi - math.pi / 2
    chances = stats.chi.pdf(lengths, len(past)) * np.exp(effect * lengths * direction.sum())
    nexts = np.tan(angles)
    weights = stats.norm.pdf(nexts[:, None] * lengths, effect) @ (lengths * chances) * (1 + nexts**2)
    ratio = np.average([math.exp(wealth_of([*direction, own]) - wealth_of(past)) for own in nexts], weights=weights)
    assert ratio == pytest.approx(1, abs=2e-3) if effect == 0 else ratio < 0.99


@given(st.lists(st.integers(-50, 50), min_size=1, max_size=20), st.sampled_from([1e-150, 3.0, 1e90]))
def test_it_knows_no_scale_and_is_finite(values, scale):
    assert math.isfinite(wealth_of(values))
    assert wealth_of(np.multiply(values, scale)) == pytest.approx(wealth_of(values), abs=1e-9)


def days(seed, effect=0.0, count=20):
    rng = np.random.default_rng(seed)
    y = rng.binomial(50_000, rng.normal(0.3 + effect * np.tile([0, 1], count), 0.02))
    return pd.DataFrame({"day": np.repeat(np.arange(count), 2), "arm": ["a", "b"] * count, "n": 50_000, "y": y})


def test_each_day_is_one_contrast():
    table = days(0, 0.02)
    contrasts = np.diff(table.y.to_numpy().reshape(-1, 2))[:, 0]
    assert decide(table, period="day", **SUMS).evidence == pytest.approx(wealth_of(contrasts))


def test_a_day_that_has_just_begun_is_no_outlier():
    table = days(0, 0.03)
    begun = pd.concat([table, pd.DataFrame({"day": 20, "arm": ["a", "b"], "n": 1, "y": [1, 0]})])
    assert decide(begun, period="day", **SUMS).evidence == pytest.approx(
        decide(table, period="day", **SUMS).evidence, 0.2
    )


def test_rows_without_periods_have_welchs_statistic_in_any_order():
    table = days(0, 0.03)[:-1]
    statistic = stats.ttest_ind(*(table.y[table.arm == arm] for arm in "ba"), equal_var=False).statistic
    expected = student_log_wealth(19, statistic / 19**0.5, 18.0)
    assert decide(table.sort_values("y"), **SUMS).evidence == pytest.approx(expected)


def test_days_that_show_no_event_prove_no_margin():
    table = {"day": np.repeat(np.arange(40), 2), "arm": ["a", "b"] * 40, "n": [10] * 80, "y": [0] * 80}
    options = {"maximize": None, "find": "feasible", "subject_to": "y <= control + 0.001", "control": "a"}
    assert not decide(table, period="day", **SUMS | options).stop


@pytest.mark.parametrize("period", [None, "day"])
def test_an_experiment_takes_it_too(period, tmp_path):
    table, options = days(0, 0.02), SUMS | {"arm": "arm", "period": period}
    instance = cb.from_data(table, **options)
    experiment = cb.Experiment(instance)
    assert "too short for overdispersed" in str(instance) and not experiment.status().stop
    experiment.tell(table[:7])
    experiment.save(tmp_path / "experiment.json")
    experiment = cb.Experiment.load(tmp_path / "experiment.json")
    experiment.tell(table[7:])
    assert_same(experiment.status(), decide(table, **options))


@pytest.mark.parametrize("shape", [(6, 2), (3, 5), (1, 3)])
def test_the_two_way_fit_is_weighted_least_squares(shape):
    rng = np.random.default_rng(0)
    counts, means = rng.integers(5, 50, shape) * (rng.random(shape) < 0.8) + 0.0, rng.normal(size=shape)
    steps, arms = np.nonzero(counts)
    design = np.hstack([np.eye(shape[0])[steps], np.eye(shape[1])[arms]]) * counts[steps, arms, None] ** 0.5
    scaled = means[steps, arms] * counts[steps, arms] ** 0.5
    levels, _, rank, _ = np.linalg.lstsq(design, scaled)
    found = Cells(counts[None], means[None], np.ones((1, *shape))).interaction
    assert found == pytest.approx((((scaled - design @ levels) ** 2).sum(), len(steps) - rank), abs=1e-9)


def test_chance_is_seldom_taken_for_a_difference_even_in_a_long_tail():
    rng, counts = np.random.default_rng(0), np.broadcast_to([100.0, 900.0], (1, 7, 2))
    fired = []
    for _ in range(500):
        arms = [rng.lognormal(0, 1.5, (7, size)) * (rng.random((7, size)) < 0.2) for size in (100, 900)]
        cells = Cells(counts, *(np.transpose([of(own, axis=1) for own in arms])[None] for of in (np.mean, np.var)))
        fired.append([cells.interaction.is_unlikely(), cells.arms_differ])
    assert np.sum(fired, axis=0).max() <= 1


def test_a_split_that_changes_is_told_from_one_that_does_not():
    rng = np.random.default_rng(0)
    counts = rng.multinomial(2_000, [0.7, 0.2, 0.1], (30, 1, 20)) + 0.0
    assert not any(Steps(own[:, :days], ()).split_changes for own in counts for days in (1, 2, 5, 20))
    counts[:, :, 10:, 2] *= 1.5
    assert all(Steps(own, ()).split_changes for own in counts)


def test_arms_that_never_vary_differ_only_if_their_means_do():
    counts, none = np.full((1, 1, 2), 500.0), np.zeros((1, 1, 2))
    pairs = ([0.0, 0.0], [0.1, 0.1 + 1e-16], [1.0, 2.0])
    assert [Cells(counts, np.array([[pair]]), none).arms_differ for pair in pairs] == [False, False, True]
