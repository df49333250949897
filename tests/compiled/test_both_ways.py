"""Interpreted and compiled kernels give the same results. Run as a script, this file prints them.

The interpreted ones come from a process of their own, which holds no machine code. The others come from this one,
which shares what it compiles with the rest of the tests.
"""

import json
import os
import subprocess
import sys
from functools import cache

import pytest
from helpers import MODELS, ROOT, Normal, with_means

import cbai_opt as cb

CASES = {path.stem: path for path in sorted((ROOT / "tests" / "cases").iterdir()) if ".expected" not in path.name}
OF_WHOLE_ARMS = ("top-two", "racing", "lucb", "t3c", "eb-tc", "gradient-ascent", "elimination", "unconstrained")
RULES = {  # Each with its example.
    **dict.fromkeys(("uniform", "track-and-stop", "seqsr", "fwsr"), "risk-gaussian"),
    **dict.fromkeys(OF_WHOLE_ARMS, "unconstrained-bernoulli"),
    "lingape": "linear-near-parallel",
}
SIMULATED = (*MODELS, *RULES, "own-family")


def solved(case):
    solution = cb.solve(cb.load(CASES[case]), method="direct")
    return [*solution.certified_interval, *solution.weights.ravel()]


def simulated(name):
    if name in RULES:
        instance, rule = cb.example(RULES[name]), name
    elif name == "own-family":
        simulated("uniform")  # It has to be interpreted, even after the loop was compiled.
        instance, rule = cb.Instance(cb.Maximize(Normal([1, 0]))), "auto"
    else:
        instance, rule = with_means(name, [0.8, 0.3, 0.9], [0.2, 0.3, 0.8]), "auto"
    simulation = cb.simulate(instance, rule=rule, runs=2, seed=3, max_samples=300)
    return [*simulation.stopping_times.tolist(), *simulation.shares.ravel()]


WORKS = {"solved": solved, "simulated": simulated}


@cache
def run_script(work, *names):
    environment = os.environ | {"CBAI_OPT_COMPILE": "never", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-W", "error", __file__, work, *names]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def interpreted(work, *names):
    child = run_script(work, *names)
    assert child.returncode == 0, child.stderr
    return json.loads(child.stdout)


@pytest.fixture(autouse=True)
def always_compile(monkeypatch):
    monkeypatch.setenv("CBAI_OPT_COMPILE", "always")


@pytest.mark.parametrize("case", CASES)
def test_stored_cases_have_the_same_solution_inside_their_brackets(case):
    expected = json.loads(CASES[case].with_suffix(".expected.json").read_text())
    low, high, *_ = solution = solved(case)
    assert solution == interpreted("solved", *CASES)[case]
    assert high * (1 - 1e-8) <= low <= high
    assert expected["lower"] * (1 - 1e-8) <= high <= expected["upper"] * (1 + 1e-8)


@pytest.mark.parametrize("name", SIMULATED)
def test_seeded_simulations_are_the_same(name):
    assert simulated(name) == interpreted("simulated", *SIMULATED)[name]


if __name__ == "__main__":
    print(json.dumps({name: WORKS[sys.argv[1]](name) for name in sys.argv[2:]}))
