"""A test against a control: its verdict, intervals, contenders and planned split."""

import json
import math
import pickle

import numpy as np
import pytest
from scipy.optimize import brentq, minimize_scalar
from scipy.special import logsumexp
from scipy.stats import dirichlet_multinomial, multinomial

import cbai_opt as cb
from cbai_opt._stopping.bets.weights import BETS, bounded_weights
from cbai_opt._stopping.sample_ratio import log_mismatch


def rates(**arms):
    """For each arm, its number of rows and of ones."""
    return {
        "arm": [arm for arm, (rows, _) in arms.items() for _ in range(rows)],
        "y": [int(row < ones) for rows, ones in arms.values() for row in range(rows)],
    }


def decided(rows, **options):
    return cb.decide(rows, arm="arm", **({"maximize": "y"} | options))


@pytest.mark.parametrize(
    ("ones", "options", "verdict", "first_line"),
    [
        (300, {}, "ship", 'SHIP "new" in place of "old".'),
        (100, {}, "keep control", 'KEEP CONTROL "old".'),
        (205, {}, "continue", 'CONTINUE. Leader so far: "new"'),
        (220, {"margin": "100%"}, "keep control", 'KEEP CONTROL "old".'),
        (100, {"maximize": None, "minimize": "y", "margin": 0.01}, "ship", 'SHIP "new" in place of "old".'),
        (300, {"subject_to": "y >= 0.5"}, "keep control", 'KEEP CONTROL "old", for want of a feasible arm'),
    ],
)
def test_the_first_line_is_the_verdict(ones, options, verdict, first_line):
    decision = decided(rates(old=(1000, 200), new=(1000, ones)), control="old", **options)
    assert decision.verdict == verdict
    assert str(decision).startswith(first_line)


def test_without_a_control_the_leader_is_compared_with():
    found = decided(rates(a=(500, 100), b=(500, 200), c=(500, 190))).to_dict()
    assert "verdict" not in found
    assert [(each["arm"], each["versus"], each["lift"]) for each in found["intervals"]] == [
        ("a", "b", None),
        ("c", "b", None),
    ]
    assert found["contenders"] == [["b", "c"]]


def test_the_ends_are_where_an_independent_test_of_the_row_just_passes():
    (interval,) = decided(rates(new=(800, 240), old=(1000, 200)), control="old").intervals
    weights, level = bounded_weights().pair[0], math.log(4 / 0.05)

    def spare(times, offset, side):
        """Against side * new <= side * (times * old + offset), by a plain search over the control's mean."""

        def log_wealth(count, ones, mean, is_high):
            ones, mean = (ones, mean) if is_high else (count - ones, 1 - mean)
            return ones * np.log1p(BETS) - count * np.log1p(BETS * mean)

        def at(old):
            both = log_wealth(800, 240, times * old + offset, side > 0)[:, None] + log_wealth(1000, 200, old, side < 0)
            return logsumexp(both, b=weights)

        return minimize_scalar(at, bounds=(0.1, 0.35), method="bounded", options={"xatol": 1e-9}).fun - level

    ends = [brentq(lambda d: spare(1, d, 1), 0, 0.1), brentq(lambda d: spare(1, d, -1), 0.1, 0.25)]
    lifts = [brentq(lambda r: spare(1 + r, 0, 1), 0, 0.5), brentq(lambda r: spare(1 + r, 0, -1), 0.5, 1.5)]
    assert (interval.difference, interval.lift) == pytest.approx((0.1, 0.5))
    assert ends[0] - 3e-4 < interval.low <= ends[0] < ends[1] <= interval.high < ends[1] + 3e-4
    assert lifts[0] - 2e-3 < interval.lift_low <= lifts[0] < lifts[1] <= interval.lift_high < lifts[1] + 2e-3


def test_the_direction_of_the_objective_does_not_turn_an_interval():
    rows = rates(old=(400, 80), new=(400, 120))
    (high,), (low,) = (
        cb.decide(rows, arm="arm", control="old", **{goal: "y"}).intervals for goal in ("maximize", "minimize")
    )
    assert vars(high) == pytest.approx(vars(low))


def test_more_arms_widen_the_intervals_of_a_leader_more_than_those_of_a_control():
    rows = rates(**{f"arm {number}": (400, 200 - number) for number in range(9)})
    free, fixed = (decided(rows, **options).intervals[0] for options in ({}, {"control": "arm 0"}))
    assert free.low < fixed.low < fixed.high < free.high


@pytest.mark.parametrize(("old", "new"), [((1, 0), (1, 1)), ((50, 0), (50, 0)), ((50, 50), (50, 50)), ((3, 1), (9, 0))])
def test_degenerate_rates(old, new):
    (interval,) = decided(rates(old=old, new=new), control="old", ranges={"y": (0, 1)}).intervals
    assert -1 <= interval.low <= interval.difference <= interval.high <= 1
    assert interval.low < interval.high
    assert interval.lift is None or -1 <= interval.lift_low <= interval.lift <= interval.lift_high
    assert old[1] > 0 or interval.lift is None


def test_there_is_no_lift_on_a_mean_that_may_be_negative():
    rows = {"arm": ["old", "new"] * 200, "y": [-1, 0, 1.01, 1] * 100}
    (interval,) = decided(rows, control="old", ranges={"y": (-2, 2)}).intervals
    assert (interval.low > 0, interval.lift) == (True, None)


def test_an_observed_range_gives_no_ends_at_first():
    decision = decided({"arm": ["old", "new"] * 20, "y": np.arange(40.0)}, control="old")
    assert (decision.intervals[0].low, decision.intervals[0].high) == (-math.inf, math.inf)
    assert "needs 300 values" in str(decision)


def test_an_interval_holds_whatever_the_blanks_hide():
    def interval(blank, **options):
        rows = rates(old=(500, 100), new=(500, 200))
        rows = {"arm": rows["arm"] + ["new"] * 100, "y": rows["y"] + [blank] * 100}
        return decided(rows, control="old", **options).intervals[0]

    assert (interval(None).low, interval(None).high) == pytest.approx((interval(0).low, interval(1).high), abs=3e-4)
    assert (
        interval(None, missing={"y": "drop"})
        == decided(rates(old=(500, 100), new=(500, 200)), control="old").intervals[0]
    )


@pytest.mark.parametrize("metric", [cb.Poisson(name="y"), cb.Gaussian(sd=2, name="y")])
def test_other_models_have_intervals_of_a_few_standard_errors(metric):
    experiment = cb.Experiment(cb.Instance(cb.Minimize(metric), arms=["a", "b"]))
    experiment.tell({"arm": ["a", "b"] * 800, "y": [1, 3, 5, 7] * 400})
    status = experiment.status()
    experiment.tell({"arm": ["a"] * 500, "y": [9] * 500})  # The status must not see these.
    (interval,) = pickle.loads(pickle.dumps(status)).intervals
    assert interval.difference == pytest.approx(2)
    assert 2.5 < (interval.high - 2) / 0.1 < 6
    assert 2.5 < (2 - interval.low) / 0.1 < 6


def test_a_stop_whose_interval_includes_zero_says_so():
    decision = decided(rates(old=(1000, 200), new=(1000, 260)), control="old")
    assert (decision.stop, decision.intervals[0].low < 0) == (True, True)
    assert "the stop is valid all the same" in str(decision)
    assert "all the same" not in str(decided(rates(old=(1000, 200), new=(1000, 400)), control="old"))


def test_an_arm_that_trails_a_doubtful_leader_is_still_in_contention():
    rows = rates(lead=(500, 400), safe=(500, 250), poor=(500, 50), broken=(500, 450))
    rows["bad"] = rates(lead=(500, 49), safe=(500, 0), poor=(500, 0), broken=(500, 200))["y"]
    assert decided(rows, subject_to="bad <= 0.1").contenders == (("lead", "safe"),)


@pytest.mark.parametrize(
    ("question", "contenders"),
    [
        ({"find": "top", "count": 2}, ("a", "b", "c")),
        ({"find": "near-best", "within": 0.58}, ("a", "b", "c", "d")),
        ({"find": "near-best", "within": 0.3}, ("a", "b", "c")),
        ({"find": "feasible", "maximize": None, "subject_to": "y >= 0.5"}, ("a", "b", "c")),
    ],
)
def test_contenders_for_a_set(question, contenders):
    decision = decided(rates(a=(500, 400), b=(500, 252), c=(500, 248), d=(500, 100)), **question)
    assert (decision.stop, decision.contenders) == (False, (contenders,))


def test_only_the_stop_is_worked_out_at_once():
    decision = decided(rates(old=(100, 20), new=(100, 25)), control="old")
    assert not {"next", "remaining", "_intervals", "contenders"} & vars(decision).keys()
    assert pickle.loads(pickle.dumps(decision)).to_dict() == decision.to_dict()


def test_the_notebook_view_and_the_plot_keep_names_as_text(run, tmp_path):
    rows = rates(**{"old": (400, 80), "<b>$x^$": (400, 160)})
    decision = decided(rows, control="old", margin="5%")
    assert "SHIP &quot;&lt;b&gt;$x^$" in decision._repr_html_()
    ax = cb.plot(decision)
    ax.figure.canvas.draw()
    assert tuple(ax.lines[0].get_xdata()) == (decision.intervals[0].lift_low, decision.intervals[0].lift_high)
    (tmp_path / "log.jsonl").write_text(
        "\n".join(json.dumps({"arm": a, "y": y}) for a, y in zip(*rows.values(), strict=True))
    )
    assert (
        run("decide", tmp_path / "log.jsonl", "--arm", "arm", "--maximize", "y", "--plot", tmp_path / "a.svg")[0] == 0
    )
    assert "difference from" in (tmp_path / "a.svg").read_text()


def test_the_mismatch_is_a_ratio_of_likelihoods():
    counts, shares = [530, 270, 200], np.array([0.5, 0.3, 0.2])
    mixed = np.mean([dirichlet_multinomial.pmf(counts, size * shares, 1000) for size in (10, 100, 1e3, 1e4)])
    assert log_mismatch(np.array([counts]), shares) == pytest.approx(
        math.log(mixed / multinomial.pmf(counts, 1000, shares))
    )


def test_a_mismatch_holds_up_the_stop_and_the_batch_keeps_to_the_split():
    rows = rates(old=(3000, 600), new=(1000, 400))
    kept = decided(rows, split={"old": 0.75, "NEW": "25%"})
    assert (kept.stop, kept.to_dict()["split_mismatch"]) == (True, False)
    broken = decided(rows, split={"old": 2, "new": 1}, next=90)
    assert (broken.stop, broken.split_mismatch, broken.next.tolist()) == (False, True, [[30, 60]])
    assert "sample ratio mismatch" in broken.reason
    assert "split_mismatch" not in decided(rows).to_dict()


def test_the_forecast_is_for_the_planned_split():
    def rows(size):
        return rates(old=(9 * size, 9 * size // 5), new=(size, size // 4))

    more = decided(rows(100), split={"old": 9, "new": 1}).remaining
    size = 100 + 20 * round(more / 200)
    assert [decided(rows(size + step)).stop for step in (-100, 60)] == [False, True]


def test_an_experiment_saves_its_split(tmp_path):
    rows = rates(old=(900, 90), new=(100, 12))
    experiment = cb.Experiment(cb.from_data(rows, arm="arm", maximize="y", split={"old": 90, "new": 10}))
    experiment.tell(rows)
    experiment.save(tmp_path / "state.json")
    loaded = cb.Experiment.load(tmp_path / "state.json")
    assert (loaded.ask(50).tolist(), loaded.status().split_mismatch) == ([[5, 45]], False)


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ({"old": 0.5}, "no share to the arm 'new'"),
        ({"old": 0.5, "nwe": 0.5}, "Did you mean 'new'"),
        ({"old": 0.5, "new": 0.4}, "sum to 0.9"),
        ({"old": 1, "new": 0}, "above 0"),
        ([0.5, 0.5], "Give a dict"),
    ],
)
def test_a_bad_split(split, message):
    with pytest.raises(cb.InputError, match=message):
        decided(rates(old=(10, 2), new=(10, 3)), split=split)
