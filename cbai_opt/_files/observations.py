"""The log of a saved experiment, as its file holds it: its schema, and a list for each column."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from pydantic import Field

from .. import _checks as checks
from .._checks import Floats
from .._errors import InputError
from .._problem import Problem
from .._stopping.data.moments.central import CentralMoments
from .._tables.logs.log import no_observations
from .._tables.observations import Observations
from .._tables.periods import periods_of
from .._tables.readers.labels import Coded
from .._tables.schema import Schema
from .schema import Keys, parse

DAMAGED = "The file is damaged: restore it from a copy."


class _LabelKeys(Keys):
    codes: list[int]
    names: list[str]


class _ScatterKeys(Keys):
    second: list[list[list[float]]]
    third: list[list[list[list[float]]]]


class _LogKeys(Keys):
    arms: list[int]
    values: dict[str, list[float | None]]
    sizes: list[float] | None = None
    are_sums: list[bool] | None = None
    scatters: dict[str, _ScatterKeys] = Field(default_factory=dict)
    rounding: dict[str, float] = Field(default_factory=dict)
    labels: dict[str, _LabelKeys] = Field(default_factory=dict)
    others: dict[str, _LabelKeys] = Field(default_factory=dict)
    unlabelled: int = 0


def _with_infinities_as_text(value: Any) -> Any:
    """JSON has no infinity, and null already says that an end was not stated."""
    if isinstance(value, Mapping):
        return {key: _with_infinities_as_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_with_infinities_as_text, value))
    return str(value) if isinstance(value, float) and math.isinf(value) else value


def keys_of_schema(schema: Schema) -> Any:
    return _with_infinities_as_text(asdict(schema))


def _listed(values: Floats) -> list[float | None]:
    return list(np.where(np.isnan(values), None, values).tolist())  # type: ignore[call-overload]


def _keys_of_labels(labels: dict[str, Coded]) -> dict[str, Any]:
    return {name: {"codes": codes.tolist(), "names": list(names)} for name, (codes, names) in labels.items()}


def keys_of_observations(rows: Observations) -> dict[str, Any]:
    """Only those that are needed."""
    periods = {} if rows.periods is None else {"period": (rows.periods.codes, list(rows.periods.names))}
    optional = {
        "sizes": None if rows.sizes is None else rows.sizes.tolist(),
        "are_sums": None if rows.are_sums is None else rows.are_sums.tolist(),
        "scatters": {
            key: {"second": own.second.tolist(), "third": np.asarray(own.third).tolist()}
            for key, own in rows.scatters.items()
        },
        "rounding": rows.rounding,
        "labels": _keys_of_labels(rows.labels | periods),
        "others": _keys_of_labels(rows.others),
        "unlabelled": rows.unlabelled,
    }
    values = {name: _listed(own) for name, own in rows.values.items()}
    return {"arms": rows.flat_arms.tolist(), "values": values} | {key: own for key, own in optional.items() if own}


def _require(holds: Any, key: str) -> None:
    if not np.all(holds):
        raise InputError(f"log.{key} does not fit the experiment. {DAMAGED}")


def _labels_from(keys: dict[str, _LabelKeys], count: int, least: int, key: str) -> dict[str, Coded]:
    _require(
        [
            len(own.codes) == count and least <= min(own.codes) <= max(own.codes) < len(own.names)
            for own in keys.values()
        ],
        key,
    )
    return {name: (np.array(own.codes, np.int64), own.names) for name, own in keys.items()}


def _scatters_from(keys: _LogKeys, schema: Schema, sizes: Floats) -> dict[str, CentralMoments]:
    _require(keys.scatters.keys() == {each.key for each in schema.measures}, "scatters")
    found = {}
    for measure in schema.measures:
        own, width = keys.scatters[measure.key], len(measure.columns) + (measure.covariate is not None)
        second, third = (checks.array(each, "log.scatters", (3, 4), "moments") for each in (own.second, own.third))
        _require(second.shape == (len(sizes), width, width) and third.shape == (*second.shape, width), "scatters")
        found[measure.key] = CentralMoments(sizes, np.zeros(second.shape[:2]), second, third)
    return found


def observations_from(content: Any, schema: Schema, problem: Problem) -> Observations:
    keys = parse(_LogKeys, content)
    count = len(keys.arms)
    if count == 0:
        return no_observations(schema, problem)
    open_arms = set(np.flatnonzero(problem.available).tolist())
    _require(open_arms.issuperset(keys.arms), "arms")
    needed = schema.columns if schema.kind == "items" else [*schema.tested_columns, *schema.spreads.values()]
    _require(keys.values.keys() >= set(needed) and {count} == set(map(len, keys.values.values())), "values")
    _require(keys.sizes is None or (len(keys.sizes) == count and min(keys.sizes) > 0), "sizes")
    _require(keys.are_sums is None or len(keys.are_sums) == count, "are_sums")
    _require(keys.labels.keys() == schema.keys.keys() - {"arm", "task"}, "labels")
    labels, sizes = _labels_from(keys.labels, count, 0, "labels"), np.array(keys.sizes or np.ones(count))
    periods = labels.pop("period", None)
    return Observations(
        problem.arms,
        problem.tasks,
        np.array(keys.arms, np.int64),
        {name: np.array(own, float) for name, own in keys.values.items()},
        None if keys.sizes is None else sizes,
        None if keys.are_sums is None else np.array(keys.are_sums),
        _scatters_from(keys, schema, sizes) if keys.scatters else {},
        keys.rounding,
        labels,
        None if periods is None else periods_of(periods),
        _labels_from(keys.others, count, -1, "others"),
        keys.unlabelled,
    )
