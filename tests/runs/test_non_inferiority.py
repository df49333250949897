"""A negative margin: an arm ships if it is no more than so much worse than the control."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cbai_opt as cb

ARMS = ["old", "a", "b"]


def log_with(means, size=4_000):
    return {
        "arm": np.repeat(ARMS[: len(means)], size),
        "y": np.repeat(means, size) + np.resize([0.1, -0.1], size * len(means)),
    }


def decided(means, **options):
    return cb.decide(log_with(means), arm="arm", control="old", model="asymptotic", **options)


@pytest.mark.parametrize("horizon", [None, 20_000])
@pytest.mark.parametrize("margin", ["-2%", -0.02])
@pytest.mark.parametrize(("goal", "sign"), [("maximize", 1), ("minimize", -1)])
@pytest.mark.parametrize(
    ("lifts", "winner"),
    [([0], "a"), ([-0.01], "a"), ([0.05], "a"), ([-0.04], "old"), ([-0.04, -0.005], "b"), ([-0.04, -0.04], "old")],
)
def test_the_best_arm_within_the_margin_ships(lifts, winner, goal, sign, margin, horizon):
    status = decided(1 + sign * np.array([0, *lifts]), margin=margin, horizon=horizon, **{goal: "y"})
    assert (status.conclusive, status.best_arms) == (True, (winner,))
    assert status.verdict == ("keep control" if winner == "old" else "ship")


def test_an_arm_on_the_margin_is_not_decided():
    assert decided([1, 0.98], maximize="y", margin="-2%").verdict == "continue"


def test_equal_arms_within_the_margin_may_each_ship():
    status = decided([1, 0.995, 0.995], maximize="y", margin="-2%")
    assert (status.stop, status.beats_control, status.contenders) == (False, (("a", "b"),), (("a", "b"),))
    assert "within the margin" in str(status)


def test_no_lift_may_be_expected():
    assert decided([1, 0.9795], maximize="y", margin="-2%", horizon=8_200, expect=0).verdict == "no winner"


@given(st.lists(st.sampled_from([0.9, 0.97, 0.99, 1.0, 1.01, 1.1]), min_size=2, max_size=2))
def test_exactly_one_answer_is_correct_without_a_tie(others):
    instance = cb.from_data(log_with([1.0, *others], 2), arm="arm", control="old", maximize="y", margin=-0.02)
    problem, best = instance._problem, max(others)
    correct = [arm for arm in ARMS if problem.inquiry.is_correct((arm,), problem.model.means, 0)]
    assert correct == ([arm for arm, mean in zip("ab", others, strict=True) if mean == best > 0.98] or ["old"])


def test_files_keep_the_question(tmp_path):
    log = log_with([1, 0.995])
    instance = cb.from_data(log, arm="arm", control="old", maximize="y", margin="-2%", model="asymptotic")
    cb.save(instance, tmp_path / "instance.toml")
    assert cb.solve(cb.load(tmp_path / "instance.toml"), method="direct").best_arms == ("a",)
    cb.Experiment(instance).save(tmp_path / "test.json")
    experiment = cb.Experiment.load(tmp_path / "test.json")
    experiment.tell(log)
    assert experiment.status().verdict == "ship"


def test_the_flag_takes_a_negative_per_cent(run, tmp_path):
    (tmp_path / "log.csv").write_text("arm,y\n" + "old,true\nold,false\na,true\na,false\n" * 2_000)
    flags = ["--arm", "arm", "--maximize", "y", "--control", "old", "--margin", "-20%"]
    assert run("decide", tmp_path / "log.csv", *flags)[1].startswith('SHIP "a"')


def test_only_the_best_arm_takes_it():
    with pytest.raises(cb.InputError, match="only the best arm"):
        decided([1, 1, 1], maximize="y", margin="-2%", find="top", count=2)
