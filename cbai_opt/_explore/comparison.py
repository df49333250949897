"""What `compare` returns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._display import Result, Table, plain
from .._instance import Instance
from .._problem import Problem
from .._report.arms import description
from .._report.bound import bound_kind
from .._report.rule_comparison import RuleRuns, comparison_in_latex, comparison_report, errors_in_latex, errors_report
from .._runs.simulation import Simulation
from .comparison_plots import draw_comparison

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROW_KEYS = (
    *("delta", "mean_stopping_time", "standard_error", "error_rate", "error_interval"),
    *("undecided", "wrong_leaders", "runs", "mean_cost", "lower_bound", "guarantee"),
)
_ROW_KEYS_OF_A_BUDGET = ("budget", "error_rate", "error_interval", "runs", "mean_cost")


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """The runs of several rules at several deltas, or budgets.

    Attributes:
        instance: The instance that was simulated.
        rules: The rules' names.
        deltas: The chances of a wrong answer that were allowed.
        simulations: `simulations[i][j]` is that of `rules[i]` at `deltas[j]`, or `budgets[j]`.
        budgets: The samples of a run, if they were fixed. There are then no `deltas`.

    Examples:
        >>> import cbai_opt as cb
        >>> instance = cb.Instance(cb.Maximize(cb.Gaussian([2, 0])))
        >>> table = cb.compare(instance, ["auto", "uniform"], [0.1], runs=2)
        >>> table.rules, table.simulations[1][0].rule
        (('auto', 'uniform'), 'uniform')
    """

    instance: Instance
    rules: tuple[str, ...]
    deltas: tuple[float, ...]
    simulations: tuple[tuple[Simulation, ...], ...]
    _problem: Problem
    budgets: tuple[int, ...] = ()

    @property
    def lower_bounds(self) -> tuple[float, ...]:
        """`Solution.lower_bound` at each delta. Where several answers are correct, a strategy may take less."""
        return tuple(simulation.lower_bound for simulation in self.simulations[0])

    def _cells(self) -> Iterator[tuple[str, Simulation]]:
        for rule, by_delta in zip(self.rules, self.simulations, strict=True):
            for simulation in by_delta:
                yield rule, simulation

    def _summaries(self) -> RuleRuns:
        pairs = zip(self.rules, self.simulations, strict=True)
        return [(rule, [simulation._summary() for simulation in by_delta]) for rule, by_delta in pairs]

    def to_dicts(self) -> list[dict[str, Any]]:
        """A row for each rule and delta, or budget. An undecided run counts with `max_samples`, and is not an error.

        Examples:
            >>> import cbai_opt as cb
            >>> instance = cb.Instance(cb.Maximize(cb.Gaussian([2, 0])))
            >>> table = cb.compare(instance, ["auto", "uniform"], [0.1], runs=2)
            >>> [row["rule"] for row in table.to_dicts()]
            ['auto', 'uniform']
        """
        keys = _ROW_KEYS_OF_A_BUDGET if self.budgets else _ROW_KEYS
        return [plain({"rule": rule} | {key: getattr(runs, key) for key in keys}) for rule, runs in self._cells()]

    def to_dict(self) -> dict[str, Any]:
        """The content as plain lists and dicts, fit for strict JSON.

        Examples:
            >>> import cbai_opt as cb
            >>> instance = cb.Instance(cb.Maximize(cb.Gaussian([2, 0])))
            >>> table = cb.compare(instance, ["auto", "uniform"], [0.1], runs=2)
            >>> table.to_dict()["lower_bound_kind"]
            'lower bound'
        """
        threshold = self.simulations[0][0].threshold
        content = {"rows": self.to_dicts(), "threshold": threshold, "lower_bound_kind": bound_kind(self._problem).name}
        return plain(content | description(self._problem))

    def to_latex(self) -> str:
        """A `tabular` that needs no package: a row for each rule, and its samples and errors at each end.

        Examples:
            >>> import cbai_opt as cb
            >>> instance = cb.Instance(cb.Maximize(cb.Gaussian([2, 0])))
            >>> table = cb.compare(instance, ["auto", "uniform"], [0.1], runs=2)
            >>> "tabular" in table.to_latex()
            True
        """
        if self.budgets:
            return errors_in_latex(self._summaries())
        return comparison_in_latex(self._problem, self._summaries())

    def plot(self, kind: str | None = None, ax: Axes | None = None, delta: float | None = None) -> Axes:
        """Draw the stopping times or, under budgets, the errors.

        Args:
            kind: "times", the default, for boxes at one delta, or "delta" for the means at every delta. Under budgets
                there is only "budget".
            ax: The axes to draw on; by default new ones.
            delta: For "times", the delta; by default the first.

        Examples:
            >>> import cbai_opt as cb
            >>> instance = cb.Instance(cb.Maximize(cb.Gaussian([2, 0])))
            >>> table = cb.compare(instance, ["auto", "uniform"], [0.1], runs=2)
            >>> table.plot().figure.savefig("times.png")
        """
        return draw_comparison(self._problem, self._summaries(), kind, ax, delta)

    def _blocks(self) -> Iterator[str | Table]:
        return (errors_report if self.budgets else comparison_report)(self._problem, self._summaries())
