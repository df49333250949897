"""Turns formulas into MathML as the site is built, so that a browser needs no script or font from elsewhere.

The notation is GitHub's: a `math` fence, and within a line $x$ or $`x`$.
"""

import logging
import re

from latex2mathml.converter import convert
from markdown import Extension, Markdown
from markdown.inlinepatterns import InlineProcessor
from mkdocs.config.defaults import MkDocsConfig

log = logging.getLogger("mkdocs.hooks.formulas")

QUOTED = r"\$`([^`]+)`\$"
BARE = r"(?<![\w\\$])\$([^\s$](?:[^$\n]*[^\s$])?)\$(?![\w$])"  # "From $5 to $10" is no formula.
CODE_SPAN_PRIORITY = 190


def mathml(latex: str, display: str) -> str:
    """A warning fails the strict build."""
    try:
        markup = convert(latex, display=display)
    except Exception as error:  # The converter's errors have no common base.
        log.warning("The formula %s cannot be read: %r", latex, error)
        return ""
    for command in re.findall(r"\\[A-Za-z]+", markup):
        log.warning("The formula %s has the unknown command %s", latex, command)
    return re.sub(r"<mi>(ln|log|exp|det)</mi>", r'<mo lspace="0.17em" rspace="0.17em">\1</mo>', markup)


def displayed(source: str, *_: object, **__: object) -> str:
    """Browsers do not break a formula, so each part between wide gaps is one of its own, and can take a new line."""
    source = re.sub(r"(\\(?:max|min|sum|prod))_", r"\1\\limits_", source)  # As TeX sets them in a display.
    parts = [source] if r"\begin" in source else re.split(r"\\q?quad", source)
    return f'<div class="formula">{"".join(mathml(part, "block") for part in parts)}</div>'


class InlineFormula(InlineProcessor):
    def handleMatch(self, match: re.Match[str], data: str) -> tuple[str, int, int]:
        return self.md.htmlStash.store(mathml(match[1], "inline")), match.start(), match.end()


class InlineFormulas(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        md.inlinePatterns.register(InlineFormula(QUOTED, md), "quoted formula", CODE_SPAN_PRIORITY + 1)
        md.inlinePatterns.register(InlineFormula(BARE, md), "bare formula", CODE_SPAN_PRIORITY - 1)


def on_config(config: MkDocsConfig) -> MkDocsConfig:
    fence = {"name": "math", "class": "formula", "format": displayed}
    config.mdx_configs["pymdownx.superfences"] = {"custom_fences": [fence]}
    config.markdown_extensions.append(InlineFormulas())
    return config
