"""Weaken the stopping rule in a copy of the package, and check that an assertion fails for each kind of data.

python tests/mutations.py [WORDS OF A MUTATION'S TITLE]

A mutation finds its places by name, in whatever file they are. One that finds none is an error.
"""

import ast
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).resolve().parent.parent
TESTS = [*sorted(ROOT.glob("tests/stopping/test_margins*.py")), ROOT / "tests/stopping/test_default_pins.py"]
PYTEST_ARGUMENTS = [*map(str, TESTS), "-q", "--assert=plain", "-p", "no:cacheprovider"]


class Mutation(NamedTuple):
    """Each use of a name is replaced by an expression, in which `value` is what it would have been."""

    name: str  # A pattern for a variable or an attribute or, if it ends in (), for a function whose result is meant.
    becomes: str
    noticed_in: dict[str, str]  # For each kind of data, a pattern for the tests of which one has to fail.
    within: str = ".*"  # A pattern for the function that the use is in.


def by_model(models, test=r"test_margins\.py.*", label="samples"):
    return {f"{label}, {model}": rf"{test}\[{model}[-\]]" for model in models}


KNOWN = "gaussian-known-covariance"
WITH_BETS, LINEAR = ["independent", KNOWN, "nonparametric"], ["linear-arms", "linear-tasks"]
WITHOUT_BETS = [*LINEAR, "gaussian-unknown-covariance"]
MODELS = [*WITH_BETS, *WITHOUT_BETS]

BETS = by_model([*WITH_BETS, "rates"])  # Rates are the independent model with a Bernoulli objective.
SAMPLES = BETS | by_model([*WITHOUT_BETS, "Poisson", "Gamma", "Exponential"])
STORED = by_model(WITH_BETS, "stored_experiments.*", "proven-1")
BLANKS = {"hidden blanks": "hidden_blanks_favour", "dropped blanks": "dropped_blanks_are_left_out"}
INCOMPLETE = BLANKS | {"sums": "sums_count_as", "rounded means": "incomplete.*rounding"}
TWO_RIVALS = {kind: rf"{pattern}.*two rivals" for kind, pattern in (BLANKS | {"sums": "sums_count_as"}).items()}
OVERALL = {f"moments, {kind}": f"moments.py::test_(a_)?{kind}" for kind in ("plain", "units", "ratio", "covariate")}
PERIODS = {"moments, periods": "periods_are_weighed"}
LIMITS = {"moments, a limit": "moments.py::test_plain", "moments, a limit with a covariate": "test_a_covariate"}
ITEM_BETS = {"items like these": "bets_on_contrasts.*like-these", "a benchmark": "bets_on_contrasts.*benchmark"}
NO_RANGE = {"items without a range": "without_a_range"}
PINNED_MOMENTS = {"simulate, asymptotic": "asymptotic_model_stops"}
PINNED_ITEMS = {"simulate, shared items": "shared_items_stop"}
PINNED_RIVALS = {"simulate, close rivals": "close_rivals_stop"}


def pinned(models):
    return by_model(models, "each_model_stops.*", "simulate")


def halved(level):
    return f"value._replace({level}=value.{level} / 2)"


def doubled(weights):
    return f"value._replace({weights}=2 * value.{weights})"


LEVELS = {
    "half the single level": Mutation(
        "proven_levels()",
        halved("single"),
        SAMPLES
        | STORED
        | INCOMPLETE
        | OVERALL
        | PERIODS
        | ITEM_BETS
        | NO_RANGE
        | pinned(MODELS)
        | PINNED_MOMENTS
        | PINNED_ITEMS,
    ),
    "half the pair level": Mutation("proven_levels()", halved("pair"), BETS | INCOMPLETE | PINNED_RIVALS),
    "half the whole level": Mutation(
        "proven_levels()",
        halved("whole"),
        SAMPLES | {"hidden blanks": "hidden_blanks_favour", "dropped blanks": "leaves_its_whole_test"},
    ),
    "half the level of a row of the structure": Mutation("proven_levels()", halved("chosen"), {"samples": "a_step_of"}),
    "half the level of any rows": Mutation("proven_levels()", halved("structure"), {"samples": "any_rows_together"}),
    "no cost for a set of means": Mutation("subset_cost()", "0.0", {"samples": "any_rows_together"}),
    "half the two-rival level": Mutation("two_rival_level()", "value / 2", BETS | TWO_RIVALS | PINNED_RIVALS),
    "half the set-aside level": Mutation("set_aside_level()", "value / 2", BETS | TWO_RIVALS | PINNED_RIVALS),
    "half the level of intervals": Mutation(
        "interval_level()",
        "value / 2",
        by_model([*WITH_BETS, "rates", *LINEAR], "an_interval.*")
        | {"moments": "moments.*an_interval"}
        | {"items like these": "an_interval.*like-these", "a benchmark": "an_interval.*benchmark"},
    ),
    "half the level of a lone SHIP": Mutation(
        "proven_levels()", halved("alone"), {"samples": "lone_ship.*on_samples", "moments": r"lone_ship.*\[horizon"}
    ),
    "half the level against the control": Mutation("level_against_control()", "value / 2", {"moments": "beating_the"}),
    "all of a row's share for its bets": Mutation("bets_cost", "0.0", BETS | INCOMPLETE),
    "all of a row's share for its regret": Mutation(
        "regret_cost", "0.0", by_model(WITH_BETS, "regret_overtakes.*"), within="_margin_by_regret"
    ),
}

STATISTICS = {
    "no regret": Mutation(
        r"(\w+_)?regret|portfolio_regret()", "0.0", SAMPLES | STORED | INCOMPLETE | pinned(WITHOUT_BETS)
    ),
    "double the weights of one bet": Mutation(
        "Weights()", doubled("single"), BETS | INCOMPLETE | LIMITS | PERIODS | NO_RANGE | pinned(WITH_BETS)
    ),
    "double the weights of a pair": Mutation(
        "Weights()", doubled("pair"), BETS | INCOMPLETE | OVERALL | PINNED_RIVALS | PINNED_MOMENTS
    ),
    "double the weights of a second rival": Mutation("Weights()", doubled("rival"), BETS | TWO_RIVALS),
    "double the aimed weights": Mutation(
        "_aimed_weights()", doubled("pair"), by_model([*WITH_BETS, "rates", "Poisson"], "aimed_bets.*") | PINNED_RIVALS
    ),
    "double the aimed weights of moments": Mutation(
        "large_sample_weights()", doubled("pair"), {"moments": "an_aim_is_measured"}, within="bets_finding"
    ),
    "double the aimed weights of periods": Mutation("contrast_weights()", doubled("single"), PERIODS),
    "a lower line under a horizon": Mutation("early_evidence()", "value + 0.1", {"moments": r"on_the_boundary.*-0\.5"}),
    "a lower last look": Mutation("last_evidence()", "value + 0.1", {"moments": r"on_the_boundary.*-1\.2"}),
    "double the weights on items": Mutation("PAIRED_WEIGHTS", "2 * value", ITEM_BETS | PINNED_ITEMS),
    "double the t martingale": Mutation("student_log_wealth()", "value + 0.7", {"Gaussian items": "t_martingale"}),
    "no weight of a unit": Mutation("_weights", "None", {"units": "a_unit_is_one_bet"}, within="weights"),
    "no denominator's error": Mutation(
        "estimate", "0.0 * value", {"ratios": "ratios_are_compared"}, within="linearised"
    ),
}

GUARDS = {
    "no wait for a range from the data": Mutation(
        "waits()", "0 * value", {"samples": "a_range_from_the_data"}, within="new_term_tests"
    ),
    "no wait for an sd from few rows": Mutation(
        "FEWEST_ROWS_FOR_A_SPREAD", "0", by_model(["independent", KNOWN], "an_sd_from_few_rows.*")
    ),
    "blanks that count towards a wait": Mutation(
        "_too_many_blanks",
        "value & False",
        {"an sd": "do_not_count_towards_an_sd", "a range": "do_not_count_towards_a_range"},
    ),
    "no two-rival test": Mutation(
        "tests_two_rivals",
        "False",
        by_model([*WITH_BETS, "rates"], "two_rival_test_alone.*") | TWO_RIVALS | PINNED_RIVALS,
    ),
    "no worst case of a blank in samples": Mutation(
        "hidden", "value & False", {"samples": "worst_case_of_hidden_blanks"}, within="data"
    ),
    "a whole test on sums": Mutation("_?are_joint", "True", {"sums": "sums_have_no_whole_test"}),
    "a whole test with dropped blanks": Mutation(
        "has_dropped", "False", {"dropped blanks": "takes_the_whole_test_away"}, within="needs_of_term"
    ),
    "no rounding of means": Mutation(
        "rounding_of()", "0.0", {"samples": "incomplete.*rounding", "moments": "moments.*rounding"}
    ),
    "no wait for 300 units": Mutation(
        "FEWEST_UNITS", "0.0", {"moments": "short_of_300", "items": r"wait_for_large_samples.*\[items"}
    ),
    "no wait for variation": Mutation("has_not_varied()", "''", {"moments": "moments.*has_not_varied"}),
    "no wait for skew": Mutation(
        "_MOST_SIGNED", "1e9", {"moments": "skew_alone.*one-arm", "items": r"wait_for_large_samples.*\[skew"}
    ),
    "no wait for skews that cancel": Mutation("_MOST_UNSIGNED", "1e9", {"moments": "skew_alone.*both-arms"}),
    "no allowance for skew": Mutation("_SKEW_MARGIN", "0.0", {"moments": "negative_skew"}),
    "no skew from the largest arm": Mutation("borrowed", "-1e300", {"moments": "given_the_skew"}),
    "early looks while units gain rows": Mutation("has_early_looks", "True", {"moments": "units_that_gain"}),
    "no unseen tail": Mutation(
        "unseen_observations()", "0.0", {"moments": "moments.*unseen_tail", "items": "items.*unseen_tail"}
    ),
    "no wait for the bias of small periods": Mutation("periods_too_small()", "''", {"moments": "small_periods"}),
    "no worst case of units in two arms": Mutation("strays", "()", {"moments": "two_arms"}, within="_at_an_extreme"),
    "no worst case of a blank in moments": Mutation("_extreme_of()", "({}, value[1])", {"moments": "moments.*a_blank"}),
    "no check that items are Gaussian": Mutation("_PLAINLY", "1e9", {"Gaussian items": r"plainly_not.*\[skewed"}),
    "no check for ties among them": Mutation("_MOST_TIED", "2.0", {"Gaussian items": r"plainly_not.*\[rounded"}),
    "no wait for a Gaussian to vary": Mutation("never_varies()", "''", {"Gaussian items": "taken_at_its_value"}),
    "no doubt of the items' order": Mutation("_trusted_from", "0", {"a benchmark": "not_known_to_be_random"}),
    "no lost calls": Mutation(
        "lost_calls()",
        "value & False",
        {"items like these": "lost_calls.*like", "a benchmark": "lost_calls.*benchmark"},
    ),
    "no worst case of a blank on items": Mutation(
        "blanks", "None", {"items like these": "a_blank.*like", "a benchmark": "a_blank.*benchmark"}, within="contrasts"
    ),
}
MUTATIONS = LEVELS | STATISTICS | GUARDS


class Mutator(ast.NodeTransformer):
    """It counts the `places` that it changes."""

    def __init__(self, mutation):
        self.mutation, self.places, self.function = mutation, 0, ""

    def visit_FunctionDef(self, node):
        outer, self.function = self.function, node.name
        self.generic_visit(node)
        self.function = outer
        return node

    def _mutated(self, node, name):
        pattern = self.mutation.name.replace("()", r"\(\)")
        if not (re.fullmatch(pattern, name) and re.fullmatch(self.mutation.within, self.function)):
            return node
        self.places += 1
        return ast.Call(ast.parse(f"lambda value: {self.mutation.becomes}", mode="eval").body, [node], [])

    def visit_Name(self, node):
        return self._mutated(node, node.id) if isinstance(node.ctx, ast.Load) else node

    def visit_Attribute(self, node):
        self.generic_visit(node)
        return self._mutated(node, node.attr) if isinstance(node.ctx, ast.Load) else node

    def visit_Call(self, node):
        self.generic_visit(node.func)  # The function itself is no value to change, though its owner may be.
        node.args, node.keywords = list(map(self.visit, node.args)), list(map(self.visit, node.keywords))
        return self._mutated(node, getattr(node.func, "id", getattr(node.func, "attr", "")) + "()")


def mutate(package, mutation):
    """Change the files of a package, and return the number of places."""
    places = 0
    for path in package.rglob("*.py"):
        mutator = Mutator(mutation)
        tree = mutator.visit(ast.parse(path.read_text(encoding="utf-8")))
        if mutator.places:
            path.write_text(ast.unparse(tree), encoding="utf-8")
        places += mutator.places
    return places


class Watcher:
    """A plugin that runs a test only while it could be the first to notice for some kind of data."""

    def __init__(self, noticed_in):
        self.unnoticed = dict(noticed_in)

    def _kinds_of(self, item):
        return [kind for kind, pattern in self.unnoticed.items() if re.search(pattern, item.nodeid)]

    def pytest_runtest_setup(self, item):
        if not self._kinds_of(item):
            pytest.skip()

    def pytest_runtest_makereport(self, item, call):
        if call.when == "call" and call.excinfo is not None and call.excinfo.errisinstance(AssertionError):
            raised_in = Path(call.excinfo.traceback[-1].path)
            if raised_in.is_relative_to(ROOT / "tests"):  # A crash of the package does not count.
                for kind in self._kinds_of(item):
                    del self.unnoticed[kind]


def watch(title):
    """In a process that imports the mutated package. It fails with the kinds of data for which no test noticed."""
    watcher = Watcher(MUTATIONS[title].noticed_in)
    pytest.main([*PYTEST_ARGUMENTS, "--tb=no"], plugins=[watcher])
    sys.exit("; ".join(watcher.unnoticed) or None)


def run_python(arguments, scratch):
    """With the copy of the package, interpreted. The bytecode of all else is kept from run to run."""
    settings = {"CBAI_OPT_COMPILE": "never", "PYTHONPATH": str(scratch)}
    settings |= {"PYTHONPYCACHEPREFIX": str(scratch / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
    return subprocess.run(
        [sys.executable, *arguments], cwd=scratch, env=os.environ | settings, capture_output=True, text=True
    )


def copy_package(scratch):
    """The files keep their times, by which Python knows whose bytecode still holds."""
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(ROOT / "cbai_opt", scratch / "cbai_opt", ignore=ignored, dirs_exist_ok=True)


def fault_of(title, scratch):
    """Why a mutation does not count as caught, or else nothing."""
    if not mutate(copy_package(scratch), MUTATIONS[title]):
        return "IT HAS NO PLACE TO APPLY"
    run = run_python([Path(__file__).resolve(), "--watch", title], scratch)
    return f"NOT NOTICED IN: {run.stderr.strip()}" if run.returncode else ""


def main(words, scratch):
    titles = [title for title in MUTATIONS if words in title]
    if not titles:
        sys.exit(f"No mutation's title has {words!r}.")
    copy_package(scratch)
    unmutated = run_python(["-m", "pytest", *PYTEST_ARGUMENTS], scratch)
    if unmutated.returncode:
        sys.exit(f"The tests fail without any mutation:\n{unmutated.stdout}{unmutated.stderr}")
    faults = 0
    for title in titles:
        fault = fault_of(title, scratch)
        print(f"{title:45}{fault or 'caught'} (kinds of data: {len(MUTATIONS[title].noticed_in)})", flush=True)
        faults += bool(fault)
    sys.exit(f"{faults} of {len(titles)} mutations were not caught." if faults else None)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--watch"]:
        watch(sys.argv[2])
    with tempfile.TemporaryDirectory() as folder:
        main(" ".join(sys.argv[1:]), Path(folder))
