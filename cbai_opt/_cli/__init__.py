"""The command line. Commands import what they need when they run, so that --help is quick."""

import atexit
import gc
import sys
import warnings
from typing import Annotated, Any

import typer

from .. import __version__
from .._errors import CbaiError, InputError
from .._printable import printable
from .compare import compare
from .decide import decide
from .examples import examples
from .help import EXAMPLES, GroupedHelp
from .plan import plan
from .simulate import simulate
from .solve import solve

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (plan, solve, simulate, compare, decide, examples):
    app.command(cls=GroupedHelp, epilog=EXAMPLES[command.__name__])(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback(epilog="Each command has its own --help. To begin:\n\ncbai-opt solve example:risk-gaussian")
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find the arm with the best mean among those that meet their guardrails, with as few samples as possible."""


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    """Exit status: 0 done, 2 bad input, 1 anything else."""
    # Importing and compiling make millions of objects that stay. Scanning them takes a sixth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app(arguments, prog_name="cbai-opt")
    except CbaiError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except SystemExit as request:
        if request.code != 130:
            raise
        sys.exit("Interrupted.")
