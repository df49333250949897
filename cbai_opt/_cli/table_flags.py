"""A table's options as flags, made from their one declaration."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any

from typer import Option

from .._errors import InputError
from .._tables.options import FLAGS, flag_of


def _parameter(name: str) -> inspect.Parameter:
    flag = FLAGS[name]
    if not flag.metavar:
        spellings = flag_of(name) if flag.default is False else f"{flag_of(name)}/--no-{name}"
        switch = Annotated[bool | None, Option(spellings, help=flag.about, rich_help_panel=flag.group)]
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=switch)
    repeatable = flag.repeatable or "=" in flag.metavar
    about = f"{flag.about} Repeatable." if repeatable else flag.about
    option = Option(flag_of(name), metavar=flag.metavar, help=about, rich_help_panel=flag.group)
    annotation = Annotated[list[str] | None, option] if repeatable else Annotated[str | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _value(name: str, typed: Any) -> Any:
    """An option as Python takes it, from the text or texts that were typed."""
    flag, spelled = FLAGS[name], flag_of(name)

    def read(text: str, whole: str) -> Any:
        return text if flag.read is None else flag.read(text, f"{spelled} {whole!r}")

    if "=" not in flag.metavar:
        return [read(text, text) for text in typed] if flag.repeatable else read(typed, typed)
    if [text.strip().lower() for text in typed] == [flag.word]:
        return flag.word
    values = {}
    for text in typed:
        key, _, value = text.rpartition("=")
        if not key.strip() or key.strip() in values:
            otherwise = f", or only {spelled} {flag.word}" if flag.word else ""
            raise InputError(f"{spelled} is {text!r}. Write {spelled} {flag.metavar}, once for each{otherwise}.")
        values[key.strip()] = read(value, text)
    return values


def with_table_flags(command: Callable[..., None], without: Collection[str] = ()) -> Callable[..., None]:
    """Give a command the table flags. It gets those that were typed as one dict, `table_options`."""
    names = [name for name in FLAGS if name not in without]

    @functools.wraps(command)
    def run(**typed: Any) -> None:
        options = {name: _value(name, text) for name in names if (text := typed.pop(name)) not in (None, [], "")}
        command(table_options=options, **typed)

    own = dict(inspect.signature(command).parameters)
    del own["table_options"]
    parameters = [p.replace(kind=inspect.Parameter.KEYWORD_ONLY) for p in own.values()]
    parameters[1:1] = map(_parameter, names)
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
