"""What may be wrong with units' ids. There are too many to collect, so the engine looks for the signs of it."""

import re
from functools import cache
from typing import Any

import narwhals as nw

from ..names import NULL_WORDS, WHOLE_FLOAT

_JOINING = "\u0300-\u036f\u1100-\u11ff\u3099\u309a"
_LAST_SPACE, _LAST_CAPITAL = 0x3000, 0x1E921


@cache
def _untidy_pattern() -> str:
    """For an id in lower case that only memory reads rightly.

    It has white space at an end, a character that NFC may join, or a capital that the engine could not lower; or it is
    a whole float.
    """
    spaces = "".join(filter(str.isspace, map(chr, range(_LAST_SPACE + 1))))
    capitals = "".join(letter for letter in map(chr, range(_LAST_CAPITAL + 1)) if letter != letter.lower())
    whole_float = re.sub(r"\((?!\?)", "(?:", WHOLE_FLOAT)  # Some engines warn of a group that captures.
    return f"^$|^[{spaces}]|[{spaces}]$|[{_JOINING}{capitals}]|{whole_float}"


def signs_of(ids: nw.Expr, are_text: bool) -> dict[str, nw.Expr]:
    """By name: whether an id shows each sign."""
    if not are_text:
        return {"is_blank": ids.is_null()}
    ids = ids.fill_null(NULL_WORDS[0])
    lowered = ids.str.to_lowercase()
    return {
        "is_blank": lowered.is_in(list(NULL_WORDS)),
        "is_untidy": lowered.str.contains(_untidy_pattern()),
        "has_capitals": ids != lowered,
    }


def twins_in(frame: Any, name: str) -> tuple[str, str] | None:
    """Two ids that differ only in letter case, if any do."""
    ids = nw.col(name)
    lowered = frame.select(first=ids, second=ids, lowered=ids.str.to_lowercase())
    ends = lowered.group_by("lowered").agg(nw.col("first").min(), nw.col("second").max())
    twins = ends.filter(nw.col("first") != nw.col("second")).select("first", "second").head(1).collect()
    return (min(twins.row(0)), max(twins.row(0))) if len(twins) else None
