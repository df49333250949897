"""What a range that is not known costs, and the options that state it."""

import math
from collections.abc import Iterable, Mapping

from .._errors import flag
from .._problem import Problem
from .._ranges import Range
from .routine import Routine

Ranges = Mapping[str, Range]  # By name.


def ranges_of(problem: Problem, metrics: Iterable[int]) -> dict[str, Range]:
    return {problem.metrics[metric]: problem.ranges[metric] for metric in metrics}


def range_options(ranges: Ranges) -> str:
    """The options that state these ranges. They are ready to paste for a column that has held only 0 and 1."""
    typed = {}
    for name, own in ranges.items():
        ends = zip(own.stated_ends, ("0", "1") if own.looks_binary else ("LOW", "HIGH"), strict=True)
        typed[name] = [f"{end:.10g}" if math.isfinite(end) else word for end, word in ends]
    flags = " ".join(flag("--range", name, ":".join(ends)) for name, ends in typed.items())
    keys = ", ".join(f"{name!r}: ({', '.join(ends)})" for name, ends in typed.items())
    return f"{flags} (in Python, ranges={{{keys}}})"


def _grounds(own: Range) -> str:
    if own.is_bounded:
        return "true or false" if None in (own.low, own.high) else "stated"
    if own.looks_binary:
        return "only 0 and 1 so far"
    return "one end observed" if any(map(math.isfinite, own.known_ends)) else "observed"


def note_on_ranges(ranges: Ranges) -> str:
    listed = [f"{name} {own.ends[0]:.6g} to {own.ends[1]:.6g} ({_grounds(own)})" for name, own in ranges.items()]
    return Routine(f"Ranges: {', '.join(listed)}.")


def note_on_settled_limit(limit: str) -> str:
    return (
        f"Taken as settled: {limit}, since the observed range does not reach past the limit. "
        "If other values are possible, state the range."
    )


def note_on_narrow_range(name: str) -> str:
    return (
        f"Part of the answer is taken as settled only because the observed range of {name} is narrow. "
        "If other values are possible, state the range."
    )


def note_on_unseen(names: Iterable[str], unseen: float) -> str:
    return Routine(
        f"A test of {' and '.join(names)} must also pass with {unseen:.2g} more observations of each arm at an end of "
        "the stated range, since so few may be unseen."
    )


def note_on_open_end(name: str, own: Range, ends: tuple[float, float], is_benchmark: bool) -> str:
    """For shared items. `ends` are those that bets may use."""
    lacks = "range"
    if any(map(math.isfinite, ends)):
        lacks = "upper end" if math.isfinite(ends[0]) else "lower end"
    effect = "is a large-sample one, and is not proven"
    if is_benchmark:
        effect = "is settled only when its arms have done every item, which costs evaluations"
    return f"{name} has no known {lacks}, so a test that needs it {effect}. State it with {range_options({name: own})}."


def spread_is_estimated(names: Iterable[str], lacking: Ranges) -> str:
    options = f" {range_options(lacking)}" if lacking else ""
    return f"the spread of {' and '.join(names)} is taken from the data: give --model nonparametric{options}"


def range_is_estimated(ranges: Ranges) -> str:
    cause = f"the range of {' and '.join(ranges)} is taken from the data"
    if all(own.looks_binary for own in ranges.values()):
        return f"{cause}, which are 0 or 1 so far: if no other value can come, give {range_options(ranges)}"
    return f"{cause}: state it with {range_options(ranges)}"


def is_binary_so_far(ranges: Ranges) -> str:
    return (
        f"only 0 and 1 have been seen in {' and '.join(ranges)} so far: if no other value can come, give "
        f"{range_options(ranges)}"
    )


def waits_for_its_range(ranges: Ranges, rows: float) -> str:
    reason = (
        f"the range of {' and '.join(ranges)} is taken from the data, where a rare large value may be unseen, so "
        f"an arm's mean counts only from {rows:,.0f} rows: state it with {range_options(ranges)}"
    )
    if unbounded := [name for name, own in ranges.items() if not own.looks_binary]:
        reason += f", and {flag('--cap', unbounded[0], 'HIGH')} if it has no upper end"
    return reason


def rests_on_observed_range(name: str, own: Range) -> str:
    return (
        f"the answer would rest on {name} never leaving the range seen so far: "
        f"state its range with {range_options({name: own})}"
    )


def shows_no_range(name: str, own: Range) -> str:
    return (
        f"the values of {name} seen so far cannot show how far it may go: "
        f"state its range with {range_options({name: own})}"
    )


def takes_all_the_items(name: str, own: Range) -> str:
    return f"{name} lacks a range, so it takes all the items, unless you give {range_options({name: own})}"
