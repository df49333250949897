"""The kind of an instance's bound, for the command line."""

from .._instance import Instance, problem_of
from .._report import bound


def bound_kind(instance: Instance) -> bound.BoundKind:
    return bound.bound_kind(problem_of(instance, may_share_items=True))
