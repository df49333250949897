"""`plan`: how many samples a test against a control will take, before there are any data."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from .. import _checks as checks
from .._display import Result, Table, plain
from .._errors import InputError
from .._models.asymptotic import ASYMPTOTIC
from .._report import plan as say
from .._tables.statements import parse_amount
from .planning.outcomes import GaussianOutcome, Outcome, RateOutcome
from .planning.paths import simulate_stops

_MOST_ARMS, _MOST_POWER = 100, 0.99
_SMALLEST_EFFECT = 1e-4  # In sds. Below this even the smallest bet is too large.


@dataclass(frozen=True, repr=False)
class Plan(Result):
    """The samples, of all arms together, that a test needs if one arm has the lift and the others equal the control.

    Attributes:
        samples: By then, the share `power` of such tests have stopped on the right arm.
        mean_samples: Where they stop on average.
        fixed_horizon: What a z test needs, which may look only once. It is one-sided at delta, so it names a wrong
            arm no more often than this test may. Bonferroni covers several arms.
        days: The whole days that `samples` take at `per_day`, or None without it.
        expect: The gap that the test is planned for, in the metric's units.
        options: The options of the command `decide` that match this plan.
        baseline: The control's mean.
        lift: By how much one arm beats it, in the metric's units.
        arms: How many arms there are, the control included.
        sd: The metric's standard deviation, or None for a rate.
        power: The share of tests that `samples` is for.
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

    def _blocks(self) -> Iterator[str | Table]:
        yield say.totals(self.mean_samples, self.samples, self.fixed_horizon, self.power, self.per_day)
        yield say.setting(self.arms, self.baseline, self.lift, self.sd, self.delta)
        yield from say.advice(self.arms, self.sd is not None, self.options)

    def to_dict(self) -> dict[str, Any]:
        """The attributes, as `--json` prints them.

        Examples:
            >>> import cbai_opt as cb
            >>> cb.plan(baseline=0.10, lift="20%").to_dict()["expect"]
            0.02
        """
        return plain(vars(self))


def _checked_lift(lift: float | str, baseline: float, is_rate: bool) -> float:
    """The lift in the metric's units."""
    size, is_per_cent = parse_amount(lift, "lift")
    if is_per_cent and baseline <= 0:
        raise InputError(f"lift is a per cent of the baseline, which is {baseline:g}. Give an amount, without the %.")
    if is_per_cent:
        size = float(f"{size * baseline:.12g}")
    if size == 0:
        raise InputError("lift is 0, which no test can show. Give the least lift that would matter.")
    if is_rate and not 0 < baseline + size < 1:
        raise InputError(
            f"lift is {lift!r}, which would make a rate of {baseline + size:g}. A lift is absolute unless it has a "
            'per cent sign: write "5%" for a twentieth more than the baseline, or 0.05 for five points.'
        )
    return size


def _outcome_of(baseline: float, lift: float, arms: int, sd: float | None) -> Outcome:
    """The last arm has the lift, which is turned to be a rise."""
    rises = np.append(np.zeros(arms - 1), abs(lift))
    if sd is not None:
        return GaussianOutcome(rises / sd)
    # A fall in a rate is a rise in its complement.
    return RateOutcome(rises + (baseline if lift > 0 else 1 - baseline))


def _effect_of(outcome: Outcome) -> float:
    """The gap, over the root mean square of the sds of the control and the best arm."""
    ends = outcome.means[[0, -1]]
    return float(np.ptp(ends) / np.sqrt(outcome.variance(ends).mean()))


def _fixed_horizon(effect: float, arms: int, power: float, delta: float) -> int:
    normal = NormalDist()
    z = -normal.inv_cdf(delta / (arms - 1)) + normal.inv_cdf(power)
    return arms * max(math.ceil(2 * (max(z, 0.0) / effect) ** 2), 1)


def plan(
    baseline: float = 0.10,
    lift: float | str = "5%",
    arms: int = 2,
    sd: float | None = None,
    power: float = 0.8,
    per_day: float | None = None,
    delta: float = 0.05,
) -> Plan:
    """How many samples, and days, a test will take. It needs no data.

    It simulates the stopping rule that `decide` uses with the plan's `options`: the proven one for a rate, and
    otherwise the asymptotic model's. docs/measurements.md shows how close it comes.

    Args:
        baseline: The control's mean.
        lift: By how much one arm beats the control: an amount, or a per cent of the baseline such as "5%".
            It is negative if lower is better.
        arms: How many arms there are, the control included.
        sd: The metric's standard deviation. Without it, the metric is a rate.
        power: The share of tests that have stopped on the right arm by `samples`.
        per_day: How many samples all the arms together get in a day.
        delta: The chance of a wrong answer that is allowed.

    Examples:
        >>> import cbai_opt as cb
        >>> plan = cb.plan(baseline=0.10, lift="5%", per_day=10_000)
        >>> plan.fixed_horizon < plan.mean_samples < plan.samples, plan.fixed_horizon, plan.expect
        (True, 90996, 0.005)
    """
    baseline, arms = checks.number(baseline, "baseline"), checks.whole_number(arms, "arms", at_least=2)
    power, delta = checks.probability(power, "power"), checks.probability(delta, "delta")
    if arms > _MOST_ARMS:
        raise InputError(f"arms is {arms:,}. Plan for {_MOST_ARMS} at most, or use forecast on an instance.")
    if power > _MOST_POWER:
        raise InputError(f"power is {power:g}, which is too rare a miss to simulate. Give {_MOST_POWER} at most.")
    for name, value in (("sd", sd), ("per_day", per_day)):
        if value is not None and not checks.number(value, name) > 0:
            raise InputError(f"{name} is {value:g}. Give a number above 0.")
    if sd is None and not 0 < baseline < 1:
        raise InputError(
            f"baseline is {baseline:g}, and without sd the metric is a rate. Give a rate between 0 and 1, "
            "such as 0.1 for 10%, or give the metric's sd."
        )
    size = _checked_lift(lift, baseline, is_rate=sd is None)

    outcome = _outcome_of(baseline, size, arms, sd)
    effect = _effect_of(outcome)
    if effect < _SMALLEST_EFFECT:
        raise InputError(f"lift is {effect:.2g} sds, which would take billions of samples. Give a larger lift.")
    times, are_right = simulate_stops(outcome, delta)
    if are_right.mean() < power:
        raise InputError(f"At a delta of {delta:g}, too many tests end wrong for a power of {power:g}. Lower one.")
    samples = math.ceil(np.quantile(np.where(are_right, times, np.inf), power, method="inverted_cdf"))

    options = [f"--{'maximize' if size > 0 else 'minimize'} COLUMN --control ARM --expect {abs(size):.12g}"]
    options.append("--range COLUMN=0:1" if sd is None else f"--model {ASYMPTOTIC}")
    if arms > 2:
        options.append("--split adaptive")
    if delta != 0.05:
        options.append(f"--delta {delta:g}")
    return Plan(
        samples=samples,
        mean_samples=float(times.mean()),
        fixed_horizon=_fixed_horizon(effect, arms, power, delta),
        days=None if per_day is None else math.ceil(samples / per_day),
        expect=abs(size),
        options=" ".join(options),
        baseline=baseline,
        lift=size,
        arms=arms,
        sd=sd,
        power=power,
        per_day=per_day,
        delta=delta,
    )
