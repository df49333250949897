"""How often an ordinary trap ends in a wrong stop, under the default settings."""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from report import header, row

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from ordinary_traps import NO_STOP, RIGHT, TRAPS, WRONG


def outcome_of(name: str, run: int) -> str:
    trap, _ = TRAPS[name]
    return trap(np.random.default_rng([2, run]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    header("Trap", "δ", f"Wrong stops in {runs} runs", "Right stops", "No stop")
    with ProcessPoolExecutor() as pool:
        for name, (_, delta) in TRAPS.items():
            counts = Counter(pool.map(partial(outcome_of, name), range(runs)))
            row(name, delta, counts[WRONG], counts[RIGHT], counts[NO_STOP])


if __name__ == "__main__":
    main()
