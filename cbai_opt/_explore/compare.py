"""`compare`: several sampling rules at several deltas, on common random numbers."""

from collections.abc import Iterable, Mapping
from typing import Any

from .. import _checks as checks
from .._errors import InputError, one_of
from .._instance import Instance, problem_of
from .._parallel import counting
from .._problem import Problem
from .._runs.replay import checked_replay_rule
from .._runs.simulate import checked_budget, simulate
from .._sampling.fixed_budget import BASELINES, baselines_apply, is_a_baseline
from .._sampling.rules.catalogue import recipe_of
from .._sampling.strategy import RuleChoice, checked_rule, checked_strategy, name_of_rule
from .._stopping.stopping_test import Threshold, checked_test
from .comparison import Comparison

# The options of `simulate` that may differ from rule to rule.
_OWN_OPTIONS = ("rule", "beta", "tracking", "method", "resolve_every", "fall_back", "assume", "assume_for", "stride")


def _as_list(given: Any, place: str) -> list[Any]:
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else [given]
    if not listed:
        raise InputError(f"{place} is empty, so there is nothing to compare. Give at least one.")
    return listed


def _options_of(entry: Any, beta: float | None) -> dict[str, Any]:
    """The arguments of `simulate` for one entry of `rules`."""
    options = {"rule": entry}
    if isinstance(entry, Mapping):
        options = {"rule": "auto"} | {one_of(key, _OWN_OPTIONS, "An option"): value for key, value in entry.items()}
    if isinstance(options["rule"], str) and options["rule"] in BASELINES:
        return options
    options["rule"] = checked_rule(options["rule"])
    if recipe_of(options["rule"]).takes_beta:
        options.setdefault("beta", beta)
    return options


def _entries(rules: Any, beta: float | None) -> list[tuple[str, dict[str, Any]]]:
    """Each rule's name in the table, and its arguments of `simulate`."""
    if isinstance(rules, Mapping):
        entries = [(str(name), _options_of(rules[name], beta)) for name in _as_list(rules.keys(), "rules")]
    else:
        listed = [_options_of(entry, beta) for entry in _as_list(rules, "rules")]
        entries = [(getattr(each["rule"], "__name__", name_of_rule(each["rule"])), each) for each in listed]
    if beta is not None and not any("beta" in options for _, options in entries):
        raise InputError(f"beta is {beta!r:.60}, but none of the rules is a top-two rule. Leave it out.")
    return entries


def _default_rules(problem: Problem, has_budgets: bool) -> tuple[str, ...]:
    if not has_budgets:
        return "auto", "track-and-stop", "uniform"
    return "auto", *(BASELINES if baselines_apply(problem) else ()), "uniform"


def _checked_ends(
    problem: Problem, deltas: Any, budgets: Any, max_samples: int
) -> tuple[tuple[float, ...], tuple[int, ...]]:
    """The deltas and the budgets. One of the two is empty."""
    if budgets is None:
        listed = enumerate(_as_list((0.1, 0.01) if deltas is None else deltas, "deltas"))
        return tuple(checks.probability(delta, f"deltas[{index}]") for index, delta in listed), ()
    if deltas is not None:
        raise InputError("deltas and budgets each say where a run ends. Give only one.")
    return (), tuple(checked_budget(problem, budget, None, max_samples) for budget in _as_list(budgets, "budgets"))


def compare(
    instance: Instance,
    rules: Iterable[RuleChoice] | Mapping[str, RuleChoice | Mapping[str, Any]] | None = None,
    deltas: Iterable[float] | None = None,
    *,
    budgets: Iterable[int] | None = None,
    runs: int = 100,
    threshold: Threshold = "proven",
    seed: int = 0,
    n_jobs: int = 1,
    beta: float | None = None,
    max_samples: int = 1_000_000,
    initial_samples: int | None = None,
) -> Comparison:
    """Simulate every rule at every delta, or budget. In a run, each rule gets the same samples from each cell.

    Args:
        instance: The question, put to arms whose means are given.
        rules: Rules, as in `simulate`. Or a dict from a name for the table to a rule, or to a rule with options of
            its own, as in `{"C-tracking": {"rule": "track-and-stop", "tracking": "c"}}`. By default they are "auto",
            "track-and-stop" and "uniform". With budgets, "halving" and "rejects" replace the second, where they apply.
        deltas: The chances of a wrong answer that are allowed: by default 0.1 and 0.01.
        budgets: In place of deltas: the samples after which a run gives its best guess. Arms may then share items.
        runs: How many, for each rule and delta or budget.
        threshold: As in `simulate`. All the rules share it.
        seed: The same seed gives the same runs.
        n_jobs: The number of workers, as in joblib.
        beta: The leader's share, for the top-two rules.
        max_samples: A run that gets this far is undecided.
        initial_samples: For each cell; by default 10.

    Examples:
        >>> import cbai_opt as cb
        >>> instance = cb.Instance(cb.Maximize(cb.Gaussian([2, 1, 0])))
        >>> table = cb.compare(instance, rules=["lucb", "uniform"], deltas=[0.1], runs=3, threshold="heuristic")
        >>> [(row["rule"], row["delta"], row["error_rate"]) for row in table.to_dicts()]
        [('lucb', 0.1, 0.0), ('uniform', 0.1, 0.0)]
    """
    problem = problem_of(instance, may_share_items=budgets is not None)
    entries = _entries(_default_rules(problem, budgets is not None) if rules is None else rules, beta)
    levels, sizes = _checked_ends(problem, deltas, budgets, max_samples)
    ends: list[dict[str, Any]] = [*({"delta": delta} for delta in levels), *({"budget": size} for size in sizes)]
    runs = checks.whole_number(runs, "runs", at_least=1)
    checks.within_limit("runs", runs * len(entries) * len(ends))
    for _, options in entries:  # A refusal must not come after a long wait.
        budget = max(sizes, default=None)
        if problem.items is not None:
            checked_replay_rule(problem, options["rule"], budget)
        elif not is_a_baseline(options["rule"], problem, budget) and "assume" not in options:
            checked_strategy(problem, test=checked_test(problem, threshold, min((*levels, 0.5))), **options)

    shared: dict[str, Any] = {"threshold": threshold, "runs": runs, "seed": seed, "n_jobs": n_jobs}
    shared |= {"max_samples": max_samples, "common_numbers": True}
    simulations = []
    with counting("Comparing", runs * len(entries) * len(ends)):
        for _, options in entries:
            first = None if options["rule"] in BASELINES else initial_samples
            own: dict[str, Any] = shared | options | {"initial_samples": first}
            simulations.append(tuple(simulate(instance, **end, **own) for end in ends))
    return Comparison(instance, tuple(name for name, _ in entries), levels, tuple(simulations), problem, sizes)
