"""Functions that kernels call. They are only listed here: Numba hears of them when something is compiled."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from .interpreter import interpretable
from .work import Interpreted

Function = TypeVar("Function", bound=Callable[..., Any])

# Each `compiled` function as Python runs it, and as it was written, which is what Numba reads.
SOURCES: dict[Callable[..., Any], Callable[..., Any]] = {}
# The sources of the `inlined` functions.
INLINED: set[Callable[..., Any]] = set()
# Each `dispatched` function's implementations, by the class of the first argument.
IMPLEMENTATIONS: dict[Callable[..., Any], dict[type, Callable[..., Any]]] = {}

_TURNS_A_NUMPY_FORM = 5  # A few calls of NumPy take about as long.


def compiled(function: Function) -> Function:
    """Compiled into its callers, and still a plain function to Python."""
    interpreted = interpretable(function)
    SOURCES[interpreted] = function
    return cast(Function, interpreted)


def inlined(function: Function) -> Function:
    """`compiled`, and copied into each caller. It is for an innermost formula, whose call costs more than its sums."""
    INLINED.add(function)
    return compiled(function)


def interpreted_as(python_function: Callable[..., Any]) -> Callable[[Function], Function]:
    """Interpreted kernels call `python_function`, and machine code has the decorated function in its place.

    Most often the two do the same, one by NumPy and one in a loop. Or the second only gives Numba a type, for a
    branch that needs a Python object in its record.
    """

    @wraps(python_function)
    def counted(*arguments: Any) -> Any:
        Interpreted.turns += _TURNS_A_NUMPY_FORM
        return python_function(*arguments)

    def register(function: Function) -> Function:
        SOURCES[counted] = function
        return cast(Function, counted)

    return register


def dispatched(signature: Function) -> Function:
    """Declare a function that each model, or rule, implements. Its first argument's class chooses which."""
    by_class: dict[type, Callable[..., Any]] = {}

    @wraps(signature)
    def dispatch(first: Any, *rest: Any) -> Any:
        return by_class[type(first)](first, *rest)

    IMPLEMENTATIONS[dispatch] = by_class
    return cast(Function, dispatch)


def classes_in(value: Any) -> frozenset[type]:
    """The classes of a value and of all that it holds. Those of a call's arguments tell its model and its rule."""
    classes, waiting = set(), [value]
    for item in waiting:
        classes.add(type(item))
        if isinstance(item, tuple):
            waiting += item
    return frozenset(classes)


def implement(record_class: type, functions: dict[Callable[..., Any], Callable[..., Any]]) -> None:
    """Give one record's implementation of each `dispatched` function."""
    for signature, body in functions.items():
        IMPLEMENTATIONS[signature][record_class] = body if body in SOURCES else compiled(body)
