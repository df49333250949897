"""Rows that have the same codes."""

import numpy as np
import pyarrow as pa

from .._checks import Floats, Integers
from .readers.cells import encode

_MOST_KEYS = 2**62


def numbered(first: Integers, *others: Integers) -> Integers:
    """Each row's combination of codes, numbered from 0 in the order of first appearance. A code may be -1."""
    keys = first + 1
    for codes in others:
        width = int(codes.max(initial=0)) + 2
        if (int(keys.max(initial=0)) + 1) * width > _MOST_KEYS:
            keys = numbered(keys)
        keys = keys * width + codes + 1
    return np.asarray(encode(pa.array(keys)).indices, np.int64)


def first_rows(groups: Integers) -> Integers:
    """The first row of each of the groups that `numbered` gave."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))


def means_by(groups: Integers, size: int, values: Floats, weights: Floats | None = None) -> Floats:
    """The mean of each group's values, or NaN if it has none. Equal values give that very value."""
    means = np.full(size, np.nan)
    means[groups] = values
    errors = values - means[groups]
    if not errors.any():
        return means
    totals = np.bincount(groups, weights, size)
    weighted = errors if weights is None else errors * weights
    return means + np.bincount(groups, weighted, size) / np.where(totals > 0, totals, 1)
