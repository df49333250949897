"""How the values of a lazy frame's column repeat. Its first rows need not show that, so some values are followed."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np

from ..._checks import Integers
from ..readers.frames import FIRST_ROWS, Frame, engine_errors
from .frame import own_name

MOST_VALUES = 2_000
_FEW_VALUES = 100  # Among the first rows. The frame may then be sorted by this column, so all its values are followed.
_MOST_GROUPS = 200_000


@engine_errors()
def rows_by_value(table: Frame, keys: Sequence[str], name: str) -> tuple[dict[str, Any], Integers]:
    """For each combination of the keys with one of the column's first values: its cells, and how many rows it has."""
    own = {key: own_name(key, table) for key in (*keys, name)}
    rows = table.frame.select(list(own.values())).drop_nulls(own[name])
    values = rows.select(own[name]).head(FIRST_ROWS).unique().head(MOST_VALUES)
    if len(values.collect()) > _FEW_VALUES:
        rows = rows.join(values, on=own[name], how="semi")
    found = rows.group_by(list(own.values())).agg(nw.len().alias("rows")).head(_MOST_GROUPS).collect()
    return {key: found[alias] for key, alias in own.items()}, np.asarray(found["rows"].to_numpy(), np.int64)
