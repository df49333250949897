"""Every question can be asked of a table, in Python and on the command line."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cbai_opt as cb
from cbai_opt._tables.statements import parse_statement

MEANS = {"A": (0.5, 4.0), "B": (0.9, 8.0), "C": (0.7, 2.0), "D": (0.1, 6.0)}
QUESTIONS = [
    ({"maximize": "score", "control": "A", "subject_to": ["cost <= 1.2 * control + 0.1"]}, ("C",)),
    ({"minimize": "cost", "control": "a", "margin": "80%"}, ("A",)),
    ({"maximize": "score", "control": "A", "margin": 0.1}, ("B",)),
    ({"maximize": "score", "subject_to": ["cost >= 3", "cost <= 7"]}, ("A",)),
    ({"maximize": "score", "subject_to": ["score >= 0.2"]}, ("B",)),
    ({"maximize": "score", "find": "top", "count": 2}, ("B", "C")),
    ({"minimize": "cost", "find": "near-best", "within": 3}, ("A", "C")),
    ({"find": "feasible", "subject_to": ["score >= control + 10%"], "control": "A"}, ("B", "C")),
    ({"find": "any", "subject_to": ["score >= 0.6", "cost <= 5"]}, ("C",)),
    ({"maximize": ["score"], "minimize": ["cost"], "find": "pareto"}, ("B", "C")),
]


def log(rows=20):
    """Each arm's means are exactly those above."""
    parts = [
        {"arm": arm, "score": np.arange(rows) % 10 < 10 * score, "cost": cost + np.resize([-1, 0, 1, 0], rows)}
        for arm, (score, cost) in MEANS.items()
    ]
    return pd.concat(map(pd.DataFrame, parts))


@pytest.mark.parametrize("model", ["nonparametric", "independent", "gaussian-known-covariance"])
@pytest.mark.parametrize(("question", "answer"), QUESTIONS)
def test_each_question_under_each_model(question, answer, model):
    instance = cb.from_data(log(), arm="arm", model=model, **question)
    assert instance.selected == (answer,)
    assert cb.from_dict(instance.to_dict()).selected == (answer,)
    assert instance._origin.table.world(instance._problem).means == pytest.approx(instance._problem.model.means)


@pytest.mark.parametrize(("question", "answer"), QUESTIONS)
def test_the_flags_are_the_keywords(question, answer, run, tmp_path):
    log(400).to_csv(tmp_path / "log.csv", index=False)
    flags = ["--range", "cost=0:10"] if "cost" in str(question) else []
    for key, value in question.items():
        for each in value if isinstance(value, list) else [value]:
            flags += ["--" + key.replace("_", "-"), each]
    status, output, _ = run("decide", tmp_path / "log.csv", "--arm", "arm", *flags, "--json")
    found = json.loads(output)
    assert (status, found["stop"], found["selected"]) == (0, True, [list(answer)])
    assert ("verdict" in found) == ("control" in question)


def test_a_table_asks_what_python_asks():
    rows = log()
    score, cost = cb.Nonparametric(
        [rows[rows.arm == arm][["score", "cost"]].to_numpy(float) for arm in MEANS], [(0, 1), (0, 10)]
    )
    limits = [(cost <= 0.98 * cost["A"] + 0.5).with_tolerance(0.1), score >= 1.1 * score["A"]]
    typed = cb.from_data(
        rows,
        arm="arm",
        maximize="score",
        subject_to="cost <= control - 2% + 0.5",
        control="A",
        margin="10%",
        ranges={"cost": (0, 10)},
        tolerances={"cost": 0.1},
    )
    written = cb.Instance(cb.Maximize(score), limits, arms=list(MEANS))
    times = [cb.solve(each, method="direct").characteristic_time for each in (typed, written)]
    assert times[0] == pytest.approx(times[1], rel=1e-7)
    assert 'at most 0.98 times the mean of "A" plus 0.5, which is now 4.42.' in str(typed)


@pytest.mark.parametrize(
    ("limit", "amount", "times"),
    [
        ("control", 0, 1),
        ("1.05 * control + 0.001", 0.001, 1.05),
        ("0.001+Control*1.05", 0.001, 1.05),
        ("control - 7%", 0, 0.93),
        ("control \u2212 7 %", 0, 0.93),
        ("95% of control", 0, 0.95),
        ("2x control - 1e-3", -0.001, 2),
    ],
)
def test_relative_limits(limit, amount, times):
    statement = parse_statement(f"y <= {limit}")
    assert (statement.limit, statement.times, statement.has_per_cent) == (amount, times, "%" in limit)


@given(st.lists(st.sampled_from(["control", "+", "-", "*", "%", "2", "1e999", ".", " ", "of", "/"]), max_size=7))
def test_a_limit_is_read_or_refused(parts):
    try:
        statement = parse_statement("y <= " + "".join(parts))
    except cb.InputError:
        return
    assert np.isfinite(statement.limit)
    assert (statement.times is not None) == ("control" in parts)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"maximize": "score", "control": "E"}, "'E', which is not in the column 'arm'"),
        ({"maximize": "score", "subject_to": "cost <= control"}, "--control ARM"),
        ({"maximize": "score", "margin": 0.1}, "--control ARM"),
        ({"maximize": "score", "control": "A", "margin": "-100%"}, "less than 100%"),
        ({"maximize": "score", "control": "A", "margin": "two"}, "an amount such as"),
        ({"maximize": "score", "control": "A", "subject_to": "cost <= 5%"}, "control \\+ 5%"),
        ({"maximize": "score", "control": "A", "subject_to": "cost <= control * control"}, "cannot be read"),
        ({"maximize": "score", "control": "A", "subject_to": "cost <= control / 2"}, "cannot be read"),
        ({"maximize": "score", "control": "A", "subject_to": "p95(cost) <= control"}, "0/1 column"),
        ({"maximize": "change", "control": "A", "margin": "2%"}, "goes down to -4.*Give an amount"),
        ({"maximize": "score", "control": "A", "subject_to": "change >= control - 1%"}, "Give an amount"),
        ({"maximize": ["score", "cost"]}, "'pareto'"),
        ({"maximize": ["score", "cost"], "find": "pareto", "control": "A", "margin": 1}, "one objective"),
        ({"maximize": ["score", "SCORE"], "find": "pareto"}, "its own metric"),
        ({"maximize": "score", "find": "top"}, "count is missing"),
        ({"maximize": "score", "find": "top", "count": 5}, "1 to 4"),
        ({"maximize": "score", "count": 2}, "set find to 'top'"),
        ({"find": "feasible"}, "needs a limit"),
        (
            {"maximize": "score", "find": "near-best", "within": 0.001, "model": "gaussian-unknown-covariance"},
            "nonparametric",
        ),
    ],
)
def test_a_question_that_cannot_be_meant(question, message):
    rows = log()
    with pytest.raises(cb.InputError, match=message):
        cb.decide(rows.assign(change=rows.cost - 5), arm="arm", **question)


def test_an_experiment_keeps_the_question_and_its_control(tmp_path):
    experiment = cb.Experiment(cb.from_data(log(), arm="arm", maximize="score", control="A"))
    experiment.tell(log(400))
    experiment.save(tmp_path / "state.json")
    loaded = cb.Experiment.load(tmp_path / "state.json").status()
    assert (loaded.verdict, loaded.intervals) == ("ship", experiment.status().intervals)
