"""The manual's measured tables are written by the benchmarks, and by nobody else."""

import importlib.util
import subprocess
import sys

import pytest
from helpers import ROOT

BENCHMARKS = ROOT / "benchmarks"
PAGE = """Before

<!-- benchmarks/test_figures.py made_up -->
old
<!-- end -->

<!-- benchmarks/a.py b -->
kept
<!-- end -->
"""


@pytest.fixture
def report():
    """A copy of its own, as benchmarks/ is no package."""
    spec = importlib.util.spec_from_file_location("report", BENCHMARKS / "report.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def page(report, tmp_path):
    report.ROOT = tmp_path
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "page.md").write_text(PAGE)
    return tmp_path / "docs" / "page.md"


def test_each_place_has_a_writer_and_each_writer_one_place(report):
    """The scripts are really imported, so this also fails if something that they use has moved."""
    scripts = [path.stem for path in BENCHMARKS.glob("*.py") if "@table" in path.read_text(encoding="utf-8")]
    program = f"import report, {', '.join(scripts)}; print(*report.WRITERS, sep='\\n')"
    writers = subprocess.check_output([sys.executable, "-c", program], cwd=BENCHMARKS, text=True).splitlines()
    assert sorted(writers) == sorted(name for _, name in report.places())


@pytest.mark.parametrize("name", ["measurements.md", "performance.md"])
def test_no_table_is_pasted(report, name):
    text = (ROOT / "docs" / name).read_text(encoding="utf-8")
    assert "\n|" not in report.PLACE.sub("", text)


def write(report, **settings):
    @report.table
    def made_up(options):
        yield "File", "Rows"
        yield options.data_file("a.csv").name, 1

    report.write("benchmarks/test_figures.py made_up", report.Options(**settings))


def test_a_table_replaces_its_own_block_only(report, page):
    for _ in range(2):
        write(report, data=page.parent)
        assert page.read_text() == PAGE.replace("old\n", "\n| File | Rows |\n|---|---|\n| a.csv | 1 |\n\n")


@pytest.mark.parametrize("settings", [{"quick": True}, {"rows": ["a"]}, {"data": None}], ids=str)
def test_a_table_that_is_not_whole_changes_no_page(report, page, settings):
    write(report, **{"data": page.parent} | settings)
    assert page.read_text() == PAGE
