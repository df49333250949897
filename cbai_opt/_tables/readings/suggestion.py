"""What a trigger gives: another way to read the table, and why."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from ..opening import OpenTable


@dataclass(frozen=True, eq=False)
class Suggestion:
    """One change to how a table is read.

    Attributes:
        flags: What a user would type for it, under a name for each choice. Of two that make one choice, the later wins.
        cause: What the table shows, as a clause.
        column: The one that shows it. With --ignore for that, nothing is suggested.
        change: It may be made beside other changes.
        denial: What a user would type to say that it is not so, if there is something better than --ignore.
        compared: If it changes only the comparisons between arms: the columns on which it does.
    """

    flags: Mapping[str, str]
    cause: str
    column: str
    change: Callable[[OpenTable], OpenTable]
    denial: str | None = None
    compared: Collection[str] | None = None
