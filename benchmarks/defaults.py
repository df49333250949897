"""How often an ordinary trap ends in a wrong stop, under the default settings."""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from report import ROOT, Options, Rows, main, table

sys.path.append(str(ROOT / "tests"))
from ordinary_traps import RIGHT, TRAPS, WRONG


def outcome_of(name: str, run: int) -> str:
    trap, _ = TRAPS[name]
    return trap(np.random.default_rng([2, run]))


@table
def traps(options: Options) -> Rows:
    yield "Trap", "Wrong", "Right"
    with ProcessPoolExecutor() as pool:
        for name, (_, delta) in TRAPS.items():
            counts = Counter(pool.map(partial(outcome_of, name), range(options.size(200, quick=2))))
            yield name if delta == 0.05 else f"{name}, δ = {delta}", counts[WRONG], counts[RIGHT]


if __name__ == "__main__":
    main()
