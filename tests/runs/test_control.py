"""An arm ships only when it is shown to be strictly better than the control. And arms may join a log."""

import itertools
import math

import numpy as np
import pytest
from helpers import METHODS, ROOT, time_of
from made_up_logs import decide

import cbai_opt as cb


def counts(size, **rates):
    """Rows at exactly these rates, and a cost that is never above a limit."""
    cells = [
        (arm, won, round(size * (rate if won else 1 - rate))) for arm, rate in rates.items() for won in (True, False)
    ]
    return [{"arm": arm, "y": won, "z": won, "n": n} for arm, won, n in cells]


def look(size, rates, **options):
    return decide(counts(size, **rates), **{"maximize": "y", "repeats": "n", "control": "old"} | options)


QUESTIONS = [
    {},
    {"model": "independent"},
    {"model": "asymptotic"},
    {"model": "gaussian-unknown-covariance"},
    {"subject_to": "z >= control - 0.2"},
    {"margin": 0.0},
    {"find": "top", "count": 1},
    {"find": "near-best", "within": 0.0},
    {"find": "pareto", "maximize": ["y", "z"], "tolerances": {"y": 0.05, "z": 0.05}},
]


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_tolerance_keeps_the_control_or_changes_nothing(question):
    options = {"tolerances": {"y": 0.05}} | question
    for new in (0.29, 0.3, 0.302):
        assert look(20_000, {"new": new, "old": 0.3}, **options).verdict == "keep control"
    assert look(20_000, {"new": 0.4, "old": 0.3}, **options).verdict == "ship"


def test_a_tolerance_chooses_among_the_others():
    decision = look(20_000, {"a": 0.4, "b": 0.4, "old": 0.3}, tolerances={"y": 0.05})
    assert decision.verdict == "ship" and decision.contenders == (("a", "b"),)


def test_a_tolerance_never_wears_a_margin_down():
    options = {"margin": 0.05, "tolerances": {"y": 0.04}}
    verdicts = [look(10**6, {"new": new, "old": 0.3}, **options).verdict for new in (0.32, 0.35, 0.4)]
    assert verdicts == ["keep control", "keep control", "ship"]
    lower = {"maximize": None, "minimize": "y", "margin": "10%", "tolerances": {"y": 0.04}}
    assert [look(10**6, {"new": new, "old": 0.3}, **lower).verdict for new in (0.28, 0.2)] == ["keep control", "ship"]


def test_an_infeasible_control_need_not_be_beaten():
    decision = look(20_000, {"new": 0.3, "old": 0.5}, subject_to="z <= 0.4", tolerances={"y": 0.05})
    assert decision.verdict == "ship"


@pytest.mark.parametrize("arms", [["new", "old"], ["old", "new"]])
@pytest.mark.parametrize("question", [{}, {"tolerances": {"y": 0.01}}, {"find": "top", "count": 1}, {"margin": 0.1}])
def test_an_exact_tie_on_a_benchmark_keeps_the_control(arms, question):
    """With a margin, the new arm is ahead by exactly that."""
    solved = {"old": 5, "new": 6 if "margin" in question else 5}

    def run(arm, item):
        return {"y": (item + (arm == "new")) % 10 < solved[arm]}

    result = cb.evaluate(run, arms=arms, items=range(10), maximize="y", control="old", delta=1e-6, **question)
    log = [{"arm": arm, "item": item, **run(arm, item)} for arm in arms for item in range(10)]
    logged = decide(log, item="item", total_items=10, maximize="y", control="old", **question)
    assert result.verdict == logged.verdict == "keep control"


def test_an_experiment_keeps_the_arm_that_its_limits_are_relative_to(tmp_path):
    y, z = cb.Bernoulli(name="y"), cb.Bernoulli(name="z")
    instance = cb.Instance(cb.Maximize(y, 0.1), [z <= z["old"] + 0.2], arms=["new", "old"], sampling="per-arm")
    cb.Experiment(instance).save(tmp_path / "e.json")
    for experiment in (cb.Experiment(instance), cb.Experiment.load(tmp_path / "e.json")):
        experiment.tell({"arm": ["new", "old"] * 4_000 + ["new"], "y": [1, 1, 0, 0] * 2_000 + [1], "z": [0] * 8_001})
        assert experiment.status().verdict == "keep control"


@pytest.mark.parametrize("model", ["nonparametric", "independent"])
@pytest.mark.parametrize("method", METHODS)
def test_the_star_spares_the_control_as_the_claims_do(model, method):
    """A limit that is relative to the control, and that can never be broken, sends the question through its claims."""
    table = counts(1_000, a=0.5, b=0.48, old=0.35, worst=0.1)
    options = {
        "arm": "arm",
        "maximize": "y",
        "repeats": "n",
        "control": "old",
        "tolerances": {"y": 0.1},
        "model": model,
    }
    star = cb.from_data(table, **options)
    assert time_of(star, method) == pytest.approx(
        time_of(cb.from_data(table, **options, subject_to="z <= control + 1")), rel=1e-7
    )
    assert time_of(star, method) > time_of(cb.from_data(table, **options | {"control": None}))
    assert cb.simulate(star, runs=2).error_rate == 0


def test_an_experiment_of_the_last_release_goes_on():
    experiment = cb.Experiment.load(ROOT / "tests" / "stored" / "experiment-control-tolerance.json")
    status = experiment.status()
    assert (status.instance.arms, status.counts.tolist(), status.guarantee) == (("0.0", "1.0"), [[40, 40]], "proven")
    experiment.tell({"arm": [0, 1.0], "y": [1, 0], "t": [900, 10]})
    assert experiment.status().means[0, :, 1].tolist() == [40 / 41, 1]


RATES = {"a": 0.6, "b": 0.4, "c": 0.3}


@pytest.mark.parametrize(("limits", "rows"), [([], 45), (["z <= 0.9"], 55)])
def test_arms_that_may_join_are_paid_for(limits, rows):
    decision = look(1_000, RATES, control=None, model="asymptotic", subject_to=limits, arms=10)
    assert decision.threshold == pytest.approx(math.log(rows / 0.05))
    assert any("beyond 10" in assumption for assumption in decision.assumptions)
    assert any("--arms N" in assumption for assumption in look(1_000, RATES, control=None).assumptions)


def test_the_test_does_not_change_as_they_join(tmp_path):
    two, three = (look(200, dict(itertools.islice(RATES.items(), n)), control=None, arms=10) for n in (2, 3))
    assert (two.evidence, two.threshold) == pytest.approx((three.evidence, three.threshold))
    assert two.threshold > look(200, RATES, control=None).threshold + 2
    assert two.intervals[0].low == pytest.approx(three.intervals[0].low)
    with pytest.raises(cb.InputError, match="--arms is 2, but the log has 3"):
        look(200, RATES, control=None, arms=2)

    instance = cb.from_data(counts(200, **RATES), arm="arm", maximize="y", repeats="n", arms=10)
    cb.Experiment(instance).save(tmp_path / "e.json")
    assert cb.Experiment.load(tmp_path / "e.json").status().threshold == pytest.approx(np.log(45 / 0.05))


@pytest.mark.parametrize(
    "question",
    [
        {"find": "top", "count": 2},
        {"find": "near-best", "within": 0.05},
        {"find": "pareto", "maximize": ["y", "z"]},
        {"find": "feasible", "maximize": None},
        {"find": "any", "maximize": None},
    ],
)
def test_every_question_pays_for_them(question):
    options = {"control": None, "model": "asymptotic", "subject_to": "z <= 0.5"} | question
    plain, same, more = (look(1_000, RATES, **options, arms=arms).threshold for arms in (None, 3, 10))
    assert plain <= same < more
