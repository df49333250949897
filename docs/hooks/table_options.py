"""Lists the keywords of `TableOptions` from their one declaration, under the headings that --help has."""

import inspect
import re
from typing import get_type_hints

from cbai_opt._tables.options import FLAGS, TableOptions, flag_of

PLACE = "<!-- docs/hooks/table_options.py lists the options here -->"


def on_page_markdown(markdown: str, **_: object) -> str:
    return markdown.replace(PLACE, listing()) if PLACE in markdown else markdown


def listing() -> str:
    types, lines = get_type_hints(TableOptions), []
    for group in dict.fromkeys(flag.group for flag in FLAGS.values()):
        lines += ["", f"## {group}", "", "| Keyword | Type | Flag | Meaning |", "|---|---|---|---|"]
        for name, flag in FLAGS.items():
            if flag.group == group:
                usage = f"{flag_of(name)} {flag.metavar}".strip()
                about = flag.about.replace("*", r"\*")
                lines.append(f"| `{name}` | `{as_written(types[name])}` | `{usage}` | {about} |")
    return "\n".join(lines)


def as_written(hint: object) -> str:
    """`Sequence[str]`, and not `collections.abc.Sequence[str]`."""
    return re.sub(r"(\w+\.)+", "", inspect.formatannotation(hint))
