"""`plan`: how many samples a test against a control will take, before it begins."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

from .. import _checks as checks
from .._compiled import without_compiling
from .._display import Result, Table, plain
from .._errors import InputError, one_of
from .._report import plan as say
from .._stopping.stopping_test import not_on_a_fixed_split
from .._tables.options import ADAPTIVE, FLAGS, NOT_OF_A_PLAN
from .planning.arguments import flags_of, scenario_of
from .planning.scenario import Scenario
from .planning.sizes import AUTO, Sizes, fixed_test_size, may_adapt, sizes_of

_MOST_POWER = 0.99


@dataclass(frozen=True, repr=False)
class Plan(Result):
    """The samples, of all arms together, that a test needs if one arm has the lift and the others equal the control.

    Attributes:
        samples: By then, the share `power` of such tests have stopped on the right arm. With a horizon it is that.
        mean_samples: Where they stop on average.
        mean_samples_if_no_lift: With a horizon: the same, if all the arms are equal. Otherwise None.
        horizon: The one to give `decide`, or None.
        bottleneck: The metric that takes longest: the objective, or that of a guardrail.
        fixed_horizon: What a z test needs, which may look only once. It is one-sided at delta, so it names a wrong
            arm no more often than this test may. Bonferroni covers several arms, and it is for the `bottleneck`.
        days: The whole days that `samples` take at `per_day`, or None without it.
        expect: The gap that the test is planned for, in the metric's units.
        options: The options of the command `decide` that match this plan.
        baseline: The control's mean.
        lift: By how much one arm beats it, in the metric's units.
        arms: How many arms there are, the control included.
        sd: The metric's standard deviation, or None for a rate.
        power: The share of tests that `samples` is for. With a horizon that you gave, it is what that achieves.
        per_day: How many samples all the arms together get in a day.
        delta: The chance of a wrong answer that is allowed.

    Examples:
        >>> import cbai_opt as cb
        >>> plan = cb.plan(baseline=0.10, lift="20%", per_day=1_000)
        >>> plan.lift, plan.days
        (0.02, 11)
    """

    samples: int
    mean_samples: float
    mean_samples_if_no_lift: float | None
    horizon: int | None
    bottleneck: str
    fixed_horizon: int
    days: int | None
    expect: float
    options: str
    baseline: float
    lift: float
    arms: int
    sd: float | None
    power: float
    per_day: float | None
    delta: float
    _remarks: tuple[str, ...] = ()

    def _blocks(self) -> Iterator[str | Table]:
        figures = self.mean_samples, self.mean_samples_if_no_lift, self.samples, self.fixed_horizon
        yield say.totals(*figures, self.power, self.per_day)
        yield say.setting(self.arms, self.baseline, self.lift, self.sd, self.delta)
        yield from self._remarks

    def to_dict(self) -> dict[str, Any]:
        """The attributes, as `--json` prints them.

        Examples:
            >>> import cbai_opt as cb
            >>> cb.plan(baseline=0.10, lift="20%").to_dict()["expect"]
            0.02
        """
        return plain({key: value for key, value in vars(self).items() if not key.startswith("_")})


def _remarks_on(scenario: Scenario, sizes: Sizes, adapts: bool, has_pilot: bool) -> Iterator[str]:
    pilot, has_horizon = scenario.pilot, sizes.if_no_lift is not None
    if pilot.asked.statements:
        yield say.what_takes_longest(sizes.slowest and sizes.slowest.source, pilot.names[0])
    yield from say.advice(len(scenario.arms), adapts, has_horizon, pilot.is_final)
    if not scenario.is_proven:
        yield say.on_the_wait(sizes.first_look if has_pilot else None)


@without_compiling()
def plan(
    baseline: Any = 0.10,
    lift: float | str = "5%",
    arms: int = 2,
    sd: float | None = None,
    power: float = 0.8,
    per_day: float | None = None,
    delta: float = 0.05,
    *,
    horizon: int | str | None = None,
    **options: Any,
) -> Plan:
    """How many samples, and days, a test will take: from the control's mean, or from a pilot.

    It simulates the stopping rule that `decide` uses with the plan's `options`: the proven one for rates, and
    otherwise the asymptotic model's, or the horizon's. docs/measurements.md shows how close it comes.

    Args:
        baseline: The control's mean. Or a pilot: a table of one arm's rows from before the test.
        lift: By how much one arm beats the control: an amount, or a per cent of the baseline such as "5%".
            Without a pilot, it is negative if lower is better.
        arms: How many arms there are, the control included.
        sd: The metric's standard deviation. Without it, the metric is a rate.
        power: The share of tests that have stopped on the right arm by `samples`.
        per_day: How many samples all the arms together get in a day.
        delta: The chance of a wrong answer that is allowed.
        horizon: "auto" for the one that gives `power`, or a number of samples, to learn its power.
        **options: As in `decide`: `split`, `margin` and `control`; and for a pilot `maximize` or `minimize`,
            `subject_to`, and those that say how to read it. Guardrails are planned at no change.
            A pilot needs no `arm`.

    Examples:
        >>> import cbai_opt as cb
        >>> plan = cb.plan(baseline=0.10, lift="5%", per_day=10_000)
        >>> plan.fixed_horizon < plan.mean_samples < plan.samples, plan.fixed_horizon, plan.expect
        (True, 90996, 0.005)
        >>> pilot = {"bought": [True] * 100 + [False] * 900, "failed": [True, *[False] * 49] * 20}
        >>> cb.plan(pilot, maximize="bought", lift="20%", subject_to="failed <= control + 10%").bottleneck
        'failed'
    """
    for name in options.keys() - (FLAGS.keys() - NOT_OF_A_PLAN):
        raise TypeError(f"plan() got an unexpected keyword argument {name!r}")
    given = {name: value for name, value in options.items() if value is not None}
    power, delta = checks.probability(power, "power"), checks.probability(delta, "delta")
    if power > _MOST_POWER:
        raise InputError(f"power is {power:g}, which is too rare a miss to simulate. Give {_MOST_POWER} at most.")
    for name, value in (("sd", sd), ("per_day", per_day)):
        if value is not None and not checks.number(value, name) > 0:
            raise InputError(f"{name} is {value:g}. Give a number above 0.")
    if isinstance(horizon, str):
        horizon = one_of(horizon, (AUTO,), "horizon, unless it is a number,")
    scenario = scenario_of(baseline, lift, arms, sd, given, horizon is not None)
    pilot, names, size = scenario.pilot, scenario.arms, scenario.lift

    has_pilot, is_free = not isinstance(baseline, Real), given.get("split") in (None, ADAPTIVE)
    is_simple = horizon is None and may_adapt(scenario, has_pilot)
    if given.get("split") == ADAPTIVE and horizon is not None:
        raise not_on_a_fixed_split("--split adaptive")
    if given.get("split") == ADAPTIVE and not is_simple:
        raise InputError("split is 'adaptive', which is planned only for a lone objective with no skew. Leave it out.")
    sizes, adapts = sizes_of(scenario, delta, power, horizon, is_simple), is_simple and is_free and len(names) > 2
    chosen = None if horizon is None else sizes.samples
    flags = flags_of(scenario, given, chosen, adapts, delta)
    return Plan(
        samples=sizes.samples,
        mean_samples=sizes.mean,
        mean_samples_if_no_lift=sizes.if_no_lift,
        horizon=chosen,
        bottleneck=pilot.names[0] if sizes.slowest is None else sizes.slowest.column,
        fixed_horizon=fixed_test_size(scenario, sizes.power, delta),
        days=None if per_day is None else math.ceil(sizes.samples / per_day),
        expect=abs(size),
        options=" ".join(flags),
        baseline=float(pilot.means[0]),
        lift=size,
        arms=len(names),
        sd=None if pilot.are_rates[0] else sd or math.sqrt(pilot.variances[0]),
        power=sizes.power,
        per_day=per_day,
        delta=delta,
        _remarks=(*_remarks_on(scenario, sizes, adapts, has_pilot), *say.options_to_fix(flags)),
    )
