"""Blanks, observed ranges and slips under the questions beyond the best arm."""

import numpy as np
import pytest

import cbai_opt as cb

ARMS = np.array(["a", "b", "c"] * 300)
RATES = np.array([[0.2, 0.5], [0.8, 0.5], [0.5, 0.85]] * 300)
QUESTIONS = {
    "relative": ({"maximize": "y", "control": "a", "subject_to": "z <= control + 0.2"}, ("b",)),
    "margin": ({"maximize": "y", "control": "c", "margin": 0.6}, ("c",)),
    "top": ({"maximize": "y", "find": "top", "count": 2}, ("b", "c")),
    "near-best": ({"maximize": "y", "find": "near-best", "within": 0.02}, ("b",)),
    "pareto": ({"maximize": ["y", "z"], "find": "pareto", "tolerances": {"z": 0.2}}, ("b", "c")),
    "two-sided": ({"find": "feasible", "subject_to": ["y >= 0.35", "y <= 0.65"]}, ("c",)),
    "any": ({"find": "any", "subject_to": ["z >= control + 20%"], "control": "a"}, ("c",)),
}


def decided(values, question, **options):
    columns = {"arm": ARMS, "y": values[:, 0], "z": values[:, 1]}
    ranges = {name: (0, 1) for name in "yz" if name in str([question.get(key) for key in ("maximize", "subject_to")])}
    return cb.decide(columns, arm="arm", next=0, **question, **{"ranges": ranges} | options)


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_stop_with_blanks_is_a_stop_on_the_hidden_values(name):
    (question, answer), rng = QUESTIONS[name], np.random.default_rng(0)
    whole = (rng.random(RATES.shape) < RATES).astype(float)
    true = decided(whole, question)
    assert (true.stop, true.selected) == (True, (answer,))
    for rate, stops in ((0.005, True), (0.4, False)):
        seen = decided(np.where(rng.random(whole.shape) < rate * (0.5 + whole), np.nan, whole), question)
        assert seen.evidence <= true.evidence * (1 + 1e-6)
        assert seen.stop == stops
        assert (seen.selected, seen.guarantee) == ((answer,), "proven") if stops else "--missing" in seen.reason


def test_a_mean_that_is_wanted_both_ways_is_filled_both_ways():
    """Of 1,000 rows, 400 are 1 and 400 are 0. The mean lies from 0.4 to 0.6, whatever the rest are."""
    rows = {"arm": ["a"] * 1000, "y": [0, 1] * 400 + [None] * 200}

    def stops(low, high, **options):
        limits = [f"y >= {low}", f"y <= {high}"]
        return cb.decide(rows, arm="arm", find="feasible", subject_to=limits, **options).stop

    assert stops(0.3, 0.7)
    assert not stops(0.39, 0.7)
    assert not stops(0.3, 0.61)
    assert stops(0.39, 0.61, missing={"y": "drop"})


def test_dropped_blanks_leave_only_their_own_metric():
    """Arm b fails a quarter of the time, and a failed call has no score."""
    rows = [{"arm": "a", "score": number % 2, "error": int(number < 10)} for number in range(600)]
    rows += [{"arm": "b", "score": 1, "error": 0}] * 450 + [{"arm": "b", "score": None, "error": 1}] * 150
    rows += [{"arm": "dead", "score": None, "error": 1}] * 100
    question = {"arm": "arm", "maximize": "score", "control": "a", "subject_to": "error <= control + 0.08"}
    decision = cb.decide(rows, **question, ranges={"score": (0, 1), "error": (0, 1)}, missing={"score": "drop"})
    assert (decision.stop, decision.verdict) == (True, "keep control")


def test_a_dropped_blank_is_as_if_its_row_were_not_there():
    rng = np.random.default_rng(1)
    whole = (rng.random(RATES.shape) < RATES).astype(float)
    holed = np.where(rng.random(whole.shape) < 0.7, np.nan, whole)
    question, kept = QUESTIONS["top"][0], ~np.isnan(holed[:, 0])
    dropped = decided(holed, question, missing={"y": "drop"})
    absent = cb.decide({"arm": ARMS[kept], "y": holed[kept, 0]}, arm="arm", ranges={"y": (0, 1)}, **question)
    assert (dropped.evidence, dropped.threshold) == pytest.approx((absent.evidence, absent.threshold))


def test_tell_drops_blanks_under_claims_of_your_own():
    y, z = cb.Nonparametric(names=["y", "z"])
    claim = (y["b"] >= y["a"] + 0.2) & (z["c"] - z["a"] >= y["a"] - 0.5)
    experiment = cb.Experiment(cb.Instance(cb.Which({"yes": claim, "no": ~claim}), arms=["a", "b", "c"]))
    values = (np.random.default_rng(2).random(RATES.shape) < RATES).astype(float)
    values[::50, 0] = np.nan
    experiment.tell({"arm": ARMS, "y": values[:, 0], "z": values[:, 1]}, missing={"y": "drop"})
    assert experiment.ask(30).sum() == 30
    assert (experiment.status().stop, experiment.status().selected) == (True, (("yes",),))


def test_from_data_asks_about_blanks_only_if_they_could_change_the_set():
    def notes(blanks):
        rows = {"arm": ["a"] * 100 + ["b"] * 100 + ["c"] * (100 + blanks)}
        rows["y"] = [1] * 90 + [0] * 10 + [0, 1] * 50 + [1] * 10 + [0] * 90 + [None] * blanks
        return " ".join(cb.from_data(rows, arm="arm", maximize="y", find="top", count=2).notes)

    assert "--missing" not in notes(70)
    assert "--missing" in notes(90)


@pytest.mark.parametrize(
    "question",
    [
        {"maximize": "y", "control": "a", "subject_to": "time <= control + 5%"},
        {"minimize": "time", "find": "near-best", "within": 3},
        {"minimize": "time", "control": "a", "margin": "10%"},
    ],
)
def test_an_observed_range_settles_no_term(question):
    rows = {"arm": ["a", "b"] * 400, "y": [0, 1] * 400, "time": [100, 100, 101, 101] * 200}
    held = cb.decide(rows, arm="arm", **question, next=0)
    assert not held.stop
    assert "--range time=" in held.reason
    assert "state the range" in " ".join(cb.from_data(rows, arm="arm", **question).notes)
    assert cb.decide(rows, arm="arm", **question, ranges={"time": (100, 101)}).stop


def test_a_relative_limit_waits_for_rows_of_the_control_too():
    rows = {"arm": ["a"] * 200 + ["b"] * 1000, "time": [0, 20, 30, 30] * 50 + [1, 2] * 500}
    held = cb.decide(rows, arm="arm", find="feasible", control="a", subject_to="time <= control", next=0)
    assert not held.stop
    assert "300 rows" in held.reason


@pytest.mark.parametrize(
    ("question", "remedy"),
    [
        ({"control": "a", "margin": 2}, "write 2%"),
        ({"control": "a", "subject_to": "z <= control + 5"}, "0.05 for points"),
        ({"find": "near-best", "within": 2}, "--within 0.02"),
        ({"find": "top", "count": 3}, "nothing to compare"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"ranges": None}], ids=["with a range", "with none"])
def test_a_question_that_any_data_would_settle_is_held_up(question, remedy, options):
    values = (np.random.default_rng(0).random(RATES.shape) < RATES) * 1.0
    decision = decided(values, {"maximize": "y"} | question, **options)
    assert not decision.stop
    assert remedy in decision.reason


def test_a_control_alone_is_nothing_to_compare():
    decision = cb.decide({"arm": ["a"] * 50, "y": [0, 1] * 25}, arm="arm", maximize="y", control="a", margin="2%")
    assert decision.verdict == "continue"
    assert "nothing to compare" in decision.reason
