"""The one order in which all arms take the items.

An item has a *place* in it. A *position* is what a test takes as one observation: an item, or all those of a unit.
A *slot* is one result of an arm: an item's place, and one of its epochs.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..._checks import Integers
from ..._errors import InputError
from .names import content_digest, digest, name_of_unit

_SEEDS = 2**31 - 1  # Every generator takes a positive number below this.


class Order:
    """Listed items, shuffled.

    Args:
        items: What `run` takes, by name.
        seed: Of the shuffle.
        epochs: How often an arm is run on each.
        unit: It gives an item's unit, if they have units. Those are then what is shuffled.

    Attributes:
        names: By place.
        items: Likewise.
        units: Likewise, if there are any.
        sizes: By position: its items, if there are units.
        length: The number of positions.
    """

    def __init__(self, items: Mapping[str, Any], seed: int, epochs: int, unit: Callable[[Any], Any] | None) -> None:
        self.seed, self.epochs = seed, epochs
        # Sorting first makes the order, and so the log, the same however the items were listed.
        self._sorted = {name: items[name] for name in sorted(items)}
        groups: dict[str, list[str]] = {}
        for name, item in self._sorted.items():
            groups.setdefault(name if unit is None else name_of_unit(unit, item, name), []).append(name)
        listed = list(groups)
        shuffled = [listed[index] for index in np.random.default_rng(seed).permutation(len(listed))]
        self.names = [name for own in shuffled for name in groups[own]]
        self.items, self.length = [items[name] for name in self.names], len(groups)
        self.units = None if unit is None else [own for own in shuffled for _ in groups[own]]
        self.sizes: Integers | None = None if unit is None else np.array([len(groups[own]) for own in shuffled])
        self._starts = None if self.sizes is None else [0, *self.sizes.cumsum().tolist()]
        self._places = {name: place for place, name in enumerate(self.names)}

    @property
    def total(self) -> int | None:
        """The number of items, if they have an end."""
        return len(self.names)

    def digest(self) -> str:
        """Of the items' names."""
        return digest(repr(list(self._sorted)))

    def content_digest(self) -> str:
        return content_digest(self._sorted.values())

    def slots(self, start: int, end: int) -> range:
        """Those of the positions from `start` up to `end`."""
        first, last = (start, end) if self._starts is None else (self._starts[start], self._starts[end])
        return range(first * self.epochs, last * self.epochs)

    def place_of(self, name: str, recorded: Any) -> int | None:
        """That of an item in a log, whose line may have recorded it."""
        return self._places.get(name)


class Seeds(Order):
    """Distinct random integers, which are made as they are needed. `length` is only a limit."""

    def __init__(self, seed: int, length: int) -> None:
        super().__init__({}, seed, 1, None)
        self.length, self._drawn = length, 0

    @property
    def total(self) -> None:
        return None

    def digest(self) -> str:
        return digest("seeds")

    def _draw_up_to(self, count: int) -> None:
        """A digest stays the same in every version of every library, as a log needs."""
        while len(self.names) < count:
            item, self._drawn = 1 + int(digest(f"{self.seed} {self._drawn}"), 16) % (_SEEDS - 1), self._drawn + 1
            if self._places.setdefault(str(item), len(self.names)) == len(self.names):
                self.names.append(str(item))
                self.items.append(item)

    def slots(self, start: int, end: int) -> range:
        self._draw_up_to(end)
        return range(start, end)

    def place_of(self, name: str, recorded: Any) -> int | None:
        if type(recorded) is int and recorded < self.length:
            self._draw_up_to(recorded + 1)
        return self._places.get(name)


def checked_unit(unit: Any) -> Callable[[Any], Any] | None:
    """A name stands for that key, or column, of an item."""
    if isinstance(unit, str):
        return lambda item: item[unit]
    if unit is not None and not callable(unit):
        raise InputError(f'unit is {unit!r:.60}. Give a function of an item, such as lambda item: item["document"].')
    return unit
