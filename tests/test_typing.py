"""A type checker sees the public interface: it accepts a right program, and finds each mistake in a wrong one."""

import re
import subprocess
import sys

from helpers import ROOT

# A line that mypy must refuse ends with the code of its error.
PROGRAM = """\
# mypy: strict-equality
import cbai_opt as cb

status: cb.Status = cb.decide("log.csv", arm="variant", maximize="bought", ranges={"bought": (0, 1)}, count=2)
options: cb.TableOptions = {"arm": "variant", "minimize": "cost"}
solution: cb.Solution = cb.solve(cb.from_data("log.csv", **options))
verdict: cb.Verdict | None = status.verdict
guarantee: cb.GuaranteeKind = status.guarantee
print(status.verdict == "ship", status.guarantee == "proven")

cb.decide("log.csv", arm="variant", maximise="bought")  # call-arg
cb.from_data("log.csv", arm="variant", maximize="bought", count="two")  # arg-type
print(status.verdict == "shipped")  # comparison-overlap
print(status.guarantee == "proved")  # comparison-overlap
"""


def test_mypy_finds_a_users_mistakes(tmp_path):
    """It runs under the package's own settings, so that it shares the cache that `make lint` fills."""
    program = tmp_path / "program.py"
    program.write_text(PROGRAM, encoding="utf-8")
    command = [sys.executable, "-m", "mypy", program]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    found = re.findall(r"program\.py:(\d+): error: .*\[([a-z-]+)\]$", done.stdout, re.MULTILINE)
    lines = enumerate(PROGRAM.splitlines(), start=1)
    expected = [(str(number), line.partition("  # ")[2]) for number, line in lines if "  # " in line]
    assert found == expected, done.stdout + done.stderr
