"""`compare`, its table, its pictures and its command."""

import json
import math

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pytest

import cbai_opt as cb

THREE = cb.Instance(cb.Maximize(cb.Gaussian([1.5, 0.5, 0.0])))
SMALL = {"runs": 4, "threshold": "heuristic", "seed": 3}
NAME = r"[a_b] 50% $x$ & \y"


@pytest.fixture(scope="module")
def comparison():
    rules = {"_even": "uniform", NAME: {"rule": "top-two", "beta": 0.3}}
    return cb.compare(THREE, rules, [0.1, 1e-30], max_samples=100, **SMALL)


def test_each_row_is_that_of_simulate(comparison):
    rows = comparison.to_dicts()
    assert [(row["rule"], row["delta"]) for row in rows] == [
        ("_even", 0.1),
        ("_even", 1e-30),
        (NAME, 0.1),
        (NAME, 1e-30),
    ]
    alone = cb.simulate(THREE, rule="top-two", beta=0.3, delta=0.1, max_samples=100, **SMALL)
    for key in ("mean_stopping_time", "standard_error", "error_rate", "undecided", "lower_bound"):
        assert rows[2][key] == getattr(alone, key)
    assert comparison.lower_bounds[0] == pytest.approx(cb.solve(THREE).characteristic_time * 0.8 * math.log(9))
    assert json.loads(json.dumps(comparison.to_dict(), allow_nan=False))["rows"] == rows


def test_undecided_runs_show_everywhere(comparison):
    assert [row["undecided"] for row in comparison.to_dicts()][1::2] == [4, 4]
    assert ">= 100.0" in repr(comparison)
    assert r"$\geq$ 100.0 $\pm$ 0.0 (4 undecided)" in comparison.to_latex()
    assert "4 undecided" in cb.plot(comparison, "times", delta=1e-30).get_xticklabels()[0].get_text()
    assert "some undecided" in comparison.plot("delta").get_legend().get_texts()[0].get_text()
    plt.close("all")


def test_wrong_leaders_show_beside_undecided_runs():
    near_tie = cb.Instance(cb.Maximize(cb.Gaussian([0.01, 0.0])))
    capped = cb.compare(near_tie, ["uniform"], [1e-9], runs=8, max_samples=20)
    share = capped.simulations[0][0].recommendations.count(("2",)) / 8
    assert 0 < capped.to_dicts()[0]["wrong_leaders"] == share
    assert "wrong leaders" in str(capped) and f" {share:.1%} " in str(capped)
    assert "wrong leaders" not in str(cb.compare(THREE, ["uniform"], [0.1], **SMALL)).lower()


def test_names_stay_text_in_latex(comparison):
    lines = comparison.to_latex().splitlines()
    (row,) = [line for line in lines if "50" in line.partition(" & ")[0]]
    assert row.startswith(r"{[}a\_b] 50\% \$x\$ \& \textbackslash{}y & ")
    assert row.replace(r"\&", "").count("&") == 4
    assert r"$\delta = 10^{-30}$" in lines[3]


def test_the_plots_draw_the_results(comparison):
    ax = cb.plot(comparison, "delta")
    ax.figure.canvas.draw()
    levels, means = ax.containers[0].lines[0].get_data()
    assert list(levels) == pytest.approx([math.log(10), 30 * math.log(10)])
    assert list(means) == [each.mean_stopping_time for each in comparison.simulations[0]]
    assert len(ax.get_legend().get_texts()) == 3
    cb.plot(comparison).figure.canvas.draw()
    with pytest.raises(cb.InputError, match="not simulated"):
        comparison.plot(delta=0.3)
    plt.close("all")


def test_every_rule_gets_the_same_samples_of_each_arm_however_long_the_run():
    last = {}

    class InOrder(cb.Rule):
        def __init__(self, *arms):
            self.arms = arms

        def choose(self, state):
            last[self.arms] = state
            return next((arm for arm in self.arms if state.counts.flat[arm] < 600), 2)

    cb.compare(THREE, [InOrder(0, 1), InOrder(1, 0)], [1e-300], runs=1, max_samples=1_212, threshold="heuristic")
    assert last[0, 1].counts.ravel().tolist() == [600, 600, 11]
    assert np.array_equal(last[0, 1].means, last[1, 0].means)


def test_it_gives_the_same_on_dask():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(processes=False, dashboard_address=None), joblib.parallel_config(backend="dask"):
        spread = cb.compare(THREE, ["lucb", "eb-tc"], [0.1], n_jobs=-1, **SMALL)
    assert spread.to_dicts() == cb.compare(THREE, ["lucb", "eb-tc"], [0.1], **SMALL).to_dicts()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rules": []}, "rules is empty"),
        ({"rules": ["auto", "lingape"], "runs": 10**6}, "linear-arms"),  # Before any run.
        ({"rules": ["auto", cb.Rule]}, "Give an instance"),
        ({"rules": {"mine": {"trackin": "c"}}}, "Did you mean 'tracking'"),
        ({"deltas": [0.1, 5]}, r"deltas\[1\] is 5"),
        ({"rules": ["auto"], "beta": 0.3}, "none of the rules"),
        ({"runs": 10**7}, "Too many runs"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.compare(THREE, **options)


def test_the_command(run, tmp_path):
    cb.save(THREE, path := tmp_path / "three.toml")
    flags = ["compare", path, "--rules", "uniform,eb-tc", "--delta", 0.1, "--delta", 0.01, "--beta", 0.4]
    flags += ["--runs", 4, "--threshold", "heuristic", "--seed", 3]
    expected = cb.compare(THREE, ["uniform", "eb-tc"], [0.1, 0.01], beta=0.4, **SMALL)
    status, output, _ = run(*flags, "--json", "--plot", tmp_path / "rules.png")
    assert (status, json.loads(output)["rows"]) == (0, expected.to_dicts())
    assert (tmp_path / "rules.png").stat().st_size > 0
    assert run(*flags, "--latex")[1] == expected.to_latex()
    status, _, error = run("compare", path, "--deltas", "tiny")
    assert (status, "'tiny'" in error) == (2, True)
