"""An experiment's results as the keys of its file, and back, with checks for damage."""

from typing import Any

import numpy as np

from .. import _checks as checks
from .._checks import Floats
from .._display import plain
from .._errors import InputError
from .._files.experiments import ExperimentKeys
from .._instance import Instance
from .._questions.inquiry import Answers
from .._tables.blanks import Blanks
from .observations import Observations, Results

_DAMAGED = "The file is damaged: restore it from a copy."
_PROVEN_TEST = "proven-2"  # What "proven" means today. Any change to its bets, weights or levels needs a new name.


def recorded_test(threshold: str) -> str:
    """The name that a file gives to this threshold's test, whatever the threshold may mean in a later version."""
    return _PROVEN_TEST if threshold == "proven" else threshold


def saved_threshold(keys: ExperimentKeys) -> str:
    """The threshold that goes on with a file's test. A change of test half way would spend delta twice."""
    if keys.test is None:
        return "proven-1" if keys.threshold == "proven" else keys.threshold
    if keys.test != recorded_test(keys.threshold):
        raise InputError(
            f"it began under the test {keys.test!r}, which this version does not have for the threshold "
            f"{keys.threshold!r}. Open it with the version of cbai_opt that saved it."
        )
    return keys.threshold


def keys_of_results(results: Results) -> dict[str, Any]:
    complete, blanks = results.complete, results.blanks
    return {
        "rows": complete.rows.tolist(),
        "repeats": complete.repeats.astype(np.int64).tolist(),
        "partial_rows": plain(np.column_stack([blanks.flat_arms, blanks.values])),
    }


def results_from(keys: ExperimentKeys, instance: Instance) -> Results:
    results, metrics = Results(instance), len(instance.metrics)
    if keys.repeats or keys.rows:
        rows, repeats = checks.array(keys.rows, "rows", (2,), "a table"), np.array(keys.repeats, float)
        if rows.shape != (len(repeats), 1 + metrics):
            raise InputError(f"rows has shape {rows.shape}, for {len(repeats)} repeats. {_DAMAGED}")
        _check_cells(instance, rows, "rows")
        checks.require(repeats > 0, repeats, "repeats", _DAMAGED)
        results.extend(Observations(rows, repeats))
    if keys.partial_rows:
        if instance._model.layout.width > 1 or any(len(row) != 1 + metrics for row in keys.partial_rows):
            raise InputError(f"partial_rows does not fit the instance. {_DAMAGED}")
        rows = np.array(keys.partial_rows, float)
        _check_cells(instance, rows, "partial_rows")
        flat_arms, values = rows[:, 0].astype(np.int64), rows[:, 1:]
        results.extend(blanks=Blanks(flat_arms, values, np.ones(metrics, np.bool_), np.ones(len(rows)), values))
    return results


def _check_cells(instance: Instance, rows: Floats, key: str) -> None:
    is_open = np.isin(rows[:, 0], np.flatnonzero(instance._design.open_cells))
    checks.require(is_open, rows[:, 0], f"The cell of {key}", _DAMAGED)


def decision_from(keys: ExperimentKeys, instance: Instance) -> Answers | None:
    if keys.decision is None:
        return None
    answers = [instance._inquiry.restored(saved) for saved in keys.decision]
    if len(answers) != len(instance.tasks) or None in answers:
        raise InputError(f"decision does not fit the instance. {_DAMAGED}")
    return instance._inquiry.gather(answers)


def keys_of_plan(instance: Instance) -> dict[str, Any]:
    """What a table's options said, and an instance's own file does not hold."""
    metrics = instance._measures.metrics
    is_stated = any(np.isfinite(metric.stated_ends).any() for metric in metrics)
    return {
        "looks_binary": [index for index, metric in enumerate(metrics) if metric.looks_binary],
        "stated_ends": plain([metric.stated_ends for metric in metrics]) if is_stated else [],
        "control": instance._control,
        "split": plain(instance._split),
        "most_arms": instance._inquiry.question._most_arms,
    }


def restore_plan(keys: ExperimentKeys, instance: Instance) -> None:
    """Give the instance what `keys_of_plan` took of it."""
    metrics = instance._measures.metrics
    for index in keys.looks_binary:
        metrics[index].looks_binary = True
    for metric, (low, high) in zip(metrics, keys.stated_ends, strict=False):
        metric.stated_ends = (-np.inf if low is None else low, np.inf if high is None else high)
    if keys.most_arms is not None:
        instance._amend_question(
            _most_arms=checks.whole_number(keys.most_arms, "most_arms", at_least=len(instance.arms))
        )
    if keys.control is not None:
        instance._name_control(keys.control)
    if keys.split is not None:
        split = checks.array(keys.split, "split", (2,), "[task][arm]")
        fits = split.shape == instance.weights_shape and np.array_equal(split > 0, instance.available)
        if not (fits and np.allclose(split.sum(axis=1), 1)):
            raise InputError(f"split does not fit the instance. {_DAMAGED}")
        instance._split = split


def check_fit(keys: ExperimentKeys, instance: Instance) -> None:
    """Refuse keys that cannot belong to this instance."""
    if len(keys.columns) < 2 or any(metric not in range(len(instance.metrics)) for metric in keys.looks_binary):
        raise InputError(f"columns or looks_binary does not fit the instance. {_DAMAGED}")
    if list(map(len, keys.stated_ends)) not in ([], [2] * len(instance.metrics)):
        raise InputError(f"stated_ends does not fit the instance. {_DAMAGED}")
