"""The test of a row under a horizon, and the levels against a control, beside the formulas of the docs."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats

import cbai_opt as cb
from cbai_opt._stopping import horizon

B = 0.3
HORIZON = 20_000


def crossing(a):
    return stats.norm.sf(a + B) + math.exp(-2 * a * B) * stats.norm.cdf(B - a)


def height(share):
    return optimize.brentq(lambda a: crossing(a) - 0.95 * share, 0, 20)


def last_z(share, t):
    """The package integrates over B(1). Here it is over B(t), with the chance that a bridge stays below the line."""
    a, sd = height(share), math.sqrt((t - 1) / t)

    def stays_below(end):
        room = a + B - end / t
        reflected = math.exp(2 * a * (a * sd * sd - room) + stats.norm.logcdf(room / sd - 2 * a * sd))
        return stats.norm.pdf(end, scale=math.sqrt(t)) * (stats.norm.cdf(room / sd) - reflected)

    return optimize.brentq(lambda z: integrate.quad(stays_below, z * t**0.5, 9 * t**0.5)[0] - 0.05 * share, 0, 6)


def log_with(scores, size, **more_scores):
    """Each arm has `size` values with an sd of 1 and no skew. A score is an arm's z against the first, "old"."""
    noise = np.resize([1.0, -1.0], size) * math.sqrt((size - 1) / size)
    columns = {"y": scores, **more_scores}
    log = {name: np.concatenate([noise + z * math.sqrt(2 / size) for z in (0, *own)]) for name, own in columns.items()}
    return log | {"arm": np.repeat(["old", "new", "newer"][: 1 + len(scores)], size)}


def decided(scores, size, **options):
    more = {name: options.pop(name) for name in ("a", "b") if name in options}
    options = {"maximize": "y", "control": "old", "horizon": HORIZON} | options
    return cb.decide(log_with(scores, size, **more), arm="arm", **options)


@pytest.mark.parametrize(("t", "z"), [(1.01, 1.8936), (1.05, 1.9781), (1.2, 2.1653)])
def test_the_documented_figures(t, z):
    assert height(0.05) == pytest.approx(1.73616, abs=1e-5)
    assert last_z(0.05, t) == pytest.approx(z, abs=1e-4)


@pytest.mark.parametrize("t", [0.1, 0.5, 0.99, 1.01, 1.2, 4.0])
@pytest.mark.parametrize("delta", [0.05, 1e-4])
def test_the_stop_comes_on_the_boundary(t, delta):
    z = (height(delta) + B * t) / math.sqrt(t) if t < 1 else last_z(delta, t)
    below, above = (decided([z + shift], round(t * HORIZON / 2), delta=delta) for shift in (-1e-3, 1e-3))
    assert (below.verdict, above.verdict) == ("continue" if t < 1 else "no winner", "ship")
    assert above.evidence == pytest.approx(-math.log(delta), abs=0.01) and above.guarantee == "asymptotic"


@given(st.floats(-5, 60), st.floats(1e-3, 1), st.floats(0.01, 50), st.floats(-0.5, 0.5), st.booleans())
def test_evidence_never_falls_as_z_rises(z, step, t, skew, is_last):
    progress = horizon.Progress(np.ones((1, 2)), np.ones((1, 2)), is_last, True)
    assert progress.evidence(z + step, skew, t) >= progress.evidence(z, skew, t) - 1e-7


@pytest.mark.parametrize("last", [0.3, 1.0, 1.3])
def test_a_brownian_motion_is_refuted_no_more_often_than_its_share(last):
    times = np.append(np.arange(1, 400)[np.arange(1, 400) < 400 * last] / 400, last)
    paths = (np.random.default_rng(0).normal(size=(20_000, len(times))) * np.diff(times, prepend=0) ** 0.5).cumsum(1)
    scores, level = paths / np.sqrt(times), math.log(1 / 0.2)
    least = optimize.brentq(lambda z: horizon.last_evidence(z, last) - level, 0, 5)
    is_refuted = (horizon.early_evidence(scores[:, :-1], times[:-1]) > level).any(axis=1) | (scores[:, -1] > least)
    assert (0.1 if last < 1 else 0.18) < is_refuted.mean() < 0.2


def test_a_negative_skew_lowers_z_by_the_documented_amount():
    log = {"arm": ["old", "old", "new", "new"], "y": [True, False] * 2, "n": [160, 19_840, 1_800, 178_200]}
    options = {"split": {"old": 1, "new": 9}, "repeats": "n", "horizon": 400_000}
    status = cb.decide(log, arm="arm", maximize="y", control="old", **options)
    samples = [np.arange(20_000) < 160, np.arange(180_000) < 1_800]
    variances = [own.var(ddof=1) / len(own) for own in samples]
    old, new = (stats.kstat(own.astype(float), 3) / len(own) ** 2 for own in samples)
    c, z = 1.25 * (old - new) / sum(variances) ** 1.5 / 6, 0.002 / math.sqrt(sum(variances))
    score = optimize.brentq(lambda u: u + c * (2 * u * u + 1) - z, 0, z)
    assert status.evidence == pytest.approx(math.log(0.95 / crossing(score * 0.5**0.5 - B / 2)), rel=1e-6)


def test_a_small_arm_is_given_the_skew_of_the_largest():
    rng = np.random.default_rng(0)
    small, large = np.resize([1.0, -1.0], 2_000), rng.exponential(size=18_000)
    large = (large - large.mean()) / large.std() + 0.06

    def evidence(values):
        log = {"arm": np.repeat(["old", "new"], [2_000, 18_000]), "y": np.append(small, values)}
        return cb.decide(log, arm="arm", maximize="y", split={"old": 1, "new": 9}, horizon=HORIZON).evidence

    assert evidence(large) < evidence(np.resize([1.06, -0.94], 18_000)) - 0.1


@pytest.mark.parametrize("horizon_given", [HORIZON, None], ids=["horizon", "asymptotic"])
def test_the_rows_of_a_lone_ship_have_all_of_delta(horizon_given):
    options = {"subject_to": ["a <= control + 0.1", "b <= control + 0.1"], "horizon": horizon_given}
    ships, keeps = (decided([z], 5_000, a=[0], b=[0], model="asymptotic", **options) for z in (6, -6))
    assert (ships.verdict, ships.threshold) == ("ship", pytest.approx(math.log(1 / 0.05)))
    assert (keeps.verdict, keeps.threshold) == ("keep control", pytest.approx(math.log(3 / 0.05)))


def test_a_lone_ship_has_all_of_delta_on_samples_too():
    log = {"arm": ["old", "new"] * 500, "y": [False, True] * 500, "a": [False] * 1_000}
    options = {"arm": "arm", "control": "old", "subject_to": "a <= control + 0.1"}
    assert cb.decide(log, maximize="y", **options).threshold == pytest.approx(-math.log(0.98 * 0.05))
    assert cb.decide(log, minimize="y", **options).threshold > -math.log(0.98 * 0.05) + 0.5


@pytest.mark.parametrize(
    ("scores", "limit", "rows"), [([6], "a <= 0.1", 2), ([6, 0], "a <= control + 0.1", 3)], ids=["fixed", "three arms"]
)
def test_any_other_ship_shares_delta(scores, limit, rows):
    status = decided(scores, 5_000, a=[0] * len(scores), subject_to=limit)
    assert status.threshold == pytest.approx(math.log(rows / 0.05))


def test_beating_the_control_is_shown_at_its_documented_level():
    z = (height(0.05 / 2) + B / 2) * math.sqrt(2)
    status = decided([z + 1e-3, z - 1e-3], 5_000, a=[0, 0], subject_to="a <= control + 0.2", horizon=30_000)
    assert (status.beats_control, status.verdict) == ((("new",),), "continue")


def test_a_test_is_futile_where_a_tenth_of_its_futures_would_ship():
    expect, times = 0.04, np.linspace(0.5, 1, 501)[1:]
    drift = expect / math.sqrt(4 / HORIZON)
    futures = (np.random.default_rng(0).normal(drift / 1_000, 1_000**-0.5, (20_000, 500))).cumsum(axis=1)
    needed = np.minimum((height(0.05) + B * times - futures).min(axis=1), last_z(0.05, 1.0001) - futures[:, -1])
    z = np.quantile(needed, 0.1) * math.sqrt(2)
    below, above = (decided([z + shift], HORIZON // 4, expect=expect) for shift in (-0.04, 0.04))
    assert (below.verdict, below.stop, below.conclusive, above.verdict) == ("no winner", True, False, "continue")


@pytest.mark.parametrize("t", [0.5, 1.05])
def test_an_interval_inverts_the_boundary(t):
    size, share = round(t * HORIZON / 2), 0.05 / 4
    z = (height(share) + B * t) / math.sqrt(t) if t < 1 else last_z(share, t)
    (interval,) = decided([0.5], size).intervals
    assert (interval.high - interval.low) / 2 == pytest.approx(z * math.sqrt(2 / size), rel=0.005)


def test_units_that_gain_rows_have_only_the_last_look():
    def verdict(size, **more):
        log = {name: np.tile(own, 2) for name, own in log_with([8], size).items()} | more
        options = {"unit": "user", "time": "day" if more else None, "horizon": HORIZON, "control": "old"}
        return cb.decide(log | {"user": np.tile(np.arange(2 * size), 2)}, arm="arm", maximize="y", **options).verdict

    assert (verdict(5_000), verdict(10_000)) == ("continue", "ship")
    assert verdict(5_000, day=np.repeat([1, 2], 10_000)) == "continue"
    assert verdict(5_000, day=np.arange(20_000) // 2 % 2) == "ship"  # Each user's rows are on one day.
