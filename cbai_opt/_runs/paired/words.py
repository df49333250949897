"""What an answer from shared items means, what it assumes, and why each arm is out."""

import math
from collections.abc import Sequence

from ..._instance import Instance
from ..._questions.arms import ArmsQuestion
from ..._questions.near_best import NearBest
from ..._questions.pareto import Pareto
from ..._shared_items.ranges import Span
from ..._stopping.judge import Ruling, TestedTerm

SELECTED, LEADING, NEEDED, NOT_NEEDED = "selected", "leading", "still needed", "not needed"
BREAKS = "breaks the limit on"


def meaning_of(total: int | None) -> str:
    if total is None:
        return "The answer is for items like these, and not only for those that were run."
    return f"The answer is for this benchmark of {total:,} items, and not for other items like them."


def _averaged(instance: Instance, spans: Sequence[Span]) -> list[Span]:
    """The ranges of the columns whose mean, and not only a quantile, is in the question."""
    measures = instance._measures
    names = {name for metric, name in enumerate(measures.names) if metric not in measures.quantiles}
    return [span for span in spans if span.name in names]


def guarantee_of(instance: Instance, spans: Sequence[Span], total: int | None) -> str:
    if total is not None:
        return "proven"
    return "proven" if all(span.is_closed for span in _averaged(instance, spans)) else "asymptotic"


def _range_options(instance: Instance, spans: Sequence[Span]) -> str:
    return instance._measures.range_options(instance.metrics.index(span.name) for span in spans)


def doubts_of(instance: Instance, spans: Sequence[Span], total: int | None) -> tuple[str, ...]:
    unsure = [span for span in _averaged(instance, spans) if span.looks_binary and not span.is_closed]
    if total is not None or not unsure:
        return ()
    return (
        f"only 0 and 1 have been seen in {' and '.join(span.name for span in unsure)} so far: if no other value can "
        f"come, give {_range_options(instance, unsure)}",
    )


def _range_in_words(span: Span) -> str:
    if span.is_closed:
        return f"{span.name} lies from {span.low:g} to {span.high:g}"
    if math.isfinite(span.low):
        return f"{span.name} is at least {span.low:g}"
    return f"{span.name} is at most {span.high:g}"


def assumptions_of(instance: Instance, spans: Sequence[Span], total: int | None) -> tuple[str, ...]:
    """Those that hold however the results came about."""
    if total is None:
        listed = ["the items are independent draws from one population"]
    else:
        listed = ["an arm has one outcome on an item, whenever it is run"]
    listed.append("the arms and the question were not chosen by looking at these results")
    listed += instance._inquiry.assumptions()
    used = _averaged(instance, spans)
    listed += [_range_in_words(span) for span in used if math.isfinite(span.low) or math.isfinite(span.high)]
    if guarantee_of(instance, spans, total) == "asymptotic":
        names = " and ".join(span.name for span in used if not span.is_closed)
        listed.append(
            f"mean differences in {names} are nearly Gaussian, with no tail that is still unseen (a cap on the "
            "values rules that out)"
        )
    return tuple(listed)


def notes_on_ranges(instance: Instance, spans: Sequence[Span], total: int | None) -> list[str]:
    """What each end that is missing costs."""
    notes = []
    for span in _averaged(instance, spans):
        if span.is_closed:
            continue
        lacks = "range"
        if math.isfinite(span.low) or math.isfinite(span.high):
            lacks = "upper end" if math.isfinite(span.low) else "lower end"
        effect = "is a large-sample one, and is not proven"
        if total is not None:
            effect = "is settled only when its arms have done every item, which costs evaluations"
        notes.append(
            f"{span.name} has no known {lacks}, so a test that needs it {effect}. State it with "
            f"{_range_options(instance, [span])}."
        )
    return notes


def _failing(instance: Instance, task: int, term: TestedTerm) -> str:
    """What it says of a term's arm that the strongest of its rows is false. A limit goes first among equals."""
    assert term.listed.doubt is not None
    arm, question = str(term.listed.doubt.arm), instance._inquiry.question_in(task)
    limits = set(map(question._scope.row_of, question.feasible(arm).inequalities()))
    pairs = zip(term.findings, term.listed.rows, strict=True)
    _, is_limit, row = max((finding.evidence, row in limits, row) for finding, row in pairs)
    metric = instance._measures.label(row.entries[0][1])
    if is_limit:
        return f"{BREAKS} {metric}"
    if isinstance(question, Pareto):
        return "is beaten on every objective"
    other = next(instance.arms[each] for each, _, _ in row.entries if instance.arms[each] != arm)
    if isinstance(question, NearBest):
        return f'is too far behind "{other}"'
    return f'does not beat "{other}"'


def standings_of(instance: Instance, ruling: Ruling, task: int, stops: bool) -> tuple[str, ...]:
    """For each arm: that it is selected, that a term which stands needs it, or the row that put it out."""
    words = dict.fromkeys(instance.arms, NOT_NEEDED)
    # An arm's weakest term fell last, so it is written last.
    for term in sorted(ruling.terms[task], key=lambda term: -term.evidence):
        doubt = term.listed.doubt
        if doubt is not None and doubt.kind in ("promote", "join") and term.findings:
            words[str(doubt.arm)] = _failing(instance, task, term)
    for term in ruling.standing(task):
        if not term.listed.rows:  # There is no answer yet.
            words = dict.fromkeys(instance.arms, NEEDED)
        words |= {instance.arms[arm]: NEEDED for row in term.listed.rows for arm, _, _ in row.entries}
    if isinstance(instance._inquiry.question, ArmsQuestion):
        words |= dict.fromkeys(instance._inquiry.selected(ruling.answer)[task], SELECTED if stops else LEADING)
    return tuple(words.values())
