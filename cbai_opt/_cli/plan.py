"""cbai-opt plan"""

from functools import partial
from typing import Annotated, Any

from typer import Argument

from .._errors import InputError
from .._tables.options import NOT_OF_A_PLAN
from .._tables.statements import parse_amount, parse_number
from . import options as o
from .table_flags import with_table_flags

_TEST = "The test"  # A heading of --help.


@partial(with_table_flags, without=NOT_OF_A_PLAN)
def plan(
    pilot: Annotated[
        list[str] | None, Argument(metavar="PILOT", help="Files of one arm's rows, from before the test.")
    ] = None,
    *,
    table_options: dict[str, Any],
    baseline: Annotated[
        str | None,
        o.option(_TEST, "With no pilot: the control's mean, as in 0.1, which is the default.", metavar="MEAN"),
    ] = None,
    lift: Annotated[
        str,
        o.option(_TEST, "As in 0.005, or 5% of the baseline. It is negative if lower is better.", metavar="AMOUNT"),
    ] = "5%",
    arms: Annotated[int, o.option(_TEST, "How many arms there are, the control included.")] = 2,
    sd: Annotated[float | None, o.option(_TEST, "The metric's standard deviation. Without it, it is a rate.")] = None,
    power: Annotated[
        float, o.option(o.STOPPING, "The share of tests that should have stopped on the right arm.")
    ] = 0.8,
    horizon: Annotated[
        str | None, o.option(o.STOPPING, "auto, for the one that gives that power; or a number.", metavar="N")
    ] = None,
    per_day: Annotated[float | None, o.option(_TEST, "The samples of all arms in a day.", metavar="N")] = None,
    delta: o.Delta = 0.05,
    as_json: o.AsJson = False,
) -> None:
    """Before a test: how many samples and days will it take?"""
    from .._runs.plan import plan

    if pilot and baseline is not None:
        raise InputError(
            f"--baseline is {baseline!r}, but the pilot {pilot[0]} shows its own. Leave one of the two out."
        )
    known = pilot or parse_amount(baseline or "0.1", "--baseline")[0]
    samples: Any = parse_number(horizon, "--horizon") if horizon and horizon[0].isdigit() else horizon
    result = plan(known, lift, arms, sd, power, per_day, delta, horizon=samples, **table_options)
    o.show(as_json, result.to_dict, result._blocks())
