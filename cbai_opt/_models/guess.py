"""A cheap first guess at the optimal counts, which starts the solvers and scales the programs."""

import numpy as np

from .._checks import Floats
from .._terms.interface import Terms
from .alternatives import equal_counts, open_alternatives
from .interface import Kernel


def rough_counts(kernel: Kernel, terms: Terms) -> Floats:
    """For each cell, the equal split's count for the hardest term that it serves. In a tie they are infinite."""
    equal = equal_counts(kernel)
    table = open_alternatives(kernel, equal, terms)
    if not (table.glr > 0).all():
        return np.full(equal.size, np.inf)
    counts, serves = np.zeros(equal.size), table.divergences > 0
    np.maximum.at(counts, table.cells[serves], 1 / table.glr[table.owners[serves]])
    return counts


def first_guess(kernel: Kernel, terms: Terms) -> Floats:
    """As `rough_counts`, but positive in every open cell. No term may be tied."""
    counts = rough_counts(kernel, terms)
    return np.maximum(counts, equal_counts(kernel) * (counts[counts > 0].min() if counts.any() else 1.0))
