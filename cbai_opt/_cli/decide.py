"""cbai-opt decide"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from .._errors import InputError, one_of
from .._tables.options import ROWS
from . import options as o
from .table_flags import with_table_flags


@with_table_flags
def decide(
    sources: Annotated[
        list[str], Argument(metavar="DATA", help="Files of every observation so far, one a row (- is standard input).")
    ],
    table_options: dict[str, Any],
    delta: o.Delta = 0.05,
    threshold: o.Threshold = "proven",
    expect: o.Expect = None,
    horizon: o.Horizon = None,
    report: Annotated[
        list[str] | None,
        o.option(o.OUTPUT, "A metric that gets intervals, and has no part in the stop. Repeatable.", metavar="COLUMN"),
    ] = None,
    by: Annotated[str | None, o.option(o.OUTPUT, "Also give intervals within each segment.", metavar="COLUMN")] = None,
    batch_size: Annotated[int, o.option(o.OUTPUT, "The size of the next batch.", "--next", metavar="N", min=0)] = 100,
    skip_absent: Annotated[
        bool, o.option(ROWS, "A task lacks the arms that it has no rows of.", "--skip-absent")
    ] = False,
    plot: o.Plot = None,
    html: Annotated[
        Path | None, o.option(o.OUTPUT, "Also write a page to share, to a .html file.", metavar="FILE")
    ] = None,
    verbose: Annotated[
        bool, o.option(o.OUTPUT, "With a control: also print the means, notes and assumptions.", "--verbose")
    ] = False,
    as_json: o.AsJson = False,
) -> None:
    """Can I stop? If not, where do the next samples go?"""
    if not o.is_table(sources):
        raise InputError(
            f"{sources[0]} is an instance, and decide reads observations. Give a CSV file or other table of them."
            + o.json_hint(sources[0])
        )
    table = o.table_of(sources, table_options)
    from .._documents import write_atomically, writing
    from .._runs.decide import decide

    if plot is not None:
        from .._explore.plots import figure_for, save_status

        figure_for(plot)  # A bad path must not cost a long read.
    if html is not None:
        one_of(html.suffix[1:], ("html", "htm"), f"The ending of {html}")
        with writing(html):
            pass
    decision = decide(
        table,
        delta=delta,
        threshold=threshold,
        expect=expect,
        horizon=horizon,
        report=report or (),
        by=by,
        verbose=verbose,
        next=batch_size,
        skip_absent=skip_absent,
        **table_options,
    )
    decision._work_out("remaining", "next", "segments")
    if as_json or plot is not None or decision.verdict is not None or report:
        decision._work_out("contenders", "beats_control", "_intervals", *["history"] * (as_json or plot is not None))
    if html is not None:
        write_atomically(html, decision.to_html())
    if plot is not None:
        save_status(decision, plot)
    o.show(as_json, decision.to_dict, decision._blocks())
