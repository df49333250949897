"""The best arm's terms, their levels, and the verdict. Metric 0 is maximised, and the others have upper limits."""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .bets import Tie

BETS_SHARE, WHOLE_SHARE, OVERTAKE_SHARE = 0.98, 0.1, 0.6


class Row(NamedTuple):
    """The alternatives in which the sum of sign * mean[task, arm, metric], over `signs`, is at least `bound`."""

    task: int
    metric: int
    signs: dict
    bound: float


class Verdict(NamedTuple):
    """On a term or an answer. It passes when `margin` is positive, and `test` names the test that decides."""

    margin: float
    level: float
    test: str
    by_bets: bool = False

    @classmethod
    def of(cls, log_e_value, level, test, by_bets=False):
        return cls(log_e_value - level, level, test, by_bets)


@dataclass
class Rule:
    """`data` has `means[task, arm, metric]`. A subclass gives `judge_term`."""

    data: object
    limits: tuple = ()  # Of metrics 1, 2 and so on.
    tolerances: tuple = (0.0, 0.0, 0.0)  # Of all metrics.
    delta: float = 0.05

    def correct_answers(self, task):
        means, limits = self.data.means[task], np.array(self.limits)
        feasible = (means[:, 1:] <= limits).all(axis=1)
        nearly_feasible = (means[:, 1:] <= limits + self.tolerances[1 : 1 + len(limits)]).all(axis=1)
        if not feasible.any():
            return [None, *np.flatnonzero(nearly_feasible)]
        return np.flatnonzero(nearly_feasible & (means[:, 0] + self.tolerances[0] >= means[feasible, 0].max()))

    def promoting(self, task, answer, arm):
        """The term in which a rival is feasible and overtakes the answer, as its rows by name."""
        rows = {f"cross {m}": Row(task, m, {arm: -1}, -limit) for m, limit in enumerate(self.limits, start=1)}
        if answer is not None:
            rows["overtake"] = Row(task, 0, {arm: 1, answer: -1}, self.tolerances[0])
        return rows

    def terms(self, task, answer):
        for arm in range(self.data.means.shape[1]):
            if arm != answer:
                yield self.promoting(task, answer, arm)
                continue
            for metric, limit in enumerate(self.limits, start=1):
                yield {"unseat": Row(task, metric, {arm: 1}, limit + self.tolerances[metric])}

    def judge(self):
        """Each task's answer, and the verdict of the weakest term."""
        answers, verdicts = [], []
        for task in range(len(self.data.means)):
            judged = {
                answer: min(self.judge_term(rows) for rows in self.terms(task, answer))
                for answer in self.correct_answers(task)
            }
            answers.append(max(judged, key=judged.get))
            verdicts.append(judged[answers[-1]])
        return answers, min(verdicts)

    def interval_level(self, has_control):
        tasks, arms, metrics = self.data.means.shape
        return math.log(tasks * metrics * (4 if has_control else arms) * (arms - 1) / self.delta)


class RowByRow(Rule):
    """For moments and shared items, which have `log_wealth(row, delta)`. Single tests get all of delta."""

    def judge_term(self, rows):
        tasks, arms, _ = self.data.means.shape
        level = math.log(tasks * (arms - 1 + len(self.limits)) / self.delta)
        return max(Verdict.of(self.data.log_wealth(row, self.delta), level, name, True) for name, row in rows.items())


class Levels(NamedTuple):
    single: float
    overtake: float
    whole: float


@dataclass
class OnSamples(Rule):
    """For samples, which have `model_for(rows)`: the complete samples that a test of these rows reads, or None."""

    has_bets: bool = True
    expect: float | None = None

    def bets_cover(self, metric):
        return self.has_bets and self.data.is_bet_on(metric)

    @property
    def has_better_split(self):
        _, arms, metrics = self.data.means.shape
        is_small = 3 <= arms <= 30 and len(self.limits) <= 2
        return is_small and not any(self.tolerances) and all(map(self.bets_cover, range(metrics)))

    @property
    def aim(self):
        if self.expect is None:
            return Tie(self.tolerances[0]) if self.tolerances[0] else None
        return self.expect + self.tolerances[0]

    def levels(self):
        (tasks, arms, _), limits = self.data.means.shape, len(self.limits)
        for_rows = self.delta * (1 - WHOLE_SHARE if limits else 1)
        if not self.has_better_split:
            single = math.log(tasks * (arms - 1 + limits) / for_rows)
            return Levels(single, single, math.log(tasks * arms / (WHOLE_SHARE * self.delta)))
        return Levels(
            single=math.log(tasks * (arms - 2 + 2 * limits) / ((1 - OVERTAKE_SHARE) * for_rows)),
            overtake=math.log(tasks / (OVERTAKE_SHARE * for_rows)),
            whole=math.log(tasks * 2 * arms / (WHOLE_SHARE * self.delta)),
        )

    def tests_of_row(self, name, row, level):
        model = self.data.model_for([row])
        if self.bets_cover(row.metric):
            yield Verdict.of(model.log_wealth(row, self.aim), level - math.log(BETS_SHARE), name, True)
            level -= math.log(1 - BETS_SHARE)
        yield Verdict.of(model.discounted([row], level), level, name)

    def judge_term(self, rows, levels=None):
        levels, verdicts = levels or self.levels(), []
        for name, row in rows.items():
            verdicts += self.tests_of_row(name, row, levels.overtake if name == "overtake" else levels.single)
        together = list(rows.values())
        if len(rows) > 1 and (model := self.data.model_for(together)) is not None:
            verdicts.append(Verdict.of(model.discounted(together, levels.whole), levels.whole, "whole"))
        return max(verdicts)

    def set_aside_margin(self, task, answer, rival):
        levels = self.levels()
        stricter = levels._replace(overtake=levels.single + math.log(100))
        return self.judge_term(self.promoting(task, answer, rival), stricter).margin

    def two_rival_tests(self, task, answer):
        rivals = [arm for arm in range(self.data.means.shape[1]) if arm != answer]
        standing = [rival for rival in rivals if self.set_aside_margin(task, answer, rival) <= 0]
        level = self.levels().single - math.log(BETS_SHARE)
        for pair in itertools.combinations(standing, 2):
            model = self.data.model_for([Row(task, 0, {answer: -1} | dict.fromkeys(pair, 1), 0.0)])
            yield Verdict.of(model.against_two_rivals(task, answer, pair, self.aim), level, "two rivals", True)

    def judge(self):
        """The two-rival tests are made only once every term has passed."""
        answers, verdict = super().judge()
        if self.has_better_split and verdict.margin > 0:
            for task, answer in enumerate(answers):
                if answer is not None:
                    verdict = min([verdict, *self.two_rival_tests(task, answer)])
        return answers, verdict
