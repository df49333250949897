"""What a look comes to: whether the test ends, and on what."""

from typing import NamedTuple

from .._intervals import Verdict
from .._questions.arms import ArmsQuestion
from .._questions.inquiry import Answers, Selected
from .._report.comparison import shipped
from .._stopping.against_control import leaders_of
from .look import Look


class Outcome(NamedTuple):
    """The fields are as in `Status`."""

    stop: bool
    conclusive: bool
    selected: Selected
    verdict: Verdict | None


def outcome_of(look: Look, decision: Answers | None = None) -> Outcome:
    """`decision` is the answers of an earlier stop, which stands."""
    problem, is_shown = look.problem, decision is not None or not look.reasons
    if not is_shown and look.ending is not None:
        leaders = leaders_of(problem, look.data.means, look.beats_control)
        return Outcome(True, False, leaders, "ship" if any(leaders) else "no winner")
    selected = look.selected if decision is None else problem.inquiry.selected(decision)
    if problem.control is None or not isinstance(problem.question, ArmsQuestion):
        return Outcome(is_shown, is_shown, selected, None)
    if not is_shown:
        return Outcome(False, False, selected, "continue")
    return Outcome(True, True, selected, "ship" if any(shipped(problem, selected)) else "keep control")
