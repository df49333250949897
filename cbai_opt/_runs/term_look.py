"""A look at rows with blanks, for any question: each term faces the stopping rule's tests on its own filling."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple, cast

import numpy as np

from .._checks import Floats
from .._instance import Instance
from .._questions.inquiry import Answers
from .._sampling.learner import Learner
from .._sampling.marks import tested
from .._sampling.scoring import score_tasks
from .._sampling.state import with_terms
from .._sampling.strategy import Strategy
from .._stopping.term_tests import threshold
from .._stopping.two_rivals import weakest_among
from .._tables.blanks import box_around
from .._terms.rows import pack_terms
from .._terms.star import StarTerms
from .look import Look, look_at, new_learner, why_held_up
from .observations import Observations, Results, merged
from .term_filling import Filler, Piece

_NEARLY_ALL = 0.8  # Of the evidence. With less, the rows that steer would give too low a forecast.


class _Outcome(NamedTuple):
    """How a term, or a row of one, fared on its filling."""

    score: float
    evidence: float


def _stand_in_means(instance: Instance, results: Results) -> Floats:
    """The recorded means [task, arm, metric]. An arm that has rows, but no value of a metric, gets the worst."""
    means, _ = results.means()
    return np.where(np.isnan(means), np.nan_to_num(box_around(instance, results.recorded()[1])[0]), means)


def rows_at_their_means(instance: Instance, results: Results) -> Observations:
    """Each blank filled with its arm's recorded mean. That is no evidence, and serves only to steer."""
    blanks = results.blanks
    means = _stand_in_means(instance, results).reshape(-1, blanks.values.shape[1])
    values = np.where(np.isnan(blanks.values), means[blanks.flat_arms], blanks.values) + 0.0
    return merged([results.complete, Observations(np.column_stack([blanks.flat_arms, values]), blanks.repeats)])


def _outcomes(learner: Learner, pieces: Sequence[Piece]) -> dict[Piece, _Outcome]:
    """Test these pieces, in place of an answer's terms, on the rows that the learner has taken in."""
    instance, settings = learner.instance, learner.settings._replace(exact_scores=True)
    by_task: list[list[Any]] = [[] for _ in instance.tasks]
    for task, rows in pieces:
        by_task[task].append(rows)
    terms = pack_terms(by_task, instance._design.layout, every_mean=not settings.counts_tests)
    state = with_terms(learner.state, learner.kernel, terms)
    score_tasks(learner.kernel, state, settings, 0, len(by_task))
    state = tested(learner.kernel, state, settings)
    return {
        (task, rows): _Outcome(float(state.scores[task, slot]), float(state.values[task, slot]))
        for task, own in enumerate(by_task)
        for slot, rows in enumerate(own)
    }


def _tested(instance: Instance, strategy: Strategy, filler: Filler, pieces: list[Piece]) -> dict[Piece, _Outcome]:
    outcomes: dict[Piece, _Outcome] = {}
    for seen, served in filler.fillings(pieces):
        outcomes |= _outcomes(new_learner(instance, strategy, seen, 0), served)
    return outcomes


def _two_rival_test(instance: Instance, strategy: Strategy, filler: Filler, answers: Answers) -> tuple[float, int, int]:
    """Under the better split: the least margin, with its task and the slot of one of its two rivals.

    It reads the objective alone, whose one filling serves all three arms. Only a limit's own test sets a rival aside.
    """
    weakest = (np.inf, 0, 0)
    for task, leader in enumerate(answers.tolist()):
        terms = instance._inquiry.rows(leader, task)
        overtakes = {slot: row for slot, rows in enumerate(terms) for row in rows if len(row.entries) == 2}
        crosses = {slot: [(task, (row,)) for row in terms[slot] if row != overtakes[slot]] for slot in overtakes}
        outcomes = _tested(instance, strategy, filler, list(chain(*crosses.values())))
        standing = [slot for slot, own in crosses.items() if not any(outcomes[piece].score > 1 for piece in own)]
        rivals = {arm: slot for slot in standing for arm, _, _ in overtakes[slot].entries if arm != leader}
        if len(rivals) > 1:
            ((seen, _),) = filler.fillings([(task, (overtakes[slot],)) for slot in standing])
            learner, star = new_learner(instance, strategy, seen, 0), cast(StarTerms, instance._terms_of(answers))
            margin, arm = weakest_among(list(rivals), star, learner.kernel, learner.state, learner.settings, task)
            weakest = min(weakest, (margin, task, rivals.get(arm, 0)))
    return weakest


def look_term_by_term(instance: Instance, strategy: Strategy, results: Results, seed: int) -> Look:
    """It passes only if its answer holds whatever the blanks may hide. Its means are those recorded."""
    inquiry, filler = instance._inquiry, Filler(instance, results)
    recorded, _ = results.means()
    steering = look_at(instance, strategy, rows_at_their_means(instance, results), seed)
    if np.isnan(steering.means[instance.available]).any():  # Some arm has no rows.
        return Look(steering.learner, steering.answer, recorded, False, 0.0, steering.threshold, None, steering.reason)

    # By task, answer and term: the pieces of which one must pass.
    options = [
        {
            answer: [filler.pieces(task, rows) for rows in inquiry.rows(answer, task)]
            for answer in dict.fromkeys([held, *inquiry.candidates(steering.means, task)])
        }
        for task, held in enumerate(steering.answer)
    ]
    every_piece = [piece for own in options for terms in own.values() for pieces in terms for piece in pieces]
    outcomes = _tested(instance, strategy, filler, every_piece)

    def by_term(task: int, answer: Any) -> list[_Outcome]:
        best = [max(map(outcomes.__getitem__, pieces), default=_Outcome(0.0, 0.0)) for pieces in options[task][answer]]
        return best or [_Outcome(np.inf, np.inf)]

    answers = inquiry.gather([max(own, key=lambda each: min(by_term(task, each))) for task, own in enumerate(options)])
    found = {(task, slot): each for task, own in enumerate(answers) for slot, each in enumerate(by_term(task, own))}
    task, slot = min(found, key=found.__getitem__)
    score, evidence = found[task, slot].score, min(outcome.evidence for outcome in found.values())
    learner = steering.learner
    needed = float(threshold(learner.state, learner.settings))
    level = needed
    if learner.settings.proven:
        level = evidence / score if 0 < score < np.inf else learner.settings.single_level
    if score > needed and learner.settings.tests_two_rivals:
        margin, *place = _two_rival_test(instance, strategy, filler, answers)
        if not margin > 0:
            (task, slot), score, level = place, 0.0, evidence - margin
    if score > needed:
        return Look(learner, answers, recorded, True, evidence, level)
    if evidence == 0:  # Unless there is a tie without them, the blanks could change the answer.
        reason = steering.reason if steering.evidence == 0 else ""
        return Look(learner, answers, recorded, False, 0.0, level, None, reason)
    bottleneck = inquiry.label_listed(inquiry.listed_terms(answers[task], task)[slot], task)
    reason = why_held_up(instance, bottleneck)
    blanks_cost_little = not steering.passed and evidence >= _NEARLY_ALL * steering.evidence
    return Look(learner, answers, recorded, False, evidence, level, bottleneck, reason, blanks_cost_little)
