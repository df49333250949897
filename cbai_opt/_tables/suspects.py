"""Names of arms, tasks and periods that may not be what they seem."""

from collections.abc import Iterator, Sequence

from .._report import notes as say
from .names import NULL_WORDS, folded

_TOTALS = {"total", "totals", "grand total", "subtotal", "sum", "all", "overall", "average"}


def notes_on_names(names: Sequence[str], what: str) -> Iterator[str]:
    first: dict[str, str] = {}
    twins = []
    for name in names:
        key = folded(name).rstrip(".:")
        if first.setdefault(key, name) != name:
            twins.append(say.kept_apart(what, first[key], name))
        elif key in _TOTALS:
            yield say.may_be_a_total(what, name)
        elif key in NULL_WORDS:
            yield say.may_be_unrecorded(what, name)
    yield from twins[:1]
