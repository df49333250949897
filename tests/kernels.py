"""Run the tests that rounding could move under each OpenBLAS kernel that this processor can run.

python tests/kernels.py [PYTEST ARGUMENTS]

Kernels add in different orders, so their last bits differ as those of different machines do.
"""

import os
import subprocess
import sys
from pathlib import Path

from numpy._core._multiarray_umath import __cpu_features__ as CPU_FEATURES

ROOT = Path(__file__).resolve().parent.parent

# They pin seeded runs, or compare with a general optimiser.
SENSITIVE = [
    "tests/stopping",
    "tests/sampling",
    "tests/models",
    "tests/solvers/test_cases.py",
    "tests/solvers/test_certificate.py",
    "tests/questions/test_times.py",
]

# Each kernel, and the instructions that it needs. NumPy's and SciPy's wheels run Haswell's code for Zen.
KERNELS = {
    "Prescott": ["SSE3"],
    "Nehalem": ["SSE42"],
    "Sandybridge": ["AVX"],
    "Haswell": ["AVX2", "FMA3"],
    "SkylakeX": ["AVX512_SKX"],
}
ALSO_CALLED = {"Katmai": "Prescott"}  # OpenBLAS reports the oldest processor that shares the code.

REPORT_KERNELS = """
import numpy, scipy.linalg, threadpoolctl
for library in threadpoolctl.threadpool_info():
    if library["user_api"] == "blas":
        print(library.get("architecture"))
"""


def environment_for(kernel):
    """Exits unless NumPy and SciPy both take this kernel, since OpenBLAS ignores a name that it does not know."""
    environment = os.environ | {"OPENBLAS_CORETYPE": kernel}
    names = subprocess.check_output([sys.executable, "-c", REPORT_KERNELS], env=environment, text=True).split()
    if {ALSO_CALLED.get(name, name) for name in names} != {kernel}:
        sys.exit(f"Asked for the kernel {kernel}, but NumPy and SciPy use {names}. They must be built with OpenBLAS.")
    return environment


def main(*pytest_arguments):
    kernels = [kernel for kernel, needs in KERNELS.items() if all(map(CPU_FEATURES.get, needs))]
    if len(kernels) < 2:
        sys.exit(f"This processor cannot run two of the kernels {', '.join(KERNELS)}. Use an x86-64 machine.")
    environments = {kernel: environment_for(kernel) for kernel in kernels}
    failed = []
    for kernel, environment in environments.items():
        print(f"Kernel {kernel}", flush=True)
        command = [sys.executable, "-m", "pytest", "-q", *(pytest_arguments or SENSITIVE)]
        if subprocess.run(command, cwd=ROOT, env=environment).returncode:
            failed.append(kernel)
    if failed:
        sys.exit(f"Tests failed under {', '.join(failed)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
