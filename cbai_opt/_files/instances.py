"""Instances from and to TOML or JSON files."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from .. import _checks as checks
from .._documents import PathLike, check_format, read_document, syntax_of, write_atomically
from .._errors import InputError, choices, inside
from .._instance import Instance, problem_of
from .._questions.base import Question
from .._report.content import FORMAT
from .examples import example_text
from .metrics import metrics_from
from .questions import constraints_from, question_from, stating_tables
from .schema import InstanceKeys, parse


def from_dict(content: Mapping[str, Any], *, question: Question | None = None) -> Instance:
    """An instance from the parsed content of an instance file.

    Args:
        content: The file's keys, as `Instance.to_dict` gives them.
        question: Your own subclass of `Question`, if the instance was saved with one.

    Examples:
        >>> import cbai_opt as cb
        >>> cb.from_dict({"format": 2, "find": "top", "count": 2, "objective": {"mean": [0.3, 0.1, 0.2]}}).selected
        (('1', '3'),)
    """
    content = dict(content) if isinstance(content, Mapping) else content
    check_format(content, FORMAT, "An instance")
    keys = parse(InstanceKeys, content)
    check_format({"format": keys.format}, FORMAT, "An instance")
    checks.within_limit("constraints", len(keys.constraints))
    tables = stating_tables(keys)
    metrics = metrics_from(keys, tables)
    design = {key: getattr(keys, key) for key in ("sampling", "arms", "tasks", "available", "sample_cost")}
    return Instance(question_from(keys, metrics, tables, question), constraints_from(keys, metrics, tables), **design)


def with_tolerances(instance: Instance, tolerances: Mapping[str, float]) -> Instance:
    """The instance, with new tolerances on some named metrics. Each goes to the metric's first use."""
    problem = problem_of(instance, may_share_items=True)
    measures, question = problem.measures, problem.question
    uses = measures.uses
    roles: list[Any] = [role for _, role in uses]
    for name, tolerance in tolerances.items():
        named = [use for use, (metric, _) in enumerate(uses) if measures.names[metric].casefold() == name.casefold()]
        if not named:
            known = dict.fromkeys(measures.names[metric] for metric, _ in uses)
            raise InputError(f"The tolerance is for {name!r}, which is no metric here. {choices(name, known)}")
        roles[named[0]] = replace(roles[named[0]], tolerance=checks.number(tolerance, "tolerance", at_least=0))
    objectives, constraints = roles[: len(measures.objectives)], roles[len(measures.objectives) :]
    if objectives:
        question = question._with(objectives=tuple(objectives))
    return Instance._of(problem.asking(question, constraints))


def load(path: PathLike, *, question: Question | None = None) -> Instance:
    """Read an instance from a file.

    Args:
        path: A .toml or .json file.
        question: Your own subclass of `Question`, if the instance was saved with one.

    Examples:
        >>> import cbai_opt as cb
        >>> cb.save(cb.example("cbai-easy"), "easy.toml")
        >>> cb.load("easy.toml").best_arms
        ('1',)
    """
    content = read_document(path)
    with inside(str(path)):
        return from_dict(content, question=question)


def save(instance: Instance, path: PathLike) -> None:
    """Write an instance to a file.

    Args:
        instance: The instance.
        path: A name that ends in .toml or .json.

    Examples:
        >>> import cbai_opt as cb
        >>> cb.save(cb.example("risk-gaussian"), "mine.toml")
        >>> cb.load("mine.toml").best_arms
        ('1', '1')
    """
    import tomli_w

    problem_of(instance).model.check_savable()
    content, is_json = instance.to_dict(), syntax_of(Path(path)) == "json"
    write_atomically(path, json.dumps(content, ensure_ascii=False) + "\n" if is_json else tomli_w.dumps(content))


def example(name: str) -> Instance:
    """A bundled instance.

    Args:
        name: One of those that `cbai-opt examples` lists.

    Examples:
        >>> import cbai_opt as cb
        >>> cb.example("risk-gaussian").best_arms
        ('1', '1')
    """
    return from_dict(tomllib.loads(example_text(name)))
