"""The question of an evaluation: one that is named, as for a table, or a user's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..._errors import InputError
from ..._metrics import Metric
from ..._problem import Problem
from ..._questions.base import Question
from ..._tables.asking import Asked
from ..._tables.options import QuestionOptions


@dataclass(frozen=True)
class Asking:
    """A question about what `run` returns. With a question of one's `own`, `asked` holds only its guardrails."""

    arms: Sequence[str]
    asked: Asked | None
    own: Question | None = None

    @property
    def columns(self) -> list[str]:
        names = [] if self.own is None else [str(metric.name) for metric in self.own.metrics]
        if self.asked is not None:
            names += self.asked.columns
        return list(dict.fromkeys(names))

    def problem(self, metrics: Mapping[str, Metric]) -> Problem:
        named = None if self.asked is None else self.asked.problem(metrics, self.arms)
        if self.own is None:
            assert named is not None
            return named
        question = self.own._with(_stand_ins={metric: metrics[str(metric.name)] for metric in self.own.metrics})
        return Problem.of(question, named.constraints if named else (), sampling="per-arm", arms=self.arms)


def asking_of(find: str | Question, options: QuestionOptions, arms: Sequence[str]) -> Asking:
    def asked_for(name: str) -> Asked:
        return Asked.of({**options, "find": name}).spelled({}, options.get("tolerances")).among(arms, "arms")

    if not isinstance(find, Question):
        return Asking(arms, asked_for(find))
    unused = ["maximize", "minimize", "count", "within", "margin"]
    if not options.get("subject_to"):
        unused += ["control", "tolerances"]
    for option in unused:
        if options.get(option) is not None:
            raise InputError(f"find is a question of your own, so {option} has no use. State it in the question.")
    if any(getattr(metric, "name", None) is None for metric in find.metrics):
        raise InputError('A metric of the question has no name. Name each as run does: cb.Bernoulli(name="solved").')
    return Asking(arms, asked_for("feasible") if options.get("subject_to") else None, find)
