"""What "proven" may be printed over: ranges, slips, contradicted models and rounding."""

import numpy as np
import pytest
from helpers import UNKNOWN

import cbai_opt as cb


def log(rows=200, **more):
    """Arm a plainly beats b on y. Further columns are repeated to its length."""
    columns = {"arm": ["a", "b"] * rows, "y": np.resize([1, 0, 1, 0, 1, 1, 0, 0], 2 * rows) == 1}
    return columns | {name: np.resize(values, 2 * rows) for name, values in more.items()}


def decide(columns, **options):
    return cb.decide(columns, **{"arm": "arm", "maximize": "y"} | options)


@pytest.mark.parametrize("model", ["nonparametric", "independent"])
@pytest.mark.parametrize(("value", "limit"), [(0, "c <= 0.3"), (1, "c >= 0.7")])
def test_a_constant_column_stops_as_a_stated_one_but_is_not_proven(model, value, limit):
    question = {"subject_to": limit, "model": model}
    guessed = decide(log(300, c=[value]), **question)
    stated = decide(log(300, c=[value]), **question, ranges={"c": (0, 1)})
    typed = decide(log(300, c=[bool(value)]), **question)
    assert [each.guarantee for each in (guessed, stated, typed)] == ["approximate", "proven", "proven"]
    assert {(each.stop, each.evidence, each.threshold) for each in (guessed, typed)} == {
        (True, stated.evidence, stated.threshold)
    }


@pytest.mark.parametrize(("later", "ends"), [([0], "0:1"), ([0, 0, 1], "0:1"), ([0, 0, 7], "LOW:HIGH")])
def test_a_pilot_of_zeros_is_never_proven_by_later_rows(later, ends, tmp_path):
    cb.Experiment(cb.from_data(log(c=[0]), arm="arm", maximize="y", subject_to="c <= 0.6")).save(tmp_path / "e.json")
    experiment = cb.Experiment.load(tmp_path / "e.json")
    experiment.tell(log(6, c=later))
    status = experiment.status()
    assert (status.guarantee, status.instance._problem.model.waits(0.05).tolist()) == ("approximate", [0, 300])
    assert "300 rows" in status.reason and f"--range c={ends}" in status.reason


def test_a_range_from_the_data_waits_for_a_tail():
    def spend(rows):
        return {"arm": ["a", "b"] * rows, "y": np.resize([20, 3, 21, 4], 2 * rows)}

    early = decide(spend(299))
    assert not early.stop
    assert all(word in early.reason for word in ("300 rows", "--range y=", "--cap y="))
    assert decide(spend(30), ranges={"y": (0, 25)}).stop
    late = decide(spend(300))
    assert (late.stop, late.guarantee) == (True, "approximate")
    assert "rarer than 1%" in str(late)


def test_a_cap_bounds_the_table_and_later_batches(tmp_path):
    rows = {"arm": list("aabb"), "y": [4, 6, 1, np.inf]}
    question = {"arm": "arm", "maximize": "y", "cap": {"y": 7}}
    assert cb.decide(rows, **question).guarantee == "approximate"  # Its low end is still a guess.
    instance = cb.from_data(rows, **question, ranges={"y": (0, np.inf)})
    assert instance.means.ravel().tolist() == [5, 4]
    cb.Experiment(instance).save(tmp_path / "e.json")
    experiment = cb.Experiment.load(tmp_path / "e.json")
    experiment.tell({"arm": list("ab"), "y": [900, 2]})
    assert (experiment.status().means.ravel().tolist(), experiment.status().guarantee) == ([7, 2], "proven")
    with pytest.raises(cb.InputError, match="greater cap"):
        cb.from_data(rows, **question, ranges={"y": (8, 9)})


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"subject_to": "c <= 2"}, "write 0.02"),
        ({"subject_to": "c >= 95"}, "write 0.95"),
        ({"subject_to": "c >= -1"}, "from 0 to 1"),
        ({"tolerances": {"y": 1}}, "--tolerance y=0.01"),
        ({"subject_to": "c <= 0.1", "tolerances": {"c": 3}}, "--tolerance c=0.03"),
        ({"subject_to": "p90(c) <= 0.5", "tolerances": {"c": 5}}, "write 0.05"),
    ],
)
def test_a_per_cent_holds_up_the_stop(options, remedy, tmp_path):
    rows = log(c=[0, 0, 1])
    decision = decide(rows, **options)
    assert not decision.stop
    assert remedy in str(decision).splitlines()[1]
    instance = cb.from_data(rows, arm="arm", maximize="y", **options)
    assert remedy in str(instance)
    cb.Experiment(instance).save(tmp_path / "e.json")
    experiment = cb.Experiment.load(tmp_path / "e.json")
    experiment.tell(rows)
    assert not experiment.status().stop


def test_a_stated_range_is_no_slip():
    assert decide(log(c=[0, 0, 1]), subject_to="c <= 2", ranges={"c": (0, 3)}).stop


def test_a_delta_that_looks_like_a_confidence_warns():
    with pytest.warns(UserWarning, match=r"give 0\.05"):
        decide(log(), delta=0.95)


@pytest.mark.parametrize("model", ["nonparametric", "gaussian-known-covariance", UNKNOWN])
@pytest.mark.parametrize(("value", "rows"), [(0.1, 3), (0.7, 6), (0.3, 3_000), (1e6 + 0.1, 700)])
@pytest.mark.parametrize("sign", ["<=", ">="])
def test_a_mean_on_its_limit_is_feasible_and_never_proven(model, value, rows, sign):
    columns = {"arm": ["a", "b"] * rows, "y": np.resize([0.5, 0], 2 * rows) + np.linspace(0, 0.5, 2 * rows)}
    ranges = {"y": (0, 1), "c": (value, value + 1) if sign == "<=" else (value - 1, value)}
    decision = decide(columns | {"c": [value] * 2 * rows}, subject_to=f"c {sign} {value}", ranges=ranges, model=model)
    assert (decision.stop, decision.best_arms) == (False, ("a",))
    assert (decision.means[0, :, 1] == value).all()


@pytest.mark.parametrize("rows", [1, 500])
def test_one_arm_is_nothing_to_compare(rows):
    decision = decide({"arm": ["a"] * rows, "y": np.resize([1, 0], rows)})
    assert not decision.stop
    assert "nothing to compare" in decision.reason


def test_one_arm_can_still_be_shown_to_meet_a_limit():
    assert decide(log(c=[1] + [0] * 49) | {"arm": ["a"] * 400}, subject_to="c <= 0.3").stop


def test_only_rows_that_could_be_gaussian_are_proven_so():
    rng, lead = np.random.default_rng(0), np.resize([1, 0], 800)
    assert decide({"arm": lead, "y": lead + rng.normal(size=800)}, model=UNKNOWN).guarantee == "proven"
    for values in (rng.random(800) < 0.2 + 0.5 * lead, rng.poisson(1 + lead), rng.lognormal(lead)):
        decision = decide({"arm": lead, "y": values}, model=UNKNOWN)
        assert decision.guarantee == "approximate"
        assert "Not proven: y is plainly not Gaussian" in str(decision)
        instance = cb.from_data({"arm": lead, "y": values}, arm="arm", maximize="y", model=UNKNOWN)
        assert cb.simulate(instance, runs=1, max_samples=40).guarantee == "approximate"


@pytest.mark.parametrize(
    ("metric", "draw", "expected"),
    [
        (cb.Gaussian, lambda rng, mean: rng.normal(mean, 1), (True, "proven")),
        (cb.Gaussian, lambda rng, mean: rng.normal(mean, 1.4), (True, "approximate")),
        (cb.Gaussian, lambda rng, mean: rng.normal(mean, 9), (False, "approximate")),
        (cb.Poisson, lambda rng, mean: rng.poisson(mean), (True, "proven")),
        (cb.Poisson, lambda rng, mean: 5 * rng.poisson(mean), (True, "approximate")),
    ],
)
def test_a_stated_spread_is_checked(metric, draw, expected):
    experiment = cb.Experiment(cb.Instance(cb.Maximize(metric(name="y")), arms=["a", "b"]))
    experiment.tell({"arm": ["a", "b"] * 500, "y": draw(np.random.default_rng(0), np.resize([4.0, 2.0], 1000))})
    assert (experiment.status().stop, experiment.status().guarantee) == expected


def test_dependent_metrics_contradict_only_the_independent_model():
    rows = log()
    for model, guarantee in (("independent", "approximate"), ("nonparametric", "proven")):
        assert decide(rows | {"c": rows["y"]}, subject_to="c >= 0.1", model=model).guarantee == guarantee
    apart = decide(log(c=[False, False, True]), subject_to="c >= 0.1", model="independent")
    assert apart.guarantee == "proven"
    assert all(f"{who} are independent of one another" in str(apart) for who in ("arms", "an arm's metrics"))


@pytest.mark.parametrize(
    ("columns", "note"),
    [
        (log(arm=["a", "b", "TOTAL"]), '"TOTAL" may be a total'),
        (log(arm=["a", "b", "null"]), '"null" may be rows'),
        (log(arm=["a", "b", None]), "133 rows with a blank arm"),
    ],
)
def test_notes_on_tables_that_are_not_what_they_seem(columns, note):
    assert note in str(decide(columns))
    assert note in str(cb.from_data(columns, arm="arm", maximize="y"))


def test_the_name_of_a_column_suggests_nothing():
    assert str(decide(log(user_id=range(400), count=[3]))) == str(decide(log()))
