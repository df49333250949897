"""Names and columns which suggest that a row is not one observation of one arm."""

import re
from collections.abc import Iterator, Sequence

from .._report import notes as say
from .lazy.frame import first_rows
from .names import NULL_WORDS, folded
from .readers.source import Source
from .schema import Schema

_TOTALS = {"total", "totals", "grand total", "subtotal", "sum", "all", "overall", "average"}
_UNIT = re.compile(
    r"(user|visitor|customer|client|account|device|session|member|patient|subject|player|anonymous)(_?pseudo)?(_?id)?"
    r"|u?u?id"
)
_COUNT = re.compile(r"n|counts?|freq|frequency|weight|visitors|users|trials|(n|num)_(rows|users|visitors|obs)")


def notes_on_names(names: Sequence[str], what: str) -> Iterator[str]:
    """Arms, tasks or periods that are probably not what they seem."""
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


def notes_on_columns(source: Source, schema: Schema) -> Iterator[str]:
    """On columns outside the question. An option is suggested only where it would be taken."""
    if "item" in schema.keys:
        return
    used = set(map(folded, [*schema.key_columns, *schema.columns, *schema.spreads.values(), schema.size or ""]))
    keys = [folded(name) for name in source.header]
    for name, key in zip(map(str, source.header), keys, strict=True):
        if key in used or keys.count(key) > 1:
            continue
        word = re.sub(r"[ .-]", "_", key)
        if _COUNT.fullmatch(word) and schema.size is None:
            yield say.may_be_a_count(name)
        elif _UNIT.fullmatch(word) and first_rows(source).has_repeats(name):
            yield say.may_be_a_unit(name)
