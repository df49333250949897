"""The table and the sentences of a plan."""

import math
from collections.abc import Iterator

from .._display import Table
from .._models.asymptotic import ASYMPTOTIC, FEWEST_UNITS


def totals(mean: float, at_power: int, fixed_horizon: int, power: float, per_day: float | None) -> Table:
    samples = {
        "this test, on average": mean,
        f"this test, {100 * power:.4g}% of the time": at_power,
        "a fixed one-sided test": fixed_horizon,
    }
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


def advice(arms: int, is_asymptotic: bool, options: str) -> Iterator[str]:
    yield (
        "These are totals of all arms. You may look at this test at any time, and at the fixed one only once. "
        "A larger lift stops sooner, and a smaller one later. If the arms may be equal, give a --tolerance or a "
        "--margin, or the test may never end."
    )
    if arms > 2:
        yield "They suppose that you serve the batches that decide asks for. An equal split takes somewhat more."
    if is_asymptotic:
        yield (
            f"They include the {FEWEST_UNITS:.0f} samples of each arm that the {ASYMPTOTIC} model waits for. "
            "It waits longer for a metric that is very skewed."
        )
    yield "Fix these options now, and give them to decide at every look:"
    yield f"  {options}"
