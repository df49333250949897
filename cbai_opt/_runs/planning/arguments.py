"""From the arguments of `plan` to its scenario, and from that to the options of `decide`."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from ... import _checks as checks
from ..._errors import InputError, one_of
from ..._models.asymptotic import ASYMPTOTIC
from ..._tables.names import arm_named
from ..._tables.options import ADAPTIVE, as_flags
from ..._tables.statements import parse_amount
from .pilot import Pilot, pilot_of_figures, pilot_of_table
from .scenario import Scenario

COLUMN, CONTROL = "COLUMN", "ARM"  # In place of the names that a plan was not given.
_MOST_ARMS = 100
_WITHOUT_A_PILOT = ("control", "margin", "split")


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
    count = checks.whole_number(count, "arms", at_least=2)
    if (most := max(count, len(split) if isinstance(split, Mapping) else 0)) > _MOST_ARMS:
        raise InputError(f"arms is {most:,}. Plan for {_MOST_ARMS} at most, or use forecast on an instance.")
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


def scenario_of(
    baseline: Any, lift: float | str, arms: int, sd: float | None, given: dict[str, Any], has_horizon: bool
) -> Scenario:
    """`given` has the table's options."""
    names = _arms_of(arms, None if "control" not in given else str(given["control"]), given.get("split"))
    pilot = _pilot_of(baseline, sd, lift, given | {"control": names[0]})
    return Scenario(pilot, names, _checked_lift(lift, pilot), _is_proven(pilot, given.get("model"), has_horizon))


def flags_of(scenario: Scenario, given: dict[str, Any], horizon: int | None, adapts: bool, delta: float) -> list[str]:
    """Those of the test that was planned, each with its value."""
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
    return flags + ([] if delta == 0.05 else [f"--delta {delta:g}"])
