"""What a question has to say: its answers at given means, and the claim that makes an answer correct."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

from .._claims import Claim
from .._metrics import Metric, Objective
from .scope import Means, Scope


class Question(ABC):
    """Subclass this to ask a question of your own, whose answers are too many to list in a `Which`.

    Set `metrics`, and write `answers` and `claim`. Inside them, `self.arms` is the names of the arms that the
    task at hand has, and `self.feasible(arm)` is the claim that an arm meets the instance's guardrails.

    Attributes:
        metrics: The metrics that the claims are about.
        tests: How many tests a stop must pay for, in one task, fixed before any data are seen. The number of
            distinct inequalities and terms in the negated claims of all the answers is always enough. If it is
            None, the stop uses a test that needs no count, and takes more samples.

    Examples:
        >>> import cbai_opt as cb
        >>> class Ranking(cb.Question):
        ...     def __init__(self, score):
        ...         self.score, self.metrics = score, [score]
        ...
        ...     def answers(self, means):
        ...         return [tuple(sorted(self.arms, key=means[self.score].get, reverse=True))]
        ...
        ...     def claim(self, order):
        ...         return cb.all_of(self.score[a] >= self.score[b] for a, b in zip(order, order[1:]))
        >>> cb.solve(cb.Instance(Ranking(cb.Gaussian([0.0, 2.0, 1.0])))).answers
        (('2', '3', '1'),)
    """

    metrics: Sequence[Metric] = ()
    tests: int | None = None

    _find: ClassVar[str] = "user"  # Its name in an instance file.
    _title: ClassVar[str] = "Answer"  # What a report calls the answer.
    _names_one_arm: ClassVar[bool] = False  # The answer is one arm, or none.
    _has_one_answer: ClassVar[bool] = False  # Unless there is a tie or a tolerance.
    _times_first_answer: ClassVar[bool] = False  # H* is for the first answer, and the others only serve a run.
    _prefers_no_answer: ClassVar[bool] = False  # All its answers are equally exact, so the easiest is shown.
    _tie_remedy: ClassVar[str] = "let the claims of the answers overlap there"
    _counts_partial_terms: ClassVar[bool] = False  # Its count of whole tests covers terms with choices still open.
    _has_simple_terms: ClassVar[bool] = False  # Under fixed limits, each term of every answer has a star's shape.
    _is_tolerant: bool = False  # It has a tolerance of its own, besides those of its objectives and limits.
    _stand_ins: Mapping[Metric, Metric] = {}
    _control: str | None = None  # The arm that is displaced only by one that is strictly better.
    _fallback: str | None = None  # The arm that is displaced by any other which is feasible, even by a worse one.
    _most_arms: int | None = None  # How many arms a task may come to have, if they join while the test runs.
    _scope: Scope

    @abstractmethod
    def answers(self, means: Means) -> Iterable[Any]:
        """The correct answers at these means, or at least one of them, the preferred one first.

        Args:
            means: `means[metric]` is a dict from each arm's name to its mean, and `means.satisfy(claim)` tests a claim.
        """

    @abstractmethod
    def claim(self, answer: Any) -> Claim:
        """The claim that holds exactly at the means for which this answer is correct.

        Args:
            answer: One of those that `answers` returns.
        """

    @cached_property
    def arms(self) -> tuple[str, ...]:
        """The names of the arms that the task at hand has."""
        return self._scope.arms

    def feasible(self, arm: str) -> Claim:
        """The claim that an arm meets every guardrail.

        Args:
            arm: The arm's name.

        Examples:
            >>> import cbai_opt as cb
            >>> class Passing(cb.Question):
            ...     def answers(self, means):
            ...         return [tuple(arm for arm in self.arms if means.satisfy(self.feasible(arm)))]
            ...
            ...     def claim(self, answer):
            ...         return cb.all_of(self.feasible(a) if a in answer else ~self.feasible(a) for a in self.arms)
            >>> cost = cb.Gaussian([0.2, 0.9, 0.4])
            >>> cb.Instance(Passing(), [cost <= 0.5]).selected
            (('1', '3'),)
        """
        return self._scope.feasible(arm)

    def acceptable(self, arm: str) -> Claim:
        """The claim that an arm meets every guardrail, or misses it by no more than its tolerance.

        Args:
            arm: The arm's name.

        Examples:
            >>> import cbai_opt as cb
            >>> class FirstWillDo(cb.Question):
            ...     def answers(self, means):
            ...         return [verdict for verdict in ("yes", "no") if means.satisfy(self.claim(verdict))]
            ...
            ...     def claim(self, verdict):
            ...         return self.acceptable("1") if verdict == "yes" else ~self.feasible("1")
            >>> limit = (cb.Gaussian([0.55, 0.9]) <= 0.5).with_tolerance(0.1)
            >>> cb.Instance(FirstWillDo(), [limit]).selected
            (('yes',),)
        """
        return self._scope.acceptable(arm)

    def selected(self, answer: Any) -> tuple[str, ...]:
        """An answer as names. A collection of arms is put in the arms' order.

        Args:
            answer: One of those that `answers` returns.

        Examples:
            >>> import cbai_opt as cb
            >>> cb.Instance(cb.Top(2, cb.Maximize(cb.Gaussian([1, 0, 2])))).selected
            (('1', '3'),)
        """
        if isinstance(answer, str) or not isinstance(answer, Iterable):
            return (str(answer),)
        names = [str(name) for name in answer]
        if set(names) <= self._scope.positions.keys():
            names.sort(key=self._scope.positions.__getitem__)
        return tuple(names)

    def _asked(self) -> Sequence[Objective | Metric]:
        """The metrics or, where they are objectives, those."""
        return self.metrics

    def _check(self, scope: Scope) -> None:  # noqa: B027
        """Refuse arms or guardrails that the question cannot be put to."""

    def _proof(self, answer: Any) -> Claim:
        """What a stop establishes: the claim, or one with fewer terms that implies it and is as easy."""
        return self.claim(answer)

    def _test_counts(self) -> tuple[int, int] | None:
        """How many rows, and how many whole terms, the levels must pay for. See docs/proofs.md."""
        return None if self.tests is None else (self.tests, self.tests)

    def _test_counts_as_arms_join(self) -> tuple[int, int] | None:
        """The same, for up to `_most_arms` arms."""
        return None

    def _has_whole_tests(self) -> bool:
        """Whether some term may have several rows."""
        return True

    def _in_words(self, objectives: Sequence[str]) -> str:
        """What is asked, given each objective in words."""
        return type(self).__name__

    def _answer_in_words(self, answer: Any) -> str:
        return str(answer)

    def _settings(self) -> dict[str, Any]:
        """Its own keys in an instance file."""
        return {}

    def _with(self, **attributes: Any) -> Self:
        """A copy. It works on a user's frozen dataclass too."""
        twin = copy.copy(self)
        vars(twin).update(attributes)
        return twin
