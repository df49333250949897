"""Several sampling rules at several deltas, or budgets, as a table for a terminal and as one for a paper."""

import math
from collections.abc import Iterator, Sequence

from .._display import Table
from .._problem import Problem
from . import latex
from .arms import heading
from .bound import bound_kind
from .simulation import RunSummary

RuleRuns = Sequence[tuple[str, Sequence[RunSummary]]]  # Each rule's name, and its runs at each end.


def _rounded(value: float) -> str:
    return f"{value:,.1f}" if value < 1_000 else f"{value:,.0f}"


def _mean_with_error(runs: RunSummary, at_least: str, plus_minus: str) -> str:
    """An undecided run counts with its cap, so the true mean is higher."""
    text = _rounded(runs.mean_stopping_time)
    if runs.undecided:
        text = at_least + text
    if not math.isnan(runs.standard_error):
        decimals = 1 if runs.mean_stopping_time < 1_000 else 0
        text += f"{plus_minus}{runs.standard_error:,.{decimals}f}"
    return text


def _bound_title(problem: Problem) -> str:
    return bound_kind(problem).name + ("" if problem.design.sample_cost is None else " on the cost")


def _method(rules: RuleRuns) -> str:
    """How the runs were made, and what a stop is worth."""
    every = [runs for _, by_delta in rules for runs in by_delta]
    guarantees = " or ".join(dict.fromkeys(runs.guarantee for runs in every))
    return f"{every[0].runs:,} runs each, on common random numbers. Guarantee of the stop: {guarantees}."


def comparison_report(problem: Problem, rules: RuleRuns) -> Iterator[str | Table]:
    cells = [(rule, runs) for rule, by_delta in rules for runs in by_delta]
    has_undecided = any(runs.undecided for _, runs in cells)
    bound_title, rows = _bound_title(problem), []
    for rule, runs in cells:
        row = {"rule": rule, "delta": f"{runs.delta:g}", "mean samples": _mean_with_error(runs, ">= ", " +/- ")}
        row |= {"errors": f"{runs.error_rate:.1%}", "undecided": f"{runs.undecided:,}"}
        if has_undecided:
            row["wrong leaders"] = f"{runs.wrong_leaders:.1%}" if runs.undecided else ""
        row[bound_title] = _rounded(runs.lower_bound)
        if problem.design.sample_cost is not None:
            row["mean cost"] = _rounded(runs.mean_cost)
        rows.append(row)
    yield Table(list(rows[0]), [list(row.values()) for row in rows], keys=2)
    yield from bound_kind(problem).caveats
    yield from heading(problem)
    yield f"Means and standard errors over {_method(rules)}"
    if has_undecided:
        yield "An undecided run counts with the cap, so a mean marked >= is too low. Raise the cap."
        yield "Wrong leaders are the share of the undecided runs that led with a wrong answer at the cap."


def comparison_in_latex(problem: Problem, rules: RuleRuns) -> str:
    _, columns = rules[0]  # All rules share the deltas and the bounds.
    titles = [rf"\multicolumn{{2}}{{c}}{{$\delta = {latex.number(runs.delta)}$}}" for runs in columns]
    header = [["", *titles], ["Rule", *["Samples", "Errors"] * len(columns)]]
    body = []
    for rule, by_delta in rules:
        row = [latex.text(rule)]
        for runs in by_delta:
            samples = _mean_with_error(runs, r"$\geq$ ", r" $\pm$ ")
            if runs.undecided:
                samples += f" ({runs.undecided:,} undecided)"
            row += [samples, latex.text(f"{runs.error_rate:.1%}")]
        body.append(row)
    bounds = [_bound_title(problem).capitalize()]
    for runs in columns:
        bounds += [_rounded(runs.lower_bound) if runs.lower_bound < math.inf else r"$\infty$", ""]
    notes = (f"Mean and standard error over {_method(rules)}", *bound_kind(problem).caveats)
    comment = "".join(f"% {note}\n" for note in notes)
    return comment + latex.tabular("l" + "rr" * len(columns), [header, body, [bounds]])


def _errors_by_budget(rules: RuleRuns) -> tuple[list[str], list[list[str]], str]:
    """The titles, the rows, and how the runs were made."""
    rows = [[rule, *(f"{runs.error_rate:.1%}" for runs in by_budget)] for rule, by_budget in rules]
    columns = rules[0][1]
    method = f"Wrong answers after so many samples, in {columns[0].runs:,} runs each, on common random numbers."
    return ["rule", *(f"{runs.budget:,}" for runs in columns)], rows, method


def errors_report(problem: Problem, rules: RuleRuns) -> Iterator[str | Table]:
    titles, rows, method = _errors_by_budget(rules)
    yield Table(titles, rows)
    yield method
    yield from heading(problem)


def errors_in_latex(rules: RuleRuns) -> str:
    titles, rows, method = _errors_by_budget(rules)
    header, body = [list(map(str.capitalize, titles))], [list(map(latex.text, row)) for row in rows]
    return f"% {method}\n" + latex.tabular("l" + "r" * (len(titles) - 1), [header, body])
