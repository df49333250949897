"""An engine compares text by its own rules. Where they could matter, it is asked what they are."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw

_PROBED_ROWS = 1_000


def ignores_case(frame: Any, names: Sequence[str]) -> bool:
    """Whether the engine takes A and a for one label in any of these columns, as it does under NOCASE."""
    types = frame.collect_schema()
    texts = {name: nw.col(name) for name in names if types[name] == nw.String}
    if not texts:
        return False
    caseless = {
        name: nw.when((text == text.str.to_lowercase()) & (text == text.str.to_uppercase())).then(text)
        for name, text in texts.items()
    }
    found = frame.head(_PROBED_ROWS).select(**caseless).unique().collect()
    # An engine may know the case of no letters but these.
    letters = (letter for name in texts for text in found[name].drop_nulls() for letter in text if letter.isascii())
    return any(map(str.isalpha, letters))


def in_engine_order(frame: Any, name: str) -> list[Any]:
    """The distinct values of a column, from the least to the greatest."""
    return list(frame.select(name).drop_nulls().unique().sort(name).collect()[name].to_list())
