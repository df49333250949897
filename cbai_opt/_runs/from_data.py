"""`from_data`: an instance from a table of observations."""

from collections.abc import Iterator
from typing import Any, Unpack

from .._errors import InputError
from .._instance import Instance, Origin
from .._problem import Problem
from .._report import notes
from .._report.slips import slips
from .._stopping.judge import could_be_wrong
from .._stopping.sample_ratio import mismatch
from .._stopping.stopping_test import StoppingTest
from .._tables.estimators import estimator_of
from .._tables.logs.log import Log
from .._tables.names import own_column
from .._tables.opening import open_table
from .._tables.options import TableOptions, check_keywords, takes_table_options


@takes_table_options
def from_data(frame_or_path: Any, **options: Unpack[TableOptions]) -> Instance:
    """An instance estimated from rows of observations, sampled per arm.

    Rows with a blank are left out, unless `missing` gives it a value. The instance's `notes` count them, and say
    if they could change the answer. An `Experiment` on the instance reads its batches with the same options.

    Args:
        frame_or_path: A file, a pandas, Polars or Arrow frame, a dict of columns or a list of dicts.
        **options: How to read the table, and what to ask of it.

    Examples:
        >>> import cbai_opt as cb
        >>> rows = {"variant": ["a", "a", "b", "b"], "spend": [30, None, 20, 900]}
        >>> instance = cb.from_data(rows, arm="variant", maximize="spend", missing={"spend": 0}, cap={"spend": 50})
        >>> instance.means.ravel().tolist()
        [15.0, 35.0]
    """
    check_keywords(options, from_data)
    table = open_table(frame_or_path, options)
    estimator = estimator_of(table, together=True)
    structure = estimator.structure()
    if structure.split is not None and structure.split.unserved:
        raise InputError(
            f"split names the arm {structure.split.unserved[0]!r}, which has no rows, so it would drop out of the "
            "comparison. Add its rows, or take it out of split."
        )
    problem = estimator.estimate().noting(*table.source.notes)
    problem = problem.noting(
        *estimator.asked.limits_in_numbers(problem, problem.model.means), *_advice(problem, estimator.log)
    )
    return Instance._of(problem, Origin(estimator.schema, structure, estimator))


def _advice(problem: Problem, log: Log) -> Iterator[str]:
    """On what was left out, on likely slips, and on the planned split."""
    blank = log.blank_columns(dropped=False) + log.blank_columns(dropped=True)
    if problem.items is None and (blank or problem.split is not None):
        data = log.data(problem, StoppingTest(delta=0.05))  # Only its means and counts are read.
        if blank and could_be_wrong(problem, problem.answers, data.extremes or (data.means, data.means)):
            yield notes.rows_left_out_matter(own_column(blank[0]))
        if problem.split is not None:
            yield notes.FREE_SPLIT
            yield from map(notes.check_the_log, filter(None, [mismatch(problem, data.counts)]))
    yield from map(notes.check_the_question, slips(problem))
