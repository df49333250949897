"""The modelling language refuses what it cannot mean, and the public surface stays as promised."""

import ast
import graphlib
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT

import cbai_opt as cb

G = cb.Gaussian
REWARD = G([1.0, 0.0], name="reward")
GOAL = cb.Maximize(REWARD)
JOINT = cb.JointGaussian([[1, 0], [0, 1]], np.eye(2))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: 0.2 <= REWARD <= 0.5, "no truth value"),
        (lambda: REWARD < 1, "<= or >="),
        (lambda: np.nan >= REWARD, "finite"),
        (lambda: REWARD.quantile(95), "between 0 and 1"),
        (lambda: (REWARD <= 1).with_tolerance(-1), "tolerance is -1"),
        (lambda: cb.Instance(GOAL, [REWARD.quantile(0.9) <= 2]), "reward is used twice"),
        (lambda: cb.Instance(REWARD), "Maximize"),
        (lambda: cb.Instance(GOAL, [G([1, 2, 3]) <= 2]), "3 arms, but reward.mean has 2"),
        (lambda: cb.Instance(GOAL, [G([[1, 2]]) <= 2], tasks=["a", "b"]), "2 tasks"),
        (lambda: cb.Instance(GOAL, [JOINT[1] <= 2]), "another model"),
        (lambda: cb.Instance(GOAL, arms=["a", "a"]), "'a' 2 times"),
        (lambda: cb.Instance(GOAL, available=[False, False]), "no arm"),
        (lambda: cb.Instance(GOAL, sample_cost=[1, 0]), r"sample_cost\[1\] is 0"),
        (lambda: cb.Instance(GOAL, sampling="per arm"), "Did you mean 'per-arm'"),
        (lambda: cb.Instance(cb.Maximize(JOINT[0]), [JOINT[1].quantile(0.9) <= 1]), "means only"),
        (lambda: cb.Instance(cb.Maximize(JOINT[0]), sampling="per-metric"), "per-arm"),
        (lambda: cb.Bernoulli([0.5, 1.2], name="rate"), r"rate.mean\[1\] is 1.2"),
        (lambda: G([1, 2], sd=0), "positive"),
        (lambda: G([[1, 2], [3]]), "different lengths"),
        (lambda: G(["1", "2"]), "not a number"),
        (lambda: cb.Gamma([1, 2]), "shape is missing"),
        (lambda: cb.JointGaussian([[0, 0]], [[1, 2], [2, 1]]), "semidefinite"),
        (lambda: cb.JointGaussian([[0, 0]], [[1, 0.5], [0.1, 1]]), "symmetric"),
        (lambda: cb.ArmLinear(np.eye(2), [1, 2, 3]), "3 entries for 2 features"),
        (lambda: cb.Instance(cb.Maximize(cb.Nonparametric([[0.5, 1.5], [0.2]])[0])), r"values\[0\]\[1\] is 1.5"),
        (lambda: cb.Nonparametric([[0, 1], [0, 1]], probabilities=[[0.5, 0.6], [0.5, 0.5]]), "sums to 1.1"),
        (lambda: cb.solve(cb.Instance(cb.Maximize(G()), arms=["a", "b"])), "leaves out its means"),
        (lambda: cb.evidence(cb.Instance(GOAL), [1, 2, 3]), "shape"),
        (lambda: cb.Instance(GOAL, [G(0.0) <= 1 for _ in range(51)]), "Too many constraints: 51"),
        (lambda: cb.Instance(cb.Maximize(G(np.zeros(1_000_001)))), "Too many arms"),
        (lambda: cb.Instance(cb.Maximize(G(np.zeros(10**5))), tasks=range(10**4)), "Too many means"),
        (lambda: G(np.broadcast_to(0.0, (10**6, 10**6))), "Too many array entries"),
        (lambda: cb.ArmLinear(np.zeros((2, 1001))), "Too many features"),
    ],
)
def test_one_clear_error(build, message):
    with pytest.raises(cb.InputError, match=message) as caught:
        build()
    assert isinstance(caught.value, ValueError)
    assert isinstance(caught.value, cb.CbaiError)


def test_axes_follow_the_number_of_dimensions():
    instance = cb.Instance(cb.Maximize(G([[1, 0], [0, 1]], sd=[1, 2])), [np.float64(2) >= G(0.5)], sample_cost=[1, 3])
    assert instance.weights_shape == (2, 2, 2)
    assert instance.best_arms == ("1", "2")
    assert instance.means.tolist() == [[[1, 0.5], [0, 0.5]], [[0, 0.5], [1, 0.5]]]


def test_the_public_names():
    released = (
        "ArmLinear Bernoulli CbaiError CertificateWarning Experiment Exponential Gamma Gaussian InputError Instance "
        "JointGaussian Maximize Minimize Nonparametric Poisson Solution TaskLinear evidence example forecast "
        "from_data from_dict hardness klinf load pairwise_costs plot program random_instances save simulate solve "
        "subjects sweep validate"
    )
    added = "AllFeasible AnyFeasible NearBest Pareto Question Top Which all_of any_of decide"
    added += " Family Rule compare evaluate from_harness plan"
    added += " Claim Constraint Means Metric Objective Quantile RuleState TableOptions TermSoFar"
    added += " Comparison Day Evidence Failure Forecast GuaranteeKind Hardness Interval PairwiseCosts Plan Program"
    added += " Reading Segment Simulation Status Sweep Term TermEvidence Trace Validation Verdict"
    added += " BestOf concave convex decreasing increasing lipschitz maximum minimum unimodal"
    assert set(dir(cb)) == {*released.split(), *added.split()}
    assert all(getattr(cb, name).__doc__ for name in set(cb.__all__) - {"Verdict", "GuaranteeKind"})  # Two aliases.


def test_importing_and_help_load_nothing_heavy():
    code = (
        "import sys, cbai_opt._cli as c\ntry: c.main(['solve', '--help'])\n"
        "finally: print({'cvxpy', 'numba', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.endswith("set()\n")


# From the bottom. A module may import its own package, and what is on an earlier line.
LAYERS = """
    _errors _printable _guarantee _intervals
    _checks _progress
    _compiled _ranges _parallel _documents
    _display _clarabel
    _claims _shares
    _expressions _budget
    _metrics
    _measures _layout _shapes
    _design _terms
    _questions _models
    _problem
    _covers
    _report
    _instance
    _solvers _stopping
    _sampling _tables
    _files
    _runs
    _explore
    subjects
    __init__
    _cli
    __main__
"""


def imports_by_module():
    """Every import of one of our modules by another, wherever it is in the file. The stub speaks for `__init__`."""
    package = ROOT / "cbai_opt"
    paths = {".".join(path.relative_to(package).with_suffix("").parts): path for path in package.rglob("*.py")}
    paths["__init__"] = package / "__init__.pyi"

    def module_of(dotted):
        """The module that `cbai_opt.a.b.name` is, or is in."""
        parts = dotted.split(".")[1:]
        tried = (".".join([*parts[:size], *end]) for size in range(len(parts), -1, -1) for end in ([], ["__init__"]))
        return next(name for name in tried if name in paths)

    def imported_by(path):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                parents = path.relative_to(ROOT).parts[: -node.level] if node.level else ()
                yield from (".".join(filter(None, [*parents, node.module, alias.name])) for alias in node.names)

    return {
        module: {module_of(name) for name in imported_by(path) if name.partition(".")[0] == "cbai_opt"}
        for module, path in paths.items()
    }


def test_no_imports_form_a_cycle():
    graphlib.TopologicalSorter(imports_by_module()).prepare()  # Its CycleError lists the cycle.


def test_imports_point_down_the_layers():
    height = {name: number for number, line in enumerate(LAYERS.splitlines()) for name in line.split()}

    def layer_of(module):
        return module.partition(".")[0]

    upward = [
        f"{module} imports {target}"
        for module, targets in imports_by_module().items()
        for target in targets
        if layer_of(target) != layer_of(module) and height[layer_of(target)] >= height[layer_of(module)]
    ]
    assert upward == []


def test_names_stay_text():
    names = ["<b>", "[red]", "$x$", "=1+1", "\x1b[31m"]
    solution = cb.solve(cb.Instance(cb.Maximize(G([5, 4, 3, 2, 1], name="<i>")), arms=names), method="direct")
    assert all(name in str(solution) for name in names[:4])
    assert "\x1b" not in str(solution)
    assert "&lt;b&gt;" in solution._repr_html_()
    assert "<b>" not in solution._repr_html_()
    assert "<i>" not in solution._repr_html_()
