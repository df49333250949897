"""The keys of an instance file and of a saved experiment, and their types. The models check the numbers."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from .._claims import check_depth
from .._errors import InputError, choices

_NESTING = ("all", "any", "minimum", "maximum")


def _spelled(key: Any) -> str:
    return str(key).strip().lower()


def _only_numbers(value: Any) -> Any:
    """NumPy would take true for 1."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, bool | str | dict):
            raise ValueError(f"it holds {item!r:.40}, where a number belongs (no quotes, and a decimal point)")
        if isinstance(item, list) and not set(map(type, item)) <= {int, float}:
            pending += item
    return value


def _not_too_deep(claim: Any) -> Any:
    """Pydantic would take a deep claim for a cycle."""
    level, depth = [claim], 0
    while level:
        check_depth(depth)
        entries = [entry for table in level if isinstance(table, dict) for entry in table.items()]
        lists = [parts for key, parts in entries if _spelled(key) in _NESTING and isinstance(parts, list)]
        level, depth = [part for parts in lists for part in parts], depth + 1
    return claim


Numbers = Annotated[Any, BeforeValidator(_only_numbers)]
Name = Annotated[str, BeforeValidator(lambda name: str(name) if type(name) is int else name)]


class Keys(BaseModel):
    """A table of a file. Its keys may be in any letter case, and an unknown one is refused."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_in_any_case(cls, content: Any) -> Any:
        if not isinstance(content, dict):
            return content
        lowered = {_spelled(key): value for key, value in content.items()}
        if len(lowered) < len(content):
            raise ValueError("a key is given twice, in different letter case")
        unknown = [key for key in lowered if key not in cls.model_fields]
        if unknown:
            raise ValueError(f"the key {unknown[0]!r} is not known. {choices(unknown[0], cls.model_fields)[:-1]}")
        return lowered


class MetricKeys(Keys):
    """A metric, with the keys of every model."""

    name: Name | None = None
    tolerance: float = 0.0
    estimated: bool = False
    family: str | None = None
    mean: Numbers = None
    sd: Numbers = None
    shape: Numbers = None
    skew: Numbers = None
    coefficients: Numbers = None
    values: Numbers = None
    range: Numbers = None


class ObjectiveKeys(MetricKeys):
    """A metric with a goal."""

    goal: str = "maximize"


class ConstraintKeys(MetricKeys):
    """A limit, on a metric that it states itself or names."""

    quantile: float | None = None
    at_most: float | None = None
    at_least: float | None = None
    metric: Name | None = None
    baseline: Name | None = None
    times: float | None = None


class SummandKeys(Keys):
    """One arm's mean in a sum, and its coefficient. Or no arm, and a coefficient for each."""

    metric: Name
    arm: Name | None = None
    times: Numbers = 1.0


class ExpressionKeys(Keys):
    """An expression: the least or the greatest of others, or a sum plus a number."""

    minimum: list["ExpressionKeys"] | None = None
    maximum: list["ExpressionKeys"] | None = None
    sum: list[SummandKeys] | None = None
    plus: float | None = None


class ClaimKeys(Keys):
    """A claim: all or any of other claims, a sum with a bound, or a shape."""

    all: list["ClaimKeys"] | None = None
    any: list["ClaimKeys"] | None = None
    sum: list[SummandKeys] | None = None
    at_least: float | None = None
    above: float | None = None
    at_most: float | None = None
    below: float | None = None
    shape: str | None = None
    metric: Name | None = None
    at: Numbers = None
    slope: float | None = None
    negated: bool | None = None


class CandidateKeys(ExpressionKeys):
    """An expression of `BestOf`."""

    name: Name | None = None


def _as_a_list(given: Any) -> Any:
    return [given] if isinstance(given, dict) else given


_Claim = Annotated[ClaimKeys, BeforeValidator(_not_too_deep)]


class InstanceKeys(Keys):
    """The top level of an instance file."""

    format: int = 1
    model: str = "independent"
    sampling: str | None = None
    arms: list[Name] | None = None
    tasks: list[Name] | None = None
    available: Any = None
    sample_cost: Numbers = None
    features: Numbers = None
    covariance: Numbers = None
    probabilities: Numbers = None
    find: str | None = None
    count: int | None = None
    within: float | None = None
    fallback: str | None = None
    claims: dict[str, _Claim] | None = None
    candidates: list[Annotated[CandidateKeys, BeforeValidator(_not_too_deep)]] | None = None
    tolerance: float | None = None
    given: Annotated[list[_Claim], BeforeValidator(_as_a_list)] = []
    other_metrics: list[MetricKeys] = []
    actions: Numbers = None
    action_names: list[Name] | None = None
    functions: list[str] = []
    objective: ObjectiveKeys | None = None
    objectives: list[ObjectiveKeys] | None = None
    metrics: list[MetricKeys] | None = None
    constraints: list[ConstraintKeys] = []


Schema = TypeVar("Schema", bound=Keys)


def parse(schema: type[Schema], content: Any) -> Schema:
    """The content as the schema's keys, or an `InputError` that names the place of a fault."""
    try:
        return schema.model_validate(content)
    except ValidationError as errors:
        error = errors.errors()[0]
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error["loc"]).lstrip(".")
    if error["type"] == "missing":
        raise InputError(f"{place} is missing. Add it.")
    if isinstance(error.get("ctx", {}).get("error"), InputError):
        raise InputError(f"{place}: {error['ctx']['error']}")
    if error["type"] == "value_error":
        raise InputError(f"In {place or 'the top level'}, {error['ctx']['error']}.")
    wanted = "a table of keys" if error["type"] == "model_type" else error["msg"].removeprefix("Input should be ")
    hint = " In TOML, each constraint begins with [[constraints]]." if place == "constraints" else ""
    raise InputError(f"{place} is {error['input']!r:.60}. Give {wanted}.{hint}")
