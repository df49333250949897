"""From a log to a problem: its structure alone, for a decision, or with estimated means, for `from_data`."""

from typing import Any

from ..opening import open_table
from ..options import TableOptions
from ..reading import read
from .estimator import Estimator
from .items import ItemEstimator
from .moments import MomentEstimator
from .samples import SampleEstimator

_BY_KIND: dict[str, Any] = {"samples": SampleEstimator, "moments": MomentEstimator, "items": ItemEstimator}


def estimator_of(table: Any, options: TableOptions, *, together: bool) -> Estimator[Any]:
    """Open a table, read it, and put the options' question to it. `together` is as for `read`."""
    source, schema, asked, model = open_table(table, options)
    estimator: Estimator[Any] = _BY_KIND[schema.kind](read(source, schema, together=together), asked, model)
    return estimator
