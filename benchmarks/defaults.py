"""How often an ordinary trap ends in a wrong stop, under the default settings."""

import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from report import ROOT, Options, Rows, main, table

sys.path.append(str(ROOT / "tests"))
from ordinary_traps import TRAPS, WRONG


def outcome_of(name: str, run: int) -> str:
    trap, _ = TRAPS[name]
    return trap(np.random.default_rng([2, run]))


@table
def traps(options: Options) -> Rows:
    runs, wrong = options.size(200, quick=2), defaultdict(list)
    with ProcessPoolExecutor() as pool:
        for name, (_, delta) in TRAPS.items():
            outcomes = list(pool.map(partial(outcome_of, name), range(runs)))
            print(f"{name}: {dict(Counter(outcomes))}", flush=True)
            wrong[delta].append(outcomes.count(WRONG) / runs)
    yield "δ", "Traps", "Wrong stops, on the worst of them"
    for delta, rates in sorted(wrong.items()):
        yield delta, len(rates), f"{max(rates):.1%}"


if __name__ == "__main__":
    main()
