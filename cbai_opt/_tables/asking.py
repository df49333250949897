"""The question that a table's options ask. It knows columns only by name, so it serves any model and any source."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from numpy.typing import ArrayLike

from .. import _checks as checks
from .._checks import Floats
from .._errors import InputError, choices, one_of
from .._metrics import Constraint, Maximize, Metric, Minimize, Objective
from .._problem import Problem
from .._questions.base import Question
from .._questions.catalogue import CATALOGUE, question_named
from .._report.notes import relative_limit
from .columns import by_name
from .names import arm_named
from .options import ADAPTIVE, QuestionOptions
from .shapes import TypedShape, parse_shape
from .split import planned_split
from .statements import Statement, margin_statement, parse_statement


class Goal(NamedTuple):
    """An objective, on a column."""

    column: str
    maximizes: bool
    tolerance: float = 0.0


@dataclass(frozen=True)
class Asked:
    """A question about named columns.

    Make one with `of`. Then `spelled` gives it the table's own names and the tolerances, `among` finds its control,
    and `problem` puts it to a metric for each column.
    """

    find: str
    count: int | None
    within: float | None
    goals: tuple[Goal, ...]
    statements: tuple[Statement, ...]  # A margin is the last of them.
    control: str | None
    split: Mapping[str, float | str] | str | None
    most_arms: int | None = None
    shapes: tuple[TypedShape, ...] = ()
    own: Question | None = None  # A question that was built in Python, in place of `find` and the goals.
    own_columns: tuple[str, ...] = ()  # One for each of its metrics.

    @classmethod
    def of(cls, options: QuestionOptions) -> Self:
        """What the options ask, checked as far as that can be done without the table."""
        own = _own_question(options)
        find = one_of(options.get("find", "best"), CATALOGUE, "find") if own is None else own._find
        goals = [Goal(str(column), True) for column in listed(options.get("maximize"))]
        goals += [Goal(str(column), False) for column in listed(options.get("minimize"))]
        if find == "best" and len(goals) != 1:
            other = "'pareto' for several objectives" if goals else "'feasible' or 'any' for no objective"
            raise InputError(
                f"Name the objective's column with exactly one of maximize and minimize, or set find to {other}."
            )
        texts = listed(options.get("subject_to"))
        checks.within_limit("constraints", len(texts) + len(goals) - 1)
        statements = [parse_statement(text) for text in texts]
        if options.get("margin") is not None:
            if len(goals) != 1:
                raise InputError(
                    f"A margin is on the one objective, and this question has {len(goals)}. "
                    'Write it as a limit, as in "bought >= control + 0.005".'
                )
            statements.append(margin_statement(options.get("margin"), goals[0].column, goals[0].maximizes))
        for statement in statements:
            if statement.times is not None and options.get("control") is None:
                raise InputError(
                    f"{statement.source} is relative to the control, and no arm is named as that. "
                    "Name it with --control ARM (control= in Python)."
                )
        control = None if options.get("control") is None else str(options.get("control"))
        asked = cls(
            find,
            options.get("count"),
            options.get("within"),
            tuple(goals),
            tuple(statements),
            control,
            options.get("split"),
            own=own,
            own_columns=() if own is None else tuple(str(metric.name) for metric in own.metrics),
        )
        if asked.allows_a_worse_arm and find != "best":
            raise InputError(
                f"margin is {options.get('margin')!r}, and only the best arm takes a negative one. Leave out find, or "
                'write a limit, as in "bought >= control - 1%".'
            )
        asked._question_on({column: Metric() for column in asked.columns})
        if not asked.columns:
            raise InputError(f'find is {find!r}, which needs a limit. Give one, as in --subject-to "cost <= 0.5".')
        return replace(asked, shapes=tuple(parse_shape(text, asked.averaged) for text in listed(options.get("given"))))

    @property
    def columns(self) -> list[str]:
        """The distinct columns of the question, those of its objectives first."""
        return self._columns_with(self.statements)

    @property
    def averaged(self) -> list[str]:
        """The columns whose mean, and not only a quantile, is in the question."""
        return self._columns_with([statement for statement in self.statements if statement.level is None])

    @property
    def compared(self) -> list[str]:
        """The columns on which arms are compared, and which do not only have a fixed limit."""
        relative = self._columns_with([statement for statement in self.statements if statement.times is not None])
        return list(dict.fromkeys([*relative, *(shape.column for shape in self.shapes)]))

    @property
    def per_cents(self) -> dict[str, str]:
        """By column: a limit, as it was written, that takes a per cent of its mean."""
        return {each.column: each.source for each in reversed(self.statements) if each.has_per_cent}

    def _columns_with(self, statements: Sequence[Statement]) -> list[str]:
        ranked = [goal.column for goal in self.goals]
        return list(dict.fromkeys([*self.own_columns, *ranked, *(each.column for each in statements)]))

    def spelled(self, spellings: Mapping[str, str], tolerances: Mapping[str, float] | None) -> Self:
        """With its columns named as the table names them, and with the user's tolerances.

        A column's tolerance is for its mean. It is for its quantile only if the question has no use for the mean.
        """
        goals = [goal._replace(column=spellings.get(goal.column, goal.column)) for goal in self.goals]
        statements = [each._replace(column=spellings.get(each.column, each.column)) for each in self.statements]
        shapes = tuple(each._replace(column=spellings.get(each.column, each.column)) for each in self.shapes)
        own_columns = tuple(spellings.get(column, column) for column in self.own_columns)
        named = replace(self, goals=tuple(goals), statements=tuple(statements), shapes=shapes, own_columns=own_columns)
        averaged = named.averaged
        quantiles = [statement for statement in statements if statement.level is not None]
        known = [*averaged, *(name for statement in quantiles for name in (statement.column, statement.subject))]
        stated = by_name(tolerances, known, "tolerances")

        def tolerance_of(key: str) -> float:
            return checks.number(stated.get(key, 0.0), f"The tolerance of {key}", at_least=0)

        def key_of(statement: Statement) -> str:
            if statement.level is not None and (statement.subject in stated or statement.column in averaged):
                return statement.subject
            return statement.column

        return replace(
            named,
            goals=tuple(goal._replace(tolerance=tolerance_of(goal.column)) for goal in goals),
            statements=tuple(each._replace(tolerance=tolerance_of(key_of(each))) for each in statements),
        )

    def with_objective(self, column: str, other: str, scale: float) -> Self:
        """With another column in place of one objective's. Its margin and tolerances are multiplied by `scale`."""
        goals = [
            Goal(other, goal.maximizes, scale * goal.tolerance) if goal.column == column else goal
            for goal in self.goals
        ]
        statements = [
            each._replace(column=other, limit=scale * each.limit, tolerance=scale * each.tolerance)
            if each.is_margin
            else each
            for each in self.statements
        ]
        shapes = tuple(each for each in self.shapes if each.column != column)  # Nothing is known of the other.
        within = self.within and scale * self.within
        return replace(self, goals=tuple(goals), statements=tuple(statements), within=within, shapes=shapes)

    def reporting(self, columns: Sequence[str]) -> Self:
        """A question that is never judged, and only has these columns' means compared with the same control."""
        checks.within_limit("constraints", len(columns))
        goals = tuple(Goal(column, True) for column in columns)
        return type(self)(
            "pareto" if len(goals) > 1 else "best", None, None, goals, (), self.control, self.split, self.most_arms
        )

    def among(self, arms: Sequence[str], place: str) -> Self:
        """With its control spelled as one of these arms. `place` says where the arms are named, for an error."""
        if self.control is None:
            return self
        control = arm_named(self.control, arms)
        if control is None:
            raise InputError(f"The control is {self.control!r}, which is not in {place}. {choices(self.control, arms)}")
        return replace(self, control=control)

    @property
    def allows_a_worse_arm(self) -> bool:
        """Whether the margin is negative."""
        margins = [each for each in self.statements if each.is_margin]
        return any(((each.times or 1) - 1 + each.limit) * (1 if each.at_most else -1) > 0 for each in margins)

    def _question_on(self, metrics: Mapping[str, Metric]) -> Question | Objective:
        if self.own is not None:
            pairs = zip(self.own.metrics, self.own_columns, strict=True)
            return self.own._with(_stand_ins={metric: metrics[column] for metric, column in pairs})
        objectives = []
        for goal in self.goals:
            kind = Maximize if goal.maximizes else Minimize
            objectives.append(kind(metrics[goal.column], goal.tolerance))
        question = question_named(self.find, objectives, count=self.count, within=self.within)
        if self.allows_a_worse_arm:
            return question._with(_fallback=self.control)
        return objectives[0] if self.find == "best" else question

    def _constraint_on(self, metric: Metric, statement: Statement) -> Constraint:
        subject = metric if statement.level is None else metric.quantile(statement.level)
        limit: Any = statement.limit
        if statement.is_margin:  # Its tolerance lies beyond it, where it can only let the control be kept.
            limit += -statement.tolerance if statement.at_most else statement.tolerance
        if statement.times is not None:
            limit = statement.times * metric[str(self.control)] + limit
        constraint = subject._bounded(limit, statement.at_most).with_tolerance(statement.tolerance)
        return replace(constraint, strict=statement.is_margin)

    def problem(
        self,
        metrics: Mapping[str, Metric],
        arms: Sequence[str],
        tasks: Sequence[str] | None = None,
        available: ArrayLike | None = None,
        are_in_order: bool = False,
    ) -> Problem:
        """The question, put to a metric for each of its columns, and sampled per arm.

        The arms `are_in_order` if a user listed them.
        """
        constraints = [self._constraint_on(metrics[each.column], each) for each in self.statements]
        design = {"sampling": "per-arm", "available": available, "arms": arms, "tasks": tasks}
        given = [shape.claim(metrics[shape.column], arms, are_in_order) for shape in self.shapes]
        problem = Problem.of(self._question_on(metrics), constraints, given or None, **design)
        if self.control is not None and self.own is None:
            problem = problem.with_control(self.control)
        if self.most_arms is not None:
            if len(arms) > self.most_arms:
                raise InputError(
                    f"--arms is {self.most_arms:,}, but the log has {len(arms):,} arms, and the looks so far did not "
                    "pay for them. Leave out the extra arms, or begin a new test with a greater number."
                )
            problem = problem.with_most_arms(self.most_arms)
        if self.split in (None, ADAPTIVE):
            return problem
        return replace(problem, split=planned_split(self.split, problem.arms, problem.available))

    def limits_in_numbers(self, problem: Problem, means: Floats) -> list[str]:
        """A note on each relative limit, at these oriented means."""
        found = []
        for each in self.statements:
            if each.times is not None:
                metric, control = problem.metrics.index(each.column), problem.arms.index(str(self.control))
                now = float(means[0, control, metric] * problem.measures.signs[metric]) + 0.0
                side = ("<" if each.at_most else ">") + ("" if each.is_margin else "=")
                known = None if len(means) > 1 or math.isnan(now) else now
                found.append(
                    relative_limit(each.source, each.column, side, str(self.control), each.times, each.limit, known)
                )
        return found


def _own_question(options: QuestionOptions) -> Question | None:
    question = options.get("find")
    if not isinstance(question, Question):
        return None
    unused = ["maximize", "minimize", "count", "within", "margin"]
    if not options.get("subject_to"):
        unused += ["control", "tolerances"]
    for option in unused:
        if options.get(option) is not None:
            raise InputError(f"find is a question of your own, so {option} has no use. State it in the question.")
    if any(getattr(metric, "name", None) is None for metric in question.metrics):
        raise InputError(
            'A metric of the question has no name. Name each as its column is: cb.Bernoulli(name="solved").'
        )
    return question


def listed(given: Any) -> list[Any]:
    """One value, several, or None, as a list."""
    if given is None:
        return []
    if isinstance(given, str) or not hasattr(given, "__iter__"):
        return [given]
    return list(given)
