"""A live experiment: ask for a batch, tell the results, and see whether to stop."""

import copy
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Integers
from .._display import plain
from .._errors import InputError, inside
from .._files.experiments import ExperimentFiles, ExperimentKeys
from .._files.instances import from_dict
from .._files.text import PathLike
from .._instance import Instance, checked_instance
from .._models.asymptotic import ASYMPTOTIC
from .._questions.base import Question
from .._questions.inquiry import Answers
from .._sampling.allocation import next_batch
from .._sampling.strategy import EVEN_BETA, QUICK_STRIDE, Rule, Threshold, checked_strategy
from .._stopping.judge import RowTest
from .._tables.notes import assumption_on_dropped
from .._tables.split import mismatch
from .batches import BatchFormat, read_batch
from .doubts import as_seen, doubts_about, taken_from_data
from .filling import look_past_blanks, rows_to_steer_by
from .forecast import samples_remaining
from .holdups import metrics_with, reasons_to_go_on
from .look import new_learner
from .observations import Results
from .recorded import RecordedTest
from .saving import (
    check_fit,
    decision_from,
    keys_of_plan,
    keys_of_results,
    recorded_test,
    restore_plan,
    results_from,
    saved_threshold,
)
from .status import Status
from .summarised import look_at_moments


class Experiment:
    """Sample in batches until the answer is known, with a chance of error of at most `delta`.

    Args:
        instance: Only its structure is read. Its means may be left out, and the rows of an instance from data
            count only if they are told.
        delta: The chance of a wrong answer that is allowed, in all tasks together.
        rule: The sampling rule that `ask` follows: a name, a `Rule`, or your own function.
        threshold: "proven", "proven-1", "heuristic", or your own function of the counts and delta.
        seed: For a rule that draws random numbers.
        min_weights: The least share of each batch that each cell gets, in the weights' shape or one number.
        expect: The objective's gap that the test was planned for, before any data were seen. A good guess saves
            samples. A bad one costs samples, and never the guarantee.
        beta: The leader's share, under a top-two rule.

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
        rule: Rule = "auto",
        threshold: Threshold = "proven",
        seed: int = 0,
        min_weights: ArrayLike | None = None,
        expect: float | None = None,
        beta: float | None = None,
    ) -> None:
        self.instance = checked_instance(instance)._without_means()
        if instance._control is not None:  # It gives a verdict, so even a mere baseline is kept unless it is beaten.
            self.instance._name_control(instance._control)
        self._strategy = checked_strategy(
            self.instance, rule, threshold, delta, stride=QUICK_STRIDE, beta=beta, expect=expect
        )
        if self._strategy.rule == "oracle":
            raise InputError("The rule 'oracle' needs the true means, which a live experiment lacks. Use 'auto'.")
        self._seed = checks.whole_number(seed, "seed", at_least=0)
        self._floors = self.instance._design.cells_from(0.0 if min_weights is None else min_weights, "min_weights")
        if self._floors.sum() > 1 + 1e-9:
            raise InputError(f"min_weights sum to {self._floors.sum():g}. Lower them, to sum to 1 at most.")
        if self._floors.any() and self.instance._split is not None:
            raise InputError("min_weights has no use under a planned split, which fixes every share. Leave it out.")
        self._format = BatchFormat.of(instance)
        self._results = Results(self.instance)
        self._batch_ids: set[str] = set()
        self._decision: Answers | None = None
        self._files = ExperimentFiles()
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
            rows: Any table that `from_data` takes, with columns `arm`, `task` (if there are several) and one for
                each metric. Under per-metric sampling a row may leave metrics out, or have `metric` and `value`.
            batch_id: A name for the batch, so that it cannot be told twice.
            missing: For a metric, the number that a blank stands for, or "drop" if a blank says nothing about its
                value. Any other blank is refused.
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
        self._results.add(*read_batch(self.instance, rows, self._format, missing, decimal))
        self._rule_memory = self._rule_after_ask
        if batch_id is not None:
            self._batch_ids.add(str(batch_id))

    def ask(self, n: int = 1) -> Integers:
        """Where the next samples should go, as whole counts in the weights' shape.

        It changes nothing, and knows nothing of results that are still out.

        Args:
            n: The size of the batch.

        Examples:
            >>> import cbai_opt as cb
            >>> experiment = cb.Experiment(cb.Instance(cb.Maximize(cb.Bernoulli(name="won")), arms=["A", "B"]))
            >>> experiment.ask(10).ravel().tolist()
            [5, 5]
        """
        n = checks.whole_number(n, "n", at_least=0)
        checks.within_limit("samples in a batch", n)
        if n == 0:
            return np.zeros(self.instance.weights_shape, np.int64)
        instance = as_seen(self.instance, self._results)
        learner = new_learner(instance, self._strategy, rows_to_steer_by(instance, self._results), self._seed)
        learner.memory = copy.deepcopy(self._rule_memory, {id(self.instance): self.instance})
        batch = next_batch(learner, self._floors, n)
        self._rule_after_ask = learner.memory
        return batch

    def status(self) -> Status:
        """Test the results so far. Once `stop` has been true it stays true, with the same answer.

        Examples:
            >>> import cbai_opt as cb
            >>> experiment = cb.Experiment(cb.Instance(cb.Maximize(cb.Bernoulli(name="won")), arms=["A", "B"]))
            >>> experiment.tell({"arm": ["A", "B"] * 30, "won": [1, 0] * 30})
            >>> status = experiment.status()
            >>> status.stop, status.best_arms
            (True, ('A',))
        """
        return self._status(holdups=())

    def _status(self, holdups: Sequence[str]) -> Status:
        """`holdups` are reasons not to stop that the results alone do not show."""
        strategy, blanks = self._strategy, self._results.blanks
        instance = as_seen(self.instance, self._results)
        look = look_past_blanks(instance, strategy, self._results, self._seed)
        test: RowTest = RecordedTest(instance, self._results.snapshot(), look.means, strategy.delta, strategy.expect)
        if instance.model == ASYMPTOTIC and strategy.is_proven:
            look, test = look_at_moments(look, instance, strategy, self._results)
        doubts = doubts_about(instance, self._results)
        holdups = [*holdups, *(doubt.text for doubt in doubts if doubt.holds_up)]
        counts = self._counts()
        broken = mismatch(instance, counts)
        reasons = reasons_to_go_on(instance, strategy, look, self._results, [*filter(None, [broken]), *holdups])
        if self._decision is None and not reasons:
            self._decision = look.answer
        answer = look.answer
        if self._decision is not None:
            answer, reasons = self._decision, []
            if not (look.passed and np.array_equal(look.answer, answer)):
                reasons = ["the decision was reached on earlier results, and it stands"]
            if broken:
                reasons.append(broken)

        guarantee = strategy.guarantee(instance)
        unbounded = np.isnan(instance._model.known_ends()).any(axis=0)
        if guarantee == "proven" and (doubts or np.isnan(blanks.values[:, unbounded]).any()):
            guarantee = "approximate"
        remedies = taken_from_data(instance) if guarantee == "approximate" else []
        dropped = metrics_with(instance, blanks, dropped=True)
        return Status(
            instance,
            stop=self._decision is not None,
            _answers=answer,
            evidence=look.evidence,
            threshold=look.threshold,
            guarantee=guarantee,
            assumptions=(*strategy.assumptions(instance), *dict.fromkeys(map(assumption_on_dropped, dropped))),
            delta=strategy.delta,
            threshold_name=strategy.threshold_name,
            counts=checks.frozen(counts),
            means=checks.frozen(look.means * instance._measures.signs + 0.0),
            bottleneck=look.bottleneck,
            doubts=(*(doubt.text for doubt in doubts if not doubt.holds_up), *remedies),
            _reasons=tuple(reasons),
            _forecast=partial(samples_remaining, look.learner) if look.bottleneck and look.can_forecast else None,
            _test=test,
            split_mismatch=None if broken is None else bool(broken),
        )

    def _counts(self) -> Integers:
        """The samples so far, in the weights' shape."""
        complete, blanks, cells = self._results.complete, self._results.blanks, self._floors.size
        counts = np.bincount(complete.cells, complete.repeats, cells)
        counts = counts + np.bincount(blanks.flat_arms, blanks.repeats, cells)
        return counts.astype(np.int64).reshape(self.instance.weights_shape)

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
        self.instance._model.check_savable()
        content = self.instance.to_dict()
        keys = ExperimentKeys(
            format=content["format"],
            instance=content,
            delta=self._strategy.delta,
            rule=self._strategy.rule if isinstance(self._strategy.rule, str) else "user",
            threshold=self._strategy.threshold_name,
            test=recorded_test(self._strategy.threshold_name),
            expect=self._strategy.expect,
            beta=None if self._strategy.beta == EVEN_BETA else self._strategy.beta,
            seed=self._seed,
            min_weights=self._floors.reshape(self.instance.weights_shape).tolist(),
            columns=[*self._format.arm_columns, self._format.task_column],
            caps=dict(self._format.caps),
            **keys_of_plan(self.instance),
            batch_ids=sorted(self._batch_ids),
            decision=None if self._decision is None else plain(self._decision),
            **keys_of_results(self._results),
        )
        self._files.write(path, keys)

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        rule: Rule | None = None,
        threshold: Threshold | None = None,
        question: Question | None = None,
    ) -> "Experiment":
        """An experiment as it was saved. It goes on exactly as the original would.

        Args:
            path: The file that `save` wrote.
            rule: The rule again, if it was your own.
            threshold: The threshold again, if it was your own.
            question: The question again, if it was your own subclass of `Question`.

        Examples:
            >>> import cbai_opt as cb
            >>> experiment = cb.Experiment(cb.Instance(cb.Maximize(cb.Bernoulli(name="won")), arms=["A", "B"]))
            >>> experiment.tell({"arm": ["A", "B"] * 30, "won": [1, 0] * 30})
            >>> experiment.save("experiment.json")
            >>> cb.Experiment.load("experiment.json").status().best_arms
            ('A',)
        """
        files = ExperimentFiles()
        keys = files.read(path)
        with inside(str(path)):
            for name, saved, given in (("rule", keys.rule, rule), ("threshold", keys.threshold, threshold)):
                if (saved == "user") != (given is not None):
                    raise InputError(f"it was saved with the {saved} {name}. Pass {name}= only for a 'user' one.")
            instance = from_dict(keys.instance, question=question)
            check_fit(keys, instance)
            restore_plan(keys, instance)
            experiment = cls(
                instance,
                delta=keys.delta,
                rule=rule or keys.rule,
                threshold=threshold or saved_threshold(keys),
                expect=keys.expect,
                beta=keys.beta,
                seed=keys.seed,
                min_weights=keys.min_weights,
            )
            experiment._decision = decision_from(keys, instance)
            experiment._results = results_from(keys, experiment.instance)
        experiment._format = BatchFormat(keys.columns[:-1], keys.columns[-1], keys.caps)
        experiment._batch_ids, experiment._files = set(keys.batch_ids), files
        return experiment
