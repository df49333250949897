"""`expect`: the gap between the best two arms that a test was planned for."""

import numpy as np

from .. import _checks as checks
from .._errors import InputError
from .._instance import Instance
from .._models.marginals import NORMAL, OTHER
from .bets.rows import Aim


def aim_of(instance: Instance, expect: float | None) -> Aim | None:
    """A tolerance widens the gap that has to be shown."""
    if expect is None:
        return None
    ((metric, objective),) = instance._measures.objectives
    return Aim(metric, expect + objective.tolerance)


def checked_expect(instance: Instance, expect: float, threshold: str) -> float:
    """Refuse an expected gap that could not be used, or could not be true."""
    expect = checks.number(expect, "expect")
    if not expect > 0:
        raise InputError(f"expect is {expect:g}. Give the size of the gap that the test was planned for, above 0.")
    if threshold != "proven":
        raise InputError(
            f"expect aims the bets of the threshold 'proven', and {threshold!r} has none. Leave one of the two out."
        )
    if len(instance._measures.objectives) != 1:
        raise InputError(
            f"expect is a gap in one objective, and this instance asks: {instance._inquiry}. Leave it out."
        )
    metric, model = instance._measures.objectives[0][0], instance._model
    no_rows = (np.zeros(0, np.int64), np.zeros((0, len(instance.metrics))))
    name, marginals = instance.metrics[metric], model.marginals(model.blank(no_rows))
    if marginals.kinds[metric] == OTHER:
        raise InputError(
            f"expect aims bets, and the {instance.model} model makes none on {name}. Bets need a Gaussian metric of "
            "known sd, a rate or a bounded metric, in arms that share no parameter. Leave expect out."
        )
    if marginals.kinds[metric] != NORMAL and not instance._measures.metrics[metric].estimated:
        width = marginals.top[metric] - marginals.bottom[metric]
        if expect > width:
            raise InputError(
                f"expect is {expect:g}, which is wider than the range of {name}. "
                f"Give the gap in that metric's own units: {expect / 100:g} for {expect:g} percentage points."
            )
    return expect
