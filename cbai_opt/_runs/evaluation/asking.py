"""The question of an evaluation: one that is named, as for a table, or a user's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..._errors import InputError
from ..._instance import Instance
from ..._metrics import Metric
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

    def check_per_cents(self, least: Mapping[str, float]) -> None:
        if self.asked is not None:
            self.asked.check_per_cents(least)

    def instance(self, metrics: Mapping[str, Metric]) -> Instance:
        named = None if self.asked is None else self.asked.instance(metrics, self.arms)
        if self.own is None:
            assert named is not None
            return named
        question = self.own._with(_stand_ins={metric: metrics[str(metric.name)] for metric in self.own.metrics})
        return Instance(question, named.constraints if named else (), sampling="per-arm", arms=self.arms)


def asking_of(find: str | Question, options: QuestionOptions, arms: Sequence[str]) -> Asking:
    def asked_for(name: str) -> Asked:
        return Asked.of(replace(options, find=name)).spelled({}, options.tolerances).among(arms, "arms")

    if not isinstance(find, Question):
        return Asking(arms, asked_for(find))
    unused = ["maximize", "minimize", "count", "within", "margin"]
    if not options.subject_to:
        unused += ["control", "tolerances"]
    for option in unused:
        if getattr(options, option) is not None:
            raise InputError(f"find is a question of your own, so {option} has no use. State it in the question.")
    if any(getattr(metric, "name", None) is None for metric in find.metrics):
        raise InputError('A metric of the question has no name. Name each as run does: cb.Bernoulli(name="solved").')
    return Asking(arms, asked_for("feasible") if options.subject_to else None, find)
