"""Run the tests with every dependency at its declared lower bound, in an environment of their own.

python tests/oldest.py FOLDER [PYTEST ARGUMENTS]

Use the oldest Python that the package supports, since old releases have no wheels for newer ones.
"""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def requirements_of_the_tests():
    """Less Inspect, which needs newer releases of some dependencies than this package does."""
    own, *others = PROJECT["optional-dependencies"]["dev"]
    return ["-e", own.replace("cbai-opt", str(ROOT)).replace("inspect,", ""), *others]


def oldest_requirements():
    """`name==bound` for each dependency of the package, and of the extras that users install."""
    requirements = list(PROJECT["dependencies"])
    for extra, listed in PROJECT["optional-dependencies"].items():
        if extra not in ("dev", "docs", "inspect"):
            requirements += listed
    pinned = []
    for requirement in requirements:
        bounded = re.match(r"(.+?)>=([\d.]+)", requirement)
        if bounded is None:
            sys.exit(f"{requirement} has no lower bound in pyproject.toml. Give it one.")
        pinned.append(f"{bounded[1]}=={bounded[2]}")
    return pinned


def main(folder, *pytest_arguments):
    python = Path(folder).resolve() / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run(
        [python, "-m", "pip", "install", "-q", *requirements_of_the_tests(), *oldest_requirements()], check=True
    )
    # Old releases use deprecated parts of their own, newer, dependencies. That is no fault of ours.
    # Old SLSQP, which the tests' reference uses, warns when its own step passes a bound by rounding.
    ignored = ["-Wignore::DeprecationWarning", "-Wignore:Values in x were outside bounds:RuntimeWarning"]
    command = [python, "-m", "pytest", "-q", "-n", "2", "--dist", "worksteal", *ignored]
    command += ["--ignore", "tests/tables/test_inspect_logs.py", *pytest_arguments]
    sys.exit(subprocess.run(command, cwd=ROOT).returncode)


if __name__ == "__main__":
    main(*sys.argv[1:])
