"""Why there is no stop, or why it is not proven. Each clause names the cause and the remedy."""

from collections.abc import Sequence

from .._design import Split
from .._errors import flag
from .._guarantee import Lacks, Obstacle
from .._problem import Problem
from .ranges import shows_no_range

ITEMS_RAN_OUT = "the items have run out: give more, give a tolerance, or ask about this benchmark alone"
ORDER_IS_NOT_RANDOM = (
    "the items are not known to be in a random order, and a harness does not shuffle them, so only what is certain "
    "counts: run all the items or, if their order was random, give --shuffled (shuffled=True in Python)"
)
_OTHER_MODEL = "the nonparametric model (--model nonparametric) does not assume that"


def decision_stands(day: str | None) -> str:
    return (
        f"the decision was reached on {'earlier results' if day is None else f'the results up to {day}'}, and it stands"
    )


def in_spite_of_the_evidence(holdup: str) -> str:
    return f"the evidence would suffice, but {holdup}"


# The arms


def no_results(arm: str, where: str, has_some: bool) -> str:
    return f'arm "{arm}"{where} has no results yet{" on some metric" if has_some else ""}'


def _each_task_has(tasks: int) -> str:
    return "each task has" if tasks > 1 else "the log has"


def one_arm(tasks: int) -> str:
    return (
        f"there is nothing to compare, since {_each_task_has(tasks)} only one arm: add the others' rows, or check --arm"
    )


def too_few_arms(tasks: int) -> str:
    return (
        f"there is nothing to compare, since {_each_task_has(tasks)} no more arms than --count: add the others' rows, "
        "or lower it"
    )


def absent_arm(arm: str, where: str) -> str:
    return f'arm "{arm}" has no rows{where}: add some, or pass --skip-absent if it really is not in the test there'


def _mismatch(where: str, finding: str, remedy: str = "correct --split") -> str:
    return (
        f"there is a sample ratio mismatch{where}: {finding}. Rows are being lost or misassigned, which can bias "
        f"every mean: find the cause, or {remedy}"
    )


def unserved_arm(arm: str) -> str:
    return _mismatch("", f'"{arm}" has no samples, and the planned split gives it a share')


def share_is_off(arm: str, where: str, seen: float, planned: float, split: Split) -> str:
    whose = "an equal" if split.is_assumed else "the planned"
    finding = f'"{arm}" has {seen:.2%} of the samples, and {whose} split gives it {planned:.2%}'
    if not split.is_assumed:
        return _mismatch(where, finding)
    otherwise = "--period if they changed" if split.must_hold else "--split adaptive"
    return _mismatch(where, finding, f"give the planned shares with --split, or {otherwise}")


# The model


def heuristic_is_young(rows: int) -> str:
    return f"the heuristic threshold is not trusted until each arm has {rows} rows"


def obstacle_in_words(problem: Problem, obstacle: Obstacle) -> str:
    name = problem.metrics[obstacle.metric]
    return {
        Lacks.ROWS_FOR_AN_SD: f"an sd taken from data is not trusted until each arm has {obstacle.rows} rows",
        Lacks.ROWS_FOR_A_COVARIANCE: f"a covariance taken from data needs {obstacle.rows} rows of each arm",
        Lacks.VARIATION: f"{name} has not varied in some arm, so use the nonparametric model",
        Lacks.RANGE: shows_no_range(name, problem.ranges[obstacle.metric]),
    }[obstacle.lacks]


def varies_too_much(name: str) -> str:
    return f"{name} varies more than its model allows; {_OTHER_MODEL}"


def varies_far_too_much(name: str) -> str:
    return f"{name} varies over twice as much as its stated sd: state a true one"


def is_not_gaussian(name: str) -> str:
    return f"{name} is plainly not Gaussian; {_OTHER_MODEL}"


def are_not_independent(first: str, second: str) -> str:
    return f"{first} and {second} are not independent; {_OTHER_MODEL}"


# The table


def on_blanks(columns: Sequence[str], change_the_answer: bool) -> str:
    """For columns whose blanks have no stated meaning."""
    effect = "could change the answer" if change_the_answer else "count against the answer"
    return (
        f"the blanks in {' and '.join(columns)} {effect}: say what they mean, as in "
        f"{flag('--missing', columns[0], '0')}, or give {flag('--missing', columns[0], 'drop')} if they say nothing "
        "about the value"
    )


def on_sums(columns: Sequence[str]) -> str:
    """For aggregates that have neither a spread nor a range."""
    ranges = " ".join(flag("--range", name, "0:1") for name in columns)
    return (
        f"the sums or means of {' and '.join(columns)} do not show how their observations vary: if those are 0/1 "
        f"outcomes give {ranges}, and else their own range, or {flag('--squares', columns[0], 'COLUMN')} or --variance "
        "(ranges=, squares= and variance= in Python)"
    )


def on_rounding(column: str, half: float) -> str:
    return (
        f"the means of {column} are rounded, so each may be off by {half:g}, which counts against the answer: "
        "export more decimals, or give the totals with --sums-of"
    )


def twin_ids(column: str, first: str, second: str) -> str:
    return (
        f'the ids "{first}" and "{second}" in {column} differ only in letter case, so one unit may count as two: '
        "spell them alike if they are one, and else give the units numbers"
    )


def units_in_two_arms(count: int, unit: str, period: str | None) -> str:
    units = f"1 unit ({unit}) was" if count == 1 else f"{count:,} units ({unit}) were"
    return f"{units} seen in more than one arm{'' if period is None else f' in their first {period}'}"


def on_units_in_two_arms(count: int, unit: str, period: str | None) -> str:
    remedy = "mend the assignment"
    if period is None:
        remedy += ", or give --period COLUMN, under which a unit keeps the arm of its first period"
    return f"{units_in_two_arms(count, unit, period)}, which counts against the answer: {remedy}"


def no_first_period(column: str, are_ambiguous_dates: bool) -> str:
    cause = f"neither the values of {column} nor the order of the rows show an order in time"
    if are_ambiguous_dates:
        cause = f"the dates in {column} may have the day or the month first"
    return f"{cause}, so a unit's first period is not known: write numbers, or dates with the year first"


# Shared items


def on_lost_calls(arm: str, count: int, columns: Sequence[str]) -> str:
    scored, dropped = (" ".join(flag("--missing", name, meaning) for name in columns) for meaning in ("0", "drop"))
    return (
        f'the arm "{arm}" lacks {count:,} results that were due before its later ones, as after crashed calls. They '
        f"are blanks, and count against the answer: score them, as in {scored}, or give {dropped} if their absence "
        "means nothing"
    )


def no_item_in_common(arms: Sequence[str]) -> str:
    named = " and ".join(f'"{arm}"' for arm in arms)
    return f"{named} have no item in common, and are compared only on those that they share: run them on the same ones"


def on_blank_results(rows: int, columns: Sequence[str], change_the_answer: bool) -> str:
    return f"in {rows:,} rows, {on_blanks(columns, change_the_answer)}"


def repeats_differ(epochs: int | None) -> str:
    return (
        "an arm's repeats of an item differ, and their average may change from look to look: if each is run equally "
        f"often, give --epochs {epochs or 'N'} (epochs= in Python)"
    )


def _key_remedy(column: str, item: Sequence[str], arm: Sequence[str]) -> str:
    as_item = " ".join(flag("--item", name) for name in (*item, column))
    as_arm = " ".join(flag("--arm", name) for name in (*arm, column))
    return f"give {as_item} if it is part of the item, or {as_arm} if of the arm, or keep the rows of one value"


def key_lacks_a_column(column: str, total: int, item: Sequence[str], arm: Sequence[str]) -> str:
    return f"the log has its {total:,} items only if {column} is part of their key: {_key_remedy(column, item, arm)}"


def values_disagree(column: str, values: Sequence[str], item: Sequence[str], arm: Sequence[str]) -> str:
    return (
        f'{column} tells an arm\'s repeats of an item apart, and its values "{values[0]}" and "{values[1]}" stop on '
        f"different answers: {_key_remedy(column, item, arm)}"
    )


def not_gaussian(metrics: Sequence[str]) -> str:
    return (
        f"{' and '.join(metrics)} is plainly not Gaussian, or does not vary: average more into each result, or leave "
        "out the model and state a range"
    )


def units_differ_in_size(largest: int) -> str:
    return (
        f"the units differ in size, and the largest, of {largest:,} items, is taken for the largest that there can be"
    )


UNITS_ARE_UNSEEN = "the log lacks some of the benchmark's items, so the number and the sizes of its units are not known"


EVERY_CALL_FAILED = "every call failed, so the scores are those of on_error alone: mend run, and begin another log"


def budget_is_spent(budget: str) -> str:
    return f"the budget of {budget} is spent: raise it and, with a log, the same call goes on"


def differs_when_rerun(metrics: Sequence[str]) -> str:
    return f"run is random: {' and '.join(metrics)} differed when a call was run again"


def too_noisy(metrics: Sequence[str]) -> str:
    return (
        f"{differs_when_rerun(metrics)}, so a narrow lead may be chance, and the items have run out: give more, give a "
        "tolerance, or have run average several tries"
    )


def reruns_are_due(calls: int) -> str:
    return (
        f"this stop is exact only if run repeats itself, and the budget cannot pay for {calls} more calls to see that: "
        "raise it, or give deterministic=True"
    )
