"""The stopping rule on results with blanks. docs/stopping.md, "Blanks", shows that each filling keeps the guarantee.

A star's terms all want a mean the same way, so as a rule they share their fillings, which are made here. All else is
tested term by term.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .._checks import Flags, Floats, Integers
from .._errors import InputError
from .._instance import Instance
from .._sampling.strategy import Strategy
from .._tables.blanks import box_around, higher_is_favourable, least_favourable
from .._terms.rows import pack_terms
from .look import Look, look_at
from .observations import Observations, Results, merged
from .term_look import look_term_by_term, rows_at_their_means


def _shares_fillings(instance: Instance, results: Results) -> bool:
    """Only under bets on a known range is a value on the limit as good as none. Elsewhere a dropped blank must leave.

    A model that can measure nothing but a star has no other way.
    """
    model, blanks = instance._model, results.blanks
    if not instance._is_star:
        return False
    has_known_ranges = not (np.isnan(model.known_ends()).any() or model.with_observed_ranges())
    if has_known_ranges or not np.isnan(blanks.values[:, blanks.dropped]).any():
        return True
    answers = instance._inquiry.exact_so_far(results.means()[0])
    try:
        by_task = [instance._inquiry.rows(answer, task) for task, answer in enumerate(answers)]
        model.check_terms(pack_terms(by_task, instance._design.layout))
    except InputError:
        return True
    return False


def look_past_blanks(instance: Instance, strategy: Strategy, results: Results, seed: int) -> Look:
    """A look that passes only if its answer holds whatever the blanks may hide. Its means are those recorded."""
    if not results.blanks:
        return look_at(instance, strategy, results.complete, seed)
    if not _shares_fillings(instance, results):
        return look_term_by_term(instance, strategy, results, seed)
    means, _ = results.means()

    def weakest_look(answer: Integers) -> Look:
        looks = [look_at(instance, strategy, rows, seed) for rows in fillings(instance, results, means, answer)]
        return min(looks, key=lambda look: (np.array_equal(look.answer, answer), look.passed))

    answer = instance._inquiry.exact_so_far(means)
    look = weakest_look(answer)
    if not np.array_equal(look.answer, answer) and instance._measures.is_tolerant:
        other = weakest_look(look.answer)  # Several answers may be correct, and each needs its own filling.
        if np.array_equal(other.answer, look.answer):
            return replace(other, means=means)
    if not np.array_equal(look.answer, answer) and not np.isnan(look.means[instance.available]).any():
        look = replace(look, passed=False, evidence=0.0, bottleneck=None, reason="")
    return replace(look, answer=answer, means=means)


def rows_to_steer_by(instance: Instance, results: Results) -> Observations:
    """Complete rows from which to choose the next batch."""
    if not results.blanks:
        return results.complete
    if not _shares_fillings(instance, results):
        return rows_at_their_means(instance, results)
    means, _ = results.means()
    return fillings(instance, results, means, instance._inquiry.exact_so_far(means))[0]


def fillings(instance: Instance, results: Results, means: Floats, answer: Integers) -> list[Observations]:
    """Sets of complete rows, on each of which the answer must be shown. `means` are the recorded ones."""
    question: Any = instance._terms_of(answer)
    blanks = results.blanks
    flat_arms, values, repeats = results.recorded()
    box = box_around(instance, values)
    stand_ins = least_favourable(instance, answer, box)
    # A value on the limit under test adds nothing for it or against it, which is what dropping it means.
    tested_limits = question.limits - np.where(higher_is_favourable(instance, answer), question.tolerances, 0.0)
    low, high = instance._model.known_ends()
    stand_ins[..., 1:] = np.where(blanks.dropped, np.fmin(np.fmax(tested_limits, low), high), stand_ins)[..., 1:]

    def rows_of(filled: Floats, kept: Flags | slice = slice(None)) -> Observations:
        usable = np.nan_to_num(filled[kept]) + 0.0  # A metric that no row records has no range, and shows nothing.
        return merged([Observations(np.column_stack([flat_arms[kept], usable]), repeats[kept])])

    filled = np.where(np.isnan(values), stand_ins.reshape(-1, values.shape[1])[flat_arms], values)
    # The objective has no such value, so its dropped blanks leave with their rows. An arm that breaks a limit
    # keeps them, since they may be the very rows that show it.
    chosen = higher_is_favourable(instance, answer)[..., 0]
    in_the_race = (chosen | (means[..., 1:] >= question.limits[1:]).all(axis=2)) & ~np.isnan(means[..., 0])
    leaving = np.isnan(values[:, 0]) & blanks.dropped[0] & in_the_race.ravel()[flat_arms]
    if not leaving.any():
        return [rows_of(filled)]
    # The rows that stay may misstate an arm's other metrics. So they test the objective alone, as if the arm met
    # every limit with ease, and all the rows then test the limits.
    for_objective = filled.copy()
    for_objective[np.isin(flat_arms, flat_arms[leaving]), 1:] = box[1, 1:]
    if not instance.constraints:
        return [rows_of(for_objective, ~leaving)]
    filled[leaving, 0] = means[..., 0].ravel()[flat_arms[leaving]]
    return [rows_of(filled), rows_of(for_objective, ~leaving)]
