"""cbai-opt compare"""

from contextlib import nullcontext
from typing import Annotated, Any

from .._errors import InputError
from . import options as o
from .table_flags import with_table_flags

_RULES = "The rules to compare, repeated or with commas. By default auto, track-and-stop and uniform."
_BUDGETS = "In place of deltas: the samples after which a run gives its best guess, repeated or with commas."
_DELTAS = "The chances of a wrong answer, repeated or with commas. By default 0.1 and 0.01."


def _split(values: list[str]) -> list[str]:
    return [part for value in values for part in value.replace(",", " ").split()]


def _delta_from(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"--deltas has {text!r:.60}. Give numbers with a decimal point, as in 0.1,0.01.") from None


def _budget_from(text: str) -> int:
    if not text.isdecimal() or (text.startswith("0") and len(text) > 1):
        raise InputError(f"--budgets has {text!r:.60}. Give whole numbers with no separator in them, as in 500,1000.")
    return int(text)


@with_table_flags
def compare(
    sources: o.Sources,
    table_options: dict[str, Any],
    rules: Annotated[list[str] | None, o.option(o.SAMPLING, _RULES, "--rules", "--rule", metavar="NAMES")] = None,
    deltas: Annotated[list[str] | None, o.option(o.STOPPING, _DELTAS, "--deltas", "--delta", metavar="NUMBERS")] = None,
    budgets: Annotated[
        list[str] | None, o.option(o.STOPPING, _BUDGETS, "--budgets", "--budget", metavar="NUMBERS")
    ] = None,
    threshold: o.Threshold = "proven",
    runs: o.Runs = 100,
    seed: o.Seed = 0,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    beta: o.Beta = None,
    initial_samples: o.InitialSamples = None,
    max_samples: o.MaxSamples = 1_000_000,
    latex: Annotated[bool, o.option(o.OUTPUT, "Print the table as LaTeX.", "--latex")] = False,
    plot: o.Plot = None,
    as_json: o.AsJson = False,
) -> None:
    """Which sampling rule needs the fewest samples?"""
    if latex and as_json:
        raise InputError("--latex and --json each choose what is printed. Give one of them.")
    chosen: dict[str, Any] = {}
    if rules is not None:
        chosen["rules"] = _split(rules)
    if deltas is not None:
        chosen["deltas"] = [_delta_from(text) for text in _split(deltas)]
    if budgets is not None:
        chosen["budgets"] = [_budget_from(text) for text in _split(budgets)]
    instance = o.read_instance(sources, table_options)
    import cbai_opt as cb

    from .._explore.plots import figure_for, save_plot
    from .._parallel import on_cluster

    if plot is not None:
        figure_for(plot)  # A bad path must not cost a long run.
    with on_cluster(scheduler) if scheduler else nullcontext():
        comparison = cb.compare(
            instance,
            **chosen,
            runs=runs,
            threshold=threshold,
            seed=seed,
            n_jobs=o.workers(jobs, scheduler),
            beta=beta,
            max_samples=max_samples,
            initial_samples=initial_samples,
        )
    if plot is not None:
        save_plot(comparison, plot, ("budget",) if budgets else ("times", "delta"))
    if latex:
        print(comparison.to_latex(), end="")
    else:
        o.show(as_json, comparison.to_dict, comparison._blocks())
