"""Real engines, each as a function from an Arrow table to a lazy frame of it."""

import io
import itertools
import os
import warnings

import pyarrow as pa
import pytest
from pyarrow import csv

SERVER = "CBAI_OPT_TEST_POSTGRESQL"  # The address of a server that the tests may write to. .ci/run starts one.
ENGINES = ["duckdb", "polars", "dask", "sqlite", "postgresql", "ibis_duckdb"]
OWN_WARNINGS = {  # Of one third party about another.
    "dask": ["Dask support is moving out of Narwhals"],
    "sqlite": ["The 'future.infer_string' option is deprecated"],
    "ibis_duckdb": [r"fetch_arrow_table\(\) is deprecated"],
}
NAMES = (f"log{number}" for number in itertools.count())


@pytest.fixture(scope="session")
def in_duckdb():
    import duckdb

    with duckdb.connect() as connection:

        def load(rows):
            name = next(NAMES)
            connection.from_arrow(rows).create(name)
            return connection.table(name)

        yield load


@pytest.fixture(scope="session")
def in_polars():
    import polars

    return lambda rows: polars.from_arrow(rows).lazy()


@pytest.fixture(scope="session")
def in_dask():
    import dask.dataframe
    import pandas as pd

    def load(rows):
        """With NumPy's types, but where those would make Python objects of the values."""
        plain = rows.to_pandas()
        typed = {name: pd.arrays.ArrowExtensionArray(rows[name]) for name in plain if plain[name].dtype == object}
        return dask.dataframe.from_pandas(plain.assign(**typed), npartitions=2)

    with dask.config.set(scheduler="synchronous"):
        yield load


@pytest.fixture(scope="session")
def in_ibis_duckdb():
    import ibis

    connection = ibis.duckdb.connect()

    def load(rows):
        name = next(NAMES)
        connection.con.from_arrow(rows).create(name)
        return connection.table(name)

    yield load
    connection.disconnect()


def empty_table(connection, rows, **options):
    import ibis

    return connection.create_table(next(NAMES), schema=ibis.Schema.from_pyarrow(rows.schema), **options)


@pytest.fixture(scope="session")
def in_sqlite():
    import ibis

    connection = ibis.sqlite.connect()

    def load(rows):
        table = empty_table(connection, rows)
        as_text = (pa.types.is_temporal, pa.types.is_decimal)
        columns = [own.cast(pa.string()) if any(test(own.type) for test in as_text) else own for own in rows.columns]
        insert = f"insert into {table.get_name()} values ({', '.join('?' * len(columns))})"
        with connection.con:
            connection.con.executemany(insert, zip(*(own.to_pylist() for own in columns), strict=True))
        return table

    yield load
    connection.disconnect()


@pytest.fixture(scope="session")
def in_postgresql():
    if not os.environ.get(SERVER):
        pytest.skip(f"No PostgreSQL server: {SERVER} is not set. .ci/run starts one.")
    import ibis

    connection = ibis.connect(os.environ[SERVER])

    def load(rows):
        table, text = empty_table(connection, rows, temp=True), io.BytesIO()  # Each worker sees only its own.
        csv.write_csv(rows, text, csv.WriteOptions(include_header=False))
        with connection.begin() as cursor, cursor.copy(f"copy {table.op().name} from stdin (format csv)") as copy:
            copy.write(text.getvalue())
        return table

    yield load
    connection.disconnect()


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def load(engine, request):
    with warnings.catch_warnings():
        for message in OWN_WARNINGS.get(engine, ()):
            warnings.filterwarnings("ignore", message)
        yield request.getfixturevalue(f"in_{engine}")
