"""What the built-in questions share: their answers are sets of feasible arms."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .._claims import Claim, Inequality, TermLabel, all_of, any_of
from .._errors import InputError
from .._metrics import Objective
from .base import Question
from .scope import Means

Arms = tuple[str, ...]


def checked_objective(objective: Any) -> Objective:
    if not isinstance(objective, Objective):
        raise InputError(f"The objective is {objective!r:.60}. Give Maximize(metric) or Minimize(metric).")
    return objective


def ahead(objective: Objective, arm: str, other: str, by: float, strict: bool = True) -> Claim:
    """The claim that `arm` is better than `other` by more than this or, if not strict, by this at least."""
    return Inequality({(objective.metric, arm): objective.sign, (objective.metric, other): -objective.sign}, by, strict)


def scores(objective: Objective, means: Means) -> dict[str, float]:
    """Each arm's mean, signed so that larger is better."""
    return {arm: objective.sign * mean for arm, mean in means[objective.metric].items()}


class ArmsQuestion(Question):
    """A question whose answer is some of the feasible arms."""

    objectives: tuple[Objective, ...] = ()
    _has_one_answer = _times_first_answer = True
    _tie_remedy = "give a tolerance"

    @abstractmethod
    def _choose(self, means: Means, feasible: Sequence[str], leniency: float) -> Arms:
        """The answer among these arms, with this share of any tolerance on how far a chosen arm may trail."""

    def answers(self, means: Means) -> Iterable[Arms]:
        """The exact answer, and one that uses half of each tolerance. No boundary is close to both."""
        leniencies = (0.0, 0.5) if self._scope.measures.is_tolerant else (0.0,)
        return dict.fromkeys(self._choose(means, self._passing(means, each), each) for each in leniencies)

    def _holds_off(self, chosen: str, rival: str) -> Claim:
        """The claim that a rival is infeasible, or not too far ahead of a chosen arm. The control has to trail it."""
        (objective,) = self.objectives
        lead = self._tolerance_against(objective, rival)
        overtakes = ahead(objective, rival, chosen, lead, strict=rival != self._control) & self.feasible(rival)
        return (~overtakes)._unless(TermLabel("promote", rival, chosen))

    def _displaces(self, arm: str, control: str) -> Claim:
        """The claim that an arm may take the control's place, whatever the other arms are."""
        (objective,) = self.objectives
        is_better = all_of([]) if control == self._fallback else ahead(objective, arm, control, 0.0)
        return is_better & self.acceptable(arm)

    def _tolerance_against(self, objective: Objective, arm: str) -> float:
        """By how much an arm that is left out may be wronged. A tolerance never counts against the control."""
        return 0.0 if arm == self._control else objective.tolerance

    @property
    def _shields_control(self) -> bool:
        """Whether the control is spared a tolerance, which gives it rows of its own to pay for."""
        return self._control is not None and any(objective.tolerance for objective in self.objectives)

    def _candidates(self) -> Arms:
        return self.arms

    def _passing(self, means: Means, leniency: float) -> list[str]:
        return [arm for arm in self._candidates() if means.satisfy(self._scope.within_limits(arm, leniency))]

    def _left_out(self, answer: Arms) -> list[str]:
        chosen = set(answer)
        return [arm for arm in self._candidates() if arm not in chosen]

    def _all_acceptable(self, answer: Arms) -> Claim:
        return all_of(map(self.acceptable, answer))

    def _none_feasible(self, arms: Iterable[str]) -> Iterator[Claim]:
        for arm in arms:
            yield (~self.feasible(arm))._unless(TermLabel("promote", arm))

    def _is_shut_out(self, arm: str, rivals: Arms) -> Claim:
        """A claim that keeps an arm out of the exact answer, given that these rivals are feasible."""
        if not self.objectives:
            return any_of([])
        return any_of(all_of(ahead(objective, rival, arm, 0.0) for objective in self.objectives) for rival in rivals)

    def _asked(self) -> Sequence[Objective]:
        return self.objectives

    def _sizes(self) -> tuple[int, int]:
        """K and S: the numbers of arms and of limits."""
        return self._most_arms or len(self.arms), len(self._scope.measures.limits)

    def _test_counts_as_arms_join(self) -> tuple[int, int]:
        """As `_test_counts`, where the exact answer changes on the way: every true row and term is paid for."""
        arms, limits = self._sizes()
        pairs = len(self.objectives) * arms * (arms - 1) // 2
        return pairs + arms * limits, pairs + arms

    def _answer_in_words(self, answer: Arms) -> str:
        """An arm's name is quoted, so that an arm called None is not read as no arm."""
        return ", ".join(f'"{arm}"' for arm in self.selected(answer)) or "no feasible arm"

    def _ranking(self, objectives: Iterable[Objective]) -> None:
        self.objectives = tuple(map(checked_objective, objectives))
        self.metrics = [objective.metric for objective in self.objectives]
