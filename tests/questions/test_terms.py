"""An answer is wrong only inside one of its terms, and the levels pay for enough tests.

What is correct is worked out here from each question's definition, without claims.
"""

import itertools

import numpy as np
import pytest

import cbai_opt as cb

ARMS = "1234"
WITHIN = 0.5


def instance_of(find, tolerance, control):
    y, z, cost = (cb.Gaussian(name=name) for name in ("y", "z", "cost"))
    first, second = cb.Maximize(y, tolerance), cb.Maximize(z, tolerance)
    question = {
        "best": first,
        "top": cb.Top(2, first),
        "near-best": cb.NearBest(first, WITHIN),
        "pareto": cb.Pareto(first, second),
        "feasible": cb.AllFeasible(),
        "any": cb.AnyFeasible(),
    }[find]
    limit = cost <= cost["1"] + 0.25 if control else cost <= 0.25
    return cb.Instance(question, [limit.with_tolerance(tolerance)], arms=list(ARMS))


def is_correct(find, answer, means, tolerance, control):
    """`means` is oriented [arm, metric], so the cost is negated, and comes last."""
    chosen = [ARMS.index(arm) for arm in answer]
    slack = means[:, -1] + 0.25 - (means[0, -1] if control else 0)
    candidates = [arm for arm in range(4) if not (control and arm == 0 and find in ("feasible", "any"))]
    feasible = [arm for arm in candidates if slack[arm] >= 0]
    others, y = [arm for arm in feasible if arm not in chosen], means[:, 0]
    if any(slack[arm] < -tolerance for arm in chosen):
        return False
    if find == "any":
        return bool(chosen) or not feasible
    if find == "feasible" or not chosen or (find == "top" and len(chosen) < 2):
        return not others
    if find in ("best", "top"):
        return all(y[j] <= y[i] + tolerance for j in others for i in chosen)
    if find == "near-best":
        are_near = all(y[k] <= y[i] + WITHIN + tolerance for k in feasible for i in chosen)
        return are_near and all(y[j] < y[chosen].max() - WITHIN + tolerance for j in others)
    ahead = means[:, None, :2] - means[None, :, :2]
    unbeaten = not any((ahead[k, i] > tolerance).all() for k in feasible for i in chosen)
    return unbeaten and all(any((ahead[j, i] < tolerance).all() for i in chosen) for j in others)


def every_answer(find, control):
    arms = ARMS[1:] if control and find in ("feasible", "any") else ARMS
    most = {"best": 1, "any": 1, "top": 2}.get(find, 4)
    arrange = itertools.permutations if find == "pareto" else itertools.combinations
    return [answer for size in range(most + 1) for answer in arrange(arms, size)]


def preference(doubt, y):
    """The term that the proof fixes comes first: a broken limit, or else the best challenger over the worst leader."""
    leader = y[ARMS.index(doubt.leader)] if doubt.leader else -np.inf
    return doubt.kind != "unseat", -y[ARMS.index(doubt.arm)], doubt.arm, leader


@pytest.mark.parametrize("control", [False, True])
@pytest.mark.parametrize("tolerance", [0.0, 0.25])
@pytest.mark.parametrize("find", ["best", "top", "near-best", "pareto", "feasible", "any"])
def test_terms_cover_the_wrong_answers_within_the_count(find, tolerance, control):
    instance, rng = instance_of(find, tolerance, control), np.random.default_rng(0)
    inquiry = instance._problem.inquiry
    most_rows, most_terms = inquiry.test_counts
    for draw in range(30):
        shape = (4, len(instance.metrics))
        means = rng.normal(size=shape) if draw % 2 else rng.integers(-3, 4, shape) / 4  # The second has ties.
        rows_paid, means_paid = set(), set()
        for answer in every_answer(find, control):
            own = (ARMS.index(answer[0]) if answer else -1) if instance._problem.is_star else answer
            correct = is_correct(find, answer, means, tolerance, control)
            assert inquiry.is_correct(own, means[None], 0) == correct
            true_terms = [term for term in inquiry.listed_terms(own, 0) if all(row.holds(means) for row in term.rows)]
            assert correct or true_terms
            if not correct:
                fixed = min(true_terms, key=lambda term: preference(term.doubt, means[:, 0])).rows
                rows_paid |= set(fixed)
                if len(fixed) > 1:
                    means_paid.add(frozenset(entry[:2] for row in fixed for entry in row.entries))
        assert len(rows_paid) <= most_rows
        assert len(means_paid) <= most_terms
        for own in inquiry.candidates(means[None], 0):
            assert is_correct(find, inquiry.own_answer(own), means, tolerance, control)
            assert not any(all(row.holds(means) for row in rows) for rows in inquiry.rows(own, 0))
            if tolerance and own == inquiry.candidates(means[None], 0)[0]:  # No tie takes for ever.
                assert all(max(row.gap(means) for row in rows) > 0 for rows in inquiry.rows(own, 0))


def test_the_staircase_is_not_trusted_out_of_order():
    y, z = cb.Gaussian([1, 0.9, 0]), cb.Gaussian([0.9, 1, 0])
    instance = cb.Instance(cb.Pareto(cb.Maximize(y), cb.Maximize(z)))
    truth = np.array([[0, 0.9], [0.9, 0], [0.1, 0.1]])
    terms = instance._problem.inquiry.listed_terms(instance._problem.answers[0], 0)
    assert "swap" in {term.doubt.kind for term in terms if all(row.holds(truth) for row in term.rows)}
