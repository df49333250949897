"""A learner's choices: its sampling rule, its threshold and their options, checked."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from .. import _checks as checks
from .._errors import InputError, one_of
from .._instance import Instance
from .._models.asymptotic import ASYMPTOTIC
from .._stopping.aiming import checked_expect
from .rules import own
from .rules.catalogue import ALIASES, RULES, Recipe, recipe_of

PROVEN_THRESHOLDS = ("proven", "proven-1")  # The second is the first release's, which has no bets.
THRESHOLDS = (*PROVEN_THRESHOLDS, "heuristic")
QUICK_STRIDE = 0.005
EVEN_BETA = 0.5
ASSUMED_OF_ARMS = (
    "arms are independent of one another: no user or item is in two of them",
    "whether and when a result is logged does not depend on its value",
)

Rule = str | own.Rule | Callable[..., Any]
Threshold = str | Callable[..., float]


def checked_rule(rule: Any) -> Rule:
    """A known rule's own name, or the user's rule."""
    if isinstance(rule, type) and issubclass(rule, own.Rule):
        raise InputError(f"rule is the class {rule.__name__}. Give an instance of it: {rule.__name__}().")
    if isinstance(rule, own.Rule) or callable(rule):
        return rule
    name = one_of(rule, (*RULES, *ALIASES), "rule")
    return ALIASES.get(name, name)


def name_of_rule(rule: Rule) -> str:
    if isinstance(rule, own.Rule):
        return own.name_of(rule)
    return rule if isinstance(rule, str) else "user"


@dataclass(frozen=True)
class Strategy:
    """How a learner samples and when it stops. `checked_strategy` makes one."""

    rule: Rule
    threshold: Threshold
    delta: float
    method: str = "direct"
    tracking: str = "d"
    fall_back: bool = False
    stride: float = 0.0
    resolve_every: int | None = None
    beta: float = EVEN_BETA
    expect: float | None = None

    @property
    def recipe(self) -> Recipe:
        return recipe_of(self.rule)

    @property
    def is_proven(self) -> bool:
        return self.threshold in PROVEN_THRESHOLDS

    @property
    def rule_name(self) -> str:
        return name_of_rule(self.rule)

    @property
    def threshold_name(self) -> str:
        return self.threshold if isinstance(self.threshold, str) else "user"

    def guarantee(self, instance: Instance) -> str:
        """What a stop on this instance is worth: "proven", "approximate", "asymptotic" or "heuristic"."""
        if not self.is_proven:
            return "heuristic"
        if instance.model == ASYMPTOTIC:
            return ASYMPTOTIC
        is_exact = not any(metric.estimated for metric in instance._measures.metrics)
        return "proven" if is_exact and not instance._model.has_own_family else "approximate"

    def assumed_of_plan(self) -> list[str]:
        if self.expect is None:
            return []
        return [f"the expected gap of {self.expect:g} was fixed before any of these data were seen"]

    def assumptions(self, instance: Instance) -> tuple[str, ...]:
        """Everything that the guarantee rests on."""
        model = instance._model
        listed = [
            "each arm's samples are independent, and its distribution does not drift",
            *ASSUMED_OF_ARMS,
            *model.assumptions(),
            *instance._inquiry.assumptions(),
        ]
        if model.separable and len(instance.metrics) > 1:
            listed.append("an arm's metrics are independent of one another")
        listed += self.assumed_of_plan()
        if self.is_proven and any(metric.estimated for metric in instance._measures.metrics):
            listed.append("each sd, covariance or range that was taken from data is the true one")
            listed.append("no large value is yet to come, though a tail rarer than 1% may be unseen")
        return tuple(dict.fromkeys(listed))


def describe_guarantee(instance: Instance, guarantee: str, threshold: str, delta: float) -> str:
    where = ", in all tasks together," if len(instance.tasks) > 1 else ""
    claim = f"the chance of a wrong answer{where} is at most delta = {delta:g}"
    if guarantee == "heuristic":
        return f"Guarantee: heuristic. The {threshold} threshold is unproven; its aim is that {claim}."
    if guarantee == ASYMPTOTIC:
        return f"Guarantee: asymptotic. As far as its estimates are Gaussian, {claim}."
    return f"Guarantee: {guarantee}. Under the proven threshold's assumptions, {claim}."


def checked_strategy(
    instance: Instance,
    rule: Rule,
    threshold: Threshold,
    delta: float,
    method: str = "direct",
    tracking: str = "d",
    fall_back: bool = False,
    stride: float | None = None,
    resolve_every: int | None = None,
    beta: float | None = None,
    expect: float | None = None,
) -> Strategy:
    """The strategy with these options, which are `simulate`'s, or an `InputError` if they do not fit the instance."""
    rule = checked_rule(rule)
    recipe, name = recipe_of(rule), name_of_rule(rule)
    recipe.check_covers(instance, name)
    if fall_back:
        instance._require_star("fall_back")
    method = one_of(method, ("direct", "conic"), "method")
    if method == "conic" and not recipe.solves:
        raise InputError(f"method is 'conic', but the rule {name!r} solves no program. Use the rule 'track-and-stop'.")
    if beta is not None and not recipe.takes_beta:
        raise InputError(f"beta is {beta!r:.60}, but the rule {name!r} is no top-two rule. Leave it out.")
    if threshold == "proven-1" and instance.model == ASYMPTOTIC:
        raise InputError(f"threshold is 'proven-1', which has no test for the {ASYMPTOTIC} model. Leave it out.")
    if stride is None:
        stride = QUICK_STRIDE if rule == "auto" or instance.model == "nonparametric" else 0.0
    delta = checks.probability(delta, "delta")
    if delta > 0.5:
        warnings.warn(
            f"delta is {delta:g}, which allows a wrong answer more often than not. "
            f"It is the chance of an error: for a confidence of {delta:.4g}, give {1 - delta:.4g}.",
            stacklevel=3,
        )
    strategy = Strategy(
        rule,
        threshold if callable(threshold) else one_of(threshold, THRESHOLDS, "threshold"),
        delta,
        method,
        one_of(tracking, ("d", "c"), "tracking"),
        bool(fall_back),
        checks.number(stride, "stride", at_least=0),
        None if resolve_every is None else checks.whole_number(resolve_every, "resolve_every", at_least=1),
        EVEN_BETA if beta is None else checks.probability(beta, "beta"),
    )
    if expect is None:
        return strategy
    return replace(strategy, expect=checked_expect(instance, expect, strategy.threshold_name))
