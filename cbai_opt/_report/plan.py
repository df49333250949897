"""The table and the sentences of a plan."""

import math
from collections.abc import Iterator, Sequence

from .._display import WIDTH, Table
from .._models.asymptotic import ASYMPTOTIC, FEWEST_UNITS


def totals(
    mean: float, if_no_lift: float | None, at_power: int, fixed_horizon: int, power: float, per_day: float | None
) -> Table:
    """`if_no_lift` is None unless the test has a horizon."""
    samples = {"this test, on average": mean, f"this test, {100 * power:.4g}% of the time": at_power}
    if if_no_lift is not None:
        samples = {f"the horizon, for {100 * power:.3g}% power": at_power, "on average, with the lift": mean}
        samples["on average, with no lift"] = if_no_lift
    samples["a fixed one-sided test"] = fixed_horizon
    header, rows = ["", "samples"], [[name, f"{float(f'{total:.3g}'):,.0f}"] for name, total in samples.items()]
    if per_day is not None:
        header.append("days")
        for row, total in zip(rows, samples.values(), strict=True):
            row.append(f"{math.ceil(total / per_day):,}")
    return Table(header, rows)


def setting(arms: int, baseline: float, lift: float, sd: float | None, delta: float) -> str:
    kind = "rate" if sd is None else "mean"
    text = f"Plan: {arms} arms. The control's {kind} is {baseline:.6g}, and one arm's is {baseline + lift:.6g}"
    if baseline > 0:
        text += f", a lift of {100 * lift / baseline:.3g}%"
    if sd is not None:
        text += f"; the sd is {sd:.6g}"
    return f"{text}. Delta is {delta:g}."


def what_takes_longest(limit: str | None, objective: str) -> str:
    """`limit` is as the user wrote it, or None if the objective takes longest."""
    if limit is None:
        return f"The lift in {objective} takes longest. Guardrails are planned at no change."
    return f"{limit} takes longest, with every guardrail at no change. Loosen it for a shorter test."


def advice(arms: int, adapts: bool, has_horizon: bool, is_final: bool) -> Iterator[str]:
    looks = "You may look at this test at any time, and at the fixed one only once."
    if has_horizon and not is_final:
        looks = "The pilot's units have several rows, so they may gain more, and only the last look counts."
    yield f"These are totals of all arms. {looks}"
    if not has_horizon:
        yield "If the arms may be equal, plan with --horizon auto, or the test may never end."
    if arms > 2:
        yield (
            "They suppose that you serve the batches that decide asks for. An equal split takes somewhat more."
            if adapts
            else "They suppose a fixed split, and that the other arms equal the control."
        )


def on_the_wait(samples: float | None) -> str:
    """`samples` is None if the metric's skew is not known."""
    if samples is not None:
        return f"The {ASYMPTOTIC} model waits for {samples:,.0f} samples, by the pilot's skew, before any test counts."
    return (
        f"They include the {FEWEST_UNITS:.0f} samples of each arm that the {ASYMPTOTIC} model waits for. "
        "It waits longer for a metric that is very skewed."
    )


def options_to_fix(flags: Sequence[str]) -> Iterator[str]:
    """Each flag has its value. Their lines go on as a shell's do, so that they can be pasted."""
    yield "Fix these options now, and give them to decide at every look:"
    line = f"  {flags[0]}"
    for flag in flags[1:]:
        if len(f"{line} {flag} \\") > WIDTH:
            yield f"{line} \\"
            line = " "
        line += f" {flag}"
    yield line
