"""Kernels: numerical functions that are interpreted for small work, and compiled by Numba for large work.

A kernel allocates nothing, and changes only the arrays that it is given. That lets machine code run without
reference counts, which would cost more than the arithmetic. Either way, a division by zero gives inf, as in NumPy.
"""

from .entry import TooMuchWork, entry_point, without_compiling
from .functions import compiled, dispatched, implement, inlined, interpreted_as

__all__ = [
    "TooMuchWork",
    "compiled",
    "dispatched",
    "entry_point",
    "implement",
    "inlined",
    "interpreted_as",
    "without_compiling",
]
