import json
import re
import shlex
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import cbai_opt as cb

QUESTION = ["--arm", "variant", "--maximize", "sales", "--subject-to", "p90(load time) <= 3"]


def write_log(path, rows):
    rng = np.random.default_rng(0)
    lines = [
        f"{arm},{int(rng.random() < rate)},{rng.exponential(load):.4f}"
        for _ in range(rows)
        for arm, rate, load in (("[red]", 0.3, 0.7), ("new", 0.5, 0.7), ("heavy", 0.7, 3))
    ]
    path.write_text("\n".join(["variant,sales,load time", *lines]))
    return path


def test_solve(run, tmp_path):
    code, out, _ = run("solve", "example:risk-gaussian", "--delta", "0.1", "--plot", tmp_path / "plot.svg")
    assert code == 0
    assert all(word in out for word in ("570.324", "not a budget", "equal split", "both", "showing it breaks"))
    assert (tmp_path / "plot.svg").stat().st_size > 1_000
    content = json.loads(run("solve", "example:risk-gaussian", "--json", "--method", "direct")[1])
    promised = "characteristic_time certified_interval weights best_arms arms tasks metrics model method lower_bound"
    assert content.keys() >= set(promised.split())


def test_an_infinite_time_is_null_and_a_tolerance_mends_it(run, tmp_path):
    (tmp_path / "tie.toml").write_text('[objective]\nname = "y"\nmean = [1, 1]')
    content = json.loads(run("solve", tmp_path / "tie.toml", "--json")[1], parse_constant=pytest.fail)
    assert (content["characteristic_time"], content["lower_bound"]) == (None, None)
    assert "tie" in content["cause"]
    mended = json.loads(run("solve", tmp_path / "tie.toml", "--json", "--tolerance", "y=0.1")[1])
    assert mended["characteristic_time"] == pytest.approx(800)


def test_from_a_pilot_to_a_decision(run, tmp_path):
    pilot = write_log(tmp_path / "pilot.csv", 60)
    out = run("solve", pilot, *QUESTION, "--bootstrap", "20")[1]
    assert all(word in out for word in ("Forecast", "Bootstrap", "[red]", "only 0 and 1", "nonparametric"))
    assert "An equal split: mean" in run("simulate", pilot, *QUESTION, "--runs", "5")[1]
    early = json.loads(run("decide", pilot, *QUESTION, "--next", "90", "--json")[1])
    assert (early["stop"], np.shape(early["next"]), np.sum(early["next"])) == (False, (1, 3), 90)
    assert all(
        word in run("decide", pilot, *QUESTION)[1] for word in ("CONTINUE", "Held up", "more samples", "assumes")
    )
    late = json.loads(run("decide", write_log(tmp_path / "log.csv", 900), *QUESTION, "--json")[1])
    assert (late["stop"], late["best_arms"], late["guarantee"]) == (True, ["new"], "approximate")
    pasted = shlex.split(re.search(r"--range [^(]*", late["doubts"][0])[0])
    assert json.loads(run("decide", tmp_path / "log.csv", *QUESTION, *pasted, "--json")[1])["guarantee"] == "proven"


def test_simulate_equals_the_function(run):
    content = json.loads(
        run("simulate", "example:risk-bernoulli", "--rule", "seqsr", "--runs", "7", "--seed", "3", "--json")[1]
    )
    expected = cb.simulate(cb.example("risk-bernoulli"), rule="seqsr", runs=7, seed=3).to_dict()
    assert {key: content[key] for key in expected} == expected


def test_an_example_can_be_printed_and_solved(run, tmp_path):
    assert "cbai-easy" in run("examples")[1]
    (tmp_path / "mine.toml").write_text(run("examples", "cbai-easy")[1])
    assert "10.481731" in run("solve", tmp_path / "mine.toml")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["solve", "missing.toml"], "no file"),
        (["solve", "example:risk-gausian"], "Did you mean 'risk-gaussian'"),
        (["solve", "example:risk-gaussian", "--delta", "2"], "--delta is 2"),
        (["solve", "example:risk-gaussian", "--arm", "x"], "for a CSV file"),
        (["solve", "example:risk-gaussian", "--plot", "plot.doc"], "'doc'"),
        (["solve", "LOG"], "--arm COLUMN"),
        (["solve", "LOG", *QUESTION, "--range", "sales=1"], "COLUMN=LOW:HIGH"),
        (["solve", "LOG", *QUESTION, "--model", "linear-arms"], "nonparametric"),
        (["decide", "example:risk-gaussian"], "CSV"),
        (["simulate", "example:cbai-easy", "--rule", "seqsr"], "applies only"),
    ],
)
def test_bad_input_is_one_line_and_status_2(run, tmp_path, arguments, message):
    code, out, err = run(*(write_log(tmp_path / "log.csv", 2) if word == "LOG" else word for word in arguments))
    assert (code, out) == (2, "")
    (line,) = [line for line in err.splitlines() if not line.startswith("Compiling")]
    assert message in line


def test_ctrl_c_ends_it_cleanly(monkeypatch):
    with monkeypatch.context() as patch:  # So that the child has nothing to compile. Small work would be interpreted.
        patch.setenv("CBAI_OPT_COMPILE", "always")
        cb.simulate(cb.example("risk-gaussian"), runs=1)
    command = [sys.executable, "-m", "cbai_opt", "simulate", "example:risk-gaussian", "--runs", "1000000"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as child:
        time.sleep(8)
        child.send_signal(signal.SIGINT)
        assert (child.communicate(timeout=60)[1].strip(), child.returncode) == ("Interrupted.", 1)
