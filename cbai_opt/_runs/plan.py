"""`plan`: how many samples a test against a control will take, before there are any data."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from .. import _checks as checks
from .._compiled import without_compiling
from .._display import Result, Table, plain
from .._errors import InputError, one_of
from .._models.asymptotic import ASYMPTOTIC
from .._report import plan as say
from .._stopping.stopping_test import not_on_a_fixed_split
from .._tables.names import arm_named
from .._tables.options import ADAPTIVE, FLAGS, NOT_OF_A_PLAN, as_flags
from .._tables.statements import parse_amount
from .planning.pilot import COLUMN, CONTROL, Pilot, pilot_of_figures, pilot_of_table
from .planning.scenario import Scenario
from .planning.sizes import AUTO, Sizes, fixed_test_size, may_adapt, sizes_of

_MOST_ARMS, _MOST_POWER = 100, 0.99
_WITHOUT_A_PILOT = ("control", "margin", "split")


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
        yield from say.options_to_fix(self.options)

    def to_dict(self) -> dict[str, Any]:
        """The attributes, as `--json` prints them.

        Examples:
            >>> import cbai_opt as cb
            >>> cb.plan(baseline=0.10, lift="20%").to_dict()["expect"]
            0.02
        """
        return plain({key: value for key, value in vars(self).items() if not key.startswith("_")})


def _checked_lift(lift: float | str, pilot: Pilot) -> float:
    """The lift in the objective's units, with the sign of an improvement."""
    (size, is_per_cent), baseline, (goal,) = parse_amount(lift, "lift"), float(pilot.means[0]), pilot.asked.goals
    if is_per_cent and baseline <= 0:
        raise InputError(f"lift is a per cent of the baseline, which is {baseline:g}. Give an amount, without the %.")
    if is_per_cent:
        size = float(f"{size * baseline:.6g}")
    if size == 0 and not pilot.asked.allows_a_worse_arm:
        raise InputError("lift is 0, which no test can show. Give the least lift that would matter.")
    if size < 0 and goal.maximizes:
        raise InputError(f"lift is {lift!r}, and {goal.column} is to be maximized. Give a rise, or use minimize.")
    size = abs(size) if goal.maximizes else -abs(size)
    if pilot.are_rates[0] and not 0 < baseline + size < 1:
        raise InputError(
            f"lift is {lift!r}, which would make a rate of {baseline + size:g}. A lift is absolute unless it has a "
            'per cent sign: write "5%" for a twentieth more than the baseline, or 0.05 for five points.'
        )
    return size


def _arms_of(count: int, control: str | None, split: Any) -> list[str]:
    """Their names, the control's first. That is a split's first arm, unless another is named."""
    if not isinstance(split, Mapping):
        return [control or CONTROL, *(f"other arm {number}" for number in range(1, count))]
    names = list(map(str, split))
    if len(names) < 2 or count not in (2, len(names)):
        raise InputError(f"split has {len(names)} of the {count} arms. Give each arm a share, the control's too.")
    first = names[0] if control is None else arm_named(control, names)
    if first is None:
        raise InputError(f"The control is {control!r}, and split gives it no share. Name one of {names!r:.80}.")
    return [first, *(name for name in names if name != first)]


def _pilot_of(baseline: Any, sd: float | None, lift: float | str, options: dict[str, Any]) -> Pilot:
    if not isinstance(baseline, Real):
        if not options.keys() & {"maximize", "minimize"}:
            raise InputError(
                f"baseline is {baseline!r:.40}, which is no number, and so is read as a pilot. Name its objective with "
                "one of maximize and minimize, or give the control's mean as a number."
            )
        if sd is not None:
            raise InputError(f"sd is {sd!r:.40}, but a pilot shows its own. Leave it out.")
        return pilot_of_table(baseline, options)
    for name in options.keys() - _WITHOUT_A_PILOT:
        raise InputError(f"{name} is about a pilot's columns, and baseline is a number. Give the pilot in its place.")
    baseline = checks.number(baseline, "baseline")
    if sd is None and not 0 < baseline < 1:
        raise InputError(
            f"baseline is {baseline:g}, and without sd the metric is a rate. Give a rate between 0 and 1, "
            "such as 0.1 for 10%, or give the metric's sd."
        )
    goal = "minimize" if parse_amount(lift, "lift")[0] < 0 else "maximize"
    return pilot_of_figures(baseline, sd, options | {goal: COLUMN})


def _is_proven(pilot: Pilot, model: str | None, has_horizon: bool) -> bool:
    """Whether the test to plan is the proven one for rates."""
    is_proven = bool(pilot.are_rates.all()) and not has_horizon
    if model is not None and one_of(model, ("nonparametric", ASYMPTOTIC), "The model of a plan") == ASYMPTOTIC:
        return False
    if model is not None and not is_proven:
        raise InputError(f"model is {model!r}, which is planned only for plain rates, with no horizon. Leave it out.")
    return is_proven


def _options_of(scenario: Scenario, given: dict[str, Any], horizon: int | None, adapts: bool, delta: float) -> str:
    pilot, (goal,) = scenario.pilot, scenario.pilot.asked.goals
    first = {"maximize" if goal.maximizes else "minimize": goal.column, "control": scenario.arms[0]}
    flags = as_flags(first)
    if scenario.lift or horizon is not None:
        flags.append(f"--expect {abs(scenario.lift):.12g}")
    flags += [] if horizon is None else [f"--horizon {horizon}"]
    more = {key: value for key, value in given.items() if key not in (*first, "model")}
    if scenario.is_proven:
        columns = [name for name, own in zip(pilot.names, pilot.ranges, strict=True) if not own.is_bounded]
        more["ranges"] = dict.fromkeys(columns or [COLUMN] * (goal.column == COLUMN), (0, 1)) | more.get("ranges", {})
    elif horizon is None:
        more["model"] = ASYMPTOTIC
    flags += as_flags(more | ({"split": ADAPTIVE} if adapts else {}))
    return " ".join(flags + ([] if delta == 0.05 else [f"--delta {delta:g}"]))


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
    if checks.whole_number(arms, "arms", at_least=2) > _MOST_ARMS:
        raise InputError(f"arms is {arms:,}. Plan for {_MOST_ARMS} at most, or use forecast on an instance.")
    if isinstance(horizon, str):
        horizon = one_of(horizon, (AUTO,), "horizon, unless it is a number,")
    names = _arms_of(int(arms), None if "control" not in given else str(given["control"]), given.get("split"))
    pilot = _pilot_of(baseline, sd, lift, given | {"control": names[0]})
    pilot = pilot._replace(asked=replace(pilot.asked, control=names[0]))
    size = _checked_lift(lift, pilot)
    scenario = Scenario(pilot, names, size, _is_proven(pilot, given.get("model"), horizon is not None))

    has_pilot, is_free = not isinstance(baseline, Real), given.get("split") in (None, ADAPTIVE)
    is_simple = horizon is None and may_adapt(scenario, has_pilot)
    if given.get("split") == ADAPTIVE and horizon is not None:
        raise not_on_a_fixed_split("--split adaptive")
    if given.get("split") == ADAPTIVE and not is_simple:
        raise InputError("split is 'adaptive', which is planned only for a lone objective with no skew. Leave it out.")
    sizes, adapts = sizes_of(scenario, delta, power, horizon, is_simple), is_simple and is_free and len(names) > 2
    chosen = None if horizon is None else sizes.samples
    return Plan(
        samples=sizes.samples,
        mean_samples=sizes.mean,
        mean_samples_if_no_lift=sizes.if_no_lift,
        horizon=chosen,
        bottleneck=pilot.names[0] if sizes.slowest is None else sizes.slowest.column,
        fixed_horizon=fixed_test_size(scenario, sizes.power, delta),
        days=None if per_day is None else math.ceil(sizes.samples / per_day),
        expect=abs(size),
        options=_options_of(scenario, given, chosen, adapts, delta),
        baseline=float(pilot.means[0]),
        lift=size,
        arms=len(names),
        sd=None if pilot.are_rates[0] else sd or math.sqrt(pilot.variances[0]),
        power=sizes.power,
        per_day=per_day,
        delta=delta,
        _remarks=tuple(_remarks_on(scenario, sizes, adapts, has_pilot)),
    )
