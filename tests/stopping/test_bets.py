"""The one-sided bets: each martingale's mean, and each statistic against mpmath and a search over all levels."""

import itertools
import math

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from cbai_opt._stopping.bets import wealth as bets
from cbai_opt._stopping.bets.gaussian import gaussian_log_wealth
from cbai_opt._stopping.bets.weights import BETS, bounded_weights, contrast_weights, gaussian_weights, poisson_weights

PRECISION = 1.001e-3


def seated(*arms):
    """Each arm is its values on 0 to 1, and how often each was seen."""
    wealth = bets.new_wealth()
    for position, (values, repeats) in enumerate(arms):
        bets.load_bounded(wealth, position, float(sum(repeats)), 1.0)
        for value, repeat in zip(values, repeats, strict=True):
            if repeat:
                bets.add_point(wealth, position, value, repeat / sum(repeats))
    return wealth


def mean_of(arm):
    return np.average(arm[0], weights=arm[1])


def turned(arm):
    return [1 - value for value in arm[0]], arm[1]


def log_wealths(arm, level):
    values, repeats = map(np.array, arm)
    return np.log((1 + np.outer(BETS, values)) / (1 + BETS[:, None] * level)) @ repeats


def exact_wealths(arm, level):
    return [
        mp.fprod(((1 + mp.mpf(bet) * value) / (1 + mp.mpf(bet) * level)) ** n for value, n in zip(*arm, strict=True))
        for bet in BETS
    ]


def exact_pair(pair, first, second):
    return mp.fsum(value * mp.fdot(row.tolist(), second) for row, value in zip(pair, first, strict=True))


def lowest(function, low, high):
    """The place of the least value, by a grid and then a local search, which assume no convexity."""
    grid = np.linspace(low, high, 101)
    best = int(np.argmin([function(level) for level in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, 100)]
    found = optimize.minimize_scalar(function, bounds=bounds, options={"xatol": 1e-12}).x
    return min(found, grid[best], key=function)


@pytest.mark.parametrize(
    "weights",
    [
        gaussian_weights(),
        gaussian_weights(1e-30),
        gaussian_weights(1e30, 0.6),
        bounded_weights(),
        bounded_weights(0.005),
        bounded_weights(1e-30, 0.5),
        bounded_weights(7.0),
        bounded_weights(1e-30, 0.15, 0.35),
        contrast_weights(1e-30, 0.35),
        poisson_weights(0.1, 0.0),
        poisson_weights(1e9, 0.35),
    ],
)
def test_each_set_of_weights_sums_to_one(weights):
    assert weights.single.sum() == pytest.approx(1)
    assert weights.pair.sum(axis=(1, 2)) == pytest.approx(1)
    assert weights.rival.sum(axis=1) == pytest.approx(1)
    assert weights.pair.min() > 0
    assert len(weights.edges) == len(weights.pair) + 1
    assert (np.diff(weights.edges) > 0).all()


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("chances", [(0.2, 0.5, 0.3), (0.99, 0.0, 0.01)])
def test_a_bounded_arms_wealth_has_mean_one(count, chances):
    values, total = (0.0, 0.3, 1.0), 0.0
    for repeats in itertools.product(range(count + 1), repeat=3):
        if sum(repeats) == count:
            excess = mean_of((values, repeats)) - np.dot(values, chances)
            wealth = math.exp(bets.against_one_mean(seated((values, repeats)), bounded_weights(), excess))
            total += stats.multinomial.pmf(repeats, count, chances) * wealth
    assert total == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("count", [1, 9])
def test_a_gaussian_arms_wealth_has_mean_one(count):
    scores = np.arange(-10, BETS[-1] * math.sqrt(count) + 10, 0.5)  # The boldest bets earn their mean far out.
    logs = gaussian_log_wealth(3 * scores / math.sqrt(count), (count, 3.0))
    assert 0.5 * np.exp(logs + stats.norm.logpdf(scores)).sum() == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("is_negated", [False, True])
@pytest.mark.parametrize(("count", "rate"), [(1, 0.01), (3, 0.4)])
def test_a_poisson_arms_wealth_has_mean_one(count, rate, is_negated):
    wealth, total = bets.new_wealth(), 0.0
    for seen in range(600):  # The boldest bet earns its mean at 257 times the rate.
        bets.load_poisson(wealth, bets.FIRST, float(count), 1.0, seen / count, is_negated)
        excess = (seen / count - rate) * (-1 if is_negated else 1)
        total += math.exp(
            bets.against_one_mean(wealth, bounded_weights(), excess) + stats.poisson.logpmf(seen, count * rate)
        )
    assert total == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("rivals", [1, 2])
def test_the_joint_wealth_has_mean_one_under_adaptive_sampling(rivals):
    """Every path of a rule that leaves an arm alone once it has been lucky."""
    rate, weights = 0.3, bounded_weights()

    def expected(repeats, steps):
        if steps == 0:
            arms = [((0.0, 1.0), each) for each in repeats]
            wealth = seated(arms[0], *map(turned, arms[1:]))
            test = bets._Test(wealth.means[0] + wealth.means[1] - 1, wealth.means[0] + wealth.means[2] - 1, rivals > 1)
            return math.exp(bets._log_wealth(wealth, weights, 0, test, wealth.means[0] - rate)[0])
        arm = 0 if repeats[0][1] == 0 else 1 + steps % rivals
        total = 0.0
        for outcome, chance in enumerate((1 - rate, rate)):
            after = [list(each) for each in repeats]
            after[arm][outcome] += 1
            total += chance * expected(after, steps - 1)
        return total

    assert expected([[0, 0]] * (1 + rivals), 5) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize(
    ("excess", "first", "second"),
    [
        (0.2, (900, 1.0), (700, 1.0)),
        (0.004, (3e7, 2.0), (1e6, 0.5)),
        (9.0, (1, 1.0), (2, 3.0)),
        (-0.1, (50, 1), (9, 1)),
    ],
)
def test_the_gaussian_statistics_against_mpmath(excess, first, second):
    weights = gaussian_weights()

    def logs(arm, distance):
        return arm[0] * (BETS * distance / arm[1] - BETS**2 / 2)

    def exact(arm, distance):
        return [mp.exp(arm[0] * (mp.mpf(bet) * distance / arm[1] - mp.mpf(bet) ** 2 / 2)) for bet in BETS]

    single = mp.log(mp.fdot(weights.single.tolist(), exact(first, excess)))
    assert gaussian_log_wealth(excess, first) == pytest.approx(float(single), rel=1e-10)

    def rough(fall):
        return special.logsumexp(logs(first, fall)[:, None] + logs(second, excess - fall), b=weights.pair[0])

    fall = lowest(rough, -20 * abs(excess), 20 * abs(excess))
    least = float(mp.log(exact_pair(weights.pair[0], exact(first, fall), exact(second, excess - fall))))
    assert least - PRECISION <= gaussian_log_wealth(excess, first, second) <= least + 1e-9


COIN = (0.0, 1.0)
PAIRS = [
    ((COIN, (36_450, 8_550)), (COIN, (36_810, 8_190)), 0.0),
    ((COIN, (9_980, 20)), (COIN, (30_000, 0)), 0.0),
    ((COIN, (0, 12)), (COIN, (9, 0)), 0.0),
    ((COIN, (5, 95)), (COIN, (0, 300)), 0.1),
    (((0.0, 0.02, 0.9), (500, 80, 3)), ((0.0, 0.01, 1.0), (900, 40, 1)), 0.001),
    (((0.51, 0.52), (200, 200)), ((0.49, 0.5), (100, 150)), -0.005),
]


@pytest.mark.parametrize("weights", [bounded_weights(), bounded_weights(0.1)], ids=["usual", "aimed"])
@pytest.mark.parametrize(("leader", "rival", "tolerance"), PAIRS)
def test_the_bounded_statistics_against_mpmath(leader, rival, tolerance, weights):
    wealth = seated(leader, turned(rival))
    single = mp.log(mp.fdot(weights.single.tolist(), exact_wealths(leader, 0.15)))
    assert bets.against_one_mean(wealth, weights, mean_of(leader) - 0.15) == pytest.approx(float(single), rel=1e-9)

    candidates = []
    for pair, start, end in zip(weights.pair, weights.edges, weights.edges[1:], strict=False):

        def rough(level, pair=pair):
            first, second = log_wealths(leader, level), log_wealths(turned(rival), 1 - level - tolerance)
            return (
                first.max() + second.max() + np.log(np.exp(first - first.max()) @ pair @ np.exp(second - second.max()))
            )

        low, high = max(start, 0, -tolerance), min(end, 1, 1 - tolerance)
        if low <= high:
            level = lowest(rough, low, high)
            candidates.append((rough(level), level, pair))
    _, level, pair = min(candidates, key=lambda candidate: candidate[0])
    least = mp.log(exact_pair(pair, exact_wealths(leader, level), exact_wealths(turned(rival), 1 - level - tolerance)))
    found = bets.against_two_means(wealth, weights, mean_of(leader) - mean_of(rival) + tolerance)
    assert float(least) - PRECISION <= found <= float(least) + 1e-8


def test_the_two_rival_statistic_against_mpmath():
    leader, rivals, weights = (COIN, (600, 400)), [(COIN, (340, 160)), (COIN, (70, 20))], bounded_weights()

    def statistic(level):
        own = exact_wealths(leader, level)
        others = [exact_wealths(turned(rival), 1 - level) for rival in rivals]
        orders = [
            exact_pair(weights.pair[0], own, paired) * mp.fdot(weights.rival[0].tolist(), alone)
            for paired, alone in (others, others[::-1])
        ]
        return float(mp.log(mp.fsum(orders) / 2))

    least = optimize.minimize_scalar(statistic, bounds=(0.2, 0.5), options={"xatol": 1e-5}).fun
    excesses = [mean_of(leader) - mean_of(rival) for rival in rivals]
    found = bets.against_two_rivals(seated(leader, *map(turned, rivals)), weights, *excesses)
    assert least - PRECISION - 1e-6 <= found <= least


@given(st.floats(-3, 3), st.floats(0, 9), st.floats(0, 9), st.floats(-6, 6))
def test_the_wealth_never_exceeds_the_evidence_and_ignores_the_scale(score, first, second, scale):
    counts, sds = 10 ** np.array([first, second]), np.array([1.0, 2.5])
    excess = 3 * score * math.sqrt((sds**2 / counts).sum())
    found = gaussian_log_wealth(excess, *zip(counts, sds, strict=True))
    assert found <= max(3 * score, 0) ** 2 / 2
    scaled = gaussian_log_wealth(excess * 10**scale, *zip(counts, sds * 10**scale, strict=True))
    assert scaled == pytest.approx(found, abs=PRECISION)


@pytest.mark.parametrize("place", range(5))
@pytest.mark.parametrize("broken", [np.nan, np.inf])
def test_a_breakdown_is_never_evidence(place, broken):
    row = [5.0, 100.0, 1.0, 100.0, 1.0]
    row[place] = broken
    assert gaussian_log_wealth(row[0], row[1:3], row[3:]) == -np.inf
    if place < 3:
        assert gaussian_log_wealth(row[0], row[1:3]) == -np.inf


def test_an_arm_without_samples_or_without_spread_gives_no_evidence():
    assert gaussian_log_wealth(5.0, (100, 1.0), (0, 1.0)) <= 0
    assert gaussian_log_wealth(5.0, (100, 1.0), (100, 0.0)) == -np.inf
