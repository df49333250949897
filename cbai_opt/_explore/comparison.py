"""What `compare` returns."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._display import Result, Table, plain
from .._instance import Instance
from .._report import latex
from .._report.arms import description, heading
from .._runs.simulation import Simulation
from .._solvers.bound import bound_kind

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROW_KEYS = (
    *("delta", "mean_stopping_time", "standard_error", "error_rate", "error_interval"),
    *("undecided", "wrong_leaders", "runs", "mean_cost", "lower_bound", "guarantee"),
)


def _rounded(value: float) -> str:
    return f"{value:,.1f}" if value < 1_000 else f"{value:,.0f}"


def _mean_with_error(simulation: Simulation, at_least: str, plus_minus: str) -> str:
    """An undecided run counts with its cap, so the true mean is higher."""
    text = _rounded(simulation.mean_stopping_time)
    if simulation.undecided:
        text = at_least + text
    if not math.isnan(simulation.standard_error):
        decimals = 1 if simulation.mean_stopping_time < 1_000 else 0
        text += f"{plus_minus}{simulation.standard_error:,.{decimals}f}"
    return text


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """The runs of several rules at several deltas. `simulations[i][j]` is that of `rules[i]` at `deltas[j]`."""

    instance: Instance
    rules: tuple[str, ...]
    deltas: tuple[float, ...]
    simulations: tuple[tuple[Simulation, ...], ...]

    @property
    def lower_bounds(self) -> tuple[float, ...]:
        """`Solution.lower_bound` at each delta. Where several answers are correct, a strategy may take less."""
        return tuple(simulation.lower_bound for simulation in self.simulations[0])

    def _cells(self) -> Iterator[tuple[str, Simulation]]:
        for rule, by_delta in zip(self.rules, self.simulations, strict=True):
            for simulation in by_delta:
                yield rule, simulation

    @property
    def _bound_title(self) -> str:
        return bound_kind(self.instance).name + ("" if self.instance.sample_cost is None else " on the cost")

    @property
    def _method(self) -> str:
        """How the runs were made, and what a stop is worth."""
        first = self.simulations[0][0]
        guarantees = " or ".join(dict.fromkeys(simulation.guarantee for _, simulation in self._cells()))
        return f"{first.runs:,} runs each, on common random numbers. Guarantee of the stop: {guarantees}."

    def to_dicts(self) -> list[dict[str, Any]]:
        """A row for each rule and delta. An undecided run counts with `max_samples`, and is not an error."""
        return [
            plain({"rule": rule} | {key: getattr(simulation, key) for key in _ROW_KEYS})
            for rule, simulation in self._cells()
        ]

    def to_dict(self) -> dict[str, Any]:
        threshold = self.simulations[0][0].threshold
        content = {"rows": self.to_dicts(), "threshold": threshold, "lower_bound_kind": bound_kind(self.instance).name}
        return plain(content | description(self.instance._problem))

    def to_latex(self) -> str:
        """A `tabular` that needs no package: a row for each rule, and its samples and errors at each delta."""
        titles = [rf"\multicolumn{{2}}{{c}}{{$\delta = {latex.number(delta)}$}}" for delta in self.deltas]
        header = [["", *titles], ["Rule", *["Samples", "Errors"] * len(self.deltas)]]
        body = []
        for rule, by_delta in zip(self.rules, self.simulations, strict=True):
            row = [latex.text(rule)]
            for simulation in by_delta:
                samples = _mean_with_error(simulation, r"$\geq$ ", r" $\pm$ ")
                if simulation.undecided:
                    samples += f" ({simulation.undecided:,} undecided)"
                row += [samples, latex.text(f"{simulation.error_rate:.1%}")]
            body.append(row)
        bounds = [self._bound_title.capitalize()]
        for bound in self.lower_bounds:
            bounds += [_rounded(bound) if bound < math.inf else r"$\infty$", ""]
        notes = (f"Mean and standard error over {self._method}", *bound_kind(self.instance).caveats)
        comment = "".join(f"% {note}\n" for note in notes)
        return comment + latex.tabular("l" + "rr" * len(self.deltas), [header, body, [bounds]])

    def plot(self, kind: str = "times", ax: Axes | None = None, delta: float | None = None) -> Axes:
        """Boxes of the stopping times at one `delta`, by default the first. Or, with kind "delta", their means."""
        from .comparison_plots import draw_comparison

        return draw_comparison(self, kind, ax, delta)

    def _blocks(self) -> Iterator[str | Table]:
        has_undecided = any(simulation.undecided for _, simulation in self._cells())
        rows = []
        for rule, each in self._cells():
            row = {"rule": rule, "delta": f"{each.delta:g}", "mean samples": _mean_with_error(each, ">= ", " +/- ")}
            row |= {"errors": f"{each.error_rate:.1%}", "undecided": f"{each.undecided:,}"}
            if has_undecided:
                row["wrong leaders"] = f"{each.wrong_leaders:.1%}" if each.undecided else ""
            row[self._bound_title] = _rounded(each.lower_bound)
            if self.instance.sample_cost is not None:
                row["mean cost"] = _rounded(each.mean_cost)
            rows.append(row)
        yield Table(list(rows[0]), [list(row.values()) for row in rows], keys=2)
        yield from bound_kind(self.instance).caveats
        yield from heading(self.instance._problem)
        yield f"Means and standard errors over {self._method}"
        if has_undecided:
            yield "An undecided run counts with the cap, so a mean marked >= is too low. Raise the cap."
            yield "Wrong leaders are the share of the undecided runs that led with a wrong answer at the cap."
