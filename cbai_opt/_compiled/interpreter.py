"""Kernels as Python runs them: with the arithmetic of machine code, and with loops that count their turns.

Python raises an error at 1.0 / 0.0 and at math.log(0.0), where machine code gives an infinity, and it has
its own `lgamma` and `hypot`, which round differently. NumPy's floats and the C library do as machine code does.
"""

import ctypes
import math
import sys
from collections.abc import Callable
from functools import update_wrapper
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from .work import counted_range

_C_LIBRARY = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
_OF_ONE_NUMBER = ("erf", "erfc", "exp", "expm1", "lgamma", "log", "log1p", "log2", "log10", "sqrt", "tanh")
_OF_TWO_NUMBERS = ("copysign", "hypot", "pow")


def _from_c(name: str, arity: int) -> Callable[..., np.float64]:
    prototype = ctypes.PYFUNCTYPE(ctypes.c_double, *[ctypes.c_double] * arity)
    function = prototype((name, _C_LIBRARY))
    return lambda *numbers: np.float64(function(*numbers))


_MATH = SimpleNamespace(**vars(math))
vars(_MATH).update({name: _from_c(name, 1) for name in _OF_ONE_NUMBER})
vars(_MATH).update({name: _from_c(name, 2) for name in _OF_TWO_NUMBERS})

# What these names mean in an interpreted kernel. The rest of its module keeps their usual meanings.
_STAND_INS = {"math": _MATH, "float": np.float64, "range": counted_range}
_PREFIX = "_interpreted_"


def with_numpy_floats(value: Any) -> Any:
    """The value, with a NumPy float for each Python float in it, however deep in tuples and records."""
    if type(value) is float:
        return np.float64(value)
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(with_numpy_floats, value))
    return value


def with_python_numbers(value: Any) -> Any:
    """A kernel's result as machine code returns it."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(with_python_numbers, value))
    return value


def _rewritten(code: CodeType) -> CodeType:
    constants = [_rewritten(item) if isinstance(item, CodeType) else with_numpy_floats(item) for item in code.co_consts]
    names = [_PREFIX + name if name in _STAND_INS else name for name in code.co_names]
    return code.replace(co_consts=tuple(constants), co_names=tuple(names))


def interpretable(function: Any) -> Callable[..., Any]:
    """The same function, but its floats are NumPy's, its `math` is the C library, and its `range` counts."""
    function.__globals__.update({_PREFIX + name: stand_in for name, stand_in in _STAND_INS.items()})
    code = _rewritten(function.__code__)
    copy = FunctionType(code, function.__globals__, None, function.__defaults__, function.__closure__)
    return update_wrapper(copy, function)
