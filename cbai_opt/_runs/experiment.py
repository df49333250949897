"""A live experiment: ask for a batch, tell the results, and see whether to stop."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Integers
from .._documents import PathLike
from .._errors import InputError, inside
from .._files.experiments import USER, SavedExperiment, content_of_experiment, experiment_from
from .._files.guarded import GuardedFiles
from .._instance import Instance, Origin, problem_of
from .._problem import Problem
from .._questions.base import Question
from .._questions.inquiry import Answers
from .._report.notes import told_past_the_horizon
from .._sampling.next_batch import batch_on_split, next_batch
from .._sampling.race import Race
from .._sampling.rules.own import Rule
from .._sampling.strategy import EVEN_BETA, QUICK_STRIDE, RuleChoice, checked_strategy
from .._stopping.data.items.item_grid import ItemGrid
from .._stopping.stopping_test import StoppingTest, Threshold, check_split_is_fixed, checked_test
from .._tables.batches import schema_of
from .._tables.logs.log import Log, no_observations
from .._tables.reading import log_of, read_batch
from .._tables.refusals import needing_large_samples
from .._tables.schema import Schema
from .findings import Extras
from .look import Look
from .status import NEXT_BATCH, Status, status_of


def checked_batch_size(given: Any, name: str) -> int:
    size = checks.whole_number(given, name, at_least=0)
    checks.within_limit("samples in a batch", size)
    return size


def _schema_for(problem: Problem, origin: Origin | None, test: StoppingTest) -> Schema:
    """An unproven threshold is on the GLR statistic, which needs the samples. A horizon needs only moments."""
    schema: Schema = schema_of(problem) if origin is None else origin.schema
    if test.horizon is not None:
        return replace(schema, kind="moments")
    if schema.kind != "moments" or test.is_proven:
        return schema
    if needing_large_samples(schema) or schema.holds_aggregates:
        raise InputError(
            f"threshold is {test.name!r}, but units, periods and sums have only their own test. Leave it out."
        )
    return replace(schema, kind="samples")


class Experiment:
    """Sample in batches until the answer is known, with a chance of error of at most `delta`.

    Args:
        instance: Only its structure is read. Its means may be left out. One from `from_data` brings its table's
            options, such as units, ratios, periods, sums or items, but its rows count only if they are told.
        delta: The chance of a wrong answer that is allowed, in all tasks together.
        rule: The sampling rule that `ask` follows: a name, a `Rule`, or your own function.
        threshold: "proven", the unproven "heuristic", or your own function of the counts and delta.
        seed: For a rule that draws random numbers.
        min_weights: The least share of each batch that each cell gets, in the weights' shape or one number.
        expect: The objective's gap that the test was planned for, before any data were seen. A good guess saves
            samples. A bad one costs samples, and never the guarantee.
        beta: The leader's share, under a top-two rule.
        horizon: The most samples that the test will take, as in `decide`. A sample is then all of an arm's metrics, and
            `ask` keeps to the planned split, or else to an equal one.

    Examples:
        >>> import cbai_opt as cb
        >>> experiment = cb.Experiment(cb.Instance(cb.Maximize(cb.Bernoulli(name="won")), arms=["a", "b"]))
        >>> experiment.ask(40).ravel().tolist()
        [20, 20]
        >>> experiment.tell({"arm": ["a", "b"] * 20, "won": [1, 0] * 20})
        >>> experiment.status().stop, experiment.status().best_arms
        (True, ('a',))
    """

    def __init__(
        self,
        instance: Instance,
        *,
        delta: float = 0.05,
        rule: RuleChoice = "auto",
        threshold: Threshold = "proven",
        seed: int = 0,
        min_weights: ArrayLike | None = None,
        expect: float | None = None,
        beta: float | None = None,
        horizon: int | None = None,
    ) -> None:
        problem, origin = problem_of(instance, may_share_items=True), instance._origin
        problem = (problem if origin is None else origin.structure).without_means()
        problem = problem.for_a_verdict(per_arm=horizon is not None)
        if problem.items is not None:
            checks.unused_with_items(rule=(rule, "auto"), min_weights=(min_weights, None))
        test = checked_test(problem, threshold, delta, expect, horizon)
        if horizon is not None:
            check_split_is_fixed(rule=(rule, "auto"), min_weights=(min_weights, None), beta=(beta, None))
        self._strategy = checked_strategy(problem, rule, test, stride=QUICK_STRIDE, beta=beta)
        if self._strategy.rule == "oracle":
            raise InputError("The rule 'oracle' needs the true means, which a live experiment lacks. Use 'auto'.")
        self._seed = checks.whole_number(seed, "seed", at_least=0)
        self._floors = problem.design.weights_from(0.0 if min_weights is None else min_weights, "min_weights")
        if self._floors.sum() > 1 + 1e-9:
            raise InputError(f"min_weights sum to {self._floors.sum():g}. Lower them, to sum to 1 at most.")
        if self._strategy.has_budget and (self._floors.any() or isinstance(rule, Rule)):
            raise InputError(
                f"{'min_weights' if self._floors.any() else 'A Rule'} cannot be used in an experiment with actions or "
                "weight_constraints. State least shares in weight_constraints, and give a rule as a function."
            )
        if self._floors.any() and problem.split is not None:
            raise InputError("min_weights has no use under a planned split, which fixes every share. Leave it out.")

        schema = _schema_for(problem, origin, test)
        self.instance = Instance._of(problem, origin and Origin(origin.schema, problem))
        self._log = log_of(schema, no_observations(schema, problem))
        self._late: Log | None = None  # What was told after the last look of a horizon, once that has been taken.
        self._latest: Look | None = None
        self._batch_ids: set[str] = set()
        self._decision: Answers | None = None
        self._files = GuardedFiles()
        # A `Rule` as the last `ask` left it becomes its memory only once results are told.
        self._rule_memory = self._rule_after_ask = None

    def tell(
        self,
        rows: Any,
        *,
        batch_id: str | int | None = None,
        missing: Mapping[str, float | str] | None = None,
        decimal: str | None = None,
    ) -> None:
        """Add results, in any order, asked for or not. A bad batch, or a repeated id, changes nothing.

        Args:
            rows: Any table that `from_data` takes. It has the columns of the instance's own table, if there was one,
                and else `arm`, `task` (if there are several) and one for each metric. Under per-metric sampling a row
                may leave metrics out, or have `metric` and `value`.
            batch_id: A name for the batch, so that it cannot be told twice.
            missing: For a metric, the number that a blank stands for, or "drop" if a blank says nothing about its
                value. Any other blank is refused, unless the instance came from a table. Then it counts against the
                answer, as in `decide`, until some batch says what that column's blanks mean.
            decimal: The decimal mark, "." or ",", where text is ambiguous.

        Examples:
            >>> import cbai_opt as cb
            >>> experiment = cb.Experiment(cb.Instance(cb.Maximize(cb.Bernoulli(name="won")), arms=["A", "B"]))
            >>> experiment.tell({"arm": ["A", "B", "A"], "won": [1, 0, 0]}, batch_id="Monday")
            >>> experiment.status().counts.ravel().tolist()
            [2, 1]
        """
        if batch_id is not None and str(batch_id) in self._batch_ids:
            raise InputError(f"The batch {batch_id!r} was told before. Give each new batch its own batch_id.")
        batch = read_batch(rows, self._log.schema, self.instance._problem, missing, decimal)
        if self._late is None:
            log = self._log + batch
            log.check()
            self._log, self._latest = log, None
        else:
            self._late += batch
        self._rule_memory = self._rule_after_ask
        if batch_id is not None:
            self._batch_ids.add(str(batch_id))

    def ask(self, n: int = 1) -> Integers:
        """Where the next samples should go, as whole counts in the weights' shape.

        It changes nothing, and knows nothing of results that are still out. It asks for nothing past a horizon.

        Args:
            n: The size of the batch.

        Examples:
            >>> import cbai_opt as cb
            >>> experiment = cb.Experiment(cb.Instance(cb.Maximize(cb.Bernoulli(name="won")), arms=["A", "B"]))
            >>> experiment.ask(10).ravel().tolist()
            [5, 5]
        """
        batch, self._rule_after_ask = self._next_batch(self._look(), checked_batch_size(n, "n"), self._rule_memory)
        return batch

    def _look(self) -> Look:
        if self._latest is None:
            self._latest = Look.at(self._log, self.instance._problem, self._strategy.test)
        return self._latest

    def _next_batch(self, look: Look, size: int, memory: Any) -> tuple[Integers, Any]:
        """The batch, and the memory of a user's rule after it."""
        look = look.hindmost
        if look.data.progress is not None:
            size = min(size, look.data.progress.remaining)
            return batch_on_split(look.problem.fixed_shares, size), memory
        if size == 0:
            return np.zeros(look.problem.design.weights_shape, np.int64), memory
        if isinstance(look.data, ItemGrid):
            return Race(look.data, look.ruling).next_batch(size), memory
        steering = look.data.steering(look.ruling.answers, look.ruling.weakest)
        assert steering is not None
        rng = np.random.default_rng([self._seed, int(look.data.counts.sum())])
        strategy = replace(self._strategy, test=look.test)
        return next_batch(steering, strategy, size, self._floors, rng, copy.deepcopy(memory))

    def status(self, *, verbose: bool = False) -> Status:
        """Test the results so far. A stop stands, with the same answer, unless it was only for futility.

        The first status at or past a horizon is the last look. Results that are told after it do not count.

        Args:
            verbose: As in `decide`.

        Examples:
            >>> import cbai_opt as cb
            >>> experiment = cb.Experiment(cb.Instance(cb.Maximize(cb.Bernoulli(name="won")), arms=["A", "B"]))
            >>> experiment.tell({"arm": ["A", "B"] * 30, "won": [1, 0] * 30})
            >>> status = experiment.status()
            >>> status.stop, status.best_arms
            (True, ('A',))
        """
        look = self._look()
        if self._late is not None and (late := int(self._late.told.count().sum())):
            look = replace(look, problem=look.problem.noting(told_past_the_horizon(late)))
        return self._status_at(look, None, Extras(is_verbose=checks.boolean(verbose, "verbose")))

    def _status_at(self, look: Look, size: int | None, extras: Extras) -> Status:
        """With a `size`, the report has the next batch."""
        if self._decision is None and not look.reasons:
            self._decision = look.ruling.answers
        if self._late is None and look.is_last:
            self._late = log_of(self._log.schema, no_observations(self._log.schema, look.problem))
        ask = partial(self._next_batch, look, NEXT_BATCH if size is None else size, self._rule_memory)
        origin, shows_next = self.instance._origin, size is not None
        return status_of(look, lambda: ask()[0], extras, origin=origin, decision=self._decision, shows_next=shows_next)

    def save(self, path: PathLike) -> None:
        """Write everything as JSON. If the process dies half way, the old file is still whole.

        It is refused if this experiment has loaded or saved that file, and someone else has changed it since.

        Args:
            path: The file to write.

        Examples:
            >>> import cbai_opt as cb
            >>> experiment = cb.Experiment(cb.Instance(cb.Maximize(cb.Bernoulli(name="won")), arms=["A", "B"]))
            >>> experiment.save("experiment.json")
        """
        strategy = self._strategy
        saved = SavedExperiment(
            self.instance._problem,
            strategy.test,
            rule=strategy.rule if isinstance(strategy.rule, str) else USER,
            beta=None if strategy.beta == EVEN_BETA else strategy.beta,
            seed=self._seed,
            min_weights=self._floors.reshape(self.instance.weights_shape),
            log=self._log,
            batch_ids=sorted(self._batch_ids),
            decision=self._decision,
            late=self._late,
        )
        self._files.write(path, content_of_experiment(saved))

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        rule: RuleChoice | None = None,
        threshold: Threshold | None = None,
        question: Question | None = None,
        given: Any = None,
        weight_constraints: Callable[[Any], Any] | None = None,
    ) -> "Experiment":
        """An experiment as it was saved. It goes on exactly as the original would.

        Args:
            path: The file that `save` wrote.
            rule: The rule again, if it was your own.
            threshold: The threshold again, if it was your own.
            question: The question again, if it was your own subclass of `Question`.
            given: The instance's `given` again, if it held a function. That may name a metric, as in `m["y"]`.
            weight_constraints: The instance's again, if it had any.

        Examples:
            >>> import cbai_opt as cb
            >>> experiment = cb.Experiment(cb.Instance(cb.Maximize(cb.Bernoulli(name="won")), arms=["A", "B"]))
            >>> experiment.tell({"arm": ["A", "B"] * 30, "won": [1, 0] * 30})
            >>> experiment.save("experiment.json")
            >>> cb.Experiment.load("experiment.json").status().best_arms
            ('A',)
        """
        files = GuardedFiles()
        content = files.read(path)
        with inside(str(path)):
            saved = experiment_from(content, question, given=given, weight_constraints=weight_constraints)
            named = saved.test.unproven or saved.test.name
            for name, own, passed in (("rule", saved.rule, rule), ("threshold", named, threshold)):
                if (own == USER) != (passed is not None):
                    raise InputError(f"it was saved with the {own} {name}. Pass {name}= only for a 'user' one.")
            experiment = cls(
                Instance._of(saved.problem, Origin(saved.log.schema, saved.problem)),
                delta=saved.test.delta,
                rule=rule or saved.rule,
                threshold=threshold or named,
                expect=saved.test.expect,
                horizon=saved.test.horizon,
                beta=saved.beta,
                seed=saved.seed,
                min_weights=saved.min_weights if np.any(saved.min_weights) else None,
            )
        test = replace(saved.test, unproven=experiment._strategy.test.unproven)
        experiment._strategy = replace(experiment._strategy, test=test)
        experiment._log, experiment._decision, experiment._late = saved.log, saved.decision, saved.late
        experiment._batch_ids, experiment._files = set(saved.batch_ids), files
        return experiment
