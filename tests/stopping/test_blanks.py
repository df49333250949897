"""Blanks: shown means use every recorded value, and a stop holds whatever they hide."""

import json

import numpy as np
import pandas as pd
import pytest

import cbai_opt as cb

ROUTING = {
    "arm": "arm",
    "maximize": "score",
    "subject_to": "error <= 0.1",
    "ranges": {"score": (0, 10), "error": (0, 1)},
}


def calls(**arms):
    """For each arm, its numbers of good and failed calls, and its score. A failed call has no score."""
    rows = []
    for arm, (good, failed, score) in arms.items():
        rows += [{"arm": arm, "score": score + number % 2, "error": 0} for number in range(good)]
        rows += [{"arm": arm, "score": None, "error": 1}] * failed
    return rows


def orders():
    """Arm a sells more often and b for more. A visit without an order is blank."""
    return {"arm": ["a"] * 600 + ["b"] * 600, "spend": [10] * 400 + [None] * 200 + [16] * 100 + [None] * 500}


@pytest.mark.parametrize("missing", [None, {"score": "drop"}, {"score": 0}])
def test_failed_calls_count_against_their_arm(missing):
    decision = cb.decide(calls(fast=(450, 150, 8), safe=(594, 6, 6), poor=(594, 6, 2)), **ROUTING, missing=missing)
    assert (decision.stop, decision.best_arms, decision.guarantee) == (True, ("safe",), "proven")
    assert decision.means[0, :, 1] == pytest.approx([0.25, 0.01, 0.01])
    assert decision.counts.tolist() == [[600] * 3]


def test_an_arm_that_always_fails_is_ruled_out():
    rows = calls(dead=(0, 200, 0), safe=(400, 0, 6))
    assert (cb.decide(rows, **ROUTING).stop, cb.decide(rows, **ROUTING).best_arms) == (True, ("safe",))
    with pytest.raises(cb.InputError, match="--missing"):
        cb.from_data(rows, **ROUTING)


def test_dropping_scores_does_not_prove_a_limit_on_the_rows_that_stay():
    rows = calls(edgy=(910, 90, 8), poor=(1000, 0, 2))
    assert cb.decide([row for row in rows if row["score"]], **ROUTING).stop
    decision = cb.decide(rows, **ROUTING, missing={"score": "drop"})
    assert (decision.stop, decision.best_arms) == (False, ("edgy",))
    assert "limit on error" in decision.reason


def test_many_blanks_hold_up_the_stop_until_they_are_explained():
    question = {"arm": "arm", "maximize": "spend", "ranges": {"spend": (0, 20)}}
    held = cb.decide(orders(), **question)
    assert not held.stop
    assert "--missing spend=" in str(held).splitlines()[1]
    assert held.next.sum() == 100
    for meaning, best in ((0, "a"), ("drop", "b")):
        decision = cb.decide(orders(), **question, missing={"spend": meaning})
        assert (decision.stop, decision.best_arms) == (True, (best,))
    assert "a blank spend says nothing of its value" in decision.assumptions


@pytest.mark.parametrize("model", ["nonparametric", "independent"])
@pytest.mark.parametrize("tolerance", [0, 0.05])
def test_a_stop_with_blanks_is_a_stop_on_the_hidden_values(model, tolerance):
    rng, outcomes = np.random.default_rng(0), set()
    question = {"arm": "arm", "minimize": "y", "subject_to": "ok >= 0.5", "model": model}
    question["ranges"] = {"y": (0, 1), "ok": (0, 1)}
    for rate in (0.005, 0.02, 0.05, 0.1, 0.2, 0.4):
        arms = np.arange(900) % 3
        whole = (rng.random((900, 2)) < np.array([[0.3, 0.75], [0.65, 0.75], [0.2, 0.25]])[arms]).astype(float)
        holed = np.where(rng.random(whole.shape) < rate * (0.5 + whole), np.nan, whole)
        true, seen = (
            cb.decide({"arm": arms, "y": y, "ok": ok}, **question, tolerances={"y": tolerance}, next=0)
            for y, ok in (whole.T, holed.T)
        )
        assert seen.means[0] == pytest.approx(np.array([np.nanmean(holed[arms == arm], axis=0) for arm in range(3)]))
        assert seen.evidence <= true.evidence * (1 + 1e-6)
        assert not seen.stop or (true.stop and seen.best_arms == true.best_arms)
        assert seen.stop or rate > 0.02
        outcomes.add(seen.stop)
    assert outcomes == {True, False}


def test_a_dropped_blank_under_a_limit_adds_no_evidence():
    def evidence(blanks):
        rows = {"arm": ["a"] * (40 + blanks), "y": [0, 1] * (20 + blanks // 2), "bad": [1] + [0] * 39 + [None] * blanks}
        return cb.decide(rows, arm="arm", maximize="y", subject_to="bad <= 0.2", missing={"bad": "drop"}).evidence

    assert evidence(400) == pytest.approx(evidence(0), rel=1e-4)


def test_from_data_counts_blanks_and_asks_only_when_they_matter():
    notes = " ".join(cb.from_data(calls(fast=(450, 150, 8), safe=(594, 6, 6)), **ROUTING).notes)
    assert 'score is blank in 150 of 600 rows of "fast", 6 of 600 rows of "safe"' in notes
    assert "--missing score=" in notes
    assert "--missing" in str(cb.from_data(orders(), arm="arm", maximize="spend", ranges={"spend": (0, 20)}))
    assert "--missing" not in str(cb.from_data(calls(good=(99, 1, 8), poor=(99, 1, 2)), **ROUTING))


def test_tell_takes_blanks_with_their_meaning_and_saves_them(tmp_path):
    rows = calls(fast=(450, 150, 8), safe=(594, 6, 6))
    experiment = cb.Experiment(cb.from_data(rows, **ROUTING, missing={"score": 0}))
    experiment.tell(rows, missing={"score": "drop"})
    experiment.save(tmp_path / "state.json")
    status = cb.Experiment.load(tmp_path / "state.json").status()
    assert status.to_dict() == experiment.status().to_dict()
    assert (status.stop, status.best_arms) == (True, ("safe",))
    assert status.means[0] == pytest.approx(np.array([[8.5, 0.25], [6.5, 0.01]]))


@pytest.mark.parametrize(
    ("missing", "message"),
    [({"spend": "zero"}, "a number, or 'drop'"), ({"spent": 0}, "Did you mean 'spend'"), ({"spend": -1}, "0 to 20")],
)
def test_a_bad_meaning(missing, message):
    with pytest.raises(cb.InputError, match=message):
        cb.decide(orders(), arm="arm", maximize="spend", ranges={"spend": (0, 20)}, missing=missing)


def test_the_command_is_the_function_and_fits_a_terminal(run, tmp_path):
    pd.DataFrame(orders()).to_csv(tmp_path / "log.csv", index=False)
    command = ["decide", tmp_path / "log.csv", "--arm", "arm", "--maximize", "spend", "--range", "spend=0:20"]
    lines = run(*command)[1].splitlines()
    assert (lines[0][:8], lines[1][:8], max(map(len, lines)) <= 80) == ("CONTINUE", "Held up:", True)
    expected = cb.decide(orders(), arm="arm", maximize="spend", ranges={"spend": (0, 20)}, missing={"spend": 0})
    assert json.loads(run(*command, "--missing", "spend=0", "--json")[1]) == expected.to_dict()


@pytest.mark.parametrize("meaning", [0, "drop"])
@pytest.mark.parametrize("model", ["nonparametric", "asymptotic"])
def test_a_later_batch_may_say_what_the_earlier_blanks_meant(model, meaning):
    rng = np.random.default_rng(0)
    score = np.where(rng.random(2_000) < 0.2, np.nan, rng.integers(1, 9, 2_000) + np.tile([0, 1], 1_000))
    rows, options = {"arm": ["a", "b"] * 1_000, "score": score}, {"arm": "arm", "maximize": "score", "model": model}
    options["subject_to"] = ["p10(score) <= 8"]
    experiment = cb.Experiment(cb.from_data(rows, **options))
    experiment.tell(rows)
    assert not experiment.status().stop and "blanks in score could change the answer" in experiment.status().reason
    experiment.tell([], missing={"score": meaning})
    status, decision = experiment.status(), cb.decide(rows, **options, missing={"score": meaning})
    assert status.stop and status.evidence == pytest.approx(decision.evidence)
