"""cbai-opt solve"""

from typing import Annotated, Any

from . import options as o
from .table_flags import with_table_flags


@with_table_flags
def solve(
    sources: o.Sources,
    table_options: dict[str, Any],
    delta: o.Delta = 0.05,
    method: Annotated[str, o.option(o.SOLVING, "auto, conic (the CVXPY program) or direct.", metavar="NAME")] = "auto",
    bootstrap: Annotated[int, o.option(o.SOLVING, "A range for H*, from N resamples of a table.", metavar="N")] = 0,
    plot: o.Plot = None,
    as_json: o.AsJson = False,
) -> None:
    """How hard is it, and how should samples be split?"""
    instance = o.read_instance(sources, table_options)
    import cbai_opt as cb

    from .._checks import probability
    from .._report.bound import bound_kind

    probability(delta, "--delta")
    solution = cb.solve(instance, method=method)
    outlook = None
    if bootstrap or ("item" not in table_options and o.is_table(sources)):
        outlook = cb.forecast(instance, delta=delta, bootstrap=bootstrap)
    if plot is not None:
        from .._explore.plots import save_plot

        save_plot(solution, plot)
    extra = {
        "delta": delta,
        "lower_bound": solution.lower_bound(delta),
        "lower_bound_kind": bound_kind(solution.instance._problem).name,
        "forecast": outlook and outlook.to_dict(),
    }
    report = solution._report(delta, outlook._blocks() if outlook else ())
    o.show(as_json, lambda: solution.to_dict() | extra, report)
