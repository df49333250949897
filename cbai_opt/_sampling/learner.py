"""The Python side of the loop: it sets the loop up, and serves it samples, weights and thresholds."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .._checks import Floats, Integers
from .._covers import Cover
from .._models.base import Model
from .._models.interface import Kernel
from .._models.learning import absorb
from .._problem import Problem
from .._questions.inquiry import Answers
from .._stopping.branching import cover_to_test, listed_cover
from .._stopping.levels import proven_levels, unproven_level
from .._stopping.structure import within_structure
from .._stopping.term_tests import new_term_tests
from . import loop
from .checkpoints import tested
from .rescoring import score_tasks
from .review import REVIEW_GROWTH, reviewed
from .rules.common import NEEDS_PYTHON
from .scores import threshold
from .state import Settings, State, actions_of, new_state, with_terms
from .strategy import Strategy


class Sampler:
    """Draws a model's samples ahead of the loop, a cell at a time.

    With `streams`, which makes a cell's own generator, a cell's samples do not depend on the order of the choices.
    """

    def __init__(
        self,
        model: Model,
        open_cells: Integers,
        width: int,
        rng: np.random.Generator,
        streams: Callable[[int], np.random.Generator] | None = None,
        has_actions: bool = False,
    ) -> None:
        self._model, self._width, self._rng = model, width, rng
        self._streams = None if streams is None else cache(streams)
        cells = model.layout.available.size * width
        first = self.draw(open_cells, int(np.clip(100_000 // cells, 4, 512)))
        waits = rng.standard_exponential((cells, first.shape[1])) if has_actions else loop.NO_STOCK.waits
        self.stock = loop.Stock(np.zeros((cells, *first.shape[1:])), np.zeros(cells, np.int64), waits)
        self.stock.rows[open_cells] = first

    def draw(self, cells: Integers, size: int) -> Floats:
        return self._model.draw(self._rng, cells // self._width, size)

    def restock(self, cell: int) -> None:
        rng = self._rng if self._streams is None else self._streams(cell)
        self.stock.rows[cell] = self._model.draw(rng, np.array([cell // self._width]), self.stock.rows.shape[1])[0]
        self.stock.used[cell] = 0
        if self.stock.waits.size:
            self.stock.waits[cell] = rng.standard_exponential(self.stock.waits.shape[1])

    def restock_for(self, chosen: int) -> None:
        """The cell that was chosen or, under actions, every cell that has run out."""
        is_out = self.stock.used == self.stock.rows.shape[1] if self.stock.waits.size else None
        for cell in [chosen] if is_out is None else np.flatnonzero(is_out).tolist():
            self.restock(cell)


class Learner:
    """One run of a strategy. `problem` gives the structure, and `kernel` holds the estimates."""

    def __init__(
        self,
        problem: Problem,
        strategy: Strategy,
        kernel: Kernel,
        rng: np.random.Generator | None = None,
        programs: dict[Any, Any] | None = None,
    ) -> None:
        self.problem: Problem = problem
        self.strategy: Strategy = strategy
        self.kernel: Kernel = kernel
        self.rng = rng or np.random.default_rng(0)
        self.programs = {} if programs is None else programs  # Compiled CVXPY problems, by their structure.
        model, design, inquiry = problem.model, problem.design, problem.inquiry
        test = strategy.test
        tests = new_term_tests(problem, test, proven_levels(problem, test), test.bets(problem, kernel))
        self.answers: Answers = inquiry.undecided()  # A star's terms change these in place.
        self.cover: Cover = listed_cover(problem, self.answers, test)
        self.state: State = new_state(kernel, self.cover.terms, design.budget)
        self.settings: Settings = Settings(
            proven=test.is_proven,
            own_threshold=callable(test.unproven),
            log_risk=-math.log(test.delta),
            tests=tests,
            exact_scores=strategy.rule == "auto",
            has_one_answer=inquiry.has_one_answer,
            pairwise=model.pairwise,
            couples_tasks=model.couples_tasks,
            cells=int(design.open_cells.sum()),
            cumulative=strategy.tracking == "c" or strategy.recipe.tracks_sum,
            fall_back=strategy.fall_back,
            stride=float(strategy.stride),
            longest_stride=math.inf,
            resolve_every=float(strategy.resolve_every or 1),
            resolve_growth=0.0,
            actions=actions_of(design.budget),
        )
        self.memory: Any = None
        self.rule: Any = strategy.recipe.build(self)

    def cover_of(self, answers: Answers) -> Cover:
        """At the present estimates. The rule `auto` works on one test of each term, and the others on whole terms."""
        strategy, counts = self.strategy, self.state.counts
        return cover_to_test(self.problem, answers, strategy.test, self.kernel, counts, strategy.rule == "auto")

    def hold(self, answers: Answers) -> None:
        """Take up these answers, with terms that have yet to be scored."""
        self.answers, self.cover = answers, self.cover_of(answers)
        self.state = with_terms(self.state, self.kernel, self.cover.terms)

    @property
    def samples(self) -> int:
        return int(self.state.clock.total[0])

    @property
    def counts(self) -> Floats:
        return self.state.samples.reshape(self.problem.design.weights_shape).copy()

    @property
    def least_score(self) -> float:
        """The weakest term's score, as a share of the threshold."""
        return float(self.state.least_scores.min() / threshold(self.state, self.settings))

    def test(self) -> bool:
        """Choose the answers and test every term, without sampling. Returns whether all pass."""
        self.advance(self.samples, stops=False)
        self.state = tested(self.kernel, self.state, self.settings)
        return bool(self.state.least_scores.min() > threshold(self.state, self.settings))

    def absorb(self, cells: Integers, rows: Floats, repeats: Floats) -> None:
        absorb(self.kernel, self.state.counts, cells, np.ascontiguousarray(rows), repeats)
        self.state.clock.total[0] = self.state.samples.sum()

    def take(self, samples: Floats, sampler: Sampler) -> None:
        """So many of each cell or action, with no test on the way."""
        for chosen in np.flatnonzero(samples).tolist():
            self.state.clock.cell[0], self.state.clock.owed[0] = chosen, samples[chosen]
            while not loop.take_owed(self.kernel, self.state, self.settings.actions, sampler.stock):
                sampler.restock_for(chosen)

    def use_sketches(self) -> None:
        """From now on, steer by the model's sketches of what has been seen. No stop may rest on them."""
        model = self.problem.model
        self.kernel = model.sketched(self.kernel)
        tests = self.settings.tests
        bets = tests.bets._replace(marginals=model.marginals(self.kernel)._replace(kinds=tests.bets.marginals.kinds))
        self.settings = self.settings._replace(tests=tests._replace(bets=bets))

    def pretend(self, counts: Floats) -> None:
        """Start from these counts of the cells, with the estimates as they are."""
        self.state.counts[:], self.state.clock.total[0] = counts, counts.sum()

    def order(self, cell: int) -> None:
        """Have the next sample be of this cell."""
        self.state.clock.cell[0], self.state.clock.owed[0] = cell, 1.0

    def advance(
        self,
        until: float,
        sampler: Sampler | None = None,
        stops: bool = True,
        watch: Callable[["Learner"], float] | None = None,
    ) -> bool:
        """Go on until the total is `until`, or it stops, which it returns. With no sampler, samples are imagined.

        `watch` is called at the start and at the end, and returns the total at which to call it next.
        """
        stock, clock = loop.NO_STOCK if sampler is None else sampler.stock, self.state.clock
        pause, serve = 0.0 if watch else math.inf, self.strategy.recipe.serve
        while True:
            need = loop.advance(self.rule, self.kernel, self.state, self.settings, stock, stops, float(until), pause)
            if need == loop.NEEDS_SAMPLES and sampler is not None:
                sampler.restock_for(int(clock.cell[0]))
            elif need == loop.NEEDS_THRESHOLD:
                clock.threshold[0], clock.threshold_at[0] = (
                    unproven_level(self.strategy.test, self.counts),
                    self.samples,
                )
            elif need == loop.NEEDS_ANSWER:
                self._review_answers(is_final=sampler is None)
            elif need == NEEDS_PYTHON and serve is not None:
                serve(self)
                if sampler is None:  # Imagined samples teach nothing.
                    clock.resolve_at[0] = math.inf
            else:
                pause = float(watch(self)) if watch else pause
                if need != loop.PAUSED:
                    return need == loop.STOPPED

    def _review_answers(self, is_final: bool) -> None:
        """Choose again in the tasks that ask for it. A cover that is branched follows the counts."""
        state, answers, inquiry = self.state, self.answers, self.problem.inquiry
        tasks = np.flatnonzero(state.to_review).tolist()
        for task in tasks:
            means = within_structure(self.problem, self.kernel, state.counts, task)
            answers = reviewed(inquiry, answers, task, means, self.cover_of, self.kernel, state, self.settings)
        state.to_review[:] = state.clock.is_reviewing[0] = False
        is_branched, has_changed = inquiry.is_branched(answers), answers.tolist() != self.answers.tolist()
        is_settled = (is_final or inquiry.has_one_answer) and not is_branched
        state.review_at[slice(None) if is_branched else tasks] = (
            math.inf if is_settled else REVIEW_GROWTH * self.samples
        )
        if has_changed or is_branched:
            self.hold(answers)
            if self.strategy.recipe.fits_terms:
                self.rule = self.strategy.recipe.build(self)
            state.clock.resolve_at[0], state.stale[:] = 0, True
        score_tasks(self.kernel, self.state, self.settings, 0, len(answers))
