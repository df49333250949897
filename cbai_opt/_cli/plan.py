"""cbai-opt plan"""

from typing import Annotated

from .._tables.statements import parse_amount
from . import options as o

_TEST = "The test"  # A heading of --help.


def plan(
    baseline: Annotated[str, o.option(_TEST, "The control's mean, as in 0.1 or 10%.", metavar="MEAN")] = "0.1",
    lift: Annotated[
        str,
        o.option(_TEST, "As in 0.005, or 5% of the baseline. It is negative if lower is better.", metavar="AMOUNT"),
    ] = "5%",
    arms: Annotated[int, o.option(_TEST, "How many arms there are, the control included.")] = 2,
    sd: Annotated[float | None, o.option(_TEST, "The metric's standard deviation. Without it, it is a rate.")] = None,
    power: Annotated[
        float, o.option(o.STOPPING, "The share of tests that should have stopped on the right arm.")
    ] = 0.8,
    per_day: Annotated[float | None, o.option(_TEST, "The samples of all arms in a day.", metavar="N")] = None,
    delta: o.Delta = 0.05,
    as_json: o.AsJson = False,
) -> None:
    """With no data yet: how many samples and days will a test take?"""
    from .._runs.plan import plan

    mean, _ = parse_amount(baseline, "--baseline")
    result = plan(mean, lift, arms, sd, power, per_day, delta)
    o.show(as_json, result.to_dict, result._blocks())
