"""H* kl(delta, 1 - delta) is called a lower bound only where it is one."""

import json

import matplotlib.pyplot as plt
import pytest

import cbai_opt as cb

BOUND, ASYMPTOTIC, NO_BOUND = "lower bound", "asymptotic lower bound", "reference figure"
Y = cb.Gaussian([1.0, 0.99, -1.0], name="y")
FIRST_IS_AHEAD = Y["1"] >= Y["3"]
NEAR_TIE_IN_A_SET = cb.Instance(cb.Top(1, cb.Maximize(Y, 0.5)))
SHARED = cb.TaskLinear([[1.0], [2.0]], [[1.0], [0.99]], 1.0)

KINDS = {
    "best": (cb.Instance(cb.Maximize(Y)), BOUND),
    "set": (cb.Instance(cb.Top(2, cb.Maximize(Y))), BOUND),
    "best, with a tolerance that admits no other": (cb.Instance(cb.Maximize(Y, 0.001)), BOUND),
    "best, with a tolerance": (cb.Instance(cb.Maximize(Y, 0.5)), ASYMPTOTIC),
    "any of two": (cb.Instance(cb.AnyFeasible(), [Y >= 0]), ASYMPTOTIC),
    "any of one": (cb.Instance(cb.AnyFeasible(), [Y <= 0]), BOUND),
    "claims apart": (cb.Instance(cb.Which({"yes": FIRST_IS_AHEAD, "no": ~FIRST_IS_AHEAD})), BOUND),
    "claims that overlap": (cb.Instance(cb.Which({"a": FIRST_IS_AHEAD, "b": Y["2"] >= Y["3"]})), ASYMPTOTIC),
    "set, with a tolerance": (NEAR_TIE_IN_A_SET, NO_BOUND),
    "coupled tasks, with a tolerance": (cb.Instance(cb.Maximize(SHARED, 0.5)), NO_BOUND),
}


@pytest.mark.parametrize(("instance", "kind"), KINDS.values(), ids=KINDS)
def test_solve_says_what_the_figure_is(instance, kind):
    report = str(cb.solve(instance, method="direct"))
    assert f"\n{kind.capitalize()} at delta 0.05" in report
    assert ("only as delta goes to 0" in report) == (kind == ASYMPTOTIC)
    assert ("no lower bound" in report) == ("This is a bound" not in report) == (kind == NO_BOUND)


def test_a_question_of_ones_own_may_have_answers_that_it_does_not_list():
    class Ahead(cb.Question):
        metrics = (Y,)

        def answers(self, means):
            return ["1"]

        def claim(self, arm):
            return Y[arm] >= Y["3"]

    assert "Asymptotic lower bound" in str(cb.solve(cb.Instance(Ahead()), method="direct"))


@pytest.mark.parametrize(
    ("name", "caveat", "legend"),
    [
        ("best, with a tolerance", "only as delta goes to 0", "lower bound on the mean as δ → 0"),
        ("set, with a tolerance", "no lower bound", "reference figure (no lower bound)"),
    ],
)
def test_every_report_and_picture_says_the_same(name, caveat, legend, run, tmp_path):
    instance, kind = KINDS[name]
    comparison = cb.compare(instance, ["uniform"], [0.1], runs=2, threshold="heuristic", max_samples=60)
    ((simulation,),) = comparison.simulations
    for text in (str(simulation), str(comparison), comparison.to_latex()):
        assert kind in text.lower() and caveat in text
    for ax in (cb.plot(simulation), comparison.plot("times"), comparison.plot("delta")):
        assert ax.get_legend().get_texts()[-1].get_text() == legend
    plt.close("all")
    cb.save(instance, path := tmp_path / "instance.toml")
    solved = json.loads(run("solve", path, "--method", "direct", "--json")[1])
    assert {each["lower_bound_kind"] for each in (solved, simulation.to_dict(), comparison.to_dict())} == {kind}


def test_shared_items_say_it_too():
    log = {"arm": ["a"] * 4 + ["b"] * 4, "item": [1, 2, 3, 4] * 2, "y": [1, 1, 1, 0, 1, 0, 0, 1]}
    options = {"arm": "arm", "item": "item", "maximize": "y", "ranges": {"y": (0, 1)}}
    assert "\nLower bound at" in str(cb.solve(cb.from_data(log, **options)))
    assert "\nAsymptotic lower bound at" in str(cb.solve(cb.from_data(log, tolerances={"y": 0.3}, **options)))
