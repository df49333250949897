"""The order in which a log's items were run, and the calls that are missing from it."""

import re
from collections.abc import Sequence

import numpy as np

from ..._checks import Flags, Integers
from ..observations import Observations
from ..readers.source import Source
from ..schema import Schema

POSITION = "cbai_position"  # In the log of `evaluate`: an item's place in the random order.
UNIT = "cbai_unit"  # Likewise: the unit that an item was drawn with.
NOISY = "cbai_noisy_"  # Likewise, before the name of a metric that differed when a call was run again.
_DIGEST = re.compile(r"[0-9a-f]{16}")


def columns_of_evaluate(source: Source, schema: Schema) -> list[str]:
    """Those that would show the log to be one that `evaluate` wrote, if it has them."""
    found = [name for name in ("seed", "benchmark", POSITION) if name in source.other_columns(schema.columns)]
    has_its_keys = schema.keys == {"arm": ["arm"], "item": ["item"]} | ({"unit": [UNIT]} if source.has(UNIT) else {})
    return found if has_its_keys and found[:2] == ["seed", "benchmark"] else []


def is_of_evaluate(rows: Observations) -> bool:
    """Whether every row is from the one random order that a seed and a digest of the items fix."""
    if not len(rows) or not {"seed", "benchmark"} <= rows.others.keys():
        return False
    (seeds, _), (digests, names) = rows.others["seed"], rows.others["benchmark"]
    is_one_order = all(codes.min() == codes.max() >= 0 for codes in (seeds, digests))
    return is_one_order and _DIGEST.fullmatch(names[digests[0]]) is not None


def recorded_positions(rows: Observations) -> Integers | None:
    """Each row's place as `evaluate` recorded it, which holds however the rows were sorted since."""
    codes, names = rows.others.get(POSITION, (np.array([-1]), []))
    if codes.min(initial=0) < 0 or not all(name.isdecimal() and len(name) < 16 for name in names):
        return None
    return np.array(list(map(int, names)))[codes]


def orders_of(arms: Integers, items: Integers, has_repeats: bool) -> list[Integers]:
    """For each arm that has rows, its distinct items in the order in which it did them."""
    by_arm = np.argsort(arms.astype(np.min_scalar_type(arms.max(initial=0))), kind="stable")  # Short keys sort fast.
    sizes = np.bincount(arms)
    own_items = np.split(items[by_arm], sizes[sizes > 0].cumsum()[:-1])
    return [own[np.sort(np.unique(own, return_index=True)[1])] if has_repeats else own for own in own_items]


def shared_order(orders: Sequence[Integers], count: int) -> Integers:
    """Each item's place in the order that the arms share, which is the latest that any of them gives it.

    The order of the rows will not do. With a file for each arm, it would put the first arm's crashed calls last.
    """
    latest = np.zeros(count, np.int64)
    for order in orders:
        latest[order] = np.maximum(latest[order], np.arange(len(order)))
    return latest.argsort(kind="stable").argsort()


def lost_calls(orders: Sequence[Integers], has: Flags) -> Flags:
    """[arm, item]: what an arm lacks, though some arm did it before an item that this one has."""
    lost, covered = np.zeros_like(has), np.zeros(0, np.int64)
    lacking = np.flatnonzero(has.any(axis=1) & ~has.all(axis=1))
    for order in sorted(orders, key=len, reverse=True):
        if not np.array_equal(order, covered[: len(order)]):  # As a rule all the orders begin one longest.
            own, covered = has[np.ix_(lacking, order)], order
            has_a_later = np.logical_or.accumulate(own[:, ::-1], axis=1)[:, ::-1]
            lost[np.ix_(lacking, order)] |= has_a_later & ~own
    return lost
