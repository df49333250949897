"""`decide` on a large DuckDB table, against one hand-written query for the same sums."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
from figures import duration
from report import Options, Rows, main, table
from timing import best_times, processor_time

import cbai_opt as cb

_TABLE = """
    create table log as select
        case when hash(i) % 2 = 0 then 'control' else 'new' end as variant,
        ((hash(i, 1) % 10000) / 100 + (hash(i) % 2) / 10)::double as spend,
        hash(i, 2) % 100 < 10 + hash(i) % 2 as bought,
        hash(i, 3) % 100 < 2 as failed
    from range(?) as numbers(i)
"""
_MOMENTS = """
    select variant, count(spend), sum(spend), sum(spend * spend), sum(spend * spend * spend), min(spend), max(spend),
        count(failed), sum(failed::double)
    from log group by variant
"""
_COUNTS = "select variant, bought, failed, count(*) from log group by all"
_DUCKDB_MEMORY = "500MB"  # Left alone, its cache of the file grows to most of the machine's memory.


class Case(NamedTuple):
    query: str
    options: dict[str, Any]


_QUESTION = {"arm": "variant", "subject_to": ["failed <= 0.03"]}
CASES = {
    "spend, asymptotic": Case(_MOMENTS, _QUESTION | {"maximize": "spend", "model": "asymptotic"}),
    "a rate, proven": Case(_COUNTS, _QUESTION | {"maximize": "bought"}),
}


def connect(path: Path) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(path, config={"memory_limit": _DUCKDB_MEMORY})
    connection.execute("set enable_progress_bar = false")  # It would go to standard output.
    return connection


@contextmanager
def large_table(rows: int) -> Iterator[Path]:
    """A temporary database with the table `log`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.duckdb")
        with connect(path) as connection:
            connection.execute(_TABLE, [rows])
        yield path


def fetched(connection: duckdb.DuckDBPyConnection, query: str) -> list[tuple]:
    return connection.sql(query).fetchall()


@table
def speed(options: Options) -> Rows:
    rows = options.size(200_000_000, quick=2_000_000)
    yield f"{rows:,} rows", "One query", "`decide`"
    with large_table(rows) as path, connect(path) as connection:
        for name, case in CASES.items():
            decide = partial(cb.decide, connection.table("log"), **case.options)
            by_hand = partial(fetched, connection, case.query)
            yield name, *map(duration, best_times(by_hand, decide, seconds=options.size(25, 0), clock=processor_time))


if __name__ == "__main__":
    main()
