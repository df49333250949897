"""Writes each benchmark's table into its place in the manual.

A place is a pair of comments in a page. The first names the script and the function that make the table:

    <!-- benchmarks/studies.py certificates -->
    <!-- end -->

    python benchmarks/studies.py certificates          writes that table
    python benchmarks/report.py docs/measurements.md   writes every table of that page
"""

import argparse
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parent.parent
PLACE = re.compile(r"^<!-- (benchmarks/\w+\.py \w+) -->\n(.*?)^<!-- end -->$", re.DOTALL | re.MULTILINE)
Size = TypeVar("Size")


class Skipped(Exception):
    """Something that the table needs is not here, so the page keeps the figures that it has."""


class Options(argparse.Namespace):
    quick = False
    data: Path | None = None
    rows: Sequence[str] = ()

    @property
    def jobs(self) -> int:
        """Starting workers would be most of a quick run."""
        return self.size(-1, quick=1)

    def size(self, full: Size, quick: Size) -> Size:
        return quick if self.quick else full

    def data_file(self, name: str) -> Path:
        if self.data is None:
            raise Skipped(f"it needs {name}. Give its folder with --data, or to make as DATA")
        return self.data / name


Rows = Iterator[Sequence[object]]  # The titles come first.
Writer = Callable[[Options], Rows]
WRITERS: dict[str, Writer] = {}


def table(writer: Writer) -> Writer:
    """Marks a function that yields the rows of a table in the manual."""
    WRITERS[f"benchmarks/{Path(writer.__code__.co_filename).name} {writer.__name__}"] = writer
    return writer


def places() -> list[tuple[Path, str]]:
    """Each place's page and name."""
    pages = sorted((ROOT / "docs").rglob("*.md"))
    return [(page, name) for page in pages for name, _ in PLACE.findall(page.read_text(encoding="utf-8"))]


def markdown(rows: Rows) -> Iterator[str]:
    for number, cells in enumerate(rows):
        yield "| " + " | ".join(map(str, cells)) + " |"
        if number == 0:
            yield "|---" * len(cells) + "|"


def fill(page: Path, name: str, lines: Sequence[str]) -> None:
    block = "\n".join([f"<!-- {name} -->", "", *lines, "", "<!-- end -->"])
    text = PLACE.sub(lambda place: block if place[1] == name else place[0], page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")


def write(name: str, options: Options) -> None:
    """Rows are printed as they come. The page changes only once the whole table is there, at its full size."""
    page = {each: page for page, each in places()}[name]
    print(f"\n{name}", flush=True)
    began, lines = time.monotonic(), []
    try:
        for line in markdown(WRITERS[name](options)):
            print(line, flush=True)
            lines.append(line)
    except Skipped as reason:
        print(f"Skipped: {reason}.")
        return
    if options.quick or options.rows:
        print(f"This took {time.monotonic() - began:.0f} s. It is not the full table, so no page was changed.")
    else:
        fill(page, name, lines)
        print(f"This took {time.monotonic() - began:.0f} s, and is now in {page.relative_to(ROOT)}.")


def new_parser() -> argparse.ArgumentParser:
    description = sys.modules["__main__"].__doc__
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="try it at a small size, and change no page")
    parser.add_argument("--data", type=Path, help="a folder with the real data sets, as CSV files")
    return parser


def main(parser: argparse.ArgumentParser | None = None) -> None:
    """The command line of a benchmark's script."""
    script = f"benchmarks/{Path(sys.argv[0]).name} "
    own = [name.removeprefix(script) for name in WRITERS if name.startswith(script)]
    parser = parser or new_parser()
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(own)}; by default, all")
    options = parser.parse_args(namespace=Options())
    if unknown := [name for name in options.tables if name not in own]:
        parser.error(f"There is no table {unknown[0]} here. Choose from {', '.join(own)}.")
    for name in options.tables or own:
        write(script + name, options)


def write_page() -> None:
    """Each table has a process of its own, so that it is the same alone, and its failure does not lose the rest."""
    parser = new_parser()
    parser.add_argument("page", type=Path)
    options = parser.parse_args()
    names = [name for page, name in places() if page == options.page.resolve()]
    if not names:
        parser.error(f"{options.page} has no place for a table.")
    flags = (["--quick"] if options.quick else []) + (["--data", options.data.resolve()] if options.data else [])
    failed = [name for name in names if subprocess.run([sys.executable, *name.split(), *flags], cwd=ROOT).returncode]
    if failed:
        sys.exit(f"These tables failed, and keep their old figures: {', '.join(failed)}.")


if __name__ == "__main__":
    write_page()
