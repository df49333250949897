"""The design in which one sample is an arm's result on an item that all the arms share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._checks import Floats
from .._errors import InputError
from .._instance import Instance
from .._metrics import Metric
from .._models.nonparametric.metrics import Nonparametric
from .grid import Grid
from .ranges import Span, oriented_ends

Ask = Callable[[Mapping[str, Metric]], Instance]  # Puts a question to a metric for each column.


@dataclass(frozen=True)
class SharedItems:
    """What an instance's design knows of its items.

    Attributes:
        grids: The results so far, for each task.
        spans: The known range of each column.
        total: The size of the benchmark, or None if the question is about items like these.
    """

    grids: Sequence[Grid]
    spans: Sequence[Span]
    total: int | None

    def ends(self, instance: Instance) -> Floats:
        return oriented_ends(instance._measures, self.spans)


def instance_on(
    ask: Ask, spans: Sequence[Span], boxes: Sequence[tuple[float, float]] | None = None, **points: Any
) -> Instance:
    """The question, put to non-parametric metrics.

    Args:
        ask: The question.
        spans: The known ranges.
        boxes: Ranges that are closed by what was observed. They are needed only with `points`.
        **points: The `samples` and `probabilities` of `Nonparametric`, if the instance is to have means.
    """
    if boxes is None:
        boxes = [(span.low, span.high) if span.is_closed else (0.0, 1.0) for span in spans]
    metrics = Nonparametric(ranges=boxes, names=[span.name for span in spans], **points)
    for span, metric in zip(spans, metrics, strict=True):
        metric.looks_binary, metric.stated_ends = span.looks_binary, span.stated_ends
        metric.estimated = not span.is_closed
    return ask({span.name: metric for span, metric in zip(spans, metrics, strict=True)})


def refuse_unused(**options: tuple[object, object]) -> None:
    """Refuse the options that are for independent samples. Each is given with its default."""
    for name, (given, default) in options.items():
        if given != default:
            raise InputError(f"{name} is {given!r:.60}, which is not for arms that share their items. Leave it out.")
