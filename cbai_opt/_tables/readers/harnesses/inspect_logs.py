"""The logs of Inspect, through its own reader and its own conversion of scores."""

import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .... import _checks as checks
from ...._errors import InputError, import_extra
from .runs import HarnessRun, Result

_TRUE_OR_FALSE = ("c", "i", "n", "yes", "no", "true", "false")


def _is_a_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


def _typed(value: Any, to_float: Callable[[Any], float]) -> Any:
    """Other text stays text, where Inspect would count it as 0."""
    if not isinstance(value, str):
        return value
    if value.lower() in _TRUE_OR_FALSE and (len(value) > 1 or value.isupper()):
        return bool(to_float(value))
    return to_float(value) if value == "P" or _is_a_number(value) else value


def _result_of(sample: Any, to_float: Callable[[Any], float], is_invalid: bool) -> Result:
    """Another prompt may change an item's input, and a shuffle of its choices its target, but not both."""
    text = sample.input if isinstance(sample.input, str) else " ".join(message.text for message in sample.input)
    marks, error = (text, str(sample.target or "")), "invalidated" if is_invalid else sample.error
    if is_invalid or not sample.scores:
        return Result(sample.id, sample.epoch, {}, marks, error or "not scored")
    usage = sample.model_usage.values()
    costs: list[Any] = [getattr(each, "total_cost", None) for each in usage]
    scores = {"total_time": sample.total_time, "total_tokens": sum(each.total_tokens for each in usage)}
    scores["total_cost"] = sum(costs) if costs and None not in costs else None
    for scorer, score in sample.scores.items():
        parts = score.value if isinstance(score.value, Mapping) else {None: score.value}
        scores |= {scorer if key is None else f"{scorer}_{key}": _typed(own, to_float) for key, own in parts.items()}
    return Result(sample.id, sample.epoch, scores, marks, error)


def _as_planned(log: Any, found: Mapping[tuple[Any, int], Result]) -> Iterator[Result]:
    """Quick samples finish first, and a data set may be sorted. So what a run has not done is blank.

    Only the end of a shuffled run is left out, since that says nothing of the items.
    """
    dataset, epochs = log.eval.dataset, log.eval.config.epochs or 1
    checks.within_limit("results (arms x items x metrics)", len(dataset.sample_ids or ()) * epochs)
    planned = [(item, epoch) for epoch in range(1, epochs + 1) for item in dataset.sample_ids or ()]
    planned = list(dict.fromkeys([*planned, *found]))
    while dataset.shuffled and len(planned) > 1 and planned[-1] not in found:
        planned.pop()
    return (found.get(key) or Result(*key, {}, error="not run") for key in planned)


def _settings(log: Any) -> dict[str, Any]:
    spec, plan = log.eval, " ".join(f"{step.solver}{step.params or ''}" for step in log.plan.steps)
    roles = {role: getattr(own, "model", own) for role, own in (spec.model_roles or {}).items()}
    limits = {key: value for key, value in spec.config.model_dump(exclude_none=True).items() if key.endswith("_limit")}
    settings = {"solver": plan, "task_version": spec.task_version, **spec.model_args, **roles, **limits}
    for config in (spec.model_generate_config, log.plan.config):
        settings |= config.model_dump(exclude_none=True)
    return settings


def read_inspect_log(path: Path) -> HarnessRun:
    reader, to_float = import_extra("inspect_ai.log", "inspect"), import_extra("inspect_ai.scorer", "inspect")
    name = str(path.absolute())  # Inspect would take some relative names for addresses.
    try:
        log, samples = reader.read_eval_log(name, header_only=True), reader.read_eval_log_sample_summaries(name)
        invalid = set()
        if getattr(log, "invalidated", False):
            whole = reader.read_eval_log_samples(name, all_samples_required=False)
            invalid = {(sample.id, sample.epoch) for sample in whole if sample.invalidation is not None}
    except Exception as error:  # Its reader has no class of its own.
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(
            f"{path} is an Inspect log that Inspect cannot read ({cause:.150}). If its run was killed, try "
            "`inspect log recover`. Otherwise copy it again, or move it away."
        ) from None
    if log.status == "success" and not samples:
        raise InputError(f"{path} is an Inspect log with no samples in it. Run it again without --no-log-samples.")
    convert = to_float.value_to_float()
    found = {(own.id, own.epoch): _result_of(own, convert, (own.id, own.epoch) in invalid) for own in samples}
    spec, ending = log.eval, None if log.status == "success" else f"has the status {log.status!r}"
    results = list(_as_planned(log, found)) or [Result("1", 1, {}, error="not run")]
    time = f"{spec.created} {log.status == 'success'} {len(samples):012}"
    return HarnessRun(path, spec.model, spec.task, time, results, _settings(log), spec.task_args, spec.task_id, ending)
