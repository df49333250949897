"""The best arm: the top one, where any arm within the tolerances will do."""

from collections.abc import Iterable, Sequence
from typing import Any

from .._claims import Claim, all_of
from .._metrics import Objective
from .arms import Arms
from .scope import Means, Scope
from .top import Top


class Best(Top):
    """What an instance asks when it is given an objective in place of a question."""

    _find, _title = "best", "Best arm"
    _names_one_arm, _times_first_answer = True, False

    def __init__(self, objective: Objective) -> None:
        super().__init__(1, objective)

    def _check(self, scope: Scope) -> None:
        if self._fallback is not None:
            scope.position_of(self._fallback)

    def _choose(self, means: Means, feasible: Sequence[str], leniency: float) -> Arms:
        return super()._choose(means, [arm for arm in feasible if arm != self._fallback] or feasible, leniency)

    def _holds_off(self, chosen: str, rival: str) -> Claim:
        if chosen == self._fallback:
            return all_of(self._none_feasible([rival]))
        return all_of([]) if rival == self._fallback else super()._holds_off(chosen, rival)

    def _is_shut_out(self, arm: str, rivals: Arms) -> Claim:
        rivals = tuple(rival for rival in rivals if rival != self._fallback)
        return all_of([]) if rivals and arm == self._fallback else super()._is_shut_out(arm, rivals)

    def answers(self, means: Means) -> Iterable[Arms]:
        best = self._choose(means, self._passing(means, 0.0), 0.0)
        if not self._scope.measures.is_tolerant:
            return [best]
        rivals = [*best, *([] if self._control is None else [self._control])]
        others = [
            (arm,)
            for arm in self._passing(means, 1.0)
            if all(rival == arm or means.satisfy(self._holds_off(arm, rival)) for rival in rivals)
        ]
        return dict.fromkeys([best, *others])

    def _test_counts(self) -> tuple[int, int]:
        return best_arm_tests(*self._sizes(), self._shields_control)

    def _in_words(self, objectives: Sequence[str]) -> str:
        return objectives[0] + ("" if self._fallback is None else f', with "{self._fallback}" only as a fallback,')

    def _settings(self) -> dict[str, Any]:
        return {} if self._fallback is None else {"fallback": self._fallback}


def best_arm_tests(arms: Any, limits: int, shields_control: bool = False) -> tuple[Any, Any]:
    """K - 1 + S rows and K whole terms, for one task or for an array of them.

    A control that is spared the tolerance makes a third arm wrong by being feasible, so its limits are paid for too.
    """
    return arms - 1 + limits + limits * shields_control * (arms > 2), arms
