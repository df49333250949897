"""A digest of all that goes into an entry point's machine code, and of nothing else.

It follows the names in the bytecode to other kernels and to constants, in whatever file. So a change to a
comment, to plain Python or to another model leaves cached code in use, and any other change does not.
"""

import hashlib
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from .functions import IMPLEMENTATIONS, SOURCES, classes_in

_LIBRARIES = ("math", "numpy")


def fingerprint(function: Callable[..., Any], arguments: tuple[Any, ...]) -> str:
    """The digest of the function, with the implementations that these arguments can choose."""
    walk = _Walk(classes_in(arguments))
    return hashlib.sha256(repr(walk.function(function)).encode()).hexdigest()


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


class _Walk:
    """Describes functions as nested lists of plain values."""

    def __init__(self, classes: frozenset[type]) -> None:
        self._classes = classes
        self._numbers: dict[Any, int] = {}  # A function that was met before is described by its number.

    def function(self, function: Any) -> Any:
        if function in self._numbers:
            return self._numbers[function]
        self._numbers[function] = len(self._numbers)
        names = list(_names_in(function.__code__))
        enclosed = tuple(cell.cell_contents for cell in function.__closure__ or ())
        own = self._value((function.__code__, function.__defaults__, enclosed), names)
        return [function.__module__, function.__qualname__, own, self._members(function.__globals__, names)]

    def _module(self, module: ModuleType, names: list[str]) -> Any:
        """What may be read as `module.name`. A library's members are known by its version."""
        if module.__name__.partition(".")[0] in _LIBRARIES:
            return module.__name__
        members = vars(module)
        # A name is not followed twice, since modules may import each other.
        return [
            (name, self._value(members[name], [other for other in names if other != name]))
            for name in names
            if name in members
        ]

    def _members(self, namespace: dict[str, Any], names: list[str]) -> Any:
        return [(name, self._value(namespace[name], names)) for name in names if name in namespace]

    def _value(self, value: Any, names: list[str]) -> Any:
        if isinstance(value, FunctionType) and value in SOURCES:
            return self.function(SOURCES[value])
        if isinstance(value, FunctionType) and value in IMPLEMENTATIONS:
            chosen = [(repr(cls), body) for cls, body in IMPLEMENTATIONS[value].items() if cls in self._classes]
            return self._value(tuple(sorted(chosen, key=lambda pair: pair[0])), names)
        if isinstance(value, ModuleType):
            return self._module(value, names)
        if isinstance(value, CodeType):
            return [value.co_code, value.co_argcount, value.co_names, self._value(value.co_consts, names)]
        if isinstance(value, tuple):
            return [repr(type(value)), getattr(value, "_fields", ()), [self._value(item, names) for item in value]]
        if isinstance(value, np.ndarray):
            return [value.dtype.str, value.shape, value.tobytes()]
        if isinstance(value, frozenset):
            return sorted(map(repr, value))
        if callable(value):  # From a library, or a class. Its repr may hold an address.
            return [getattr(value, name, None) for name in ("__module__", "__name__", "_fields")]
        return repr(value)
