"""How much longer a command takes with no machine code on disk than with all that it can use."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from figures import duration
from report import Options, Rows, main, table
from timing import best_times, processor_time

QUESTION = ("--arm", "variant", "--maximize", "cd4_change", "--subject-to", "off_treatment <= 0.4")


def write_log(path: Path, rows: int, continuous: bool) -> str:
    """A trial of four arms. With 2,139 continuous rows, it has the size and about the hardness of ACTG 175."""
    rng = np.random.default_rng(0)
    arms = np.arange(rows) % 4
    if continuous:
        gain = rng.normal(np.array([-17, 54, 19, 27])[arms], 125).round()
    else:
        gain = rng.binomial(1, np.array([0.3, 0.5, 0.35, 0.4])[arms])
    dropped = rng.binomial(1, np.array([0.41, 0.33, 0.39, 0.33])[arms])
    titles = "variant,cd4_change,off_treatment"
    np.savetxt(path, np.column_stack([arms, gain, dropped]), "%d", ",", header=titles, comments="")
    return str(path)


def run(arguments: tuple[str, ...], cache: str, mode: str = "auto") -> None:
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "CBAI_OPT_COMPILE": mode}
    child = subprocess.run([sys.executable, "-m", "cbai_opt", *arguments], capture_output=True, env=environment)
    assert child.stdout, child.stderr


def with_empty_cache(arguments: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as cache:
        run(arguments, cache)


@table
def small_jobs(options: Options) -> Rows:
    yield "Command", "Empty cache", "Full cache"
    with tempfile.TemporaryDirectory() as folder:
        commands = {"`solve`, a bundled example": ("solve", "example:risk-gaussian")}
        logs = {
            "900 rows of 0/1": write_log(Path(folder, "binary.csv"), 900, continuous=False),
            "2,139 continuous rows": write_log(Path(folder, "continuous.csv"), 2139, continuous=True),
        }
        for name, log in logs.items():
            commands |= {f"`{command}`, {name}": (command, log, *QUESTION) for command in ("solve", "decide")}
        for name, arguments in commands.items():
            run(arguments, folder, "always")
            works = partial(with_empty_cache, arguments), partial(run, arguments, folder)
            yield name, *map(duration, best_times(*works, seconds=options.size(8, quick=0), clock=processor_time))


if __name__ == "__main__":
    main()
