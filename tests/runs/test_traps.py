"""A few runs of each ordinary trap. `make studies` measures their rates."""

import numpy as np
import pytest
from ordinary_traps import TRAPS, WRONG


@pytest.mark.parametrize("name", TRAPS)
def test_it_ends_in_no_wrong_stop(name):
    trap, _ = TRAPS[name]
    assert WRONG not in [trap(np.random.default_rng([1, run])) for run in range(4)]
