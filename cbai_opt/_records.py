"""Named tuples that carry arrays and settings into kernels."""

from typing import TypeVar

RecordClass = TypeVar("RecordClass", bound=type)

RECORDS: list[type] = []


def record(tuple_class: RecordClass) -> RecordClass:
    """Mark a NamedTuple that Python builds and kernels read.

    Its fields are numbers, arrays and other records. If it holds any other object, such as a Python function,
    every call that it takes part in is interpreted.

    The work of a call is judged by the numbers in its arrays, and a large one is compiled at once. A record for
    which they mislead has a method `expected_turns()`: the turns of a loop that it adds to a call.
    """
    RECORDS.append(tuple_class)
    return tuple_class
