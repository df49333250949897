"""Install the package in a clean environment outside the checkout, and run the README's examples there.

python tests/installation.py wheel|git [PYTHON]
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CHECKS = """
import doctest
import sys
from pathlib import Path

import cbai_opt as cb
from cbai_opt._files.examples import example_names

failed, attempted = doctest.testfile("examples.txt", module_relative=False)
assert attempted and not failed
assert Path(cb.__file__).is_relative_to(sys.prefix) and (Path(cb.__file__).parent / "py.typed").exists()
for name in example_names():
    low, high = cb.solve(cb.example(name)).certified_interval
    assert 0 < high * (1 - 1e-8) <= low, name
assert "@media print" in cb.decide({"arm": ["a", "b"], "y": [True, False]}, arm="arm", maximize="y").to_html()
try:
    cb.plot(cb.example("risk-gaussian"))
except cb.CbaiError as error:
    assert "cbai-opt[plot]" in str(error)
else:
    sys.exit("The environment is not clean: it has matplotlib.")
"""


def main(source, python=sys.executable):
    examples = re.findall(r"```pycon\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    assert len(examples) == 3, "The README shows a hardness question, an A/B log and an evaluation."
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        (folder / "examples.txt").write_text("\n".join(examples), encoding="utf-8")

        def run(*command):
            subprocess.run(command, cwd=folder, check=True)

        run(python, "-m", "venv", "env")
        if source == "wheel":
            run("env/bin/pip", "wheel", "-q", "--no-deps", ROOT)
        run("env/bin/pip", "install", "-q", next(folder.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}")
        # Permissions do not stop root. A file in the place of each cache folder stops anyone.
        for package in [path.parent for path in folder.glob("env/lib/*/site-packages/cbai_opt/**/__init__.py")]:
            run("rm", "-rf", package / "__pycache__")
            (package / "__pycache__").touch()
        cache = ["env", "-u", "NUMBA_CACHE_DIR", f"XDG_CACHE_HOME={folder / 'cache'}"]
        run(*cache, "env/bin/python", "-c", CHECKS)
        run(*cache, "env/bin/cbai-opt", "solve", "example:risk-gaussian")
    print(f"The installation from {source} works.")


if __name__ == "__main__":
    main(*sys.argv[1:])
