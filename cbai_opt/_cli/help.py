"""What --help prints: the flags in groups, and then examples."""

from typing import Any

from typer.core import TyperCommand

EXAMPLES = {
    "plan": """\
cbai-opt plan --baseline 0.10 --lift 20% --per-day 1000
cbai-opt plan log.csv --maximize bought --lift 20% --horizon auto \\
    --subject-to "failed <= control + 0.02" --per-day 1000""",
    "solve": """\
cbai-opt solve example:risk-gaussian
cbai-opt solve log.csv --arm variant --maximize bought \\
    --subject-to "failed <= 0.05" --bootstrap 20""",
    "simulate": """\
cbai-opt simulate example:risk-gaussian --delta 0.1 --runs 20
cbai-opt simulate log.csv --arm variant --maximize bought --runs 20""",
    "compare": """\
cbai-opt compare example:risk-gaussian --rules auto,uniform --runs 20""",
    "decide": """\
cbai-opt decide log.csv --arm variant --maximize bought --range bought=0:1
cbai-opt decide log.csv --arm variant --maximize bought --control old \\
    --subject-to "failed <= control + 0.01" --json
cbai-opt decide log.csv --arm variant --maximize bought --control old \\
    --horizon 20000 --expect 0.02 --report failed --html result.html""",
    "examples": """\
cbai-opt examples
cbai-opt examples risk-gaussian > mine.toml""",
}


class GroupedHelp(TyperCommand):
    """A command whose plain --help lists each group of flags under its own heading, and ends with its examples."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            heading = getattr(parameter, "rich_help_panel", None) or f"{parameter.param_type_name.title()}s"
            if (record := parameter.get_help_record(ctx)) is not None:
                groups.setdefault(heading, []).append(record)
        for heading, records in groups.items():
            with formatter.section(heading):
                formatter.write_dl(records)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Examples"):
            for line in str(self.epilog).splitlines():
                formatter.write(f"  {line}\n")  # As it is, since wrapping would break a command.
