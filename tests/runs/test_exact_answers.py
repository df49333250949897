"""On tiny grids of tenths, which are full of ties and rounding, every question ends with a correct answer."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cbai_opt as cb

OPEN = (-np.inf, np.inf)
QUESTIONS = {
    "best": {"maximize": "y"},
    "top": {"maximize": "y", "count": 2},
    "near-best": {"maximize": "y", "within": 0.1},
    "pareto": {"maximize": "y", "minimize": "cost"},
    "feasible": {},
    "any": {},
}


def is_correct(find, chosen, y, cost):
    """By exact arithmetic. An arm that is exactly on the edge of a ranking may be chosen or not."""
    feasible = {arm for arm in y if cost[arm] <= Fraction(2, 10)}
    others = feasible - chosen
    if not chosen <= feasible or (feasible and not chosen):
        return False
    if find in ("best", "top"):
        count = min(QUESTIONS[find].get("count", 1), len(feasible))
        return len(chosen) == count and all(y[arm] >= y[other] for arm in chosen for other in others)
    if find == "near-best":
        return chosen == {arm for arm in feasible if all(y[arm] >= y[k] - Fraction(1, 10) for k in feasible)}
    if find == "pareto":
        return chosen == {arm for arm in feasible if not any(y[k] > y[arm] and cost[k] < cost[arm] for k in feasible)}
    return find == "any" or not others


@pytest.mark.parametrize("find", QUESTIONS)
@given(seed=st.integers(0, 10**6), has_ranges=st.booleans())
def test_the_answer_is_correct(find, seed, has_ranges):
    rng = np.random.default_rng(seed)
    arms, items = rng.integers(2, 6), rng.integers(1, 6)
    tenths = rng.integers(1, 4, (2, arms, items))
    result = cb.evaluate(
        lambda arm, item: {"y": tenths[0, arm, item] / 10, "cost": tenths[1, arm, item] / 10},
        arms=range(arms),
        items=range(items),
        find=find,
        subject_to=["cost <= 0.2"],
        ranges={"cost": (0.1, 0.3) if has_ranges else OPEN} | ({"y": OPEN} if QUESTIONS[find] else {}),
        delta=1e-9,
        **QUESTIONS[find],
    )
    y, cost = ({str(arm): Fraction(int(own.sum()), 10 * len(own)) for arm, own in enumerate(each)} for each in tenths)
    assert result.stop and is_correct(find, set(result.selected[0]), y, cost)
