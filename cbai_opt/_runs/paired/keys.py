"""Whether rows that look like repeats are really other items, or other arms."""

from dataclasses import replace

import numpy as np

from ..._checks import Flags
from ..._errors import flag
from ..._questions.inquiry import Selected
from ..._sampling.race import Race
from ..._tables.items.log import ItemLog
from ..._tables.items.repeats import item_counts, telling_apart

_MOST_VALUES = 200  # Of a column, for each to be judged alone.


def _answer_within(log: ItemLog, chosen: Flags, delta: float) -> Selected | None:
    """What some of the rows would stop on by themselves: exactly if they are a whole benchmark."""
    rows, recipe = log.rows.only(chosen), log.recipe
    # This can only hold a stop up, so here it does no harm to take the numerals 0 and 1 for Booleans.
    is_binary = {name: span.binary for name, span in log.ranges.items()}
    rows = replace(rows, columns={name: replace(own, boolean=is_binary[name]) for name, own in rows.columns.items()})
    is_whole = recipe.epochs is None and item_counts(rows) == {recipe.total_items}
    part = ItemLog(rows, replace(recipe, total_items=recipe.total_items if is_whole else None, epochs=None))
    has_values = all(not np.isnan(values).all() for values in rows.values.values())
    if not (has_values and np.array_equal(part.counts > 0, log.counts > 0)):
        return None
    instance, items = part.as_recorded()
    ruling = Race(instance, items.grids, items.ends(instance), items.total, delta, len(chosen)).look()
    return instance._inquiry.selected(ruling.answer) if ruling.passed else None


def _remedy(log: ItemLog, column: str) -> str:
    as_item, as_arm = (
        " ".join(flag(f"--{key}", c) for c in (*log.recipe.keys[key], column)) for key in ("item", "arm")
    )
    return f"give {as_item} if it is part of the item, or {as_arm} if of the arm, or keep the rows of one value"


def doubts_on_keys(log: ItemLog, delta: float) -> list[str]:
    """A holdup that names a column which tells the repeats apart, and shows that they are none."""
    total, columns = log.recipe.total_items, telling_apart(log.rows)
    for name, (codes, _) in columns.items():
        if total not in item_counts(log.rows) and total in item_counts(log.rows, codes):
            return [f"the log has its {total:,} items only if {name} is part of their key: {_remedy(log, name)}"]
    for name, (codes, values) in columns.items():
        first_with: dict[Selected, str] = {}
        for code, value in enumerate(values if len(values) <= _MOST_VALUES else ()):
            if (codes == code).any() and (answer := _answer_within(log, codes == code, delta)) is not None:
                first_with.setdefault(answer, value)
            if len(first_with) > 1:
                one, other = first_with.values()
                return [
                    f'{name} tells an arm\'s repeats of an item apart, and its values "{one}" and "{other}" stop on '
                    f"different answers: {_remedy(log, name)}"
                ]
    return []
