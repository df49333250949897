"""Limits and tolerances on a share that look like per cents."""

from .._errors import flag
from .._metrics import Constraint, Objective
from .._problem import Problem


def slips(problem: Problem) -> list[str]:
    """What is wrong with each, and its remedy. A share is a quantile's chance, or a column that keeps to 0 to 1."""
    measures, found = problem.measures, []
    within = problem.question._settings().get("within", 0.0)
    for index, role in measures.uses:
        name, own, tolerance = measures.names[index], problem.ranges[index], role.tolerance
        if index in measures.quantiles:
            if tolerance >= 1:
                found.append(
                    f"the tolerance of {tolerance:g} on a percentile of {name} is a share of the rows, so it "
                    f"accepts any arm: for {tolerance:g}%, write {tolerance / 100:g}"
                )
        elif own.looks_binary or own.stated_ends == (0, 1):
            share = f"{name} holds only 0 and 1" if own.looks_binary else f"{name} lies from 0 to 1"
            otherwise = f"or state {'its' if own.looks_binary else 'a wider'} range"
            otherwise += f" ({flag('--range', name, 'LOW:HIGH')})"
            if isinstance(role, Constraint) and role.baseline is None and not 0 <= (limit := role.limit) <= 1:
                per_cent = f"for {limit:g}%, write {limit / 100:g}" if 1 < limit <= 100 else "give a limit from 0 to 1"
                found.append(f"{share}, and its limit is {limit:g}: {per_cent}, {otherwise}")
            if isinstance(role, Constraint) and role.baseline is not None and (size := abs(role.limit)) >= 1:
                found.append(
                    f'{share}, and its limit or margin is {size:g} away from "{role.baseline}": '
                    f"write {size:g}% for a share of that arm's mean, or {size / 100:g} for points, {otherwise}"
                )
            if isinstance(role, Objective) and within >= 1:
                found.append(
                    f"{share}, so every arm is within {within:g} of the best: "
                    f"for {within:g}%, write --within {within / 100:g}, {otherwise}"
                )
            if tolerance >= 1:
                found.append(
                    f"{share}, so a tolerance of {tolerance:g} accepts any arm: "
                    f"for {tolerance:g}%, write {flag('--tolerance', name, f'{tolerance / 100:g}')}, {otherwise}"
                )
    return found
