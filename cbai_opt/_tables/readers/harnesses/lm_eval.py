"""The logs of lm-evaluation-harness: a file of samples for each task, and a file of results beside them."""

import glob
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...._errors import InputError
from ..files import File
from ..json_lines import records_of
from .runs import HarnessRun, Result

_TIME = r"_(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(?:\.\d+)?)"
_SAMPLES = re.compile(rf"samples_(.+?)(?:{_TIME})?\.jsonl")
_RESULTS = re.compile(rf".+{_TIME}\.json")
_WHOLE = re.compile(r"(\d{1,18})(\.0)?")
_NO_SCORES = ("doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics")
# The harness writes these as 0.0 and 1.0, and defines each as the share of the documents that are right.
_TRUE_OR_FALSE = re.compile(r"acc(_norm|_bytes|_mutual_info)?|exact_match|em|math_verify|pass(@|_at_)1")
_RENAMED = {"perplexity": "log_likelihood"}  # That is what a sample holds under it, and more of it is better.


def is_file_of_samples(path: Path, head: bytes) -> bool:
    """An empty one is known by the time in its name."""
    match = _SAMPLES.fullmatch(path.name)
    return match is not None and (b'"doc_id"' in head if head.strip() else match[2] is not None)


def is_file_of_results(path: Path, head: bytes) -> bool:
    return _RESULTS.fullmatch(path.name) is not None and re.match(rb'\{\s*"results"', head) is not None


def samples_beside(results: Path) -> list[Path]:
    time = _RESULTS.sub(r"\1", results.name)
    return sorted(results.parent.glob(f"samples_*_{glob.escape(time)}.jsonl"))


def _results_beside(path: Path, time: str | None) -> Mapping[str, Any]:
    """Empty if there is no such file."""
    found = next(path.parent.glob(f"*_{glob.escape(time)}.json"), None) if time else None
    if found is None:
        return {}
    file = File(str(found), found)
    with file.open() as stream:
        try:
            return dict(json.load(stream))
        except (ValueError, TypeError, RecursionError) as error:
            raise file.damage(error) from None


def _settings(results: Mapping[str, Any], task: str) -> dict[str, Any]:
    config, settings = results.get("config") or {}, {"num_fewshot": (results.get("n-shot") or {}).get(task)}
    for arguments in (config.get("model_args") or {}, config.get("gen_kwargs") or {}):
        if isinstance(arguments, str):
            arguments = dict(part.partition("=")[::2] for part in arguments.split(","))
        settings |= arguments
    return settings | {key: results.get(key) for key in ("system_instruction", "chat_template_sha")}


def _scores_in(record: Mapping[str, Any]) -> dict[str, Any]:
    """A metric such as BLEU holds the parts of a sum over all documents, and is no mean of theirs."""
    scores = {}
    for name, value in record.items():
        if name in _NO_SCORES or name.endswith("_hash"):
            continue
        is_a_flag = _TRUE_OR_FALSE.fullmatch(name) and value in (0, 1)
        scores[_RENAMED.get(name, name)] = bool(value) if is_a_flag else value
    return scores


def read_lm_eval_samples(path: Path) -> HarnessRun:
    """A document has a line for each filter. If those are several, a score's name has its filter after a comma."""
    match = _SAMPLES.fullmatch(path.name)
    assert match is not None
    task, time = match.groups()
    by_filter: dict[Any, dict[int, dict[str, Any]]] = {}
    contents = {}
    for number, record in records_of(File(str(path), path)):
        typed, own = _WHOLE.fullmatch(str(record.get("doc_id"))), by_filter.setdefault(str(record.get("filter")), {})
        if typed is None:
            raise InputError(f"{path}, line {number}, has no whole number as its doc_id. Mend or remove that line.")
        if (document := int(typed[1])) in own:
            raise InputError(
                f"{path}, line {number}, repeats an earlier doc_id, and no filter tells them apart. Remove that line, "
                "or run a newer lm-evaluation-harness, which writes each line's filter."
            )
        own[document], contents[document] = _scores_in(record), str(record.get("doc_hash", ""))
    results = _results_beside(path, time)
    counted = ((results.get("n-samples") or {}).get(task) or {}).get("effective") or 1
    if len(contents) < counted:
        raise InputError(
            f"{path} has {len(contents):,} documents, where {counted:,} or more are due, so it was cut short. "
            "Copy it again, or run that task again."
        )

    def result_of(document: int) -> Result:
        scores = {
            name if len(by_filter) == 1 else f"{name},{its_filter}": value
            for its_filter, own in by_filter.items()
            for name, value in own.get(document, {}).items()
        }
        return Result(document, 1, scores, (contents[document],))

    model = str(results.get("model_name") or path.absolute().parent.name)
    return HarnessRun(path, model, task, time or "", list(map(result_of, sorted(contents))), _settings(results, task))
