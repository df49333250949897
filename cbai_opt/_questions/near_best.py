"""Every arm near the best.

With w the distance that counts as near, i in the answer, j outside it and k any other arm, the terms are
"i breaks a limit", "k is feasible and more than w ahead of i", and "j is feasible and within w of every i".
"""

from collections.abc import Sequence
from typing import Any

from .. import _checks as checks
from .._claims import Claim, TermLabel, all_of, any_of
from .._metrics import Objective
from .arms import Arms, ArmsQuestion, ahead, scores
from .scope import Means


class NearBest(ArmsQuestion):
    """The feasible arms whose mean is within some distance of the best feasible arm's.

    Args:
        objective: `Maximize(metric)` or `Minimize(metric)`. An arm that trails by `within`, give or take the
            objective's tolerance, may be chosen or not.
        within: The distance, in the metric's units.

    Examples:
        >>> import cbai_opt as cb
        >>> score = cb.Bernoulli([0.80, 0.79, 0.70])
        >>> cb.Instance(cb.NearBest(cb.Maximize(score), within=0.02)).selected
        (('1', '2'),)
    """

    _find, _title = "near-best", "Arms near the best"

    def __init__(self, objective: Objective, within: float) -> None:
        self.within = checks.number(within, "within", at_least=0)
        self._ranking([objective])

    def _choose(self, means: Means, feasible: Sequence[str], leniency: float) -> Arms:
        if not feasible:
            return ()
        (objective,) = self.objectives
        best = max(feasible, key=scores(objective, means).__getitem__)
        reach = self.within + leniency * objective.tolerance
        return tuple(arm for arm in feasible if arm == best or not means.satisfy(ahead(objective, best, arm, reach)))

    def claim(self, answer: Arms) -> Claim:
        if not answer:
            return all_of(self._none_feasible(self.arms))
        checks.within_limit("terms", len(answer) * len(self.arms))
        stay = [self._stays_near(chosen, rival) for chosen in answer for rival in self.arms if rival != chosen]
        keep_out = [self._is_far(arm, answer) for arm in self._left_out(answer)]
        if self._shields_control and self._control not in answer:
            keep_out += [self._holds_off(chosen, str(self._control)) for chosen in answer]
        return all_of([self._all_acceptable(answer), *stay, *keep_out])

    def _stays_near(self, chosen: str, rival: str) -> Claim:
        (objective,) = self.objectives
        outruns = ahead(objective, rival, chosen, self.within + objective.tolerance) & self.feasible(rival)
        return (~outruns)._unless(TermLabel("outrun", rival, chosen, within=self.within))

    def _is_far(self, arm: str, answer: Arms) -> Claim:
        (objective,) = self.objectives
        lead = self._tolerance_against(objective, arm) - self.within
        near = [ahead(objective, arm, chosen, lead, strict=False) for chosen in answer]
        return (~all_of([*near, self.feasible(arm)]))._unless(TermLabel("join", arm, within=self.within))

    def _is_shut_out(self, arm: str, rivals: Arms) -> Claim:
        return any_of(ahead(self.objectives[0], rival, arm, self.within) for rival in rivals)

    def _test_counts(self) -> tuple[int, int]:
        arms, limits = self._sizes()
        # A whole test's martingale depends on which arms its term has, and a left-out arm may meet any others.
        of_control = (arms - 1) * self._shields_control
        return (arms + 1) * (arms - 1) + arms * limits + of_control, arms * 2 ** (arms - 1) + of_control

    def _test_counts_as_arms_join(self) -> tuple[int, int]:
        (rows, terms), (arms, _) = self._test_counts(), self._sizes()
        pairs = arms * (arms - 1) // 2  # Any arm, and not only the best, may outrun one that is behind it.
        return rows + pairs, terms + pairs

    def _in_words(self, objectives: Sequence[str]) -> str:
        return f"every arm within {self.within:g} of the best to {objectives[0]}"

    def _settings(self) -> dict[str, Any]:
        return {"within": self.within}
