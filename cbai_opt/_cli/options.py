"""The options that commands share, and the instance that they describe."""

import glob
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from .._errors import InputError
from .._tables.readers import kinds
from .table_flags import flag_of

if TYPE_CHECKING:
    from .._display import Table
    from .._instance import Instance

Sources = Annotated[
    list[str],
    Argument(metavar="SOURCE", help="An instance file, example:NAME, or files of observations (- is standard input)."),
]

# The headings of --help, besides those of a table's flags.
STOPPING, SAMPLING, RUNS, SOLVING, OUTPUT = "When to stop", "How to sample", "The runs", "The solver", "Output"


def option(group: str, about: str, *spellings: str, **details: Any) -> Any:
    """A flag that --help lists under the heading `group`."""
    return Option(*spellings, help=about, rich_help_panel=group, **details)


Delta = Annotated[float, option(STOPPING, "The chance of a wrong answer that is allowed.")]
Threshold = Annotated[str, option(STOPPING, "proven, or heuristic (unproven).", metavar="NAME")]
Expect = Annotated[
    float | None, option(STOPPING, "The gap that the test was planned for, before any data.", metavar="GAP")
]
Horizon = Annotated[
    int | None, option(STOPPING, "The most samples that the test will take, at a fixed split.", metavar="N")
]
MaxSamples = Annotated[int, option(STOPPING, "A run that gets this far is undecided.", metavar="N")]
Beta = Annotated[float | None, option(SAMPLING, "The leader's share, under a top-two rule; by default a half.")]
InitialSamples = Annotated[int | None, option(SAMPLING, "For each cell; by default 10.", metavar="N")]
Runs = Annotated[int, option(RUNS, "How many runs.", metavar="N")]
Seed = Annotated[int, option(RUNS, "The same seed gives the same runs.", metavar="N")]
Jobs = Annotated[int | None, option(RUNS, "How many workers; -1 for all.", metavar="N")]
Scheduler = Annotated[str | None, option(RUNS, "Run on this Dask scheduler's workers.", metavar="ADDRESS")]
Plot = Annotated[Path | None, option(OUTPUT, "Also draw it, to a .png, .svg or .pdf file.", metavar="FILE")]
AsJson = Annotated[bool, option(OUTPUT, "Print JSON.", "--json")]


def workers(jobs: int | None, scheduler: str | None) -> int:
    """By default there is one worker or, on a cluster, all of them."""
    if jobs is not None:
        return jobs
    return -1 if scheduler else 1


def _is_of_a_harness(sources: Sequence[str]) -> bool:
    from .._tables.readers.harnesses.finding import harness_files

    with suppress(InputError):  # Its reader will say what is wrong.
        return harness_files(sources) is not None
    return False


def is_table(sources: Sequence[str]) -> bool:
    """A harness's log may end in .json too."""
    first = sources[0]
    ending = Path(first).suffix.lower()
    if first.startswith("example:") or ending == ".toml":
        return False
    return ending != ".json" or _is_of_a_harness(sources)


def json_hint(source: str) -> str:
    """A sentence for those who took a .json file for a table."""
    return f" {kinds.REMEDIES[kinds.JSON]}" if Path(source).suffix.lower() == ".json" else ""


def table_of(sources: Sequence[str], options: dict[str, Any]) -> str | Sequence[str]:
    """The table that a command's arguments name, once it is clear that its options ask a question.

    Without --arm, the options get the columns of a harness's logs, if the table is those.
    """
    if "arm" not in options and _is_of_a_harness(sources):
        options |= {"arm": "arm", "item": options.get("item", "item")}
    if "arm" not in options or not options.keys() & {"maximize", "minimize", "find"}:
        exists = sources[0] == "-" or Path(sources[0]).exists() or glob.glob(sources[0], recursive=True)
        if not exists and not options:
            raise InputError(f"There is no file at {sources[0]!r}. Check the path; a bundled instance is example:NAME.")
        raise InputError(
            f"{sources[0]} is read as a table. Give --arm COLUMN, and one of --maximize COLUMN and --minimize COLUMN."
        )
    return sources[0] if len(sources) == 1 else sources


def read_instance(sources: Sequence[str], options: dict[str, Any]) -> "Instance":
    """The instance that a command's arguments and table options describe."""
    if is_table(sources):
        from .._runs.from_data import from_data

        return from_data(table_of(sources, options), **options)

    from .._files.instances import example, load, with_shapes, with_tolerances

    source, *others = sources
    if others:
        raise InputError(f"{source} is an instance, so {others[0]} cannot be read with it. Give one or the other.")
    for name in options:
        if name not in ("tolerances", "given"):
            raise InputError(
                f"{flag_of(name)} is for a CSV file or other table, and {source} is an instance. Drop it."
                + json_hint(source)
            )
    instance = example(source.removeprefix("example:")) if source.startswith("example:") else load(source)
    if "given" in options:
        instance = with_shapes(instance, options["given"])
    return with_tolerances(instance, options["tolerances"]) if "tolerances" in options else instance


def show(as_json: bool, content: Callable[[], dict[str, Any]], blocks: Iterable["str | Table"]) -> None:
    """Print a result: its content as JSON, or else its blocks as text that fits a terminal."""
    from .._compiled import without_compiling
    from .._display import WIDTH, as_text, plain

    with without_compiling():
        text = json.dumps(plain(content()), allow_nan=False) if as_json else as_text(blocks, WIDTH)
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
