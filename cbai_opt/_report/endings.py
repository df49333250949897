"""How a test against a control ends, or may end, short of showing its answer."""

import math
from collections.abc import Iterator, Sequence

from .._intervals import Interval
from .._problem import Problem
from .._questions.inquiry import Selected
from .comparison import arm_in_task, arms_listed

FLATTERING = {
    "ship": "A test tends to stop on a lucky lead, so the lift is likely to be flattering.",
    "keep control": "A test tends to stop on a lucky lead, so the gap is likely to be flattering.",
}
_MOST_RULED_OUT = 6


def no_winner(control: str | None) -> str:
    return "NO WINNER." + ("" if control is None else f' No arm is shown fit to replace "{control}".')


def why_it_ends(ending: str, horizon: int) -> str:
    if ending == "horizon":
        return f"STOP. The test has reached its horizon, the {horizon:,} samples that were planned."
    return (
        "STOP. No arm has a 10% chance left of shipping, even if its lift is the expected one. This stop is advice, "
        "and going on to the horizon is allowed."
    )


def _what_is_shown(problem: Problem) -> str:
    beats = "be within the margin of" if problem.question._fallback else "beat"
    return f'shown to {beats} "{problem.control}"{" and to meet the guardrails" if problem.constraints else ""}'


def may_ship(problem: Problem, winners: Selected) -> str:
    count = sum(map(len, winners))
    each, which = ("is", "it") if count == 1 else ("are each", "either" if count == 2 else "any of them")
    return f"{arms_listed(problem, winners)} {each} {_what_is_shown(problem)}, so {which} may ship now."


def not_shown_best(problem: Problem, winners: Selected) -> str:
    if max(map(len, winners)) == 1:
        return f"It is {_what_is_shown(problem)}, but was not shown to be the best arm."
    return (
        f"{arms_listed(problem, winners)} are each {_what_is_shown(problem)}. The one that ships leads them, but was "
        "not shown to be the best of them."
    )


def first_stop_on(first: str, was_futile: bool, shown_on: str | None) -> str:
    text = f"The first stop was on {_day(first)}{', for futility' if was_futile else ''}."
    return text if shown_on in (None, first) else f"{text} The answer was shown on {_day(shown_on)}."


def _day(name: str | None) -> str:
    return f"day {name}" if str(name).isdigit() else str(name)


def ruled_out(problem: Problem, intervals: Sequence[Interval]) -> Iterator[str]:
    """For each objective and arm: the best that its interval still allows."""
    goals = [(each, goal) for each in intervals if (goal := problem.measures.objective_on(each.metric)) is not None]
    for each, goal in goals[:_MOST_RULED_OUT]:
        is_up = goal.sign > 0
        end, lift = (each.high, each.lift_high) if is_up else (each.low, each.lift_low)
        if math.isfinite(end):
            size = f"{end:+.3g}" if lift is None or math.isinf(lift) else f"{lift:+.1%}"
            side = "above" if is_up else "below"
            yield f"For {arm_in_task(problem, each)}, a lift in {each.metric} {side} {size} is ruled out."
