"""A learner's choices: its sampling rule with its options, and its stopping test, checked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .. import _checks as checks
from .._errors import InputError, one_of
from .._problem import Problem
from .._stopping.stopping_test import StoppingTest
from .fixed_budget import BASELINES, needs_a_budget
from .rules import own
from .rules.catalogue import ALIASES, RULES, Recipe, check_obeys, recipe_of

QUICK_STRIDE = 0.005
EVEN_BETA = 0.5

RuleChoice = str | own.Rule | Callable[..., Any]


def checked_rule(rule: Any) -> RuleChoice:
    """A known rule's own name, or the user's rule."""
    if isinstance(rule, type) and issubclass(rule, own.Rule):
        raise InputError(f"rule is the class {rule.__name__}. Give an instance of it: {rule.__name__}().")
    if isinstance(rule, own.Rule) or callable(rule):
        return rule
    if isinstance(rule, str) and rule in BASELINES:
        raise needs_a_budget(rule)
    name = one_of(rule, (*RULES, *ALIASES), "rule")
    return ALIASES.get(name, name)


def name_of_rule(rule: RuleChoice) -> str:
    if isinstance(rule, own.Rule):
        return own.name_of(rule)
    return rule if isinstance(rule, str) else "user"


@dataclass(frozen=True)
class Strategy:
    """How a learner samples and when it stops. `checked_strategy` makes one."""

    rule: RuleChoice
    test: StoppingTest
    method: str = "direct"
    tracking: str = "d"
    fall_back: bool = False
    stride: float = 0.0
    resolve_every: int | None = None
    beta: float = EVEN_BETA
    has_budget: bool = False  # There are actions or weight constraints.

    @property
    def recipe(self) -> Recipe:
        return recipe_of(self.rule, self.has_budget)

    @property
    def rule_name(self) -> str:
        return name_of_rule(self.rule)


def checked_strategy(
    problem: Problem,
    rule: RuleChoice,
    test: StoppingTest,
    method: str = "direct",
    tracking: str = "d",
    fall_back: bool = False,
    stride: float | None = None,
    resolve_every: int | None = None,
    beta: float | None = None,
) -> Strategy:
    """The strategy with these options, which are `simulate`'s, or an `InputError` if they do not fit the problem."""
    rule = checked_rule(rule)
    name, has_budget = name_of_rule(rule), problem.design.budget.may_starve
    check_obeys(rule, name, problem)
    recipe = recipe_of(rule, has_budget)
    recipe.check_covers(problem, name)
    if fall_back:
        problem.require_star("fall_back")
    method = one_of(method, ("direct", "conic"), "method")
    if method == "conic" and not recipe.solves:
        raise InputError(f"method is 'conic', but the rule {name!r} solves no program. Use the rule 'track-and-stop'.")
    if beta is not None and not recipe.takes_beta:
        raise InputError(f"beta is {beta!r:.60}, but the rule {name!r} is no top-two rule. Leave it out.")
    if stride is None:
        stride = QUICK_STRIDE if rule == "auto" or problem.model.name == "nonparametric" else 0.0
    return Strategy(
        rule,
        test,
        method,
        one_of(tracking, ("d", "c"), "tracking"),
        bool(fall_back),
        checks.number(stride, "stride", at_least=0),
        None if resolve_every is None else checks.whole_number(resolve_every, "resolve_every", at_least=1),
        EVEN_BETA if beta is None else checks.probability(beta, "beta"),
        has_budget,
    )
