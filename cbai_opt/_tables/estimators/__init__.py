"""From a log to a problem: its structure alone, for a decision, or with estimated means, for `from_data`."""

from typing import Any

from ..opening import OpenTable
from ..reading import read
from .estimator import Estimator
from .items import ItemEstimator
from .moments import MomentEstimator
from .samples import SampleEstimator

_BY_KIND: dict[str, Any] = {"samples": SampleEstimator, "moments": MomentEstimator, "items": ItemEstimator}


def estimator_of(table: OpenTable, *, together: bool = False) -> Estimator[Any]:
    """Read a table, and put its question to it. `together` is as for `read`."""
    log = read(table.source, table.schema, together=together)
    estimator: Estimator[Any] = _BY_KIND[table.schema.kind](log, table.asked, table.model)
    return estimator
