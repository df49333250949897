"""What the triggers cost a stop on a clean log: `decide` beside the same with `ignore` for every other column."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import duckdb
from figures import duration
from report import Options, Rows, main, table
from timing import best_times, peak_megabytes, processor_time
from warehouse import connect

import cbai_opt as cb

_LOG = """
    select
        case when hash(i) % 2 = 0 then 'control' else 'new' end as variant,
        hash(i, 1) % 100 < 10 + hash(i) % 2 as bought,
        date '2026-01-01' + (i * {days} // {rows})::int as date,
        'u' || hash(i, 2) % 1000000000000 as id,
        i as sequence,
        'c' || hash(i, 3) % 60 as country,
        ['phone', 'tablet', 'desktop'][(1 + hash(i, 4) % 3)::int] as device,
        (18 + hash(i, 5) % 60)::int as age,
        (hash(i, 6) % 40 + hash(i) % 2)::int as views,
        (hash(i, 7) % 10000 / 100 + hash(i) % 2)::double as spend,
        (hash(i, 8) % 100000 / 1000)::double as seconds,
        hash(i, 9) % 100 < 30 + hash(i) % 2 as clicked
    from range({rows}) as numbers(i)
"""
QUESTION = {"arm": "variant", "maximize": "bought", "control": "control"}


def stops(log: Any, **options: Any) -> None:
    status = cb.decide(log, **QUESTION, **options)
    assert status.stop and not status.readings


def times(log: Any, others: list[str], seconds: float, **options: Any) -> list[float]:
    """Without the triggers, and with them."""
    works = partial(stops, log, ignore=others, **options), partial(stops, log, **options)
    works[1]()
    return best_times(*works, seconds=seconds, clock=processor_time)


@table
def speed(options: Options) -> Rows:
    rows = options.size(10_000_000, quick=200_000)
    log = duckdb.sql(_LOG.format(rows=rows, days=28))
    frame, others = log.df(), log.columns[2:]
    yield f"{rows:,} rows, and ten other columns", "Without the triggers", "With them", "Ratio"
    with tempfile.TemporaryDirectory() as folder, connect(Path(folder, "log.duckdb")) as connection:
        log.to_parquet(parquet := f"{folder}/log.parquet")
        log.to_csv(csv := f"{folder}/log.csv")
        connection.execute(f"create table log as from '{parquet}'")
        tables = {
            "a pandas frame": (frame, {}),
            "the same, under the asymptotic model": (frame, {"model": "asymptotic"}),
            "a Parquet file": (parquet, {}),
            "a CSV file": (csv, {}),
            "a DuckDB table": (connection.table("log"), {}),
        }
        for name, (given, own) in tables.items():
            plain, checked = times(given, others, options.size(25, 0), **own)
            yield name, duration(plain), duration(checked), f"{checked / plain:.2f}"


@table
def growth(options: Options) -> Rows:
    rows = options.size(1_000_000, quick=200_000)
    yield f"{rows:,} rows in a frame", "The triggers' time", "At ten times as many", "Ratio"

    def extra(days: int, copies: int) -> float:
        frame = duckdb.sql(_LOG.format(rows=rows, days=days)).df()
        others = list(frame)[2:]
        frame = frame.assign(**{f"{name}{copy}": frame[name] for copy in range(1, copies) for name in others})
        plain, checked = times(frame, list(frame)[2:], options.size(10, 0))
        return checked - plain

    for name, few, many in (("10 columns", (28, 1), (28, 10)), ("280 days", (280, 1), (2_800, 1))):
        first, second = extra(*few), extra(*many)
        yield name, duration(first), duration(second), f"{second / first:.1f}"


def _measured(path: Path, model: str) -> tuple[float, float]:
    with connect(path) as connection:
        began = processor_time()
        stops(connection.table("log"), model=model)
        return processor_time() - began, peak_megabytes()


@table
def memory(options: Options) -> Rows:
    rows = options.size(200_000_000, quick=2_000_000)
    yield f"{rows:,} rows in DuckDB, and ten other columns", "Time", "Peak memory"
    with tempfile.TemporaryDirectory() as folder:
        with connect(path := Path(folder, "log.duckdb")) as connection:
            connection.execute(f"create table log as {_LOG.format(rows=rows, days=28)}")
        for model in ("nonparametric", "asymptotic"):
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                seconds, peak = fresh.submit(_measured, path, model).result()
            yield model, duration(seconds), f"{peak:,.0f} MB"


if __name__ == "__main__":
    main()
