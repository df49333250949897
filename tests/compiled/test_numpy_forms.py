"""The NumPy forms of the bets give the same bits as their machine code, and the memo spares a second pass."""

import numpy as np
import pytest

from cbai_opt._compiled import entry_point, work
from cbai_opt._models.marginals import POINTS, Marginals
from cbai_opt._stopping.bets import points
from cbai_opt._stopping.bets.wealth import (
    FIRST,
    against_one_mean,
    against_two_means,
    against_two_rivals,
    load_bounded,
    load_gaussian,
    new_wealth,
)
from cbai_opt._stopping.bets.weights import bounded_weights


@entry_point
def bet(wealth, weights, marginals, memo, is_bounded, excess, out):
    for position in range(3):
        if is_bounded:
            load_bounded(wealth, position, marginals.totals[position], 1.0)
            points.add_arm(wealth, position, marginals, memo, position, position > 0)
        else:
            load_gaussian(wealth, position, marginals.totals[position], 0.3)
    out[0] = against_one_mean(wealth, weights, excess)
    out[1] = against_two_means(wealth, weights, excess)
    out[2] = against_two_rivals(wealth, weights, excess, 1.5 * excess)


def arms_of_points(rng, arms, size):
    values, weights = rng.random((arms * size, 1)), rng.integers(1, 50, (arms, size)).astype(float)
    values[::7] = values[::7].round()  # Some are at an end of the range.
    starts = size * np.arange(arms)
    return Marginals(np.array([POINTS]))._replace(
        bottom=np.zeros(1),
        top=np.ones(1),
        points=values,
        weights=weights.ravel(),
        starts=starts,
        ends=starts + size,
        totals=weights.sum(axis=1),
    )


def both_ways(marginals, is_bounded, excess, monkeypatch):
    results = []
    for mode in ("never", "always"):
        monkeypatch.setenv("CBAI_OPT_COMPILE", mode)
        wealth, out = new_wealth(), np.zeros(3)
        call = entry_point(bet.__wrapped__)  # A new one, which holds no machine code.
        call(wealth, bounded_weights(0.05), marginals, points.new_memo(marginals), is_bounded, excess, out)
        results.append(np.concatenate([out, wealth.means, wealth.growth.ravel(), wealth.mixed, wealth.mixed_slopes]))
    return results


@pytest.mark.parametrize("is_bounded", [False, True])
@pytest.mark.parametrize("excess", [0.0, 0.01, 0.3, 1e300, np.nan])
@pytest.mark.parametrize("size", [0, 1, 300])
def test_both_ways_agree_to_the_last_bit(is_bounded, excess, size, monkeypatch):
    marginals = arms_of_points(np.random.default_rng(size), 3, size)
    np.testing.assert_array_equal(*both_ways(marginals, is_bounded, excess, monkeypatch))


def test_on_very_many_points_they_agree_but_for_rounding(monkeypatch):
    marginals = arms_of_points(np.random.default_rng(0), 3, 2 * points._POINTS_AT_ONCE + 5)
    interpreted, compiled = both_ways(marginals, True, 0.003, monkeypatch)
    assert interpreted[:3] == pytest.approx(compiled[:3], abs=1e-6)
    assert interpreted[3:] == pytest.approx(compiled[3:], rel=1e-6)


def test_the_memo_holds_both_sides_of_every_mean():
    marginals, wealth = arms_of_points(np.random.default_rng(0), 200, 3), new_wealth()
    memo = points.new_memo(marginals)

    def growths():
        for spot, from_top in np.ndindex(200, 2):
            load_bounded(wealth, FIRST, marginals.totals[spot], 1.0)
            points.add_arm(wealth, FIRST, marginals, memo, spot, from_top)
            yield wealth.growth[FIRST].tolist()

    first = list(growths())
    marginals.points[:] = np.nan
    assert list(growths()) == first
    assert work.expected_turns(memo) == 0
    assert points.new_memo(arms_of_points(np.random.default_rng(0), 20_000, 1)).keys.size == 40_000
